#include "data/readers/sample.h"

#include "base/error.h"
#include "base/sizes.h"
#include "data/table/cell.h"

#include <string.h>

enum { LEAST_LINES = 32, MOST_CELLS = 1 << 20 };

/* A source of the whole lines that lie ahead. */
static percl_status look_ahead(percl_source *source, percl_source *ahead, percl_error *error) {
    size_t end = 0;
    for (size_t size = PERCL_FIRST_BYTES;; size *= 2) {
        PERCL_TRY(percl_source_peek(source, size, error));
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
    *ahead = (percl_source){.path = source->path,
                            .bytes = source->bytes + source->start,
                            .end = source->ended || end == 0 ? percl_source_ready(source) : end,
                            .ended = true,
                            .line = source->line};
    return PERCL_OK;
}

/* Blank rows and comments say nothing about how a table is written. */
static bool has_a_say(const percl_record *row) {
    return row->filled > 0 && strncmp(row->written, "# ", percl_min(2, row->written_size)) != 0;
}

static bool is_number(const char *text) {
    double value = 0;
    const char *comma = strrchr(text, ',');
    return percl_cell_number(text, '.', &value) ||
           (percl_cell_number(text, ',', &value) && (!comma || comma[1]));
}

size_t percl_count_numbers(const percl_record *row) {
    size_t numbers = 0;
    for (size_t i = row->lead; i < row->used; i++) {
        numbers += is_number(percl_record_cell(row, i));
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
    size_t votes[PERCL_SAMPLE_ROWS], best = 0;
    for (size_t i = 0; i < sample->count; i++) {
        votes[i] = has_a_say(&sample->rows[i]) ? 1 + percl_count_numbers(&sample->rows[i]) : 0;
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
static percl_status split(percl_sample *sample, percl_source ahead, char separator,
                          percl_error *error) {
    percl_records *records = &sample->records;
    percl_records_open(records, &ahead, separator);
    records->keep = true;
    sample->rows = percl_allocate(PERCL_SAMPLE_ROWS, sizeof *sample->rows);
    percl_error problem;
    percl_status status = PERCL_OK;
    while (sample->rows && sample->count < PERCL_SAMPLE_ROWS && records->first < MOST_CELLS &&
           (status = percl_records_next(records, &problem)) == PERCL_OK && records->count > 0) {
        sample->rows[sample->count++] = percl_records_current(records);
    }
    records->source = NULL;
    if (!sample->rows || status == PERCL_ERROR_MEMORY) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    find_width(sample);
    return status == PERCL_OK || sample->count > 0
               ? PERCL_OK
               : PERCL_FAIL(error, status, "%s", problem.message);
}

/* The share of the table's rows that the separator splits alike. The table runs from the first such
 * row to the last. A line above it counts as a tenth of a row, and one below it as less still,
 * unless the table is short beside them. */
static double consistency(const percl_sample *sample) {
    double agreeing = 0, above = 0, inside = 0, below = 0;
    for (const percl_record *row = sample->rows; row < sample->rows + sample->count; row++) {
        if (row->count == sample->width && row->filled > 0) {
            agreeing++;
            inside += below;
            below = 0;
        } else {
            *(agreeing > 0 ? &below : &above) += has_a_say(row);
        }
    }
    /* One line is no table, as where a single column is named "wind speed". */
    const double beyond = agreeing > 1 ? 0.1 * below * below / (below + agreeing) : below;
    return sample->width > 1 && agreeing > 0 ? agreeing / (agreeing + inside + 0.1 * above + beyond)
                                             : 0;
}

/* What splitting at one separator gives. */
typedef struct {
    char separator;
    bool failed;
    double share;    /* its consistency */
    bool clumps;     /* a middle row has a cell of several numbers with spaces between them */
    bool commas;     /* one has a comma that is in no number */
    bool one_column; /* the file could be just the model's only feature */
} trial;

static bool is_clump(const char *cell) {
    return strchr(cell, ' ') && !cell[strspn(cell, "0123456789+-.eE ")] && !is_number(cell) &&
           !percl_cell_is_date(cell);
}

static void describe(const percl_sample *sample, const percl_schema *expected, trial *result) {
    result->share = consistency(sample);
    for (size_t row = 0; row < sample->count; row++) {
        const bool middle = 4 * row + 4 > sample->count && 4 * row <= 3 * sample->count;
        for (size_t i = 0; sample->rows[row].count == sample->width && i < sample->width; i++) {
            const char *cell = percl_sample_cell(sample, row, i);
            result->clumps |= row == sample->count / 2 && is_clump(cell);
            result->commas |= middle && strchr(cell, ',') && !is_number(cell);
        }
    }
    if (!expected || sample->count == 0) {
        return;
    }
    result->share /= sample->width < expected->features ? 4 : 1;
    const char *first = percl_sample_cell(sample, 0, 0);
    result->one_column =
        expected->features == 1 && sample->width == 1 &&
        ((expected->named && percl_names_match(&expected->names, first) != PERCL_NOWHERE) ||
         (expected->writing.decimal_mark == ',' && expected->writing.separator != ',' &&
          is_number(first)));
}

static percl_status try_separator(percl_source ahead, char separator, const percl_schema *expected,
                                  trial *result, percl_error *error) {
    percl_sample sample = {0};
    percl_error problem;
    const percl_status status = split(&sample, ahead, separator, &problem);
    *result = (trial){.separator = separator, .failed = status != PERCL_OK};
    describe(&sample, expected, result);
    percl_sample_clear(&sample);
    return status == PERCL_ERROR_MEMORY ? PERCL_OUT_OF_MEMORY(error) : PERCL_OK;
}

/* Spaces also occur in text, so they win only where the best other separator fails: where it leaves
 * numbers together, as one stray tab does, or is only a decimal comma. */
static bool spaces_win(const trial *spaces, const trial *best, char remembered) {
    if (spaces->share <= 0.5 || best->share < 0.5) {
        return spaces->share > 0.5;
    }
    if (best->separator == ',') {
        return !spaces->commas && spaces->share >= best->share &&
               (best->clumps || spaces->share > best->share || remembered == ' ');
    }
    return best->separator == '\t' && best->clumps && spaces->share >= best->share;
}

static percl_status guess_separator(percl_source ahead, const percl_schema *expected,
                                    char *separator, percl_error *error) {
    const char remembered = (char)(expected ? expected->writing.separator : 0);
    /* The earlier separator wins a tie, as commas also occur in numbers. */
    const char order[] = {
        (char)(strchr("\t;|, ", remembered) ? '\t' : remembered), '\t', ';', '|', ',', 0};
    trial best = {.separator = ','}, next;
    for (const char *at = order + (order[0] == '\t'); *at; at++) {
        if (*at == ',' && best.share == 0 && expected && expected->features == 1) {
            PERCL_TRY(try_separator(ahead, '\t', expected, &next, error));
            if (next.one_column) {
                *separator = '\t';
                return PERCL_OK;
            }
        }
        if (memchr(ahead.bytes, *at, ahead.end)) {
            PERCL_TRY(try_separator(ahead, *at, expected, &next, error));
            /* If none fits, keep one whose split failed, so that the user sees that failure. */
            best = next.share > best.share || (next.failed && best.share == 0) ? next : best;
        }
    }
    *separator = best.separator;
    if (best.share < 0.5 || memchr(ahead.bytes, ' ', ahead.end)) {
        PERCL_TRY(try_separator(ahead, ' ', expected, &next, error));
        *separator = (char)(spaces_win(&next, &best, remembered) ? ' ' : best.separator);
    }
    return PERCL_OK;
}

percl_status percl_sample_read(percl_sample *sample, percl_source *source, char separator,
                               const percl_schema *expected, percl_error *error) {
    percl_source ahead;
    PERCL_TRY(look_ahead(source, &ahead, error));
    PERCL_TRY(separator ? PERCL_OK : guess_separator(ahead, expected, &separator, error));
    return split(sample, ahead, separator, error);
}

void percl_sample_clear(percl_sample *sample) {
    percl_records_close(&sample->records);
    free(sample->rows);
}
