#include "base/os/file.h"
#include "harness/decimal_comma.h"
#include "serve/model/model.h"
#include "support.h"

#include <stdio.h>
#include <stdlib.h>

TestSuite(model_file, .init = enter_folder);

#define TENSOR(name, type, shape, offsets)                                                         \
    "'" name "':{'dtype':'" type "','shape':[" shape "],'data_offsets':[" offsets "]}"
#define WEIGHT TENSOR("layers.0.weight", "F32", "2,1", "0,8")
#define LAYER WEIGHT "," TENSOR("layers.0.bias", "F32", "2", "8,16")
#define NOTES(more) "'__metadata__':{'percl_format':'1'" more "},"

/* Reads a file of 32 bytes of tensors, whose header has these entries with ' for ". */
static percl_status parse(const char *entries, const void *body, percl_model **model) {
    char file[1024] = {0};
    const uint64_t length = (uint64_t)snprintf(file + 8, sizeof file - 40, "{%s}", entries);
    for (char *quote = strchr(file + 8, '\''); quote; quote = strchr(quote, '\'')) {
        *quote = '"';
    }
    memcpy(file, &length, 8);
    memcpy(file + 8 + length, body, 32);
    return percl_model_from_bytes(file, 8 + length + 32, model, &error);
}

Test(model_file, a_damaged_file_is_refused_with_its_cause) {
    static const char *const cases[][2] = {
        {TENSOR("layers.0.weight", "F32", "0,2", "0,0"), "layer of size 0"},
        {WEIGHT "," TENSOR("layers.0.bias", "F32", "2", "4,12"), "overlap"},
        {TENSOR("layers.0.weight", "F32", "3,3", "0,36"), "passes the end of the file by 4"},
        {TENSOR("layers.0.weight", "F32", "4294967296,4294967296", "0,0"), "match its shape"},
        {TENSOR("layers.0.weight", "F32", "2,-1", "0,8"), "valid dtype, shape"},
        {TENSOR("layers.0.weight", "I32", "2,1", "0,8"), "not a matrix of floats"},
        {LAYER "," TENSOR("layers.1.weight", "F32", "1,3", "16,28"), "takes 3 inputs"},
        {WEIGHT "," TENSOR("layers.0.bias", "F32", "3", "8,20"), "should hold 2"},
        {WEIGHT "," TENSOR("layers.0.bias", "F32", "2", "24,32"), "infinite or NaN"},
        {LAYER "," TENSOR("norm.running_mean", "F32", "1", "16,20"), "norm.running_mean"},
        {LAYER "," TENSOR("members.1.layers.0.weight", "F32", "1,2", "16,24"), "members.1"},
        {LAYER "," TENSOR("head.weight", "F32", "1,2", "16,24"), "no order of layers"},
        {LAYER "," WEIGHT, "not valid JSON"},
        {"", "not a model"},
        {NOTES("") WEIGHT, "\"layers.0.bias\" is missing"},
        {NOTES(",'activation':'swirl'") LAYER, "\"swirl\" is unknown"},
        {NOTES(",'loss':'softmax','output_activation':'tanh'") LAYER, "does not go with"},
        {"'__metadata__':{'percl_format':'4','structure':'residual,gated'}," LAYER,
         "\"gated\" is unknown"},
        {"'__metadata__':{'percl_format':'5'}," LAYER, "install a newer percl"},
    };
    const float body[8] = {[7] = NAN};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        percl_model *model = NULL;
        FAILS(parse(cases[i][0], body, &model), PERCL_ERROR_DATA, cases[i][1]);
        cr_assert_null(model);
    }
    percl_model *model = NULL;
    FAILS(percl_model_load(PERCL_SOURCE_DIR "/tests/moons/moons.csv", &model, &error),
          PERCL_ERROR_DATA, "moons.csv: not a safetensors file");
}

Test(model_file, no_changed_byte_gives_another_model) {
    percl_model *model = NULL;
    OK(percl_model_create((uint32_t[]){2, 2}, 1, "tanh", "softmax", &model, &error));
    OK(percl_model_set_layer(model, 0, 0, (float[]){1, 2, 3, 4}, (float[]){5, 6}, &error));
    model->info.threshold = 0.25;
    OK(percl_model_set_positive(model, "1", &error));
    void *bytes = NULL;
    size_t size = 0;
    OK(percl_model_to_bytes(model, &bytes, &size, &error));
    percl_model_free(model);
    unsigned char *file = bytes;
    for (size_t i = 0; i < size; i++) {
        file[i] ^= 1;
        const percl_status status = percl_model_from_bytes(file, size, &model, &error);
        file[i] ^= 1;
        if (status == PERCL_OK) { /* only the name of the key "checksum" may have changed */
            const size_t key = (size_t)(strstr((char *)file + 8, "checksum") - (char *)file);
            cr_assert(i >= key && i < key + strlen("checksum"), "byte %zu went unnoticed", i);
            percl_model_free(model);
        }
    }
    file[size - 2] ^= 1;
    FAILS(percl_model_from_bytes(file, size, &model, &error), PERCL_ERROR_DATA,
          "without the metadata key \"checksum\"");
    free(bytes);
}

