#include "readers/sample.h"

#include "base/error.h"
#include "base/sizes.h"

#include <string.h>

enum { LEAST_BYTES = 1 << 18, LEAST_LINES = 32, MOST_CELLS = 1 << 20 };

/* A source of the whole lines that lie ahead. */
static percl_status look_ahead(percl_source *source, percl_source *ahead, percl_error *error) {
    size_t end = 0;
    for (size_t size = LEAST_BYTES;; size *= 2) {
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

static void find_width(percl_sample *sample) {
    for (size_t i = 0; i < sample->count && 2 * sample->agreeing <= sample->count; i++) {
        const size_t width = sample->rows[i].count;
        size_t agreeing = 0;
        for (size_t j = i; j < sample->count; j++) {
            agreeing += sample->rows[j].count == width && sample->rows[j].filled > 0;
        }
        /* Titles and notes have one cell, and there may be more of them than rows. */
        const bool better = (width > 1) == (sample->width > 1) ? agreeing > sample->agreeing
                                                               : width > 1 && agreeing > 1;
        if (better || sample->width == 0) {
            sample->width = width;
            sample->agreeing = agreeing;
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
        percl_sample_row *row = &sample->rows[sample->count++];
        *row = (percl_sample_row){records->first, records->count, 0, 0, records->line};
        for (size_t i = 0; i < row->count; i++) {
            if (*percl_records_cell(records, row->first + i)) {
                row->filled++;
                row->used = i + 1;
            }
        }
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

/* The share of rows that the separator splits alike, leaving aside lines at the top that it does
 * not split at all. */
static double consistency(const percl_sample *sample) {
    size_t titles = 0;
    while (titles < sample->count && sample->rows[titles].count == 1) {
        titles++;
    }
    size_t rows = 0;
    for (size_t i = titles; i < sample->count; i++) {
        rows += sample->rows[i].filled > 0;
    }
    return sample->width > 1 && rows > 0
               ? (double)sample->agreeing / ((double)rows + 0.1 * (double)titles)
               : 0;
}

percl_status percl_sample_read(percl_sample *sample, percl_source *source, char separator,
                               percl_error *error) {
    percl_source ahead;
    PERCL_TRY(look_ahead(source, &ahead, error));
    if (separator) {
        return split(sample, ahead, separator, error);
    }
    /* The earlier separator wins a tie, as commas also occur in numbers and spaces in text. */
    double best = 0;
    separator = ',';
    for (const char *next = "\t;|, "; *next && !(*next == ' ' && best >= 0.5); next++) {
        if (!memchr(ahead.bytes, *next, ahead.end) && *next != ' ') {
            continue;
        }
        percl_sample trial = {0};
        percl_error problem;
        const percl_status status = split(&trial, ahead, *next, &problem);
        const double share = consistency(&trial);
        percl_sample_clear(&trial);
        if (status == PERCL_ERROR_MEMORY) {
            return PERCL_OUT_OF_MEMORY(error);
        }
        /* If no separator fits, keep one whose split failed, so that the user sees that failure. */
        if (*next == ' ' ? share > 0.5 : share > best || (status != PERCL_OK && best == 0)) {
            best = share;
            separator = *next;
        }
    }
    return split(sample, ahead, separator, error);
}

void percl_sample_clear(percl_sample *sample) {
    percl_records_close(&sample->records);
    free(sample->rows);
}
