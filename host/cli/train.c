/* percl train and percl sweep: join the MPI ranks if asked, read the data, run the job and show its
 * progress, then save the model however the job ended. */
#include "base/os/clock.h"
#include "base/os/console.h"
#include "base/os/library.h"
#include "base/os/path.h"
#include "output.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <percl/mpi.h>
#include <string.h>

/* The invocation holds the device, the training data, and as its model that of --init. */
typedef struct {
    percl_invocation *call;
    percl_ranks *ranks; /* NULL without --mpi */
    percl_data *test;   /* NULL without --test */
    percl_job *job;
    percl_model *best;
    const percl_device_info *used; /* the device that trains; NULL until that is known */
    percl_path unscored;           /* the file that has the model from before scoring, or "" */
    double load_seconds;
    percl_progress_line line;
    bool warned_of_checkpoint;
} session;

static bool is_first_rank(const session *self) {
    return !self->ranks || self->ranks->rank == 0;
}

/* The MPI library is loaded only for --mpi, so that the command starts quickly and runs where MPI
 * is not installed. */
static percl_status (*open_ranks)(percl_ranks **ranks, percl_error *error);
static void (*close_ranks)(percl_ranks *ranks);

static percl_status load_mpi(percl_invocation *call) {
#ifdef PERCL_MPI_LIBRARY
    percl_error cause;
    open_ranks = (__typeof__(open_ranks))percl_load_function(
        PERCL_MPI_LIBRARY, PERCL_SHARED_SYMBOLS, "percl_mpi_open", &cause);
    close_ranks = (__typeof__(close_ranks))percl_load_function(
        PERCL_MPI_LIBRARY, PERCL_SHARED_SYMBOLS, "percl_mpi_close", &cause);
    if (open_ranks && close_ranks) {
        return PERCL_OK;
    }
    return PERCL_REFUSE(call, PERCL_ERROR_FILE,
                        "--mpi cannot load its library: %.1500s; install MPI (Debian: openmpi-bin)",
                        cause.message);
#else
    return PERCL_REFUSE(call, PERCL_ERROR_FILE,
                        "this percl was built without MPI; install it (Debian: libopenmpi-dev) "
                        "and build again to use --mpi");
#endif
}

/* Ranks on one machine take turns among the devices of the best kind. Every step waits for the
 * slowest rank, so a lesser device would hold them all up. */
static percl_status choose_device(percl_invocation *call, size_t local_rank) {
    enum { MOST_DEVICES = 64 };
    const char *asked = percl_given(call, "device");
    percl_device_info info = {.size = sizeof info};
    size_t best[MOST_DEVICES], count = 0;
    int preference = 1;
    for (size_t d = 0; d < MOST_DEVICES && percl_device_describe(d, &info, NULL) == PERCL_OK; d++) {
        if (info.preference >= preference && (!asked || strcmp(info.type, asked) == 0)) {
            count = info.preference > preference ? 0 : count;
            preference = info.preference;
            best[count++] = d;
        }
    }
    return count == 0 ? PERCL_OK
                      : percl_options_set_number(call->options, "device",
                                                 (double)best[local_rank % count], &call->error);
}

/* Joins the ranks of mpirun. */
static percl_status join_ranks(percl_invocation *call, percl_ranks **ranks) {
    PERCL_TRY(load_mpi(call));
    PERCL_TRY(open_ranks(ranks, &call->error));
    call->quiet |= (*ranks)->rank != 0;
    if (strcmp(call->operands[0], "-") == 0) {
        return PERCL_USAGE(call, "under --mpi every rank reads the data, so name a file, not -");
    }
    return PERCL_OK;
}

/* Only rank 0 prints a failure. It must do so before closing, because mpirun ends all ranks once
 * one has exited with a failure. */
static void leave_ranks(percl_invocation *call, percl_ranks *ranks, percl_status status) {
    if (ranks->rank == 0 && status != PERCL_OK) {
        percl_show_error(call);
    }
    call->error.message[0] = '\0';
    close_ranks(ranks);
}

static percl_status read_inputs(session *self) {
    percl_invocation *call = self->call;
    percl_error *error = &call->error;
    if (percl_given(call, "init")) {
        PERCL_TRY(percl_model_load(percl_given(call, "init"), &call->model, error));
    }
    PERCL_TRY(
        percl_data_read_more(call->operands[0], call->options, call->model, &call->data, error));
    percl_describe_data(call);
    if (percl_given(call, "test")) {
        PERCL_TRY(
            percl_options_set(call->options, "labels", percl_given(call, "test-labels"), error));
        PERCL_TRY(percl_data_read_like(percl_given(call, "test"), call->options, call->data,
                                       &self->test, error));
        percl_show_notices(call, self->test);
    }
    return PERCL_OK;
}

