#include "readers/asides.h"

#include "base/error.h"
#include "base/sizes.h"
#include "table/cell.h"
#include "table/same_value.h"

#include <string.h>

enum {
    MOST_TAIL = 1 << 16, /* bytes of notes below a table */
    MOST_NAMED = 3,      /* lines that the notices of one rule name */
    LEAST_SUMMED = 8     /* rows above totals that nothing but arithmetic shows */
};

typedef struct {
    const percl_asides *asides;
    const percl_records *records;
    size_t first;      /* its first cell that is not empty, */
    const char *label; /* and that cell if it starts as a word does; else "" */
    bool fits;         /* it has a cell for each column, and no more */
    bool late;         /* little follows it */
} line;

static const char *cell_at(const line *l, size_t column) {
    return column < l->records->count ? percl_records_cell(l->records, column) : "";
}

static bool starts_as_number(const char *text) {
    return *text >= '+' && *text <= '9';
}

static bool is_numeric(const line *l, size_t column) {
    return column < l->asides->sheet->width && l->asides->numeric[column];
}

static bool read_amount(const percl_sheet *sheet, const char *text, double *value) {
    char unit[PERCL_UNIT_SIZE];
    return percl_cell_number(text, sheet->decimal_mark, value) ||
           percl_cell_quantity(text, sheet->decimal_mark, value, unit);
}

/* What a line has in the columns of numbers, and in the others. */
typedef struct {
    size_t numbers, ones, strays; /* strays are words among numbers; ones are also numbers */
    size_t texts, dashes;
    const char *stray;
} contents;

static contents survey(const line *l) {
    const percl_sheet *sheet = l->asides->sheet;
    contents found = {0};
    for (size_t i = l->first; i < l->records->count; i++) {
        const char *text = cell_at(l, i);
        double value = 0;
        char unit[PERCL_UNIT_SIZE];
        if (percl_cell_is_missing(text, &sheet->schema)) {
            continue;
        }
        if (strcmp(text, "-") == 0) {
            found.dashes += is_numeric(l, i);
        } else if (!is_numeric(l, i)) {
            found.texts++;
        } else if (percl_cell_number(text, '.', &value) || percl_cell_number(text, ',', &value) ||
                   (l->fits && percl_cell_quantity(text, sheet->decimal_mark, &value, unit))) {
            found.numbers++;
            found.ones += strcmp(text, "1") == 0;
        } else {
            found.strays++;
            found.stray = text;
        }
    }
    return found;
}

/* Whether the line's first word has been a value of its column, in this file or in training. */
static bool starts_with_value(const line *l) {
    const percl_sheet *sheet = l->asides->sheet;
    const percl_field *field = &sheet->fields[percl_min(l->first, sheet->width - 1)];
    const percl_names *lists[] = {&field->words, field->trained_categories,
                                  sheet->expected ? &sheet->expected->classes : NULL};
    bool known = false;
    for (size_t i = 0; i < sizeof lists / sizeof(void *); i++) {
        known |= lists[i] && percl_match_value(lists[i], l->label) != PERCL_NOWHERE;
    }
    return known;
}

static bool is_listed(const char *text, size_t length, const char *const *words) {
    char word[32] = "";
    memcpy(word, text, length < sizeof word ? length : 0);
    while (*words && !percl_same_letters(word, *words)) {
        words++;
    }
    return *words != NULL;
}

/* How many of the line's cells are the header's, and how many are in their places. */
static size_t count_names(const line *l, size_t *in_place) {
    const percl_asides *asides = l->asides;
    const bool possible = asides->numeral_in_header || !starts_as_number(cell_at(l, 0));
    size_t names = 0;
    for (*in_place = 0; possible && names < asides->header_count; names++) {
        const size_t found = percl_names_match(&asides->header, cell_at(l, names));
        if (found == PERCL_NOWHERE) {
            break;
        }
        *in_place += found == asides->header_cells[names];
    }
    return names;
}

static bool is_header(const line *l) {
    size_t in_place = 0;
    return l->asides->header_count && count_names(l, &in_place) &&
           in_place == l->asides->header_count;
}

static bool is_comment(const line *l) {
    return !l->fits && *cell_at(l, 0) == '#';
}

