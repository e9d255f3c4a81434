/* SVG charts: axes and their ticks, lines, marks and legends. */
#include "cli/present/html.h"

#include "base/sizes.h"

#include <math.h>
#include <string.h>

enum { LEFT = 62, SMALL_LEFT = 44, RIGHT = 8, TOP = 6, BOTTOM = 38, MOST_TICKS = 32 };
enum { TICK_DIGITS = 4, KEY_CHARACTERS = 48, SHAPES = 5 };

percl_chart percl_chart_over(percl_page *page, const char *x_label, double x_log_ratio,
                             const char *y_label, double y_log_ratio) {
    return (percl_chart){page,
                         {x_label, .whole = true, .log_ratio = x_log_ratio},
                         {y_label, .log_ratio = y_log_ratio},
                         .width = PERCL_CHART_WIDTH,
                         .height = 310};
}

static void widen(percl_chart_axis *axis, double value) {
    if (isfinite(value)) {
        axis->low = axis->has_values ? fmin(axis->low, value) : value;
        axis->high = axis->has_values ? fmax(axis->high, value) : value;
        axis->has_values = true;
    }
}

void percl_chart_include(percl_chart *chart, double x, double y) {
    widen(&chart->x, x);
    widen(&chart->y, y);
    if (chart->square) {
        widen(&chart->x, y);
        widen(&chart->y, x);
    }
}

void percl_chart_series(percl_chart *chart, percl_series series) {
    chart->page->failed |=
        !PERCL_RESERVE(chart->series, chart->series_room, chart->series_count + 1);
    if (!chart->page->failed) {
        series.first = chart->point_count;
        chart->series[chart->series_count++] = series;
    }
}

static void add_point(percl_chart *chart, percl_point point) {
    chart->page->failed |= !PERCL_RESERVE(chart->points, chart->point_room, chart->point_count + 1);
    if (!chart->page->failed) {
        chart->points[chart->point_count++] = point;
        chart->series[chart->series_count - 1].count++;
    }
}

void percl_chart_point(percl_chart *chart, double x, double y) {
    if (isfinite(x) && isfinite(y)) {
        percl_chart_include(chart, x, y);
        add_point(chart, (percl_point){x, y});
    }
}

void percl_chart_line(percl_chart *chart, percl_series series, percl_point from, percl_point to) {
    percl_chart_series(chart, series);
    add_point(chart, from);
    add_point(chart, to);
}

static void settle(percl_chart_axis *axis) {
    const double margin = 0.04;
    axis->logarithmic =
        axis->log_ratio > 0 && axis->low > 0 && axis->high >= axis->log_ratio * axis->low;
    if (axis->logarithmic) {
        const double factor = pow(axis->high / axis->low, margin);
        axis->low /= factor;
        axis->high *= factor;
        return;
    }
    double room = margin * (axis->high - axis->low);
    if (room <= 1e-9 * fabs(axis->high)) {
        room = axis->whole || axis->high == 0 ? 1 : margin * fabs(axis->high);
    }
    axis->low -= room;
    axis->high += room;
}

void percl_chart_settle(percl_chart *chart) {
    settle(&chart->x);
    settle(&chart->y);
}

static double fraction_of(const percl_chart_axis *axis, double value) {
    const double fraction = axis->logarithmic ? log(value / axis->low) / log(axis->high / axis->low)
                                              : (value - axis->low) / (axis->high - axis->low);
    return fmin(fmax(fraction, 0), 1);
}

static double left_of(const percl_chart *chart) {
    return chart->width < 300 ? SMALL_LEFT : LEFT;
}

percl_point percl_chart_pixel(const percl_chart *chart, percl_point point) {
    const double left = left_of(chart);
    return (percl_point){left + (chart->width - left - RIGHT) * fraction_of(&chart->x, point.x),
                         TOP + (chart->height - TOP - BOTTOM) *
                                   (1 - fraction_of(&chart->y, point.y))};
}

