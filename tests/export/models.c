/* Writes a model of every head, activation and encoding into the current folder, for check.py. */
#include "base/error.h"
#include "base/random.h"
#include "harness/blend.h"

#include <math.h>
#include <stdio.h>

enum { ROWS = 60, FEATURES = 3 };

typedef struct {
    const char *name;
    percl_task task;
    uint32_t columns; /* classes or targets */
    uint32_t outputs;
    percl_activation activation, output;
    percl_loss loss;
    percl_encoding encoding; /* with numbers_first, the network has an embedding */
    size_t members;          /* 0 for a blend */
    bool graph;              /* with every switch of PERCL_NETWORK_SWITCHES */
} example;

#define CLASSES PERCL_TASK_CLASSIFICATION
#define STANDARD                                                                                   \
    { PERCL_SCALE_STANDARD, .scale_targets = true }

static const example examples[] = {
    {"plain", CLASSES, 3, 3, PERCL_TANH, PERCL_LINEAR, PERCL_SOFTMAX, {0}, 1, false},
    {"bins",
     CLASSES,
     3,
     3,
     PERCL_RELU,
     PERCL_LINEAR,
     PERCL_SOFTMAX,
     {PERCL_SCALE_ROBUST, .bins = 4},
     3,
     false},
    {"binary", CLASSES, 2, 1, PERCL_SIGMOID, PERCL_LINEAR, PERCL_LOGISTIC, STANDARD, 2, false},
    {"logistic", CLASSES, 3, 3, PERCL_TANH, PERCL_LINEAR, PERCL_LOGISTIC, STANDARD, 1, false},
    {"squared", CLASSES, 3, 3, PERCL_TANH, PERCL_LINEAR, PERCL_SQUARED, STANDARD, 2, false},
    {"squared2", CLASSES, 2, 1, PERCL_TANH, PERCL_TANH, PERCL_SQUARED, STANDARD, 1, false},
    {"steps", CLASSES, 3, 3, PERCL_STEP, PERCL_STEP, PERCL_SQUARED, STANDARD, 1, false},
    {"step", CLASSES, 2, 1, PERCL_LINEAR, PERCL_STEP, PERCL_SQUARED, STANDARD, 1, false},
    {"labels", PERCL_TASK_MULTILABEL, 3, 3, PERCL_RELU, PERCL_LINEAR, PERCL_LOGISTIC, STANDARD, 1,
     false},
    {"values", PERCL_TASK_REGRESSION, 2, 2, PERCL_LINEAR, PERCL_LINEAR, PERCL_SQUARED, STANDARD, 2,
     false},
    {"values_bounded",
     PERCL_TASK_REGRESSION,
     1,
     1,
     PERCL_TANH,
     PERCL_SIGMOID,
     PERCL_SQUARED,
     {0},
     1,
     false},
    {"periodic",
     CLASSES,
     3,
     3,
     PERCL_TANH,
     PERCL_LINEAR,
     PERCL_SOFTMAX,
     {.numbers_first = true},
     1,
     false},
    {"periodic_bins",
     CLASSES,
     2,
     1,
     PERCL_RELU,
     PERCL_LINEAR,
     PERCL_LOGISTIC,
     {PERCL_SCALE_RANK, .bins = 4, .numbers_first = true},
     3,
     false},
    {"values_periodic",
     PERCL_TASK_REGRESSION,
     2,
     2,
     PERCL_TANH,
     PERCL_LINEAR,
     PERCL_SQUARED,
     {PERCL_SCALE_STANDARD, true, .numbers_first = true},
     2,
     false},
};

static percl_status fill(const example *from, percl_data **data, percl_error *error) {
    static const char *const names[] = {"a\"; */ \\", "b?\?/ $@ %s", "größe"};
    float features[ROWS * FEATURES];
    float targets[ROWS * 3];
    int32_t labels[ROWS];
    for (uint32_t i = 0; i < ROWS * FEATURES; i++) {
        features[i] = i % 15 ? (float)(1 + 2 * percl_random_normal(1, i)) : NAN;
        targets[i] = (float)(from->task == PERCL_TASK_MULTILABEL ? i % 2 : i % 7);
        labels[i / FEATURES] = (int32_t)(i / FEATURES % from->columns);
    }
    PERCL_TRY(percl_data_from_array(features, ROWS, FEATURES, data, error));
    PERCL_TRY(from->task == CLASSES
                  ? percl_data_set_labels(*data, labels, from->columns, error)
                  : percl_data_set_targets(*data, from->task, targets, from->columns, error));
    return percl_data_set_names(*data, (const char *const[]){"x", "y", "z"}, names, error);
}

