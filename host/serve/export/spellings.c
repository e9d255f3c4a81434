#include "serve/export/spellings.h"

#include "base/sizes.h"
#include "base/text.h"
#include "data/table/cell.h"
#include "data/table/read_cell.h"
#include "data/table/same_value.h"

#include <math.h>
#include <string.h>
#include <utf8proc.h>

enum { LONGEST_VARIED = 128 };

static bool add(const char *text, percl_names *texts) {
    return percl_names_add(texts, text) != PERCL_NOWHERE;
}

/* The text with its first `capitals` letters in upper case, and the rest in lower case. No letter
 * takes more than twice its bytes in the other case. */
static void change_case(const char *text, size_t capitals, char *changed) {
    utf8proc_int32_t code = 0;
    for (utf8proc_ssize_t size = 0;
         *text && (size = utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &code)) > 0;
         text += size) {
        code = capitals > 0 ? utf8proc_toupper(code) : utf8proc_tolower(code);
        capitals -= capitals > 0;
        changed += utf8proc_encode_char(code, (utf8proc_uint8_t *)changed);
    }
    *changed = '\0';
}

/* The exports drop plain spaces around a text, but not every other kind. A table in memory also
 * writes a day with its midnight. */
static bool add_padded(const char *text, percl_names *texts) {
    static const char *const forms[][2] = {
        {"\t", ""}, {"", "\t"}, {"\xC2\xA0", ""}, {"", "\xC2\xA0"}, {"", " 00:00:00"}};
    percl_date date;
    const size_t count = sizeof forms / sizeof *forms - !percl_parse_date(text, &date);
    bool ok = true;
    for (size_t i = 0; ok && i < count && strlen(text) <= LONGEST_VARIED; i++) {
        char variant[LONGEST_VARIED + 16];
        percl_format(variant, sizeof variant, "%s%s%s", forms[i][0], text, forms[i][1]);
        ok = add(variant, texts);
    }
    return ok;
}

static float value_of(const percl_schema *schema, const percl_column *column, const char *text) {
    char copy[LONGEST_VARIED + 16];
    const size_t length = strlen(text);
    text = length < sizeof copy ? percl_cell_trim(memcpy(copy, text, length + 1), length) : text;
    return (float)percl_category_of_text(schema, column, text);
}

/* Adds a number with the ".0" that it gets in a column of floats, or with a decimal comma. */
static bool add_number_variants(const char *text, char mark, percl_names *texts) {
    char variant[LONGEST_VARIED + 3];
    percl_format(variant, sizeof variant, strchr(text, '.') ? "%s" : "%s.0", text);
    const bool ok = add(variant, texts);
    *strchr(variant, '.') = ',';
    return ok && (mark != ',' || add(variant, texts));
}

/* Adds the text as it is, with its accents in either encoding, as either spelling of a band, and in
 * lower, title and upper case.
 */
static bool add_variants(const char *text, char mark, percl_names *texts) {
    percl_text_buffer buffer;
    const size_t length = strlen(text), capitals[] = {0, 1, length};
    bool ok = add(text, texts) && add(percl_text_in_form(text, PERCL_COMPOSED, &buffer), texts) &&
              add(percl_text_in_form(text, PERCL_DECOMPOSED, &buffer), texts);
    percl_band_name band;
    for (int points = 0; ok && points < 2 && percl_spell_band(text, points, &band); points++) {
        ok = add(band.text, texts);
    }
    if (length == 0 || length > LONGEST_VARIED) {
        return ok;
    }
    for (size_t i = 0; ok && i < 3; i++) {
        char variant[2 * LONGEST_VARIED + 1];
        change_case(text, capitals[i], variant);
        ok = add(variant, texts);
    }
    return ok && (text[strspn(text, "-.0123456789")] || add_number_variants(text, mark, texts));
}

static bool add_all(const percl_names *names, char mark, percl_names *texts) {
    bool ok = true;
    for (size_t i = 0; ok && i < names->count; i++) {
        ok = add_variants(names->items[i], mark, texts) &&
             (names->count > PERCL_MOST_RESPELT || add_padded(names->items[i], texts));
    }
    return ok;
}

bool percl_list_spellings(const percl_schema *schema, const percl_column *column,
                          percl_spellings *spellings) {
    percl_names *texts = &spellings->texts;
    const char mark = schema->writing.decimal_mark;
    bool ok = add_all(&column->categories, mark, texts) &&
              add_all(&column->spellings, mark, texts) && add_all(&schema->missing, mark, texts);
    for (const char *const *word = percl_missing_words; ok && *word; word++) {
        ok = add_variants(*word, mark, texts);
    }
    for (const char *const *word = percl_truths; ok && *word; word++) {
        ok = percl_match_value(&column->categories, *word) == PERCL_NOWHERE ||
             add_variants(*word, mark, texts);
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
