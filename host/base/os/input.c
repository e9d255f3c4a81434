#include "base/os/input.h"

#include "base/error.h"
#include "base/os/file.h"
#include "base/os/native.h"
#include "base/sizes.h"

#include <string.h>
#include <zlib.h>

enum { MOST_INFLATION = 1032 /* the best ratio that deflate can reach */ };

/* zlib's gzread is not used, because it silently drops rows appended to a gzip file as text. */
struct percl_input_state {
    percl_handle file;
    bool open;
    bool piped; /* it is standard input, which may start in the middle of a file */
    bool ended; /* once set, nothing more is read, since a terminal would wait for more */
    bool gzipped;
    bool in_member;  /* a gzip file is a series of members, and one has begun but not ended */
    z_stream stream; /* its input is the unused part of `block`, also if the file is plain */
    unsigned char block[PERCL_INPUT_BLOCK];
};

/* Reads until `room` is full or the file ends. */
static percl_status read_file(const percl_input *input, unsigned char *to, size_t room,
                              size_t *count, percl_error *error) {
    for (*count = 0; !input->state->ended && *count < room;) {
        size_t got = 0;
        const int cause = percl_native_read(input->state->file, to + *count, room - *count, &got);
        PERCL_TRY(percl_file_status(cause, "read", input->name, error));
        input->state->ended = got == 0;
        *count += got;
    }
    return PERCL_OK;
}

static percl_status next_block(const percl_input *input, percl_error *error) {
    struct percl_input_state *state = input->state;
    size_t count = 0;
    PERCL_TRY(read_file(input, state->block, sizeof state->block, &count, error));
    state->stream.next_in = state->block;
    state->stream.avail_in = (unsigned)count;
    return PERCL_OK;
}

percl_status percl_input_open(percl_input *input, const char *path, percl_error *error) {
    const bool piped = strcmp(path, "-") == 0;
    struct percl_input_state *state = percl_allocate(1, sizeof *state);
    *input = (percl_input){.name = piped ? "standard input" : path, .state = state};
    if (!state) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    const int cause = percl_native_open(piped ? NULL : path, &state->file);
    PERCL_TRY(percl_file_status(cause, "open", input->name, error));
    state->open = true;
    state->piped = piped;
    percl_file_facts facts;
    const bool regular = percl_native_facts_of(state->file, &facts) == 0 && facts.regular;
    input->size = regular ? (size_t)facts.size : SIZE_MAX;
    PERCL_TRY(next_block(input, error));
    state->gzipped = memcmp(state->block, "\x1F\x8B", 2) == 0;
    return !state->gzipped || inflateInit2(&state->stream, 16 + MAX_WBITS) == Z_OK
               ? PERCL_OK
               : PERCL_OUT_OF_MEMORY(error);
}

void percl_input_close(percl_input *input) {
    if (input->state && input->state->open) {
        inflateEnd(&input->state->stream);
        percl_native_close(input->state->file);
    }
    free(input->state);
}

/* Unpacks some of the bytes that have been read, of which there is at least one. */
static percl_status unpack(const percl_input *input, percl_error *error) {
    struct percl_input_state *state = input->state;
    z_stream *stream = &state->stream;
    const unsigned char first = *stream->next_in;
    if (!state->in_member && (first == 0 || first == '\r' || first == '\n')) { /* padding */
        stream->next_in++;
        stream->avail_in--;
        return PERCL_OK;
    }
    if (!state->in_member && first != 0x1F) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "%s: something that is not compressed follows the gzip data; to append "
                          "rows, compress them too: gzip < ROWS >> FILE",
                          input->name);
    }
    const int code = inflate(stream, Z_NO_FLUSH);
    state->in_member = code != Z_STREAM_END;
    if (code == Z_OK || (code == Z_STREAM_END && inflateReset(stream) == Z_OK)) {
        return PERCL_OK;
    }
    return code == Z_MEM_ERROR
               ? PERCL_OUT_OF_MEMORY(error)
               : PERCL_FAIL(error, PERCL_ERROR_DATA,
                            "%s: the gzip data is damaged; copy the file again", input->name);
}

percl_status percl_input_read(percl_input *input, char *to, size_t room, size_t *count,
                              percl_error *error) {
    z_stream *stream = &input->state->stream;
    room = percl_min(room, PERCL_INPUT_BLOCK);
    if (!input->state->gzipped) {
        const size_t held = percl_min(room, stream->avail_in);
        memcpy(to, stream->next_in, held);
        stream->next_in += held;
        stream->avail_in -= (unsigned)held;
        PERCL_TRY(read_file(input, (unsigned char *)to + held, room - held, count, error));
        *count += held;
        return PERCL_OK;
    }
    stream->next_out = (unsigned char *)to;
    stream->avail_out = (unsigned)room;
    while (stream->avail_out > 0) {
        PERCL_TRY(stream->avail_in ? PERCL_OK : next_block(input, error));
        if (stream->avail_in == 0) {
            break;
        }
        PERCL_TRY(unpack(input, error));
    }
    *count = room - stream->avail_out;
    return *count < room && input->state->in_member
               ? PERCL_FAIL(error, PERCL_ERROR_DATA,
                            "%s: the gzip data is cut short; copy the file again", input->name)
               : PERCL_OK;
}

size_t percl_input_most_bytes(const percl_input *input) {
    return percl_times(input->size, input->state->gzipped ? MOST_INFLATION : 1);
}

bool percl_input_share(const percl_input *input, percl_shared_file *file) {
    if (input->state->piped || input->state->gzipped || input->size == SIZE_MAX) {
        return false;
    }
    file->path = percl_native_path_of(input->state->file);
    if (!file->path.text[0] && !strpbrk(input->name, "*?[~")) {
        file->path = percl_join_path(input->name, "");
    }
    return file->path.text[0] != '\0';
}
