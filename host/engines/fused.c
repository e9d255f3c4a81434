/* The fused and perceptron engines: one launch makes many steps in many models. */
#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"
#include "engines/device_engine.h"
#include "ops/sources.h"

#include <string.h>

percl_status percl_fused_prepare(percl_device_engine *engine, size_t model, percl_error *error) {
    static const char *const names[] = {"fused", NULL};
    const percl_form form = engine->forms[model];
    percl_kernel_set *set = &engine->fused[form];
    if (set->program) {
        return PERCL_OK;
    }
    if (form == PERCL_FORM_GROUP) {
        return percl_kernel_set_fit(engine->device, percl_gpu_fused_source, names, set, error);
    }
    char defines[160] = "";
    const char *source =
        form == PERCL_FORM_UNITS ? percl_cpu_passes_source : percl_perceptron_source;
    if (form == PERCL_FORM_ROWS) {
        const Model *own = &engine->models[model];
        const Layer *layers = engine->layers + own->first_layer;
        source = percl_cpu_tiny_source;
        percl_format(defines, sizeof defines,
                     "-DINPUTS=%u -DOUTPUTS=%u -DACTIVATION=%u -DLOSS=%u -DOUTPUT=%u "
                     "-DCLASS_INDICES=%u",
                     layers[0].inputs, layers[1].outputs, own->activation, own->loss, own->output,
                     own->class_indices);
    }
    return percl_kernel_set_open(engine->device, source, defines, names, 1, set, error);
}

static percl_status launch(percl_device_engine *engine, percl_form form, Run run, Job *jobs,
                           percl_error *error) {
    const bool queued = form == PERCL_FORM_UNITS || form == PERCL_FORM_ROWS;
    const percl_launch spec = {
        .buffers = engine->buffers,
        .buffer_count = BUFFER_COUNT,
        .constants = &run,
        .constant_bytes = sizeof run,
        .local_bytes = form == PERCL_FORM_GROUP ? engine->local_size * sizeof(float) : 0,
        .groups =
            queued ? percl_min(run.job_count, engine->device->info.compute_units) : run.job_count,
        .group_size = engine->fused[form].group_size};
    for (size_t j = 0; j <= run.job_count; j++) {
        jobs[j].done = 0;
    }
    const percl_buffer buffer = engine->buffers[BUFFER_JOBS];
    const size_t bytes = run.job_count * sizeof *jobs;
    PERCL_TRY(percl_buffer_write(engine->device, buffer, 0, bytes + sizeof *jobs, jobs, error));
    PERCL_TRY(percl_enqueue(engine->device, &engine->fused[form].kernels[0], &spec, error));
    PERCL_TRY(percl_buffer_read(engine->device, buffer, 0, bytes, jobs, error));
    for (size_t j = 0; j < run.job_count; j++) {
        if (jobs[j].done != run.steps) {
            return PERCL_FAIL(error, PERCL_ERROR_DEVICE,
                              "%s stopped a kernel after %u of %u steps; use --engine layered, or "
                              "another --device",
                              engine->device->info.name, jobs[j].done, run.steps);
        }
    }
    return PERCL_OK;
}

/* A perceptron's units learn apart, so each gets a job. The jobs' array has room for that. */
static percl_status launch_units(percl_device_engine *engine, Run run, Job *jobs,
                                 percl_error *error) {
    const size_t models = run.job_count, units = engine->layers[0].outputs;
    for (size_t j = models * units; j-- > 0;) {
        jobs[j] = jobs[j / units];
        jobs[j].updates = j % units ? 0 : jobs[j].updates;
    }
    run.job_count = (uint32_t)(models * units);
    PERCL_TRY(launch(engine, PERCL_FORM_PERCEPTRON, run, jobs, error));
    for (size_t j = 0; j < run.job_count; j++) {
        if (j % units == 0) {
            jobs[j / units] = jobs[j];
        } else {
            jobs[j / units].updates += jobs[j].updates;
        }
    }
    return PERCL_OK;
}

/* A call has at least one step of every model, which may be more than a GPU should take at once. */
static percl_status launch_groups(percl_device_engine *engine, Run run, Job *jobs,
                                  percl_error *error) {
    const uint32_t units = engine->device->info.compute_units;
    for (const Job *const end = jobs + run.job_count; jobs < end; jobs += run.job_count) {
        double work = 0;
        for (run.job_count = 0; jobs + run.job_count < end &&
                                (run.job_count < units || work < units * PERCL_GPU_LAUNCH_WORK);
             run.job_count++) {
            const Job *job = jobs + run.job_count;
            work += run.flags & PASS_TRAIN
                        ? run.steps * percl_step_work(engine->base.plan, job->model)
                        : (double)job->rows * engine->models[job->model].parameters;
        }
        PERCL_TRY(launch(engine, PERCL_FORM_GROUP, run, jobs, error));
    }
    return PERCL_OK;
}

/* A pocket's rare steps read all the rows, so the time of earlier launches says little. */
static uint64_t most_steps(const percl_device_engine *engine) {
    const Model *model = engine->models;
    if (!model->pocket_interval || !engine->device->gpu_kernels) {
        return INT32_MAX;
    }
    const size_t scans =
        (size_t)PERCL_LANE_LAUNCH_WORK / percl_max(model->rows, 1) / engine->layers[0].inputs;
    return model->pocket_interval * percl_max(scans, 1);
}

percl_status percl_fused_run(percl_device_engine *engine, percl_form form, percl_request request,
                             Job *jobs, size_t count, percl_error *error) {
    const uint64_t slots = request.flags & PASS_TRAIN ? percl_plan_batches(engine->base.plan) : 1;
    for (uint64_t step = request.first, end = step + request.count; step < end;) {
        const uint64_t steps = percl_min(end - step, most_steps(engine));
        const uint64_t unmeasured = request.tally_from > step ? request.tally_from - step : 0;
        const Run run = {.epoch = step / slots,
                         .slot = (uint32_t)(step % slots),
                         .slots = (uint32_t)slots,
                         .steps = (uint32_t)steps,
                         .unmeasured = (uint32_t)percl_min(unmeasured, steps),
                         .flags = request.flags,
                         .layers = request.layers,
                         .job_count = (uint32_t)count,
                         .work_size = (uint32_t)engine->worker_size};
        PERCL_TRY(form == PERCL_FORM_PERCEPTRON ? launch_units(engine, run, jobs, error)
                  : form == PERCL_FORM_GROUP    ? launch_groups(engine, run, jobs, error)
                                                : launch(engine, form, run, jobs, error));
        step += steps;
    }
    return PERCL_OK;
}
