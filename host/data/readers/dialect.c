#include "data/readers/dialect.h"

#include "base/error.h"
#include "data/table/cell.h"

typedef struct {
    percl_sample sample;
    percl_sheet *sheet;
    percl_dialect *dialect;
} guess;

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

/* A line of one cell in a wider table is a title or a note, and has no vote. */
static void guess_mark(guess *g) {
    const percl_sample *sample = &g->sample;
    percl_mark_votes votes = {0};
    for (size_t row = 0; row < sample->count; row++) {
        for (size_t i = 0;
             sample->rows[row].filled > (sample->width > 1) && i < sample->rows[row].used; i++) {
            percl_vote_on_mark(percl_sample_cell(sample, row, i), &votes);
        }
    }
    percl_sheet_choose_notation(g->sheet, votes, remembered_mark(g));
    /* Files with semicolons come from countries where 1.234 can mean 1234. */
    if (g->sheet->notation.ambiguous && g->dialect->separator == ';') {
        g->sheet->notation.ambiguous = ",.";
    }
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
    return percl_find_table_start(&g->sample, g->sheet, &g->dialect->shape, &g->dialect->start,
                                  error);
}

percl_status percl_guess_dialect(percl_source *source, percl_sheet *sheet, percl_dialect *dialect,
                                 percl_error *error) {
    const percl_data_settings *settings = &sheet->settings;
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
