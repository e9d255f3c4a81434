#include "serve/model/model.h"
#include "support.h"

#include <stdlib.h>

static const char *const devices[] = {"device reference", "engine layered", "engine fused"};
enum { DEVICES = sizeof devices / sizeof *devices };

static percl_data *rows_of(const float *features, size_t rows, size_t columns) {
    percl_data *data = NULL;
    OK(percl_data_from_array(features, rows, columns, &data, &error));
    return data;
}

/* Members whose z are their biases [members, outputs], whatever the one input. */
static percl_model *constant(percl_loss loss, const float *z, size_t members, uint32_t outputs) {
    const percl_architecture network = {1, {1, outputs}, PERCL_TANH, PERCL_LINEAR, .loss = loss};
    percl_model *model = NULL;
    OK(percl_model_assemble_alike(&network, NULL, members, &model, &error));
    for (size_t m = 0; m < members; m++) {
        OK(percl_model_set_layer(model, m, 0, (float[4]){0}, z + m * outputs, &error));
    }
    return model;
}

/* Predicts one row of class `label`, frees the model and returns the loss. */
static double classify(percl_device *device, percl_model *model, int32_t label, float *prediction,
                       float *probabilities) {
    percl_data *data = rows_of(&(float){0}, 1, 1);
    percl_metrics metrics = {.size = sizeof metrics};
    OK(percl_data_set_labels(data, &label, model->info.classes, &error));
    OK(percl_predict(device, model, data, prediction, probabilities, &error));
    OK(percl_evaluate(device, model, data, &metrics, &error));
    cr_assert(metrics.accuracy == (*prediction == (float)label) && isnan(metrics.rmse));
    percl_data_free(data);
    percl_model_free(model);
    return metrics.loss;
}

Test(predict, extreme_logits_give_true_probabilities_and_a_finite_loss) {
    for (size_t d = 0; d < DEVICES; d++) {
        percl_device *device = open_device(devices[d]);
        float best = -1;
        float p[4];
        const float huge[] = {7999.99F, 8000, 2, 1};
        NEAR(classify(device, constant(PERCL_SOFTMAX, huge, 1, 4), 3, &best, p), 7999.688, 1e-3);
        NEAR(p[0], 0.4976, 1e-4);
        NEAR(p[1], 0.5024, 1e-4);
        cr_assert(best == 1 && p[2] == 0 && p[3] == 0);
        const float tiny[] = {-1000, -1000, -1000, -1000};
        NEAR(classify(device, constant(PERCL_SOFTMAX, tiny, 1, 4), 0, &best, p), log(4), 1e-9);
        cr_assert(p[0] == 0.25F && p[1] == 0.25F && p[2] == 0.25F && p[3] == 0.25F);
        NEAR(classify(device, constant(PERCL_LOGISTIC, tiny, 1, 4), 0, &best, p), 1000, 1e-9);
        cr_assert(p[0] == 0.25F && p[3] == 0.25F);
        percl_device_close(device);
    }
}

Test(predict, an_ensemble_averages_probabilities_not_logits) {
    percl_device *device = open_device("device reference");
    float best = -1;
    float p[2];
    /* The members give the second class 1, 0.1 and 0.1. */
    const float z[] = {0, 100, logf(9), 0, logf(9), 0};
    NEAR(classify(device, constant(PERCL_SOFTMAX, z, 3, 2), 1, &best, p), -log(0.4), 1e-6);
    cr_assert(best == 0 && fabsf(p[1] - 0.4F) < 1e-6F);
    const float one_output[] = {100, -logf(9), -logf(9)};
    NEAR(classify(device, constant(PERCL_LOGISTIC, one_output, 3, 1), 0, &best, p), -log(0.6),
         1e-6);
    cr_assert(best == 0 && fabsf(p[0] - 0.6F) < 1e-6F && fabsf(p[1] - 0.4F) < 1e-6F);
    const float sure[] = {0, 2000, 0, 3000};
    NEAR(classify(device, constant(PERCL_SOFTMAX, sure, 2, 2), 0, &best, p), 2000 + log(2), 1e-9);
    percl_device_close(device);
}

