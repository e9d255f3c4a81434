/* From a request to the settings that a job runs with. In rising order of strength they come from
 * the options' defaults, the task, the preset, the model to start from, and the user. */
#ifndef PERCL_TRAIN_SETUP_H
#define PERCL_TRAIN_SETUP_H

#include "train/preset.h"

/* What the candidates of a job share: the settings, and what follows from them and the data. */
typedef struct {
    percl_settings settings;
    percl_encoding encoding;
    size_t numbers;          /* the inputs that the embedding takes, */
    size_t lookups, entries; /* and these, which are 0 until an encoder is fitted */
    size_t outputs;
    uint64_t prior_steps; /* that the optimiser has made already */
} percl_training_setup;

/* Refuses what cannot apply. */
percl_status percl_set_up(const percl_training_request *request, const percl_facts *facts,
                          const percl_preset *preset, percl_training_setup *setup,
                          percl_error *error);

static inline percl_activation percl_output_activation(const percl_settings *settings) {
    return settings->algorithm == PERCL_BACKPROP ? settings->output_activation : PERCL_STEP;
}

/* Whether each model stops by, and keeps the weights of, its lowest validation loss. */
static inline bool percl_keeps_best(const percl_settings *settings) {
    return settings->patience > 0 && settings->validation > 0;
}

#endif
