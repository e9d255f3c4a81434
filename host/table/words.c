#include "table/words.h"

#include "base/error.h"
#include "base/sizes.h"
#include "table/cell.h"

#include <math.h>
#include <string.h>

percl_status percl_sheet_to_numbers(percl_sheet *sheet, size_t column, percl_error *error) {
    percl_field *field = &sheet->fields[column];
    float *values = percl_allocate(field->words.count, sizeof *values);
    if (!values) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    for (size_t i = 0; i < field->words.count; i++) {
        double value = 0;
        char unit[PERCL_UNIT_SIZE];
        if (!percl_cell_number(field->words.items[i], '.', &value)) {
            percl_cell_quantity(field->words.items[i], sheet->decimal_mark, &value, unit);
        }
        values[i] = (float)value;
    }
    for (size_t row = 0; row < sheet->rows; row++) {
        float *cell = percl_sheet_cell(sheet, row, column);
        *cell = isnan(*cell) ? NAN : values[(size_t)*cell];
    }
    free(values);
    percl_names_clear(&field->words);
    field->text = false;
    field->number_cells = field->word_cells = field->other_mark_cells = 0;
    field->quantities = field->other_line = 0;
    return PERCL_OK;
}

percl_status percl_sheet_to_text(percl_sheet *sheet, size_t column, percl_error *error) {
    percl_field *field = &sheet->fields[column];
    field->text = true;
    for (size_t row = 0; row < sheet->rows; row++) {
        float *cell = percl_sheet_cell(sheet, row, column);
        if (isnan(*cell)) {
            continue;
        }
        field->number_cells++;
        field->too_many_words |= field->words.count >= PERCL_MOST_CATEGORIES;
        const size_t index = field->too_many_words
                                 ? 0
                                 : percl_names_add(&field->words, percl_name_float(*cell).text);
        if (index == PERCL_NOWHERE) {
            return PERCL_OUT_OF_MEMORY(error);
        }
        *cell = (float)index;
    }
    return PERCL_OK;
}

bool percl_sheet_find_unit(percl_sheet *sheet, size_t column) {
    percl_field *field = &sheet->fields[column];
    if (field->too_many_words || field->words.count == 0 ||
        field->quantities < field->words.count) {
        return false;
    }
    /* A few values that end in a letter, such as 2D and 3D, are categories and not amounts. */
    const bool letter = (unsigned)((field->first_unit[0] | 32) - 'a') < 26;
    if (letter && field->words.count <= 10 && !strchr(field->words.items[0], ' ')) {
        return false;
    }
    memcpy(field->unit, field->first_unit, sizeof field->unit);
    return true;
}

size_t *percl_sheet_count_words(const percl_sheet *sheet, size_t column) {
    size_t *counts = percl_allocate(sheet->fields[column].words.count, sizeof *counts);
    for (size_t row = 0; counts && row < sheet->rows; row++) {
        const float cell = *percl_sheet_cell(sheet, row, column);
        if (!isnan(cell)) {
            counts[(size_t)cell]++;
        }
    }
    return counts;
}

void percl_sheet_replace_words(percl_sheet *sheet, size_t column, const size_t *moved) {
    for (size_t row = 0; row < sheet->rows; row++) {
        float *cell = percl_sheet_cell(sheet, row, column);
        *cell = isnan(*cell) ? NAN : (float)moved[(size_t)*cell];
    }
}
