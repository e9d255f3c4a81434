/* ARFF, the format of Weka and OpenML: a header that declares each column, and then the rows. */
#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"
#include "data/readers/format.h"
#include "data/table/cell.h"

#include <string.h>

typedef enum { NUMERIC, NOMINAL, STRING, DATE } attribute_type;

typedef struct {
    attribute_type type;
    char *name;
    percl_names values; /* of a nominal attribute, in their declared order */
    char *pattern;      /* of a date, in the letters of Java's SimpleDateFormat */
    char date[80];      /* the current row's, as a table would write it */
} attribute;

/* ---- Words ---- */

/* Cuts a line into words, in place. Spaces, tabs and one comma separate words, a brace is a word of
 * its own, and % starts a comment. */
typedef struct {
    percl_source *source;
    char *rest;
    char next;        /* the character at `rest`, which the last word's terminator may hide */
    const char *word; /* NULL at the end of the line */
    bool quoted;
    bool in_list; /* of values, where a line may start with a comma */
} words;

typedef struct {
    attribute *attributes;
    size_t count, room;
    words line;
} relation;

static percl_status bad_line(const words *w, const char *cause) {
    return PERCL_BAD_LINE(w->source, w->source->line, "%s", cause);
}

static bool is_word(const words *w, const char *keyword) {
    return w->word && !w->quoted && percl_same_letters(w->word, keyword);
}

static percl_status unquote(words *w) {
    static const char letters[] = "nrt", controls[] = "\n\r\t";
    char *to = w->rest, *from = w->rest + 1;
    w->word = to;
    for (; *from && *from != w->next; from++) {
        const bool escaped = *from == '\\' && from[1];
        from += escaped;
        const char *letter = escaped ? strchr(letters, *from) : NULL;
        *to++ = *(letter ? controls + (letter - letters) : from);
    }
    if (!*from) {
        return bad_line(w, "a quote is not closed; close it, or write \\' for one in a value");
    }
    *to = '\0';
    w->rest = from + 1;
    w->next = *w->rest;
    return PERCL_OK;
}

static percl_status next_word(words *w) {
    for (bool comma = !w->word && !w->in_list; w->next && strchr(" \t,", w->next);
         w->next = *++w->rest) {
        if (comma && w->next == ',') {
            return bad_line(w, "a value is empty; write ? for a missing one");
        }
        comma |= w->next == ',';
    }
    w->quoted = w->next == '\'' || w->next == '"';
    if (w->quoted) {
        return unquote(w);
    }
    if (w->next == '\0' || w->next == '%') {
        w->word = NULL;
    } else if (w->next == '{' || w->next == '}') {
        w->word = w->next == '{' ? "{" : "}";
        w->next = *++w->rest;
    } else {
        w->word = w->rest;
        w->rest += strcspn(w->rest, " \t,{}%");
        w->next = *w->rest;
        *w->rest = '\0';
    }
    return PERCL_OK;
}

/* Moves to the first word of the next line that has one. There is none at the end of the file. */
static percl_status next_line(words *w) {
    for (w->word = NULL; !w->word;) {
        char *line = NULL;
        PERCL_TRY(percl_source_string(w->source, &line));
        if (!line) {
            break;
        }
        w->rest = line;
        w->next = *line;
        PERCL_TRY(next_word(w));
    }
    return PERCL_OK;
}

/* ---- The header ---- */

static bool looks_like_arff(const percl_source *source) {
    static const char keyword[] = "@relation";
    const size_t size = sizeof keyword - 1;
    percl_source view = percl_source_view(source);
    char *line = NULL;
    size_t length = 0;
    while (percl_source_line(&view, &line, &length) == PERCL_OK && length > 0) {
        size_t at = 0;
        while (at < length && strchr(" \t\r\n", line[at])) {
            at++;
        }
        if (at < length && line[at] != '%') {
            return length - at > size && percl_starts_like(line + at, keyword) &&
                   strchr(" \t\r\n'\"", line[at + size]);
        }
    }
    return !source->ended && view.line > 2; /* no other format opens with so long a comment */
}

/* The list of a nominal attribute, which may run over several lines. */
static percl_status read_values(attribute *a, words *w) {
    const size_t line = w->source->line;
    for (w->in_list = true;;) {
        PERCL_TRY(next_word(w));
        PERCL_TRY(w->word ? PERCL_OK : next_line(w));
        if (!w->word || is_word(w, "@attribute") || is_word(w, "@data")) {
            return PERCL_BAD_LINE(
                w->source, line,
                "the list of values is not closed; end it with }, and quote a value that has a %%");
        }
        if (is_word(w, "}")) {
            w->in_list = false;
            return PERCL_OK;
        }
        if (percl_names_add(&a->values, w->word) == PERCL_NOWHERE) {
            return PERCL_OUT_OF_MEMORY(w->source->error);
        }
    }
}

