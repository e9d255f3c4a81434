/* The public calls that predict, embed and measure, on a predictor or on a device. */
#include "base/error.h"
#include "base/sizes.h"
#include "infer/predictor.h"
#include "measure/meter.h"

#include <math.h>
#include <string.h>

/* What the visitors write to. */
typedef struct {
    const percl_model *model;
    float *predictions, *probabilities; /* of percl_predict */
    const percl_data *data;             /* of percl_evaluate, as are the next two */
    percl_meter *meter;
    const float *targets;
} inference;

/* Has no rows if `data` is NULL. */
static percl_row_source source_of(const percl_data *data) {
    return (percl_row_source){data ? percl_data_about(data)->rows : 0, .data = data};
}

static percl_status check_given(percl_venue venue, bool rest, const char *call,
                                percl_error *error) {
    return venue.model && (venue.predictor || venue.device) && rest
               ? PERCL_OK
               : PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "%s was given NULL", call);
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
    PERCL_TRY(check_finite(prediction, row, error));
    percl_prediction_write(
        prediction, self->model->encoder,
        self->predictions ? self->predictions + row * self->model->info.targets : NULL,
        self->probabilities ? self->probabilities + row * percl_head_scores(head) : NULL);
    return PERCL_OK;
}

static percl_status predict(percl_venue venue, percl_row_source source, float *predictions,
                            float *probabilities, const char *call, percl_error *error) {
    PERCL_TRY(check_given(venue, source.data || source.numbers || source.texts, call, error));
    const percl_model *model = venue.model;
    if (probabilities && model->info.task == PERCL_TASK_REGRESSION && !model->info.quantiles) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "a regression model has no probabilities; ask only for predictions");
    }
    inference self = {.model = model};
    self.predictions = predictions;
    self.probabilities = probabilities;
    return percl_infer(venue, &(percl_inference){source, .visit = write_row, .context = &self},
                       error);
}

percl_status percl_predict(percl_device *device, const percl_model *model, const percl_data *data,
                           float *predictions, float *probabilities, percl_error *error) {
    return predict((percl_venue){model, .device = device}, source_of(data), predictions,
                   probabilities, __func__, error);
}

percl_status percl_predictor_predict_data(const percl_predictor *predictor, const percl_data *data,
                                          float *predictions, float *probabilities,
                                          percl_error *error) {
    return predict(percl_venue_of(predictor), source_of(data), predictions, probabilities, __func__,
                   error);
}

percl_status percl_predictor_predict(const percl_predictor *predictor, const double *numbers,
                                     const char *const *texts, size_t rows, float *predictions,
                                     float *probabilities, percl_error *error) {
    return predict(percl_venue_of(predictor), (percl_row_source){rows, NULL, numbers, texts},
                   predictions, probabilities, __func__, error);
}

static percl_status embed(percl_venue venue, const percl_data *data, size_t layer, float *outputs,
                          const char *call, percl_error *error) {
    PERCL_TRY(check_given(venue, data && outputs, call, error));
    const percl_model *model = venue.model;
    const size_t hidden = model->info.layers - 1;
    if (hidden == 0) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "the model has no hidden layer to embed with; train one that has");
    }
    if (layer < 1 || layer > hidden) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "the model has no hidden layer %zu; choose from 1 to %zu", layer, hidden);
    }
    const percl_layer *last = percl_dense_layer(model->network, layer - 1);
    percl_inference asked = {source_of(data),
                             .layers = (size_t)(last - model->network->layers) + 1};
    asked.outputs = outputs;
    return percl_infer(venue, &asked, error);
}

percl_status percl_embed(percl_device *device, const percl_model *model, const percl_data *data,
                         size_t layer, float *outputs, percl_error *error) {
    return embed((percl_venue){model, .device = device}, data, layer, outputs, __func__, error);
}

percl_status percl_predictor_embed(const percl_predictor *predictor, const percl_data *data,
                                   size_t layer, float *outputs, percl_error *error) {
    return embed(percl_venue_of(predictor), data, layer, outputs, __func__, error);
}

static percl_status measure_row(void *context, size_t row, percl_prediction *prediction,
                                percl_error *error) {
    const inference *self = context;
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

static percl_status evaluate(percl_venue venue, const percl_data *data, percl_metrics *metrics,
                             const char *call, percl_error *error) {
    PERCL_TRY(check_given(venue, data && metrics, call, error));
    const percl_model *model = venue.model;
    if (metrics->size < offsetof(percl_metrics, r2) + sizeof metrics->r2) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "set metrics.size to sizeof(percl_metrics)");
    }
    const percl_data_info *about = percl_data_about(data);
    if (about->task == PERCL_TASK_NONE) {
        return no_targets(model, error);
    }
    /* All targets are encoded first, so that an unknown label is reported before any work. */
    float *targets = percl_allocate(percl_times(about->rows, model->info.targets), sizeof *targets);
    inference self = {model, .data = data, .targets = targets};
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
        status = percl_infer(
            venue, &(percl_inference){source_of(data), .visit = measure_row, .context = &self},
            error);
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

percl_status percl_evaluate(percl_device *device, const percl_model *model, const percl_data *data,
                            percl_metrics *metrics, percl_error *error) {
    return evaluate((percl_venue){model, .device = device}, data, metrics, __func__, error);
}

percl_status percl_predictor_evaluate(const percl_predictor *predictor, const percl_data *data,
                                      percl_metrics *metrics, percl_error *error) {
    return evaluate(percl_venue_of(predictor), data, metrics, __func__, error);
}
