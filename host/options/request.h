/* What the user asked of training: the options of the groups "network" and "training", parsed once.
 * train/setup.h completes a request with a preset. */
#ifndef PERCL_OPTIONS_REQUEST_H
#define PERCL_OPTIONS_REQUEST_H

#include "options/settings.h"

#include <percl/options.h>

typedef struct {
    const char *label; /* NULL for "balanced"; it does not end with a zero */
    size_t length;
    double weight;
} percl_class_weight;

typedef struct {
    percl_class_weight *list;
    size_t count;
} percl_class_weights;

/* All the values that the user gave a repeatable setting. */
typedef struct {
    const char **texts;
    size_t count;
} percl_axis;

typedef struct {
    percl_settings values; /* the first value given, or the default */
    percl_setting_flags given;
    percl_setting_flags changed; /* given, and not only as the default */
    percl_axis axes[PERCL_SETTING_COUNT];

    percl_preset_name preset;
    percl_class_weights class_weights;
    percl_measure rank_by;
    const char *positive;        /* a label, or NULL */
    float threshold;             /* 0 unless a number was given */
    percl_measure threshold_for; /* PERCL_BY_LOSS unless the threshold is to be chosen */
    double time_limit;           /* 0 for none */
    const char *checkpoint;      /* a path, or NULL */
    double checkpoint_interval;
    bool checkpoint_interval_changed, resume;
    percl_options *options; /* a copy, which owns every text above */
} percl_training_request;

/* `options` may be NULL. So may `fallbacks`: names and values that count as given unless the user
 * gave another value, up to a NULL name. Clear the request also after a failure. */
percl_status percl_request_parse(const percl_options *options, const char *const (*fallbacks)[2],
                                 percl_training_request *request, percl_error *error);
void percl_request_clear(percl_training_request *request);

/* For each index from 0, an option's name and the values that were given, as checkpoints of every
 * format spell them: numbers in one form, and as many values as fit. The text is empty for an
 * option that was not given or cannot change the weights. Returns NULL past the last option. */
enum { PERCL_GIVEN_TEXT = 512 };
const char *percl_spell_given(const percl_training_request *request, size_t index,
                              char text[PERCL_GIVEN_TEXT]);

/* The grid has a candidate for each combination of the repeated options' values. Those with the
 * same hidden layers are consecutive. Both counts are at least 1, and SIZE_MAX if too large. */
size_t percl_grid_networks(const percl_training_request *request);
size_t percl_grid_size(const percl_training_request *request);

/* A candidate's own values. */
typedef struct {
    uint64_t seed;
    PERCL_SWEPT_SETTINGS(PERCL_FIELD_OF)
} percl_grid_point;

/* These two leave alone what the user did not give. */
void percl_grid_network_at(const percl_training_request *request, size_t network,
                           percl_hidden *hidden);
void percl_grid_point_at(const percl_training_request *request, size_t candidate,
                         percl_grid_point *point);

#endif
