/* The layered engine's launches in the cpu family.
 *
 * Waking a CPU's threads for a launch costs as much as a small layer does. So while there are rows
 * enough for every core, a step is two launches: one takes blocks of rows forward and backward
 * through all layers, and one updates all weights. */
#include "base/error.h"
#include "base/sizes.h"
#include "ops/ops.h"
#include "ops/sources.h"

enum { PROPAGATE, UPDATE };

/* A task's rows stay in a core's L2 cache while the weights stream past. A stage is worth its own
 * launch from about LAUNCH_WORK multiply-adds. */
enum { MOST_TASK_ROWS = 128, LAUNCH_WORK = 1 << 21 };

static percl_status prepare(percl_launcher *launcher, const Model *model, const Layer *layers,
                            size_t rows, percl_error *error) {
    static const char *const names[] = {"propagate", "update", NULL};
    (void)model, (void)layers, (void)rows;
    if (launcher->main.program) {
        return PERCL_OK;
    }
    return percl_kernel_set_open(launcher->device, percl_cpu_passes_source, "", names, 1,
                                 &launcher->main, error);
}

/* The layer whose units a stage can share out, or NULL. */
static const Layer *layer_of(const Layer *layers, Pass pass, uint32_t stage) {
    if (stage == 0 || stage == pass.layers + 1) {
        return NULL;
    }
    return stage <= pass.layers ? &layers[stage - 1] : &layers[2 * pass.layers - stage];
}

/* More than 1 where the rows alone would leave cores idle during a large matmul. */
static uint32_t slices_for(const percl_launcher *launcher, const Layer *layers, Pass pass,
                           uint32_t stage, size_t row_tasks) {
    const Layer *layer = layer_of(layers, pass, stage);
    if (!layer) {
        return 1;
    }
    const size_t depth = stage <= pass.layers ? layer->inputs : layer[1].outputs;
    const size_t work = percl_round_up(pass.rows, 4) * depth * layer->outputs;
    const size_t useful = percl_min(percl_divide_up(layer->outputs, percl_panel(launcher->device)),
                                    2 * work / LAUNCH_WORK / row_tasks);
    const size_t idle = launcher->device->info.compute_units / row_tasks;
    return (uint32_t)percl_max(percl_min(idle, useful), 1);
}

static percl_status propagate(percl_launcher *launcher, const Layer *layers, Pass pass,
                              uint32_t first, uint32_t last, percl_error *error) {
    const size_t cores = launcher->device->info.compute_units;
    const size_t tasks = percl_round_up(percl_divide_up(pass.rows, MOST_TASK_ROWS), cores);
    Stage stage = {.pass = pass,
                   .task_rows = (uint32_t)percl_round_up(percl_divide_up(pass.rows, tasks), 16)};
    const size_t row_tasks = percl_divide_up(pass.rows, stage.task_rows);
    for (uint32_t s = first; s <= last; s = stage.last_stage + 1) {
        stage.first_stage = stage.last_stage = s;
        stage.slices = slices_for(launcher, layers, pass, s, row_tasks);
        while (stage.slices == 1 && stage.last_stage < last &&
               slices_for(launcher, layers, pass, stage.last_stage + 1, row_tasks) == 1) {
            stage.last_stage++;
        }
        PERCL_TRY(percl_launch_stage(launcher, &launcher->main, PROPAGATE, &stage,
                                     row_tasks * stage.slices, error));
    }
    return PERCL_OK;
}

static percl_status run_pass(percl_launcher *launcher, const Layer *layers, Pass pass,
                             percl_error *error) {
    const bool training = pass.flags & PASS_TRAIN;
    if (pass.rows > 0) {
        PERCL_TRY(propagate(launcher, layers, pass, 0, training ? 2 * pass.layers : pass.layers + 1,
                            error));
    }
    if (!(pass.flags & (PASS_TRAIN | PASS_MEASURE))) {
        return PERCL_OK;
    }
    const Stage stage = {.pass = pass};
    const size_t tasks = training ? 4 * (size_t)launcher->device->info.compute_units : 1;
    return percl_launch_stage(launcher, &launcher->main, UPDATE, &stage, tasks, error);
}

static percl_status matmul(percl_launcher *launcher, const Layer *layers, Pass pass, size_t layer,
                           percl_error *error) {
    return propagate(launcher, layers, pass, (uint32_t)layer + 1, (uint32_t)layer + 1, error);
}

const percl_family percl_cpu_family = {prepare, run_pass, matmul};
