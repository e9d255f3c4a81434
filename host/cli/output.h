/* What the command says: messages, tables and JSON. */
#ifndef PERCL_CLI_OUTPUT_H
#define PERCL_CLI_OUTPUT_H

#include "cli/present/results.h"
#include "command.h"

/* Both write a line to standard error. --quiet hides a note. */
void percl_note(const percl_invocation *call, const char *format, ...) PERCL_PRINTF(2);
void percl_warn(const char *format, ...) PERCL_PRINTF(1);
/* Prints the message of the latest failure, unless that has been done already. */
void percl_show_error(percl_invocation *call);
/* A note of something that may change how results are read. It is given once. */
void percl_notice(const percl_invocation *call, const char *format, ...) PERCL_PRINTF(2);
/* Shows what the reader guessed or left out. */
void percl_show_notices(const percl_invocation *call, const percl_data *data);
/* Shows how the task and each column of the invocation's data were understood, and its notices. */
void percl_describe_data(percl_invocation *call);
/* Loads the first operand as the invocation's model, and says what is assumed of a file that has
 * only tensors. */
percl_status percl_load_model(percl_invocation *call);

/* Progress on standard error: one line that is redrawn in a terminal, and else a short log. It
 * starts zeroed. */
typedef struct {
    double began, next; /* the times of the first call below, and of the next line */
    int shown;          /* the characters that the terminal shows */
} percl_progress_line;

/* Whether to show a line now. A log gets none in the first second, unless there is `news`. */
bool percl_progress_is_due(const percl_invocation *call, percl_progress_line *line, bool news);
void percl_show_progress(percl_progress_line *line, percl_phrase text);
void percl_clear_progress(percl_progress_line *line);
void percl_append_duration(percl_phrase *text, double seconds);

/* Writes to standard output, whose cursor is at `column`, in indented lines that fit a terminal. */
void percl_print_paragraph(const char *text, int column, int indent);

/* A command gives its result both as text and as JSON, and only one of them reaches standard
 * output: with --json the first three of these print nothing there, and without it the last. */

void percl_print(const percl_invocation *call, const char *format, ...) PERCL_PRINTF(2);
/* Prints a paragraph that explains a table, unless it is empty. */
void percl_print_caption(const percl_invocation *call, percl_phrase caption);
/* Prints aligned columns, and frees the table. */
void percl_print_table(percl_invocation *call, percl_table table, FILE *stream);
/* Prints the object to standard output, and frees it. */
percl_status percl_print_json(percl_invocation *call, json_t *object);
/* Fails if any of the output so far was lost. */
percl_status percl_flush_results(percl_invocation *call);

/* Replaces the file of --report atomically, and frees the page. NULL means that memory ran out. */
percl_status percl_write_report(percl_invocation *call, char *page);

/* Both take over `value`. If it is NULL or memory runs out, the container is freed and becomes
 * NULL, so one check at the end covers every step. */
void percl_json_set(json_t **object, const char *key, json_t *value);
void percl_json_append(json_t **array, json_t *value);

/* null unless finite. */
json_t *percl_json_number(double value);
json_t *percl_json_count(uint64_t count);
json_t *percl_json_widths(const uint32_t *widths, size_t count);
/* Adds "device" and "kernels". */
void percl_json_add_device(json_t **object, const percl_device_info *info);

/* results.c */

percl_judging percl_judging_given(const percl_invocation *call);
/* Adds "positive", the label of that class, if the model has two. */
void percl_json_add_positive(json_t **object, const percl_model *model);
/* Adds the count of rows, every measure that applies to the model, "by_target" for several
 * numeric targets, and "constant_guess". */
void percl_json_add_metrics(json_t **object, const char *rows_key, const percl_model *model,
                            const percl_metrics *metrics);
/* Prints the results of train or sweep, as tables or as JSON. */
percl_status percl_print_trained(percl_invocation *call, const percl_trained *trained);

#endif
