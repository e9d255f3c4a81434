#include "data/sheet/cells.h"

#include "base/error.h"
#include "base/sizes.h"
#include "data/table/numbers.h"
#include "data/table/prose.h"
#include "data/table/same_value.h"

#include <string.h>

enum {
    MOST_WORD_BYTES = 16 << 20, /* in one column's different words */
    FIRST_TEXT = 0x7FC00001     /* the bits of a cell that has text 0, which follow those of NAN */
};

/* ---- Numbers ---- */

void percl_sheet_set_exact(percl_sheet *sheet, size_t row, size_t column, double value) {
    percl_field *field = &sheet->fields[column];
    if (percl_sheet_allocated(sheet, PERCL_RESERVE(field->exact, field->exact_room, row + 1))) {
        while (field->exact_rows <= row) {
            field->exact[field->exact_rows++] = 0;
        }
        field->exact[row] = value;
    }
}

double percl_sheet_number(const percl_sheet *sheet, size_t row, size_t column) {
    const percl_field *field = &sheet->fields[column];
    const size_t text = percl_sheet_text_at(sheet, row, column);
    const float cell = text == PERCL_NOWHERE ? *percl_sheet_cell(sheet, row, column)
                                             : (float)field->texts.uses[text].value;
    const bool has_exact = row < field->exact_rows && field->exact[row] != 0;
    return isnan(cell) ? (double)NAN : has_exact ? field->exact[row] : cell;
}

static double *copy_numbers(percl_sheet *sheet, size_t column) {
    double *numbers = percl_allocate(sheet->rows, sizeof *numbers);
    percl_sheet_allocated(sheet, numbers);
    for (size_t row = 0; numbers && row < sheet->rows; row++) {
        numbers[row] = percl_sheet_number(sheet, row, column);
    }
    return numbers;
}

static void drop_exact(percl_field *field) {
    free(field->exact);
    field->exact = NULL;
    field->exact_rows = field->exact_room = 0;
}

/* Dates are always kept in float64, and so are numbers that the model gives an origin. */
static bool must_be_exact(const percl_field *field) {
    return field->meaning.wide || field->meaning.parts || field->meaning.role == PERCL_ROLE_DATE;
}

/* A large table cannot afford float64 for every column. This gives it up for those whose numbers
 * are spread out, since float32 tells such numbers apart. Codes need all their digits. */
static void round_spread_columns(percl_sheet *sheet) {
    enum { LEAST_VALUES = 4 };
    for (size_t column = 0; column < sheet->width; column++) {
        percl_field *field = &sheet->fields[column];
        double *numbers = field->exact && !must_be_exact(field) && !field->named_code
                              ? copy_numbers(sheet, column)
                              : NULL;
        size_t values = 0;
        for (size_t row = 0; numbers && row < sheet->rows && values < LEAST_VALUES; row++) {
            values += fabs(numbers[row]) > 0;
        }
        if (values == LEAST_VALUES && percl_find_origin(numbers, NULL, sheet->rows, false) == 0) {
            drop_exact(field);
            field->rounded = true;
        }
        free(numbers);
    }
}

static size_t next_capacity(size_t rows) {
    return percl_min(rows + rows / 4 + 4, PERCL_MOST_ROWS);
}

/* A resumed run must find the very numbers that release 0.2.0 did. That kept float64 for the first
 * rows and from the row that showed the need, and gave it up if the column spread out later. */
static bool was_wide_before(const percl_sheet *sheet, double *numbers, size_t shown_at,
                            double last) {
    for (size_t row = PERCL_FEW_CELLS / sheet->width; row < shown_at; row++) {
        numbers[row] = (float)numbers[row] == (float)last ? last : (float)numbers[row];
    }
    for (size_t rows = 0; rows < sheet->rows; rows = next_capacity(rows)) {
        if (rows > shown_at && rows * sheet->width > PERCL_FEW_CELLS &&
            percl_find_origin(numbers, NULL, rows, false) == 0) {
            return false;
        }
    }
    return true;
}

/* Whether float32 would merge a fair share of a column's numbers. */
static bool is_wide(const percl_sheet *sheet, double *numbers) {
    int closeness = 0;
    double last = 0;
    for (size_t row = 0; row < sheet->rows; row++) {
        if (percl_needs_widening(&closeness, &last, numbers[row])) {
            return !sheet->schema.old_guesses || was_wide_before(sheet, numbers, row, last);
        }
    }
    return false;
}

double *percl_sheet_take_doubles(percl_sheet *sheet, size_t column) {
    percl_field *field = &sheet->fields[column];
    const bool candidate = must_be_exact(field) || (field->exact && !field->text &&
                                                    field->meaning.role != PERCL_ROLE_IGNORED);
    double *numbers = candidate ? copy_numbers(sheet, column) : NULL;
    drop_exact(field);
    if (numbers && !must_be_exact(field) && !is_wide(sheet, numbers)) {
        free(numbers);
        return NULL;
    }
    return numbers;
}

