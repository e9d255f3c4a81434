/* The fused engine. One launch takes its models through many training steps, and each model stays
 * on one compute unit, or on a few of a CPU's cores. That suits models whose steps are too short to
 * be worth a launch each. */
#include "backend/engines/variant.h"
#include "base/error.h"
#include "base/text.h"

#include <math.h>

/* What keeps a model from every fused variant, or NULL. A compute unit may do `most_work`
 * multiply-adds in one launch. */
static const char *fused_obstacle(const percl_store *store, size_t model, double most_work) {
    if (store->plan->ranks > 1) {
        return "the ranks exchange gradients in every step";
    }
    if (store->streams) {
        return "the data is too large to stay on the device";
    }
    if (store->models[model].rows && percl_step_work(store, model) > most_work) {
        return "one step of this batch would keep a compute unit busy for too long";
    }
    return NULL;
}

/* The most rows that such a launch can score or predict. */
static size_t rows_per_launch(const percl_runner *runner, double most_work) {
    double work = 1;
    for (size_t i = 0; i < runner->model_count; i++) {
        work = fmax(work, percl_row_work(runner->store->plan, runner->models[i]));
    }
    return (size_t)(most_work / work) + 1;
}

/* ---- The cpu family ----
 *
 * Each core, or each team of cores, has a workspace, and trains one model at a time. There are two
 * variants. In kernels/cpu/steps.cl a vector holds neighbouring units, and in kernels/cpu/tiny.cl
 * it holds neighbouring rows. */

/* Past this many parameters, a core's cache holds little of the weights and their moments. */
enum { MOST_PARAMETERS = 1 << 20, MOST_PASS_ROWS = 256, MOST_SEGMENTS = 8 };

/* These two lay out a model in the workspace, for either variant. They return the floats used. */
static size_t place_panels(const percl_runner *runner, size_t model) {
    percl_store *store = runner->store;
    const size_t most = runner->setup->pass_rows
                            ? runner->setup->pass_rows
                            : percl_cpu_pass_rows(store, model, MOST_PASS_ROWS);
    return percl_place_panels(store, model,
                              percl_min(percl_max(store->models[model].batch, 64), most));
}