/* Only rows of data have dates, or a spreadsheet's errors such as #DIV/0! and #NAME?. */
static bool shows_data(const line *l) {
    bool found = false;
    for (size_t i = l->first; i < l->records->count; i++) {
        const char *text = cell_at(l, i);
        found |= percl_cell_is_date(text) || (*text == '#' && strpbrk(text, "!?"));
    }
    return found;
}

/* One word above numbers could be a slip, so it must look like a unit or be alone in its row. */
static bool is_units(const line *l) {
    static const char *const units[] = {"%", "mm", "cm", "m", "km",  "g",   "kg",    "s", "min",
                                        "h", "°C", "$",  "€", "EUR", "USD", "years", NULL};
    if (shows_data(l)) {
        return false;
    }
    const contents found = survey(l);
    if (found.strays == 0) {
        return found.dashes > 0 && found.numbers + found.texts == 0;
    }
    if (found.strays > 1) {
        return found.numbers == found.ones;
    }
    return found.numbers == found.ones && !starts_with_value(l) &&
           ((found.texts == 0 && l->first > 0 && found.numbers == 0) ||
            strpbrk(found.stray, "([/") || is_listed(found.stray, strlen(found.stray), units));
}

static const char *const sums[] = {"total",  "totals",         "subtotal", "sum",       "summe",
                                   "gesamt", "gesamtergebnis", "ergebnis", "insgesamt", "totale",
                                   "totaal", "somme",          "suma",     NULL};

/* "Total", "Grand Total", "East Total", "Total (n = 100)". */
static bool says_total(const char *label) {
    const char *last = strrchr(label, ' ');
    return is_listed(label, strcspn(label, " :"), sums) ||
           (last && is_listed(last + 1, strcspn(last + 1, ":"), sums));
}

/* Whether at least `least` of the line's numbers, and most of them, are the sums of their columns:
 * over all rows, or over those since the last header or totals. Shown values may be rounded. */
static bool adds_up(const line *l, size_t least) {
    const percl_asides *asides = l->asides;
    size_t right = 0, wrong = 0;
    for (size_t i = 0; l->fits && i < asides->sheet->width; i++) {
        const double all = asides->sheet->fields[i].sum, part = all - asides->part_sums[i];
        double value = 0;
        if (all != 0 && read_amount(asides->sheet, cell_at(l, i), &value)) {
            const bool same = fmin(fabs(value - all), fabs(value - part)) < 1e-3 * fabs(value);
            *(same ? &right : &wrong) += 1;
        }
    }
    return right >= least && right >= wrong;
}

static bool is_subtotal(const line *l) {
    return l->asides->rows >= 2 && *l->label && says_total(l->label) && !starts_with_value(l) &&
           adds_up(l, 1);
}

static bool is_summary(const line *l) {
    static const char *const others[] = {"grand total",
                                         "total général",
                                         "total general",
                                         "overall",
                                         "average",
                                         "mean",
                                         "mittelwert",
                                         "moyenne",
                                         "durchschnitt",
                                         "avg",
                                         "median",
                                         "minimum",
                                         "maximum",
                                         "std",
                                         "std. dev.",
                                         "stdev",
                                         "standard deviation",
                                         "variance",
                                         NULL};
    /* These could be names, so their column must be one where a new word is rare. */
    static const char *const short_ones[] = {"min", "max", "count", "sd", NULL};
    const percl_field *field =
        &l->asides->sheet->fields[percl_min(l->first, l->asides->sheet->width - 1)];
    const bool settled =
        l->asides->rows >= LEAST_SUMMED && 4 * field->words.count <= l->asides->rows;
    const size_t length = strcspn(l->label, ":(");
    const size_t bare = length - (length > 0 && l->label[length - 1] == ' ');
    if (*l->label && (is_listed(l->label, bare, sums) || is_listed(l->label, bare, others) ||
                      (settled && is_listed(l->label, bare, short_ones)) ||
                      (is_numeric(l, l->first) && says_total(l->label)))) {
        return !starts_with_value(l);
    }
    return l->late && l->asides->rows >= LEAST_SUMMED && !starts_with_value(l) &&
           adds_up(l, l->first > 0 && survey(l).texts == 0 ? 1 : 2);
}

/* Statistical offices put the totals first. They have that label, and most of their numbers are
 * over twice those in the next rows. */
