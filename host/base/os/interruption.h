/* Whether a signal ends the command at once, or only asks it to stop. Each system's console.c
 * receives the signals. */
#ifndef PERCL_OS_INTERRUPTION_H
#define PERCL_OS_INTERRUPTION_H

#include <stdbool.h>

enum { PERCL_EXIT_INTERRUPTED = 130 };
#define PERCL_INTERRUPTED_LINE "percl: interrupted\n"

bool percl_was_signalled(void);

void percl_set_deferring(bool defer);

/* Notes a signal, and tells whether to end the process. A hang-up is the loss of the terminal. This
 * is safe in a signal handler, on any thread. */
bool percl_must_end_now(bool hang_up);

#endif