/* ---- Texts ---- */

bool percl_texts_are_full(const percl_texts *texts) {
    return texts->words.count >= PERCL_MOST_CATEGORIES || texts->words.bytes >= MOST_WORD_BYTES;
}

static void put_index(float *cell, size_t index) {
    const uint32_t bits = FIRST_TEXT + (uint32_t)index;
    memcpy(cell, &bits, sizeof bits);
}

size_t percl_sheet_text_at(const percl_sheet *sheet, size_t row, size_t column) {
    const percl_texts *texts = &sheet->fields[column].texts;
    uint32_t bits = 0;
    memcpy(&bits, percl_sheet_cell(sheet, row, column), sizeof bits);
    bits -= FIRST_TEXT;
    return bits < percl_min(texts->count, texts->words.count + 1) ? bits : PERCL_NOWHERE;
}

void percl_sheet_use_text(percl_sheet *sheet, size_t row, size_t column, size_t index,
                          bool is_word) {
    percl_texts *texts = &sheet->fields[column].texts;
    put_index(percl_sheet_cell(sheet, row, column), percl_min(index, texts->words.count));
    texts->rows = percl_max(texts->rows, row + 1);
    texts->uses[index].rows++;
    texts->uses[index].word_cells += is_word && !texts->forgotten;
    *(is_word ? &texts->word_cells : &texts->number_cells) += 1;
}

static bool may_hold_dates(const percl_field *field) {
    enum { TRIED = 100 };
    bool found = field->meaning.role == PERCL_ROLE_DATE;
    percl_date date;
    for (size_t i = 0; !found && i < percl_min(TRIED, field->texts.words.count); i++) {
        found = percl_parse_date(field->texts.words.items[i], &date);
    }
    return found;
}

/* Stores a text that `words` has no room for. A forgotten one counts as the column's first. */
static size_t add_overflow(percl_sheet *sheet, size_t column, const char *text) {
    percl_field *field = &sheet->fields[column];
    percl_texts *texts = &field->texts;
    if (!texts->overflowed) {
        texts->overflowed = true;
        texts->forgotten = field->meaning.role != PERCL_ROLE_TEXT && !may_hold_dates(field) &&
                           !percl_find_prose(sheet->schema.names.items[column], &texts->words);
    }
    if (texts->forgotten) {
        return 0;
    }
    const size_t size = strlen(text) + 1;
    if (!PERCL_RESERVE(texts->overflow, texts->overflow_room, texts->overflow_size + size)) {
        return PERCL_NOWHERE;
    }
    memcpy(texts->overflow + texts->overflow_size, text, size);
    texts->overflow_size += size;
    return texts->count;
}

/* Gives a text that is not among the column's words an index, which is PERCL_NOWHERE when out of
 * memory. The limit on words depends on what the column is known to be. */
static percl_status add_text(percl_sheet *sheet, size_t column, const char *text, bool is_word,
                             size_t *index) {
    percl_field *field = &sheet->fields[column];
    percl_texts *texts = &field->texts;
    const bool dates = field->meaning.role == PERCL_ROLE_DATE;
    PERCL_TRY(dates ? PERCL_OK : percl_sheet_check_utf8(sheet, column, text));
    /* Messages quote a column's first word, so that one is always kept. */
    if (!percl_texts_are_full(texts) || (is_word && texts->word_cells == 0 && !field->fixed)) {
        *index = percl_names_add(&texts->words, text);
    } else if (percl_has_parts(&field->meaning) || !field->fixed) {
        *index = add_overflow(sheet, column, text);
    } else if (field->trained) {
        const bool known = percl_match_value(&field->trained->categories, text) != PERCL_NOWHERE;
        *index = percl_names_add(&texts->words, known ? text : "(others)");
    } else {
        return PERCL_BAD_CELL(sheet, sheet->line, column,
                              "more than %d different values, or %d MiB of them; group the rare "
                              "ones, or do not read the column as categories",
                              PERCL_MOST_CATEGORIES, MOST_WORD_BYTES >> 20);
    }
    return PERCL_OK;
}

