/* Threads that share a predictor must get the bits that one thread gets. */
#include <percl/percl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 120, FEATURES = 5, CLASSES = 3, MOST_THREADS = 40 };

typedef struct {
    const percl_predictor *predictor;
    const percl_data *data;
    size_t batch;
    double probabilities[ROWS * CLASSES];
    percl_status status;
} caller;

static double numbers[ROWS * FEATURES];
static percl_error error;
/* Holds the threads back until all exist. macOS has no pthread_barrier_t. */
static pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;

static void check(percl_status status) {
    if (status != PERCL_OK) {
        fprintf(stderr, "%s\n", error.message);
        exit(1);
    }
}

/* A batch of 0 stands for the data set. */
static void *predict(void *argument) {
    caller *self = argument;
    pthread_rwlock_rdlock(&gate);
    pthread_rwlock_unlock(&gate);
    for (size_t row = 0; self->batch && row < ROWS && !self->status; row += self->batch) {
        self->status =
            percl_predictor_predict(self->predictor, numbers + row * FEATURES, NULL, self->batch,
                                    NULL, self->probabilities + row * CLASSES, NULL);
    }
    if (!self->batch) {
        self->status = percl_predictor_predict_data(self->predictor, self->data, NULL,
                                                    self->probabilities, NULL);
    }
    return NULL;
}

static size_t count_differences(const percl_model *model, const percl_data *data,
                                const percl_options *options, size_t threads) {
    static caller callers[MOST_THREADS];
    pthread_t handles[MOST_THREADS];
    double expected[ROWS * CLASSES];
    percl_predictor *predictor = NULL;
    check(percl_predictor_open(model, options, &predictor, &error));
    check(percl_predictor_predict(predictor, numbers, NULL, ROWS, NULL, expected, &error));
    pthread_rwlock_wrlock(&gate);
    for (size_t t = 0; t < threads; t++) {
        callers[t] = (caller){predictor, data, .batch = t % 7};
        if (pthread_create(&handles[t], NULL, predict, &callers[t]) != 0) {
            exit(1);
        }
    }
    pthread_rwlock_unlock(&gate);
    size_t different = 0;
    for (size_t t = 0; t < threads; t++) {
        pthread_join(handles[t], NULL);
        different +=
            callers[t].status != PERCL_OK ||
            memcmp((void *)callers[t].probabilities, (void *)expected, sizeof expected) != 0;
    }
    printf("%zu of %zu threads differ\n", different, threads);
    percl_predictor_close(predictor);
    return different;
}

int main(void) {
    static const char *const settings[][2] = {{"device", "reference"},   {"preset", "plain"},
                                              {"hidden", "70,20"},       {"epochs", "1"},
                                              {"embedding", "periodic"}, {"ensemble", "2"}};
    float features[ROWS * FEATURES];
    int32_t labels[ROWS];
    for (int i = 0; i < ROWS * FEATURES; i++) {
        numbers[i] = features[i] = (float)(i * 37 % 101) / 50 - 1;
        labels[i / FEATURES] = i / FEATURES % CLASSES;
    }
    percl_options *options = NULL;
    percl_device *device = NULL;
    percl_data *data = NULL;
    percl_model *model = NULL;
    check(percl_options_create(&options, &error));
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
        check(percl_options_set(options, settings[i][0], settings[i][1], &error));
    }
    check(percl_data_from_array(features, ROWS, FEATURES, &data, &error));
    check(percl_data_set_labels(data, labels, CLASSES, &error));
    check(percl_device_open(options, &device, &error));
    check(percl_train(device, data, options, &model, &error));
    const size_t different = count_differences(model, data, NULL, 8) +
                             count_differences(model, data, NULL, MOST_THREADS) +
                             count_differences(model, data, options, 8);
    percl_model_free(model);
    percl_device_close(device);
    percl_data_free(data);
    percl_options_free(options);
    return different > 0;
}
