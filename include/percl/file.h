/* Writing a file as percl writes its models: a failure loses nothing. */
#ifndef PERCL_FILE_H
#define PERCL_FILE_H

#include <percl/status.h>

/* Tells whether `path` can be written, without changing it. Call it before a long run. */
PERCL_API percl_status percl_file_check(const char *path, percl_error *error);

/* The same, and also refuses to let an output replace anything but an empty file or an earlier
 * output of its kind: "model", "checkpoint", "export", "report", "predictions" or "tuning". Saving,
 * exporting and training make this check themselves. */
PERCL_API percl_status percl_file_check_output(const char *path, const char *kind,
                                               percl_error *error);

/* Replaces `path` atomically: on failure, a file that was there is unchanged. That file's
 * permissions are kept, and a symbolic link is followed. A device or a pipe is written to. */
PERCL_API percl_status percl_file_write(const char *path, const void *bytes, size_t size,
                                        percl_error *error);

/* The same for a file that is made as it is written. `next` gives the next part, which must last
 * until it is called again, and at the end one of size 0. A failure that it returns is the result.
 */
PERCL_API percl_status percl_file_write_parts(
    const char *path, percl_status (*next)(void *context, const void **bytes, size_t *size),
    void *context, percl_error *error);

#endif
