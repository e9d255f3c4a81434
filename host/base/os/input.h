/* Reading a file or standard input from start to end, gzipped or not. */
#ifndef PERCL_OS_INPUT_H
#define PERCL_OS_INPUT_H

#include "base/os/shared_file.h"

#include <percl/status.h>

enum { PERCL_INPUT_BLOCK = 1 << 16 };

typedef struct {
    const char *name; /* as messages show it */
    struct percl_input_state *state;
    size_t size; /* on disk; SIZE_MAX for a pipe or a device */
} percl_input;

/* "-" is standard input. `path` must outlive the input, which needs closing even after a failure.
 */
percl_status percl_input_open(percl_input *input, const char *path, percl_error *error);
/* Also takes a zeroed input. */
void percl_input_close(percl_input *input);

/* Reads at most `room` bytes, and at most PERCL_INPUT_BLOCK. `count` is 0 at the end. */
percl_status percl_input_read(percl_input *input, char *to, size_t room, size_t *count,
                              percl_error *error);

/* The most that the whole input can hold once unpacked, or SIZE_MAX if that is not known. */
size_t percl_input_most_bytes(const percl_input *input);

/* Gives a path to the input's own file, which lasts while the input is open. False if the file is
 * gzipped or can be read only once, or if a library could take its only path for a pattern. */
bool percl_input_share(const percl_input *input, percl_shared_file *file);

#endif