static bool is_total_above(const line *l) {
    const percl_sheet *sheet = l->asides->sheet;
    if (!*l->label || !says_total(l->label) || starts_with_value(l)) {
        return false;
    }
    percl_source view = percl_source_view(l->records->source);
    view.end = percl_min(view.end, MOST_TAIL);
    percl_records ahead;
    percl_records_open(&ahead, &view, l->records->separator);
    size_t rows = 0, smaller = 0, others = 0;
    for (; rows < LEAST_SUMMED && percl_records_next(&ahead, NULL) == PERCL_OK && ahead.count > 0;
         rows++) {
        for (size_t i = 0; i < percl_min(ahead.count, sheet->width); i++) {
            double own = 0, below = 0;
            if (read_amount(sheet, cell_at(l, i), &own) &&
                read_amount(sheet, percl_records_cell(&ahead, i), &below)) {
                *(2 * below < own ? &smaller : &others) += 1;
            }
        }
    }
    percl_records_close(&ahead);
    return rows == LEAST_SUMMED && smaller > 2 * others;
}

/* A row that was cut short, or that has only its first cell filled in, is no note. */
static bool is_note(const line *l) {
    static const char *const headings[] = {"note",    "notes",  "footnotes", "source",
                                           "sources", "legend", NULL};
    const percl_sheet *sheet = l->asides->sheet;
    const char *text = cell_at(l, l->first), *space = strchr(text, ' ');
    const bool spaced = l->records->separator == ' ';
    const bool colon = strchr(l->label, ':') && !percl_cell_is_date(text);
    const bool rule = strlen(text) >= 3 && !text[strspn(text, "-=_*")];
    const bool prose = colon || rule || is_listed(text, strlen(text), headings) ||
                       (space && (strchr(space + 1, ' ') || is_numeric(l, l->first)));
    if (l->fits && !prose && !(spaced && *l->label)) {
        return false;
    }
    const contents found = survey(l);
    const bool alone = found.numbers == 0 && found.strays + found.texts == 1;
    if (found.numbers > 0 || starts_with_value(l) || percl_cell_is_date(text)) {
        return colon && !starts_with_value(l) && (!l->fits || is_numeric(l, l->first));
    }
    if (!l->fits) {
        return found.strays > 0 || prose || alone;
    }
    return (prose && alone && (sheet->width > 1 || found.strays)) || (colon && found.strays) ||
           (spaced && found.strays > 1);
}

/* A table starts below each header, and ends above the next one or with the file. */
typedef enum { ANYWHERE, AT_START, AT_END } place;

static const struct {
    bool (*applies)(const line *);
    place where;
    const char *name;
} rules[] = {
    {is_header, ANYWHERE, "a repeated header"},    {is_comment, ANYWHERE, "a comment"},
    {is_units, AT_START, "a row of units"},        {is_subtotal, ANYWHERE, "a row of totals"},
    {is_total_above, AT_START, "a row of totals"}, {is_summary, AT_END, "a row of totals"},
    {is_note, AT_END, "a note below the table"},
};
enum { RULES = sizeof rules / sizeof *rules, HEADER_RULE = 0, COMMENT_RULE = 1 };

static line line_of(const percl_asides *asides, const percl_records *records) {
    line l = {asides, records, .late = percl_source_ready(records->source) < 4096};
    size_t used = records->count;
    while (used > 0 && !*cell_at(&l, used - 1)) {
        used--;
    }
    while (l.first < used && !*cell_at(&l, l.first)) {
        l.first++;
    }
    l.label = cell_at(&l, l.first);
    l.label = starts_as_number(l.label) ? "" : l.label;
    l.fits = records->count >= asides->sheet->width && used <= asides->sheet->width;
    return l;
}

static size_t find_rule(const line *l) {
    const percl_asides *asides = l->asides;
    const bool possible[] = {
        [ANYWHERE] = true, [AT_START] = asides->at_start && l->fits, [AT_END] = asides->rows > 0};
    size_t rule = 0;
    while (rule < RULES && !(possible[rules[rule].where] && rules[rule].applies(l))) {
        rule++;
    }
    return rule;
}

