#include "opencl_hooks.h"
#include "support.h"

#include <stdio.h>
#include <stdlib.h>

static size_t allocations, opencl_queries;
static bool no_platform;

/* NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses) */
#define COUNTED(name, parameters, arguments)                                                       \
    void *__real_##name parameters;                                                                \
    void *__wrap_##name parameters {                                                               \
        allocations++;                                                                             \
        return __real_##name arguments;                                                            \
    }
COUNTED(malloc, (size_t a), (a))
COUNTED(calloc, (size_t a, size_t b), (a, b))
COUNTED(realloc, (void *a, size_t b), (a, b))
/* NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses) */

HOOK(clGetPlatformIDs, cl_int, (cl_uint room, cl_platform_id *platforms, cl_uint *count)) {
    opencl_queries++;
    return no_platform ? -1001 : real_clGetPlatformIDs(room, platforms, count);
}

enum { FEATURES = 4, ROWS = 7 };

static const char *const cells[ROWS][FEATURES] = {
    {"1.5", "red", "007", "$3"},     {"", "blue", "2.5", "$1.25"}, {"NA", " RED ", "7", "4"},
    {"-2e1", "unseen", "2.50", "?"}, {"0", "", "+2.5", " $2"},     {"3", "null", "", "$0"},
    {"1e6", "größe", "9", "$100"}};

static percl_model *train_on_table(void) {
    FILE *file = fopen("train.csv", "w");
    cr_assert(file);
    fputs("size,colour,code,price,kind\n", file);
    for (int i = 0; i < 60; i++) {
        fprintf(file, i % 9 ? "%d.5," : "NA,", i % 11);
        fprintf(file, "%s,%s,$%d.5,%s\n", (const char *[]){"red", "blue", "größe", ""}[i % 4],
                (const char *[]){"007", "2.5", "x"}[i % 3], i % 13, i % 5 < 2 ? "yes" : "no");
    }
    fclose(file);
    percl_options *options =
        options_of("device reference preset plain scale robust hidden 9 epochs 2 "
                   "embedding periodic ensemble 2 categorical code");
    percl_device *device = open_device("device reference");
    percl_data *data = NULL;
    percl_model *model = NULL;
    OK(percl_data_read("train.csv", options, &data, &error));
    OK(percl_train(device, data, options, &model, &error));
    percl_data_free(data);
    percl_device_close(device);
    percl_options_free(options);
    return model;
}

static percl_predictor *open_predictor(const percl_model *model, const char *words) {
    percl_options *options = options_of(words);
    percl_predictor *predictor = NULL;
    OK(percl_predictor_open(model, options, &predictor, &error));
    percl_options_free(options);
    return predictor;
}

Test(predictor, raw_cells_mean_what_a_files_do, .init = enter_folder) {
    percl_model *model = train_on_table();
    FILE *file = fopen("rows.csv", "w");
    cr_assert(file);
    fputs("size,colour,code,price\n", file);
    for (size_t i = 0; i < ROWS; i++) {
        fprintf(file, "%s,%s,%s,%s\n", cells[i][0], cells[i][1], cells[i][2], cells[i][3]);
    }
    fclose(file);
    percl_data *data = NULL;
    percl_device *reference = open_device("device reference");
    double expected[ROWS][2], found[ROWS][2], mixed[2][2];
    OK(percl_data_read_for("rows.csv", NULL, model, &data, &error));
    OK(percl_predict_f64(reference, model, data, NULL, expected[0], &error));
    percl_predictor *predictor = open_predictor(model, "engine auto");

    const double numbers[2][FEATURES] = {{1.5, NAN, 99, 3}, {NAN, NAN, 2.5, 1.25}};
    const char *const texts[2][FEATURES] = {{NULL, "red", "007"}, {NULL, "blue"}};
    cr_assert(allocations > 0);
    allocations = 0;
    OK(percl_predictor_predict(predictor, NULL, cells[0], ROWS, NULL, found[0], &error));
    OK(percl_predictor_predict(predictor, numbers[0], texts[0], 2, NULL, mixed[0], &error));
    cr_assert(allocations == 0 && opencl_queries == 0);
    for (size_t i = 0; i < ROWS; i++) {
        NEAR(found[i][1], expected[i][1], 1e-6);
        cr_assert(i == 0 || found[i][1] != found[i - 1][1]);
    }
    cr_assert(mixed[0][1] == found[0][1] && mixed[1][1] == found[1][1]);

    const char *const wrong[2][FEATURES] = {{"1"}, {"1", "red", "x", "3 kg"}};
    FAILS(percl_predictor_predict(predictor, NULL, wrong[0], 2, NULL, found[0], &error),
          PERCL_ERROR_DATA, "row 2, column \"price\": \"3 kg\" is not a number");
    FAILS(percl_predictor_predict(predictor, (double[FEATURES]){INFINITY}, NULL, 1, NULL, found[0],
                                  &error),
          PERCL_ERROR_DATA, "row 1, column \"size\": the number is infinite");
    FAILS(percl_predictor_predict(predictor, NULL, NULL, 1, NULL, found[0], &error),
          PERCL_ERROR_ARGUMENT, "percl_predictor_predict was given NULL");
    percl_predictor_close(predictor);
    percl_device_close(reference);
    percl_data_free(data);
    percl_model_free(model);
}

