#include "data/readers/fann.h"

#include "base/error.h"
#include "base/sizes.h"
#include "data/table/cell.h"

#include <math.h>
#include <string.h>

typedef struct {
    size_t rows, row;
    char *rest; /* of the current line */
    double *numbers;
} pairs;

static bool is_space(char c) {
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

/* Counts the words on the next line that has any. With `counts`, the line must be at most three
 * whole numbers, which are stored there; any other line gives 0. */
static size_t count_words(percl_source *view, size_t *counts) {
    size_t words = 0, length = 0;
    char *line = NULL;
    while (words == 0 && percl_source_line(view, &line, &length, NULL) == PERCL_OK && length > 0) {
        for (size_t i = 0; i < length; i++) {
            if (is_space(line[i])) {
                continue;
            }
            words += i == 0 || is_space(line[i - 1]);
            if (counts && (words > 3 || line[i] < '0' || line[i] > '9')) {
                return 0;
            }
            if (counts) {
                counts[words - 1] =
                    percl_plus(percl_times(counts[words - 1], 10), (size_t)(line[i] - '0'));
            }
        }
    }
    return words;
}

/* A table with three whole numbers a row starts like a FANN file. So the next lines must have the
 * lengths that the counts promise and, if those are also 3, the number of lines must fit. */
bool percl_looks_like_fann(const percl_source *source) {
    percl_source view = percl_source_view(source);
    size_t counts[3] = {0};
    if (count_words(&view, counts) != 3 || counts[1] == 0 || counts[2] == 0) {
        return false;
    }
    const size_t first = count_words(&view, NULL);
    if (!source->ended && view.start == view.end) {
        return true; /* a line too long to see whole */
    }
    if (first != counts[1] || count_words(&view, NULL) != counts[2]) {
        return first != 3 && first == percl_plus(counts[1], counts[2]);
    }
    size_t lines = 2;
    while (first == 3 && counts[2] == 3 && count_words(&view, NULL) > 0) {
        lines++;
    }
    return first != 3 || counts[2] != 3 ||
           (source->ended ? lines == 2 * counts[0] : lines <= 2 * counts[0]);
}

static percl_status next_word(pairs *p, percl_source *source, char **word, percl_error *error) {
    *word = p->rest ? percl_next_word(&p->rest) : NULL;
    while (!*word) {
        PERCL_TRY(percl_source_string(source, &p->rest, error));
        if (!p->rest) {
            break;
        }
        *word = percl_next_word(&p->rest);
    }
    return PERCL_OK;
}

static percl_status cut_short(const pairs *p, const percl_source *source, percl_error *error) {
    return PERCL_FAIL(error, PERCL_ERROR_DATA,
                      "%s: the first line promises %zu rows, but the file is shorter; correct the "
                      "counts, or copy it again",
                      source->path, p->rows);
}

static percl_status open_pairs(void *state, percl_source *source, percl_sheet *sheet,
                               percl_error *error) {
    pairs *p = state;
    size_t counts[3];
    for (size_t i = 0; i < 3; i++) {
        char *word = NULL;
        double value = 0;
        PERCL_TRY(next_word(p, source, &word, error));
        if (!word || !percl_cell_number(word, '.', &value) || value != floor(value) || value < 1 ||
            value > PERCL_MOST_ROWS) {
            return PERCL_FAIL(error, PERCL_ERROR_DATA,
                              "%s:%zu: a FANN file starts with its counts of rows, inputs and "
                              "outputs, each from 1 to %d; correct them, or give another --format",
                              source->path, source->line, PERCL_MOST_ROWS);
        }
        counts[i] = (size_t)value;
    }
    p->rows = counts[0];
    const percl_file_columns columns = {.width = counts[1] + counts[2], .outputs = counts[2]};
    if (percl_times(p->rows, columns.width) > (source->ended ? source->end : source->most_bytes)) {
        return cut_short(p, source, error);
    }
    PERCL_TRY(percl_sheet_begin(sheet, columns, error));
    p->numbers = percl_allocate(columns.width, sizeof *p->numbers);
    if (!p->numbers) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    return PERCL_OK;
}

static percl_status next_row(void *state, percl_source *source, percl_sheet *sheet, bool *ended,
                             percl_error *error) {
    pairs *p = state;
    char *word = NULL;
    *ended = p->row == p->rows;
    if (*ended) {
        PERCL_TRY(next_word(p, source, &word, error));
        if (word) {
            return PERCL_FAIL(error, PERCL_ERROR_DATA,
                              "%s:%zu: more data follows the %zu rows that the first line "
                              "promises; correct the counts",
                              source->path, source->line, p->rows);
        }
        return PERCL_OK;
    }
    for (size_t i = 0; i < sheet->width; i++) {
        PERCL_TRY(next_word(p, source, &word, error));
        if (!word) {
            return cut_short(p, source, error);
        }
        sheet->line = source->line;
        if (!percl_cell_value(word, &sheet->schema, &p->numbers[i])) {
            return PERCL_BAD_CELL(sheet, sheet->line, i, error,
                                  "\"%s\" is not a number; correct it", percl_quote(word).text);
        }
    }
    p->row++;
    return percl_sheet_add_numbers(sheet, p->numbers, NULL, error);
}

static void close_pairs(void *state) {
    free(((pairs *)state)->numbers);
}

const percl_data_format percl_fann_format = {sizeof(pairs), open_pairs, next_row, close_pairs};
