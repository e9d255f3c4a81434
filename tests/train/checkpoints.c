#include "support.h"

#include "base/os/file.h"
#include "base/random.h"
#include "base/text.h"
#include "harness/scratch.h"
#include "serve/model/model.h"
#include "serve/model/safetensors.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char path[] = "checkpoint";
static percl_data *data;

static void set_up(void) {
    enter_folder();
    data = moons_as_arrays();
}

static void tear_down(void) {
    percl_data_free(data);
}

TestSuite(checkpoints, .init = set_up, .fini = tear_down);

#define RUN                                                                                        \
    "preset=plain hidden=3 optimizer=adam lr=0.2 schedule=cosine dropout=0.1 ensemble=2 "          \
    "validation=0.2 patience=8 epochs=12 "

static percl_job *resuming(percl_device *device, const char *flags) {
    char all[512];
    percl_format(all, sizeof all, "%s checkpoint=%s resume=true", flags, path);
    return make_job(device, data, all);
}

static int stop_at_once(const percl_progress *progress, void *context) {
    (void)context;
    return progress->fraction > 0;
}

static void resume_on(const char *engine, const char *flags) {
    percl_device *device = open_device(engine);
    percl_model *unbroken = train(device, data, flags);
    size_t breaks = 0;
    percl_job *job = NULL;
    for (percl_status status = PERCL_ERROR_INTERRUPTED; status != PERCL_OK; breaks++) {
        cr_assert_eq(status, PERCL_ERROR_INTERRUPTED);
        percl_job_free(job);
        job = resuming(device, flags);
        percl_job_set_progress(job, stop_at_once, NULL);
        status = percl_job_run(job, NULL);
    }
    percl_model *resumed = take_model(job);
    cr_expect(breaks > 8 && distance(resumed, unbroken) == 0, "%s", engine);
    percl_model_free(resumed);
    percl_model_free(unbroken);
    percl_device_close(device);
    unlink(path);
}

static void resume_to_the_same_bits(const char *flags) {
    for (size_t e = 0; e < DEVICE_ENGINES; e++) {
        /* The fused gpu kernel has no room for a table. */
        if (!strstr(flags, "grid") || strcmp(engines[e], "engine=fused kernels=gpu") != 0) {
            resume_on(engines[e], flags);
        }
    }
}

Test(checkpoints, resume_a_blend_in_any_of_its_rounds) {
    resume_on("", "epochs=3 batch=100 folds=2");
}

Test(checkpoints, resume_to_the_same_bits) {
    resume_to_the_same_bits(RUN);
}

Test(checkpoints, resume_a_network_of_every_operation) {
    resume_to_the_same_bits(
        "preset=plain hidden=5,5 layer-norm=true residual=true linear-path=true "
        "optimizer=adam lr=0.02 dropout=0.1 ensemble=2 epochs=12 ");
}

Test(checkpoints, resume_a_grid_with_the_sizes_that_the_preset_chose) {
    resume_to_the_same_bits("preset=function embedding=grid hidden=5 batch=50 epochs=12 ");
}

static int look_for_file(const percl_progress *progress, void *found) {
    *(bool *)found = progress->epoch == 0 && percl_file_exists(path);
    return *(bool *)found;
}

Test(checkpoints, are_written_within_a_long_first_epoch) {
    percl_device *device = open_device("device=reference");
    percl_job *job =
        resuming(device, "preset=plain hidden=700,700 batch=1 epochs=1 checkpoint-interval=0.001");
    bool found = false;
    percl_job_set_progress(job, look_for_file, &found);
    expect_failure(job, PERCL_ERROR_INTERRUPTED, "epoch 1");
    cr_assert(found);
    percl_device_close(device);
}

#ifdef __linux__
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>

/* Every write to /dev/full fails. */
Test(checkpoints, one_that_fails_still_gives_the_model) {
    percl_device *device = open_device("device=reference");
    percl_options *options = options_of(RUN "checkpoint=/dev/full");
    percl_model *expected = train(device, data, RUN), *model = NULL;
    cr_assert_eq(percl_train(device, data, options, &model, NULL), PERCL_ERROR_FILE);
    cr_assert(model && distance(model, expected) == 0);
    percl_model_free(model);
    percl_model_free(expected);
    percl_options_free(options);
    percl_device_close(device);
}

