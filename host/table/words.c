#include "table/words.h"

#include "base/error.h"
#include "base/sizes.h"
#include "table/cell.h"
#include "table/numbers.h"

#include <math.h>
#include <string.h>

percl_status percl_sheet_to_numbers(percl_sheet *sheet, size_t column, percl_error *error) {
    percl_field *field = &sheet->fields[column];
    double *values = percl_allocate(field->words.count, sizeof *values);
    bool ok = values != NULL;
    for (size_t i = 0; ok && i < field->words.count; i++) {
        char unit[PERCL_UNIT_SIZE];
        if (!percl_cell_number(field->words.items[i], '.', &values[i])) {
            percl_cell_quantity(field->words.items[i], sheet->decimal_mark, &values[i], unit);
        }
    }
    for (size_t row = 0; ok && row < sheet->rows; row++) {
        const float cell = *percl_sheet_cell(sheet, row, column);
        ok = isnan(cell) || percl_sheet_set_number(sheet, row, column, values[(size_t)cell]);
    }
    free(values);
    percl_names_clear(&field->words);
    field->text = false;
    field->number_cells = field->word_cells = field->other_mark_cells = field->huge_cells = 0;
    field->quantities = field->zeros = field->others = 0;
    return ok ? PERCL_OK : PERCL_OUT_OF_MEMORY(error);
}

percl_status percl_sheet_to_text(percl_sheet *sheet, size_t column, percl_error *error) {
    percl_field *field = &sheet->fields[column];
    field->text = true;
    for (size_t row = 0, next = 0; row < sheet->rows; row++) {
        float *cell = percl_sheet_cell(sheet, row, column);
        const bool spelt = next < field->spelling_count && field->spellings[next].row == row;
        next += spelt;
        if (isnan(*cell)) {
            continue;
        }
        field->number_cells++;
        field->too_many_words |= field->words.count >= PERCL_MOST_CATEGORIES;
        const size_t known = field->words.count;
        const size_t index =
            field->too_many_words
                ? 0
                : percl_names_add(&field->words, spelt ? field->spellings[next - 1].text
                                                 : field->wide
                                                     ? percl_name_number(field->exact[row]).text
                                                     : percl_name_float(*cell).text);
        if (index == PERCL_NOWHERE) {
            return PERCL_OUT_OF_MEMORY(error);
        }
        if (index == known) {
            percl_sheet_note_unit(sheet, column, index, 0);
        }
        *cell = (float)index;
    }
    field->spelling_count = 0;
    percl_sheet_narrow(sheet, column);
    return PERCL_OK;
}

void percl_sheet_note_unit(percl_sheet *sheet, size_t column, size_t word, size_t line) {
    percl_field *field = &sheet->fields[column];
    const char *text = field->words.items[word];
    char unit[PERCL_UNIT_SIZE];
    double value = 0;
    const bool quantity =
        percl_cell_quantity(text, sheet->decimal_mark, &value, unit) && isfinite((float)value);
    if (quantity && field->quantities == 0) {
        memcpy(field->first_unit, unit, strlen(unit) + 1);
    }
    if (quantity && strcmp(unit, field->first_unit) == 0) {
        field->quantities++;
    } else if (percl_cell_number(text, '.', &value) && value == 0) {
        field->zeros++;
    } else if (field->others++ == 0) {
        field->other_word = word;
        field->other_line = line;
    }
}

bool percl_sheet_find_unit(percl_sheet *sheet, size_t column) {
    percl_field *field = &sheet->fields[column];
    if (field->too_many_words || field->quantities == 0 ||
        field->quantities + field->zeros < field->words.count) {
        return false;
    }
    /* A few values that end in a letter, such as 2D and 3D, are categories and not amounts. */
    const bool letter = (unsigned)((field->first_unit[0] | 32) - 'a') < 26;
    if (letter && field->words.count <= 10 && !strchr(field->words.items[field->first_word], ' ')) {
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
