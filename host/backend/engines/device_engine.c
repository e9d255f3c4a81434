#include "backend/engines/device_engine.h"

#include "base/arena.h"

#include <string.h>

_Static_assert(BUFFER_WEIGHTS + PERCL_STATE_BEST == BUFFER_BEST,
               "buffers follow the state's parts");

/* The most rows that one assignment scores, so that its float32 sums count them exactly. */
enum { SCORED_ROWS = 16384 };

static percl_runner *runner_of(const percl_device_engine *engine, size_t model) {
    size_t r = 0;
    while (engine->runners[r]->variant != engine->variants[model]) {
        r++;
    }
    return engine->runners[r];
}

static percl_status dispatch(percl_device_engine *engine, percl_runner *runner,
                             percl_request request, size_t count, percl_error *error) {
    return count ? runner->variant->run(runner, request, engine->assignments, count, error)
                 : PERCL_OK;
}

static Assignment assignment_of(size_t model, const percl_tally *tally) {
    return (Assignment){.model = (uint32_t)model,
                        .loss = tally->loss,
                        .carry = tally->carry,
                        .updates = tally->updates};
}

static percl_tally tally_of(const Assignment *assignment) {
    return (percl_tally){assignment->loss, assignment->carry, assignment->updates};
}

static const char *name(const percl_engine *base, size_t model) {
    return ((const percl_device_engine *)base)->variants[model]->engine;
}

static percl_status run(percl_engine *base, uint64_t first, uint64_t count, const bool *active,
                        uint64_t tally_from, percl_tally *tallies, percl_error *error) {
    percl_device_engine *engine = (percl_device_engine *)base;
    const percl_request request = {PASS_TRAIN | PASS_APPLY, first, count, .tally_from = tally_from};
    for (size_t r = 0; r < engine->runner_count; r++) {
        percl_runner *runner = engine->runners[r];
        size_t assignments = 0;
        for (size_t i = 0; i < runner->model_count; i++) {
            const size_t m = runner->models[i];
            if (active[m]) {
                engine->assignments[assignments++] = assignment_of(m, &tallies[m]);
            }
        }
        if (assignments > 0) {
            PERCL_TRY(percl_train_racing(runner, request, engine->assignments, assignments, error));
        }
        for (size_t j = 0; j < assignments; j++) {
            tallies[engine->assignments[j].model] = tally_of(&engine->assignments[j]);
        }
    }
    return PERCL_OK;
}

/* Makes an assignment of up to `most` rows for each of the runner's models that has more than
 * `done` rows to score. It returns how many it made. */
static size_t scoring_assignments(const percl_runner *runner, const percl_range *rows, size_t done,
                                  size_t most, Assignment *assignments) {
    size_t count = 0;
    for (size_t i = 0; i < runner->model_count; i++) {
        const size_t m = runner->models[i];
        if (rows[m].count > done) {
            assignments[count++] =
                (Assignment){.model = (uint32_t)m,
                             .row = (uint32_t)(rows[m].first + done),
                             .rows = (uint32_t)percl_min(rows[m].count - done, most)};
        }
    }
    return count;
}

static percl_status evaluate(percl_engine *base, const percl_range *rows, percl_score *scores,
                             percl_error *error) {
    percl_device_engine *engine = (percl_device_engine *)base;
    const percl_request request = {.flags = PASS_MEASURE, .count = 1};
    memset(scores, 0, base->plan->model_count * sizeof *scores);
    for (size_t r = 0; r < engine->runner_count; r++) {
        percl_runner *runner = engine->runners[r];
        const size_t most = percl_min(runner->most_rows, SCORED_ROWS);
        size_t assignments = 0;
        for (size_t done = 0;
             (assignments = scoring_assignments(runner, rows, done, most, engine->assignments));
             done += most) {
            PERCL_TRY(dispatch(engine, runner, request, assignments, error));
            for (const Assignment *assignment = engine->assignments;
                 assignment < engine->assignments + assignments; assignment++) {
                scores[assignment->model].loss += (double)assignment->loss - assignment->carry;
                scores[assignment->model].correct += assignment->correct;
            }
        }
    }
    return PERCL_OK;
}

