#include "table/spelling.h"

#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"
#include "table/cell.h"
#include "table/words.h"

#include <string.h>

enum {
    MOST_COMPARED = 2000, /* words in a column, since each is compared with each */
    LEAST_LETTERS = 3     /* in shorter words case often matters: a and A, Aa and AA */
};

static size_t commonest_spelling(const percl_names *words, const size_t *counts, size_t word) {
    size_t best = word;
    const char *text = words->items[word];
    const bool merges = strlen(text) >= LEAST_LETTERS || percl_same_letters(text, "no");
    for (size_t i = 0; merges && i < words->count; i++) {
        if ((counts[i] > counts[best] || (counts[i] == counts[best] && i < best)) &&
            percl_same_letters(words->items[i], text)) {
            best = i;
        }
    }
    return best;
}

static percl_status merge(percl_sheet *sheet, size_t column, const size_t *counts,
                          percl_names *merged, size_t *moved, percl_error *error) {
    const percl_names *words = &sheet->fields[column].words;
    const percl_excerpt name = percl_quote(sheet->schema.names.items[column]);
    const bool target = sheet->fields[column].role == PERCL_ROLE_TARGET;
    size_t lone = 0, lone_count = 0;
    for (size_t i = 0; i < words->count; i++) {
        const size_t best = commonest_spelling(words, counts, i);
        const bool first = merged->count == i; /* nothing was merged so far */
        moved[i] = percl_names_add(merged, words->items[best]);
        if (moved[i] == PERCL_NOWHERE) {
            return PERCL_OUT_OF_MEMORY(error);
        }
        if (best != i && first) {
            PERCL_TRY(percl_sheet_notice(
                sheet, error, "in \"%s\", \"%s\" is read as \"%s\" (%s keeps letter case)",
                name.text, percl_quote(words->items[i]).text, percl_quote(words->items[best]).text,
                target ? "--task classification" : "--categorical"));
        } else if (best == i && counts[i] == 1) {
            lone = i;
            lone_count++;
        }
    }
    if (lone_count == 1 && words->count <= 10 && sheet->rows >= 10 * words->count) {
        return percl_sheet_notice(sheet, error, "in \"%s\", only one row has \"%s\"; is it a slip?",
                                  name.text, percl_quote(words->items[lone]).text);
    }
    return PERCL_OK;
}

percl_status percl_sheet_merge_spellings(percl_sheet *sheet, size_t column, percl_error *error) {
    percl_names *words = &sheet->fields[column].words;
    if (words->count > MOST_COMPARED) {
        return PERCL_OK;
    }
    size_t *counts = percl_sheet_count_words(sheet, column);
    size_t *moved = percl_allocate(words->count, sizeof *moved);
    percl_names merged = {0};
    const percl_status status = counts && moved
                                    ? merge(sheet, column, counts, &merged, moved, error)
                                    : (percl_status)PERCL_OUT_OF_MEMORY(error);
    if (status == PERCL_OK) {
        percl_sheet_replace_words(sheet, column, moved);
        percl_names_clear(words);
        *words = merged;
    } else {
        percl_names_clear(&merged);
    }
    free(counts);
    free(moved);
    return status;
}

percl_status percl_sheet_note_spelling(percl_sheet *sheet, size_t column, const char *text,
                                       percl_error *error) {
    percl_field *field = &sheet->fields[column];
    double value = 0;
    if (field->role == PERCL_ROLE_TARGET && field->text && sheet->decimal_mark == '.' &&
        field->spellings.count < PERCL_MOST_CATEGORIES && percl_parse_double(text, &value) &&
        percl_names_find(&field->words, percl_name_number(value).text) == PERCL_NOWHERE &&
        percl_names_add(&field->spellings, text) == PERCL_NOWHERE) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    return PERCL_OK;
}

bool percl_sheet_restore_spellings(percl_sheet *sheet, size_t column) {
    percl_field *field = &sheet->fields[column];
    const char **chosen = percl_allocate(field->words.count, sizeof *chosen);
    for (size_t i = 0; chosen && i < field->spellings.count; i++) {
        const char *text = field->spellings.items[i];
        double value = 0;
        percl_parse_double(text, &value);
        const size_t word = percl_names_find(&field->words, percl_name_number(value).text);
        if (word != PERCL_NOWHERE && percl_names_find(&field->words, text) == PERCL_NOWHERE) {
            chosen[word] = text;
        }
    }
    percl_names spelt = {0};
    bool ok = chosen != NULL;
    for (size_t i = 0; ok && i < field->words.count; i++) {
        ok = percl_names_add_fresh(&spelt, chosen[i] ? chosen[i] : field->words.items[i]);
    }
    free(chosen);
    percl_names_clear(&field->spellings);
    percl_names_clear(ok ? &field->words : &spelt);
    if (ok) {
        field->words = spelt;
    }
    return ok;
}
