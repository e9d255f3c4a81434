/* Reading a model file. The first half works out the networks from the metadata and from the
 * tensors' names and shapes. The second makes that model, and reads its values into it. */
#include "base/os/file.h"
#include "base/text.h"
#include "options/syntax.h"
#include "serve/model/model.h"
#include "serve/model/model_file.h"

#include <math.h>
#include <string.h>

/* A dense layer. For "fc1.weight", the prefix is "fc", the number is 1 and the stem is "fc1.". */
typedef struct {
    const percl_stored_tensor *weights;
    size_t prefix_length, stem_length;
    uint64_t number;
} stored_layer;

typedef struct {
    const percl_safetensors *file;
    int format; /* 0 for a bare file, which has only tensors */
    bool blend; /* each member has keys of its own, and is not just a copy of the first's network */
    size_t members;
    percl_member_design *designs;
    bool *used; /* for each of the file's tensors, whether the model has taken it */

    /* The member whose network is being worked out. Outside a blend, that is only the first. */
    size_t member;
    percl_architecture architecture;
    stored_layer dense[PERCL_MAX_LAYERS];
} stored_network;

enum { MAX_STEM = 200 };

/* The file's name for a member's tensor. A file from PyTorch has its own for the dense layers. */
static percl_stored_name name_in_file(const stored_network *found, size_t member,
                                      const char *table_name) {
    if (found->blend || !percl_starts_with(table_name, "layers.")) {
        return percl_member_name(member, table_name);
    }
    char *dot = NULL;
    const stored_layer *layer = &found->dense[strtoul(table_name + strlen("layers."), &dot, 10)];
    percl_stored_name own;
    percl_format(own.text, sizeof own.text, "%.*s%s", (int)layer->stem_length, layer->weights->name,
                 dot + 1);
    return percl_member_name(member, own.text);
}

/* A value of the metadata, or NULL. In a file before the format that brought a key, that key can
 * only be another program's. */
static const char *note(const stored_network *found, const char *key, int first_format) {
    return found->format >= first_format ? percl_safetensors_note(found->file, key) : NULL;
}

/* These give a key or a tensor of the member that is being worked out. */
static percl_stored_name own_name(const stored_network *found, const char *name) {
    return percl_member_name(found->member, name);
}

static const char *own_note(const stored_network *found, const char *key, int first_format) {
    return note(found, own_name(found, key).text, first_format);
}

static const percl_stored_tensor *own_tensor(const stored_network *found, const char *name) {
    return percl_safetensors_find(found->file, own_name(found, name).text);
}

/* Sets `index` to the place among `names` of the metadata's word, unless the key is absent. */
static percl_status read_word(const stored_network *found, const char *key, int first_format,
                              const char *const *names, int *index, percl_error *error) {
    const char *word = note(found, key, first_format);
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

static percl_status read_format(stored_network *found, percl_error *error) {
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

static percl_status find_table(stored_network *found, percl_error *error) {
    const percl_stored_tensor *table = own_tensor(found, "embedding.table");
    const char *text = percl_safetensors_note(found->file, own_name(found, "lookups").text);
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
/* [features, inputs] */
#define FOURIER_WEIGHTS "fourier.weight"

/* The metadata "grid" has its numbers, levels, size and resolution, with commas between them. */
static percl_status find_grid(stored_network *found, percl_error *error) {
    percl_architecture *architecture = &found->architecture;
    percl_grid *grid = &architecture->grid;
    uint32_t *const fields[] = {&architecture->numbers, &grid->levels, &grid->size,
                                &grid->resolution};
    static const uint32_t most[] = {GRID_MOST_INPUTS, GRID_MOST_LEVELS, PERCL_MOST_GRID_SIZE,
                                    PERCL_FINEST_GRID};
    const char *at = own_note(found, "grid", PERCL_FORMAT_STRUCTURE);
    for (size_t f = 0; at && f < 4; f++) {
        char *end = NULL;
        const uint64_t value = strtoull(at, &end, 10);
        const bool ok = percl_is_digit(*at) && value >= 1 && value <= most[f] && *end == ",,,"[f];
        *fields[f] = (uint32_t)value;
        at = ok ? end + 1 : NULL;
    }
    if (!at || grid->size < PERCL_LEAST_GRID_SIZE || (grid->size & (grid->size - 1))) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "a grid needs the metadata percl_format \"%d\", and \"grid\" with its "
                          "inputs, levels, size and resolution, as in 2,16,16384,256",
                          PERCL_FORMAT_STRUCTURE);
    }
    return PERCL_OK;
}

static percl_status find_fourier(stored_network *found, percl_error *error) {
    const percl_stored_tensor *weights = own_tensor(found, FOURIER_WEIGHTS);
    if (!weights || weights->rank != 2 || percl_min(weights->shape[0], weights->shape[1]) == 0 ||
        percl_max(weights->shape[0], weights->shape[1]) > PERCL_MAX_WIDTH) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "tensor \"%s\" should be a matrix with a row for each Fourier feature",
                          FOURIER_WEIGHTS);
    }
    found->architecture.fourier.features = (uint32_t)weights->shape[0];
    return PERCL_OK;
}

