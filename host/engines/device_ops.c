/* The engine interface on an OpenCL device: each call becomes jobs for the models' forms. */
#include "base/error.h"
#include "base/sizes.h"
#include "engines/device_engine.h"

/* Rows that one job scores. It bounds a launch's time, and keeps float32 counts exact. */
enum { SCORED_ROWS = 16384 };

static percl_status dispatch(percl_device_engine *engine, percl_form form, percl_request request,
                             size_t count, percl_error *error) {
    if (count == 0) {
        return PERCL_OK;
    }
    return form == PERCL_FORM_LAYERED
               ? percl_layered_run(engine, request, engine->jobs, count, error)
               : percl_fused_run(engine, form, request, engine->jobs, count, error);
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
    const percl_form form = ((const percl_device_engine *)base)->forms[model];
    return form == PERCL_FORM_LAYERED      ? "layered"
           : form == PERCL_FORM_PERCEPTRON ? "perceptron"
                                           : "fused";
}

static percl_status run(percl_engine *base, uint64_t first, uint64_t count, const bool *active,
                        uint64_t tally_from, percl_tally *tallies, percl_error *error) {
    percl_device_engine *engine = (percl_device_engine *)base;
    const percl_request request = {PASS_TRAIN | PASS_APPLY, first, count, tally_from, 0};
    for (percl_form form = 0; form < PERCL_FORMS; form++) {
        size_t jobs = 0;
        for (size_t i = 0; i < base->plan->model_count; i++) {
            const size_t m = engine->order[i];
            if (engine->forms[m] == form && active[m]) {
                engine->jobs[jobs++] = job_of(m, &tallies[m]);
            }
        }
        PERCL_TRY(dispatch(engine, form, request, jobs, error));
        for (size_t j = 0; j < jobs; j++) {
            tallies[engine->jobs[j].model] = tally_of(&engine->jobs[j]);
        }
    }
    return PERCL_OK;
}

/* Makes a job for each model of the form that has rows past the first `done`. */
static size_t scoring_jobs(percl_device_engine *engine, percl_form form, const percl_range *rows,
                           size_t done) {
    size_t jobs = 0;
    for (size_t i = 0; i < engine->base.plan->model_count; i++) {
        const size_t m = engine->order[i];
        if (engine->forms[m] == form && rows[m].count > done) {
            engine->jobs[jobs++] =
                (Job){.model = (uint32_t)m,
                      .row = (uint32_t)(rows[m].first + done),
                      .rows = (uint32_t)percl_min(rows[m].count - done, SCORED_ROWS)};
        }
    }
    return jobs;
}

static percl_status evaluate(percl_engine *base, const percl_range *rows, percl_score *scores,
                             percl_error *error) {
    percl_device_engine *engine = (percl_device_engine *)base;
    const percl_request request = {.flags = PASS_MEASURE, .count = 1};
    for (size_t m = 0; m < base->plan->model_count; m++) {
        scores[m] = (percl_score){0};
    }
    for (percl_form form = 0; form < PERCL_FORM_PERCEPTRON; form++) {
        size_t jobs = 0;
        for (size_t done = 0; (jobs = scoring_jobs(engine, form, rows, done));
             done += SCORED_ROWS) {
            PERCL_TRY(dispatch(engine, form, request, jobs, error));
            for (const Job *job = engine->jobs; job < engine->jobs + jobs; job++) {
                scores[job->model].loss += (double)job->loss - job->carry;
                scores[job->model].correct += job->correct;
            }
        }
    }
    return PERCL_OK;
}

percl_status percl_device_engine_results(percl_device_engine *engine, size_t model,
                                         percl_range rows, size_t layer, percl_error *error) {
    const percl_request request = {.flags = PASS_RESULTS, .count = 1, .layers = (uint32_t)layer};
    engine->jobs[0] =
        (Job){.model = (uint32_t)model, .row = (uint32_t)rows.first, .rows = (uint32_t)rows.count};
    return dispatch(engine, engine->forms[model], request, 1, error);
}