static percl_status create_job(session *self) {
    percl_invocation *call = self->call;
    PERCL_TRY(is_first_rank(self) ? percl_check_outputs(call) : PERCL_OK);
    const double began = percl_now();
    PERCL_TRY(read_inputs(self));
    self->load_seconds = percl_now() - began;
    /* Only now, since a driver that is loaded first can keep DuckDB from loading. */
    PERCL_TRY(self->ranks ? choose_device(call, self->ranks->local_rank) : PERCL_OK);
    PERCL_TRY(percl_device_open(call->options, &call->device, &call->error));
    if (is_first_rank(self) && percl_given(call, "out-of-fold")) {
        PERCL_TRY(percl_check_out_of_fold(call, percl_given(call, "out-of-fold")));
    }
    if (percl_given(call, "out-of-fold") && !percl_given(call, "folds")) {
        PERCL_TRY(percl_options_set(call->options, "validate-all", "true", &call->error));
    }
    return percl_job_create(call->device, call->data, call->options, &self->job, &call->error);
}

static percl_phrase progress_text(const percl_progress *progress) {
    percl_phrase line = {""};
    percl_append(&line, "%3.0f%%  epoch %" PRIu64 "/%" PRIu64, floor(100 * progress->fraction),
                 progress->epoch, progress->epochs);
    if (!isnan(progress->loss)) {
        percl_append(&line, "  loss %.4g", progress->loss);
    }
    if (!isnan(progress->validation_loss)) {
        percl_append(&line, " (val %.4g)", progress->validation_loss);
    }
    const double rate = progress->rows_per_second;
    if (rate > 0 && isfinite(rate) && isfinite(progress->seconds_left)) {
        const int thousands = (rate >= 999.5) + (rate >= 999.5e3) + (rate >= 999.5e6);
        percl_append(&line, "  %.3g%s rows/s  ", rate / pow(1000, thousands),
                     (const char *[]){"", "k", "M", "G"}[thousands]);
        percl_append_duration(&line, progress->seconds_left);
        percl_append(&line, " left");
    }
    return line;
}

static void announce_device(session *self) {
    const percl_invocation *call = self->call;
    if (self->used) {
        return;
    }
    self->used = percl_device_used(call->device);
    percl_note(call, "Training on %s", self->used->name);
    if (self->used != percl_device_about(call->device)) {
        percl_note(call,
                   "Note: this job would not gain from %s, so it runs on the CPU; "
                   "--device gpu overrides that",
                   percl_device_about(call->device)->name);
    }
}

/* Whether a job holds rows out is known only once it has started. */
static bool lacks_folds(const session *self) {
    const char *rows = percl_job_about(self->job)->ranked_on;
    return percl_given(self->call, "out-of-fold") && !strstr(rows, "validation");
}

/* The job calls this as it trains, and stops if it returns other than 0. */
static int watch(const percl_progress *progress, void *context) {
    session *self = context;
    announce_device(self);
    if (lacks_folds(self)) {
        return 1;
    }
    if (progress->checkpoint_error && !self->warned_of_checkpoint) {
        self->warned_of_checkpoint = true;
        percl_clear_progress(&self->line);
        percl_warn("%s. Training goes on", progress->checkpoint_error);
    }
    if (self->line.began == 0) {
        percl_defer_signals(); /* from now on there is work to keep */
    }
    if (percl_progress_is_due(self->call, &self->line, progress->epoch > 0)) {
        percl_show_progress(&self->line, progress_text(progress));
    }
    return percl_was_signalled();
}

/* An unfinished model never replaces a file, so it takes the first free name: `output`, and then
 * that with the suffix and a number. `path` gets the name, or "" after a failure. */
static percl_status save_beside(const session *self, const char *suffix, percl_path *path,
                                percl_error *error) {
    const char *output = percl_given(self->call, "output");
    *path = percl_join_path(output, "");
    for (int number = 1; number < INT_MAX && percl_is_regular_file(path->text); number++) {
        snprintf(path->text, sizeof path->text, "%s.%s-%d", output, suffix, number);
    }
    percl_model *model = NULL;
    percl_status status = percl_job_model(self->job, 0, &model, error);
    if (status == PERCL_OK) {
        status = percl_model_save(model, path->text, error);
    }
    percl_model_free(model);
    if (status != PERCL_OK) {
        path->text[0] = '\0';
    }
    return status;
}

