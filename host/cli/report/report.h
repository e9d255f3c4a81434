/* What the sections of a job's report draw on. */
#ifndef PERCL_REPORT_REPORT_H
#define PERCL_REPORT_REPORT_H

#include "base/error.h"
#include "cli/present/chart.h"
#include "cli/present/results.h"
#include "train/measure/evaluation.h"

typedef struct {
    FILE *out;
    percl_trained trained;
    percl_device *device;
    percl_evaluation *evaluation;  /* of the best model, on the most independent rows there are */
    const percl_judged_rows *rows; /* the evaluation's */
    char source[128];              /* "the 200 test rows" */
    percl_error *error;
} percl_report;

/* Frees the table. */
static inline percl_status percl_report_table(const percl_report *report, percl_table *table) {
    return percl_html_table(report->out, table) ? PERCL_OK : PERCL_OUT_OF_MEMORY(report->error);
}

#endif
