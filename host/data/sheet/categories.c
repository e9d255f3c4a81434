/* Turning the texts of a column into categories or classes. Several spellings may become one. */
#include "base/error.h"
#include "base/sizes.h"
#include "data/sheet/columns.h"
#include "data/table/same_value.h"

#include <string.h>

enum { LEAST_LETTERS = 3 /* in shorter words, case often matters: a and A, Aa and AA */ };

percl_status percl_sheet_name_numbers(percl_sheet *sheet, size_t column, percl_error *error) {
    for (size_t row = 0; row < sheet->rows; row++) {
        if (percl_texts_at(&sheet->fields[column].texts, row) == PERCL_NOWHERE &&
            !isnan(*percl_sheet_cell(sheet, row, column))) {
            const percl_number_name name = percl_name_value(percl_sheet_number(sheet, row, column));
            PERCL_TRY(percl_sheet_set_text(sheet, row, column, name.text, false, error));
        }
    }
    return PERCL_OK;
}

/* Words with the same key are merged. */
typedef enum { BY_ACCENTS, BY_NUMBER, BY_TRUTH, BY_LETTERS } likeness;

typedef struct {
    percl_number_name number;
    percl_text_buffer text;
} key_buffer;

static const char *key_of(const char *word, likeness by, key_buffer *buffer) {
    const bool named_truth = percl_same_letters(word, "true") || percl_same_letters(word, "false");
    switch (by) {
    case BY_NUMBER:
        return percl_number_key(word, &buffer->number);
    case BY_TRUTH:
        return percl_truth(word) ? "true" : "false";
    case BY_LETTERS:
        return strlen(word) >= LEAST_LETTERS || percl_same_letters(word, "no")
                   ? percl_text_in_form(word, PERCL_FOLDED, &buffer->text)
                   : word;
    default:
        return percl_text_in_form(word, named_truth ? PERCL_FOLDED : PERCL_COMPOSED, &buffer->text);
    }
}

static bool is_commoner(const percl_text_use *a, const percl_text_use *b) {
    return a->rows > b->rows || (a->rows == b->rows && a->line < b->line);
}

/* Fills `names` with the word that each word becomes. Of those that share a key, that is the
 * commonest, or the first if they are numbers. With `use_keys` it is the key itself. */
static bool choose_names(const percl_texts *texts, size_t count, likeness by, bool use_keys,
                         percl_names *keys, const char **names) {
    size_t *groups = percl_allocate(2 * count, sizeof *groups);
    size_t *chosen = groups ? groups + count : NULL;
    bool ok = groups != NULL;
    for (size_t i = 0; ok && i < count; i++) {
        key_buffer buffer;
        const size_t known = keys->count;
        const size_t group = percl_names_add(keys, key_of(texts->words.items[i], by, &buffer));
        groups[i] = group;
        ok = group != PERCL_NOWHERE;
        if (group == known ||
            (ok && by != BY_NUMBER && is_commoner(&texts->uses[i], &texts->uses[chosen[group]]))) {
            chosen[group] = i;
        }
    }
    for (size_t i = 0; ok && i < count; i++) {
        names[i] = use_keys ? keys->items[groups[i]] : texts->words.items[chosen[groups[i]]];
    }
    free(groups);
    return ok;
}

static percl_status merge(percl_sheet *sheet, size_t column, likeness by, percl_error *error) {
    percl_field *field = &sheet->fields[column];
    percl_texts *texts = &field->texts;
    const size_t count = texts->count;
    const bool target = field->meaning.role == PERCL_ROLE_TARGET;
    const char **names = (const char **)percl_allocate(count, sizeof *names);
    percl_names keys = {0};
    /* Predictions show a label as the file writes it. A category is only ever matched, so one that
     * is a number gets the standard spelling. */
    bool ok = names && choose_names(texts, count, by, by == BY_NUMBER && !target, &keys, names);
    percl_example first = {0};
    size_t merged = 0;
    for (size_t i = 0; ok && i < count; i++) {
        const char *word = texts->words.items[i];
        if (strcmp(word, names[i]) != 0) {
            first = merged++ ? first : (percl_example){word, names[i]};
            ok = percl_names_add(&field->meaning.spellings, word) != PERCL_NOWHERE;
        }
    }
    percl_status status = ok ? PERCL_OK : PERCL_OUT_OF_MEMORY(error);
    if (ok && merged && by >= BY_TRUTH) {
        status = percl_sheet_notice_with(
            sheet, first, error, "in \"%s\", %zu %s merged with another (%s keeps them apart)",
            percl_sheet_name(sheet, column).text, merged,
            merged == 1 ? "spelling is" : "spellings are each",
            target ? "--task classification" : "--categorical");
    }
    if (status == PERCL_OK && merged && !percl_texts_rename(texts, names)) {
        status = PERCL_OUT_OF_MEMORY(error);
    }
    percl_names_clear(&keys);
    free((void *)names);
    return status;
}

percl_status percl_sheet_merge_equals(percl_sheet *sheet, size_t column, percl_error *error) {
    percl_field *field = &sheet->fields[column];
    /* A part of a later file may happen to have only numbers. Its words are matched one by one. */
    if (field->texts.overflowed || field->trained ||
        (field->verbatim && field->meaning.role == PERCL_ROLE_TARGET) ||
        (sheet->expected && !sheet->expected->numbered_classes)) {
        return PERCL_OK;
    }
    if (field->texts.word_cells == 0) {
        return merge(sheet, column, BY_NUMBER, error);
    }
    if (field->fixed || !percl_all_truths(&field->texts.words)) {
        return merge(sheet, column, BY_ACCENTS, error);
    }
    field->texts.word_cells += field->texts.number_cells;
    field->texts.number_cells = 0;
    return merge(sheet, column, BY_TRUTH, error);
}

percl_status percl_sheet_merge_cases(percl_sheet *sheet, size_t column, percl_error *error) {
    const percl_texts *texts = &sheet->fields[column].texts;
    if (texts->count > PERCL_MOST_RESPELT || texts->overflowed) {
        return PERCL_OK;
    }
    PERCL_TRY(merge(sheet, column, BY_LETTERS, error));
    size_t lone = 0, lone_count = 0;
    for (size_t i = 0; i < texts->count; i++) {
        lone = texts->uses[i].rows == 1 ? i : lone;
        lone_count += texts->uses[i].rows == 1;
    }
    return lone_count == 1 && texts->count <= 10 && sheet->rows >= 10 * texts->count
               ? percl_sheet_notice_with(sheet, (percl_example){texts->words.items[lone], NULL},
                                         error,
                                         "\"%s\" has a value in only one row, which may be a slip",
                                         percl_sheet_name(sheet, column).text)
               : PERCL_OK;
}

bool percl_sheet_take_categories(percl_sheet *sheet, size_t column, percl_names *names) {
    percl_texts *texts = &sheet->fields[column].texts;
    size_t *moved = percl_allocate(texts->count, sizeof *moved);
    const bool ok = moved && percl_names_sort(&texts->words, moved);
    for (size_t row = 0; ok && row < sheet->rows; row++) {
        const size_t index = percl_texts_at(texts, row);
        *percl_sheet_cell(sheet, row, column) = index == PERCL_NOWHERE ? NAN : (float)moved[index];
    }
    free(moved);
    *names = texts->words;
    texts->words = (percl_names){0};
    return ok;
}
