#include "files.h"

#include "harness/scratch.h"
#include "serve/model/model.h"

#include <stdlib.h>

const char *file_of(const void *bytes, size_t size) {
    static char paths[4][8];
    static size_t next;
    next = (next + 1) % 4;
    enter_folder();
    snprintf(paths[next], sizeof paths[next], "%zu", next);
    FILE *file = fopen(paths[next], "wb");
    cr_assert(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
    return paths[next];
}

const char *text_file(const char *text) {
    return file_of(text, strlen(text));
}

percl_options *options_of(const char *settings) {
    percl_options *options = NULL;
    percl_error error;
    cr_assert_eq(percl_options_create(&options, &error), PERCL_OK);
    char name[32], value[256];
    for (int used = 0; sscanf(settings, " %31[^=]=%255s%n", name, value, &used) == 2;) {
        cr_assert_eq(percl_options_set(options, name, value, &error), PERCL_OK, "%s",
                     error.message);
        settings += used;
    }
    return options;
}

/* With a cause, the read must fail and name it. */
static percl_data *attempt(const percl_encoder *encoder, const char *path, const char *settings,
                           const char *cause) {
    percl_options *options = options_of(settings);
    const percl_model model = {.encoder = (percl_encoder *)encoder};
    percl_data *data = NULL;
    percl_error error = {"no error"};
    const percl_status status = encoder ? percl_data_read_for(path, options, &model, &data, &error)
                                        : percl_data_read(path, options, &data, &error);
    percl_options_free(options);
    if (cause) {
        cr_assert(status != PERCL_OK && !data && strstr(error.message, cause),
                  "expected \"%s\", got: %s", cause, error.message);
    } else {
        cr_assert_eq(status, PERCL_OK, "%s", error.message);
    }
    return data;
}

percl_data *read_path(const char *path, const char *settings) {
    return attempt(NULL, path, settings, NULL);
}

percl_data *read_text(const char *text, const char *settings) {
    return read_path(text_file(text), settings);
}

percl_data *read_for(const percl_encoder *encoder, const char *text, const char *settings) {
    return attempt(encoder, text_file(text), settings, NULL);
}

void refuse_path(const char *path, const char *settings, const char *cause) {
    attempt(NULL, path, settings, cause);
}

void refuse_text(const char *text, const char *settings, const char *cause) {
    refuse_path(text_file(text), settings, cause);
}

void refuse_for(const percl_encoder *encoder, const char *text, const char *cause) {
    attempt(encoder, text_file(text), "", cause);
}

percl_encoder *fit(const percl_data *data, percl_scale scale, size_t bins) {
    percl_encoder *encoder = NULL;
    percl_error error;
    const percl_rows rows = {.count = percl_data_about(data)->rows};
    const percl_encoding encoding = {scale, scale != PERCL_SCALE_NONE, .bins = bins, .dates = true};
    cr_assert_eq(percl_encoder_fit(data, rows, encoding, &encoder, &error), PERCL_OK);
    return encoder;
}

void expect_values(const float *actual, size_t count, const float *expected, size_t size) {
    cr_assert_eq(count, size, "%zu values, not %zu", count, size);
    for (size_t i = 0; i < count; i++) {
        const bool close = isnan(expected[i]) ? isnan(actual[i]) != 0
                                              : fabsf(actual[i] - expected[i]) <=
                                                    1e-6F * fmaxf(1, fabsf(expected[i]));
        if (!close) {
            cr_assert_fail("value %zu is %.9g, not %.9g", i, actual[i], expected[i]);
        }
    }
}

void expect_inputs(const percl_encoder *encoder, const percl_data *data, const float *expected,
                   size_t size) {
    const percl_rows rows = {.count = percl_data_about(data)->rows};
    const size_t count = rows.count * encoder->inputs;
    float *inputs = calloc(count, sizeof *inputs);
    percl_error error;
    cr_assert_eq(percl_encode_features(encoder, data, rows, inputs, &error), PERCL_OK, "%s",
                 error.message);
    expect_values(inputs, count, expected, size);
    free(inputs);
}

void expect_notice(const percl_data *data, const char *part) {
    size_t i = 0;
    while (percl_data_notice(data, i) && !strstr(percl_data_notice(data, i), part)) {
        i++;
    }
    cr_assert_not_null(percl_data_notice(data, i), "no notice has \"%s\"", part);
}
