/* percl gradcheck. */
#include "output.h"

#include <math.h>
#include <string.h>

/* ---- Of one network ---- */

static percl_status print_check(percl_invocation *call, const percl_gradcheck *check) {
    const percl_gradcheck_info *info = percl_gradcheck_about(check);
    const percl_device_info *device = percl_device_about(call->device);
    percl_table table =
        percl_table_with("tensor|values|reference vs differences|device vs reference");
    json_t *tensors = json_array();
    const percl_tensor_check *tensor = NULL;
    for (size_t i = 0; (tensor = percl_gradcheck_tensor(check, i)); i++) {
        percl_json_append(
            &tensors, json_pack("{ss sI so so sb}", "name", tensor->name, "values",
                                (json_int_t)tensor->values, "reference_error",
                                percl_json_number(tensor->reference_error), "device_error",
                                percl_json_number(tensor->device_error), "passed", tensor->passed));
        percl_table_row(&table, "%s|%zu|%.1e|%.1e|%s", tensor->name, tensor->values,
                        tensor->reference_error, tensor->device_error,
                        tensor->passed ? "ok" : "WRONG");
    }
    percl_print(call, "Relative errors of the gradient on %zu row%s, on %s (engine %s, %s)\n",
                info->rows, percl_plural(info->rows), device->name, info->engine,
                percl_kernels_text(device).text);
    percl_print_table(call, table, stdout);
    percl_print(call, "%s: the largest error is %.1e, and the limit is %.0e\n",
                info->passed ? "Passed" : "Failed", info->max_error, info->tolerance);
    json_t *object = json_pack("{sb so sf sI ss}", "passed", info->passed, "max_error",
                               percl_json_number(info->max_error), "tolerance", info->tolerance,
                               "rows", (json_int_t)info->rows, "engine", info->engine);
    percl_json_add_device(&object, device);
    percl_json_set(&object, "tensors", tensors);
    return percl_print_json(call, object);
}

/* ---- Of every kernel ----
 *
 * The table is in Markdown, for a bug report. It is printed as the check goes, and each row starts
 * before its kernels do. So if a driver crashes or hangs, the last line says where. */

typedef struct {
    percl_invocation *call;
    json_t *checks;
    size_t count, failures;
    double max_error, tolerance; /* of the gradients, in the first precision that was checked */
} kernel_report;

static percl_phrase error_text(double error) {
    percl_phrase text = {0};
    if (!isnan(error)) {
        percl_append(&text, "%.1e", error);
    }
    return text;
}

/* A compiler's log need not be the UTF-8 that JSON demands, so only its printable ASCII is kept. */
static json_t *log_text(const char *message) {
    percl_error copy;
    snprintf(copy.message, sizeof copy.message, "%s", message);
    percl_blank_controls(copy.message, '\n');
    for (char *c = copy.message; *c; c++) {
        *c = (char)((unsigned char)*c > 127 ? '?' : *c);
    }
    return json_string(copy.message);
}

static void print_heading(const percl_invocation *call) {
    const percl_device_info *device = percl_device_about(call->device);
    percl_print(call, "percl %s on %s\n\n", percl_version(), PERCL_SYSTEM);
    percl_print(call, "- Device: %s (%s)\n- Driver: %s %s\n", device->name, device->type,
                device->platform, device->driver);
    percl_print(call,
                "- %u compute units, vectors of %u floats, %.1f GiB of memory, %.0f KiB of local "
                "memory\n\n",
                device->compute_units, device->vector_width, (double)device->memory / (1 << 30),
                (double)device->local_memory / 1024);
    percl_print(call, "| family | kernels                     | precision         | cases | "
                      "gradient | results | verdict |\n"
                      "|--------|-----------------------------|-------------------|-------|--------"
                      "--|---------|---------|\n");
}

static void report_kernels(const percl_kernel_check *check, void *context) {
    kernel_report *self = context;
    if (!check->finished) {
        if (self->count++ == 0) {
            print_heading(self->call);
        }
        percl_phrase precision = {0};
        percl_append(&precision, "%s %s", check->precision,
                     strcmp(check->matrix_unit, "none") == 0 ? "" : check->matrix_unit);
        percl_print(self->call, "| %-6s | %-27s | %-17s ", check->kernels, check->name,
                    precision.text);
        fflush(stdout);
        return;
    }
    percl_print(self->call, "| %5zu | %8s | %7s | %-7s |\n", check->cases,
                error_text(check->gradient_error).text, error_text(check->result_error).text,
                check->failure ? "FAILED"
                : check->cases ? "ok"
                               : "skipped");
    self->failures += check->failure != NULL;
    self->tolerance = fmin(self->tolerance, check->gradient_tolerance);
    if (check->gradient_tolerance == self->tolerance) {
        self->max_error = fmax(self->max_error, check->gradient_error);
    }
    percl_json_append(&self->checks,
                      json_pack("{ss ss ss ss sI so so so so sb so?}", "kernels", check->kernels,
                                "name", check->name, "precision", check->precision, "matrix_unit",
                                check->matrix_unit, "cases", (json_int_t)check->cases,
                                "gradient_error", percl_json_number(check->gradient_error),
                                "gradient_tolerance", percl_json_number(check->gradient_tolerance),
                                "result_error", percl_json_number(check->result_error),
                                "result_tolerance", percl_json_number(check->result_tolerance),
                                "passed", !check->failure, "failure",
                                check->failure ? log_text(check->failure) : NULL));
}

