#include "progress.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

/* Atomic, because a driver's thread may be the one that takes the signal. */
static atomic_bool deferring;
static atomic_llong signalled_at; /* in ms; 0 before any signal */

double percl_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void on_signal(int number) {
    (void)number;
    const long long now = (long long)(1000 * percl_seconds()) + 1;
    long long first = 0;
    const bool repeated = !atomic_compare_exchange_strong(&signalled_at, &first, now);
    /* timeout(1) and mpirun deliver one request twice, so a quick repeat is not insistence. */
    if (!deferring || (repeated && now - first > 1000)) {
        static const char message[] = "percl: interrupted\n";
        const ssize_t written = write(STDERR_FILENO, message, sizeof message - 1);
        (void)written;
        _exit(PERCL_EXIT_INTERRUPTED);
    }
}

/* Sets the handlers each time, as a driver's compiler may have put its own in their place. */
static void handle_signals(bool defer) {
    deferring = defer;
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigemptyset(&action.sa_mask);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    /* A file size limit then fails the write, which is reported and undone. */
    signal(SIGXFSZ, SIG_IGN);
}

void percl_catch_signals(void) {
    handle_signals(false);
}

void percl_defer_signals(void) {
    handle_signals(true);
}

static void write_duration(double seconds, char *text, size_t size) {
    if (seconds < 100) {
        snprintf(text, size, "%.0f s", ceil(seconds));
    } else if (seconds < 6000) {
        snprintf(text, size, "%.0f min", seconds / 60);
    } else {
        snprintf(text, size, "%.1f h", seconds / 3600);
    }
}

static void write_line(const percl_progress *progress, char *line, size_t size) {
    char loss[32] = "";
    char validation[32] = "";
    char speed[64] = "";
    if (!isnan(progress->loss)) {
        snprintf(loss, sizeof loss, "  loss %.4g", progress->loss);
    }
    if (!isnan(progress->validation_loss)) {
        snprintf(validation, sizeof validation, " (val %.4g)", progress->validation_loss);
    }
    const double rate = progress->rows_per_second;
    if (rate > 0 && isfinite(rate) && isfinite(progress->seconds_left)) {
        char left[24];
        write_duration(progress->seconds_left, left, sizeof left);
        const int thousands = (rate >= 999.5) + (rate >= 999.5e3) + (rate >= 999.5e6);
        snprintf(speed, sizeof speed, "  %.3g%s rows/s  %s left", rate / pow(1000, thousands),
                 (const char *[]){"", "k", "M", "G"}[thousands], left);
    }
    snprintf(line, size, "%3.0f%%  epoch %" PRIu64 "/%" PRIu64 "%s%s%s",
             floor(100 * progress->fraction), progress->epoch, progress->epochs, loss, validation,
             speed);
}

/* A line that wraps cannot be redrawn. */
static int terminal_width(void) {
    struct winsize window = {0};
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col ? window.ws_col : 80;
}

int percl_ticker_update(const percl_progress *progress, void *context) {
    percl_ticker *ticker = context;
    const double now = percl_seconds();
    if (!ticker->started) {
        const char *terminal = getenv("TERM");
        ticker->started = true;
        ticker->on_terminal = isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
        ticker->began = now;
        percl_defer_signals();
    }
    if (!ticker->quiet && now >= ticker->due) {
        char line[192];
        write_line(progress, line, sizeof line);
        if (ticker->on_terminal) {
            fprintf(stderr, "\r%.*s\033[K", terminal_width() - 1, line);
            fflush(stderr);
            ticker->line_open = true;
            ticker->due = now + 0.1;
        } else if (progress->epoch > 0 || now - ticker->began > 1) {
            /* The gaps grow, so that a log stays short however long the run is. */
            fprintf(stderr, "%s\n", line);
            ticker->due = now + fmin(fmax(1, (now - ticker->began) / 2), 600);
        }
    }
    return signalled_at != 0;
}

void percl_ticker_finish(percl_ticker *ticker) {
    if (ticker->line_open) {
        fputs("\r\033[K", stderr);
        fflush(stderr);
        ticker->line_open = false;
    }
}