/* The step between ticks is 1, 2 or 5 times a power of ten, and gives at most `most` intervals. */
static size_t linear_ticks(const percl_chart_axis *axis, double most, double *ticks) {
    const double least_step = fmax((axis->high - axis->low) / most, axis->whole ? 1 : 0);
    const double power = pow(10, floor(log10(least_step)));
    const double leading = least_step / power;
    const double step = power * (leading <= 1 ? 1 : leading <= 2 ? 2 : leading <= 5 ? 5 : 10);
    const double first = ceil(axis->low / step);
    size_t count = 0;
    while (count < MOST_TICKS && (first + (double)count) * step <= axis->high) {
        ticks[count] = (first + (double)count) * step + 0.0; /* never -0 */
        count++;
    }
    return count;
}

static size_t logarithmic_ticks(const percl_chart_axis *axis, double most, double *ticks) {
    const double leading[] = {1, 2, 5};
    const double decades = log10(axis->high / axis->low);
    const size_t per_decade = 3 * decades <= most + 2 ? 3 : 1;
    const int stride = (int)ceil(decades / most);
    size_t count = 0;
    for (int power = (int)floor(log10(axis->low)); pow(10, power) <= axis->high; power += stride) {
        for (size_t i = 0; i < per_decade && count < MOST_TICKS; i++) {
            const double tick = leading[i] * pow(10, power);
            if (tick >= axis->low && tick <= axis->high) {
                ticks[count++] = tick;
            }
        }
    }
    return count;
}

/* An axis's ticks. Their texts show (value - origin) / unit. */
typedef struct {
    size_t count;
    double at[MOST_TICKS];
    char texts[MOST_TICKS][24];
    double origin, unit;
} scale;

/* Large round numbers are shortened to 20k or 1.5M. Returns whether every text is short. */
static bool name_ticks(const percl_chart_axis *axis, scale *ticks) {
    const double span = (axis->high - axis->low) / ticks->unit;
    const double grain = pow(10, floor(log10(span)) - 3);
    bool fit = true;
    for (size_t i = 0; i < ticks->count; i++) {
        double value = (ticks->at[i] - ticks->origin) / ticks->unit;
        value = axis->logarithmic ? value : round(value / grain) * grain + 0.0; /* never -0 */
        const double size = axis->logarithmic ? value : span;
        const int thousands = size >= 1e12 ? 0 : (size >= 1e4) + (size >= 1e6) + (size >= 1e9);
        char *text = ticks->texts[i];
        snprintf(text, sizeof ticks->texts[i], "%.12g%s", value / pow(1000, thousands),
                 (const char *[]){"", "k", "M", "G"}[value == 0 ? 0 : thousands]);
        const size_t narrow = (size_t)(value < 0) + (strchr(text, '.') != NULL);
        fit &= strlen(text) - narrow <= TICK_DIGITS && !strchr(text, 'e');
    }
    return fit;
}

/* If the ticks' texts are too long to stand side by side, they are shown as offsets from an origin,
 * and then if need be in a larger unit. The axis's label names both. */
static scale scale_of(const percl_chart_axis *axis, double most) {
    scale ticks = {.unit = 1};
    ticks.count = (axis->logarithmic ? logarithmic_ticks : linear_ticks)(axis, most, ticks.at);
    if (name_ticks(axis, &ticks) || axis->logarithmic) {
        return ticks;
    }
    const double span = axis->high - axis->low, power = pow(10, floor(log10(span)));
    if (fabs(axis->low) > 100 * span) {
        ticks.origin = round((axis->low + span / 2) / (10 * power)) * 10 * power;
    }
    if (!name_ticks(axis, &ticks)) {
        ticks.unit = power;
        name_ticks(axis, &ticks);
    }
    return ticks;
}

static void write_label(FILE *out, const percl_chart_axis *axis, const scale *ticks,
                        double pixels) {
    percl_phrase note = {""};
    if (axis->logarithmic) {
        percl_append(&note, " (log scale)");
    }
    if (ticks->origin != 0) {
        percl_append(&note, " %c %.12g", ticks->origin > 0 ? '-' : '+', fabs(ticks->origin));
    }
    if (ticks->unit != 1) {
        percl_append(&note, " (unit %g)", ticks->unit);
    }
    percl_html(out, "%s", axis->label, (size_t)fmax(pixels / 7 - (double)strlen(note.text), 6));
    fputs(note.text, out);
}

