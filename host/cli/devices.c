/* percl devices. */
#include "output.h"

typedef struct {
    percl_table table;
    json_t *list;
} listing;

static void add_device(listing *devices, const char *name, json_t *index,
                       const percl_device_info *info) {
    percl_table_row(&devices->table, "%s|%s|%s|%s|%u|%.1f GiB|%s %s|%s", name, info->name,
                    info->type, info->kernels, info->compute_units,
                    (double)info->memory / (1 << 30), info->platform, info->driver,
                    info->is_default ? "default" : "");
    percl_json_append(&devices->list,
                      json_pack("{so* ss ss ss ss ss sI sI sI sI sI sb}", "index", index, "name",
                                info->name, "type", info->type, "kernels", info->kernels,
                                "platform", info->platform, "driver", info->driver, "compute_units",
                                (json_int_t)info->compute_units, "vector_width",
                                (json_int_t)info->vector_width, "memory", (json_int_t)info->memory,
                                "largest_buffer", (json_int_t)info->largest_buffer, "local_memory",
                                (json_int_t)info->local_memory, "default", info->is_default));
}

/* Lists the device that --device names, or else all of them. */
static percl_status list_devices(percl_invocation *call, listing *devices) {
    if (percl_given(call, "device")) {
        PERCL_TRY(percl_device_open(call->options, &call->device, &call->error));
        add_device(devices, percl_given(call, "device"), NULL, percl_device_about(call->device));
        return PERCL_OK;
    }
    size_t count = 0;
    PERCL_TRY(percl_device_count(&count, &call->error));
    for (size_t i = 0; i < count; i++) {
        percl_device_info info = {.size = sizeof info};
        char number[24];
        snprintf(number, sizeof number, "%zu", i);
        PERCL_TRY(percl_device_describe(i, &info, &call->error));
        add_device(devices, number, percl_json_count(i), &info);
    }
    return PERCL_OK;
}

percl_status percl_devices_command(percl_invocation *call) {
    listing devices = {percl_table_with("device|name|type|kernels|units|memory|driver"),
                       json_array()};
    const percl_status status = list_devices(call, &devices);
    if (status != PERCL_OK) {
        percl_table_finish(&devices.table);
        json_decref(devices.list);
        return status;
    }
    percl_print_table(call, devices.table, stdout);
    return percl_print_json(call, json_pack("{so}", "devices", devices.list));
}