static const char *text_at(const json_t *check, const char *key) {
    return json_string_value(json_object_get(check, key));
}

/* Kernels that share a fault tend to give the same message, which is then shown once. */
static void print_failures(const kernel_report *self) {
    const char *previous = "";
    for (size_t i = 0; i < json_array_size(self->checks); i++) {
        const json_t *check = json_array_get(self->checks, i);
        const char *failure = text_at(check, "failure");
        if (failure && strcmp(failure, previous) != 0) {
            percl_print(self->call, "\n%s, %s, %s, case %.0f:\n```\n%s\n```\n",
                        text_at(check, "kernels"), text_at(check, "name"),
                        text_at(check, "precision"),
                        json_number_value(json_object_get(check, "cases")), failure);
            previous = failure;
        }
    }
}

static percl_status check_every_kernel(percl_invocation *call) {
    for (size_t i = 0; i < call->flag_count; i++) {
        const percl_option_info *flag = call->flags[i].flag;
        if (strcmp(flag->group, "general") != 0 && strcmp(flag->group, "device") != 0) {
            return PERCL_USAGE(call,
                               "--%s is for the check of one network; give a data file or "
                               "--layers with it, as in --layers 784,256,10",
                               flag->name);
        }
    }
    PERCL_TRY(percl_device_open(call->options, &call->device, &call->error));
    kernel_report self = {call, json_array(), .max_error = NAN, .tolerance = NAN};
    const percl_status status =
        percl_gradcheck_kernels(call->options, report_kernels, &self, &call->error);
    if (self.count == 0) {
        json_decref(self.checks);
        return status;
    }
    const bool passed = status == PERCL_OK && self.failures == 0;
    print_failures(&self);
    percl_print(
        call,
        "\n%s: %zu of %zu checks are right. The errors are relative to a float64 reference.\n",
        passed ? "Passed" : "Failed", self.count - self.failures, self.count);
    const percl_device_info *device = percl_device_about(call->device);
    json_t *object = json_pack(
        "{sb so so ss ss ss ss}", "passed", passed, "max_error", percl_json_number(self.max_error),
        "tolerance", percl_json_number(self.tolerance), "version", percl_version(), "system",
        PERCL_SYSTEM, "platform", device->platform, "driver", device->driver);
    percl_json_add_device(&object, device);
    percl_json_set(&object, "checks", self.checks);
    PERCL_TRY(percl_print_json(call, object));
    PERCL_TRY(status);
    return passed ? PERCL_OK
                  : PERCL_REFUSE(call, PERCL_ERROR_DEVICE,
                                 "some kernels failed their check on this device; update the "
                                 "driver, and if they still fail, put the table in a bug report");
}

percl_status percl_gradcheck_command(percl_invocation *call) {
    const char *layers = percl_given(call, "layers");
    if (!layers && !call->operands[0]) {
        return check_every_kernel(call);
    }
    if (layers && call->operands[0]) {
        return PERCL_USAGE(call, "give either a data file or --layers, as in --layers 784,256,10");
    }
    if (layers && percl_given(call, "hidden")) {
        return PERCL_USAGE(call, "--layers already gives the hidden layers; leave out --hidden");
    }
    percl_error *error = &call->error;
    percl_gradcheck *check = NULL;
    PERCL_TRY(layers ? PERCL_OK
                     : percl_data_read(call->operands[0], call->options, &call->data, error));
    PERCL_TRY(percl_device_open(call->options, &call->device, error));
    if (layers) {
        PERCL_TRY(percl_gradcheck_layers(call->device, layers, call->options, &check, error));
    } else {
        percl_describe_data(call);
        PERCL_TRY(percl_gradcheck_data(call->device, call->data, call->options, &check, error));
    }
    percl_status status = print_check(call, check);
    if (status == PERCL_OK && !percl_gradcheck_about(check)->passed) {
        status = PERCL_REFUSE(call, PERCL_ERROR_DEVICE,
                              "the gradient check failed; do not train this way on this device. "
                              "Try another --kernels, --engine or --device, or update the driver");
    }
    percl_gradcheck_free(check);
    return status;
}
