#include "data/table/identifiers.h"

#include "base/error.h"
#include "base/sizes.h"
#include "data/table/sort.h"

#include <math.h>
#include <string.h>

/* "id", "user_id" and "PassengerId", but not "acid" or "GRID". */
static bool is_named_id(const char *name) {
    const size_t length = strlen(name);
    return percl_ends_in(name, "id") &&
           (length == 2 || strchr("_ .-", name[length - 3]) ||
            (name[length - 2] == 'I' && name[length - 3] >= 'a' && name[length - 3] <= 'z'));
}

static bool is_named_row(const char *name) {
    static const char *const names[] = {"index",      "unnamed: 0", "idx", "no",
                                        "no.",        "#",          "row", "rownames",
                                        "row_number", "rownumber",  NULL};
    return percl_is_listed(name, strlen(name), names);
}

/* What pandas calls the index of a CSV file that it has read and saved again. */
static bool is_reread_index(const char *name) {
    return percl_same_letters(name, "unnamed: 0") || strncmp(name, "Unnamed: 0.", 11) == 0;
}

/* The column must also be named as one that does, since the values 1, 2, 3 could be a real feature.
 * The surer the name, the less is asked of the values. */
percl_status percl_sheet_guess_row_numbers(percl_sheet *sheet, size_t column, percl_error *error) {
    enum { MANY_ROWS = 20 };
    percl_field *field = &sheet->fields[column];
    const char *name = sheet->schema.names.items[column];
    const bool index = !sheet->schema.old_guesses &&
                       (field->unnamed_first || is_reread_index(name) ||
                        percl_same_letters(name, "index") || strcmp(name, "level_0") == 0);
    const bool in_any_order = is_named_id(name) || field->unnamed_first || index;
    /* A name such as "USERID" could be a word such as "ACID", so its values must count up by one.
     */
    const bool counts = !in_any_order && percl_ends_in(name, "id") && sheet->rows > MANY_ROWS;
    if (sheet->rows < 3 || !(in_any_order || counts || is_named_row(name))) {
        return PERCL_OK;
    }
    float *values = percl_allocate(2 * sheet->rows, sizeof *values);
    if (!values) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    bool fits = true;
    for (size_t row = 0; fits && row < sheet->rows; row++) {
        values[row] = *percl_sheet_cell(sheet, row, column);
        fits = values[row] == floorf(values[row]);
    }
    if (fits && in_any_order) {
        percl_sort_floats(values, values + sheet->rows, sheet->rows);
    }
    /* An index from 0 repeats where tables were joined end to end. */
    const bool joined = index && values[0] == 0 && values[sheet->rows - 1] >= MANY_ROWS;
    for (size_t row = 1; fits && !joined && row < sheet->rows; row++) {
        /* From 2^24 on, float32 rounds neighbouring integers to one value, so allow repeats. */
        fits = counts ? values[row] == values[row - 1] + 1
                      : values[row] > values[row - 1] || (in_any_order && values[row] >= 0x1p24F);
    }
    free(values);
    field->reason = fits ? "it looks like an identifier" : NULL;
    return PERCL_OK;
}
