/* Reading whole files, and replacing files atomically. */
#ifndef PERCL_OS_FILE_H
#define PERCL_OS_FILE_H

#include "base/os/path.h"

#include <percl/file.h>
#include <stdbool.h>

/* Turns a cause into a status, with the message "cannot VERB PATH: cause; remedy". 0 gives
 * PERCL_OK. */
percl_status percl_file_status(int cause, const char *verb, const char *path, percl_error *error);

/* Whether the path leads to a regular file that is not empty. Also true if that cannot be told, as
 * in a folder that may not be searched, so that reading the file reports the cause. */
bool percl_file_exists(const char *path);

/* Whether writing to the path would replace a file that is not empty. */
bool percl_write_would_replace(const char *path);

/* Where a file of percl's belongs in the user's cache folder. Empty if the environment names none.
 */
percl_path percl_cache_path(const char *name);

/* Makes the missing folders on the way to a file, for their owner alone. */
percl_status percl_make_folders_for(const char *path, percl_error *error);

/* The caller frees the bytes. A zero byte follows them. */
percl_status percl_file_read(const char *path, unsigned char **bytes, size_t *size,
                             percl_error *error);

#endif
