#include "data/table/numbers.h"

#include "base/sizes.h"
#include "data/table/cell.h"
#include "data/table/sort.h"

double percl_find_origin(const double *values, const float *weights, size_t rows, bool average) {
    enum { MOST = 512 };
    double kept[MOST];
    size_t count = 0;
    /* Keeps every value, then every second one, and so on. A zero often stands for nothing. */
    for (size_t row = 0, seen = 0, step = 1; row < rows; row++) {
        if (!(fabs(values[row]) > 0) || (weights && weights[row] == 0) || seen++ % step) {
            continue;
        }
        kept[count++] = values[row];
        if (count == MOST) {
            for (count = 0; count < MOST / 2; count++) {
                kept[count] = kept[2 * count];
            }
            step *= 2;
        }
    }
    percl_sort_doubles(kept, count);
    size_t near = 0;
    double offsets = 0;
    for (size_t i = 0; i < count; i++) {
        const double offset = kept[i] - kept[count / 2];
        if (fabs(offset) < fabs(kept[count / 2]) * 0x1p-14) {
            near++;
            offsets += offset;
        }
    }
    return 2 * near > count ? kept[count / 2] + (average ? offsets / (double)near : 0) : 0;
}

bool percl_sheet_widen(percl_sheet *sheet, size_t row, size_t column) {
    percl_field *field = &sheet->fields[column];
    field->exact = percl_allocate(sheet->capacity, sizeof *field->exact);
    field->wide = field->exact != NULL;
    for (size_t earlier = 0; field->wide && earlier < row; earlier++) {
        const float cell = *percl_sheet_cell(sheet, earlier, column);
        const double known = earlier < sheet->first_rows
                                 ? sheet->first_numbers[earlier * sheet->width + column]
                                 : field->last;
        field->exact[earlier] = cell == (float)known ? known : cell;
    }
    return field->wide;
}

void percl_sheet_narrow(percl_sheet *sheet, size_t column) {
    percl_field *field = &sheet->fields[column];
    free(field->exact);
    field->exact = NULL;
    field->wide = false;
    field->closeness = 0;
    field->last = 0;
}

void percl_sheet_narrow_spread(percl_sheet *sheet) {
    for (size_t column = 0; sheet->rows * sheet->width > PERCL_FEW_CELLS && column < sheet->width;
         column++) {
        percl_field *field = &sheet->fields[column];
        if (!field->wide || field->has_origin) {
            continue;
        }
        for (size_t row = 0; row < sheet->rows; row++) {
            field->exact[row] =
                isnan(*percl_sheet_cell(sheet, row, column)) ? (double)NAN : field->exact[row];
        }
        if (percl_find_origin(field->exact, NULL, sheet->rows, false) == 0) {
            percl_sheet_narrow(sheet, column);
            field->narrowed = true;
        }
    }
}

bool percl_sheet_find_missing_numbers(percl_sheet *sheet) {
    const percl_names *missing = &sheet->schema.missing;
    /* A marker is written with the mark of the file for which it was given. */
    char *mark = &sheet->schema.writing.decimal_mark;
    const percl_schema *earlier = percl_sheet_earlier(sheet);
    if (earlier && earlier->missing.count && earlier->writing.decimal_mark) {
        *mark = earlier->writing.decimal_mark;
    }
    free(sheet->missing_numbers);
    sheet->missing_number_count = 0;
    sheet->missing_numbers = percl_allocate(missing->count, sizeof *sheet->missing_numbers);
    for (size_t i = 0; sheet->missing_numbers && i < missing->count; i++) {
        sheet->missing_number_count += percl_marker_number(
            missing->items[i], *mark, &sheet->missing_numbers[sheet->missing_number_count]);
    }
    return sheet->missing_numbers != NULL;
}
