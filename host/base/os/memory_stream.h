/* A stream whose text ends up in memory. */
#ifndef PERCL_OS_MEMORY_STREAM_H
#define PERCL_OS_MEMORY_STREAM_H

#include <stdbool.h>
#include <stdio.h>

/* It must stay at one address while it is open. */
typedef struct {
    FILE *out;
    char *text;
    size_t size;
} percl_memory_stream;

/* Each of these three fails if there is no room, or was none for any earlier write. */

bool percl_memory_open(percl_memory_stream *stream);

/* Sets `text` and `size` to all that lies before the stream's position. After a rewind, that is
 * what has been written since. They last until the next write. */
bool percl_memory_flush(percl_memory_stream *stream);

/* Gives the text as a string for the caller to free, and sets `size`. NULL is a failure. */
char *percl_memory_close(percl_memory_stream *stream);

#endif
