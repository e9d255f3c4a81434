/* Where a table starts, whether it has a header, and the names of its columns. */
#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"
#include "data/readers/csv/layout.h"
#include "data/table/cell.h"

#include <string.h>

enum {
    MOST_HEADER_LINES = 4,
    MOST_ROWS_ABOVE = 8 /* of numbers, such as an instrument's settings */
};

typedef struct {
    percl_sample *sample;
    percl_sheet *sheet;
    percl_shape *shape;
    bool spaces;    /* they separate the cells */
    size_t fullest; /* the most cells that a row fills */
    size_t first;   /* the first row that agrees with the shape */
    size_t top;     /* the header, or without one the table's first row */
    bool row_names; /* the header lacks a cell for the first column, as R writes it */
} search;

static const char *cell_at(const search *g, size_t row, size_t column) {
    return percl_record_cell(&g->sample->rows[row], column);
}

static percl_match match(const search *g, size_t row) {
    return percl_shape_match(g->shape, &g->sample->rows[row]);
}

/* Whether a line is as wide as the table, and mostly filled. */
static bool is_full(const search *g, size_t row) {
    const percl_record *line = &g->sample->rows[row];
    return line->count >= g->shape->width && line->used <= g->sample->width &&
           2 * line->filled > g->fullest;
}

/* Above the table, any line that starts with # is a comment, unless the # is the name of a
 * column, as in "#" and "# of rooms". */
static bool is_comment(const search *g, size_t row) {
    const char *text = cell_at(g, row, 0);
    if (g->spaces && percl_has_comment_mark(&g->sample->rows[row])) {
        return true;
    }
    if (*text != '#' || (!g->spaces && (!text[1] || percl_starts_with(text, "# of ")))) {
        return *text == '#' && !is_full(g, row);
    }
    const percl_match m = match(g, row);
    return m.kind == PERCL_LINE_COMMENT || (m.values == 0 && (m.strays > 0 || text[1] == ' '));
}

/* ---- Whether a line is a header, judged by the rows under it ---- */

typedef enum { NO_HEADER, UNCLEAR_HEADER, LIKELY_HEADER, SURE_HEADER } header_verdict;

typedef enum { EMPTY, NUMBER, WORD } kind;

