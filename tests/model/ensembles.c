#include "train/measure/pieces.h"

#include "support.h"

#include <math.h>
#include <stdlib.h>

enum { MODELS = 1024, OUTPUTS = 512 };

static size_t calls, most_values;

/* An engine whose z are the row, the model and then zeros. */
static percl_status outputs(percl_engine *engine, const percl_query *queries, size_t count,
                            percl_error *unused) {
    (void)engine;
    (void)unused;
    size_t values = 0;
    for (const percl_query *query = queries; query < queries + count; query++) {
        for (size_t i = 0; i < query->rows.count; i++, values += OUTPUTS) {
            query->values[i * OUTPUTS] = (float)(query->rows.first + i);
            query->values[i * OUTPUTS + 1] = (float)query->model;
        }
    }
    calls++;
    most_values = values > most_values ? values : most_values;
    return PERCL_OK;
}

/* Takes each right row off the front of its piece's copy. */
static percl_status tick_off(void *context, size_t row, percl_prediction *prediction,
                             percl_error *unused) {
    (void)unused;
    const percl_piece *piece = context;
    percl_piece *left = piece->receiver;
    row += piece->rows.first;
    const double middle = (double)left->members.first + (double)(left->members.count - 1) / 2;
    if (row != left->rows.first || prediction->mean[0] != (double)row ||
        prediction->mean[1] != middle) {
        return PERCL_ERROR_DATA;
    }
    left->rows = (percl_range){row + 1, left->rows.count - 1};
    return PERCL_OK;
}

Test(ensembles, many_models_take_few_bounded_calls_and_every_row_comes_once) {
    static percl_recipe recipes[MODELS];
    static percl_piece list[MODELS / 4], left[MODELS / 4];
    const percl_architecture architecture = {
        1, {1, OUTPUTS}, PERCL_TANH, PERCL_LINEAR, .loss = PERCL_SQUARED};
    percl_network *network = NULL;
    percl_encoder *encoder = NULL;
    OK(percl_encoder_plain(1, PERCL_TASK_REGRESSION, OUTPUTS, &encoder, &error));
    OK(percl_network_create(&architecture, &network, &error));
    for (size_t m = 0; m < MODELS; m++) {
        recipes[m].network = network;
    }
    /* Some have no rows, and one needs more than a call. */
    for (size_t i = 0; i < MODELS / 4; i++) {
        const percl_range rows = {i, i == 103 ? 3000 : i % 5 * 10};
        list[i] = left[i] =
            (percl_piece){NULL, rows, encoder, .members = {4 * i, 1 + i % 4}, .receiver = &left[i]};
    }
    const percl_plan plan = {.models = recipes, .model_count = MODELS};
    percl_engine engine = {&(percl_engine_ops){.outputs = outputs}, &plan, PERCL_FLOAT32};
    OK(percl_predict_pieces(&engine, list, MODELS / 4, tick_off, &error));
    for (size_t i = 0; i < MODELS / 4; i++) {
        cr_assert_eq(left[i].rows.count, 0);
    }
    cr_assert(calls <= 4 && most_values <= 1 << 22, "%zu calls of %zu", calls, most_values);
    percl_encoder_free(encoder);
    free(network);
}

Test(ensembles, a_softmax_of_many_classes_is_right_to_float32) {
    enum { CLASSES = 1003 };
    float z[CLASSES];
    double mean[CLASSES], scratch[CLASSES], sum = 0;
    for (size_t j = 0; j < CLASSES; j++) {
        z[j] = j + 1 < CLASSES ? -0.125F * (float)j : -1e30F;
        sum += exp((double)z[j]);
    }
    percl_prediction prediction = {
        {CLASSES, .distribution = PERCL_SHARES_OF_EXP}, 1, z, CLASSES, mean, scratch, NULL};
    percl_prediction_average(&prediction);
    for (size_t j = 0; j < CLASSES; j++) {
        const double expected = exp((double)z[j]) / sum;
        cr_assert_float_eq(mean[j], expected, 2e-7 * expected + 1e-37, "class %zu", j);
    }
}
