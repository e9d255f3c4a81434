#include "training.h"

#include "files.h"
#include "given.h"
#include "out_of_fold.h"
#include "progress.h"
#include "ranks.h"
#include "system.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static bool is_first_rank(const percl_training *training) {
    return !training->ranks || training->ranks->rank == 0;
}

static percl_status read_test(percl_training *training) {
    percl_invocation *call = training->call;
    percl_status status =
        percl_options_set(call->options, "labels", percl_given(call, "test-labels"), &call->error);
    if (status == PERCL_OK) {
        status = percl_data_read_like(percl_given(call, "test"), call->options, training->data,
                                      &training->test, &call->error);
    }
    if (status == PERCL_OK) {
        percl_show_notices(call, training->test);
    }
    return status;
}

static percl_status read_inputs(percl_training *training) {
    percl_invocation *call = training->call;
    const double began = percl_seconds();
    percl_status status = PERCL_OK;
    if (percl_given(call, "init")) {
        status = percl_model_load(percl_given(call, "init"), &training->init, &call->error);
    }
    if (status == PERCL_OK) {
        status = percl_data_read_more(call->operands[0], call->options, training->init,
                                      &training->data, &call->error);
    }
    if (status == PERCL_OK) {
        status = percl_describe_data(call, call->operands[0], training->data);
    }
    if (status == PERCL_OK && percl_given(call, "test")) {
        status = read_test(training);
    }
    training->load_seconds = percl_seconds() - began;
    return status;
}

static percl_status prepare(percl_training *training) {
    percl_invocation *call = training->call;
    percl_status status = is_first_rank(training) ? percl_check_outputs(call) : PERCL_OK;
    if (status == PERCL_OK) {
        status = percl_device_open(call->options, &training->device, &call->error);
    }
    if (status == PERCL_OK) {
        status = read_inputs(training);
    }
    if (status == PERCL_OK && is_first_rank(training) && percl_given(call, "out-of-fold")) {
        status = percl_check_out_of_fold(training, percl_given(call, "out-of-fold"));
    }
    if (status == PERCL_OK) {
        status = percl_job_create(training->device, training->data, call->options, &training->job,
                                  &call->error);
    }
    return percl_ranks_agree(training->ranks, status, &call->error);
}

typedef struct {
    percl_training *training;
    percl_ticker ticker;
    bool warned; /* of a failed checkpoint */
} watcher;

static void announce_device(percl_training *training) {
    if (!training->used) {
        training->used = percl_device_used(training->device);
        percl_note(training->call, "Training on %s", training->used->name);
        percl_note_handover(training->call, training->device);
    }
}

/* Whether a job holds rows out is known only once it has started. */
static bool lacks_folds(const percl_training *training) {
    const char *rows = percl_job_about(training->job)->ranked_on;
    return percl_given(training->call, "out-of-fold") && !strstr(rows, "validation");
}

static int watch(const percl_progress *progress, void *context) {
    watcher *self = context;
    announce_device(self->training);
    if (lacks_folds(self->training)) {
        return 1;
    }
    if (progress->checkpoint_error && !self->warned) {
        self->warned = true;
        percl_ticker_finish(&self->ticker);
        percl_warn("%s. Training goes on", progress->checkpoint_error);
    }
    return percl_ticker_update(progress, &self->ticker);
}

/* An unfinished model never replaces a file, so it takes the first free name: `output`, and then
 * that with the suffix and a number. `path` gets the name, or "" after a failure. */
static percl_status save_beside(const percl_training *training, const char *suffix,
                                char path[FILENAME_MAX], percl_error *error) {
    const char *output = percl_given(training->call, "output");
    snprintf(path, FILENAME_MAX, "%s", output);
    for (int number = 1; number < INT_MAX && percl_is_regular_file(path); number++) {
        snprintf(path, FILENAME_MAX, "%s.%s-%d", output, suffix, number);
    }
    percl_model *model = NULL;
    percl_status status = percl_job_model(training->job, 0, &model, error);
    if (status == PERCL_OK) {
        status = percl_model_save(model, path, error);
    }
    percl_model_free(model);
    if (status != PERCL_OK) {
        path[0] = '\0';
    }
    return status;
}

/* The system may kill the process if scoring takes too much memory. A failure here can wait, as
 * the model is saved again afterwards. A pipe or a device must get it only once. */
