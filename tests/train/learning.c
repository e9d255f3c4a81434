/* What models learn, and what a job refuses. None of it depends on the engine. */
#include "support.h"

#include <math.h>

static percl_device *device;
static percl_data *data;

static void open_reference(void) {
    device = open_device("device=reference");
}

static void release(void) {
    percl_data_free(data);
    percl_device_close(device);
}

TestSuite(learning, .init = open_reference, .fini = release);

/* Sixteen rows of four orthogonal columns of 1 and -1, so that least squares has the solution
 * (2, -0.2, 0, 0) + 1, and leaves the residual 0.5 x0 x1. */
static void make_plane(float scale) {
    float x[16][4];
    float y[16];
    for (int row = 0; row < 16; row++) {
        for (int column = 0; column < 4; column++) {
            x[row][column] = row >> column & 1 ? 1 : -1;
        }
        y[row] = scale * (2 * x[row][0] - 0.2F * x[row][1] + 1 + 0.5F * x[row][0] * x[row][1]);
    }
    percl_data_free(data);
    MUST(percl_data_from_array(x[0], 16, 4, &data, &error));
    MUST(percl_data_set_targets(data, PERCL_TASK_REGRESSION, y, 1, &error));
}

#define LINEAR "preset=plain batch=full lr=0.1 epochs=500 "

Test(learning, linear_regression_is_least_squares_at_any_depth) {
    make_plane(1);
    percl_model *model = train(device, data, LINEAR "hidden=none");
    const float expected[] = {2, -0.2F, 0, 0};
    for (size_t i = 0; i < COUNT(expected); i++) {
        cr_expect_float_eq(percl_model_weights(model, 0, 0)[i], expected[i], 1e-5);
    }
    cr_expect_float_eq(*percl_model_biases(model, 0, 0), 1, 1e-5);
    percl_job *deep = run_job(device, data, LINEAR "hidden=6,6 activation=none lr=0.03");
    cr_expect_float_eq(percl_job_result(deep, 0)->train->rmse, 0.5, 1e-4);
    percl_job_free(deep);
    percl_model_free(model);
}

Test(learning, penalties_select_weights) {
    make_plane(1);
    percl_model *lasso = train(device, data, LINEAR "hidden=none l1=0.05");
    const float *w = percl_model_weights(lasso, 0, 0);
    cr_expect(fabs(w[0] - 1.95) < 1e-5 && fabs(w[1] + 0.15) < 1e-5 && w[2] == 0 && w[3] == 0);
    percl_model *pruned = train(device, data, LINEAR "hidden=none weight-elimination=0.2");
    w = percl_model_weights(pruned, 0, 0);
    cr_expect(w[0] / 2 > 0.97 && w[1] / -0.2 < 0.75);
    percl_model_free(lasso);
    percl_model_free(pruned);
}

Test(learning, a_model_goes_on_with_other_targets) {
    data = moons_as_arrays();
    percl_model *classifier = train(device, data, "hidden=8 epochs=5");
    float y[200];
    for (size_t row = 0; row < COUNT(y); row++) {
        y[row] = 100 * percl_data_features(data)[2 * row];
    }
    MUST(percl_data_set_targets(data, PERCL_TASK_REGRESSION, y, 1, &error));
    percl_job *job = make_job(device, data, "lr=0.02");
    percl_job_set_init(job, classifier);
    MUST(percl_job_run(job, &error));
    cr_expect_gt(percl_job_result(job, 0)->train->r2, 0.95);
    percl_job_free(job);
    percl_model_free(classifier);
}

Test(learning, training_more_keeps_the_optimiser) {
    data = read_moons();
    const char *flags = "preset=plain optimizer=adam lr=0.02 hidden=4 epochs=5";
    percl_model *halves = train(device, data, flags);
    percl_options *options = options_of(flags);
    MUST(percl_train_more(device, data, options, halves, &error));
    percl_model *whole =
        train(device, data, "preset=plain optimizer=adam lr=0.02 hidden=4 epochs=10");
    cr_expect_lt(distance(halves, whole), 1e-5);
    percl_options_free(options);
    percl_model_free(halves);
    percl_model_free(whole);
}

Test(learning, a_declared_class_may_appear_later) {
    MUST(percl_data_from_array((const float[]){-1, 0, 1}, 3, 1, &data, &error));
    MUST(percl_data_set_labels(data, (const int32_t[]){0, 1, 1}, 3, &error));
    percl_model *model = train(device, data, "hidden=16 epochs=5");
    MUST(percl_data_set_labels(data, (const int32_t[]){0, 1, 2}, 3, &error));
    percl_options *options = options_of("epochs=200 lr=0.05");
    MUST(percl_train_more(device, data, options, model, &error));
    percl_metrics metrics = {.size = sizeof metrics};
    MUST(percl_evaluate(device, model, data, &metrics, &error));
    cr_expect_eq(metrics.accuracy, 1);
    percl_options_free(options);
    percl_model_free(model);
}

