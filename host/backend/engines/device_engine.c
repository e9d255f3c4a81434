#include "backend/engines/device_engine.h"

#include "backend/engines/choice.h"
#include "base/error.h"

/* In floats. A GPU's workspace holds many models at once. */
enum { CPU_WORKSPACE = 1 << 26, GPU_WORKSPACE = 1 << 29, USUAL_RESULTS = 1 << 22 };
enum { LEAN_RESULTS = 1 << 16 };

typedef struct {
    size_t parameters, model;
} Cost;

static int costlier_first(const void *left, const void *right) {
    const Cost *a = left, *b = right;
    if (a->parameters != b->parameters) {
        return a->parameters < b->parameters ? 1 : -1;
    }
    return (a->model > b->model) - (a->model < b->model);
}

/* Makes a runner for the form of model `first`, and gives it all the models of that form. */
static percl_status add_runner(percl_device_engine *engine, const Cost *costs, size_t first,
                               size_t *placed, percl_error *error) {
    const percl_form *form = engine->forms[first];
    for (size_t r = 0; r < engine->runner_count; r++) {
        if (engine->runners[r]->form == form) {
            return PERCL_OK;
        }
    }
    percl_runner *runner = percl_allocate(1, form->size);
    if (!runner) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    engine->runners[engine->runner_count++] = runner;
    *runner = (percl_runner){form, &engine->store, &engine->setup, engine->order + *placed,
                             .jobs_each = 1};
    for (size_t i = 0; i < engine->base.plan->model_count; i++) {
        if (engine->forms[costs[i].model] == form) {
            engine->order[(*placed)++] = costs[i].model;
            runner->model_count++;
        }
    }
    return PERCL_OK;
}

static percl_status add_runners(percl_device_engine *engine, percl_error *error) {
    const percl_plan *plan = engine->base.plan;
    Cost *costs = percl_allocate(plan->model_count, sizeof *costs);
    if (!costs) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    for (size_t m = 0; m < plan->model_count; m++) {
        costs[m] = (Cost){plan->models[m].network->parameters, m};
    }
    qsort(costs, plan->model_count, sizeof *costs, costlier_first);
    percl_status status = PERCL_OK;
    for (size_t m = 0, placed = 0; status == PERCL_OK && m < plan->model_count; m++) {
        status = add_runner(engine, costs, m, &placed, error);
    }
    free(costs);
    return status;
}

static void place_parameters(percl_device_engine *engine) {
    percl_store *store = &engine->store;
    const size_t panels[] = {
        [PERCL_FLAT] = 1, [PERCL_QUADS] = 4, [PERCL_PANELS] = percl_panel(store->device)};
    for (size_t m = 0; m < store->plan->model_count; m++) {
        percl_store_place(store, m, panels[engine->forms[m]->layout]);
    }
    for (size_t m = 0; m < store->plan->model_count && !store->device->gpu_kernels; m++) {
        if (engine->forms[m]->layout == PERCL_PANELS && store->models[m].rows > 0) {
            percl_store_transpose(store, m);
        }
    }
}

/* The runners take turns, so they share the workspace. The results follow it. */
static void place_workspace(percl_device_engine *engine) {
    percl_store *store = &engine->store;
    const percl_plan *plan = store->plan;
    const size_t room =
        percl_min(percl_buffer_room(store->device) / 4 / sizeof(float),
                  store->device->gpu_kernels ? GPU_WORKSPACE + store->parameters : CPU_WORKSPACE);
    size_t widest = 0;
    for (size_t o = 0; o < store->operation_count; o++) {
        widest = percl_max(widest, store->operations[o].outputs);
    }
    const size_t all = percl_times(percl_times(plan->data.rows, plan->model_count), widest);
    const size_t most = percl_min(room / 8, engine->setup.lean ? LEAN_RESULTS : USUAL_RESULTS);
    store->results.count =
        percl_max(percl_min(all, most), percl_max(engine->setup.pass_rows, 1) * widest);
    for (size_t r = 0; r < engine->runner_count; r++) {
        percl_runner *runner = engine->runners[r];
        runner->form->place(runner, room - percl_min(room, store->results.count));
        store->work_size = percl_max(store->work_size, runner->work_size);
        store->job_capacity =
            percl_max(store->job_capacity, plan->model_count * runner->jobs_each + 1);
    }
    store->results.first = percl_reserve(&store->work_size, store->results.count);
}

