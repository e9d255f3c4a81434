#include "data/readers/csv/records.h"

#include "base/error.h"
#include "base/sizes.h"
#include "data/table/cell.h"

#include <string.h>

static const char no_memory[] = "";
static const char long_cell[] =
    "a cell is longer than the limit of 1 MiB; look for a quote that is not closed";
static const char open_quote[] = "a quote opens here and is not closed at the end of a cell; close "
                                 "it there, or double a quote that is part of the text";

void percl_records_open(percl_records *records, percl_source *source, char separator) {
    *records = (percl_records){.source = source, .separator = separator};
}

void percl_records_close(percl_records *records) {
    free(records->cell);
    free(records->text);
    free(records->starts);
}

static bool make_room(percl_records *records, size_t length, size_t cells) {
    return PERCL_RESERVE(records->text, records->capacity, records->size + length + 1) &&
           PERCL_RESERVE(records->starts, records->room, records->first + records->count + cells);
}

static void add_cell(percl_records *records, const char *bytes, size_t length) {
    if (records->problem) {
        return;
    }
    if (length > PERCL_MOST_CELL) {
        records->problem = long_cell;
    } else if (records->count == PERCL_MOST_COLUMNS) {
        records->problem = "the row has more than the limit of 250000 columns; use fewer";
    } else if (records->size - records->record_start > PERCL_MOST_LINE) {
        records->problem = "the row is longer than the limit of 16 MiB; check its quotes";
    } else if (!make_room(records, length, 1)) {
        records->problem = no_memory;
    } else {
        char *cell = records->text + records->size;
        memcpy(cell, bytes, length);
        cell[length] = '\0';
        records->starts[records->first + records->count++] =
            (size_t)(percl_cell_trim(cell, length) - records->text);
        records->size += length + 1;
    }
}

/* Ends the cell being read. Between spaces, only a pair of quotes makes an empty cell. */
static void end_cell(percl_records *records, bool ends_record) {
    if (records->separator != ' ' || records->place >= PERCL_IN_PLAIN_CELL) {
        add_cell(records, records->cell_end ? records->cell : "", records->cell_end);
    }
    records->cell_size = records->cell_end = 0;
    records->place = ends_record ? PERCL_BEFORE_RECORD : PERCL_BEFORE_CELL;
    records->complete = ends_record && records->count > 0;
}

/* Takes a byte that does not end a cell. Returns false if it shows a quote to be out of place,
 * which is then kept as text. */
static bool add_byte(percl_records *records, char byte) {
    const bool padding = byte == ' ' || byte == '\t', quote = byte == '"';
    bool proper = true;
    switch (records->place) {
    case PERCL_BEFORE_RECORD:
    case PERCL_BEFORE_CELL:
        if (padding) {
            return true;
        }
        records->place = quote ? PERCL_IN_QUOTED_CELL : PERCL_IN_PLAIN_CELL;
        if (quote) {
            return true;
        }
        break;
    case PERCL_IN_PLAIN_CELL:
        proper = !quote;
        break;
    case PERCL_IN_QUOTED_CELL:
        records->place = quote ? PERCL_AFTER_QUOTE : PERCL_IN_QUOTED_CELL;
        break;
    case PERCL_AFTER_QUOTE:
        if (quote && records->cell[records->cell_size - 1] == '"') { /* two quotes stand for one */
            records->place = PERCL_IN_QUOTED_CELL;
            return true;
        }
        proper = padding;
        records->place = padding || quote ? PERCL_AFTER_QUOTE : PERCL_IN_QUOTED_CELL;
        break;
    }
    records->cell[records->cell_size++] = byte;
    if (!padding) {
        records->cell_end = records->cell_size - (records->place == PERCL_AFTER_QUOTE);
    }
    return proper;
}

/* Reads a line of RFC 4180 text. If `strict`, a quote that is out of place is an error. */
static void parse_line(percl_records *records, const char *line, size_t length, bool strict) {
    if (!PERCL_RESERVE(records->cell, records->cell_capacity, records->cell_size + length)) {
        records->problem = no_memory;
    }
    const char separator = records->separator;
    for (size_t i = 0; i < length && !records->problem; i++) {
        const char byte = (char)(separator == ' ' && line[i] == '\t' ? ' ' : line[i]);
        const bool ending = byte == '\r' || byte == '\n';
        if (records->place == PERCL_IN_QUOTED_CELL || (byte != separator && !ending)) {
            if (!add_byte(records, byte) && strict) {
                records->problem = open_quote;
            }
        } else if (!ending || records->place != PERCL_BEFORE_RECORD) {
            end_cell(records, ending);
        }
    }
    if (!records->problem && records->cell_size > 2 * (size_t)PERCL_MOST_CELL) {
        records->problem = long_cell;
    }
}

