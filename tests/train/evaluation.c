/* Evaluations of a job's results. */
#include "decimal_comma.h"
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
