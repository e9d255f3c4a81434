#include "backend/engines/calls.h"

#include "base/error.h"

#include <string.h>

_Static_assert(BUFFER_WEIGHTS + PERCL_STATE_BEST == BUFFER_BEST,
               "buffers follow the state's parts");

/* Rows that one job scores, so that float32 counts them exactly. */
enum { SCORED_ROWS = 16384 };

static percl_runner *runner_of(const percl_device_engine *engine, size_t model) {
    size_t r = 0;
    while (engine->runners[r]->form != engine->forms[model]) {
        r++;
    }
    return engine->runners[r];
}

static percl_status dispatch(percl_device_engine *engine, percl_runner *runner,
                             percl_request request, size_t count, percl_error *error) {
    return count ? runner->form->run(runner, request, engine->jobs, count, error) : PERCL_OK;
}

static Job job_of(size_t model, const percl_tally *tally) {
    return (Job){.model = (uint32_t)model,
                 .loss = tally->loss,
                 .carry = tally->carry,
                 .updates = tally->updates};
}

static percl_tally tally_of(const Job *job) {
    return (percl_tally){job->loss, job->carry, job->updates};
}

static const char *name(const percl_engine *base, size_t model) {
    return ((const percl_device_engine *)base)->forms[model]->engine;
}

static percl_status run(percl_engine *base, uint64_t first, uint64_t count, const bool *active,
                        uint64_t tally_from, percl_tally *tallies, percl_error *error) {
    percl_device_engine *engine = (percl_device_engine *)base;
    const percl_request request = {PASS_TRAIN | PASS_APPLY, first, count, .tally_from = tally_from};
    for (size_t r = 0; r < engine->runner_count; r++) {
        percl_runner *runner = engine->runners[r];
        size_t jobs = 0;
        for (size_t i = 0; i < runner->model_count; i++) {
            const size_t m = runner->models[i];
            if (active[m]) {
                engine->jobs[jobs++] = job_of(m, &tallies[m]);
            }
        }
        PERCL_TRY(dispatch(engine, runner, request, jobs, error));
        for (size_t j = 0; j < jobs; j++) {
            tallies[engine->jobs[j].model] = tally_of(&engine->jobs[j]);
        }
    }
    return PERCL_OK;
}

