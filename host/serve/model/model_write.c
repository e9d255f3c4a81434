/* Writing a model file, and its checksum. */
#include "base/checksum.h"
#include "base/os/file.h"
#include "options/syntax.h"
#include "serve/model/model.h"
#include "serve/model/model_file.h"

#include <inttypes.h>

const char *const percl_section_names[PERCL_SECTIONS + 1] = {[PERCL_SECTION_NUMBERS] = "numbers",
                                                             [PERCL_SECTION_LOOKUPS] = "lookups",
                                                             [PERCL_SECTION_STATISTICS] =
                                                                 "statistics",
                                                             [PERCL_SECTION_OTHERS] = "others",
                                                             [PERCL_SECTION_LINEAR] = "linear"};

/* An empty text is left out. */
static void note_member(percl_safetensors *file, size_t member, const char *key, const char *text) {
    if (*text) {
        percl_safetensors_set_note(file, percl_member_name(member, key).text, text);
    }
}

static void write_network(const percl_network *network, size_t member, percl_safetensors *file) {
    char text[PERCL_STRUCTURE_TEXT];
    percl_spell_structure(network, text);
    note_member(file, member, "structure", text);
    note_member(file, member, "activation",
                percl_activation_names[network->architecture.activation]);
}

static void write_embedding(const percl_network *network, size_t member, percl_safetensors *file) {
    const percl_architecture *architecture = &network->architecture;
    if (network->operations->layer == PERCL_NO_LAYER) {
        note_member(file, member, "embedding", percl_embedding_names[architecture->embedding]);
    }
    char text[64];
    if (architecture->embedding == PERCL_HASH_GRID) {
        percl_format(text, sizeof text, "%u,%u,%u,%u", architecture->numbers,
                     architecture->grid.levels, architecture->grid.size,
                     architecture->grid.resolution);
        note_member(file, member, "grid", text);
    }
    if (network->operations->lookups) {
        percl_format(text, sizeof text, "%zu", network->operations->lookups);
        note_member(file, member, "lookups", text);
    }
}

/* The keys that only a blend has. */
static void write_blend(const percl_model *model, percl_safetensors *file) {
    char text[64];
    percl_format(text, sizeof text, "%zu", model->member_count);
    percl_safetensors_set_note(file, "blend", text);
    for (size_t m = 0; m < model->member_count; m++) {
        const percl_member *member = &model->members[m];
        if (m > 0) {
            write_network(member->network, m, file);
            write_embedding(member->network, m, file);
        }
        percl_format(text, sizeof text, "%.17g", member->weight);
        note_member(file, m, "weight", member->trend ? "trend" : text);
        *text = 0;
        for (size_t section = 0, used = 0; section < PERCL_SECTIONS; section++) {
            if (!percl_view_has(member->view, (percl_section)section)) {
                used += (size_t)percl_format(text + used, sizeof text - used, "%s%s",
                                             used ? "," : "", percl_section_names[section]);
            }
        }
        note_member(file, m, "without", text);
    }
}