static size_t width_of(const percl_store *store, const percl_query *query) {
    return percl_operations_of(store, query->model)[query->operations - 1].outputs;
}

/* An assignment for a query's rows after the first `done`. It takes as many as fit in the results,
 * of which `used` floats are already taken. That may be none. */
static Assignment results_assignment(const percl_runner *runner, const percl_query *query,
                                     size_t done, size_t used) {
    const percl_range results = runner->store->results;
    const size_t fit = (results.count - used) / width_of(runner->store, query);
    return (Assignment){
        .model = (uint32_t)query->model,
        .row = (uint32_t)(query->rows.first + done),
        .rows = (uint32_t)percl_min(query->rows.count - done, percl_min(fit, runner->most_rows)),
        .operations = (uint32_t)query->operations,
        .results = (uint32_t)(results.first + used)};
}

static const percl_request RESULTS = {.flags = PASS_RESULTS, .count = 1};

percl_status percl_device_engine_results(percl_device_engine *engine, percl_query *query,
                                         percl_error *error) {
    percl_runner *runner = runner_of(engine, query->model);
    engine->assignments[0] = results_assignment(runner, query, 0, 0);
    query->rows.count = engine->assignments[0].rows;
    return dispatch(engine, runner, RESULTS, 1, error);
}

/* A position in a list of queries. has_rows moves it past those that belong to other runners. */
typedef struct {
    const percl_query *query, *end;
    size_t done; /* rows */
} Cursor;

static bool has_rows(const percl_device_engine *engine, const percl_runner *runner, Cursor *at) {
    while (at->query < at->end && (engine->variants[at->query->model] != runner->variant ||
                                   at->done == at->query->rows.count)) {
        at->query++;
        at->done = 0;
    }
    return at->query < at->end;
}

/* Answers as many rows as fit in one launch and in the results, and moves the cursor past them. */
static percl_status answer_some(percl_device_engine *engine, percl_runner *runner, Cursor *at,
                                percl_error *error) {
    const percl_store *store = &engine->store;
    size_t assignments = 0, used = 0;
    for (Cursor next = *at; assignments < runner->model_count && has_rows(engine, runner, &next);) {
        const Assignment assignment = results_assignment(runner, next.query, next.done, used);
        if (assignment.rows == 0) {
            break;
        }
        engine->assignments[assignments++] = assignment;
        next.done += assignment.rows;
        used += assignment.rows * width_of(store, next.query);
    }
    PERCL_TRY(dispatch(engine, runner, RESULTS, assignments, error));
    PERCL_TRY(percl_buffer_read(store->device, store->buffers[BUFFER_WORK],
                                store->results.first * sizeof(float), used * sizeof(float),
                                store->staging, error));
    for (const Assignment *assignment = engine->assignments;
         assignment < engine->assignments + assignments; assignment++) {
        has_rows(engine, runner, at);
        const size_t width = width_of(store, at->query);
        memcpy(at->query->values + at->done * width,
               store->staging + (assignment->results - store->results.first),
               assignment->rows * width * sizeof(float));
        at->done += assignment->rows;
    }
    return PERCL_OK;
}

static percl_status outputs(percl_engine *base, const percl_query *queries, size_t count,
                            percl_error *error) {
    percl_device_engine *engine = (percl_device_engine *)base;
    for (size_t r = 0; r < engine->runner_count; r++) {
        for (Cursor at = {queries, queries + count, 0};
             has_rows(engine, engine->runners[r], &at);) {
            PERCL_TRY(answer_some(engine, engine->runners[r], &at, error));
        }
    }
    return PERCL_OK;
}