/* Returns whether the command was still running. */
static bool kill_after(long microseconds, bool once_written) {
    struct stat before = {0};
    (void)stat(path, &before);
    const pid_t child = fork();
    cr_assert_geq(child, 0);
    if (child == 0) {
        execl(PERCL_COMMAND, "percl", "train", PERCL_SOURCE_DIR "/tests/moons/moons.csv", "--quiet",
              "--preset=plain", "--hidden=3", "--epochs=1000", "--optimizer=adam", "--resume",
              "--checkpoint-interval=0", "--checkpoint", path, (char *)NULL);
        _exit(1);
    }
    int status = 0;
    for (struct stat now = before; once_written && now.st_ino == before.st_ino;
         (void)stat(path, &now)) {
        if (waitpid(child, &status, WNOHANG) == child) {
            cr_assert_eq(status, 0);
            return false;
        }
        nanosleep(&(struct timespec){0, 1000000}, NULL);
    }
    nanosleep(&(struct timespec){0, 1000 * microseconds}, NULL);
    cr_assert(kill(child, SIGKILL) == 0 && waitpid(child, &status, 0) == child);
    cr_assert(WIFSIGNALED(status) || status == 0);
    return WIFSIGNALED(status);
}

Test(checkpoints, survive_being_killed) {
    percl_data_free(data);
    data = read_moons();
    size_t kills = 0;
    for (uint32_t i = 0; i < 20; i++) {
        kills += kill_after(percl_random_bits(1, i) % 5000, i > 0);
    }
    const char *flags = "preset=plain hidden=3 epochs=1000 optimizer=adam";
    percl_device *device = open_device("");
    percl_job *job = resuming(device, flags);
    MUST(percl_job_run(job, &error));
    cr_expect(kills > 1 && percl_job_about(job)->resumed_from > 0);
    percl_model *resumed = take_model(job);
    percl_model *unbroken = train(device, data, flags);
    cr_expect_eq(distance(resumed, unbroken), 0);
    percl_model_free(resumed);
    percl_model_free(unbroken);
    percl_device_close(device);
}
#endif

#define KEPT(name) PERCL_SOURCE_DIR "/tests/train/" name ".checkpoint"

static void copy_checkpoint(const char *kept, bool damaged) {
    unsigned char *bytes = NULL;
    size_t size = 0;
    MUST(percl_file_read(kept, &bytes, &size, &error));
    bytes[size - 1] ^= damaged;
    MUST(percl_file_write(path, bytes, size, &error));
    free(bytes);
}

/* `init` may be NULL. */
static void check_resumes(const char *kept, const percl_model *init, const char *flags,
                          const char *unbroken_flags) {
    percl_device *device = open_device("device=reference");
    copy_checkpoint(kept, false);
    percl_job *jobs[] = {resuming(device, flags), make_job(device, data, unbroken_flags)};
    for (size_t j = 0; j < 2; j++) {
        percl_job_set_init(jobs[j], init);
        MUST(percl_job_run(jobs[j], &error));
    }
    cr_expect(percl_job_about(jobs[0])->resumed_from > 0 &&
              percl_job_about(jobs[0])->resumed_from < 1);
    cr_expect_float_eq(percl_job_result(jobs[0], 0)->curve_loss[0],
                       percl_job_result(jobs[1], 0)->curve_loss[0], 1e-6);
    percl_model *resumed = take_model(jobs[0]);
    percl_model *unbroken = take_model(jobs[1]);
    cr_expect_lt(distance(resumed, unbroken), 1e-4);
    percl_model_free(resumed);
    percl_model_free(unbroken);
    percl_device_close(device);
}

Test(checkpoints, the_first_format_still_resumes) {
    check_resumes(KEPT("format-1"), NULL, RUN, RUN);
}

