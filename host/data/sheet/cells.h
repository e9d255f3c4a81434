/* How a sheet stores its cells. A number takes four bytes, and eight more while its column may need
 * float64. A text is stored once in its column, and takes four more bytes in each row. */
#ifndef PERCL_SHEET_CELLS_H
#define PERCL_SHEET_CELLS_H

#include "data/sheet/sheet.h"
#include "data/table/cell.h"

static inline float *percl_sheet_cell(const percl_sheet *sheet, size_t row, size_t column) {
    return sheet->cells + row * sheet->width + column;
}

/* A column's name, for a message. */
static inline percl_excerpt percl_sheet_name(const percl_sheet *sheet, size_t column) {
    return percl_quote(sheet->schema.names.items[column]);
}

/* Makes room for one more row. */
percl_status percl_sheet_grow(percl_sheet *sheet, percl_error *error);

/* Takes back what has been stored of the row that is being added. A text column keeps its word. */
void percl_sheet_skip_row(percl_sheet *sheet);

/* ---- Numbers. A function that returns false is out of memory. ---- */

bool percl_field_set_exact(percl_field *field, size_t row, double value);

static inline bool percl_sheet_set_number(percl_sheet *sheet, size_t row, size_t column,
                                          double value) {
    percl_field *field = &sheet->fields[column];
    *percl_sheet_cell(sheet, row, column) = (float)value;
    return field->rounded || !islessgreater(value, (float)value) ||
           percl_field_set_exact(field, row, value);
}

/* A cell's number, as precisely as it is stored. */
double percl_sheet_number(const percl_sheet *sheet, size_t row, size_t column);

/* Gives a finished column's numbers in float64, for the caller to free, if the data set must keep
 * them so. Otherwise it gives NULL. */
bool percl_sheet_take_doubles(percl_sheet *sheet, size_t column, double **numbers);

/* ---- Texts ---- */

bool percl_texts_are_full(const percl_texts *texts);

/* Gives a row its text. That is a word, or else it is how the row's number is written. */
percl_status percl_sheet_set_text(percl_sheet *sheet, size_t row, size_t column, const char *text,
                                  bool is_word, percl_error *error);
/* The same for the text that has this index. */
bool percl_texts_set(percl_texts *texts, size_t row, size_t index, bool is_word);

/* The index of a row's text, or PERCL_NOWHERE. */
static inline size_t percl_texts_at(const percl_texts *texts, size_t row) {
    return row < texts->rows ? (size_t)texts->of_row[row] - 1 : PERCL_NOWHERE;
}

static inline const char *percl_texts_get(const percl_texts *texts, size_t index) {
    return index < texts->words.count ? texts->words.items[index]
                                      : texts->overflow + texts->uses[index].start;
}

/* Replaces word i by `names[i]`. Words that get the same name become one. The texts must not have
 * overflowed. */
bool percl_texts_rename(percl_texts *texts, const char *const *names);

#endif