static percl_status find_embedding(stored_network *found, percl_error *error) {
    int embedding = PERCL_EMBEDDING_NONE;
    PERCL_TRY(read_word(found, own_name(found, "embedding").text, PERCL_FORMAT_EMBEDDING,
                        percl_embedding_names, &embedding, error));
    found->architecture.embedding = (percl_embedding)embedding;
    if (embedding == PERCL_EMBEDDING_NONE) {
        return own_tensor(found, FREQUENCIES)
                   ? PERCL_FAIL(
                         error, PERCL_ERROR_DATA,
                         "tensor \"" FREQUENCIES
                         "\" needs the metadata percl_format \"%d\" and embedding \"periodic\"",
                         PERCL_FORMAT_EMBEDDING)
                   : PERCL_OK;
    }
    if (embedding != PERCL_PERIODIC) {
        return (embedding == PERCL_HASH_GRID ? find_grid : find_fourier)(found, error);
    }
    PERCL_TRY(find_table(found, error));
    const percl_stored_tensor *first = own_tensor(found, FREQUENCIES);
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
    if (length == strlen(name) && percl_starts_with(word, name)) {                                 \
        return architecture->field = true;                                                         \
    }
    PERCL_NETWORK_SWITCHES(SWITCH_IF_NAMED)
    return false;
}

/* A file with only tensors has the parts whose tensors it has. */
static percl_status read_structure(stored_network *found, percl_error *error) {
    percl_architecture *architecture = &found->architecture;
    if (found->format == 0) {
        architecture->layer_norm = percl_safetensors_find(found->file, "norms.0.weight");
        architecture->linear_path = percl_safetensors_find(found->file, "linear_path.weight");
    }
    const char *word = own_note(found, "structure", PERCL_FORMAT_STRUCTURE);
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
    return (architecture->embedding && percl_starts_with(name, "embedding.")) ||
           (architecture->fourier.features && percl_starts_with(name, "fourier.")) ||
           (architecture->layer_norm && percl_starts_with(name, "norms.")) ||
           (architecture->linear_path && percl_starts_with(name, "linear_path."));
}

/* Takes "layers.0.weight", and the "2.weight" or "fc1.weight" of a PyTorch module. */
static bool parse_layer_name(const percl_stored_tensor *tensor, stored_layer *layer) {
    const char *name = tensor->name;
    const char *dot = strrchr(name, '.');
    if (!dot || dot - name >= MAX_STEM || strcmp(dot, ".weight") != 0) {
        return false;
    }
    const char *digits = dot;
    while (digits > name && percl_is_digit(digits[-1])) {
        digits--;
    }
    *layer = (stored_layer){tensor, (size_t)(digits - name), (size_t)(dot - name) + 1,
                            strtoull(digits, NULL, 10)};
    return true;
}

