/* Writing a model file, and its checksum. */
#include "base/checksum.h"
#include "base/os/file.h"
#include "options/syntax.h"
#include "serve/model/model.h"
#include "serve/model/model_file.h"

#include <inttypes.h>

static void write_network(const percl_model *model, percl_safetensors *file) {
    const percl_architecture *architecture = &model->members->network->architecture;
    const bool embeds = architecture->embedding != PERCL_EMBEDDING_NONE;
    /* A reader of format 2 would apply this threshold to the wrong class, so it must refuse. */
    const bool first_is_positive = model->info.threshold > 0 && model->info.positive == 0;
    const bool grid = architecture->embedding == PERCL_HASH_GRID;
    const bool plain =
        !*model->info.structure && !grid && model->encoder->encoding.scale <= PERCL_SCALE_RANK;
    percl_safetensors_set_note(file, "percl_format", !plain ? "4" : first_is_positive ? "3" : "2");
    if (*model->info.structure) {
        percl_safetensors_set_note(file, "structure", model->info.structure);
    }
    percl_safetensors_set_note(file, "activation", model->info.activation);
    percl_safetensors_set_note(file, "output_activation", model->info.output_activation);
    percl_safetensors_set_note(file, "loss", model->info.loss);
    if (embeds) {
        percl_safetensors_set_note(file, "embedding", model->info.embedding);
    }
    char text[PERCL_QUANTILES_TEXT];
    if (grid) {
        percl_format(text, sizeof text, "%u,%u,%u,%u", architecture->numbers,
                     architecture->grid.levels, architecture->grid.size,
                     architecture->grid.resolution);
        percl_safetensors_set_note(file, "grid", text);
    }
    if (model->members->network->operations->lookups) {
        percl_format(text, sizeof text, "%zu", model->members->network->operations->lookups);
        percl_safetensors_set_note(file, "lookups", text);
    }
    if (model->info.quantiles) {
        percl_quantiles_spell(&architecture->quantiles, text);
        percl_safetensors_set_note(file, "quantiles", text);
    }
    if (model->chose_positive) {
        percl_safetensors_set_note(file, "positive_class", model->info.positive ? "1" : "0");
    }
    if (model->info.threshold > 0) {
        percl_format(text, sizeof text, "%.9g", model->info.threshold);
        percl_safetensors_set_note(file, "threshold", text);
    }
}

static void write_member(const percl_model *model, size_t member, percl_safetensors *file) {
    for (size_t t = 0; t < model->members->network->tensor_count; t++) {
        const percl_tensor *tensor = &model->members->network->tensors[t];
        const percl_stored_name name = percl_member_name(member, tensor->name);
        percl_stored_tensor stored = {name.text, PERCL_F32, tensor->rank,
                                      .data = percl_model_values(model, member, tensor)};
        memcpy(stored.shape, tensor->shape, sizeof tensor->shape);
        percl_safetensors_add(file, stored);
    }
}

static void write_optimizer(const percl_model *model, percl_safetensors *file) {
    const size_t count = model->members->network->parameters;
    char steps[32];
    percl_format(steps, sizeof steps, "%" PRIu64, model->steps);
    percl_safetensors_set_note(file, "optimizer", percl_optimizer_names[model->optimizer]);
    percl_safetensors_set_note(file, "steps", steps);
    if (!model->members->moments) {
        return;
    }
    const percl_stored_tensor moments = {PERCL_MOMENTS_TENSOR, PERCL_F32, 3,
                                         .shape = {model->member_count, 2, count}};
    float *next = percl_safetensors_add(file, moments);
    for (size_t m = 0; next && m < model->member_count; m++, next += 2 * count) {
        memcpy(next, model->members[m].moments, 2 * count * sizeof *next);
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

static uint32_t add_notes(uint32_t sum, const percl_safetensors *file, const char *const *keys,
                          size_t count) {
    for (size_t k = 0; k < count; k++) {
        const char *value = percl_safetensors_note(file, keys[k]);
        sum = value ? add_text(add_text(sum, keys[k]), value) : sum;
    }
    return sum;
}

percl_model_checksum percl_checksum_model_file(const percl_safetensors *file) {
    uint32_t sum = add_notes(0, file, covered_keys, sizeof covered_keys / sizeof *covered_keys);
    /* In a file of an earlier format, these keys can only be another program's. */
    static const char *const later_keys[] = {"structure", "grid"};
    const char *format = percl_safetensors_note(file, "percl_format");
    if (format && *format >= '0' + PERCL_FORMAT_STRUCTURE) {
        sum = add_notes(sum, file, later_keys, sizeof later_keys / sizeof *later_keys);
    }
    for (size_t t = 0; t < file->count; t++) {
        const percl_stored_tensor *tensor = &file->tensors[t];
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

static percl_status serialise(const percl_model *model, bool with_optimizer, void **bytes,
                              size_t *size, percl_error *error) {
    char *preprocessing = NULL;
    PERCL_TRY(percl_encoder_to_json(model->encoder, &preprocessing, error));
    PERCL_CLEARED_BY(percl_safetensors_clear) percl_safetensors file = {0};
    percl_safetensors_set_note(&file, "checksum", ""); /* so that it is the first key */
    write_network(model, &file);
    percl_safetensors_set_note(&file, "preprocessing", preprocessing);
    free(preprocessing);
    if (model->label_type[0]) {
        percl_safetensors_set_note(&file, "label_type", model->label_type);
    }
    for (size_t member = 0; member < model->member_count; member++) {
        write_member(model, member, &file);
    }
    if (with_optimizer) {
        write_optimizer(model, &file);
    }
    percl_safetensors_sort(&file);
    percl_safetensors_set_note(&file, "checksum", percl_checksum_model_file(&file).text);
    return percl_safetensors_to_bytes(&file, bytes, size, error);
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