static percl_status read_type(attribute *a, words *w) {
    static const char *const numbers[] = {"numeric", "real", "integer", NULL};
    if (is_word(w, "{")) {
        a->type = NOMINAL;
        return read_values(a, w);
    }
    if (is_word(w, "date")) {
        a->type = DATE;
        PERCL_TRY(next_word(w));
        a->pattern = strdup(w->word ? w->word : "yyyy-MM-dd'T'HH:mm:ss");
        return a->pattern ? PERCL_OK : PERCL_OUT_OF_MEMORY(w->source->error);
    }
    a->type = is_word(w, "string") ? STRING : NUMERIC;
    /* A range may follow, as in integer[1,99]. */
    return a->type == STRING ||
                   (w->word && percl_is_listed(w->word, strcspn(w->word, "[("), numbers))
               ? PERCL_OK
               : bad_line(w,
                          "the attribute's type is not numeric, string, date or a list in braces; "
                          "quote a name that has spaces, and flatten a relational attribute");
}

static percl_status read_attribute(relation *r) {
    words *w = &r->line;
    if (r->count == PERCL_MOST_COLUMNS) {
        return bad_line(w, "more than the limit of 250000 attributes; use fewer");
    }
    if (!PERCL_RESERVE(r->attributes, r->room, r->count + 1)) {
        return PERCL_OUT_OF_MEMORY(r->line.source->error);
    }
    PERCL_TRY(next_word(w));
    attribute *a = &r->attributes[r->count++];
    *a = (attribute){.name = strdup(w->word ? w->word : "")};
    PERCL_TRY(a->name ? next_word(w) : PERCL_OUT_OF_MEMORY(r->line.source->error));
    return read_type(a, w);
}

/* A nominal attribute holds categories or classes, unless an option or the model says otherwise. */
static void declare_nominal(percl_sheet *sheet, size_t column) {
    percl_field *field = &sheet->fields[column];
    if (!field->fixed && field->meaning.role == PERCL_ROLE_NUMBER) {
        percl_sheet_expect_categories(sheet, column);
    } else if (!field->fixed && field->meaning.role == PERCL_ROLE_TARGET && field->text) {
        sheet->schema.task = PERCL_TASK_CLASSIFICATION;
        field->fixed = true;
    }
    field->verbatim = field->text; /* a declared NA is not missing */
}

/* KEEL's files list their @inputs and @outputs. The lists change nothing if they name every
 * attribute in order, with the last as the only output. */
static percl_status pass_roles(relation *r) {
    words *w = &r->line;
    while (is_word(w, "@inputs") || is_word(w, "@outputs") || is_word(w, "@output")) {
        const bool inputs = is_word(w, "@inputs");
        const size_t end = r->count - inputs;
        size_t column = inputs ? 0 : end - 1;
        PERCL_TRY(next_word(w));
        for (; column < end && w->word && !strcmp(w->word, r->attributes[column].name); column++) {
            PERCL_TRY(next_word(w));
        }
        if (column < end || w->word) {
            return bad_line(w, "only the last attribute can be the output, and all others the "
                               "inputs; remove the line, and give --target or --ignore");
        }
        PERCL_TRY(next_line(w));
    }
    return PERCL_OK;
}

static percl_status open_relation(void *state, percl_source *source, percl_sheet *sheet) {
    relation *r = state;
    words *w = &r->line;
    w->source = source;
    PERCL_TRY(next_line(w));
    PERCL_TRY(is_word(w, "@relation") ? next_line(w) : PERCL_OK);
    while (is_word(w, "@attribute")) {
        PERCL_TRY(read_attribute(r));
        PERCL_TRY(next_line(w));
    }
    PERCL_TRY(r->count > 0 ? pass_roles(r) : PERCL_OK);
    const bool complete = r->count > 0 && is_word(w, "@data");
    PERCL_TRY(complete ? next_word(w) : PERCL_OK);
    if (!complete || w->word) {
        return bad_line(w, "an ARFF header is @relation, an @attribute line for each column, and "
                           "@data alone on its line; correct it, or give another --format");
    }
    const char **names = NULL;
    PERCL_TRY_ALLOCATE(&sheet->arena, names, r->count, sheet->error);
    for (size_t i = 0; i < r->count; i++) {
        names[i] = r->attributes[i].name;
    }
    sheet->line = source->line;
    PERCL_TRY(percl_sheet_begin(sheet, (percl_file_columns){.width = r->count, .names = names}));
    for (size_t i = 0; i < r->count; i++) {
        if (r->attributes[i].type == NOMINAL) {
            declare_nominal(sheet, i);
        }
        sheet->fields[i].declared_numeric = r->attributes[i].type == NUMERIC;
    }
    return PERCL_OK;
}