static int by_number(const void *left, const void *right) {
    const stored_layer *a = left, *b = right;
    return a->number != b->number ? (a->number > b->number) - (a->number < b->number)
                                  : strcmp(a->weights->name, b->weights->name);
}

static percl_status list_layers(stored_network *found, percl_error *error) {
    if (percl_safetensors_note(found->file, "percl_checkpoint")) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "this is a checkpoint; resume its run with -o to get a model");
    }
    size_t count = 0;
    for (size_t i = 0; i < found->file->count; i++) {
        const percl_stored_tensor *tensor = &found->file->tensors[i];
        stored_layer layer;
        if (percl_starts_with(tensor->name, "members.") ||
            is_beside_layers(&found->architecture, tensor->name) ||
            !parse_layer_name(tensor, &layer)) {
            continue;
        }
        if (count == PERCL_MAX_LAYERS) {
            return PERCL_FAIL(error, PERCL_ERROR_DATA, "the network has more than %d layers",
                              PERCL_MAX_LAYERS);
        }
        const stored_layer *first = count ? &found->dense[0] : &layer;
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

/* The layers of a blend have percl's own names. */
static percl_status list_own_layers(stored_network *found, percl_error *error) {
    size_t *count = &found->architecture.layers;
    for (; *count < PERCL_MAX_LAYERS; ++*count) {
        char name[32];
        percl_format(name, sizeof name, "layers.%zu.weight", *count);
        found->dense[*count].weights = own_tensor(found, name);
        if (!found->dense[*count].weights) {
            break;
        }
    }
    return *count > 0
               ? PERCL_OK
               : PERCL_FAIL(error, PERCL_ERROR_DATA, "tensor \"layers.0.weight\" is missing");
}

static percl_status read_widths(stored_network *found, percl_error *error) {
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

/* Works out the network's inputs from those of the first dense layer. That takes the embedding's
 * values, and then the inputs that the embedding passes on: all of them if it is periodic, and all
 * but the numbers if it is a grid. Fourier features pass on none. */
static percl_status count_inputs(stored_network *found, percl_error *error) {
    percl_architecture *architecture = &found->architecture;
    if (architecture->embedding == PERCL_FOURIER) {
        architecture->width[0] = (uint32_t)own_tensor(found, FOURIER_WEIGHTS)->shape[1];
        return PERCL_OK;
    }
    const uint32_t taken = architecture->numbers + architecture->lookups;
    const uint32_t least = architecture->embedding == PERCL_HASH_GRID
                               ? GRID_VALUES * architecture->grid.levels
                               : EMBEDDING_VALUES * architecture->numbers +
                                     LOOKUP_VALUES * architecture->lookups + taken;
    if (architecture->width[0] < least) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "tensor \"%s\" takes %u inputs, but an embedding of %u numbers gives at "
                          "least %u",
                          found->dense[0].weights->name, architecture->width[0],
                          architecture->numbers, least);
    }
    architecture->width[0] = architecture->width[0] - least + taken;
    return PERCL_OK;
}

/* Counts only members with every weight, so that a small file cannot claim a large ensemble. */
static void count_members(stored_network *found) {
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

static percl_status read_functions(stored_network *found, percl_error *error) {
    percl_architecture *network = &found->architecture;
    const size_t outputs = network->width[network->layers];
    int activation = PERCL_TANH;
    int output = PERCL_LINEAR;
    int loss = outputs > 1 ? PERCL_SOFTMAX : PERCL_LOGISTIC;
    const char *const *names = percl_activation_names;
    PERCL_TRY(read_word(found, own_name(found, "activation").text, 1, names, &activation, error));
    PERCL_TRY(read_word(found, "output_activation", 1, names, &output, error));
    loss = output == PERCL_LINEAR ? loss : PERCL_SQUARED;
    PERCL_TRY(read_word(found, "loss", 1, percl_loss_names, &loss, error));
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
    const char *power = note(found, "tweedie_power", PERCL_FORMAT_STRUCTURE);
    double *value = &network->tweedie_power;
    if (loss == PERCL_TWEEDIE &&
        !(power && percl_parse_double(power, value) && *value > 1 && *value < 2)) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "the tweedie loss needs the metadata \"tweedie_power\": a number between "
                          "1 and 2");
    }
    return PERCL_OK;
}

