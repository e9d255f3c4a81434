#include "serve/predict/packed.h"

#include "base/error.h"
#include "base/sizes.h"

#include <string.h>

/* A block's values stay in the cache from one layer to the next. Its rows are a multiple of every
 * register block's. */
enum { BLOCK_ROWS = 48, BLOCK_VALUES = 1 << 17 };

const percl_instructions *percl_instructions_at(size_t index) {
#ifdef PERCL_X86_64
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    if (avx2 && __builtin_cpu_supports("avx512f") && index-- == 0) {
        return &percl_avx512;
    }
    if (avx2 && index-- == 0) {
        return &percl_avx2;
    }
#endif
    return index == 0 ? &percl_portable : NULL;
}

static size_t padded(size_t count) {
    return percl_round_up(count, PERCL_LINE);
}

float *percl_allocate_lines(size_t count) {
    const size_t bytes = percl_times(padded(percl_max(count, 1)), sizeof(float));
    return bytes > PTRDIFF_MAX ? NULL : aligned_alloc(PERCL_LINE * sizeof(float), bytes);
}

/* Every tensor but the table is packed as [the rest, its padded first dimension]. */
static size_t packed_count(const percl_tensor *tensor) {
    return percl_times(tensor->count / tensor->shape[0], padded(tensor->shape[0]));
}

static void pack_tensor(const percl_tensor *tensor, const float *from, size_t panel, float *to) {
    const size_t columns = tensor->shape[0], height = tensor->count / columns;
    memset(to, 0, packed_count(tensor) * sizeof *to);
    if (tensor->lazy) {
        memcpy(to, from, tensor->count * sizeof *to);
        return;
    }
    for (size_t first = 0; first < columns; first += panel) {
        const size_t width = percl_min(panel, padded(columns) - first);
        for (size_t i = 0; i < height; i++) {
            for (size_t j = first; j < percl_min(first + width, columns); j++) {
                to[first * height + i * width + j - first] = from[j * height + i];
            }
        }
    }
}

percl_status percl_pack(const percl_network *network, const float *parameters, size_t members,
                        const percl_instructions *instructions, percl_packed *packed,
                        percl_error *error) {
    size_t count = 0, widest = 1;
    for (size_t t = 0; t < network->tensor_count; t++) {
        count = percl_plus(count, packed_count(&network->tensors[t]));
    }
    for (size_t l = 0; l < network->operation_count; l++) {
        widest = percl_max(widest, padded(network->operations[l].outputs));
    }
    const size_t rows = percl_min(percl_divide_up(BLOCK_VALUES, widest), BLOCK_ROWS);
    *packed = (percl_packed){
        .network = network,
        .instructions = instructions,
        .tensors = (const float **)percl_allocate(members * network->tensor_count, sizeof(float *)),
        .values = percl_allocate_lines(percl_times(members, count)),
        .block_rows = rows,
        .scratch_size = 2 * rows * widest};
    if (!packed->tensors || !packed->values) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    const float **place = packed->tensors;
    float *next = packed->values;
    for (size_t m = 0; m < members; m++, parameters += network->parameters) {
        for (size_t l = 0; l < network->operation_count; l++) {
            const percl_operation *layer = &network->operations[l];
            for (size_t t = 0; t < layer->tensor_count; t++) {
                const percl_tensor *tensor = &layer->tensors[t];
                const size_t panel = layer->kind == PERCL_DENSE
                                         ? PERCL_PANEL_VECTORS * instructions->width
                                         : padded(tensor->shape[0]);
                pack_tensor(tensor, parameters + tensor->offset, panel, next);
                *place++ = next;
                next += packed_count(tensor);
            }
        }
    }
    return PERCL_OK;
}

void percl_packed_clear(percl_packed *packed) {
    free((void *)packed->tensors);
    free(packed->values);
    *packed = (percl_packed){0};
}

void percl_packed_forward(const percl_packed *packed, size_t member, size_t layers,
                          const float *inputs, const percl_entry *entries, size_t rows,
                          float *outputs, float *scratch) {
    const percl_network *network = packed->network;
    const size_t width = network->operations[layers - 1].outputs;
    for (size_t first = 0; first < rows; first += packed->block_rows) {
        const size_t count = percl_min(rows - first, packed->block_rows);
        const float *const *tensors = packed->tensors + member * network->tensor_count;
        size_t pitch = entries ? 2 : network->inputs;
        const float *x = inputs + first * pitch;
        for (size_t l = 0; l < layers; l++) {
            const percl_operation *layer = &network->operations[l];
            float *y = scratch + l % 2 * packed->scratch_size / 2;
            if (entries && l == 0) {
                packed->instructions->forward_sparse(layer, tensors, x, entries, count, y);
            } else {
                packed->instructions->forward(layer, tensors, x, pitch, count, y);
            }
            tensors += layer->tensor_count;
            x = y;
            pitch = padded(layer->outputs);
        }
        for (size_t row = 0; row < count; row++) {
            memcpy(outputs + (first + row) * width, x + row * pitch, width * sizeof *x);
        }
    }
}
