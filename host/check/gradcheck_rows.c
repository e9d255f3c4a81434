/* The network and the rows of a gradient check, from a data set or from a list of widths. */
#include "base/error.h"
#include "base/random.h"
#include "base/sizes.h"
#include "base/text.h"
#include "check/gradcheck.h"
#include "engines/engines.h"
#include "options/options.h"
#include "train/recipe.h"

#include <string.h>

#define REFUSE(error, ...) PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, __VA_ARGS__)

/* A longer float32 sum would use up the tolerance with its own rounding. */
enum { MAX_BATCH = 4096 };

typedef struct {
    percl_settings settings;
    percl_recipe recipe;
    percl_network *network;
    percl_plan plan;
    float *features, *targets, *weights;
} sample;

static percl_status read_settings(const percl_options *options, const percl_problem *problem,
                                  percl_settings *settings, percl_error *error) {
    if (percl_options_choice(options, "algorithm") != PERCL_BACKPROP) {
        return REFUSE(error, "perceptrons have no gradient to check; leave out --algorithm");
    }
    PERCL_TRY(percl_settings_read(options, problem, NULL, settings, error));
    if (settings->candidates > 1) {
        return REFUSE(error, "the gradient check takes one network; give each option one value");
    }
    return PERCL_OK;
}

static uint32_t key_for(const sample *self, uint64_t purpose) {
    return percl_random_key(self->recipe.seed, PERCL_STREAM_SYNTHETIC, purpose);
}

/* Plans up to two batches of rows, so that the checked one is gathered from a shuffle. An engine
 * sees class and row weights alike as a weight for each row, so random ones stand for both. */
static percl_status plan_sample(sample *self, const percl_options *options,
                                const percl_problem *problem, size_t inputs, bool weighted,
                                percl_error *error) {
    PERCL_TRY(
        percl_recipe_at(options, &self->settings, 0, inputs, &self->recipe, &self->network, error));
    const size_t batch = percl_min(self->settings.batch, MAX_BATCH);
    const size_t rows = percl_min(problem->rows, 2 * batch);
    self->features = percl_allocate(rows * inputs, sizeof(float));
    self->targets = percl_allocate(rows * problem->targets, sizeof(float));
    self->weights = percl_allocate(rows, sizeof(float));
    if (!self->features || !self->targets || !self->weights) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    for (size_t i = 0; i < rows; i++) {
        self->weights[i] = (float)(2 * percl_random_uniform(key_for(self, 0), (uint32_t)i));
    }
    weighted = weighted || percl_options_count(options, "class-weights") > 0;
    const bool indices = problem->task == PERCL_TASK_CLASSIFICATION && self->settings.outputs > 1;
    self->recipe.train = (percl_range){0, rows};
    self->plan = (percl_plan){
        .data = {rows, inputs, problem->targets, indices, .features = self->features,
                 .targets = self->targets, .weights = weighted ? self->weights : NULL},
        .models = &self->recipe,
        .model_count = 1,
        .batch = batch,
        .epochs = 1,
        .shuffle = self->settings.shuffle,
    };
    return PERCL_OK;
}

/* Checks the sample if `status` says that it was made, and releases it. */
static percl_status check_sample(percl_status status, sample *self, percl_device *device,
                                 percl_gradcheck **check, percl_error *error) {
    percl_engine *engine = NULL;
    if (status == PERCL_OK) {
        status = percl_engine_open(device, &self->plan, &engine, error);
    }
    if (status == PERCL_OK) {
        status = percl_gradcheck_engine(engine, check, error);
        engine->ops->close(engine);
    }
    free(self->network);
    free(self->features);
    free(self->targets);
    free(self->weights);
    return status;
}

static percl_status encode_sample(sample *self, const percl_encoder *encoder,
                                  const percl_data *data, percl_error *error) {
    const percl_matrix *matrix = &self->plan.data;
    const uint32_t available = (uint32_t)percl_data_about(data)->rows;
    size_t *list = percl_allocate(matrix->rows, sizeof *list);
    if (!list) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    for (size_t i = 0; i < matrix->rows; i++) {
        list[i] = percl_random_permute(key_for(self, 1), (uint32_t)i, available);
    }
    const percl_rows rows = {list, 0, matrix->rows};
    percl_status status = percl_encode_features(encoder, data, rows, self->features, error);
    if (status == PERCL_OK) {
        status = percl_encode_targets(encoder, data, rows, self->targets, error);
    }
    free(list);
    if (status == PERCL_OK && !percl_all_finite(self->targets, rows.count * matrix->target_width)) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "some rows have no target; read the data with percl_data_read");
    }
    return status;
}

percl_status percl_gradcheck_data(percl_device *device, const percl_data *data,
                                  const percl_options *options, percl_gradcheck **check,
                                  percl_error *error) {
    if (!device || !data || !check) {
        return REFUSE(error, "percl_gradcheck_data was given NULL");
    }
    *check = NULL;
    const percl_problem problem = percl_problem_of(data);
    sample self = {0};
    percl_encoder *encoder = NULL;
    PERCL_TRY(read_settings(options, &problem, &self.settings, error));
    PERCL_TRY(percl_encoder_fit(data, (percl_rows){.count = problem.rows}, self.settings.encoding,
                                &encoder, error));
    percl_status status = plan_sample(&self, options, &problem, percl_encoder_about(encoder).inputs,
                                      percl_data_weights(data) != NULL, error);
    if (status == PERCL_OK) {
        status = encode_sample(&self, encoder, data, error);
    }
    percl_encoder_free(encoder);
    return check_sample(status, &self, device, check, error);
}

