/* From options to recipes. The preset fills in what the user left out, and an option that cannot
 * apply is refused. Read the settings, fit an encoder by them, then make each candidate's recipe.
 */
#ifndef PERCL_TRAIN_RECIPE_H
#define PERCL_TRAIN_RECIPE_H

#include "model/model.h"

enum { PERCL_MAX_MODELS = 100000 };

/* All that a preset's rules may depend on. */
typedef struct {
    size_t rows;
    size_t features; /* columns before encoding */
    size_t numbers;  /* those of them that are not categories */
    percl_task task;
    size_t classes;
    size_t targets;
    const percl_model *init; /* or NULL */
    bool incremental;        /* `init` goes on with its optimiser's state */
} percl_problem;

/* What the candidates of a job share. */
typedef struct {
    percl_architecture architecture; /* without its inputs */
    percl_recipe base; /* without its network, its rows and the values that the grid varies */
    size_t outputs;
    percl_algorithm algorithm;
    percl_encoding encoding;
    size_t batch;
    uint64_t epochs;
    bool shuffle;
    double validation;
    uint64_t patience; /* 0 for none */
    double tolerance;
    size_t folds; /* 0 for none */
    size_t members;
    size_t candidates;
} percl_settings;

percl_problem percl_problem_of(const percl_data *data);

/* `choices` gets what the auto preset chose, unless it holds a checkpoint's. It may be NULL. */
percl_status percl_settings_read(const percl_options *options, const percl_problem *problem,
                                 percl_options *choices, percl_settings *settings,
                                 percl_error *error);

/* One point of the grid, from 0, for `inputs` encoded inputs. The caller sets `train`. */
percl_status percl_recipe_at(const percl_options *options, const percl_settings *settings,
                             size_t candidate, size_t inputs, percl_recipe *recipe,
                             percl_network **made, percl_error *error);

#endif
