#include "train/variations.h"

#include "base/random.h"

#include <math.h>

/* With this many rows for each input, networks learn a linear function as well as a linear model.
 */
enum { LINEAR_ROWS = 30 };

percl_variation percl_unchanged_variation(void) {
    return (percl_variation){.detail = 1, .epochs = 1, .lr = 1, .weight_decay = 1, .dropout = 1};
}

bool percl_variation_is_valid(const percl_variation *variation) {
    return variation->layers < PERCL_MAX_LAYERS && variation->width <= PERCL_MAX_WIDTH &&
           (variation->layers == 0 || variation->width > 0) && variation->epochs > 0;
}

static percl_variation leave_given(const percl_setting_flags *given, percl_variation variation) {
    variation.layers = given->hidden ? 0 : variation.layers;
    variation.gelu &= !given->activation;
    variation.epochs = given->epochs ? 1 : variation.epochs;
    variation.lr = given->lr ? 1 : variation.lr;
    variation.weight_decay = given->weight_decay ? 1 : variation.weight_decay;
    variation.dropout = given->dropout ? 1 : variation.dropout;
    variation.l1 = given->l1 ? 0 : variation.l1;
    variation.l2 = given->l2 ? 0 : variation.l2;
    return variation;
}

size_t percl_usual_variations(const percl_setting_flags *given, const percl_encoder *encoder,
                              size_t rows,
                              percl_variation variations[PERCL_MOST_USUAL_VARIATIONS]) {
    size_t count = 0;
    /* An L1 penalty drops the columns that are only noise. The more columns there are, the stronger
     * it must be, and the higher the rate that lets the few others grow against it. */
    const double wide = fmin(fmax((double)percl_main_width(encoder) / 50, 1), 10);
    percl_variation sparse = percl_unchanged_variation();
    sparse.l1 = 0.1 * wide;
    sparse.lr = pow(wide, 0.45);
    sparse.weight_decay = 0.3 / sqrt(wide);
    sparse.detail = pow(wide, -0.6);
    variations[count++] = leave_given(given, sparse);
    /* Low frequencies and a smooth activation suit targets that depend on many numbers together. */
    percl_variation smooth = percl_unchanged_variation();
    smooth.layers = 3;
    smooth.width = 64;
    smooth.gelu = true;
    smooth.detail = 0.3;
    smooth.lr = 1.75;
    smooth.weight_decay = 0.35;
    smooth.dropout = 1.5;
    variations[count++] = leave_given(given, smooth);
    if (encoder->sections[PERCL_SECTION_STATISTICS] > 0) {
        percl_variation means = percl_unchanged_variation();
        means.target_means = true;
        variations[count++] = means;
    }
    if (!given->hidden && rows < LINEAR_ROWS * percl_main_width(encoder)) {
        percl_variation linear = percl_unchanged_variation();
        linear.linear = true;
        linear.epochs = 0.5;
        linear.weight_decay = linear.dropout = 0;
        linear.l2 = 1;
        variations[count++] = leave_given(given, linear);
    }
    return count;
}

/* The numbers that one variation is drawn from. */
typedef struct {
    uint32_t key, next;
} dice;

static double uniform(dice *from) {
    return percl_random_uniform(from->key, from->next++);
}

static double log_uniform(dice *from, double least, double most) {
    return least * pow(most / least, uniform(from));
}

percl_variation percl_draw_variation(const percl_setting_flags *given, const percl_encoder *encoder,
                                     uint64_t seed, size_t index, double size) {
    dice *from = &(dice){.key = percl_random_key(seed, PERCL_STREAM_VARIATIONS, index)};
    percl_variation variation = percl_unchanged_variation();
    variation.target_means = uniform(from) < 0.4 && encoder->sections[PERCL_SECTION_STATISTICS] > 0;
    variation.gelu = uniform(from) < 0.7;
    variation.layers = 2 + (uint64_t)(uniform(from) * (2 + size));
    variation.width = 32 * (uint64_t)round(log_uniform(from, 2, 4 + 12 * size));
    variation.epochs = log_uniform(from, 1, 1.5 + 6 * size);
    variation.detail = log_uniform(from, 0.2, 3);
    variation.lr = log_uniform(from, 0.7, 2.5);
    variation.weight_decay = log_uniform(from, 0.2, 1);
    variation.dropout = log_uniform(from, 0.5, 3);
    variation.l1 = uniform(from) < 0.6 ? log_uniform(from, 0.02, 0.15) : 0;
    return leave_given(given, variation);
}

void percl_vary_design(const percl_variation *variation, percl_member_design *design) {
    percl_architecture *own = &design->architecture;
    const size_t outputs = own->width[own->layers];
    if (variation->layers > 0 || variation->linear) {
        percl_hidden hidden = {.count = variation->layers};
        for (size_t l = 0; l < hidden.count; l++) {
            hidden.widths[l] = (uint32_t)variation->width;
        }
        percl_set_widths(own, own->width[0], &hidden, outputs);
    }
    own->activation = variation->gelu ? PERCL_GELU : own->activation;
    if (variation->target_means || variation->linear) {
        design->view = (design->view | PERCL_WITHOUT(LOOKUPS)) & ~PERCL_WITHOUT(STATISTICS);
        own->lookups = 0;
    }
    if (variation->linear) {
        design->view = (design->view | PERCL_WITHOUT(NUMBERS)) & ~PERCL_WITHOUT(LINEAR);
        own->numbers = 0;
#define SWITCH_OFF(type, field, name) own->field = false;
        PERCL_NETWORK_SWITCHES(SWITCH_OFF)
    }
    if (own->embedding == PERCL_PERIODIC && own->numbers + own->lookups == 0) {
        own->embedding = PERCL_EMBEDDING_NONE;
    }
}

void percl_vary_recipe(const percl_variation *variation, percl_recipe *recipe) {
    const double rows = (double)percl_max(recipe->train.count, 1);
    recipe->lr *= variation->lr;
    recipe->weight_decay *= variation->weight_decay;
    recipe->dropout *= variation->dropout;
    recipe->l1 += variation->l1 / rows;
    recipe->l2 += variation->l2 / rows;
}

uint64_t percl_vary_epochs(const percl_variation *variation, uint64_t epochs) {
    return variation->epochs == 1 ? epochs : (uint64_t)ceil(variation->epochs * (double)epochs);
}
