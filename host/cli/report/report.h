/* --report: one self-contained page, with inline SVG and no script. */
#ifndef PERCL_CLI_REPORT_REPORT_H
#define PERCL_CLI_REPORT_REPORT_H

#include "training.h"

percl_status percl_report_training(const percl_training *training, const char *path);

/* The figures of that page. Each writes nothing where it does not apply. */
percl_status percl_report_curves(FILE *out, const percl_training *training);
percl_status percl_report_sizes(FILE *out, const percl_training *training);
percl_status percl_report_boundaries(FILE *out, const percl_training *training);
/* A confusion matrix, or predicted against actual. */
percl_status percl_report_errors(FILE *out, const percl_training *training);

static inline double percl_hidden_units(const percl_result *result) {
    double units = 0;
    for (size_t i = 0; i < result->hidden_layers; i++) {
        units += result->hidden[i];
    }
    return units;
}

/* The row behind one of `points` points: one from each equal stretch of the rows, at a place that
 * varies, so that a file whose classes take turns does not show just one of them. */
static inline size_t percl_sampled_row(size_t point, size_t points, size_t rows) {
    const size_t first = point * rows / points;
    return first + (point * 2654435761U >> 16) % ((point + 1) * rows / points - first);
}

#endif
