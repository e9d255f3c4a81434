/* Reading the checkpoints of release 0.1.0, which have format 1, and the rules of that release
 * which they depend on but do not record. Files on users' disks were made this way: change nothing.
 */
#include "base/checksum.h"
#include "base/sizes.h"
#include "train/checkpoint/checkpoint.h"
#include "train/state.h"

#include <string.h>

/* The file's tensors are raw structs. The header has the step, the checksums of the data and of the
 * settings, and last the checksum of those three and of the other tensors. */
enum { HEADER, COUNTERS, LOSSES, CURVES, STATE, TALLIES, TENSORS };
enum { STEP, DATA_SUM, SETTINGS_SUM, FILE_SUM, HEADER_VALUES };

static const char *const names[] = {"header", "counters", "losses", "curves", "state", "tallies"};
static const percl_dtype dtypes[] = {PERCL_U64, PERCL_U64, PERCL_F64,
                                     PERCL_F64, PERCL_F32, PERCL_U8};

static const unsigned char *bytes_of(const percl_safetensors *file, size_t tensor) {
    return percl_safetensors_find(file, names[tensor])->data;
}

static size_t size_of(const percl_safetensors *file, size_t tensor) {
    return percl_stored_bytes(percl_safetensors_find(file, names[tensor]));
}

static uint64_t header_value(const percl_safetensors *file, size_t index) {
    uint64_t value = 0;
    memcpy(&value, bytes_of(file, HEADER) + index * sizeof value, sizeof value);
    return value;
}

bool percl_format1_is_whole(const percl_safetensors *file) {
    for (size_t t = 0; t < TENSORS; t++) {
        const percl_stored_tensor *tensor = percl_safetensors_find(file, names[t]);
        if (!tensor || tensor->dtype != dtypes[t]) {
            return false;
        }
    }
    if (size_of(file, HEADER) != HEADER_VALUES * sizeof(uint64_t)) {
        return false;
    }
    uint32_t sum = percl_checksum(0, bytes_of(file, HEADER), FILE_SUM * sizeof(uint64_t));
    for (size_t t = COUNTERS; t < TENSORS; t++) {
        sum = percl_checksum(sum, bytes_of(file, t), size_of(file, t));
    }
    return sum == header_value(file, FILE_SUM);
}

percl_status percl_format1_read_history(const percl_safetensors *file, percl_job *job,
                                        percl_error *error) {
    uint64_t counters[7];
    double losses[4];
    struct {
        float loss, carry;
        uint32_t updates;
    } tally;
    percl_history *history = &job->history;
    const size_t models = job->round.plan.model_count;
    const size_t curves = job->candidates.count * PERCL_CURVES * history->points;
    const size_t sizes[] = {[COUNTERS] = models * sizeof counters,
                            [LOSSES] = models * sizeof losses,
                            [CURVES] = curves * sizeof(double),
                            [TALLIES] = models * sizeof tally};
    for (size_t t = COUNTERS; t < TENSORS; t++) {
        if (t != STATE && size_of(file, t) != sizes[t]) {
            return PERCL_MISSHAPEN(error, names[t]);
        }
    }
    history->step = header_value(file, STEP);
    memcpy(history->curves, bytes_of(file, CURVES), sizes[CURVES]);
    for (size_t m = 0; m < models; m++) {
        memcpy(counters, bytes_of(file, COUNTERS) + m * sizeof counters, sizeof counters);
        memcpy(losses, bytes_of(file, LOSSES) + m * sizeof losses, sizeof losses);
        memcpy(&tally, bytes_of(file, TALLIES) + m * sizeof tally, sizeof tally);
        history->records[m] = (percl_record){counters[0], counters[1], counters[2], counters[3],
                                             counters[4], counters[5], counters[6], losses[0],
                                             losses[1],   losses[2],   losses[3]};
        history->tallies[m] = (percl_tally){tally.loss, tally.carry, tally.updates};
    }
    return PERCL_OK;
}

/* Each model has four parts in turn, whether or not the run uses them. */
static const size_t places[PERCL_STATE_PARTS] = {[PERCL_STATE_WEIGHTS] = 0,
                                                 [PERCL_STATE_MOMENT1] = 1,
                                                 [PERCL_STATE_MOMENT2] = 2,
                                                 [PERCL_STATE_BEST] = 3};

percl_status percl_format1_read_state(const percl_safetensors *file, percl_engine *engine,
                                      percl_state_part part, percl_error *error) {
    const percl_plan *plan = engine->plan;
    size_t values = 0;
    for (size_t m = 0; m < plan->model_count; m++) {
        values = percl_plus(values, plan->models[m].network->parameters);
    }
    if (size_of(file, STATE) != percl_times(values, 4 * sizeof(float))) {
        return PERCL_MISSHAPEN(error, names[STATE]);
    }
    percl_state_visit visit = {engine, part, .writes = true};
    for (const unsigned char *next = bytes_of(file, STATE); percl_visit_next(&visit, error);) {
        const size_t bytes = visit.network->parameters * sizeof(float);
        memcpy(visit.values, next + places[part] * bytes, bytes);
        next += 4 * bytes;
    }
    return visit.status;
}

void percl_format1_choose(const percl_setting_flags *fixed, percl_settings *settings,
                          bool automatic) {
    if (automatic && !fixed->optimizer && settings->momentum == 0) {
        settings->optimizer = PERCL_ADAM;
    }
    settings->lr = settings->optimizer == PERCL_ADAM ? 0.001 : 0.01;
}

void percl_format1_adjust(const void *context, size_t candidate, percl_recipe *recipe) {
    (void)context, (void)candidate;
    const percl_architecture *network = &recipe->network->architecture;
    bool narrow = network->layers == 1;
    for (size_t l = 1; l < network->layers; l++) {
        narrow |= network->width[l] < 64;
    }
    if (narrow) {
        recipe->dropout = recipe->weight_decay = 0;
        recipe->lr *= recipe->optimizer == PERCL_ADAM && recipe->schedule == PERCL_COSINE ? 5 : 1;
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

bool percl_format1_has_data(const percl_safetensors *file, const percl_data *data) {
    const percl_data_info *info = percl_data_about(data);
    const size_t column = info->rows * sizeof(float);
    const uint64_t shape[] = {info->rows, info->features, info->task, info->classes};
    uint32_t sum = percl_checksum(0, shape, sizeof shape);
    sum = percl_checksum(sum, percl_data_features(data), info->features * column);
    sum = percl_checksum(sum, percl_data_targets(data), info->targets * column);
    return percl_checksum(sum, data->weights, column) == header_value(file, DATA_SUM);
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

bool percl_format1_has_settings(const percl_safetensors *file, const percl_job *job) {
    const percl_settings *s = &job->setup.settings;
    const percl_encoding encoding = job->rows.parts[0].encoder->encoding;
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
    for (size_t c = 0; c < job->candidates.count; c++) {
        sum = add_candidate(sum, s, &job->candidates.recipes[c]);
    }
    return sum == header_value(file, SETTINGS_SUM);
}