static percl_status find_network(stored_network *found, percl_error *error) {
    found->architecture = (percl_architecture){0};
    PERCL_TRY(find_embedding(found, error));
    PERCL_TRY(read_structure(found, error));
    PERCL_TRY((found->blend ? list_own_layers : list_layers)(found, error));
    PERCL_TRY(read_widths(found, error));
    PERCL_TRY(count_inputs(found, error));
    return read_functions(found, error);
}

static percl_status find_ensemble(stored_network *found, percl_arena *arena, percl_error *error) {
    PERCL_TRY(find_network(found, error));
    count_members(found);
    PERCL_TRY_ALLOCATE(arena, found->designs, found->members, error);
    for (size_t m = 0; m < found->members; m++) {
        found->designs[m] =
            (percl_member_design){found->architecture, .weight = 1 / (double)found->members};
    }
    return PERCL_OK;
}

static percl_status read_view(const stored_network *found, percl_view *view, percl_error *error) {
    const char *word = own_note(found, "without", PERCL_FORMAT_STRUCTURE);
    while (word && *word) {
        const size_t length = strcspn(word, ",");
        char name[101];
        percl_format(name, sizeof name, "%.*s", (int)percl_min(length, 100), word);
        const int section = percl_name_index(percl_section_names, name);
        if (section < 0) {
            return PERCL_FAIL(error, PERCL_ERROR_DATA,
                              "the section \"%s\" is unknown to percl %s; a newer one may have it",
                              name, percl_version());
        }
        *view |= (percl_view)1 << section;
        word += length + (word[length] == ',');
    }
    return PERCL_OK;
}

/* Works out the next member of a blend. */
static percl_status find_member(stored_network *found, percl_error *error) {
    PERCL_TRY(find_network(found, error));
    percl_member_design *design = &found->designs[found->member];
    const char *weight = own_note(found, "weight", PERCL_FORMAT_STRUCTURE);
    *design = (percl_member_design){found->architecture, .weight = 1,
                                    .trend = weight && strcmp(weight, "trend") == 0};
    if (!design->trend && !(weight && percl_parse_double(weight, &design->weight) &&
                            design->weight > 0 && design->weight <= 1)) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "the metadata \"weight\" should be a number above 0 and up to 1");
    }
    const percl_architecture *own = &design->architecture, *first = &found->designs->architecture;
    if (own->width[own->layers] != first->width[first->layers]) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA, "it has %u outputs, but the first has %u",
                          own->width[own->layers], first->width[first->layers]);
    }
    if (design->trend &&
        (found->member + 1 < found->members || own->layers > 1 || own->embedding)) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "a trend should be the last member, with one layer and no embedding");
    }
    return read_view(found, &design->view, error);
}

/* Adds to a message which member it is about, if the model is a blend. */
static percl_status in_member(const stored_network *found, size_t member, percl_status status,
                              percl_error *error) {
    if (status == PERCL_ERROR_DATA && found->blend && error) {
        percl_set_message(error, "member %zu of the blend: %s", member, error->message);
    }
    return status;
}

