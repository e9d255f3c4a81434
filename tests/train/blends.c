/* Blends and trends, on tables that are made up here and that one recipe alone would fail. */
#include "support.h"

#include "base/random.h"
#include "harness/scratch.h"
#include "serve/model/model.h"
#include "train/job.h"

#include <math.h>
#include <stdio.h>

enum { ROWS = 600, MOST_COLUMNS = 144 };

static float features[ROWS * MOST_COLUMNS], targets[ROWS];
static percl_device *device;

static void open_default_device(void) {
    device = open_device("");
}

static void close_default_device(void) {
    percl_device_close(device);
}

TestSuite(blends, .init = open_default_device, .fini = close_default_device);

/* The columns are normal, but the first is moved by `shift`. The noise has the deviation 0.1. */
static percl_data *table(uint32_t seed, size_t columns, float shift,
                         double (*function)(const float *)) {
    for (uint32_t i = 0; i < ROWS * columns; i++) {
        features[i] = (float)percl_random_normal(seed, i) + (i % columns ? 0 : shift);
    }
    for (uint32_t row = 0; row < ROWS; row++) {
        targets[row] =
            (float)(function(features + row * columns) + 0.1 * percl_random_normal(~seed, row));
    }
    percl_data *data = NULL;
    MUST(percl_data_from_array(features, ROWS, columns, &data, &error));
    MUST(percl_data_set_targets(data, PERCL_TASK_REGRESSION, targets, 1, &error));
    return data;
}

/* The root mean squared error on the table that was made last, which this frees. */
static double error_on(const percl_model *model, percl_data *data) {
    static float found[ROWS];
    MUST(percl_predict(device, model, data, found, NULL, &error));
    double squares = 0;
    for (size_t row = 0; row < ROWS; row++) {
        squares += pow(found[row] - targets[row], 2);
    }
    percl_data_free(data);
    return sqrt(squares / ROWS);
}

static percl_model *train_on(percl_data *data, const char *flags) {
    percl_model *model = train(device, data, flags);
    percl_data_free(data);
    return model;
}

static double line(const float *x) {
    return 3 * x[0] + x[1] * x[1];
}

static double step(const float *x) {
    return tanh(3.0 * x[0]);
}

static double bowl(const float *x) {
    return fabsf(x[0]) + fabsf(x[1]);
}

Test(blends, go_on_beyond_the_training_rows_only_along_a_trend) {
    percl_model *rising = train_on(table(1, 3, 0, line), "epochs=30");
    percl_model *level = train_on(table(1, 3, 0, step), "epochs=30");
    cr_expect(rising->info.trend && !level->info.trend);
    cr_expect_lt(error_on(rising, table(2, 3, 8, line)), 1.5, "a level would miss by 15");
    cr_expect_lt(error_on(level, table(2, 3, 8, step)), 0.3);
    percl_model_free(rising);
    percl_model_free(level);
}

/* Within one year, the day of the year rises just as the time does. */
Test(blends, a_trend_within_one_year_goes_on_into_the_next, .init = enter_folder) {
    for (uint32_t year = 0; year < 2; year++) {
        FILE *file = fopen(year ? "next.csv" : "past.csv", "w");
        cr_assert(file);
        fputs("date,sales\n", file);
        for (uint32_t day = 0; day < (year ? 3U : 12U) * 28; day++) {
            const uint32_t month = day / 28;
            fprintf(file, "%u-%02u-%02u,%.2f\n", 2021 + year, month + 1, day % 28 + 1,
                    0.3 * (365 * year + 30.4 * month + day % 28) + percl_random_normal(year, day));
        }
        fclose(file);
    }
    percl_data *past = NULL, *next = NULL;
    MUST(percl_data_read("past.csv", NULL, &past, &error));
    percl_model *model = train_on(past, "preset=fast");
    MUST(percl_data_read_for("next.csv", NULL, model, &next, &error));
    float sales[3 * 28];
    MUST(percl_predict(device, model, next, sales, NULL, &error));
    cr_expect_float_eq(sales[2 * 28], 0.3 * (365 + 2 * 30.4), 3);
    percl_data_free(next);
    percl_model_free(model);
}

/* Gives the third column the first one's values, but for their rounding. */
static percl_data *with_near_copy(uint32_t seed, float offset) {
    percl_data *data = table(seed, 3, 0, line);
    percl_data_free(data);
    for (size_t row = 0; row < ROWS; row++) {
        features[3 * row + 2] = roundf(1000 * features[3 * row]) / 1000 + offset;
    }
    MUST(percl_data_from_array(features, ROWS, 3, &data, &error));
    MUST(percl_data_set_targets(data, PERCL_TASK_REGRESSION, targets, 1, &error));
    return data;
}

