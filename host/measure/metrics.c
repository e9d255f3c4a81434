#include "measure/metrics.h"

#include "base/error.h"
#include "base/sizes.h"
#include "reference/backprop.h"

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

static bool is_correct(const percl_head *head, size_t row, const float *targets) {
    if (head->task == PERCL_TASK_CLASSIFICATION) {
        return percl_head_class(head, row) == (size_t)targets[0];
    }
    for (size_t j = 0; j < head->outputs; j++) {
        if (percl_head_says_yes(head, j) != (targets[j] > 0)) {
            return false;
        }
    }
    return true;
}

void percl_meter_add_row(percl_meter *meter, percl_head *head, size_t row, const float *targets,
                         double weight, const percl_encoder *encoder) {
    percl_head_average(head, row);
    meter->rows++;
    meter->weight += weight;
    meter->loss += weight * percl_head_loss(head, row, targets);
    if (meter->task != PERCL_TASK_REGRESSION) {
        meter->correct += is_correct(head, row, targets);
        return;
    }
    for (size_t j = 0; j < meter->targets; j++) {
        target_sums *sums = &meter->sums[j];
        const double actual = percl_decode_target(encoder, j, targets[j]);
        const double miss = percl_decode_target(encoder, j, head->mean[j]) - actual;
        const double deviation = actual - sums->mean;
        sums->mean += deviation / (double)meter->rows;
        sums->spread += deviation * (actual - sums->mean);
        sums->squared_error += miss * miss;
    }
}

percl_status percl_meter_add(percl_meter *meter, percl_engine *engine, percl_range members,
                             percl_range rows, const percl_encoder *encoder, percl_error *error) {
    const percl_matrix *data = &engine->plan->data;
    percl_head head;
    percl_status status = percl_head_open(&head, engine->plan->models[members.first].network,
                                          meter->task, members.count, rows.count, error);
    for (size_t done = 0; status == PERCL_OK && done < rows.count; done += head.capacity) {
        const percl_range block = {rows.first + done, percl_min(head.capacity, rows.count - done)};
        status = percl_head_load(&head, engine, members.first, block, error);
        for (size_t i = 0; status == PERCL_OK && i < block.count; i++) {
            const size_t row = block.first + i;
            percl_meter_add_row(meter, &head, i, data->targets + row * data->target_width,
                                percl_matrix_weight(data, row), encoder);
        }
    }
    percl_head_close(&head);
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
