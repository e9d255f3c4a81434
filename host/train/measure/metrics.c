#include "train/measure/metrics.h"

#include "base/arena.h"

#include <float.h>
#include <math.h>

#define NOT_MEASURED(constant, name, field, ...) .field = NAN,
percl_metrics percl_no_metrics(void) {
    return (percl_metrics){
        .size = sizeof(percl_metrics), .coverage = NAN, PERCL_MEASURES(NOT_MEASURED)};
}

#define VALUE_OF(constant, name, field, ...) [constant] = metrics->field,
double percl_metric(const percl_metrics *metrics, percl_measure measure) {
    const double values[] = {PERCL_MEASURES(VALUE_OF)};
    return values[measure];
}

double percl_cost(const percl_metrics *metrics, percl_measure measure) {
    return percl_metric(metrics, measure) * (percl_measures[measure].higher_is_better ? -1 : 1);
}

static const double *predicted_at(const percl_judged_rows *rows, size_t row) {
    return rows->predicted + (rows->constant ? 0 : row * rows->targets);
}

static const float *scores_at(const percl_judged_rows *rows, size_t row) {
    return rows->scores + (rows->constant ? 0 : row * rows->width);
}

static double total_weight(const percl_judged_rows *rows) {
    double sum = 0;
    for (size_t row = 0; row < rows->rows; row++) {
        sum += rows->weights[row];
    }
    return sum;
}

/* The mean of the values that are defined. */
typedef struct {
    double sum, count;
} mean;

static void include(mean *of, double value) {
    of->sum += isnan(value) ? 0 : value;
    of->count += !isnan(value);
}

static double mean_of(mean of) {
    return of.count > 0 ? of.sum / of.count : NAN;
}

static double share(double part, double rest, double otherwise) {
    return part + rest > 0 ? part / (part + rest) : otherwise;
}

/* The measures of one yes-or-no prediction, from its confusion counts. */
static percl_metrics judge_decision(percl_confusion c) {
    percl_metrics metrics = percl_no_metrics();
    mean recalls = {0};
    include(&recalls, share(c.true_positive, c.false_negative, NAN));
    include(&recalls, share(c.true_negative, c.false_positive, NAN));
    metrics.balanced_accuracy = mean_of(recalls);
    metrics.accuracy =
        share(c.true_positive + c.true_negative, c.false_positive + c.false_negative, NAN);
    metrics.precision = share(c.true_positive, c.false_positive, 0);
    metrics.recall = share(c.true_positive, c.false_negative, 0);
    metrics.f1 = share(2 * c.true_positive, c.false_positive + c.false_negative, 0);
    return metrics;
}

/* One class or label against the rest. With more than two classes no measure needs the true
 * negatives, so they are not counted. */
typedef struct {
    percl_confusion counts;
    bool occurs; /* as a target or as a prediction, at any weight */
} decision;

/* Returns the weight of the rows that are right in every target. */
static double count_decisions(const percl_judged_rows *rows, decision *decisions) {
    double correct = 0;
    for (size_t row = 0; row < rows->rows; row++) {
        const double *actual = rows->actual + row * rows->targets;
        const double *predicted = predicted_at(rows, row);
        const double weight = rows->weights[row];
        bool right = true;
        for (size_t j = 0; j < rows->targets; j++) {
            const bool hit = actual[j] == predicted[j];
            right &= hit;
            if (rows->classes > 2) {
                decision *truth = &decisions[(size_t)*actual];
                decision *called = &decisions[(size_t)*predicted];
                *(hit ? &truth->counts.true_positive : &truth->counts.false_negative) += weight;
                called->counts.false_positive += hit ? 0 : weight;
                truth->occurs = called->occurs = true;
            } else {
                percl_confusion *c = &decisions[j].counts;
                const bool called = predicted[j] == (double)rows->positive;
                *(called ? (hit ? &c->true_positive : &c->false_positive)
                         : (hit ? &c->true_negative : &c->false_negative)) += weight;
                decisions[j].occurs = true;
            }
        }
        correct += right ? weight : 0;
    }
    return correct;
}

static percl_status measure_decisions(const percl_judged_rows *rows, percl_metrics *metrics,
                                      percl_error *error) {
    const size_t count = rows->classes > 2 ? rows->classes : rows->targets;
    PERCL_SCRATCH(scratch);
    decision *decisions = NULL;
    PERCL_TRY_ALLOCATE(&scratch, decisions, count, error);
    metrics->accuracy = count_decisions(rows, decisions) / total_weight(rows);
    mean precision = {0}, recall = {0}, f1 = {0}, balanced = {0};
    for (const decision *d = decisions; d < decisions + count; d++) {
        if (d->occurs) {
            const percl_metrics own = judge_decision(d->counts);
            include(&precision, own.precision);
            include(&recall, own.recall);
            include(&f1, own.f1);
            include(&balanced, rows->classes > 2
                                   ? share(d->counts.true_positive, d->counts.false_negative, NAN)
                                   : own.balanced_accuracy);
        }
    }
    metrics->precision = mean_of(precision);
    metrics->recall = mean_of(recall);
    metrics->f1 = mean_of(f1);
    metrics->balanced_accuracy = mean_of(balanced);
    return PERCL_OK;
}

