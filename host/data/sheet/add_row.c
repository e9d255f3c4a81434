/* Adding rows to a sheet. Each cell is found to be missing, a number or a word, and is stored. */
#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"
#include "data/sheet/columns.h"
#include "data/table/same_value.h"

#include <string.h>

enum {
    MOST_SPELLINGS = 1 << 15,    /* that columns of numbers keep, shared among them */
    MOST_GUESSED_CLASSES = 1000, /* a target with more different numbers is a quantity */
};

/* ---- Numbers ---- */

/* -200 is missing however it is written: as -200.0, or as the nearest float32 in an array. */
static bool is_missing_number(const percl_sheet *sheet, double value) {
    for (size_t i = 0; i < sheet->missing_number_count; i++) {
        const double marker = sheet->missing_numbers[i];
        if (value == marker || (sheet->line_is_row && value == (float)marker)) {
            return true;
        }
    }
    return false;
}

/* Whether a number's float32 is sure to give its text back, as it does for 1.5 but not for 1.50. */
static bool is_standard(const char *text, char mark) {
    text += *text == '-' && text[1] != '0';
    size_t length = 0;
    bool fraction = false;
    for (; (text[length] >= '0' && text[length] <= '9') || text[length] == mark; length++) {
        fraction |= text[length] == mark;
    }
    return !text[length] && length <= 6 && *text != mark &&
           (*text != '0' || length == 1 || text[1] == mark) &&
           !(fraction && text[length - 1] <= '0');
}

/* Stores how a number is written. `text` is NULL if the format has no text. */
static percl_status put_spelling(percl_sheet *sheet, size_t column, double value,
                                 const char *text) {
    percl_field *field = &sheet->fields[column];
    percl_number_name buffer;
    const char *word = text ? percl_number_as_word(text, sheet->notation.mark, value, &buffer)
                            : (buffer = percl_name_value(value), buffer.text);
    if (text && field->text && !percl_texts_are_full(&field->texts) && strcmp(word, text) != 0) {
        percl_sheet_add_name(sheet, &field->meaning.spellings, text);
    }
    return percl_sheet_set_text(sheet, sheet->rows, column, word, value);
}

/* Stores a number in a column that has had only numbers. If words follow, 250.1 and 250.10 will be
 * two codes, so the first few such spellings are kept too. A column that is named for codes keeps
 * all, such as 02134. */
static inline percl_status put_quantity(percl_sheet *sheet, size_t column, double value,
                                        const char *text) {
    percl_field *field = &sheet->fields[column];
    field->sum += value;
    percl_sheet_set_number(sheet, sheet->rows, column, value);
    if (!text || field->fixed || field->spellings_lost || is_standard(text, sheet->notation.mark)) {
        return PERCL_OK;
    }
    field->spellings_lost = field->named_code
                                ? percl_texts_are_full(&field->texts)
                                : field->texts.number_cells >= MOST_SPELLINGS / sheet->width;
    return field->spellings_lost ? PERCL_OK : put_spelling(sheet, column, value, text);
}

/* Whether a column without words may hold labels or codes, now that it has this further number. */
static bool may_hold_labels(const percl_sheet *sheet, percl_field *field, double value,
                            const char *text) {
    const bool target = field->meaning.role == PERCL_ROLE_TARGET;
    /* As numbers, two codes of this length could become one. */
    const bool first_long_code = fabs(value) >= 0x1p53 && text && !target && !field->long_codes &&
                                 !sheet->schema.old_guesses && !text[strspn(text, "-0123456789")];
    field->long_codes |= first_long_code;
    return (field->text || first_long_code) && value == floor(value) &&
           (target ? field->texts.count <= MOST_GUESSED_CLASSES
                   : !percl_texts_are_full(&field->texts));
}

