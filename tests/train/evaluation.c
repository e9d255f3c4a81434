/* Evaluations of a job's results. */
#include "harness/decimal_comma.h"
#include "support.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

Test(evaluation, each_kind_of_row_gives_the_measures_that_the_job_found) {
    percl_device *device = open_device("device=reference");
    percl_data *data = read_moons();
    percl_job *job =
        make_job(device, data, "epochs=1 ensemble=2 folds=2 threshold=f1 seed=1 seed=2");
    percl_job_set_test(job, data);
    percl_evaluation *evaluation = NULL;
    cr_assert_eq(percl_job_evaluation(job, 0, "test", &evaluation, NULL), PERCL_ERROR_ARGUMENT);
    MUST(percl_job_run(job, &error));
    const percl_result *result = percl_job_result(job, 1);
    const char *const names[] = {"training", "validation", "cross-validation", "test"};
    const percl_metrics *const found[] = {result->train, result->validation,
                                          result->cross_validation, result->test};
    for (size_t i = 0; i < COUNT(names); i++) {
        MUST(percl_job_evaluation(job, 1, names[i], &evaluation, &error));
        const percl_metrics *metrics = percl_evaluation_about(evaluation)->metrics;
        cr_assert_eq(metrics->rows, found[i]->rows, "%s", names[i]);
        cr_assert_float_eq(metrics->log_loss, found[i]->log_loss, 1e-9, "%s", names[i]);
        cr_assert_float_eq(metrics->f1, found[i]->f1, 1e-9, "%s", names[i]);
        percl_evaluation_free(evaluation);
    }
    cr_assert_eq(percl_job_evaluation(job, 0, "other", &evaluation, NULL), PERCL_ERROR_ARGUMENT);
    cr_assert_eq(percl_job_evaluation(job, 2, "test", &evaluation, NULL), PERCL_ERROR_ARGUMENT);
    percl_job_free(job);
    percl_data_free(data);
    percl_device_close(device);
}

Test(evaluation, curves_have_the_areas_of_the_measures_and_fit_their_room) {
    enum { ROOM = 1000 };
    percl_device *device = open_device("device=reference");
    percl_data *data = read_moons();
    percl_job *job = run_job(device, data, "preset=plain hidden=2 epochs=3");
    percl_evaluation *evaluation = NULL;
    MUST(percl_job_evaluation(job, 0, "training", &evaluation, &error));
    const percl_evaluation_info *info = percl_evaluation_about(evaluation);
    double x[ROOM], y[ROOM], auc = 0, precision = 0, probability = 0, share = 0;
    size_t points = ROOM;
    MUST(percl_evaluation_curve(evaluation, "roc", 1, x, y, &points, &error));
    for (size_t i = 1; i < points; i++) {
        auc += (x[i] - x[i - 1]) * (y[i] + y[i - 1]) / 2;
    }
    cr_assert_float_eq(auc, info->metrics->auc, 1e-12);
    points = ROOM;
    MUST(percl_evaluation_curve(evaluation, "precision_recall", 1, x, y, &points, &error));
    for (size_t i = 1; i < points; i++) {
        precision += (x[i] - x[i - 1]) * y[i];
    }
    cr_assert_float_eq(precision, info->metrics->average_precision, 1e-12);
    points = 4;
    MUST(percl_evaluation_curve(evaluation, "calibration", 1, x, y, &points, &error));
    cr_assert_eq(points, 4);
    for (size_t row = 0; row < info->rows; row++) {
        probability += info->probabilities[2 * row + 1] / 200.0;
        share += percl_data_targets(data)[row] / 200.0;
    }
    cr_assert_float_eq((x[0] + x[1] + x[2] + x[3]) / 4, probability, 1e-9);
    cr_assert_float_eq((y[0] + y[1] + y[2] + y[3]) / 4, share, 1e-9);
    for (size_t room = 2; room < 20; room++) {
        points = room;
        MUST(percl_evaluation_curve(evaluation, "roc", 0, x, y, &points, &error));
        cr_assert(points <= room && x[points - 1] == 1 && y[points - 1] == 1);
    }
    cr_assert_eq(percl_evaluation_curve(evaluation, "roc", 2, x, y, &points, NULL),
                 PERCL_ERROR_ARGUMENT);
    percl_evaluation_free(evaluation);
    percl_job_free(job);
    percl_data_free(data);
    percl_device_close(device);
}

Test(evaluation, the_report_ignores_the_locale) {
    percl_device *device = open_device("device=reference");
    percl_data *data = read_moons();
    percl_job *job = run_job(device, data, "preset=plain hidden=2 epochs=3 validation=0.2");
    char *plain = NULL, *local = NULL;
    MUST(percl_job_report(job, "moons", &plain, &error));
    use_decimal_comma();
    MUST(percl_job_report(job, "moons", &local, &error));
    cr_assert(strcmp(plain, local) == 0 && strstr(plain, "On the 40 validation rows"));
    free(plain);
    free(local);
    percl_job_free(job);
    percl_data_free(data);
    percl_device_close(device);
}

