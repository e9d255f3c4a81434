#include "backend/engines/layered.h"

#include "base/error.h"

#include <math.h>
#include <string.h>

/* Drivers hold memory for every queued launch, so the host waits after MOST_QUEUED_STEPS. */
enum { MOST_QUEUED_STEPS = 512, GPU_PASS_ROWS = 8192, LEAN_PASS_ROWS = 128 };

/* Room for more rows than a batch only helps scoring and predicting. Those gain little from long
 * launches, so on a GPU they get this share of the longest allowed. */
static const double INFERENCE_SHARE = 1.0 / 16;

static size_t place_assignments(percl_layered *self) {
    self->base.own_size = 0;
    for (size_t i = 0; i < self->base.model_count; i++) {
        self->base.own_size =
            percl_max(self->base.own_size,
                      percl_place_panels(self->base.store, self->base.models[i], self->pass_rows));
    }
    return self->base.work_size = percl_times(self->base.own_size, self->wave_size);
}

/* Shrinks the passes until the workspace fits in `room` and no launch is too long. It first gives
 * up the rows beyond one batch, then halves the wave, and at last cuts the batch itself into parts.
 * A CPU's driver does not kill long launches, so there only a lack of memory cuts a batch. */
static void shrink(percl_layered *self, size_t room, size_t batch, double row_work) {
    const percl_device *device = self->base.store->device;
    const double limit = (double)percl_units(device) *
                         (device->gpu_kernels ? PERCL_GPU_LAUNCH_WORK : PERCL_CPU_LAUNCH_WORK);
    for (;;) {
        const bool large = place_assignments(self) > room;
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

void percl_layered_place(percl_runner *runner, size_t room) {
    percl_layered *self = (percl_layered *)runner;
    const percl_store *store = runner->store;
    const percl_device *device = store->device;
    size_t batch = 1;
    size_t cpu_rows = percl_max(512, 128 * percl_units(device));
    double row_work = 0;
    for (size_t i = 0; i < runner->model_count; i++) {
        cpu_rows = percl_cpu_pass_rows(store, runner->models[i], cpu_rows);
        batch = percl_max(batch, store->models[runner->models[i]].batch);
        row_work = fmax(row_work, percl_row_work(store->plan, runner->models[i]));
    }
    const size_t wanted = device->gpu_kernels ? GPU_PASS_ROWS : cpu_rows;
    const size_t useful =
        runner->setup->lean ? percl_max(batch, LEAN_PASS_ROWS) : store->plan->data.rows;
    const size_t rows = percl_min(wanted, percl_max(useful, 1));
    self->pass_rows =
        percl_round_up(runner->setup->pass_rows ? runner->setup->pass_rows : rows, 16);
    /* A CPU does best with one model in its cache for many steps. */
    self->wave_size = device->gpu_kernels && !store->streams ? runner->model_count : 1;
    if (runner->setup->largest_wave) {
        self->wave_size = percl_min(self->wave_size, runner->setup->largest_wave);
    }
    if (runner->setup->pass_rows) {
        place_assignments(self);
    } else {
        shrink(self, room, percl_round_up(batch, 16), row_work);
    }
    runner->stores_gradient = batch > self->pass_rows;
    runner->most_rows = SIZE_MAX;
}

void percl_list_launch(percl_layered *self, percl_listed_launch launch) {
    if (launch.dispatch.tasks > 0) {
        self->launches[self->launch_count++] = launch;
    }
}

/* Queues the whole list for one pass. */
static percl_status queue_launches(const percl_layered *self,
                                   const percl_buffer buffers[BUFFER_COUNT],
                                   LaunchConstants constants, percl_error *error) {
    for (size_t i = 0; i < self->launch_count; i++) {
        const percl_listed_launch *listed = &self->launches[i];
        constants.dispatch = listed->dispatch;
        PERCL_TRY(percl_queue_kernel(
            self->base.store->device, listed->set, listed->kernel, buffers, &constants,
            (size_t)constants.range.assignment_count * constants.dispatch.tasks,
            listed->local_floats, error));
    }
    return PERCL_OK;
}

/* ---- Streaming ----
 *
 * Rows are streamed if they are too many for the device, or if several ranks share each batch. The
 * host gathers the rows of the coming passes in the order in which the device would have, so a
 * streamed run gives the same bits as any other. It fills one of two chunks through a second queue
 * while the kernels read the other. */

/* A chunk is small enough to be still in the cache when a CPU device reads it. */
enum { ARRAYS = 3, CHUNK_BYTES = 4 << 20, LEAN_CHUNK_BYTES = 1 << 18, MOST_PASSES = 256 };

typedef struct {
    percl_buffer buffers[ARRAYS]; /* features, targets and row weights */
    cl_event read;                /* completes once the kernels have read the chunk */
} Chunk;

typedef struct percl_row_stream {
    cl_command_queue queue;
    const float *sources[ARRAYS];
    size_t widths[ARRAYS];
    Chunk chunks[2], *filling;
    float *mapped[ARRAYS];
    size_t capacity, rows;
    LaunchConstants passes[MOST_PASSES];
    size_t pass_count;
} Stream;

static percl_status open_stream(percl_layered *self, percl_error *error) {
    const percl_store *store = self->base.store;
    percl_device *device = store->device;
    const percl_matrix *data = &store->plan->data;
    Stream *stream = self->stream = percl_allocate(1, sizeof *stream);
    if (!stream) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    *stream =
        (Stream){.sources = {data->features, data->targets, data->weights},
                 .widths = {percl_row_elements(data), data->target_width, data->weights != NULL},
                 .filling = stream->chunks};
    const size_t row_bytes = (percl_row_elements(data) + data->target_width + 1) * sizeof(float);
    const size_t bytes = percl_min(self->base.setup->lean ? LEAN_CHUNK_BYTES : CHUNK_BYTES,
                                   percl_buffer_room(device) / 4);
    stream->capacity = percl_max(percl_min(bytes / row_bytes, data->rows), self->pass_rows);
    for (size_t i = 0; i < 2 * (size_t)ARRAYS; i++) {
        PERCL_TRY(percl_buffer_create(
            device, stream->capacity * stream->widths[i % ARRAYS] * sizeof(float), "a batch's rows",
            &stream->chunks[i / ARRAYS].buffers[i % ARRAYS], error));
    }
    cl_int code = CL_SUCCESS;
    stream->queue = percl_cl.clCreateCommandQueue(device->context, device->id, 0, &code);
    return percl_check(code, "create an OpenCL queue", error);
}

/* Maps only the rows that are waiting, since a GPU uploads all that was mapped. */
static percl_status map(Stream *stream, percl_error *error) {
    Chunk *chunk = stream->filling;
    cl_int code = CL_SUCCESS;
    if (chunk->read) {
        code = percl_cl.clWaitForEvents(1, &chunk->read);
        percl_cl.clReleaseEvent(chunk->read);
        chunk->read = NULL;
    }
    for (size_t a = 0; a < ARRAYS && code == CL_SUCCESS; a++) {
        const size_t bytes = stream->rows * stream->widths[a] * sizeof(float);
        if (bytes) {
            stream->mapped[a] = percl_cl.clEnqueueMapBuffer(
                stream->queue, chunk->buffers[a].handle, CL_FALSE, CL_MAP_WRITE_INVALIDATE_REGION,
                0, bytes, 0, NULL, NULL, &code);
        }
    }
    return percl_check(code ? code : percl_cl.clFinish(stream->queue), "map device memory", error);
}

static cl_int unmap(Stream *stream) {
    cl_int first_failure = CL_SUCCESS;
    for (size_t a = 0; a < ARRAYS; a++) {
        if (stream->mapped[a]) {
            const cl_int code =
                percl_cl.clEnqueueUnmapMemObject(stream->queue, stream->filling->buffers[a].handle,
                                                 stream->mapped[a], 0, NULL, NULL);
            first_failure = first_failure ? first_failure : code;
            /* A mapped buffer is never freed, so closing tries again. */
            stream->mapped[a] = code == CL_SUCCESS ? NULL : stream->mapped[a];
        }
    }
    const cl_int code = percl_cl.clFinish(stream->queue);
    return first_failure ? first_failure : code;
}

/* Copies a pass's rows into the chunk from the row `first` on, and points the pass at them. */
static void gather(const Stream *stream, const percl_plan *plan, Pass *pass, size_t first) {
    const percl_recipe *recipe = &plan->models[pass->model];
    const percl_step planned = {.shuffled = true, .shuffle_key = pass->shuffle_key};
    for (uint32_t i = 0; i < pass->rows; i++) {
        const size_t row = pass->flags & PASS_SHUFFLED
                               ? percl_step_row(recipe, &planned, pass->position + i)
                               : pass->row + i;
        for (size_t a = 0; a < ARRAYS; a++) {
            const size_t width = stream->widths[a];
            if (stream->mapped[a]) {
                memcpy(stream->mapped[a] + (first + i) * width, stream->sources[a] + row * width,
                       width * sizeof(float));
            }
        }
    }
    pass->flags &= ~(uint32_t)PASS_SHUFFLED;
    pass->row = (uint32_t)first;
}

static percl_status send_chunk(percl_layered *self, percl_error *error) {
    Stream *stream = self->stream;
    const percl_store *store = self->base.store;
    PERCL_TRY(map(stream, error));
    for (size_t s = 0, first = 0; s < stream->pass_count; first += stream->passes[s++].pass.rows) {
        gather(stream, store->plan, &stream->passes[s].pass, first);
    }
    PERCL_TRY(percl_check(unmap(stream), "write to the device", error));

    percl_device *device = store->device;
    percl_buffer buffers[BUFFER_COUNT];
    memcpy(buffers, store->buffers, sizeof buffers);
    memcpy(buffers + BUFFER_FEATURES, stream->filling->buffers, sizeof stream->filling->buffers);
    for (size_t s = 0; s < stream->pass_count; s++) {
        PERCL_TRY(queue_launches(self, buffers, stream->passes[s], error));
    }
    const cl_int code =
        percl_cl.clEnqueueMarkerWithWaitList(device->queue, 0, NULL, &stream->filling->read);
    stream->filling = stream->chunks + (stream->filling == stream->chunks);
    return percl_check(code ? code : percl_cl.clFlush(device->queue), "run the kernels", error);
}

static percl_status flush_stream(percl_layered *self, percl_error *error) {
    const percl_status status = self->stream->pass_count ? send_chunk(self, error) : PERCL_OK;
    self->stream->rows = self->stream->pass_count = 0;
    return status;
}

/* Adds a pass to the chunk. Its launches are queued when the chunk is flushed. */
static percl_status stream_pass(percl_layered *self, const LaunchConstants *constants,
                                percl_error *error) {
    Stream *stream = self->stream;
    if (stream->rows + constants->pass.rows > stream->capacity ||
        stream->pass_count == MOST_PASSES) {
        PERCL_TRY(flush_stream(self, error));
    }
    stream->rows += constants->pass.rows;
    stream->passes[stream->pass_count++] = *constants;
    return PERCL_OK;
}

static void close_stream(percl_device *device, Stream *stream) {
    if (stream->queue) {
        unmap(stream);
        percl_cl.clReleaseCommandQueue(stream->queue);
    }
    for (Chunk *chunk = stream->chunks; chunk < stream->chunks + 2; chunk++) {
        if (chunk->read) {
            percl_cl.clReleaseEvent(chunk->read);
        }
        for (size_t a = 0; a < ARRAYS; a++) {
            percl_buffer_release(device, &chunk->buffers[a]);
        }
    }
    free(stream);
}

percl_status percl_layered_build(percl_runner *runner, percl_error *error) {
    percl_layered *self = (percl_layered *)runner;
    PERCL_TRY(percl_build_kernels(runner, error));
    for (size_t tile = 0; tile < PERCL_TILES; tile++) {
        if (runner->tiles >> tile & 1) {
            PERCL_TRY(percl_tile_open(runner->store->device, tile, &self->matmuls[tile], error));
        }
    }
    return runner->store->streams ? open_stream(self, error) : PERCL_OK;
}

void percl_layered_close(percl_runner *runner) {
    percl_layered *self = (percl_layered *)runner;
    for (size_t tile = 0; tile < PERCL_TILES; tile++) {
        percl_kernel_set_close(&self->matmuls[tile]);
    }
    if (self->stream) {
        close_stream(runner->store->device, self->stream);
    }
}

/* ---- Queueing the steps ---- */

size_t percl_wave_operations(const percl_store *store, const percl_wave *wave, size_t assignment) {
    return wave->request.flags & PASS_RESULTS
               ? wave->assignments[assignment].operations
               : store->models[wave->assignments[assignment].model].operations;
}

/* The batch of a wave's one assignment in step `number`. It is what kernels/shared/steps.cl would
 * work out, except that it has only this rank's share of the rows. It has no flags if the model
 * skips the step. */
static Pass batch_of(const percl_store *store, const percl_wave *wave, uint64_t number) {
    const percl_request request = wave->request;
    const Assignment *assignment = wave->assignments;
    Pass batch = {.model = assignment->model,
                  .flags = request.flags,
                  .operations = (uint32_t)percl_wave_operations(store, wave, 0),
                  .rows = assignment->rows,
                  .row = assignment->row,
                  .results = assignment->results,
                  .scale = 1};
    if (request.flags & PASS_TRAIN) {
        const percl_step planned = percl_plan_step(store->plan, assignment->model, number);
        batch.flags |= (number >= request.tally_from ? PASS_MEASURE : 0U) |
                       (planned.shuffled ? PASS_SHUFFLED : 0U);
        batch.flags = planned.positions.count ? batch.flags : 0;
        batch.number = planned.number;
        batch.rows = request.no_rows ? 0 : (uint32_t)planned.share.count;
        batch.position = (uint32_t)planned.share.first;
        batch.row = store->models[assignment->model].first_row + batch.position;
        batch.shuffle_key = planned.shuffle_key;
        batch.scale = 1.0F / (float)percl_max(planned.positions.count, 1);
        batch.progress = (float)planned.progress;
    }
    return batch;
}

/* Queues one step, in as many passes as its rows need. A rank's share of a short batch may have no
 * rows. It still gets a pass, which writes its gradient. */
static percl_status queue_step(percl_layered *self, const percl_wave *wave,
                               LaunchConstants constants, uint64_t number, size_t rows,
                               percl_error *error) {
    const percl_store *store = self->base.store;
    Pass batch = {0};
    if (wave->count == 1) {
        batch = batch_of(store, wave, number);
        rows = batch.flags ? percl_max(batch.rows, 1) : 0;
    }
    for (constants.part = 0; constants.part < rows; constants.part += constants.part_rows) {
        constants.pass = part_of(batch, constants.part, constants.part_rows);
        PERCL_TRY(self->stream && constants.pass.rows
                      ? stream_pass(self, &constants, error)
                      : queue_launches(self, store->buffers, constants, error));
    }
    return PERCL_OK;
}

static percl_status queue_wave(percl_layered *self, percl_wave wave, size_t first_assignment,
                               percl_error *error) {
    const percl_store *store = self->base.store;
    const percl_request request = wave.request;
    size_t rows = 0;
    for (const Assignment *assignment = wave.assignments;
         assignment < wave.assignments + wave.count && !request.no_rows; assignment++) {
        const size_t share = percl_divide_up(store->models[assignment->model].batch,
                                             percl_max(store->plan->ranks, 1));
        rows = percl_max(rows, request.flags & PASS_TRAIN ? share : assignment->rows);
    }
    wave.rows = percl_min(rows, self->pass_rows);
    self->launch_count = 0;
    self->base.variant->list(self, &wave);

    LaunchConstants constants = {.part_rows = (uint32_t)self->pass_rows};
    /* On a CPU the kernel itself loops over the steps, since its driver allows long launches. That
     * is not possible if the host must act between the steps, as it does to stream rows. */
    const bool loops = !store->device->gpu_kernels && store->device->is_cpu && !self->stream &&
                       !request.no_rows && !request.only_forward;
    for (uint64_t s = 0; s < request.count; s += constants.range.steps) {
        const uint64_t steps = loops ? percl_min(request.count - s, PERCL_MOST_TEAM_STEPS) : 1;
        constants.range =
            percl_step_range(store->plan, request, request.first + s, steps, wave.count);
        constants.range.first_assignment = (uint32_t)first_assignment;
        constants.range.work_size = (uint32_t)self->base.own_size;
        PERCL_TRY(loops ? queue_launches(self, store->buffers, constants, error)
                        : queue_step(self, &wave, constants, request.first + s, rows, error));
        if ((s + 1) % MOST_QUEUED_STEPS == 0) {
            PERCL_TRY(percl_finish(store->device, error));
        }
    }
    return self->stream ? flush_stream(self, error) : PERCL_OK;
}

percl_status percl_layered_queue(percl_runner *runner, Pass pass, percl_error *error) {
    percl_layered *self = (percl_layered *)runner;
    const Assignment assignment = {
        .model = pass.model, .rows = pass.rows, .operations = pass.operations};
    self->launch_count = 0;
    self->base.variant->list(self,
                             &(percl_wave){&assignment, 1, pass.rows, .request.flags = pass.flags});
    return queue_launches(self, runner->store->buffers,
                          (LaunchConstants){pass, .range = {.batches = 1,
                                                            .steps = 1,
                                                            .assignment_count = 1,
                                                            .first_assignment = pass.model}},
                          error);
}

percl_status percl_layered_run(percl_runner *runner, percl_request request, Assignment *assignments,
                               size_t count, percl_error *error) {
    percl_layered *self = (percl_layered *)runner;
    percl_device *device = runner->store->device;
    const percl_buffer buffer = runner->store->buffers[BUFFER_ASSIGNMENTS];
    percl_status status =
        percl_buffer_send(device, buffer, count * sizeof *assignments, assignments, error);
    for (size_t first = 0; status == PERCL_OK && first < count; first += self->wave_size) {
        const percl_wave wave = {assignments + first, percl_min(count - first, self->wave_size),
                                 .request = request};
        status = queue_wave(self, wave, first, error);
    }
    return percl_buffer_receive(device, buffer, count * sizeof *assignments, assignments, status,
                                error);
}

/* ---- The cpu family: a wave is one assignment, and a team of cores runs its one launch ---- */

static void cpu_list(percl_layered *self, const percl_wave *wave) {
    Dispatch dispatch = percl_team_for(&self->base, wave->request.flags, wave->assignments, 1);
    self->largest_team = percl_max(self->largest_team, dispatch.tasks);
    dispatch.only_forward = wave->request.only_forward;
    percl_list_launch(self, (percl_listed_launch){&self->base.kernels, .dispatch = dispatch});
}

static percl_status cpu_run(percl_runner *runner, percl_request request, Assignment *assignments,
                            size_t count, percl_error *error) {
    percl_layered *self = (percl_layered *)runner;
    self->largest_team = 1;
    PERCL_TRY(percl_layered_run(runner, request, assignments, count, error));
    percl_review_teams(runner, request, assignments, count, self->largest_team);
    return PERCL_OK;
}

const percl_variant percl_layered_cpu = {.engine = "layered",
                                         .extra_size = sizeof(percl_layered) - sizeof(percl_runner),
                                         .layout = PERCL_PANELS,
                                         .source = percl_cpu_steps_source,
                                         .kernel_names = {"steps"},
                                         .place = percl_layered_place,
                                         .build = percl_layered_build,
                                         .run = cpu_run,
                                         .list = cpu_list,
                                         .close = percl_layered_close};