/* It has every kind of fingerprint, which therefore cannot change unnoticed. */
Test(checkpoints, the_second_format_still_resumes) {
    percl_model *init = NULL;
    MUST(percl_model_create((const uint32_t[]){2, 3, 2}, 2, "tanh", "softmax", &init, &error));
    for (size_t i = 0; i < init->members->network->parameters; i++) {
        init->members->parameters[i] = (float)(i % 5) / 4 - 0.5F;
    }
    check_resumes(KEPT("format-2"), init, RUN "class-weights=1=2", RUN "class-weights=1=2");
    percl_model_free(init);
}

/* The kept files' presets chose otherwise than this version's does. The second also had another
 * rule for narrow networks. */
Test(checkpoints, outlive_the_rules_of_the_auto_preset) {
#define CHOSEN                                                                                     \
    "preset=plain hidden=3 activation=relu scale=standard optimizer=adam beta2=0.95 "              \
    "schedule=cosine batch=20 epochs=9 "
    check_resumes(KEPT("format-1-auto"), NULL, "", CHOSEN "lr=0.05");
    check_resumes(KEPT("format-2-auto"), NULL, "", CHOSEN "lr=0.06 dropout=0.1");
}

static percl_job *starting(percl_device *device, const char *flags) {
    char all[512];
    percl_format(all, sizeof all, "%s checkpoint=%s", flags, path);
    return make_job(device, data, all);
}

static void run_to_the_end(percl_job *job) {
    MUST(percl_job_run(job, &error));
    percl_job_free(job);
}

Test(checkpoints, a_new_run_replaces_only_a_finished_one) {
    percl_device *device = open_device("device=reference");
    MUST(percl_file_write(path, "a\n1\n", 4, &error));
    expect_failure(starting(device, RUN), PERCL_ERROR_ARGUMENT, "does not know as its own");
    copy_checkpoint(KEPT("format-2"), true);
    expect_failure(starting(device, RUN), PERCL_ERROR_DATA, "delete the checkpoint");
    const char *const unfinished[] = {KEPT("format-1-auto"), KEPT("format-2"), KEPT("format-1")};
    for (size_t i = 0; i < COUNT(unfinished); i++) {
        copy_checkpoint(unfinished[i], false);
        expect_failure(starting(device, RUN), PERCL_ERROR_ARGUMENT, "unfinished run");
    }
    run_to_the_end(resuming(device, RUN));

    /* These end at the default number of epochs, at a chosen one, by patience, and at once. */
    const char *const runs[] = {"preset=plain hidden=2", "hidden=2 folds=2",
                                "preset=plain hidden=2 patience=1 tolerance=9",
                                "hidden=2 epochs=0"};
    for (size_t i = 0; i < COUNT(runs); i++) {
        run_to_the_end(starting(device, runs[i]));
    }
    percl_job *job = starting(device, runs[0]);
    percl_job_set_progress(job, stop_at_once, NULL);
    expect_failure(job, PERCL_ERROR_INTERRUPTED, "epoch");
    expect_failure(starting(device, runs[0]), PERCL_ERROR_ARGUMENT, "unfinished run");
    percl_device_close(device);
}

static void run_from(percl_job *job, const percl_model *init, bool goes_on) {
    (goes_on ? percl_job_set_continue : percl_job_set_init)(job, init);
    run_to_the_end(job);
}

static void expect_other_start(percl_job *job, const percl_model *init, bool goes_on) {
    (goes_on ? percl_job_set_continue : percl_job_set_init)(job, init);
    expect_failure(job, PERCL_ERROR_DATA, "use the same --init");
}

Test(checkpoints, refuse_another_model_to_start_from) {
    percl_device *device = open_device("device=reference");
    const char *flags = "epochs=2";
    percl_model *init = train(device, data, "hidden=3 epochs=1");
    percl_model *rescaled = train(device, data, "hidden=3 epochs=1 scale=standard");
    const size_t bytes = init->members->network->parameters * sizeof(float);
    memcpy(rescaled->members->parameters, init->members->parameters, bytes);
    memcpy(rescaled->members->moments, init->members->moments, 2 * bytes);
    for (int goes_on = 0; goes_on < 2; goes_on++) {
        run_from(resuming(device, flags), init, goes_on);
        expect_other_start(resuming(device, flags), NULL, false);
        expect_other_start(resuming(device, flags), rescaled, goes_on);
        expect_other_start(resuming(device, flags), init, !goes_on);
        float *value = goes_on ? init->members->moments : init->members->parameters;
        *value = -*value;
        expect_other_start(resuming(device, flags), init, goes_on);
        *value = -*value;
        run_from(resuming(device, flags), init, goes_on);
        unlink(path);
    }
    percl_model_free(init);
    percl_model_free(rescaled);
    percl_device_close(device);
}

