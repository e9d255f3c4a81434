/* The layered engine in the gpu family, for networks whose activations fit in local memory: a step
 * is two launches. kernels/gpu/sliced.cl describes them. */
#include "backend/engines/layered/layered.h"
#include "backend/engines/teams.h"
#include "backend/engines/workspace.h"
#include "backend/runtime/sources.h"
#include "base/error.h"

enum { PROPAGATE, UPDATE };

/* With fewer rows a work-group would read every weight for too little arithmetic. */
enum { LEAST_SLICE_ROWS = 8 };

/* 0 if the least do not fit. */
static size_t slice_rows(const percl_store *store, const percl_setup *setup, size_t model) {
    const size_t room = percl_local_room(store->device, 0) / percl_slice_units(store, model);
    size_t rows = setup->tuning.slice_rows;
    while (rows > room) {
        rows /= 2;
    }
    return rows >= LEAST_SLICE_ROWS ? rows : 0;
}

static const char *obstacle(const percl_store *store, const percl_setup *setup, size_t model) {
    if (store->plan->data.entries) {
        return "the rows are sparse";
    }
    return slice_rows(store, setup, model)
               ? NULL
               : "its activations do not fit in a work-group's local memory";
}

static void list(percl_layered *self, const percl_wave *wave) {
    const percl_store *store = self->base.store;
    percl_listed_launch launch = {&self->base.kernels, .kernel = PROPAGATE};
    for (const Job *job = wave->jobs; job < wave->jobs + wave->count; job++) {
        const size_t rows = store->models[job->model].slice_rows;
        launch.stage.tasks =
            (uint32_t)percl_max(launch.stage.tasks, percl_divide_up(wave->rows, rows));
        launch.local_floats =
            percl_max(launch.local_floats, rows * percl_slice_units(store, job->model));
    }
    percl_launches_add(&self->launches, launch);
    percl_list_gpu_update(self, wave, UPDATE);
}

static void place(percl_runner *runner, size_t room) {
    for (size_t i = 0; i < runner->model_count; i++) {
        const size_t rows = slice_rows(runner->store, runner->setup, runner->models[i]);
        percl_place_slice(runner->store, runner->models[i], rows, rows);
    }
    percl_layered_place((percl_layered *)runner, room, list);
}

static percl_status build(percl_runner *runner, percl_error *error) {
    static const char *const names[] = {"propagate", "update", NULL};
    PERCL_TRY(percl_build_gpu_kernels(runner, percl_gpu_sliced_source, names, error));
    return percl_layered_build(runner, error);
}

const percl_form percl_layered_sliced = {.engine = "layered",
                                         .size = sizeof(percl_layered),
                                         .layout = PERCL_PANELS,
                                         .obstacle = obstacle,
                                         .place = place,
                                         .build = build,
                                         .run = percl_layered_run,
                                         .close = percl_layered_close};