percl_cut percl_rank_rows(const percl_judged_rows *rows, size_t output, percl_weighed *items) {
    for (size_t row = 0; row < rows->rows; row++) {
        const bool positive = rows->classes ? rows->actual[row] == (double)output
                                            : rows->actual[row * rows->targets + output] > 0;
        const float weight = rows->weights[row];
        items[row] = (percl_weighed){scores_at(rows, row)[output], positive ? weight : -weight};
    }
    if (!rows->constant) {
        percl_sort_weighed(items, rows->rows);
    }
    return percl_first_cut(items, rows->rows);
}

static percl_status measure_ranking(const percl_judged_rows *rows, percl_metrics *metrics,
                                    percl_error *error) {
    PERCL_SCRATCH(scratch);
    percl_weighed *items = NULL;
    PERCL_TRY_ALLOCATE(&scratch, items, 2 * rows->rows, error);
    mean auc = {0}, average_precision = {0};
    for (size_t output = 0; output < rows->width; output++) {
        if (!percl_is_ranked(rows, output)) {
            continue;
        }
        const percl_areas areas = percl_areas_of(percl_rank_rows(rows, output, items));
        include(&auc, areas.auc);
        include(&average_precision, areas.average_precision);
    }
    metrics->auc = mean_of(auc);
    metrics->average_precision = mean_of(average_precision);
    return PERCL_OK;
}

double percl_deviance(double power, double target, double predicted) {
    predicted = fmax(predicted, FLT_MIN);
    if (power == 1) {
        return 2 * (predicted - target + (target > 0 ? target * log(target / predicted) : 0));
    }
    if (power == 2) {
        return 2 * (log(predicted / target) + target / predicted - 1);
    }
    const double up = 2 - power, down = 1 - power;
    return 2 * (pow(target, up) / (up * down) -
                pow(predicted, down) * (target / down - predicted / up));
}

static double exposure_at(const percl_judged_rows *rows, size_t row) {
    return rows->exposures ? rows->exposures[row] : 1;
}

/* The one rate whose predictions have the least deviance. Without exposures it is the mean. */
static double best_rate(const percl_judged_rows *rows, size_t target) {
    double sum = 0, total = 0;
    for (size_t row = 0; row < rows->rows; row++) {
        const double exposure = exposure_at(rows, row);
        const double weight = rows->weights[row] * percl_exposure_weight(exposure, rows->power);
        sum += weight * rows->actual[row * rows->targets + target] / exposure;
        total += weight;
    }
    return sum / total;
}

/* As in scikit-learn, there is none if a target is negative, or is 0 under gamma's. */
static double mean_deviance(const percl_judged_rows *rows) {
    double sum = 0;
    for (size_t j = 0; j < rows->targets; j++) {
        const double rate = rows->constant ? best_rate(rows, j) : 0;
        for (size_t row = 0, at = j; row < rows->rows; row++, at += rows->targets) {
            const double predicted =
                rows->constant ? rate * exposure_at(rows, row) : rows->predicted[at];
            sum +=
                rows->weights[row] *
                (rows->actual[at] < 0 ? NAN
                                      : percl_deviance(rows->power, rows->actual[at], predicted));
        }
    }
    return isfinite(sum) ? sum / (total_weight(rows) * (double)rows->targets) : NAN;
}

static void measure_values(const percl_judged_rows *rows, percl_metrics *metrics) {
    const size_t levels = rows->scores ? rows->quantiles.count : 0;
    double absolute = 0, pinball = 0, covered = 0;
    for (size_t row = 0; row < rows->rows; row++) {
        const double *actual = rows->actual + row * rows->targets;
        const double weight = rows->weights[row];
        for (size_t j = 0; j < rows->targets; j++) {
            absolute += weight * fabs(predicted_at(rows, row)[j] - actual[j]);
        }
        const double near = *actual - rows->origin;
        for (size_t q = 0; q < levels; q++) {
            const double miss = scores_at(rows, row)[q] - near;
            pinball += weight * miss * ((miss > 0) - rows->quantiles.levels[q]);
        }
        if (levels && near >= *scores_at(rows, row) && near <= scores_at(rows, row)[levels - 1]) {
            covered += weight;
        }
    }
    const double weight = total_weight(rows);
    metrics->mae = absolute / (weight * (double)rows->targets);
    metrics->deviance = rows->power > 0 ? mean_deviance(rows) : NAN;
    metrics->pinball_loss = levels ? pinball / (weight * (double)levels) : NAN;
    metrics->coverage = levels > 1 ? covered / weight : NAN;
}

percl_status percl_measure_rows(const percl_judged_rows *rows, percl_metrics *metrics,
                                percl_error *error) {
    if (rows->task == PERCL_TASK_REGRESSION) {
        measure_values(rows, metrics);
        return PERCL_OK;
    }
    PERCL_TRY(measure_decisions(rows, metrics, error));
    return rows->scores ? measure_ranking(rows, metrics, error) : PERCL_OK;
}