/* Gives back its one input, through hidden layers of this width. */
static percl_model *identity(uint32_t width) {
    percl_model *model = NULL;
    float *weights = calloc((size_t)width * width, sizeof *weights);
    cr_assert(weights);
    weights[0] = 1;
    OK(percl_model_create((uint32_t[]){1, width, width, 1}, 3, "linear", "linear", &model, &error));
    for (size_t layer = 0; layer < 3; layer++) {
        OK(percl_model_set_layer(model, 0, layer, weights, weights + 1, &error));
    }
    free(weights);
    return model;
}

static bool counts_to(const percl_predictor *predictor, size_t rows, size_t first) {
    double *numbers = calloc(rows, sizeof *numbers);
    double *found = calloc(rows, sizeof *found);
    for (size_t i = 0; numbers && i < rows; i++) {
        numbers[i] = (double)(first + i);
    }
    bool right = numbers && found &&
                 !percl_predictor_predict(predictor, numbers, NULL, rows, found, NULL, &error);
    for (size_t i = 0; right && i < rows; i++) {
        right = found[i] == numbers[i];
    }
    free(numbers);
    free(found);
    return right;
}

Test(predictor, a_named_device_takes_new_rows_in_every_call_and_chunk) {
    percl_model *model = identity(4);
    const char *const devices[] = {"device reference", "engine layered", "device-memory 0.2"};
    for (size_t d = 0; d < sizeof devices / sizeof *devices; d++) {
        percl_predictor *predictor = open_predictor(model, devices[d]);
        cr_assert((opencl_queries > 0) == (d > 0));
        cr_assert(counts_to(predictor, 3, 5) && counts_to(predictor, 70000, 1) &&
                      counts_to(predictor, 1, 9),
                  "%s: %s", devices[d], error.message);
        percl_predictor_close(predictor);
    }
    percl_model_free(model);
}

enum { WIDE = 1024, MANY = 5000 };

Test(predictor, many_rows_stay_on_the_host_where_there_is_no_platform) {
    no_platform = true;
    percl_model *model = identity(WIDE);
    percl_predictor *predictor = open_predictor(model, ""), *named = NULL;
    cr_assert(counts_to(predictor, 100, 0) && opencl_queries == 0);
    cr_assert(counts_to(predictor, MANY, 0) && opencl_queries == 1);
    percl_options *options = options_of("device cpu");
    FAILS(percl_predictor_open(model, options, &named, &error), PERCL_ERROR_DEVICE, "no OpenCL");
    percl_options_free(options);
    percl_predictor_close(predictor);
    percl_model_free(model);
}

#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>

Test(predictor, it_goes_on_after_a_fork_unless_a_device_is_named, .timeout = 300) {
    percl_model *model = identity(WIDE);
    percl_predictor *predictor = open_predictor(model, ""),
                    *named = open_predictor(model, "device cpu");
    cr_assert(counts_to(predictor, MANY, 0) && opencl_queries == 2);
    const pid_t child = fork();
    if (child == 0) {
        percl_predictor *fresh = NULL;
        const bool right = counts_to(predictor, 1, 7) && counts_to(predictor, MANY, 1) &&
                           !counts_to(named, 1, 0) && strstr(error.message, "fork") &&
                           !percl_predictor_open(model, NULL, &fresh, &error) &&
                           counts_to(fresh, MANY, 2);
        percl_predictor_close(predictor);
        percl_predictor_close(named);
        _exit(!right);
    }
    int status = -1;
    cr_assert(waitpid(child, &status, 0) == child && status == 0);
    cr_assert(counts_to(named, 2, 0));
    percl_predictor_close(named);
    percl_predictor_close(predictor);
    percl_model_free(model);
}
#endif
