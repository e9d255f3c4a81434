/* A program that was compiled against release 0.1.0's headers, and runs with today's library. It
 * uses every field of every public struct, so a field that moves or changes its type fails a check.
 * With an argument it covers the structs that need an OpenCL device, and without one the rest. */
#include <percl/opencl.h>
#include <percl/percl.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 40, COLUMNS = 2, CLASSES = 3, EPOCHS = 6 };

static percl_error error;

static void check(int holds, const char *claim, int line) {
    if (!holds) {
        fprintf(stderr, "fields.c:%d: not so: %s\n%s\n", line, claim, error.message);
        exit(1);
    }
}

#define CHECK(claim) check(!!(claim), #claim, __LINE__)
#define OK(call) CHECK((call) == PERCL_OK)
#define SAYS(text, wanted) CHECK(strcmp(text, wanted) == 0)
#define WHOLE(info) CHECK((info)->size >= sizeof *(info))

/* A struct that the caller owns is followed by this value, which a newer library must not touch. */
static const uint64_t GUARD = 0x0123456789abcdef;

static int between(double value, double low, double high) {
    return value > low && value < high;
}

static percl_options *options_from(const char *text) {
    percl_options *options = NULL;
    OK(percl_options_create(&options, &error));
    char name[32], value[32];
    for (int used = 0; sscanf(text, " %31[^=]=%31s%n", name, value, &used) == 2; text += used) {
        OK(percl_options_set(options, name, value, &error));
    }
    return options;
}

/* ROWS rows with a class, and one without. */
static percl_data *read_table(const char *settings) {
    char text[1024] = "x,z,label\n0.5,0.5,\n";
    for (int row = 0; row < ROWS; row++) {
        const size_t used = strlen(text);
        snprintf(text + used, sizeof text - used, "%d.%d,%d.5,%d\n", row % CLASSES, row % 7,
                 row % 2, row % CLASSES);
    }
    percl_options *options = options_from(settings);
    percl_data *data = NULL;
    OK(percl_file_write("fields.csv", text, strlen(text), &error));
    OK(percl_data_read("fields.csv", options, &data, &error));
    percl_options_free(options);
    return data;
}

static void check_options(void) {
    const percl_option_info *info = percl_option_at(0);
    for (size_t i = 1; strcmp(info->name, "l2") != 0; i++) {
        info = percl_option_at(i);
    }
    WHOLE(info);
    SAYS(info->group, "training");
    SAYS(info->argument, "LAMBDA");
    SAYS(info->default_value, "0");
    CHECK(strchr(info->help, ' ') && info->repeatable == 1);
}

static void check_data(const percl_data *data) {
    const percl_data_info *info = percl_data_about(data);
    WHOLE(info);
    CHECK(info->rows == ROWS && info->columns == COLUMNS + 1 && info->features == COLUMNS);
    CHECK(info->task == PERCL_TASK_CLASSIFICATION && info->classes == CLASSES);
    CHECK(info->targets == 1 && info->skipped_rows == 1 && info->notices > 0);
    CHECK(percl_data_notice(data, info->notices - 1) && !percl_data_notice(data, info->notices));
    const percl_column_info *column = percl_data_column(data, COLUMNS);
    WHOLE(column);
    SAYS(column->name, "label");
    SAYS(column->role, "target");
    CHECK(strchr(column->details, '3'));
}

static void check_model(const percl_model *model) {
    const percl_model_info *info = percl_model_about(model);
    WHOLE(info);
    CHECK(info->task == PERCL_TASK_CLASSIFICATION && info->features == COLUMNS);
    CHECK(info->classes == CLASSES && info->targets == 1 && info->layers == 3);
    CHECK(info->widths[0] == COLUMNS && info->widths[1] == 5 && info->widths[3] == CLASSES);
    CHECK(info->members == 2 && info->bare == 0);
    SAYS(info->activation, "tanh");
    SAYS(info->output_activation, "linear");
    SAYS(info->loss, "softmax");
}

static void check_classes(const percl_metrics *metrics, size_t rows) {
    WHOLE(metrics);
    CHECK(metrics->rows == rows && between(metrics->loss, 0, 5));
    const double correct = metrics->accuracy * (double)rows;
    CHECK(between(correct, 0.5, (double)rows + 0.5) && fabs(correct - round(correct)) < 1e-4);
    CHECK(isnan(metrics->rmse) && isnan(metrics->r2));
}

