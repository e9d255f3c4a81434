#include "data/readers/aligned.h"

#include "base/sizes.h"

#include <string.h>

enum { MOST_ROWS = 50, MOST_LINES = 8, TAB = 8 };

typedef percl_text_span span;

static bool is_space(const percl_record *line, size_t at) {
    return at >= line->written_size || (unsigned char)line->written[at] <= ' ';
}

/* Moves `word`, which starts as zeros, to the next one. False after the last. */
static bool next_word(const percl_record *line, span *word) {
    size_t at = word->end, position = word->right;
    for (; at < line->written_size && is_space(line, at); at++) {
        position += line->written[at] == '\t' ? TAB - position % TAB : 1;
    }
    *word = (span){at, at, position, position};
    for (; !is_space(line, word->end); word->end++) {
        word->right += (line->written[word->end] & 0xC0) != 0x80; /* the start of a character */
    }
    return word->end > word->start;
}

bool percl_is_aligned(const percl_record *line) {
    size_t words = 0, gaps = 0, right = 0;
    for (span word = {0}; next_word(line, &word); right = word.right) {
        gaps += words++ > 0 && word.left > right + 1;
    }
    return line->records->separator == ' ' && gaps > 0 && 4 * gaps >= words;
}

/* Finds where the columns lie in the first rows. False if they overlap. */
static bool find_columns(const percl_sample *sample, size_t first, span *columns) {
    for (size_t row = first; row < percl_min(first + MOST_ROWS, sample->count); row++) {
        const percl_record *line = &sample->rows[row];
        span word = {0};
        for (size_t i = 0;
             line->count == sample->width && i < line->count && next_word(line, &word); i++) {
            columns[i].left = columns[i].right ? percl_min(columns[i].left, word.left) : word.left;
            columns[i].right = percl_max(columns[i].right, word.right);
        }
    }
    bool apart = true;
    for (size_t i = 1; i < sample->width; i++) {
        apart &= columns[i - 1].right < columns[i].left;
    }
    return apart;
}

/* Negative if the two are apart. */
static long overlap(span a, span b) {
    return (long)percl_min(a.right, b.right) - (long)percl_max(a.left, b.left);
}

/* A word belongs to the column that it overlaps most, or is nearest to. Between two columns it goes
 * with a word that is one space away, as in "Max temp". */
static void place_words(const percl_record *line, const span *columns, size_t width, span *cells) {
    size_t column = 0;
    for (span word = {0}; next_word(line, &word);) {
        const size_t previous = column;
        const bool follows = cells[column].end > 0 && cells[column].right + 1 == word.left;
        for (span next = word;; word.end = next.end, word.right = next.right) {
            while (column + 1 < width &&
                   (columns[column + 1].right <= word.left ||
                    overlap(word, columns[column + 1]) > overlap(word, columns[column]))) {
                column++;
            }
            if (overlap(word, columns[column]) > 0 || !next_word(line, &next) ||
                next.left > word.right + 1) {
                break;
            }
        }
        column = follows && overlap(word, columns[column]) <= 0 ? previous : column;
        word.start = cells[column].end ? cells[column].start : word.start;
        cells[column] = word;
    }
}

bool percl_align_header(percl_sample *sample, size_t first) {
    const size_t width = sample->width;
    span *columns = percl_allocate(2 * width, sizeof *columns);
    bool ok = columns != NULL;
    const bool aligned = ok && first < sample->count && find_columns(sample, first, columns);
    for (size_t row = first - percl_min(first, MOST_LINES); ok && aligned && row < first; row++) {
        percl_record *line = &sample->rows[row];
        if (line->count == width || *percl_record_cell(line, 0) == '#' || !percl_is_aligned(line) ||
            memchr(line->written, '"', line->written_size) || percl_count_numbers(line) > 0) {
            continue;
        }
        span *cells = columns + width;
        for (size_t i = 0; i < width; i++) {
            cells[i] = (span){0};
        }
        place_words(line, columns, width, cells);
        ok = percl_records_recut(&sample->records, line, cells, width);
    }
    free(columns);
    return ok;
}
