/* Fills a sheet from Arrow streams that lie side by side, so that a table in memory is read by the
 * same rules as a file. */
#include "base/error.h"
#include "base/sizes.h"
#include "encode/fitted.h"
#include "model/model.h"
#include "readers/arrow_column.h"
#include "table/add_row.h"
#include "table/cell.h"
#include "table/dataset.h"
#include "table/roles.h"
#include "table/to_dataset.h"

#include <string.h>

/* One stream, and how far it has been read. */
typedef struct {
    struct ArrowArrayStream *stream;
    struct ArrowSchema schema;
    bool records;        /* its batches are structs of columns, and not one column */
    size_t first, width; /* its columns in the table */
    struct ArrowArray batch;
    size_t row; /* in the batch */
    bool ended;
} part;

typedef struct {
    percl_data_settings settings;
    percl_sheet sheet;
    part *parts;
    size_t part_count, width;
    percl_arrow_column *columns;
    const char **texts; /* the columns' names, and later each row's cells */
    double *numbers;
} table;

static percl_status stream_failed(const table *t, struct ArrowArrayStream *stream,
                                  percl_error *error) {
    const char *cause = stream->get_last_error ? stream->get_last_error(stream) : NULL;
    return PERCL_FAIL(error, PERCL_ERROR_DATA, "%s: its source failed: %s", t->sheet.path,
                      cause ? cause : "no cause was given");
}

static const struct ArrowSchema *schema_of(const part *p, size_t index) {
    return p->records ? p->schema.children[index] : &p->schema;
}

static const struct ArrowArray *array_of(const part *p, size_t index) {
    return p->records ? p->batch.children[index] : &p->batch;
}

/* Where the batch's rows start in its columns. */
static size_t first_row(const part *p) {
    return p->records ? (size_t)p->batch.offset : 0;
}

static percl_status check_batch(const table *t, const part *p, percl_error *error) {
    bool fits = !p->records || ((size_t)p->batch.n_children == p->width && p->batch.offset >= 0);
    for (size_t i = 0; fits && i < p->width; i++) {
        fits = percl_arrow_fits(&t->columns[p->first + i], array_of(p, i)) &&
               (size_t)array_of(p, i)->length >= first_row(p) + (size_t)p->batch.length;
    }
    return fits ? PERCL_OK
                : PERCL_FAIL(error, PERCL_ERROR_DATA,
                             "%s: a batch does not fit its Arrow schema; check what made it",
                             t->sheet.path);
}

/* Moves on to a batch that has a row left, or to the end of the stream. */
static percl_status advance(const table *t, part *p, percl_error *error) {
    while (!p->ended && (!p->batch.release || p->row == (size_t)p->batch.length)) {
        if (p->batch.release) {
            p->batch.release(&p->batch);
        }
        p->row = 0;
        const int code = p->stream->get_next(p->stream, &p->batch);
        if (code || !p->batch.release) {
            p->batch.release = NULL;
            p->ended = true;
            return code ? stream_failed(t, p->stream, error) : PERCL_OK;
        }
        PERCL_TRY(check_batch(t, p, error));
    }
    return PERCL_OK;
}

static percl_status read_schemas(table *t, struct ArrowArrayStream *streams, percl_error *error) {
    for (size_t i = 0; i < t->part_count; i++) {
        part *p = &t->parts[i];
        p->stream = &streams[i];
        if (!p->stream->release) {
            return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "stream %zu was already released", i);
        }
        if (p->stream->get_schema(p->stream, &p->schema)) {
            p->schema.release = NULL;
            return stream_failed(t, p->stream, error);
        }
        p->records = p->schema.format && strcmp(p->schema.format, "+s") == 0;
        p->first = t->width;
        p->width = p->records ? (size_t)p->schema.n_children : 1;
        t->width = percl_plus(t->width, p->width);
    }
    return PERCL_OK;
}

