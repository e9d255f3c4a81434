#include "serve/model/stored_network.h"

#include "backend/graph/head.h"
#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"
#include "options/quantiles.h"
#include "serve/model/model.h"

#include <ctype.h>
#include <string.h>

enum { MAX_STEM = 200 };

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

percl_stored_name percl_stored_network_name(const percl_stored_network *found, size_t member,
                                            const char *table_name) {
    if (!starts_with(table_name, "layers.")) {
        return percl_member_name(member, table_name);
    }
    char *dot = NULL;
    const percl_stored_layer *layer =
        &found->dense[strtoul(table_name + strlen("layers."), &dot, 10)];
    percl_stored_name own;
    percl_format(own.text, sizeof own.text, "%.*s%s", (int)layer->stem_length, layer->weights->name,
                 dot + 1);
    return percl_member_name(member, own.text);
}

percl_status percl_stored_word(const percl_safetensors *file, const char *key,
                               const char *const *names, int *index, percl_error *error) {
    const char *word = percl_safetensors_note(file, key);
    if (word) {
        *index = percl_name_index(names, word);
    }
    if (*index < 0) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "the %s \"%.100s\" is unknown to percl %s; a newer one may have it", key,
                          word, percl_version());
    }
    return PERCL_OK;
}

static percl_status read_format(percl_stored_network *found, percl_error *error) {
    const char *text = percl_safetensors_note(found->file, "percl_format");
    if (text && (text[0] < '1' || text[0] > '0' + PERCL_FORMAT_NEWEST || text[1])) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "the model has format %.20s, and percl %s reads formats up to %d; "
                          "install a newer percl",
                          text, percl_version(), PERCL_FORMAT_NEWEST);
    }
    found->format = text ? text[0] - '0' : 0;
    return PERCL_OK;
}

static percl_status find_table(percl_stored_network *found, percl_error *error) {
    const percl_stored_tensor *table = percl_safetensors_find(found->file, "embedding.table");
    const char *text = percl_safetensors_note(found->file, "lookups");
    double lookups = 0;
    if (!table && !text) {
        return PERCL_OK;
    }
    if (!table || table->rank != 2 || table->shape[0] == 0 || table->shape[0] > PERCL_MAX_WIDTH ||
        !text || !percl_parse_double(text, &lookups) ||
        !(lookups >= 1 && lookups <= PERCL_MAX_WIDTH)) {
        return PERCL_FAIL(
            error, PERCL_ERROR_DATA,
            "tensor \"embedding.table\" should be a matrix with a row for each entry, "
            "and the metadata \"lookups\" should count the inputs that index it");
    }
    found->architecture.lookups = (uint32_t)lookups;
    found->architecture.entries = (uint32_t)table->shape[0];
    return PERCL_OK;
}

/* Its first dimension counts the numbers. */
#define FREQUENCIES "embedding.frequency"

static percl_status find_embedding(percl_stored_network *found, percl_error *error) {
    int embedding = PERCL_EMBEDDING_NONE;
    if (found->format >= PERCL_FORMAT_EMBEDDING) {
        PERCL_TRY(
            percl_stored_word(found->file, "embedding", percl_embedding_names, &embedding, error));
    }
    found->architecture.embedding = (percl_embedding)embedding;
    if (embedding == PERCL_EMBEDDING_NONE) {
        return percl_safetensors_find(found->file, FREQUENCIES)
                   ? PERCL_FAIL(
                         error, PERCL_ERROR_DATA,
                         "tensor \"" FREQUENCIES
                         "\" needs the metadata percl_format \"%d\" and embedding \"periodic\"",
                         PERCL_FORMAT_EMBEDDING)
                   : PERCL_OK;
    }
    PERCL_TRY(find_table(found, error));
    const percl_stored_tensor *first = percl_safetensors_find(found->file, FREQUENCIES);
    if (!first) {
        return found->architecture.lookups
                   ? PERCL_OK
                   : PERCL_FAIL(error, PERCL_ERROR_DATA, "tensor \"%s\" is missing", FREQUENCIES);
    }
    if (first->rank < 2 || first->shape[0] == 0 || first->shape[0] > PERCL_MAX_WIDTH) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "tensor \"%s\" should be a matrix with a row for each number",
                          FREQUENCIES);
    }
    found->architecture.numbers = (uint32_t)first->shape[0];
    return PERCL_OK;
}

