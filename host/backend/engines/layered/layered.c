#include "backend/engines/layered/layered.h"

#include "backend/engines/steps.h"
#include "backend/engines/teams.h"
#include "backend/engines/workspace.h"
#include "base/error.h"

#include <math.h>

/* Drivers hold memory for every queued launch. */
enum { MOST_QUEUED_STEPS = 512, GPU_PASS_ROWS = 8192, LEAN_PASS_ROWS = 128 };

/* Rows past the batch only serve scores and predictions, which gain little from long launches. */
static const double INFERENCE_SHARE = 1.0 / 16;

static size_t place_jobs(percl_layered *self) {
    self->job_size = 0;
    for (size_t i = 0; i < self->base.model_count; i++) {
        self->job_size =
            percl_max(self->job_size,
                      percl_place_panels(self->base.store, self->base.models[i], self->pass_rows));
    }
    return self->base.work_size = percl_times(self->job_size, self->wave_size);
}

/* While the workspace is too large or a launch too long, it gives up the rows past the batch, then
 * the size of the wave, and last the whole batch, which then goes through in parts. A CPU has no
 * watchdog, so only memory cuts its batches. */
static void shrink(percl_layered *self, size_t room, size_t batch, double row_work) {
    const percl_device *device = self->base.store->device;
    const double limit = (double)percl_units(device) *
                         (device->gpu_kernels ? PERCL_GPU_LAUNCH_WORK : PERCL_CPU_LAUNCH_WORK);
    for (;;) {
        const bool large = place_jobs(self) > room;
        const double work = (double)(self->wave_size * self->pass_rows) * row_work;
        const bool too_much = large || (2 * work > limit && device->gpu_kernels);
        const size_t half = percl_round_up(self->pass_rows / 2, 16);
        if (self->pass_rows > batch &&
            (large || work > limit * (device->gpu_kernels ? INFERENCE_SHARE : 1))) {
            self->pass_rows = percl_max(half, batch);
        } else if (!too_much || (self->wave_size <= 1 && self->pass_rows <= 16)) {
            return;
        } else if (self->wave_size > 1) {
            self->wave_size = percl_divide_up(self->wave_size, 2);
        } else {
            self->pass_rows = half;
        }
    }
}

void percl_layered_place(percl_layered *self, size_t room, percl_list_fn list) {
    percl_runner *runner = &self->base;
    const percl_store *store = runner->store;
    const percl_device *device = store->device;
    size_t batch = 1;
    double row_work = 0;
    for (size_t i = 0; i < runner->model_count; i++) {
        batch = percl_max(batch, store->models[runner->models[i]].batch);
        row_work = fmax(row_work, percl_row_work(store, runner->models[i]));
    }
    const size_t wanted =
        device->gpu_kernels ? GPU_PASS_ROWS : percl_max(512, 128 * percl_units(device));
    const size_t useful =
        runner->setup->lean ? percl_max(batch, LEAN_PASS_ROWS) : store->plan->data.rows;
    const size_t rows = percl_min(wanted, percl_max(useful, 1));
    self->list = list;
    self->pass_rows =
        percl_round_up(runner->setup->pass_rows ? runner->setup->pass_rows : rows, 16);
    /* A CPU does best with one model in its cache for many steps. */
    self->wave_size = device->gpu_kernels && !store->streams ? runner->model_count : 1;
    if (runner->setup->pass_rows) {
        place_jobs(self);
    } else {
        shrink(self, room, percl_round_up(batch, 16), row_work);
    }
    runner->stores_gradient = batch > self->pass_rows;
    runner->job_rows = SIZE_MAX;
}

percl_status percl_layered_build(percl_runner *runner, percl_error *error) {
    percl_layered *self = (percl_layered *)runner;
    return runner->store->streams ? percl_feed_open(runner->store, &self->launches, self->pass_rows,
                                                    runner->setup->lean, &self->feed, error)
                                  : PERCL_OK;
}

void percl_layered_close(percl_runner *runner) {
    percl_feed_close(((percl_layered *)runner)->feed);
}

size_t percl_wave_operations(const percl_store *store, const percl_wave *wave, size_t job) {
    return wave->request.flags & PASS_RESULTS ? wave->jobs[job].operations
                                              : store->models[wave->jobs[job].model].operations;
}

/* As blocks_of in kernels/gpu/update.cl. */
static size_t update_groups(const percl_layered *self, const Operation *op) {
    if (!op->product) {
        return op->blocks + (op->lookups ? LOOKUP_GROUPS : 0U);
    }
    const size_t panel = percl_panel(self->base.store->device);
    const size_t panels = percl_divide_up(op->outputs, panel);
    const size_t owners = percl_divide_up(op->inputs, GPU_SPARSE_INPUTS) * op->outputs;
    return panels + (percl_is_sparse(op)
                         ? percl_divide_up(owners, percl_max(self->base.kernels.group_size, 1))
                         : percl_divide_up(op->inputs, panel) * panels);
}

void percl_list_gpu_update(percl_layered *self, const percl_wave *wave, size_t kernel) {
    const percl_store *store = self->base.store;
    size_t most = 0;
    for (size_t j = 0; j < wave->count && (wave->request.flags & PASS_TRAIN); j++) {
        const Operation *operations = percl_operations_of(store, wave->jobs[j].model);
        size_t blocks = 0;
        for (size_t o = 0; o < percl_wave_operations(store, wave, j); o++) {
            blocks += update_groups(self, &operations[o]);
        }
        most = percl_max(most, blocks);
    }
    const bool tallies = wave->request.flags & (PASS_TRAIN | PASS_MEASURE);
    percl_launches_add(&self->launches,
                       (percl_listed_launch){&self->base.kernels, kernel,
                                             .stage.tasks = (uint32_t)most + tallies});
}

