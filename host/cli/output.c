#include "output.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <string.h>

enum { MOST_COLUMNS = 24, LONGEST_CELL = 512 };

/* Text from a user's file must not be able to steer the terminal. */
static void blank_controls(char *text, char kept) {
    for (; *text; text++) {
        if (iscntrl((unsigned char)*text) && *text != kept) {
            *text = ' ';
        }
    }
}

static void say(const char *prefix, const char *format, va_list arguments) {
    char text[2 * sizeof(percl_error)];
    vsnprintf(text, sizeof text, format, arguments);
    blank_controls(text, '\n');
    fprintf(stderr, "%s%s\n", prefix, text);
}

void percl_note(const percl_invocation *call, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (!call->quiet) {
        say("", format, arguments);
    }
    va_end(arguments);
}

void percl_warn(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say("percl: ", format, arguments);
    va_end(arguments);
}

void percl_note_handover(const percl_invocation *call, const percl_device *device) {
    if (percl_device_used(device) != percl_device_about(device)) {
        percl_note(call,
                   "Note: this job is too small to gain from %s, so it runs on the CPU; "
                   "--device gpu overrides that",
                   percl_device_about(device)->name);
    }
}

percl_status percl_flush_results(percl_invocation *call) {
    if (fflush(stdout) != 0 || ferror(stdout)) {
        return PERCL_REFUSE(call, PERCL_ERROR_FILE, "cannot write to standard output: %s",
                            strerror(errno));
    }
    return PERCL_OK;
}

void percl_json_set(json_t **object, const char *key, json_t *value) {
    if (json_object_set_new(*object, key, value) != 0) {
        json_decref(*object);
        *object = NULL;
    }
}

void percl_json_append(json_t **array, json_t *value) {
    if (json_array_append_new(*array, value) != 0) {
        json_decref(*array);
        *array = NULL;
    }
}

json_t *percl_json_number(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *percl_json_count(uint64_t count) {
    return json_integer((json_int_t)count);
}

json_t *percl_json_widths(const uint32_t *widths, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        percl_json_append(&list, percl_json_count(widths[i]));
    }
    return list;
}

void percl_json_describe_device(json_t **object, const percl_device_info *info) {
    percl_json_set(object, "device", json_string(info->name));
    percl_json_set(object, "kernels", json_string(info->kernels));
}

void percl_json_add_metrics(json_t **object, const char *rows_key, const percl_metrics *metrics) {
    percl_json_set(object, rows_key, percl_json_count(metrics->rows));
    percl_json_set(object, "loss", percl_json_number(metrics->loss));
    if (isnan(metrics->accuracy)) {
        percl_json_set(object, "rmse", percl_json_number(metrics->rmse));
        percl_json_set(object, "r2", percl_json_number(metrics->r2));
    } else {
        percl_json_set(object, "accuracy", percl_json_number(metrics->accuracy));
    }
}

percl_status percl_print_json(percl_invocation *call, json_t *object) {
    if (!object) {
        return percl_out_of_memory(call);
    }
    const int failed = json_dumpf(object, stdout, JSON_REAL_PRECISION(15));
    json_decref(object);
    putchar('\n');
    return failed && !ferror(stdout) ? percl_out_of_memory(call) : percl_flush_results(call);
}

void percl_table_row(percl_table *table) {
    if (!table->rows) {
        table->rows = json_array();
    }
    table->failed |= json_array_append_new(table->rows, json_array()) != 0;
}

void percl_table_cell(percl_table *table, const char *format, ...) {
    char text[LONGEST_CELL];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    blank_controls(text, '\0');
    json_t *row = json_array_get(table->rows, json_array_size(table->rows) - 1);
    table->failed |= json_array_append_new(row, json_string_nocheck(text)) != 0;
}

void percl_table_headings(percl_table *table, const char *headings) {
    table->has_headings = true;
    percl_table_row(table);
    while (*headings) {
        const size_t length = strcspn(headings, "|");
        percl_table_cell(table, "%.*s", (int)length, headings);
        headings += length + (headings[length] == '|');
    }
}

static const char *cell_at(const percl_table *table, size_t row, size_t column) {
    const char *text = json_string_value(json_array_get(json_array_get(table->rows, row), column));
    return text ? text : "";
}

bool percl_table_is_numeric(const percl_table *table, size_t column) {
    for (size_t row = 1; row < json_array_size(table->rows); row++) {
        const unsigned char first = (unsigned char)cell_at(table, row, column)[0];
        if (first && first != '-' && !isdigit(first)) {
            return false;
        }
    }
    return table->has_headings;
}

/* In UTF-8 characters. */
static int text_width(const char *text) {
    int width = 0;
    for (; *text; text++) {
        width += ((unsigned char)*text & 0xC0) != 0x80;
    }
    return width;
}

percl_status percl_table_print(percl_invocation *call, percl_table *table, FILE *stream) {
    const size_t rows = table->failed ? 0 : json_array_size(table->rows);
    int widths[MOST_COLUMNS] = {0};
    bool numeric[MOST_COLUMNS];
    for (size_t column = 0; column < MOST_COLUMNS; column++) {
        numeric[column] = percl_table_is_numeric(table, column);
        for (size_t row = 0; row < rows; row++) {
            const int width = text_width(cell_at(table, row, column));
            widths[column] = width > widths[column] ? width : widths[column];
        }
    }
    for (size_t row = 0; row < rows; row++) {
        int gap = 0; /* held back, so that no line ends in spaces */
        for (size_t column = 0; column < MOST_COLUMNS; column++) {
            const char *text = cell_at(table, row, column);
            const int padding = widths[column] - text_width(text);
            gap += numeric[column] ? padding : 0;
            if (*text) {
                fprintf(stream, "%*s%s", gap, "", text);
                gap = 0;
            }
            gap += 2 + (numeric[column] ? 0 : padding);
        }
        fputc('\n', stream);
    }
    json_decref(table->rows);
    table->rows = NULL;
    return table->failed ? percl_out_of_memory(call) : PERCL_OK;
}

void percl_write_widths(const uint32_t *widths, size_t count, char *text, size_t size) {
    snprintf(text, size, "none");
    for (size_t i = 0, used = 0; i < count && used < size; i++) {
        used += (size_t)snprintf(text + used, size - used, "%s%u", i ? "," : "", widths[i]);
    }
}

void percl_table_measures(percl_table *table, const percl_metrics *metrics) {
    const bool ordinary = metrics->loss >= 1e-4 && metrics->loss < 1e4;
    percl_table_cell(table, ordinary ? "%.6f" : "%.3g", metrics->loss);
    if (isnan(metrics->accuracy)) {
        percl_table_cell(table, "%#.6g", metrics->rmse);
    } else {
        percl_table_cell(table, "%.2f%%", 100 * metrics->accuracy);
    }
}

void percl_table_metrics(percl_table *table, const char *name, const percl_metrics *metrics) {
    if (!metrics) {
        return;
    }
    const bool regression = isnan(metrics->accuracy);
    if (!table->rows) {
        percl_table_headings(table,
                             regression ? "data|rows|loss|RMSE|R²" : "data|rows|loss|accuracy");
    }
    percl_table_row(table);
    percl_table_cell(table, "%s", name);
    percl_table_cell(table, "%zu", metrics->rows);
    percl_table_measures(table, metrics);
    if (regression) {
        percl_table_cell(table, isfinite(metrics->r2) ? "%.4f" : "-", metrics->r2);
    }
}
