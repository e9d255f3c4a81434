/* The command's arguments, standard streams and signals. The library has no part in these. */
#ifndef PERCL_OS_CONSOLE_H
#define PERCL_OS_CONSOLE_H

#include "base/os/interruption.h"

/* Takes main's arguments, and gives them in UTF-8, or NULL if there is no memory. It also catches
 * signals, and prepares the standard streams: they pass bytes unchanged, and a terminal shows those
 * as UTF-8. Standard error has a buffer, so flush it after each message. */
const char **percl_begin_process(const char **arguments);

/* Sets whether a write to a pipe that nobody reads merely fails, instead of ending the process. On
 * Windows it always does. */
void percl_outlive_readers(bool outlive);

/* From here on, a signal ends the process at once, with PERCL_EXIT_INTERRUPTED. The signals are
 * SIGINT, SIGTERM and, except under nohup(1), SIGHUP. On Windows they are Ctrl-C, Ctrl-Break and
 * the closing of the console. */
void percl_catch_signals(void);

/* From here on, a signal only asks to stop, as there is work to keep. A second one, more than a
 * second after the first, still ends the process. */
void percl_defer_signals(void);

/* The width of standard error in characters, or 0 unless it is a terminal that can redraw a line.
 */
int percl_terminal_width(void);

#endif