static percl_status answer(percl_engine *base, size_t model, percl_range rows, size_t layer,
                           float *values, percl_error *error) {
    percl_device_engine *engine = (percl_device_engine *)base;
    const size_t width = base->plan->models[model].network->architecture.width[layer];
    const size_t most = percl_result_rows(engine, model);
    for (size_t done = 0; done < rows.count; done += most) {
        const percl_range part = {rows.first + done, percl_min(rows.count - done, most)};
        PERCL_TRY(percl_device_engine_results(engine, model, part, layer, error));
        PERCL_TRY(percl_buffer_read(engine->device, engine->buffers[BUFFER_WORK],
                                    engine->models[model].results * sizeof(float),
                                    part.count * width * sizeof(float), values + done * width,
                                    error));
    }
    return PERCL_OK;
}

static percl_status outputs(percl_engine *base, const percl_query *queries, size_t count,
                            percl_error *error) {
    for (const percl_query *q = queries; q < queries + count; q++) {
        PERCL_TRY(answer(base, q->model, q->rows, q->layers, q->values, error));
    }
    return PERCL_OK;
}

static percl_status gradient(percl_engine *base, size_t model, uint64_t step, bool penalties,
                             float *values, percl_tally *tally, percl_error *error) {
    percl_device_engine *engine = (percl_device_engine *)base;
    percl_buffer *buffer = &engine->buffers[BUFFER_GRADIENT];
    const uint32_t extra = penalties && base->plan->rank == 0 ? PASS_PENALTIES : 0;
    const percl_request request = {PASS_TRAIN | extra, step, 1, step, 0};
    if (percl_plan_step(base->plan, model, step).positions.count == 0) {
        return percl_state_read(engine, model, &(percl_buffer){0}, values, error);
    }
    PERCL_TRY(percl_state_need(engine, buffer, error));
    engine->jobs[0] = job_of(model, tally);
    PERCL_TRY(dispatch(engine, engine->forms[model], request, 1, error));
    *tally = tally_of(engine->jobs);
    return percl_state_read(engine, model, buffer, values, error);
}

static percl_status apply(percl_engine *base, size_t model, uint64_t step, const float *values,
                          percl_error *error) {
    percl_device_engine *engine = (percl_device_engine *)base;
    PERCL_TRY(percl_state_write(engine, model, &engine->buffers[BUFFER_GRADIENT], values, error));
    return percl_layered_apply(engine, model, step, error);
}

static percl_status read_part(percl_engine *base, percl_range models, percl_state_part part,
                              float *values, percl_error *error) {
    percl_device_engine *engine = (percl_device_engine *)base;
    for (size_t m = models.first; m < models.first + models.count; m++) {
        PERCL_TRY(percl_state_read(engine, m, percl_state_buffer(engine, part), values, error));
        values += base->plan->models[m].network->parameters;
    }
    return PERCL_OK;
}

static percl_status write_part(percl_engine *base, percl_range models, percl_state_part part,
                               const float *values, percl_error *error) {
    percl_device_engine *engine = (percl_device_engine *)base;
    for (size_t m = models.first; m < models.first + models.count; m++) {
        PERCL_TRY(percl_state_write(engine, m, percl_state_buffer(engine, part), values, error));
        values += base->plan->models[m].network->parameters;
    }
    return PERCL_OK;
}

static percl_status keep_best(percl_engine *base, const bool *chosen, percl_error *error) {
    percl_device_engine *engine = (percl_device_engine *)base;
    percl_buffer *best = percl_state_buffer(engine, PERCL_STATE_BEST);
    for (size_t m = 0; m < base->plan->model_count; m++) {
        if (chosen[m]) {
            PERCL_TRY(percl_state_need(engine, best, error));
            PERCL_TRY(percl_buffer_copy(engine->device, engine->buffers[BUFFER_WEIGHTS], *best,
                                        engine->models[m].first_parameter * sizeof(float),
                                        engine->models[m].parameters * sizeof(float), error));
        }
    }
    return PERCL_OK;
}

const percl_engine_ops percl_device_engine_ops = {
    name,  run,       evaluate,   outputs,   gradient,
    apply, read_part, write_part, keep_best, percl_device_engine_close};
