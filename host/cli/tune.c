#include "bench_record.h"
#include "commands.h"
#include "given.h"

#include <percl/bench.h>

typedef struct {
    percl_invocation *call;
    json_t *record, *trials;
} recorder;

/* A path or a driver's log need not be the UTF-8 that JSON demands. */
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

static void record(const percl_tune_result *result, void *context) {
    recorder *self = context;
    if (!result->setting) {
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
    percl_json_append(&self->trials, trial);
}

static percl_status print_trials(percl_invocation *call, const json_t *trials) {
    percl_table table = {0};
    percl_table_headings(&table, "setting|candidate|shape|ms|GFLOP/s");
    for (size_t i = 0; i < json_array_size(trials); i++) {
        const json_t *trial = json_array_get(trials, i);
        percl_table_row(&table);
        percl_table_cell(&table, "%s", percl_text_at(trial, "setting"));
        percl_table_cell(&table, "%s", percl_text_at(trial, "candidate"));
        percl_table_cell(&table, "%s", percl_text_at(trial, "shape"));
        percl_table_cell(&table, "%.4f", percl_number_at(trial, "ms"));
        percl_table_cell(&table, "%.1f", percl_number_at(trial, "gflops"));
        percl_table_cell(&table, "%s", json_object_get(trial, "failure") ? "failed" : "");
    }
    const percl_status status = percl_table_print(call, &table, stdout);
    puts("");
    return status;
}

static percl_status print_outcome(percl_invocation *call, const json_t *record) {
    const json_t *tuning = json_object_get(record, "tuning");
    const char *file = percl_text_at(record, "file");
    printf("%s (kernels %s) is %s. The tuning file is %s\n", percl_text_at(record, "device"),
           percl_text_at(record, "kernels"),
           json_is_true(json_object_get(record, "tuned")) ? "tuned"
                                                          : "not tuned, and has the defaults",
           *file ? file : "unknown, since HOME is not set");
    json_t *tiles = json_object_get(tuning, "tiles");
    percl_table table = {0};
    percl_table_headings(&table, "setting|value");
    for (void *at = json_object_iter(tiles); at; at = json_object_iter_next(tiles, at)) {
        percl_table_row(&table);
        percl_table_cell(&table, "speed of tile %s", json_object_iter_key(at));
        percl_table_cell(&table, "%.6g", json_number_value(json_object_iter_value(at)));
    }
    static const char *const settings[] = {"slice_rows", "sliced_width", "step_overhead", NULL};
    /* A family without tiles has only the last. */
    for (const char *const *name = settings + (json_object_size(tiles) ? 0 : 2); *name; name++) {
        percl_table_row(&table);
        percl_table_cell(&table, "%s", *name);
        percl_table_cell(&table, "%.0f", percl_number_at(tuning, *name));
    }
    return percl_table_print(call, &table, stdout);
}

static percl_status run(percl_invocation *call) {
    const bool measure = !percl_given(call, "show");
    recorder self = {call, json_object(), json_array()};
    percl_device *device = NULL;
    percl_status status = percl_device_open(call->options, &device, &call->error);
    if (status == PERCL_OK) {
        percl_json_add_device(&self.record, device);
        status = percl_tune(device, measure, record, &self, &call->error);
    }
    percl_json_set(&self.record, "trials", self.trials);
    if (status == PERCL_OK && !self.record) {
        status = percl_out_of_memory(call);
    }
    if (status == PERCL_OK && measure && !call->json) {
        status = print_trials(call, self.trials);
    }
    if (status == PERCL_OK) {
        status = call->json ? percl_print_json(call, json_incref(self.record))
                            : print_outcome(call, self.record);
    }
    json_decref(self.record);
    percl_device_close(device);
    return status;
}

const percl_command percl_tune_command = {
    .name = "tune",
    .operands = "[--device N]",
    .summary = "Time the candidate kernels on a device, and store the best",
    .example = "percl tune",
    .takes = "show",
    .run = run,
};