Test(blends, a_near_copy_of_a_column_gets_no_slope_that_cancels) {
    percl_model *model = train_on(with_near_copy(1, 0), "preset=fast");
    cr_expect(model->info.trend);
    cr_expect_lt(error_on(model, with_near_copy(2, 1)), 1);
    percl_model_free(model);
}

Test(blends, weigh_the_variation_that_drops_columns_of_noise) {
    percl_data *data = table(1, 100, 0, bowl);
    percl_model *alike = train(device, data, "epochs=40 ensemble=4");
    percl_job *job = run_job(device, data, "epochs=40");
    size_t weighted = 0, lost = 0;
    double sparse = 0;
    for (const percl_learner *at = job->learners; at < job->learners + job->learner_count; at++) {
        weighted += at->weight > 0;
        lost += at->lost;
        sparse += job->variations[at->variation].l1 > 0 ? at->weight : 0;
    }
    cr_expect(sparse > 0.5 && lost > 0, "%g %zu", sparse, lost);
    const double printed = percl_job_result(job, 0)->validation->rmse;
    percl_model *blend = take_model(job);
    cr_expect_eq(blend->info.members, weighted);
    const double error = error_on(blend, table(2, 100, 0, bowl));
    cr_expect_lt(error, 0.8 * error_on(alike, table(2, 100, 0, bowl)));
    cr_expect_gt(printed, 0.9 * error, "the printed score does not flatter");
    percl_model_free(blend);
    percl_model_free(alike);
    percl_data_free(data);
}

Test(blends, are_continued_with_their_members_and_weights) {
    percl_data *data = table(1, 3, 0, line);
    percl_model *blend = train(device, data, "epochs=5");
    cr_assert(percl_is_blend(blend));
    percl_job *job = make_job(device, data, "epochs=1 lr=1e-12 weight-decay=0");
    percl_job_set_init(job, blend);
    MUST(percl_job_run(job, &error));
    percl_model *continued = take_model(job);
    cr_expect_eq(continued->member_count, blend->member_count);
    cr_expect_float_eq(error_on(continued, table(2, 3, 0, line)),
                       error_on(blend, table(2, 3, 0, line)), 0.01);
    percl_model_free(continued);
    percl_model_free(blend);
    percl_data_free(data);
}

Test(blends, the_best_preset_draws_variations_until_its_time_is_up) {
    percl_device *reference = open_device("device=reference");
    percl_data *data = moons_as_arrays();
    percl_job *job = run_job(reference, data, "preset=best time-limit=2 hidden=4 epochs=1");
    cr_expect_gt(job->variation_count, 1 + PERCL_MOST_USUAL_VARIATIONS);
    for (const percl_learner *at = job->learners; at < job->learners + job->learner_count; at++) {
        cr_assert(at->network->architecture.width[1] == 4 && percl_epochs_of(job, at) == 1,
                  "what was given is kept");
    }
    percl_model_free(take_model(job));
    percl_data_free(data);
    percl_device_close(reference);
}

Test(blends, learn_the_effect_of_a_pair_of_ids, .init = enter_folder) {
    enum { IDS = 20, PURCHASES = 4000 };
    FILE *file = fopen("pairs.csv", "w");
    cr_assert(file);
    fputs("user_id,item_id,rating\n", file);
    for (uint32_t row = 0; row < PURCHASES; row++) {
        const uint32_t pair = percl_random_bits(1, row) % (IDS * IDS);
        fprintf(file, "%u,%u,%.3f\n", pair / IDS, pair % IDS,
                percl_random_normal(2, pair) + 0.1 * percl_random_normal(3, row));
    }
    fclose(file);
    percl_data *data = NULL;
    MUST(percl_data_read("pairs.csv", NULL, &data, &error));
    percl_job *job = run_job(device, data, "epochs=8");
    cr_expect_gt(percl_job_result(job, 0)->validation->r2, 0.8);
    percl_job_free(job);
    percl_data_free(data);
}

Test(blends, pixels_are_told_from_a_table_of_as_many_columns) {
    enum { SIDE = 12 };
    for (int pixels = 0; pixels < 2; pixels++) {
        /* A picture is a blot at a random place. */
        for (uint32_t i = 0; i < ROWS * MOST_COLUMNS; i++) {
            const uint32_t row = i / MOST_COLUMNS, across = i % SIDE, down = i / SIDE % SIDE;
            const double away = hypot(across - SIDE * percl_random_uniform(1, row),
                                      down - SIDE * percl_random_uniform(2, row));
            features[i] = (float)(pixels ? fmin(fmax(4 - away, 0), 1) : percl_random_uniform(3, i));
        }
        percl_data *data = NULL;
        MUST(percl_data_from_array(features, ROWS, MOST_COLUMNS, &data, &error));
        const percl_facts facts = percl_facts_of(data);
        cr_expect_eq(percl_has_pixels(&facts), pixels);
        percl_data_free(data);
    }
}