Test(predict, regression_measures_are_the_textbook_ones) {
    percl_device *device = open_device("device reference");
    percl_model *model = constant(PERCL_SQUARED, (float[]){1, 10, 3, 30}, 2, 2);
    percl_data *data = rows_of((float[3]){0}, 3, 1);
    percl_metrics metrics = {.size = sizeof metrics};
    FAILS(percl_evaluate(device, model, data, &metrics, &error), PERCL_ERROR_DATA, "no row has");
    const float targets[] = {1, 20, 2, 22, 3, 24};
    OK(percl_data_set_targets(data, PERCL_TASK_REGRESSION, targets, 2, &error));
    OK(percl_data_set_weights(data, (float[]){2, 0, 1}, &error));
    OK(percl_evaluate(device, model, data, &metrics, &error));
    NEAR(metrics.loss, (2 * 0.5 + 8.5) / 3, 1e-12);
    NEAR(metrics.rmse, sqrt(19.0 / 6), 1e-12);
    NEAR(metrics.r2, ((1 - 3 / (8.0 / 3)) + (1 - 16 / (32.0 / 3))) / 2, 1e-12);
    cr_assert(metrics.rows == 2 && isnan(metrics.accuracy));
    FAILS(percl_predict(device, model, data, NULL, (float[6]){0}, &error), PERCL_ERROR_ARGUMENT,
          "no probabilities");
    percl_data_free(data);
    percl_model_free(model);
    percl_device_close(device);
}

/* Gives f(x) in its hidden layer, and `gain` times that as its output. */
static percl_model *one_unit(const char *activation, float gain) {
    percl_model *model = NULL;
    OK(percl_model_create((uint32_t[]){1, 1, 1}, 2, activation, "linear", &model, &error));
    OK(percl_model_set_layer(model, 0, 0, &(float){1}, &(float){0}, &error));
    OK(percl_model_set_layer(model, 0, 1, &gain, &(float){0}, &error));
    return model;
}

Test(predict, an_embedding_is_the_hidden_layer_and_tanh_saturates) {
    percl_model *model = one_unit("tanh", 2);
    percl_data *data = rows_of((float[]){50, -1e30F, 0.5F}, 3, 1);
    for (size_t d = 0; d < DEVICES; d++) {
        percl_device *device = open_device(devices[d]);
        float h[3];
        OK(percl_embed(device, model, data, 1, h, &error));
        cr_assert(h[0] == 1 && h[1] == -1);
        NEAR(h[2], tanh(0.5), 1e-6);
        FAILS(percl_embed(device, model, data, 2, h, &error), PERCL_ERROR_ARGUMENT, "1 to 1");
        percl_device_close(device);
    }
    percl_data_free(data);
    percl_model_free(model);
}

Test(predict, an_overflow_names_its_row) {
    percl_device *device = open_device("device reference");
    percl_model *model = one_unit("linear", 1e30F);
    percl_data *data = rows_of((float[]){1, 1e30F}, 2, 1);
    FAILS(percl_predict(device, model, data, (float[2]){0}, NULL, &error), PERCL_ERROR_DATA,
          "row 2");
    percl_data_free(data);
    percl_model_free(model);
    percl_device_close(device);
}

Test(predict, rows_keep_their_order_across_chunks) {
    enum { ROWS = 4500, COLUMNS = 1000 };
    static float features[ROWS][COLUMNS];
    static float predictions[ROWS];
    static const float weights[COLUMNS] = {1};
    percl_device *device = open_device("device reference");
    percl_model *model = NULL;
    OK(percl_model_create((uint32_t[]){COLUMNS, 1}, 1, "tanh", "linear", &model, &error));
    OK(percl_model_set_layer(model, 0, 0, weights, &(float){0}, &error));
    /* A missing value makes the rows go through the encoder. */
    for (int missing = 0; missing < 2; missing++) {
        for (size_t i = 0; i < ROWS; i++) {
            features[i][0] = (float)i;
            features[i][1] = missing ? NAN : 0;
            predictions[i] = -1;
        }
        percl_data *data = rows_of(features[0], ROWS, COLUMNS);
        OK(percl_predict(device, model, data, predictions, NULL, &error));
        size_t right = 0;
        for (size_t i = 0; i < ROWS; i++) {
            right += predictions[i] == (float)i;
        }
        cr_assert_eq(right, ROWS);
        percl_data_free(data);
    }
    percl_model_free(model);
    percl_device_close(device);
}
