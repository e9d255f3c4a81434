/* Timing the training and inference of whole networks, on random rows. */
#include "backend/bench/bench.h"

#include "backend/runtime/runtime.h"
#include "base/arena.h"
#include "base/random.h"

percl_status percl_synthetic_plan(percl_arena *arena, size_t inputs, size_t classes, size_t batch,
                                  size_t batches, percl_plan *plan, percl_error *error) {
    const size_t rows = percl_times(batches, batch);
    float *features = NULL;
    PERCL_TRY_ALLOCATE(arena, features, percl_times(rows, inputs + 1), error);
    /* The features lie between 0 and 1, which is the range that a hash grid covers. */
    const uint32_t key = percl_random_key(0, PERCL_STREAM_SYNTHETIC, 0);
    for (size_t i = 0; i < rows * (inputs + 1); i++) {
        features[i] = i < rows * inputs ? (float)percl_random_uniform(key, (uint32_t)i)
                                        : (float)(percl_random_bits(key, (uint32_t)i) % classes);
    }
    *plan = (percl_plan){
        .data = {rows, inputs, 1, true, .features = features, .targets = features + rows * inputs},
        .model_count = 1,
        .batch = batch,
        .epochs = UINT32_MAX,
        .shuffle = true};
    return PERCL_OK;
}

percl_status percl_plan_classifier(percl_arena *arena, percl_step_shape shape, percl_plan *plan,
                                   percl_error *error) {
    enum { BATCHES = 8 };
    const percl_architecture architecture = {
        3,
        {shape.inputs, shape.width, shape.width, PERCL_BENCH_CLASSES},
        PERCL_TANH,
        PERCL_LINEAR,
        .loss = PERCL_SOFTMAX};
    percl_network *network = NULL;
    percl_recipe *recipe = NULL;
    PERCL_TRY(percl_network_create(&architecture, &network, error));
    PERCL_TRY(percl_arena_keep(arena, network, free, error));
    PERCL_TRY(percl_synthetic_plan(arena, shape.inputs, PERCL_BENCH_CLASSES, shape.batch, BATCHES,
                                   plan, error));
    PERCL_TRY_ALLOCATE(arena, recipe, 1, error);
    *recipe = (percl_recipe){.network = network,
                             .train = {0, plan->data.rows},
                             .optimizer = PERCL_ADAM,
                             .lr = 1e-4,
                             .momentum = 0.9,
                             .beta2 = 0.999,
                             .epsilon = 1e-8};
    plan->models = recipe;
    return PERCL_OK;
}

typedef struct {
    percl_engine *engine;
    uint64_t step; /* the next to make */
} Stepper;

static percl_status train_steps(void *context, uint64_t times, percl_error *error) {
    Stepper *stepper = context;
    const bool active = true;
    percl_tally tally = {0};
    stepper->step += times;
    return stepper->engine->ops->run(stepper->engine, stepper->step - times, times, &active, 0,
                                     &tally, error);
}

/* Scoring rows is the forward pass, and leaves its results on the device. */
static percl_status infer_batches(void *context, uint64_t times, percl_error *error) {
    percl_engine *engine = ((Stepper *)context)->engine;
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
    for (size_t l = 0; l < network->operation_count; l++) {
        const percl_operation *layer = &network->operations[l];
        const double products = !training ? 1 : layer->input[0] == 0 ? 2 : 3;
        for (size_t t = 0; t < layer->tensor_count; t++) {
            flops +=
                layer->tensors[t].penalised ? 2 * products * (double)layer->tensors[t].count : 0;
        }
    }
    return flops;
}

percl_status percl_time_engine(percl_engine *engine, double span, percl_speed *speed,
                               percl_error *error) {
    const percl_network *network = engine->plan->models[0].network;
    const bool training = engine->plan->models[0].train.count > 0;
    float *weights = percl_allocate(network->parameters, sizeof *weights);
    if (!weights) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    percl_initialise(network, 0, weights);
    const percl_status status =
        engine->ops->write(engine, percl_one(0), PERCL_STATE_WEIGHTS, weights, error);
    free(weights);
    PERCL_TRY(status);
    double seconds = 0;
    PERCL_TRY(percl_time_work(training ? train_steps : infer_batches, &(Stepper){engine, 0}, span,
                              &seconds, error));
    const double rate = (double)engine->plan->batch / seconds;
    *speed = (percl_speed){sizeof *speed, engine->ops->name(engine, 0), seconds, rate,
                           1e-9 * rate * flops_a_row(network, training)};
    return PERCL_OK;
}

enum { MOST_KERNELS = 16 };

typedef struct {
    size_t count;
    percl_kernel_time times[MOST_KERNELS];
    const percl_kernel_time *list[MOST_KERNELS]; /* the public form of `times` */
} KernelTimes;

/* Makes some training steps, and gives each kernel's launches and seconds in one of them. */
static percl_status profile_steps(percl_device *device, percl_engine *engine, uint64_t steps,
                                  KernelTimes *kernels, percl_error *error) {
    percl_profile profile = {0};
    _Static_assert(sizeof profile.kernels / sizeof *profile.kernels <= MOST_KERNELS,
                   "every kernel has a place");
    PERCL_TRY(percl_device_profile(device, &profile, error));
    const percl_status status = train_steps(&(Stepper){engine, 0}, steps, error);
    const percl_status stopped = percl_device_profile(device, NULL, status ? NULL : error);
    kernels->count = profile.count;
    for (size_t k = 0; k < profile.count; k++) {
        kernels->times[k] = (percl_kernel_time){sizeof(percl_kernel_time), profile.kernels[k].name,
                                                (double)profile.kernels[k].launches / (double)steps,
                                                profile.kernels[k].seconds / (double)steps};
        kernels->list[k] = &kernels->times[k];
    }
    return status ? status : stopped;
}

/* Times the plan with the engine that a job would get. It also profiles it, if given `kernels`. */
static percl_status time_plan(percl_device *device, const percl_plan *plan, percl_speed *speed,
                              KernelTimes *kernels, percl_error *error) {
    PERCL_SCRATCH(scratch);
    percl_engine *engine = NULL;
    PERCL_TRY(percl_engine_open(device, plan, &engine, error));
    PERCL_TRY(percl_arena_keep(&scratch, engine, percl_release_engine, error));
    PERCL_TRY(percl_time_engine(engine, PERCL_BENCH_SPAN, speed, error));
    const uint64_t steps = (uint64_t)(PERCL_BENCH_SPAN / speed->step_seconds) + 1;
    return kernels ? profile_steps(device, engine, steps, kernels, error) : PERCL_OK;
}

percl_status percl_bench_networks(percl_device *device, percl_plan plan, const percl_recipe *models,
                                  size_t count, bool profile, percl_bench_fn report, void *context,
                                  percl_error *error) {
    double peak = 0;
    PERCL_TRY(percl_measure_peak(device, &peak, error));
    for (size_t i = 0; i < count; i++) {
        percl_recipe model = models[i];
        percl_speed training, inference;
        KernelTimes kernels = {0};
        plan.models = &model;
        model.train.count = plan.data.rows;
        PERCL_TRY(time_plan(device, &plan, &training, profile ? &kernels : NULL, error));
        model.train.count = 0;
        PERCL_TRY(time_plan(device, &plan, &inference, NULL, error));
        const percl_architecture *shape = &model.network->architecture;
        report(&(percl_bench_result){sizeof(percl_bench_result), shape->layers, shape->width,
                                     plan.batch, peak, &training, &inference, kernels.count,
                                     kernels.list},
               context);
    }
    return PERCL_OK;
}
