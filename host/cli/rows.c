#include "rows.h"

#include "files.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { CHUNK_VALUES = 1 << 21, MOST_CHUNK_ROWS = 1 << 16 };

typedef struct {
    const percl_row_plan *rows;
    json_t *labels; /* each class as it is written */
    size_t written;
} writer;

static bool is_plain_number(const char *text) {
    char *end = NULL;
    strtod(text, &end);
    return *end == '\0' && text[strspn(text, "+-.0123456789eE")] == '\0';
}

/* Whether a spreadsheet would run the text as a formula. A lone + or - is not one. */
static bool starts_like_formula(const char *text) {
    const char *start = text + strspn(text, " \t\r\n");
    const bool signed_text =
        (*start == '+' || *start == '-') && start[1] && !is_plain_number(start);
    return *start == '=' || *start == '@' || signed_text || *text == '\t' || *text == '\r';
}

/* The caller frees the field. Semicolons and tabs are quoted too, as spreadsheets split at them. */
static char *csv_field(const char *text) {
    const size_t length = strlen(text);
    const bool quoted =
        length == 0 || strpbrk(text, ",;\t\"\r\n") || text[0] == ' ' || text[length - 1] == ' ';
    char *field = calloc(2 * length + 4, 1);
    char *end = field;
    if (!field) {
        return NULL;
    }
    if (quoted) {
        *end++ = '"';
    }
    if (starts_like_formula(text)) {
        *end++ = '\'';
    }
    for (; *text; text++) {
        if (*text == '"') {
            *end++ = '"';
        }
        *end++ = *text;
    }
    *end = quoted ? '"' : '\0';
    return field;
}

/* Appends a text in the form that the output gives it. */
static void append_field(const percl_invocation *call, json_t **fields, const char *text) {
    json_t *string = json_string(text);
    char *field = call->json ? json_dumps(string, JSON_ENCODE_ANY) : csv_field(text);
    percl_json_append(fields, json_string_nocheck(field));
    free(field);
    json_decref(string);
}

static percl_status write_header(const percl_row_plan *rows) {
    json_t *fields = json_array();
    for (size_t i = 0; i < json_array_size(rows->columns); i++) {
        append_field(rows->call, &fields, json_string_value(json_array_get(rows->columns, i)));
    }
    if (!fields) {
        return percl_out_of_memory(rows->call);
    }
    fputs(rows->call->json ? "{\"columns\": [" : "", stdout);
    for (size_t i = 0; i < json_array_size(fields); i++) {
        printf("%s%s", i ? "," : "", json_string_value(json_array_get(fields, i)));
    }
    fputs(rows->call->json ? "], \"data\": [" : "\n", stdout);
    json_decref(fields);
    return PERCL_OK;
}

/* Nine digits read back as the same float. */
static void write_number(float value, bool json) {
    if (json && !isfinite(value)) {
        fputs("null", stdout);
    } else {
        printf("%.9g", (double)value);
    }
}

static void write_row(writer *out, const float *values, const float *probabilities) {
    const percl_row_plan *rows = out->rows;
    const bool json = rows->call->json;
    if (json) {
        fputs(out->written ? ",[" : "[", stdout);
    }
    for (size_t i = 0; i < rows->values + rows->probabilities; i++) {
        const float value = i < rows->values ? values[i] : probabilities[i - rows->values];
        if (i > 0) {
            putchar(',');
        }
        if (i == 0 && rows->is_class && value >= 0 && value < (float)json_array_size(out->labels)) {
            fputs(json_string_value(json_array_get(out->labels, (size_t)value)), stdout);
        } else {
            write_number(value, json);
        }
    }
    putchar(json ? ']' : '\n');
    out->written++;
}

static percl_status write_chunk(writer *out, const percl_data *chunk) {
    const percl_row_plan *rows = out->rows;
    const size_t count = percl_data_about(chunk)->rows;
    float *values = calloc(count + 1, (rows->values + rows->probabilities) * sizeof *values);
    if (!values) {
        return percl_out_of_memory(rows->call);
    }
    float *probabilities = values + count * rows->values;
    percl_status status =
        rows->compute(rows, chunk, values, rows->probabilities ? probabilities : NULL);
    /* The header waits for the first rows, so that an unusable file leaves no output. */
    if (status == PERCL_OK && out->written == 0) {
        percl_note_handover(rows->call, rows->device);
        status = write_header(rows);
    }
    for (size_t i = 0; status == PERCL_OK && i < count; i++) {
        write_row(out, values + i * rows->values, probabilities + i * rows->probabilities);
    }
    free(values);
    return status == PERCL_OK ? percl_flush_results(rows->call) : status;
}

static size_t chunk_rows(const percl_row_plan *rows) {
    const size_t width = percl_model_about(rows->model)->widths[0] + json_array_size(rows->columns);
    const size_t count = CHUNK_VALUES / width + 1;
    return count < MOST_CHUNK_ROWS ? count : MOST_CHUNK_ROWS;
}

static percl_status write_all(writer *out, percl_reader *reader) {
    percl_invocation *call = out->rows->call;
    percl_status status = PERCL_OK;
    for (bool more = true; more && status == PERCL_OK;) {
        percl_data *chunk = NULL;
        status = percl_reader_next(reader, chunk_rows(out->rows), &chunk, &call->error);
        more = chunk != NULL;
        if (more) {
            percl_show_notices(call, chunk);
            status = write_chunk(out, chunk);
        }
        percl_data_free(chunk);
    }
    if (status == PERCL_OK && out->written == 0) {
        status = write_header(out->rows);
    }
    if (status == PERCL_OK && call->json) {
        printf("], \"rows\": %zu}\n", out->written);
    }
    if (status != PERCL_OK && out->written > 0 && !ferror(stdout)) {
        percl_warn("the output is incomplete: it stops after %zu rows", out->written);
    }
    return status;
}

percl_status percl_write_rows(percl_invocation *call, percl_status (*plan)(percl_row_plan *rows)) {
    percl_row_plan rows = {.call = call, .columns = json_array()};
    writer out = {.rows = &rows, .labels = json_array()};
    percl_reader *reader = NULL;
    percl_status status = percl_load_model(call, &rows.model);
    if (status == PERCL_OK) {
        status = plan(&rows);
    }
    for (size_t i = 0; rows.is_class && percl_model_class(rows.model, i); i++) {
        append_field(call, &out.labels, percl_model_class(rows.model, i));
    }
    if (status == PERCL_OK && (!rows.columns || !out.labels)) {
        status = percl_out_of_memory(call);
    }
    if (status == PERCL_OK) {
        status = percl_device_open(call->options, &rows.device, &call->error);
    }
    if (status == PERCL_OK) {
        status =
            percl_reader_open(call->operands[1], call->options, rows.model, &reader, &call->error);
    }
    if (status == PERCL_OK) {
        status = write_all(&out, reader);
    }
    percl_reader_close(reader);
    percl_device_close(rows.device);
    percl_model_free(rows.model);
    json_decref(out.labels);
    json_decref(rows.columns);
    return status;
}
