#include "measure/metrics.h"

#include "base/error.h"
#include "base/sizes.h"

#include <math.h>

/* One regression target, in its own units. */
typedef struct {
    double mean;
    double spread; /* the sum of squares about the mean, by Welford's update */
    double squared_error;
} target_sums;

struct percl_meter {
    percl_task task;
    size_t targets;
    size_t rows, correct;
    double weight, loss;
    target_sums sums[];
};

percl_status percl_meter_create(const percl_encoder *encoder, percl_meter **meter,
                                percl_error *error) {
    const percl_encoder_shape shape = percl_encoder_about(encoder);
    *meter = percl_allocate(1, sizeof **meter + shape.targets * sizeof(target_sums));
    if (!*meter) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    (*meter)->task = shape.task;
    (*meter)->targets = shape.targets;
    return PERCL_OK;
}

void percl_meter_free(percl_meter *meter) {
    free(meter);
}

static bool is_correct(percl_task task, const percl_prediction *prediction, const float *targets) {
    if (task == PERCL_TASK_CLASSIFICATION) {
        return percl_prediction_class(prediction) == (size_t)targets[0];
    }
    for (size_t j = 0; j < prediction->head.outputs; j++) {
        if (percl_prediction_says_yes(prediction, j) != (targets[j] > 0)) {
            return false;
        }
    }
    return true;
}

void percl_meter_add_row(percl_meter *meter, percl_prediction *prediction, const float *targets,
                         double weight, const percl_encoder *encoder) {
    meter->rows++;
    meter->weight += weight;
    meter->loss += weight * percl_prediction_loss(prediction, targets);
    if (meter->task != PERCL_TASK_REGRESSION) {
        meter->correct += is_correct(meter->task, prediction, targets);
        return;
    }
    for (size_t j = 0; j < meter->targets; j++) {
        target_sums *sums = &meter->sums[j];
        const double actual = percl_decode_target(encoder, j, targets[j]);
        const double miss = percl_decode_target(encoder, j, prediction->mean[j]) - actual;
        const double deviation = actual - sums->mean;
        sums->mean += deviation / (double)meter->rows;
        sums->spread += deviation * (actual - sums->mean);
        sums->squared_error += miss * miss;
    }
}

typedef struct {
    const percl_measurement *measurement;
    const percl_matrix *data;
} destination;

static percl_status add_matrix_row(void *context, size_t row, percl_prediction *prediction,
                                   percl_error *error) {
    (void)error;
    const destination *to = context;
    const percl_matrix *data = to->data;
    percl_meter_add_row(to->measurement->meter, prediction,
                        data->targets + row * data->target_width,
                        data->weights ? data->weights[row] : 1, to->measurement->encoder);
    return PERCL_OK;
}

percl_status percl_measure(percl_engine *engine, const percl_measurement *list, size_t count,
                           percl_error *error) {
    percl_ensemble *ensembles = percl_allocate(count, sizeof *ensembles);
    destination *destinations = percl_allocate(count, sizeof *destinations);
    percl_status status = ensembles && destinations ? PERCL_OK : PERCL_OUT_OF_MEMORY(error);
    if (status == PERCL_OK) {
        for (size_t i = 0; i < count; i++) {
            destinations[i] = (destination){&list[i], &engine->plan->data};
            ensembles[i] = (percl_ensemble){list[i].members, list[i].rows, list[i].meter->task,
                                            &destinations[i]};
        }
        status = percl_visit_predictions(engine, ensembles, count, add_matrix_row, error);
    }
    free(ensembles);
    free(destinations);
    return status;
}

percl_metrics percl_meter_read(const percl_meter *meter) {
    percl_metrics metrics = {sizeof metrics, meter->rows, NAN, NAN, NAN, NAN};
    if (meter->rows == 0) {
        return metrics;
    }
    metrics.loss = meter->weight > 0 ? meter->loss / meter->weight : NAN;
    if (meter->task != PERCL_TASK_REGRESSION) {
        metrics.accuracy = (double)meter->correct / (double)meter->rows;
        return metrics;
    }
    double squared_error = 0;
    double r2 = 0;
    for (size_t j = 0; j < meter->targets; j++) {
        const target_sums *sums = &meter->sums[j];
        squared_error += sums->squared_error;
        /* A constant target scores 1 if it is met and 0 if not, as in scikit-learn. */
        r2 += sums->spread > 0 ? 1 - sums->squared_error / sums->spread : sums->squared_error == 0;
    }
    metrics.rmse = sqrt(squared_error / (double)(meter->rows * meter->targets));
    metrics.r2 = r2 / (double)meter->targets;
    return metrics;
}
