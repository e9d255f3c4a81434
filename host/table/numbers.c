#include "table/numbers.h"

#include "base/sizes.h"
#include "table/cell.h"

bool percl_sheet_widen(percl_sheet *sheet, size_t row, size_t column) {
    percl_field *field = &sheet->fields[column];
    field->exact = percl_allocate(sheet->capacity, sizeof *field->exact);
    field->wide = field->exact != NULL;
    for (size_t earlier = 0; field->wide && earlier < row; earlier++) {
        const float cell = *percl_sheet_cell(sheet, earlier, column);
        field->exact[earlier] = cell == (float)field->last ? field->last : cell;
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

bool percl_sheet_find_missing_numbers(percl_sheet *sheet) {
    const percl_names *missing = &sheet->schema.missing;
    const char remembered = (char)(sheet->expected ? sheet->expected->writing.decimal_mark : 0);
    sheet->missing_numbers = percl_allocate(missing->count, sizeof *sheet->missing_numbers);
    for (size_t i = 0; sheet->missing_numbers && i < missing->count; i++) {
        sheet->missing_number_count += percl_marker_number(
            missing->items[i], (char)(remembered ? remembered : sheet->decimal_mark),
            &sheet->missing_numbers[sheet->missing_number_count]);
    }
    return sheet->missing_numbers != NULL;
}
