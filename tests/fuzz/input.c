#include "input.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void require(bool condition, const percl_error *error) {
    if (!condition) {
        fprintf(stderr, "requirement failed: %s\n", error ? error->message : "");
        abort();
    }
}

const char *file_of(const uint8_t *bytes, size_t size) {
    static FILE *file;
    static char path[32];
    if (!file) {
        file = tmpfile();
        require(file != NULL, NULL);
        snprintf(path, sizeof path, "/dev/fd/%d", fileno(file));
    }
    require(pwrite(fileno(file), bytes, size, 0) == (ssize_t)size &&
                ftruncate(fileno(file), (off_t)size) == 0,
            NULL);
    return path;
}

void encode_all(const percl_encoder *encoder, const percl_data *data) {
    const percl_rows rows = {.count = percl_data_about(data)->rows};
    float *inputs = calloc(rows.count * encoder->inputs + 1, sizeof *inputs);
    float *targets = calloc(rows.count * encoder->schema.targets + 1, sizeof *targets);
    percl_error error;
    if (inputs && percl_encode_features(encoder, data, rows, inputs, &error) == PERCL_OK) {
        for (size_t i = 0; i < rows.count * encoder->inputs; i++) {
            require(isfinite(inputs[i]), NULL);
        }
    }
    if (targets) {
        percl_encode_targets(encoder, data, rows, targets, NULL, &error);
    }
    free(inputs);
    free(targets);
}