static void check_result(const percl_result *result) {
    WHOLE(result);
    CHECK(result->hidden_layers == 2 && result->hidden[0] == 5 && result->hidden[1] == 4);
    CHECK(result->lr == 0.25 && result->l2 == 0.001 && result->l1 == 0.002);
    CHECK(result->weight_elimination == 0.003 && result->weight_decay == 0.004);
    CHECK(result->dropout == 0.05 && result->seed == 17);
    SAYS(result->engine, "reference");
    CHECK(result->epochs == EPOCHS && result->best_epoch == EPOCHS && result->diverged_epoch == 0);
    check_classes(result->validation, result->validation->rows);
    check_classes(result->train, ROWS - result->validation->rows);
    check_classes(result->cross_validation, result->cross_validation->rows);
    check_classes(result->test, ROWS);
    CHECK(result->validation->rows < ROWS / 2 && result->cross_validation->rows > ROWS / 2);
    CHECK(result->points == EPOCHS && result->curve_epochs[EPOCHS - 1] == EPOCHS);
    CHECK(result->curve_loss[EPOCHS - 1] < result->curve_loss[0]);
    CHECK(result->curve_validation_loss[EPOCHS - 1] < result->curve_validation_loss[0]);
    CHECK(result->curve_validation_accuracy[EPOCHS - 1] > result->curve_validation_accuracy[0]);
}

static int keep_progress(const percl_progress *progress, void *kept) {
    *(percl_progress *)kept = *progress;
    return 0;
}

static void check_job(percl_device *device, const percl_data *data) {
    percl_options *options = options_from(
        "preset=plain hidden=5,4 lr=0.25 l2=0.001 l1=0.002 weight-elimination=0.003 epochs=6 "
        "weight-decay=0.004 dropout=0.05 seed=17 batch=8 validation=0.25 folds=3 ensemble=2");
    percl_job *job = NULL;
    percl_model *model = NULL;
    percl_progress last = {0};
    OK(percl_job_create(device, data, options, &job, &error));
    percl_job_set_test(job, data);
    percl_job_set_progress(job, keep_progress, &last);
    OK(percl_job_run(job, &error));

    WHOLE(&last);
    CHECK(last.epoch == EPOCHS && last.epochs == EPOCHS && last.fraction == 1);
    CHECK(between(last.loss, 0, 5) && between(last.validation_loss, 0, 5));
    CHECK(last.rows_per_second > 5 && last.seconds_left == 0);

    const percl_job_info *info = percl_job_about(job);
    WHOLE(info);
    SAYS(info->ranked_on, "cross-validation");
    SAYS(info->algorithm, "backprop");
    SAYS(info->optimizer, "sgd");
    SAYS(info->schedule, "constant");
    CHECK(between(info->compile_seconds, -1e-9, 600) && between(info->train_seconds, 1e-9, 600));
    CHECK(info->results == 1 && info->batch == 8 && info->folds == 3 && info->members == 2);
    CHECK(info->resumed_from == 0);

    check_result(percl_job_result(job, 0));
    OK(percl_job_model(job, 0, &model, &error));
    check_model(model);
    percl_model_free(model);
    percl_job_free(job);
    percl_options_free(options);
}

static void check_perceptron(percl_device *device) {
    const float rows[] = {0, 0, 0, 1, 1, 0, 1, 1};
    const int32_t labels[] = {0, 0, 0, 1};
    percl_options *options = options_from("preset=plain algorithm=perceptron");
    percl_data *data = NULL;
    percl_job *job = NULL;
    OK(percl_data_from_array(rows, 4, 2, &data, &error));
    OK(percl_data_set_labels(data, labels, 2, &error));
    OK(percl_job_create(device, data, options, &job, &error));
    OK(percl_job_run(job, &error));
    const percl_result *result = percl_job_result(job, 0);
    CHECK(result->updates > 1 && result->updates < 100 && result->converged == 1);
    percl_job_free(job);
    percl_data_free(data);
    percl_options_free(options);
}

