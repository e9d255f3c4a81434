#include "train/measure/meter.h"

#include "backend/reference/backprop.h"
#include "base/error.h"
#include "base/sizes.h"
#include "data/encode/fitted.h"
#include "train/measure/class_ranks.h"

#include <float.h>
#include <math.h>

static const float *z_of(const percl_prediction *prediction, size_t member) {
    return prediction->z + member * prediction->stride;
}

/* -log of the members' mean probability, from each one's -log in `scratch`. Working on logarithms
 * keeps the loss of a confident mistake finite. */
static double pooled_loss(const percl_prediction *prediction) {
    const double *losses = prediction->scratch;
    if (prediction->members == 1) {
        return losses[0];
    }
    double least = losses[0];
    for (size_t m = 1; m < prediction->members; m++) {
        least = fmin(least, losses[m]);
    }
    double sum = 0;
    for (size_t m = 0; m < prediction->members; m++) {
        sum += exp(least - losses[m]);
    }
    return least - log(sum / (double)prediction->members);
}

static double softmax_loss(percl_prediction *prediction, size_t label) {
    if (prediction->mean[label] > 1e-300) {
        return 0 - log(prediction->mean[label]);
    }
    for (size_t m = 0; m < prediction->members; m++) {
        const float *z = z_of(prediction, m);
        double largest = z[0], sum = 0;
        for (size_t j = 1; j < prediction->head.outputs; j++) {
            largest = fmax(largest, z[j]);
        }
        for (size_t j = 0; j < prediction->head.outputs; j++) {
            sum += exp(z[j] - largest);
        }
        prediction->scratch[m] = log(sum) + largest - z[label];
    }
    return pooled_loss(prediction);
}

static double logistic_loss(percl_prediction *prediction, size_t output, double target) {
    for (size_t m = 0; m < prediction->members; m++) {
        const double z = z_of(prediction, m)[output];
        prediction->scratch[m] = fmax(target > 0 ? -z : z, 0) + log1p(exp(-fabs(z)));
    }
    return pooled_loss(prediction);
}

/* This takes the outputs as training saw them, before they were clipped or made to add up to 1. */
static double squared_loss(const percl_prediction *prediction, size_t output, double target) {
    double sum = 0;
    for (size_t m = 0; m < prediction->members; m++) {
        sum += percl_activate(prediction->head.link, z_of(prediction, m)[output]);
    }
    const double miss = sum / (double)prediction->members - target;
    return miss * miss / 2;
}

double percl_prediction_loss(percl_prediction *prediction, const float *targets) {
    const percl_head *head = &prediction->head;
    const bool class_index = head->distribution != PERCL_NO_DISTRIBUTION;
    double loss = 0;
    for (size_t j = 0; j < head->outputs; j++) {
        const double target =
            class_index ? targets[0] == (float)j : (double)targets[head->sorted ? 0 : j];
        const double mean = prediction->mean[j], distance = fabs(mean - target);
        switch (head->loss) {
        case PERCL_SOFTMAX:
            return softmax_loss(prediction, (size_t)targets[0]);
        case PERCL_LOGISTIC:
            loss += logistic_loss(prediction, j, target);
            break;
        case PERCL_SQUARED:
            loss += squared_loss(prediction, j, target);
            break;
        case PERCL_ABSOLUTE:
            loss += distance;
            break;
        case PERCL_HUBER:
            loss += distance > 1 ? distance - 0.5 : distance * distance / 2;
            break;
        case PERCL_POISSON:
            loss += mean - target + (target > 0 ? target * log(target / fmax(mean, DBL_MIN)) : 0);
            break;
        case PERCL_PINBALL:
            loss += distance * (mean > target ? 1 - head->levels[j] : head->levels[j]);
            break;
        case PERCL_LOSS_KINDS:
            break;
        }
    }
    return loss;
}

/* One regression target, in its own units. */
typedef struct {
    double mean;
    double spread; /* the weighted sum of squares about the mean, by Welford's update */
    double squared_error;
} target_sums;

struct percl_meter {
    percl_judged_rows rows;
    double loss, loss_weight;
    double log_loss, weight;
    /* Only where the probabilities are not kept: */
    float *own_probabilities; /* [rows], of each one's actual class */
    percl_class_ranks *ranks; /* from the second pass on */
    target_sums sums[];
};

static bool keeps_scores(size_t classes, size_t scores) {
    return classes <= 2 || scores <= (classes <= 256 ? 1U << 27 : 1U << 24);
}

