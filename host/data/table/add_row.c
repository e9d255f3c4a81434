#include "data/table/add_row.h"

#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"
#include "data/table/cell.h"
#include "data/table/date_column.h"
#include "data/table/numbers.h"
#include "data/table/row_keys.h"
#include "data/table/same_value.h"
#include "data/table/spelling.h"
#include "data/table/words.h"

#include <math.h>
#include <string.h>

enum {
    MOST_WORD_BYTES = 16 << 20,  /* in one column's different words */
    MOST_GUESSED_CLASSES = 1000, /* a target with more different numbers is a quantity */
    MOST_WORDS_BEFORE_DATES = 100,
};

static bool is_full(const percl_field *field) {
    return field->words.count >= PERCL_MOST_CATEGORIES || field->words.bytes >= MOST_WORD_BYTES;
}

static percl_status put_word(percl_sheet *sheet, size_t column, const char *word, bool first,
                             float *cell, percl_error *error) {
    percl_field *field = &sheet->fields[column];
    size_t index = percl_names_find(&field->words, word);
    if (index == PERCL_NOWHERE) {
        if (!percl_is_utf8(word)) {
            return PERCL_BAD_CELL(sheet, sheet->line, column, error,
                                  "\"%s\" is not UTF-8; name the file's encoding, as in "
                                  "--encoding windows-1252",
                                  percl_quote(word).text);
        }
        if (is_full(field) && field->trained) {
            word = percl_match_value(&field->trained->categories, word) == PERCL_NOWHERE
                       ? "(others)"
                       : word;
        } else if (is_full(field) && field->fixed) {
            return PERCL_BAD_CELL(sheet, sheet->line, column, error,
                                  "more than %d different values, or %d MiB of them; group the "
                                  "rare ones, or do not read the column as categories",
                                  PERCL_MOST_CATEGORIES, MOST_WORD_BYTES >> 20);
        } else if (is_full(field)) {
            field->too_many_words = true;
        }
        index = field->too_many_words && !first ? 0 : percl_names_add(&field->words, word);
        if (index == PERCL_NOWHERE) {
            return PERCL_OUT_OF_MEMORY(error);
        }
        if (!field->fixed && !field->too_many_words) {
            percl_sheet_note_unit(sheet, column, index, sheet->line);
        }
    }
    if (first) {
        field->first_word = index;
        field->first_word_line = sheet->line;
    }
    *cell = (float)index;
    return PERCL_OK;
}

/* `text` is how the number is written, or NULL if the format has no text. */
static inline percl_status keep_number(percl_sheet *sheet, size_t column, double value,
                                       const char *text, percl_error *error) {
    const percl_field *field = &sheet->fields[column];
    const bool ok = (!text || field->fixed || field->spellings_lost ||
                     percl_sheet_note_spelling(sheet, column, text, value)) &&
                    percl_sheet_set_number(sheet, sheet->rows, column, value);
    return ok ? PERCL_OK : PERCL_OUT_OF_MEMORY(error);
}

/* Whether a column of whole numbers that has been kept as words, in case they are labels or codes,
 * turns out with this value to hold quantities. */
static bool ends_as_numbers(const percl_field *field, double value) {
    return field->text && !field->fixed && field->word_cells == 0 &&
           (value != floor(value) ||
            (field->role == PERCL_ROLE_TARGET ? field->words.count > MOST_GUESSED_CLASSES
                                              : is_full(field)));
}

static percl_status put_number(percl_sheet *sheet, size_t column, double value, const char *text,
                               float *cell, percl_error *error) {
    percl_field *field = &sheet->fields[column];
    field->sum += value;
    /* As numbers, two codes of this length could become one. */
    if (fabs(value) >= 0x1p53 && text && !field->fixed && !field->text && !field->long_codes &&
        !sheet->schema.old_guesses && field->role == PERCL_ROLE_NUMBER &&
        !text[strspn(text, "-0123456789")]) {
        field->long_codes = true;
        PERCL_TRY(percl_sheet_to_text(sheet, column, error));
    }
    if (ends_as_numbers(field, value)) {
        PERCL_TRY(percl_sheet_to_numbers(sheet, column, error));
    }
    if (!field->text) {
        return keep_number(sheet, column, value, text, error);
    }
    field->number_cells++;
    percl_number_name buffer;
    const char *word = text ? percl_number_as_word(text, sheet->decimal_mark, value, &buffer)
                            : (buffer = percl_name_number(value), buffer.text);
    if (text && !is_full(field) && strcmp(word, text) != 0 &&
        percl_names_add(&field->merged, text) == PERCL_NOWHERE) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    return put_word(sheet, column, word, false, cell, error);
}