/* Rows of two numbers, whose labels go round the classes. Every score is tied with others. */
static percl_data *many_classes(size_t rows, size_t classes) {
    float *features = calloc(rows, 3 * sizeof *features);
    int32_t *labels = calloc(rows, sizeof *labels);
    cr_assert(features && labels);
    float *weights = features + 2 * rows;
    for (size_t row = 0; row < rows; row++) {
        labels[row] = (int32_t)(row % 1400 % classes);
        features[2 * row] = (float)(row % 1400 % 7);
        features[2 * row + 1] = (float)(row % 1400 % 11);
        weights[row] = (float)(1 + row % 1400 % 3);
    }
    percl_data *data = NULL;
    MUST(percl_data_from_array(features, rows, 2, &data, &error));
    MUST(percl_data_set_labels(data, labels, classes, &error));
    MUST(percl_data_set_weights(data, weights, &error));
    free(features);
    free(labels);
    return data;
}

/* The rows repeat after 1,400, so any number of whole repeats has the same measures. */
Test(evaluation, probabilities_too_many_to_keep_give_the_same_measures) {
    enum { CLASSES = 600 };
    percl_device *device = open_device("device=reference");
    percl_data *few = many_classes(1400, CLASSES), *many = many_classes(20 * 1400, CLASSES);
    percl_model *model = train(device, few, "preset=plain hidden=2 epochs=1");
    percl_predictor *predictor = NULL;
    percl_evaluation *small = NULL, *large = NULL;
    MUST(percl_predictor_open(model, NULL, &predictor, &error));
    MUST(percl_evaluation_create(predictor, few, &small, &error));
    MUST(percl_evaluation_create(predictor, many, &large, &error));
    const percl_evaluation_info *kept = percl_evaluation_about(small);
    cr_assert(kept->probabilities && !percl_evaluation_about(large)->probabilities);
    const percl_metrics *a = kept->metrics, *b = percl_evaluation_about(large)->metrics;
    for (; a; a = a->constant_guess, b = b->constant_guess) {
        cr_assert_float_eq(a->auc, b->auc, 1e-6);
        cr_assert_float_eq(a->average_precision, b->average_precision, 1e-6);
    }
    float found[2 * CLASSES];
    MUST(percl_evaluation_probabilities(large, (size_t[]){1405, 3}, 2, found, &error));
    for (size_t c = 0; c < CLASSES; c++) {
        cr_assert_float_eq(found[c], kept->probabilities[5 * CLASSES + c], 1e-7);
        cr_assert_float_eq(found[CLASSES + c], kept->probabilities[3 * CLASSES + c], 1e-7);
    }
    percl_evaluation_free(small);
    percl_evaluation_free(large);
    percl_predictor_close(predictor);
    percl_model_free(model);
    percl_data_free(few);
    percl_data_free(many);
    percl_device_close(device);
}

Test(evaluation, held_out_probabilities_are_found_again) {
    percl_device *device = open_device("device=reference");
    percl_data *data = read_moons();
    const char *const cases[][2] = {{"epochs=3 ensemble=2", "validation"},
                                    {"epochs=3 ensemble=2 validation=0.2", "validation"},
                                    {"preset=plain hidden=2 epochs=3 folds=2", "cross-validation"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        percl_job *job = run_job(device, data, cases[i][0]);
        percl_evaluation *evaluation = NULL;
        MUST(percl_job_evaluation(job, 0, cases[i][1], &evaluation, &error));
        const percl_evaluation_info *info = percl_evaluation_about(evaluation);
        const size_t places[] = {info->rows - 1, 0, 7};
        float found[6];
        MUST(percl_evaluation_probabilities(evaluation, places, 3, found, &error));
        for (size_t at = 0; at < 6; at++) {
            cr_assert_float_eq(found[at], info->probabilities[2 * places[at / 2] + at % 2], 1e-6);
        }
        percl_evaluation_free(evaluation);
        percl_job_free(job);
    }
    percl_data_free(data);
    percl_device_close(device);
}

Test(evaluation, a_time_limit_samples_the_training_rows_of_many_classes) {
    percl_device *device = open_device("device=reference");
    percl_data *data = many_classes(20 * 1400, 700);
    percl_job *job = run_job(device, data, "preset=plain hidden=1 epochs=0 time-limit=1000");
    const percl_metrics *sampled = percl_job_result(job, 0)->train;
    cr_assert_eq(sampled->rows, 23968); /* 2^24 / 700, in whole blocks of 32 */
    percl_evaluation *evaluation = NULL;
    MUST(percl_job_evaluation(job, 0, "training", &evaluation, &error));
    const percl_metrics *all = percl_evaluation_about(evaluation)->metrics;
    cr_assert_eq(all->rows, 28000);
    cr_assert_float_eq(sampled->log_loss, all->log_loss, 1e-3);
    percl_evaluation_free(evaluation);
    percl_job_free(job);
    percl_data_free(data);
    percl_device_close(device);
}