static void save_before_scoring(void *context) {
    percl_training *training = context;
    const char *output = percl_given(training->call, "output");
    if (output && is_first_rank(training) && !lacks_folds(training) && percl_is_stored(output)) {
        percl_defer_signals();
        save_beside(training, "unscored", training->unscored, NULL);
    }
}

/* Once the scored model is saved, or has turned out to be of no use. */
static void remove_unscored(const percl_training *training) {
    if (training->unscored[0]) {
        remove(training->unscored);
    }
}

static percl_status keep_unscored(percl_training *training, percl_status failure) {
    percl_invocation *call = training->call;
    percl_error error;
    if (percl_given(call, "output") && !training->unscored[0] &&
        save_beside(training, "unscored", training->unscored, &error) != PERCL_OK) {
        percl_warn("%s", error.message);
    }
    if (training->unscored[0]) {
        const bool undecided =
            percl_job_about(training->job)->results > 1 ||
            (percl_given(call, "threshold") && percl_job_result(training->job, 0)->threshold == 0);
        percl_warn("scoring failed, but the trained model is in %s%s", training->unscored,
                   undecided ? ". No held-out rows chose it or its threshold" : "");
    }
    return failure;
}

static percl_status run_job(percl_training *training) {
    percl_invocation *call = training->call;
    watcher self = {training, .ticker.quiet = call->quiet};
    percl_job_set_test(training->job, training->test);
    percl_job_set_init(training->job, training->init);
    percl_job_set_ranks(training->job, training->ranks);
    percl_job_set_progress(training->job, watch, &self);
    percl_job_set_trained(training->job, save_before_scoring, training);
    /* A GPU that was not named may still hand the job over. */
    if (percl_given(call, "device") ||
        strcmp(percl_device_about(training->device)->type, "gpu") != 0) {
        announce_device(training);
    }
    const percl_status status = percl_job_run(training->job, &call->error);
    percl_ticker_finish(&self.ticker);
    if (status == PERCL_OK) {
        announce_device(training);
    }
    percl_defer_signals();
    if ((status == PERCL_OK || status == PERCL_ERROR_INTERRUPTED) && lacks_folds(training)) {
        return PERCL_USAGE(call, "--out-of-fold needs held-out rows; add --folds 5");
    }
    return status;
}

static percl_status keep_unfinished(percl_training *training) {
    percl_invocation *call = training->call;
    const char *output = percl_given(call, "output");
    const char *checkpoint = percl_given(call, "checkpoint");
    percl_warn("%s", call->error.message);
    call->error.message[0] = '\0';
    char path[FILENAME_MAX];
    /* If saving fails, main prints its message. */
    if (output && percl_job_result(training->job, 0) &&
        save_beside(training, "interrupted", path, &call->error) == PERCL_OK) {
        percl_warn("the model so far is in %s", path);
    }
    if (checkpoint && percl_is_regular_file(checkpoint)) {
        percl_warn("to continue from %s, run the same command with --resume", checkpoint);
    }
    return PERCL_ERROR_INTERRUPTED;
}

static void show_notices(const percl_training *training) {
    for (size_t i = 0; percl_job_notice(training->job, i); i++) {
        percl_notice(training->call, "%s", percl_job_notice(training->job, i));
    }
}

static void remark_on_results(const percl_training *training) {
    const percl_invocation *call = training->call;
    const percl_job_info *info = percl_job_about(training->job);
    const percl_result *best = percl_job_result(training->job, 0);
    if (info->resumed_from > 0) {
        percl_note(call, "Resumed from %s, where %.0f%% of the work was done",
                   percl_given(call, "checkpoint"), 100 * info->resumed_from);
    } else if (percl_given(call, "resume")) {
        percl_note(call, "There was no work to resume in %s, so training started afresh",
                   percl_given(call, "checkpoint"));
    }
    show_notices(training);
    if (percl_is_perceptron(training->job) && !best->converged) {
        percl_warn("the perceptron did not converge in %" PRIu64 " epoch%s; the classes may not be "
                   "linearly separable. Try more --epochs, or a network with a hidden layer",
                   best->epochs, percl_plural(best->epochs));
    }
}

static percl_status write_report(const percl_training *training, const char *path) {
    percl_invocation *call = training->call;
    const char *data = call->operands[0], *slash = strrchr(data, '/');
    const char *title = slash ? slash + 1 : strcmp(data, "-") == 0 ? "standard input" : data;
    char *page = NULL;
    percl_status status = percl_job_report(training->job, title, &page, &call->error);
    if (status == PERCL_OK) {
        status = percl_write_result_file(call, path, page, strlen(page));
    }
    if (status == PERCL_OK) {
        percl_note(call, "Wrote the report to %s", path);
    }
    free(page);
    return status;
}

