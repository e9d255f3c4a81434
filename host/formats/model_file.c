/* The model file, as docs/model-format.md describes it. */
#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"
#include "formats/safetensors.h"
#include "model/model.h"
#include "os/file.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#define FORMAT_VERSION "1"
#define MOMENTS "optimizer.moments"
#define MALFORMED(error, ...) PERCL_FAIL(error, PERCL_ERROR_DATA, __VA_ARGS__)

enum { NAME_SIZE = 320, MAX_STEM = 200 };

/* A layer's tensors are its stem followed by "weight" and "bias". The first member's have no
 * prefix, so that PyTorch loads them as they are. */
static void name_tensor(char name[NAME_SIZE], size_t member, const char *stem, size_t stem_length,
                        const char *kind) {
    const int start = member ? percl_format(name, NAME_SIZE, "members.%zu.", member) : 0;
    percl_format(name + start, NAME_SIZE - (size_t)start, "%.*s%s", (int)stem_length, stem, kind);
}

static void write_layers(const percl_model *model, size_t member, percl_tensor_writer *writer) {
    const uint32_t *width = model->network->architecture.width;
    for (size_t l = 0; l < model->network->architecture.layers; l++) {
        char stem[32];
        char name[NAME_SIZE];
        const size_t length = (size_t)percl_format(stem, sizeof stem, "layers.%zu.", l);
        percl_stored_tensor tensor = {name, PERCL_F32, 2, {width[l + 1], width[l]}, NULL};
        name_tensor(name, member, stem, length, "weight");
        tensor.data = percl_model_weights(model, member, l);
        percl_tensor_writer_add(writer, tensor);
        name_tensor(name, member, stem, length, "bias");
        tensor.rank = 1;
        tensor.data = percl_model_biases(model, member, l);
        percl_tensor_writer_add(writer, tensor);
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
            writer, (percl_stored_tensor){
                        MOMENTS, PERCL_F32, 3, {model->members, 2, count}, model->moments});
    }
}

static percl_status serialise(const percl_model *model, bool with_optimizer, void **bytes,
                              size_t *size, percl_error *error) {
    char *preprocessing = NULL;
    PERCL_TRY(percl_encoder_to_json(model->encoder, &preprocessing, error));
    percl_tensor_writer *writer = percl_tensor_writer_create();
    percl_tensor_writer_note(writer, "percl_format", FORMAT_VERSION);
    percl_tensor_writer_note(writer, "activation", model->info.activation);
    percl_tensor_writer_note(writer, "output_activation", model->info.output_activation);
    percl_tensor_writer_note(writer, "loss", model->info.loss);
    percl_tensor_writer_note(writer, "preprocessing", preprocessing);
    free(preprocessing);
    for (size_t member = 0; member < model->members; member++) {
        write_layers(model, member, writer);
    }
    if (with_optimizer) {
        write_optimizer(model, writer);
    }
    return percl_tensor_writer_finish(writer, bytes, size, error);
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
    void *bytes = NULL;
    size_t size = 0;
    PERCL_TRY(serialise(model, false, &bytes, &size, error));
    const percl_status status = percl_file_write(path, bytes, size, error);
    free(bytes);
    return status;
}

/* What a file's tensors say about its network. */
typedef struct {
    const percl_safetensors *file;
    percl_architecture network;
    size_t members;
    struct stored_layer {
        const percl_stored_tensor *weights;
        size_t prefix, stem; /* lengths of the name up to its number, and up to "weight" */
        unsigned long number;
    } layer[PERCL_MAX_LAYERS];
    size_t tensors_used;
} layout;

/* Takes "layers.0.weight", and the "2.weight" or "fc1.weight" of a PyTorch module. */
static bool parse_layer_name(const percl_stored_tensor *tensor, struct stored_layer *layer) {
    const char *name = tensor->name;
    const char *dot = strrchr(name, '.');
    if (!dot || dot - name >= MAX_STEM || strcmp(dot, ".weight") != 0) {
        return false;
    }
    const char *digits = dot;
    while (digits > name && isdigit((unsigned char)digits[-1])) {
        digits--;
    }
    *layer = (struct stored_layer){tensor, (size_t)(digits - name), (size_t)(dot - name) + 1,
                                   strtoul(digits, NULL, 10)};
    return true;
}

