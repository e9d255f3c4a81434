#include "train/preset.h"

#include "base/error.h"
#include "base/sizes.h"
#include "options/options.h"

#include <math.h>

/* Beyond this many columns the rows are usually pixels or counts, and bins cost more than they
 * give. */
enum { WIDE = 100 };
/* Below this many rows, overfitting matters more than capacity or time. */
enum { LARGE = 5000 };
enum { LEAST_STEPS = 300 };

#define CHOOSE(name, value) PERCL_TRY(percl_options_set(choices, name, value, error))
#define CHOOSE_NUMBER(name, value) PERCL_TRY(percl_options_set_number(choices, name, value, error))

static double clamp(size_t value, size_t least, size_t most) {
    return (double)percl_min(percl_max(value, least), most);
}

static percl_status choose_network(const percl_options *options, const percl_problem *problem,
                                   percl_options *choices, percl_error *error) {
    CHOOSE("activation", "relu");
    CHOOSE("scale", problem->features > WIDE ? "standard" : "robust");
    /* Whoever names the layers gets that one network, on the columns as they are. */
    if (percl_options_count(options, "hidden") > 0) {
        return PERCL_OK;
    }
    const bool large = problem->rows >= LARGE;
    CHOOSE("hidden", large ? "256,256" : "128,128");
    if (problem->task == PERCL_TASK_REGRESSION && problem->features <= WIDE) {
        CHOOSE_NUMBER("bins", clamp(problem->rows / 100, 0, 16));
    }
    CHOOSE_NUMBER("ensemble", large ? 1 : 2);
    return PERCL_OK;
}

percl_status percl_preset_auto(const percl_options *options, const percl_problem *problem,
                               const percl_settings *plain, percl_options *choices,
                               percl_error *error) {
    const size_t rows = problem->rows;
    if (plain->algorithm != PERCL_BACKPROP) {
        CHOOSE_NUMBER("epochs", clamp(2000000 / rows, 10, 1000));
        return PERCL_OK;
    }
    if (!problem->init) {
        PERCL_TRY(choose_network(options, problem, choices, error));
    }
    /* A rate that ends at 0 would waste much of each short incremental call. */
    CHOOSE("schedule", problem->incremental ? "constant" : "cosine");
    const double adam_rate = problem->features > WIDE ? 0.001 : 0.004;
    CHOOSE_NUMBER("lr", plain->base.optimizer == PERCL_SGD ? 0.02 : adam_rate);
    CHOOSE_NUMBER("beta2", 0.95);
    CHOOSE_NUMBER("dropout", 0.1);
    CHOOSE_NUMBER("weight-decay", rows >= LARGE ? 0.05 : 0.5);
    const double batch = clamp(rows / 16, 16, 128);
    CHOOSE_NUMBER("batch", batch);
    CHOOSE_NUMBER("epochs", fmax(clamp(400000 / rows, 10, 30),
                                 ceil(LEAST_STEPS / ceil((double)rows / batch))));
    /* The best epoch is kept, but the schedule runs to its end. */
    if (percl_options_number(options, "validation", 0) > 0) {
        CHOOSE_NUMBER("patience", 1e9);
    }
    return PERCL_OK;
}