/* ---- Dates ---- */

enum { YEAR, MONTH, DAY, HOUR, MINUTE, SECOND, FRACTION, HALF_DAY, ZONE, WEEKDAY, PARTS };
typedef char date_part[12];

/* Cuts `text` into the parts that the pattern names. False if it does not follow the pattern. */
static bool split_date(const char *pattern, const char *text, date_part *parts) {
    static const char letters[] = "yMdHhmsSazZXE";
    static const int meanings[] = {YEAR,     MONTH,    DAY,  HOUR, HOUR, MINUTE, SECOND,
                                   FRACTION, HALF_DAY, ZONE, ZONE, ZONE, WEEKDAY};
    for (bool literal = false; *pattern;) {
        if (*pattern == '\'' && pattern[1] != '\'') {
            literal = !literal;
            pattern++;
        } else if (literal || !percl_is_letter(*pattern)) {
            if (*text++ != *pattern) {
                return false;
            }
            pattern += 1 + (*pattern == '\'');
        } else {
            const char *letter = strchr(letters, *pattern);
            const int part = letter ? meanings[letter - letters] : PARTS;
            const size_t repeats = strspn(pattern, (const char[]){*pattern, '\0'});
            pattern += repeats;
            size_t length = part == ZONE ? strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ+-:0123456789")
                                         : strspn(text, "0123456789");
            if (part == HALF_DAY || part == WEEKDAY || (part == MONTH && repeats > 2)) {
                for (length = 0; percl_is_letter(text[length]); length++) {
                }
            } else if (part != ZONE && percl_is_letter(*pattern)) { /* as in yyyyMMdd */
                length = percl_min(length, percl_max(repeats, 2));
            }
            if (part == PARTS || length == 0 || length >= sizeof *parts) {
                return false;
            }
            percl_format(parts[part], sizeof *parts, "%.*s", (int)length, text);
            text += length;
        }
    }
    return *text == '\0';
}

/* Writes the date so that its order is beyond doubt: with its year first if that has four digits,
 * and otherwise with the name of its month. */
static bool rewrite_date(attribute *a, const char *text) {
    static const char months[] = "JanFebMarAprMayJunJulAugSepOctNovDec";
    date_part p[PARTS] = {"1970", "01", "01", "00", "00", "00"};
    if (!split_date(a->pattern, text, p)) {
        return false;
    }
    const bool short_year = strlen(p[YEAR]) < 4;
    const unsigned long month = strtoul(p[MONTH], NULL, 10);
    if (short_year && month >= 1 && month <= 12) {
        percl_format(p[MONTH], sizeof *p, "%.3s", months + 3 * (month - 1));
    }
    percl_format(a->date, sizeof a->date, "%s-%s-%s %s:%02lu:%02lu%s%s%s%s",
                 p[short_year ? DAY : YEAR], p[MONTH], p[short_year ? YEAR : DAY], p[HOUR],
                 strtoul(p[MINUTE], NULL, 10), strtoul(p[SECOND], NULL, 10),
                 *p[FRACTION] ? "." : "", p[FRACTION], p[HALF_DAY], p[ZONE]);
    percl_date date;
    return percl_parse_date(a->date, &date);
}

/* ---- Rows ---- */

/* Takes the current word as the cell of a column, and moves on. */
static percl_status take_value(relation *r, const percl_sheet *sheet, size_t column) {
    attribute *a = &r->attributes[column];
    const char *text = sheet->row_texts[column] = is_word(&r->line, "?") ? "" : r->line.word;
    const bool used = *text && sheet->fields[column].meaning.role != PERCL_ROLE_IGNORED;
    double value = 0;
    if (used && a->type == NUMERIC && !percl_cell_value(text, &sheet->schema, &value)) {
        return PERCL_BAD_CELL(sheet, sheet->line, column,
                              "\"%s\" is not a number; correct it, or write ? if it is missing",
                              percl_quote(text).text);
    }
    if (used && a->type == NOMINAL && percl_names_find(&a->values, text) == PERCL_NOWHERE) {
        return PERCL_BAD_CELL(sheet, sheet->line, column,
                              "\"%s\" is not among the attribute's values; correct it, or add it "
                              "to the @attribute line",
                              percl_quote(text).text);
    }
    if (used && a->type == DATE) {
        if (!rewrite_date(a, text)) {
            return PERCL_BAD_CELL(sheet, sheet->line, column,
                                  "\"%s\" is not a date like \"%s\"; correct it, or the pattern, "
                                  "whose letters may be y M d E H h m s S a z Z X",
                                  percl_quote(text).text, percl_quote(a->pattern).text);
        }
        sheet->row_texts[column] = a->date;
    }
    return next_word(&r->line);
}

