/* What the perceptron examples share. */
#ifndef EXAMPLE_H
#define EXAMPLE_H

#include <percl/percl.h>
#include <stdio.h>
#include <stdlib.h>

static percl_error error;

static inline void check(percl_status status) {
    if (status != PERCL_OK) {
        fprintf(stderr, "%s\n", error.message);
        exit(1);
    }
}

/* A logic gate's outputs for 00, 01, 10 and 11, as a data set. */
static inline percl_data *truth_table(const int32_t outputs[4]) {
    static const float inputs[] = {0, 0, 0, 1, 1, 0, 1, 1};
    percl_data *data = NULL;
    check(percl_data_from_array(inputs, 4, 2, &data, &error));
    check(percl_data_set_labels(data, outputs, 2, &error));
    return data;
}

static inline percl_model *train_perceptron(percl_device *device, const percl_data *data) {
    percl_options *options = NULL;
    percl_model *model = NULL;
    check(percl_options_create(&options, &error));
    check(percl_options_set(options, "preset", "plain", &error));
    check(percl_options_set(options, "algorithm", "perceptron", &error));
    check(percl_train(device, data, options, &model, &error));
    percl_options_free(options);
    return model;
}

/* Prints and returns a model's accuracy, and frees the model. */
static inline double report(const char *name, percl_device *device, percl_model *model,
                            const percl_data *data) {
    percl_metrics metrics = {.size = sizeof metrics};
    check(percl_evaluate(device, model, data, &metrics, &error));
    printf("%s: %.2f%% right\n", name, 100 * metrics.accuracy);
    percl_model_free(model);
    return metrics.accuracy;
}

#endif
