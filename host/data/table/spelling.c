#include "data/table/spelling.h"

#include "base/error.h"
#include "base/sizes.h"
#include "data/table/cell.h"
#include "data/table/same_value.h"
#include "data/table/words.h"

#include <string.h>

enum {
    MOST_SPELLINGS = 1 << 15, /* that a sheet remembers, shared among its columns */
    LEAST_LETTERS = 3         /* in shorter words, case often matters: a and A, Aa and AA */
};

/* Whether a number is sure to be written as percl_name_float writes it. */
static bool is_standard(const char *text, char mark) {
    text += *text == '-' && text[1] != '0';
    size_t length = 0;
    bool fraction = false;
    for (; (text[length] >= '0' && text[length] <= '9') || text[length] == mark; length++) {
        fraction |= text[length] == mark;
    }
    return !text[length] && length <= 6 && *text != mark &&
           (*text != '0' || length == 1 || text[1] == mark) &&
           !(fraction && text[length - 1] <= '0');
}

bool percl_sheet_note_spelling(percl_sheet *sheet, size_t column, const char *text, double value) {
    percl_field *field = &sheet->fields[column];
    if (is_standard(text, sheet->decimal_mark)) {
        return true;
    }
    percl_number_name buffer;
    const char *word = percl_number_as_word(text, sheet->decimal_mark, value, &buffer);
    const size_t count = field->spelling_count, room = MOST_SPELLINGS / sheet->width;
    if (count == room || strlen(word) >= sizeof field->spellings->text) {
        field->spellings_lost = true;
        return true;
    }
    if (!field->spellings && !(field->spellings = percl_allocate(room, sizeof *field->spellings))) {
        return false;
    }
    field->spellings[count].row = (uint32_t)sheet->rows;
    memcpy(field->spellings[count].text, word, strlen(word) + 1);
    field->spelling_count++;
    return true;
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

/* `groups` gets each word's group, and `chosen` each group's word: the commonest spelling, or for
 * a number the first. */
static bool group_words(const percl_names *words, likeness by, const size_t *counts,
                        percl_names *keys, size_t *groups, size_t *chosen) {
    for (size_t i = 0; i < words->count; i++) {
        key_buffer buffer;
        const size_t known = keys->count;
        const size_t group = groups[i] =
            percl_names_add(keys, key_of(words->items[i], by, &buffer));
        if (group == PERCL_NOWHERE) {
            return false;
        }
        if (group == known || (by != BY_NUMBER && counts[i] > counts[chosen[group]])) {
            chosen[group] = i;
        }
    }
    return true;
}

static percl_status explain_merge(percl_sheet *sheet, size_t column, const size_t *groups,
                                  const size_t *chosen, percl_error *error) {
    const percl_field *field = &sheet->fields[column];
    size_t count = 0, example = 0;
    for (size_t word = field->words.count; word-- > 0;) {
        if (chosen[groups[word]] != word) {
            count++;
            example = word;
        }
    }
    if (count == 0) {
        return PERCL_OK;
    }
    char *const *words = field->words.items;
    return percl_sheet_notice_with(
        sheet, (percl_example){words[example], words[chosen[groups[example]]]}, error,
        "in \"%s\", %zu %s merged with another (%s keeps them apart)",
        percl_quote(sheet->schema.names.items[column]).text, count,
        count == 1 ? "spelling is" : "spellings are each",
        field->role == PERCL_ROLE_TARGET ? "--task classification" : "--categorical");
}

static percl_status merge(percl_sheet *sheet, size_t column, likeness by, percl_error *error) {
    percl_field *field = &sheet->fields[column];
    const size_t count = field->words.count;
    size_t *counts = percl_sheet_count_words(sheet, column);
    size_t *groups = percl_allocate(2 * count, sizeof *groups);
    percl_names keys = {0}, merged = {0};
    bool ok =
        counts && groups && group_words(&field->words, by, counts, &keys, groups, groups + count);
    /* A label goes out as the file writes it. A category that is a number is only ever matched. */
    const bool standard = by == BY_NUMBER && field->role != PERCL_ROLE_TARGET;
    const bool changes = standard || keys.count < count;
    for (size_t group = 0; ok && changes && group < keys.count; group++) {
        ok = percl_names_add(&merged, standard ? keys.items[group]
                                               : field->words.items[groups[count + group]]) !=
             PERCL_NOWHERE;
    }
    for (size_t i = 0; ok && changes && i < count; i++) {
        const char *word = field->words.items[i];
        ok = percl_names_find(&merged, word) != PERCL_NOWHERE ||
             percl_names_add(&field->merged, word) != PERCL_NOWHERE;
    }
    const percl_status status = !ok ? PERCL_OUT_OF_MEMORY(error)
                                : by >= BY_TRUTH
                                    ? explain_merge(sheet, column, groups, groups + count, error)
                                    : PERCL_OK;
    if (status == PERCL_OK && changes) {
        percl_sheet_move_words(sheet, column, groups, &merged);
    }
    percl_names_clear(&merged);
    percl_names_clear(&keys);
    free(counts);
    free(groups);
    return status;
}

percl_status percl_sheet_merge_equals(percl_sheet *sheet, size_t column, percl_error *error) {
    percl_field *field = &sheet->fields[column];
    /* A part of a later file may happen to have only numbers. Its words are matched one by one. */
    if (field->too_many_words || field->trained ||
        (field->verbatim && field->role == PERCL_ROLE_TARGET) ||
        (sheet->expected && !sheet->expected->numbered_classes)) {
        return PERCL_OK;
    }
    if (field->word_cells == 0) {
        return merge(sheet, column, BY_NUMBER, error);
    }
    if (field->fixed || !percl_all_truths(&field->words)) {
        return merge(sheet, column, BY_ACCENTS, error);
    }
    field->word_cells += field->number_cells;
    field->number_cells = 0;
    return merge(sheet, column, BY_TRUTH, error);
}

static percl_status point_out_slip(percl_sheet *sheet, size_t column, percl_error *error) {
    const percl_names *words = &sheet->fields[column].words;
    size_t *counts = percl_sheet_count_words(sheet, column), lone = 0, lone_count = 0;
    if (!counts) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    for (size_t i = 0; i < words->count; i++) {
        lone = counts[i] == 1 ? i : lone;
        lone_count += counts[i] == 1;
    }
    free(counts);
    return lone_count == 1 && words->count <= 10 && sheet->rows >= 10 * words->count
               ? percl_sheet_notice_with(sheet, (percl_example){words->items[lone], NULL}, error,
                                         "\"%s\" has a value in only one row, which may be a slip",
                                         percl_quote(sheet->schema.names.items[column]).text)
               : PERCL_OK;
}

percl_status percl_sheet_merge_cases(percl_sheet *sheet, size_t column, percl_error *error) {
    if (sheet->fields[column].words.count > PERCL_MOST_RESPELT) {
        return PERCL_OK;
    }
    PERCL_TRY(merge(sheet, column, BY_LETTERS, error));
    return point_out_slip(sheet, column, error);
}