static void check_regression(percl_device *device) {
    percl_options *options = options_from("preset=plain hidden=none lr=0.1");
    percl_data *data = read_table("task=regression");
    percl_model *model = NULL;
    struct {
        percl_metrics metrics;
        uint64_t guard;
    } own = {{.size = sizeof own.metrics}, GUARD};
    OK(percl_train(device, data, options, &model, &error));
    OK(percl_evaluate(device, model, data, &own.metrics, &error));
    CHECK(own.guard == GUARD && own.metrics.rows == ROWS && isnan(own.metrics.accuracy));
    CHECK(between(own.metrics.rmse, 0.01, 0.5) && between(own.metrics.r2, 0.8, 1));
    CHECK(fabs(own.metrics.rmse - sqrt(2 * own.metrics.loss)) < 1e-5);
    percl_model_free(model);
    percl_data_free(data);
    percl_options_free(options);
}

static void check_gradcheck(percl_device *device) {
    percl_options *options = options_from("preset=plain batch=7");
    percl_gradcheck *proof = NULL;
    OK(percl_gradcheck_layers(device, "3,5,2", options, &proof, &error));
    const percl_gradcheck_info *info = percl_gradcheck_about(proof);
    WHOLE(info);
    CHECK(info->passed == 1 && between(info->max_error, 0, info->tolerance));
    CHECK(info->tolerance < 0.1 && info->tensors == 4 && info->rows == 7);
    SAYS(info->engine, "reference");
    const percl_tensor_check *tensor = percl_gradcheck_tensor(proof, 0);
    WHOLE(tensor);
    SAYS(tensor->name, "layers.0.weight");
    CHECK(tensor->values == 15 && tensor->passed == 1);
    CHECK(between(tensor->reference_error, 0, info->tolerance));
    CHECK(between(tensor->device_error, -1e-30, info->tolerance));
    percl_gradcheck_free(proof);
    percl_options_free(options);
}

/* These stand in for two ranks, of which the other agrees with everything. */
static int count_sum(void *calls, float *values, size_t count) {
    (void)values, (void)count;
    ((size_t *)calls)[0]++;
    return 0;
}

static int count_broadcast(void *calls, void *bytes, size_t size, size_t root) {
    (void)bytes, (void)size;
    ((size_t *)calls)[1]++;
    return root >= 2;
}

static void check_ranks(void) {
    size_t calls[2] = {0};
    const percl_ranks ranks = {.size = sizeof ranks,
                               .rank = 1,
                               .count = 2,
                               .local_rank = 0,
                               .context = calls,
                               .sum = count_sum,
                               .broadcast = count_broadcast};
    percl_error cause = {"a cause"};
    CHECK(percl_ranks_agree(&ranks, PERCL_ERROR_FILE, &cause) == PERCL_ERROR_FILE);
    CHECK(calls[0] > 0 && calls[1] > 0 && strstr(cause.message, "rank") &&
          strstr(cause.message, "a cause"));
}

static void check_on_the_reference(void) {
    percl_options *options = options_from("device=reference");
    percl_device *device = NULL;
    OK(percl_device_open(options, &device, &error));
    percl_data *data = read_table("task=classification");
    check_options();
    check_data(data);
    check_job(device, data);
    check_perceptron(device);
    check_regression(device);
    check_gradcheck(device);
    check_ranks();
    percl_data_free(data);
    percl_device_close(device);
    percl_options_free(options);
}

static void check_device(const percl_device_info *info, cl_device_id id) {
    char name[256] = "", driver[256] = "";
    cl_uint units = 0, width = 0;
    cl_ulong local = 0;
    clGetDeviceInfo(id, CL_DEVICE_NAME, sizeof name, name, NULL);
    clGetDeviceInfo(id, CL_DRIVER_VERSION, sizeof driver, driver, NULL);
    clGetDeviceInfo(id, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL);
    clGetDeviceInfo(id, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, sizeof width, &width, NULL);
    clGetDeviceInfo(id, CL_DEVICE_LOCAL_MEM_SIZE, sizeof local, &local, NULL);
    WHOLE(info);
    CHECK(*info->name && strstr(name, info->name) && *info->platform);
    CHECK(*info->driver && strstr(driver, info->driver));
    CHECK(*info->type && strstr("cpu gpu accelerator", info->type));
    CHECK(*info->kernels && strstr("cpu gpu", info->kernels));
    CHECK(info->compute_units == units && info->vector_width == width);
    CHECK(info->local_memory == local && local < info->largest_buffer);
    CHECK(info->largest_buffer <= info->memory);
}