static percl_status parse_layers(const char *text, percl_architecture *network,
                                 percl_error *error) {
    size_t count = 0;
    bool valid = true;
    for (const char *next = text; valid && next;) {
        char *end = NULL;
        const long width = strtol(next, &end, 10);
        end += strspn(end, " ");
        valid = width >= 1 && width <= PERCL_MAX_WIDTH && count <= PERCL_MAX_LAYERS &&
                (*end == ',' || *end == '\0');
        if (valid) {
            network->width[count++] = (uint32_t)width;
        }
        next = *end ? end + 1 : NULL;
    }
    if (!valid || count < 2) {
        return REFUSE(error,
                      "--layers: \"%.100s\" is not a list of 2 to %d widths, each from 1 to %d; "
                      "write the inputs first and the outputs last, as in 784,256,10",
                      text, PERCL_MAX_LAYERS + 1, PERCL_MAX_WIDTH);
    }
    network->layers = count - 1;
    return PERCL_OK;
}

/* Says the network in options, so that the presets and their rules apply as in training. */
static percl_status set_network(percl_options *options, const percl_architecture *network,
                                percl_error *error) {
    if (percl_options_count(options, "hidden") > 0) {
        return REFUSE(error, "--layers already gives the hidden layers; leave out --hidden");
    }
    char hidden[PERCL_MAX_LAYERS * 10] = ",none";
    for (size_t l = 1, used = 0; l < network->layers; l++) {
        used += (size_t)percl_format(hidden + used, sizeof hidden - used, ",%u", network->width[l]);
    }
    PERCL_TRY(percl_options_set(options, "hidden", hidden + 1, error));
    const bool one_output = network->width[network->layers] == 1;
    if (percl_options_count(options, "loss") > 0) {
        if (one_output && percl_options_choice(options, "loss") == PERCL_SOFTMAX) {
            return REFUSE(error, "--loss softmax needs 2 or more outputs; use --loss logistic");
        }
        return PERCL_OK;
    }
    const char *loss = percl_options_count(options, "output-activation") > 0 ? "squared"
                       : one_output                                          ? "logistic"
                                                                             : "softmax";
    return percl_options_set(options, "loss", loss, error);
}

static percl_status invent_sample(sample *self, const percl_options *options,
                                  const percl_architecture *network, percl_error *error) {
    const size_t inputs = network->width[0];
    const size_t outputs = network->width[network->layers];
    const int loss = percl_options_choice(options, "loss");
    percl_problem problem = {
        .rows = (size_t)2 * MAX_BATCH, .features = inputs, .numbers = inputs, .targets = outputs};
    problem.task = loss == PERCL_SQUARED ? PERCL_TASK_REGRESSION : PERCL_TASK_MULTILABEL;
    if (loss == PERCL_SOFTMAX || (loss == PERCL_LOGISTIC && outputs == 1) ||
        percl_options_count(options, "class-weights") > 0) {
        problem.task = PERCL_TASK_CLASSIFICATION;
        problem.classes = percl_max(outputs, 2);
        problem.targets = 1;
    }
    PERCL_TRY(read_settings(options, &problem, &self->settings, error));
    self->settings.outputs = outputs;
    PERCL_TRY(plan_sample(self, options, &problem, inputs, false, error));
    const uint32_t feature_key = key_for(self, 2);
    const uint32_t target_key = key_for(self, 3);
    for (size_t i = 0; i < self->plan.data.rows * inputs; i++) {
        self->features[i] = (float)percl_random_normal(feature_key, (uint32_t)i);
    }
    for (size_t i = 0; i < self->plan.data.rows * problem.targets; i++) {
        self->targets[i] = problem.task == PERCL_TASK_REGRESSION
                               ? (float)percl_random_normal(target_key, (uint32_t)i)
                               : (float)(percl_random_bits(target_key, (uint32_t)i) %
                                         percl_max(problem.classes, 2));
    }
    return PERCL_OK;
}

percl_status percl_gradcheck_layers(percl_device *device, const char *layers,
                                    const percl_options *options, percl_gradcheck **check,
                                    percl_error *error) {
    if (!device || !layers || !check) {
        return REFUSE(error, "percl_gradcheck_layers was given NULL");
    }
    *check = NULL;
    percl_architecture network = {0};
    percl_options *own = NULL;
    PERCL_TRY(parse_layers(layers, &network, error));
    PERCL_TRY(percl_options_copy(options, &own, error));
    sample self = {0};
    percl_status status = set_network(own, &network, error);
    if (status == PERCL_OK) {
        status = invent_sample(&self, own, &network, error);
    }
    percl_options_free(own);
    return check_sample(status, &self, device, check, error);
}