static percl_status gradient(percl_engine *base, size_t model, uint64_t step, bool penalties,
                             float *values, percl_tally *tally, percl_error *error) {
    percl_device_engine *engine = (percl_device_engine *)base;
    const uint32_t extra = penalties && base->plan->rank == 0 ? PASS_PENALTIES : 0;
    const percl_request request = {PASS_TRAIN | extra, step, 1, .tally_from = step};
    if (percl_plan_step(base->plan, model, step).positions.count == 0) {
        memset(values, 0, base->plan->models[model].network->parameters * sizeof *values);
        return PERCL_OK;
    }
    PERCL_TRY(percl_store_need(&engine->store, BUFFER_GRADIENT, error));
    engine->assignments[0] = assignment_of(model, tally);
    PERCL_TRY(dispatch(engine, runner_of(engine, model), request, 1, error));
    *tally = tally_of(engine->assignments);
    PERCL_TRY(percl_state_read(&engine->store, BUFFER_GRADIENT, percl_one(model), values, error));
    /* A table's part of the gradient must be zeros between steps; see kernels/shared/table.cl. */
    return percl_has_table(&engine->store, model)
               ? percl_buffer_zero(engine->store.device, engine->store.buffers[BUFFER_GRADIENT],
                                   error)
               : PERCL_OK;
}

static percl_status apply(percl_engine *base, size_t model, uint64_t step, const float *values,
                          percl_error *error) {
    percl_device_engine *engine = (percl_device_engine *)base;
    const percl_request request = {PASS_TRAIN | PASS_ADD | PASS_APPLY, step, 1, step + 1,
                                   .no_rows = true};
    PERCL_TRY(percl_state_write(&engine->store, BUFFER_GRADIENT, percl_one(model), values, error));
    engine->assignments[0] = (Assignment){.model = (uint32_t)model};
    return dispatch(engine, runner_of(engine, model), request, 1, error);
}

static percl_status read_part(percl_engine *base, percl_range models, percl_state_part part,
                              float *values, percl_error *error) {
    percl_device_engine *engine = (percl_device_engine *)base;
    return percl_state_read(&engine->store, BUFFER_WEIGHTS + (size_t)part, models, values, error);
}

/* Has the kernels make their copies of the weights that the host has written. */
static percl_status copy_weights(percl_device_engine *engine, percl_range models,
                                 percl_error *error) {
    for (size_t r = 0; r < engine->runner_count && engine->store.copies > 0; r++) {
        percl_runner *runner = engine->runners[r];
        size_t count = 0;
        for (size_t m = models.first; m < models.first + models.count; m++) {
            if (engine->variants[m] == runner->variant && runner->variant->layout == PERCL_PANELS) {
                engine->assignments[count++] = (Assignment){.model = (uint32_t)m};
            }
        }
        PERCL_TRY(dispatch(engine, runner, (percl_request){PASS_COPY, .count = 1}, count, error));
    }
    return PERCL_OK;
}

static percl_status write_part(percl_engine *base, percl_range models, percl_state_part part,
                               const float *values, percl_error *error) {
    percl_device_engine *engine = (percl_device_engine *)base;
    PERCL_TRY(
        percl_state_write(&engine->store, BUFFER_WEIGHTS + (size_t)part, models, values, error));
    return part == PERCL_STATE_WEIGHTS ? copy_weights(engine, models, error) : PERCL_OK;
}

static percl_status keep_best(percl_engine *base, const bool *chosen, percl_error *error) {
    enum { GPU_GROUP = 64, FLOATS_AN_ITEM = 16 };
    percl_device_engine *engine = (percl_device_engine *)base;
    percl_store *store = &engine->store;
    size_t assignments = 0, largest = 0;
    for (size_t m = 0; m < base->plan->model_count; m++) {
        if (chosen[m]) {
            engine->assignments[assignments++] = (Assignment){.model = (uint32_t)m};
            largest = percl_max(largest, store->models[m].parameters);
        }
    }
    if (assignments == 0) {
        return PERCL_OK;
    }
    const bool gpu = store->device->gpu_kernels;
    const size_t size = gpu ? percl_min(engine->keep_best.group_limit, GPU_GROUP) : 1;
    const uint32_t tasks = gpu ? (uint32_t)percl_divide_up(largest, FLOATS_AN_ITEM * size) : 1;
    const percl_launch launch = {store->buffers,      BUFFER_COUNT, &tasks, sizeof tasks, 0,
                                 assignments * tasks, size};
    PERCL_TRY(percl_store_need(store, BUFFER_BEST, error));
    PERCL_TRY(percl_buffer_write(store->device, store->buffers[BUFFER_ASSIGNMENTS], 0,
                                 assignments * sizeof(Assignment), engine->assignments, error));
    return percl_enqueue(store->device, &engine->keep_best, &launch, error);
}

