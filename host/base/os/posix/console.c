/* NOLINTNEXTLINE(bugprone-reserved-identifier): a terminal's size is not in POSIX */
#define _DARWIN_C_SOURCE

#include "base/os/console.h"

#include "base/os/interruption.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static struct sigaction first_hang_up, first_pipe; /* as the process inherited them */

static void on_signal(int number) {
    if (percl_must_end_now(number == SIGHUP)) {
        const ssize_t written =
            write(STDERR_FILENO, PERCL_INTERRUPTED_LINE, sizeof PERCL_INTERRUPTED_LINE - 1);
        (void)written;
        _exit(PERCL_EXIT_INTERRUPTED);
    }
}

/* Sets the handlers each time, as a driver's compiler may have put its own in their place. */
static void handle_signals(bool defer) {
    percl_set_deferring(defer);
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigemptyset(&action.sa_mask);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGHUP, first_hang_up.sa_handler == SIG_IGN ? &first_hang_up : &action, NULL);
    /* A file size limit then fails the write, which is reported and undone. */
    signal(SIGXFSZ, SIG_IGN);
}

const char **percl_begin_process(const char **arguments) {
    /* Messages are written as whole lines, so that those of several processes do not mix. */
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
    /* The next file to be opened would take a closed stream's number, and receive its text. Only
     * standard error is made to work, so that the loss of input or results is still an error. */
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        if (fcntl(stream, F_GETFD) < 0) {
            (void)open("/dev/null", stream == STDOUT_FILENO ? O_RDONLY : O_WRONLY);
        }
    }
    sigaction(SIGHUP, NULL, &first_hang_up);
    sigaction(SIGPIPE, NULL, &first_pipe);
    handle_signals(false);
    return arguments;
}

void percl_outlive_readers(bool outlive) {
    signal(SIGPIPE, outlive ? SIG_IGN : first_pipe.sa_handler);
}

void percl_catch_signals(void) {
    handle_signals(false);
}

void percl_defer_signals(void) {
    handle_signals(true);
}

int percl_terminal_width(void) {
    const char *terminal = getenv("TERM");
    if (!isatty(STDERR_FILENO) || (terminal && strcmp(terminal, "dumb") == 0)) {
        return 0;
    }
    struct winsize window = {0};
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col ? window.ws_col : 80;
}