/* A job's rows in one step, as kernels/shared/steps.cl works them out; but only this rank's share.
 * It has no flags if the model sits the step out. */
static Pass batch_of(const percl_store *store, const percl_wave *wave, uint64_t number) {
    const percl_request request = wave->request;
    const Job *job = wave->jobs;
    Pass batch = {.model = job->model,
                  .flags = request.flags,
                  .operations = (uint32_t)percl_wave_operations(store, wave, 0),
                  .rows = job->rows,
                  .row = job->row,
                  .results = job->results,
                  .scale = 1};
    if (request.flags & PASS_TRAIN) {
        const percl_step step = percl_plan_step(store->plan, job->model, number);
        batch.flags |= (number >= request.tally_from ? PASS_MEASURE : 0U) |
                       (step.shuffled ? PASS_SHUFFLED : 0U);
        batch.flags = step.positions.count ? batch.flags : 0;
        batch.number = step.number;
        batch.rows = request.no_rows ? 0 : (uint32_t)step.share.count;
        batch.position = (uint32_t)step.share.first;
        batch.row = store->models[job->model].first_row + batch.position;
        batch.shuffle_key = step.shuffle_key;
        batch.scale = 1.0F / (float)percl_max(step.positions.count, 1);
        batch.progress = (float)step.progress;
    }
    return batch;
}

/* A rank's share of a short batch may have no rows, and still has a gradient. */
static percl_status queue_step(percl_layered *self, const percl_wave *wave, Step step,
                               uint64_t number, size_t rows, percl_error *error) {
    const percl_store *store = self->base.store;
    Pass batch = {0};
    if (wave->count == 1) {
        batch = batch_of(store, wave, number);
        rows = batch.flags ? percl_max(batch.rows, 1) : 0;
    }
    for (step.part = 0; step.part < rows; step.part += step.part_rows) {
        step.pass = part_of(batch, step.part, step.part_rows);
        PERCL_TRY(self->feed && step.pass.rows
                      ? percl_feed_add(self->feed, &step, error)
                      : percl_launches_queue(&self->launches, store->device, store->buffers, step,
                                             error));
    }
    return PERCL_OK;
}

static percl_status queue_wave(percl_layered *self, percl_wave wave, size_t first_job,
                               percl_error *error) {
    const percl_store *store = self->base.store;
    const percl_request request = wave.request;
    size_t rows = 0;
    for (const Job *job = wave.jobs; job < wave.jobs + wave.count && !request.no_rows; job++) {
        const size_t share =
            percl_divide_up(store->models[job->model].batch, percl_max(store->plan->ranks, 1));
        rows = percl_max(rows, request.flags & PASS_TRAIN ? share : job->rows);
    }
    wave.rows = percl_min(rows, self->pass_rows);
    self->launches.count = 0;
    self->list(self, &wave);

    Step step = {.part_rows = (uint32_t)self->pass_rows};
    /* A CPU has no watchdog, and its kernel goes from one step to the next unless the host has a
     * part in them. */
    const bool loops = !store->device->gpu_kernels && store->device->is_cpu && !self->feed &&
                       !request.no_rows && !request.only_forward;
    for (uint64_t s = 0; s < request.count; s += step.run.steps) {
        const uint64_t steps = loops ? percl_min(request.count - s, PERCL_MOST_TEAM_STEPS) : 1;
        step.run = percl_run_of(store->plan, request, request.first + s, steps, wave.count);
        step.run.first_job = (uint32_t)first_job;
        step.run.work_size = (uint32_t)self->job_size;
        PERCL_TRY(loops ? percl_launches_queue(&self->launches, store->device, store->buffers, step,
                                               error)
                        : queue_step(self, &wave, step, request.first + s, rows, error));
        if ((s + 1) % MOST_QUEUED_STEPS == 0) {
            PERCL_TRY(percl_finish(store->device, error));
        }
    }
    return self->feed ? percl_feed_flush(self->feed, error) : PERCL_OK;
}

percl_status percl_layered_queue(percl_runner *runner, Pass pass, percl_error *error) {
    percl_layered *self = (percl_layered *)runner;
    const Job job = {.model = pass.model, .rows = pass.rows, .operations = pass.operations};
    self->launches.count = 0;
    self->list(self, &(percl_wave){&job, 1, pass.rows, .request.flags = pass.flags});
    return percl_launches_queue(&self->launches, runner->store->device, runner->store->buffers,
                                (Step){pass, .run = {.slots = 1, .steps = 1, .job_count = 1}},
                                error);
}

percl_status percl_layered_run(percl_runner *runner, percl_request request, Job *jobs, size_t count,
                               percl_error *error) {
    percl_layered *self = (percl_layered *)runner;
    percl_device *device = runner->store->device;
    const percl_buffer buffer = runner->store->buffers[BUFFER_JOBS];
    percl_status status = percl_buffer_send(device, buffer, count * sizeof *jobs, jobs, error);
    for (size_t first = 0; status == PERCL_OK && first < count; first += self->wave_size) {
        const percl_wave wave = {jobs + first, percl_min(count - first, self->wave_size),
                                 .request = request};
        status = queue_wave(self, wave, first, error);
    }
    return percl_buffer_receive(device, buffer, count * sizeof *jobs, jobs, status, error);
}
