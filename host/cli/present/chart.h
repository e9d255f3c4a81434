/* SVG charts: two labelled axes, and lines between them. */
#ifndef PERCL_PRESENT_CHART_H
#define PERCL_PRESENT_CHART_H

#include "cli/present/page.h"

typedef struct {
    const char *label;
    bool logarithmic;
    bool whole; /* whether ticks are whole numbers */
    bool has_values;
    double low, high;
} percl_chart_axis;

/* Widens the axis to hold a value, if that is finite. */
void percl_axis_include(percl_chart_axis *axis, double value);
/* Makes the axis logarithmic if its values are positive and `ratio` or more apart, and adds a
 * margin at both ends. Call it once, after the last value. */
void percl_axis_settle(percl_chart_axis *axis, double ratio);

typedef struct {
    FILE *out;
    percl_chart_axis x, y;
    double width, height; /* of the whole picture, in pixels */
    bool plain;           /* no grid lines */
} percl_chart;

enum { PERCL_CHART_WIDTH = 504, PERCL_CHART_HEIGHT = 310 };

/* From a value to its pixel. */
double percl_chart_x(const percl_chart *chart, double value);
double percl_chart_y(const percl_chart *chart, double value);

void percl_chart_begin(const percl_chart *chart);
void percl_chart_end(const percl_chart *chart);

/* A line is drawn point by point, from left to right. Of the points that fall in one pixel column
 * it keeps the highest and the lowest, so its size is bounded and its spikes survive. */
typedef struct {
    const percl_chart *chart;
    size_t drawn, held;
    double x, first, top, bottom;
} percl_line;

percl_line percl_line_begin(const percl_chart *chart, const char *colour, double width,
                            bool dashed);
void percl_line_to(percl_line *line, double x, double y);
void percl_line_end(percl_line *line);

#endif
