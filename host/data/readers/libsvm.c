/* LIBSVM's sparse text: a line is a label and then index:value pairs, and the rest is zero. */
#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"
#include "data/readers/format.h"
#include "data/table/cell.h"
#include "data/table/same_value.h"

#include <string.h>

typedef struct {
    uint32_t index;
    double value;
} entry;

typedef struct {
    size_t label;     /* where its text starts in `labels` */
    size_t line, end; /* its entries end here */
} sparse_row;

/* Training data is read whole, because its width is known only at the end. Later files have the
 * width of the training data, and are read a row at a time. */
typedef struct {
    entry *entries;
    sparse_row *rows;
    size_t entry_count, entry_room, row_count, row_room, next;
    char *labels; /* each row's as it is written, terminated */
    size_t label_size, label_room;
    bool several;       /* a row lists its labels, as in 0,2, and each is a target of 0 and 1 */
    percl_names listed; /* those targets' names */
    size_t least, most; /* index */
    size_t promised;    /* rows, if the first line counts them */

} sparse;

/* Multi-label files often begin with their counts of rows, features and labels. */
static bool is_counts(char *line, size_t length) {
    percl_source view = {.bytes = line, .end = length, .ended = true};
    return percl_source_count_words(&view, (size_t[3]){0}) == 3;
}

/* In the first 100 lines, every word must be an index:value pair, or a label that starts a line. */
static bool looks_like_libsvm(const percl_source *source) {
    percl_source view = percl_source_view(source);
    size_t length = 0, pairs = 0;
    char *line = NULL;
    while (view.line < 100 && percl_source_line(&view, &line, &length) == PERCL_OK && length > 0 &&
           (source->ended || view.line == 1 || view.start < view.end)) {
        length = view.line == 1 && is_counts(line, length) ? 0 : length;
        for (size_t i = 0, word = 0; i < length && line[i] != '#'; word++) {
            size_t end = i, colons = 0;
            for (; end < length && !strchr(" \t\r\n#", line[end]); end++) {
                colons += line[end] == ':';
            }
            const bool cut = end == view.end && !source->ended;
            if (end > i && !cut &&
                (colons > 1 || (colons == 0 && word > 0) || !strchr("+-.0123456789qnN?", line[i]) ||
                 memchr(line + i, ';', end - i) || (colons && memchr(line + i, ',', end - i)))) {
                return false;
            }
            pairs += colons;
            word -= end == i;
            for (i = end; i < length && strchr(" \t\r\n", line[i]); i++) {
            }
        }
    }
    return pairs > 0;
}

static const char *parse_pair(sparse *s, const char *word, size_t first,
                              const percl_schema *schema) {
    const size_t digits = strspn(word, "0123456789");
    double value = 0;
    if (digits == 0 || word[digits] != ':' || !word[digits + 1] ||
        !percl_cell_value(word + digits + 1, schema, &value) || isinf((float)value)) {
        return "is not an index, a colon and a number; correct it";
    }
    const unsigned long long index = strtoull(word, NULL, 10);
    if (index > PERCL_MOST_SPARSE_COLUMNS) {
        return "is past the limit of 16777216 columns; select or hash the features";
    }
    if (s->entry_count > first && index <= s->entries[s->entry_count - 1].index) {
        return "does not follow a lower index; sort each line's indices";
    }
    s->least = percl_min(s->least, (size_t)index);
    s->most = percl_max(s->most, (size_t)index);
    s->entries[s->entry_count++] = (entry){(uint32_t)index, value};
    return NULL;
}

/* Takes the next from a list such as 0,2. False at its end, or at what is no number. */
static bool next_label(const char **list, percl_number_name *name) {
    const size_t length = strcspn(*list, ",");
    double value = 0;
    *name = (percl_number_name){""};
    memcpy(name->text, *list, length < sizeof name->text ? length : 0);
    if (!percl_cell_number(name->text, '.', &value) || isinf((float)value)) {
        return false;
    }
    *name = percl_name_number(value);
    *list += length + ((*list)[length] == ',');
    return true;
}

static const char *check_label(const sparse *s, const char *label, const percl_sheet *sheet) {
    const char *rest = label;
    percl_number_name name;
    while (next_label(&rest, &name)) {
    }
    if (*rest && !percl_cell_is_missing(label, &sheet->schema)) {
        return "is not a label; use a number, or several with commas between them";
    }
    return strchr(label, ',') && sheet->expected && !s->several && !sheet->features_only
               ? "is several labels, but the model was trained on one a row"
               : NULL;
}

