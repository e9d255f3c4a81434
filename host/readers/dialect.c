#include "readers/dialect.h"

#include "base/error.h"
#include "base/sizes.h"
#include "readers/sample.h"
#include "table/cell.h"

#include <math.h>
#include <string.h>

typedef enum { EMPTY, NUMBER, WORD } kind;

typedef struct {
    percl_sample sample;
    percl_sheet *sheet;
    percl_dialect *dialect;
} guess;

static const char *cell_at(const guess *g, size_t row, size_t column) {
    return percl_sample_cell(&g->sample, row, column);
}

static kind kind_at(const guess *g, size_t row, size_t column, double *value) {
    const char *text = cell_at(g, row, column);
    if (percl_cell_is_missing(text, &g->sheet->schema)) {
        return EMPTY;
    }
    return percl_cell_number(text, g->sheet->decimal_mark, value) ? NUMBER : WORD;
}

static size_t count_kind(const guess *g, size_t row, kind wanted) {
    size_t count = 0;
    double value = 0;
    for (size_t i = 0; i < g->sample.rows[row].used; i++) {
        count += kind_at(g, row, i, &value) == wanted;
    }
    return count;
}

static bool has_only_words(const guess *g, size_t row) {
    return count_kind(g, row, WORD) > 0 && count_kind(g, row, NUMBER) == 0;
}

/* The training file's decimal mark, or 0 if this file plainly comes from elsewhere: semicolons go
 * with a decimal comma, and commas with a point. */
static char remembered_mark(const guess *g) {
    const percl_writing then =
        g->sheet->expected ? g->sheet->expected->writing : (percl_writing){0};
    const char separator = g->dialect->separator;
    const bool differs = g->sample.width > 1 && separator != then.separator &&
                         separator == (then.decimal_mark == ',' ? ',' : ';');
    return (char)(differs ? 0 : then.decimal_mark);
}

/* Chooses the decimal mark by counting the cells that are numbers with only one of the two. */
static void guess_mark(guess *g) {
    const percl_decimal_choice choice = g->sheet->settings->decimal;
    const percl_sample *sample = &g->sample;
    size_t points = 0, commas = 0;
    for (size_t row = 0; choice == PERCL_DECIMAL_AUTO && row < sample->count; row++) {
        for (size_t i = 0;
             sample->rows[row].filled > (sample->width > 1) && i < sample->rows[row].used; i++) {
            const char *text = cell_at(g, row, i);
            double value = 0;
            char unit[PERCL_UNIT_SIZE];
            const bool point = percl_cell_number(text, '.', &value) ||
                               percl_cell_quantity(text, '.', &value, unit);
            const bool comma = percl_cell_number(text, ',', &value) ||
                               percl_cell_quantity(text, ',', &value, unit);
            points += point && !comma;
            commas += comma && !point;
        }
    }
    g->sheet->decimal_mark = choice == PERCL_DECIMAL_COMMA || commas > points ? ',' : '.';
    if (choice != PERCL_DECIMAL_AUTO || points + commas > 0) {
        g->sheet->schema.writing.decimal_mark = g->sheet->decimal_mark;
    } else if (remembered_mark(g)) {
        g->sheet->decimal_mark = remembered_mark(g);
    } else {
        /* Files with semicolons come from countries where 1.234 can mean 1234. */
        g->sheet->ambiguous_marks = g->dialect->separator == ';' ? ",." : ",";
    }
}

static bool has_row_names(const guess *g, size_t row, size_t width) {
    const percl_sample *sample = &g->sample;
    if (sample->rows[row].filled + 1 != width || sample->rows[row].count + 1 != sample->width ||
        width < 3 || !has_only_words(g, row) || sample->count - row < 4 ||
        has_only_words(g, row + 1)) {
        return false;
    }
    for (size_t i = row + 1; i < sample->count; i++) {
        double value = 0;
        if (kind_at(g, i, 0, &value) == NUMBER && value != floor(value)) {
            return false;
        }
        for (size_t j = row + 1; j < i; j++) {
            if (strcmp(cell_at(g, i, 0), cell_at(g, j, 0)) == 0) {
                return false;
            }
        }
    }
    return true;
}

/* Whether a row above row `top` is a comment or a single phrase, and so not data. Spreadsheets pad
 * a phrase with empty cells. It then looks like a row to predict with only one category filled in,
 * so it takes more evidence. */
static bool is_note(const guess *g, size_t row, size_t top) {
    const percl_sample_row *r = &g->sample.rows[row];
    if (cell_at(g, row, 0)[0] == '#') {
        return true;
    }
    double value = 0;
    return r->filled == 1 && has_only_words(g, row) &&
           (r->count != g->sample.width ||
            (g->sample.rows[top].filled > 2 &&
             (!g->sheet->expected || g->sample.rows[row + 1].filled == 0 ||
              kind_at(g, top, r->used - 1, &value) == NUMBER)));
}

/* The table starts at the first row that is as wide as the rest and mostly filled. Rows above it
 * are skipped as titles if the table has a header, or if they are plainly not data. */
