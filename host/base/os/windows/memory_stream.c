/* Windows has no stream in memory. A file that is marked as temporary comes close: its bytes stay
 * in the system's cache while there is room, and it is deleted however the process ends. */
#include "base/os/memory_stream.h"

#include "base/os/windows/wide.h"

#include <fcntl.h>
#include <io.h>
#include <stdlib.h>

bool percl_memory_open(percl_memory_stream *stream) {
    *stream = (percl_memory_stream){0};
    wchar_t folder[MAX_PATH + 1], name[MAX_PATH];
    if (GetTempPathW(MAX_PATH + 1, folder) == 0 || GetTempFileNameW(folder, L"pcl", 0, name) == 0) {
        return false;
    }
    const int file =
        _wopen(name, _O_RDWR | _O_BINARY | _O_TEMPORARY | _O_SHORT_LIVED | _O_NOINHERIT);
    stream->out = file < 0 ? NULL : _fdopen(file, "w+b");
    if (file < 0) {
        DeleteFileW(name);
    } else if (!stream->out) {
        _close(file);
    }
    return stream->out != NULL;
}

bool percl_memory_flush(percl_memory_stream *stream) {
    FILE *file = stream->out;
    const int64_t size = fflush(file) == 0 && !ferror(file) ? _ftelli64(file) : -1;
    char *text = size < 0 ? NULL : realloc(stream->text, (size_t)size + 1);
    if (!text) {
        return false;
    }
    text[size] = '\0';
    stream->text = text;
    stream->size = (size_t)size;
    /* C asks for a seek between reading a stream and writing to it. */
    return _fseeki64(file, 0, SEEK_SET) == 0 &&
           fread(text, 1, stream->size, file) == stream->size &&
           _fseeki64(file, size, SEEK_SET) == 0;
}

char *percl_memory_close(percl_memory_stream *stream) {
    const bool complete = percl_memory_flush(stream);
    fclose(stream->out);
    if (!complete) {
        free(stream->text);
        return NULL;
    }
    return stream->text;
}