static percl_status read_dense(relation *r, const percl_sheet *sheet) {
    words *w = &r->line;
    size_t count = 0;
    for (; w->word && !is_word(w, "{"); count++) {
        PERCL_TRY(count < r->count ? take_value(r, sheet, count) : next_word(w));
    }
    return count == r->count
               ? PERCL_OK
               : PERCL_BAD_LINE(sheet, sheet->line,
                                "the row has %zu values, but there are %zu attributes; write ? for "
                                "a missing value, and quote one that has spaces or commas",
                                count, r->count);
}

/* What a sparse row omits is 0, which for a nominal attribute means its first value. */
static percl_status take_omitted(relation *r, const percl_sheet *sheet, size_t column) {
    const attribute *a = &r->attributes[column];
    sheet->row_texts[column] = a->type == NUMERIC ? "0"
                               : a->type == DATE  ? "1970-01-01"
                               : a->values.count  ? a->values.items[0]
                                                  : "";
    return a->type != STRING || sheet->fields[column].meaning.role == PERCL_ROLE_IGNORED
               ? PERCL_OK
               : PERCL_BAD_CELL(sheet, sheet->line, column,
                                "the sparse row omits this string, so its text is lost; write it "
                                "or ?, or leave the column out with --ignore");
}

static percl_status read_sparse(relation *r, const percl_sheet *sheet) {
    words *w = &r->line;
    PERCL_TRY(next_word(w));
    for (size_t column = 0;; column++) {
        const bool closed = is_word(w, "}");
        const bool numbered = w->word && *w->word && !w->word[strspn(w->word, "0123456789")];
        const size_t index = numbered ? (size_t)strtoull(w->word, NULL, 10) : r->count;
        PERCL_TRY(next_word(w));
        if (!closed && (index < column || index >= r->count || !w->word || is_word(w, "}"))) {
            return PERCL_BAD_LINE(sheet, sheet->line,
                                  "a sparse row is {index value, ...}, with indices that rise from "
                                  "0 to at most %zu; correct it",
                                  r->count - 1);
        }
        for (; column < index; column++) {
            PERCL_TRY(take_omitted(r, sheet, column));
        }
        if (closed) {
            return PERCL_OK;
        }
        PERCL_TRY(take_value(r, sheet, column));
    }
}

/* A row may end with its weight, as in {5}. It changes nothing if it is 1, or in a prediction. */
static percl_status pass_weight(words *w, const percl_sheet *sheet) {
    double weight = 0;
    bool ok = is_word(w, "{");
    PERCL_TRY(next_word(w));
    ok = ok && w->word && percl_cell_number(w->word, '.', &weight);
    PERCL_TRY(next_word(w));
    ok = ok && is_word(w, "}");
    PERCL_TRY(next_word(w));
    if (!ok || w->word) {
        return bad_line(w, "more follows the row's last value; write one row a line");
    }
    return weight == 1 || sheet->features_only
               ? PERCL_OK
               : bad_line(w, "the row has a weight in braces; make the weights an attribute, and "
                             "name it with --weight-column");
}

static percl_status next_row(void *state, percl_source *source, percl_sheet *sheet, bool *ended) {
    relation *r = state;
    words *w = &r->line;
    PERCL_TRY(next_line(w));
    *ended = !w->word;
    if (*ended) {
        return PERCL_OK;
    }
    sheet->line = source->line;
    const bool sparse = is_word(w, "{");
    if (sparse && percl_times(sheet->rows, r->count) > PERCL_MOST_DENSE_CELLS) {
        return bad_line(w, "the rows pass the limit of 8 GiB as dense data; save them as LIBSVM");
    }
    PERCL_TRY((sparse ? read_sparse : read_dense)(r, sheet));
    PERCL_TRY(w->word ? pass_weight(w, sheet) : PERCL_OK);
    return percl_sheet_add_row(sheet);
}

static void close_relation(void *state) {
    relation *r = state;
    for (size_t i = 0; i < r->count; i++) {
        free(r->attributes[i].name);
        free(r->attributes[i].pattern);
        percl_names_clear(&r->attributes[i].values);
    }
    free(r->attributes);
}

const percl_data_format percl_arff_format = {looks_like_arff, sizeof(relation), open_relation,
                                             next_row, close_relation};
