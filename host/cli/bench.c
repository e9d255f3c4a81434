/* percl bench and percl tune. The library reports each measurement to a callback, which adds it to
 * a JSON record and to a table. bench's charts are made from the record. */
#include "cli/present/html.h"
#include "output.h"

#include <math.h>
#include <percl/bench.h>

typedef struct {
    percl_invocation *call;
    const percl_device_info *device;
    json_t *record;
    json_t *list;                   /* of networks, tiles or trials */
    percl_table table;              /* of the same */
    percl_table inference, profile; /* a network's other rows */
    percl_status reported;          /* whether the report could be written */
} recorder;

enum { PHASES = 2 };
static const char *const phases[PHASES] = {"training", "inference"};

static double number_at(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

/* Printing a table frees it, so the recorder's are printed through another reference. */
static percl_table shared(percl_table table) {
    json_incref(table.rows);
    return table;
}

static json_t *record_kernels(recorder *self, const percl_bench_result *result,
                              const char *hidden) {
    double total = 0;
    for (size_t i = 0; i < result->kernel_count; i++) {
        total += result->kernels[i]->seconds;
    }
    json_t *kernels = json_array();
    for (size_t i = 0; i < result->kernel_count; i++) {
        const percl_kernel_time *kernel = result->kernels[i];
        percl_json_append(&kernels, json_pack("{ss sf sf}", "name", kernel->name, "launches",
                                              kernel->launches, "step_ms", 1000 * kernel->seconds));
        percl_table_row(&self->profile, "%s|%s|%.3g|%.4f|%.0f%%", hidden, kernel->name,
                        kernel->launches, 1000 * kernel->seconds,
                        total > 0 ? 100 * kernel->seconds / total : 0);
    }
    return kernels;
}

static void record_network(const percl_bench_result *result, void *context) {
    recorder *self = context;
    const percl_phrase hidden = percl_widths_text(result->widths + 1, result->layers - 1);
    json_t *network = json_object();
    percl_json_set(&network, "hidden", percl_json_widths(result->widths + 1, result->layers - 1));
    for (size_t i = 0; i < PHASES; i++) {
        const percl_speed *speed = i ? result->inference : result->training;
        const double share = speed->gflops / result->peak_gflops;
        percl_json_set(&network, phases[i],
                       json_pack("{ss so so so so}", "engine", speed->engine, "step_ms",
                                 percl_json_number(1000 * speed->step_seconds), "rows_per_second",
                                 percl_json_number(speed->rows_per_second), "gflops",
                                 percl_json_number(speed->gflops), "share_of_peak",
                                 percl_json_number(share)));
        percl_table_row(i ? &self->inference : &self->table, "%s|%s|%s|%.4f|%.0f|%.1f|%.0f%%",
                        hidden.text, phases[i], speed->engine, 1000 * speed->step_seconds,
                        speed->rows_per_second, speed->gflops, 100 * share);
    }
    if (percl_given(self->call, "profile")) {
        percl_json_set(&network, "profile", record_kernels(self, result, hidden.text));
    }
    percl_json_append(&self->list, network);
    percl_json_set(&self->record, "batch", percl_json_count(result->batch));
    percl_json_set(&self->record, "peak_gflops", percl_json_number(result->peak_gflops));
    percl_note(self->call, "hidden %s: %.0f rows/s in training", hidden.text,
               result->training->rows_per_second);
}

static percl_phrase setting_text(const recorder *self) {
    const json_t *record = self->record;
    percl_phrase text = {""};
    percl_append(&text,
                 "%.0f inputs, %.0f classes, batch %.0f, on %s (%s, measured peak %.0f GFLOP/s)",
                 number_at(record, "inputs"), number_at(record, "classes"),
                 number_at(record, "batch"), self->device->name,
                 percl_kernels_text(self->device).text, number_at(record, "peak_gflops"));
    return text;
}

static double units_of(const json_t *network) {
    const json_t *hidden = json_object_get(network, "hidden");
    double units = 0;
    for (size_t i = 0; i < json_array_size(hidden); i++) {
        units += json_number_value(json_array_get(hidden, i));
    }
    return units;
}

/* `peak` is NaN for a figure without one. */
static void write_figure(percl_page *page, const json_t *networks, const char *title,
                         const char *key, const char *label, double peak) {
    percl_chart chart = percl_chart_over(page, "hidden units", 16, label, 10);
    for (size_t phase = 0; phase < PHASES; phase++) {
        const percl_series parts[] = {{.style = phase, .width = PERCL_LINE_WIDTH},
                                      {phases[phase], phase, .marks = PERCL_MARKS}};
        for (const percl_series *part = parts; part < parts + 2; part++) {
            percl_chart_series(&chart, *part);
            /* The line leaves out a network that is no larger than one before it. */
            double largest = -1;
            for (size_t i = 0; i < json_array_size(networks); i++) {
                const json_t *network = json_array_get(networks, i);
                if (part->marks || units_of(network) > largest) {
                    largest = units_of(network);
                    percl_chart_point(&chart, largest,
                                      number_at(json_object_get(network, phases[phase]), key));
                }
            }
        }
    }
    if (!isnan(peak)) {
        percl_chart_include(&chart, NAN, 0);
        percl_chart_include(&chart, NAN, peak);
        percl_chart_line(&chart, percl_guide("the device's measured peak"),
                         (percl_point){-INFINITY, peak}, (percl_point){INFINITY, peak});
    }
    fprintf(page->stream.out, "<section><h2>%s</h2>\n", title);
    percl_chart_write(&chart);
}

static percl_status write_report(const recorder *self) {
    percl_page page = {0};
    if (!percl_page_begin(&page, "percl bench", self->device->name)) {
        return percl_out_of_memory(self->call);
    }
    percl_html(page.stream.out, "<p>%s.</p>\n<div class=\"figures\">\n", setting_text(self).text,
               SIZE_MAX);
    write_figure(&page, self->list, "Throughput", "rows_per_second", "rows a second", NAN);
    write_figure(&page, self->list, "Use of the device", "gflops", "GFLOP/s",
                 number_at(self->record, "peak_gflops"));
    fputs("</div>\n<h2>Measurements</h2>\n", page.stream.out);
    percl_html_table(&page, shared(self->table));
    if (percl_given(self->call, "profile")) {
        fputs("<h2>Time by kernel, in training</h2>\n", page.stream.out);
        percl_html_table(&page, shared(self->profile));
    }
    return percl_write_report(self->call, percl_page_end(&page));
}

static percl_status measure_networks(recorder *self) {
    percl_invocation *call = self->call;
    size_t inputs = 0, classes = 0;
    PERCL_TRY(percl_given_count(call, "inputs", 1, &inputs));
    PERCL_TRY(percl_given_count(call, "classes", 2, &classes));
    percl_json_set(&self->record, "inputs", percl_json_count(inputs));
    percl_json_set(&self->record, "classes", percl_json_count(classes));
    self->table = percl_table_with("hidden|phase|engine|ms a step|rows/s|GFLOP/s|of peak");
    self->profile = percl_table_with("hidden|kernel|launches a step|ms a step|share");
    PERCL_TRY(percl_bench(call->device, call->options, inputs, classes,
                          percl_given(call, "profile") != NULL, record_network, self,
                          &call->error));
    /* The rows of inference follow all those of training. */
    self->table.failed |=
        self->inference.failed || json_array_extend(self->table.rows, self->inference.rows) != 0;
    /* The results are printed even if the report cannot be written. */
    self->reported =
        percl_given(call, "report") && self->record && self->list ? write_report(self) : PERCL_OK;
    percl_print(call, "%s\n", setting_text(self).text);
    percl_print_table(call, shared(self->table), stdout);
    if (percl_given(call, "profile")) {
        percl_print(call, "\n");
        percl_print_table(call, shared(self->profile), stdout);
    }
    return PERCL_OK;
}

static void record_tile(const percl_tile_result *result, void *context) {
    recorder *self = context;
    percl_json_append(&self->list,
                      json_pack("{sI sI sI ss sb so}", "rows", (json_int_t)result->rows, "inputs",
                                (json_int_t)result->inputs, "outputs", (json_int_t)result->outputs,
                                "tile", result->tile, "chosen", result->chosen, "gflops",
                                percl_json_number(result->gflops)));
    const char *remark = result->chosen ? "chosen" : result->gflops == 0 ? "failed" : "";
    percl_table_row(&self->table, "%zu|%zu|%zu|%s|%.1f|%s", result->rows, result->inputs,
                    result->outputs, result->tile, result->gflops, remark);
}

static percl_status measure_tiles(recorder *self) {
    self->table = percl_table_with("rows|inputs|outputs|tile|GFLOP/s");
    PERCL_TRY(percl_bench_tiles(self->call->device, record_tile, self, &self->call->error));
    percl_print(self->call, "Matmul tiles on %s (%s)\n", self->device->name,
                percl_kernels_text(self->device).text);
    percl_print_table(self->call, shared(self->table), stdout);
    return PERCL_OK;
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

/* The outcome comes last, after every trial. */
static void record_outcome(recorder *self, const percl_tune_result *result) {
    if (!percl_given(self->call, "show")) {
        percl_print_table(self->call, shared(self->table), stdout);
        percl_print(self->call, "\n");
    }
    percl_print(self->call, "%s (kernels %s) is %s. The tuning file is %s\n", self->device->name,
                self->device->kernels, result->tuned ? "tuned" : "not tuned, and has the defaults",
                *result->file ? result->file : "unknown, since HOME is not set");
    json_t *tuning = json_loads(result->tuning, 0, NULL);
    json_t *tiles = json_object_get(tuning, "tiles");
    percl_table table = percl_table_with("setting|value");
    for (void *at = json_object_iter(tiles); at; at = json_object_iter_next(tiles, at)) {
        percl_table_row(&table, "speed of tile %s|%.6g", json_object_iter_key(at),
                        json_number_value(json_object_iter_value(at)));
    }
    static const char *const settings[] = {"slice_rows", "sliced_width", "step_overhead", NULL};
    /* A family without tiles has only the last. */
    for (const char *const *name = settings + (json_object_size(tiles) ? 0 : 2); *name; name++) {
        percl_table_row(&table, "%s|%.0f", *name, number_at(tuning, *name));
    }
    percl_print_table(self->call, table, stdout);
    percl_json_set(&self->record, "tuned", json_boolean(result->tuned));
    percl_json_set(&self->record, "file", any_text(result->file));
    percl_json_set(&self->record, "tuning", tuning);
}

static void record_trial(const percl_tune_result *result, void *context) {
    recorder *self = context;
    if (!result->setting) {
        record_outcome(self, result);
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
    percl_table_row(&self->table, "%s|%s|%s|%.4f|%.1f|%s", result->setting, result->candidate,
                    result->shape, 1000 * result->seconds, result->gflops,
                    result->failure ? "failed" : "");
}

static percl_status measure_trials(recorder *self) {
    percl_invocation *call = self->call;
    self->table = percl_table_with("setting|candidate|shape|ms|GFLOP/s");
    return percl_tune(call->device, !percl_given(call, "show"), record_trial, self, &call->error);
}

/* Makes a record, whose list is stored under `key`. `measure` fills it and prints the tables, and
 * then the record is printed as JSON. */
static percl_status run(percl_invocation *call, const char *key,
                        percl_status (*measure)(recorder *)) {
    PERCL_TRY(percl_check_outputs(call));
    PERCL_TRY(percl_device_open(call->options, &call->device, &call->error));
    recorder self = {call, percl_device_about(call->device), json_object(), .list = json_array()};
    percl_json_add_device(&self.record, self.device);
    percl_status status = measure(&self);
    percl_json_set(&self.record, key, self.list);
    if (status == PERCL_OK) {
        status = self.record ? percl_print_json(call, json_incref(self.record))
                             : percl_out_of_memory(call);
    }
    percl_table_finish(&self.table);
    percl_table_finish(&self.inference);
    percl_table_finish(&self.profile);
    json_decref(self.record);
    return status == PERCL_OK ? self.reported : status;
}

percl_status percl_bench_command(percl_invocation *call) {
    if (!percl_given(call, "tiles")) {
        return run(call, "networks", measure_networks);
    }
    if (percl_given(call, "report") || percl_given(call, "profile") ||
        percl_given(call, "hidden")) {
        return PERCL_USAGE(call, "--tiles does not go with --hidden, --profile or --report");
    }
    return run(call, "tiles", measure_tiles);
}

percl_status percl_tune_command(percl_invocation *call) {
    return run(call, "trials", measure_trials);
}