/* Appends a row, unless the file has ended. */
static percl_status parse_row(sparse *s, percl_source *source, percl_sheet *sheet, bool *ended) {
    char *rest = NULL, *word = NULL;
    while (!word) {
        PERCL_TRY(percl_source_string(source, &rest));
        *ended = !rest;
        if (*ended && s->promised > 0 && source->line <= s->promised) {
            return PERCL_BAD_FILE(source,
                                  "the first line promises %zu rows, but the file is shorter; "
                                  "remove that line, or copy the file again",
                                  s->promised);
        }
        if (*ended) {
            return PERCL_OK;
        }
        if (source->line == 1 && is_counts(rest, strlen(rest))) {
            s->promised = (size_t)strtoull(rest, NULL, 10);
            percl_sheet_notice(sheet, "left out line 1: it counts the rows, features and labels");
            continue;
        }
        rest[strcspn(rest, "#")] = '\0';
        word = percl_next_word(&rest);
    }
    const size_t first = s->entry_count;
    const bool labelled = !strchr(word, ':');
    sparse_row row = {.label = s->label_size, .line = source->line};
    const char *label = labelled ? word : "";
    const size_t size = strlen(label) + 1;
    if (!PERCL_RESERVE(s->rows, s->row_room, s->row_count + 1) ||
        !PERCL_RESERVE(s->labels, s->label_room, s->label_size + size)) {
        return PERCL_OUT_OF_MEMORY(sheet->error);
    }
    memcpy(s->labels + s->label_size, label, size);
    s->label_size += size;
    for (bool leading = true; word; word = percl_next_word(&rest), leading = false) {
        if (!PERCL_RESERVE(s->entries, s->entry_room, s->entry_count + 1)) {
            return PERCL_OUT_OF_MEMORY(sheet->error);
        }
        const char *problem = NULL;
        if (leading && labelled) {
            problem = check_label(s, word, sheet);
        } else if (!percl_starts_with(word, "qid:")) {
            problem = parse_pair(s, word, first, &sheet->schema);
        }
        if (problem) {
            return PERCL_BAD_LINE(source, source->line, "\"%s\" %s", percl_quote(word).text,
                                  problem);
        }
    }
    row.end = s->entry_count;
    s->rows[s->row_count++] = row;
    return PERCL_OK;
}

/* Whether the training rows list their labels, and if so all that occur, in order. */
static percl_status find_lists(sparse *s, percl_sheet *sheet) {
    for (size_t row = 0; row < s->row_count; row++) {
        const char *label = s->labels + s->rows[row].label;
        s->several |= strchr(label, ',') ||
                      (sheet->settings.task == PERCL_TASK_MULTILABEL && percl_truth(label) < 0);
    }
    percl_number_name name;
    for (size_t row = 0; s->several && row < s->row_count; row++) {
        for (const char *list = s->labels + s->rows[row].label; next_label(&list, &name);) {
            percl_sheet_add_name(sheet, &s->listed, name.text);
        }
    }
    if (s->listed.count > PERCL_MOST_CATEGORIES) {
        return PERCL_BAD_FILE(sheet, "more than %d labels; leave out the rare ones",
                              PERCL_MOST_CATEGORIES);
    }
    s->several = s->listed.count > 0;
    return percl_names_sort(&s->listed, NULL) ? PERCL_OK : PERCL_OUT_OF_MEMORY(sheet->error);
}

/* A model's labels are its targets' names or, where those are not numbers, their places from 0. */
static percl_status recall_lists(sparse *s, const percl_sheet *sheet) {
    const percl_schema *expected = sheet->expected;
    for (size_t i = 0; i < expected->names.count; i++) {
        const percl_column *column = &expected->columns[i];
        const char *name = expected->names.items[i];
        double value = 0;
        const bool numbered = percl_cell_number(name, '.', &value);
        if (column->role != PERCL_ROLE_TARGET || (!numbered && expected->targets == 1)) {
            continue;
        }
        s->several = true;
        if (!percl_names_add_fresh(
                &s->listed, percl_name_number(numbered ? value : (double)column->slot).text)) {
            return PERCL_OUT_OF_MEMORY(sheet->error);
        }
    }
    return PERCL_OK;
}

/* Wide rows stay sparse, unless they are mostly full or their columns have roles. */
static bool stays_sparse(const sparse *s, const percl_sheet *sheet, size_t features) {
    const percl_schema *expected = sheet->expected;
    const percl_data_settings *given = &sheet->settings;
    bool numbers = !expected || (!expected->named &&
                                 expected->features + expected->targets == expected->names.count);
    for (size_t i = 0; expected && i < expected->names.count; i++) {
        numbers &= expected->columns[i].role != PERCL_ROLE_CATEGORY;
    }
    const size_t roles = given->target.count + given->weight_column.count + given->ignore.count +
                         given->categorical.count + given->numeric.count + given->keep.count +
                         given->group.count + given->time.count;
    return features > PERCL_MANY_FEATURES && numbers && roles == 0 &&
           (features > PERCL_MOST_COLUMNS || 4 * s->entry_count <= s->row_count * features);
}

