/* A run keeps the tuning that it began with. */
#include "support.h"

#include "backend/engines/tuning.h"
#include "base/text.h"
#include "harness/scratch.h"
#include "train/checkpoint/checkpoint.h"

#include <unistd.h>

static const char checkpoint[] = "checkpoint";
static percl_data *data;
static percl_device *untuned, *tuned;

/* The defaults fuse this small network, and the tuning does not. */
static void set_up(void) {
    enter_folder();
    data = moons_as_arrays();
    untuned = open_device("kernels=cpu");
    tuned = open_device("kernels=cpu");
    untuned->info.compute_units = tuned->info.compute_units = 2;
    percl_tuning tuning = percl_default_tuning(tuned);
    tuning.step_overhead = 0;
    MUST(percl_store_tuning(tuned, &tuning, &error));
}

static void tear_down(void) {
    percl_data_free(data);
    percl_device_close(untuned);
    percl_device_close(tuned);
}

TestSuite(tuning, .init = set_up, .fini = tear_down);

#define RUN "preset=plain hidden=3 optimizer=adam lr=0.2 epochs=12"

static int stop_at_once(const percl_progress *progress, void *context) {
    (void)context;
    return progress->fraction > 0;
}

/* The middle part shows that a resumed run hands its tuning on. */
static percl_model *train_in_parts(percl_device *first, percl_device *rest) {
    char flags[256];
    percl_format(flags, sizeof flags, RUN " checkpoint=%s resume=true", checkpoint);
    unlink(checkpoint);
    for (int part = 0; part < 2; part++) {
        percl_job *job = make_job(part ? rest : first, data, flags);
        percl_job_set_progress(job, stop_at_once, NULL);
        cr_assert_eq(percl_job_run(job, NULL), PERCL_ERROR_INTERRUPTED);
        percl_job_free(job);
    }
    return train(rest, data, flags);
}

Test(tuning, a_change_between_the_parts_of_a_run_changes_no_bit) {
    percl_model *models[] = {train(untuned, data, RUN), train(tuned, data, RUN),
                             train_in_parts(untuned, tuned), train_in_parts(tuned, untuned)};
    cr_expect_gt(distance(models[0], models[1]), 0, "the two tunings give the same bits");
    cr_expect_eq(distance(models[0], models[2]), 0);
    cr_expect_eq(distance(models[1], models[3]), 0);
    for (size_t m = 0; m < sizeof models / sizeof(percl_model *); m++) {
        percl_model_free(models[m]);
    }
}

static double overhead_on_resuming(const char *path) {
    percl_checkpoint file = {0};
    percl_tuning tuning;
    MUST(percl_checkpoint_open(path, &file, &error));
    MUST(percl_tuning_for_run(&file, tuned, &tuning, &error));
    percl_checkpoint_close(&file);
    return tuning.step_overhead;
}

Test(tuning, a_checkpoint_without_one_resumes_with_the_defaults) {
    const double usual = percl_default_tuning(tuned).step_overhead;
    cr_expect_eq(overhead_on_resuming(PERCL_SOURCE_DIR "/tests/train/format-1.checkpoint"), usual);
    cr_expect_eq(overhead_on_resuming(PERCL_SOURCE_DIR "/tests/train/format-2.checkpoint"), usual);
}

Test(tuning, another_device_takes_its_own) {
    percl_device *reference = open_device("device=reference");
    percl_model_free(train_in_parts(reference, reference));
    percl_device_close(reference);
    cr_expect_eq(overhead_on_resuming(checkpoint), 0);
}
