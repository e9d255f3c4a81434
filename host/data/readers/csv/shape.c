/* The shape that a table's rows share, and how well a line agrees with it. */
#include "base/sizes.h"
#include "data/readers/csv/layout.h"
#include "data/table/cell.h"
#include "data/table/same_value.h"

#include <string.h>

bool percl_shape_knows(const percl_shape *shape, size_t column, const char *text) {
    const percl_sheet *sheet = shape->sheet;
    if (column >= sheet->width || column >= shape->width) {
        return false;
    }
    const percl_field *field = &sheet->fields[column];
    /* Above numbers, T and N are units, though they also spell the classes 1 and 0. */
    const bool may_be_class = sheet->expected && !shape->columns[column].numeric;
    const percl_names *lists[] = {field->text ? &field->texts.words : NULL,
                                  field->trained ? &field->trained->categories : NULL,
                                  may_be_class ? &sheet->expected->classes : NULL};
    bool known = false;
    for (size_t i = 0; i < sizeof lists / sizeof(void *); i++) {
        known = known || (lists[i] && percl_match_value(lists[i], text) != PERCL_NOWHERE);
    }
    return known;
}

/* "12 kg" is an amount. "1 = male" is not, and neither is the unit "$000". */
static bool is_amount(const percl_shape *shape, const char *text) {
    double value = 0;
    char unit[PERCL_UNIT_SIZE];
    return percl_cell_quantity(text, shape->sheet->notation.mark, &value, unit) && *unit != '=' &&
           !(value == 0 && strstr(text, "000") == strchr(text, '0'));
}

bool percl_is_unit(const char *text) {
    static const char *const units[] = {
        "-",      "%",      "mm",     "cm",      "m",       "km",    "g",       "kg",  "s",
        "sec",    "min",    "h",      "°C",      "°F",      "degC",  "degF",    "deg", "Celsius",
        "hPa",    "kPa",    "bar",    "ppm",     "kW",      "kWh",   "Hz",      "$",   "€",
        "£",      "EUR",    "USD",    "GBP",     "dollars", "euros", "percent", "pct", "grams",
        "metres", "meters", "inches", "seconds", "days",    "years", NULL};
    return strpbrk(text, "([/") || strstr(text, "000") ||
           percl_is_listed(text, strlen(text), units);
}

bool percl_is_heading(const char *text) {
    static const char *const headings[] = {
        "note", "notes",   "footnote", "footnotes",     "source",      "sources", "legend",
        "key",  "symbols", "codes",    "abbreviations", "definitions", NULL};
    static const char *const links[] = {"to", "on", "of", "for", "and", "used", NULL};
    const size_t length = strcspn(text, ": ");
    const char *next = text + length + (text[length] == ' ');
    return percl_is_listed(text, length, headings) &&
           (!*next || *next == ':' || percl_is_listed(next, strcspn(next, " "), links));
}

/* Whether a cell is written as a note: "M = by hand" or, if it `leads` its line, a heading,
 * "* provisional", a ruled line or "Updated: May". In a column of free text a colon means nothing,
 * as in "Mission: Impossible". */
static bool is_label(const char *text, bool leads, bool free_text) {
    return strchr(text, '=') ||
           (leads && (percl_is_heading(text) || *text == '*' ||
                      (strlen(text) >= 3 && !text[strspn(text, "-_+")]) ||
                      (!free_text && strchr(text, ':') && !percl_cell_is_date(text))));
}

static size_t count_words(const char *text) {
    size_t words = 1;
    for (; (text = strchr(text, ' ')) != NULL; text++) {
        words += text[1] != ' ';
    }
    return words;
}

/* Whether a text has at least two words more than is usual in its place. A short name with its unit
 * in brackets is not a phrase. */
static bool is_phrase(const char *text, size_t usual_words) {
    text += strspn(text, "# ");
    const char *bracket = strpbrk(text, "([");
    const bool unit = bracket && bracket > text && bracket[-1] == ' ';
    const size_t words = count_words(text);
    return (unit && words - count_words(bracket) < 3 ? words - count_words(bracket) : words) >=
           usual_words + 2;
}

bool percl_has_comment_mark(const percl_record *line) {
    size_t at = 0, marks = 0;
    for (; at < line->written_size && strchr(marks ? "#%/;!" : "#%/;! ", line->written[at]); at++) {
        marks += line->written[at] != ' ';
    }
    return marks > 0 && at < line->written_size && (unsigned char)line->written[at] <= ' ' &&
           line->lead == 0;
}

/* A line that starts with # is a comment, unless it could be a row such as "#12,red". One with
 * another mark must also have no number, and start where a number belongs or have the wrong
 * number of cells. */
static bool is_comment(const percl_shape *shape, const percl_record *line, const percl_match *m) {
    const char *text = percl_record_cell(line, 0);
    const bool spaces = line->records->separator == ' ';
    if (text[0] != '#') {
        return percl_has_comment_mark(line) && m->numbers == 0 &&
               (shape->columns[0].numeric || !percl_shape_fits(shape, line));
    }
    const bool marked = text[1] == ' ' || (!text[1] && spaces);
    const bool alone = line->filled == 1 && shape->filled > 1;
    return !percl_shape_fits(shape, line) || (marked && shape->columns[0].numeric) ||
           (m->numbers == 0 && (m->strays > 0 || alone) && (marked || spaces || alone));
}