static percl_status open_sparse(void *state, percl_source *source, percl_sheet *sheet) {
    sparse *s = state;
    const percl_schema *expected = sheet->expected;
    s->least = 1;
    for (bool ended = expected != NULL; !ended;) {
        PERCL_TRY(parse_row(s, source, sheet, &ended));
    }
    PERCL_TRY(!expected                                 ? find_lists(s, sheet)
              : expected->task == PERCL_TASK_MULTILABEL ? recall_lists(s, sheet)
                                                        : PERCL_OK);
    percl_file_columns columns = {.outputs = s->several ? s->listed.count : 1,
                                  .output_names = (const char *const *)s->listed.items,
                                  .zero_based = expected ? expected->zero_based : s->least == 0};
    const size_t features = expected
                                ? expected->unlisted + expected->names.count - expected->targets
                                : s->most + columns.zero_based;
    if (features > PERCL_MOST_SPARSE_COLUMNS) {
        return PERCL_BAD_FILE(source, "more than %d columns; select or hash them",
                              PERCL_MOST_SPARSE_COLUMNS);
    }
    sheet->sparse_features = stays_sparse(s, sheet, features) ? features : 0;
    columns.width = columns.outputs + features - sheet->sparse_features;
    if (percl_times(s->row_count, columns.width) > PERCL_MOST_DENSE_CELLS) {
        return PERCL_BAD_FILE(source,
                              "%zu rows of %zu columns pass the limit of 8 GiB as dense data; "
                              "select or hash the features",
                              s->row_count, columns.width - columns.outputs);
    }
    PERCL_TRY(percl_sheet_begin(sheet, columns));
    if (s->several && !expected && sheet->schema.task == PERCL_TASK_NONE) {
        sheet->schema.task = PERCL_TASK_MULTILABEL;
    }
    return PERCL_OK;
}

static void mark_labels(const sparse *s, const char *list, percl_sheet *sheet) {
    double *targets = sheet->row_numbers + sheet->width - sheet->outputs;
    percl_number_name name;
    while (next_label(&list, &name)) {
        const size_t index = percl_names_find(&s->listed, name.text);
        if (index != PERCL_NOWHERE) {
            targets[index] = 1;
        } else if (!sheet->features_only) {
            percl_sheet_notice(sheet, "left out labels that training never saw");
        }
    }
    *targets = *list ? (double)NAN : *targets;
}

static percl_status next_row(void *state, percl_source *source, percl_sheet *sheet, bool *ended) {
    sparse *s = state;
    if (s->next == s->row_count) {
        s->next = s->row_count = s->entry_count = s->label_size = 0;
        PERCL_TRY(parse_row(s, source, sheet, ended));
        if (*ended) {
            return PERCL_OK;
        }
    }
    const sparse_row *row = &s->rows[s->next];
    const size_t inputs = sheet->sparse_features + sheet->width - sheet->outputs;
    const size_t base = !sheet->schema.zero_based, first = s->next++ > 0 ? row[-1].end : 0;
    percl_sparse_rows *kept = sheet->sparse_features ? &sheet->sparse : NULL;
    percl_span span = {kept ? (uint32_t)kept->entry_count : 0, 0};
    if (kept && !percl_sparse_reserve(kept, sheet->rows + 1, span.first + row->end - first)) {
        return PERCL_OUT_OF_MEMORY(sheet->error);
    }
    memset(sheet->row_numbers, 0, sheet->width * sizeof *sheet->row_numbers);
    for (size_t i = first; i < row->end; i++) {
        const size_t index = s->entries[i].index;
        if (index < base) {
            return PERCL_BAD_LINE(
                source, row->line,
                "index 0, but the model counts features from 1; number them as in training");
        }
        const double value = s->entries[i].value;
        if (kept && fabs(value) > 0x1p24 && value != (float)value) {
            percl_sheet_notice(sheet, "sparse rows are float32 and nothing centres them, so "
                                      "distinct values above 16777216 may have merged");
        }
        if (index - base < inputs && kept) {
            kept->entries[span.first + span.count++] =
                (percl_entry){(uint32_t)(index - base), (float)value};
        } else if (index - base < inputs) {
            sheet->row_numbers[index - base] = value;
        } else {
            percl_sheet_notice(sheet, "left out indices above %zu, which training never saw",
                               inputs + base - 1);
        }
    }
    if (kept) { /* if the sheet leaves the row out, the next one takes its place */
        percl_set_span(kept->spans, sheet->rows, span);
        kept->entry_count += span.count;
    }
    const char *label = s->labels + row->label;
    sheet->line = row->line;
    if (s->several) {
        mark_labels(s, label, sheet);
    }
    sheet->row_texts[sheet->width - 1] = s->several ? NULL : label;
    return percl_sheet_add_numbers(sheet);
}

static void close_sparse(void *state) {
    sparse *s = state;
    free(s->entries);
    free(s->rows);
    free(s->labels);
    percl_names_clear(&s->listed);
}

const percl_data_format percl_libsvm_format = {looks_like_libsvm, sizeof(sparse), open_sparse,
                                               next_row, close_sparse};
