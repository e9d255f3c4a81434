/* The layered engine: the host queues each step's launches, and waits only at the end. */
#include "base/error.h"
#include "base/sizes.h"
#include "engines/device_engine.h"

/* Drivers hold memory for every queued launch. */
enum { MOST_QUEUED_STEPS = 512 };

static Pass pass_of(const percl_device_engine *engine, size_t model, uint64_t number,
                    uint32_t flags) {
    const percl_step step = percl_plan_step(engine->base.plan, model, number);
    const Model *own = &engine->models[model];
    return (Pass){.number = step.number,
                  .model = (uint32_t)model,
                  .flags = step.positions.count ? flags : 0,
                  .layers = own->layers,
                  .rows = (uint32_t)step.share.count,
                  .position = (uint32_t)step.share.first,
                  .row = own->first_row + (uint32_t)step.share.first,
                  .shuffled = step.shuffled,
                  .shuffle_key = step.shuffle_key,
                  .scale = 1.0F / (float)percl_max(step.positions.count, 1),
                  .progress = (float)step.progress};
}

/* A rank's share of a short batch may have no rows, and still has a gradient. */
static percl_status queue(percl_device_engine *engine, Pass batch, percl_error *error) {
    const Layer *layers = engine->layers + engine->models[batch.model].first_layer;
    const uint32_t capacity = (uint32_t)engine->pass_rows;
    uint32_t first = 0;
    do {
        const Pass pass = part_of(batch, first, capacity);
        PERCL_TRY(engine->streams ? percl_feed_pass(engine, pass, error)
                                  : engine->family->pass(&engine->launcher, layers, pass, error));
        first += capacity;
    } while (first < batch.rows);
    return PERCL_OK;
}

static percl_status queue_job(percl_device_engine *engine, percl_request request, const Job *job,
                              percl_error *error) {
    if (!(request.flags & PASS_TRAIN)) {
        const Pass pass = {.model = job->model,
                           .flags = request.flags,
                           .layers =
                               request.layers ? request.layers : engine->models[job->model].layers,
                           .rows = job->rows,
                           .row = job->row,
                           .scale = 1};
        return queue(engine, pass, error);
    }
    for (uint64_t s = 0; s < request.count; s++) {
        const uint64_t step = request.first + s;
        const uint32_t measure = step >= request.tally_from ? PASS_MEASURE : 0;
        PERCL_TRY(queue(engine, pass_of(engine, job->model, step, request.flags | measure), error));
        if ((s + 1) % MOST_QUEUED_STEPS == 0) {
            PERCL_TRY(percl_finish(engine->device, error));
        }
    }
    return PERCL_OK;
}

percl_status percl_layered_run(percl_device_engine *engine, percl_request request, Job *jobs,
                               size_t count, percl_error *error) {
    const percl_buffer sums = engine->buffers[BUFFER_JOBS];
    for (Job *job = jobs; job < jobs + count; job++) {
        PERCL_TRY(percl_buffer_write(engine->device, sums, 0, sizeof *job, job, error));
        PERCL_TRY(queue_job(engine, request, job, error));
        if (engine->streams) {
            PERCL_TRY(percl_feed_flush(engine, error));
        }
        PERCL_TRY(percl_buffer_read(engine->device, sums, 0, sizeof *job, job, error));
    }
    return PERCL_OK;
}

percl_status percl_layered_apply(percl_device_engine *engine, size_t model, uint64_t step,
                                 percl_error *error) {
    Pass pass = pass_of(engine, model, step, PASS_TRAIN | PASS_ADD | PASS_APPLY);
    pass.rows = 0;
    return engine->family->pass(&engine->launcher,
                                engine->layers + engine->models[model].first_layer, pass, error);
}