Test(learning, class_weights_set_the_odds) {
    MUST(percl_data_from_array((const float[]){0, 0, 0, 0}, 4, 1, &data, &error));
    MUST(percl_data_set_labels(data, (const int32_t[]){0, 0, 0, 1}, 2, &error));
#define ODDS LINEAR "hidden=none loss=logistic lr=2 "
    const char *const flags[] = {ODDS, ODDS "class-weights=balanced", ODDS "class-weights=1=6"};
    const double odds[] = {1 / 3.0, 1, 2};
    for (size_t i = 0; i < COUNT(flags); i++) {
        percl_model *model = train(device, data, flags[i]);
        cr_expect_float_eq(*percl_model_biases(model, 0, 0), log(odds[i]), 1e-4);
        percl_model_free(model);
    }
}

Test(learning, text_labels_stop_early) {
    data = moons_as_arrays();
    MUST(percl_data_set_names(data, NULL, (const char *const[]){"lower", "upper"}, &error));
    percl_job *job = run_job(device, data, "hidden=8 validation=0.2 patience=3 epochs=900 lr=0.05");
    const percl_result *result = percl_job_result(job, 0);
    cr_expect(result->epochs == result->best_epoch + 3 && result->validation->accuracy > 0.75);
    percl_job_free(job);
}

Test(learning, folds_hold_out_every_row_once_and_leave_the_model_alone) {
    data = read_moons();
    percl_job *job = run_job(device, data, "hidden=8 ensemble=2 epochs=10 lr=0.05 folds=3");
    const percl_metrics *held_out = percl_job_result(job, 0)->cross_validation;
    cr_expect(held_out->rows == 200 && held_out->accuracy > 0.8);
    cr_expect_str_eq(percl_job_about(job)->ranked_on, "cross-validation");
    percl_model *with = take_model(job);
    percl_model *without = train(device, data, "hidden=8 ensemble=2 epochs=10 lr=0.05");
    cr_expect_eq(distance(with, without), 0);
    cr_expect_neq(*percl_model_weights(with, 0, 0), *percl_model_weights(with, 1, 0));
    percl_model_free(with);
    percl_model_free(without);
}

Test(learning, a_grid_has_every_combination) {
    data = read_moons();
    percl_job *job =
        run_job(device, data, "hidden=1..3 hidden=4..16x2,2 hidden=none lr=1 lr=2 epochs=1");
    cr_assert_eq(percl_job_about(job)->results, 14);
    double sum = 0;
    for (size_t rank = 0; rank < 14; rank++) {
        const percl_result *result = percl_job_result(job, rank);
        sum += result->lr * (result->hidden_layers ? result->hidden[0] : 100);
    }
    cr_expect_eq(sum, 3 * (1 + 2 + 3 + 4 + 8 + 16 + 100));
    percl_job_free(job);
}

Test(learning, what_cannot_apply_is_refused) {
    MUST(percl_data_from_array((const float[]){0, 1}, 2, 1, &data, &error));
    MUST(percl_data_set_labels(data, (const int32_t[]){0, 1}, 2, &error));
    const char *const cases[][2] = {
        {"activation=step", "gradient is 0"},
        {"algorithm=pocket hidden=3", "hidden layers"},
        {"algorithm=perceptron l2=0.1", "--l2"},
        {"algorithm=perceptron embedding=periodic", "--embedding"},
        {"optimizer=adam momentum=0.9", "--momentum"},
        {"nesterov=true", "needs --momentum"},
        {"preset=plain beta2=0.9", "--beta2"},
        {"hidden=none dropout=0.5", "--dropout"},
        {"loss=squared label-smoothing=0.1", "--label-smoothing"},
        {"output-activation=tanh", "--loss squared"},
        {"class-weights=7=2", "no class \"7\""},
        {"resume=true", "--checkpoint"},
        {"hidden=1..1000,1..1000", "split the sweep"},
    };
    for (size_t c = 0; c < COUNT(cases); c++) {
        expect_failure(make_job(device, data, cases[c][0]), PERCL_ERROR_ARGUMENT, cases[c][1]);
    }
    expect_failure(make_job(device, data, "validation=0.5"), PERCL_ERROR_DATA,
                   "2 rows are too few");
    expect_failure(make_job(device, data, "folds=3"), PERCL_ERROR_DATA, "too few");
}