percl_status percl_sheet_set_text(percl_sheet *sheet, size_t row, size_t column, const char *text,
                                  double value) {
    percl_texts *texts = &sheet->fields[column].texts;
    const bool is_word = isnan(value);
    if (!percl_sheet_allocated(sheet, PERCL_RESERVE(texts->uses, texts->room, texts->count + 1))) {
        return PERCL_OK;
    }
    size_t index = texts->overflowed ? PERCL_NOWHERE : percl_names_find(&texts->words, text);
    if (index == PERCL_NOWHERE) {
        PERCL_TRY(add_text(sheet, column, text, is_word, &index));
    }
    if (!percl_sheet_allocated(sheet, index != PERCL_NOWHERE)) {
        return PERCL_OK;
    }
    const size_t line = row == sheet->rows ? sheet->line : 0;
    if (index == texts->count) {
        texts->uses[texts->count++] = (percl_text_use){line, value, .first_row = (uint32_t)row};
    } else if ((is_word || line == 0) && texts->uses[index].word_cells == 0) {
        /* The word 1.5 may follow the number 1,5. A number that is named late came first. */
        texts->uses[index].line = line;
    }
    percl_sheet_use_text(sheet, row, column, index, is_word);
    return PERCL_OK;
}

/* A cell that was a number already has its float64, if it needs one. */
static void put_value(percl_sheet *sheet, size_t row, size_t column, const percl_text_use *use) {
    percl_sheet_set_number(sheet, row, column, use->word_cells ? use->value : (float)use->value);
}

void percl_sheet_texts_to_values(percl_sheet *sheet, size_t column) {
    const percl_texts *texts = &sheet->fields[column].texts;
    for (size_t row = 0; row < texts->rows; row++) {
        const size_t index = percl_sheet_text_at(sheet, row, column);
        if (index < texts->words.count) {
            put_value(sheet, row, column, &texts->uses[index]);
        }
    }
    for (size_t i = texts->words.count; i < texts->count; i++) {
        if (texts->uses[i].rows) {
            put_value(sheet, texts->uses[i].first_row, column, &texts->uses[i]);
        }
    }
}

void percl_sheet_rename_texts(percl_sheet *sheet, size_t column, const char *const *names) {
    percl_texts *texts = &sheet->fields[column].texts;
    percl_names words = {0};
    size_t *moved = percl_allocate(texts->count, sizeof *moved);
    bool ok = moved != NULL;
    for (size_t i = 0; ok && i < texts->count; i++) {
        moved[i] = percl_names_add(&words, names[i]);
        ok = moved[i] != PERCL_NOWHERE;
    }
    for (size_t i = 0, known = 0; ok && i < texts->count; i++) {
        if (moved[i] == known) {
            texts->uses[known++] = texts->uses[i];
        } else {
            texts->uses[moved[i]].rows += texts->uses[i].rows;
            texts->uses[moved[i]].word_cells += texts->uses[i].word_cells;
        }
    }
    for (size_t row = 0; ok && words.count < texts->count && row < texts->rows; row++) {
        const size_t index = percl_sheet_text_at(sheet, row, column);
        if (index != PERCL_NOWHERE) {
            put_index(percl_sheet_cell(sheet, row, column), moved[index]);
        }
    }
    free(moved);
    percl_names_clear(ok ? &texts->words : &words);
    if (percl_sheet_allocated(sheet, ok)) {
        texts->words = words;
        texts->count = words.count;
    }
}

/* ---- Rows ---- */

percl_status percl_sheet_grow(percl_sheet *sheet) {
    if (sheet->rows < sheet->capacity) {
        return PERCL_OK;
    }
    if (sheet->rows == PERCL_MOST_ROWS) {
        return PERCL_BAD_FILE(sheet, "more than %d rows; split the file", PERCL_MOST_ROWS);
    }
    if (sheet->rows * sheet->width > PERCL_FEW_CELLS && !sheet->schema.old_guesses) {
        round_spread_columns(sheet);
    }
    /* Spare rows cost no memory until written, and realloc moves a large block without copying. */
    const size_t capacity = next_capacity(sheet->rows);
    const size_t bytes = percl_times(percl_times(capacity, sheet->width), sizeof *sheet->cells);
    float *cells = bytes > PTRDIFF_MAX ? NULL : realloc(sheet->cells, percl_max(bytes, 1));
    if (!cells) {
        return PERCL_FAIL(sheet->error, PERCL_ERROR_MEMORY,
                          "%s: out of memory after %zu rows of %zu columns; use less data",
                          sheet->path, sheet->rows, sheet->width);
    }
    sheet->cells = cells;
    sheet->capacity = capacity;
    return PERCL_OK;
}

void percl_sheet_skip_row(percl_sheet *sheet) {
    for (size_t column = 0; column < sheet->width; column++) {
        percl_field *field = &sheet->fields[column];
        percl_texts *texts = &field->texts;
        size_t index = percl_sheet_text_at(sheet, sheet->rows, column);
        index = index == texts->words.count ? texts->count - 1 : index;
        if (index != PERCL_NOWHERE && --texts->uses[index].rows == 0 && !field->fixed &&
            !field->text && index + 1 == texts->count) {
            percl_names_remove_last(&texts->words);
            texts->count--;
        }
        texts->rows = percl_min(texts->rows, sheet->rows);
        field->exact_rows = percl_min(field->exact_rows, sheet->rows);
    }
    sheet->skipped++;
}
