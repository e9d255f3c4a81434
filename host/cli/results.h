/* Measures and a job's results, printed or as JSON. */
#ifndef PERCL_CLI_RESULTS_H
#define PERCL_CLI_RESULTS_H

#include "cli/present/results.h"
#include "output.h"

/* What the command line asked for that bears on the measures. */
percl_judging percl_judging_given(const percl_invocation *call);

/* Prints a table of measures with its caption, and frees it. */
percl_status percl_print_measures(percl_invocation *call, percl_table *table,
                                  const percl_model *model, const percl_data *data);
/* Prints the summary, and then the best model's measures. */
percl_status percl_print_best(percl_invocation *call, const percl_trained *trained);

/* Adds "positive", the label of that class, if the model has two. */
void percl_json_add_positive(json_t **object, const percl_model *model);
/* Adds the count of rows, every measure that applies to the model, and "constant_guess". */
void percl_json_add_metrics(json_t **object, const char *rows_key, const percl_model *model,
                            const percl_metrics *metrics);
/* Both add keys to an object: those of the whole job, and those of one model. */
void percl_json_add_job(json_t **object, const percl_trained *trained);
void percl_json_add_result(json_t **object, const percl_trained *trained, size_t rank);

#endif
