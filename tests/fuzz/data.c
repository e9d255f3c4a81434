/* Reads the input as FORMAT, fits an encoder to it, and reads it again for that encoder. The
 * input's length picks the options, so that a seed is an ordinary file. */
#include "input.h"
#include "serve/model/model.h"

#include <stdlib.h>

static percl_options *choose_options(size_t size) {
    static const char *const extras[][2] = {
        {"task", "regression"}, {"task", "classification"}, {"task", "multilabel"},
        {"target", "1,2"},      {"categorical", "1"},       {"weight-column", "2"},
        {"ignore", "1"},        {"encoding", "utf-16"},     {"encoding", "windows-1252"},
        {"header", "yes"},      {"decimal", "comma"},       {"missing", "0"},
        {"format", "auto"},     {"skip-rows", "1"},         {"target", "1"},
    };
    const size_t count = sizeof extras / sizeof *extras, choice = size % (2 * count + 1);
    percl_options *options = NULL;
    percl_error error;
    require(percl_options_create(&options, &error) == PERCL_OK &&
                percl_options_set(options, "format", FORMAT, &error) == PERCL_OK &&
                (choice >= count || percl_options_set(options, extras[choice][0], extras[choice][1],
                                                      &error) == PERCL_OK),
            &error);
    return options;
}

static void read_in_parts(const char *path, const percl_options *options, percl_encoder *encoder) {
    const percl_model model = {.encoder = encoder};
    percl_reader *reader = NULL;
    percl_data *part = NULL;
    percl_error error;
    if (percl_reader_open(path, options, &model, &reader, &error) == PERCL_OK) {
        while (percl_reader_next(reader, 7, &part, &error) == PERCL_OK && part) {
            encode_all(encoder, part);
            percl_data_free(part);
        }
    }
    percl_reader_close(reader);
}

static percl_encoder *fit_and_reload(const percl_data *data, size_t size) {
    const percl_encoding encoding = {(percl_scale)(size % 4), true, .bins = size % 5,
                                     .dates = true};
    const percl_rows rows = {.count = (percl_data_about(data)->rows + 1) / 2};
    percl_encoder *fitted = NULL, *loaded = NULL;
    char *json = NULL;
    percl_error error;
    require(percl_encoder_fit(data, rows, encoding, &fitted, &error) == PERCL_OK &&
                percl_encoder_to_json(fitted, &json, &error) == PERCL_OK &&
                percl_encoder_from_json(json, &loaded, &error) == PERCL_OK,
            &error);
    free(json);
    percl_encoder_free(fitted);
    return loaded;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    const char *path = file_of(bytes, size);
    percl_options *options = choose_options(size);
    percl_data *data = NULL;
    percl_error error;
    if (percl_data_read(path, options, &data, &error) == PERCL_ERROR_ARGUMENT) {
        /* An array that lacks labels can be its own. */
        percl_options_set(options, "labels", path, &error);
        percl_data_read(path, options, &data, &error);
    }
    if (data && percl_data_about(data)->columns < 200 && percl_data_about(data)->features < 200) {
        percl_encoder *encoder = fit_and_reload(data, size);
        encode_all(encoder, data);
        read_in_parts(path, options, encoder);
        percl_encoder_free(encoder);
    }
    percl_data_free(data);
    percl_options_free(options);
    return 0;
}
