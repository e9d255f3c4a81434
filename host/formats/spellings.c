#include "formats/spellings.h"

#include "base/sizes.h"
#include "base/text.h"
#include "table/cell.h"
#include "table/same_value.h"

#include <math.h>
#include <string.h>

enum { LONGEST_VARIED = 128 };

static float value_of(const percl_schema *schema, const percl_column *column, const char *text) {
    return percl_cell_is_missing(text, schema)
               ? NAN
               : (float)percl_min(percl_match_value(&column->categories, text),
                                  column->categories.count);
}

/* The text with its first `capitals` ASCII letters in upper case, and the rest in lower case. */
static void change_case(const char *text, size_t capitals, char *changed) {
    for (size_t i = 0; (changed[i] = text[i]); i++) {
        const int lower = text[i] | 32;
        if (lower >= 'a' && lower <= 'z') {
            changed[i] = (char)(i < capitals ? lower - 32 : lower);
        }
    }
}

/* Adds the text as it is, in lower, title and upper case, and with the ".0" that a whole number
 * gets in a column of floats. */
static bool add_variants(const char *text, percl_names *texts) {
    char variant[LONGEST_VARIED + 3];
    const size_t length = strlen(text), capitals[] = {0, 1, length};
    bool ok = percl_names_add(texts, text) != PERCL_NOWHERE;
    for (size_t i = 0; ok && length <= LONGEST_VARIED && i < 3; i++) {
        change_case(text, capitals[i], variant);
        ok = percl_names_add(texts, variant) != PERCL_NOWHERE;
    }
    if (ok && length > 0 && length <= LONGEST_VARIED && !text[strspn(text, "-0123456789")]) {
        percl_format(variant, sizeof variant, "%s.0", text);
        ok = percl_names_add(texts, variant) != PERCL_NOWHERE;
    }
    return ok;
}

static bool add_all(const percl_names *names, percl_names *texts) {
    bool ok = true;
    for (size_t i = 0; ok && i < names->count; i++) {
        ok = add_variants(names->items[i], texts);
    }
    return ok;
}

bool percl_list_spellings(const percl_schema *schema, const percl_column *column,
                          percl_spellings *spellings) {
    static const char *const usual[] = {"",    "?",    "NA",   "N/A",  "#N/A",
                                        "NaN", "null", "<NA>", "true", "false"};
    percl_names *texts = &spellings->texts;
    bool ok = add_all(&column->categories, texts) && add_all(&schema->missing, texts);
    for (size_t i = 0; ok && i < sizeof usual / sizeof *usual; i++) {
        ok = add_variants(usual[i], texts);
    }
    size_t *moved = percl_allocate(texts->count, sizeof *moved);
    spellings->values = percl_allocate(texts->count, sizeof *spellings->values);
    /* "" is no number, so the order is that of the bytes. */
    ok = ok && moved && spellings->values && percl_names_sort(texts, moved);
    for (size_t i = 0; ok && i < texts->count; i++) {
        spellings->values[i] = value_of(schema, column, texts->items[i]);
    }
    spellings->other = (float)column->categories.count;
    free(moved);
    return ok;
}

void percl_spellings_clear(percl_spellings *spellings) {
    percl_names_clear(&spellings->texts);
    free(spellings->values);
}