/* The sum is Python's zlib.crc32 of what docs/model-format.md lists. */
Test(model_file, the_checksum_ignores_the_layout_and_keys_of_others) {
    percl_model *model = NULL;
    OK(parse(LAYER ",'__metadata__':{'author':'me','percl_format':'1','checksum':'4ce1974e'}",
             (float[8]){1, 2, 3, 4}, &model));
    percl_model_free(model);
}

Test(model_file, pytorch_names_and_types_are_read_in_numeric_order) {
    const struct {
        double f64;
        uint16_t f16[2], bf16[2];
        float rest[4];
    } body = {0.25, {0xC100, 0x0001}, {0x3FC0, 0xC040}, {0}};
    percl_model *model = NULL;
    OK(parse(TENSOR("10.weight", "BF16", "1,2", "12,16") "," TENSOR(
                 "10.bias", "F64", "1", "0,8") "," TENSOR("2.weight", "F16", "2,1", "8,12"),
             &body, &model));
    cr_assert(percl_model_about(model)->bare && percl_model_about(model)->layers == 2);
    const float expected[] = {-2.5F, 0x1p-24F, 0, 0, 1.5F, -3, 0.25F};
    cr_assert_arr_eq(model->members->parameters, expected, sizeof expected);
    percl_model_free(model);
}

Test(model_file, metadata_alone_makes_a_network_of_step_units) {
    percl_model *model = NULL;
    OK(parse(NOTES(",'activation':'step','output_activation':'step'") LAYER, (float[8]){0},
             &model));
    const percl_model_info *info = percl_model_about(model);
    cr_assert(!info->bare && info->classes == 2);
    cr_assert_str_eq(info->activation, "step");
    cr_assert_str_eq(info->loss, "squared");
    percl_model_free(model);
}

enum { PARAMETERS = 17, MEMBERS = 12 };

static percl_model *ensemble(void) {
    const percl_architecture network = {
        2, {2, 3, 2}, PERCL_RELU, PERCL_TANH, .loss = PERCL_SQUARED};
    percl_model *model = NULL;
    OK(percl_model_assemble_alike(&network, NULL, MEMBERS, &model, &error));
    for (size_t m = 0; m < MEMBERS; m++) {
        percl_member *member = &model->members[m];
        member->moments = calloc((size_t)2 * PARAMETERS, sizeof(float));
        for (size_t i = 0; member->moments && i < PARAMETERS; i++) {
            member->parameters[i] = member->moments[2 * i + 1] = sinf((float)(m * PARAMETERS + i));
        }
    }
    model->optimizer = PERCL_ADAM;
    model->steps = 5000000000;
    return model;
}

Test(model_file, bytes_keep_the_optimiser_and_a_saved_file_does_not) {
    percl_model *model = ensemble();
    percl_model *copy = NULL;
    percl_model *loaded = NULL;
    void *bytes = NULL;
    size_t size = 0;
    OK(percl_model_to_bytes(model, &bytes, &size, &error));
    OK(percl_model_from_bytes(bytes, size, &copy, &error));
    OK(percl_model_save(copy, "m", &error));
    OK(percl_model_load("m", &loaded, &error));
    cr_assert(copy->steps == model->steps && copy->optimizer == PERCL_ADAM);
    cr_assert(!loaded->members->moments && loaded->steps == 0 && loaded->member_count == MEMBERS);
    for (size_t m = 0; m < MEMBERS; m++) {
        const percl_member *member = &model->members[m];
        cr_assert_arr_eq(copy->members[m].moments, member->moments, sizeof(float[2][PARAMETERS]));
        cr_assert_arr_eq(loaded->members[m].parameters, member->parameters,
                         sizeof(float[PARAMETERS]));
    }
    cr_assert(loaded->members->network->architecture.activation == PERCL_RELU &&
              loaded->members->network->architecture.output == PERCL_TANH);
    free(bytes);
    percl_model_free(loaded);
    percl_model_free(copy);
    percl_model_free(model);
}

