#include "base/os/file.h"

#include "base/error.h"
#include "base/os/clock.h"
#include "base/sizes.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The static functions here that return an int give 0 or an errno value. */

enum { MAX_LINKS = 40, MAX_NAME_TRIES = 100 };

percl_status percl_file_status(int cause, const char *verb, const char *path, percl_error *error) {
    if (cause == 0) {
        return PERCL_OK;
    }
    if (cause == ENOMEM) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    char reason[256] = "";
    const locale_t locale = percl_locale_enter();
    (void)strerror_r(cause, reason, sizeof reason);
    percl_locale_leave(locale);
    const bool full = cause == ENOSPC || cause == EDQUOT || cause == EFBIG;
    const char *advice = full              ? "free some space or choose another path"
                         : cause == EISDIR ? "name a file"
                         : cause == ENOENT ? "check the path"
                                           : "check the path and its permissions";
    return PERCL_FAIL(error, PERCL_ERROR_FILE, "cannot %s %s: %s; %s", verb, path, reason, advice);
}

bool percl_file_exists(const char *path) {
    struct stat about;
    return stat(path, &about) == 0 ? S_ISREG(about.st_mode) && about.st_size > 0 : errno != ENOENT;
}

percl_path percl_cache_path(const char *name) {
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    percl_path path = {""};
    int length = 0;
    if (cache && *cache == '/') { /* XDG says to ignore a relative path */
        length = percl_format(path.text, sizeof path.text, "%s/percl/%s", cache, name);
    } else if (home && *home) {
        length = percl_format(path.text, sizeof path.text, "%s/.cache/percl/%s", home, name);
    }
    return length < (int)sizeof path.text ? path : (percl_path){""};
}

percl_status percl_make_folders_for(const char *path, percl_error *error) {
    for (const char *end = strchr(path, '/'); end; end = strchr(end + 1, '/')) {
        char folder[PATH_MAX];
        struct stat about;
        if (percl_format(folder, sizeof folder, "%.*s", (int)(end - path), path) >= PATH_MAX) {
            return percl_file_status(ENAMETOOLONG, "write", path, error);
        }
        if (*folder && stat(folder, &about) != 0 && mkdir(folder, 0700) != 0 && errno != EEXIST) {
            return percl_file_status(errno, "make the folder", folder, error);
        }
    }
    return PERCL_OK;
}

/* A pipe has no size, so the buffer grows until the end shows. */
static int read_all(int file, unsigned char **bytes, size_t *size) {
    struct stat about;
    if (fstat(file, &about) != 0) {
        return errno;
    }
    for (size_t capacity = 0;;) {
        if (*size == capacity) {
            capacity = *size ? percl_times(*size, 2) : percl_plus((size_t)about.st_size, 4096);
            unsigned char *grown = realloc(*bytes, capacity);
            if (!grown) {
                return ENOMEM;
            }
            *bytes = grown;
        }
        const ssize_t count = read(file, *bytes + *size, capacity - *size);
        if (count == 0) {
            (*bytes)[*size] = 0;
            return 0;
        }
        if (count < 0 && errno != EINTR) {
            return errno;
        }
        *size += count > 0 ? (size_t)count : 0;
    }
}

percl_status percl_file_read(const char *path, unsigned char **bytes, size_t *size,
                             percl_error *error) {
    *bytes = NULL;
    *size = 0;
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return percl_file_status(errno, "read", path, error);
    }
    const int cause = read_all(file, bytes, size);
    close(file);
    if (cause != 0) {
        free(*bytes);
        *bytes = NULL;
    }
    return percl_file_status(cause, "read", path, error);
}

typedef struct {
    char path[PATH_MAX]; /* past any symbolic links */
    size_t folder;       /* length of the path's folder, with its slash */
    bool exists;
    bool in_place; /* a device, a pipe or an open descriptor, which a rename must not replace */
    struct stat about;
} destination;

/* realpath would refuse a link to a file that does not exist yet. */
static int follow_links(destination *to) {
    for (int links = 0; links < MAX_LINKS; links++) {
        const char *slash = strrchr(to->path, '/');
        to->folder = slash ? (size_t)(slash - to->path) + 1 : 0;
        /* /dev/stdout leads here, and may stand for a file that the shell holds open. */
        if (percl_starts_with(to->path, "/proc/") || percl_starts_with(to->path, "/dev/fd/")) {
            to->in_place = true;
            return 0;
        }
        char target[PATH_MAX];
        const ssize_t length = readlink(to->path, target, sizeof target);
        if (length <= 0) {
            return 0;
        }
        const size_t start = target[0] == '/' ? 0 : to->folder;
        if (start + (size_t)length >= sizeof to->path) {
            return ENAMETOOLONG;
        }
        memcpy(to->path + start, target, (size_t)length);
        to->path[start + (size_t)length] = '\0';
    }
    return ELOOP;
}

