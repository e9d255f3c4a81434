/* Models with an embedding: their files, and what the API says of them. */
#include "base/os/file.h"
#include "serve/model/model.h"
#include "serve/model/model_file.h"
#include "support.h"

#include <stdlib.h>

TestSuite(embedding, .init = enter_folder);

/* Never make this file again: it stands for the models that people have saved. It is an ensemble
 * of 2 on the columns x (with missing cells), kind (2 categories) and size. */
#define FORMAT_2 PERCL_SOURCE_DIR "/tests/model/format-2.safetensors"

static percl_data *read_rows(const percl_model *model) {
    static const char rows[] = "kind,size,x\na,15,1\nb,,\nc,70,-2\n";
    percl_data *data = NULL;
    OK(percl_file_write("rows.csv", rows, strlen(rows), &error));
    OK(percl_data_read_for("rows.csv", NULL, model, &data, &error));
    return data;
}

static percl_model_checksum checksum_of(const char *path) {
    unsigned char *bytes = NULL;
    size_t size = 0;
    percl_safetensors file = {0};
    OK(percl_file_read(path, &bytes, &size, &error));
    OK(percl_safetensors_parse(bytes, size, &file, &error));
    const percl_model_checksum sum = percl_checksum_model_file(&file);
    percl_safetensors_clear(&file);
    free(bytes);
    return sum;
}

Test(embedding, a_saved_model_predicts_as_it_did_and_saves_to_the_same_content) {
    static const double expected[3][3] = {{0.5071858, 0.1327510, 0.3600633},
                                          {0.2233702, 0.2780238, 0.4986059},
                                          {0.2028716, 0.5842441, 0.2128843}};
    percl_device *device = open_device("device reference");
    percl_model *model = NULL;
    float probabilities[3][3];
    OK(percl_model_load(FORMAT_2, &model, &error));
    percl_data *data = read_rows(model);
    OK(percl_predict(device, model, data, NULL, probabilities[0], &error));
    for (size_t i = 0; i < 9; i++) {
        NEAR(probabilities[i / 3][i % 3], expected[i / 3][i % 3], 1e-6);
    }
    OK(percl_model_save(model, "again", &error));
    cr_assert_str_eq(checksum_of("again").text, checksum_of(FORMAT_2).text);
    percl_data_free(data);
    percl_model_free(model);
    percl_device_close(device);
}

Test(embedding, the_api_counts_only_the_dense_layers) {
    percl_device *device = open_device("device reference");
    percl_model *model = NULL;
    OK(percl_model_load(FORMAT_2, &model, &error));
    const percl_model_info *info = percl_model_about(model);
    cr_assert_str_eq(info->embedding, "periodic");
    cr_assert(info->layers == 2 && info->widths[0] == 2 * 3 + 5 && info->widths[1] == 3);

    /* The last input of the first dense layer marks the category b. */
    const float weights[3][11] = {[2][10] = 1}, biases[] = {0.5F, -1, 0};
    OK(percl_model_set_layer(model, 0, 0, weights[0], biases, &error));
    cr_assert_arr_eq(percl_model_weights(model, 0, 0), weights, sizeof weights);
    cr_assert_arr_eq(percl_model_biases(model, 0, 0), biases, sizeof biases);
    percl_data *data = read_rows(model);
    float hidden[3][3];
    OK(percl_embed(device, model, data, 1, hidden[0], &error));
    NEAR(hidden[2][0], tanh(0.5), 1e-6);
    NEAR(hidden[0][2], 0, 1e-6);
    NEAR(hidden[1][2], tanh(1), 1e-6);
    FAILS(percl_embed(device, model, data, 2, hidden[0], &error), PERCL_ERROR_ARGUMENT, "1 to 1");
    percl_data_free(data);
    percl_model_free(model);
    percl_device_close(device);
}

static void replace_in_header(char *bytes, const char *old, const char *new) {
    char *at = strstr(bytes + 8, old);
    cr_assert(at && strlen(old) == strlen(new), "%s", old);
    memcpy(at, new, strlen(new)); /* NOLINT(bugprone-not-null-terminated-result) */
}

/* Reads the saved model with the first `old` in its header replaced. */
static percl_status read_changed(const char *old, const char *new, percl_model **model) {
    unsigned char *bytes = NULL;
    size_t size = 0;
    OK(percl_file_read(FORMAT_2, &bytes, &size, &error));
    replace_in_header((char *)bytes, old, new);
    const percl_status status = percl_model_from_bytes(bytes, size, model, &error);
    free(bytes);
    return status;
}

