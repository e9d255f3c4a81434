#include "serve/predict/on_device.h"

#include "backend/engines/engines.h"
#include "base/error.h"
#include "base/sizes.h"

#include <string.h>

/* The host waits for each chunk, which must be large enough to hide that. */
enum { CHUNK_VALUES = 1 << 22, LEAST_CHUNK_ROWS = 256, MOST_CHUNK_ROWS = 1 << 16 };

/* The plan's rows are the chunk's inputs. */
struct percl_on_device {
    percl_device *device;
    const percl_model *model;
    percl_chunk chunk;
    percl_plan plan;
    percl_engine *engine;
    percl_recipe recipes[];
};

static percl_status start(percl_on_device *self, size_t most_rows, percl_error *error) {
    const percl_model *model = self->model;
    const size_t usual = percl_max(percl_chunk_rows(model, CHUNK_VALUES), LEAST_CHUNK_ROWS);
    const size_t rows = percl_min(percl_min(usual, MOST_CHUNK_ROWS), percl_max(most_rows, 1));
    PERCL_TRY(percl_chunk_create(model, rows, 0, &self->chunk, error));
    memset(self->chunk.inputs, 0, rows * model->network->inputs * sizeof(float));
    for (size_t m = 0; m < model->members; m++) {
        self->recipes[m].network = model->network;
    }
    self->plan =
        (percl_plan){.data = {rows, model->network->inputs, .features = self->chunk.inputs},
                     .models = self->recipes,
                     .model_count = model->members,
                     .batch = rows};
    PERCL_TRY(percl_engine_open(self->device, &self->plan, &self->engine, error));
    return self->engine->ops->write(self->engine, (percl_range){0, model->members},
                                    PERCL_STATE_WEIGHTS, model->parameters, error);
}

percl_status percl_on_device_open(percl_device *device, const percl_model *model, size_t most_rows,
                                  percl_on_device **resident, percl_error *error) {
    percl_on_device *made = *resident =
        percl_allocate(1, sizeof *made + model->members * sizeof(percl_recipe));
    if (!made) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    made->device = device;
    made->model = model;
    const percl_status status = start(made, most_rows, error);
    if (status != PERCL_OK) {
        percl_on_device_close(made);
        *resident = NULL;
    }
    return status;
}

void percl_on_device_close(percl_on_device *resident) {
    if (resident) {
        if (resident->engine) {
            resident->engine->ops->close(resident->engine);
        }
        percl_chunk_clear(&resident->chunk);
        free(resident);
    }
}

static percl_status answer(const void *context, const percl_chunk *chunk, size_t count,
                           percl_error *error) {
    const percl_on_device *self = context;
    PERCL_TRY(percl_engine_reread(self->device, self->engine, chunk->queries->rows.count, error));
    return self->engine->ops->outputs(self->engine, chunk->queries, count, error);
}

percl_status percl_on_device_run(percl_on_device *resident, const percl_inference *asked,
                                 percl_error *error) {
    return percl_run_chunks(resident->model, asked, &resident->chunk, answer, resident, error);
}
