#include "train/state.h"

#include "base/arena.h"

#include <string.h>

/* A call moves at most 16 MB, unless one model is larger. */
enum { CALL_VALUES = 1 << 22 };

static size_t values_of(const percl_plan *plan, size_t model) {
    return plan->models[model].network->parameters;
}

/* As many of the models after `done` as one call moves. */
static percl_range next_group(const percl_plan *plan, percl_range done) {
    percl_range group = {done.first + done.count, 0};
    for (size_t values = 0; group.first + group.count < plan->model_count; group.count++) {
        values = percl_plus(values, values_of(plan, group.first + group.count));
        if (values > CALL_VALUES && group.count > 0) {
            break;
        }
    }
    return group;
}

static percl_status move(percl_engine *engine, percl_state_part part, bool to_engine,
                         percl_state_fn visit, void *context, percl_error *error) {
    const percl_plan *plan = engine->plan;
    size_t largest = 0, total = 0;
    for (size_t m = 0; m < plan->model_count; m++) {
        largest = percl_max(largest, values_of(plan, m));
        total = percl_plus(total, values_of(plan, m));
    }
    PERCL_SCRATCH(scratch);
    float *values = NULL;
    PERCL_TRY_ALLOCATE(&scratch, values, percl_max(largest, percl_min(total, CALL_VALUES)), error);
    for (percl_range group = {0}; (group = next_group(plan, group)).count > 0;) {
        PERCL_TRY(to_engine ? PERCL_OK : engine->ops->read(engine, group, part, values, error));
        for (size_t i = 0, at = 0; i < group.count; i++) {
            visit(context, group.first + i, values + at);
            at += values_of(plan, group.first + i);
        }
        PERCL_TRY(to_engine ? engine->ops->write(engine, group, part, values, error) : PERCL_OK);
    }
    return PERCL_OK;
}

percl_status percl_write_state(percl_engine *engine, percl_state_part part, percl_state_fn fill,
                               void *context, percl_error *error) {
    return move(engine, part, true, fill, context, error);
}

percl_status percl_read_state(percl_engine *engine, percl_state_part part, percl_state_fn use,
                              void *context, percl_error *error) {
    return move(engine, part, false, use, context, error);
}

const percl_tensor *percl_matching_tensor(const percl_network *network,
                                          const percl_tensor *tensor) {
    for (size_t t = 0; t < network->tensor_count; t++) {
        if (strcmp(network->tensors[t].name, tensor->name) == 0) {
            return &network->tensors[t];
        }
    }
    return NULL;
}

void percl_copy_tensors(const percl_network *source, const float *from, const percl_network *target,
                        size_t tensors, float *to) {
    for (size_t t = 0; t < tensors; t++) {
        const percl_tensor *kept = &target->tensors[t];
        const percl_tensor *found = percl_matching_tensor(source, kept);
        const size_t columns = kept->shape[kept->rank - 1], stride = found->shape[found->rank - 1];
        for (size_t row = 0; row < kept->count / columns; row++) {
            memcpy(to + kept->offset + row * columns, from + found->offset + row * stride,
                   columns * sizeof *to);
        }
    }
}