static percl_status put_text(percl_sheet *sheet, size_t column, const char *text, float *cell,
                             percl_error *error) {
    percl_field *field = &sheet->fields[column];
    if (field->text && !field->fixed && is_full(field) && percl_sheet_find_unit(sheet, column)) {
        PERCL_TRY(percl_sheet_to_numbers(sheet, column, error));
    }
    double value = 0;
    if (!field->text && field->fixed && !sheet->expected && !field->unit[0] &&
        percl_is_utf8(text)) {
        percl_cell_quantity(text, sheet->decimal_mark, &value, field->unit);
    }
    if (!field->text &&
        percl_cell_amount(text, sheet->decimal_mark, field->unit, field->magnitudes, &value)) {
        return keep_number(sheet, column, value, NULL, error);
    }
    if (!field->text && field->fixed) {
        const bool label =
            field->role == PERCL_ROLE_TARGET && sheet->schema.task != PERCL_TASK_REGRESSION;
        return label && percl_truth(text) >= 0
                   ? keep_number(sheet, column, percl_truth(text), NULL, error)
                   : percl_sheet_locate(sheet, sheet->line, column,
                                        percl_refuse_number(text, sheet->decimal_mark, error),
                                        error);
    }
    const bool huge =
        percl_cell_number(text, sheet->decimal_mark, &value) && text[strspn(text, "0123456789")];
    const bool other_mark = percl_cell_number(text, sheet->decimal_mark == '.' ? ',' : '.', &value);
    if (!field->text) {
        PERCL_TRY(percl_sheet_to_text(sheet, column, error));
    }
    field->huge_cells += huge;
    field->other_mark_cells += other_mark && isfinite((float)value);
    return put_word(sheet, column, text, field->word_cells++ == 0, cell, error);
}

/* A column whose kind is open is read both as dates and as words, from its first date on. */
static percl_status try_date(percl_sheet *sheet, size_t column, const char *text,
                             percl_error *error) {
    const percl_field *field = &sheet->fields[column];
    const bool dates = field->dates || field->role == PERCL_ROLE_DATE;
    const bool open = !field->fixed && field->role == PERCL_ROLE_NUMBER &&
                      field->word_cells < MOST_WORDS_BEFORE_DATES;
    percl_date date;
    return (dates || open) && (percl_parse_date(text, &date) || dates)
               ? percl_sheet_put_date(sheet, column, date, error)
               : PERCL_OK;
}

/* Whether a cell that is no number is missing, perhaps as -200 with a unit. */
static bool is_missing_word(const percl_sheet *sheet, percl_field *field, const char *text) {
    double value = 0;
    char unit[PERCL_UNIT_SIZE];
    if (!percl_cell_is_missing(text, &sheet->schema)) {
        return sheet->missing_number_count &&
               percl_cell_quantity(text, sheet->decimal_mark, &value, unit) &&
               percl_sheet_is_missing_number(sheet, value);
    }
    if (!field->marker[0] && (*text | 32) == 'n' && !strchr(text, '/') &&
        percl_names_match(&sheet->schema.missing, text) == PERCL_NOWHERE) {
        percl_format(field->marker, sizeof field->marker, "%s", text);
    }
    return true;
}