#define FORMAT_1 PERCL_SOURCE_DIR "/tests/model/format-1.safetensors"

Test(model_file, every_cut_is_refused_and_no_changed_byte_crashes) {
    unsigned char *bytes = NULL;
    size_t size = 0;
    OK(percl_file_read(FORMAT_1, &bytes, &size, &error));
    for (size_t i = 0; i < size; i++) {
        percl_model *model = NULL;
        cr_assert_eq(percl_model_from_bytes(bytes, i, &model, &error), PERCL_ERROR_DATA);
        bytes[i] ^= 1;
        const percl_status status = percl_model_from_bytes(bytes, size, &model, &error);
        cr_assert(model ? status == PERCL_OK : status == PERCL_ERROR_DATA);
        bytes[i] ^= 1;
        percl_model_free(model);
    }
    free(bytes);
}

/* Never make this file again: it stands for the models that people have saved. */
Test(model_file, a_model_of_the_first_release_predicts_as_it_did) {
    static const char rows[] = "colour,size\nred,1.5\nblue,\nmauve,40\n";
    static const double expected[3][3] = {{0.3951609, 0.0626806, 0.5421585},
                                          {0.4078171, 0.0899754, 0.5022075},
                                          {0.2345928, 0.1934125, 0.5719947}};
    percl_device *device = open_device("device reference");
    percl_model *model = NULL;
    percl_data *data = NULL;
    float probabilities[3][3];
    OK(percl_file_write("rows.csv", rows, strlen(rows), &error));
    OK(percl_model_load(FORMAT_1, &model, &error));
    OK(percl_data_read_for("rows.csv", NULL, model, &data, &error));
    OK(percl_predict(device, model, data, NULL, probabilities[0], &error));
    for (size_t i = 0; i < 9; i++) {
        NEAR(probabilities[i / 3][i % 3], expected[i / 3][i % 3], 1e-6);
    }
    cr_assert_str_eq(percl_model_class(model, 2), "plum");
    cr_assert_str_eq(percl_model_feature(model, 1), "colour");
    percl_data_free(data);
    percl_model_free(model);
    percl_device_close(device);
}

static void write_every_format(const char *saved, const char *header) {
    percl_model *model = NULL;
    OK(percl_model_load(FORMAT_1, &model, &error));
    OK(percl_model_save(model, saved, &error));
    OK(percl_model_export(model, "c", header, &error));
    percl_model_free(model);
}

static bool are_alike(const char *first, const char *second) {
    unsigned char *a = NULL, *b = NULL;
    size_t a_size = 0, b_size = 0;
    OK(percl_file_read(first, &a, &a_size, &error));
    OK(percl_file_read(second, &b, &b_size, &error));
    const bool alike = a_size == b_size && memcmp(a, b, a_size) == 0;
    free(a);
    free(b);
    return alike;
}

Test(model_file, a_decimal_comma_locale_writes_the_same_files) {
    write_every_format("a", "m.a");
    use_decimal_comma();
    write_every_format("b", "m.b");
    cr_assert(are_alike("a", "b") && are_alike("m.a", "m.b"));
}

Test(model_file, a_network_set_by_hand_is_checked) {
    percl_model *model = NULL;
    const uint32_t widths[] = {1, 1, 0};
    const percl_status wrong = PERCL_ERROR_ARGUMENT;
    FAILS(percl_model_create(widths, 2, "tanh", "linear", &model, &error), wrong, "not 0");
    FAILS(percl_model_create(widths, 1, "swirl", "linear", &model, &error), wrong, "swirl");
    FAILS(percl_model_create(widths, 1, "tanh", "relu", &model, &error), wrong, "not an output");
    FAILS(percl_model_create(widths, 1, "tanh", "softmax", &model, &error), wrong, "logistic");
    OK(percl_model_create(widths, 1, "tanh", "linear", &model, &error));
    FAILS(percl_model_set_layer(model, 0, 1, &(float){1}, &(float){1}, &error), wrong,
          "no layer 1");
    FAILS(percl_model_set_layer(model, 0, 0, &(float){1}, &(float){NAN}, &error), wrong, "NaN");
    FAILS(percl_model_export(model, "tflite", "m", &error), wrong, "onnx or c");
    cr_assert(*percl_model_weights(model, 0, 0) == 0 && !percl_model_biases(model, 1, 0));
    percl_model_free(model);
}
