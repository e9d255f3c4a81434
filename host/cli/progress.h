/* Showing progress, and stopping on a signal. */
#ifndef PERCL_CLI_PROGRESS_H
#define PERCL_CLI_PROGRESS_H

#include "command.h"

enum { PERCL_EXIT_INTERRUPTED = 130 };

/* Seconds on a clock that never steps back. */
double percl_seconds(void);

/* From here on, SIGINT and SIGTERM end the process at once, with PERCL_EXIT_INTERRUPTED. */
void percl_catch_signals(void);

/* From here on they only ask to stop, as there is work to keep. Another one, over a second
 * after the first, still ends the process. */
void percl_defer_signals(void);

/* Start from zero, but for `quiet`. */
typedef struct {
    bool quiet;
    bool started, on_terminal, line_open;
    double began, due;
} percl_ticker;

/* A percl_progress_fn, whose context is a percl_ticker. It defers signals, and reports them. */
int percl_ticker_update(const percl_progress *progress, void *context);
void percl_ticker_finish(percl_ticker *ticker);

#endif
