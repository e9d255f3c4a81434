#include "backend/engines/layered/feed.h"

#include "base/error.h"

#include <string.h>

/* A chunk is small enough to be still in the cache when a CPU device reads it. */
enum { ARRAYS = 3, CHUNK_BYTES = 4 << 20, LEAN_CHUNK_BYTES = 1 << 18, MOST_STEPS = 256 };

typedef struct {
    percl_buffer buffers[ARRAYS]; /* features, targets and row weights */
    cl_event read;                /* by the last kernel that uses it */
} Chunk;

struct percl_feed {
    const percl_store *store;
    const percl_launches *launches;
    cl_command_queue queue;
    const float *sources[ARRAYS];
    size_t widths[ARRAYS];
    Chunk chunks[2], *filling;
    float *mapped[ARRAYS];
    size_t capacity, rows;
    Step steps[MOST_STEPS];
    size_t step_count;
};

percl_status percl_feed_open(const percl_store *store, const percl_launches *launches,
                             size_t pass_rows, bool lean, percl_feed **opened, percl_error *error) {
    percl_device *device = store->device;
    const percl_matrix *data = &store->plan->data;
    percl_feed *feed = *opened = percl_allocate(1, sizeof *feed);
    if (!feed) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    *feed =
        (percl_feed){.store = store,
                     .launches = launches,
                     .sources = {data->features, data->targets, data->weights},
                     .widths = {percl_row_floats(data), data->target_width, data->weights != NULL},
                     .filling = feed->chunks};
    const size_t row_bytes = (percl_row_floats(data) + data->target_width + 1) * sizeof(float);
    const size_t bytes =
        percl_min(lean ? LEAN_CHUNK_BYTES : CHUNK_BYTES, percl_buffer_room(device) / 4);
    feed->capacity = percl_max(percl_min(bytes / row_bytes, data->rows), pass_rows);
    for (size_t i = 0; i < 2 * (size_t)ARRAYS; i++) {
        PERCL_TRY(percl_buffer_create(
            device, feed->capacity * feed->widths[i % ARRAYS] * sizeof(float), "a batch's rows",
            &feed->chunks[i / ARRAYS].buffers[i % ARRAYS], error));
    }
    cl_int code = CL_SUCCESS;
    feed->queue = clCreateCommandQueue(device->context, device->id, 0, &code);
    return percl_check(code, "create an OpenCL queue", error);
}

/* Maps only the rows that are waiting, since a GPU uploads all that was mapped. */
static percl_status map(percl_feed *feed, percl_error *error) {
    Chunk *chunk = feed->filling;
    cl_int code = CL_SUCCESS;
    if (chunk->read) {
        code = clWaitForEvents(1, &chunk->read);
        clReleaseEvent(chunk->read);
        chunk->read = NULL;
    }
    for (size_t a = 0; a < ARRAYS && code == CL_SUCCESS; a++) {
        const size_t bytes = feed->rows * feed->widths[a] * sizeof(float);
        if (bytes) {
            feed->mapped[a] =
                clEnqueueMapBuffer(feed->queue, chunk->buffers[a].handle, CL_FALSE,
                                   CL_MAP_WRITE_INVALIDATE_REGION, 0, bytes, 0, NULL, NULL, &code);
        }
    }
    return percl_check(code ? code : clFinish(feed->queue), "map device memory", error);
}

static cl_int unmap(percl_feed *feed) {
    cl_int first_failure = CL_SUCCESS;
    for (size_t a = 0; a < ARRAYS; a++) {
        if (feed->mapped[a]) {
            const cl_int code = clEnqueueUnmapMemObject(
                feed->queue, feed->filling->buffers[a].handle, feed->mapped[a], 0, NULL, NULL);
            first_failure = first_failure ? first_failure : code;
            /* A mapped buffer is never freed, so closing tries again. */
            feed->mapped[a] = code == CL_SUCCESS ? NULL : feed->mapped[a];
        }
    }
    const cl_int code = clFinish(feed->queue);
    return first_failure ? first_failure : code;
}

/* Copies a pass's rows into the chunk from the row `first` on, and points the pass at them. */
static void gather(const percl_feed *feed, Pass *pass, size_t first) {
    const percl_recipe *recipe = &feed->store->plan->models[pass->model];
    const percl_step step = {.shuffled = true, .shuffle_key = pass->shuffle_key};
    for (uint32_t i = 0; i < pass->rows; i++) {
        const size_t row = pass->flags & PASS_SHUFFLED
                               ? percl_step_row(recipe, &step, pass->position + i)
                               : pass->row + i;
        for (size_t a = 0; a < ARRAYS; a++) {
            const size_t width = feed->widths[a];
            if (feed->mapped[a]) {
                memcpy(feed->mapped[a] + (first + i) * width, feed->sources[a] + row * width,
                       width * sizeof(float));
            }
        }
    }
    pass->flags &= ~(uint32_t)PASS_SHUFFLED;
    pass->row = (uint32_t)first;
}

static percl_status send_chunk(percl_feed *feed, percl_error *error) {
    PERCL_TRY(map(feed, error));
    for (size_t s = 0, first = 0; s < feed->step_count; first += feed->steps[s++].pass.rows) {
        gather(feed, &feed->steps[s].pass, first);
    }
    PERCL_TRY(percl_check(unmap(feed), "write to the device", error));

    percl_device *device = feed->store->device;
    percl_buffer buffers[BUFFER_COUNT];
    memcpy(buffers, feed->store->buffers, sizeof buffers);
    memcpy(buffers + BUFFER_FEATURES, feed->filling->buffers, sizeof feed->filling->buffers);
    for (size_t s = 0; s < feed->step_count; s++) {
        PERCL_TRY(percl_launches_queue(feed->launches, device, buffers, feed->steps[s], error));
    }
    const cl_int code = clEnqueueMarkerWithWaitList(device->queue, 0, NULL, &feed->filling->read);
    feed->filling = feed->chunks + (feed->filling == feed->chunks);
    return percl_check(code ? code : clFlush(device->queue), "run the kernels", error);
}

percl_status percl_feed_flush(percl_feed *feed, percl_error *error) {
    const percl_status status = feed->step_count ? send_chunk(feed, error) : PERCL_OK;
    feed->rows = feed->step_count = 0;
    return status;
}

percl_status percl_feed_add(percl_feed *feed, const Step *step, percl_error *error) {
    if (feed->rows + step->pass.rows > feed->capacity || feed->step_count == MOST_STEPS) {
        PERCL_TRY(percl_feed_flush(feed, error));
    }
    feed->rows += step->pass.rows;
    feed->steps[feed->step_count++] = *step;
    return PERCL_OK;
}

void percl_feed_close(percl_feed *feed) {
    if (!feed) {
        return;
    }
    if (feed->queue) {
        unmap(feed);
        clReleaseCommandQueue(feed->queue);
    }
    for (Chunk *chunk = feed->chunks; chunk < feed->chunks + 2; chunk++) {
        if (chunk->read) {
            clReleaseEvent(chunk->read);
        }
        for (size_t a = 0; a < ARRAYS; a++) {
            percl_buffer_release(feed->store->device, &chunk->buffers[a]);
        }
    }
    free(feed);
}