static percl_status find_blend(stored_network *found, const char *members, percl_arena *arena,
                               percl_error *error) {
    double count = 0, sum = 0;
    /* Each member has a weight and a bias at least. */
    if (!percl_parse_double(members, &count) || count != floor(count) ||
        !(count >= 1 && 2 * count <= (double)found->file->count)) {
        return PERCL_FAIL(
            error, PERCL_ERROR_DATA,
            "the metadata \"blend\" should count the file's members, and is \"%.100s\"", members);
    }
    found->blend = true;
    found->members = (size_t)count;
    PERCL_TRY_ALLOCATE(arena, found->designs, found->members, error);
    for (found->member = 0; found->member < found->members; found->member++) {
        PERCL_TRY(in_member(found, found->member, find_member(found, error), error));
        sum += found->designs[found->member].trend ? 0 : found->designs[found->member].weight;
    }
    return fabs(sum - 1) <= 1e-5
               ? PERCL_OK
               : PERCL_FAIL(error, PERCL_ERROR_DATA,
                            "the weights of the blend's members add up to %g, and not to 1", sum);
}

static percl_status find_members(stored_network *found, percl_arena *arena, percl_error *error) {
    PERCL_TRY(read_format(found, error));
    const char *members = note(found, "blend", PERCL_FORMAT_STRUCTURE);
    return members ? find_blend(found, members, arena, error) : find_ensemble(found, arena, error);
}

static bool targets_fit(const percl_model_info *info, const percl_network *network) {
    const size_t outputs = network->outputs;
    switch (info->task) {
    case PERCL_TASK_CLASSIFICATION:
        return (outputs == 1 ? info->classes == 2 : info->classes == outputs) &&
               percl_losses[network->architecture.loss].classification;
    case PERCL_TASK_MULTILABEL:
        return info->targets == outputs && percl_losses[network->architecture.loss].multilabel;
    case PERCL_TASK_REGRESSION:
        return info->targets == (network->architecture.quantiles.count ? 1 : outputs) &&
               percl_losses[network->architecture.loss].regression;
    default:
        return false;
    }
}

static size_t section_in(const percl_encoder *encoder, percl_view view, percl_section section) {
    return percl_view_has(view, section) ? encoder->sections[section] : 0;
}

static percl_status check_preprocessing(const percl_model *model, const percl_member *member,
                                        bool blend, percl_error *error) {
    const percl_encoder *encoder = model->encoder;
    const percl_architecture *stored = &member->network->architecture;
    const percl_view view = member->view;
    const size_t embedded = stored->numbers;
    const bool embeds = stored->numbers + stored->lookups > 0;
    const bool numbers_first = encoder->encoding.numbers_first;
    const size_t numbers = percl_view_has(view, PERCL_SECTION_NUMBERS) ? encoder->numbers : 0;
    const size_t lookups = section_in(encoder, view, PERCL_SECTION_LOOKUPS);
    /* With no look-ups in between, an embedding may take the statistics as numbers too. */
    const size_t statistics = lookups ? 0 : section_in(encoder, view, PERCL_SECTION_STATISTICS);
    if (embeds && embedded != numbers && embedded != numbers + statistics) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "the embedding takes %zu numbers, but the preprocessing gives %zu; the "
                          "file is damaged",
                          embedded, numbers);
    }
    if (percl_view_width(encoder, view) != member->network->inputs || lookups != stored->lookups ||
        (lookups ? encoder->entries : 0) != stored->entries ||
        !targets_fit(&model->info, member->network)) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "the columns and classes in the metadata do not match the network's "
                          "inputs, outputs and loss; the file is damaged");
    }
    /* Where every input is a number, both orders are the same. In a blend, the numbers may come
     * first for the sake of another member. */
    if (numbers_first != embeds && encoder->numbers < encoder->inputs && (embeds || !blend)) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "the preprocessing %s \"numbers_first\", which goes with an embedding; "
                          "the file is damaged",
                          embeds ? "lacks" : "has");
    }
    const percl_head head = percl_model_head(model);
    if (model->info.exposure && !head.exponential) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "an exposure goes only with the poisson, tweedie or gamma loss");
    }
    if (member->trend && !percl_has_plain_outputs(&head)) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "a trend goes only with a regression whose outputs have no activation "
                          "or exponential");
    }
    return PERCL_OK;
}

