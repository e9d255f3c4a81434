/* Loads, trains, saves and predicts, with each allocation and OpenCL call failing in turn. */
#include "failures/saboteur.h"
#include "harness/scratch.h"

#include <criterion/criterion.h>
#include <percl/percl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* A row has two probabilities by each of two routes, nine contributions and a base value. */
enum { ROWS = 40, RESULTS = 14 * ROWS };

static const char table[] = "table.csv", saved[] = "model.safetensors", checkpoint[] = "checkpoint";

static void make_files(void) {
    enter_folder();
    FILE *file = fopen(table, "w");
    cr_assert(file);
    fputs("a,b,c,d,e,f,g,h,colour,kind\n", file);
    for (int row = 0; row < ROWS; row++) {
        for (int column = 0; column < 8; column++) {
            fprintf(file, row == 3 && column == 1 ? "NA," : "%d.5,", row * (column + 2) % 7);
        }
        fprintf(file, "%s,%s\n", row % 3 ? "red" : "blue", row % 7 < 3 ? "yes" : "no");
    }
    fclose(file);
}

/* The folder is empty afterwards unless a temporary file was left behind. */
static void remove_files(void) {
    unlink(table);
    unlink(saved);
    cr_expect(count_entries(".") == 0);
}

static bool work(const char *const *settings, double *results, percl_error *error) {
    percl_options *options = NULL;
    percl_device *device = NULL;
    percl_data *data = NULL, *rows = NULL;
    percl_model *trained = NULL, *loaded = NULL;
    percl_predictor *predictor = NULL;
    bool failed = percl_options_create(&options, error);
    for (; !failed && *settings; settings += 2) {
        failed = percl_options_set(options, settings[0], settings[1], error);
    }
    failed = failed || percl_data_read(table, options, &data, error) ||
             percl_device_open(options, &device, error);
    failed = failed || percl_train(device, data, options, &trained, error);
    if (!failed && access(checkpoint, F_OK) == 0) {
        percl_model_free(trained);
        failed = percl_train(device, data, options, &trained, error);
    }
    unlink(checkpoint);
    failed = failed || percl_model_save(trained, saved, error) ||
             percl_model_load(saved, &loaded, error) ||
             percl_data_read_for(table, NULL, loaded, &rows, error) ||
             percl_predictor_open(loaded, NULL, &predictor, error) ||
             percl_predictor_predict_data(predictor, rows, NULL, results, error) ||
             percl_predict_f64(device, loaded, rows, NULL, results + 2 * ROWS, error) ||
             percl_predictor_contributions(predictor, rows, results + 4 * ROWS, error);
    percl_predictor_close(predictor);
    percl_data_free(rows);
    percl_model_free(loaded);
    percl_model_free(trained);
    percl_device_close(device);
    percl_data_free(data);
    percl_options_free(options);
    return !failed;
}

/* A few calls only clean up, give a hint or score; a run that goes on without one must be right.
 * Fewer than one in `rarity` may be such calls. */
static void fail_calls(const char *must_reach, size_t rarity, const char *const *settings) {
    double expected[RESULTS], found[RESULTS];
    percl_error error;
    fail_call(0);
    cr_assert(work(settings, expected, &error), "%s", error.message);
    size_t n = 0, survived = 0;
    bool reached = false;
    for (const char *call = ""; call;) {
        error.message[0] = '\0';
        const long before = outstanding();
        fail_call(++n);
        const bool succeeded = work(settings, found, &error);
        call = failed_call();
        const long leaked = outstanding() - before;
        fail_call(0);
        cr_assert(leaked == 0, "%ld leaked when call %zu, %s, failed", leaked, n, call);
        cr_assert(succeeded ? memcmp((void *)found, (void *)expected, sizeof found) == 0
                            : error.message[0] != '\0',
                  "call %zu, %s, failed unnoticed", n, call);
        survived += succeeded;
        reached |= call && strcmp(call, must_reach) == 0;
    }
    cr_expect(reached, "no run called %s", must_reach);
    cr_expect(n > 300 && survived < n / rarity, "%zu of %zu failures were survived", survived, n);
}

static void fail_every_call(const char *must_reach, const char *const *settings) {
    fail_calls(must_reach, 10, settings);
}

#define SMALL "preset", "plain", "hidden", "3", "epochs", "2", "batch", "20", "scale", "standard"

Test(every_call, fused_with_early_stopping, .init = make_files, .fini = remove_files) {
    fail_every_call("clEnqueueFillBuffer",
                    (const char *[]){SMALL, "engine", "fused", "kernels", "cpu", "optimizer",
                                     "adam", "validation", "0.2", "patience", "1", NULL});
}

static void note_trained(void *trained) {
    *(bool *)trained = true;
}

Test(every_call, the_model_outlives_any_failure_in_scoring, .init = make_files,
     .fini = remove_files) {
    const char *const settings[] = {SMALL, "device",    "reference", "validation",
                                    "0.2", "threshold", "f1"};
    percl_options *options = NULL;
    percl_device *device = NULL;
    percl_data *data = NULL;
    percl_error error;
    fail_call(0);
    cr_assert_not(percl_options_create(&options, &error));
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i += 2) {
        cr_assert_not(percl_options_set(options, settings[i], settings[i + 1], &error));
    }
    cr_assert_not(percl_data_read(table, options, &data, &error) ||
                  percl_device_open(options, &device, &error));
    size_t n = 0, unscored = 0;
    for (const char *call = ""; call;) {
        percl_job *job = NULL;
        percl_model *model = NULL;
        bool trained = false;
        cr_assert_not(percl_job_create(device, data, options, &job, &error));
        percl_job_set_test(job, data);
        percl_job_set_trained(job, note_trained, &trained);
        fail_call(++n);
        percl_job_run(job, &error);
        call = failed_call();
        fail_call(0);
        cr_assert_eq(percl_job_model(job, 0, &model, &error) == PERCL_OK, trained, "call %zu", n);
        unscored += trained && !percl_job_about(job)->scored;
        percl_model_free(model);
        percl_job_free(job);
    }
    cr_assert_gt(unscored, 10);
    percl_data_free(data);
    percl_device_close(device);
    percl_options_free(options);
}

Test(every_call, layered_and_streamed, .init = make_files, .fini = remove_files) {
    fail_every_call("clEnqueueMapBuffer", (const char *[]){SMALL, "engine", "layered", "kernels",
                                                           "gpu", "device-memory", "0.055", NULL});
}

Test(every_call, an_ensemble_with_an_embedding, .init = make_files, .fini = remove_files) {
    fail_every_call("calloc", (const char *[]){SMALL, "device", "reference", "embedding",
                                               "periodic", "ensemble", "2", NULL});
}

/* A model of text is scored on copies of itself, so more of its calls only score. */
Test(every_call, a_column_of_text, .init = make_files, .fini = remove_files) {
    fail_calls("calloc", 8, (const char *[]){SMALL, "device", "reference", "text", "a", NULL});
}

/* The second training resumes from the first one's checkpoint. */
Test(every_call, folds_with_a_checkpoint, .init = make_files, .fini = remove_files) {
    fail_every_call("calloc",
                    (const char *[]){SMALL, "device", "reference", "folds", "2", "class-weights",
                                     "balanced", "checkpoint", checkpoint, "resume", "true", NULL});
}
