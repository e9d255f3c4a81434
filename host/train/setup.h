/* From what a user asked for to the networks that will be trained. The steps are, in order:
 *   1. the facts sum up the data;
 *   2. a preset chooses the settings that the user left open (preset.c);
 *   3. the setup holds the final settings, once they have been checked (setup.c);
 *   4. the candidates are the networks and recipes that those settings describe (candidates.c).
 * Training, the gradient check, the stepper and the benchmark all take these steps. */
#ifndef PERCL_TRAIN_SETUP_H
#define PERCL_TRAIN_SETUP_H

#include "base/arena.h"
#include "options/request.h"
#include "serve/model/model.h"

/* These two let an arena keep an encoder or a model. */
static inline void percl_release_encoder(void *encoder) {
    percl_encoder_free(encoder);
}

static inline void percl_release_model(void *model) {
    percl_model_free(model);
}

/* All that a preset, or a check of the options, may know about the problem. */
typedef struct {
    size_t rows;
    size_t features;    /* columns before encoding */
    size_t numbers;     /* those of them that are not categories, and the scores of texts */
    size_t many_valued; /* those that have many categories */
    size_t date_parts;  /* further numbers, if dates are used */
    percl_task task;
    size_t classes;
    size_t targets;
    bool sparse; /* the rows are sparse, and so wide that they should stay so */
    bool negative_target, zero_target;
    bool rare_counts;        /* a table's one target is small whole numbers, most of them 0 */
    bool exposure;           /* the rows have one */
    bool on_device;          /* the rows are in a caller's buffers, which the host never reads */
    bool made_up;            /* they are random numbers, for a benchmark or a check */
    const percl_model *init; /* the model to start from, or NULL */
    bool incremental;        /* `init` continues with its optimiser's state */
    size_t groups;           /* 0 if the rows have none */
    bool timed;              /* held-out rows must be the latest */
    const percl_data *data;  /* for survey.c; NULL if the host does not have the rows */
    /* percl_set_up fills in these three from the options. */
    bool sweep, validate_all;
    size_t narrowest; /* of the hidden layers that were given, where none count as 0 */
} percl_facts;

percl_facts percl_facts_of(const percl_data *data);
/* Of rows whose columns are all numbers. `outputs` counts the classes, or else the targets. */
percl_facts percl_facts_of_numbers(size_t rows, size_t columns, percl_task task, size_t outputs);

/* What the rows show of a function of their numbers. */
typedef struct {
    /* The most steps along an input, if the rows lie on a lattice as pixels do. Otherwise it is the
     * side of a cube of as many points. */
    double side;
    bool detailed; /* it has edges or texture, and few enough inputs for a grid */
} percl_survey;

percl_status percl_survey_rows(const percl_facts *facts, percl_survey *survey, percl_error *error);

/* Whether the columns are pixels, or other samples of one signal: all are numbers, most span the
 * same range, and most resemble a column close by. */
bool percl_has_pixels(const percl_facts *facts);

/* When a run resumes, its checkpoint acts as the preset. The rules of the named presets may
 * therefore change between releases. */
typedef struct {
    /* `settings` arrive with the options' defaults. Those that the user or the model to start from
     * has `fixed` already have their final values, and any change to them is undone. */
    percl_status (*choose)(const void *context, const percl_facts *facts,
                           const percl_setting_flags *fixed, percl_settings *settings,
                           percl_error *error);
    /* Adjusts one candidate's recipe to its hidden layers. Values that the user gave override the
     * result. May be NULL. */
    void (*adjust)(const void *context, size_t candidate, percl_recipe *recipe);
    const void *context;
    bool without_dates;
    bool first_release; /* as in 0.1.0, weights enter only the loss, and no column has an origin */
} percl_preset;

/* docs/training.md has their rules and the measurements behind them. */
const percl_preset *percl_named_preset(percl_preset_name name);

/* What all the candidates share: the settings, and what follows from them and the data. */
typedef struct {
    percl_settings settings;
    percl_encoding encoding;
    size_t numbers; /* the inputs that the embedding takes as numbers */
    size_t outputs;
    uint64_t prior_steps; /* that the optimiser has made already */
} percl_training_setup;

/* Fails if the data cannot be learned, or if an option cannot apply. */
percl_status percl_set_up(const percl_training_request *request, const percl_facts *facts,
                          const percl_preset *preset, percl_training_setup *setup,
                          percl_error *error);

/* Refuses the options of another embedding, and a grid that cannot take this many numbers.
 * percl_set_up does that too. */
percl_status percl_check_embedding(const percl_training_request *request,
                                   const percl_settings *settings, size_t numbers,
                                   percl_error *error);

static inline percl_activation percl_output_activation(const percl_settings *settings) {
    return settings->algorithm == PERCL_BACKPROP ? settings->output_activation : PERCL_STEP;
}

/* Whether each model stops by, and keeps the weights of, its lowest validation loss. */
static inline bool percl_keeps_best(const percl_settings *settings) {
    return settings->patience > 0 && settings->validation > 0;
}

/* What a recipe's own network takes of an encoded row. Only variations and the trend take the rest.
 */
static inline percl_view percl_main_view(void) {
    return PERCL_WITHOUT(STATISTICS) | PERCL_WITHOUT(LINEAR);
}

static inline size_t percl_main_width(const percl_encoder *encoder) {
    return encoder->inputs - encoder->sections[PERCL_SECTION_STATISTICS] -
           encoder->sections[PERCL_SECTION_LINEAR];
}

/* A sweep has a candidate for each point of its grid. Any other job has just one. */
typedef struct {
    size_t count;
    size_t per_network;    /* this many consecutive candidates share a network */
    percl_recipe *recipes; /* [count], without their rows */
} percl_candidates;

/* `encoded` gives the inputs, and the lookups and entries of the embedding's table. The networks
 * take what percl_main_view leaves of the inputs. */
percl_status percl_list_candidates(percl_arena *arena, const percl_training_request *request,
                                   const percl_training_setup *setup, const percl_preset *preset,
                                   const percl_encoder *encoded, percl_candidates *candidates,
                                   percl_error *error);

/* The architecture that the settings describe, without what depends on the data: its widths, and
 * the numbers and look-ups that its embedding takes. */
percl_architecture percl_architecture_of(const percl_settings *settings);

#endif
