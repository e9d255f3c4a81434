/* The network and the rows of a gradient check, from a data set or from a list of widths. */
#include "backend/check/gradcheck.h"
#include "backend/engines/engines.h"
#include "base/random.h"
#include "train/setup.h"

#include <string.h>

#define REFUSE(error, ...) PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, __VA_ARGS__)

/* A longer float32 sum would use up the tolerance with its own rounding. */
enum { MAX_BATCH = 4096 };

typedef struct {
    percl_training_request request;
    percl_training_setup setup;
    percl_candidates candidates; /* just one */
    percl_plan plan;
    float *features, *targets, *weights;
    percl_arena arena;
} sample;

static void clear_sample(sample *self) {
    percl_request_clear(&self->request);
    percl_arena_clear(&self->arena);
}

static percl_status set_up(sample *self, const percl_facts *facts, percl_error *error) {
    const percl_training_request *request = &self->request;
    if (request->values.algorithm != PERCL_BACKPROP) {
        return REFUSE(error, "perceptrons have no gradient to check; leave out --algorithm");
    }
    PERCL_TRY(
        percl_set_up(request, facts, percl_named_preset(request->preset), &self->setup, error));
    if (percl_grid_size(request) > 1) {
        return REFUSE(error, "the gradient check takes one network; give each option one value");
    }
    return PERCL_OK;
}

static uint32_t key_for(const sample *self, uint64_t purpose) {
    return percl_random_key(self->setup.settings.seed, PERCL_STREAM_SYNTHETIC, purpose);
}

/* Plans up to two batches of rows, so that the batch that is checked has to be gathered from a
 * shuffled order. To an engine, class weights and row weights are both just a weight for each row,
 * so random weights stand in for either. */
static percl_status plan_sample(sample *self, const percl_facts *facts,
                                const percl_encoder *encoded, bool weighted, percl_error *error) {
    PERCL_TRY(percl_list_candidates(&self->arena, &self->request, &self->setup,
                                    percl_named_preset(self->request.preset), encoded,
                                    &self->candidates, error));
    const size_t batch = percl_min(self->setup.settings.batch, MAX_BATCH);
    const size_t rows = percl_min(facts->rows, 2 * batch);
    PERCL_TRY_ALLOCATE(&self->arena, self->features, rows * encoded->inputs, error);
    PERCL_TRY_ALLOCATE(&self->arena, self->targets, rows * facts->targets, error);
    PERCL_TRY_ALLOCATE(&self->arena, self->weights, rows, error);
    for (size_t i = 0; i < rows; i++) {
        self->weights[i] = (float)(2 * percl_random_uniform(key_for(self, 0), (uint32_t)i));
    }
    weighted = weighted || self->request.class_weights.count > 0;
    const bool indices = facts->task == PERCL_TASK_CLASSIFICATION && self->setup.outputs > 1;
    self->candidates.recipes->train = (percl_range){0, rows};
    self->plan = (percl_plan){
        .data = {rows, encoded->inputs, facts->targets, indices, .features = self->features,
                 .targets = self->targets, .weights = weighted ? self->weights : NULL},
        .models = self->candidates.recipes,
        .model_count = 1,
        .batch = batch,
        .epochs = 1,
        .shuffle = !self->setup.settings.no_shuffle,
    };
    return PERCL_OK;
}

static percl_status check_sample(const sample *self, percl_device *device, percl_gradcheck **check,
                                 percl_error *error) {
    percl_engine *engine = NULL;
    PERCL_TRY(percl_engine_open(device, &self->plan, &engine, error));
    const percl_status status = percl_gradcheck_engine(engine, check, error);
    engine->ops->close(engine);
    return status;
}

static percl_status sample_data(sample *self, const percl_data *data, percl_error *error) {
    const percl_facts facts = percl_facts_of(data);
    percl_encoder *encoder = NULL;
    PERCL_TRY(set_up(self, &facts, error));
    PERCL_TRY(percl_encoder_fit(data, (percl_rows){.count = facts.rows}, self->setup.encoding,
                                &encoder, error));
    PERCL_TRY(percl_arena_keep(&self->arena, encoder, percl_release_encoder, error));
    percl_encoder_drop(encoder, percl_main_view());
    PERCL_TRY(plan_sample(self, &facts, encoder, data->weights != NULL, error));
    const percl_matrix *matrix = &self->plan.data;
    size_t *list = NULL;
    PERCL_TRY_ALLOCATE(&self->arena, list, matrix->rows, error);
    for (size_t i = 0; i < matrix->rows; i++) {
        list[i] = percl_random_permute(key_for(self, 1), (uint32_t)i, (uint32_t)facts.rows);
    }
    const percl_rows rows = {list, 0, matrix->rows};
    PERCL_TRY(percl_encode_features(encoder, data, rows, self->features, error));
    PERCL_TRY(percl_encode_targets(encoder, data, rows, self->targets, NULL, error));
    if (!percl_all_finite(self->targets, rows.count * matrix->target_width)) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "some rows have no target; read the data with percl_data_read");
    }
    return PERCL_OK;
}

percl_status percl_gradcheck_data(percl_device *device, const percl_data *data,
                                  const percl_options *options, percl_gradcheck **check,
                                  percl_error *error) {
    if (!device || !data || !check) {
        return REFUSE(error, "percl_gradcheck_data was given NULL");
    }
    *check = NULL;
    PERCL_CLEARED_BY(clear_sample) sample self = {0};
    PERCL_TRY(percl_request_parse(options, NULL, &self.request, error));
    PERCL_TRY(sample_data(&self, data, error));
    return check_sample(&self, device, check, error);
}