/* A cell of a column that the training data had. */
static percl_status put_known_cell(percl_sheet *sheet, size_t column, const char *text, float *cell,
                                   percl_error *error) {
    percl_field *field = &sheet->fields[column];
    const percl_schema *schema = &sheet->schema;
    if (field->role == PERCL_ROLE_CATEGORY) {
        percl_number_name buffer;
        const char *word =
            percl_read_word(schema, field->trained, sheet->decimal_mark, text, &buffer);
        return word ? put_word(sheet, column, word, field->word_cells++ == 0, cell, error)
                    : PERCL_OK;
    }
    if (field->role == PERCL_ROLE_DATE) {
        percl_date date;
        percl_column dates = *field->trained;
        dates.stray_text |= !sheet->expected; /* rows to train on may bring the first */
        PERCL_TRY(percl_sheet_locate(sheet, sheet->line, column,
                                     percl_read_date(schema, &dates, text, &date, error), error));
        *cell = percl_is_date(&date) || !percl_cell_is_missing(text, schema) ? 0 : NAN;
        return percl_sheet_put_date(sheet, column, date, error);
    }
    double value = 0;
    PERCL_TRY(percl_sheet_locate(
        sheet, sheet->line, column,
        percl_read_number(schema, field->trained, percl_sheet_notation(sheet), text, &value, error),
        error));
    field->sum += isnan(value) ? 0 : value;
    return keep_number(sheet, column, value, NULL, error);
}

static percl_status put_cell(percl_sheet *sheet, size_t column, const char *text, float *cell,
                             percl_error *error) {
    percl_field *field = &sheet->fields[column];
    double value = 0;
    *cell = NAN;
    if (field->role == PERCL_ROLE_IGNORED) {
        return PERCL_OK;
    }
    /* A word that the column has is neither a number nor missing. */
    const bool settled =
        field->text && !field->dates && field->word_cells >= MOST_WORDS_BEFORE_DATES;
    const size_t known = settled && (unsigned char)*text >= 'A'
                             ? percl_names_find(&field->words, text)
                             : PERCL_NOWHERE;
    if (known != PERCL_NOWHERE) {
        field->word_cells++;
        *cell = (float)known;
        return PERCL_OK;
    }
    if (field->trained) {
        return put_known_cell(sheet, column, text, cell, error);
    }
    const bool number = percl_cell_number(text, sheet->decimal_mark, &value);
    if (field->verbatim && *text &&
        percl_names_match(&sheet->schema.missing, text) == PERCL_NOWHERE &&
        !(number && percl_sheet_is_missing_number(sheet, value))) {
        return put_word(sheet, column, text, field->word_cells++ == 0, cell, error);
    }
    if (number ? percl_sheet_is_missing_number(sheet, value)
               : is_missing_word(sheet, field, text)) {
        /* An export must be told each way in which a missing category is written. */
        const bool listed = !*text || field->merged.count >= PERCL_MOST_RESPELT ||
                            percl_names_add(&field->merged, text) != PERCL_NOWHERE;
        return listed ? PERCL_OK : PERCL_OUT_OF_MEMORY(error);
    }
    /* Among words a number is a code, whose value does not matter. */
    if (sheet->ambiguous_marks && !(number && field->word_cells)) {
        PERCL_TRY(percl_sheet_locate(sheet, sheet->line, column,
                                     percl_check_notation(text, percl_sheet_notation(sheet), error),
                                     error));
    }
    if (field->role == PERCL_ROLE_DATE || !number || !isfinite((float)value)) {
        *cell = 0; /* not missing */
        PERCL_TRY(try_date(sheet, column, text, error));
        return field->role == PERCL_ROLE_DATE ? PERCL_OK
                                              : put_text(sheet, column, text, cell, error);
    }
    return put_number(sheet, column, value, text, cell, error);
}

static bool grow_exact(percl_sheet *sheet, size_t capacity) {
    for (size_t column = 0; column < sheet->width; column++) {
        percl_field *field = &sheet->fields[column];
        double *exact =
            field->wide ? realloc(field->exact, capacity * sizeof *exact) : field->exact;
        if (field->wide && !exact) {
            return false;
        }
        field->exact = exact;
    }
    return true;
}

