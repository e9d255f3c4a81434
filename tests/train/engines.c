/* Training's promises, on every engine and family. Small shapes recur, to share kernel builds. */
#include "harness/decimal_comma.h"
#include "support.h"

#include "base/text.h"

#include <jansson.h>
#include <locale.h>
#include <stdlib.h>

#define CLASSIC "preset=plain l2=5e-5 batch=full lr=2 "

static void check_moons(percl_device *device, const percl_data *data, const json_t *expected,
                        const char *hidden, const char *epochs, double tolerance) {
    char text[512];
    percl_model *init = NULL;
    percl_format(text, sizeof text, PERCL_SOURCE_DIR "/tests/moons/init-h%s.safetensors", hidden);
    MUST(percl_model_load(text, &init, &error));
    percl_format(text, sizeof text, CLASSIC "hidden=%s epochs=%s", hidden, epochs);
    percl_job *job = make_job(device, data, text);
    percl_job_set_init(job, init);
    MUST(percl_job_run(job, &error));
    const json_t *step = json_object_get(json_object_get(expected, hidden), epochs);
    const percl_metrics *got = percl_job_result(job, 0)->train;
    cr_expect_float_eq(got->loss, json_number_value(json_object_get(step, "loss")), tolerance,
                       "%s: %.8f", text, got->loss);
    cr_expect_float_eq(got->accuracy, json_number_value(json_object_get(step, "accuracy")), 1e-9);
    percl_job_free(job);
    percl_model_free(init);
}

Test(engines, reproduce_the_moons_experiment) {
    percl_data *data = read_moons();
    json_t *expected = json_load_file(PERCL_SOURCE_DIR "/tests/moons/expected.json", 0, NULL);
    for (size_t e = 0; e < ENGINES; e++) {
        percl_device *device = open_device(engines[e]);
        check_moons(device, data, expected, "3", "1", 2e-6);
        check_moons(device, data, expected, "3", "100", 2e-6);
        check_moons(device, data, expected, "5", "100", 2e-6);
        percl_device_close(device);
    }
    /* At this rate the other sizes are chaotic, so rounding decides where they end. */
    const char *const steady[] = {"1", "5", "6", "8", "10", "11", "12"};
    const char *const chaotic[] = {"2", "4", "7", "9"};
    percl_device *device = open_device("");
    for (size_t h = 0; h < COUNT(steady); h++) {
        check_moons(device, data, expected, steady[h], "100", 2e-6);
        check_moons(device, data, expected, steady[h], "20000", 2e-6);
    }
    for (size_t h = 0; h < COUNT(chaotic); h++) {
        check_moons(device, data, expected, chaotic[h], "100", 2e-6);
    }
    percl_device_close(device);
    json_decref(expected);
    percl_data_free(data);
}

Test(engines, give_the_same_bits_however_the_run_is_cut) {
    percl_data *data = read_moons();
    for (size_t e = 0; e < DEVICE_ENGINES; e++) {
        percl_device *device = open_device(engines[e]);
        percl_model *whole = train(device, data, CLASSIC "hidden=3 epochs=1010");
        /* Patience ends a call at every epoch. */
        percl_model *cut = train(device, data, CLASSIC "hidden=3 epochs=1010 patience=2000");
        percl_model *other = train(device, data, CLASSIC "hidden=3 epochs=1010 seed=1");
        cr_expect_eq(distance(whole, cut), 0, "%s", engines[e]);
        cr_expect_gt(distance(whole, other), 0.01);
        percl_model_free(whole);
        percl_model_free(cut);
        percl_model_free(other);
        percl_device_close(device);
    }
    percl_data_free(data);
}

