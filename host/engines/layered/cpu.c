/* The layered engine in the cpu family. A wave is one job.
 *
 * Waking a CPU's threads for a launch costs as much as a small layer does. So while there are rows
 * enough for every core, a step is two launches: one takes blocks of rows forward and backward
 * through all layers, and one updates all weights. */
#include "base/error.h"
#include "engines/layered/layered.h"
#include "runtime/sources.h"

enum { PROPAGATE, UPDATE };

/* A task's rows stay in a core's L2 cache while the weights stream past. A stage is worth its own
 * launch from about LAUNCH_WORK multiply-adds. */
enum { MOST_TASK_ROWS = 128, LAUNCH_WORK = 1 << 21 };

/* How many tasks share a stage's units: more than 1 where the rows alone would leave cores idle
 * during a large matmul. kernels/cpu/passes.cl numbers the stages. */
static uint32_t slices_for(const percl_store *store, const percl_wave *wave, size_t stage,
                           size_t row_tasks) {
    const size_t n = percl_wave_layers(store, wave, 0);
    if (stage == 0 || stage == n + 1) {
        return 1;
    }
    const Layer *layer =
        percl_layers_of(store, wave->jobs->model) + (stage <= n ? stage - 1 : 2 * n - stage);
    if (stage <= n && layer->kind != PERCL_DENSE) {
        return 1;
    }
    const size_t depth = stage <= n ? layer->inputs : layer[1].outputs;
    const size_t work = percl_round_up(wave->rows, 4) * depth * layer->trained;
    const size_t useful = percl_min(percl_divide_up(layer->trained, percl_panel(store->device)),
                                    2 * work / LAUNCH_WORK / row_tasks);
    const size_t idle = percl_units(store->device) / row_tasks;
    return (uint32_t)percl_max(percl_min(idle, useful), 1);
}

/* Stages that need no slices share a launch. */
static void list_stages(percl_layered *self, const percl_wave *wave, size_t first, size_t last) {
    const percl_store *store = self->base.store;
    const size_t tasks =
        percl_round_up(percl_divide_up(wave->rows, MOST_TASK_ROWS), percl_units(store->device));
    Stage stage = {.task_rows = (uint32_t)percl_round_up(percl_divide_up(wave->rows, tasks), 16)};
    const size_t row_tasks = percl_divide_up(wave->rows, stage.task_rows);
    for (size_t s = first; s <= last; s = stage.last_stage + 1) {
        stage.first_stage = stage.last_stage = (uint32_t)s;
        stage.slices = slices_for(store, wave, s, row_tasks);
        while (stage.slices == 1 && stage.last_stage < last &&
               slices_for(store, wave, stage.last_stage + 1, row_tasks) == 1) {
            stage.last_stage++;
        }
        stage.tasks = (uint32_t)row_tasks * stage.slices;
        percl_launches_add(&self->launches,
                           (percl_listed_launch){&self->base.kernels, PROPAGATE, .stage = stage});
    }
}

static void list(percl_layered *self, const percl_wave *wave) {
    const uint32_t flags = wave->request.flags;
    const size_t n = percl_wave_layers(self->base.store, wave, 0);
    if (wave->request.only_layers) {
        list_stages(self, wave, 1, n);
    } else if (wave->rows > 0) {
        list_stages(self, wave, 0, flags & PASS_TRAIN ? 2 * n : n + 1);
    }
    const size_t tasks = flags & PASS_TRAIN ? 4 * percl_units(self->base.store->device)
                                            : (flags & PASS_MEASURE) != 0;
    percl_launches_add(&self->launches, (percl_listed_launch){&self->base.kernels, UPDATE,
                                                              .stage.tasks = (uint32_t)tasks});
}

static void place(percl_runner *runner, size_t room) {
    percl_layered_place((percl_layered *)runner, room, list);
}

static percl_status build(percl_runner *runner, percl_error *error) {
    static const char *const names[] = {"propagate", "update", NULL};
    PERCL_TRY(percl_kernel_set_open(runner->store->device, percl_cpu_passes_source, "", names, 1,
                                    &runner->kernels, error));
    return percl_layered_build(runner, error);
}

const percl_form percl_layered_cpu = {.engine = "layered",
                                      .size = sizeof(percl_layered),
                                      .layout = PERCL_PANELS,
                                      .place = place,
                                      .build = build,
                                      .run = percl_layered_run,
                                      .close = percl_layered_close};
