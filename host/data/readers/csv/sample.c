/* The first rows of a table, and what they show of how it is written: its separator, its decimal
 * mark and, if it is aligned with spaces, where its columns lie. */
#include "base/error.h"
#include "base/sizes.h"
#include "data/readers/csv/layout.h"
#include "data/table/cell.h"

#include <string.h>

enum { SAMPLE_ROWS = 1000, LEAST_LINES = 32, MOST_CELLS = 1 << 20 };

/* A source of the whole lines that lie ahead. */
static percl_status look_ahead(percl_source *source, percl_source *ahead) {
    size_t end = 0;
    for (size_t size = PERCL_FIRST_BYTES;; size *= 2) {
        PERCL_TRY(percl_source_peek(source, size));
        size_t lines = 0;
        for (size_t i = source->start; i < source->end; i++) {
            if (source->bytes[i] == '\n' || source->bytes[i] == '\r') {
                lines++;
                end = i + 1 - source->start;
            }
        }
        if (source->ended || lines >= LEAST_LINES || size > PERCL_MOST_LINE) {
            break;
        }
    }
    *ahead = percl_source_view(source);
    ahead->end = source->ended || end == 0 ? ahead->end : end;
    ahead->line = source->line;
    ahead->error = source->error;
    return PERCL_OK;
}

/* Blank rows and comments say nothing about how a table is written. */
static bool is_informative(const percl_record *row) {
    return row->filled > 0 && strncmp(row->written, "# ", percl_min(2, row->written_size)) != 0;
}

bool percl_is_number(const char *text) {
    double value = 0;
    const char *comma = strrchr(text, ',');
    return percl_cell_number(text, '.', &value) ||
           (percl_cell_number(text, ',', &value) && (!comma || comma[1]));
}

size_t percl_count_numbers(const percl_record *row) {
    size_t numbers = 0;
    for (size_t i = row->lead; i < row->used; i++) {
        numbers += percl_is_number(percl_record_cell(row, i));
    }
    return numbers;
}

bool percl_is_mostly_numbers(const percl_record *line) {
    const size_t numbers = percl_count_numbers(line);
    return numbers > 1 && 2 * numbers > line->filled;
}

/* Each row votes for its number of cells, and once more for each number in it, so that a table
 * outvotes a longer legend. Titles and notes have one cell, and win only if no other two rows
 * agree. */
static void find_width(percl_sample *sample) {
    size_t votes[SAMPLE_ROWS], best = 0;
    for (size_t i = 0; i < sample->count; i++) {
        votes[i] = is_informative(&sample->rows[i]) ? 1 + percl_count_numbers(&sample->rows[i]) : 0;
    }
    for (size_t i = 0; i < sample->count; i++) {
        const size_t width = sample->rows[i].count;
        const size_t end =
            i == 0 || votes[i] > 0 ? sample->count : i; /* else it has been counted */
        size_t rows = 0, sum = 0;
        for (size_t j = i; j < end; j++) {
            if (sample->rows[j].count == width) {
                rows += votes[j] > 0;
                sum += votes[j];
                votes[j] = 0;
            }
        }
        sum = rows > 1 ? sum : rows;
        const bool alike = best == 0 || (width > 1) == (sample->width > 1);
        if (i == 0 || (alike ? sum > best : width > 1 && rows > 1)) {
            sample->width = width;
            best = sum;
        }
    }
}

/* Splits the lines ahead into rows. A malformed row just ends the sample, and is reported when the
 * file is read. Only a malformed first row fails here. */
static percl_status split(percl_sample *sample, percl_source ahead, char separator) {
    percl_records *records = &sample->records;
    percl_records_open(records, &ahead, separator);
    records->keep = true;
    sample->rows = percl_allocate(SAMPLE_ROWS, sizeof *sample->rows);
    percl_status status = PERCL_OK;
    while (sample->rows && sample->count < SAMPLE_ROWS && records->first < MOST_CELLS &&
           (status = percl_records_next(records, &sample->rows[sample->count])) == PERCL_OK &&
           records->count > 0) {
        sample->count++;
    }
    records->source = NULL;
    if (!sample->rows || status == PERCL_ERROR_MEMORY) {
        return PERCL_OUT_OF_MEMORY(ahead.error);
    }
    find_width(sample);
    return sample->count > 0 ? PERCL_OK : status;
}

