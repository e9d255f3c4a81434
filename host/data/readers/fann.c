/* FANN's training files: the counts of rows, inputs and outputs, then for each row a line of
 * inputs and a line of outputs. As for FANN itself, any white space separates the numbers. */
#include "base/error.h"
#include "base/sizes.h"
#include "data/readers/format.h"
#include "data/table/cell.h"

#include <string.h>

typedef struct {
    size_t rows, row;
    char *rest; /* of the current line */
} pairs;

/* A table with three whole numbers a row starts like a FANN file. So the next lines must have the
 * lengths that the counts promise and, if those are also 3, the number of lines must fit. */
static bool looks_like_fann(const percl_source *source) {
    percl_source view = percl_source_view(source);
    size_t counts[3] = {0};
    if (percl_source_count_words(&view, counts) != 3 || counts[1] == 0 || counts[2] == 0) {
        return false;
    }
    const size_t first = percl_source_count_words(&view, NULL);
    if (!source->ended && view.start == view.end) {
        return true; /* a line too long to see whole */
    }
    if (first != counts[1] || percl_source_count_words(&view, NULL) != counts[2]) {
        return first != 3 && first == percl_plus(counts[1], counts[2]);
    }
    size_t lines = 2;
    while (first == 3 && counts[2] == 3 && percl_source_count_words(&view, NULL) > 0) {
        lines++;
    }
    return first != 3 || counts[2] != 3 ||
           (source->ended ? lines == 2 * counts[0] : lines <= 2 * counts[0]);
}

static percl_status next_word(pairs *p, percl_source *source, char **word) {
    *word = p->rest ? percl_next_word(&p->rest) : NULL;
    while (!*word) {
        PERCL_TRY(percl_source_string(source, &p->rest));
        if (!p->rest) {
            break;
        }
        *word = percl_next_word(&p->rest);
    }
    return PERCL_OK;
}

static percl_status cut_short(const pairs *p, const percl_source *source) {
    return PERCL_BAD_FILE(source,
                          "the first line promises %zu rows, but the file is shorter; correct the "
                          "counts, or copy it again",
                          p->rows);
}

static percl_status open_pairs(void *state, percl_source *source, percl_sheet *sheet) {
    pairs *p = state;
    size_t counts[3];
    for (size_t i = 0; i < 3; i++) {
        char *word = NULL;
        double value = 0;
        PERCL_TRY(next_word(p, source, &word));
        if (!word || !percl_cell_number(word, '.', &value) || value != floor(value) || value < 1 ||
            value > PERCL_MOST_ROWS) {
            return PERCL_BAD_LINE(source, source->line,
                                  "a FANN file starts with its counts of rows, inputs and outputs, "
                                  "each from 1 to %d; correct them, or give another --format",
                                  PERCL_MOST_ROWS);
        }
        counts[i] = (size_t)value;
    }
    p->rows = counts[0];
    const percl_file_columns columns = {.width = counts[1] + counts[2], .outputs = counts[2]};
    if (percl_times(p->rows, columns.width) > (source->ended ? source->end : source->most_bytes)) {
        return cut_short(p, source);
    }
    return percl_sheet_begin(sheet, columns);
}

static percl_status next_row(void *state, percl_source *source, percl_sheet *sheet, bool *ended) {
    pairs *p = state;
    char *word = NULL;
    *ended = p->row == p->rows;
    if (*ended) {
        PERCL_TRY(next_word(p, source, &word));
        if (word) {
            return PERCL_BAD_LINE(
                source, source->line,
                "more data follows the %zu rows that the first line promises; correct the counts",
                p->rows);
        }
        return PERCL_OK;
    }
    for (size_t i = 0; i < sheet->width; i++) {
        PERCL_TRY(next_word(p, source, &word));
        if (!word) {
            return cut_short(p, source);
        }
        sheet->line = source->line;
        if (!percl_cell_value(word, &sheet->schema, &sheet->row_numbers[i])) {
            return PERCL_BAD_CELL(sheet, sheet->line, i, "\"%s\" is not a number; correct it",
                                  percl_quote(word).text);
        }
    }
    p->row++;
    return percl_sheet_add_numbers(sheet);
}

const percl_data_format percl_fann_format = {looks_like_fann, sizeof(pairs), open_pairs, next_row,
                                             NULL};