static percl_status put_number(percl_sheet *sheet, size_t column, double value, const char *text) {
    percl_field *field = &sheet->fields[column];
    if (!field->fixed && field->texts.word_cells == 0) {
        field->text = may_hold_labels(sheet, field, value, text);
    }
    if (!field->text) {
        return put_quantity(sheet, column, value, text);
    }
    PERCL_TRY(put_quantity(sheet, column, value, NULL));
    return put_spelling(sheet, column, value, text);
}

/* ---- Cells that are given as text ---- */

/* A cell of a column that is known to hold numbers. In training, the first amount sets the unit. */
static percl_status put_known_number(percl_sheet *sheet, size_t column, const char *text) {
    percl_field *field = &sheet->fields[column];
    double value = 0;
    percl_status status = percl_read_number(&sheet->schema, &field->meaning, sheet->notation, text,
                                            &value, sheet->error);
    if (status != PERCL_OK && !sheet->expected && !field->trained && !field->meaning.unit[0] &&
        !field->meaning.magnitudes && percl_is_utf8(text) &&
        percl_cell_quantity(text, sheet->notation.mark, &value, field->meaning.unit)) {
        status = percl_read_number(&sheet->schema, &field->meaning, sheet->notation, text, &value,
                                   sheet->error);
    }
    /* Only labels, and the columns that a model knows, may be written as true and false. */
    if (status == PERCL_OK && !field->trained && !field->meaning.binary && percl_is_letter(*text) &&
        percl_truth(text) == value) {
        status = percl_refuse_number(text, sheet->notation.mark, sheet->error);
    }
    PERCL_TRY(percl_sheet_locate(sheet, sheet->line, column, status));
    return isnan(value) ? PERCL_OK : put_quantity(sheet, column, value, NULL);
}

/* Whether a cell that is no number is missing, perhaps as -200 with a unit. */
static bool is_missing_word(const percl_sheet *sheet, percl_field *field, const char *text) {
    double value = 0;
    char unit[PERCL_UNIT_SIZE];
    if (!percl_cell_is_missing(text, &sheet->schema)) {
        return sheet->missing_number_count &&
               percl_cell_quantity(text, sheet->notation.mark, &value, unit) &&
               is_missing_number(sheet, value);
    }
    if (!field->marker[0] && (*text | 32) == 'n' && !strchr(text, '/') &&
        percl_names_match(&sheet->schema.missing, text) == PERCL_NOWHERE) {
        percl_format(field->marker, sizeof field->marker, "%s", text);
    }
    return true;
}

/* A cell of a column that no model knows, and that may have words. */
static percl_status put_new_cell(percl_sheet *sheet, size_t column, const char *text) {
    percl_field *field = &sheet->fields[column];
    double value = 0;
    const bool number = percl_cell_number(text, sheet->notation.mark, &value);
    const bool missing_number = number && is_missing_number(sheet, value);
    if (field->verbatim && *text && !missing_number &&
        percl_names_match(&sheet->schema.missing, text) == PERCL_NOWHERE) {
        return percl_sheet_set_text(sheet, sheet->rows, column, text, NAN);
    }
    if (number ? missing_number : is_missing_word(sheet, field, text)) {
        /* An export must be told each way in which a missing category is written. */
        if (*text && field->meaning.spellings.count < PERCL_MOST_RESPELT) {
            percl_sheet_add_name(sheet, &field->meaning.spellings, text);
        }
        return PERCL_OK;
    }
    /* Among words a number is a code, whose value does not matter. */
    if (sheet->notation.ambiguous && !(number && field->texts.word_cells)) {
        PERCL_TRY(percl_sheet_locate(sheet, sheet->line, column,
                                     percl_check_notation(text, sheet->notation, sheet->error)));
    }
    if (number && isfinite((float)value)) {
        return put_number(sheet, column, value, text);
    }
    field->text = true;
    return percl_sheet_set_text(sheet, sheet->rows, column, text, NAN);
}