/* Makes a job of up to `most` rows for each of the runner's models that has rows past `done`. */
static size_t scoring_jobs(const percl_runner *runner, const percl_range *rows, size_t done,
                           size_t most, Job *jobs) {
    size_t count = 0;
    for (size_t i = 0; i < runner->model_count; i++) {
        const size_t m = runner->models[i];
        if (rows[m].count > done) {
            jobs[count++] = (Job){.model = (uint32_t)m,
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
        const size_t most = percl_min(runner->job_rows, SCORED_ROWS);
        size_t jobs = 0;
        for (size_t done = 0; (jobs = scoring_jobs(runner, rows, done, most, engine->jobs));
             done += most) {
            PERCL_TRY(dispatch(engine, runner, request, jobs, error));
            for (const Job *job = engine->jobs; job < engine->jobs + jobs; job++) {
                scores[job->model].loss += (double)job->loss - job->carry;
                scores[job->model].correct += job->correct;
            }
        }
    }
    return PERCL_OK;
}

static size_t width_of(const percl_store *store, const percl_query *query) {
    return percl_operations_of(store, query->model)[query->operations - 1].outputs;
}

/* A job for a query's rows from `done` on: as many as fit in the results past `used`, maybe none.
 */
static Job results_job(const percl_runner *runner, const percl_query *query, size_t done,
                       size_t used) {
    const percl_range results = runner->store->results;
    const size_t fit = (results.count - used) / width_of(runner->store, query);
    return (Job){
        .model = (uint32_t)query->model,
        .row = (uint32_t)(query->rows.first + done),
        .rows = (uint32_t)percl_min(query->rows.count - done, percl_min(fit, runner->job_rows)),
        .operations = (uint32_t)query->operations,
        .results = (uint32_t)(results.first + used)};
}

static const percl_request RESULTS = {.flags = PASS_RESULTS, .count = 1};

percl_status percl_device_engine_results(percl_device_engine *engine, percl_query *query,
                                         percl_error *error) {
    percl_runner *runner = runner_of(engine, query->model);
    engine->jobs[0] = results_job(runner, query, 0, 0);
    query->rows.count = engine->jobs[0].rows;
    return dispatch(engine, runner, RESULTS, 1, error);
}

/* A place in a list of queries. It passes over those for other runners. */
typedef struct {
    const percl_query *query, *end;
    size_t done; /* rows */
} Cursor;

static bool has_rows(const percl_device_engine *engine, const percl_runner *runner, Cursor *at) {
    while (at->query < at->end &&
           (engine->forms[at->query->model] != runner->form || at->done == at->query->rows.count)) {
        at->query++;
        at->done = 0;
    }
    return at->query < at->end;
}

/* Answers as much as one turn of jobs and the results hold, and moves the cursor past it. */
static percl_status answer_some(percl_device_engine *engine, percl_runner *runner, Cursor *at,
                                percl_error *error) {
    const percl_store *store = &engine->store;
    size_t jobs = 0, used = 0;
    for (Cursor next = *at; jobs < runner->model_count && has_rows(engine, runner, &next);) {
        const Job job = results_job(runner, next.query, next.done, used);
        if (job.rows == 0) {
            break;
        }
        engine->jobs[jobs++] = job;
        next.done += job.rows;
        used += job.rows * width_of(store, next.query);
    }
    PERCL_TRY(dispatch(engine, runner, RESULTS, jobs, error));
    PERCL_TRY(percl_buffer_read(store->device, store->buffers[BUFFER_WORK],
                                store->results.first * sizeof(float), used * sizeof(float),
                                engine->staging.values, error));
    for (const Job *job = engine->jobs; job < engine->jobs + jobs; job++) {
        has_rows(engine, runner, at);
        const size_t width = width_of(store, at->query);
        memcpy(at->query->values + at->done * width,
               engine->staging.values + (job->results - store->results.first),
               job->rows * width * sizeof(float));
        at->done += job->rows;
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
    engine->jobs[0] = job_of(model, tally);
    PERCL_TRY(dispatch(engine, runner_of(engine, model), request, 1, error));
    *tally = tally_of(engine->jobs);
    PERCL_TRY(percl_state_read(&engine->store, engine->staging, BUFFER_GRADIENT, percl_one(model),
                               values, error));
    /* A table's steps expect zeros there. */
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
    PERCL_TRY(percl_state_write(&engine->store, engine->staging, BUFFER_GRADIENT, percl_one(model),
                                values, error));
    engine->jobs[0] = (Job){.model = (uint32_t)model};
    return dispatch(engine, runner_of(engine, model), request, 1, error);
}

static percl_status read_part(percl_engine *base, percl_range models, percl_state_part part,
                              float *values, percl_error *error) {
    percl_device_engine *engine = (percl_device_engine *)base;
    return percl_state_read(&engine->store, engine->staging, BUFFER_WEIGHTS + (size_t)part, models,
                            values, error);
}

static percl_status write_part(percl_engine *base, percl_range models, percl_state_part part,
                               const float *values, percl_error *error) {
    percl_device_engine *engine = (percl_device_engine *)base;
    return percl_state_write(&engine->store, engine->staging, BUFFER_WEIGHTS + (size_t)part, models,
                             values, error);
}

static percl_status keep_best(percl_engine *base, const bool *chosen, percl_error *error) {
    enum { GPU_GROUP = 64, FLOATS_AN_ITEM = 16 };
    percl_device_engine *engine = (percl_device_engine *)base;
    percl_store *store = &engine->store;
    size_t jobs = 0, largest = 0;
    for (size_t m = 0; m < base->plan->model_count; m++) {
        if (chosen[m]) {
            engine->jobs[jobs++] = (Job){.model = (uint32_t)m};
            largest = percl_max(largest, store->models[m].parameters);
        }
    }
    if (jobs == 0) {
        return PERCL_OK;
    }
    const bool gpu = store->device->gpu_kernels;
    const size_t size = gpu ? percl_min(engine->keep_best.group_limit, GPU_GROUP) : 1;
    const uint32_t tasks = gpu ? (uint32_t)percl_divide_up(largest, FLOATS_AN_ITEM * size) : 1;
    const percl_launch launch = {store->buffers, BUFFER_COUNT, &tasks, sizeof tasks, 0,
                                 jobs * tasks,   size};
    PERCL_TRY(percl_store_need(store, BUFFER_BEST, error));
    PERCL_TRY(percl_buffer_write(store->device, store->buffers[BUFFER_JOBS], 0, jobs * sizeof(Job),
                                 engine->jobs, error));
    return percl_enqueue(store->device, &engine->keep_best, &launch, error);
}

static void close_engine(percl_engine *base) {
    percl_device_engine_close((percl_device_engine *)base);
}

const percl_engine_ops percl_device_calls = {name,  run,       evaluate,   outputs,   gradient,
                                             apply, read_part, write_part, keep_best, close_engine};

percl_status percl_device_engine_open(percl_device *device, const percl_plan *plan,
                                      const percl_setup *setup, percl_device_engine **engine,
                                      percl_error *error) {
    PERCL_TRY(percl_device_engine_plan(device, plan, setup, engine, error));
    (*engine)->base.ops = &percl_device_calls;
    const percl_status status = percl_device_engine_start(*engine, error);
    if (status != PERCL_OK) {
        percl_device_engine_close(*engine);
        *engine = NULL;
    }
    return status;
}
