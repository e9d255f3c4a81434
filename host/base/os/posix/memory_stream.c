#include "base/os/memory_stream.h"

#include <stdlib.h>

bool percl_memory_open(percl_memory_stream *stream) {
    *stream = (percl_memory_stream){0};
    stream->out = open_memstream(&stream->text, &stream->size);
    return stream->out != NULL;
}

bool percl_memory_flush(percl_memory_stream *stream) {
    return fflush(stream->out) == 0 && !ferror(stream->out);
}

char *percl_memory_close(percl_memory_stream *stream) {
    const bool failed = ferror(stream->out);
    if (fclose(stream->out) != 0 || failed) {
        free(stream->text);
        return NULL;
    }
    return stream->text;
}
