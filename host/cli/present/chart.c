#include "cli/present/chart.h"

#include <math.h>
#include <string.h>

enum { LEFT = 62, SMALL_LEFT = 44, RIGHT = 8, TOP = 6, BOTTOM = 38, MOST_TICKS = 32 };
enum { TICK_DIGITS = 4 };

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

/* Multiples of 1, 2 or 5 times a power of ten; at most `most` intervals. */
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

static size_t find_ticks(const percl_chart_axis *axis, double most, double *ticks) {
    return axis->logarithmic ? logarithmic_ticks(axis, most, ticks)
                             : linear_ticks(axis, most, ticks);
}

/* An axis's ticks. Their texts give the value less `origin`, in units of `unit`. */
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

/* Texts that would run into each other or the label lose their common part, then their zeros. */
static scale scale_of(const percl_chart_axis *axis, double most) {
    scale ticks = {.unit = 1};
    ticks.count = find_ticks(axis, most, ticks.at);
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
    char note[80] = "";
    if (axis->logarithmic) {
        percl_append(note, sizeof note, " (log scale)");
    }
    if (ticks->origin != 0) {
        percl_append(note, sizeof note, " %c %.12g", ticks->origin > 0 ? '-' : '+',
                     fabs(ticks->origin));
    }
    if (ticks->unit != 1) {
        percl_append(note, sizeof note, " (unit %g)", ticks->unit);
    }
    percl_html_text(out, axis->label, (size_t)fmax(pixels / 7 - (double)strlen(note), 6));
    fputs(note, out);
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
