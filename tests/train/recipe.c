/* The default recipe, on tables that are made up here. */
#include "support.h"

#include "base/random.h"
#include "data/encode/encoder.h"
#include "harness/scratch.h"
#include "serve/model/model.h"
#include "train/job.h"

#include <math.h>
#include <stdio.h>

enum { MOST_ROWS = 1200, COLUMNS = 4 };

/* The first column counts the rows. The labels are random, but the last row's is its own. */
static percl_data *noise(size_t rows, size_t classes) {
    static float features[MOST_ROWS * COLUMNS];
    static int32_t labels[MOST_ROWS];
    for (uint32_t i = 0; i < rows * COLUMNS; i++) {
        const uint32_t row = i / COLUMNS;
        features[i] = i % COLUMNS ? (float)percl_random_normal(1, i) : (float)row;
        labels[row] = row + 1 == rows ? (int32_t)classes - 1 : percl_random_uniform(2, row) < 0.25;
    }
    percl_data *data = NULL;
    MUST(percl_data_from_array(features, rows, COLUMNS, &data, &error));
    MUST(percl_data_set_labels(data, labels, classes, &error));
    return data;
}

static percl_training_setup set_up(const char *flags, percl_facts facts) {
    percl_options *options = options_of(flags);
    percl_training_request request = {0};
    percl_training_setup setup = {0};
    MUST(percl_request_parse(options, NULL, &request, &error));
    MUST(percl_set_up(&request, &facts, percl_named_preset(request.preset), &setup, &error));
    percl_request_clear(&request);
    percl_options_free(options);
    return setup;
}

static percl_settings settings_for(const char *flags, size_t rows, size_t features) {
    return set_up(flags, (percl_facts){rows, features, features, .task = PERCL_TASK_REGRESSION,
                                       .targets = 1})
        .settings;
}

Test(recipe, each_member_trains_on_all_but_its_own_bag) {
    enum { ROWS = 101 };
    percl_data *data = noise(ROWS, 3);
    percl_device *device = open_device("device=reference");
    percl_job *job = run_job(device, data, "scale=none epochs=1 ensemble=8");
    const percl_encoded_rows rows = job->rows;
    cr_assert_gt(job->members, 1);
    size_t validated[ROWS] = {0};
    for (size_t m = 0; m < job->members; m++) {
        size_t met[ROWS] = {0};
        const percl_range bag = percl_validation_of(rows.parts, m);
        for (size_t i = bag.first; i < bag.first + bag.count; i++) {
            met[(size_t)rows.features[i * COLUMNS]]++;
            validated[(size_t)rows.features[i * COLUMNS]]++;
        }
        const percl_step step = percl_plan_step(&job->round.plan, m, 0);
        for (size_t i = 0; i < job->round.recipes[m].train.count; i++) {
            met[(size_t)
                    rows.features[percl_step_row(&job->round.recipes[m], &step, i) * COLUMNS]]++;
        }
        for (size_t row = 0; row < ROWS; row++) {
            cr_assert_eq(met[row], 1);
        }
    }
    for (size_t row = 0; row < ROWS; row++) {
        cr_assert_eq(validated[row], row + 1 < ROWS, "a class's only row always trains");
    }
    percl_job_free(job);
    percl_device_close(device);
    percl_data_free(data);
}

Test(recipe, admits_that_noise_cannot_be_learned) {
    percl_device *device = open_device("");
    percl_data *data = noise(400, 2);
    percl_job *job = run_job(device, data, "epochs=40");
    const percl_result *result = percl_job_result(job, 0);
    cr_assert_eq(result->validation->rows, 400);
    const double ratio =
        result->validation->log_loss / result->validation->constant_guess->log_loss;
    cr_expect(ratio > 1 && ratio < 1.1, "%g", ratio);
    cr_expect_gt(result->train->log_loss, 0.8 * result->validation->log_loss);
    percl_job_free(job);
    percl_data_free(data);
    percl_device_close(device);
}

Test(recipe, a_lone_network_counts_its_bag_only_as_held_out) {
    percl_device *device = open_device("");
    percl_data *data = noise(400, 2);
    percl_job *job = run_job(device, data, "ensemble=1 epochs=2");
    const percl_result *result = percl_job_result(job, 0);
    cr_expect_eq(result->validation->rows, 50);
    cr_expect_eq(result->train->rows, 350);
    percl_job_free(job);
    percl_data_free(data);
    percl_device_close(device);
}

