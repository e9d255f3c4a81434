/* How a sheet stores its cells. A number takes four bytes, and eight more while its column may need
 * float64. A text is stored once in its column. Its cells are NaNs whose low bits hold its index,
 * until the column is converted. */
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
percl_status percl_sheet_grow(percl_sheet *sheet);

/* Takes back what has been stored of the row that is being added. A text column keeps its word. */
void percl_sheet_skip_row(percl_sheet *sheet);

/* ---- Numbers ---- */

void percl_sheet_set_exact(percl_sheet *sheet, size_t row, size_t column, double value);

static inline void percl_sheet_set_number(percl_sheet *sheet, size_t row, size_t column,
                                          double value) {
    *percl_sheet_cell(sheet, row, column) = (float)value;
    if (!sheet->fields[column].rounded && islessgreater(value, (float)value)) {
        percl_sheet_set_exact(sheet, row, column, value);
    }
}

/* A cell's number, as precisely as it is stored. */
double percl_sheet_number(const percl_sheet *sheet, size_t row, size_t column);

/* Gives a finished column's numbers in float64, for the caller to free, if the data set must keep
 * them so. Otherwise it gives NULL. */
double *percl_sheet_take_doubles(percl_sheet *sheet, size_t column);

/* ---- Texts ---- */

void percl_texts_clear(percl_texts *texts);
bool percl_texts_are_full(const percl_texts *texts);

/* Gives a cell its text. That is how its number is written, or a word if `value` is NaN. */
percl_status percl_sheet_set_text(percl_sheet *sheet, size_t row, size_t column, const char *text,
                                  double value);
/* The same for the text that has this index. */
void percl_sheet_use_text(percl_sheet *sheet, size_t row, size_t column, size_t index,
                          bool is_word);

/* The index of a cell's text, or PERCL_NOWHERE. Every text in `overflow` gives the first one's. */
size_t percl_sheet_text_at(const percl_sheet *sheet, size_t row, size_t column);

/* Converts a column: each cell that has a text gets that text's `value`. */
void percl_sheet_texts_to_values(percl_sheet *sheet, size_t column);

/* Replaces word i by `names[i]`. Words that get the same name become one. The texts must not have
 * overflowed. */
void percl_sheet_rename_texts(percl_sheet *sheet, size_t column, const char *const *names);

#endif