static kind kind_at(const search *g, size_t row, size_t column, double *value) {
    const char *text = cell_at(g, row, column);
    if (percl_cell_is_missing(text, &g->sheet->schema)) {
        return EMPTY;
    }
    return percl_cell_number(text, g->sheet->notation.mark, value) ? NUMBER : WORD;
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

static bool repeats_top(const search *g, size_t top, size_t row) {
    size_t column = 0;
    while (column < g->shape->width &&
           strcmp(cell_at(g, row, column), cell_at(g, top, column)) == 0) {
        column++;
    }
    return column == g->shape->width;
}

/* Whether the top row's copies are few enough to be the headers of files that were joined. */
static bool may_be_joined(const search *g, size_t top) {
    size_t copies = 0, commonest = 0;
    for (size_t row = top; row < g->sample->count; row++) {
        copies += repeats_top(g, top, row);
    }
    for (size_t column = 0; copies > 1 && column < g->shape->width; column++) {
        size_t count = 0;
        for (size_t row = top + 1; row < g->sample->count; row++) {
            count += strcmp(cell_at(g, row, column), cell_at(g, top + 1, column)) == 0;
        }
        commonest = percl_max(commonest, count);
    }
    return commonest >= 2 * copies && g->sample->count - top >= 5 * copies && g->shape->width > 1;
}

static void add_evidence(const search *g, size_t top, size_t column, evidence *e,
                         double *previous) {
    size_t counts[3] = {0};
    bool recurs = false;
    double value = 0, least = INFINITY, most = -INFINITY;
    for (size_t row = top + 1; row < g->sample->count; row++) {
        if (e->joined && repeats_top(g, top, row)) {
            continue;
        }
        const kind below = kind_at(g, row, column, &value);
        counts[below]++;
        if (below == NUMBER) {
            least = fmin(least, value);
            most = fmax(most, value);
        }
        e->fractions |= below == NUMBER && value != floor(value);
        recurs |= below == WORD && strcmp(cell_at(g, row, column), cell_at(g, top, column)) == 0;
    }
    recurs |= top + 1 < g->sample->count && percl_cell_is_date(cell_at(g, top, column)) &&
              percl_cell_is_date(cell_at(g, top + 1, column));
    const kind above = kind_at(g, top, column, &value);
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

static header_verdict judge_header(const search *g, size_t top) {
    const percl_schema *expected = g->sheet->expected;
    evidence e = {.rising = true,
                  .counting = true,
                  .whole = true,
                  .apart = true,
                  .joined = may_be_joined(g, top)};
    double previous = -INFINITY;
    for (size_t column = 0; column < g->shape->width; column++) {
        add_evidence(g, top, column, &e, &previous);
    }
    if (e.numbers == 0 && (e.words > 0 || expected)) {
        return e.words > 0 || (e.fresh > 0 && expects_numbers(expected)) ? SURE_HEADER : NO_HEADER;
    }
    if (e.repeats > 0 || e.numbers == 0) {
        return e.repeats == 0 && e.fresh > 0 ? LIKELY_HEADER : NO_HEADER;
    }
    if (e.words == 0) {
        /* A header of numbers is 0, 1, 2 as pandas writes it, or years, or wavelengths. */
        return (e.counting && e.numbers >= 3 && e.fractions) ||
                       (e.rising && e.whole && e.apart && e.numbers >= 2)
                   ? LIKELY_HEADER
                   : NO_HEADER;
    }
    return e.words > e.numbers || (e.rising && e.numbers >= 8) ||
                   (e.rising && e.whole && e.numbers >= 2 &&
                    (e.fractions || e.counting || previous > 1800))
               ? LIKELY_HEADER
               : UNCLEAR_HEADER;
}

/* R's header is one name short if the first column holds row names, which all differ. */
static bool lacks_row_name(const search *g, size_t row) {
    const percl_sample *sample = g->sample;
    if (sample->rows[row].filled + 1 != g->shape->width || g->shape->width < 3 ||
        sample->rows[row].count + 1 != sample->width || sample->count - row < 4) {
        return false;
    }
    double value = 0;
    size_t above = 0, below = 0;
    for (size_t i = 0; i < sample->width; i++) {
        above += kind_at(g, row, i, &value) == NUMBER;
        below += kind_at(g, row + 1, i, &value) == NUMBER;
    }
    bool named = above == 0 && below > 0;
    for (size_t i = row + 1; named && i < sample->count; i++) {
        const bool in_table = sample->rows[i].count == sample->width;
        named = !in_table || kind_at(g, i, 0, &value) != NUMBER || value == floor(value);
        for (size_t j = row + 1; in_table && j < i; j++) {
            named &= strcmp(cell_at(g, i, 0), cell_at(g, j, 0)) != 0;
        }
    }
    return named;
}

/* ---- The names that a line would give ---- */

static bool model_knows(const search *g, const char *name) {
    const percl_schema *expected = g->sheet->expected;
    return expected && expected->named &&
           percl_names_match(&expected->names, name) != PERCL_NOWHERE;
}

/* The name that another line of the header has for a column, or "". */
static const char *other_name(const search *g, size_t row, size_t column) {
    const percl_schema *expected = g->sheet->expected;
    const char *name = cell_at(g, row, column);
    const bool usable = *name && !percl_is_unit(name) && name[strspn(name, "-=_")] &&
                        (!expected || !expected->named || model_knows(g, name));
    return usable ? name : "";
}

static bool is_header_part(const search *g, size_t row) {
    if (row >= g->first || !percl_shape_fits(g->shape, &g->sample->rows[row])) {
        return false;
    }
    const percl_match m = match(g, row);
    return m.values == 0 && !is_comment(g, row);
}

/* Fills `names`. Where the line has an empty cell, the line below or above it gives the name. */
static void find_names(const search *g, size_t row, const char **names) {
    const percl_record *line = &g->sample->rows[row];
    const bool below = is_header_part(g, row + 1) && match(g, row + 1).strays > 0;
    const bool above = row > 0 && !line->after_blank && line[-1].filled > 1 &&
                       !strchr(cell_at(g, row - 1, 0), ':') && is_header_part(g, row - 1);
    for (size_t i = 0; i < g->shape->width; i++) {
        const char *name = i >= g->row_names ? cell_at(g, row, i - g->row_names) : "";
        name = *name || !below ? name : other_name(g, row + 1, i);
        name = *name || !above ? name : other_name(g, row - 1, i);
        /* NumPy writes its header as a comment. */
        const bool marked =
            i == 0 && percl_starts_with(name, "# ") && !percl_starts_with(name, "# of ");
        names[i] = marked ? name + 2 : name;
    }
}

/* How many of the line's names the model or --target has. A name that is a number could also be a
 * value, so a line with numbers must name every feature. */
static size_t count_known(const search *g, size_t row, const char **names) {
    const percl_option_values *targets = &g->sheet->settings.target;
    size_t known = 0, numbers = 0;
    bool target = false;
    find_names(g, row, names);
    for (size_t i = 0; i < g->shape->width; i++) {
        double value = 0;
        const bool number = percl_cell_number(names[i], g->sheet->notation.mark, &value);
        target |= targets->count && !number && percl_same_letters(names[i], targets->values[0]);
        known += model_knows(g, names[i]);
        numbers += number;
    }
    return target + (known > 0 && (!numbers || known >= g->sheet->expected->features) ? known : 0);
}

static header_verdict judge_top(const search *g, const char **names) {
    const percl_header_choice choice = g->sheet->settings.header;
    if (choice != PERCL_HEADER_AUTO || g->row_names || count_known(g, g->top, names) > 0) {
        return choice == PERCL_HEADER_NO ? NO_HEADER : SURE_HEADER;
    }
    return judge_header(g, g->top);
}

/* ---- Which line is at the top ---- */

/* Finds the first full row that has a value, and if possible no stray word. A line with gaps, such
 * as "Year,2024,", counts only if values follow it. */
static size_t find_first_row(const search *g) {
    size_t with_value = g->sample->count;
    for (size_t row = 0; row < g->sample->count; row++) {
        const percl_match m = match(g, row);
        if (is_full(g, row) && !is_comment(g, row) && (m.values > 0 || !g->shape->has_numbers)) {
            if (m.strays == 0 &&
                (g->sample->rows[row].filled >= g->shape->filled || row + 1 == g->sample->count ||
                 !g->shape->has_numbers || match(g, row + 1).values > 0)) {
                return row;
            }
            with_value = percl_min(with_value, row);
        }
    }
    return with_value;
}

static bool has_equal_neighbours(const search *g, size_t row) {
    bool found = false;
    for (size_t i = 1; i < g->sample->rows[row].used; i++) {
        found |= *cell_at(g, row, i) && strcmp(cell_at(g, row, i - 1), cell_at(g, row, i)) == 0;
    }
    return found;
}

static bool has_gap_above(const search *g, size_t row) {
    return g->sample->rows[row].filled == 0 || g->sample->rows[row].after_blank;
}

/* Whether a line has different words above the numbers, and few of them are units. */
static bool is_names(const search *g, size_t row) {
    const percl_match m = match(g, row);
    return m.values == 0 &&
           (m.strays >= 2 || (m.strays == 1 && g->sample->rows[row].filled == g->shape->width)) &&
           2 * m.units <= m.strays && !has_equal_neighbours(g, row);
}

/* Whether words between spaces read as a sentence: one is a word such as "of", or only the first
 * of them has a capital. */
static bool is_sentence(const percl_record *line) {
    static const char *const links[] = {"of",  "in", "for",  "the", "by", "at",  "from",
                                        "and", "on", "with", "to",  "is", "are", NULL};
    const char *lead = percl_record_cell(line, 0);
    bool linked = false, capitalised = percl_is_capital(lead[0]) && percl_is_small_letter(lead[1]);
    for (size_t i = 1; i < line->used; i++) {
        const char *word = percl_record_cell(line, i);
        linked |= i + 1 < line->used && percl_is_listed(word, strlen(word), links);
        linked |= percl_same_letters(word, "data");
        capitalised &= percl_is_small_letter(*word);
    }
    return !percl_is_aligned(line) && (linked || capitalised);
}

/* Prose has a space after its commas, and between its words. */
static bool is_punctuated(const percl_record *line) {
    const char *at = memchr(line->written, line->records->separator, line->written_size);
    return at && at + 1 < line->written + line->written_size && at[1] == ' ' &&
           !memchr(line->written, '"', line->written_size) &&
           strchr(percl_record_cell(line, 0), ' ');
}

/* Whether the line at `top` is written as a title, and the one at `row` is not. */
static bool reads_as_title(const search *g, size_t top, size_t row) {
    const percl_record *above = &g->sample->rows[top], *below = &g->sample->rows[row];
    if (match(g, row).units > 0) {
        return false;
    }
    if (g->spaces) {
        return is_sentence(above) && !is_sentence(below);
    }
    return (is_punctuated(above) && !is_punctuated(below)) ||
           (percl_has_comment_mark(above) && strchr("/;!", *above->written)) ||
           (above->used < below->filled && match(g, top).prose);
}

/* The header is the first full line of the block of words that stands right above the rows, unless
 * it reads as a title. Full lines further up are titles or an instrument's settings. */
static size_t find_top(const search *g) {
    const percl_record *rows = g->sample->rows;
    const size_t last = percl_min(g->first, g->sample->count - 1);
    size_t top = PERCL_NOWHERE;
    bool in_block = false; /* only words have followed `top`, without a gap */
    for (size_t row = 0; row <= last; row++) {
        const percl_match m = match(g, row);
        const bool gap = has_gap_above(g, row);
        const bool prose = g->spaces && !percl_is_aligned(&rows[row]);
        const bool prose_on_top = top < row && g->spaces && !percl_is_aligned(&rows[top]);
        in_block &= m.values == 0 && !(gap && !rows[last].after_blank) &&
                    !(prose_on_top && !prose) &&
                    !(top < row && rows[top].recut && !rows[row].recut);
        if (is_comment(g, row)) {
            continue;
        }
        if (top < row && row < last && m.values > 0 && m.values + m.texts > m.strays &&
            percl_shape_fits(g->shape, &rows[row]) && !has_gap_above(g, row + 1) &&
            match(g, top).values == 0) {
            break; /* a row under its header, though it has empty cells or stray words */
        }

        if (is_full(g, row) && (top == PERCL_NOWHERE ||
                                ((!in_block || reads_as_title(g, top, row)) && is_names(g, row)))) {
            top = row;
            in_block = m.values == 0 && !strchr(cell_at(g, row, 0), ':');
        } else if (prose && prose_on_top && rows[row].used > g->sample->width &&
                   m.kind == PERCL_LINE_TEXT && 2 * m.units < g->shape->width) {
            top = PERCL_NOWHERE; /* a line of a paragraph that happened to have enough words */
        }
    }
    return percl_min(top, last);
}

/* NumPy, gnuplot and some instruments write the header as a comment. Among the full comments
 * right above the top, it is the first that reads as a list of names. */
static size_t find_commented_header(const search *g) {
    size_t found = PERCL_NOWHERE, row = g->top;
    while (row-- > 0 && is_comment(g, row)) {
        const percl_record *line = &g->sample->rows[row];
        const char *lead = percl_record_cell(line, 0);
        if (found == PERCL_NOWHERE && line->filled == 1 && !lead[strspn(lead, "#%-= ")]) {
            continue; /* a mark alone, or a rule */
        }
        const percl_match m = match(g, row);
        const bool prose =
            m.prose || (g->spaces && (is_sentence(line) || !lead[strspn(lead, "#%")]));
        if (!is_full(g, row) || m.values > 0 || prose ||
            (found != PERCL_NOWHERE && line[1].after_blank)) {
            break;
        }
        found = row;
    }
    return found;
}

/* Without a header, only what is plainly no row may stand above the table. A spreadsheet pads a
 * title with empty cells, and then it looks like a row to predict with one category filled in. */
static bool is_title(const search *g, size_t row, const char **names) {
    const percl_record *line = &g->sample->rows[row];
    const percl_match m = match(g, row);
    if (line->filled == 0 || g->sheet->settings.skip_rows_given || is_comment(g, row)) {
        return line->filled == 0 || !g->sheet->settings.skip_rows_given;
    }
    if (percl_shape_fits(g->shape, line)) {
        const bool gap = has_gap_above(g, row + 1);
        const bool phrase = line->filled == 1
                                ? line->lead == 0 || (gap && m.strays > 0) || m.prose
                                : m.prose && m.strays > 0 && (gap || m.texts == 0) && !line->recut;
        return phrase && m.values == 0 && 2 * line->filled <= g->fullest &&
               m.strays + m.texts > 0 &&
               (m.strays > 0 ||
                (g->sample->rows[g->top].filled > 2 && (!g->sheet->expected || gap)));
    }
    /* Right above the rows, a few words may be a damaged header or row. */
    const bool near = 2 * line->filled > g->shape->width && line->filled <= g->shape->width + 1;
    const bool doubtful =
        line->filled > 1 && !line[1].after_blank && (m.strays == 0 || (near && !m.prose));
    return m.kind == PERCL_LINE_TEXT && (g->spaces || percl_count_numbers(line) == 0) &&
           (row + 1 < g->top || !(doubtful || count_known(g, row, names) > 1));
}

/* A line that has more of the names that the model or --target gives is the header after all.
 * Returns how many the header has. */
static size_t prefer_known_names(search *g, const char **names) {
    size_t most = count_known(g, g->top, names);
    for (size_t row = 0; row <= percl_min(g->first, g->sample->count - 1); row++) {
        const size_t known = is_full(g, row) ? count_known(g, row, names) : 0;
        g->top = known > most ? row : g->top;
        most = percl_max(most, known);
    }
    return most;
}

/* Whether the top line only groups the columns, and numbers such as years name them below it. */
static bool groups_numbered_columns(const search *g) {
    const percl_record *top = &g->sample->rows[g->top];
    return g->top + 1 == g->first && g->first < g->sample->count &&
           (has_equal_neighbours(g, g->top) || top->lead + top->filled < top[1].used) &&
           judge_header(g, g->first) == LIKELY_HEADER;
}

/* Whether data would be lost with the lines from `row` to the top. A sure header may have settings
 * such as "Year,2024," above it. */
static bool has_data_above(const search *g, size_t row, bool sure) {
    bool found = false;
    for (; row < g->top; row++) {
        const percl_match m = match(g, row);
        const bool clean = percl_shape_fits(g->shape, &g->sample->rows[row]) && m.strays == 0;
        found |= !is_comment(g, row) && ((clean && m.numbers > (sure && m.texts > 0)) ||
                                         (!sure && m.kind == PERCL_LINE_ROW));
    }
    return found;
}

/* Sets `top`, and says what it is. */
static header_verdict choose_top(search *g, const char **names) {
    const bool refused = g->sheet->settings.header == PERCL_HEADER_NO;
    g->top = find_top(g);
    const bool known = prefer_known_names(g, names) > 0;
    g->row_names =
        !refused && g->top > 0 && !is_comment(g, g->top - 1) && lacks_row_name(g, g->top - 1);
    g->top -= g->row_names;
    header_verdict found = judge_top(g, names);
    /* A comment that has none of a model's names is only a comment. */
    const bool named = g->sheet->expected && g->sheet->expected->named;
    const size_t comment =
        refused || known || named || g->row_names ? PERCL_NOWHERE : find_commented_header(g);
    const percl_match m = match(g, g->top);
    if (comment != PERCL_NOWHERE && (found == NO_HEADER || 2 * m.units > m.strays)) {
        g->top = comment;
        found = LIKELY_HEADER;
    } else if (found == SURE_HEADER && !known && !g->row_names && groups_numbered_columns(g)) {
        g->top++;
        found = LIKELY_HEADER;
    }
    size_t start = 0;
    while (start < g->top && is_title(g, start, names)) {
        start++;
    }
    if (start < g->top && (found == NO_HEADER || g->sheet->settings.skip_rows_given ||
                           has_data_above(g, start, found == SURE_HEADER))) {
        g->top = start;
        g->row_names = false;
        found = judge_top(g, names);
    }
    return found;
}

/* ---- The result ---- */

static bool find_shape(search *g) {
    percl_sample *sample = g->sample;
    g->shape->width = 1;
    for (percl_record *row = sample->rows; row < sample->rows + sample->count; row++) {
        if (g->spaces && row->count == sample->width + 1 && percl_has_comment_mark(row)) {
            row->first++; /* the rest may be a header */
            row->count = row->filled = row->used = sample->width;
        } else if (row->count == sample->width) {
            g->shape->width = percl_max(g->shape->width, row->used);
            g->fullest = percl_max(g->fullest, row->filled);
        }
    }
    if (!percl_shape_find(g->shape, sample, 0, MOST_HEADER_LINES)) {
        return false;
    }
    g->first = find_first_row(g);
    return !g->spaces || percl_align_header(sample, g->first);
}

/* Last columns that are empty in the sample still count if the header names them or, without a
 * header, if the model has them. */
static size_t final_width(const search *g, bool has_header) {
    const percl_schema *expected = g->sheet->expected;
    const size_t used = g->shape->width, most = g->sample->width;
    if (has_header || !expected) {
        return percl_max(used, has_header ? percl_min(g->sample->rows[g->top].used, most) : 0);
    }
    const size_t all = expected->names.count, features = all - expected->targets;
    return all >= used && all <= most             ? all
           : features >= used && features <= most ? features
                                                  : used;
}

static percl_status report(const search *g, header_verdict found) {
    percl_sheet *sheet = g->sheet;
    const percl_record *top = &g->sample->rows[g->top];
    if (found == UNCLEAR_HEADER) {
        return PERCL_BAD_LINE(sheet, top->line,
                              "the first row has both words and numbers above columns of numbers; "
                              "correct it, or give --header yes or --header no");
    }
    size_t rows_above = 0;
    for (size_t row = 0; row < g->top; row++) {
        rows_above += !is_comment(g, row) && percl_is_mostly_numbers(&g->sample->rows[row]);
    }
    if (rows_above > MOST_ROWS_ABOVE) {
        return PERCL_BAD_LINE(sheet, top->line,
                              "a table starts here, but %zu lines above it are rows of another "
                              "shape; keep one table a file, or give --skip-rows %zu",
                              rows_above, top->line - 1);
    }
    const size_t cells = top->count + g->row_names;
    if (found != NO_HEADER &&
        (cells < g->shape->width || (g->spaces && !sheet->expected && cells > g->shape->width))) {
        return PERCL_BAD_LINE(sheet, top->line,
                              "the header has %zu cells, but the rows have %zu; name every column, "
                              "quote cells that hold the separator, or give --skip-rows",
                              top->count, g->shape->width);
    }
    if (found == LIKELY_HEADER) {
        percl_sheet_notice(
            sheet, "line %zu is taken as the header; if it is data, give --header no", top->line);
    }
    if (g->row_names) {
        percl_sheet_notice(sheet, "the header is one name short, so the first column is taken as "
                                  "row names; if it is not, name every column");
    }
    if (g->top > 0) {
        percl_sheet_notice(sheet, "the table starts at line %zu; if not, give --skip-rows",
                           top->line);
    }
    return PERCL_OK;
}

percl_status percl_begin_table(percl_sample *sample, percl_shape *shape, size_t *above) {
    search g = {sample, shape->sheet, shape, .spaces = sample->records.separator == ' '};
    PERCL_SCRATCH(scratch);
    const char **names = NULL;
    PERCL_TRY_ALLOCATE(&scratch, names, sample->width, g.sheet->error);
    bool ok = find_shape(&g);
    const header_verdict found = ok ? choose_top(&g, names) : NO_HEADER;
    const bool has_header = found != NO_HEADER;
    *above = g.top + has_header;
    shape->width = final_width(&g, has_header);
    ok = ok && percl_shape_find(shape, sample, *above, has_header);
    PERCL_TRY(ok ? report(&g, found) : PERCL_OUT_OF_MEMORY(g.sheet->error));
    if (has_header) {
        find_names(&g, g.top, names);
        g.sheet->line = sample->rows[g.top].line;
    }
    const percl_file_columns columns = {shape->width, .names = has_header ? names : NULL};
    return percl_sheet_begin(g.sheet, columns);
}
