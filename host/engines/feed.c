/* Streaming rows that do not stay on the device: too many for it, or another rank's.
 *
 * The host gathers the rows of the coming passes, in the order in which the device would have, so
 * a streamed run gives the same bits as a resident one. It fills one of two chunks through a second
 * queue while the kernels read the other. */
#include "base/error.h"
#include "base/random.h"
#include "base/sizes.h"
#include "engines/device_engine.h"

#include <string.h>

/* A chunk is small enough to be still in the cache when a CPU device reads it. */
enum { ARRAYS = 3, CHUNK_BYTES = 4 << 20, MOST_PASSES = 256 };

typedef struct {
    percl_buffer buffers[ARRAYS]; /* features, targets and row weights */
    cl_event read;                /* by the last kernel that uses it */
} Chunk;

struct percl_feed {
    cl_command_queue queue;
    const float *sources[ARRAYS];
    size_t widths[ARRAYS];
    Chunk chunks[2], *filling;
    float *mapped[ARRAYS];
    size_t capacity, rows;
    Pass passes[MOST_PASSES];
    size_t pass_count;
};

percl_status percl_feed_open(percl_device_engine *engine, percl_error *error) {
    percl_device *device = engine->device;
    const percl_matrix *data = &engine->base.plan->data;
    percl_feed *feed = engine->feed = percl_allocate(1, sizeof *feed);
    if (!feed) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    *feed = (percl_feed){.sources = {data->features, data->targets, data->weights},
                         .widths = {data->inputs, data->target_width, data->weights != NULL},
                         .filling = feed->chunks};
    const size_t row_bytes = (data->inputs + data->target_width + 1) * sizeof(float);
    const size_t bytes = percl_min(CHUNK_BYTES, percl_buffer_room(device) / 4);
    feed->capacity = percl_max(percl_min(bytes / row_bytes, data->rows), engine->pass_rows);
    for (size_t i = 0; i < 2 * (size_t)ARRAYS; i++) {
        PERCL_TRY(percl_buffer_create(
            device, feed->capacity * feed->widths[i % ARRAYS] * sizeof(float), "a batch's rows",
            &feed->chunks[i / ARRAYS].buffers[i % ARRAYS], error));
    }
    cl_int code = CL_SUCCESS;
    feed->queue = clCreateCommandQueue(device->context, device->id, 0, &code);
    return percl_check(code, "create an OpenCL queue", error);
}

static percl_status map(percl_feed *feed, percl_error *error) {
    Chunk *chunk = feed->filling;
    cl_int code = CL_SUCCESS;
    if (chunk->read) {
        code = clWaitForEvents(1, &chunk->read);
        clReleaseEvent(chunk->read);
        chunk->read = NULL;
    }
    for (size_t a = 0; a < ARRAYS && code == CL_SUCCESS; a++) {
        if (feed->widths[a]) {
            feed->mapped[a] = clEnqueueMapBuffer(feed->queue, chunk->buffers[a].handle, CL_FALSE,
                                                 CL_MAP_WRITE_INVALIDATE_REGION, 0,
                                                 chunk->buffers[a].bytes, 0, NULL, NULL, &code);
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

static percl_status launch_passes(percl_device_engine *engine, percl_error *error) {
    const percl_feed *feed = engine->feed;
    for (const Pass *pass = feed->passes; pass < feed->passes + feed->pass_count; pass++) {
        const Layer *layers = engine->layers + engine->models[pass->model].first_layer;
        PERCL_TRY(engine->family->pass(&engine->launcher, layers, *pass, error));
    }
    cl_command_queue queue = engine->device->queue;
    const cl_int code = clEnqueueMarkerWithWaitList(queue, 0, NULL, &feed->filling->read);
    return percl_check(code ? code : clFlush(queue), "run the kernels", error);
}

percl_status percl_feed_flush(percl_device_engine *engine, percl_error *error) {
    percl_feed *feed = engine->feed;
    if (feed->pass_count == 0) {
        return PERCL_OK;
    }
    PERCL_TRY(percl_check(unmap(feed), "write to the device", error));
    percl_buffer *bound = engine->buffers + BUFFER_FEATURES;
    memcpy(bound, feed->filling->buffers, sizeof feed->filling->buffers);
    const percl_status status = launch_passes(engine, error);
    memset(bound, 0, sizeof feed->filling->buffers);
    feed->filling = feed->chunks + (feed->filling == feed->chunks);
    feed->rows = feed->pass_count = 0;
    return status;
}

percl_status percl_feed_pass(percl_device_engine *engine, Pass pass, percl_error *error) {
    percl_feed *feed = engine->feed;
    const Model *model = &engine->models[pass.model];
    if (feed->rows + pass.rows > feed->capacity || feed->pass_count == MOST_PASSES) {
        PERCL_TRY(percl_feed_flush(engine, error));
    }
    if (feed->pass_count == 0) {
        PERCL_TRY(map(feed, error));
    }
    for (uint32_t i = 0; i < pass.rows; i++) {
        const size_t row =
            pass.shuffled ? model->first_row + percl_random_permute(pass.shuffle_key,
                                                                    pass.position + i, model->rows)
                          : pass.row + i;
        for (size_t a = 0; a < ARRAYS; a++) {
            const size_t width = feed->widths[a];
            if (feed->mapped[a]) {
                memcpy(feed->mapped[a] + (feed->rows + i) * width, feed->sources[a] + row * width,
                       width * sizeof(float));
            }
        }
    }
    pass.shuffled = 0;
    pass.row = (uint32_t)feed->rows;
    feed->rows += pass.rows;
    feed->passes[feed->pass_count++] = pass;
    return PERCL_OK;
}

void percl_feed_close(percl_device_engine *engine) {
    percl_feed *feed = engine->feed;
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
            percl_buffer_release(engine->device, &chunk->buffers[a]);
        }
    }
    free(feed);
}
