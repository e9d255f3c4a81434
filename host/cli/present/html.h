/* One self-contained HTML page, with tables and SVG charts. */
#ifndef PERCL_PRESENT_HTML_H
#define PERCL_PRESENT_HTML_H

#include "base/os/memory_stream.h"
#include "cli/present/table.h"

/* page.c: the page, its text and its tables. */

typedef struct {
    percl_memory_stream stream;
    bool failed; /* memory ran out */
} percl_page;

/* Starts a zeroed page, whose heading is `kind` and `subject`. Returns false if memory ran out. */
bool percl_page_begin(percl_page *page, const char *kind, const char *subject);
/* Gives the page for the caller to free, or NULL if memory ran out at any point. */
char *percl_page_end(percl_page *page);

/* Writes `markup`, with the text in place of its one %s. The text is escaped, for an element or an
 * attribute. One of more than `most` characters loses its middle. East Asian characters count
 * double. */
void percl_html(FILE *out, const char *markup, const char *text, size_t most);
/* Writes the table, and frees it. */
void percl_html_table(percl_page *page, percl_table table);

/* chart.c: charts with two labelled axes. To make one, add each series and then its points, and
 * write the chart. Its axes and its legend follow from the series. */

typedef struct {
    const char *label;
    bool whole; /* whether ticks are whole numbers */
    /* The axis is logarithmic if its values are positive and this factor or more apart. 0 means
     * never. */
    double log_ratio;
    bool logarithmic, has_values;
    double low, high;
} percl_chart_axis;

typedef struct {
    double x, y;
} percl_point;

/* Colours that stay apart under the common kinds of colour blindness. They repeat after
 * PERCL_COLOURS. */
enum { PERCL_COLOURS = 7 };
const char *percl_colour(size_t index);

/* Points that are joined by a line from left to right, or marked, or both. */
typedef struct {
    const char *name;   /* in the legend, or NULL; it must last until the chart is written */
    size_t style;       /* gives the colour and the marks' shape, which tell 35 series apart */
    const char *colour; /* of the line, if not the style's */
    double width;       /* of the line; 0 if there is none */
    bool dashed;
    enum { PERCL_NO_MARKS, PERCL_MARKS, PERCL_FAINT_MARKS, PERCL_DOTS } marks;
    size_t first, count; /* among the chart's points; the chart sets these */
} percl_series;

#define PERCL_LINE_WIDTH 1.8

/* A thin dashed line, for the reader to compare the data with. */
static inline percl_series percl_guide(const char *name) {
    return (percl_series){name, .colour = "#555e69", .width = 1, .dashed = true};
}

typedef struct {
    percl_page *page;
    percl_chart_axis x, y;
    double width, height; /* of the whole picture, in pixels */
    bool plain;           /* no grid lines */
    bool square;          /* both axes have the same range */
    bool first_on_top;    /* the series are drawn from the last to the first */
    const char *footnote; /* markup that follows the legend, or NULL */

    percl_series *series;
    percl_point *points;
    size_t series_count, series_room, point_count, point_room;
} percl_chart;

enum { PERCL_CHART_WIDTH = 504 };
/* Makes a chart of the usual size, whose x axis counts something. */
percl_chart percl_chart_over(percl_page *page, const char *x_label, double x_log_ratio,
                             const char *y_label, double y_log_ratio);

void percl_chart_series(percl_chart *chart, percl_series series);
/* Adds a point to the latest series, if it is finite. The axes widen to hold it. */
void percl_chart_point(percl_chart *chart, double x, double y);
/* Adds a series of two points, which do not widen the axes. An infinite coordinate stands for the
 * end of its axis. */
void percl_chart_line(percl_chart *chart, percl_series series, percl_point from, percl_point to);
/* Widens the axes to hold these values, where they are finite. */
void percl_chart_include(percl_chart *chart, double x, double y);
/* Writes the chart and its legend, frees it, and ends the section that the caller has begun. */
void percl_chart_write(percl_chart *chart);

/* These are the steps of percl_chart_write, for a caller that draws something of its own. */

/* Chooses each axis's scale, and adds a margin at both ends. Call it once, after the last value. */
void percl_chart_settle(percl_chart *chart);
void percl_chart_begin(const percl_chart *chart);
void percl_chart_draw(const percl_chart *chart);
void percl_chart_end(const percl_chart *chart);
/* Writes the entries of the legend. */
void percl_chart_keys(const percl_chart *chart);
void percl_chart_free(percl_chart *chart);

/* Turns a point into its pixel. */
percl_point percl_chart_pixel(const percl_chart *chart, percl_point point);

#endif
