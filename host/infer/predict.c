/* Running a model over a data set, a chunk of rows at a time, so that memory stays bounded. */
#include "base/error.h"
#include "base/sizes.h"
#include "engines/engines.h"
#include "engines/handover.h"
#include "measure/meter.h"
#include "model/model.h"

#include <math.h>
#include <string.h>

/* An engine is opened for each chunk, which uploads the weights again: a chunk must be large enough
 * to hide that. */
enum { CHUNK_VALUES = 1 << 22, LEAST_CHUNK_ROWS = 256 };

typedef struct {
    percl_device *device;
    const percl_model *model;
    const percl_data *data;
    size_t members;      /* to run, from the first */
    percl_visitor visit; /* gets this struct with each row; NULL for percl_embed */
    size_t first_row;    /* in the data set, of the chunk that is running */

    float *predictions, *probabilities; /* of percl_predict */
    const percl_layer *layer;           /* of percl_embed, as is the next */
    float *embeddings;
    percl_meter *meter; /* of percl_evaluate, as is the next */
    const float *targets;
} inference;

static percl_status read_chunk(inference *self, percl_engine *engine, percl_error *error) {
    const percl_range members = {0, self->members}, rows = {0, engine->plan->data.rows};
    PERCL_TRY(
        engine->ops->write(engine, members, PERCL_STATE_WEIGHTS, self->model->parameters, error));
    if (self->visit) {
        const percl_ensemble ensemble = {members, rows, self->model->info.task, self,
                                         (float)self->model->info.threshold};
        return percl_visit_predictions(engine, &ensemble, 1, self->visit, error);
    }
    const percl_query query = {0, rows, (size_t)(self->layer - self->model->network->layers) + 1,
                               self->embeddings + self->first_row * self->layer->outputs};
    return engine->ops->outputs(engine, &query, 1, error);
}

static percl_status run_chunk(inference *self, const percl_plan *plan, percl_error *error) {
    percl_engine *engine = NULL;
    PERCL_TRY(percl_engine_open(percl_device_for(self->device, plan), plan, &engine, error));
    const percl_status status = read_chunk(self, engine, error);
    engine->ops->close(engine);
    return status;
}

static percl_status infer(inference *self, percl_error *error) {
    const percl_model *model = self->model;
    const size_t rows = percl_data_about(self->data)->rows;
    const size_t inputs = model->network->inputs;
    const size_t chunk = percl_min(rows, percl_max(CHUNK_VALUES / inputs, LEAST_CHUNK_ROWS));
    const float *in_place = percl_encode_in_place(model->encoder, self->data);
    float *encoded = percl_allocate(in_place ? 0 : percl_times(chunk, inputs), sizeof *encoded);
    percl_recipe *recipes = percl_allocate(self->members, sizeof *recipes);
    percl_status status = encoded && recipes ? PERCL_OK : PERCL_OUT_OF_MEMORY(error);
    for (size_t m = 0; status == PERCL_OK && m < self->members; m++) {
        recipes[m].network = model->network;
    }
    for (size_t first = 0; status == PERCL_OK && first < rows; first += chunk) {
        const size_t count = percl_min(chunk, rows - first);
        const percl_plan plan = {
            .data = {count, inputs, .features = in_place ? in_place + first * inputs : encoded},
            .models = recipes,
            .model_count = self->members,
            .batch = count,
        };
        if (!in_place) {
            status = percl_encode_features(model->encoder, self->data,
                                           (percl_rows){NULL, first, count}, encoded, error);
        }
        if (status == PERCL_OK) {
            self->first_row = first;
            status = run_chunk(self, &plan, error);
        }
    }
    free(recipes);
    free(encoded);
    return status;
}

static percl_status check_finite(const percl_prediction *prediction, size_t row,
                                 percl_error *error) {
    for (size_t m = 0; m < prediction->members; m++) {
        if (!percl_all_finite(prediction->z + m * prediction->stride, prediction->head.outputs) ||
            !isfinite((float)prediction->mean[0])) {
            return PERCL_FAIL(error, PERCL_ERROR_DATA,
                              "the network's output overflows on row %zu; look there for a value "
                              "far outside the range of the training rows",
                              row + 1);
        }
    }
    return PERCL_OK;
}