percl_status percl_meter_create(const percl_network *network, const percl_encoder *encoder,
                                size_t positive, size_t rows, percl_meter **meter,
                                percl_error *error) {
    const percl_encoder_shape shape = percl_encoder_about(encoder);
    *meter = percl_allocate(1, sizeof **meter + shape.targets * sizeof(target_sums));
    if (!*meter) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    const percl_head head = percl_head_of(network, shape.task);
    const size_t width = percl_head_scores(&head), scores = percl_times(rows, width);
    const bool scored = width > 0 && keeps_scores(shape.classes, scores);
    percl_judged_rows *kept = &(*meter)->rows;
    *kept = (percl_judged_rows){
        .task = shape.task,
        .targets = shape.targets,
        .classes = shape.classes,
        .positive = positive,
        .quantiles = network->architecture.quantiles,
        .width = width,
        .origin = head.sorted ? percl_target_origin(encoder, 0) : 0,
        .actual = percl_allocate(rows, shape.targets * sizeof(double)),
        .predicted = percl_allocate(rows, shape.targets * sizeof(double)),
        .scores = scored ? percl_allocate(scores, sizeof(float)) : NULL,
        .weights = percl_allocate(rows, sizeof(float)),
    };
    if (width > 0 && !scored) {
        (*meter)->own_probabilities = percl_allocate(rows, sizeof(float));
    }
    if (!kept->actual || !kept->predicted || !kept->weights ||
        (width > 0 && !kept->scores && !(*meter)->own_probabilities)) {
        percl_meter_free(*meter);
        *meter = NULL;
        return PERCL_OUT_OF_MEMORY(error);
    }
    return PERCL_OK;
}

void percl_meter_free(percl_meter *meter) {
    if (meter) {
        free(meter->rows.actual);
        free(meter->rows.predicted);
        free(meter->rows.scores);
        free(meter->rows.weights);
        free(meter->own_probabilities);
        percl_class_ranks_free(meter->ranks);
        free(meter);
    }
}

void percl_meter_skip_ranking(percl_meter *meter) {
    if (meter->rows.task != PERCL_TASK_REGRESSION) {
        free(meter->rows.scores);
        free(meter->own_probabilities);
        meter->rows.scores = meter->own_probabilities = NULL;
    }
}

percl_status percl_meter_rewind(percl_meter *meter, bool *again, percl_error *error) {
    *again = meter->own_probabilities && !meter->ranks;
    if (*again) {
        meter->ranks = percl_class_ranks_create(&meter->rows, meter->own_probabilities);
    }
    return *again && !meter->ranks ? PERCL_OUT_OF_MEMORY(error) : PERCL_OK;
}

/* As in scikit-learn, a confident mistake costs a finite amount. */
static double surprise(double probability) {
    return -log(fmin(fmax(probability, DBL_EPSILON), 1));
}

static double log_loss_of(const percl_prediction *prediction, const float *targets) {
    const percl_head *head = &prediction->head;
    if (head->distribution != PERCL_NO_DISTRIBUTION) {
        return surprise(prediction->mean[(size_t)targets[0]]);
    }
    double sum = 0;
    for (size_t j = 0; j < head->outputs; j++) {
        sum += surprise(targets[j] > 0 ? prediction->mean[j] : 1 - prediction->mean[j]);
    }
    return sum / (double)head->outputs;
}

