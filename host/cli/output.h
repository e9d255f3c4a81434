/* What the command says: messages, JSON and tables. */
#ifndef PERCL_CLI_OUTPUT_H
#define PERCL_CLI_OUTPUT_H

#include "cli/present/table.h"
#include "command.h"

#include <stdarg.h>

/* Leaves the message for main, and yields the status. */
#define PERCL_REFUSE(call, status, ...)                                                            \
    (snprintf((call)->error.message, sizeof((call)->error.message), __VA_ARGS__), (status))
#define PERCL_USAGE(call, ...) PERCL_REFUSE(call, PERCL_ERROR_ARGUMENT, __VA_ARGS__)

static inline percl_status percl_out_of_memory(percl_invocation *call) {
    return PERCL_REFUSE(call, PERCL_ERROR_MEMORY, "out of memory");
}

/* Both write a line to standard error. --quiet hides a note. */
void percl_note(const percl_invocation *call, const char *format, ...) PERCL_PRINTF(2);
void percl_warn(const char *format, ...) PERCL_PRINTF(1);
/* A note of something that may change how results are read. It is given once. */
void percl_notice(const percl_invocation *call, const char *format, ...) PERCL_PRINTF(2);
/* Says so if the device handed its latest work to a CPU device. */
void percl_note_handover(const percl_invocation *call, const percl_device *device);

/* Writes to standard output, in lines that fit a terminal. */
void percl_print_paragraph(const char *text);

/* Replaces a file atomically. Signals wait until that is done. */
percl_status percl_write_result_file(percl_invocation *call, const char *path, const char *text,
                                     size_t size);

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

/* Prints aligned columns, and frees the table. */
percl_status percl_table_print(percl_invocation *call, percl_table *table, FILE *stream);

#endif
