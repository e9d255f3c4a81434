/* What the command says: messages, JSON and tables. */
#ifndef PERCL_CLI_OUTPUT_H
#define PERCL_CLI_OUTPUT_H

#include "command.h"

#include <stdarg.h>

#define PERCL_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* Leaves the message for main, and yields the status. */
#define PERCL_REFUSE(call, status, ...)                                                            \
    (snprintf((call)->error.message, sizeof((call)->error.message), __VA_ARGS__), (status))
#define PERCL_USAGE(call, ...) PERCL_REFUSE(call, PERCL_ERROR_ARGUMENT, __VA_ARGS__)

static inline percl_status percl_out_of_memory(percl_invocation *call) {
    return PERCL_REFUSE(call, PERCL_ERROR_MEMORY, "out of memory");
}

/* The ending of a regular noun's plural. */
static inline const char *percl_plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

/* Both write a line to standard error. --quiet hides a note. */
void percl_note(const percl_invocation *call, const char *format, ...) PERCL_PRINTF(2);
void percl_warn(const char *format, ...) PERCL_PRINTF(1);
/* A note of something that may change how results are read. It is given once, and is kept for the
 * report. */
void percl_notice(const percl_invocation *call, const char *format, ...) PERCL_PRINTF(2);
/* Says so if the device handed its latest work to a CPU device. */
void percl_note_handover(const percl_invocation *call, const percl_device *device);

/* Adds to the end of a text, as far as its `size` allows. */
void percl_append(char *text, size_t size, const char *format, ...) PERCL_PRINTF(3);
/* The most bytes, up to `most`, at which a text can be cut between characters. */
int percl_whole_characters(const char *text, int most);
/* Writes to standard output, in lines that fit a terminal. */
void percl_print_paragraph(const char *text);

/* Fails if anything written to standard output so far was lost. */
percl_status percl_flush_results(percl_invocation *call);

/* Both take over `value`. If it is NULL or memory runs out, the container is freed and becomes
 * NULL, so one check at the end covers every step. */
void percl_json_set(json_t **object, const char *key, json_t *value);
void percl_json_append(json_t **array, json_t *value);

/* null unless finite. */
json_t *percl_json_number(double value);
json_t *percl_json_count(uint64_t count);
json_t *percl_json_widths(const uint32_t *widths, size_t count);
/* Adds "device" and "kernels". */
void percl_json_describe_device(json_t **object, const percl_device_info *info);
static inline void percl_json_add_device(json_t **object, const percl_device *device) {
    percl_json_describe_device(object, percl_device_about(device));
}
/* Prints the object to standard output, and frees it. */
percl_status percl_print_json(percl_invocation *call, json_t *object);

/* Rows of text, with or without headings. Start from zero. Once memory has run out, further
 * cells are dropped and printing fails. */
typedef struct {
    json_t *rows;
    bool has_headings;
    bool failed;
} percl_table;

void percl_table_row(percl_table *table);
void percl_table_cell(percl_table *table, const char *format, ...) PERCL_PRINTF(2);
/* Starts a row with the cells that | separates. */
void percl_table_headings(percl_table *table, const char *headings);
/* Whether a column has a heading and only numbers under it, so that it is aligned to the right. */
bool percl_table_is_numeric(const percl_table *table, size_t column);
/* Prints aligned columns, and frees the table. */
percl_status percl_table_print(percl_invocation *call, percl_table *table, FILE *stream);

/* Writes "256,128", or "none". */
void percl_write_widths(const uint32_t *widths, size_t count, char *text, size_t size);

#endif
