/* Measures for people. */
#ifndef PERCL_PRESENT_MEASURES_H
#define PERCL_PRESENT_MEASURES_H

#include "cli/present/table.h"

#include <percl/evaluation.h>

/* The options that bear on how measures are shown. The texts may be NULL. */
typedef struct {
    const char *rank_by, *threshold;
    bool class_weights;
} percl_judging;

/* Lists the measures that apply to a model, "loss" first; NULL past the last. */
const char *percl_measure_key(const percl_model *model, size_t index);
/* A measure is named by its key in JSON. These give its name for people, and its value. */
const char *percl_measure_label(const char *key);
double percl_measure_value(const percl_metrics *metrics, const char *key);
/* Adds a cell with the value. */
void percl_table_measure(percl_table *table, const percl_metrics *metrics, const char *key);

/* The few measures that suit a model, the main one first, up to a NULL. Those that options name are
 * among them. */
typedef struct {
    const char *keys[12];
} percl_shown_measures;
percl_shown_measures percl_measures_for(percl_judging judging, const percl_model *model);

/* Adds a row for some data. The first call also adds the headings, and the constant guess. */
void percl_table_metrics(percl_table *table, const percl_shown_measures *shown, const char *name,
                         const percl_metrics *metrics);

/* What a reader of that table must know: the positive class, the threshold and the weights. It may
 * be empty. */
typedef struct {
    char text[640];
} percl_caption;
percl_caption percl_measures_caption(percl_judging judging, const percl_model *model,
                                     const percl_data *data);

/* Adds a sentence that names the positive class and its threshold, if the model has two classes. */
void percl_describe_positive(const percl_model *model, percl_caption *caption);

/* How many rows to explain a model on where nobody said: `most`, or fewer if it has many outputs.
 */
size_t percl_rows_to_explain(const percl_model *model, size_t most);

percl_caption percl_importance_caption(const percl_evaluation *evaluation, size_t repeats);
/* The decimals that give the largest of some numbers four digits. */
int percl_decimals_for(double largest);

/* Whether a column holds the rows' weights. */
bool percl_has_weights(const percl_data *data);

#endif