static percl_status begin(table *t, percl_error *error) {
    t->columns = percl_allocate(t->width, sizeof *t->columns);
    t->texts = (const char **)percl_allocate(t->width, sizeof *t->texts);
    t->numbers = percl_allocate(t->width, sizeof *t->numbers);
    if (!t->columns || !t->texts || !t->numbers) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    bool named = false;
    for (const part *p = t->parts; p < t->parts + t->part_count; p++) {
        for (size_t i = 0; i < p->width; i++) {
            const struct ArrowSchema *schema = schema_of(p, i);
            t->columns[p->first + i] = percl_arrow_column_of(schema);
            PERCL_TRY(percl_arrow_text(&t->columns[p->first + i], schema->name,
                                       schema->name ? strlen(schema->name) : 0,
                                       &t->texts[p->first + i], error));
            named |= *t->texts[p->first + i] != '\0';
        }
    }
    return percl_sheet_begin(
        &t->sheet, (percl_file_columns){.width = t->width, .names = named ? t->texts : NULL},
        error);
}

/* Whether the first batch has only digits, as postal codes do. Readers of files take those for
 * numbers, so someone has kept them as text on purpose. */
static bool holds_codes(table *t, const part *p, size_t index) {
    bool codes = false;
    for (size_t row = 0; !p->ended && row < (size_t)p->batch.length; row++) {
        const char *text = NULL;
        double number = 0;
        if (percl_arrow_cell(&t->columns[p->first + index], array_of(p, index), first_row(p) + row,
                             &text, &number, NULL) != PERCL_OK ||
            (text && (!*text || text[strspn(text, "0123456789")]))) {
            return false;
        }
        codes |= text != NULL;
    }
    return codes;
}

/* Settles what the column's type says of its role, where no option or model has. */
static percl_status apply_type(table *t, const part *p, size_t index, percl_error *error) {
    percl_sheet *sheet = &t->sheet;
    const size_t at = p->first + index;
    percl_arrow_column *column = &t->columns[at];
    percl_field *field = &sheet->fields[at];
    const bool open = !field->fixed && field->role == PERCL_ROLE_NUMBER;
    column->truth_as_number = field->fixed && !field->text;
    if (column->type.layout == PERCL_ARROW_OTHER && field->role != PERCL_ROLE_IGNORED) {
        if (!open) {
            return PERCL_BAD_CELL(sheet, 0, at, error,
                                  "its Arrow type \"%s\" is no number, text or date; convert it",
                                  percl_quote(schema_of(p, index)->format).text);
        }
        *field = (percl_field){.role = PERCL_ROLE_IGNORED,
                               .fixed = true,
                               .reason = "its type is no number, text or date"};
        return percl_sheet_notice(sheet, error, "left out \"%s\": %s",
                                  percl_quote(sheet->schema.names.items[at]).text, field->reason);
    }
    if (column->type.dates && field->role == PERCL_ROLE_NUMBER && sheet->expected) {
        return PERCL_BAD_CELL(sheet, 0, at, error,
                              "it holds dates, but training had numbers; convert it to those");
    }
    if (column->type.dates) {
        percl_sheet_expect_seconds(sheet, at);
    } else if (column->index.layout && open) {
        percl_sheet_expect_categories(sheet, at);
    } else if (column->index.layout
                   ? field->role == PERCL_ROLE_TARGET && field->text && field->fixed
                   : open && column->type.layout >= PERCL_ARROW_TEXT && holds_codes(t, p, index)) {
        field->text = field->verbatim = true;
    }
    return PERCL_OK;
}

static percl_status take_row(table *t, part *p, percl_error *error) {
    const bool absent = p->records && percl_arrow_is_null(&p->batch, p->row);
    const size_t row = first_row(p) + p->row++;
    for (size_t i = 0, at = p->first; i < p->width; i++, at++) {
        percl_error cause;
        t->texts[at] = NULL;
        t->numbers[at] = NAN;
        const percl_status status = absent
                                        ? PERCL_OK
                                        : percl_arrow_cell(&t->columns[at], array_of(p, i), row,
                                                           &t->texts[at], &t->numbers[at], &cause);
        if (status != PERCL_OK) {
            percl_sheet_set_message(&t->sheet, t->sheet.line, at, error, "%s", cause.message);
            return status;
        }
    }
    return PERCL_OK;
}