Test(recipe, changes_smoothly_with_the_rows) {
    for (size_t features = 10; features <= 1000; features *= 100) {
        percl_settings last = settings_for("", 100, features);
        for (size_t rows = 101; rows < 100000000; rows += rows / 100) {
            const percl_settings next = settings_for("", rows, features);
            cr_assert_lt(fabs(log((double)next.epochs / (double)last.epochs)), 0.8, "%zu", rows);
            cr_assert_lt(fabs(log(next.weight_decay / last.weight_decay)), 0.05);
            cr_assert(next.lr == last.lr && next.bagging && next.ensemble <= last.ensemble);
            last = next;
        }
    }
    const percl_settings small = settings_for("", 20000, 10), large = settings_for("", 1000000, 10);
    cr_expect_lt(large.epochs * large.ensemble * 4, small.epochs * small.ensemble);
}

Test(recipe, yields_to_what_is_given) {
    cr_expect_eq(settings_for("preset=fast", 1000, 10).ensemble, 1);
    cr_expect_gt(settings_for("preset=fast", 1000, 10).validation, 0);
    cr_expect_not(settings_for("validation=0.3", 1000, 10).bagging);
    cr_expect_not(settings_for("no-shuffle=true", 1000, 10).bagging);
    cr_expect_eq(settings_for("validation=0", 1000, 10).patience, 0);
    cr_expect_eq(settings_for("schedule=constant", 1000, 10).warmup, 0);
    cr_expect_eq(settings_for("ensemble=20", 1000, 10).validation, 0.05);
    cr_expect_eq(settings_for("", 4, 2).validation, 0);
    const percl_settings named = settings_for("hidden=128,128", 1000, 10);
    const percl_settings usual = settings_for("", 1000, 10);
    cr_expect(named.ensemble == usual.ensemble && named.embedding == usual.embedding &&
                  named.lr == usual.lr && named.epochs == usual.epochs && named.blends,
              "--hidden changes only the layers");
    cr_expect_not(settings_for("ensemble=8", 1000, 10).blends);
}

static percl_settings settings_for_classes(const char *flags, size_t classes) {
    return set_up(flags, (percl_facts){1000, 10, 10, .task = PERCL_TASK_CLASSIFICATION,
                                       .classes = classes, .targets = 1})
        .settings;
}

Test(recipe, smooths_only_a_lone_network_of_many_classes) {
    cr_expect_gt(settings_for_classes("preset=fast", 3).label_smoothing, 0);
    cr_expect_eq(settings_for_classes("preset=fast", 2).label_smoothing, 0);
    cr_expect_eq(settings_for_classes("", 3).label_smoothing, 0);
    cr_expect_eq(settings_for_classes("preset=fast label-smoothing=0", 3).label_smoothing, 0);
    cr_expect_eq(settings_for_classes("preset=fast loss=squared", 3).label_smoothing, 0);
}

Test(recipe, leaves_room_for_residual_connections) {
    const percl_hidden hidden = settings_for_classes("residual=true", 2).hidden;
    cr_expect_eq(hidden.widths[0], hidden.widths[1]);
}

Test(recipe, shares_a_cut_between_networks_and_epochs) {
    const percl_settings whole = {.epochs = 100, .ensemble = 8};
    for (int affordable = -3; affordable < 300; affordable++) {
        const percl_plan_size size = percl_fit_plan(&whole, &(percl_setting_flags){0}, affordable);
        cr_assert(size.epochs >= 1 && size.epochs <= 100 && size.ensemble >= 2 &&
                  size.ensemble <= 8);
        const double used = (double)(size.epochs * size.ensemble) / 8;
        cr_assert_leq(used, fmax(affordable, 0.25));
        cr_assert_geq(used, fmin(0.7 * affordable - 1, 100));
    }
    cr_expect_eq(percl_fit_plan(&whole, &(percl_setting_flags){0}, 30).ensemble, 4);
    cr_expect_eq(percl_fit_plan(&whole, &(percl_setting_flags){.ensemble = true}, 30).ensemble, 8);
    cr_expect_eq(percl_fit_plan(&whole, &(percl_setting_flags){.epochs = true}, 30).epochs, 100);
}

Test(recipe, a_time_limit_matters_only_when_it_is_short) {
    percl_device *device = open_device("");
    percl_data *data = noise(200, 2);
    percl_job *jobs[] = {run_job(device, data, "epochs=3"),
                         run_job(device, data, "epochs=3 time-limit=1e6"),
                         run_job(device, data, "time-limit=1e-9"),
                         run_job(device, data, "epochs=50 ensemble=4 time-limit=1e-9")};
    cr_expect_eq(percl_job_result(jobs[0], 0)->train->loss,
                 percl_job_result(jobs[1], 0)->train->loss);
    for (size_t j = 0; j < 4; j++) {
        cr_expect_eq(percl_job_result(jobs[j], 0)->epochs, j < 2 ? 3 : 1);
        cr_expect_eq(percl_job_about(jobs[j])->members, ((size_t[]){8, 8, 2, 4})[j]);
        cr_expect_lt(percl_job_result(jobs[j], 0)->validation->log_loss, 1);
        bool told = false;
        for (size_t i = 0; percl_job_notice(jobs[j], i); i++) {
            told |= strstr(percl_job_notice(jobs[j], i), "--time-limit") != NULL;
        }
        cr_expect_eq(told, j >= 2);
        percl_job_free(jobs[j]);
    }
    percl_data_free(data);
    percl_device_close(device);
}

