/* The line that shows how far training has come. */
#ifndef PERCL_CLI_PROGRESS_H
#define PERCL_CLI_PROGRESS_H

#include "command.h"

/* Set `quiet`, and zero the rest. */
typedef struct {
    bool quiet;
    bool started, on_terminal, line_open;
    double began, due;
} percl_ticker;

/* A percl_progress_fn, whose context is a percl_ticker. It defers signals, and reports them. */
int percl_ticker_update(const percl_progress *progress, void *context);
void percl_ticker_finish(percl_ticker *ticker);

#endif