/* The model is saved before it is scored, since the system may kill the process if scoring takes
 * too much memory. A failure is ignored here, as the model is saved again afterwards. Nothing is
 * written to a pipe or a device, which must get the model only once. */
static void save_before_scoring(void *context) {
    session *self = context;
    const char *output = percl_given(self->call, "output");
    if (output && is_first_rank(self) && !lacks_folds(self) && percl_is_stored(output)) {
        percl_defer_signals();
        save_beside(self, "unscored", &self->unscored, NULL);
    }
}

/* Call this once the scored model is saved, or the model has turned out to have diverged. */
static void remove_unscored(const session *self) {
    if (self->unscored.text[0]) {
        percl_remove_file(self->unscored.text);
    }
}

static void keep_unscored(session *self) {
    percl_invocation *call = self->call;
    percl_error error;
    if (percl_given(call, "output") && !self->unscored.text[0] &&
        save_beside(self, "unscored", &self->unscored, &error) != PERCL_OK) {
        percl_warn("%s", error.message);
    }
    if (self->unscored.text[0]) {
        const bool undecided =
            percl_job_about(self->job)->results > 1 ||
            (percl_given(call, "threshold") && percl_job_result(self->job, 0)->threshold == 0);
        percl_warn("scoring failed, but the trained model is in %s%s", self->unscored.text,
                   undecided ? ". No held-out rows chose it or its threshold" : "");
    }
}

static percl_status run_job(session *self) {
    percl_invocation *call = self->call;
    percl_job_set_test(self->job, self->test);
    percl_job_set_init(self->job, call->model);
    percl_job_set_ranks(self->job, self->ranks);
    percl_job_set_progress(self->job, watch, self);
    percl_job_set_trained(self->job, save_before_scoring, self);
    /* A GPU that the user did not name may still pass a small job to the CPU, so it is announced
     * later. */
    if (percl_given(call, "device") || strcmp(percl_device_about(call->device)->type, "gpu") != 0) {
        announce_device(self);
    }
    const percl_status status = percl_job_run(self->job, &call->error);
    percl_clear_progress(&self->line);
    if (status == PERCL_OK) {
        announce_device(self);
    }
    percl_defer_signals();
    if ((status == PERCL_OK || status == PERCL_ERROR_INTERRUPTED) && lacks_folds(self)) {
        return PERCL_USAGE(call, "--out-of-fold needs held-out rows; add --folds 5");
    }
    return status;
}

static percl_status keep_unfinished(session *self) {
    percl_invocation *call = self->call;
    const char *output = percl_given(call, "output");
    const char *checkpoint = percl_given(call, "checkpoint");
    percl_show_error(call);
    percl_path path;
    /* If saving fails, main prints its message. */
    if (output && percl_job_result(self->job, 0) &&
        save_beside(self, "interrupted", &path, &call->error) == PERCL_OK) {
        percl_warn("the model so far is in %s", path.text);
    }
    if (checkpoint && percl_is_regular_file(checkpoint)) {
        percl_warn("to continue from %s, run the same command with --resume", checkpoint);
    }
    return PERCL_ERROR_INTERRUPTED;
}

static void show_notices(const session *self) {
    for (size_t i = 0; percl_job_notice(self->job, i); i++) {
        percl_notice(self->call, "%s", percl_job_notice(self->job, i));
    }
}

static void remark_on_results(const session *self) {
    const percl_invocation *call = self->call;
    const percl_job_info *info = percl_job_about(self->job);
    const percl_result *best = percl_job_result(self->job, 0);
    if (info->resumed_from > 0) {
        percl_note(call, "Resumed from %s, where %.0f%% of the work was done",
                   percl_given(call, "checkpoint"), 100 * info->resumed_from);
    } else if (percl_given(call, "resume")) {
        percl_note(call, "There was no work to resume in %s, so training started afresh",
                   percl_given(call, "checkpoint"));
    }
    show_notices(self);
    if (percl_is_perceptron(self->job) && !best->converged) {
        percl_warn("the perceptron did not converge in %" PRIu64 " epoch%s; the classes may not be "
                   "linearly separable. Try more --epochs, or a network with a hidden layer",
                   best->epochs, percl_plural(best->epochs));
    }
}

