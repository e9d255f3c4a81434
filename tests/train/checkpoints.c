#include "support.h"

#include "base/random.h"
#include "base/text.h"
#include "os/file.h"

#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static char folder[] = "/tmp/percl-XXXXXX";
static char path[64];
static percl_data *data;

static void set_up(void) {
    cr_assert(mkdtemp(folder));
    percl_format(path, sizeof path, "%s/checkpoint", folder);
    data = moons_as_arrays();
}

static void tear_down(void) {
    /* A kill can leave a temporary file behind. */
    glob_t left = {0};
    const char *const patterns[] = {"*", ".?*"};
    for (size_t p = 0; p < COUNT(patterns); p++) {
        percl_format(path, sizeof path, "%s/%s", folder, patterns[p]);
        (void)glob(path, p > 0 ? GLOB_APPEND : 0, NULL, &left);
    }
    for (size_t f = 0; f < left.gl_pathc; f++) {
        unlink(left.gl_pathv[f]);
    }
    globfree(&left);
    rmdir(folder);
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

Test(checkpoints, resume_to_the_same_bits) {
    for (size_t e = 0; e < DEVICE_ENGINES; e++) {
        percl_device *device = open_device(engines[e]);
        percl_model *unbroken = train(device, data, RUN);
        size_t breaks = 0;
        percl_job *job = NULL;
        for (percl_status status = PERCL_ERROR_INTERRUPTED; status != PERCL_OK; breaks++) {
            cr_assert_eq(status, PERCL_ERROR_INTERRUPTED);
            percl_job_free(job);
            job = resuming(device, RUN);
            percl_job_set_progress(job, stop_at_once, NULL);
            status = percl_job_run(job, NULL);
        }
        percl_model *resumed = take_model(job);
        cr_expect(breaks > 8 && distance(resumed, unbroken) == 0, "%s", engines[e]);
        percl_model_free(resumed);
        percl_model_free(unbroken);
        percl_device_close(device);
        unlink(path);
    }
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

#define KEPT PERCL_SOURCE_DIR "/tests/train/format-1.checkpoint"

static void copy_checkpoint(const char *kept, bool damaged) {
    unsigned char *bytes = NULL;
    size_t size = 0;
    MUST(percl_file_read(kept, &bytes, &size, &error));
    bytes[size - 1] ^= damaged;
    MUST(percl_file_write(path, bytes, size, &error));
    free(bytes);
}

static void check_resumes(const char *kept, const char *flags, const char *unbroken_flags) {
    percl_device *device = open_device("device=reference");
    copy_checkpoint(kept, false);
    percl_job *job = resuming(device, flags);
    MUST(percl_job_run(job, &error));
    cr_expect(percl_job_about(job)->resumed_from > 0 && percl_job_about(job)->resumed_from < 1);
    percl_model *resumed = take_model(job);
    percl_model *unbroken = train(device, data, unbroken_flags);
    cr_expect_lt(distance(resumed, unbroken), 1e-4);
    percl_model_free(resumed);
    percl_model_free(unbroken);
    percl_device_close(device);
}

Test(checkpoints, the_first_format_still_resumes) {
    check_resumes(KEPT, RUN, RUN);
}

/* The kept file's preset chose otherwise than this version's does. */
Test(checkpoints, outlive_the_rules_of_the_auto_preset) {
    check_resumes(PERCL_SOURCE_DIR "/tests/train/format-1-auto.checkpoint", "",
                  "preset=plain hidden=3 activation=relu scale=standard optimizer=adam lr=0.05 "
                  "beta2=0.95 schedule=cosine batch=20 epochs=9");
}

Test(checkpoints, a_full_disk_or_another_run_leaves_the_file_alone) {
    percl_device *device = open_device("device=reference");
    copy_checkpoint(KEPT, true);
    expect_failure(resuming(device, RUN), PERCL_ERROR_DATA, "damaged");
    copy_checkpoint(KEPT, false);
    expect_failure(resuming(device, RUN "lr=0.3"), PERCL_ERROR_DATA, "--lr was 0.2");

    struct rlimit usual;
    cr_assert(getrlimit(RLIMIT_FSIZE, &usual) == 0 && signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    cr_assert_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, usual.rlim_max}), 0);
    percl_job *job = resuming(device, RUN);
    const percl_status status = percl_job_run(job, NULL);
    cr_assert(setrlimit(RLIMIT_FSIZE, &usual) == 0 && status == PERCL_ERROR_FILE);
    percl_job_free(job);

    MUST(percl_data_set_labels(data, (const int32_t[200]){1, 1, 1}, 2, &error));
    expect_failure(resuming(device, RUN), PERCL_ERROR_DATA, "other data");
    percl_device_close(device);
}