static percl_status lay_out(percl_device_engine *engine, percl_device *device, percl_error *error) {
    const percl_plan *plan = engine->base.plan;
    PERCL_TRY(percl_store_open(&engine->store, device, plan, error));
    engine->store.streams = engine->setup.streams || plan->ranks > 1;
    engine->forms = (const percl_form **)percl_allocate(plan->model_count, sizeof(percl_form *));
    engine->order = percl_allocate(plan->model_count, sizeof *engine->order);
    if (!engine->forms || !engine->order) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    PERCL_TRY(percl_choose_forms(&engine->store, &engine->setup, engine->forms, error));
    PERCL_TRY(add_runners(engine, error));
    place_parameters(engine);
    place_workspace(engine);
    return PERCL_OK;
}

percl_status percl_device_engine_plan(percl_device *device, const percl_plan *plan,
                                      const percl_setup *setup, percl_device_engine **engine,
                                      percl_error *error) {
    percl_device_engine *fresh = percl_allocate(1, sizeof *fresh);
    if (!fresh) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    fresh->base.plan = plan;
    fresh->setup = *setup;
    const percl_status status = lay_out(fresh, device, error);
    if (status != PERCL_OK) {
        percl_device_engine_close(fresh);
        return status;
    }
    *engine = fresh;
    return PERCL_OK;
}

/* Makes the arrays that a runner's steps use beside the weights. */
static percl_status create_state(percl_store *store, const percl_runner *runner,
                                 percl_error *error) {
    for (size_t i = 0; i < runner->model_count; i++) {
        const Model *model = &store->models[runner->models[i]];
        const bool learns = model->rows > 0 && store->plan->algorithm == PERCL_BACKPROP;
        const bool pocket = model->pocket_interval > 0;
        /* Adam has two moments. SGD has one, its velocity, if it has momentum. */
        const size_t moments = !learns                          ? 0
                               : model->optimizer == PERCL_ADAM ? 2
                                                                : model->momentum > 0;
        const bool needed[] = {pocket || moments > 0, pocket || moments > 1,
                               pocket || store->plan->keeps_best,
                               learns && (runner->stores_gradient || store->plan->ranks > 1 ||
                                          percl_has_table(store, runner->models[i]))};
        for (size_t b = 0; b < sizeof needed / sizeof *needed; b++) {
            PERCL_TRY(needed[b] ? percl_store_need(store, BUFFER_MOMENT1 + b, error) : PERCL_OK);
        }
    }
    return PERCL_OK;
}

percl_status percl_device_engine_start(percl_device_engine *engine, percl_error *error) {
    percl_store *store = &engine->store;
    PERCL_TRY(percl_store_create(store, error));
    PERCL_TRY(percl_staging_create(store, &engine->staging, error));
    engine->jobs = percl_allocate(store->plan->model_count + 1, sizeof *engine->jobs);
    if (!engine->jobs) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    for (size_t r = 0; r < engine->runner_count; r++) {
        PERCL_TRY(create_state(store, engine->runners[r], error));
    }
    for (size_t r = 0; r < engine->runner_count; r++) {
        PERCL_TRY(engine->runners[r]->form->build(engine->runners[r], error));
    }
    /* Every program has this kernel. */
    return percl_kernel_create(store->device, engine->runners[0]->kernels.program, "keep_best",
                               &engine->keep_best, error);
}

void percl_device_engine_close(percl_device_engine *engine) {
    /* After a failure, kernels may still be reading the caller's memory. */
    if (engine->jobs) {
        percl_finish(engine->store.device, NULL);
    }
    for (size_t r = 0; r < engine->runner_count; r++) {
        percl_runner *runner = engine->runners[r];
        if (runner->form->close) {
            runner->form->close(runner);
        }
        percl_kernel_set_close(&runner->kernels);
        free(runner);
    }
    percl_kernel_release(&engine->keep_best);
    percl_store_close(&engine->store);
    free((void *)engine->forms);
    free(engine->order);
    free(engine->jobs);
    free(engine->staging.values);
    free(engine);
}
