/* One row's prediction, worked out in float64 from the last z of an ensemble's members.
 *
 * Exported headers are made of this file and prediction.c, so both follow the rules at the top of
 * serve/export/c_source.c. */
#ifndef PERCL_SERVE_PREDICTION_H
#define PERCL_SERVE_PREDICTION_H

#include "backend/graph/head.h"
#include "data/encode/feature.h"

typedef struct {
    percl_head head;
    size_t members;
    const float *z;  /* [outputs] of the first member */
    size_t stride;   /* from one member's z to the next's */
    double *mean;    /* [outputs]: the probabilities, or the values before they are rescaled */
    double *scratch; /* [the larger of outputs and members] */
    const double *weights; /* [members], or NULL for the plain mean */
} percl_prediction;

/* The mean is the sum of each member's value times its weight, divided by the total. A plain mean
 * has weights of 1, so that it rounds only in that division. */
static inline double percl_member_weight(const percl_prediction *prediction, size_t member) {
    return prediction->weights ? prediction->weights[member] : 1;
}

static inline double percl_total_weight(const percl_prediction *prediction) {
    return prediction->weights ? 1 : (double)prediction->members;
}

static inline bool percl_head_has_classes(const percl_head *head) {
    return head->second_class || head->distribution != PERCL_NO_DISTRIBUTION;
}

/* Sets `mean`, which the other functions read. */
void percl_prediction_average(percl_prediction *prediction);

float percl_prediction_probability(const percl_prediction *prediction, size_t index);
size_t percl_prediction_class(const percl_prediction *prediction);
bool percl_prediction_says_yes(const percl_prediction *prediction, size_t output);

/* What percl_predict writes: one of the row's [targets], and one of its [percl_head_scores]. */
double percl_prediction_answer(const percl_prediction *prediction, const percl_target *targets,
                               size_t target);
double percl_prediction_score(const percl_prediction *prediction, const percl_target *targets,
                              size_t index);

/* A model with an exposure answers with a rate, which this makes a prediction. */
static inline double percl_expose(double answer, double exposure) {
    return exposure == 1 ? answer : (double)(float)(answer * exposure);
}

/* Gets one row with its averaged prediction, which lasts only for the call. */
typedef percl_status (*percl_visitor)(void *context, size_t row, percl_prediction *prediction,
                                      percl_error *error);

#endif