/* The share of the table's rows that the separator splits into the usual number of cells. The table
 * runs from the first such row to the last. A line above it counts as a tenth of a row, and one
 * below it as less still, unless the table is short beside them. */
static double consistency(const percl_sample *sample) {
    double agreeing = 0, above = 0, inside = 0, below = 0;
    for (const percl_record *row = sample->rows; row < sample->rows + sample->count; row++) {
        if (row->count == sample->width && row->filled > 0) {
            agreeing++;
            inside += below;
            below = 0;
        } else {
            *(agreeing > 0 ? &below : &above) += is_informative(row);
        }
    }
    /* One line is no table, as where a single column is named "wind speed". */
    const double beyond = agreeing > 1 ? 0.1 * below * below / (below + agreeing) : below;
    return sample->width > 1 && agreeing > 0 ? agreeing / (agreeing + inside + 0.1 * above + beyond)
                                             : 0;
}

/* ---- The separator ---- */

/* What splitting at one separator gives. */
typedef struct {
    char separator;
    bool failed;
    double share;         /* its consistency */
    bool unsplit_numbers; /* a middle row has a cell of several numbers with spaces between them */
    bool commas;          /* one has a comma that is in no number */
    bool named;           /* one of the first rows names a column of the model */
    bool one_column;      /* the file could be just one column of the model */
} trial;

static bool has_several_numbers(const char *cell) {
    return strchr(cell, ' ') && !cell[strspn(cell, "0123456789+-.eE ")] && !percl_is_number(cell) &&
           !percl_cell_is_date(cell);
}

static bool is_column_of(const percl_schema *expected, const char *name) {
    return expected->named && percl_names_match(&expected->names, name) != PERCL_NOWHERE;
}

static void describe(const percl_sample *sample, const percl_schema *expected, trial *result) {
    result->share = consistency(sample);
    for (size_t row = 0; row < sample->count; row++) {
        const bool middle = 4 * row + 4 > sample->count && 4 * row <= 3 * sample->count;
        for (size_t i = 0; sample->rows[row].count == sample->width && i < sample->width; i++) {
            const char *cell = percl_record_cell(&sample->rows[row], i);
            result->unsplit_numbers |= row == sample->count / 2 && has_several_numbers(cell);
            result->commas |= middle && strchr(cell, ',') && !percl_is_number(cell);
        }
    }
    if (!expected || sample->count == 0) {
        return;
    }
    result->share /= sample->width < expected->features ? 4 : 1;
    for (size_t row = 0; row < percl_min(sample->count, LEAST_LINES); row++) {
        for (size_t i = 0; i < sample->rows[row].used; i++) {
            result->named |= is_column_of(expected, percl_record_cell(&sample->rows[row], i));
        }
    }
    const char *first = percl_record_cell(sample->rows, 0);
    result->one_column = expected->features <= 1 && sample->width == 1 &&
                         (is_column_of(expected, first) ||
                          (expected->writing.decimal_mark == ',' &&
                           expected->writing.separator != ',' && percl_is_number(first)));
}

static percl_status try_separator(percl_source ahead, char separator, const percl_schema *expected,
                                  trial *result) {
    percl_sample sample = {0};
    const percl_status status = split(&sample, ahead, separator);
    *result = (trial){.separator = separator, .failed = status != PERCL_OK};
    describe(&sample, expected, result);
    percl_sample_clear(&sample);
    return status == PERCL_ERROR_MEMORY ? status : PERCL_OK;
}

/* Spaces also occur in text, so they win only where the best other separator fails: where it leaves
 * numbers together, as one stray tab does, or is only a decimal comma. */
static bool spaces_win(const trial *spaces, const trial *best, char remembered) {
    if (spaces->share <= 0.5 || best->share < 0.5) {
        return spaces->share > 0.5;
    }
    if (best->separator == ',') {
        return !spaces->commas && spaces->share >= best->share &&
               (best->unsplit_numbers || spaces->share > best->share || remembered == ' ');
    }
    return best->separator == '\t' && best->unsplit_numbers && spaces->share >= best->share;
}

/* Sentences have spaces, commas and semicolons of their own. So a file for a model that needs
 * nothing but text is one column, unless a separator gives it a header or splits every row alike.
 */
static percl_status check_lone_text(percl_source ahead, const percl_schema *expected,
                                    const trial *best, char *separator) {
    enum { IN_NO_TEXT = 0x1F };
    trial whole;
    PERCL_TRY(try_separator(ahead, IN_NO_TEXT, expected, &whole));
    if (whole.one_column || (best->share < 1 && !best->named)) {
        *separator = IN_NO_TEXT;
    }
    return PERCL_OK;
}