static void draw_ticks(const percl_chart *chart, const scale *across, const scale *up) {
    FILE *out = chart->page->stream.out;
    const double left = left_of(chart);
    const double bottom = chart->height - BOTTOM;
    const char *stroke = chart->plain ? "frame" : "grid";
    for (size_t i = 0; i < across->count; i++) {
        const double x = percl_chart_pixel(chart, (percl_point){.x = across->at[i]}).x;
        fprintf(out, "<path class=\"%s\" d=\"M%.1f %.0fV%.0f\"/>", stroke, x, bottom + 3,
                chart->plain ? bottom : TOP);
        fprintf(out, "<text x=\"%.1f\" y=\"%.0f\" text-anchor=\"middle\">%s</text>", x, bottom + 16,
                across->texts[i]);
    }
    for (size_t i = 0; i < up->count; i++) {
        const double y = percl_chart_pixel(chart, (percl_point){.y = up->at[i]}).y;
        fprintf(out, "<path class=\"%s\" d=\"M%.0f %.1fH%.0f\"/>", stroke, left - 3, y,
                chart->plain ? left : chart->width - RIGHT);
        fprintf(out, "<text x=\"%.0f\" y=\"%.1f\" text-anchor=\"end\">%s</text>", left - 6,
                fmax(y + 4, 2 * TOP), up->texts[i]);
    }
}

void percl_chart_begin(const percl_chart *chart) {
    FILE *out = chart->page->stream.out;
    const double width = chart->width - left_of(chart) - RIGHT;
    const double height = chart->height - TOP - BOTTOM;
    const scale across = scale_of(&chart->x, chart->width / 52);
    const scale up = scale_of(&chart->y, chart->height / 40);
    fprintf(out,
            "<svg width=\"%.0f\" height=\"%.0f\" viewBox=\"0 0 %.0f %.0f\" role=\"img\" "
            "aria-label=\"",
            chart->width, chart->height, chart->width, chart->height);
    write_label(out, &chart->y, &up, height);
    fputs(" against ", out);
    write_label(out, &chart->x, &across, width);
    fputs("\">\n", out);
    draw_ticks(chart, &across, &up);
    fprintf(out, "\n<text x=\"%.0f\" y=\"%.0f\" text-anchor=\"middle\">",
            left_of(chart) + width / 2, chart->height - 5);
    write_label(out, &chart->x, &across, width);
    fprintf(out,
            "</text><text transform=\"translate(11 %.0f) rotate(-90)\" text-anchor=\"middle\">",
            TOP + height / 2);
    write_label(out, &chart->y, &up, height);
    fputs("</text>\n", out);
}

void percl_chart_end(const percl_chart *chart) {
    fprintf(chart->page->stream.out,
            "<path class=\"frame\" d=\"M%.0f %dH%.0fV%.0fH%.0fz\"/></svg>\n", left_of(chart), TOP,
            chart->width - RIGHT, chart->height - BOTTOM, left_of(chart));
}

const char *percl_colour(size_t index) {
    /* Okabe and Ito's palette, without the yellow that is lost on white. */
    static const char *const colours[PERCL_COLOURS] = {"#0072b2", "#e69f00", "#009e73", "#cc79a7",
                                                       "#56b4e9", "#d55e00", "#333333"};
    return colours[index % PERCL_COLOURS];
}

static const char *colour_of(const percl_series *series) {
    return series->colour ? series->colour : percl_colour(series->style);
}

/* Of the points that fall in one pixel column, a line keeps the highest and the lowest, so its size
 * is bounded and its spikes survive. */
static void draw_line(const percl_chart *chart, const percl_series *series,
                      const percl_point *points) {
    FILE *out = chart->page->stream.out;
    fprintf(out, "<path class=\"line\" stroke=\"%s\" stroke-width=\"%g\"%s d=\"", colour_of(series),
            series->width, series->dashed ? " stroke-dasharray=\"5 4\"" : "");
    for (size_t i = 0, next = 0; i < series->count; i = next) {
        const percl_point first = percl_chart_pixel(chart, points[i]);
        double top = first.y, bottom = first.y;
        while (++next < series->count && percl_chart_pixel(chart, points[next]).x - first.x < 1) {
            top = fmin(top, percl_chart_pixel(chart, points[next]).y);
            bottom = fmax(bottom, percl_chart_pixel(chart, points[next]).y);
        }
        const bool top_first = first.y - top < bottom - first.y;
        /* The empty first stroke makes a lone point visible. */
        fprintf(out, i ? "L%.1f %.1f" : "M%.1f %.1fh0", first.x, top_first ? top : bottom);
        if (bottom - top >= 0.1) {
            fprintf(out, "V%.1f", top_first ? bottom : top);
        }
    }
    fputs("\"/>\n", out);
}

