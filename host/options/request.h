/* What the user asked of training: the options of the groups "network" and "training", parsed once.
 * train/setup.h completes a request with a preset. */
#ifndef PERCL_OPTIONS_REQUEST_H
#define PERCL_OPTIONS_REQUEST_H

#include "backend/graph/plan.h"
#include "options/choices.h"
#include "options/options.h"

typedef struct {
    percl_settings values; /* the first value given, or the default */
    percl_setting_flags given;
    percl_setting_flags changed; /* given, and not only as the default */

    percl_preset_name preset;
    percl_option_values class_weights;
    percl_measure rank_by;
    const char *positive;        /* a label, or NULL */
    float threshold;             /* 0 unless a number was given */
    percl_measure threshold_for; /* PERCL_BY_LOSS unless the threshold is to be chosen */
    double time_limit;           /* 0 for none */
    const char *checkpoint;      /* a path, or NULL */
    double checkpoint_interval;
    bool checkpoint_interval_changed, resume;
    bool validate_all;
    percl_options *options; /* a copy, which owns every text above */
} percl_training_request;

/* `options` may be NULL. So may `fallbacks`: names and values that count as given unless the user
 * gave another value, up to a NULL name. Clear the request also after a failure. */
percl_status percl_request_parse(const percl_options *options, const char *const (*fallbacks)[2],
                                 percl_training_request *request, percl_error *error);
void percl_request_clear(percl_training_request *request);

/* The grid has a candidate for each combination of the repeated options' values. Those with the
 * same hidden layers are consecutive. Both counts are at least 1, and SIZE_MAX if too large. */
size_t percl_grid_networks(const percl_training_request *request);
size_t percl_grid_size(const percl_training_request *request);

/* These two leave alone what the user did not give. */
void percl_grid_network_at(const percl_training_request *request, size_t network,
                           percl_hidden *hidden);
/* `recipes` has a place for each candidate. */
void percl_apply_grid(const percl_training_request *request, percl_recipe *recipes);

#endif
