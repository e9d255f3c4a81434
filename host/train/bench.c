/* Timing training and inference for a list of networks. */
#include "backend/bench/timing.h"
#include "backend/engines/engines.h"
#include "base/error.h"
#include "base/random.h"
#include "base/sizes.h"
#include "train/candidates.h"

/* The rows take about this many floats, so that they do not all stay in a core's cache. */
enum { DATA_VALUES = 1 << 22, LEAST_BATCHES = 4 };

typedef struct {
    percl_engine *engine;
    uint64_t step;
} Runner;

static percl_status train_steps(void *context, uint64_t times, percl_error *error) {
    Runner *runner = context;
    const bool active = true;
    percl_tally tally = {0};
    runner->step += times;
    return runner->engine->ops->run(runner->engine, runner->step - times, times, &active, 0, &tally,
                                    error);
}

/* Scoring rows is the forward pass, and leaves its results on the device. */
static percl_status infer_batches(void *context, uint64_t times, percl_error *error) {
    percl_engine *engine = ((Runner *)context)->engine;
    for (size_t left = times * engine->plan->batch; left > 0;) {
        const percl_range rows = {0, percl_min(left, engine->plan->data.rows)};
        percl_score score;
        PERCL_TRY(engine->ops->evaluate(engine, &rows, &score, error));
        left -= rows.count;
    }
    return PERCL_OK;
}

/* Each weight, which is what penalties apply to, takes a multiply-add in the forward pass. Training
 * takes one more for its gradient, and a third for its input's unless that is the data. */
static double flops_a_row(const percl_network *network, bool training) {
    double flops = 0;
    for (size_t l = 0; l < network->layer_count; l++) {
        const percl_layer *layer = &network->layers[l];
        const double products = !training ? 1 : l == 0 ? 2 : 3;
        for (size_t t = 0; t < layer->tensor_count; t++) {
            flops +=
                layer->tensors[t].penalised ? 2 * products * (double)layer->tensors[t].count : 0;
        }
    }
    return flops;
}

static percl_status open_engine(percl_device *device, const percl_plan *plan, percl_engine **engine,
                                percl_error *error) {
    PERCL_TRY(percl_engine_open(device, plan, engine, error));
    const percl_network *network = plan->models[0].network;
    float *weights = percl_allocate(network->parameters, sizeof *weights);
    if (!weights) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    percl_initialise(network, 0, weights);
    const percl_status status =
        (*engine)->ops->write(*engine, percl_one(0), PERCL_STATE_WEIGHTS, weights, error);
    free(weights);
    return status;
}

/* Profiles too, if `kernels` is given. */
static percl_status measure(percl_device *device, const percl_plan *plan, percl_speed *speed,
                            percl_kernel_time *kernels, size_t *kernel_count, percl_error *error) {
    const bool training = plan->models[0].train.count > 0;
    const percl_work_fn work = training ? train_steps : infer_batches;
    Runner runner = {0};
    double seconds = 0;
    percl_status status = open_engine(device, plan, &runner.engine, error);
    if (status == PERCL_OK) {
        status = percl_time_work(work, &runner, PERCL_BENCH_SPAN, &seconds, error);
    }
    if (status == PERCL_OK) {
        const double rate = (double)plan->batch / seconds;
        *speed = (percl_speed){sizeof *speed, runner.engine->ops->name(runner.engine, 0), seconds,
                               rate, 1e-9 * rate * flops_a_row(plan->models[0].network, training)};
    }
    if (status == PERCL_OK && kernels) {
        status = percl_profile_work(device, work, &runner, (uint64_t)(0.05 / seconds) + 1, kernels,
                                    kernel_count, error);
    }
    if (runner.engine) {
        runner.engine->ops->close(runner.engine);
    }
    return status;
}

typedef struct {
    percl_device *device;
    bool profile;
    percl_bench_fn report;
    void *context;
    double peak;
} Bench;