static int find_destination(const char *path, destination *to) {
    *to = (destination){0};
    if (path[0] == '\0') {
        return ENOENT;
    }
    if (percl_format(to->path, sizeof to->path, "%s", path) >= (int)sizeof to->path) {
        return ENAMETOOLONG;
    }
    to->exists = stat(path, &to->about) == 0;
    if (!to->exists) {
        return errno == ENOENT ? follow_links(to) : errno;
    }
    if (S_ISDIR(to->about.st_mode)) {
        return EISDIR;
    }
    /* A rename would replace a file that its owner has made read-only. */
    if (faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0) {
        return errno;
    }
    to->in_place = !S_ISREG(to->about.st_mode);
    return to->in_place ? 0 : follow_links(to);
}

bool percl_write_would_replace(const char *path) {
    destination to;
    return find_destination(path, &to) == 0 && !to.in_place && to.about.st_size > 0;
}

/* Creates a file beside the destination. Unlike mkstemp's, its mode follows the umask. */
static int create_temporary(const destination *to, char name[PATH_MAX], int *file) {
    for (int tries = 0; tries < MAX_NAME_TRIES; tries++) {
        if (percl_format(name, PATH_MAX, "%.*s.percl-%ld-%.0f.tmp", (int)to->folder, to->path,
                         (long)getpid(), percl_now() * 1e9 + tries) >= PATH_MAX) {
            return ENAMETOOLONG;
        }
        *file = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, to->exists ? 0600 : 0666);
        if (*file >= 0) {
            return 0;
        }
        if (errno != EEXIST) {
            return errno;
        }
    }
    return EEXIST;
}

static int write_all(int file, const unsigned char *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        const ssize_t count = write(file, bytes + done, size - done);
        if (count < 0 && errno != EINTR) {
            return errno;
        }
        done += count > 0 ? (size_t)count : 0;
    }
    return 0;
}

/* What a file is to hold: `bytes`, and then the parts that `next` gives, if there is one. */
typedef struct {
    const void *bytes;
    size_t size;
    percl_status (*next)(void *context, const void **bytes, size_t *size);
    void *context;
    percl_status status; /* of `next` */
} contents;

static int write_contents(int file, contents *from) {
    int cause = write_all(file, from->bytes, from->size);
    for (bool more = from->next != NULL; more && cause == 0; more = from->size > 0) {
        from->status = from->next(from->context, &from->bytes, &from->size);
        cause = from->status == PERCL_OK ? write_all(file, from->bytes, from->size) : ECANCELED;
    }
    return cause;
}

static int open_for_writing(const destination *to, char temporary[PATH_MAX], int *file) {
    if (to->in_place) {
        *file = open(to->path, O_WRONLY | O_CLOEXEC | (S_ISREG(to->about.st_mode) ? O_APPEND : 0));
        return *file < 0 ? errno : 0;
    }
    const int cause = create_temporary(to, temporary, file);
    if (cause == 0 && to->exists) {
        /* Not every user may give a file away, and not every file system has modes. */
        (void)!fchown(*file, to->about.st_uid, to->about.st_gid);
        (void)fchmod(*file, to->about.st_mode & 0777);
    }
    return cause;
}

/* Unless it is written in place, the file gets its name only once all of it is on the disk. */
static percl_status write_file(const char *path, contents from, percl_error *error) {
    destination to;
    char temporary[PATH_MAX];
    int file = -1;
    PERCL_TRY(percl_file_status(find_destination(path, &to), "write", path, error));
    PERCL_TRY(percl_file_status(open_for_writing(&to, temporary, &file), "write", path, error));
    int cause = write_contents(file, &from);
    if (cause == 0 && !to.in_place && fsync(file) != 0) {
        cause = errno;
    }
    if (close(file) != 0 && cause == 0) {
        cause = errno;
    }
    if (cause == 0 && !to.in_place && rename(temporary, to.path) != 0) {
        cause = errno;
    }
    if (cause != 0 && !to.in_place) {
        unlink(temporary);
    }
    return from.status != PERCL_OK ? from.status : percl_file_status(cause, "write", path, error);
}

percl_status percl_file_check(const char *path, percl_error *error) {
    if (!path) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "percl_file_check needs a path");
    }
    destination to;
    PERCL_TRY(percl_file_status(find_destination(path, &to), "write", path, error));
    if (to.in_place) {
        return percl_file_status(to.exists ? 0 : ENOENT, "write", path, error);
    }
    char name[PATH_MAX];
    int file = -1;
    const int cause = create_temporary(&to, name, &file);
    if (cause == 0) {
        close(file);
        unlink(name);
    }
    return percl_file_status(cause, "write", path, error);
}

percl_status percl_file_write(const char *path, const void *bytes, size_t size,
                              percl_error *error) {
    if (!path || (!bytes && size > 0)) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "percl_file_write needs a path and bytes");
    }
    return write_file(path, (contents){.bytes = bytes, .size = size}, error);
}

percl_status percl_file_write_parts(const char *path,
                                    percl_status (*next)(void *context, const void **bytes,
                                                         size_t *size),
                                    void *context, percl_error *error) {
    if (!path || !next) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "percl_file_write_parts was given NULL");
    }
    return write_file(path, (contents){.next = next, .context = context}, error);
}
