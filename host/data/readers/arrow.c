/* A table in memory is read by the same rules as a file, and its types settle what they can. */
#include "data/readers/arrow.h"

#include "base/arena.h"
#include "data/readers/arrow_column.h"
#include "data/readers/reader.h"
#include "data/table/cell.h"
#include "data/table/dataset.h"

#include <string.h>

/* A row of a stream. Zeroed, it is the first. */
typedef struct {
    size_t batch, row;
} cursor;

/* One stream. Its batches are fetched when they are needed. Guesses look as far ahead as they must,
 * so they do not depend on where a batch happens to end. */
typedef struct percl_arrow_part {
    struct ArrowArrayStream *stream;
    struct ArrowSchema schema;
    bool records;               /* its batches are structs of columns, and not one column */
    size_t first, width;        /* its columns in the table */
    struct ArrowArray *batches; /* none is empty */
    size_t batch_count, batch_room;
    bool ended;  /* the stream has no further batch */
    cursor next; /* the batches before it have been released */
} part;

typedef percl_arrow_table table;

static percl_status stream_failed(const table *t, struct ArrowArrayStream *stream) {
    const char *cause = stream->get_last_error ? stream->get_last_error(stream) : NULL;
    return PERCL_BAD_FILE(t->sheet, "its source failed: %s", cause ? cause : "no cause was given");
}

static percl_arrow_hint hint_of(const table *t, size_t column) {
    return t->hints ? t->hints[column] : (percl_arrow_hint){0};
}

static const struct ArrowSchema *schema_of(const part *p, size_t index) {
    return p->records ? p->schema.children[index] : &p->schema;
}

static const struct ArrowArray *array_of(const part *p, const struct ArrowArray *batch,
                                         size_t index) {
    return p->records ? batch->children[index] : batch;
}

/* Where the batch's rows start in its columns. */
static size_t first_row(const part *p, const struct ArrowArray *batch) {
    return p->records ? (size_t)batch->offset : 0;
}

static percl_status check_batch(const table *t, const part *p, const struct ArrowArray *batch) {
    bool fits = !p->records || ((size_t)batch->n_children == p->width && batch->offset >= 0);
    for (size_t i = 0; fits && i < p->width; i++) {
        const struct ArrowArray *array = array_of(p, batch, i);
        fits = percl_arrow_fits(&t->columns[p->first + i], array) &&
               (size_t)array->length >= first_row(p, batch) + (size_t)batch->length;
    }
    return fits && batch->length >= 0
               ? PERCL_OK
               : PERCL_BAD_FILE(t->sheet,
                                "a batch does not fit its Arrow schema; check what made it");
}

/* Fetches the cursor's batch, unless it is there or the stream ends before it. */
static percl_status fetch(const table *t, part *p, cursor at) {
    while (at.batch >= p->batch_count && !p->ended) {
        if (!PERCL_RESERVE(p->batches, p->batch_room, p->batch_count + 1)) {
            return PERCL_OUT_OF_MEMORY(t->sheet->error);
        }
        struct ArrowArray *batch = &p->batches[p->batch_count];
        if (p->stream->get_next(p->stream, batch)) {
            return stream_failed(t, p->stream);
        }
        if (!batch->release) {
            p->ended = true;
        } else if (batch->length == 0) {
            batch->release(batch);
        } else {
            p->batch_count++;
            PERCL_TRY(check_batch(t, p, batch));
        }
    }
    return PERCL_OK;
}

bool percl_is_pandas_index(const json_t *pandas, const char *name) {
    const json_t *names = json_object_get(pandas, "index_columns");
    for (size_t i = 0; name && i < json_array_size(names); i++) {
        const char *listed = json_string_value(json_array_get(names, i));
        if (listed && strcmp(listed, name) == 0) {
            return true;
        }
    }
    return false;
}

static percl_status find_indexes(const table *t, const part *p, bool *indexes) {
    size_t size = 0;
    const char *text = percl_arrow_metadata(&p->schema, "pandas", &size);
    json_auto_t *pandas = NULL;
    if (text && percl_parse_json(text, size, &pandas, NULL) == PERCL_ERROR_MEMORY) {
        return PERCL_OUT_OF_MEMORY(t->sheet->error);
    }
    for (size_t i = 0; i < p->width; i++) {
        indexes[p->first + i] =
            hint_of(t, p->first + i).index || percl_is_pandas_index(pandas, schema_of(p, i)->name);
    }
    return PERCL_OK;
}

static percl_status read_schemas(table *t, struct ArrowArrayStream *streams) {
    for (size_t i = 0; i < t->part_count; i++) {
        part *p = &t->parts[i];
        p->stream = &streams[i];
        if (!p->stream->release) {
            return PERCL_FAIL(t->sheet->error, PERCL_ERROR_ARGUMENT,
                              "stream %zu was already released", i);
        }
        if (p->stream->get_schema(p->stream, &p->schema)) {
            p->schema.release = NULL;
            return stream_failed(t, p->stream);
        }
        p->records = p->schema.format && strcmp(p->schema.format, "+s") == 0;
        p->first = t->width;
        p->width = p->records ? (size_t)p->schema.n_children : 1;
        t->width = percl_plus(t->width, p->width);
    }
    return PERCL_OK;
}