static void close_engine(percl_engine *base) {
    percl_device_engine_close((percl_device_engine *)base);
}

static const percl_engine_ops calls = {name,  run,       evaluate,   outputs,   gradient,
                                       apply, read_part, write_part, keep_best, close_engine};

/* ---- Opening and closing ---- */

/* The largest workspace and results, in floats. A GPU's workspace holds many models at once. */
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

/* Makes a runner for the variant of the model `first`, unless there is one already. It gets all the
 * models of that variant, the costliest first. */
static percl_status add_runner(percl_arena *arena, percl_device_engine *engine, const Cost *costs,
                               size_t first, size_t *placed, percl_error *error) {
    const percl_variant *variant = engine->variants[first];
    for (size_t r = 0; r < engine->runner_count; r++) {
        if (engine->runners[r]->variant == variant) {
            return PERCL_OK;
        }
    }
    percl_runner *runner = percl_arena_allocate(arena, 1, sizeof *runner + variant->extra_size);
    if (!runner) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    engine->runners[engine->runner_count++] = runner;
    *runner = (percl_runner){variant, &engine->store, &engine->setup, engine->order + *placed,
                             .entries_each = 1};
    for (size_t i = 0; i < engine->base.plan->model_count; i++) {
        if (engine->variants[costs[i].model] == variant) {
            engine->order[(*placed)++] = costs[i].model;
            runner->model_count++;
        }
    }
    return PERCL_OK;
}

static percl_status add_runners(percl_arena *arena, percl_device_engine *engine,
                                percl_error *error) {
    const percl_plan *plan = engine->base.plan;
    PERCL_SCRATCH(scratch);
    Cost *costs = NULL;
    PERCL_TRY_ALLOCATE(&scratch, costs, plan->model_count, error);
    for (size_t m = 0; m < plan->model_count; m++) {
        costs[m] = (Cost){plan->models[m].network->parameters, m};
    }
    qsort(costs, plan->model_count, sizeof *costs, costlier_first);
    for (size_t m = 0, placed = 0; m < plan->model_count; m++) {
        PERCL_TRY(add_runner(arena, engine, costs, m, &placed, error));
    }
    return PERCL_OK;
}

static void place_parameters(percl_device_engine *engine) {
    percl_store *store = &engine->store;
    const size_t panels[] = {
        [PERCL_FLAT] = 1, [PERCL_QUADS] = 4, [PERCL_PANELS] = percl_panel(store->device)};
    for (size_t m = 0; m < store->plan->model_count; m++) {
        percl_store_place(store, m, panels[engine->variants[m]->layout]);
    }
    for (size_t m = 0; m < store->plan->model_count; m++) {
        percl_store_place_lists(store, m);
        if (!store->device->gpu_kernels && engine->variants[m]->layout == PERCL_PANELS) {
            percl_store_place_copies(store, m);
        }
    }
}