static percl_status read_rows(table *t, percl_error *error) {
    for (;;) {
        size_t ended = 0;
        for (size_t i = 0; i < t->part_count; i++) {
            PERCL_TRY(advance(t, &t->parts[i], error));
            ended += t->parts[i].ended;
        }
        if (ended) {
            return ended == t->part_count
                       ? PERCL_OK
                       : PERCL_FAIL(error, PERCL_ERROR_DATA,
                                    "%s: some columns end after %zu rows, and others go on; give "
                                    "each as many rows",
                                    t->sheet.path, t->sheet.line);
        }
        t->sheet.line++;
        for (size_t i = 0; i < t->part_count; i++) {
            PERCL_TRY(take_row(t, &t->parts[i], error));
        }
        PERCL_TRY(percl_sheet_add_mixed(&t->sheet, t->texts, t->numbers, error));
    }
}

static percl_status fill(table *t, struct ArrowArrayStream *streams, const percl_options *options,
                         percl_error *error) {
    PERCL_TRY(percl_data_settings_parse(options, &t->settings, error));
    PERCL_TRY(percl_sheet_open(&t->sheet, error));
    t->sheet.decimal_mark = t->settings.decimal == PERCL_DECIMAL_COMMA ? ',' : '.';
    PERCL_TRY(read_schemas(t, streams, error));
    PERCL_TRY(begin(t, error));
    for (part *p = t->parts; p < t->parts + t->part_count; p++) {
        PERCL_TRY(advance(t, p, error));
        for (size_t i = 0; i < p->width; i++) {
            PERCL_TRY(apply_type(t, p, i, error));
        }
    }
    return read_rows(t, error);
}

static void close_table(table *t) {
    for (part *p = t->parts; p < t->parts + t->part_count; p++) {
        if (p->batch.release) {
            p->batch.release(&p->batch);
        }
        if (p->schema.release) {
            p->schema.release(&p->schema);
        }
    }
    for (size_t i = 0; t->columns && i < t->width; i++) {
        free(t->columns[i].text);
    }
    percl_sheet_clear(&t->sheet);
    percl_data_settings_clear(&t->settings);
    free(t->parts);
    free(t->columns);
    free((void *)t->texts);
    free(t->numbers);
}

static percl_status read_table(struct ArrowArrayStream *streams, size_t count,
                               const percl_options *options, const percl_schema *expected,
                               bool keep_unlabelled, percl_data **data, percl_error *error) {
    if (!streams || count == 0 || !data) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "a table needs a stream, and data to fill");
    }
    *data = NULL;
    table t = {.sheet = {.path = "the table",
                         .settings = &t.settings,
                         .expected = expected,
                         .keep_unlabelled = keep_unlabelled,
                         .line_is_row = true},
               .parts = percl_allocate(count, sizeof(part)),
               .part_count = count};
    if (!t.parts) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    percl_status status = fill(&t, streams, options, error);
    if (status == PERCL_OK) {
        status = percl_sheet_to_dataset(&t.sheet, data, error);
    }
    close_table(&t);
    return status;
}

percl_status percl_data_from_arrow(struct ArrowArrayStream *streams, size_t count,
                                   const percl_options *options, percl_data **data,
                                   percl_error *error) {
    return read_table(streams, count, options, NULL, false, data, error);
}

percl_status percl_data_from_arrow_like(struct ArrowArrayStream *streams, size_t count,
                                        const percl_options *options, const percl_data *training,
                                        percl_data **data, percl_error *error) {
    if (!training) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "the training data must not be NULL");
    }
    return read_table(streams, count, options, &training->schema, false, data, error);
}

percl_status percl_data_from_arrow_for(struct ArrowArrayStream *streams, size_t count,
                                       const percl_options *options, const percl_model *model,
                                       percl_data **data, percl_error *error) {
    if (!model) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "the model must not be NULL");
    }
    return read_table(streams, count, options, &model->encoder->schema, true, data, error);
}