/* Switches on the part of the network that a word of "structure" names. False if there is none. */
static bool switch_on(percl_architecture *architecture, const char *word, size_t length) {
#define SWITCH_IF_NAMED(type, field, name)                                                         \
    if (length == strlen(name) && starts_with(word, name)) {                                       \
        return architecture->field = true;                                                         \
    }
    PERCL_NETWORK_SWITCHES(SWITCH_IF_NAMED)
    return false;
}

/* A file with only tensors has the parts whose tensors it has. */
static percl_status read_structure(percl_stored_network *found, percl_error *error) {
    percl_architecture *architecture = &found->architecture;
    if (found->format == 0) {
        architecture->layer_norm = percl_safetensors_find(found->file, "norms.0.weight");
        architecture->linear_path = percl_safetensors_find(found->file, "linear_path.weight");
    }
    const char *word = found->format >= PERCL_FORMAT_STRUCTURE
                           ? percl_safetensors_note(found->file, "structure")
                           : NULL;
    while (word && *word) {
        const size_t length = strcspn(word, ",");
        if (!switch_on(architecture, word, length)) {
            return PERCL_FAIL(
                error, PERCL_ERROR_DATA,
                "the structure \"%.*s\" is unknown to percl %s; a newer one may have it",
                (int)percl_min(length, 100), word, percl_version());
        }
        word += length + (word[length] == ',');
    }
    return PERCL_OK;
}

/* Whether a tensor belongs to a part that the network has besides its dense layers. */
static bool is_beside_layers(const percl_architecture *architecture, const char *name) {
    return (architecture->embedding && starts_with(name, "embedding.")) ||
           (architecture->layer_norm && starts_with(name, "norms.")) ||
           (architecture->linear_path && starts_with(name, "linear_path."));
}

/* Takes "layers.0.weight", and the "2.weight" or "fc1.weight" of a PyTorch module. */
static bool parse_layer_name(const percl_stored_tensor *tensor, percl_stored_layer *layer) {
    const char *name = tensor->name;
    const char *dot = strrchr(name, '.');
    if (!dot || dot - name >= MAX_STEM || strcmp(dot, ".weight") != 0) {
        return false;
    }
    const char *digits = dot;
    while (digits > name && isdigit((unsigned char)digits[-1])) {
        digits--;
    }
    *layer = (percl_stored_layer){tensor, (size_t)(digits - name), (size_t)(dot - name) + 1,
                                  strtoul(digits, NULL, 10)};
    return true;
}

static int by_number(const void *left, const void *right) {
    const unsigned long a = ((const percl_stored_layer *)left)->number;
    const unsigned long b = ((const percl_stored_layer *)right)->number;
    return (a > b) - (a < b);
}

static percl_status list_layers(percl_stored_network *found, percl_error *error) {
    if (percl_safetensors_note(found->file, "percl_checkpoint")) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "this is a checkpoint; resume its run with -o to get a model");
    }
    const percl_stored_tensor *tensor = NULL;
    size_t count = 0;
    for (size_t i = 0; (tensor = percl_safetensors_at(found->file, i)); i++) {
        percl_stored_layer layer;
        if (starts_with(tensor->name, "members.") ||
            is_beside_layers(&found->architecture, tensor->name) ||
            !parse_layer_name(tensor, &layer)) {
            continue;
        }
        if (count == PERCL_MAX_LAYERS) {
            return PERCL_FAIL(error, PERCL_ERROR_DATA, "the network has more than %d layers",
                              PERCL_MAX_LAYERS);
        }
        const percl_stored_layer *first = count ? &found->dense[0] : &layer;
        if (layer.prefix_length != first->prefix_length ||
            strncmp(tensor->name, first->weights->name, layer.prefix_length) != 0) {
            return PERCL_FAIL(error, PERCL_ERROR_DATA,
                              "\"%s\" and \"%s\" give no order of layers; name them "
                              "layers.0.weight, layers.1.weight and so on",
                              first->weights->name, tensor->name);
        }
        found->dense[count++] = layer;
    }
    if (count == 0) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "there is no tensor \"layers.0.weight\", so this is not a model");
    }
    qsort(found->dense, count, sizeof *found->dense, by_number);
    found->architecture.layers = count;
    return PERCL_OK;
}

