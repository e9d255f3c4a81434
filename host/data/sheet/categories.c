/* Turning the texts of a column into categories or classes. Several spellings may become one. */
#include "base/error.h"
#include "base/sizes.h"
#include "data/sheet/columns.h"
#include "data/table/same_value.h"

#include <string.h>

enum { LEAST_LETTERS = 3 /* in shorter words, case often matters: a and A, Aa and AA */ };

percl_status percl_sheet_name_numbers(percl_sheet *sheet, size_t column) {
    for (size_t row = 0; row < sheet->rows; row++) {
        if (!isnan(*percl_sheet_cell(sheet, row, column))) {
            const double value = percl_sheet_number(sheet, row, column);
            PERCL_TRY(
                percl_sheet_set_text(sheet, row, column, percl_name_value(value).text, value));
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

static void merge(percl_sheet *sheet, size_t column, likeness by) {
    percl_field *field = &sheet->fields[column];
    percl_texts *texts = &field->texts;
    const size_t count = texts->count;
    const bool target = field->meaning.role == PERCL_ROLE_TARGET;
    const char **names = (const char **)percl_allocate(count, sizeof *names);
    percl_names keys = {0};
    /* Predictions show a label as the file writes it. A category is only ever matched, so one that
     * is a number gets the standard spelling. */
    const bool ok = percl_sheet_allocated(
        sheet, names && choose_names(texts, count, by, by == BY_NUMBER && !target, &keys, names));
    percl_example first = {0};
    size_t merged = 0;
    for (size_t i = 0; ok && i < count; i++) {
        const char *word = texts->words.items[i];
        if (strcmp(word, names[i]) != 0) {
            first = merged++ ? first : (percl_example){word, names[i]};
            percl_sheet_add_name(sheet, &field->meaning.spellings, word);
        }
    }
    if (merged && by >= BY_TRUTH) {
        percl_sheet_notice_with(sheet, first,
                                "in \"%s\", %zu %s merged with another (%s keeps them apart)",
                                percl_sheet_name(sheet, column).text, merged,
                                merged == 1 ? "spelling is" : "spellings are each",
                                target ? "--task classification" : "--categorical");
    }
    if (merged) {
        percl_sheet_rename_texts(sheet, column, names);
    }
    percl_names_clear(&keys);
    free((void *)names);
}

void percl_sheet_merge_equals(percl_sheet *sheet, size_t column) {
    percl_field *field = &sheet->fields[column];
    /* A part of a later file may happen to have only numbers. Its words are matched one by one. */
    if (field->texts.overflowed || field->trained ||
        (field->verbatim && field->meaning.role == PERCL_ROLE_TARGET) ||
        (sheet->expected && !sheet->expected->numbered_classes)) {
        return;
    }
    if (field->texts.word_cells == 0) {
        merge(sheet, column, BY_NUMBER);
    } else if (field->fixed || !percl_all_truths(&field->texts.words)) {
        merge(sheet, column, BY_ACCENTS);
    } else {
        field->texts.word_cells += field->texts.number_cells;
        field->texts.number_cells = 0;
        merge(sheet, column, BY_TRUTH);
    }
}

void percl_sheet_merge_cases(percl_sheet *sheet, size_t column) {
    const percl_texts *texts = &sheet->fields[column].texts;
    if (texts->count > PERCL_MOST_RESPELT || texts->overflowed) {
        return;
    }
    merge(sheet, column, BY_LETTERS);
    size_t lone = 0, lone_count = 0;
    for (size_t i = 0; i < texts->count; i++) {
        lone = texts->uses[i].rows == 1 ? i : lone;
        lone_count += texts->uses[i].rows == 1;
    }
    if (lone_count == 1 && texts->count <= 10 && sheet->rows >= 10 * texts->count) {
        percl_sheet_notice_with(sheet, (percl_example){texts->words.items[lone], NULL},
                                "\"%s\" has a value in only one row, which may be a slip",
                                percl_sheet_name(sheet, column).text);
    }
}

void percl_sheet_take_categories(percl_sheet *sheet, size_t column, percl_names *names) {
    percl_texts *texts = &sheet->fields[column].texts;
    size_t *moved = percl_allocate(texts->count, sizeof *moved);
    const bool ok = percl_sheet_allocated(sheet, moved && percl_names_sort(&texts->words, moved));
    for (size_t i = 0; ok && i < texts->words.count; i++) {
        texts->uses[i].value = (double)moved[i];
    }
    percl_sheet_texts_to_values(sheet, column);
    free(moved);
    *names = texts->words;
    texts->words = (percl_names){0};
}
