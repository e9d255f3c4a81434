/* The sections of a job's HTML report, and what they are made from. */
#ifndef PERCL_REPORT_REPORT_H
#define PERCL_REPORT_REPORT_H

#include "base/error.h"
#include "cli/present/html.h"
#include "cli/present/results.h"
#include "train/measure/evaluation.h"

typedef struct {
    double units; /* in all hidden layers */
    size_t rank;
} percl_sized_model;

typedef struct {
    percl_page *page;
    FILE *out; /* the page's */
    percl_trained trained;
    percl_device *device;
    percl_evaluation *evaluation;  /* of the best model, on the most independent rows there are */
    const percl_judged_rows *rows; /* the evaluation's */
    char source[128];              /* "the 200 test rows" */
    size_t finished;               /* how many models did not diverge; they have the first ranks */
    percl_sized_model *by_size;    /* those models, from the smallest, and by rank within a size */
    percl_error *error;
} percl_report;

/* Each writes its sections, or nothing if they do not apply to the job. */

/* predictions.c: the best model's predictions against the truth. */
void percl_report_probabilities(const percl_report *report);
void percl_report_confusion(const percl_report *report);
void percl_report_residuals(const percl_report *report);
void percl_report_lift(const percl_report *report);
/* effects.c, after the columns have been ranked by their importance */
percl_status percl_report_effects(const percl_report *report);
/* boundaries.c */
percl_status percl_report_boundaries(const percl_report *report);
/* training.c: the score against the hidden size, and the loss against the epoch. */
void percl_report_sizes(const percl_report *report);
void percl_report_curves(const percl_report *report);

#endif
