/* The numbers of a sheet. They are float32, and also float64 in a column such as 1710000001,
 * 1710000002, whose values lie so near each other that float32 would merge them. */
#ifndef PERCL_TABLE_NUMBERS_H
#define PERCL_TABLE_NUMBERS_H

#include "data/table/sheet.h"

/* Among more cells than this, a column keeps float64 only while it would get an origin. */
enum { PERCL_FEW_CELLS = 1 << 17 };

/* What to subtract from a column's float64 values so that float32 tells them apart: one from their
 * middle if most lie near it, and else 0. With `average` it is the mean of those, and so no row's
 * own value. `weights` may be NULL. */
double percl_find_origin(const double *values, const float *weights, size_t rows, bool average);

/* Gives a column float64 from `row` on. False when out of memory, as are the others here. */
bool percl_sheet_widen(percl_sheet *sheet, size_t row, size_t column);

/* Whether a column needs float64, now that it has this further number. It does once about a fifth
 * of its numbers are within some 256 steps of float32 of the one before. Zeros often stand for
 * nothing, and are passed over. A column that is like this from its start is known by its second
 * value. */
static inline bool percl_needs_widening(int *closeness, double *last, double value) {
    if (value == *last || value == 0 || isnan(value)) {
        return false;
    }
    if (fabs(value - *last) < 0x1p-15 * fabs(value) &&
        (value != (float)value || *last != (float)*last)) {
        *closeness += 4;
    } else {
        *closeness -= *closeness > -128;
    }
    *last = *closeness > 0 ? *last : value;
    return *closeness > 0;
}

static inline bool percl_sheet_set_number(percl_sheet *sheet, size_t row, size_t column,
                                          double value) {
    percl_field *field = &sheet->fields[column];
    *percl_sheet_cell(sheet, row, column) = (float)value;
    if (row < sheet->first_rows) {
        sheet->first_numbers[row * sheet->width + column] = value;
    }
    if (!field->wide && !field->narrowed &&
        percl_needs_widening(&field->closeness, &field->last, value) &&
        !percl_sheet_widen(sheet, row, column)) {
        return false;
    }
    if (field->wide) {
        field->exact[row] = value;
    }
    return true;
}

/* Drops a column's float64. */
void percl_sheet_narrow(percl_sheet *sheet, size_t column);

/* Drops it for good from the columns that have spread out, as sorted or drifting ones do. */
void percl_sheet_narrow_spread(percl_sheet *sheet);

/* Finds the spellings of a missing value that are numbers, once the decimal mark is known. */
bool percl_sheet_find_missing_numbers(percl_sheet *sheet);

/* -200 is missing however it is written: as -200.0, or as the nearest float32 in an array. */
static inline bool percl_sheet_is_missing_number(const percl_sheet *sheet, double value) {
    for (size_t i = 0; i < sheet->missing_number_count; i++) {
        const double marker = sheet->missing_numbers[i];
        if (value == marker || (sheet->line_is_row && value == (float)marker)) {
            return true;
        }
    }
    return false;
}

#endif
