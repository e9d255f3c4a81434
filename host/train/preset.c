#include "train/preset.h"

#include "base/sizes.h"
#include "options/options.h"

static size_t clamp(size_t value, size_t least, size_t most) {
    return percl_min(percl_max(value, least), most);
}

void percl_preset_auto(const percl_options *options, const percl_problem *problem,
                       percl_settings *settings) {
    const size_t rows = percl_max(problem->rows, 1);
    percl_recipe *recipe = &settings->base;
    if (settings->algorithm != PERCL_BACKPROP) {
        settings->epochs = clamp(2000000 / rows, 10, 1000);
        return;
    }
    if (!problem->init) {
        recipe->network.activation = PERCL_RELU;
        settings->encoding.scale = PERCL_SCALE_STANDARD;
    }
    if (!problem->init && percl_options_count(options, "hidden") == 0) {
        recipe->network.layers = 3;
        recipe->network.width[1] = recipe->network.width[2] = 128;
    }
    if (!problem->incremental) {
        recipe->schedule = PERCL_COSINE;
    }
    recipe->lr = recipe->optimizer == PERCL_ADAM ? 0.002 : 0.05;
    settings->batch = clamp(rows / 16, 16, 128);
    settings->epochs = clamp(400000 / rows, 20, 100);
}