/* Weighs the cells that agree with the shape against those that do not. */
static percl_line_kind weigh(const percl_shape *shape, const percl_record *line,
                             const percl_match *m, bool labelled) {
    const bool fits = percl_shape_fits(shape, line), partial = line->filled < shape->filled;

    const size_t words = m->strays + m->texts, against = m->strays + (labelled && !fits);
    /* One number beside words, or none, is weak evidence in a line that is mostly empty. */
    const bool weak = partial && (m->thin ? m->numbers <= (words > 0)
                                          : (shape->has_numbers ? m->numbers : m->values) == 0);
    if ((!weak && (m->values > against || (fits && against == 0))) ||
        percl_is_mostly_numbers(line)) {
        return PERCL_LINE_ROW;
    }
    if (m->values > 0) {
        return (labelled && against >= m->values) ||
                       (m->strays > 2 * m->values && (!fits || m->prose))
                   ? PERCL_LINE_TEXT
                   : PERCL_LINE_UNCLEAR;
    }
    const bool text = fits ? labelled || (m->prose && partial && (m->thin || m->strays > 0)) ||
                                 (line->records->separator == ' ' && m->strays > 1)
                           : m->prose || m->strays > 0 || line->filled == 1;
    return text && words > 0 ? PERCL_LINE_TEXT : PERCL_LINE_UNCLEAR;
}

percl_match percl_shape_match(const percl_shape *shape, const percl_record *line) {
    percl_match m = {.thin = 2 * line->filled <= shape->filled};
    const bool fits = percl_shape_fits(shape, line);
    bool labelled = false;
    for (size_t i = line->lead; i < line->used; i++) {
        const char *text = percl_record_cell(line, i);
        const bool numeric = i < shape->width && shape->columns[i].numeric,
                   stray = numeric || i >= shape->width;
        /* A row may be cut off within its first number, or have an error such as #DIV/0!. */
        const bool damaged =
            (!fits && line->count == 1 && strspn(text, "0123456789") && !strchr(text, ' ')) ||
            (text[0] == '#' && strpbrk(text, "!?") && !strchr(text, ' '));
        percl_date date;
        if (percl_cell_is_missing(text, &shape->sheet->schema)) {
            continue;
        }
        if (damaged || (numeric && (percl_is_number(text) ||
                                    ((fits || shape->amounts) && is_amount(shape, text))))) {
            m.values++;
            m.numbers++;
        } else if (percl_shape_knows(shape, i, text) ||
                   ((fits || !stray) && percl_parse_date(text, &date))) {
            m.values++;
        } else {
            *(stray ? &m.strays : &m.texts) += 1;
            m.units += stray && percl_is_unit(text);
            const size_t usual_words = stray ? 0 : fits ? shape->columns[i].words : 1;
            labelled |= is_label(text, i == line->lead, usual_words > 1);
            m.prose |= labelled || is_phrase(text, usual_words);
        }
    }
    m.kind = is_comment(shape, line, &m) ? PERCL_LINE_COMMENT : weigh(shape, line, &m, labelled);
    return m;
}

bool percl_shape_is_plain_row(const percl_shape *shape, const percl_record *line) {
    const char *lead = percl_record_cell(line, line->lead);
    if (!percl_shape_fits(shape, line) || *lead == '#' || (*lead > '9' && strchr(lead, ':'))) {
        return false;
    }
    for (size_t i = line->used; i-- > line->lead;) {
        const char *text = percl_record_cell(line, i);
        if (shape->columns[i].numeric && *text &&
            (percl_is_number(text) || is_amount(shape, text))) {
            return true;
        }
        if (shape->columns[i].numeric && *text &&
            !percl_cell_is_missing(text, &shape->sheet->schema)) {
            return false;
        }
    }
    return (!shape->has_numbers && line->filled >= shape->filled) ||
           percl_shape_knows(shape, line->lead, lead);
}

bool percl_shape_find(percl_shape *shape, const percl_sample *sample, size_t start,
                      size_t headers) {
    const percl_record *first = sample->rows + start, *end = sample->rows + sample->count;
    size_t rows = 0, filled = 0;
    for (const percl_record *row = first; row < end; row++) {
        const bool counts = row->filled > 0 && percl_shape_fits(shape, row);
        rows += counts;
        filled += counts ? row->filled : 0;
    }
    free(shape->columns);
    shape->columns = percl_allocate(shape->width, sizeof *shape->columns);
    shape->filled = rows ? (filled + rows / 2) / rows : shape->width;
    shape->has_numbers = shape->amounts = false;
    for (size_t column = 0; shape->columns && column < shape->width; column++) {
        size_t numbers = 0, words = 0, forgiven = 0, longest = 1;
        for (const percl_record *row = first; row < end; row++) {
            const char *text = percl_record_cell(row, column);
            if (!percl_shape_fits(shape, row) ||
                percl_cell_is_missing(text, &shape->sheet->schema)) {
                continue;
            }
            const bool plain = percl_is_number(text), amount = !plain && is_amount(shape, text);
            shape->amounts |= amount;
            if (plain || amount) {
                numbers++;
            } else if (row->filled >= shape->filled) {
                *(numbers == 0 && forgiven < headers ? &forgiven : &words) += 1;
                longest = row >= first + headers ? percl_max(longest, count_words(text)) : longest;
            }
        }
        shape->columns[column] = (percl_column_shape){numbers > 0 && numbers >= words, longest};
        shape->has_numbers |= shape->columns[column].numeric;
    }
    return shape->columns != NULL;
}