static percl_arrow_column column_of(const struct ArrowSchema *schema, percl_arrow_hint hint) {
    percl_arrow_column column = percl_arrow_column_of(schema);
    if (hint.ticks != 0 && column.type.layout == PERCL_ARROW_SIGNED && !column.type.time) {
        column.type.divisor = hint.ticks;
        column.type.time = PERCL_ARROW_SPAN;
    }
    return column;
}

static percl_status begin(table *t) {
    const char **names = NULL;
    bool *indexes = NULL, named = false;
    PERCL_TRY_ALLOCATE(&t->sheet->arena, t->columns, t->width, t->sheet->error);
    PERCL_TRY_ALLOCATE(&t->sheet->arena, names, t->width, t->sheet->error);
    PERCL_TRY_ALLOCATE(&t->sheet->arena, indexes, t->width, t->sheet->error);
    for (const part *p = t->parts; p < t->parts + t->part_count; p++) {
        PERCL_TRY(t->sheet->expected ? PERCL_OK : find_indexes(t, p, indexes));
        for (size_t i = 0; i < p->width; i++) {
            const size_t at = p->first + i;
            const percl_arrow_hint hint = hint_of(t, at);
            const char *name = hint.name ? hint.name : schema_of(p, i)->name;
            t->columns[at] = column_of(schema_of(p, i), hint);
            PERCL_TRY(percl_arrow_text(&t->columns[at], name, name ? strlen(name) : 0, &names[at],
                                       t->sheet->error));
            named |= *names[at] != '\0';
        }
    }
    return percl_sheet_begin(
        t->sheet,
        (percl_file_columns){.width = t->width, .names = named ? names : NULL, .indexes = indexes});
}

/* Puts a cell into the sheet's next row. A failure's message has only the cause. */
static percl_status read_cell(table *t, const part *p, size_t index, cursor at) {
    const struct ArrowArray *batch = &p->batches[at.batch];
    const size_t column = p->first + index;
    t->sheet->row_texts[column] = NULL;
    t->sheet->row_numbers[column] = NAN;
    return p->records && percl_arrow_is_null(batch, at.row)
               ? PERCL_OK
               : percl_arrow_cell(&t->columns[column], array_of(p, batch, index),
                                  first_row(p, batch) + at.row, &t->sheet->row_texts[column],
                                  &t->sheet->row_numbers[column], t->sheet->error);
}

static cursor after(const part *p, cursor at) {
    return at.row + 1 < (size_t)p->batches[at.batch].length ? (cursor){at.batch, at.row + 1}
                                                            : (cursor){at.batch + 1, 0};
}

/* Finds whether a column of text has only digits, as postal codes do. A data frame would have made
 * them numbers when it read them, so its user has kept them as text on purpose.
 *
 * Other numbers that are held as text show their decimal mark as those of a file do, so the first
 * rows add to the table's votes. */
static percl_status survey_texts(table *t, part *p, size_t index, bool *only_codes) {
    const bool open =
        !t->sheet->fields[p->first + index].fixed && !hint_of(t, p->first + index).untyped;
    size_t rows = 0, codes = 0, others = 0;
    for (cursor at = {0}; rows < PERCL_VOTING_ROWS || (open && !others);
         at = after(p, at), rows++) {
        PERCL_TRY(fetch(t, p, at));
        if (at.batch == p->batch_count || read_cell(t, p, index, at) != PERCL_OK) {
            break;
        }
        const char *text = t->sheet->row_texts[p->first + index];
        if (text) {
            *(*text && !text[strspn(text, "0123456789")] ? &codes : &others) += 1;
            percl_vote_on_mark(rows < PERCL_VOTING_ROWS ? text : "", &t->votes);
        }
    }
    *only_codes = open && codes && !others;
    return PERCL_OK;
}