static int by_number(const void *left, const void *right) {
    const unsigned long a = ((const struct stored_layer *)left)->number;
    const unsigned long b = ((const struct stored_layer *)right)->number;
    return (a > b) - (a < b);
}

static percl_status list_layers(layout *found, percl_error *error) {
    const percl_stored_tensor *tensor = NULL;
    size_t count = 0;
    for (size_t i = 0; (tensor = percl_safetensors_at(found->file, i)); i++) {
        struct stored_layer layer;
        if (strncmp(tensor->name, "members.", 8) == 0 || !parse_layer_name(tensor, &layer)) {
            continue;
        }
        if (count == PERCL_MAX_LAYERS) {
            return MALFORMED(error, "the network has more than %d layers", PERCL_MAX_LAYERS);
        }
        const struct stored_layer *first = count ? &found->layer[0] : &layer;
        if (layer.prefix != first->prefix ||
            strncmp(tensor->name, first->weights->name, layer.prefix) != 0) {
            return MALFORMED(error,
                             "\"%s\" and \"%s\" give no order of layers; name them "
                             "layers.0.weight, layers.1.weight and so on",
                             first->weights->name, tensor->name);
        }
        found->layer[count++] = layer;
    }
    if (count == 0 && percl_safetensors_note(found->file, "percl_checkpoint")) {
        return MALFORMED(error, "this is a checkpoint; resume its run with -o to get a model");
    }
    if (count == 0) {
        return MALFORMED(error, "there is no tensor \"layers.0.weight\", so this is not a model");
    }
    qsort(found->layer, count, sizeof *found->layer, by_number);
    found->network.layers = count;
    return PERCL_OK;
}

static percl_status read_widths(layout *found, percl_error *error) {
    uint32_t *width = found->network.width;
    for (size_t l = 0; l < found->network.layers; l++) {
        const percl_stored_tensor *weights = found->layer[l].weights;
        const size_t outputs = weights->shape[0];
        const size_t inputs = weights->shape[1];
        if (weights->rank != 2 || weights->dtype > PERCL_BF16) {
            return MALFORMED(error,
                             "tensor \"%s\" is not a matrix of floats; percl has only dense layers",
                             weights->name);
        }
        if (percl_min(inputs, outputs) == 0 || percl_max(inputs, outputs) > PERCL_MAX_WIDTH) {
            return MALFORMED(error, "tensor \"%s\" gives a layer of size %zu; sizes are 1 to %d",
                             weights->name, inputs && outputs ? percl_max(inputs, outputs) : 0,
                             PERCL_MAX_WIDTH);
        }
        if (l > 0 && inputs != width[l]) {
            return MALFORMED(error,
                             "tensor \"%s\" takes %zu inputs, but the layer before it has %u "
                             "outputs; weights are [outputs, inputs]",
                             weights->name, inputs, width[l]);
        }
        width[l] = (uint32_t)inputs;
        width[l + 1] = (uint32_t)outputs;
    }
    return PERCL_OK;
}

static const percl_stored_tensor *find_tensor(const layout *found, size_t member, size_t layer,
                                              const char *kind, char name[NAME_SIZE]) {
    name_tensor(name, member, found->layer[layer].weights->name, found->layer[layer].stem, kind);
    return percl_safetensors_find(found->file, name);
}

/* Counts only members with every weight, so that a small file cannot claim a large ensemble. */
static void count_members(layout *found) {
    char name[NAME_SIZE];
    for (found->members = 1;; found->members++) {
        for (size_t l = 0; l < found->network.layers; l++) {
            const percl_stored_tensor *first = found->layer[l].weights;
            const percl_stored_tensor *own = find_tensor(found, found->members, l, "weight", name);
            if (!own || own->dtype != first->dtype || own->rank != first->rank ||
                memcmp(own->shape, first->shape, sizeof own->shape) != 0) {
                return;
            }
        }
    }
}