/* Sorting takes float32 values. If that would round any of a target's values, this returns the one
 * nearest to 0, to be subtracted from all of them first. Otherwise it returns 0. */
static double common_part(const percl_judged_rows *rows, size_t target) {
    double least = INFINITY;
    bool rounds = false;
    for (size_t row = 0; row < rows->rows; row++) {
        const double value = rows->actual[row * rows->targets + target];
        least = fabs(value) < fabs(least) ? value : least;
        rounds |= value != (float)value;
    }
    return rounds ? least : 0;
}

/* Guesses each target's median, and its quantiles if the model predicts those. */
static percl_status guess_values(percl_judged_rows *guess, percl_error *error) {
    PERCL_SCRATCH(scratch);
    percl_weighed *items = NULL;
    PERCL_TRY_ALLOCATE(&scratch, items, 2 * guess->rows, error);
    for (size_t j = 0; j < guess->targets; j++) {
        guess->origin = common_part(guess, j);
        for (size_t row = 0; row < guess->rows; row++) {
            items[row] =
                (percl_weighed){(float)(guess->actual[row * guess->targets + j] - guess->origin),
                                guess->weights[row]};
        }
        percl_sort_weighed(items, guess->rows);
        guess->predicted[j] = guess->origin + percl_weighed_quantile(items, guess->rows, 0.5);
    }
    for (size_t q = 0; q < guess->quantiles.count; q++) {
        guess->scores[q] = percl_weighed_quantile(items, guess->rows, guess->quantiles.levels[q]);
    }
    return PERCL_OK;
}

static double entropy_term(double p) {
    return p > 0 ? -p * log(p) : 0;
}

/* Gives each class or label its share of the rows' weight, and predicts the likelier answer. */
static percl_status guess_shares(percl_judged_rows *guess, double *log_loss, percl_error *error) {
    PERCL_SCRATCH(scratch);
    double *sums = NULL;
    PERCL_TRY_ALLOCATE(&scratch, sums, guess->width, error);
    for (size_t row = 0; row < guess->rows; row++) {
        for (size_t j = 0; j < guess->targets; j++) {
            const double actual = guess->actual[row * guess->targets + j];
            sums[guess->classes ? (size_t)actual : j] +=
                guess->classes || actual > 0 ? guess->weights[row] : 0;
        }
    }
    const double weight = total_weight(guess);
    *log_loss = weight > 0 ? 0 : NAN;
    /* Where two classes tie, the guess is the negative one. */
    *guess->predicted = guess->positive == 0;
    for (size_t j = 0; j < guess->width; j++) {
        const double p = sums[j] / weight;
        guess->scores[j] = weight > 0 ? (float)p : 0;
        if (guess->classes) {
            *log_loss += entropy_term(p);
            *guess->predicted =
                sums[j] > sums[(size_t)*guess->predicted] ? (double)j : *guess->predicted;
        } else {
            *log_loss += (entropy_term(p) + entropy_term(1 - p)) / (double)guess->width;
            guess->predicted[j] = p > 0.5;
        }
    }
    return PERCL_OK;
}

percl_status percl_measure_guess(const percl_judged_rows *rows, percl_metrics *metrics,
                                 percl_error *error) {
    PERCL_SCRATCH(scratch);
    double *values = NULL;
    PERCL_TRY_ALLOCATE(&scratch, values, rows->targets + rows->width, error);
    percl_judged_rows guess = *rows;
    guess.constant = true;
    guess.predicted = values;
    guess.scores = (float *)(values + rows->targets);
    PERCL_TRY(rows->task == PERCL_TASK_REGRESSION
                  ? guess_values(&guess, error)
                  : guess_shares(&guess, &metrics->log_loss, error));
    guess.scores = rows->scores ? guess.scores : NULL;
    return percl_measure_rows(&guess, metrics, error);
}

percl_status percl_best_threshold(const percl_judged_rows *rows, percl_measure measure,
                                  float *threshold, percl_error *error) {
    PERCL_SCRATCH(scratch);
    percl_weighed *items = NULL;
    PERCL_TRY_ALLOCATE(&scratch, items, 2 * rows->rows, error);
    percl_cut cut = percl_rank_rows(rows, rows->positive, items);
    double best = -INFINITY;
    *threshold = 0.5F;
    for (bool more = cut.positives > 0 && cut.negatives > 0; more; more = percl_next_cut(&cut)) {
        /* Halfway between two scores, so that another device's rounding decides alike. */
        const float low = cut.below > 0 ? items[cut.below - 1].value : 0;
        const float high = cut.below < rows->rows ? items[cut.below].value : 1;
        const float middle = (low + high) / 2, between = middle > low ? middle : high;
        const percl_metrics metrics = judge_decision(cut.counts);
        if (between > low && percl_metric(&metrics, measure) > best) {
            best = percl_metric(&metrics, measure);
            *threshold = between;
        }
    }
    return PERCL_OK;
}
