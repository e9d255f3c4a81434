/* What a path leads to. The library and the command both compile this part of base/os/.
 *
 * Paths are UTF-8. Each function that returns an int gives 0 or a cause of failure, which is an
 * errno value or, if it is negative, a code of the system's own. */
#ifndef PERCL_OS_PATH_H
#define PERCL_OS_PATH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

typedef struct {
    char text[4096];
} percl_path;

/* One text followed by another, or an empty path if they do not fit. */
static inline percl_path percl_join_path(const char *start, const char *end) {
    percl_path path;
    const int length = snprintf(path.text, sizeof path.text, "%s%s", start, end);
    return length >= 0 && length < (int)sizeof path.text ? path : (percl_path){""};
}

/* The part of the path that follows its folders and its drive. */
const char *percl_file_name(const char *path);

typedef struct {
    bool regular, folder; /* a device or a pipe is neither */
    uint64_t size;
    uint64_t volume, number; /* together they identify the file, unless the number is 0 */
} percl_file_facts;

/* Where a write to a path would go. */
typedef struct {
    percl_path path; /* past any symbolic links */
    bool exists;
    bool in_place; /* a device, a pipe or an open descriptor, which a rename must not replace */
    percl_file_facts facts;
} percl_destination;

int percl_find_destination(const char *path, percl_destination *to);

bool percl_is_regular_file(const char *path);
/* Whether the path is a regular file or is free, and not a pipe, a device or an open descriptor. */
bool percl_is_stored(const char *path);
/* Whether both paths lead to one regular file, or would once it is created. Either may be NULL,
 * or "-" for standard input. */
bool percl_same_file(const char *first, const char *second);

/* Reads the start of a regular file: `room` bytes, or all of a shorter one. */
int percl_read_start(const char *path, char *to, size_t room);

int percl_remove_file(const char *path);

#endif
