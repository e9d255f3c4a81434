/* Which file an output may replace: an earlier output of its kind, and nothing else. Each kind is
 * known by how its files begin, and has begun in that way in every release. */
#include "base/error.h"
#include "base/os/file.h"
#include "base/sizes.h"

#include <stdlib.h>
#include <string.h>

/* The most that is read of a file. Each function below gets that text, padded with zero bytes. */
enum { START_BYTES = 1 << 20 };

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* A safetensors file has an 8-byte length, and then a JSON header. */
static bool has_metadata(const char *start, const char *key) {
    return start[8] == '{' && strstr(start + 8, key);
}

static bool is_model(const char *start) {
    return has_metadata(start, "\"percl_format\"");
}

static bool is_checkpoint(const char *start) {
    return has_metadata(start, "\"percl_checkpoint\"");
}

/* An ONNX file starts with two fields: a version in one byte, and the name of its producer. */
static bool is_export(const char *start) {
    return (start[0] == '\x08' && starts_with(start + 2, "\x12\x05percl")) ||
           starts_with(start, "/* A network exported by percl.");
}

static bool is_report(const char *start) {
    return starts_with(start, "<!DOCTYPE html>") && strstr(start, "<title>percl");
}

static bool is_tuning(const char *start) {
    return strstr(start, "\"percl_tuning\":") != NULL;
}

/* Those of --out-of-fold. With --keep they start otherwise, which only the command can tell. */
static bool is_predictions(const char *start) {
    return starts_with(start, "row,prediction") || starts_with(start, "row,\"prediction");
}

static const struct {
    const char *name;
    bool (*recognises)(const char *start);
} kinds[] = {
    {"model", is_model},   {"checkpoint", is_checkpoint}, {"export", is_export},
    {"report", is_report}, {"tuning", is_tuning},         {"predictions", is_predictions},
};

enum { KINDS = sizeof kinds / sizeof *kinds };

static percl_status refuse(const char *path, const char *kind, const char *start,
                           percl_error *error) {
    for (size_t k = 0; k < KINDS; k++) {
        if (kinds[k].recognises(start)) {
            return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                              "the %s would replace the %s %s; name another file, or delete that "
                              "one first",
                              kind, kinds[k].name, path);
        }
    }
    return PERCL_FAIL(
        error, PERCL_ERROR_ARGUMENT,
        "the %s would replace %s, which percl does not know as its own; name another file, or "
        "delete that one first",
        kind, path);
}

percl_status percl_file_check_output(const char *path, const char *kind, percl_error *error) {
    size_t k = 0;
    while (kind && k < KINDS && strcmp(kinds[k].name, kind) != 0) {
        k++;
    }
    if (!kind || k == KINDS) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "percl_file_check_output needs a kind of output: model, checkpoint, "
                          "export, report, predictions or tuning");
    }
    PERCL_TRY(percl_file_check(path, error));
    if (!percl_write_would_replace(path)) {
        return PERCL_OK;
    }
    char *start = percl_allocate(START_BYTES + 1, 1);
    percl_status status =
        start ? percl_file_read_start(path, start, START_BYTES, error) : PERCL_OUT_OF_MEMORY(error);
    if (status == PERCL_OK && !kinds[k].recognises(start)) {
        status = refuse(path, kind, start, error);
    }
    free(start);
    return status;
}