static percl_status guess_separator(percl_source ahead, const percl_schema *expected,
                                    char *separator) {
    const char remembered = (char)(expected ? expected->writing.separator : 0);
    /* The earlier separator wins a tie, as commas also occur in numbers. */
    const char order[] = {
        (char)(strchr("\t;|, ", remembered) ? '\t' : remembered), '\t', ';', '|', ',', 0};
    trial best = {.separator = ','}, next;
    for (const char *at = order + (order[0] == '\t'); *at; at++) {
        if (*at == ',' && best.share == 0 && expected && expected->features == 1) {
            PERCL_TRY(try_separator(ahead, '\t', expected, &next));
            if (next.one_column) {
                *separator = '\t';
                return PERCL_OK;
            }
        }
        if (memchr(ahead.bytes, *at, ahead.end)) {
            PERCL_TRY(try_separator(ahead, *at, expected, &next));
            /* If none fits, keep one whose split failed, so that the user sees that failure. */
            best = next.share > best.share || (next.failed && best.share == 0) ? next : best;
        }
    }
    *separator = best.separator;
    if (expected && expected->features == 0 && percl_has_role(expected, PERCL_ROLE_TEXT) &&
        remembered != ' ') {
        return check_lone_text(ahead, expected, &best, separator);
    }
    if (best.share < 0.5 || memchr(ahead.bytes, ' ', ahead.end)) {
        PERCL_TRY(try_separator(ahead, ' ', expected, &next));
        *separator = (char)(spaces_win(&next, &best, remembered) ? ' ' : best.separator);
    }
    return PERCL_OK;
}

/* ---- The decimal mark ---- */

/* The training file's decimal mark, or 0 if this file plainly comes from elsewhere: semicolons go
 * with a decimal comma, and commas with a point. */
static char remembered_mark(const percl_sample *sample, const percl_schema *expected) {
    const percl_writing then = expected ? expected->writing : (percl_writing){0};
    const char separator = sample->records.separator;
    const bool differs = sample->width > 1 && separator != then.separator &&
                         separator == (then.decimal_mark == ',' ? ',' : ';');
    return (char)(differs ? 0 : then.decimal_mark);
}

/* A line of one cell in a wider table is a title or a note, and has no vote. */
static void guess_mark(const percl_sample *sample, percl_sheet *sheet) {
    percl_mark_votes votes = {0};
    for (const percl_record *row = sample->rows; row < sample->rows + sample->count; row++) {
        for (size_t i = 0; row->filled > (sample->width > 1) && i < row->used; i++) {
            percl_vote_on_mark(percl_record_cell(row, i), &votes);
        }
    }
    percl_sheet_choose_notation(sheet, votes, remembered_mark(sample, sheet->expected));
    /* Files with semicolons come from countries where 1.234 can mean 1234. */
    if (sheet->notation.ambiguous && sample->records.separator == ';') {
        sheet->notation.ambiguous = ",.";
    }
}

percl_status percl_sample_read(percl_sample *sample, percl_source *source, percl_sheet *sheet) {
    if (sheet->settings.bad_separator) {
        return PERCL_FAIL(sheet->error, PERCL_ERROR_ARGUMENT,
                          "--separator \"%s\" is not usable; give one character, or comma, "
                          "semicolon, tab or space",
                          percl_quote(sheet->settings.bad_separator).text);
    }
    percl_source ahead;
    char separator = sheet->settings.separator;
    PERCL_TRY(look_ahead(source, &ahead));
    PERCL_TRY(separator ? PERCL_OK : guess_separator(ahead, sheet->expected, &separator));
    PERCL_TRY(split(sample, ahead, separator));
    /* A model stores the separator as JSON, which cannot hold a lone byte above 127. */
    sheet->schema.writing.separator = (char)(separator & 0x80 ? 0 : separator);
    guess_mark(sample, sheet);
    for (size_t row = 0; row < sample->count; row++) {
        if (sample->rows[row].filled > 0) {
            return PERCL_OK;
        }
    }
    return PERCL_BAD_FILE(sheet, "the file has no rows of data");
}

void percl_sample_clear(percl_sample *sample) {
    percl_records_close(&sample->records);
    free(sample->rows);
}

/* ---- Columns that are aligned with spaces ---- */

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
