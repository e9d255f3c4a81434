/* The bytes of a data file or of standard input, gzipped or not, with room to look ahead. */
#ifndef PERCL_READERS_SOURCE_H
#define PERCL_READERS_SOURCE_H

#include "base/os/decoder.h"
#include "base/os/input.h"
#include "data/sheet/sheet.h"

enum {
    PERCL_MOST_LINE = 16 << 20,
    PERCL_FIRST_BYTES = 1 << 18 /* these show how a text file is written */
};

/* To read from memory, set only `path`, `bytes`, `end` and `ended`, and do not close the source. */
typedef struct {
    const char *path;   /* as messages show it */
    percl_error *error; /* takes the message of any failure; NULL in a view */
    char *bytes;
    size_t start, end, capacity;     /* bytes[start] to bytes[end] are read but not yet used */
    bool ended;                      /* the file has no more bytes after those */
    bool dropped;                    /* bytes that were used have made room for others */
    size_t line;                     /* of the last line given, from 1 */
    uint64_t blank_work, other_work; /* spent on lines with nothing in them, and on the rest */
    percl_input input;
    size_t most_bytes; /* all that the file can hold; SIZE_MAX if that is not known */

    const char *encoding; /* NULL unless `decoder` is open */
    percl_decoder *decoder;
    char *raw; /* not yet decoded */
    size_t raw_size, raw_capacity;
} percl_source;

/* `source` is zeroed but for `error`, and needs closing even after a failure. */
percl_status percl_source_open(percl_source *source, const char *path);
void percl_source_close(percl_source *source);

/* Converts all that follows to UTF-8, and drops a byte-order mark. */
percl_status percl_source_decode(percl_source *source, const char *encoding);

/* Reads ahead until `size` bytes are ready to use, or the file ends. Memory grows only as bytes
 * arrive. */
percl_status percl_source_peek(percl_source *source, size_t size);

static inline size_t percl_source_ready(const percl_source *source) {
    return source->end - source->start;
}

/* A second source over the bytes that are ready. Reading it does not move the first. */
static inline percl_source percl_source_view(const percl_source *source) {
    return (percl_source){.path = source->path,
                          .bytes = source->bytes + source->start,
                          .end = percl_source_ready(source),
                          .ended = true};
}

/* Gives all the bytes that are not yet used as a file, for another library to read. That is the
 * source's own file if it holds just those bytes, and otherwise a temporary copy. The source can
 * then only be closed, which must happen after the file is. */
percl_status percl_source_share(percl_source *source, percl_shared_file *file);

/* The next line with its ending, valid until the next call. Its length is 0 at the end. */
percl_status percl_source_line(percl_source *source, char **line, size_t *length);

/* The next line as a string, without its ending. NULL at the end. */
percl_status percl_source_string(percl_source *source, char **line);

/* Moves to the next line that has any words, and counts them. With `counts`, which are zeroed, the
 * line must be at most three whole numbers, which are stored there; any other line gives 0. */
size_t percl_source_count_words(percl_source *view, size_t *counts);

/* Cuts the next word from a string, at spaces and tabs. NULL after the last. */
char *percl_next_word(char **text);

#endif