static percl_status time_network(const Bench *bench, percl_plan plan, percl_recipe recipe,
                                 percl_error *error) {
    percl_speed training, inference;
    percl_kernel_time times[PERCL_MOST_KERNELS];
    const percl_kernel_time *kernels[PERCL_MOST_KERNELS];
    percl_bench_result result = {sizeof result,
                                 recipe.network->architecture.layers,
                                 recipe.network->architecture.width,
                                 plan.batch,
                                 bench->peak,
                                 &training,
                                 &inference,
                                 .kernels = kernels};
    plan.models = &recipe;
    recipe.train.count = plan.data.rows;
    PERCL_TRY(measure(bench->device, &plan, &training, bench->profile ? times : NULL,
                      &result.kernel_count, error));
    recipe.train.count = 0;
    PERCL_TRY(measure(bench->device, &plan, &inference, NULL, NULL, error));
    for (size_t k = 0; k < result.kernel_count; k++) {
        kernels[k] = &times[k];
    }
    bench->report(&result, bench->context);
    return PERCL_OK;
}

static percl_status time_networks(const Bench *bench, const percl_candidates *candidates,
                                  const percl_training_setup *setup, size_t inputs, size_t classes,
                                  percl_error *error) {
    const percl_settings *settings = &setup->settings;
    const size_t batches = percl_max(DATA_VALUES / inputs / settings->batch, LEAST_BATCHES);
    const size_t rows = percl_times(batches, settings->batch);
    float *features = percl_allocate(percl_times(rows, inputs + 1), sizeof *features);
    if (!features) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    float *labels = features + rows * inputs;
    const uint32_t key = percl_random_key(0, PERCL_STREAM_SYNTHETIC, 0);
    for (size_t i = 0; i < rows * (inputs + 1); i++) {
        features[i] = i < rows * inputs ? (float)(2 * percl_random_uniform(key, (uint32_t)i) - 1)
                                        : (float)(percl_random_bits(key, (uint32_t)i) % classes);
    }
    const percl_plan plan = {
        .data = {rows, inputs, 1, setup->outputs > 1, .features = features, .targets = labels},
        .model_count = 1,
        .batch = settings->batch,
        .epochs = UINT32_MAX,
        .shuffle = !settings->no_shuffle};
    percl_status status = PERCL_OK;
    for (size_t c = 0; c < candidates->count && status == PERCL_OK; c++) {
        status = time_network(bench, plan, candidates->recipes[c], error);
    }
    free(features);
    return status;
}

static percl_status list_networks(const percl_training_request *request, size_t inputs,
                                  size_t classes, percl_training_setup *setup,
                                  percl_candidates *candidates, percl_error *error) {
    if (request->values.batch == UINT64_MAX) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "a benchmark has no data set; give --batch a number of rows");
    }
    const percl_facts facts = {.rows = LEAST_BATCHES * request->values.batch,
                               .features = inputs,
                               .numbers = inputs,
                               .task = PERCL_TASK_CLASSIFICATION,
                               .classes = classes,
                               .targets = 1};
    const percl_preset *preset = percl_named_preset(request->preset);
    PERCL_TRY(percl_set_up(request, &facts, preset, setup, error));
    if (setup->settings.algorithm != PERCL_BACKPROP) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "a benchmark times backpropagation; leave --algorithm out");
    }
    return percl_list_candidates(request, setup, preset, inputs, candidates, error);
}

percl_status percl_bench(percl_device *device, const percl_options *options, size_t inputs,
                         size_t classes, int profile, percl_bench_fn report, void *context,
                         percl_error *error) {
    if (!report || inputs < 1 || classes < 2 || percl_max(inputs, classes) > PERCL_MAX_WIDTH) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "a benchmark needs 1 to %d inputs, 2 to as many classes, and a callback",
                          PERCL_MAX_WIDTH);
    }
    Bench bench = {device, profile, report, context, 0};
    static const char *const fallbacks[][2] = {{"preset", "plain"},
                                               {"hidden", "16..1024x4"},
                                               {"batch", "128"},
                                               {"optimizer", "adam"},
                                               {NULL}};
    percl_training_request request;
    percl_training_setup setup;
    percl_candidates candidates = {0};
    percl_status status = percl_request_parse(options, fallbacks, &request, error);
    if (status == PERCL_OK) {
        status = list_networks(&request, inputs, classes, &setup, &candidates, error);
    }
    if (status == PERCL_OK) {
        status = percl_measure_peak(device, &bench.peak, error);
    }
    if (status == PERCL_OK) {
        status = time_networks(&bench, &candidates, &setup, inputs, classes, error);
    }
    percl_candidates_free(&candidates);
    percl_request_clear(&request);
    return status;
}
