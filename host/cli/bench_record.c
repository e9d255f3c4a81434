#include "bench_record.h"

const char *const percl_phases[PERCL_PHASES] = {"training", "inference"};

void percl_write_bench_setting(const json_t *record, char *text, size_t size) {
    snprintf(
        text, size,
        "%.0f inputs, %.0f classes, batch %.0f, on %s (kernels %s, measured peak %.0f GFLOP/s)",
        percl_number_at(record, "inputs"), percl_number_at(record, "classes"),
        percl_number_at(record, "batch"), percl_text_at(record, "device"),
        percl_text_at(record, "kernels"), percl_number_at(record, "peak_gflops"));
}

static void begin_network_row(percl_table *table, const json_t *network) {
    enum { MOST_LAYERS = 64 };
    const json_t *hidden = json_object_get(network, "hidden");
    uint32_t widths[MOST_LAYERS];
    size_t count = 0;
    for (; count < json_array_size(hidden) && count < MOST_LAYERS; count++) {
        widths[count] = (uint32_t)json_integer_value(json_array_get(hidden, count));
    }
    char text[128];
    percl_write_widths(widths, count, text, sizeof text);
    percl_table_row(table);
    percl_table_cell(table, "%s", text);
}

percl_table percl_speed_table(const json_t *record) {
    const json_t *networks = json_object_get(record, "networks");
    percl_table table = {0};
    percl_table_headings(&table, "hidden|phase|engine|ms a step|rows/s|GFLOP/s|of peak");
    for (size_t phase = 0; phase < PERCL_PHASES; phase++) {
        for (size_t i = 0; i < json_array_size(networks); i++) {
            const json_t *speed = json_object_get(json_array_get(networks, i), percl_phases[phase]);
            begin_network_row(&table, json_array_get(networks, i));
            percl_table_cell(&table, "%s", percl_phases[phase]);
            percl_table_cell(&table, "%s", percl_text_at(speed, "engine"));
            percl_table_cell(&table, "%.4f", percl_number_at(speed, "step_ms"));
            percl_table_cell(&table, "%.0f", percl_number_at(speed, "rows_per_second"));
            percl_table_cell(&table, "%.1f", percl_number_at(speed, "gflops"));
            percl_table_cell(&table, "%.0f%%", 100 * percl_number_at(speed, "share_of_peak"));
        }
    }
    return table;
}

percl_table percl_profile_table(const json_t *record) {
    const json_t *networks = json_object_get(record, "networks");
    percl_table table = {0};
    for (size_t i = 0; i < json_array_size(networks); i++) {
        const json_t *kernels = json_object_get(json_array_get(networks, i), "profile");
        double total = 0;
        for (size_t k = 0; k < json_array_size(kernels); k++) {
            total += percl_number_at(json_array_get(kernels, k), "step_ms");
        }
        for (size_t k = 0; k < json_array_size(kernels); k++) {
            const json_t *kernel = json_array_get(kernels, k);
            const double time = percl_number_at(kernel, "step_ms");
            if (!table.rows) {
                percl_table_headings(&table, "hidden|kernel|launches a step|ms a step|share");
            }
            begin_network_row(&table, json_array_get(networks, i));
            percl_table_cell(&table, "%s", percl_text_at(kernel, "name"));
            percl_table_cell(&table, "%.3g", percl_number_at(kernel, "launches"));
            percl_table_cell(&table, "%.4f", time);
            percl_table_cell(&table, "%.0f%%", total > 0 ? 100 * time / total : 0);
        }
    }
    return table;
}