/* The metadata alone could describe a network of any size, such as a grid of gigabytes. A file has
 * at least two bytes for each value, but for any biases that it leaves out. */
static percl_status check_size(const stored_network *found, size_t bytes, percl_error *error) {
    size_t values = 0;
    for (size_t m = 0; m < found->members; m++) {
        percl_network *network = NULL;
        PERCL_TRY(percl_network_create(&found->designs[m].architecture, &network, error));
        values = percl_plus(values, network->parameters);
        free(network);
    }
    return (found->architecture.embedding || found->blend) && values > bytes
               ? PERCL_FAIL(error, PERCL_ERROR_DATA,
                            "the metadata describe a network of %zu values, which is more than "
                            "the file holds; the file is damaged",
                            values)
               : PERCL_OK;
}

static percl_status make_model(const stored_network *found, percl_model **model,
                               percl_error *error) {
    const char *json = note(found, "preprocessing", 1);
    percl_encoder *encoder = NULL;
    if (json) {
        PERCL_TRY(percl_encoder_from_json(json, &encoder, error));
    }
    const percl_status status =
        percl_model_assemble(found->designs, found->members, encoder, model, error);
    percl_encoder_free(encoder);
    return status;
}

static percl_status read_values(const stored_network *found, const percl_stored_tensor *tensor,
                                size_t count, float *values, percl_error *error) {
    found->used[tensor - found->file->tensors] = true;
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

static percl_status read_member(const stored_network *found, percl_model *model, size_t member,
                                percl_error *error) {
    const percl_network *network = model->members[member].network;
    for (size_t t = 0; t < network->tensor_count; t++) {
        const percl_tensor *tensor = &network->tensors[t];
        const percl_stored_name name = name_in_file(found, member, tensor->name);
        const percl_stored_tensor *stored = percl_safetensors_find(found->file, name.text);
        if (!stored && model->info.bare && strstr(tensor->name, ".bias")) {
            continue; /* PyTorch's layers may have no bias */
        }
        if (!stored) {
            return PERCL_FAIL(error, PERCL_ERROR_DATA, "tensor \"%s\" is missing", name.text);
        }
        PERCL_TRY(check_shape(stored, tensor, error));
        PERCL_TRY(read_values(found, stored, tensor->count,
                              percl_model_values(model, member, tensor), error));
    }
    return PERCL_OK;
}

/* Reads a tensor that has the moments of `count` members, which are alike, from `first` on. A file
 * may lack it. */
static percl_status read_moments(const stored_network *found, percl_model *model, size_t first,
                                 size_t count, percl_error *error) {
    const percl_stored_name name = percl_member_name(first, PERCL_MOMENTS_TENSOR);
    const percl_stored_tensor *moments = percl_safetensors_find(found->file, name.text);
    if (!moments) {
        return PERCL_OK;
    }
    const size_t each = 2 * model->members[first].network->parameters;
    PERCL_SCRATCH(scratch);
    float *values = NULL;
    PERCL_TRY_ALLOCATE(&scratch, values, count * each, error);
    PERCL_TRY(read_values(found, moments, count * each, values, error));
    for (size_t m = 0; m < count; m++) {
        float *own = model->members[first + m].moments = percl_allocate(each, sizeof *own);
        if (!own) {
            return PERCL_OUT_OF_MEMORY(error);
        }
        memcpy(own, values + m * each, each * sizeof *own);
    }
    return PERCL_OK;
}

static percl_status read_optimizer(const stored_network *found, percl_model *model,
                                   percl_error *error) {
    const char *steps = note(found, "steps", 1);
    if (!steps) {
        return PERCL_OK;
    }
    int optimizer = PERCL_ADAM;
    double count = 0;
    PERCL_TRY(read_word(found, "optimizer", 1, percl_optimizer_names, &optimizer, error));
    if (!percl_parse_double(steps, &count) || !(count >= 0 && count <= 0x1p53)) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA, "\"%.100s\" is not a number of steps", steps);
    }
    model->optimizer = (percl_optimizer)optimizer;
    model->steps = (uint64_t)count;
    const size_t together = found->blend ? 1 : found->members;
    for (size_t m = 0; m < found->members; m += together) {
        PERCL_TRY(read_moments(found, model, m, together, error));
    }
    return PERCL_OK;
}