Test(checkpoints, refuse_other_class_weights) {
    percl_device *device = open_device("device=reference");
    MUST(percl_data_set_names(data, NULL, (const char *const[]){"a", "b"}, &error));
    run_from(resuming(device, "epochs=1 hidden=2 class-weights=b=2"), NULL, false);
    expect_failure(resuming(device, "epochs=1 hidden=2 class-weights=b=3"), PERCL_ERROR_DATA,
                   "--class-weights was b=2");
    /* The same option now weighs the other class. */
    MUST(percl_data_set_names(data, NULL, (const char *const[]){"b", "c"}, &error));
    expect_failure(resuming(device, "epochs=1 hidden=2 class-weights=b=2"), PERCL_ERROR_DATA,
                   "other data");
    percl_device_close(device);
}

Test(checkpoints, stack_the_tensors_of_unlike_networks) {
    percl_device *device = open_device("device=reference");
    const char *flags =
        "preset=plain hidden=none hidden=1..20,1..10 momentum=0.5 epochs=2 batch=full";
    percl_job *job = resuming(device, flags);
    percl_job_set_progress(job, stop_at_once, NULL);
    cr_assert_eq(percl_job_run(job, NULL), PERCL_ERROR_INTERRUPTED);
    percl_job_free(job);

    unsigned char *bytes = NULL;
    size_t size = 0;
    percl_safetensors file = {0};
    MUST(percl_file_read(path, &bytes, &size, &error));
    MUST(percl_safetensors_parse(bytes, size, &file, &error));
    cr_expect_leq(file.count, 50, "the header has an entry for each model");
    const percl_stored_tensor *last = percl_safetensors_find(&file, "moment1.layers.2.bias");
    cr_expect(last && last->rank == 2 && last->shape[0] == 200 && last->shape[1] == 2);
    percl_safetensors_clear(&file);
    free(bytes);

    job = resuming(device, flags);
    MUST(percl_job_run(job, &error));
    percl_job *unbroken = run_job(device, data, flags);
    for (size_t rank = 0; rank < 201; rank++) {
        cr_expect_float_eq(percl_job_result(job, rank)->train->loss,
                           percl_job_result(unbroken, rank)->train->loss, 1e-5);
    }
    percl_job_free(job);
    percl_job_free(unbroken);
    percl_device_close(device);
}

Test(checkpoints, a_full_disk_or_another_run_leaves_the_file_alone) {
    percl_device *device = open_device("device=reference");
    copy_checkpoint(KEPT("format-2"), true);
    expect_failure(resuming(device, RUN), PERCL_ERROR_DATA, "damaged");
    copy_checkpoint(KEPT("format-1"), true);
    expect_failure(resuming(device, RUN), PERCL_ERROR_DATA, "damaged");
    copy_checkpoint(KEPT("format-1"), false);
    expect_failure(resuming(device, RUN "lr=0.3"), PERCL_ERROR_DATA, "--lr was 0.2");

#ifdef __linux__
    struct rlimit usual;
    cr_assert(getrlimit(RLIMIT_FSIZE, &usual) == 0 && signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    cr_assert_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, usual.rlim_max}), 0);
    percl_job *job = resuming(device, RUN);
    const percl_status status = percl_job_run(job, NULL);
    cr_assert(setrlimit(RLIMIT_FSIZE, &usual) == 0 && status == PERCL_ERROR_FILE);
    percl_job_free(job);
#endif

    MUST(percl_data_set_labels(data, (const int32_t[200]){1, 1, 1}, 2, &error));
    expect_failure(resuming(device, RUN), PERCL_ERROR_DATA, "other data");
    percl_device_close(device);
}