/* Writes the file that a flag names, if it does. */
static percl_status write_file(const percl_training *training, const char *flag,
                               percl_status (*write)(const percl_training *, const char *)) {
    const char *path = percl_given(training->call, flag);
    if (!path) {
        return PERCL_OK;
    }
    /* Links may have changed during the run, and some file systems ignore letter case. */
    if (percl_same_file(path, percl_given(training->call, "output"))) {
        return PERCL_REFUSE(training->call, PERCL_ERROR_FILE,
                            "--%s %s would replace the model; choose another name", flag, path);
    }
    percl_catch_signals();
    return write(training, path);
}

static percl_status deliver(percl_training *training, percl_job_printer *print) {
    percl_invocation *call = training->call;
    const char *output = percl_given(call, "output");
    remark_on_results(training);
    percl_status status = percl_job_model(training->job, 0, &training->best, &call->error);
    if (status == PERCL_OK && output) {
        status = percl_model_save(training->best, output, &call->error);
    }
    if (status != PERCL_OK) {
        if (training->unscored[0]) {
            percl_warn("the model from before scoring is in %s", training->unscored);
        }
        return status;
    }
    if (output && strcmp(training->unscored, output) != 0) {
        remove_unscored(training);
    }
    percl_note(call, output ? "Saved the model to %s" : "To save the model, add -o FILE%s",
               output ? output : "");
    percl_catch_signals();
    /* Files come first, as a reader such as head(1) may end the process while it prints. */
    const percl_status folded = write_file(training, "out-of-fold", percl_write_out_of_fold);
    if (folded != PERCL_OK) {
        percl_warn("%s", call->error.message);
        call->error.message[0] = '\0';
    }
    const percl_status reported = write_file(training, "report", write_report);
    percl_outlive_readers(false);
    status =
        print(call, &(percl_trained){training->job, training->best, training->data, training->used,
                                     percl_judging_given(call), training->load_seconds});
    return status != PERCL_OK ? status : reported != PERCL_OK ? reported : folded;
}

/* A job whose checkpoint could not be written still has its model. */
static percl_status deliver_despite(percl_training *training, percl_status failure,
                                    percl_job_printer *print) {
    const percl_error cause = training->call->error;
    if (deliver(training, print) != PERCL_OK) {
        percl_warn("%s", training->call->error.message);
    }
    training->call->error = cause;
    return failure;
}

percl_status percl_run_training(percl_invocation *call, percl_job_printer *print) {
    if (percl_given(call, "test-labels") && !percl_given(call, "test")) {
        return PERCL_USAGE(call, "--test-labels needs --test, the file of their rows");
    }
    percl_outlive_readers(true);
    if (percl_given(call, "keep") && !percl_given(call, "out-of-fold")) {
        return PERCL_USAGE(call, "--keep names columns for the file of --out-of-fold; add that, or "
                                 "give --keep to percl predict");
    }
    percl_training training = {.call = call};
    percl_status status =
        percl_given(call, "mpi") ? percl_join_ranks(call, &training.ranks) : PERCL_OK;
    if (status == PERCL_OK) {
        status = prepare(&training);
    }
    if (status == PERCL_OK) {
        status = run_job(&training);
    }
    if (status == PERCL_OK && is_first_rank(&training)) {
        status = deliver(&training, print);
    } else if (status == PERCL_ERROR_INTERRUPTED && is_first_rank(&training)) {
        status = keep_unfinished(&training);
    } else if (status == PERCL_ERROR_DIVERGED && is_first_rank(&training)) {
        remove_unscored(&training);
        show_notices(&training);
    } else if (is_first_rank(&training) && percl_job_result(training.job, 0) &&
               !lacks_folds(&training)) {
        status = percl_job_about(training.job)->scored ? deliver_despite(&training, status, print)
                                                       : keep_unscored(&training, status);
    }
    percl_model_free(training.best);
    percl_job_free(training.job);
    percl_model_free(training.init);
    percl_data_free(training.test);
    percl_data_free(training.data);
    percl_device_close(training.device);
    percl_leave_ranks(call, training.ranks, status);
    return status;
}
