/* Writing a model file, and its checksum. */
#include "base/checksum.h"
#include "base/error.h"
#include "base/os/file.h"
#include "options/syntax.h"
#include "serve/model/model.h"
#include "serve/model/model_file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void write_network(const percl_model *model, percl_tensor_writer *writer) {
    const bool embeds = model->network->architecture.embedding != PERCL_EMBEDDING_NONE;
    /* A reader of format 2 would apply this threshold to the wrong class, so it must refuse. */
    const bool first_is_positive = model->info.threshold > 0 && model->info.positive == 0;
    const bool plain = !*model->info.structure;
    percl_tensor_writer_note(writer, "percl_format", !plain ? "4" : first_is_positive ? "3" : "2");
    if (!plain) {
        percl_tensor_writer_note(writer, "structure", model->info.structure);
    }
    percl_tensor_writer_note(writer, "activation", model->info.activation);
    percl_tensor_writer_note(writer, "output_activation", model->info.output_activation);
    percl_tensor_writer_note(writer, "loss", model->info.loss);
    if (embeds) {
        percl_tensor_writer_note(writer, "embedding", model->info.embedding);
    }
    char text[PERCL_QUANTILES_TEXT];
    if (model->network->operations->lookups) {
        percl_format(text, sizeof text, "%zu", model->network->operations->lookups);
        percl_tensor_writer_note(writer, "lookups", text);
    }
    if (model->info.quantiles) {
        percl_quantiles_spell(&model->network->architecture.quantiles, text);
        percl_tensor_writer_note(writer, "quantiles", text);
    }
    if (model->chose_positive) {
        percl_tensor_writer_note(writer, "positive_class", model->info.positive ? "1" : "0");
    }
    if (model->info.threshold > 0) {
        percl_format(text, sizeof text, "%.9g", model->info.threshold);
        percl_tensor_writer_note(writer, "threshold", text);
    }
}

static void write_member(const percl_model *model, size_t member, percl_tensor_writer *writer) {
    for (size_t t = 0; t < model->network->tensor_count; t++) {
        const percl_tensor *tensor = &model->network->tensors[t];
        const percl_stored_name name = percl_member_name(member, tensor->name);
        percl_stored_tensor stored = {name.text, PERCL_F32, tensor->rank,
                                      .data = percl_model_values(model, member, tensor)};
        memcpy(stored.shape, tensor->shape, sizeof tensor->shape);
        percl_tensor_writer_add(writer, stored);
    }
}

static void write_optimizer(const percl_model *model, percl_tensor_writer *writer) {
    const size_t count = model->network->parameters;
    char steps[32];
    percl_format(steps, sizeof steps, "%" PRIu64, model->steps);
    percl_tensor_writer_note(writer, "optimizer", percl_optimizer_names[model->optimizer]);
    percl_tensor_writer_note(writer, "steps", steps);
    if (model->moments) {
        percl_tensor_writer_add(
            writer,
            (percl_stored_tensor){
                PERCL_MOMENTS_TENSOR, PERCL_F32, 3, {model->members, 2, count}, model->moments});
    }
}

/* The checksum covers these keys, which are all that bear on the model. A key that is added here
 * needs a new format, since older readers would leave it out of the sum. */
static const char *const covered_keys[] = {"activation",        "embedding",    "label_type",
                                           "lookups",           "loss",         "optimizer",
                                           "output_activation", "percl_format", "positive_class",
                                           "preprocessing",     "quantiles",    "steps",
                                           "threshold"};

static uint32_t add_text(uint32_t sum, const char *text) {
    return percl_checksum(sum, text, strlen(text) + 1);
}

percl_model_checksum percl_checksum_model_file(const percl_safetensors *file) {
    uint32_t sum = 0;
    for (size_t k = 0; k < sizeof covered_keys / sizeof *covered_keys; k++) {
        const char *value = percl_safetensors_note(file, covered_keys[k]);
        sum = value ? add_text(add_text(sum, covered_keys[k]), value) : sum;
    }
    /* In a file of an earlier format, this key can only be another program's. */
    const char *format = percl_safetensors_note(file, "percl_format");
    const char *structure = percl_safetensors_note(file, "structure");
    if (format && structure && *format >= '0' + PERCL_FORMAT_STRUCTURE) {
        sum = add_text(add_text(sum, "structure"), structure);
    }
    const percl_stored_tensor *tensor = NULL;
    for (size_t t = 0; (tensor = percl_safetensors_at(file, t)); t++) {
        sum = add_text(sum, tensor->name);
        for (size_t axis = 0; axis < tensor->rank; axis++) {
            sum = percl_checksum(sum, &(uint64_t){tensor->shape[axis]}, sizeof(uint64_t));
        }
        sum = percl_checksum(sum, tensor->data, percl_stored_bytes(tensor));
    }
    percl_model_checksum spelled;
    percl_format(spelled.text, sizeof spelled.text, "%08" PRIx32, sum);
    return spelled;
}

#define BLANK_CHECKSUM "--------"

/* Fills in the checksum of a finished file. The blank is the header's first value, so no user's
 * text can be mistaken for it. */
static percl_status fill_in_checksum(char *bytes, size_t size, percl_error *error) {
    percl_safetensors *file = NULL;
    PERCL_TRY(percl_safetensors_parse(bytes, size, &file, error));
    const percl_model_checksum sum = percl_checksum_model_file(file);
    percl_safetensors_free(file);
    memcpy(strstr(bytes + sizeof(uint64_t), BLANK_CHECKSUM), sum.text, sizeof sum.text - 1);
    return PERCL_OK;
}

static percl_status serialise(const percl_model *model, bool with_optimizer, void **bytes,
                              size_t *size, percl_error *error) {
    char *preprocessing = NULL;
    PERCL_TRY(percl_encoder_to_json(model->encoder, &preprocessing, error));
    percl_tensor_writer *writer = percl_tensor_writer_create();
    percl_tensor_writer_note(writer, "checksum", BLANK_CHECKSUM);
    write_network(model, writer);
    percl_tensor_writer_note(writer, "preprocessing", preprocessing);
    free(preprocessing);
    if (model->label_type[0]) {
        percl_tensor_writer_note(writer, "label_type", model->label_type);
    }
    for (size_t member = 0; member < model->members; member++) {
        write_member(model, member, writer);
    }
    if (with_optimizer) {
        write_optimizer(model, writer);
    }
    PERCL_TRY(percl_tensor_writer_finish(writer, bytes, size, error));
    const percl_status status = fill_in_checksum(*bytes, *size, error);
    if (status != PERCL_OK) {
        free(*bytes);
        *bytes = NULL;
    }
    return status;
}

percl_status percl_model_to_bytes(const percl_model *model, void **bytes, size_t *size,
                                  percl_error *error) {
    if (!model || !bytes || !size) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "percl_model_to_bytes was given NULL");
    }
    *bytes = NULL;
    return serialise(model, true, bytes, size, error);
}

percl_status percl_model_save(const percl_model *model, const char *path, percl_error *error) {
    if (!model || !path) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "percl_model_save was given NULL");
    }
    PERCL_TRY(percl_file_check_output(path, "model", error));
    void *bytes = NULL;
    size_t size = 0;
    PERCL_TRY(serialise(model, false, &bytes, &size, error));
    const percl_status status = percl_file_write(path, bytes, size, error);
    free(bytes);
    return status;
}
