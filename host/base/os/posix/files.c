/* NOLINTNEXTLINE(bugprone-reserved-identifier): F_FULLFSYNC is not in POSIX */
#define _DARWIN_C_SOURCE

#include "base/os/native.h"
#include "base/os/process.h"
#include "base/sizes.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The cause of a call's failure, or 0 if its result shows none. */
static int cause_of(ssize_t result) {
    return result < 0 ? errno : 0;
}

const char *percl_file_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static percl_file_facts facts_in(const struct stat *about) {
    return (percl_file_facts){S_ISREG(about->st_mode), S_ISDIR(about->st_mode),
                              (uint64_t)about->st_size, (uint64_t)about->st_dev, about->st_ino};
}

int percl_native_facts(const char *path, percl_file_facts *facts) {
    struct stat about = {0};
    const int cause = cause_of(stat(path, &about));
    *facts = facts_in(&about);
    return cause;
}

int percl_native_facts_of(percl_handle file, percl_file_facts *facts) {
    struct stat about = {0};
    const int cause = cause_of(fstat((int)file, &about));
    *facts = facts_in(&about);
    return cause;
}

/* realpath would refuse a link to a file that does not exist yet. */
int percl_native_follow_links(percl_path *path, bool *descriptor) {
    enum { MOST_LINKS = 40 };
    for (int links = 0; links < MOST_LINKS; links++) {
        /* /dev/stdout leads here, and may stand for a file that the shell holds open. */
        *descriptor =
            percl_starts_with(path->text, "/proc/") || percl_starts_with(path->text, "/dev/fd/");
        char target[sizeof path->text];
        const ssize_t length = *descriptor ? 0 : readlink(path->text, target, sizeof target);
        if (length <= 0) {
            return 0;
        }
        const size_t start =
            target[0] == '/' ? 0 : (size_t)(percl_file_name(path->text) - path->text);
        if (start + (size_t)length >= sizeof path->text) {
            return ENAMETOOLONG;
        }
        memcpy(path->text + start, target, (size_t)length);
        path->text[start + (size_t)length] = '\0';
    }
    return ELOOP;
}

bool percl_native_same_name(const char *first, const char *second) {
    return strcmp(first, second) == 0;
}

int percl_native_check_writable(const char *path) {
    return cause_of(faccessat(AT_FDCWD, path, W_OK, AT_EACCESS));
}

int percl_native_open(const char *path, percl_handle *file) {
    *file = path ? open(path, O_RDONLY | O_CLOEXEC) : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    return cause_of(*file);
}

int percl_native_open_in_place(const char *path, bool append, percl_handle *file) {
    *file = open(path, O_WRONLY | O_CLOEXEC | (append ? O_APPEND : 0));
    return cause_of(*file);
}

int percl_native_create(const char *path, const char *model, percl_handle *file) {
    struct stat about;
    const bool copies = model && stat(model, &about) == 0;
    *file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, copies ? 0600 : 0666);
    if (*file >= 0 && copies) {
        /* Not every user may give a file away, and not every file system has modes. */
        (void)!fchown((int)*file, about.st_uid, about.st_gid);
        (void)fchmod((int)*file, about.st_mode & 0777);
    }
    return cause_of(*file);
}

int percl_native_create_temporary(percl_path *path, percl_handle *file) {
    percl_path folder;
    const bool given = percl_environment(PERCL_TEMPORARY_VARIABLE, &folder) && folder.text[0];
    *path = percl_join_path(given ? folder.text : "/tmp", "/percl-XXXXXX");
    *file = mkstemp(path->text);
    if (*file >= 0) {
        (void)fcntl((int)*file, F_SETFD, FD_CLOEXEC);
    }
    return cause_of(*file);
}

/* Linux has these paths only while /proc is mounted. */
percl_path percl_native_path_of(percl_handle file) {
    percl_path path;
    snprintf(path.text, sizeof path.text, "/dev/fd/%d", (int)file);
    return access(path.text, R_OK) == 0 ? path : (percl_path){""};
}

int percl_native_read(percl_handle file, void *to, size_t room, size_t *count) {
    const ssize_t result = read((int)file, to, percl_min(room, PERCL_MOST_TRANSFER));
    *count = result < 0 ? 0 : (size_t)result;
    return cause_of(result);
}

int percl_native_write(percl_handle file, const void *from, size_t size, size_t *count) {
    const ssize_t result = write((int)file, from, percl_min(size, PERCL_MOST_TRANSFER));
    *count = result < 0 ? 0 : (size_t)result;
    return cause_of(result);
}

int percl_native_sync(percl_handle file) {
#ifdef F_FULLFSYNC
    /* On macOS, fsync leaves the bytes in the drive's cache. Some file systems have only fsync. */
    if (fcntl((int)file, F_FULLFSYNC) == 0) {
        return 0;
    }
#endif
    return cause_of(fsync((int)file));
}

int percl_native_close(percl_handle file) {
    return cause_of(close((int)file));
}

int percl_native_rename(const char *from, const char *to) {
    return cause_of(rename(from, to));
}

int percl_remove_file(const char *path) {
    return cause_of(unlink(path));
}

int percl_native_make_folder(const char *path) {
    return cause_of(mkdir(path, 0700));
}

void percl_native_spell_cause(int cause, char *text, size_t size) {
    (void)strerror_r(cause, text, size);
}

const char *percl_native_advice(int cause) {
    return cause == EDQUOT ? "free some space or choose another path" : NULL;
}

#ifdef __APPLE__
#define CACHES_IN_HOME "/Library/Caches/"
#else
#define CACHES_IN_HOME "/.cache/"
#endif

percl_path percl_native_cache_folder(void) {
    percl_path folder;
    /* XDG says to ignore a relative path. */
    if (percl_environment("XDG_CACHE_HOME", &folder) && folder.text[0] == '/') {
        return percl_join_path(folder.text, "/");
    }
    percl_environment("HOME", &folder);
    return percl_join_path(folder.text, folder.text[0] ? CACHES_IN_HOME : "");
}