/* A column has no room for more words. If they are amounts, it holds numbers from here on. */
static percl_status settle_amounts(percl_sheet *sheet, size_t column) {
    percl_field *field = &sheet->fields[column];
    if (field->fixed || !percl_sheet_find_unit(sheet, column)) {
        return PERCL_OK;
    }
    field->fixed = true;
    if (field->meaning.role == PERCL_ROLE_TARGET) {
        sheet->schema.task = PERCL_TASK_REGRESSION;
    }
    return percl_sheet_read_amounts(sheet, column);
}

static percl_status put_text(percl_sheet *sheet, size_t column, const char *text) {
    percl_field *field = &sheet->fields[column];
    percl_texts *texts = &field->texts;
    *percl_sheet_cell(sheet, sheet->rows, column) = NAN;
    if (field->meaning.role == PERCL_ROLE_IGNORED) {
        return PERCL_OK;
    }
    /* A text that has been a word is one again, and needs none of the tests below. */
    const size_t known = texts->word_cells && !texts->overflowed
                             ? percl_names_find(&texts->words, text)
                             : PERCL_NOWHERE;
    if (known != PERCL_NOWHERE && texts->uses[known].word_cells) {
        percl_sheet_use_text(sheet, sheet->rows, column, known, true);
        return PERCL_OK;
    }
    if (percl_has_parts(&field->meaning)) {
        return percl_cell_is_missing(text, &sheet->schema)
                   ? PERCL_OK
                   : percl_sheet_set_text(sheet, sheet->rows, column, text, NAN);
    }
    if (field->fixed && !field->text) {
        return put_known_number(sheet, column, text);
    }
    if (!field->trained) {
        const bool had_room = !percl_texts_are_full(texts);
        PERCL_TRY(put_new_cell(sheet, column, text));
        return had_room && percl_texts_are_full(texts) ? settle_amounts(sheet, column) : PERCL_OK;
    }
    percl_number_name buffer;
    const char *word =
        percl_read_word(&sheet->schema, field->trained, sheet->notation.mark, text, &buffer);
    return word ? percl_sheet_set_text(sheet, sheet->rows, column, word, word == text ? NAN : 0)
                : PERCL_OK;
}

/* ---- Cells that are given as numbers ---- */

static percl_status put_value(percl_sheet *sheet, size_t column, double value) {
    const percl_field *field = &sheet->fields[column];
    const percl_role role = field->meaning.role;
    *percl_sheet_cell(sheet, sheet->rows, column) = NAN;
    if (isnan(value) || role == PERCL_ROLE_IGNORED || is_missing_number(sheet, value)) {
        return PERCL_OK;
    }
    if (isinf((float)value)) {
        return PERCL_BAD_CELL(sheet, sheet->line, column,
                              "%g does not fit in float32; use NaN for a missing value", value);
    }
    if (role == PERCL_ROLE_TEXT ||
        (role == PERCL_ROLE_DATE && !field->seconds_zone)) { /* such as 20240301 */
        return put_text(sheet, column, percl_name_number(value).text);
    }
    if (role == PERCL_ROLE_CATEGORY) {
        percl_number_name word;
        PERCL_TRY(percl_sheet_locate(sheet, sheet->line, column,
                                     percl_number_to_word(value, &word, sheet->error)));
    }
    return put_number(sheet, column, value, NULL);
}

/* ---- Rows ---- */

/* A row that is only predicted may have the exposure 0, or none. A target needs one above 0. */
static percl_status check_exposure(percl_sheet *sheet, size_t column, bool only_predicted) {
    float *exposure = percl_sheet_cell(sheet, sheet->rows, column);
    if (isnan(*exposure) && only_predicted) {
        *exposure = 1;
        percl_sheet_notice(sheet, "where \"%s\" is missing, the exposure is taken as 1",
                           percl_sheet_name(sheet, column).text);
    }
    return *exposure > 0 || (*exposure == 0 && only_predicted)
               ? PERCL_OK
               : PERCL_BAD_CELL(sheet, sheet->line, column,
                                "the exposure is %s; correct it, or remove the row",
                                isnan(*exposure) ? "missing"
                                : *exposure < 0  ? "negative"
                                                 : "0");
}