Test(engines, train_a_sweep_as_its_members_alone_and_mark_divergence) {
    percl_data *data = read_moons();
    for (size_t e = 0; e < ENGINES; e++) {
        percl_device *device = open_device(engines[e]);
        percl_job *job = run_job(device, data, CLASSIC "lr=1e30 hidden=3 hidden=5 epochs=30");
        cr_assert_eq(percl_job_about(job)->results, 4);
        cr_expect(percl_job_result(job, 2)->diverged_epoch &&
                  percl_job_result(job, 3)->diverged_epoch);
        cr_expect_leq(percl_job_result(job, 0)->train->loss, percl_job_result(job, 1)->train->loss);
        percl_model *alone =
            train(device, data,
                  percl_job_result(job, 0)->hidden[0] == 3 ? CLASSIC "hidden=3 epochs=30"
                                                           : CLASSIC "hidden=5 epochs=30");
        percl_model *member = take_model(job);
        cr_expect_lt(distance(alone, member), 1e-4, "%s", engines[e]);
        expect_failure(make_job(device, data, CLASSIC "hidden=3 lr=1e30"), PERCL_ERROR_DIVERGED,
                       "diverged by epoch");
        percl_model_free(alone);
        percl_model_free(member);
        percl_device_close(device);
    }
    percl_data_free(data);
}

Test(engines, restore_the_best_epoch_when_the_run_ends_first) {
    percl_data *data = read_moons();
    for (size_t e = 0; e < ENGINES; e++) {
        percl_device *device = open_device(engines[e]);
        percl_job *job =
            run_job(device, data, CLASSIC "hidden=3 validation=0.1 lr=5 epochs=40 patience=40");
        const percl_result *result = percl_job_result(job, 0);
        cr_assert(result->epochs == 40 && result->best_epoch < 40 &&
                  result->validation->rows == 20);
        const double *losses = result->curve_validation_loss;
        for (size_t p = 0; p < result->points; p++) {
            cr_expect_leq(losses[result->best_epoch - 1], losses[p]);
        }
        char flags[256];
        percl_format(flags, sizeof flags, CLASSIC "hidden=3 validation=0.1 lr=5 epochs=%d",
                     (int)result->best_epoch);
        percl_model *restored = take_model(job);
        percl_model *stopped = train(device, data, flags);
        cr_expect_eq(distance(restored, stopped), 0, "%s", engines[e]);
        percl_model_free(restored);
        percl_model_free(stopped);
        percl_device_close(device);
    }
    percl_data_free(data);
}

Test(engines, follow_the_perceptron_rule) {
    percl_data *data = NULL;
    percl_data *moons = read_moons();
    MUST(percl_data_from_array((const float[]){1, 1, 1, 2, 0, 0, -1, 0}, 4, 2, &data, &error));
    MUST(percl_data_set_labels(data, (const int32_t[]){1, 1, 0, 0}, 2, &error));
    const char *const families[] = {"kernels=cpu", "kernels=gpu", "device=reference"};
    for (size_t f = 0; f < COUNT(families); f++) {
        percl_device *device = open_device(families[f]);
        percl_job *job = run_job(device, data, "algorithm=perceptron no-shuffle=true lr=1");
        const percl_result *result = percl_job_result(job, 0);
        cr_expect(result->updates == 3 && result->epochs == 3 && result->converged);
        percl_model *model = take_model(job);
        const float *w = percl_model_weights(model, 0, 0);
        cr_expect(w[0] == 1 && w[1] == 1 && *percl_model_biases(model, 0, 0) == -1);
        job = run_job(device, moons, "algorithm=pocket epochs=50");
        result = percl_job_result(job, 0);
        cr_expect(!result->converged && result->epochs == 50 && result->train->accuracy >= 0.85);
        percl_job_free(job);
        percl_model_free(model);
        percl_device_close(device);
    }
    percl_data_free(data);
    percl_data_free(moons);
}

Test(engines, ignore_a_decimal_comma_locale) {
    use_decimal_comma();
    percl_model *models[2];
    for (size_t i = 0; i < 2; i++) {
        percl_data *data = read_moons();
        percl_device *device = open_device(engines[0]);
        models[i] = train(device, data, CLASSIC "hidden=3 lr=0.5 epochs=20");
        percl_device_close(device);
        percl_data_free(data);
        setlocale(LC_ALL, "C");
    }
    cr_expect_eq(distance(models[0], models[1]), 0);
    percl_model_free(models[0]);
    percl_model_free(models[1]);
}
