#include "system.h"

#include "base/os/clock.h"
#include "base/text.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Atomic, because a driver's thread may be the one that takes the signal. */
static atomic_bool deferring;
static atomic_llong signalled_at;                  /* in ms; 0 before any signal */
static struct sigaction first_hang_up, first_pipe; /* as the process inherited them */

static void on_signal(int number) {
    const long long now = (long long)(1000 * percl_now()) + 1;
    long long first = 0;
    const bool repeated = !atomic_compare_exchange_strong(&signalled_at, &first, now);
    /* timeout(1) and mpirun deliver one request twice, so a quick repeat is ignored. A repeated
     * hang-up is always ignored, since it does not come from a user who wants to stop at once. */
    if (!deferring || (repeated && now - first > 1000 && number != SIGHUP)) {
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
    sigaction(SIGHUP, first_hang_up.sa_handler == SIG_IGN ? &first_hang_up : &action, NULL);
    /* A file size limit then fails the write, which is reported and undone. */
    signal(SIGXFSZ, SIG_IGN);
}

void percl_begin_process(void) {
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

bool percl_was_signalled(void) {
    return signalled_at != 0;
}

int percl_terminal_width(void) {
    const char *terminal = getenv("TERM");
    if (!isatty(STDERR_FILENO) || (terminal && strcmp(terminal, "dumb") == 0)) {
        return 0;
    }
    struct winsize window = {0};
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col ? window.ws_col : 80;
}

bool percl_is_stored(const char *path) {
    struct stat about;
    if (stat(path, &about) != 0) {
        return lstat(path, &about) != 0; /* removing a dangling link would not undo a save */
    }
    return S_ISREG(about.st_mode) && !percl_starts_with(path, "/dev/std") &&
           !percl_starts_with(path, "/dev/fd/") && !percl_starts_with(path, "/proc/");
}

bool percl_is_regular_file(const char *path) {
    struct stat about;
    return stat(path, &about) == 0 && S_ISREG(about.st_mode);
}

/* What identifies a file: its status or, if it does not exist yet, its folder's and its name. */
typedef struct {
    struct stat status;
    char path[PATH_MAX];
    const char *name; /* within `path` */
} place;

/* Writing through a link to a file that does not exist yet creates that file. */
static void follow_links(char path[PATH_MAX]) {
    enum { MOST_LINKS = 40 };
    char target[PATH_MAX];
    ssize_t length = 0;
    for (int links = 0; links < MOST_LINKS && (length = readlink(path, target, PATH_MAX)) > 0;
         links++) {
        const char *slash = target[0] == '/' ? NULL : strrchr(path, '/');
        const size_t kept = slash ? (size_t)(slash - path) + 1 : 0;
        snprintf(path + kept, PATH_MAX - kept, "%.*s", (int)length, target);
    }
}

/* False for a device or a pipe, since writing to one replaces nothing. */
static bool find_place(const char *path, place *found) {
    found->name = "";
    if ((strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &found->status)
                                : stat(path, &found->status)) == 0) {
        return S_ISREG(found->status.st_mode);
    }
    snprintf(found->path, sizeof found->path, "%s", path);
    follow_links(found->path);
    path = found->path;
    const char *slash = strrchr(path, '/');
    found->name = slash ? slash + 1 : path;
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", (int)(found->name - path), path);
    return stat(folder, &found->status) == 0;
}

bool percl_same_file(const char *first, const char *second) {
    place a;
    place b;
    return first && second && find_place(first, &a) && find_place(second, &b) &&
           a.status.st_dev == b.status.st_dev && a.status.st_ino == b.status.st_ino &&
           strcmp(a.name, b.name) == 0;
}

const char *percl_load_symbol(const char *library, const char *name, void **symbol) {
    /* Global, because Open MPI's plug-ins expect its symbols. */
    void *handle = dlopen(library, RTLD_NOW | RTLD_GLOBAL);
    *symbol = handle ? dlsym(handle, name) : NULL;
    return *symbol ? NULL : dlerror();
}