static size_t place_rows(const percl_runner *runner, size_t model) {
    percl_store *store = runner->store;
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

static void cpu_place(percl_runner *runner, size_t room) {
    (void)room;
    size_t (*place_model)(const percl_runner *, size_t) =
        runner->variant == &percl_fused_tiny ? place_rows : place_panels;
    for (size_t i = 0; i < runner->model_count; i++) {
        const Model *model = &runner->store->models[runner->models[i]];
        runner->own_size = percl_max(runner->own_size, place_model(runner, runner->models[i]));
        runner->stores_gradient |= model->batch > model->capacity / 16 * 16;
    }
    const size_t at_once =
        percl_min(runner->store->device->info.compute_units, runner->model_count);
    runner->work_size = percl_times(runner->own_size, at_once);
    runner->most_rows = rows_per_launch(runner, PERCL_CPU_LAUNCH_WORK);
}

/* Shares the cores among a launch's assignments. If there are enough cores, each assignment gets a
 * team. Otherwise they form a queue, and the last ones are cut into segments so that all cores
 * finish together; see run_assignments in kernels/cpu/steps.cl. */
static Dispatch share_cores(const percl_runner *runner, StepRange range,
                            const Assignment *assignments) {
    const size_t cores = runner->store->device->cores.usable, count = range.assignment_count;
    if (count <= cores) {
        return percl_team_for(runner, range.flags, assignments, count);
    }
    const bool cut = count % cores && range.steps > 1 && runner->store->device->is_cpu;
    return (Dispatch){.tasks = 1,
                      .shares = 1,
                      .segments = (uint32_t)percl_min(cores, MOST_SEGMENTS),
                      .segmented = (uint32_t)(cut ? cores + count % cores : 0)};
}

static percl_status cpu_run(percl_runner *runner, percl_request request, Assignment *assignments,
                            size_t count, percl_error *error) {
    const size_t at_once = percl_min(runner->store->device->cores.usable, count);
    size_t team = 1;
    for (uint64_t first = request.first, end = first + request.count; first < end;
         first += PERCL_MOST_TEAM_STEPS) {
        LaunchConstants constants = {
            .range = percl_step_range(runner->store->plan, request, first,
                                      percl_min(end - first, PERCL_MOST_TEAM_STEPS), count),
            .dispatch.tasks = 1};
        constants.range.work_size = (uint32_t)runner->own_size;
        if (runner->variant == &percl_fused_cpu) {
            constants.dispatch = share_cores(runner, constants.range, assignments);
        }
        team = constants.dispatch.tasks;
        PERCL_TRY(percl_launch_steps(runner, constants, assignments, at_once * team, 0, error));
    }
    if (team > 1) {
        percl_review_teams(runner, request, assignments, count, at_once * team);
    }
    return PERCL_OK;
}

static const char *cpu_obstacle(const percl_store *store, size_t model) {
    const percl_network *network = store->plan->models[model].network;
    size_t in_every_step = 0; /* a step visits only a few values of a lazy tensor */
    for (size_t t = 0; t < network->tensor_count; t++) {
        in_every_step += network->tensors[t].lazy ? 0 : network->tensors[t].count;
    }
    return in_every_step > MOST_PARAMETERS ? "more than 1,048,576 do not fit in a core's cache"
                                           : fused_obstacle(store, model, PERCL_CPU_LAUNCH_WORK);
}

const percl_variant percl_fused_cpu = {.engine = "fused",
                                       .layout = PERCL_PANELS,
                                       .source = percl_cpu_steps_source,
                                       .kernel_names = {"steps"},
                                       .obstacle = cpu_obstacle,
                                       .place = cpu_place,
                                       .build = percl_build_kernels,
                                       .run = cpu_run};

/* The tiny kernel rounds no operands. It updates all tensors in one loop, so they must all have the
 * same learning rate. */
static const char *tiny_obstacle(const percl_store *store, size_t model) {
    const percl_network *network = store->plan->models[model].network;
    bool suits = network->operation_count == 2 && network->architecture.layers == 2 &&
                 !store->plan->data.entries && network->inputs <= 8 &&
                 network->operations[0].outputs <= 32 && network->outputs <= 4 &&
                 store->models[model].rows > 0 && store->models[model].batch >= 16 &&
                 network->architecture.loss != PERCL_PINBALL &&
                 store->device->precision == PERCL_FLOAT32;
    for (size_t t = 0; t < network->tensor_count; t++) {
        suits &= network->tensors[t].rate == 1;
    }
    return suits ? cpu_obstacle(store, model) : "it is not tiny";
}

static percl_status tiny_build(percl_runner *runner, percl_error *error) {
    const Model *model = &runner->store->models[runner->models[0]];
    const Operation *operations = percl_operations_of(runner->store, runner->models[0]);
    char defines[160];
    percl_format(defines, sizeof defines,
                 "-DINPUTS=%u -DOUTPUTS=%u -DACTIVATION=%u -DLOSS=%u -DOUTPUT=%u "
                 "-DCLASS_INDICES=%u",
                 operations[0].inputs, operations[1].outputs, operations[0].activation, model->loss,
                 model->output, model->class_indices);
    return percl_kernel_set_open(runner->store->device, runner->variant->source, defines,
                                 runner->variant->kernel_names, 1, &runner->kernels, error);
}

const percl_variant percl_fused_tiny = {.engine = "fused",
                                        .layout = PERCL_FLAT,
                                        .source = percl_cpu_tiny_source,
                                        .kernel_names = {"fused"},
                                        .obstacle = tiny_obstacle,
                                        .place = cpu_place,
                                        .build = tiny_build,
                                        .run = cpu_run};

/* ---- The gpu family: a work-group keeps one model in its local memory ---- */

/* Each unit's rows are followed by SPARE unused floats, so that neighbouring units start in
 * different banks of local memory. */
enum { SPARE = 4 };

/* The rows that a work-group can take through a model at once; 0 if it does not fit. */
static size_t slice_rows(const percl_store *store, size_t model) {
    const percl_device *device = store->device;
    const size_t items = percl_largest_group(device, PERCL_USUAL_GROUP);
    const size_t room = percl_local_room(device, 4 * items * sizeof(float));
    const size_t parameters = percl_padded_parameters(store->plan->models[model].network, 4);
    const size_t units = percl_slice_units(store, model) + percl_product_columns(store, model);
    const size_t pitch = room > parameters ? (room - parameters) / units : 0;
    const size_t batch = store->models[model].rows ? store->models[model].batch : MOST_SLICE_ROWS;
    const size_t wanted = percl_round_up(percl_min(percl_max(batch, 16), MOST_SLICE_ROWS), 8);
    return pitch > SPARE ? percl_min(wanted, (pitch - SPARE) / 8 * 8) : 0;
}

static const char *gpu_obstacle(const percl_store *store, size_t model) {
    if (percl_has_table(store, model)) {
        return "the weights for its categories, grid or sparse rows must stay in global memory";
    }
    return slice_rows(store, model) == 0
               ? "its weights and activations do not fit in a work-group's local memory"
               : fused_obstacle(store, model, PERCL_GPU_LAUNCH_WORK);
}

static void gpu_place(percl_runner *runner, size_t room) {
    (void)room;
    for (size_t i = 0; i < runner->model_count; i++) {
        const size_t m = runner->models[i], rows = slice_rows(runner->store, m);
        const Model *model = &runner->store->models[m];
        percl_place_slice(
            runner->store, m,
            (percl_slice){rows, rows + SPARE, rows * percl_product_columns(runner->store, m)});
        runner->own_size =
            percl_max(runner->own_size, model->parameters + percl_slice_floats(model));
    }
    runner->stores_gradient = true;
    runner->most_rows = rows_per_launch(runner, PERCL_GPU_LAUNCH_WORK);
}

/* Even one step of every model may be too long for one launch, so this makes as many launches as it
 * needs, each with some of the assignments. */
static percl_status gpu_launch(const percl_runner *runner, StepRange range, Assignment *assignments,
                               percl_error *error) {
    const percl_store *store = runner->store;
    const size_t units = percl_units(store->device);
    for (const Assignment *const end = assignments + range.assignment_count; assignments < end;
         assignments += range.assignment_count) {
        double work = 0;
        for (range.assignment_count = 0;
             assignments + range.assignment_count < end &&
             (range.assignment_count < units || work < (double)units * PERCL_GPU_LAUNCH_WORK);
             range.assignment_count++) {
            const Assignment *assignment = assignments + range.assignment_count;
            work += range.flags & PASS_TRAIN
                        ? range.steps * percl_step_work(store, assignment->model)
                        : assignment->rows * percl_row_work(store->plan, assignment->model);
        }
        PERCL_TRY(percl_launch_steps(runner, (LaunchConstants){.range = range}, assignments,
                                     range.assignment_count, runner->own_size, error));
    }
    return PERCL_OK;
}

static percl_status gpu_run(percl_runner *runner, percl_request request, Assignment *assignments,
                            size_t count, percl_error *error) {
    for (uint64_t step = request.first, end = step + request.count; step < end; step += INT32_MAX) {
        const uint64_t steps = percl_min(end - step, INT32_MAX);
        PERCL_TRY(gpu_launch(runner,
                             percl_step_range(runner->store->plan, request, step, steps, count),
                             assignments, error));
    }
    return PERCL_OK;
}

const percl_variant percl_fused_gpu = {.engine = "fused",
                                       .layout = PERCL_QUADS,
                                       .source = percl_gpu_fused_source,
                                       .kernel_names = {"fused"},
                                       .group_size = PERCL_USUAL_GROUP,
                                       .obstacle = gpu_obstacle,
                                       .place = gpu_place,
                                       .build = percl_build_kernels,
                                       .run = gpu_run};
