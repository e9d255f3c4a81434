/* The calls on files that each system has its own code for. Only base/os/ uses them: the rest of
 * percl has path.h, file.h and input.h, which are written once on top of these.
 *
 * Paths are UTF-8. Each function that returns an int gives 0, or a cause of failure. */
#ifndef PERCL_OS_NATIVE_H
#define PERCL_OS_NATIVE_H

#include "base/os/path.h"

#include <errno.h>
#include <stdint.h>

/* An open file. Child processes do not inherit it. */
typedef intptr_t percl_handle;

/* These two follow symbolic links. */
int percl_native_facts(const char *path, percl_file_facts *facts);
int percl_native_facts_of(percl_handle file, percl_file_facts *facts);

/* Replaces the path by the one that its symbolic links lead to. It stops, and sets `descriptor`, at
 * a path such as /dev/fd/1, which stands for a file that the process has open. */
int percl_native_follow_links(percl_path *path, bool *descriptor);

/* Whether two names in one folder are sure to mean the same file. */
bool percl_native_same_name(const char *first, const char *second);

/* Fails unless this process may change the file, which exists. */
int percl_native_check_writable(const char *path);

/* Opens a file to read it. NULL is standard input, which stays open when the handle is closed. */
int percl_native_open(const char *path, percl_handle *file);
/* Opens a device, a pipe or a descriptor to write to it. */
int percl_native_open_in_place(const char *path, bool append, percl_handle *file);
/* Creates a file that must not exist. It gets the permissions of the file `model`, or the usual
 * ones if that is NULL. */
int percl_native_create(const char *path, const char *model, percl_handle *file);

/* Creates a file with a new name in the folder for temporary files, for this user alone. */
int percl_native_create_temporary(percl_path *path, percl_handle *file);

/* The variable of the environment that names that folder. */
#ifdef _WIN32
#define PERCL_TEMPORARY_VARIABLE "TMP"
#else
#define PERCL_TEMPORARY_VARIABLE "TMPDIR"
#endif

/* A path such as /dev/fd/3, by which this process can open the file again whatever its name is.
 * Empty if the system has no such paths. */
percl_path percl_native_path_of(percl_handle file);

/* Both may move fewer bytes than they are asked to. Reading moves none at the end of the file. */
int percl_native_read(percl_handle file, void *to, size_t room, size_t *count);
int percl_native_write(percl_handle file, const void *from, size_t size, size_t *count);
/* Waits until all that was written is on the disk. */
int percl_native_sync(percl_handle file);
int percl_native_close(percl_handle file);

static inline int percl_write_all(percl_handle file, const unsigned char *bytes, size_t size) {
    for (size_t done = 0, count = 0; done < size; done += count) {
        const int cause = percl_native_write(file, bytes + done, size - done, &count);
        if (cause != 0 && cause != EINTR) {
            return cause;
        }
    }
    return 0;
}

/* Renames a file within its folder. Any file that had the new name is replaced in the same step. */
int percl_native_rename(const char *from, const char *to);
/* Makes a folder that other users cannot read, as far as the system allows. */
int percl_native_make_folder(const char *path);

/* Writes a cause in the system's words. */
void percl_native_spell_cause(int cause, char *text, size_t size);
/* What the user can do about a cause that only this system has, or NULL. */
const char *percl_native_advice(int cause);

/* The folder for the user's caches, which ends in a slash. Empty if the environment names none. */
percl_path percl_native_cache_folder(void);

/* The most bytes that one call reads or writes. macOS and Windows refuse much more. */
enum { PERCL_MOST_TRANSFER = 1 << 30 };

#endif
