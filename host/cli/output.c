#include "output.h"

#include "base/os/clock.h"
#include "base/os/console.h"
#include "base/text.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_COLUMNS = 24, LINE_WIDTH = 100 };
enum { LISTED_COLUMNS = 30, LISTED_NOTICES = 12, MOST_NOTICES = 100000 };

static void say(const char *prefix, const char *format, va_list arguments) {
    char text[2 * sizeof(percl_error)];
    vsnprintf(text, sizeof text, format, arguments);
    percl_blank_controls(text, '\n');
    fprintf(stderr, "%s%s\n", prefix, text);
    fflush(stderr);
}

void percl_note(const percl_invocation *call, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (!call->quiet) {
        say("", format, arguments);
    }
    va_end(arguments);
}

/* Whether a notice has not been shown yet. The chunks of a stream, for one, repeat theirs. */
static bool is_new_notice(const percl_invocation *call, const char *text) {
    return !json_object_get(call->notices, text) &&
           json_object_size(call->notices) < MOST_NOTICES &&
           json_object_set_new_nocheck(call->notices, text, json_true()) == 0;
}

void percl_notice(const percl_invocation *call, const char *format, ...) {
    char text[sizeof(percl_error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (is_new_notice(call, text)) {
        percl_note(call, "Note: %s", text);
    }
}

void percl_warn(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say("percl: ", format, arguments);
    va_end(arguments);
}

void percl_show_error(percl_invocation *call) {
    if (call->error.message[0]) {
        percl_warn("%s", call->error.message);
        call->error.message[0] = '\0';
    }
}

void percl_show_notices(const percl_invocation *call, const percl_data *data) {
    const char *notice = NULL;
    size_t fresh = 0;
    for (size_t i = 0; (notice = percl_data_notice(data, i)); i++) {
        if (is_new_notice(call, notice) && fresh++ < LISTED_NOTICES) {
            percl_note(call, "Note: %s", notice);
        }
    }
    if (fresh > LISTED_NOTICES) {
        percl_note(call, "Note: and %zu more", fresh - LISTED_NOTICES);
    }
}

void percl_describe_data(percl_invocation *call) {
    if (!call->quiet) {
        const char *path = call->operands[0];
        percl_note(call, "%s: %s", strcmp(path, "-") == 0 ? "standard input" : path,
                   percl_task_text(call->data).text);
        percl_print_table(call, percl_columns_table(call->data, LISTED_COLUMNS), stderr);
        percl_show_notices(call, call->data);
    }
}

percl_status percl_load_model(percl_invocation *call) {
    PERCL_TRY(percl_model_load(call->operands[0], &call->model, &call->error));
    const percl_model_info *info = percl_model_about(call->model);
    if (info->bare) {
        percl_notice(call,
                     "%s has only weights, so %s hidden layers, the %s loss and no scaling are "
                     "assumed",
                     call->operands[0], info->activation, info->loss);
    }
    return PERCL_OK;
}

bool percl_progress_is_due(const percl_invocation *call, percl_progress_line *line, bool news) {
    const double now = percl_now();
    line->began = line->began == 0 ? now : line->began;
    return !call->quiet && now >= line->next &&
           (news || now - line->began > 1 || percl_terminal_width() > 0);
}

void percl_show_progress(percl_progress_line *line, percl_phrase text) {
    const int width = percl_terminal_width();
    const double now = percl_now();
    if (width > 0) {
        /* The line is cut to fit, since one that wraps cannot be redrawn. Spaces cover the rest of
         * the last one, as not every console on Windows knows the escape code for that. */
        const int covered = line->shown < width ? line->shown : width - 1;
        line->shown = fprintf(stderr, "\r%-*.*s", covered, width - 1, text.text) - 1;
        line->next = now + 0.1;
    } else {
        /* The gaps grow, so that a log stays short however long the run is. */
        fprintf(stderr, "%s\n", text.text);
        line->next = now + fmin(fmax(1, (now - line->began) / 2), 600);
    }
    fflush(stderr);
}

void percl_clear_progress(percl_progress_line *line) {
    const int width = percl_terminal_width();
    if (line->shown > 0 && width > 0) {
        fprintf(stderr, "\r%*s\r", width - 1, "");
        fflush(stderr);
    }
    line->shown = 0;
}

void percl_append_duration(percl_phrase *text, double seconds) {
    if (seconds < 100) {
        percl_append(text, "%.0f s", ceil(seconds));
    } else if (seconds < 6000) {
        percl_append(text, "%.0f min", seconds / 60);
    } else {
        percl_append(text, "%.1f h", seconds / 3600);
    }
}

void percl_print_paragraph(const char *text, int column, int indent) {
    for (const char *word = text; *word;) {
        const int length = (int)strcspn(word, " ");
        if (word > text) {
            column = column + length < LINE_WIDTH ? column + 1 : 0;
            putchar(column ? ' ' : '\n');
        }
        column += printf("%*s", column < indent ? indent - column : 0, "");
        for (int i = 0; i < length; i++, column++) {
            putchar(percl_is_control(word[i]) ? ' ' : word[i]);
        }
        word += length + (word[length] == ' ');
    }
    putchar('\n');
}

void percl_print(const percl_invocation *call, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (!call->json) {
        vprintf(format, arguments);
    }
    va_end(arguments);
}

void percl_print_caption(const percl_invocation *call, percl_phrase caption) {
    if (!call->json && caption.text[0]) {
        percl_print_paragraph(caption.text, 0, 0);
    }
}

percl_status percl_write_report(percl_invocation *call, char *page) {
    const char *path = percl_given(call, "report");
    percl_defer_signals();
    const percl_status status =
        page ? percl_file_write(path, page, strlen(page), &call->error) : percl_out_of_memory(call);
    if (status == PERCL_OK) {
        percl_note(call, "Wrote the report to %s", path);
    }
    free(page);
    return status;
}

percl_status percl_flush_results(percl_invocation *call) {
    if (fflush(stdout) != 0 || ferror(stdout)) {
        return PERCL_REFUSE(call, PERCL_ERROR_FILE, "cannot write to standard output: %s",
                            strerror(errno));
    }
    return call->lost_output ? percl_out_of_memory(call) : PERCL_OK;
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

void percl_json_add_device(json_t **object, const percl_device_info *info) {
    percl_json_set(object, "device", json_string(info->name));
    percl_json_set(object, "kernels", json_string(info->kernels));
    percl_json_set(object, "matrix_unit", json_string(info->matrix_unit));
}

percl_status percl_print_json(percl_invocation *call, json_t *object) {
    const bool failed =
        call->json && (!object || json_dumpf(object, stdout, JSON_REAL_PRECISION(15)) != 0);
    fputs(call->json && object ? "\n" : "", stdout);
    json_decref(object);
    return failed && !ferror(stdout) ? percl_out_of_memory(call) : percl_flush_results(call);
}

/* Counts a text's UTF-8 characters. */
static int text_width(const char *text) {
    int width = 0;
    for (; *text; text++) {
        width += ((unsigned char)*text & 0xC0) != 0x80;
    }
    return width;
}

void percl_print_table(percl_invocation *call, percl_table table, FILE *stream) {
    enum { WIDEST_ALIGNED = 80 }; /* a wider cell pushes only its own row along */
    const size_t rows =
        table.failed || (call->json && stream == stdout) ? 0 : json_array_size(table.rows);
    int widths[MOST_COLUMNS] = {0};
    bool numeric[MOST_COLUMNS];
    for (size_t column = 0; column < MOST_COLUMNS; column++) {
        numeric[column] = percl_table_is_numeric(&table, column);
        for (size_t row = 0; row < rows; row++) {
            const int width = text_width(percl_table_at(&table, row, column));
            widths[column] =
                width > widths[column] && width <= WIDEST_ALIGNED ? width : widths[column];
        }
    }
    for (size_t row = 0; row < rows; row++) {
        int gap = 0; /* held back, so that no line ends in spaces */
        for (size_t column = 0; column < MOST_COLUMNS; column++) {
            const char *text = percl_table_at(&table, row, column);
            const int width = text_width(text);
            const int padding = width < widths[column] ? widths[column] - width : 0;
            gap += numeric[column] ? padding : 0;
            if (*text) {
                fprintf(stream, "%*s%s", gap, "", text);
                gap = 0;
            }
            gap += 2 + (numeric[column] ? 0 : padding);
        }
        fputc('\n', stream);
    }
    fflush(stderr);
    call->lost_output |= !percl_table_finish(&table);
}
