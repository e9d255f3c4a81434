#include "commands.h"
#include "given.h"
#include "output.h"

typedef struct {
    percl_table table;
    json_t *list;
} listing;

static void add_device(listing *devices, const char *name, json_t *index,
                       const percl_device_info *info) {
    percl_table_row(&devices->table);
    percl_table_cell(&devices->table, "%s", name);
    percl_table_cell(&devices->table, "%s", info->name);
    percl_table_cell(&devices->table, "%s", info->type);
    percl_table_cell(&devices->table, "%s", info->kernels);
    percl_table_cell(&devices->table, "%u", info->compute_units);
    percl_table_cell(&devices->table, "%.1f GiB", (double)info->memory / (1 << 30));
    percl_table_cell(&devices->table, "%s %s", info->platform, info->driver);
    percl_table_cell(&devices->table, "%s", info->is_default ? "default" : "");
    percl_json_append(&devices->list,
                      json_pack("{so* ss ss ss ss ss sI sI sI sI sI sb}", "index", index, "name",
                                info->name, "type", info->type, "kernels", info->kernels,
                                "platform", info->platform, "driver", info->driver, "compute_units",
                                (json_int_t)info->compute_units, "vector_width",
                                (json_int_t)info->vector_width, "memory", (json_int_t)info->memory,
                                "largest_buffer", (json_int_t)info->largest_buffer, "local_memory",
                                (json_int_t)info->local_memory, "default", info->is_default));
}

static percl_status list_all(percl_invocation *call, listing *devices) {
    size_t count = 0;
    percl_status status = percl_device_count(&count, &call->error);
    for (size_t i = 0; status == PERCL_OK && i < count; i++) {
        percl_device_info info = {.size = sizeof info};
        char number[24];
        snprintf(number, sizeof number, "%zu", i);
        status = percl_device_describe(i, &info, &call->error);
        if (status == PERCL_OK) {
            add_device(devices, number, percl_json_count(i), &info);
        }
    }
    return status;
}

static percl_status list_named(percl_invocation *call, listing *devices) {
    percl_device *device = NULL;
    const percl_status status = percl_device_open(call->options, &device, &call->error);
    if (status == PERCL_OK) {
        add_device(devices, percl_given(call, "device"), NULL, percl_device_about(device));
    }
    percl_device_close(device);
    return status;
}

static percl_status run(percl_invocation *call) {
    listing devices = {.list = json_array()};
    percl_table_headings(&devices.table, "device|name|type|kernels|units|memory|driver");
    percl_status status =
        percl_given(call, "device") ? list_named(call, &devices) : list_all(call, &devices);
    if (status == PERCL_OK) {
        status = call->json ? percl_print_json(call, json_pack("{sO}", "devices", devices.list))
                            : percl_table_print(call, &devices.table, stdout);
    }
    json_decref(devices.table.rows);
    json_decref(devices.list);
    return status;
}

const percl_command percl_devices_command = {
    .name = "devices",
    .operands = "[--device N]",
    .summary = "List the OpenCL devices, or the one that --device names",
    .example = "percl devices",
    .run = run,
};