static void find_table(guess *g, bool find_titles) {
    const percl_sample *sample = &g->sample;
    percl_dialect *dialect = g->dialect;
    size_t used = 1, fullest = 0, top = 0;
    for (size_t i = 0; i < sample->count; i++) {
        if (sample->rows[i].count == sample->width) {
            used = percl_max(used, sample->rows[i].used);
            fullest = percl_max(fullest, sample->rows[i].filled);
        }
    }
    dialect->width = used;
    while (top + 1 < sample->count &&
           (sample->rows[top].count < used || sample->rows[top].used > sample->width ||
            2 * sample->rows[top].filled <= fullest)) {
        top++;
    }
    if (top > 0 && has_row_names(g, top - 1, used)) {
        dialect->row_names = true;
        top--;
    }
    const bool header = has_only_words(g, top);
    for (; dialect->titles < top; dialect->titles++) {
        if (sample->rows[dialect->titles].filled > 0 &&
            !(find_titles && (header || is_note(g, dialect->titles, top)))) {
            dialect->row_names = false;
            break;
        }
    }
}

/* How the first row compares with the rows under it, to decide whether it is a header. */
typedef struct {
    size_t words, numbers; /* its words above columns of numbers; its numbers */
    size_t fresh, repeats; /* its other words that do not, or do, recur below */
    bool rising, counting; /* its numbers rise; they are 0, 1, 2 and so on */
    bool whole;            /* they are all whole */
    bool fractions;        /* there is a fraction under it */
    bool apart;            /* each lies far from the many numbers under it */
    bool joined;           /* its copies further down do not count */
} evidence;

static bool repeats_top(const guess *g, size_t row) {
    size_t column = 0;
    while (column < g->dialect->width &&
           strcmp(cell_at(g, row, column), cell_at(g, g->dialect->titles, column)) == 0) {
        column++;
    }
    return column == g->dialect->width;
}

/* Whether the copies of the first row are few enough to be the headers of files that were joined.
 */
static bool may_be_joined(const guess *g) {
    const size_t top = g->dialect->titles;
    size_t copies = 0, commonest = 0;
    for (size_t row = top; row < g->sample.count; row++) {
        copies += repeats_top(g, row);
    }
    for (size_t column = 0; copies > 1 && column < g->dialect->width; column++) {
        size_t count = 0;
        for (size_t row = top + 1; row < g->sample.count; row++) {
            count += strcmp(cell_at(g, row, column), cell_at(g, top + 1, column)) == 0;
        }
        commonest = percl_max(commonest, count);
    }
    return commonest >= 2 * copies && g->sample.count - top >= 5 * copies && g->dialect->width > 1;
}