/* Most lines are a whole record without quotes. Cutting those at their separators gives what
 * parse_line would, in a fraction of its time. False if the line is not such. */
static bool split_line(percl_records *records, const char *line, size_t length) {
    const char separator = records->separator;
    while (length > 0 && (line[length - 1] == '\n' || line[length - 1] == '\r')) {
        length--;
    }
    if (separator == ' ' || length >= PERCL_MOST_COLUMNS || !memchr(line, separator, length) ||
        memchr(line, '"', length) || !make_room(records, length, length + 2)) {
        return false;
    }
    char *const text = records->text;
    size_t *const starts = records->starts + records->first, count = 1;
    const size_t base = starts[0] = records->size;
    for (size_t i = 0; i < length; i++) {
        starts[count] = base + i + 1;
        count += line[i] == separator;
    }
    starts[count] = base + length + 1;
    memcpy(text + base, line, length);
    for (size_t i = 0; i < count; i++) {
        char *cell = text + starts[i], *end = text + starts[i + 1] - 1;
        *end = '\0';
        if ((signed char)*cell <= ' ' || (signed char)end[-1] <= ' ') {
            starts[i] = (size_t)(percl_cell_trim(cell, (size_t)(end - cell)) - text);
        }
    }
    records->count = count;
    records->size += length + 1;
    return records->complete = true;
}

static void start_record(percl_records *records) {
    records->first = records->keep ? records->first + records->count : 0;
    records->size = records->record_start = records->keep ? records->size : 0;
    records->count = 0;
    records->complete = false;
}

/* Gives a record the cells that were just read, and counts the filled ones. */
static void end_record(const percl_records *records, percl_record *record) {
    size_t filled = 0;
    for (size_t i = 0; i < records->count; i++) {
        filled += records->text[records->starts[records->first + i]] != '\0';
    }
    record->first = records->first;
    record->count = record->used = records->count;
    record->filled = filled;
    while (record->used > 0 && !*percl_record_cell(record, record->used - 1)) {
        record->used--;
    }
    record->lead = 0;
    while (record->lead < record->used && !*percl_record_cell(record, record->lead)) {
        record->lead++;
    }
}

percl_status percl_records_next(percl_records *records, percl_record *record) {
    start_record(records);
    const size_t previous = records->source->line;
    bool continued = false;
    for (size_t length = 1; length > 0 && !records->complete && !records->problem;) {
        char *line = NULL;
        PERCL_TRY(percl_source_line(records->source, &line, &length));
        if (!continued) {
            /* Each of several files that were joined may have had a byte-order mark. */
            const size_t mark = length > 3 && memcmp(line, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
            line += mark;
            length -= mark;
            *record = (percl_record){records, .line = records->source->line, .written = line,
                                     .written_size = length,
                                     .after_blank = records->source->line > previous + 1};
            if (split_line(records, line, length)) {
                break;
            }
        }
        /* A quote within a cell, as in 5'10", is text. But a record that spans several lines must
         * quote strictly, or one stray quote would silently swallow rows. */
        if (length > 0) {
            parse_line(records, line, length, continued);
            continued |= memchr(line, '"', length) != NULL;
        } else if (records->place == PERCL_IN_QUOTED_CELL) {
            records->problem = open_quote;
        } else if (records->place != PERCL_BEFORE_RECORD) {
            end_cell(records, true);
        }
    }
    if (records->problem == no_memory) {
        return PERCL_OUT_OF_MEMORY(records->source->error);
    }
    end_record(records, record);
    return records->problem ? PERCL_BAD_LINE(records->source, record->line, "%s", records->problem)
                            : PERCL_OK;
}

bool percl_records_recut(percl_records *records, percl_record *record, const percl_text_span *cells,
                         size_t count) {
    start_record(records);
    records->problem = NULL;
    for (size_t i = 0; i < count; i++) {
        add_cell(records, record->written + cells[i].start,
                 percl_min(cells[i].end - cells[i].start, PERCL_MOST_CELL));
    }
    record->recut = true;
    end_record(records, record);
    return records->problem != no_memory;
}
