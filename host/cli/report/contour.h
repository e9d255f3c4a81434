/* The outline of the region where a sampled function is positive, by marching squares. */
#ifndef PERCL_REPORT_CONTOUR_H
#define PERCL_REPORT_CONTOUR_H

#include "cli/present/chart.h"

enum { PERCL_GRID = 128 };

/* `field` is [PERCL_GRID, PERCL_GRID], y by x, and spans the chart's linear axes from low to high.
 * Writes closed loops as SVG path data, to be filled by the even-odd rule. */
void percl_write_contour(const percl_chart *chart, const float *field);

#endif