/* The keys that every model may have, which describe its first member and its head. */
static void write_description(const percl_model *model, percl_safetensors *file) {
    const percl_network *network = model->members->network;
    const percl_architecture *architecture = &network->architecture;
    /* A reader of format 2 would apply this threshold to the wrong class, so it must refuse. */
    const bool first_is_positive = model->info.threshold > 0 && model->info.positive == 0;
    const bool grid = architecture->embedding == PERCL_HASH_GRID;
    const percl_encoding *encoding = &model->encoder->encoding;
    const bool plain = !*model->info.structure && !grid && encoding->scale <= PERCL_SCALE_RANK &&
                       !encoding->linear && !encoding->statistics &&
                       architecture->loss <= PERCL_PINBALL && !model->info.exposure &&
                       !percl_has_role(&model->encoder->schema, PERCL_ROLE_TEXT);
    const char *format = !plain || percl_is_blend(model) ? "4" : first_is_positive ? "3" : "2";
    percl_safetensors_set_note(file, "percl_format", format);
    write_network(network, 0, file);
    percl_safetensors_set_note(file, "output_activation", model->info.output_activation);
    percl_safetensors_set_note(file, "loss", model->info.loss);
    write_embedding(network, 0, file);
    char text[PERCL_QUANTILES_TEXT];
    if (model->info.quantiles) {
        percl_quantiles_spell(&architecture->quantiles, text);
        percl_safetensors_set_note(file, "quantiles", text);
    }
    if (architecture->loss == PERCL_TWEEDIE) {
        percl_spell_number(architecture->tweedie_power, text, sizeof text);
        percl_safetensors_set_note(file, "tweedie_power", text);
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
    const percl_network *network = model->members[member].network;
    for (size_t t = 0; t < network->tensor_count; t++) {
        const percl_tensor *tensor = &network->tensors[t];
        const percl_stored_name name = percl_member_name(member, tensor->name);
        percl_stored_tensor stored = {name.text, PERCL_F32, tensor->rank,
                                      .data = percl_model_values(model, member, tensor)};
        memcpy(stored.shape, tensor->shape, sizeof tensor->shape);
        percl_safetensors_add(file, stored);
    }
}

/* A plain ensemble has one tensor for the moments of all its members. */
static void write_all_moments(const percl_model *model, percl_safetensors *file) {
    const size_t count = model->members->network->parameters;
    const percl_stored_tensor moments = {PERCL_MOMENTS_TENSOR, PERCL_F32, 3,
                                         .shape = {model->member_count, 2, count}};
    float *next = percl_safetensors_add(file, moments);
    for (size_t m = 0; next && m < model->member_count; m++, next += 2 * count) {
        if (model->members[m].moments) {
            memcpy(next, model->members[m].moments, 2 * count * sizeof *next);
        }
    }
}

static void write_optimizer(const percl_model *model, percl_safetensors *file) {
    char steps[32];
    percl_format(steps, sizeof steps, "%" PRIu64, model->steps);
    percl_safetensors_set_note(file, "optimizer", percl_optimizer_names[model->optimizer]);
    percl_safetensors_set_note(file, "steps", steps);
    if (!percl_is_blend(model) && model->members->moments) {
        write_all_moments(model, file);
    }
    for (size_t m = 0; percl_is_blend(model) && m < model->member_count; m++) {
        const percl_member *member = &model->members[m];
        const percl_stored_name name = percl_member_name(m, PERCL_MOMENTS_TENSOR);
        if (member->moments) {
            percl_safetensors_add(file, (percl_stored_tensor){name.text,
                                                              PERCL_F32,
                                                              2,
                                                              {2, member->network->parameters},
                                                              .data = member->moments});
        }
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

static uint32_t add_notes(uint32_t sum, const percl_safetensors *file, size_t member,
                          const char *const *keys, size_t count) {
    for (size_t k = 0; k < count; k++) {
        const percl_stored_name key = percl_member_name(member, keys[k]);
        const char *value = percl_safetensors_note(file, key.text);
        sum = value ? add_text(add_text(sum, key.text), value) : sum;
    }
    return sum;
}

static uint32_t add_blend(uint32_t sum, const percl_safetensors *file) {
    static const char *const keys[] = {"activation", "embedding", "grid",   "lookups",
                                       "structure",  "weight",    "without"};
    for (size_t m = 0; percl_safetensors_note(file, percl_member_name(m, "weight").text); m++) {
        sum = add_notes(sum, file, m, keys, sizeof keys / sizeof *keys);
    }
    return sum;
}

percl_model_checksum percl_checksum_model_file(const percl_safetensors *file) {
    uint32_t sum = add_notes(0, file, 0, covered_keys, sizeof covered_keys / sizeof *covered_keys);
    /* In a file of an earlier format, these keys can only be another program's. */
    static const char *const later_keys[] = {"structure", "grid", "blend", "tweedie_power"};
    const char *format = percl_safetensors_note(file, "percl_format");
    if (format && *format >= '0' + PERCL_FORMAT_STRUCTURE) {
        sum = add_notes(sum, file, 0, later_keys, sizeof later_keys / sizeof *later_keys);
        sum = percl_safetensors_note(file, "blend") ? add_blend(sum, file) : sum;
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
    write_description(model, &file);
    if (percl_is_blend(model)) {
        write_blend(model, &file);
    }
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