/* Settles what the column's type says of its role, where no option or model has. */
static percl_status apply_type(table *t, part *p, size_t index) {
    percl_sheet *sheet = t->sheet;
    const size_t at = p->first + index;
    percl_arrow_column *column = &t->columns[at];
    percl_field *field = &sheet->fields[at];
    const bool open = !field->fixed && field->meaning.role == PERCL_ROLE_NUMBER;
    column->truth_as_number = field->fixed && !field->text;
    if (column->type.layout == PERCL_ARROW_OTHER && field->meaning.role != PERCL_ROLE_IGNORED) {
        if (!open) {
            return PERCL_BAD_CELL(sheet, 0, at,
                                  "its Arrow type \"%s\" is no number, text or date; convert it",
                                  percl_quote(schema_of(p, index)->format).text);
        }
        percl_sheet_leave_out(sheet, at, "its type is no number, text or date", NULL);
        return PERCL_OK;
    }
    const percl_arrow_time time = column->type.time;
    if (time >= PERCL_ARROW_LOCAL_TIME && field->meaning.role == PERCL_ROLE_NUMBER &&
        (sheet->expected || field->trained)) {
        return PERCL_BAD_CELL(sheet, 0, at,
                              "it holds dates, but training had numbers; convert it to those");
    }
    if (time >= PERCL_ARROW_LOCAL_TIME || (time && field->meaning.role == PERCL_ROLE_DATE)) {
        column->date_as_text = field->meaning.role == PERCL_ROLE_CATEGORY;
        return percl_sheet_expect_seconds(
            sheet, at, time == PERCL_ARROW_ZONED_TIME ? PERCL_ZONE_UTC : PERCL_ZONE_NONE);
    }
    if (time && !sheet->expected && !field->text) {
        memcpy(field->meaning.unit, PERCL_SECONDS, sizeof PERCL_SECONDS);
    }
    const bool texts = column->type.layout >= PERCL_ARROW_TEXT;
    const bool dictionary = column->index.layout || (texts && hint_of(t, at).categories);
    const bool categories = open && (dictionary || column->type.layout == PERCL_ARROW_BAND);
    bool codes = false;
    if (!categories && texts && field->meaning.role == PERCL_ROLE_NUMBER) {
        PERCL_TRY(survey_texts(t, p, index, &codes));
    }
    if (categories) {
        percl_sheet_expect_categories(sheet, at);
    } else if (dictionary ? field->text && field->fixed && !field->trained : codes) {
        field->text = field->verbatim = true;
    }
    return PERCL_OK;
}

static percl_status take_row(table *t, part *p) {
    for (size_t i = 0; i < p->width; i++) {
        const percl_status status = read_cell(t, p, i, p->next);
        if (status != PERCL_OK) {
            return percl_sheet_locate(t->sheet, t->sheet->line, p->first + i, status);
        }
    }
    struct ArrowArray *batch = &p->batches[p->next.batch];
    p->next = after(p, p->next);
    if (p->next.row == 0) { /* the texts are copies */
        batch->release(batch);
    }
    if (p->next.batch == p->batch_count) { /* all are released, so the list can start again */
        p->next.batch = p->batch_count = 0;
    }
    return PERCL_OK;
}

percl_status percl_arrow_open(table *t, struct ArrowArrayStream *streams, size_t count) {
    t->sheet->line_is_row = true;
    PERCL_TRY_ALLOCATE(&t->sheet->arena, t->parts, count, t->sheet->error);
    t->part_count = count;
    PERCL_TRY(read_schemas(t, streams));
    PERCL_TRY(begin(t));
    for (part *p = t->parts; p < t->parts + t->part_count; p++) {
        for (size_t i = 0; i < p->width; i++) {
            PERCL_TRY(apply_type(t, p, i));
        }
    }
    const percl_schema *expected = t->sheet->expected;
    percl_sheet_choose_notation(t->sheet, t->votes,
                                (char)(expected ? expected->writing.decimal_mark : 0));
    return PERCL_OK;
}

percl_status percl_arrow_next(table *t, bool *ended) {
    size_t with_row = 0;
    for (part *p = t->parts; p < t->parts + t->part_count; p++) {
        PERCL_TRY(fetch(t, p, p->next));
        with_row += p->next.batch < p->batch_count;
    }
    *ended = with_row == 0;
    if (*ended) {
        return PERCL_OK;
    }
    if (with_row < t->part_count) {
        return PERCL_BAD_FILE(
            t->sheet, "some columns end after %zu rows, and others go on; give each as many rows",
            t->sheet->line);
    }
    t->sheet->line++;
    for (size_t i = 0; i < t->part_count; i++) {
        PERCL_TRY(take_row(t, &t->parts[i]));
    }
    return percl_sheet_add_row(t->sheet);
}

void percl_arrow_close(table *t) {
    for (part *p = t->parts; p && p < t->parts + t->part_count; p++) {
        for (size_t b = p->next.batch; b < p->batch_count; b++) {
            p->batches[b].release(&p->batches[b]);
        }
        free(p->batches);
        if (p->schema.release) {
            p->schema.release(&p->schema);
        }
    }
    for (size_t i = 0; t->columns && i < t->width; i++) {
        free(t->columns[i].text);
    }
}

percl_status percl_read_arrow(struct ArrowArrayStream *streams, size_t count, percl_reading how,
                              percl_data **data, percl_error *error) {
    if (!streams || count == 0 || !data) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "a table needs a stream, and data to fill");
    }
    *data = NULL;
    PERCL_CLEARED_BY(percl_sheet_clear) percl_sheet sheet = {.path = "the table", .error = error};
    PERCL_CLEARED_BY(percl_arrow_close) table t = {.sheet = &sheet};
    PERCL_TRY(percl_sheet_open(&sheet, how));
    PERCL_TRY(percl_arrow_open(&t, streams, count));
    for (bool ended = false; !ended;) {
        PERCL_TRY(percl_arrow_next(&t, &ended));
    }
    return percl_sheet_to_dataset(&sheet, data);
}