/* Finds out whether any data follows, before the next header. */
static percl_status look_for_end(percl_asides *asides, const percl_records *records,
                                 percl_error *error) {
    PERCL_TRY(percl_source_peek(records->source, MOST_TAIL, error));
    percl_source view = percl_source_view(records->source);
    const bool whole = records->source->ended && view.end <= MOST_TAIL;
    view.end = percl_min(view.end, MOST_TAIL);
    view.line = records->source->line;
    view.path = records->source->path;
    percl_records ahead;
    percl_records_open(&ahead, &view, records->separator);
    percl_status status = PERCL_OK;
    size_t rule = COMMENT_RULE;
    while (rule != RULES && rule != HEADER_RULE &&
           (status = percl_records_next(&ahead, NULL)) == PERCL_OK && ahead.count > 0) {
        const line l = line_of(asides, &ahead);
        rule = *cell_at(&l, l.first) ? find_rule(&l) : COMMENT_RULE;
    }
    asides->ending = status == PERCL_OK && (rule == HEADER_RULE || (rule != RULES && whole));
    asides->known_until = view.line + (ahead.count == 0);
    percl_records_close(&ahead);
    return status == PERCL_ERROR_MEMORY ? PERCL_OUT_OF_MEMORY(error) : PERCL_OK;
}

static percl_status leave_out(percl_asides *asides, size_t rule, size_t number,
                              percl_error *error) {
    percl_sheet *sheet = asides->sheet;
    _Static_assert(RULES <= sizeof asides->left_out, "each rule has a count");
    for (size_t i = 0; rule != COMMENT_RULE && i < sheet->width; i++) {
        asides->part_sums[i] = sheet->fields[i].sum;
    }
    asides->at_start |= rule == HEADER_RULE;
    if (asides->left_out[rule] == MOST_NAMED) {
        return percl_sheet_notice(sheet, error, "left out further lines, each %s",
                                  rules[rule].name);
    }
    asides->left_out[rule]++;
    return percl_sheet_notice(sheet, error,
                              "left out line %zu: it looks like %s (--keep-lines keeps it)", number,
                              rules[rule].name);
}

/* The sheet sums plain numbers, but holds an amount with a unit as a word. */
static void sum_amounts(const line *l) {
    percl_sheet *sheet = l->asides->sheet;
    for (size_t i = 0; l->asides->amounts && i < sheet->width; i++) {
        double value = 0;
        char unit[PERCL_UNIT_SIZE];
        if (is_numeric(l, i) &&
            percl_cell_quantity(cell_at(l, i), sheet->decimal_mark, &value, unit)) {
            sheet->fields[i].sum += value;
        }
    }
}

percl_status percl_asides_judge(percl_asides *asides, const percl_records *records, bool *left_out,
                                percl_error *error) {
    const line l = line_of(asides, records);
    const size_t rule = find_rule(&l);
    *left_out = rule < RULES;
    if (*left_out && rules[rule].where == AT_END) {
        PERCL_TRY(records->line < asides->known_until ? PERCL_OK
                                                      : look_for_end(asides, records, error));
        *left_out = asides->ending;
    }
    if (*left_out) {
        return leave_out(asides, rule, records->line, error);
    }
    size_t in_place = 0;
    if (asides->header.count > 1 && asides->header.count == asides->header_count &&
        count_names(&l, &in_place) == asides->header_count && in_place + 1 < asides->header_count &&
        strcmp(cell_at(&l, 0), cell_at(&l, 1)) != 0) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "%s:%zu: the header is repeated with its columns in another order; join "
                          "files by their names, or give --keep-lines if this is data",
                          asides->sheet->path, records->line);
    }
    sum_amounts(&l);
    asides->rows++;
    asides->at_start = false;
    return PERCL_OK;
}

bool percl_asides_begin(percl_asides *asides, const percl_records *header) {
    const size_t count = header ? header->count : 0;
    asides->part_sums = percl_allocate(asides->sheet->width, sizeof *asides->part_sums);
    asides->header_cells = percl_allocate(count, sizeof *asides->header_cells);
    asides->at_start = header != NULL;
    bool ok = asides->part_sums && asides->header_cells, worded = false;
    for (size_t i = 0; ok && i < count; i++) {
        const char *name = percl_records_cell(header, i);
        double value = 0;
        asides->numeral_in_header |= starts_as_number(name);
        worded |= *name && !percl_cell_number(name, asides->sheet->decimal_mark, &value);
        asides->header_cells[i] = percl_names_add(&asides->header, name);
        ok = asides->header_cells[i] != PERCL_NOWHERE;
    }
    asides->header_count = worded ? count : 0; /* a row of data may well be 0, 1, 2 */
    return ok;
}

void percl_asides_clear(percl_asides *asides) {
    percl_names_clear(&asides->header);
    free(asides->header_cells);
    free(asides->part_sums);
}