/* Writes the file of --report or of --out-of-fold, if that flag was given. */
static percl_status write_file(const session *self, const char *flag) {
    percl_invocation *call = self->call;
    const char *path = percl_given(call, flag);
    if (!path) {
        return PERCL_OK;
    }
    /* Links may have changed during the run, and some file systems ignore letter case. */
    if (percl_same_file(path, percl_given(call, "output"))) {
        return PERCL_REFUSE(call, PERCL_ERROR_FILE,
                            "--%s %s would replace the model; choose another name", flag, path);
    }
    percl_catch_signals();
    if (strcmp(flag, "out-of-fold") == 0) {
        return percl_write_out_of_fold(call, self->job, self->best, path);
    }
    const char *data = call->operands[0];
    const char *title = strcmp(data, "-") == 0 ? "standard input" : percl_file_name(data);
    char *page = NULL;
    PERCL_TRY(percl_job_report(self->job, title, &page, &call->error));
    return percl_write_report(call, page);
}

static percl_status save_and_print(session *self) {
    percl_invocation *call = self->call;
    const char *output = percl_given(call, "output");
    remark_on_results(self);
    percl_status status = percl_job_model(self->job, 0, &self->best, &call->error);
    if (status == PERCL_OK && output) {
        status = percl_model_save(self->best, output, &call->error);
    }
    if (status != PERCL_OK) {
        if (self->unscored.text[0]) {
            percl_warn("the model from before scoring is in %s", self->unscored.text);
        }
        return status;
    }
    if (output && strcmp(self->unscored.text, output) != 0) {
        remove_unscored(self);
    }
    percl_note(call, output ? "Saved the model to %s" : "To save the model, add -o FILE%s",
               output ? output : "");
    percl_catch_signals();
    /* Files come first, as a reader such as head(1) may end the process while it prints. */
    const percl_status folded = write_file(self, "out-of-fold");
    if (folded != PERCL_OK) {
        percl_show_error(call);
    }
    const percl_status reported = write_file(self, "report");
    percl_outlive_readers(false);
    status =
        percl_print_trained(call, &(percl_trained){self->job, self->best, call->data, self->used,
                                                   percl_judging_given(call), self->load_seconds});
    return status != PERCL_OK ? status : reported != PERCL_OK ? reported : folded;
}

/* Keeps as much of the work as the job's outcome allows. */
static percl_status finish(session *self, percl_status outcome) {
    if (outcome == PERCL_OK) {
        return save_and_print(self);
    }
    if (outcome == PERCL_ERROR_INTERRUPTED) {
        return keep_unfinished(self);
    }
    const bool has_model = percl_job_result(self->job, 0) && !lacks_folds(self);
    if (outcome == PERCL_ERROR_DIVERGED) {
        remove_unscored(self);
        show_notices(self);
    } else if (has_model && !percl_job_about(self->job)->scored) {
        keep_unscored(self);
    } else if (has_model) { /* only the checkpoint could not be written */
        const percl_error cause = self->call->error;
        if (save_and_print(self) != PERCL_OK) {
            percl_show_error(self->call);
        }
        self->call->error = cause;
    }
    return outcome;
}

percl_status percl_train_command(percl_invocation *call) {
    if (percl_given(call, "test-labels") && !percl_given(call, "test")) {
        return PERCL_USAGE(call, "--test-labels needs --test, the file of their rows");
    }
    percl_outlive_readers(true);
    if (percl_given(call, "keep") && !percl_given(call, "out-of-fold")) {
        return PERCL_USAGE(call, "--keep names columns for the file of --out-of-fold; add that, or "
                                 "give --keep to percl predict");
    }
    session self = {.call = call};
    percl_status status = percl_given(call, "mpi") ? join_ranks(call, &self.ranks) : PERCL_OK;
    if (status == PERCL_OK) {
        status = percl_ranks_agree(self.ranks, create_job(&self), &call->error);
    }
    if (status == PERCL_OK) {
        status = run_job(&self);
    }
    if (is_first_rank(&self)) {
        status = finish(&self, status);
    }
    percl_model_free(self.best);
    percl_job_free(self.job);
    percl_data_free(self.test);
    if (self.ranks) {
        leave_ranks(call, self.ranks, status);
    }
    return status;
}
