/* Reading a model file: its preprocessing, its tensors' values and its optimiser's state. */
#include "base/error.h"
#include "base/os/file.h"
#include "base/sizes.h"
#include "serve/model/model.h"
#include "serve/model/stored_network.h"

#include <string.h>

static bool targets_fit(percl_encoder_shape shape, const percl_network *network) {
    const size_t outputs = network->outputs;
    switch (shape.task) {
    case PERCL_TASK_CLASSIFICATION:
        return (outputs == 1 ? shape.classes == 2 : shape.classes == outputs) &&
               percl_losses[network->architecture.loss].classification;
    case PERCL_TASK_MULTILABEL:
        return shape.targets == outputs && percl_losses[network->architecture.loss].multilabel;
    case PERCL_TASK_REGRESSION:
        return shape.targets == (network->architecture.quantiles.count ? 1 : outputs) &&
               percl_losses[network->architecture.loss].regression;
    default:
        return false;
    }
}

static percl_status check_preprocessing(const percl_model *model, percl_error *error) {
    const percl_encoder_shape shape = percl_encoder_about(model->encoder);
    const percl_architecture *stored = &model->network->architecture;
    const size_t embedded = stored->numbers;
    const bool embeds = stored->numbers + stored->lookups > 0;
    if (embeds && embedded != shape.numbers) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "the embedding takes %zu numbers, but the preprocessing gives %zu; the "
                          "file is damaged",
                          embedded, shape.numbers);
    }
    if (shape.inputs != model->network->inputs || shape.lookups != stored->lookups ||
        shape.entries != stored->entries || !targets_fit(shape, model->network)) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "the columns and classes in the metadata do not match the network's "
                          "inputs, outputs and loss; the file is damaged");
    }
    /* Where every input is a number, both orders are the same. */
    if (shape.encoding.numbers_first != embeds && shape.numbers < shape.inputs) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "the preprocessing %s \"numbers_first\", which goes with an embedding; "
                          "the file is damaged",
                          embeds ? "lacks" : "has");
    }
    return PERCL_OK;
}

static percl_status make_model(const percl_stored_network *found, percl_model **model,
                               percl_error *error) {
    const char *json = found->format ? percl_safetensors_note(found->file, "preprocessing") : NULL;
    percl_encoder *encoder = NULL;
    if (json) {
        PERCL_TRY(percl_encoder_from_json(json, &encoder, error));
    }
    const percl_status status =
        percl_model_assemble(&found->architecture, encoder, found->members, model, error);
    percl_encoder_free(encoder);
    return status;
}

static percl_status read_values(const percl_stored_tensor *tensor, size_t count, float *values,
                                percl_error *error) {
    if (tensor->dtype > PERCL_BF16 || percl_stored_count(tensor) != count) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA, "tensor \"%s\" should hold %zu floats",
                          tensor->name, count);
    }
    percl_stored_floats(tensor, values);
    if (!percl_all_finite(values, count)) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "tensor \"%s\" has a value that is infinite or NaN", tensor->name);
    }
    return PERCL_OK;
}

/* A vector's values have only one order, so it may have any shape. */
static percl_status check_shape(const percl_stored_tensor *stored, const percl_tensor *tensor,
                                percl_error *error) {
    if (tensor->rank == 1 ||
        (stored->rank == tensor->rank &&
         memcmp(stored->shape, tensor->shape, tensor->rank * sizeof *tensor->shape) == 0)) {
        return PERCL_OK;
    }
    char shape[80] = "";
    for (size_t axis = 0, used = 0; axis < tensor->rank; axis++) {
        used += (size_t)percl_format(shape + used, sizeof shape - used, "%s%zu", axis ? ", " : "",
                                     tensor->shape[axis]);
    }
    return PERCL_FAIL(error, PERCL_ERROR_DATA, "tensor \"%s\" should have the shape [%s]",
                      stored->name, shape);
}

/* Adds to `used` how many of the file's tensors it read. */
static percl_status read_member(const percl_stored_network *found, percl_model *model,
                                size_t member, size_t *used, percl_error *error) {
    for (size_t t = 0; t < model->network->tensor_count; t++) {
        const percl_tensor *tensor = &model->network->tensors[t];
        const percl_stored_name name = percl_stored_network_name(found, member, tensor->name);
        const percl_stored_tensor *stored = percl_safetensors_find(found->file, name.text);
        if (!stored && model->info.bare && strstr(tensor->name, ".bias")) {
            continue; /* PyTorch's layers may have no bias */
        }
        if (!stored) {
            return PERCL_FAIL(error, PERCL_ERROR_DATA, "tensor \"%s\" is missing", name.text);
        }
        PERCL_TRY(check_shape(stored, tensor, error));
        PERCL_TRY(
            read_values(stored, tensor->count, percl_model_values(model, member, tensor), error));
        ++*used;
    }
    return PERCL_OK;
}

static percl_status read_optimizer(const percl_safetensors *file, percl_model *model,
                                   percl_error *error) {
    const char *steps = percl_safetensors_note(file, "steps");
    if (!steps || model->info.bare) {
        return PERCL_OK;
    }
    int optimizer = PERCL_ADAM;
    double count = 0;
    PERCL_TRY(percl_stored_word(file, "optimizer", percl_optimizer_names, &optimizer, error));
    if (!percl_parse_double(steps, &count) || !(count >= 0 && count <= 0x1p53)) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA, "\"%.100s\" is not a number of steps", steps);
    }
    model->optimizer = (percl_optimizer)optimizer;
    model->steps = (uint64_t)count;
    const percl_stored_tensor *moments = percl_safetensors_find(file, PERCL_MOMENTS_TENSOR);
    if (!moments) {
        return PERCL_OK;
    }
    const size_t values = model->members * 2 * model->network->parameters;
    model->moments = percl_allocate(values, sizeof *model->moments);
    if (!model->moments) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    return read_values(moments, values, model->moments, error);
}