void percl_meter_add_row(percl_meter *meter, percl_prediction *prediction, const float *targets,
                         const double *truths, float weight, double loss_weight,
                         const percl_encoder *encoder) {
    if (meter->ranks) {
        percl_class_ranks_add(meter->ranks, prediction->mean, (size_t)targets[0], weight);
        return;
    }
    percl_judged_rows *rows = &meter->rows;
    const size_t row = rows->rows++;
    if (meter->own_probabilities) {
        meter->own_probabilities[row] = (float)prediction->mean[(size_t)targets[0]];
    }
    const bool regression = rows->task == PERCL_TASK_REGRESSION;
    for (size_t j = 0; rows->scores && j < rows->width; j++) {
        rows->scores[row * rows->width + j] =
            (float)(percl_prediction_score(prediction, encoder->targets, j) - rows->origin);
    }
    rows->weights[row] = weight;
    meter->weight += weight;
    meter->loss_weight += loss_weight;
    meter->loss += loss_weight * percl_prediction_loss(prediction, targets);
    meter->log_loss += regression ? NAN : weight * log_loss_of(prediction, targets);
    for (size_t j = 0; j < rows->targets; j++) {
        const double actual = regression && truths ? truths[j] : targets[j];
        const double predicted = percl_prediction_answer(prediction, encoder->targets, j);
        rows->actual[row * rows->targets + j] = actual;
        rows->predicted[row * rows->targets + j] = predicted;
        if (regression) {
            target_sums *sums = &meter->sums[j];
            const double miss = predicted - actual;
            const double deviation = actual - sums->mean;
            sums->mean += weight > 0 ? deviation * (weight / meter->weight) : 0;
            sums->spread += weight * deviation * (actual - sums->mean);
            sums->squared_error += weight * miss * miss;
        }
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
    const float *own = to->measurement->weights;
    const double *truths = to->measurement->truths;
    const size_t at = row * data->target_width;
    percl_meter_add_row(to->measurement->meter, prediction, data->targets + at,
                        truths ? truths + at : NULL, own ? own[row] : 1,
                        data->weights ? data->weights[row] : 1, to->measurement->encoder);
    return PERCL_OK;
}

percl_status percl_meter_run(percl_engine *engine, const percl_measurement *list, size_t count,
                             percl_error *error) {
    percl_ensemble *ensembles = percl_allocate(count, sizeof *ensembles);
    destination *destinations = percl_allocate(count, sizeof *destinations);
    percl_status status = ensembles && destinations ? PERCL_OK : PERCL_OUT_OF_MEMORY(error);
    size_t asked = 0;
    for (size_t i = 0; status == PERCL_OK && i < count; i++) {
        const percl_measurement *each = &list[i];
        const percl_task task = each->meter->rows.task;
        destinations[i] = (destination){each, &engine->plan->data};
        if (each->z) {
            status = percl_visit_outputs(percl_head_of(engine->plan->models->network, task),
                                         each->members.count, each->rows, each->z, add_matrix_row,
                                         &destinations[i], error);
        } else {
            ensembles[asked++] =
                (percl_ensemble){each->members, each->rows, task, &destinations[i]};
        }
    }
    if (status == PERCL_OK) {
        status = percl_visit_predictions(engine, ensembles, asked, add_matrix_row, error);
    }
    free(ensembles);
    free(destinations);
    return status;
}

const percl_judged_rows *percl_meter_rows(const percl_meter *meter) {
    return &meter->rows;
}

void percl_meter_decide(percl_meter *meter, float threshold) {
    const size_t positive = meter->rows.positive;
    for (size_t row = 0; threshold > 0 && row < meter->rows.rows; row++) {
        const bool called = meter->rows.scores[2 * row + positive] >= threshold;
        meter->rows.predicted[row] = (double)(called ? positive : 1 - positive);
    }
}

/* The guess is each target's mean. */
static void read_squares(const percl_meter *meter, bool guess, percl_metrics *metrics) {
    const size_t targets = meter->rows.targets;
    double squared_error = 0, r2 = 0;
    for (size_t j = 0; j < targets; j++) {
        const double spread = meter->sums[j].spread;
        const double own = guess ? spread : meter->sums[j].squared_error;
        squared_error += own;
        /* A constant target scores 1 if it is met and 0 if not, as in scikit-learn. */
        r2 += spread > 0 ? 1 - own / spread : own == 0;
    }
    metrics->rmse = sqrt(squared_error / (meter->weight * (double)targets));
    metrics->r2 = r2 / (double)targets;
}

percl_status percl_meter_read(const percl_meter *meter, percl_metrics *metrics,
                              percl_metrics *guess, percl_error *error) {
    percl_metrics unwanted;
    percl_metrics *const both[] = {metrics, guess ? guess : &unwanted};
    for (size_t i = 0; i < 2; i++) {
        *both[i] = percl_no_metrics();
        both[i]->rows = meter->rows.rows;
        if (meter->rows.task == PERCL_TASK_REGRESSION && meter->rows.rows > 0) {
            read_squares(meter, i == 1, both[i]);
        }
    }
    if (meter->rows.rows == 0) {
        return PERCL_OK;
    }
    metrics->loss = meter->loss_weight > 0 ? meter->loss / meter->loss_weight : NAN;
    metrics->log_loss = meter->weight > 0 ? meter->log_loss / meter->weight : NAN;
    if (meter->ranks) {
        percl_class_ranks_read(meter->ranks, both[0], both[1]);
    }
    PERCL_TRY(percl_measure_rows(&meter->rows, metrics, error));
    return guess ? percl_measure_guess(&meter->rows, guess, error) : PERCL_OK;
}
