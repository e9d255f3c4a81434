#include "bench_report.h"

#include "bench_record.h"
#include "cli/present/chart.h"
#include "given.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static double units_of(const json_t *network) {
    const json_t *hidden = json_object_get(network, "hidden");
    double units = 0;
    for (size_t i = 0; i < json_array_size(hidden); i++) {
        units += json_number_value(json_array_get(hidden, i));
    }
    return units;
}

static double value_of(const json_t *network, size_t phase, const char *key) {
    return percl_number_at(json_object_get(network, percl_phases[phase]), key);
}

static void draw_phase(const percl_chart *chart, const json_t *networks, size_t phase,
                       const char *key) {
    /* The line leaves out a network that is no larger than one before it. */
    percl_line line = percl_line_begin(chart, percl_colour(phase), 1.8, false);
    double largest = -1;
    for (size_t i = 0; i < json_array_size(networks); i++) {
        const json_t *network = json_array_get(networks, i);
        if (units_of(network) > largest) {
            largest = units_of(network);
            percl_line_to(&line, largest, value_of(network, phase, key));
        }
    }
    percl_line_end(&line);
    percl_marks_begin(chart->out, phase);
    for (size_t i = 0; i < json_array_size(networks); i++) {
        const json_t *network = json_array_get(networks, i);
        percl_mark(chart->out, phase, percl_chart_x(chart, units_of(network)),
                   percl_chart_y(chart, value_of(network, phase, key)));
    }
    percl_marks_end(chart->out);
}

/* `peak` is NaN for a figure without one. */
static void write_figure(FILE *out, const json_t *networks, const char *title, const char *key,
                         const char *label, double peak) {
    percl_chart chart = {.out = out,
                         .x = {.label = "hidden units", .whole = true},
                         .y = {.label = label},
                         .width = PERCL_CHART_WIDTH,
                         .height = PERCL_CHART_HEIGHT};
    for (size_t i = 0; i < json_array_size(networks); i++) {
        percl_axis_include(&chart.x, units_of(json_array_get(networks, i)));
        for (size_t phase = 0; phase < PERCL_PHASES; phase++) {
            percl_axis_include(&chart.y, value_of(json_array_get(networks, i), phase, key));
        }
    }
    if (!isnan(peak)) {
        percl_axis_include(&chart.y, 0);
        percl_axis_include(&chart.y, peak);
    }
    percl_axis_settle(&chart.x, 16);
    percl_axis_settle(&chart.y, 10);
    fprintf(out, "<section><h2>%s</h2>\n", title);
    percl_chart_begin(&chart);
    percl_line line = percl_line_begin(&chart, PERCL_GUIDE_COLOUR, 1, true);
    percl_line_to(&line, chart.x.low, peak);
    percl_line_to(&line, chart.x.high, peak);
    percl_line_end(&line);
    for (size_t phase = 0; phase < PERCL_PHASES; phase++) {
        draw_phase(&chart, networks, phase, key);
    }
    percl_chart_end(&chart);
    fputs("<div class=\"legend\">", out);
    for (size_t phase = 0; phase < PERCL_PHASES; phase++) {
        percl_key_mark(out, phase, percl_phases[phase]);
    }
    if (!isnan(peak)) {
        percl_key_line(out, PERCL_GUIDE_COLOUR, true, "the device's measured peak");
    }
    fputs("</div></section>\n", out);
}

static bool write_body(const percl_invocation *call, FILE *out, const json_t *record) {
    const json_t *networks = json_object_get(record, "networks");
    char setting[512];
    percl_write_bench_setting(record, setting, sizeof setting);
    fputs("<p>", out);
    percl_html_text(out, setting, SIZE_MAX);
    fputs(".</p>\n<div class=\"figures\">\n", out);
    write_figure(out, networks, "Throughput", "rows_per_second", "rows a second", NAN);
    write_figure(out, networks, "Use of the device", "gflops", "GFLOP/s",
                 percl_number_at(record, "peak_gflops"));
    fputs("</div>\n<h2>Measurements</h2>\n", out);
    percl_table table = percl_speed_table(record);
    const bool whole = percl_html_table(out, &table);
    if (!whole || !percl_given(call, "profile")) {
        return whole;
    }
    fputs("<h2>Time by kernel, in training</h2>\n", out);
    table = percl_profile_table(record);
    return percl_html_table(out, &table);
}

percl_status percl_report_bench(percl_invocation *call, const json_t *record, const char *path) {
    percl_page page = {0};
    const bool whole = percl_page_begin(&page, "percl bench",
                                        json_string_value(json_object_get(record, "device"))) &&
                       write_body(call, page.out, record);
    char *text = percl_page_end(&page);
    const percl_status status = whole && text
                                    ? percl_write_result_file(call, path, text, strlen(text))
                                    : percl_out_of_memory(call);
    if (status == PERCL_OK) {
        percl_note(call, "Wrote the report to %s", path);
    }
    free(text);
    return status;
}