#define SWITCH_OF(type, field, name) .field = from->graph,

static percl_status make_ensemble(const example *from, const percl_encoder *encoder,
                                  percl_model **made, percl_error *error) {
    percl_architecture network = {3,
                                  {(uint32_t)encoder->inputs, 9, 6, from->outputs},
                                  from->activation,
                                  from->output,
                                  from->loss,
                                  from->encoding.numbers_first ? PERCL_PERIODIC
                                                               : PERCL_EMBEDDING_NONE,
                                  .numbers = from->encoding.numbers_first ? FEATURES : 0,
                                  PERCL_NETWORK_SWITCHES(SWITCH_OF)};
    /* So that both hidden layers have a residual connection. */
    if (from->graph) {
        network.width[1] = network.width[2] = network.width[0] + EMBEDDING_VALUES * network.numbers;
    }
    PERCL_TRY(percl_model_assemble_alike(&network, encoder, from->members, made, error));
    const percl_model *model = *made;
    for (uint32_t m = 0, drawn = 0; m < model->member_count; m++) {
        for (size_t i = 0; i < model->members[m].network->parameters; i++) {
            model->members[m].parameters[i] = (float)(0.5 * percl_random_normal(2, drawn++));
        }
    }
    return PERCL_OK;
}

static percl_status save(const example *from, const percl_encoder *encoder, percl_error *error) {
    percl_model *model = NULL;
    PERCL_TRY(from->members ? make_ensemble(from, encoder, &model, error)
                            : make_blend(encoder, from->loss, from->outputs, &model, error));
    char path[64];
    snprintf(path, sizeof path, "%s.safetensors", from->name);
    const percl_status status = percl_model_save(model, path, error);
    percl_model_free(model);
    return status;
}

static bool write_example(const example *from) {
    percl_error error;
    percl_data *data = NULL;
    percl_encoder *encoder = NULL;
    const bool failed =
        fill(from, &data, &error) ||
        percl_encoder_fit(data, (percl_rows){.count = ROWS}, from->encoding, &encoder, &error) ||
        save(from, encoder, &error);
    percl_encoder_free(encoder);
    percl_data_free(data);
    if (failed) {
        fprintf(stderr, "%s: %s\n", from->name, error.message);
    }
    return !failed;
}

int main(void) {
    bool ok = true;
    for (size_t i = 0; i < sizeof examples / sizeof *examples; i++) {
        ok &= write_example(&examples[i]);
    }
    ok &= write_example(&(example){"graph", CLASSES, 3, 3, PERCL_RELU, PERCL_LINEAR, PERCL_SOFTMAX,
                                   STANDARD, 2, true});
    ok &= write_example(&(example){"values_periodic_graph",
                                   PERCL_TASK_REGRESSION,
                                   2,
                                   2,
                                   PERCL_GELU,
                                   PERCL_LINEAR,
                                   PERCL_SQUARED,
                                   {PERCL_SCALE_STANDARD, true, .numbers_first = true},
                                   1,
                                   true});
    const percl_encoding sections = {PERCL_SCALE_ROBUST, true, .numbers_first = true};
    ok &= write_example(&(example){"values_periodic_blend", PERCL_TASK_REGRESSION, 2, 2,
                                   .loss = PERCL_SQUARED, .encoding = sections});
    ok &= write_example(
        &(example){"periodic_blend", CLASSES, 3, 3, .loss = PERCL_SOFTMAX, .encoding = sections});
    for (percl_activation activation = 0; activation < PERCL_ACTIVATION_KINDS; activation++) {
        char name[32];
        snprintf(name, sizeof name, "values_%s", percl_activation_names[activation]);
        ok &= write_example(&(example){name, PERCL_TASK_REGRESSION, 2, 2, activation, PERCL_LINEAR,
                                       PERCL_SQUARED, STANDARD, 1, false});
    }
    return !ok;
}