/* Only one runner runs at a time, so they all share the workspace. The results come after it. */
static void place_workspace(percl_device_engine *engine) {
    percl_store *store = &engine->store;
    const percl_plan *plan = store->plan;
    const size_t room =
        percl_min(percl_buffer_room(store->device) / 4 / sizeof(float),
                  store->device->gpu_kernels ? GPU_WORKSPACE + store->parameters : CPU_WORKSPACE);
    size_t widest = 0;
    for (size_t m = 0; m < plan->model_count; m++) {
        for (size_t o = 0; o < store->models[m].operations; o++) {
            widest = percl_max(widest, percl_operations_of(store, m)[o].outputs);
        }
    }
    const size_t all = percl_times(percl_times(plan->data.rows, plan->model_count), widest);
    const size_t most = percl_min(room / 8, engine->setup.lean ? LEAN_RESULTS : USUAL_RESULTS);
    store->results.count =
        percl_max(percl_min(all, most), percl_max(engine->setup.pass_rows, 1) * widest);
    for (size_t r = 0; r < engine->runner_count; r++) {
        percl_runner *runner = engine->runners[r];
        runner->variant->place(runner, room - percl_min(room, store->results.count));
        store->work_size = percl_max(store->work_size, runner->work_size);
        store->assignment_capacity =
            percl_max(store->assignment_capacity, plan->model_count * runner->entries_each + 1);
    }
    store->results.first = percl_reserve(&store->work_size, store->results.count);
}

percl_status percl_device_engine_plan(percl_device *device, const percl_plan *plan,
                                      const percl_setup *setup, percl_device_engine **engine,
                                      percl_error *error) {
    PERCL_SCRATCH(arena);
    percl_device_engine *fresh = NULL;
    PERCL_TRY_ALLOCATE(&arena, fresh, 1, error);
    fresh->base = (percl_engine){&calls, plan, device->precision};
    fresh->setup = *setup;
    PERCL_TRY(percl_store_open(&arena, &fresh->store, device, plan, error));
    fresh->store.streams = setup->streams || plan->ranks > 1;
    PERCL_TRY_ALLOCATE(&arena, fresh->variants, plan->model_count, error);
    PERCL_TRY_ALLOCATE(&arena, fresh->order, plan->model_count, error);
    PERCL_TRY(percl_choose_variants(&fresh->store, &fresh->setup, fresh->variants, error));
    PERCL_TRY(add_runners(&arena, fresh, error));
    place_parameters(fresh);
    place_workspace(fresh);
    fresh->arena = percl_arena_move(&arena);
    *engine = fresh;
    return PERCL_OK;
}

/* Makes whichever of the moments, the best weights and the gradient a runner's models need. */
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
    PERCL_TRY(percl_store_create(&engine->arena, store, error));
    PERCL_TRY_ALLOCATE(&engine->arena, engine->assignments, store->assignment_capacity, error);
    for (size_t r = 0; r < engine->runner_count; r++) {
        PERCL_TRY(create_state(store, engine->runners[r], error));
    }
    for (size_t r = 0; r < engine->runner_count; r++) {
        PERCL_TRY(engine->runners[r]->variant->build(engine->runners[r], error));
    }
    /* Every program has this kernel. */
    return percl_kernel_create(store->device, engine->runners[0]->kernels.program, "keep_best",
                               &engine->keep_best, error);
}

void percl_device_engine_close(percl_device_engine *engine) {
    /* After a failure, kernels may still be reading the caller's memory. */
    if (engine->assignments) {
        percl_finish(engine->store.device, NULL);
    }
    for (size_t r = 0; r < engine->runner_count; r++) {
        percl_runner *runner = engine->runners[r];
        if (runner->variant->close) {
            runner->variant->close(runner);
        }
        percl_kernel_set_close(&runner->kernels);
    }
    percl_kernel_release(&engine->keep_best);
    percl_store_close(&engine->store);
    percl_arena_clear(&engine->arena);
}

percl_status percl_device_engine_open(percl_device *device, const percl_plan *plan,
                                      percl_setup setup, percl_device_engine **engine,
                                      percl_error *error) {
    PERCL_TRY(percl_device_engine_plan(device, plan, &setup, engine, error));
    const percl_status status = percl_device_engine_start(*engine, error);
    if (status != PERCL_OK) {
        percl_device_engine_close(*engine);
        *engine = NULL;
    }
    return status;
}
