/* Reading files that a test writes. Each helper fails the test unless the outcome is as named. */
#ifndef PERCL_TESTS_DATA_FILES_H
#define PERCL_TESTS_DATA_FILES_H

#include "data/encode/encoder.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#ifdef _WIN32
static inline char *stpcpy(char *to, const char *from) {
    const size_t length = strlen(from);
    return (char *)memcpy(to, from, length + 1) + length;
}
#endif

/* The path of a scratch file, which goes when the test ends. */
const char *file_of(const void *bytes, size_t size);
const char *text_file(const char *text);

/* From "name=value name=value". */
percl_options *options_of(const char *settings);

percl_data *read_path(const char *path, const char *settings);
percl_data *read_text(const char *text, const char *settings);
percl_data *read_for(const percl_encoder *encoder, const char *text, const char *settings);

void refuse_path(const char *path, const char *settings, const char *cause);
void refuse_text(const char *text, const char *settings, const char *cause);
void refuse_for(const percl_encoder *encoder, const char *text, const char *cause);

/* Fitted to every row. */
percl_encoder *fit(const percl_data *data, percl_scale scale, size_t bins);

/* Within a millionth, and NaN where NaN is expected. */
void expect_values(const float *actual, size_t count, const float *expected, size_t size);
void expect_inputs(const percl_encoder *encoder, const percl_data *data, const float *expected,
                   size_t size);
void expect_notice(const percl_data *data, const char *part);

#define LIST(...) (const float[]){__VA_ARGS__}, sizeof((float[]){__VA_ARGS__}) / sizeof(float)

#define EXPECT_FEATURES(data, ...)                                                                 \
    expect_values(percl_data_features(data),                                                       \
                  percl_data_about(data)->rows *percl_data_about(data)->features,                  \
                  LIST(__VA_ARGS__))
#define EXPECT_TARGETS(data, ...)                                                                  \
    expect_values(percl_data_targets(data),                                                        \
                  percl_data_about(data)->rows *percl_data_about(data)->targets,                   \
                  LIST(__VA_ARGS__))

#endif