Test(embedding, an_inconsistent_file_is_refused_with_its_cause) {
    static const char *const cases[][3] = {
        {"format\":\"2", "format\":\"1", "needs the metadata percl_format \"2\""},
        {"\"embedding\"", "\"embeddinG\"", "needs the metadata"},
        {"periodic", "sinusoid", "\"sinusoid\" is unknown"},
        {"embedding.frequency", "embedding.frequencY", "\"embedding.frequency\" is missing"},
        {"1.embedding.phase", "1.embedding.phasE", "\"members.1.embedding.phase\" is missing"},
        {"[2,16]", "[32  ]", "a row for each number"},
        {"[2,16]", "[4,8 ]", "takes 11 inputs, but an embedding of 4 numbers"},
        {"[2,16]", "[1,32]", "should have the shape [1, 16]"},
        {"[2,3,16]", "[2,16,3]", "\"embedding.weight\" should have the shape [2, 3, 16]"},
        {"numbers_first", "numbers_firsT", "lacks \"numbers_first\""},
        {"\"preprocessing\"", "\"preprocessinG\"", "2 numbers, but the preprocessing gives 5"},
        {"indicator", "indicatoR", "do not match the network's inputs"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        percl_model *model = NULL;
        FAILS(read_changed(cases[i][0], cases[i][1], &model), PERCL_ERROR_DATA, cases[i][2]);
        cr_assert_null(model);
    }
}

/* A reader of format 1 would give such a network its inputs in another order. */
Test(embedding, numbers_come_first_only_for_an_embedding_or_in_a_blend) {
    percl_model *embedded = NULL, *plain = NULL, *copy = NULL;
    OK(percl_model_load(FORMAT_2, &embedded, &error));
    percl_architecture architecture = embedded->members->network->architecture;
    architecture.embedding = PERCL_EMBEDDING_NONE;
    architecture.numbers = 0;
    OK(percl_model_assemble_alike(&architecture, embedded->encoder, 1, &plain, &error));
    void *bytes = NULL;
    size_t size = 0;
    OK(percl_model_to_bytes(plain, &bytes, &size, &error));
    OK(percl_model_from_bytes(bytes, size, &copy, &error));
    percl_model_free(copy);
    replace_in_header(bytes, "format\":\"4", "format\":\"2");
    FAILS(percl_model_from_bytes(bytes, size, &copy, &error), PERCL_ERROR_DATA,
          "has \"numbers_first\"");
    free(bytes);
    percl_model_free(plain);
    percl_model_free(embedded);
}

/* A small network with the embedding, as the bytes of its file. */
static char *bytes_with(percl_embedding embedding, size_t *size) {
    const percl_architecture architecture = {2,
                                             {2, 5, 1},
                                             PERCL_SINE,
                                             PERCL_LINEAR,
                                             PERCL_SQUARED,
                                             embedding,
                                             .numbers = embedding == PERCL_HASH_GRID ? 2 : 0,
                                             .grid = {10, 1024, 1000000},
                                             .fourier = {6, 1}};
    percl_model *model = NULL, *copy = NULL;
    void *bytes = NULL;
    OK(percl_model_assemble_alike(&architecture, NULL, 1, &model, &error));
    percl_initialise(model->members->network, 1, model->members->parameters);
    OK(percl_model_to_bytes(model, &bytes, size, &error));
    OK(percl_model_from_bytes(bytes, *size, &copy, &error));
    cr_assert_arr_eq(copy->members->network->levels, model->members->network->levels,
                     sizeof model->members->network->levels);
    cr_assert_eq(copy->members->network->parameters, model->members->network->parameters);
    cr_assert_arr_eq(copy->members->parameters, model->members->parameters,
                     model->members->network->parameters * sizeof(float));
    cr_assert_str_eq(copy->info.embedding, embedding == PERCL_HASH_GRID ? "grid" : "fourier");
    cr_assert_eq(copy->info.widths[0], embedding == PERCL_HASH_GRID ? 20 : 6);
    percl_model_free(model);
    percl_model_free(copy);
    return bytes;
}

Test(embedding, a_damaged_grid_or_fourier_file_is_refused_with_its_cause) {
    static const char *const cases[][3] = {
        {"format\":\"4", "format\":\"3", "a grid needs the metadata"},
        {"\"grid\":", "\"griD\":", "a grid needs the metadata"},
        {"2,10,1024,", "5,10,1024,", "a grid needs the metadata"},
        {"2,10,1024,", "0,10,1024,", "a grid needs the metadata"},
        {"2,10,1024,", "2,33,1024,", "a grid needs the metadata"},
        {"2,10,1024,", "2,10,1000,", "a grid needs the metadata"},
        {"2,10,1024,", "2,10,0004,", "a grid needs the metadata"},
        {"2,10,1024,", "2,-1,1024,", "a grid needs the metadata"},
        {",1000000", ",9000000", "a grid needs the metadata"},
        {",1000000", ",100,000", "a grid needs the metadata"},
        {"2,10,1024,", "2,11,1024,", "gives at least 22"},
        {"2,10,1024,", "2,10,0512,", "\"grid.table\" should hold"},
        {"1024,1000000", "16777216,999", "more than the file holds"},
        {",1000000", ",1000001", "its checksum is wrong"},
        {"grid.table", "grid.tablE", "\"grid.table\" is missing"},
        {"fourier.weight", "fourier.weighT", "a row for each Fourier feature"},
        {"[6,2]", "[4,3]", "\"fourier.bias\" should hold 4"},
        {"[6,2]", "[12 ]", "a row for each Fourier feature"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const bool fourier = strstr(cases[i][2], "ourier");
        size_t size = 0;
        char *bytes = bytes_with(fourier ? PERCL_FOURIER : PERCL_HASH_GRID, &size);
        replace_in_header(bytes, cases[i][0], cases[i][1]);
        percl_model *model = NULL;
        FAILS(percl_model_from_bytes(bytes, size, &model, &error), PERCL_ERROR_DATA, cases[i][2]);
        free(bytes);
    }
}
