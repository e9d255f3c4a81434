/* Held-out rows under groups and times. */
#include "base/random.h"
#include "support.h"
#include "train/job.h"

#include <math.h>
#include <stdlib.h>

#define SMALL "hidden=4 epochs=1 "

enum { MOST_ROWS = 400 };

typedef struct {
    percl_data *data;
    size_t rows;
    int32_t groups[MOST_ROWS];
    double times[MOST_ROWS];
} table;

/* Groups of uneven size and times with ties, both in no order. Later rows have newer groups. */
static table random_table(uint32_t seed, uint32_t groups, uint32_t times) {
    const uint32_t key = percl_random_key(seed, PERCL_STREAM_SYNTHETIC, 0);
    table made = {.rows = 200 + percl_random_bits(key, 0) % 200};
    float features[MOST_ROWS];
    int32_t labels[MOST_ROWS];
    for (uint32_t row = 0; row < made.rows; row++) {
        const double age = percl_random_uniform(key, 3 * row + 1);
        features[row] = (float)row;
        labels[row] = percl_random_uniform(key, 3 * row + 2) < 0.2;
        made.times[row] = 1.7e9 + floor(age * times);
        made.groups[row] =
            (int32_t)((0.9 * age * age + 0.1 * percl_random_uniform(key, 3 * row + 3)) * groups) -
            2;
    }
    MUST(percl_data_from_array(features, made.rows, 1, &made.data, &error));
    MUST(percl_data_set_labels(made.data, labels, 2, &error));
    return made;
}

/* Compares each row that a network trains on with each row that it is scored on. */
static void check_apart(const table *rows, const percl_job *job, size_t model, percl_range scored,
                        bool by_group, bool by_time) {
    const percl_recipe own = percl_recipe_of(job, &job->learners[model]), *recipe = &own;
    const size_t *list = job->rows.known.list;
    size_t faults = 0;
    for (size_t position = 0; position < recipe->train.count; position++) {
        const size_t trained = list[percl_step_row(recipe, &(percl_step){0}, position)];
        for (size_t i = scored.first; i < scored.first + scored.count; i++) {
            faults += by_group && rows->groups[trained] == rows->groups[list[i]];
            faults += by_time && rows->times[trained] >= rows->times[list[i]];
        }
    }
    cr_assert(recipe->train.count > 0 && scored.count > 0 && faults == 0, "network %zu", model);
}

static void check_job(const table *rows, const char *flags, bool by_group, bool by_time) {
    percl_device *device = open_device("device=reference");
    percl_job *job = run_job(device, rows->data, flags);
    for (size_t m = 0; m < job->learner_count; m++) {
        const percl_part *part = &job->rows.parts[job->learners[m].part];
        if (part != job->rows.parts) {
            check_apart(rows, job, m, part->held_out, by_group, by_time);
        } else if (percl_job_result(job, 0)->validation || job->rows.part_count == 1) {
            check_apart(rows, job, m, percl_validation_rows(job, &job->learners[m]), by_group,
                        by_time);
        }
    }
    if (!by_time && job->rows.part_count > 1) {
        cr_assert_eq(percl_job_result(job, 0)->cross_validation->rows, rows->rows);
    }
    percl_job_free(job);
    percl_device_close(device);
}

Test(splits, no_network_is_scored_on_its_own_groups_or_on_its_past) {
    const char *const flags[] = {SMALL "validation=0.3", SMALL "folds=4",
                                 SMALL "folds=3 validation=0.2", "epochs=0",
                                 "epochs=0 folds=2 ensemble=2"};
    for (uint32_t trial = 0; trial < 3 * COUNT(flags); trial++) {
        const bool by_group = trial % 3 != 1, by_time = trial % 3 != 0;
        table rows = random_table(trial, 80, trial % 2 ? 12 : 1000);
        MUST(by_group ? percl_data_set_groups(rows.data, rows.groups, &error) : PERCL_OK);
        MUST(by_time ? percl_data_set_times(rows.data, rows.times, &error) : PERCL_OK);
        check_job(&rows, flags[trial / 3], by_group, by_time);
        percl_data_free(rows.data);
    }
}

Test(splits, the_default_suits_itself_to_few_groups_and_times) {
    percl_device *device = open_device("device=reference");
    for (uint32_t count = 2; count <= 7; count++) {
        table rows = random_table(count, count, count), timed = random_table(count, count, count);
        MUST(percl_data_set_groups(rows.data, rows.groups, &error));
        MUST(percl_data_set_times(timed.data, timed.times, &error));
        percl_job *job = run_job(device, rows.data, "epochs=0");
        cr_assert_eq(percl_job_result(job, 0)->validation != NULL, count >= 4);
        percl_job_free(job);
        check_job(&timed, "epochs=0", false, true);
        expect_failure(make_job(device, rows.data, SMALL "folds=8"), PERCL_ERROR_DATA,
                       "groups are too few for 8 folds");
        expect_failure(make_job(device, timed.data, SMALL "folds=8"), PERCL_ERROR_DATA,
                       "different times");
        percl_data_free(rows.data);
        percl_data_free(timed.data);
    }
    percl_device_close(device);
}