static percl_status read_widths(percl_stored_network *found, percl_error *error) {
    uint32_t *width = found->architecture.width;
    for (size_t l = 0; l < found->architecture.layers; l++) {
        const percl_stored_tensor *weights = found->dense[l].weights;
        const size_t outputs = weights->shape[0];
        const size_t inputs = weights->shape[1];
        if (weights->rank != 2 || weights->dtype > PERCL_BF16) {
            return PERCL_FAIL(
                error, PERCL_ERROR_DATA,
                "tensor \"%s\" is not a matrix of floats, as a dense layer's weights are",
                weights->name);
        }
        if (percl_min(inputs, outputs) == 0 || percl_max(inputs, outputs) > PERCL_MAX_WIDTH) {
            return PERCL_FAIL(error, PERCL_ERROR_DATA,
                              "tensor \"%s\" gives a layer of size %zu; sizes are 1 to %d",
                              weights->name, inputs && outputs ? percl_max(inputs, outputs) : 0,
                              PERCL_MAX_WIDTH);
        }
        if (l > 0 && inputs != width[l]) {
            return PERCL_FAIL(error, PERCL_ERROR_DATA,
                              "tensor \"%s\" takes %zu inputs, but the layer before it has %u "
                              "outputs; weights are [outputs, inputs]",
                              weights->name, inputs, width[l]);
        }
        width[l] = (uint32_t)inputs;
        width[l + 1] = (uint32_t)outputs;
    }
    return PERCL_OK;
}

/* The first dense layer takes the embedding's values, and then all the network's inputs. */
static percl_status subtract_embedded(percl_stored_network *found, percl_error *error) {
    percl_architecture *architecture = &found->architecture;
    const uint32_t values =
        EMBEDDING_VALUES * architecture->numbers + LOOKUP_VALUES * architecture->lookups;
    const uint32_t least = values + architecture->numbers + architecture->lookups;
    if (architecture->width[0] < least) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "tensor \"%s\" takes %u inputs, but an embedding of %u numbers gives at "
                          "least %u",
                          found->dense[0].weights->name, architecture->width[0],
                          architecture->numbers, least);
    }
    architecture->width[0] -= values;
    return PERCL_OK;
}

/* Counts only members with every weight, so that a small file cannot claim a large ensemble. */
static void count_members(percl_stored_network *found) {
    for (found->members = 1;; found->members++) {
        for (size_t l = 0; l < found->architecture.layers; l++) {
            const percl_stored_tensor *first = found->dense[l].weights;
            const percl_stored_name name = percl_member_name(found->members, first->name);
            const percl_stored_tensor *own = percl_safetensors_find(found->file, name.text);
            if (!own || own->dtype != first->dtype || own->rank != first->rank ||
                memcmp(own->shape, first->shape, sizeof own->shape) != 0) {
                return;
            }
        }
    }
}

static percl_status read_functions(percl_stored_network *found, percl_error *error) {
    percl_architecture *network = &found->architecture;
    const size_t outputs = network->width[network->layers];
    int activation = PERCL_TANH;
    int output = PERCL_LINEAR;
    int loss = outputs > 1 ? PERCL_SOFTMAX : PERCL_LOGISTIC;
    if (found->format) {
        const char *const *names = percl_activation_names;
        PERCL_TRY(percl_stored_word(found->file, "activation", names, &activation, error));
        PERCL_TRY(percl_stored_word(found->file, "output_activation", names, &output, error));
        loss = output == PERCL_LINEAR ? loss : PERCL_SQUARED;
        PERCL_TRY(percl_stored_word(found->file, "loss", percl_loss_names, &loss, error));
    }
    network->activation = (percl_activation)activation;
    network->output = (percl_activation)output;
    network->loss = (percl_loss)loss;
    if ((output != PERCL_LINEAR && !percl_losses[loss].takes.output_activation) ||
        !percl_is_output_activation(network->output) ||
        (percl_losses[loss].output_for_each_class && outputs == 1)) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA, "the %s loss does not go with %zu %s outputs",
                          percl_loss_names[loss], outputs, percl_activation_names[output]);
    }
    const char *levels = percl_safetensors_note(found->file, "quantiles");
    if (loss == PERCL_PINBALL && !(levels && percl_quantiles_parse(levels, &network->quantiles) &&
                                   network->quantiles.count == outputs)) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "the pinball loss needs the metadata \"quantiles\": a level for each of "
                          "the %zu outputs, with 0.5 among them",
                          outputs);
    }
    return PERCL_OK;
}

percl_status percl_stored_network_find(const percl_safetensors *file, percl_stored_network *found,
                                       percl_error *error) {
    *found = (percl_stored_network){.file = file};
    PERCL_TRY(read_format(found, error));
    PERCL_TRY(find_embedding(found, error));
    PERCL_TRY(read_structure(found, error));
    PERCL_TRY(list_layers(found, error));
    PERCL_TRY(read_widths(found, error));
    PERCL_TRY(subtract_embedded(found, error));
    count_members(found);
    return read_functions(found, error);
}
