/* Separate handles work from separate threads, from the first OpenCL call of a process. */
#include "engines/problem.h"

#include <percl/train.h>
#include <pthread.h>

enum { THREADS = 4, ROWS = 300, COLUMNS = 12 };

typedef struct {
    const Problem *problem;
    const char *engine;
    float predictions[ROWS];
    percl_error error;
    bool failed;
} Worker;

static void *train_and_predict(void *context) {
    Worker *w = context;
    percl_error *error = &w->error;
    percl_options *options = NULL;
    percl_device *device = NULL;
    percl_data *data = NULL;
    percl_model *model = NULL;
    w->failed =
        percl_options_create(&options, error) ||
        percl_options_set(options, "engine", w->engine, error) ||
        percl_options_set(options, "hidden", "16", error) ||
        percl_device_open(options, &device, error) ||
        percl_data_from_array(w->problem->features, ROWS, COLUMNS, &data, error) ||
        percl_data_set_targets(data, PERCL_TASK_REGRESSION, w->problem->targets, 1, error) ||
        percl_train(device, data, options, &model, error) ||
        percl_predict(device, model, data, w->predictions, NULL, error);
    percl_model_free(model);
    percl_data_free(data);
    percl_device_close(device);
    percl_options_free(options);
    return NULL;
}

Test(threads, four_train_at_once_and_agree) {
    const percl_architecture network = {1, {COLUMNS, 1}, .loss = PERCL_SQUARED};
    Problem *problem = make_problem(network, ROWS, 1);
    Worker workers[THREADS];
    pthread_t threads[THREADS];
    for (size_t t = 0; t < THREADS; t++) {
        workers[t] = (Worker){.problem = problem, .engine = t % 2 ? "fused" : "layered"};
        cr_assert(pthread_create(&threads[t], NULL, train_and_predict, &workers[t]) == 0);
    }
    for (size_t t = 0; t < THREADS; t++) {
        pthread_join(threads[t], NULL);
        cr_assert(!workers[t].failed, "%s", workers[t].error.message);
        cr_expect(relative_error(workers[t].predictions, workers[t % 2].predictions, ROWS) == 0);
    }
    free_problem(problem);
}