/* The points are pixels already if `chart` is NULL. */
static void draw_marks(FILE *out, const percl_chart *chart, const percl_series *series,
                       const percl_point *points) {
    static const char *const shapes[SHAPES] = {
        "m-2.7 0a2.7 2.7 0 1 1 5.4 0a2.7 2.7 0 1 1-5.4 0", "m0-3.7l3.4 6h-6.8z",
        "m-2.5-2.5h5v5h-5z", "m0-3.5l3.5 3.5-3.5 3.5-3.5-3.5z", "m0 3.7l-3.4-6h6.8z"};
    fprintf(out, "<path fill=\"%s\" stroke=\"#fff\" stroke-width=\".5\"%s d=\"", colour_of(series),
            series->marks == PERCL_FAINT_MARKS ? " opacity=\"0.3\"" : "");
    for (size_t i = 0; i < series->count; i++) {
        const percl_point at = chart ? percl_chart_pixel(chart, points[i]) : points[i];
        fprintf(out, "M%.1f %.1f%s", at.x, at.y, shapes[series->style % SHAPES]);
    }
    fputs("\"/>\n", out);
}

/* Dots are translucent, so they are darker where many overlap. */
static void draw_dots(const percl_chart *chart, const percl_series *series,
                      const percl_point *points) {
    FILE *out = chart->page->stream.out;
    fprintf(out, "<g fill=\"%s\" fill-opacity=\"%g\">", colour_of(series),
            series->count > 500 ? 0.35 : 0.6);
    for (size_t i = 0; i < series->count; i++) {
        const percl_point at = percl_chart_pixel(chart, points[i]);
        fprintf(out, "<circle cx=\"%.0f\" cy=\"%.0f\" r=\"2.2\"/>", at.x, at.y);
    }
    fputs("</g>\n", out);
}

void percl_chart_draw(const percl_chart *chart) {
    for (size_t i = 0; i < chart->series_count; i++) {
        const percl_series *series =
            &chart->series[chart->first_on_top ? chart->series_count - 1 - i : i];
        const percl_point *points = series->count ? &chart->points[series->first] : NULL;
        if (series->width > 0) {
            draw_line(chart, series, points);
        }
        if (series->marks == PERCL_DOTS) {
            draw_dots(chart, series, points);
        } else if (series->marks != PERCL_NO_MARKS) {
            draw_marks(chart->page->stream.out, chart, series, points);
        }
    }
}

/* An entry of the legend shows the series' line, or else its mark. */
static void write_key(FILE *out, const percl_series *series) {
    if (series->width > 0) {
        fprintf(out,
                "<span><svg width=\"22\" height=\"12\"><path d=\"M0 6h22\" stroke=\"%s\" "
                "stroke-width=\"2.5\"%s/>",
                colour_of(series), series->dashed ? " stroke-dasharray=\"5 3\"" : "");
    } else {
        fputs("<span><svg width=\"12\" height=\"12\" viewBox=\"-4 -4 8 8\">", out);
        draw_marks(out, NULL, &(percl_series){.style = series->style, .count = 1},
                   &(percl_point){0, 0});
    }
    percl_html(out, "</svg>%s</span>\n", series->name, KEY_CHARACTERS);
}

void percl_chart_keys(const percl_chart *chart) {
    for (size_t i = 0; i < chart->series_count; i++) {
        if (chart->series[i].name) {
            write_key(chart->page->stream.out, &chart->series[i]);
        }
    }
}

void percl_chart_free(percl_chart *chart) {
    free(chart->series);
    free(chart->points);
}

void percl_chart_write(percl_chart *chart) {
    percl_chart_settle(chart);
    percl_chart_begin(chart);
    percl_chart_draw(chart);
    percl_chart_end(chart);
    fputs("<div class=\"legend\">", chart->page->stream.out);
    percl_chart_keys(chart);
    fprintf(chart->page->stream.out, "</div>%s</section>\n",
            chart->footnote ? chart->footnote : "");
    percl_chart_free(chart);
}
