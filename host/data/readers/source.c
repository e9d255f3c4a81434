#include "data/readers/source.h"

#include "base/error.h"
#include "base/sizes.h"
#include "data/table/names.h"

#include <string.h>

enum { BLOCK = PERCL_INPUT_BLOCK, MOST_BLANK_WORK = 1 << 27 };

/* Common formats that percl does not read would otherwise get a puzzling message. */
static percl_status refuse_other_formats(const percl_source *source) {
    static const struct {
        const char *magic, *advice;
        size_t offset;
        bool piped; /* `advice` is a program that unpacks it */
    } kinds[] = {
        {"PK\3\4", "a zip archive, a workbook or NPZ; unpack it, or save it as CSV or NPY", 0,
         false},
        {"\xD0\xCF\x11\xE0", "an Excel workbook; save it as CSV", 0, false},
        {"1AY&SY", "bzip2", 4, true},
        {"\xFD\x37zXZ", "xz", 0, true},
        {"\x28\xB5\x2F\xFD", "zstd", 0, true},
        {"\x04\x22\x4D\x18", "lz4", 0, true},
    };
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        const size_t size = strlen(kinds[i].magic);
        const char *advice = kinds[i].advice;
        if (source->end < kinds[i].offset + size ||
            memcmp(source->bytes + kinds[i].offset, kinds[i].magic, size) != 0) {
            continue;
        }
        return kinds[i].piped ? PERCL_BAD_FILE(source,
                                               "this is compressed with %s; pipe it in, with - as "
                                               "the file: %s -dc FILE | percl train -",
                                               advice, advice)
                              : PERCL_BAD_FILE(source, "this is %s", advice);
    }
    return PERCL_OK;
}

percl_status percl_source_open(percl_source *source, const char *path) {
    PERCL_TRY(percl_input_open(&source->input, path, source->error));
    source->path = source->input.name;
    PERCL_TRY(percl_source_peek(source, BLOCK));
    source->most_bytes = percl_input_most_bytes(&source->input);
    return refuse_other_formats(source);
}

void percl_source_close(percl_source *source) {
    percl_input_close(&source->input);
    percl_decoder_close(source->decoder);
    free(source->raw);
    free(source->bytes);
}

static percl_status decode_block(percl_source *source, size_t *count) {
    size_t got = 0;
    if (source->raw_size < BLOCK / 2) {
        PERCL_TRY(percl_input_read(&source->input, source->raw + source->raw_size,
                                   source->raw_capacity - source->raw_size, &got, source->error));
    }
    source->raw_size += got;
    char *from = source->raw, *to = source->bytes + source->end;
    size_t room = BLOCK;
    const size_t before = source->raw_size;
    percl_decoder_convert(source->decoder, &from, &source->raw_size, &to, &room);
    if (before > 0 && source->raw_size == before) {
        return PERCL_BAD_FILE(source, "the text is not %s; check --encoding", source->encoding);
    }
    memmove(source->raw, from, source->raw_size);
    source->end += BLOCK - room;
    *count = before;
    return PERCL_OK;
}

percl_status percl_source_peek(percl_source *source, size_t size) {
    while (percl_source_ready(source) < size && !source->ended) {
        if (source->start > 0) {
            memmove(source->bytes, source->bytes + source->start, percl_source_ready(source));
            source->end -= source->start;
            source->dropped = true;
            source->start = 0;
        }
        /* One byte is kept for a terminator. */
        if (!PERCL_RESERVE(source->bytes, source->capacity, source->end + BLOCK + 1)) {
            return PERCL_OUT_OF_MEMORY(source->error);
        }
        size_t count = 0;
        if (source->encoding) {
            PERCL_TRY(decode_block(source, &count));
        } else {
            PERCL_TRY(percl_input_read(&source->input, source->bytes + source->end, BLOCK, &count,
                                       source->error));
            source->end += count;
        }
        source->ended = count == 0;
    }
    return PERCL_OK;
}

percl_status percl_source_decode(percl_source *source, const char *encoding) {
    if (!percl_same_letters(encoding, "utf-8")) {
        PERCL_TRY(percl_decoder_open(encoding, &source->decoder, source->error));
        source->encoding = encoding;
        source->raw = source->bytes;
        source->raw_size = source->end;
        source->raw_capacity = source->capacity;
        source->bytes = NULL;
        source->start = source->end = source->capacity = 0;
        source->ended = false;
    }
    PERCL_TRY(percl_source_peek(source, BLOCK));
    if (source->end >= 3 && memcmp(source->bytes, "\xEF\xBB\xBF", 3) == 0) {
        source->start = 3;
    }
    return PERCL_OK;
}

