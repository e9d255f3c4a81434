/* What the command asks of the operating system. The library's os/ is not public, so these are the
 * command's only POSIX calls. */
#ifndef PERCL_CLI_SYSTEM_H
#define PERCL_CLI_SYSTEM_H

#include <stdbool.h>

enum { PERCL_EXIT_INTERRUPTED = 130 };

/* Opens /dev/null in place of any standard stream that is closed, and catches signals. */
void percl_begin_process(void);

/* Sets whether a write to a pipe that nobody reads merely fails, instead of ending the process. */
void percl_outlive_readers(bool outlive);

/* From here on, SIGINT, SIGTERM and SIGHUP end the process at once, with PERCL_EXIT_INTERRUPTED.
 * Under nohup(1), SIGHUP stays ignored. */
void percl_catch_signals(void);

/* From here on, those signals only ask to stop, as there is work to keep. A second one, more than a
 * second after the first, still ends the process. */
void percl_defer_signals(void);
bool percl_was_signalled(void);

/* The width of standard error in characters, or 0 unless it is a terminal that can redraw a line.
 */
int percl_terminal_width(void);

bool percl_is_regular_file(const char *path);
/* Whether the path is a regular file or is free, and not a pipe, a device or an open descriptor. */
bool percl_is_stored(const char *path);
/* Whether both paths lead to one regular file, or would once it is created. Either may be NULL,
 * or "-" for standard input. */
bool percl_same_file(const char *first, const char *second);

/* Loads a shared library, which stays until exit, and finds a symbol in it. Returns the cause of a
 * failure, or NULL. */
const char *percl_load_symbol(const char *library, const char *name, void **symbol);

#endif
