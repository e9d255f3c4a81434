/* The fused engine in the cpu family. Each core, or each team of cores, has a workspace, and takes
 * one model at a time through the steps of a launch. There are two forms: kernels/cpu/steps.cl has
 * vectors across units, and kernels/cpu/tiny.cl across rows. */
#include "backend/engines/steps.h"
#include "backend/engines/teams.h"
#include "backend/engines/workspace.h"
#include "backend/runtime/sources.h"
#include "base/error.h"
#include "base/text.h"

/* Past this many parameters, a core's cache holds little of the weights and their moments. */
enum { MOST_PARAMETERS = 1 << 20, MOST_PASS_ROWS = 256, MOST_TURNS = 8 };

typedef struct {
    percl_runner base;
    size_t core_size; /* floats of workspace for each core */
} Fused;

static size_t cores_for(const percl_runner *runner, size_t jobs) {
    return percl_min(runner->store->device->info.compute_units, jobs);
}

/* `place_model` gives the floats that it used. */
static void place_each(percl_runner *runner, size_t (*place_model)(percl_store *, size_t)) {
    Fused *self = (Fused *)runner;
    for (size_t i = 0; i < runner->model_count; i++) {
        const Model *model = &runner->store->models[runner->models[i]];
        self->core_size = percl_max(self->core_size, place_model(runner->store, runner->models[i]));
        runner->stores_gradient |= model->batch > model->capacity / 16 * 16;
    }
    runner->work_size = percl_times(self->core_size, cores_for(runner, runner->model_count));
    runner->job_rows = percl_fused_job_rows(runner, PERCL_CPU_LAUNCH_WORK);
}

/* Jobs that are fewer than the cores get teams. Of more, the last are cut into turns. */
static Stage share_cores(const percl_runner *runner, Run run, const Job *jobs) {
    const size_t cores = cores_for(runner, SIZE_MAX), count = run.job_count;
    if (count <= cores) {
        return percl_team_for(runner, run.flags, jobs, cores / count);
    }
    const bool cut = count % cores && run.steps > 1 && runner->store->device->is_cpu;
    return (Stage){.tasks = 1,
                   .shares = 1,
                   .turns = (uint32_t)percl_min(cores, MOST_TURNS),
                   .split = (uint32_t)(cut ? cores + count % cores : 0)};
}

static percl_status run(percl_runner *runner, percl_request request, Job *jobs, size_t count,
                        percl_error *error) {
    for (uint64_t first = request.first, end = first + request.count; first < end;
         first += PERCL_MOST_TEAM_STEPS) {
        Step step = {.run = percl_run_of(runner->store->plan, request, first,
                                         percl_min(end - first, PERCL_MOST_TEAM_STEPS), count),
                     .stage.tasks = 1};
        step.run.work_size = (uint32_t)((Fused *)runner)->core_size;
        if (runner->form == &percl_fused_cpu) {
            step.stage = share_cores(runner, step.run, jobs);
        }
        PERCL_TRY(percl_launch_steps(runner, step, jobs,
                                     cores_for(runner, count) * step.stage.tasks, 0, error));
    }
    return PERCL_OK;
}

static const char *obstacle(const percl_store *store, const percl_setup *setup, size_t model) {
    (void)setup;
    const percl_network *network = store->plan->models[model].network;
    return network->parameters - network->operations->entries * LOOKUP_VALUES > MOST_PARAMETERS
               ? "more than 1,048,576 do not fit in a core's cache"
               : percl_fused_obstacle(store, model, PERCL_CPU_LAUNCH_WORK);
}

static size_t place_panels(percl_store *store, size_t model) {
    const size_t batch = store->models[model].batch;
    return percl_place_panels(store, model, percl_min(percl_max(batch, 64), MOST_PASS_ROWS));
}

static void place(percl_runner *runner, size_t room) {
    (void)room;
    place_each(runner, place_panels);
}

const percl_form percl_fused_cpu = {.engine = "fused",
                                    .size = sizeof(Fused),
                                    .layout = PERCL_PANELS,
                                    .obstacle = obstacle,
                                    .place = place,
                                    .build = percl_build_cpu_steps,
                                    .run = run};

/* The tiny kernel updates all tensors in one loop, so it takes only those at the full rate. */
static const char *tiny_obstacle(const percl_store *store, const percl_setup *setup, size_t model) {
    const percl_network *network = store->plan->models[model].network;
    bool suits = network->operation_count == 2 && network->architecture.layers == 2 &&
                 !store->plan->data.entries && network->inputs <= 8 &&
                 network->operations[0].outputs <= 32 && network->outputs <= 4 &&
                 store->models[model].rows > 0 && store->models[model].batch >= 16 &&
                 network->architecture.loss != PERCL_PINBALL;
    for (size_t t = 0; t < network->tensor_count; t++) {
        suits &= network->tensors[t].rate == 1;
    }
    return suits ? obstacle(store, setup, model) : "it is not tiny";
}

static size_t place_rows(percl_store *store, size_t model) {
    Model *own = &store->models[model];
    Operation *operations = percl_operations_of(store, model);
    const size_t a_row = operations[0].inputs + own->target_width + 1 + operations[1].outputs;
    const size_t hidden = (size_t)MOST_PASS_ROWS * operations[0].outputs;
    size_t used = 0;
    own->capacity = MOST_PASS_ROWS;
    operations[0].work.source = percl_reserve(&used, MOST_PASS_ROWS * a_row);
    operations[0].work.values = percl_reserve(&used, hidden);
    operations[0].work.kept =
        percl_reserve(&used, PERCL_KEEPS_SLOPE(operations[0].activation) * hidden);
    operations[0].partials = percl_reserve(&used, own->parameters * store->device->vector_width);
    return used;
}

static void tiny_place(percl_runner *runner, size_t room) {
    (void)room;
    place_each(runner, place_rows);
}

static percl_status tiny_build(percl_runner *runner, percl_error *error) {
    const Model *model = &runner->store->models[runner->models[0]];
    const Operation *operations = percl_operations_of(runner->store, runner->models[0]);
    static const char *const names[] = {"fused", NULL};
    char defines[160];
    percl_format(defines, sizeof defines,
                 "-DINPUTS=%u -DOUTPUTS=%u -DACTIVATION=%u -DLOSS=%u -DOUTPUT=%u "
                 "-DCLASS_INDICES=%u",
                 operations[0].inputs, operations[1].outputs, operations[0].activation, model->loss,
                 model->output, model->class_indices);
    return percl_kernel_set_open(runner->store->device, percl_cpu_tiny_source, defines, names, 1,
                                 &runner->kernels, error);
}

const percl_form percl_fused_tiny = {.engine = "fused",
                                     .size = sizeof(Fused),
                                     .layout = PERCL_FLAT,
                                     .obstacle = tiny_obstacle,
                                     .place = tiny_place,
                                     .build = tiny_build,
                                     .run = run};
