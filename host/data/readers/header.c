#include "data/readers/header.h"

#include "base/sizes.h"
#include "data/table/cell.h"

#include <string.h>

typedef enum { EMPTY, NUMBER, WORD } kind;

static const char *cell_at(const percl_top_line *t, size_t row, size_t column) {
    return percl_sample_cell(t->sample, row, column);
}

static kind kind_at(const percl_top_line *t, size_t row, size_t column, double *value) {
    const char *text = cell_at(t, row, column);
    if (percl_cell_is_missing(text, &t->sheet->schema)) {
        return EMPTY;
    }
    return percl_cell_number(text, t->sheet->notation.mark, value) ? NUMBER : WORD;
}

/* How the top row compares with the rows under it, to decide whether it is a header. */
typedef struct {
    size_t words, numbers; /* its words above columns of numbers; its numbers */
    size_t fresh, repeats; /* its other words that do not, or do, recur below */
    bool rising, counting; /* its numbers rise; they are 0, 1, 2 and so on */
    bool whole;            /* they are all whole */
    bool fractions;        /* there is a fraction under it */
    bool apart;            /* each lies far from the many numbers under it */
    bool joined;           /* its copies further down do not count */
} evidence;

static bool repeats_top(const percl_top_line *t, size_t row) {
    size_t column = 0;
    while (column < t->width && strcmp(cell_at(t, row, column), cell_at(t, t->row, column)) == 0) {
        column++;
    }
    return column == t->width;
}

/* Whether the copies of the top row are few enough to be the headers of files that were joined.
 */
static bool may_be_joined(const percl_top_line *t) {
    const size_t top = t->row;
    size_t copies = 0, commonest = 0;
    for (size_t row = top; row < t->sample->count; row++) {
        copies += repeats_top(t, row);
    }
    for (size_t column = 0; copies > 1 && column < t->width; column++) {
        size_t count = 0;
        for (size_t row = top + 1; row < t->sample->count; row++) {
            count += strcmp(cell_at(t, row, column), cell_at(t, top + 1, column)) == 0;
        }
        commonest = percl_max(commonest, count);
    }
    return commonest >= 2 * copies && t->sample->count - top >= 5 * copies && t->width > 1;
}

static void add_evidence(const percl_top_line *t, size_t column, evidence *e, double *previous) {
    const size_t top = t->row;
    size_t counts[3] = {0};
    bool recurs = false;
    double value = 0, least = INFINITY, most = -INFINITY;
    for (size_t row = top + 1; row < t->sample->count; row++) {
        if (e->joined && repeats_top(t, row)) {
            continue;
        }
        const kind below = kind_at(t, row, column, &value);
        counts[below]++;
        if (below == NUMBER) {
            least = fmin(least, value);
            most = fmax(most, value);
        }
        e->fractions |= below == NUMBER && value != floor(value);
        recurs |= below == WORD && strcmp(cell_at(t, row, column), cell_at(t, top, column)) == 0;
    }
    recurs |= top + 1 < t->sample->count && percl_cell_is_date(cell_at(t, top, column)) &&
              percl_cell_is_date(cell_at(t, top + 1, column));
    const kind above = kind_at(t, top, column, &value);
    if (above == WORD && counts[NUMBER] > counts[WORD]) {
        e->words++;
    } else if (above == WORD) {
        *(recurs ? &e->repeats : &e->fresh) += 1;
    } else if (above == NUMBER) {
        e->rising &= value > *previous;
        e->counting &= value == (double)e->numbers;
        e->whole &= value == floor(value);
        e->apart &= counts[NUMBER] >= 8 && fmax(least - value, value - most) > 2 * (most - least);
        e->numbers++;
        *previous = value;
    }
}

static bool expects_numbers(const percl_schema *expected) {
    for (size_t i = 0; i < expected->names.count; i++) {
        if (expected->columns[i].role == PERCL_ROLE_NUMBER && !expected->columns[i].unit[0]) {
            return true;
        }
    }
    return false;
}

percl_header_verdict percl_judge_header(const percl_top_line *t) {
    const percl_schema *expected = t->sheet->expected;
    evidence e = {
        .rising = true, .counting = true, .whole = true, .apart = true, .joined = may_be_joined(t)};
    double previous = -INFINITY;
    for (size_t column = 0; column < t->width; column++) {
        add_evidence(t, column, &e, &previous);
    }
    if (e.numbers == 0 && (e.words > 0 || expected)) {
        return e.words > 0 || (e.fresh > 0 && expects_numbers(expected)) ? PERCL_SURE_HEADER
                                                                         : PERCL_NO_HEADER;
    }
    if (e.repeats > 0 || e.numbers == 0) {
        return e.repeats == 0 && e.fresh > 0 ? PERCL_LIKELY_HEADER : PERCL_NO_HEADER;
    }
    if (e.words == 0) {
        /* A header of numbers is 0, 1, 2 as pandas writes it, or years, or wavelengths. */
        return (e.counting && e.numbers >= 3 && e.fractions) ||
                       (e.rising && e.whole && e.apart && e.numbers >= 2)
                   ? PERCL_LIKELY_HEADER
                   : PERCL_NO_HEADER;
    }
    return e.words > e.numbers || (e.rising && e.numbers >= 8) ||
                   (e.rising && e.whole && e.numbers >= 2 &&
                    (e.fractions || e.counting || previous > 1800))
               ? PERCL_LIKELY_HEADER
               : PERCL_UNCLEAR_HEADER;
}

bool percl_lacks_row_name(const percl_top_line *t) {
    const size_t row = t->row;
    const percl_sample *sample = t->sample;
    if (sample->rows[row].filled + 1 != t->width || t->width < 3 ||
        sample->rows[row].count + 1 != sample->width || sample->count - row < 4) {
        return false;
    }
    double value = 0;
    size_t above = 0, below = 0;
    for (size_t i = 0; i < sample->width; i++) {
        above += kind_at(t, row, i, &value) == NUMBER;
        below += kind_at(t, row + 1, i, &value) == NUMBER;
    }
    bool named = above == 0 && below > 0;
    for (size_t i = row + 1; named && i < sample->count; i++) {
        const bool in_table = sample->rows[i].count == sample->width;
        named = !in_table || kind_at(t, i, 0, &value) != NUMBER || value == floor(value);
        for (size_t j = row + 1; in_table && j < i; j++) {
            named &= strcmp(cell_at(t, i, 0), cell_at(t, j, 0)) != 0;
        }
    }
    return named;
}