static percl_status start_row(percl_sheet *sheet, percl_error *error) {
    if (sheet->rows < sheet->capacity) {
        return PERCL_OK;
    }
    if (sheet->rows == PERCL_MOST_ROWS) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA, "%s: more than %d rows; split the file",
                          sheet->path, PERCL_MOST_ROWS);
    }
    if (!sheet->first_numbers) {
        sheet->first_numbers = percl_allocate(PERCL_FEW_CELLS, sizeof *sheet->first_numbers);
        PERCL_TRY(sheet->first_numbers ? PERCL_OK : PERCL_OUT_OF_MEMORY(error));
        sheet->first_rows = PERCL_FEW_CELLS / percl_max(sheet->width, 1);
    }
    percl_sheet_narrow_spread(sheet);
    /* Spare rows cost no memory until written, and realloc moves a large block without copying. */
    const size_t capacity = percl_min(sheet->rows + sheet->rows / 4 + 4, PERCL_MOST_ROWS);
    const size_t bytes = percl_times(percl_times(capacity, sheet->width), sizeof *sheet->cells);
    float *cells = bytes > PTRDIFF_MAX ? NULL : realloc(sheet->cells, percl_max(bytes, 1));
    sheet->cells = cells ? cells : sheet->cells;
    if (!cells || !grow_exact(sheet, capacity)) {
        return PERCL_FAIL(error, PERCL_ERROR_MEMORY,
                          "%s: out of memory after %zu rows of %zu columns; use less data",
                          sheet->path, sheet->rows, sheet->width);
    }
    sheet->capacity = capacity;
    return PERCL_OK;
}

static percl_status end_row(percl_sheet *sheet, const char *const *texts, const double *numbers,
                            percl_error *error) {
    float *row = percl_sheet_cell(sheet, sheet->rows, 0);
    bool lacks_target = false;
    for (size_t i = 0; i < sheet->non_number_count; i++) {
        const size_t column = sheet->non_numbers[i];
        lacks_target |= sheet->fields[column].role == PERCL_ROLE_TARGET && isnan(row[column]);
    }
    if (lacks_target && !sheet->keep_unlabelled) {
        for (size_t column = 0; column < sheet->width; column++) {
            percl_field *field = &sheet->fields[column];
            field->date_count = percl_min(field->date_count, sheet->rows);
            field->spelling_count -= field->spelling_count &&
                                     field->spellings[field->spelling_count - 1].row == sheet->rows;
        }
        sheet->skipped++;
        return PERCL_OK;
    }
    for (size_t i = 0; i < sheet->non_number_count; i++) {
        const size_t column = sheet->non_numbers[i];
        const percl_role role = sheet->fields[column].role;
        if (role == PERCL_ROLE_TARGET && lacks_target) {
            row[column] = NAN;
        } else if (role == PERCL_ROLE_WEIGHT && sheet->keep_unlabelled && isnan(row[column])) {
            row[column] = 1;
        } else if (role == PERCL_ROLE_WEIGHT && !(row[column] >= 0)) {
            return PERCL_BAD_CELL(sheet, sheet->line, column, error,
                                  "the row's weight is missing or negative; use 0 or more");
        }
    }
    PERCL_TRY(percl_sheet_note_keys(sheet, texts, numbers, error));
    sheet->rows++;
    return PERCL_OK;
}

/* Most cells are plain numbers in a column of numbers, and need none of put_cell's questions. */
percl_status percl_sheet_add_cells(percl_sheet *sheet, const char *const *cells,
                                   percl_error *error) {
    PERCL_TRY(start_row(sheet, error));
    float *row = percl_sheet_cell(sheet, sheet->rows, 0);
    const bool plain =
        !sheet->missing_number_count &&
        !(sheet->ambiguous_marks && strchr(sheet->ambiguous_marks, sheet->decimal_mark));
    for (size_t column = 0; column < sheet->width; column++) {
        percl_field *field = &sheet->fields[column];
        double value = 0;
        const char *text = cells[column];
        const bool usual =
            plain && field->role == PERCL_ROLE_NUMBER && !field->text && !field->verbatim &&
            percl_cell_plain_number(text, sheet->decimal_mark, &value) && fabs(value) < 0x1p53;
        PERCL_TRY(usual ? keep_number(sheet, column, value, text, error)
                        : put_cell(sheet, column, text, row + column, error));
        field->sum += usual ? value : 0;
    }
    return end_row(sheet, cells, NULL, error);
}