/* Keeps the row that has just been stored, unless it has no target and needs one. */
static percl_status end_row(percl_sheet *sheet) {
    float *row = percl_sheet_cell(sheet, sheet->rows, 0);
    bool lacks_target = false;
    for (size_t i = 0; i < sheet->non_number_count; i++) {
        const size_t column = sheet->non_numbers[i];
        lacks_target |= sheet->fields[column].meaning.role == PERCL_ROLE_TARGET &&
                        isnan(row[column]) &&
                        percl_sheet_text_at(sheet, sheet->rows, column) == PERCL_NOWHERE;
    }
    if (lacks_target && !sheet->keep_unlabelled) {
        percl_sheet_skip_row(sheet);
        return PERCL_OK;
    }
    for (size_t i = 0; i < sheet->non_number_count; i++) {
        const size_t column = sheet->non_numbers[i];
        const percl_role role = sheet->fields[column].meaning.role;
        if (role == PERCL_ROLE_TARGET && lacks_target) {
            row[column] = NAN;
        } else if (role == PERCL_ROLE_WEIGHT && sheet->keep_unlabelled && isnan(row[column])) {
            row[column] = 1;
        } else if (role == PERCL_ROLE_WEIGHT && !(row[column] >= 0)) {
            return PERCL_BAD_CELL(sheet, sheet->line, column,
                                  "the row's weight is missing or negative; use 0 or more");
        } else if (role == PERCL_ROLE_EXPOSURE) {
            PERCL_TRY(check_exposure(sheet, column,
                                     lacks_target || (sheet->expected && !sheet->schema.task)));
        }
    }
    PERCL_TRY(percl_sheet_note_keys(sheet));
    sheet->rows++;
    return sheet->out_of_memory ? PERCL_OUT_OF_MEMORY(sheet->error) : PERCL_OK;
}

percl_status percl_sheet_add_row(percl_sheet *sheet) {
    PERCL_TRY(percl_sheet_grow(sheet));
    const percl_notation notation = sheet->notation;
    const bool plain = !sheet->missing_number_count &&
                       !(notation.ambiguous && strchr(notation.ambiguous, notation.mark));
    for (size_t column = 0; column < sheet->width; column++) {
        const percl_field *field = &sheet->fields[column];
        const char *text = sheet->row_texts[column];
        double value = 0;
        if (!text) {
            PERCL_TRY(put_value(sheet, column, sheet->row_numbers[column]));
        } else if (plain && field->meaning.role == PERCL_ROLE_NUMBER && !field->text &&
                   percl_cell_plain_number(text, notation.mark, &value) && fabs(value) < 0x1p53) {
            PERCL_TRY(put_quantity(sheet, column, value, text)); /* as most cells are */
        } else {
            PERCL_TRY(put_text(sheet, column, text));
        }
    }
    return end_row(sheet);
}

percl_status percl_sheet_add_numbers(percl_sheet *sheet) {
    PERCL_TRY(percl_sheet_grow(sheet));
    float *row = percl_sheet_cell(sheet, sheet->rows, 0);
    const double *numbers = sheet->row_numbers;
    const char *label = sheet->row_texts[sheet->width - 1];
    /* Copying is all that most features need. An int lets the compiler vectorise the loop. */
    int check_all = sheet->missing_number_count > 0 || !sheet->narrow;
    for (size_t column = 0; column < sheet->width; column++) {
        row[column] = (float)numbers[column];
        check_all |= fabsf(row[column]) == INFINITY;
    }
    for (size_t i = 0; i < (check_all ? sheet->width : sheet->non_number_count); i++) {
        const size_t column = check_all ? i : sheet->non_numbers[i];
        if (label && column + 1 == sheet->width) {
            PERCL_TRY(put_text(sheet, column, label));
        } else if (numbers[column] != 0 || sheet->missing_number_count ||
                   sheet->fields[column].meaning.role != PERCL_ROLE_NUMBER) {
            PERCL_TRY(put_value(sheet, column, numbers[column]));
        }
    }
    return end_row(sheet);
}
