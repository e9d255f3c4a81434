#include "data/sheet/cells.h"

#include "base/error.h"
#include "base/sizes.h"
#include "data/table/numbers.h"
#include "data/table/same_value.h"

#include <string.h>

enum { MOST_WORD_BYTES = 16 << 20 /* in one column's different words */ };

/* ---- Numbers ---- */

bool percl_field_set_exact(percl_field *field, size_t row, double value) {
    if (!PERCL_RESERVE(field->exact, field->exact_room, row + 1)) {
        return false;
    }
    while (field->exact_rows <= row) {
        field->exact[field->exact_rows++] = 0;
    }
    field->exact[row] = value;
    return true;
}

double percl_sheet_number(const percl_sheet *sheet, size_t row, size_t column) {
    const percl_field *field = &sheet->fields[column];
    const float cell = *percl_sheet_cell(sheet, row, column);
    const bool has_exact = row < field->exact_rows && field->exact[row] != 0;
    return isnan(cell) ? (double)NAN : has_exact ? field->exact[row] : cell;
}

static double *copy_numbers(const percl_sheet *sheet, size_t column) {
    double *numbers = percl_allocate(sheet->rows, sizeof *numbers);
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
 * are spread out, since float32 tells such numbers apart. */
static bool round_spread_columns(percl_sheet *sheet) {
    enum { LEAST_VALUES = 4 };
    for (size_t column = 0; column < sheet->width; column++) {
        percl_field *field = &sheet->fields[column];
        if (!field->exact || must_be_exact(field)) {
            continue;
        }
        double *numbers = copy_numbers(sheet, column);
        if (!numbers) {
            return false;
        }
        size_t values = 0;
        for (size_t row = 0; row < sheet->rows && values < LEAST_VALUES; row++) {
            values += fabs(numbers[row]) > 0;
        }
        if (values == LEAST_VALUES && percl_find_origin(numbers, NULL, sheet->rows, false) == 0) {
            drop_exact(field);
            field->rounded = true;
        }
        free(numbers);
    }
    return true;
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

bool percl_sheet_take_doubles(percl_sheet *sheet, size_t column, double **numbers) {
    percl_field *field = &sheet->fields[column];
    const bool candidate = must_be_exact(field) || (field->exact && !field->text &&
                                                    field->meaning.role != PERCL_ROLE_IGNORED);
    *numbers = candidate ? copy_numbers(sheet, column) : NULL;
    const bool ok = *numbers || !candidate;
    if (*numbers && !must_be_exact(field) && !is_wide(sheet, *numbers)) {
        free(*numbers);
        *numbers = NULL;
    }
    drop_exact(field);
    return ok;
}

/* ---- Texts ---- */

bool percl_texts_are_full(const percl_texts *texts) {
    return texts->words.count >= PERCL_MOST_CATEGORIES || texts->words.bytes >= MOST_WORD_BYTES;
}

bool percl_texts_set(percl_texts *texts, size_t row, size_t index, bool is_word) {
    if (!PERCL_RESERVE(texts->of_row, texts->row_room, row + 1)) {
        return false;
    }
    while (texts->rows <= row) {
        texts->of_row[texts->rows++] = 0;
    }
    texts->of_row[row] = (uint32_t)index + 1;
    texts->uses[index].rows++;
    texts->uses[index].word_cells += is_word && !texts->forgotten;
    *(is_word ? &texts->word_cells : &texts->number_cells) += 1;
    return true;
}

static bool may_hold_dates_or_amounts(const percl_sheet *sheet, const percl_field *field) {
    enum { TRIED = 100 };
    bool found = field->meaning.role == PERCL_ROLE_DATE;
    for (size_t i = 0; !found && i < percl_min(TRIED, field->texts.words.count); i++) {
        const char *word = field->texts.words.items[i];
        char unit[PERCL_UNIT_SIZE];
        percl_date date;
        double value = 0;
        found = percl_parse_date(word, &date) ||
                percl_cell_quantity(word, sheet->notation.mark, &value, unit);
    }
    return found;
}

/* Stores a text that `words` has no room for. A forgotten one counts as the column's first. */
static size_t add_overflow(const percl_sheet *sheet, percl_field *field, const char *text) {
    percl_texts *texts = &field->texts;
    if (!texts->overflowed) {
        texts->overflowed = true;
        texts->forgotten = !may_hold_dates_or_amounts(sheet, field);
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
                             size_t *index, percl_error *error) {
    percl_field *field = &sheet->fields[column];
    percl_texts *texts = &field->texts;
    const bool dates = field->meaning.role == PERCL_ROLE_DATE;
    PERCL_TRY(dates ? PERCL_OK : percl_sheet_check_utf8(sheet, column, text, error));
    /* Messages quote a column's first word, so that one is always kept. */
    if (!percl_texts_are_full(texts) || (is_word && texts->word_cells == 0 && !field->fixed)) {
        *index = percl_names_add(&texts->words, text);
    } else if (dates || !field->fixed) {
        *index = add_overflow(sheet, field, text);
    } else if (field->trained) {
        const bool known = percl_match_value(&field->trained->categories, text) != PERCL_NOWHERE;
        *index = percl_names_add(&texts->words, known ? text : "(others)");
    } else {
        return PERCL_BAD_CELL(sheet, sheet->line, column, error,
                              "more than %d different values, or %d MiB of them; group the "
                              "rare ones, or do not read the column as categories",
                              PERCL_MOST_CATEGORIES, MOST_WORD_BYTES >> 20);
    }
    return PERCL_OK;
}

percl_status percl_sheet_set_text(percl_sheet *sheet, size_t row, size_t column, const char *text,
                                  bool is_word, percl_error *error) {
    percl_texts *texts = &sheet->fields[column].texts;
    const size_t start = texts->overflow_size;
    size_t index = texts->overflowed ? PERCL_NOWHERE : percl_names_find(&texts->words, text);
    if (index == PERCL_NOWHERE) {
        PERCL_TRY(add_text(sheet, column, text, is_word, &index, error));
    }
    if (index == PERCL_NOWHERE || !PERCL_RESERVE(texts->uses, texts->room, index + 1)) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    const size_t line = row == sheet->rows ? sheet->line : 0;
    if (index == texts->count) {
        texts->uses[texts->count++] = (percl_text_use){.line = line, .start = start};
    } else if ((is_word || line == 0) && texts->uses[index].word_cells == 0) {
        /* The word 1.5 may follow the number 1,5. A number that is named late came first. */
        texts->uses[index].line = line;
    }
    return percl_texts_set(texts, row, index, is_word) ? PERCL_OK : PERCL_OUT_OF_MEMORY(error);
}

bool percl_texts_rename(percl_texts *texts, const char *const *names) {
    percl_names words = {0};
    size_t *moved = percl_allocate(texts->count, sizeof *moved);
    bool ok = moved != NULL;
    for (size_t i = 0; ok && i < texts->count; i++) {
        const size_t known = words.count;
        moved[i] = percl_names_add(&words, names[i]);
        ok = moved[i] != PERCL_NOWHERE;
        if (moved[i] == known) {
            texts->uses[known] = texts->uses[i];
        } else if (ok) {
            texts->uses[moved[i]].rows += texts->uses[i].rows;
            texts->uses[moved[i]].word_cells += texts->uses[i].word_cells;
        }
    }
    for (size_t row = 0; ok && words.count < texts->count && row < texts->rows; row++) {
        const size_t index = percl_texts_at(texts, row);
        texts->of_row[row] = index == PERCL_NOWHERE ? 0 : (uint32_t)moved[index] + 1;
    }
    free(moved);
    percl_names_clear(&texts->words);
    texts->words = words;
    texts->count = words.count;
    return ok;
}

/* ---- Rows ---- */

percl_status percl_sheet_grow(percl_sheet *sheet, percl_error *error) {
    if (sheet->rows < sheet->capacity) {
        return PERCL_OK;
    }
    if (sheet->rows == PERCL_MOST_ROWS) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA, "%s: more than %d rows; split the file",
                          sheet->path, PERCL_MOST_ROWS);
    }
    const bool large = sheet->rows * sheet->width > PERCL_FEW_CELLS && !sheet->schema.old_guesses;
    /* Spare rows cost no memory until written, and realloc moves a large block without copying. */
    const size_t capacity = next_capacity(sheet->rows);
    const size_t bytes = percl_times(percl_times(capacity, sheet->width), sizeof *sheet->cells);
    float *cells = bytes > PTRDIFF_MAX ? NULL : realloc(sheet->cells, percl_max(bytes, 1));
    sheet->cells = cells ? cells : sheet->cells;
    if (!cells || (large && !round_spread_columns(sheet))) {
        return PERCL_FAIL(error, PERCL_ERROR_MEMORY,
                          "%s: out of memory after %zu rows of %zu columns; use less data",
                          sheet->path, sheet->rows, sheet->width);
    }
    sheet->capacity = capacity;
    return PERCL_OK;
}

void percl_sheet_skip_row(percl_sheet *sheet) {
    for (percl_field *field = sheet->fields; field < sheet->fields + sheet->width; field++) {
        percl_texts *texts = &field->texts;
        const size_t index = percl_texts_at(texts, sheet->rows);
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
