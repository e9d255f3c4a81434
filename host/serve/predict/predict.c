/* The public calls that predict and embed, on a predictor or on a device. */
#include "base/error.h"
#include "base/sizes.h"
#include "serve/predict/predictor.h"

/* The caller's arrays. */
typedef struct {
    void *predictions, *probabilities;
    bool doubles;
} results;

typedef struct {
    const percl_model *model;
    results to;
} inference;

static void store(void *array, bool doubles, size_t index, double value) {
    if (doubles) {
        ((double *)array)[index] = value;
    } else {
        ((float *)array)[index] = (float)value;
    }
}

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

static percl_status write_row(void *context, size_t row, percl_prediction *prediction,
                              percl_error *error) {
    const inference *self = context;
    const percl_encoder *encoder = self->model->encoder;
    const results *to = &self->to;
    const size_t targets = to->predictions ? self->model->info.targets : 0;
    const size_t scores = to->probabilities ? percl_head_scores(&prediction->head) : 0;
    PERCL_TRY(percl_check_finite(prediction, row, error));
    for (size_t j = 0; j < targets; j++) {
        store(to->predictions, to->doubles, row * targets + j,
              percl_prediction_answer(prediction, encoder, j));
    }
    for (size_t j = 0; j < scores; j++) {
        store(to->probabilities, to->doubles, row * scores + j,
              percl_prediction_score(prediction, encoder, j));
    }
    return PERCL_OK;
}

static percl_status predict(percl_venue venue, percl_row_source source, results to,
                            const char *call, percl_error *error) {
    PERCL_TRY(check_given(venue, source.data || source.numbers || source.texts, call, error));
    const percl_model *model = venue.model;
    if (to.probabilities && model->info.task == PERCL_TASK_REGRESSION && !model->info.quantiles) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "a regression model has no probabilities; ask only for predictions");
    }
    inference self = {model, to};
    return percl_infer(venue, &(percl_inference){source, .visit = write_row, .context = &self},
                       error);
}

percl_status percl_predict(percl_device *device, const percl_model *model, const percl_data *data,
                           float *predictions, float *probabilities, percl_error *error) {
    return predict((percl_venue){model, .device = device}, source_of(data),
                   (results){predictions, probabilities, false}, __func__, error);
}

percl_status percl_predict_f64(percl_device *device, const percl_model *model,
                               const percl_data *data, double *predictions, double *probabilities,
                               percl_error *error) {
    return predict((percl_venue){model, .device = device}, source_of(data),
                   (results){predictions, probabilities, true}, __func__, error);
}

percl_status percl_predictor_predict_data(const percl_predictor *predictor, const percl_data *data,
                                          double *predictions, double *probabilities,
                                          percl_error *error) {
    return predict(percl_venue_of(predictor), source_of(data),
                   (results){predictions, probabilities, true}, __func__, error);
}

percl_status percl_predictor_predict(const percl_predictor *predictor, const double *numbers,
                                     const char *const *texts, size_t rows, double *predictions,
                                     double *probabilities, percl_error *error) {
    const percl_venue venue = percl_venue_of(predictor);
    PERCL_TRY(check_given(venue, true, __func__, error));
    return predict(venue, percl_raw_rows(venue.model, numbers, texts, rows),
                   (results){predictions, probabilities, true}, __func__, error);
}

size_t percl_predictor_count_unseen(const percl_predictor *predictor, const double *numbers,
                                    const char *const *texts, size_t rows, size_t *counts) {
    const percl_model *model = percl_venue_of(predictor).model;
    if (!model) {
        return 0;
    }
    const percl_row_source source = percl_raw_rows(model, numbers, texts, rows);
    return percl_count_unseen(model, &source, counts);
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