percl_status percl_source_share(percl_source *source, percl_shared_file *file) {
    const bool untouched = !source->encoding && !source->dropped && source->start == 0;
    if (untouched && percl_input_share(&source->input, file)) {
        return PERCL_OK;
    }
    PERCL_TRY(percl_shared_file_create(file, source->error));
    while (percl_source_ready(source) > 0) {
        PERCL_TRY(percl_shared_file_append(file, source->bytes + source->start,
                                           percl_source_ready(source), source->error));
        source->start = source->end;
        PERCL_TRY(percl_source_peek(source, BLOCK));
    }
    return PERCL_OK;
}

/* The position of the first CR or LF from `from` on, or `size`. It searches 256 bytes at a time, so
 * that a file without LFs is not scanned to its end for every line. */
static size_t find_ending(const char *bytes, size_t from, size_t size) {
    for (; from < size; from += 256) {
        const size_t step = percl_min(256, size - from);
        const char *feed = memchr(bytes + from, '\n', step);
        const char *ret = memchr(bytes + from, '\r', feed ? (size_t)(feed - bytes) - from : step);
        if (ret || feed) {
            return (size_t)((ret ? ret : feed) - bytes);
        }
    }
    return size;
}

/* A small gzip file can hold billions of lines with nothing in them. Each line counts for its
 * length and the work of any line. A spreadsheet's million empty rows stay within the limit. */
static bool is_mostly_blank(percl_source *source, const char *line, size_t length) {
    size_t blank = 0;
    while (blank < length && (line[blank] <= ',' || line[blank] == ';' || line[blank] == '|') &&
           line[blank] > 0) {
        blank++;
    }
    *(blank == length || *line == '#' ? &source->blank_work : &source->other_work) += length + 32;
    return source->blank_work > MOST_BLANK_WORK + 8 * source->other_work;
}

percl_status percl_source_line(percl_source *source, char **line, size_t *length) {
    size_t at = 0;
    for (;;) {
        const size_t ready = percl_source_ready(source);
        at = find_ending(source->bytes + source->start, at, ready);
        if (at > PERCL_MOST_LINE) {
            return PERCL_BAD_LINE(
                source, source->line + 1,
                "the line is longer than the limit of %d MiB; check that this is a table",
                PERCL_MOST_LINE >> 20);
        }
        if (at + 1 < ready || source->ended) { /* the byte after a CR may be its LF */
            break;
        }
        PERCL_TRY(percl_source_peek(source, ready + 1));
    }
    const size_t ready = percl_source_ready(source);
    *line = source->bytes + source->start;
    *length = percl_min(at + 1, ready);
    if (*length < ready && (*line)[at] == '\r' && (*line)[at + 1] == '\n') {
        ++*length;
    }
    source->start += *length;
    source->line += *length > 0;
    if (memchr(*line, '\0', *length)) {
        return PERCL_BAD_LINE(source, source->line,
                              "this is not UTF-8 text. For UTF-16, give --encoding utf-16; other "
                              "formats that percl reads are IDX, NPY and Parquet");
    }
    if (is_mostly_blank(source, *line, *length)) {
        return PERCL_BAD_LINE(
            source, source->line,
            "nearly all lines so far are blank or comments, more than any table has; remove them");
    }
    return PERCL_OK;
}

percl_status percl_source_string(percl_source *source, char **line) {
    size_t length = 0;
    PERCL_TRY(percl_source_line(source, line, &length));
    if (length == 0) {
        *line = NULL;
    } else {
        (*line)[find_ending(*line, 0, length)] = '\0';
    }
    return PERCL_OK;
}

static bool is_space(char c) {
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

size_t percl_source_count_words(percl_source *view, size_t *counts) {
    size_t words = 0, length = 0;
    char *line = NULL;
    while (words == 0 && percl_source_line(view, &line, &length) == PERCL_OK && length > 0) {
        for (size_t i = 0; i < length; i++) {
            if (is_space(line[i])) {
                continue;
            }
            words += i == 0 || is_space(line[i - 1]);
            if (counts && (words > 3 || line[i] < '0' || line[i] > '9')) {
                return 0;
            }
            if (counts) {
                counts[words - 1] =
                    percl_plus(percl_times(counts[words - 1], 10), (size_t)(line[i] - '0'));
            }
        }
    }
    return words;
}

char *percl_next_word(char **text) {
    char *word = *text + strspn(*text, " \t");
    char *end = word + strcspn(word, " \t");
    *text = *end ? end + 1 : end;
    *end = '\0';
    return *word ? word : NULL;
}
