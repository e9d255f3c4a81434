/* Which file an output may replace: an earlier output of its kind, and nothing else. Each kind is
 * known by how its files begin, and has begun in that way in every release. */
#include "base/error.h"
#include "base/os/file.h"
#include "base/sizes.h"
#include "base/text.h"

#include <string.h>

enum { START_BYTES = 1 << 20 }; /* the most that is read of a file */

/* A file is of a kind if it has `magic` at `offset`, and `key` anywhere after that. */
static const struct {
    const char *kind;
    size_t offset;
    const char *magic, *key;
} signatures[] = {
    /* A safetensors file has an 8-byte length, and then a JSON header. */
    {"model", 8, "{", "\"percl_format\""},
    {"checkpoint", 8, "{", "\"percl_checkpoint\""},
    /* An ONNX file has two bytes for its version, and then the name of its producer. */
    {"export", 2, "\x12\x05percl", ""},
    {"export", 0, "/* A network exported by percl.", ""},
    {"report", 0, "<!DOCTYPE html>", "<title>percl"},
    {"tuning", 0, "", "\"percl_tuning\":"},
    /* Those of --out-of-fold. With --keep they start otherwise, which only the command can tell. */
    {"predictions", 0, "row,prediction", ""},
    {"predictions", 0, "row,\"prediction", ""},
};

enum { SIGNATURES = sizeof signatures / sizeof *signatures };

/* `start` has the first bytes of the file at `path`, followed by zero bytes. */
static percl_status check_start(const char *start, const char *path, const char *kind,
                                percl_error *error) {
    const char *other = NULL;
    for (size_t i = 0; i < SIGNATURES; i++) {
        const char *text = start + signatures[i].offset, *magic = signatures[i].magic;
        if (percl_starts_with(text, magic) && strstr(text, signatures[i].key)) {
            if (strcmp(signatures[i].kind, kind) == 0) {
                return PERCL_OK;
            }
            other = other ? other : signatures[i].kind;
        }
    }
    if (other) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "the %s would replace the %s %s; name another file, or delete that "
                          "one first",
                          kind, other, path);
    }
    return PERCL_FAIL(
        error, PERCL_ERROR_ARGUMENT,
        "the %s would replace %s, which percl does not know as its own; name another file, or "
        "delete that one first",
        kind, path);
}

percl_status percl_file_check_output(const char *path, const char *kind, percl_error *error) {
    size_t k = 0;
    while (kind && k < SIGNATURES && strcmp(signatures[k].kind, kind) != 0) {
        k++;
    }
    if (!kind || k == SIGNATURES) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "percl_file_check_output needs a kind of output: model, checkpoint, "
                          "export, report, predictions or tuning");
    }
    PERCL_TRY(percl_file_check(path, error));
    if (!percl_write_would_replace(path)) {
        return PERCL_OK;
    }
    char *start = percl_allocate(START_BYTES + 1, 1);
    if (!start) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    const int cause = percl_read_start(path, start, START_BYTES);
    const percl_status status = cause == 0 ? check_start(start, path, kind, error)
                                           : percl_file_status(cause, "read", path, error);
    free(start);
    return status;
}
