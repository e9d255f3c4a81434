#include "data/readers/csv/records.h"

#include "base/error.h"
#include "base/sizes.h"
#include "data/table/cell.h"

#include <string.h>

static const char no_memory[] = "";
static const char long_cell[] =
    "a cell is longer than the limit of 1 MiB; look for a quote that is not closed";
static const char open_quote[] =
    "a quote opens here and is not closed; close it, or double a quote that is part of the text";

void percl_records_open(percl_records *records, percl_source *source, char separator) {
    *records = (percl_records){.source = source, .separator = separator};
    csv_init(&records->parser, CSV_EMPTY_IS_NULL);
    csv_set_delim(&records->parser, (unsigned char)separator);
    csv_set_blk_size(&records->parser, 1 << 16);
}

void percl_records_close(percl_records *records) {
    csv_free(&records->parser);
    free(records->text);
    free(records->starts);
}

static bool make_room(percl_records *records, size_t length, size_t cells) {
    return PERCL_RESERVE(records->text, records->capacity, records->size + length + 1) &&
           PERCL_RESERVE(records->starts, records->room, records->first + records->count + cells);
}

static void on_cell(void *bytes, size_t length, void *context) {
    percl_records *records = context;
    if (records->problem || (!bytes && records->separator == ' ')) {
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
        memcpy(cell, bytes ? bytes : "", length);
        cell[length] = '\0';
        records->starts[records->first + records->count++] =
            (size_t)(percl_cell_trim(cell, length) - records->text);
        records->size += length + 1;
    }
}

static void on_record(int ending, void *context) {
    (void)ending;
    percl_records *records = context;
    records->complete = records->count > 0;
}

static void parse(percl_records *records, const char *bytes, size_t length) {
    if (!records->problem &&
        csv_parse(&records->parser, bytes, length, on_cell, on_record, records) != length) {
        records->problem = csv_error(&records->parser) == CSV_EPARSE ? open_quote : no_memory;
    }
}

static void parse_line(percl_records *records, const char *line, size_t length) {
    const char *tab = NULL;
    while (records->separator == ' ' && (tab = memchr(line, '\t', length)) != NULL) {
        parse(records, line, (size_t)(tab - line));
        parse(records, " ", 1);
        length -= (size_t)(tab - line) + 1;
        line = tab + 1;
    }
    parse(records, line, length);
    if (!records->problem && csv_get_buffer_size(&records->parser) > 2 * (size_t)PERCL_MOST_CELL) {
        records->problem = long_cell;
    }
}

/* Most lines are a whole record without quotes. Cutting those at their separators gives what libcsv
 * would, in a fraction of its time. False if the line is not such. */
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
        const unsigned char options = CSV_EMPTY_IS_NULL | CSV_STRICT_FINI;
        csv_set_opts(&records->parser, continued || length == 0 ? options | CSV_STRICT : options);
        if (length > 0) {
            parse_line(records, line, length);
            continued |= memchr(line, '"', length) != NULL;
        } else if (csv_fini(&records->parser, on_cell, on_record, records) != 0) {
            records->problem = open_quote;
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
        on_cell((void *)(record->written + cells[i].start),
                percl_min(cells[i].end - cells[i].start, PERCL_MOST_CELL), records);
    }
    record->recut = true;
    end_record(records, record);
    return records->problem != no_memory;
}
