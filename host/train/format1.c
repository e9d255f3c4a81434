#include "train/format1.h"

#include "base/checksum.h"

void percl_format1_choose(const percl_setting_flags *fixed, percl_settings *settings,
                          bool automatic) {
    if (automatic && !fixed->optimizer && settings->momentum == 0) {
        settings->optimizer = PERCL_ADAM;
    }
    settings->lr = settings->optimizer == PERCL_ADAM ? 0.001 : 0.01;
}

void percl_format1_adjust(const void *context, const percl_settings *settings, size_t candidate,
                          const percl_hidden *hidden, percl_grid_point *point) {
    (void)context, (void)candidate;
    size_t wide = 0;
    while (wide < hidden->count && hidden->widths[wide] >= 64) {
        wide++;
    }
    if (wide == 0 || wide < hidden->count) {
        point->dropout = point->weight_decay = 0;
        point->lr *=
            settings->optimizer == PERCL_ADAM && settings->schedule == PERCL_COSINE ? 5 : 1;
    }
}

/* Format 1 numbered each kind by its place in these lists, whatever the enums now say. */
static uint64_t number_of(int value, const int *list, size_t count) {
    size_t number = 0;
    while (number < count && list[number] != value) {
        number++;
    }
    return number;
}
#define NUMBER_OF(value, ...)                                                                      \
    number_of((int)(value), (const int[]){__VA_ARGS__}, sizeof(int[]){__VA_ARGS__} / sizeof(int))

static uint64_t activation_number(percl_activation activation) {
    return NUMBER_OF(activation, PERCL_TANH, PERCL_RELU, PERCL_SIGMOID, PERCL_LINEAR, PERCL_STEP);
}

uint32_t percl_format1_data_sum(const percl_data *data) {
    const percl_data_info *info = percl_data_about(data);
    const size_t column = info->rows * sizeof(float);
    const uint64_t shape[] = {info->rows, info->features, info->task, info->classes};
    uint32_t sum = percl_checksum(0, shape, sizeof shape);
    sum = percl_checksum(sum, percl_data_features(data), info->features * column);
    sum = percl_checksum(sum, percl_data_targets(data), info->targets * column);
    return percl_checksum(sum, percl_data_weights(data), column);
}

static uint32_t add_candidate(uint32_t sum, const percl_settings *s, const percl_recipe *r) {
    const percl_architecture *a = &r->network->architecture;
    const uint64_t whole[] = {activation_number(a->activation),
                              activation_number(a->output),
                              NUMBER_OF(a->loss, PERCL_SOFTMAX, PERCL_LOGISTIC, PERCL_SQUARED),
                              NUMBER_OF(r->optimizer, PERCL_SGD, PERCL_ADAM) | (uint64_t)r->nesterov
                                                                                   << 32,
                              NUMBER_OF(r->schedule, PERCL_CONSTANT, PERCL_COSINE),
                              r->seed,
                              r->prior_steps};
    const double real[] = {
        r->lr,         r->momentum,           r->beta2,        r->epsilon, r->l2,
        r->l1,         r->weight_elimination, r->weight_decay, r->dropout, r->label_smoothing,
        s->validation, s->tolerance};
    sum = percl_checksum(sum, a->width, (a->layers + 1) * sizeof *a->width);
    return percl_checksum(percl_checksum(sum, whole, sizeof whole), real, sizeof real);
}

uint32_t percl_format1_settings_sum(const percl_settings *s, percl_encoding encoding,
                                    const percl_candidates *candidates) {
    const uint64_t shared[] = {
        NUMBER_OF(s->algorithm, PERCL_BACKPROP, PERCL_PERCEPTRON, PERCL_POCKET),
        NUMBER_OF(encoding.scale, PERCL_SCALE_NONE, PERCL_SCALE_STANDARD, PERCL_SCALE_ROBUST),
        encoding.bins,
        s->batch,
        s->epochs,
        !s->no_shuffle,
        s->patience,
        s->folds,
        s->ensemble};
    uint32_t sum = percl_checksum(0, shared, sizeof shared);
    for (size_t c = 0; c < candidates->count; c++) {
        sum = add_candidate(sum, s, &candidates->recipes[c]);
    }
    return sum;
}
