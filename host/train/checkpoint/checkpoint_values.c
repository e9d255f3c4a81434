#include "train/checkpoint/checkpoint_values.h"

#include "base/sizes.h"

#include <string.h>

typedef union {
    double real;
    float single;
    uint64_t whole;
    bool flag;
} value;

static const size_t sizes[] = {[PERCL_VALUE_DOUBLE] = sizeof(double),
                               [PERCL_VALUE_FLOAT] = sizeof(float),
                               [PERCL_VALUE_U64] = sizeof(uint64_t),
                               [PERCL_VALUE_U32] = sizeof(uint32_t),
                               [PERCL_VALUE_BOOL] = sizeof(bool)};

/* By way of `real` or `whole`. On a little-endian machine, zeros widen a whole number. */
static void convert(const void *from, percl_value_type from_type, void *to,
                    percl_value_type to_type) {
    value v = {.whole = 0};
    memcpy(&v, from, sizes[from_type]);
    if (from_type == PERCL_VALUE_FLOAT) {
        v = (value){.real = v.single};
    }
    if (to_type == PERCL_VALUE_FLOAT) {
        v = (value){.single = (float)v.real};
    } else if (to_type == PERCL_VALUE_BOOL) {
        v = (value){.flag = v.whole != 0};
    }
    memcpy(to, &v, sizes[to_type]);
}

static void *value_at(const percl_checkpoint_array *array, size_t row, size_t column) {
    return (char *)array->first + row * array->stride + column * sizes[array->type];
}

void percl_convert_array(const percl_checkpoint_array *from, const percl_checkpoint_array *to) {
    for (size_t row = 0; row < to->rows; row++) {
        for (size_t column = 0; column < to->width; column++) {
            convert(value_at(from, row, column), from->type, value_at(to, row, column), to->type);
        }
    }
}

/* Or the place for a new stack. */
static percl_tensor_stack *find_stack(percl_stored_state *state, const percl_tensor *tensor) {
    size_t s = 0;
    while (s < state->stack_count && strcmp(state->stacks[s].first->name, tensor->name) != 0) {
        s++;
    }
    return &state->stacks[s];
}

percl_stored_state *percl_stored_state_create(const percl_plan *plan) {
    enum { MOST_NAMES = (PERCL_MAX_LAYERS + PERCL_LAYER_KINDS) * PERCL_MAX_LAYER_TENSORS };
    percl_stored_state *state =
        percl_allocate(1, sizeof *state + MOST_NAMES * sizeof *state->stacks);
    for (size_t m = 0; state && m < plan->model_count; m++) {
        const percl_network *network = plan->models[m].network;
        for (size_t t = 0; t < network->tensor_count; t++) {
            const percl_tensor *tensor = &network->tensors[t];
            percl_tensor_stack *stack = find_stack(state, tensor);
            if (!stack->first) {
                *stack = (percl_tensor_stack){.first = tensor, .alike = true};
                state->stack_count++;
            }
            stack->alike &= memcmp(stack->first->shape, tensor->shape, sizeof tensor->shape) == 0;
            stack->models++;
            stack->count = percl_plus(stack->count, tensor->count);
        }
    }
    return state;
}

/* Where the next model's values of a tensor lie. */
static unsigned char *take(percl_stored_state *state, const percl_tensor *tensor) {
    percl_tensor_stack *stack = find_stack(state, tensor);
    stack->next += tensor->count * sizeof(float);
    return stack->next - tensor->count * sizeof(float);
}

void percl_stored_state_put(percl_stored_state *state, const percl_network *network,
                            const float *values) {
    for (size_t t = 0; t < network->tensor_count; t++) {
        const percl_tensor *tensor = &network->tensors[t];
        memcpy(take(state, tensor), values + tensor->offset, tensor->count * sizeof *values);
    }
}

void percl_stored_state_get(percl_stored_state *state, const percl_network *network,
                            float *values) {
    if (state->flat) {
        const size_t bytes = network->parameters * sizeof *values;
        memcpy(values, state->flat + state->place * bytes, bytes);
        state->flat += state->places * bytes;
        return;
    }
    for (size_t t = 0; t < network->tensor_count; t++) {
        const percl_tensor *tensor = &network->tensors[t];
        memcpy(values + tensor->offset, take(state, tensor), tensor->count * sizeof *values);
    }
}
