#include "progress.h"
#include "system.h"

#include <inttypes.h>
#include <math.h>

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

int percl_ticker_update(const percl_progress *progress, void *context) {
    percl_ticker *ticker = context;
    const double now = percl_seconds();
    if (!ticker->started) {
        ticker->started = true;
        ticker->on_terminal = percl_stderr_is_terminal();
        ticker->began = now;
        percl_defer_signals();
    }
    if (!ticker->quiet && now >= ticker->due) {
        char line[192];
        write_line(progress, line, sizeof line);
        if (ticker->on_terminal) {
            /* Cut to fit, since a line that wraps cannot be redrawn. */
            fprintf(stderr, "\r%.*s\033[K", percl_terminal_width() - 1, line);
            fflush(stderr);
            ticker->line_open = true;
            ticker->due = now + 0.1;
        } else if (progress->epoch > 0 || now - ticker->began > 1) {
            /* The gaps grow, so that a log stays short however long the run is. */
            fprintf(stderr, "%s\n", line);
            ticker->due = now + fmin(fmax(1, (now - ticker->began) / 2), 600);
        }
    }
    return percl_was_signalled();
}

void percl_ticker_finish(percl_ticker *ticker) {
    if (ticker->line_open) {
        fputs("\r\033[K", stderr);
        fflush(stderr);
        ticker->line_open = false;
    }
}
