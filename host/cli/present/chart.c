/* SVG charts: axes and their ticks, lines, marks and legends. */
#include "cli/present/html.h"

#include <math.h>
#include <string.h>

enum { LEFT = 62, SMALL_LEFT = 44, RIGHT = 8, TOP = 6, BOTTOM = 38, MOST_TICKS = 32 };
enum { TICK_DIGITS = 4, KEY_CHARACTERS = 48, SHAPES = 5 };

static const char guide_colour[] = "#555e69";

percl_chart percl_chart_over(FILE *out, const char *x_label, const char *y_label) {
    return (percl_chart){.out = out,
                         .x = {.label = x_label, .whole = true},
                         .y = {.label = y_label},
                         .width = PERCL_CHART_WIDTH,
                         .height = 310};
}

void percl_axis_include(percl_chart_axis *axis, double value) {
    if (isfinite(value)) {
        axis->low = axis->has_values ? fmin(axis->low, value) : value;
        axis->high = axis->has_values ? fmax(axis->high, value) : value;
        axis->has_values = true;
    }
}

void percl_axis_settle(percl_chart_axis *axis, double ratio) {
    const double margin = 0.04;
    axis->logarithmic = axis->low > 0 && axis->high >= ratio * axis->low;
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

static double fraction_of(const percl_chart_axis *axis, double value) {
    const double fraction = axis->logarithmic ? log(value / axis->low) / log(axis->high / axis->low)
                                              : (value - axis->low) / (axis->high - axis->low);
    return fmin(fmax(fraction, 0), 1);
}

static double left_of(const percl_chart *chart) {
    return chart->width < 300 ? SMALL_LEFT : LEFT;
}

double percl_chart_x(const percl_chart *chart, double value) {
    const double left = left_of(chart);
    return left + (chart->width - left - RIGHT) * fraction_of(&chart->x, value);
}

double percl_chart_y(const percl_chart *chart, double value) {
    return TOP + (chart->height - TOP - BOTTOM) * (1 - fraction_of(&chart->y, value));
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
    percl_html_text(out, axis->label, (size_t)fmax(pixels / 7 - (double)strlen(note.text), 6));
    fputs(note.text, out);
}

static void draw_ticks(const percl_chart *chart, const scale *across, const scale *up) {
    FILE *out = chart->out;
    const double left = left_of(chart);
    const double bottom = chart->height - BOTTOM;
    const char *stroke = chart->plain ? "frame" : "grid";
    for (size_t i = 0; i < across->count; i++) {
        const double x = percl_chart_x(chart, across->at[i]);
        fprintf(out, "<path class=\"%s\" d=\"M%.1f %.0fV%.0f\"/>", stroke, x, bottom + 3,
                chart->plain ? bottom : TOP);
        fprintf(out, "<text x=\"%.1f\" y=\"%.0f\" text-anchor=\"middle\">%s</text>", x, bottom + 16,
                across->texts[i]);
    }
    for (size_t i = 0; i < up->count; i++) {
        const double y = percl_chart_y(chart, up->at[i]);
        fprintf(out, "<path class=\"%s\" d=\"M%.0f %.1fH%.0f\"/>", stroke, left - 3, y,
                chart->plain ? left : chart->width - RIGHT);
        fprintf(out, "<text x=\"%.0f\" y=\"%.1f\" text-anchor=\"end\">%s</text>", left - 6,
                fmax(y + 4, 2 * TOP), up->texts[i]);
    }
}

void percl_chart_begin(const percl_chart *chart) {
    FILE *out = chart->out;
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
    fprintf(chart->out, "<path class=\"frame\" d=\"M%.0f %dH%.0fV%.0fH%.0fz\"/></svg>\n",
            left_of(chart), TOP, chart->width - RIGHT, chart->height - BOTTOM, left_of(chart));
}

percl_line percl_line_begin(const percl_chart *chart, const char *colour, double width,
                            bool dashed) {
    fprintf(chart->out, "<path class=\"line\" stroke=\"%s\" stroke-width=\"%g\"%s d=\"", colour,
            width, dashed ? " stroke-dasharray=\"5 4\"" : "");
    return (percl_line){.chart = chart};
}

static void draw_held(percl_line *line) {
    if (line->held == 0) {
        return;
    }
    const bool top_first = line->first - line->top < line->bottom - line->first;
    /* The empty first stroke makes a lone point visible. */
    fprintf(line->chart->out, line->drawn++ ? "L%.1f %.1f" : "M%.1f %.1fh0", line->x,
            top_first ? line->top : line->bottom);
    if (line->bottom - line->top >= 0.1) {
        fprintf(line->chart->out, "V%.1f", top_first ? line->bottom : line->top);
    }
    line->held = 0;
}

void percl_line_to(percl_line *line, double x, double y) {
    if (!isfinite(y)) {
        return;
    }
    x = percl_chart_x(line->chart, x);
    y = percl_chart_y(line->chart, y);
    if (x - line->x >= 1) {
        draw_held(line);
    }
    if (line->held++ == 0) {
        line->x = x;
        line->first = line->top = line->bottom = y;
    }
    line->top = fmin(line->top, y);
    line->bottom = fmax(line->bottom, y);
}

void percl_line_end(percl_line *line) {
    draw_held(line);
    fputs("\"/>\n", line->chart->out);
}

void percl_chart_guide(const percl_chart *chart, double x0, double y0, double x1, double y1) {
    percl_line line = percl_line_begin(chart, guide_colour, 1, true);
    percl_line_to(&line, x0, y0);
    percl_line_to(&line, x1, y1);
    percl_line_end(&line);
}

const char *percl_colour(size_t index) {
    /* Okabe and Ito's palette, without the yellow that is lost on white. */
    static const char *const colours[PERCL_COLOURS] = {"#0072b2", "#e69f00", "#009e73", "#cc79a7",
                                                       "#56b4e9", "#d55e00", "#333333"};
    return colours[index % PERCL_COLOURS];
}

void percl_marks_begin(FILE *out, size_t series) {
    fprintf(out, "<path fill=\"%s\" stroke=\"#fff\" stroke-width=\".5\" d=\"",
            percl_colour(series));
}

static void write_shape(FILE *out, size_t series, double x, double y) {
    static const char *const shapes[SHAPES] = {
        "m-2.7 0a2.7 2.7 0 1 1 5.4 0a2.7 2.7 0 1 1-5.4 0", "m0-3.7l3.4 6h-6.8z",
        "m-2.5-2.5h5v5h-5z", "m0-3.5l3.5 3.5-3.5 3.5-3.5-3.5z", "m0 3.7l-3.4-6h6.8z"};
    fprintf(out, "M%.1f %.1f%s", x, y, shapes[series % SHAPES]);
}

void percl_mark(const percl_chart *chart, size_t series, double x, double y) {
    write_shape(chart->out, series, percl_chart_x(chart, x), percl_chart_y(chart, y));
}

void percl_marks_end(FILE *out) {
    fputs("\"/>\n", out);
}

void percl_legend_begin(FILE *out) {
    fputs("<div class=\"legend\">", out);
}

void percl_legend_end(FILE *out) {
    fputs("</div></section>\n", out);
}

static void end_key(FILE *out, const char *text) {
    fputs("</svg>", out);
    percl_html_text(out, text, KEY_CHARACTERS);
    fputs("</span>\n", out);
}

void percl_key_line(FILE *out, const char *colour, bool dashed, const char *text) {
    fprintf(out,
            "<span><svg width=\"22\" height=\"12\"><path d=\"M0 6h22\" stroke=\"%s\" "
            "stroke-width=\"2.5\"%s/>",
            colour, dashed ? " stroke-dasharray=\"5 3\"" : "");
    end_key(out, text);
}

void percl_key_guide(FILE *out, const char *text) {
    percl_key_line(out, guide_colour, true, text);
}

void percl_key_mark(FILE *out, size_t series, const char *text) {
    fputs("<span><svg width=\"12\" height=\"12\" viewBox=\"-4 -4 8 8\">", out);
    percl_marks_begin(out, series);
    write_shape(out, series, 0, 0);
    percl_marks_end(out);
    end_key(out, text);
}