/* Reads the threshold and the positive class, which only a model of two classes can have. */
static percl_status read_decision(const stored_network *found, percl_model *model,
                                  percl_error *error) {
    const char *text = note(found, "threshold", PERCL_FORMAT_EMBEDDING);
    const char *positive = note(found, "positive_class", 1);
    double threshold = 0;
    if (text && (model->info.classes != 2 || !percl_parse_double(text, &threshold) ||
                 !(threshold > 0 && threshold <= 1))) {
        return PERCL_FAIL(
            error, PERCL_ERROR_DATA,
            "the threshold \"%.100s\" should be a probability above 0, in a model of two classes",
            text);
    }
    if (positive &&
        (model->info.classes != 2 || (strcmp(positive, "0") != 0 && strcmp(positive, "1") != 0))) {
        return PERCL_FAIL(
            error, PERCL_ERROR_DATA,
            "the positive_class \"%.100s\" should be 0 or 1, in a model of two classes", positive);
    }
    model->info.threshold = (float)threshold;
    model->info.positive = !positive || *positive == '1';
    model->chose_positive = text || positive;
    return PERCL_OK;
}

/* A tensor left over is part of the network, such as a normalisation: it cannot be ignored. */
static percl_status refuse_others(const stored_network *found, percl_error *error) {
    for (size_t i = 0; i < found->file->count; i++) {
        if (!found->used[i]) {
            return PERCL_FAIL(error, PERCL_ERROR_DATA,
                              "tensor \"%.200s\" belongs to no layer of this network",
                              found->file->tensors[i].name);
        }
    }
    return PERCL_OK;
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

percl_status percl_model_from_bytes(const void *bytes, size_t size, percl_model **model,
                                    percl_error *error) {
    if ((!bytes && size > 0) || !model) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "percl_model_from_bytes was given NULL");
    }
    *model = NULL;
    PERCL_CLEARED_BY(percl_safetensors_clear) percl_safetensors file = {0};
    PERCL_TRY(percl_safetensors_parse(bytes, size, &file, error));
    stored_network found = {.file = &file};
    PERCL_TRY_ALLOCATE(&file.memory, found.used, file.count, error);
    PERCL_TRY(find_members(&found, &file.memory, error));
    PERCL_TRY(check_size(&found, size, error));
    PERCL_CLEARED_BY(percl_discard_model) percl_model *made = NULL;
    PERCL_TRY(make_model(&found, &made, error));
    made->info.bare = found.format == 0;
    for (size_t member = 0; member < found.members; member++) {
        PERCL_TRY(read_member(&found, made, member, error));
    }
    for (size_t m = 0; m < found.members; m++) {
        const percl_status status =
            check_preprocessing(made, &made->members[m], found.blend, error);
        PERCL_TRY(in_member(&found, m, status, error));
    }
    PERCL_TRY(read_decision(&found, made, error));
    PERCL_TRY(read_optimizer(&found, made, error));
    const char *label_type = note(&found, "label_type", 1);
    if (label_type && percl_model_set_label_type(made, label_type, NULL) != PERCL_OK) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA, "its \"label_type\" is not the name of a type");
    }
    PERCL_TRY(refuse_others(&found, error));
    /* The checksum comes last, since every other refusal can say more about what is wrong. */
    PERCL_TRY(verify_checksum(&file, error));
    *model = made;
    made = NULL;
    return PERCL_OK;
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
