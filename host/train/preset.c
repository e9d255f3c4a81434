#include "train/preset.h"

#include "base/sizes.h"
#include "options/options.h"

static size_t clamp(size_t value, size_t least, size_t most) {
    return percl_min(percl_max(value, least), most);
}

/* Beyond this many columns the rows are usually pixels or counts, and bins cost more than they
 * give. */
enum { WIDE = 100 };
/* Below this many rows, overfitting matters more than capacity or time. */
enum { LARGE = 5000 };

static void choose_network(const percl_options *options, const percl_problem *problem,
                           percl_settings *settings) {
    percl_network *network = &settings->base.network;
    network->activation = PERCL_RELU;
    settings->encoding.scale = problem->features > WIDE ? PERCL_SCALE_STANDARD : PERCL_SCALE_ROBUST;
    /* Whoever names the layers gets that one network, on the columns as they are. */
    if (percl_options_count(options, "hidden") > 0) {
        return;
    }
    const bool large = problem->rows >= LARGE;
    network->layers = 3;
    network->width[1] = network->width[2] = large ? 256 : 128;
    if (problem->task == PERCL_TASK_REGRESSION && problem->features <= WIDE) {
        settings->encoding.bins = clamp(problem->rows / 100, 0, 16);
    }
    settings->members = large ? 1 : 2;
}

void percl_preset_auto(const percl_options *options, const percl_problem *problem,
                       percl_settings *settings) {
    const size_t rows = problem->rows;
    percl_recipe *recipe = &settings->base;
    if (settings->algorithm != PERCL_BACKPROP) {
        settings->epochs = clamp(2000000 / rows, 10, 1000);
        return;
    }
    if (!problem->init) {
        choose_network(options, problem, settings);
    }
    /* A rate that ends at 0 would waste much of each short incremental call. */
    recipe->schedule = problem->incremental ? PERCL_CONSTANT : PERCL_COSINE;
    recipe->lr = recipe->optimizer == PERCL_SGD ? 0.02 : problem->features > WIDE ? 0.001 : 0.004;
    recipe->beta2 = 0.95;
    recipe->dropout = 0.1;
    recipe->weight_decay = rows >= LARGE ? 0.05 : 0.5;
    settings->batch = clamp(rows / 16, 16, 128);
    settings->epochs = clamp(400000 / rows, 10, 30);
    /* The best epoch is kept, but the schedule runs to its end. */
    if (percl_options_number(options, "validation", 0) > 0) {
        settings->patience = UINT32_MAX;
    }
}

void percl_preset_relax(percl_recipe *recipe) {
    bool small = recipe->network.layers == 1;
    for (size_t l = 1; l < recipe->network.layers; l++) {
        small |= recipe->network.width[l] < 64;
    }
    if (small) {
        recipe->dropout = recipe->weight_decay = 0;
    }
}
