#include "train/measure/meter.h"

#include "backend/reference/reference.h"
#include "data/encode/encoder.h"

#include <float.h>
#include <math.h>

static const float *z_of(const percl_prediction *prediction, size_t member) {
    return prediction->z + member * prediction->stride;
}

/* -log of the members' mean probability, given each member's own -log in `scratch`. Working on
 * logarithms keeps the loss of a confident mistake finite. */
static double pooled_loss(const percl_prediction *prediction) {
    const double *losses = prediction->scratch;
    if (prediction->members == 1) {
        return losses[0];
    }
    double least = INFINITY;
    for (size_t m = 0; m < prediction->members; m++) {
        least = percl_member_weight(prediction, m) > 0 ? fmin(least, losses[m]) : least;
    }
    double sum = 0;
    for (size_t m = 0; m < prediction->members; m++) {
        const double weight = percl_member_weight(prediction, m);
        sum += weight > 0 ? weight * exp(least - losses[m]) : 0;
    }
    return least - log(sum / percl_total_weight(prediction));
}

static double softmax_loss(percl_prediction *prediction, size_t label) {
    if (prediction->mean[label] > 1e-300) {
        return 0 - log(prediction->mean[label]);
    }
    for (size_t m = 0; m < prediction->members; m++) {
        const float *z = z_of(prediction, m);
        float largest = z[0]; /* as a double, this would crash GCC 12 for Arm */
        double sum = 0;
        for (size_t j = 1; j < prediction->head.outputs; j++) {
            largest = fmaxf(largest, z[j]);
        }
        for (size_t j = 0; j < prediction->head.outputs; j++) {
            sum += exp((double)z[j] - largest);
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
        sum += percl_member_weight(prediction, m) *
               percl_activate(prediction->head.link, z_of(prediction, m)[output]);
    }
    const double miss = sum / percl_total_weight(prediction) - target;
    return miss * miss / 2;
}

double percl_value_loss(const percl_head *head, size_t output, double value, double target) {
    const double distance = fabs(value - target);
    switch (head->loss) {
    case PERCL_ABSOLUTE:
        return distance;
    case PERCL_HUBER:
        return distance > 1 ? distance - 0.5 : distance * distance / 2;
    case PERCL_POISSON:
    case PERCL_TWEEDIE:
    case PERCL_GAMMA:
        return percl_deviance(head->power, target, value) / 2;
    case PERCL_PINBALL:
        return distance * (value > target ? 1 - head->levels[output] : head->levels[output]);
    case PERCL_SQUARED:
    case PERCL_SOFTMAX:
    case PERCL_LOGISTIC:
    case PERCL_LOSS_KINDS:
        break;
    }
    return distance * distance / 2;
}

double percl_prediction_loss(percl_prediction *prediction, const float *targets) {
    const percl_head *head = &prediction->head;
    if (head->loss == PERCL_SOFTMAX) {
        return softmax_loss(prediction, (size_t)targets[0]);
    }
    const bool class_index = head->distribution != PERCL_NO_DISTRIBUTION;
    double loss = 0;
    for (size_t j = 0; j < head->outputs; j++) {
        const double target =
            class_index ? targets[0] == (float)j : (double)targets[head->sorted ? 0 : j];
        loss += head->loss == PERCL_LOGISTIC ? logistic_loss(prediction, j, target)
                : head->loss == PERCL_SQUARED
                    ? squared_loss(prediction, j, target)
                    : percl_value_loss(head, j, prediction->mean[j], target);
    }
    return loss;
}

/* With many classes, AUC and average precision are found in memory that grows only with the rows.
 * Both depend only on where each class's other rows fall among its own. So a first pass keeps each
 * row's probability of its own class, and a second counts the other rows between those. */

/* A probability that some of a class's own rows have. */
typedef struct {
    size_t label;
    float value;
    double own;   /* the weight of those rows, */
    double tied;  /* of other classes' rows with the same probability of this class, */
    double above; /* and of those with a higher one, below the next level */
} level;

typedef struct {
    size_t classes;
    level *levels; /* by class, and then by rising value */
    size_t *first; /* [classes + 1]: each class's first level */
    bool sorted;   /* false in the first pass, which gives each row a level of its own */
} class_ranks;

static int by_label_and_value(const void *left, const void *right) {
    const level *a = left, *b = right;
    return a->label != b->label ? (a->label > b->label) - (a->label < b->label)
                                : (a->value > b->value) - (a->value < b->value);
}

/* qsort leaves equal levels in an order that differs between systems, and so would their sum. */
static int by_level_and_weight(const void *left, const void *right) {
    const level *a = left, *b = right;
    const int order = by_label_and_value(a, b);
    return order != 0 ? order : (a->own > b->own) - (a->own < b->own);
}

/* Ends the first pass: sorts the rows' levels, and merges those that are equal. */
static void rank_own_classes(const percl_judged_rows *rows, class_ranks *ranks) {
    level *levels = ranks->levels;
    qsort(levels, rows->rows, sizeof *levels, by_level_and_weight);
    for (size_t row = 0, count = 0; row < rows->rows; row++) {
        if (count > 0 && by_label_and_value(&levels[count - 1], &levels[row]) == 0) {
            levels[count - 1].own += levels[row].own;
        } else {
            ranks->first[levels[row].label + 1]++;
            levels[count++] = levels[row];
        }
    }
    for (size_t c = 0; c < rows->classes; c++) {
        ranks->first[c + 1] += ranks->first[c];
    }
    ranks->sorted = true;
}

static void rank_other_classes(class_ranks *ranks, const double *probabilities, size_t actual,
                               double weight) {
    for (size_t c = 0; c < ranks->classes; c++) {
        const float value = (float)probabilities[c];
        level *found = ranks->levels + ranks->first[c];
        size_t count = ranks->first[c + 1] - ranks->first[c];
        if (c == actual || count == 0 || value < found->value) {
            continue;
        }
        /* A binary search for the last level that is not above the value. */
        for (; count > 1; count -= count / 2) {
            found += found[count / 2].value <= value ? count / 2 : 0;
        }
        *(found->value == value ? &found->tied : &found->above) += weight;
    }
}

/* Goes through one class's levels from the highest, as percl_areas_of does through all the rows.
 * `weight` is that of all rows. */
static percl_areas areas_of(const class_ranks *ranks, size_t label, double weight,
                            double *positives) {
    double hits = 0, misses = 0, lost_pairs = 0, precisions = 0;
    for (size_t i = ranks->first[label + 1]; i-- > ranks->first[label];) {
        const level *at = &ranks->levels[i];
        hits += at->own;
        misses += at->above + at->tied;
        lost_pairs += at->own * (misses - at->tied / 2);
        precisions += at->own > 0 ? at->own * hits / (hits + misses) : 0;
    }
    *positives = hits;
    return (percl_areas){1 - lost_pairs / (hits * (weight - hits)), precisions / hits};
}

/* Sets both measures as means over the classes, for the model and for a constant guess. */
static void read_class_ranks(const class_ranks *ranks, double weight, percl_metrics *metrics,
                             percl_metrics *guess) {
    double auc = 0, average_precision = 0, present = 0;
    for (size_t c = 0; c < ranks->classes; c++) {
        double positives = 0;
        const percl_areas areas = areas_of(ranks, c, weight, &positives);
        if (positives > 0) {
            auc += areas.auc;
            average_precision += areas.average_precision;
            present++;
        }
    }
    metrics->auc = present > 1 ? auc / present : NAN;
    metrics->average_precision = average_precision / present;
    /* A constant guess has each class's share as its precision, and the shares add up to 1. */
    guess->auc = present > 1 ? 0.5 : NAN;
    guess->average_precision = 1 / present;
}

/* One regression target, in its own units. */
typedef struct {
    double mean;
    double spread; /* the weighted sum of squares about the mean, by Welford's update */
    double squared_error, absolute_error;
} target_sums;

struct percl_meter {
    percl_judged_rows rows;
    double loss, loss_weight;
    double log_loss, weight;
    class_ranks ranks; /* has levels only where the probabilities are not kept */
    target_sums *sums;
};

static bool keeps_scores(size_t classes, size_t scores) {
    return classes <= 2 || scores <= (classes <= 256 ? 1U << 27 : 1U << 24);
}

percl_status percl_meter_create(percl_arena *arena, const percl_network *network,
                                const percl_encoder *encoder, size_t positive, size_t rows,
                                percl_ranking_effort effort, percl_meter **meter,
                                percl_error *error) {
    PERCL_TRY_ALLOCATE(arena, *meter, 1, error);
    PERCL_TRY_ALLOCATE(arena, (*meter)->sums, encoder->schema.targets, error);
    const percl_head head = percl_head_of(network, encoder->schema.task);
    const size_t width = percl_head_scores(&head), scores = percl_times(rows, width);
    /* Quantiles are kept whatever the effort, since they are not ranked. */
    const bool scored = width > 0 && keeps_scores(encoder->schema.classes.count, scores) &&
                        (effort != PERCL_RANK_NEVER || head.sorted);
    percl_judged_rows *kept = &(*meter)->rows;
    *kept = (percl_judged_rows){
        .task = encoder->schema.task,
        .targets = encoder->schema.targets,
        .classes = encoder->schema.classes.count,
        .positive = positive,
        .quantiles = network->architecture.quantiles,
        .width = width,
        .power = head.power,
        .origin = head.sorted ? encoder->targets->origin : 0,
    };
    PERCL_TRY_ALLOCATE(arena, kept->actual, percl_times(rows, encoder->schema.targets), error);
    PERCL_TRY_ALLOCATE(arena, kept->predicted, percl_times(rows, encoder->schema.targets), error);
    PERCL_TRY_ALLOCATE(arena, kept->weights, rows, error);
    if (percl_has_role(&encoder->schema, PERCL_ROLE_EXPOSURE)) {
        PERCL_TRY_ALLOCATE(arena, kept->exposures, rows, error);
    }
    if (scored) {
        PERCL_TRY_ALLOCATE(arena, kept->scores, scores, error);
    } else if (width > 0 && effort == PERCL_RANK_ALWAYS) {
        (*meter)->ranks.classes = encoder->schema.classes.count;
        PERCL_TRY_ALLOCATE(arena, (*meter)->ranks.levels, rows, error);
        PERCL_TRY_ALLOCATE(arena, (*meter)->ranks.first, encoder->schema.classes.count + 1, error);
    }
    return PERCL_OK;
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

/* `known_row` counts among the piece's known rows. */
static void add_row(percl_meter *meter, percl_prediction *prediction, const percl_piece *piece,
                    size_t known_row) {
    const percl_known_rows *known = piece->known;
    const percl_encoder *encoder = piece->encoder;
    const size_t at = known_row * meter->rows.targets;
    const float *targets = known->targets + at, weight = percl_own_weight(known, known_row);
    const double exposure = percl_exposure_of(known->data, known->list[known_row]);
    const double loss_weight = known->weights
                                   ? known->weights[known_row]
                                   : weight * percl_exposure_weight(exposure, meter->rows.power);
    percl_judged_rows *rows = &meter->rows;
    const size_t row = rows->rows++;
    if (meter->ranks.levels) {
        const size_t label = (size_t)targets[0];
        meter->ranks.levels[row] = (level){label, (float)prediction->mean[label], .own = weight};
    }
    const bool regression = rows->task == PERCL_TASK_REGRESSION;
    for (size_t j = 0; rows->scores && j < rows->width; j++) {
        rows->scores[row * rows->width + j] =
            (float)(percl_prediction_score(prediction, encoder->targets, j) - rows->origin);
    }
    rows->weights[row] = weight;
    if (rows->exposures) {
        rows->exposures[row] = (float)exposure;
    }
    meter->weight += weight;
    meter->loss_weight += loss_weight;
    meter->loss += loss_weight * percl_prediction_loss(prediction, targets);
    meter->log_loss += regression ? NAN : weight * log_loss_of(prediction, targets);
    for (size_t j = 0; j < rows->targets; j++) {
        const double actual = regression ? known->truths[at + j] : targets[j];
        const double predicted =
            percl_expose(percl_prediction_answer(prediction, encoder->targets, j), exposure);
        rows->actual[row * rows->targets + j] = actual;
        rows->predicted[row * rows->targets + j] = predicted;
        if (regression) {
            target_sums *sums = &meter->sums[j];
            const double miss = predicted - actual;
            const double deviation = actual - sums->mean;
            sums->mean += weight > 0 ? deviation * (weight / meter->weight) : 0;
            sums->spread += weight * deviation * (actual - sums->mean);
            sums->squared_error += weight * miss * miss;
            sums->absolute_error += weight * fabs(miss);
        }
    }
}

percl_status percl_meter_add(percl_meter *meter, const percl_piece *piece, size_t row,
                             percl_prediction *prediction, percl_error *error) {
    const percl_known_rows *known = piece->known;
    row += piece->rows.first;
    /* An overflow in a job's engine shows in the loss instead, and counts as divergence. */
    if (piece->predictor.model) {
        PERCL_TRY(percl_check_finite(prediction, known->list[row], error));
    }
    if (meter->ranks.sorted) {
        rank_other_classes(&meter->ranks, prediction->mean, (size_t)known->targets[row],
                           percl_own_weight(known, row));
    } else {
        add_row(meter, prediction, piece, row);
    }
    return PERCL_OK;
}

bool percl_meter_end_pass(percl_meter *meter) {
    const bool again = meter->ranks.levels && !meter->ranks.sorted;
    if (again) {
        rank_own_classes(&meter->rows, &meter->ranks);
    }
    return again;
}

static percl_status visit_row(void *context, size_t row, percl_prediction *prediction,
                              percl_error *error) {
    const percl_piece *piece = context;
    return percl_meter_add(piece->receiver, piece, row, prediction, error);
}

percl_status percl_measure_pieces(percl_engine *engine, percl_piece *pieces, size_t count,
                                  percl_error *error) {
    PERCL_TRY(percl_predict_pieces(engine, pieces, count, visit_row, error));
    bool again = false;
    for (size_t p = 0; p < count; p++) {
        again |= percl_meter_end_pass(pieces[p].receiver);
    }
    return again ? percl_predict_pieces(engine, pieces, count, visit_row, error) : PERCL_OK;
}

const percl_judged_rows *percl_meter_rows(const percl_meter *meter) {
    return &meter->rows;
}

void percl_meter_apply_threshold(percl_meter *meter, float threshold) {
    const size_t positive = meter->rows.positive;
    for (size_t row = 0; threshold > 0 && row < meter->rows.rows; row++) {
        const bool called = meter->rows.scores[2 * row + positive] >= threshold;
        meter->rows.predicted[row] = (double)(called ? positive : 1 - positive);
    }
}

/* A constant target scores 1 if it is met and 0 if not, as in scikit-learn. */
static double r2_of(double squared_error, double spread) {
    return spread > 0 ? 1 - squared_error / spread : squared_error == 0;
}

void percl_meter_read_targets(const percl_meter *meter, double *values) {
    const size_t targets = meter->rows.targets;
    for (size_t j = 0; values && j < targets; j++) {
        const target_sums *sums = &meter->sums[j];
        values[j] = sqrt(sums->squared_error / meter->weight);
        values[targets + j] = sums->absolute_error / meter->weight;
        values[2 * targets + j] = r2_of(sums->squared_error, sums->spread);
    }
}

/* Sets RMSE and R², for the model or for the constant guess, which is each target's mean. */
static void read_squares(const percl_meter *meter, bool guess, percl_metrics *metrics) {
    const size_t targets = meter->rows.targets;
    double squared_error = 0, r2 = 0;
    for (size_t j = 0; j < targets; j++) {
        const double spread = meter->sums[j].spread;
        const double own = guess ? spread : meter->sums[j].squared_error;
        squared_error += own;
        r2 += r2_of(own, spread);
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
    if (meter->ranks.sorted) {
        read_class_ranks(&meter->ranks, meter->weight, both[0], both[1]);
    }
    PERCL_TRY(percl_measure_rows(&meter->rows, metrics, error));
    return guess ? percl_measure_guess(&meter->rows, guess, error) : PERCL_OK;
}
