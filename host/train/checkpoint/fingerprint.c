/* The checksums of a job's data, starting model and settings. Checkpoints hold them, so the same
 * inputs must give the same sums in every later release. Whatever is added must therefore leave a
 * sum alone where it has its default. */
#include "base/checksum.h"
#include "train/checkpoint/checkpoint.h"

#include <stdlib.h>
#include <string.h>

static uint32_t add_text(uint32_t sum, const char *text) {
    return percl_checksum(sum, text, strlen(text) + 1);
}

static uint32_t add_count(uint32_t sum, uint64_t count) {
    return percl_checksum(sum, &count, sizeof count);
}

static uint32_t add_names(uint32_t sum, const percl_names *names) {
    for (size_t i = 0; i < names->count; i++) {
        sum = add_text(sum, names->items[i]);
    }
    return add_count(sum, names->count);
}

/* Covers the values, and what the columns and classes are called and taken for. */
static uint32_t data_sum(const percl_data *data) {
    const percl_data_info *info = percl_data_about(data);
    const percl_schema *schema = &data->schema;
    uint32_t sum = add_names(add_count(add_count(0, info->rows), info->task), &schema->classes);
    for (size_t c = 0; c < schema->names.count; c++) {
        const percl_column *column = &schema->columns[c];
        if (column->role != PERCL_ROLE_IGNORED) {
            sum = add_text(add_text(sum, schema->names.items[c]), percl_role_names[column->role]);
            sum = add_names(sum, &column->categories);
            if (column->role == PERCL_ROLE_TEXT) {
                for (size_t row = 0; row < info->rows; row++) {
                    sum = add_text(sum, data->texts[c].bytes + data->texts[c].starts[row]);
                }
            }
            if (data->exact && data->exact[c]) {
                sum = percl_checksum(sum, data->exact[c], info->rows * sizeof(double));
            }
        }
    }
    sum = percl_checksum(sum, data->keys.groups, info->rows * sizeof(double));
    sum = percl_checksum(sum, data->keys.times, info->rows * sizeof(double));
    const size_t column = info->rows * sizeof(float);
    sum = percl_checksum(sum, data->features, info->features * column);
    sum = percl_checksum(sum, data->sparse.spans, info->rows * sizeof(percl_span));
    sum = percl_checksum(sum, data->sparse.entries, data->sparse.entry_count * sizeof(percl_entry));
    sum = percl_checksum(sum, percl_data_targets(data), info->targets * column);
    sum = percl_checksum(sum, data->exposures, column);
    return percl_checksum(sum, data->weights, column);
}

percl_status percl_fingerprint_inputs(percl_job *job, percl_error *error) {
    job->fingerprint.data = data_sum(job->data);
    if (job->test && job->ranks && percl_grid_size(&job->request) > 1) {
        job->fingerprint.test = data_sum(job->test);
    }
    /* The activations and the loss that are taken over from the model count among the settings. */
    const percl_model *init = job->init;
    if (!init) {
        return PERCL_OK;
    }
    char *preprocessing = NULL;
    PERCL_TRY(percl_encoder_to_json(init->encoder, &preprocessing, error));
    uint32_t own =
        add_count(add_text(0, init->info.bare ? "" : preprocessing), job->facts.incremental);
    free(preprocessing);
    for (size_t t = 0; t < init->members->network->tensor_count; t++) {
        const percl_tensor *tensor = &init->members->network->tensors[t];
        own = add_count(add_text(own, tensor->name), tensor->count);
    }
    const percl_member *const end = init->members + init->member_count;
    for (const percl_member *member = init->members; member < end; member++) {
        own = percl_checksum(own, member->parameters, member->network->parameters * sizeof(float));
        own = init->weights ? percl_checksum(own, &member->weight, sizeof member->weight) : own;
    }
    if (job->facts.incremental) {
        own = add_count(add_text(own, percl_optimizer_names[init->optimizer]), init->steps);
        for (const percl_member *member = init->members; member < end; member++) {
            own = percl_checksum(own, member->moments,
                                 2 * member->network->parameters * sizeof(float));
        }
    }
    job->fingerprint.init = own;
    return PERCL_OK;
}

/* Named values are summed, so that their order in the list of settings does not matter. */
static uint32_t named(const char *name, const void *value, size_t size) {
    return percl_checksum(add_text(0, name), value, size);
}

#define ADD_IF_SET(type, field, name)                                                              \
    values += recipe->field != 0 ? named(name, &recipe->field, sizeof(type)) : 0;

static uint32_t recipe_sum(const percl_recipe *recipe) {
    uint32_t values = 0;
    PERCL_SWEPT_SETTINGS(ADD_IF_SET)
    return add_count(values, recipe->seed);
}

uint32_t percl_fingerprint_settings(const percl_job *job) {
    const percl_option_values classes = job->request.class_weights;
    const percl_candidates *candidates = &job->candidates;
    uint32_t sum = 0;
    for (size_t s = 0; s < PERCL_SETTING_COUNT; s++) {
        char text[PERCL_SETTING_TEXT];
        if (percl_setting_spell(s, &job->setup.settings, text)) {
            sum += named(percl_setting_name(s), text, strlen(text));
        }
    }
    for (size_t i = 0; i < classes.count; i++) {
        const percl_class_weight given = percl_class_weight_of(classes.values[i]);
        sum = percl_checksum(sum, given.label, given.length);
        sum = percl_checksum(sum, &given.weight, sizeof(double));
    }
    for (size_t c = 0; c < candidates->count; c++) {
        const percl_architecture *network = &candidates->recipes[c].network->architecture;
        sum =
            percl_checksum(sum, network->width + 1, (network->layers - 1) * sizeof *network->width);
        sum = add_count(sum, recipe_sum(&candidates->recipes[c]));
    }
    return sum;
}
