/* Measures as tables and as JSON. */
#ifndef PERCL_CLI_MEASURES_H
#define PERCL_CLI_MEASURES_H

#include "output.h"

/* A measure is named by its key in JSON. These give its name for people, and its value. */
const char *percl_measure_label(const char *key);
double percl_measure_value(const percl_metrics *metrics, const char *key);
/* Adds a cell with the value. */
void percl_table_measure(percl_table *table, const percl_metrics *metrics, const char *key);

/* The few measures that suit a model, the main one first, up to a NULL. Those that flags name are
 * among them. */
typedef struct {
    const char *keys[12];
} percl_shown_measures;
percl_shown_measures percl_measures_for(const percl_invocation *call, const percl_model *model);

/* Adds a row for some data. The first call also adds the headings, and the constant guess. */
void percl_table_metrics(percl_table *table, const percl_shown_measures *shown, const char *name,
                         const percl_metrics *metrics);

/* What a reader of that table must know: the positive class, the threshold and the weights. It may
 * be empty. */
typedef struct {
    char text[640];
} percl_caption;
percl_caption percl_measures_caption(const percl_invocation *call, const percl_model *model,
                                     const percl_data *data);

/* Prints the table and its caption to standard output, and frees the table. */
percl_status percl_print_measures(percl_invocation *call, percl_table *table,
                                  const percl_model *model, const percl_data *data);

/* Adds the count of rows, every measure that applies to the model, and "constant_guess". */
void percl_json_add_metrics(json_t **object, const char *rows_key, const percl_model *model,
                            const percl_metrics *metrics);

#endif
