/* percl bench and percl tune. The library reports each measurement to a callback, which adds it to
 * a JSON record. --json prints that record, and bench's tables and charts are made from it. */
#include "cli/present/html.h"
#include "output.h"

#include <math.h>
#include <percl/bench.h>

typedef struct {
    percl_invocation *call;
    json_t *record;
    json_t *list;      /* of networks, tiles or trials */
    percl_table table; /* of the tiles or the trials */
} recorder;

enum { PHASES = 2 };
static const char *const phases[PHASES] = {"training", "inference"};

static double number_at(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

static const char *text_at(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

/* Prints the table that the callback filled, which is then no longer the recorder's to free. */
static void print_table(recorder *self) {
    percl_print_table(self->call, self->table, stdout);
    self->table.rows = NULL;
}

static void record_network(const percl_bench_result *result, void *context) {
    recorder *self = context;
    json_t *network = json_object();
    percl_json_set(&network, "hidden", percl_json_widths(result->widths + 1, result->layers - 1));
    const percl_speed *const speeds[PHASES] = {result->training, result->inference};
    for (size_t i = 0; i < PHASES; i++) {
        percl_json_set(&network, phases[i],
                       json_pack("{ss so so so so}", "engine", speeds[i]->engine, "step_ms",
                                 percl_json_number(1000 * speeds[i]->step_seconds),
                                 "rows_per_second", percl_json_number(speeds[i]->rows_per_second),
                                 "gflops", percl_json_number(speeds[i]->gflops), "share_of_peak",
                                 percl_json_number(speeds[i]->gflops / result->peak_gflops)));
    }
    if (percl_given(self->call, "profile")) {
        json_t *kernels = json_array();
        for (size_t i = 0; i < result->kernel_count; i++) {
            const percl_kernel_time *kernel = result->kernels[i];
            percl_json_append(&kernels,
                              json_pack("{ss sf sf}", "name", kernel->name, "launches",
                                        kernel->launches, "step_ms", 1000 * kernel->seconds));
        }
        percl_json_set(&network, "profile", kernels);
    }
    percl_json_append(&self->list, network);
    percl_json_set(&self->record, "batch", percl_json_count(result->batch));
    percl_json_set(&self->record, "peak_gflops", percl_json_number(result->peak_gflops));
    percl_note(self->call, "hidden %s: %.0f rows/s in training",
               percl_widths_text(result->widths + 1, result->layers - 1).text,
               result->training->rows_per_second);
}

static percl_phrase setting_text(const json_t *record) {
    percl_phrase text = {""};
    percl_append(
        &text,
        "%.0f inputs, %.0f classes, batch %.0f, on %s (kernels %s, measured peak %.0f GFLOP/s)",
        number_at(record, "inputs"), number_at(record, "classes"), number_at(record, "batch"),
        text_at(record, "device"), text_at(record, "kernels"), number_at(record, "peak_gflops"));
    return text;
}

static percl_phrase hidden_text(const json_t *network) {
    const json_t *hidden = json_object_get(network, "hidden");
    percl_phrase list = {""};
    for (size_t i = 0; i < json_array_size(hidden); i++) {
        percl_append(&list, "%s%.0f", i ? "," : "", json_number_value(json_array_get(hidden, i)));
    }
    return list.text[0] ? list : (percl_phrase){"none"};
}

static percl_table speed_table(const json_t *record) {
    const json_t *networks = json_object_get(record, "networks");
    percl_table table = percl_table_with("hidden|phase|engine|ms a step|rows/s|GFLOP/s|of peak");
    for (size_t phase = 0; phase < PHASES; phase++) {
        for (size_t i = 0; i < json_array_size(networks); i++) {
            const json_t *speed = json_object_get(json_array_get(networks, i), phases[phase]);
            percl_table_row(&table, "%s", hidden_text(json_array_get(networks, i)).text);
            percl_table_cell(&table, "%s", phases[phase]);
            percl_table_cell(&table, "%s", text_at(speed, "engine"));
            percl_table_cell(&table, "%.4f", number_at(speed, "step_ms"));
            percl_table_cell(&table, "%.0f", number_at(speed, "rows_per_second"));
            percl_table_cell(&table, "%.1f", number_at(speed, "gflops"));
            percl_table_cell(&table, "%.0f%%", 100 * number_at(speed, "share_of_peak"));
        }
    }
    return table;
}

/* Has no rows unless the kernels were timed. */
static percl_table profile_table(const json_t *record) {
    const json_t *networks = json_object_get(record, "networks");
    percl_table table = {0};
    for (size_t i = 0; i < json_array_size(networks); i++) {
        const json_t *kernels = json_object_get(json_array_get(networks, i), "profile");
        double total = 0;
        for (size_t k = 0; k < json_array_size(kernels); k++) {
            total += number_at(json_array_get(kernels, k), "step_ms");
        }
        for (size_t k = 0; k < json_array_size(kernels); k++) {
            const json_t *kernel = json_array_get(kernels, k);
            const double time = number_at(kernel, "step_ms");
            if (!table.rows) {
                table = percl_table_with("hidden|kernel|launches a step|ms a step|share");
            }
            percl_table_row(&table, "%s", hidden_text(json_array_get(networks, i)).text);
            percl_table_cell(&table, "%s", text_at(kernel, "name"));
            percl_table_cell(&table, "%.3g", number_at(kernel, "launches"));
            percl_table_cell(&table, "%.4f", time);
            percl_table_cell(&table, "%.0f%%", total > 0 ? 100 * time / total : 0);
        }
    }
    return table;
}

static void print_networks(recorder *self) {
    puts(setting_text(self->record).text);
    percl_print_table(self->call, speed_table(self->record), stdout);
    const percl_table profile = profile_table(self->record);
    fputs(profile.rows ? "\n" : "", stdout);
    percl_print_table(self->call, profile, stdout);
}

static double units_of(const json_t *network) {
    const json_t *hidden = json_object_get(network, "hidden");
    double units = 0;
    for (size_t i = 0; i < json_array_size(hidden); i++) {
        units += json_number_value(json_array_get(hidden, i));
    }
    return units;
}

static double value_of(const json_t *network, size_t phase, const char *key) {
    return number_at(json_object_get(network, phases[phase]), key);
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
        percl_mark(chart, phase, units_of(network), value_of(network, phase, key));
    }
    percl_marks_end(chart->out);
}

/* `peak` is NaN for a figure without one. */
static void write_figure(FILE *out, const json_t *networks, const char *title, const char *key,
                         const char *label, double peak) {
    percl_chart chart = percl_chart_over(out, "hidden units", label);
    for (size_t i = 0; i < json_array_size(networks); i++) {
        percl_axis_include(&chart.x, units_of(json_array_get(networks, i)));
        for (size_t phase = 0; phase < PHASES; phase++) {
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
    percl_chart_guide(&chart, chart.x.low, peak, chart.x.high, peak);
    for (size_t phase = 0; phase < PHASES; phase++) {
        draw_phase(&chart, networks, phase, key);
    }
    percl_chart_end(&chart);
    percl_legend_begin(out);
    for (size_t phase = 0; phase < PHASES; phase++) {
        percl_key_mark(out, phase, phases[phase]);
    }
    if (!isnan(peak)) {
        percl_key_guide(out, "the device's measured peak");
    }
    percl_legend_end(out);
}

static percl_status write_report(percl_invocation *call, const json_t *record) {
    const json_t *networks = json_object_get(record, "networks");
    percl_page page = {0};
    if (!percl_page_begin(&page, "percl bench", text_at(record, "device"))) {
        return percl_out_of_memory(call);
    }
    FILE *out = page.out;
    fputs("<p>", out);
    percl_html_text(out, setting_text(record).text, SIZE_MAX);
    fputs(".</p>\n<div class=\"figures\">\n", out);
    write_figure(out, networks, "Throughput", "rows_per_second", "rows a second", NAN);
    write_figure(out, networks, "Use of the device", "gflops", "GFLOP/s",
                 number_at(record, "peak_gflops"));
    fputs("</div>\n<h2>Measurements</h2>\n", out);
    percl_html_table(&page, speed_table(record));
    if (percl_given(call, "profile")) {
        fputs("<h2>Time by kernel, in training</h2>\n", out);
        percl_html_table(&page, profile_table(record));
    }
    return percl_write_report(call, percl_page_end(&page));
}

static percl_status measure_networks(recorder *self) {
    percl_invocation *call = self->call;
    size_t inputs = 0, classes = 0;
    PERCL_TRY(percl_given_count(call, "inputs", 1, &inputs));
    PERCL_TRY(percl_given_count(call, "classes", 2, &classes));
    percl_json_set(&self->record, "inputs", percl_json_count(inputs));
    percl_json_set(&self->record, "classes", percl_json_count(classes));
    return percl_bench(call->device, call->options, inputs, classes,
                       percl_given(call, "profile") != NULL, record_network, self, &call->error);
}

static void record_tile(const percl_tile_result *result, void *context) {
    recorder *self = context;
    percl_json_append(&self->list,
                      json_pack("{sI sI sI ss sb so}", "rows", (json_int_t)result->rows, "inputs",
                                (json_int_t)result->inputs, "outputs", (json_int_t)result->outputs,
                                "tile", result->tile, "chosen", result->chosen, "gflops",
                                percl_json_number(result->gflops)));
    percl_table_row(&self->table, "%zu", result->rows);
    percl_table_cell(&self->table, "%zu", result->inputs);
    percl_table_cell(&self->table, "%zu", result->outputs);
    percl_table_cell(&self->table, "%s", result->tile);
    percl_table_cell(&self->table, "%.1f", result->gflops);
    percl_table_cell(&self->table, "%s",
                     result->chosen        ? "chosen"
                     : result->gflops == 0 ? "failed"
                                           : "");
}

static void print_tiles(recorder *self) {
    printf("Matmul tiles on %s (kernels %s)\n", text_at(self->record, "device"),
           text_at(self->record, "kernels"));
    print_table(self);
}

static percl_status measure_tiles(recorder *self) {
    self->table = percl_table_with("rows|inputs|outputs|tile|GFLOP/s");
    return percl_bench_tiles(self->call->device, record_tile, self, &self->call->error);
}

/* JSON demands UTF-8, which a path or a driver's log need not be. Other bytes become '?'. */
static json_t *any_text(const char *text) {
    json_t *value = json_string(text);
    if (value) {
        return value;
    }
    char plain[4096];
    snprintf(plain, sizeof plain, "%s", text);
    for (char *c = plain; *c; c++) {
        if ((unsigned char)*c > 127) {
            *c = '?';
        }
    }
    return json_string(plain);
}

static void record_trial(const percl_tune_result *result, void *context) {
    recorder *self = context;
    if (!result->setting) { /* the outcome, which comes last */
        percl_json_set(&self->record, "tuned", json_boolean(result->tuned));
        percl_json_set(&self->record, "file", any_text(result->file));
        percl_json_set(&self->record, "tuning", json_loads(result->tuning, 0, NULL));
        return;
    }
    json_t *trial =
        json_pack("{ss ss ss so so}", "setting", result->setting, "candidate", result->candidate,
                  "shape", result->shape, "ms", percl_json_number(1000 * result->seconds), "gflops",
                  percl_json_number(result->gflops));
    if (result->failure) {
        percl_json_set(&trial, "failure", any_text(result->failure));
        percl_warn("%s, %s: %s", result->setting, result->candidate, result->failure);
    } else {
        percl_note(self->call, "%s, %s: %.3g ms for %s", result->setting, result->candidate,
                   1000 * result->seconds, result->shape);
    }
    percl_json_append(&self->list, trial);
    percl_table_row(&self->table, "%s", result->setting);
    percl_table_cell(&self->table, "%s", result->candidate);
    percl_table_cell(&self->table, "%s", result->shape);
    percl_table_cell(&self->table, "%.4f", 1000 * result->seconds);
    percl_table_cell(&self->table, "%.1f", result->gflops);
    percl_table_cell(&self->table, "%s", result->failure ? "failed" : "");
}

static void print_tuning(recorder *self) {
    if (!percl_given(self->call, "show")) {
        print_table(self);
        putchar('\n');
    }
    const json_t *record = self->record;
    const json_t *tuning = json_object_get(record, "tuning");
    const char *file = text_at(record, "file");
    printf("%s (kernels %s) is %s. The tuning file is %s\n", text_at(record, "device"),
           text_at(record, "kernels"),
           json_is_true(json_object_get(record, "tuned")) ? "tuned"
                                                          : "not tuned, and has the defaults",
           *file ? file : "unknown, since HOME is not set");
    json_t *tiles = json_object_get(tuning, "tiles");
    percl_table table = percl_table_with("setting|value");
    for (void *at = json_object_iter(tiles); at; at = json_object_iter_next(tiles, at)) {
        percl_table_row(&table, "speed of tile %s", json_object_iter_key(at));
        percl_table_cell(&table, "%.6g", json_number_value(json_object_iter_value(at)));
    }
    static const char *const settings[] = {"slice_rows", "sliced_width", "step_overhead", NULL};
    /* A family without tiles has only the last. */
    for (const char *const *name = settings + (json_object_size(tiles) ? 0 : 2); *name; name++) {
        percl_table_row(&table, "%s", *name);
        percl_table_cell(&table, "%.0f", number_at(tuning, *name));
    }
    percl_print_table(self->call, table, stdout);
}

static percl_status measure_trials(recorder *self) {
    percl_invocation *call = self->call;
    self->table = percl_table_with("setting|candidate|shape|ms|GFLOP/s");
    return percl_tune(call->device, !percl_given(call, "show"), record_trial, self, &call->error);
}

/* Makes a record, whose list `measure` fills and is stored under `key`. Then writes its report, if
 * one is asked for, and prints it as JSON or through `print`. */
static percl_status run(percl_invocation *call, const char *key,
                        percl_status (*measure)(recorder *), void (*print)(recorder *)) {
    PERCL_TRY(percl_check_outputs(call));
    PERCL_TRY(percl_device_open(call->options, &call->device, &call->error));
    recorder self = {call, json_object(), .list = json_array()};
    percl_json_add_device(&self.record, percl_device_about(call->device));
    percl_status status = measure(&self);
    percl_json_set(&self.record, key, self.list);
    if (status == PERCL_OK && !self.record) {
        status = percl_out_of_memory(call);
    } else if (status == PERCL_OK) {
        /* The results are printed even if the report cannot be written. */
        status = percl_given(call, "report") ? write_report(call, self.record) : PERCL_OK;
        if (call->json) {
            const percl_status printed = percl_print_json(call, json_incref(self.record));
            status = printed == PERCL_OK ? status : printed;
        } else {
            print(&self);
        }
    }
    percl_table_finish(&self.table);
    json_decref(self.record);
    return status;
}

percl_status percl_bench_command(percl_invocation *call) {
    if (!percl_given(call, "tiles")) {
        return run(call, "networks", measure_networks, print_networks);
    }
    if (percl_given(call, "report") || percl_given(call, "profile") ||
        percl_given(call, "hidden")) {
        return PERCL_USAGE(call, "--tiles does not go with --hidden, --profile or --report");
    }
    return run(call, "tiles", measure_tiles, print_tiles);
}

percl_status percl_tune_command(percl_invocation *call) {
    return run(call, "trials", measure_trials, print_tuning);
}