typedef struct {
    size_t inputs, outputs;
    percl_hidden hidden;
} layer_widths;

static percl_status parse_layers(const char *text, layer_widths *layers, percl_error *error) {
    uint32_t widths[PERCL_MAX_LAYERS + 1];
    size_t count = 0;
    bool valid = true;
    for (const char *next = text; valid && next;) {
        char *end = NULL;
        const long width = strtol(next, &end, 10);
        end += strspn(end, " ");
        valid = width >= 1 && width <= PERCL_MAX_WIDTH && count <= PERCL_MAX_LAYERS &&
                (*end == ',' || *end == '\0');
        if (valid) {
            widths[count++] = (uint32_t)width;
        }
        next = *end ? end + 1 : NULL;
    }
    if (!valid || count < 2) {
        return REFUSE(error,
                      "--layers: \"%.100s\" is not a list of 2 to %d widths, each from 1 to %d; "
                      "write the inputs first and the outputs last, as in 784,256,10",
                      text, PERCL_MAX_LAYERS + 1, PERCL_MAX_WIDTH);
    }
    *layers = (layer_widths){widths[0], widths[count - 1], {.count = count - 2}};
    memcpy(layers->hidden.widths, widths + 1, layers->hidden.count * sizeof *widths);
    return PERCL_OK;
}

/* Adds the layers and a loss to the request, so that the presets apply as in training. */
static percl_status request_layers(const layer_widths *layers, percl_training_request *request,
                                   percl_error *error) {
    percl_settings *values = &request->values;
    if (request->given.hidden) {
        return REFUSE(error, "--layers already gives the hidden layers; leave out --hidden");
    }
    values->hidden = layers->hidden;
    if (!request->given.loss) {
        values->loss = request->given.quantiles           ? PERCL_PINBALL
                       : request->given.output_activation ? PERCL_SQUARED
                       : layers->outputs == 1             ? PERCL_LOGISTIC
                                                          : PERCL_SOFTMAX;
    }
    request->given.hidden = request->given.loss = true;
    if (request->given.quantiles && layers->outputs != values->quantiles.count) {
        return REFUSE(error, "--quantiles and the median need %zu outputs; end --layers with that",
                      values->quantiles.count);
    }
    if (layers->outputs == 1 && percl_losses[values->loss].output_for_each_class) {
        return REFUSE(error, "--loss %s needs 2 or more outputs; use --loss logistic",
                      percl_loss_names[values->loss]);
    }
    return PERCL_OK;
}

/* A task that suits the loss. */
static percl_facts invent_facts(const layer_widths *layers, const percl_training_request *request) {
    const percl_loss_facts *loss = &percl_losses[request->values.loss];
    const size_t rows = (size_t)2 * MAX_BATCH;
    if (request->class_weights.count > 0 ||
        (!loss->regression && (!loss->multilabel || layers->outputs == 1))) {
        return percl_facts_of_numbers(rows, layers->inputs, PERCL_TASK_CLASSIFICATION,
                                      percl_max(layers->outputs, 2));
    }
    return percl_facts_of_numbers(rows, layers->inputs,
                                  loss->regression ? PERCL_TASK_REGRESSION : PERCL_TASK_MULTILABEL,
                                  request->given.quantiles ? 1 : layers->outputs);
}

static percl_status invent_sample(sample *self, const layer_widths *layers, percl_error *error) {
    const size_t inputs = layers->inputs;
    PERCL_TRY(request_layers(layers, &self->request, error));
    percl_facts facts = invent_facts(layers, &self->request);
    facts.made_up = true;
    PERCL_TRY(set_up(self, &facts, error));
    self->setup.outputs = layers->outputs;
    PERCL_TRY(plan_sample(self, &facts, &(percl_encoder){.inputs = inputs}, false, error));
    const bool counts = percl_has_deviance(self->setup.settings.loss);
    const uint32_t feature_key = key_for(self, 2);
    const uint32_t target_key = key_for(self, 3);
    /* A grid's points lie in its cube, but for a few that it must clamp. */
    const bool grid = self->setup.settings.embedding == PERCL_HASH_GRID;
    for (size_t i = 0; i < self->plan.data.rows * inputs; i++) {
        self->features[i] =
            (float)(grid ? 1.1 * percl_random_uniform(feature_key, (uint32_t)i) - 0.05
                         : percl_random_normal(feature_key, (uint32_t)i));
    }
    for (size_t i = 0; i < self->plan.data.rows * facts.targets; i++) {
        self->targets[i] = facts.task == PERCL_TASK_REGRESSION && !counts
                               ? (float)percl_random_normal(target_key, (uint32_t)i)
                               : (float)(percl_random_bits(target_key, (uint32_t)i) %
                                         (counts ? 5 : percl_max(facts.classes, 2)));
        self->targets[i] += self->setup.settings.loss == PERCL_GAMMA ? 0.5F : 0; /* it takes no 0 */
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
    layer_widths widths;
    PERCL_TRY(parse_layers(layers, &widths, error));
    PERCL_CLEARED_BY(clear_sample) sample self = {0};
    PERCL_TRY(percl_request_parse(options, NULL, &self.request, error));
    PERCL_TRY(invent_sample(&self, &widths, error));
    return check_sample(&self, device, check, error);
}
