#include "data/readers/table_start.h"

#include "base/error.h"
#include "base/sizes.h"
#include "data/readers/aligned.h"
#include "data/readers/header.h"
#include "data/table/cell.h"

#include <ctype.h>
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
    return percl_sample_cell(g->sample, row, column);
}

static percl_match match(const search *g, size_t row) {
    return percl_shape_match(g->shape, &g->sample->rows[row]);
}

/* As wide as the table, and mostly filled. */
static bool is_full(const search *g, size_t row) {
    const percl_record *line = &g->sample->rows[row];
    return line->count >= g->shape->width && line->used <= g->sample->width &&
           2 * line->filled > g->fullest;
}

/* Above the table, # also marks a line that could be a row, unless it is a name for "number". */
static bool is_comment(const search *g, size_t row) {
    const char *text = cell_at(g, row, 0);
    if (g->spaces && percl_has_comment_mark(&g->sample->rows[row])) {
        return true;
    }
    if (*text != '#' || (!g->spaces && (!text[1] || strncmp(text, "# of ", 5) == 0))) {
        return *text == '#' && !is_full(g, row);
    }
    const percl_match m = match(g, row);
    return m.kind == PERCL_LINE_COMMENT || (m.values == 0 && (m.strays > 0 || text[1] == ' '));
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
        const bool marked = i == 0 && strncmp(name, "# ", 2) == 0 && strncmp(name, "# of ", 5) != 0;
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

static percl_header_verdict judge_top(const search *g, const char **names) {
    const percl_header_choice choice = g->sheet->settings.header;
    if (choice != PERCL_HEADER_AUTO || g->row_names || count_known(g, g->top, names) > 0) {
        return choice == PERCL_HEADER_NO ? PERCL_NO_HEADER : PERCL_SURE_HEADER;
    }
    return percl_judge_header(&(percl_top_line){g->sample, g->sheet, g->shape->width, g->top});
}

/* ---- Which line is at the top ---- */

/* The first full row without a stray word or, if each has one, with a value. A line with gaps, such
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

/* Different words above the columns of numbers, which are not mostly units. */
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
    bool linked = false,
         capitalised = isupper((unsigned char)lead[0]) && islower((unsigned char)lead[1]);
    for (size_t i = 1; i < line->used; i++) {
        const char *word = percl_record_cell(line, i);
        linked |= i + 1 < line->used && percl_is_listed(word, strlen(word), links);
        linked |= percl_same_letters(word, "data");
        capitalised &= islower((unsigned char)*word) != 0;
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

/* Whether a line that has as many cells as a header is written as a title, unlike the one at `row`.
 */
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

/* NumPy, gnuplot and some instruments write the header as a comment: the first of the full ones
 * that stand last above the top. Only one that reads as a list of names is taken. */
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
           percl_judge_header(&(percl_top_line){g->sample, g->sheet, g->shape->width, g->first}) ==
               PERCL_LIKELY_HEADER;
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
static percl_header_verdict choose_top(search *g, const char **names) {
    const bool refused = g->sheet->settings.header == PERCL_HEADER_NO;
    g->top = find_top(g);
    const bool known = prefer_known_names(g, names) > 0;
    g->row_names =
        !refused && g->top > 0 && !is_comment(g, g->top - 1) &&
        percl_lacks_row_name(&(percl_top_line){g->sample, g->sheet, g->shape->width, g->top - 1});
    g->top -= g->row_names;
    percl_header_verdict found = judge_top(g, names);
    /* A comment that has none of a model's names is only a comment. */
    const bool named = g->sheet->expected && g->sheet->expected->named;
    const size_t comment =
        refused || known || named || g->row_names ? PERCL_NOWHERE : find_commented_header(g);
    const percl_match m = match(g, g->top);
    if (comment != PERCL_NOWHERE && (found == PERCL_NO_HEADER || 2 * m.units > m.strays)) {
        g->top = comment;
        found = PERCL_LIKELY_HEADER;
    } else if (found == PERCL_SURE_HEADER && !known && !g->row_names &&
               groups_numbered_columns(g)) {
        g->top++;
        found = PERCL_LIKELY_HEADER;
    }
    size_t start = 0;
    while (start < g->top && is_title(g, start, names)) {
        start++;
    }
    if (start < g->top && (found == PERCL_NO_HEADER || g->sheet->settings.skip_rows_given ||
                           has_data_above(g, start, found == PERCL_SURE_HEADER))) {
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

/* The names outlive the sample, so they are copied. */
static const char **copy_names(const char **names, size_t count) {
    size_t size = count * sizeof *names;
    for (size_t i = 0; i < count; i++) {
        size += strlen(names[i]) + 1;
    }
    const char **copy = percl_allocate(size, 1);
    char *text = copy ? (char *)(copy + count) : NULL;
    for (size_t i = 0; copy && i < count; i++) {
        copy[i] = text;
        text = stpcpy(text, names[i]) + 1;
    }
    return copy;
}

static percl_status report(const search *g, percl_header_verdict found, percl_error *error) {
    percl_sheet *sheet = g->sheet;
    const percl_record *top = &g->sample->rows[g->top];
    if (found == PERCL_UNCLEAR_HEADER) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "%s:%zu: the first row has both words and numbers above columns of "
                          "numbers; correct it, or give --header yes or --header no",
                          sheet->path, top->line);
    }
    size_t rows_above = 0;
    for (size_t row = 0; row < g->top; row++) {
        rows_above += !is_comment(g, row) && percl_is_mostly_numbers(&g->sample->rows[row]);
    }
    if (rows_above > MOST_ROWS_ABOVE) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "%s:%zu: a table starts here, but %zu lines above it are rows of another "
                          "shape; keep one table a file, or give --skip-rows %zu",
                          sheet->path, top->line, rows_above, top->line - 1);
    }
    const size_t cells = top->count + g->row_names;
    if (found != PERCL_NO_HEADER &&
        (cells < g->shape->width || (g->spaces && !sheet->expected && cells > g->shape->width))) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "%s:%zu: the header has %zu cells, but the rows have %zu; name every "
                          "column, quote cells that hold the separator, or give --skip-rows",
                          sheet->path, top->line, top->count, g->shape->width);
    }
    if (found == PERCL_LIKELY_HEADER) {
        PERCL_TRY(percl_sheet_notice(
            sheet, error, "line %zu is taken as the header; if it is data, give --header no",
            top->line));
    }
    if (g->row_names) {
        PERCL_TRY(percl_sheet_notice(sheet, error,
                                     "the header is one name short, so the first column is taken "
                                     "as row names; if it is not, name every column"));
    }
    return g->top == 0
               ? PERCL_OK
               : percl_sheet_notice(sheet, error,
                                    "the table starts at line %zu; if not, give --skip-rows",
                                    top->line);
}

percl_status percl_find_table_start(percl_sample *sample, percl_sheet *sheet, percl_shape *shape,
                                    percl_table_start *start, percl_error *error) {
    search g = {sample, sheet, shape, .spaces = sample->records.separator == ' '};
    shape->sheet = sheet;
    const char **names = percl_allocate(sample->width, sizeof *names);
    bool ok = names && find_shape(&g);
    const percl_header_verdict found = ok ? choose_top(&g, names) : PERCL_NO_HEADER;
    start->records = g.top + (found != PERCL_NO_HEADER);
    shape->width = final_width(&g, found != PERCL_NO_HEADER);
    ok = ok && percl_shape_find(shape, sample, start->records, found != PERCL_NO_HEADER);
    if (ok && found != PERCL_NO_HEADER) {
        find_names(&g, g.top, names);
        start->names = copy_names(names, shape->width);
        ok = start->names != NULL;
    }
    free((void *)names);
    return ok ? report(&g, found, error) : PERCL_OUT_OF_MEMORY(error);
}