static percl_status put_value(percl_sheet *sheet, size_t column, double value, float *cell,
                              percl_error *error) {
    const percl_field *field = &sheet->fields[column];
    *cell = NAN;
    if (isnan(value) || field->role == PERCL_ROLE_IGNORED ||
        percl_sheet_is_missing_number(sheet, value)) {
        return PERCL_OK;
    }
    if (isinf((float)value)) {
        return PERCL_BAD_CELL(sheet, sheet->line, column, error,
                              "%g does not fit in float32; use NaN for a missing value", value);
    }
    if (field->role == PERCL_ROLE_DATE && field->in_seconds) {
        *cell = 0;
        return percl_sheet_put_date(sheet, column, percl_date_at(value, field->seconds_zone),
                                    error);
    }
    if (field->role == PERCL_ROLE_DATE) { /* such as 20240301 */
        return put_cell(sheet, column, percl_name_number(value).text, cell, error);
    }
    percl_number_name word;
    if (field->role == PERCL_ROLE_CATEGORY) {
        PERCL_TRY(percl_sheet_locate(sheet, sheet->line, column,
                                     percl_number_to_word(value, &word, error), error));
    }
    if (field->text && value != floor(value)) {
        percl_parse_double(percl_name_value(value).text, &value);
    }
    return put_number(sheet, column, value, NULL, cell, error);
}

percl_status percl_sheet_add_mixed(percl_sheet *sheet, const char *const *texts,
                                   const double *numbers, percl_error *error) {
    PERCL_TRY(start_row(sheet, error));
    float *row = percl_sheet_cell(sheet, sheet->rows, 0);
    for (size_t column = 0; column < sheet->width; column++) {
        PERCL_TRY(texts && texts[column]
                      ? put_cell(sheet, column, texts[column], row + column, error)
                      : put_value(sheet, column, numbers[column], row + column, error));
    }
    return end_row(sheet, texts, numbers, error);
}

percl_status percl_sheet_add_numbers(percl_sheet *sheet, const double *numbers, const char *label,
                                     percl_error *error) {
    PERCL_TRY(start_row(sheet, error));
    float *row = percl_sheet_cell(sheet, sheet->rows, 0);
    int unusual = sheet->missing_number_count > 0 || !sheet->narrow || sheet->expected_wide;
    for (size_t column = 0; column < sheet->width; column++) {
        row[column] = (float)numbers[column];
        unusual |= fabsf(row[column]) == INFINITY;
    }
    for (size_t i = 0; i < (unusual ? sheet->width : sheet->non_number_count); i++) {
        const size_t column = unusual ? i : sheet->non_numbers[i];
        /* Most numbers of a wide array are zeros, which need no more than they have had. */
        const percl_field *field = &sheet->fields[column];
        if (label && column + 1 == sheet->width) {
            PERCL_TRY(put_cell(sheet, column, label, row + column, error));
        } else if (numbers[column] != 0 || field->role != PERCL_ROLE_NUMBER || field->wide ||
                   sheet->missing_number_count) {
            PERCL_TRY(put_value(sheet, column, numbers[column], row + column, error));
        }
    }
    return end_row(sheet, NULL, numbers, error);
}

percl_status percl_sheet_expect_seconds(percl_sheet *sheet, size_t column, percl_zone zone,
                                        percl_error *error) {
    percl_field *field = &sheet->fields[column];
    field->in_seconds = true;
    field->seconds_zone = zone;
    if (!field->fixed && field->role == PERCL_ROLE_NUMBER) {
        field->role = PERCL_ROLE_DATE;
        field->fixed = true;
    }
    return field->trained ? percl_sheet_locate(sheet, 0, column,
                                               percl_check_zone(field->trained, zone, error), error)
                          : PERCL_OK;
}

void percl_sheet_expect_categories(percl_sheet *sheet, size_t column) {
    percl_field *field = &sheet->fields[column];
    field->role = PERCL_ROLE_CATEGORY;
    field->fixed = field->text = field->declared = true;
    field->verbatim = !sheet->schema.old_guesses;
    sheet->non_numbers[sheet->non_number_count++] = column;
}
