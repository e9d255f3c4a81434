#include "train/preset.h"

#include "base/sizes.h"

/* Beyond this many columns the rows are usually pixels or counts, and bins cost more than they
 * give. */
enum { WIDE = 100 };
/* Below this many rows, overfitting matters more than capacity or time. */
enum { LARGE = 5000 };
enum { LEAST_STEPS = 300, NARROW = 64 };

static size_t clamp(size_t value, size_t least, size_t most) {
    return percl_min(percl_max(value, least), most);
}

/* Everything else is the options' defaults. This preset never changes. */
static percl_status choose_plain(const void *context, const percl_facts *facts,
                                 const percl_setting_flags *fixed, percl_settings *settings,
                                 percl_error *error) {
    (void)context, (void)facts, (void)fixed, (void)error;
    settings->lr = percl_optimizers[settings->optimizer].lr;
    return PERCL_OK;
}

static void choose_network(const percl_facts *facts, const percl_setting_flags *fixed,
                           percl_settings *settings) {
    settings->activation = PERCL_RELU;
    settings->scale = facts->features > WIDE ? PERCL_SCALE_STANDARD : PERCL_SCALE_ROBUST;
    /* Whoever names the layers gets that one network, on the columns as they are. */
    if (fixed->hidden) {
        return;
    }
    const bool large = facts->rows >= LARGE;
    settings->hidden = large ? (percl_hidden){2, {256, 256}} : (percl_hidden){2, {128, 128}};
    if (facts->task == PERCL_TASK_REGRESSION && facts->features <= WIDE) {
        settings->bins = clamp(facts->rows / 100, 0, 16);
    }
    settings->ensemble = large ? 1 : 2;
}

static void choose_update(const percl_facts *facts, const percl_setting_flags *fixed,
                          percl_settings *settings) {
    if (!fixed->optimizer && settings->momentum == 0) {
        settings->optimizer = PERCL_ADAM;
    }
    settings->lr = percl_optimizers[settings->optimizer].lr;
    if (settings->optimizer == PERCL_SGD) {
        settings->lr = 0.02;
    } else if (settings->optimizer == PERCL_ADAM && facts->features <= WIDE) {
        settings->lr = 0.004;
    }
    /* A rate that ends at 0 would waste much of each short incremental call. */
    settings->schedule = facts->incremental ? PERCL_CONSTANT : PERCL_COSINE;
    settings->beta2 = 0.95;
    settings->dropout = 0.1;
    settings->weight_decay = facts->rows >= LARGE ? 0.05 : 0.5;
}

static percl_status choose_auto(const void *context, const percl_facts *facts,
                                const percl_setting_flags *fixed, percl_settings *settings,
                                percl_error *error) {
    (void)context, (void)error;
    const size_t rows = facts->rows;
    if (settings->algorithm != PERCL_BACKPROP) {
        settings->epochs = clamp(2000000 / rows, 10, 1000);
        return PERCL_OK;
    }
    choose_network(facts, fixed, settings);
    choose_update(facts, fixed, settings);
    settings->batch = clamp(rows / 16, 16, 128);
    settings->epochs =
        percl_max(clamp(400000 / rows, 10, 30),
                  percl_divide_up(LEAST_STEPS, percl_divide_up(rows, settings->batch)));
    /* The best epoch is kept, but the schedule runs to its end. */
    if (settings->validation > 0) {
        settings->patience = 1000000000;
    }
    return PERCL_OK;
}

/* A narrow network needs no regularisers, and its few weights have further to go. */
static void suit_narrow(const void *context, const percl_settings *settings, size_t candidate,
                        const percl_hidden *hidden, percl_grid_point *point) {
    (void)context, (void)candidate;
    bool narrow = hidden->count == 0;
    for (size_t l = 0; l < hidden->count; l++) {
        narrow |= hidden->widths[l] < NARROW;
    }
    if (narrow) {
        point->dropout = point->weight_decay = 0;
        point->lr *=
            settings->optimizer == PERCL_ADAM && settings->schedule == PERCL_COSINE ? 5 : 1;
    }
}

const percl_preset *percl_named_preset(percl_preset_name name) {
    static const percl_preset presets[] = {
        [PERCL_PRESET_AUTO] = {.choose = choose_auto, .adjust = suit_narrow},
        [PERCL_PRESET_PLAIN] = {.choose = choose_plain, .without_dates = true},
    };
    return &presets[name];
}