static percl_status read_word(const percl_safetensors *file, const char *key,
                              const char *const *names, int *index, percl_error *error) {
    const char *word = percl_safetensors_note(file, key);
    if (word) {
        *index = percl_name_index(names, word);
    }
    if (*index < 0) {
        return MALFORMED(error, "the %s \"%.100s\" is unknown to percl %s; a newer one may have it",
                         key, word, percl_version());
    }
    return PERCL_OK;
}

static percl_status read_functions(layout *found, percl_error *error) {
    percl_architecture *network = &found->network;
    const size_t outputs = network->width[network->layers];
    int activation = PERCL_TANH;
    int output = PERCL_LINEAR;
    int loss = outputs > 1 ? PERCL_SOFTMAX : PERCL_LOGISTIC;
    if (percl_safetensors_note(found->file, "percl_format")) {
        const char *const *names = percl_activation_names;
        PERCL_TRY(read_word(found->file, "activation", names, &activation, error));
        PERCL_TRY(read_word(found->file, "output_activation", names, &output, error));
        loss = output == PERCL_LINEAR ? loss : PERCL_SQUARED;
        PERCL_TRY(read_word(found->file, "loss", percl_loss_names, &loss, error));
    }
    network->activation = (percl_activation)activation;
    network->output = (percl_activation)output;
    network->loss = (percl_loss)loss;
    if ((output != PERCL_LINEAR && loss != PERCL_SQUARED) || output == PERCL_RELU ||
        (loss == PERCL_SOFTMAX && outputs == 1)) {
        return MALFORMED(error, "the %s loss does not go with %zu %s outputs",
                         percl_loss_names[loss], outputs, percl_activation_names[output]);
    }
    return PERCL_OK;
}

static bool fits(percl_encoder_shape shape, const percl_architecture *network) {
    const size_t outputs = network->width[network->layers];
    if (shape.inputs != network->width[0]) {
        return false;
    }
    switch (shape.task) {
    case PERCL_TASK_CLASSIFICATION:
        return outputs == 1 ? shape.classes == 2 : shape.classes == outputs;
    case PERCL_TASK_MULTILABEL:
        return shape.targets == outputs && network->loss != PERCL_SOFTMAX;
    case PERCL_TASK_REGRESSION:
        return shape.targets == outputs && network->loss == PERCL_SQUARED;
    default:
        return false;
    }
}

static percl_status make_model(const layout *found, const char *preprocessing, percl_model **model,
                               percl_error *error) {
    if (!preprocessing) {
        return percl_model_plain(&found->network, found->members, model, error);
    }
    percl_encoder *encoder = NULL;
    PERCL_TRY(percl_encoder_from_json(preprocessing, &encoder, error));
    if (!fits(percl_encoder_about(encoder), &found->network)) {
        percl_encoder_free(encoder);
        return MALFORMED(error, "the columns and classes in the metadata do not match the "
                                "network's inputs, outputs and loss; the file is damaged");
    }
    const percl_status status =
        percl_model_assemble(&found->network, encoder, found->members, model, error);
    percl_encoder_free(encoder);
    return status;
}

static percl_status read_values(layout *found, const percl_stored_tensor *tensor, size_t count,
                                float *values, percl_error *error) {
    if (tensor->dtype > PERCL_BF16 || percl_stored_count(tensor) != count) {
        return MALFORMED(error, "tensor \"%s\" should hold %zu floats", tensor->name, count);
    }
    percl_stored_floats(tensor, values);
    if (!percl_all_finite(values, count)) {
        return MALFORMED(error, "tensor \"%s\" has a value that is infinite or NaN", tensor->name);
    }
    found->tensors_used++;
    return PERCL_OK;
}

