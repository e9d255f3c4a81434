#include "options/request.h"

#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"

#include <float.h>
#include <math.h>
#include <string.h>

static bool is_changed(const percl_options *options, const char *name) {
    const char *usual = percl_options_text(NULL, name, 0);
    for (size_t i = 0; i < percl_options_count(options, name); i++) {
        if (!usual ||
            (strcmp(percl_options_text(options, name, i), usual) != 0 &&
             percl_options_number(options, name, i) != percl_options_number(NULL, name, 0))) {
            return true;
        }
    }
    return false;
}

/* The loss, unless the option names a measure. */
static percl_measure read_measure(const percl_options *options, const char *name) {
    const int position =
        percl_name_index(percl_measure_names, percl_options_text(options, name, 0));
    return position < 0 ? PERCL_BY_LOSS : (percl_measure)position;
}

/* Reads the options that are not settings, since no preset chooses them. */
/* The time that the best preset spends, unless the user gives another. */
enum { BEST_SECONDS = 300 };

static void read_others(const percl_options *options, percl_training_request *request) {
    const double threshold = percl_options_number(options, "threshold", 0);
    request->preset = (percl_preset_name)percl_options_choice(options, "preset");
    request->class_weights = percl_options_values(options, "class-weights");
    request->rank_by = read_measure(options, "rank-by");
    request->positive = percl_options_text(options, "positive", 0);
    request->threshold = isnan(threshold) ? 0 : fmaxf((float)threshold, FLT_MIN);
    request->threshold_for = read_measure(options, "threshold");
    request->time_limit = fmax(percl_options_number(options, "time-limit", 0), 0);
    if (request->time_limit == 0 && request->preset == PERCL_PRESET_BEST) {
        request->time_limit = BEST_SECONDS;
    }
    request->checkpoint = percl_options_text(options, "checkpoint", 0);
    request->checkpoint_interval = percl_options_number(options, "checkpoint-interval", 0);
    request->checkpoint_interval_changed = is_changed(options, "checkpoint-interval");
    request->validate_all = percl_options_choice(options, "validate-all") == 1;
    request->resume = percl_options_choice(options, "resume") == 1;
}

percl_status percl_request_parse(const percl_options *options, const char *const (*fallbacks)[2],
                                 percl_training_request *request, percl_error *error) {
    *request = (percl_training_request){.values = percl_default_settings()};
    PERCL_TRY(percl_options_copy(options, &request->options, error));
    for (; fallbacks && (*fallbacks)[0]; fallbacks++) {
        if (percl_options_count(options, (*fallbacks)[0]) == 0) {
            PERCL_TRY(percl_options_set(request->options, (*fallbacks)[0], (*fallbacks)[1], error));
        }
    }
    for (size_t s = 0; s < PERCL_SETTING_COUNT; s++) {
        const percl_option_values given =
            percl_options_values(request->options, percl_setting_name(s));
        if (given.count > 0) {
            request->given.at[s] = true;
            request->changed.at[s] = is_changed(request->options, given.option);
            PERCL_TRY(percl_setting_parse(s, given.values[0], &request->values, error));
        }
    }
    read_others(request->options, request);
    return PERCL_OK;
}

void percl_request_clear(percl_training_request *request) {
    percl_options_free(request->options);
}

size_t percl_grid_networks(const percl_training_request *request) {
    const percl_option_values axis = percl_options_values(request->options, "hidden");
    size_t count = 0;
    for (size_t i = 0; i < axis.count; i++) {
        count = percl_plus(count, percl_hidden_count(axis.values[i]));
    }
    return percl_max(count, 1);
}

void percl_grid_network_at(const percl_training_request *request, size_t network,
                           percl_hidden *hidden) {
    const percl_option_values axis = percl_options_values(request->options, "hidden");
    for (size_t i = 0; i < axis.count; i++) {
        const size_t count = percl_hidden_count(axis.values[i]);
        if (network < count) {
            percl_hidden_at(axis.values[i], network, hidden);
            return;
        }
        network -= count;
    }
}

/* The grid's axes besides the hidden layers, and their places in a recipe. The last one changes
 * fastest. */
#define AXIS_OF(type, field, name) {name, offsetof(percl_recipe, field)},
static const struct {
    const char *name;
    size_t offset;
} axes[] = {PERCL_SWEPT_SETTINGS(AXIS_OF) AXIS_OF(uint64_t, seed, "seed")};
enum { AXES = sizeof axes / sizeof *axes, SEED_AXIS = AXES - 1 };

size_t percl_grid_size(const percl_training_request *request) {
    size_t count = percl_grid_networks(request);
    for (size_t a = 0; a < AXES; a++) {
        count =
            percl_times(count, percl_max(percl_options_count(request->options, axes[a].name), 1));
    }
    return count;
}

/* A candidate's number has a digit for each axis, and the axes' lengths are the radices. */
void percl_apply_grid(const percl_training_request *request, percl_recipe *recipes) {
    const size_t count = percl_grid_size(request);
    for (size_t a = AXES, stride = 1; a-- > 0;) {
        const percl_option_values axis = percl_options_values(request->options, axes[a].name);
        for (size_t c = 0; axis.count > 0 && c < count; c++) {
            double value = 0;
            (void)percl_parse_double(axis.values[c / stride % axis.count], &value);
            if (a == SEED_AXIS) {
                recipes[c].seed = (uint64_t)value;
            } else {
                *(double *)((char *)&recipes[c] + axes[a].offset) = value;
            }
        }
        stride *= percl_max(axis.count, 1);
    }
}
