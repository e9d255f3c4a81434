#include "bench_record.h"
#include "bench_report.h"
#include "commands.h"
#include "files.h"
#include "given.h"

#include <percl/bench.h>

typedef struct {
    percl_invocation *call;
    json_t *record;
    json_t *list; /* of networks, or of tiles */
} recorder;

static void record_network(const percl_bench_result *result, void *context) {
    recorder *self = context;
    json_t *network = json_object();
    percl_json_set(&network, "hidden", percl_json_widths(result->widths + 1, result->layers - 1));
    const percl_speed *const speeds[PERCL_PHASES] = {result->training, result->inference};
    for (size_t i = 0; i < PERCL_PHASES; i++) {
        percl_json_set(&network, percl_phases[i],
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
    char hidden[128];
    percl_write_widths(result->widths + 1, result->layers - 1, hidden, sizeof hidden);
    percl_note(self->call, "hidden %s: %.0f rows/s in training", hidden,
               result->training->rows_per_second);
}

static void record_tile(const percl_tile_result *result, void *context) {
    recorder *self = context;
    percl_json_append(&self->list,
                      json_pack("{sI sI sI ss sb so}", "rows", (json_int_t)result->rows, "inputs",
                                (json_int_t)result->inputs, "outputs", (json_int_t)result->outputs,
                                "tile", result->tile, "chosen", result->chosen, "gflops",
                                percl_json_number(result->gflops)));
}

static percl_status print_networks(percl_invocation *call, const json_t *record) {
    char setting[512];
    percl_write_bench_setting(record, setting, sizeof setting);
    puts(setting);
    percl_table table = percl_speed_table(record);
    const percl_status status = percl_table_print(call, &table, stdout);
    if (status != PERCL_OK) {
        return status;
    }
    table = percl_profile_table(record);
    fputs(table.rows ? "\n" : "", stdout);
    return percl_table_print(call, &table, stdout);
}

static percl_status print_tiles(percl_invocation *call, const json_t *record) {
    const json_t *tiles = json_object_get(record, "tiles");
    percl_table table = {0};
    percl_table_headings(&table, "rows|inputs|outputs|tile|GFLOP/s");
    for (size_t i = 0; i < json_array_size(tiles); i++) {
        const json_t *tile = json_array_get(tiles, i);
        percl_table_row(&table);
        percl_table_cell(&table, "%.0f", percl_number_at(tile, "rows"));
        percl_table_cell(&table, "%.0f", percl_number_at(tile, "inputs"));
        percl_table_cell(&table, "%.0f", percl_number_at(tile, "outputs"));
        percl_table_cell(&table, "%s", percl_text_at(tile, "tile"));
        percl_table_cell(&table, "%.1f", percl_number_at(tile, "gflops"));
        percl_table_cell(&table, "%s",
                         json_is_true(json_object_get(tile, "chosen")) ? "chosen"
                         : percl_number_at(tile, "gflops") == 0        ? "failed"
                                                                       : "");
    }
    printf("Matmul tiles on %s (kernels %s)\n", percl_text_at(record, "device"),
           percl_text_at(record, "kernels"));
    return percl_table_print(call, &table, stdout);
}

static percl_status measure_networks(recorder *self, percl_device *device) {
    percl_invocation *call = self->call;
    size_t inputs = 0;
    size_t classes = 0;
    percl_status status = percl_given_count(call, "inputs", 1, &inputs);
    if (status == PERCL_OK) {
        status = percl_given_count(call, "classes", 2, &classes);
    }
    if (status != PERCL_OK) {
        return status;
    }
    percl_json_set(&self->record, "inputs", percl_json_count(inputs));
    percl_json_set(&self->record, "classes", percl_json_count(classes));
    return percl_bench(device, call->options, inputs, classes, percl_given(call, "profile") != NULL,
                       record_network, self, &call->error);
}

static percl_status run(percl_invocation *call) {
    const char *report = percl_given(call, "report");
    const bool tiles = percl_given(call, "tiles") != NULL;
    if (tiles && (report || percl_given(call, "profile") || percl_given(call, "hidden"))) {
        return PERCL_USAGE(call, "--tiles does not go with --hidden, --profile or --report");
    }
    recorder self = {call, json_object(), json_array()};
    percl_device *device = NULL;
    percl_status status = percl_check_outputs(call);
    if (status == PERCL_OK) {
        status = percl_device_open(call->options, &device, &call->error);
    }
    if (status == PERCL_OK) {
        percl_json_add_device(&self.record, device);
        status = tiles ? percl_bench_tiles(device, record_tile, &self, &call->error)
                       : measure_networks(&self, device);
    }
    percl_json_set(&self.record, tiles ? "tiles" : "networks", self.list);
    if (status == PERCL_OK && !self.record) {
        status = percl_out_of_memory(call);
    }
    if (status == PERCL_OK) {
        const percl_status reported =
            report ? percl_report_bench(call, self.record, report) : PERCL_OK;
        status = call->json ? percl_print_json(call, json_incref(self.record))
                            : (tiles ? print_tiles : print_networks)(call, self.record);
        status = status == PERCL_OK ? reported : status;
    }
    json_decref(self.record);
    percl_device_close(device);
    return status;
}

const percl_command percl_bench_command = {
    .name = "bench",
    .operands = "[--hidden SIZES]",
    .summary = "Time training and inference at each hidden size, on synthetic rows",
    .example = "percl bench --hidden 16..4096x2 --batch 128",
    .takes = "inputs classes profile tiles report hidden activation embedding loss batch optimizer "
             "momentum "
             "nesterov l2 l1 weight-elimination weight-decay dropout label-smoothing no-shuffle",
    .compares = true,
    .run = run,
};