static percl_status read_parameters(layout *found, percl_model *model, percl_error *error) {
    float *next = model->parameters;
    for (size_t member = 0; member < model->members; member++) {
        for (size_t l = 0; l < model->network->architecture.layers; l++) {
            char name[NAME_SIZE];
            const size_t outputs = model->network->architecture.width[l + 1];
            const size_t weights = outputs * model->network->architecture.width[l];
            PERCL_TRY(read_values(found, find_tensor(found, member, l, "weight", name), weights,
                                  next, error));
            const percl_stored_tensor *biases = find_tensor(found, member, l, "bias", name);
            if (biases) {
                PERCL_TRY(read_values(found, biases, outputs, next + weights, error));
            } else if (!model->info.bare) { /* PyTorch's layers may have no bias */
                return MALFORMED(error, "tensor \"%s\" is missing", name);
            }
            next += weights + outputs;
        }
    }
    return PERCL_OK;
}

static percl_status read_optimizer(layout *found, percl_model *model, percl_error *error) {
    const char *steps = percl_safetensors_note(found->file, "steps");
    if (!steps || model->info.bare) {
        return PERCL_OK;
    }
    int optimizer = PERCL_ADAM;
    double count = 0;
    PERCL_TRY(read_word(found->file, "optimizer", percl_optimizer_names, &optimizer, error));
    if (!percl_parse_double(steps, &count) || !(count >= 0 && count <= 0x1p53)) {
        return MALFORMED(error, "\"%.100s\" is not a number of steps", steps);
    }
    model->optimizer = (percl_optimizer)optimizer;
    model->steps = (uint64_t)count;
    const percl_stored_tensor *moments = percl_safetensors_find(found->file, MOMENTS);
    if (!moments) {
        return PERCL_OK;
    }
    const size_t values = model->members * 2 * model->network->parameters;
    model->moments = percl_allocate(values, sizeof *model->moments);
    if (!model->moments) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    return read_values(found, moments, values, model->moments, error);
}

static bool is_used(const layout *found, const percl_model *model,
                    const percl_stored_tensor *tensor) {
    const bool is_member = strncmp(tensor->name, "members.", 8) == 0;
    const size_t member = is_member ? strtoul(tensor->name + 8, NULL, 10) : 0;
    char name[NAME_SIZE];
    for (size_t l = 0; member < found->members && l < found->network.layers; l++) {
        if (tensor == find_tensor(found, member, l, "weight", name) ||
            tensor == find_tensor(found, member, l, "bias", name)) {
            return true;
        }
    }
    return model->moments && strcmp(tensor->name, MOMENTS) == 0;
}

/* A tensor left over is part of the network, such as a normalisation: it cannot be ignored. */
static percl_status refuse_others(const layout *found, const percl_model *model,
                                  percl_error *error) {
    if (!percl_safetensors_at(found->file, found->tensors_used)) {
        return PERCL_OK;
    }
    size_t index = 0;
    while (is_used(found, model, percl_safetensors_at(found->file, index))) {
        index++;
    }
    return MALFORMED(error, "tensor \"%.200s\" belongs to no dense layer of this network",
                     percl_safetensors_at(found->file, index)->name);
}

/* May leave a model also when it fails. */
static percl_status read_model(const percl_safetensors *file, percl_model **model,
                               percl_error *error) {
    const char *version = percl_safetensors_note(file, "percl_format");
    if (version && strcmp(version, FORMAT_VERSION) != 0) {
        return MALFORMED(error,
                         "the model has format %.20s, and percl %s reads format " FORMAT_VERSION
                         "; install a newer percl",
                         version, percl_version());
    }
    layout found = {.file = file};
    PERCL_TRY(list_layers(&found, error));
    PERCL_TRY(read_widths(&found, error));
    PERCL_TRY(read_functions(&found, error));
    count_members(&found);
    const char *preprocessing = version ? percl_safetensors_note(file, "preprocessing") : NULL;
    PERCL_TRY(make_model(&found, preprocessing, model, error));
    (*model)->info.bare = !version;
    PERCL_TRY(read_parameters(&found, *model, error));
    PERCL_TRY(read_optimizer(&found, *model, error));
    return refuse_others(&found, *model, error);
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
