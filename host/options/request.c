#include "options/request.h"

#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"
#include "options/options.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define AXIS(request, field) (&(request)->axes[offsetof(percl_setting_flags, field)])

static bool is_changed(const percl_options *options, const percl_option_info *option) {
    const char *name = option->name;
    for (size_t i = 0; i < percl_options_count(options, name); i++) {
        if (!option->default_value ||
            (strcmp(percl_options_text(options, name, i), option->default_value) != 0 &&
             percl_options_number(options, name, i) != percl_options_number(NULL, name, 0))) {
            return true;
        }
    }
    return false;
}

static percl_status read_setting(const percl_option_info *option, size_t setting,
                                 percl_training_request *request, percl_error *error) {
    const size_t count = percl_options_count(request->options, option->name);
    if (count == 0) {
        return PERCL_OK;
    }
    request->given.at[setting] = true;
    request->changed.at[setting] = is_changed(request->options, option);
    if (option->repeatable) {
        const char **texts = percl_allocate(count, sizeof *texts);
        if (!texts) {
            return PERCL_OUT_OF_MEMORY(error);
        }
        for (size_t i = 0; i < count; i++) {
            texts[i] = percl_options_text(request->options, option->name, i);
        }
        request->axes[setting] = (percl_axis){texts, count};
    }
    return percl_setting_parse(setting, percl_options_text(request->options, option->name, 0),
                               &request->values, error);
}

static percl_status read_class_weights(const percl_options *options, const char *name,
                                       percl_class_weights *weights, percl_error *error) {
    weights->count = percl_options_count(options, name);
    weights->list = percl_allocate(weights->count, sizeof *weights->list);
    if (!weights->list) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    for (size_t i = 0; i < weights->count; i++) {
        const char *text = percl_options_text(options, name, i);
        const char *equals = strrchr(text, '=');
        double weight = 0;
        if (equals && percl_parse_double(equals + 1, &weight)) {
            weights->list[i] = (percl_class_weight){text, (size_t)(equals - text), weight};
        }
    }
    return PERCL_OK;
}

#define BAR_AND_NAME(constant, name, ...) "|" name

/* The loss, unless the option names a measure. */
static percl_measure read_measure(const percl_options *options, const char *name) {
    const char *text = percl_options_text(options, name, 0);
    const int position = text ? percl_word_position(&PERCL_MEASURES(BAR_AND_NAME)[1], text) : -1;
    return position < 0 ? PERCL_BY_LOSS : (percl_measure)position;
}

/* Every option must find its place, so a name that is misspelt anywhere fails every request. */
static percl_status read_option(const percl_option_info *option, percl_training_request *request,
                                percl_error *error) {
    const percl_options *options = request->options;
    const char *name = option->name;
    for (size_t s = 0; s < PERCL_SETTING_COUNT; s++) {
        if (strcmp(percl_setting_name(s), name) == 0) {
            return read_setting(option, s, request, error);
        }
    }
    if (strcmp(name, "class-weights") == 0) {
        return read_class_weights(options, name, &request->class_weights, error);
    }
    if (strcmp(name, "preset") == 0) {
        request->preset = (percl_preset_name)percl_options_choice(options, name);
    } else if (strcmp(name, "rank-by") == 0) {
        request->rank_by = read_measure(options, name);
    } else if (strcmp(name, "positive") == 0) {
        request->positive = percl_options_text(options, name, 0);
    } else if (strcmp(name, "threshold") == 0) {
        const double number = percl_options_number(options, name, 0);
        request->threshold = isnan(number) ? 0 : fmaxf((float)number, FLT_MIN);
        request->threshold_for = read_measure(options, name);
    } else if (strcmp(name, "time-limit") == 0) {
        request->time_limit = fmax(percl_options_number(options, name, 0), 0);
    } else if (strcmp(name, "checkpoint") == 0) {
        request->checkpoint = percl_options_text(options, name, 0);
    } else if (strcmp(name, "checkpoint-interval") == 0) {
        request->checkpoint_interval = percl_options_number(options, name, 0);
        request->checkpoint_interval_changed = is_changed(options, option);
    } else if (strcmp(name, "resume") == 0) {
        request->resume = percl_options_choice(options, name) == 1;
    } else {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "the option \"%s\" has no setting; this is a bug in percl", name);
    }
    return PERCL_OK;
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
    for (const percl_option *option = percl_training_options; option->info.name; option++) {
        PERCL_TRY(read_option(&option->info, request, error));
    }
    return PERCL_OK;
}