static void add_evidence(const guess *g, size_t column, evidence *e, double *previous) {
    const size_t top = g->dialect->titles;
    size_t counts[3] = {0};
    bool recurs = false;
    double value = 0, least = INFINITY, most = -INFINITY;
    for (size_t row = top + 1; row < g->sample.count; row++) {
        if (e->joined && repeats_top(g, row)) {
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

static bool names_known_columns(const guess *g) {
    const percl_schema *expected = g->sheet->expected;
    const percl_option_values *targets = &g->sheet->settings->target;
    const char *target = targets->count ? targets->values[0] : NULL;
    size_t known = 0;
    for (size_t i = 0; i < g->dialect->width; i++) {
        const char *text = cell_at(g, g->dialect->titles, i);
        double value = 0;
        if (target && percl_same_letters(text, target) && !percl_cell_number(text, '.', &value)) {
            return true;
        }
        known += expected && expected->named &&
                 percl_names_match(&expected->names, text) != PERCL_NOWHERE;
    }
    /* A name that is a number could also be a value, so then every feature must be named. */
    return known > 0 && (has_only_words(g, g->dialect->titles) || known >= expected->features);
}

static bool expects_numbers(const percl_schema *expected) {
    for (size_t i = 0; i < expected->names.count; i++) {
        if (expected->columns[i].role == PERCL_ROLE_NUMBER && !expected->columns[i].unit[0]) {
            return true;
        }
    }
    return false;
}

static percl_status guess_header(guess *g, percl_error *error) {
    percl_sheet *sheet = g->sheet;
    percl_dialect *dialect = g->dialect;
    const percl_header_choice choice = sheet->settings->header;
    dialect->row_names &= choice != PERCL_HEADER_NO;
    dialect->header =
        choice == PERCL_HEADER_YES ||
        (choice == PERCL_HEADER_AUTO && (dialect->row_names || names_known_columns(g)));
    if (choice != PERCL_HEADER_AUTO || dialect->header) {
        return PERCL_OK;
    }
    evidence e = {
        .rising = true, .counting = true, .whole = true, .apart = true, .joined = may_be_joined(g)};
    double previous = -INFINITY;
    for (size_t column = 0; column < dialect->width; column++) {
        add_evidence(g, column, &e, &previous);
    }
    const size_t line = g->sample.rows[dialect->titles].line;
    if (e.numbers == 0 && (e.words > 0 || sheet->expected)) {
        dialect->header = e.words > 0 || (e.fresh > 0 && expects_numbers(sheet->expected));
        return PERCL_OK;
    }
    if (e.numbers == 0) {
        dialect->header = e.fresh > 0 && e.repeats == 0;
    } else if (e.words == 0) {
        /* A header of numbers is 0, 1, 2 as pandas writes it, or years, or wavelengths. */
        dialect->header = e.repeats == 0 && ((e.counting && e.numbers >= 3 && e.fractions) ||
                                             (e.rising && e.whole && e.apart && e.numbers >= 2));
    } else if (e.repeats == 0) {
        dialect->header = e.words > e.numbers || (e.rising && e.numbers >= 8) ||
                          (e.rising && e.whole && e.numbers >= 2 &&
                           (e.fractions || e.counting || previous > 1800));
        if (!dialect->header) {
            return PERCL_FAIL(error, PERCL_ERROR_DATA,
                              "%s:%zu: the first row has both words and numbers above columns of "
                              "numbers; correct it, or give --header yes or --header no",
                              sheet->path, line);
        }
    }
    return dialect->header ? percl_sheet_notice(sheet, error,
                                                "line %zu is taken as the header; if it is data, "
                                                "give --header no",
                                                line)
                           : PERCL_OK;
}

/* Last columns that are empty in the sample still count if the header names them or, without a
 * header, if the model has them. */
static void include_empty_columns(guess *g) {
    const percl_schema *expected = g->sheet->expected;
    percl_dialect *dialect = g->dialect;
    if (dialect->header) {
        dialect->width = percl_max(
            dialect->width, percl_min(g->sample.rows[dialect->titles].used, g->sample.width));
    } else if (expected) {
        const size_t sizes[] = {expected->names.count - expected->targets, expected->names.count};
        const size_t used = dialect->width;
        for (size_t i = 0; i < 2; i++) {
            dialect->width =
                sizes[i] >= used && sizes[i] <= g->sample.width ? sizes[i] : dialect->width;
        }
    }
}

static bool find_numeric_columns(const guess *g) {
    percl_dialect *dialect = g->dialect;
    dialect->numeric = percl_allocate(dialect->width, sizeof *dialect->numeric);
    const size_t first = dialect->titles + dialect->header;
    for (size_t column = 0; dialect->numeric && column < dialect->width; column++) {
        size_t counts[3] = {0};
        for (size_t row = first; row < percl_min(first + 100, g->sample.count); row++) {
            double value = 0;
            char unit[PERCL_UNIT_SIZE];
            const bool amount =
                percl_cell_quantity(cell_at(g, row, column), g->sheet->decimal_mark, &value, unit);
            dialect->amounts |= amount;
            counts[amount ? NUMBER : kind_at(g, row, column, &value)] +=
                g->sample.rows[row].count >= dialect->width;
        }
        dialect->numeric[column] = counts[NUMBER] > 0 && counts[NUMBER] >= counts[WORD];
    }
    return dialect->numeric != NULL;
}

static percl_status guess_from_sample(guess *g, percl_error *error) {
    size_t filled = 0;
    for (size_t i = 0; i < g->sample.count; i++) {
        filled += g->sample.rows[i].filled;
    }
    if (filled == 0) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA, "%s: the file has no rows of data",
                          g->sheet->path);
    }
    g->dialect->separator = g->sample.records.separator;
    /* JSON holds no lone byte above 127. */
    g->sheet->schema.writing.separator =
        (char)(g->dialect->separator & 0x80 ? 0 : g->dialect->separator);
    guess_mark(g);
    find_table(g, !g->sheet->settings->skip_rows_given);
    PERCL_TRY(guess_header(g, error));
    include_empty_columns(g);
    if (!find_numeric_columns(g)) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    if (g->dialect->row_names) {
        PERCL_TRY(percl_sheet_notice(g->sheet, error,
                                     "the header is one name short, so the first column is taken "
                                     "as row names; if it is not, name every column"));
    }
    if (g->dialect->titles > 0) {
        PERCL_TRY(percl_sheet_notice(g->sheet, error,
                                     "the table starts at line %zu; if not, give --skip-rows",
                                     g->sample.rows[g->dialect->titles].line));
    }
    return PERCL_OK;
}

percl_status percl_guess_dialect(percl_source *source, percl_sheet *sheet, percl_dialect *dialect,
                                 percl_error *error) {
    const percl_data_settings *settings = sheet->settings;
    if (settings->bad_separator) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "--separator \"%s\" is not usable; give one character, or comma, "
                          "semicolon, tab or space",
                          percl_quote(settings->bad_separator).text);
    }
    *dialect = (percl_dialect){0};
    guess g = {.sheet = sheet, .dialect = dialect};
    percl_status status =
        percl_sample_read(&g.sample, source, settings->separator, sheet->expected, error);
    if (status == PERCL_OK) {
        status = guess_from_sample(&g, error);
    }
    percl_sample_clear(&g.sample);
    return status;
}
