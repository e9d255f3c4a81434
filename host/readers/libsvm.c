#include "readers/libsvm.h"

#include "base/error.h"
#include "base/sizes.h"
#include "table/add_row.h"
#include "table/cell.h"
#include "table/roles.h"
#include "table/spelling.h"

#include <math.h>
#include <string.h>

/* Rows are stored dense, so a small file could otherwise ask for any amount of memory. */
#define MOST_CELLS ((size_t)1 << 31)

typedef struct {
    uint32_t index;
    float value;
} entry;

typedef struct {
    double label;
    char spelling[16]; /* of the label; empty if it is longer */
    size_t line, end;  /* its entries end here */
} sparse_row;

/* Training data is read whole, because its width is known only at the end. Later files have the
 * width of the training data, and are read a row at a time. */
typedef struct {
    entry *entries;
    sparse_row *rows;
    size_t entry_count, entry_room, row_count, row_room, next;
    size_t least, most; /* index */
    double *numbers;
} sparse;

/* In the first 100 lines, every word must be an index:value pair, or a label that starts a line. */
bool percl_looks_like_libsvm(const percl_source *source) {
    percl_source view = percl_source_view(source);
    size_t length = 0, pairs = 0;
    char *line = NULL;
    while (view.line < 100 && percl_source_line(&view, &line, &length, NULL) == PERCL_OK &&
           length > 0 && (source->ended || view.line == 1 || view.start < view.end)) {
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

static bool make_room(sparse *s) {
    if (s->entry_count == s->entry_room) {
        entry *entries = realloc(s->entries, (2 * s->entry_room + 64) * sizeof *entries);
        if (!entries) {
            return false;
        }
        s->entries = entries;
        s->entry_room = 2 * s->entry_room + 64;
    }
    if (s->row_count == s->row_room) {
        sparse_row *rows = realloc(s->rows, (2 * s->row_room + 64) * sizeof *rows);
        if (!rows) {
            return false;
        }
        s->rows = rows;
        s->row_room = 2 * s->row_room + 64;
    }
    return true;
}

static const char *parse_pair(sparse *s, const char *word, size_t first,
                              const percl_names *missing) {
    const size_t digits = strspn(word, "0123456789");
    double value = 0;
    if (digits == 0 || word[digits] != ':' || !word[digits + 1] ||
        !percl_cell_value(word + digits + 1, missing, &value) || isinf((float)value)) {
        return "is not an index, a colon and a number; correct it";
    }
    const unsigned long long index = strtoull(word, NULL, 10);
    if (index >= PERCL_MOST_COLUMNS) {
        return "is past the limit of 250000 columns; select or hash the features";
    }
    if (s->entry_count > first && index <= s->entries[s->entry_count - 1].index) {
        return "does not follow a lower index; sort each line's indices";
    }
    s->least = percl_min(s->least, (size_t)index);
    s->most = percl_max(s->most, (size_t)index);
    s->entries[s->entry_count++] = (entry){(uint32_t)index, (float)value};
    return NULL;
}

/* Appends a row, unless the file has ended. */
static percl_status parse_row(sparse *s, percl_source *source, const percl_sheet *sheet,
                              bool *ended, percl_error *error) {
    char *rest = NULL, *word = NULL;
    while (!word) {
        PERCL_TRY(percl_source_string(source, &rest, error));
        *ended = !rest;
        if (*ended) {
            return PERCL_OK;
        }
        rest[strcspn(rest, "#")] = '\0';
        word = percl_next_word(&rest);
    }
    const size_t first = s->entry_count;
    sparse_row row = {.label = NAN, .line = source->line};
    if (strlen(word) < sizeof row.spelling) {
        memcpy(row.spelling, word, strlen(word) + 1);
    }
    for (bool leading = true; word; word = percl_next_word(&rest), leading = false) {
        if (!make_room(s)) {
            return PERCL_OUT_OF_MEMORY(error);
        }
        const char *problem = NULL;
        if (leading && !strchr(word, ':')) {
            problem = percl_cell_value(word, &sheet->schema.missing, &row.label)
                          ? NULL
                          : "is not a label; use one number a line, or a table for several labels";
        } else if (strncmp(word, "qid:", 4) != 0) {
            problem = parse_pair(s, word, first, &sheet->schema.missing);
        }
        if (problem) {
            return PERCL_FAIL(error, PERCL_ERROR_DATA, "%s:%zu: \"%s\" %s", source->path,
                              source->line, percl_quote(word).text, problem);
        }
    }
    row.end = s->entry_count;
    s->rows[s->row_count++] = row;
    return PERCL_OK;
}

static percl_status open_sparse(void *state, percl_source *source, percl_sheet *sheet,
                                percl_error *error) {
    sparse *s = state;
    const percl_schema *expected = sheet->expected;
    s->least = 1;
    for (bool ended = expected != NULL; !ended;) {
        PERCL_TRY(parse_row(s, source, sheet, &ended, error));
    }
    percl_file_columns columns = {.outputs = 1,
                                  .zero_based = expected ? expected->zero_based : s->least == 0};
    columns.width =
        1 + (expected ? expected->names.count - expected->targets : s->most + columns.zero_based);
    if (percl_times(s->row_count, columns.width) > MOST_CELLS) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "%s: %zu rows of %zu columns pass the limit of 8 GiB as dense data; "
                          "select or hash the features",
                          source->path, s->row_count, columns.width - 1);
    }
    PERCL_TRY(percl_sheet_begin(sheet, columns, error));
    s->numbers = percl_allocate(columns.width, sizeof *s->numbers);
    if (!s->numbers) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    return PERCL_OK;
}

static percl_status next_row(void *state, percl_source *source, percl_sheet *sheet, bool *ended,
                             percl_error *error) {
    sparse *s = state;
    if (s->next == s->row_count) {
        s->next = s->row_count = s->entry_count = 0;
        PERCL_TRY(parse_row(s, source, sheet, ended, error));
        if (*ended) {
            return PERCL_OK;
        }
    }
    const sparse_row *row = &s->rows[s->next];
    const size_t inputs = sheet->width - 1, base = !sheet->schema.zero_based;
    memset(s->numbers, 0, inputs * sizeof *s->numbers);
    for (size_t i = s->next++ > 0 ? row[-1].end : 0; i < row->end; i++) {
        const size_t index = s->entries[i].index;
        if (index < base) {
            return PERCL_FAIL(error, PERCL_ERROR_DATA,
                              "%s:%zu: index 0, but the model counts features from 1; number them "
                              "as in training",
                              source->path, row->line);
        }
        if (index - base < inputs) {
            s->numbers[index - base] = s->entries[i].value;
        } else {
            PERCL_TRY(percl_sheet_notice(sheet, error,
                                         "left out indices above %zu, which training never saw",
                                         inputs + base - 1));
        }
    }
    s->numbers[inputs] = row->label;
    sheet->line = row->line;
    if (isfinite(row->label)) {
        PERCL_TRY(percl_sheet_note_spelling(sheet, inputs, row->spelling, error));
    }
    return percl_sheet_add_numbers(sheet, s->numbers, error);
}

static void close_sparse(void *state) {
    sparse *s = state;
    free(s->entries);
    free(s->rows);
    free(s->numbers);
}

const percl_data_format percl_libsvm_format = {sizeof(sparse), open_sparse, next_row, close_sparse};
