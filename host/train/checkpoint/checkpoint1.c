#include "train/checkpoint/checkpoint1.h"

#include "base/checksum.h"
#include "base/sizes.h"

#include <string.h>

enum { HEADER, COUNTERS, LOSSES, CURVES, STATE, TALLIES, TENSORS };

/* Each is a list of records, of `slots` values of `size` bytes; a curve's slot has many values. */
static const struct {
    const char *name;
    percl_dtype dtype;
    size_t slots, size;
} tensors[TENSORS] = {
    {"header", PERCL_U64, 4, 8}, {"counters", PERCL_U64, 7, 8}, {"losses", PERCL_F64, 4, 8},
    {"curves", PERCL_F64, 3, 8}, {"state", PERCL_F32, 4, 4},    {"tallies", PERCL_U8, 3, 4},
};

static const struct {
    const char *name;
    size_t tensor, slot;
    percl_value_type type;
} arrays[] = {
    {"step", HEADER, 0, PERCL_VALUE_U64},
    {"fingerprint.data", HEADER, 1, PERCL_VALUE_U64},
    {"fingerprint.settings", HEADER, 2, PERCL_VALUE_U64},
    {"models.epochs", COUNTERS, 0, PERCL_VALUE_U64},
    {"models.best_epoch", COUNTERS, 1, PERCL_VALUE_U64},
    {"models.diverged_epoch", COUNTERS, 2, PERCL_VALUE_U64},
    {"models.stale_epochs", COUNTERS, 3, PERCL_VALUE_U64},
    {"models.updates", COUNTERS, 4, PERCL_VALUE_U64},
    {"models.converged", COUNTERS, 5, PERCL_VALUE_U64},
    {"models.stopped", COUNTERS, 6, PERCL_VALUE_U64},
    {"models.loss", LOSSES, 0, PERCL_VALUE_DOUBLE},
    {"models.validation_loss", LOSSES, 1, PERCL_VALUE_DOUBLE},
    {"models.validation_accuracy", LOSSES, 2, PERCL_VALUE_DOUBLE},
    {"models.best_loss", LOSSES, 3, PERCL_VALUE_DOUBLE},
    {"curves.loss", CURVES, 0, PERCL_VALUE_DOUBLE},
    {"curves.validation_loss", CURVES, 1, PERCL_VALUE_DOUBLE},
    {"curves.validation_accuracy", CURVES, 2, PERCL_VALUE_DOUBLE},
    {"tallies.loss", TALLIES, 0, PERCL_VALUE_FLOAT},
    {"tallies.carry", TALLIES, 1, PERCL_VALUE_FLOAT},
    {"tallies.updates", TALLIES, 2, PERCL_VALUE_U32},
};

static const percl_stored_tensor *find(const percl_safetensors *file, size_t tensor) {
    return percl_safetensors_find(file, tensors[tensor].name);
}

static size_t bytes_of(const percl_safetensors *file, size_t tensor) {
    return percl_stored_count(find(file, tensor)) * (tensor == TALLIES ? 1 : tensors[tensor].size);
}

/* The header's last value is the checksum of its others, and of the other tensors. */
bool percl_checkpoint1_is_whole(const percl_safetensors *file) {
    for (size_t t = 0; t < TENSORS; t++) {
        if (!find(file, t) || find(file, t)->dtype != tensors[t].dtype) {
            return false;
        }
    }
    uint64_t header[4];
    if (bytes_of(file, HEADER) != sizeof header) {
        return false;
    }
    memcpy(header, find(file, HEADER)->data, sizeof header);
    uint32_t sum = percl_checksum(0, header, 3 * sizeof *header);
    for (size_t t = COUNTERS; t < TENSORS; t++) {
        sum = percl_checksum(sum, find(file, t)->data, bytes_of(file, t));
    }
    return sum == header[3];
}

size_t percl_checkpoint1_models(const percl_safetensors *file) {
    return percl_stored_count(find(file, COUNTERS)) / tensors[COUNTERS].slots;
}

percl_status percl_checkpoint1_read_array(const percl_safetensors *file,
                                          const percl_checkpoint_array *array, percl_error *error) {
    for (size_t a = 0; a < sizeof arrays / sizeof *arrays; a++) {
        if (strcmp(arrays[a].name, array->name) != 0) {
            continue;
        }
        const size_t t = arrays[a].tensor, slot = array->width * tensors[t].size;
        const size_t stride = tensors[t].slots * slot;
        if (bytes_of(file, t) != array->rows * stride) {
            return PERCL_MISSHAPEN(error, tensors[t].name);
        }
        void *first = (char *)find(file, t)->data + arrays[a].slot * slot;
        percl_convert_array(&(percl_checkpoint_array){array->name, arrays[a].type, first,
                                                      array->rows, array->width, stride},
                            array);
    }
    return PERCL_OK;
}

percl_status percl_checkpoint1_find_state(const percl_safetensors *file, const percl_plan *plan,
                                          percl_state_part part, percl_stored_state *state,
                                          percl_error *error) {
    static const size_t places[PERCL_STATE_PARTS] = {[PERCL_STATE_WEIGHTS] = 0,
                                                     [PERCL_STATE_MOMENT1] = 1,
                                                     [PERCL_STATE_MOMENT2] = 2,
                                                     [PERCL_STATE_BEST] = 3};
    size_t values = 0;
    for (size_t m = 0; m < plan->model_count; m++) {
        values = percl_plus(values, plan->models[m].network->parameters);
    }
    if (percl_stored_count(find(file, STATE)) != percl_times(values, tensors[STATE].slots)) {
        return PERCL_MISSHAPEN(error, tensors[STATE].name);
    }
    state->flat = find(file, STATE)->data;
    state->place = places[part];
    state->places = tensors[STATE].slots;
    return PERCL_OK;
}