static percl_status read_threshold(const percl_stored_network *found, percl_model *model,
                                   percl_error *error) {
    const char *text = percl_safetensors_note(found->file, "threshold");
    double threshold = 0;
    if (!text || found->format < PERCL_FORMAT_EMBEDDING) {
        return PERCL_OK;
    }
    if (model->info.classes != 2 || !percl_parse_double(text, &threshold) ||
        !(threshold > 0 && threshold <= 1)) {
        return PERCL_FAIL(
            error, PERCL_ERROR_DATA,
            "the threshold \"%.100s\" should be a probability above 0, in a model of two classes",
            text);
    }
    model->info.threshold = (float)threshold;
    model->chose_positive = true;
    return PERCL_OK;
}

static percl_status read_positive(const percl_stored_network *found, percl_model *model,
                                  percl_error *error) {
    const char *text = percl_safetensors_note(found->file, "positive_class");
    if (!text || model->info.bare) {
        return PERCL_OK;
    }
    if (model->info.classes != 2 || (strcmp(text, "0") != 0 && strcmp(text, "1") != 0)) {
        return PERCL_FAIL(
            error, PERCL_ERROR_DATA,
            "the positive_class \"%.100s\" should be 0 or 1, in a model of two classes", text);
    }
    model->info.positive = *text == '1';
    model->chose_positive = true;
    return PERCL_OK;
}

static bool is_used(const percl_stored_network *found, const percl_model *model, const char *name) {
    const size_t member = strncmp(name, "members.", 8) == 0 ? strtoul(name + 8, NULL, 10) : 0;
    for (size_t t = 0; member < model->members && t < model->network->tensor_count; t++) {
        const percl_stored_name own =
            percl_stored_network_name(found, member, model->network->tensors[t].name);
        if (strcmp(name, own.text) == 0) {
            return true;
        }
    }
    return model->moments && strcmp(name, PERCL_MOMENTS_TENSOR) == 0;
}

/* A tensor left over is part of the network, such as a normalisation: it cannot be ignored. */
static percl_status refuse_others(const percl_stored_network *found, const percl_model *model,
                                  size_t used, percl_error *error) {
    if (!percl_safetensors_at(found->file, used)) {
        return PERCL_OK;
    }
    size_t index = 0;
    while (is_used(found, model, percl_safetensors_at(found->file, index)->name)) {
        index++;
    }
    return PERCL_FAIL(error, PERCL_ERROR_DATA,
                      "tensor \"%.200s\" belongs to no layer of this network",
                      percl_safetensors_at(found->file, index)->name);
}

static percl_status verify_checksum(const percl_safetensors *file, percl_error *error) {
    const char *stored = percl_safetensors_note(file, "checksum");
    if (stored && strcmp(stored, percl_checksum_model_file(file).text) != 0) {
        return PERCL_FAIL(
            error, PERCL_ERROR_DATA,
            "the file is damaged: its checksum is wrong; copy or save it again. If you "
            "changed it on purpose, save it without the metadata key \"checksum\"");
    }
    return PERCL_OK;
}

/* May leave a model also when it fails. The checksum comes last, since every other refusal can say
 * more about what is wrong. */
static percl_status read_model(const percl_safetensors *file, percl_model **model,
                               percl_error *error) {
    percl_stored_network found;
    PERCL_TRY(percl_stored_network_find(file, &found, error));
    PERCL_TRY(make_model(&found, model, error));
    (*model)->info.bare = found.format == 0;
    size_t used = 0;
    for (size_t member = 0; member < found.members; member++) {
        PERCL_TRY(read_member(&found, *model, member, &used, error));
    }
    PERCL_TRY(check_preprocessing(*model, error));
    PERCL_TRY(read_threshold(&found, *model, error));
    PERCL_TRY(read_positive(&found, *model, error));
    PERCL_TRY(read_optimizer(file, *model, error));
    const char *label_type = found.format ? percl_safetensors_note(file, "label_type") : NULL;
    if (label_type && percl_model_set_label_type(*model, label_type, NULL) != PERCL_OK) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA, "its \"label_type\" is not the name of a type");
    }
    PERCL_TRY(refuse_others(&found, *model, used + ((*model)->moments != NULL), error));
    return verify_checksum(file, error);
}

percl_status percl_model_from_bytes(const void *bytes, size_t size, percl_model **model,
                                    percl_error *error) {
    if ((!bytes && size > 0) || !model) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "percl_model_from_bytes was given NULL");
    }
    *model = NULL;
    percl_safetensors *file = NULL;
    PERCL_TRY(percl_safetensors_parse(bytes, size, &file, error));
    const percl_status status = read_model(file, model, error);
    percl_safetensors_free(file);
    if (status != PERCL_OK) {
        percl_model_free(*model);
        *model = NULL;
    }
    return status;
}

percl_status percl_model_load(const char *path, percl_model **model, percl_error *error) {
    if (!path || !model) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "percl_model_load was given NULL");
    }
    *model = NULL;
    unsigned char *bytes = NULL;
    size_t size = 0;
    PERCL_TRY(percl_file_read(path, &bytes, &size, error));
    const percl_status status = percl_model_from_bytes(bytes, size, model, error);
    free(bytes);
    if (status != PERCL_OK && error) {
        percl_set_message(error, "%s: %s", path, error->message);
    }
    return status;
}