/* Of 1, 2, 2, 2 and 1000 the ranks are -0.4, 0, 0, 0 and 0.4, and the robust spread is 499.5. */
Test(recipe, ranks_share_ties_and_survive_a_file) {
    percl_data *data = NULL;
    MUST(percl_data_from_array((float[]){2, 1000, 2, 1, 2}, 5, 1, &data, &error));
    percl_encoder *fitted = NULL, *read = NULL;
    char *json = NULL;
    MUST(percl_encoder_fit(data, (percl_rows){.count = 5},
                           (percl_encoding){.scale = PERCL_SCALE_RANK}, &fitted, &error));
    MUST(percl_encoder_to_json(fitted, &json, &error));
    MUST(percl_encoder_from_json(json, &read, &error));
    const double top = 0.7 * 0.4 / sqrt(0.32 / 5);
    const double cases[][2] = {{-5, -top}, {1.5, -top / 2}, {2, 0}, {501, top / 2}, {5000, top}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        const double z = (cases[i][0] - 2) / 499.5;
        float input = 0;
        percl_encode_value(read->features, (float)cases[i][0], &input);
        cr_expect_float_eq(input, (z / sqrt(1 + z * z / 9) + cases[i][1]) / 2, 1e-6);
    }
    free(json);
    percl_encoder_free(fitted);
    percl_encoder_free(read);
    percl_data_free(data);
}

/* Each of 300 shops has its own price, and eight rows. Twenty more have one row. */
static percl_data *shops(const percl_model *model) {
    const char *path = "shops.csv";
    enter_folder();
    FILE *file = fopen(path, "w");
    cr_assert(file && fputs(model ? "shop,price\nnew,0\nshop5,0\n" : "shop,price\n", file) >= 0);
    for (uint32_t row = 0; !model && row < 2420; row++) {
        const uint32_t shop = row < 2400 ? row % 300 : row;
        cr_assert_gt(
            fprintf(file, "shop%u,%f\n", shop, row < 2400 ? percl_random_normal(1, shop) : 3), 0);
    }
    cr_assert_eq(fclose(file), 0);
    percl_data *data = NULL;
    MUST(model ? percl_data_read_for(path, NULL, model, &data, &error)
               : percl_data_read(path, NULL, &data, &error));
    return data;
}

Test(recipe, looks_up_many_categories) {
    percl_device *device = open_device("");
    percl_data *data = shops(NULL);
    percl_job *job = run_job(device, data, "preset=fast epochs=30 folds=2");
    cr_expect_gt(percl_job_result(job, 0)->validation->r2, 0.9);
    cr_expect_gt(percl_job_result(job, 0)->cross_validation->r2, 0.5);
    percl_model *model = take_model(job), *read = NULL;
    cr_expect(model->members->network->inputs == 1 &&
              model->members->network->architecture.entries == 321);
    void *bytes = NULL;
    size_t size = 0;
    MUST(percl_model_to_bytes(model, &bytes, &size, &error));
    MUST(percl_model_from_bytes(bytes, size, &read, &error));
    percl_data *later = shops(read);
    float prices[2];
    MUST(percl_predict(device, read, later, prices, NULL, &error));
    cr_expect_float_eq(prices[0], 0, 1, "a new shop is an ordinary one");
    cr_expect_float_eq(prices[1], percl_random_normal(1, 5), 0.3);
    MUST(percl_train_more(device, data, NULL, read, &error));
    percl_gradcheck *check = NULL;
    MUST(percl_gradcheck_data(device, data, NULL, &check, &error));
    cr_expect(percl_gradcheck_about(check)->passed);
    percl_gradcheck_free(check);
    free(bytes);
    percl_model_free(model);
    percl_model_free(read);
    percl_data_free(later);
    percl_data_free(data);
    percl_device_close(device);
}

/* A name that is misspelt in the table or among the settings would leave its option unread. */
Test(recipe, every_option_that_changes_the_weights_is_a_setting) {
    for (size_t row = 0; row < percl_option_count; row++) {
        const percl_option *option = &percl_option_table[row];
        bool read = !percl_is_training_option(option) || option->may_change ||
                    percl_word_position("preset|class-weights", option->info.name) >= 0;
        for (size_t s = 0; s < PERCL_SETTING_COUNT; s++) {
            read |= strcmp(percl_setting_name(s), option->info.name) == 0;
        }
        cr_expect(read, "%s", option->info.name);
    }
}