void percl_request_clear(percl_training_request *request) {
    for (size_t s = 0; s < PERCL_SETTING_COUNT; s++) {
        free(request->axes[s].texts);
    }
    free(request->class_weights.list);
    percl_options_free(request->options);
}

const char *percl_spell_given(const percl_training_request *request, size_t index,
                              char text[PERCL_GIVEN_TEXT]) {
    const char *name = percl_training_options[index].info.name;
    text[0] = '\0';
    if (!name || strncmp(name, "checkpoint", strlen("checkpoint")) == 0 ||
        strcmp(name, "resume") == 0 || strcmp(name, "rank-by") == 0 ||
        strcmp(name, "positive") == 0 || strcmp(name, "threshold") == 0 ||
        strcmp(name, "time-limit") == 0) {
        return name;
    }
    const size_t count = percl_options_count(request->options, name);
    for (size_t i = 0, used = 0; i < count && used + 3 < PERCL_GIVEN_TEXT; i++) {
        const double number = percl_options_number(request->options, name, i);
        char digits[32];
        percl_format(digits, sizeof digits, "%.15g", number);
        const char *value = isnan(number) ? percl_options_text(request->options, name, i) : digits;
        if (used + strlen(value) + 2 < PERCL_GIVEN_TEXT) {
            used += (size_t)percl_format(text + used, PERCL_GIVEN_TEXT - used, "%s%s", i ? " " : "",
                                         value);
        }
    }
    return name;
}

size_t percl_grid_networks(const percl_training_request *request) {
    const percl_axis *axis = AXIS(request, hidden);
    size_t count = 0;
    for (size_t i = 0; i < axis->count; i++) {
        count = percl_plus(count, percl_hidden_count(axis->texts[i]));
    }
    return percl_max(count, 1);
}

void percl_grid_network_at(const percl_training_request *request, size_t network,
                           percl_hidden *hidden) {
    const percl_axis *axis = AXIS(request, hidden);
    for (size_t i = 0; i < axis->count; i++) {
        const size_t count = percl_hidden_count(axis->texts[i]);
        if (network < count) {
            percl_hidden_at(axis->texts[i], network, hidden);
            return;
        }
        network -= count;
    }
}

#define PLACES_OF(type, field, name)                                                               \
    {offsetof(percl_setting_flags, field), offsetof(percl_grid_point, field)},
static const struct { size_t axis, offset; } swept[] = {PERCL_SWEPT_SETTINGS(PLACES_OF)};
enum { SWEPT = sizeof swept / sizeof *swept };

size_t percl_grid_size(const percl_training_request *request) {
    size_t count =
        percl_times(percl_grid_networks(request), percl_max(AXIS(request, seed)->count, 1));
    for (size_t s = 0; s < SWEPT; s++) {
        count = percl_times(count, percl_max(request->axes[swept[s].axis].count, 1));
    }
    return count;
}

/* Takes the lowest digit off a candidate's number, whose radices are the axes' lengths. */
static void take_value(const percl_axis *axis, size_t *candidate, double *value) {
    if (axis->count > 0) {
        (void)percl_parse_double(axis->texts[*candidate % axis->count], value);
        *candidate /= axis->count;
    }
}

/* The seed changes fastest, and then the swept settings from the last to the first. */
void percl_grid_point_at(const percl_training_request *request, size_t candidate,
                         percl_grid_point *point) {
    double seed = (double)point->seed;
    take_value(AXIS(request, seed), &candidate, &seed);
    point->seed = (uint64_t)seed;
    for (size_t s = SWEPT; s-- > 0;) {
        take_value(&request->axes[swept[s].axis], &candidate,
                   (double *)((char *)point + swept[s].offset));
    }
}