static void check_default_device(void) {
    size_t count = 0;
    int defaults = 0;
    OK(percl_device_count(&count, &error));
    for (size_t index = 0; index < count; index++) {
        struct {
            percl_device_info info;
            uint64_t guard;
        } own = {{.size = sizeof own.info}, GUARD};
        OK(percl_device_describe(index, &own.info, &error));
        CHECK(own.guard == GUARD);
        defaults += own.info.is_default;
    }
    CHECK(defaults == 1);
}

static void check_buffers(percl_device *device, cl_context context) {
    float rows[] = {0, 0, 1, 0, 1, 0, 1, 0, 0, 1, 1, 1}, labels[] = {0, 1, 1, 0};
    const cl_mem_flags flags = CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR;
    const percl_buffers buffers = {
        .size = sizeof buffers,
        .rows = 4,
        .columns = 3,
        .features = clCreateBuffer(context, flags, sizeof rows, rows, NULL),
        .task = PERCL_TASK_CLASSIFICATION,
        .outputs = 2,
        .targets = clCreateBuffer(context, flags, sizeof labels, labels, NULL)};
    percl_options *options = options_from("preset=plain hidden=4 optimizer=adam epochs=1");
    percl_model *model = NULL;
    OK(percl_train_buffers(device, &buffers, options, &model, &error));
    const percl_model_info *info = percl_model_about(model);
    CHECK(info->task == PERCL_TASK_CLASSIFICATION && info->features == 3 && info->classes == 2);
    percl_model_free(model);
    percl_options_free(options);
    clReleaseMemObject(buffers.features);
    clReleaseMemObject(buffers.targets);
}

static void check_speed(const percl_speed *speed) {
    WHOLE(speed);
    CHECK(*speed->engine && between(speed->step_seconds, 1e-10, 60));
    CHECK(fabs(speed->step_seconds * speed->rows_per_second - 128) < 1e-3);
    CHECK(between(speed->gflops, 1e-10, speed->rows_per_second));
}

static void check_bench(const percl_bench_result *result, void *calls) {
    WHOLE(result);
    CHECK(result->layers == 2 && result->widths[0] == 3 && result->widths[1] == 4);
    CHECK(result->batch == 128 && between(result->peak_gflops, 1e-6, 1e7));
    check_speed(result->training);
    check_speed(result->inference);
    CHECK(result->kernel_count > 0);
    const percl_kernel_time *kernel = result->kernels[result->kernel_count - 1];
    WHOLE(kernel);
    CHECK(*kernel->name && between(kernel->launches, 1e-10, 100));
    CHECK(between(kernel->seconds, 1e-12, 60));
    ++*(size_t *)calls;
}

static void check_on_a_queue(void) {
    cl_platform_id platform = NULL;
    cl_device_id id = NULL;
    CHECK(clGetPlatformIDs(1, &platform, NULL) == CL_SUCCESS);
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &id, NULL) == CL_SUCCESS);
    cl_context context = clCreateContext(NULL, 1, &id, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, id, 0, NULL);
    percl_device *device = NULL;
    OK(percl_device_open_queue(queue, NULL, &device, &error));
    check_device(percl_device_about(device), id);
    check_buffers(device, context);
    percl_device_close(device);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
}

/* Timing every tile takes long, so the first result ends the program. */
static void check_tile(const percl_tile_result *result, void *context) {
    (void)context;
    WHOLE(result);
    CHECK(result->rows > 0 && result->inputs > 0 && result->outputs > 0);
    CHECK(result->rows < 1 << 20 && result->inputs < 1 << 20 && result->outputs < 1 << 20);
    CHECK(*result->tile && (result->chosen == 0 || result->chosen == 1));
    CHECK(between(result->gflops, 1e-6, 1e7));
    _Exit(0);
}

static void check_benchmarks(void) {
    percl_options *options = options_from("hidden=4");
    percl_device *device = NULL;
    size_t calls = 0;
    OK(percl_device_open(NULL, &device, &error));
    OK(percl_bench(device, options, 3, 2, 1, check_bench, &calls, &error));
    CHECK(calls == 1);
    percl_options_free(options);
    OK(percl_bench_tiles(device, check_tile, NULL, &error));
    check(0, "a tile is reported", __LINE__);
}

int main(int count, char **words) {
    (void)words;
    if (count == 1) {
        check_on_the_reference();
    } else {
        check_default_device();
        check_on_a_queue();
        check_benchmarks();
    }
    return 0;
}