static percl_status write_row(void *context, size_t row, percl_prediction *prediction,
                              percl_error *error) {
    const inference *self = context;
    const percl_head *head = &prediction->head;
    row += self->first_row;
    PERCL_TRY(check_finite(prediction, row, error));
    percl_prediction_write(
        prediction, self->model->encoder,
        self->predictions ? self->predictions + row * self->model->info.targets : NULL,
        self->probabilities ? self->probabilities + row * percl_head_scores(head) : NULL);
    return PERCL_OK;
}

percl_status percl_predict(percl_device *device, const percl_model *model, const percl_data *data,
                           float *predictions, float *probabilities, percl_error *error) {
    if (!device || !model || !data) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "percl_predict was given NULL");
    }
    if (probabilities && model->info.task == PERCL_TASK_REGRESSION && !model->info.quantiles) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "a regression model has no probabilities; ask only for predictions");
    }
    inference self = {device, model, data, model->members, .visit = write_row};
    self.predictions = predictions;
    self.probabilities = probabilities;
    return infer(&self, error);
}

percl_status percl_embed(percl_device *device, const percl_model *model, const percl_data *data,
                         size_t layer, float *outputs, percl_error *error) {
    if (!device || !model || !data || !outputs) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "percl_embed was given NULL");
    }
    const size_t hidden = model->info.layers - 1;
    if (hidden == 0) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "the model has no hidden layer to embed with; train one that has");
    }
    if (layer < 1 || layer > hidden) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "the model has no hidden layer %zu; choose from 1 to %zu", layer, hidden);
    }
    /* Members' hidden units do not correspond, so their mean would mean nothing. */
    inference self = {device, model, data, .members = 1};
    self.layer = percl_dense_layer(model->network, layer - 1);
    self.embeddings = outputs;
    return infer(&self, error);
}

static percl_status measure_row(void *context, size_t row, percl_prediction *prediction,
                                percl_error *error) {
    const inference *self = context;
    row += self->first_row;
    PERCL_TRY(check_finite(prediction, row, error));
    const size_t width = self->model->info.targets;
    const float *weights = percl_data_weights(self->data);
    const float *targets = self->targets + row * width;
    if (percl_all_finite(targets, width)) {
        const float weight = weights ? weights[row] : 1;
        percl_meter_add_row(self->meter, prediction, targets, weight, weight, self->model->encoder);
    }
    return PERCL_OK;
}

static percl_status no_targets(const percl_model *model, percl_error *error) {
    const char *name = percl_model_target(model, 0);
    return PERCL_FAIL(error, PERCL_ERROR_DATA,
                      "no row has a target to compare with; add the column \"%s\" or the labels",
                      name ? name : "target");
}

percl_status percl_evaluate(percl_device *device, const percl_model *model, const percl_data *data,
                            percl_metrics *metrics, percl_error *error) {
    if (!device || !model || !data || !metrics) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "percl_evaluate was given NULL");
    }
    if (metrics->size < offsetof(percl_metrics, r2) + sizeof metrics->r2) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "set metrics.size to sizeof(percl_metrics)");
    }
    const percl_data_info *about = percl_data_about(data);
    if (about->task == PERCL_TASK_NONE) {
        return no_targets(model, error);
    }
    /* All targets are encoded first, so that an unknown label is reported before any work. */
    float *targets = percl_allocate(percl_times(about->rows, model->info.targets), sizeof *targets);
    inference self = {
        device, model, data, model->members, .visit = measure_row, .targets = targets};
    if (!targets) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    percl_status status =
        percl_meter_create(model->network, model->encoder, about->rows, &self.meter, error);
    if (status == PERCL_OK) {
        status = percl_encode_targets(model->encoder, data, (percl_rows){.count = about->rows},
                                      targets, error);
    }
    if (status == PERCL_OK) {
        status = infer(&self, error);
    }
    percl_metrics measured;
    if (status == PERCL_OK) {
        status = percl_meter_read(self.meter, &measured, NULL, error);
    }
    if (status == PERCL_OK) {
        measured.size = metrics->size;
        memcpy(metrics, &measured, percl_min(metrics->size, sizeof measured));
        status = measured.rows > 0 ? PERCL_OK : no_targets(model, error);
    }
    percl_meter_free(self.meter);
    free(targets);
    return status;
}
