#include "commands.h"
#include "files.h"
#include "given.h"
#include "output.h"

static percl_status print_json(percl_invocation *call, const percl_device *device,
                               const percl_gradcheck *check) {
    const percl_gradcheck_info *info = percl_gradcheck_about(check);
    json_t *tensors = json_array();
    const percl_tensor_check *tensor = NULL;
    for (size_t i = 0; (tensor = percl_gradcheck_tensor(check, i)); i++) {
        percl_json_append(
            &tensors, json_pack("{ss sI so so sb}", "name", tensor->name, "values",
                                (json_int_t)tensor->values, "reference_error",
                                percl_json_number(tensor->reference_error), "device_error",
                                percl_json_number(tensor->device_error), "passed", tensor->passed));
    }
    json_t *object = json_pack("{sb so sf sI ss}", "passed", info->passed, "max_error",
                               percl_json_number(info->max_error), "tolerance", info->tolerance,
                               "rows", (json_int_t)info->rows, "engine", info->engine);
    percl_json_add_device(&object, device);
    percl_json_set(&object, "tensors", tensors);
    return percl_print_json(call, object);
}

static percl_status print_table(percl_invocation *call, const percl_device *device,
                                const percl_gradcheck *check) {
    const percl_gradcheck_info *info = percl_gradcheck_about(check);
    percl_table table = {0};
    percl_table_headings(&table, "tensor|values|reference vs differences|device vs reference");
    const percl_tensor_check *tensor = NULL;
    for (size_t i = 0; (tensor = percl_gradcheck_tensor(check, i)); i++) {
        percl_table_row(&table);
        percl_table_cell(&table, "%s", tensor->name);
        percl_table_cell(&table, "%zu", tensor->values);
        percl_table_cell(&table, "%.1e", tensor->reference_error);
        percl_table_cell(&table, "%.1e", tensor->device_error);
        percl_table_cell(&table, "%s", tensor->passed ? "ok" : "WRONG");
    }
    printf("Relative errors of the gradient on %zu row%s, on %s (engine %s, kernels %s)\n",
           info->rows, percl_plural(info->rows), percl_device_about(device)->name, info->engine,
           percl_device_about(device)->kernels);
    const percl_status status = percl_table_print(call, &table, stdout);
    printf("%s: the largest error is %.1e, and the limit is %.0e\n",
           info->passed ? "Passed" : "Failed", info->max_error, info->tolerance);
    return status;
}

static percl_status check_data(percl_invocation *call, percl_device *device,
                               percl_gradcheck **check) {
    percl_data *data = NULL;
    percl_status status = percl_data_read(call->operands[0], call->options, &data, &call->error);
    if (status == PERCL_OK) {
        status = percl_describe_data(call, call->operands[0], data);
    }
    if (status == PERCL_OK) {
        status = percl_gradcheck_data(device, data, call->options, check, &call->error);
    }
    percl_data_free(data);
    return status;
}

static percl_status run(percl_invocation *call) {
    const char *layers = percl_given(call, "layers");
    if (!layers == !call->operands[0]) {
        return PERCL_USAGE(call, "give either a data file or --layers, as in --layers 784,256,10");
    }
    if (layers && percl_given(call, "hidden")) {
        return PERCL_USAGE(call, "--layers already gives the hidden layers; leave out --hidden");
    }
    percl_device *device = NULL;
    percl_gradcheck *check = NULL;
    percl_status status = percl_device_open(call->options, &device, &call->error);
    if (status == PERCL_OK) {
        status = layers
                     ? percl_gradcheck_layers(device, layers, call->options, &check, &call->error)
                     : check_data(call, device, &check);
    }
    if (status == PERCL_OK) {
        status = call->json ? print_json(call, device, check) : print_table(call, device, check);
    }
    if (status == PERCL_OK && !percl_gradcheck_about(check)->passed) {
        fflush(stdout);
        status = PERCL_REFUSE(call, PERCL_ERROR_DEVICE,
                              "the gradient check failed; do not train this way on this device. "
                              "Try another --kernels, --engine or --device, or update the driver");
    }
    percl_gradcheck_free(check);
    percl_device_close(device);
    return status;
}

const percl_command percl_gradcheck_command = {
    .name = "gradcheck",
    .operands = "--layers WIDTHS | DATA",
    .most_operands = 1,
    .summary = "Prove the device's gradients against a float64 reference and central differences",
    .example = "percl gradcheck --layers 784,256,10 --batch 32",
    .takes = "layers data network preset batch seed l2 l1 weight-elimination weight-decay dropout "
             "label-smoothing class-weights",
    .run = run,
};
