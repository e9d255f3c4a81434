/* One self-contained HTML page, with tables and SVG charts. */
#ifndef PERCL_PRESENT_HTML_H
#define PERCL_PRESENT_HTML_H

#include "cli/present/table.h"

/* page.c: the page, its text and its tables. */

typedef struct {
    FILE *out; /* writes to `text` */
    char *text;
    size_t size;
    bool failed; /* memory ran out */
} percl_page;

/* Starts a zeroed page, whose heading is `kind` and `subject`. Returns false if memory ran out. */
bool percl_page_begin(percl_page *page, const char *kind, const char *subject);
/* Gives the page for the caller to free, or NULL if memory ran out at any point. */
char *percl_page_end(percl_page *page);

/* Writes text escaped, for an element or an attribute. A text of more than `most` characters loses
 * its middle. East Asian characters count double. */
void percl_html_text(FILE *out, const char *text, size_t most);
/* Writes the table, and frees it. */
void percl_html_table(percl_page *page, percl_table table);

/* chart.c: charts with two labelled axes. To draw one, include every value in its axes, settle
 * them, begin the chart, draw lines and marks, end it, and add a legend. */

typedef struct {
    const char *label;
    bool logarithmic;
    bool whole; /* whether ticks are whole numbers */
    bool has_values;
    double low, high;
} percl_chart_axis;

typedef struct {
    FILE *out;
    percl_chart_axis x, y;
    double width, height; /* of the whole picture, in pixels */
    bool plain;           /* no grid lines */
} percl_chart;

/* Makes a chart of the usual size, whose x axis counts something. */
percl_chart percl_chart_over(FILE *out, const char *x_label, const char *y_label);
enum { PERCL_CHART_WIDTH = 504 };

/* Widens the axis to hold a value, if that is finite. */
void percl_axis_include(percl_chart_axis *axis, double value);
/* Makes the axis logarithmic if its values are positive and a factor of `ratio` or more apart, and
 * adds a margin at both ends. Call it once, after the last value. */
void percl_axis_settle(percl_chart_axis *axis, double ratio);

/* These turn a value into its pixel. */
double percl_chart_x(const percl_chart *chart, double value);
double percl_chart_y(const percl_chart *chart, double value);

void percl_chart_begin(const percl_chart *chart);
void percl_chart_end(const percl_chart *chart);

/* Colours that stay apart under the common kinds of colour blindness. They repeat after
 * PERCL_COLOURS. */
enum { PERCL_COLOURS = 7 };
const char *percl_colour(size_t index);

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

/* Draws a thin dashed line between two points, for the reader to compare the data with. */
void percl_chart_guide(const percl_chart *chart, double x0, double y0, double x1, double y1);

/* Marks are drawn in series. A series' index gives its shape and its colour, which together tell 35
 * series apart. */
void percl_marks_begin(FILE *out, size_t series);
void percl_mark(const percl_chart *chart, size_t series, double x, double y);
void percl_marks_end(FILE *out);

/* A legend has entries for lines, guides and marks. Ending it also ends the chart's section. */
void percl_legend_begin(FILE *out);
void percl_key_line(FILE *out, const char *colour, bool dashed, const char *text);
void percl_key_guide(FILE *out, const char *text);
void percl_key_mark(FILE *out, size_t series, const char *text);
void percl_legend_end(FILE *out);

#endif
