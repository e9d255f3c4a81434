#include "data/table/words.h"

#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"
#include "data/table/cell.h"
#include "data/table/numbers.h"

#include <math.h>
#include <string.h>

percl_status percl_sheet_to_numbers(percl_sheet *sheet, size_t column, percl_error *error) {
    percl_field *field = &sheet->fields[column];
    double *values = percl_allocate(field->words.count, sizeof *values);
    bool ok = values != NULL;
    for (size_t i = 0; ok && i < field->words.count; i++) {
        if (!percl_cell_number(field->words.items[i], '.', &values[i])) {
            percl_cell_amount(field->words.items[i], sheet->decimal_mark, field->unit,
                              field->magnitudes, &values[i]);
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
    field->quantities = field->others = 0;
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
    } else if (!(percl_cell_number(text, '.', &value) && value == 0) && field->others++ == 0) {
        field->other_word = word;
        field->other_line = line;
    }
}

/* Whether the words are amounts such as 950, 1.2K and 3M, which are then read in full. */
static bool find_magnitudes(const percl_sheet *sheet, percl_field *field) {
    char currency[PERCL_UNIT_SIZE] = "";
    const double first = percl_unit_magnitude(field->first_unit, currency);
    bool only_seats = true, bytes = false; /* 12K may be a seat, and 512B a size */
    size_t bare = 0;                       /* numbers without a unit, but for 0 */
    for (size_t i = 0; i < field->words.count; i++) {
        const char *word = field->words.items[i];
        double value = 0;
        const bool number = percl_cell_number(word, '.', &value);
        if (first == 0 ||
            (number ? fabs(value) >= 1000
                    : !percl_cell_amount(word, sheet->decimal_mark, currency, true, &value))) {
            return false;
        }
        bare += number && value != 0;
        char unit[PERCL_UNIT_SIZE] = "";
        if (!number && percl_cell_quantity(word, sheet->decimal_mark, &value, unit)) {
            only_seats &= value == floor(value) && value < 100 && strlen(unit) == 1;
            bytes |= value == floor(value) && value >= 100 && strcmp(unit, "B") == 0;
        }
    }
    /* Beside one letter alone, a bare number has more likely lost that letter. Only a fair number
     * of them among thousands have not. */
    const bool one_letter = field->others == bare;
    if (bytes || (one_letter ? !(first == 1e3 && bare > 3) : only_seats && bare == 0)) {
        return false;
    }
    memcpy(field->unit, currency, sizeof field->unit);
    field->magnitudes = true;
    return true;
}

bool percl_sheet_find_unit(percl_sheet *sheet, size_t column) {
    enum { MOST_WITHOUT_NUMBER = 8 /* spellings */ };
    percl_field *field = &sheet->fields[column];
    if (field->too_many_words || field->quantities == 0) {
        return false;
    }
    /* A few values that end in a letter, such as 2D and 3D, are categories and not amounts. */
    const char *unit = field->first_unit;
    if ((percl_is_letter(unit[0]) || percl_is_letter(unit[strlen(unit) - 1])) &&
        field->words.count <= 10 && !strchr(field->words.items[field->first_word], ' ')) {
        return false;
    }
    if (field->others && sheet->schema.old_guesses) {
        return false;
    }
    size_t unit_alone = 0;
    for (size_t i = 0; field->others <= MOST_WITHOUT_NUMBER && i < field->words.count; i++) {
        unit_alone += percl_cell_lacks_number(field->words.items[i], unit);
    }
    if (field->others == unit_alone) {
        memcpy(field->unit, unit, sizeof field->unit);
        return true;
    }
    return find_magnitudes(sheet, field);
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

void percl_sheet_move_words(percl_sheet *sheet, size_t column, const size_t *moved,
                            percl_names *words) {
    percl_field *field = &sheet->fields[column];
    const percl_names old = field->words;
    percl_sheet_replace_words(sheet, column, moved);
    field->first_word = old.count ? moved[field->first_word] : 0;
    field->other_word = old.count ? moved[field->other_word] : 0;
    field->words = *words;
    *words = old;
}
