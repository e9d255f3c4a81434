#include "row_writer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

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

/* Semicolons and tabs are quoted too, as spreadsheets split at them. */
char *percl_csv_field(const char *text) {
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

/* A text in the form that the output gives it, for the caller to free. */
static char *field_of(percl_row_writer *writer, const char *text) {
    json_t *string = writer->json ? json_string(text) : NULL;
    char *field = writer->json ? json_dumps(string, JSON_ENCODE_ANY) : percl_csv_field(text);
    json_decref(string);
    writer->failed |= !field;
    return field;
}

static void add_cell(percl_row_writer *writer, const char *field) {
    if (writer->cells++ > 0) {
        fputc(',', writer->out);
    } else if (writer->json) {
        fputs(writer->rows ? ",[" : "[", writer->out);
    }
    fputs(field ? field : "", writer->out);
}

static void add_text(percl_row_writer *writer, const char *text) {
    char *field = field_of(writer, text);
    add_cell(writer, field);
    free(field);
}

static void check_kept_name(const percl_invocation *call, const char *name, const json_t *columns) {
    for (size_t i = 0; i < json_array_size(columns); i++) {
        if (strcmp(json_string_value(json_array_get(columns, i)), name) == 0) {
            percl_notice(call,
                         "two columns of the output are called \"%s\"; the first is the kept one",
                         name);
        }
    }
}

void percl_rows_begin(percl_row_writer *writer, const percl_model *model, const percl_data *data,
                      const json_t *columns) {
    writer->labels = json_array();
    for (size_t i = 0; percl_model_class(model, i); i++) {
        char *field = field_of(writer, percl_model_class(model, i));
        percl_json_append(&writer->labels, json_string_nocheck(field));
        free(field);
    }
    writer->failed |= !writer->labels || !columns;
    fputs(writer->json ? "{\"columns\": " : "", writer->out);
    for (size_t i = 0; data && percl_data_kept_name(data, i); i++) {
        check_kept_name(writer->call, percl_data_kept_name(data, i), columns);
        add_text(writer, percl_data_kept_name(data, i));
    }
    for (size_t i = 0; i < json_array_size(columns); i++) {
        add_text(writer, json_string_value(json_array_get(columns, i)));
    }
    fputs(writer->json ? "], \"data\": [" : "\n", writer->out);
    writer->cells = 0;
}

void percl_row_add_kept(percl_row_writer *writer, const percl_data *data, size_t row) {
    const char *text = NULL;
    for (size_t i = 0; (text = percl_data_kept_cell(data, row, i)); i++) {
        if (!writer->json && !writer->guarded && starts_like_formula(text)) {
            writer->guarded = true;
            percl_notice(writer->call,
                         "cells of \"%s\" that a spreadsheet would run as formulas get a leading '",
                         percl_data_kept_name(data, i));
        }
        if (*text || writer->json) {
            add_text(writer, text);
        } else {
            add_cell(writer, "");
        }
    }
}

void percl_row_add_class(percl_row_writer *writer, double index) {
    add_cell(writer, json_string_value(json_array_get(writer->labels, (size_t)index)));
}

/* Nine digits read back as the same float, and seventeen as the same double. */
void percl_row_add_number(percl_row_writer *writer, double value) {
    char text[32] = "null";
    if (isfinite(value) || !writer->json) {
        snprintf(text, sizeof text, "%.*g", value == (float)value && fabs(value) < 1e9 ? 9 : 17,
                 value);
    }
    add_cell(writer, text);
}

void percl_row_add_numbers(percl_row_writer *writer, const double *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        percl_row_add_number(writer, values[i]);
    }
}

void percl_row_add_count(percl_row_writer *writer, size_t count) {
    add_cell(writer, "");
    fprintf(writer->out, "%zu", count);
}

void percl_row_end(percl_row_writer *writer) {
    fputc(writer->json ? ']' : '\n', writer->out);
    writer->rows++;
    writer->cells = 0;
}

percl_status percl_rows_end(percl_row_writer *writer, percl_status status) {
    json_decref(writer->labels);
    if (status == PERCL_OK && writer->failed) {
        return percl_out_of_memory(writer->call);
    }
    if (status == PERCL_OK && writer->json) {
        fprintf(writer->out, "], \"rows\": %zu}\n", writer->rows);
    }
    return status;
}

size_t percl_name_targets(const percl_model *model, json_t **columns) {
    const size_t count = percl_model_about(model)->targets;
    for (size_t i = 0; i < count; i++) {
        percl_json_append(columns,
                          count == 1 ? json_string("prediction")
                                     : json_sprintf("prediction_%s", percl_model_target(model, i)));
    }
    return count;
}

/* Readers of the output go by name, so a name that is `taken` gets a number. */
static json_t *fresh_name(json_t *taken, const char *wanted) {
    json_t *name = json_string(wanted);
    for (size_t number = 2; name && json_object_get(taken, json_string_value(name)); number++) {
        json_decref(name);
        name = json_sprintf("%s (%zu)", wanted, number);
    }
    if (json_object_set_new(taken, json_string_value(name), json_true()) != 0) {
        json_decref(name);
        return NULL;
    }
    return name;
}

size_t percl_name_scores(const percl_model *model, json_t **columns) {
    const percl_model_info *info = percl_model_about(model);
    const size_t count = info->task == PERCL_TASK_REGRESSION ? info->quantiles
                         : info->classes                     ? info->classes
                                                             : info->targets;
    json_t *taken = json_object();
    for (size_t i = 0; i < json_array_size(*columns); i++) {
        percl_json_set(&taken, json_string_value(json_array_get(*columns, i)), json_true());
    }
    for (size_t i = 0; i < count; i++) {
        percl_json_append(columns, info->quantiles ? json_sprintf("%.15g", info->quantile_levels[i])
                                   : info->classes
                                       ? fresh_name(taken, percl_model_class(model, i))
                                       : fresh_name(taken, percl_model_target(model, i)));
    }
    json_decref(taken);
    return count;
}
