#include "train/state.h"

#include "base/error.h"
#include "base/sizes.h"

#include <string.h>

/* A call moves at most 16 MB, unless one model is larger. */
enum { CALL_VALUES = 1 << 22 };

static size_t values_of(const percl_plan *plan, size_t model) {
    return plan->models[model].network->parameters;
}

/* Finishes with the group of models that was visited, and takes as many of the next as one call
 * moves. The group is empty after the last model. */
static percl_status next_group(percl_state_visit *visit, percl_error *error) {
    percl_engine *engine = visit->engine;
    percl_range *group = &visit->group;
    if (visit->writes && group->count > 0) {
        PERCL_TRY(engine->ops->write(engine, *group, visit->part, visit->buffer, error));
    }
    size_t values = 0;
    for (*group = (percl_range){group->first + group->count, 0};
         group->first + group->count < engine->plan->model_count; group->count++) {
        const size_t more =
            percl_plus(values, values_of(engine->plan, group->first + group->count));
        if (more > CALL_VALUES && group->count > 0) {
            break;
        }
        values = more;
    }
    free(visit->buffer);
    visit->values = visit->buffer = percl_allocate(values, sizeof(float));
    visit->model = group->first;
    PERCL_TRY(visit->buffer ? PERCL_OK : PERCL_OUT_OF_MEMORY(error));
    return visit->writes || group->count == 0
               ? PERCL_OK
               : engine->ops->read(engine, *group, visit->part, visit->buffer, error);
}

bool percl_visit_next(percl_state_visit *visit, percl_error *error) {
    if (visit->model + 1 < visit->group.first + visit->group.count) {
        visit->values += values_of(visit->engine->plan, visit->model++);
    } else if (visit->status == PERCL_OK) {
        visit->status = next_group(visit, error);
    }
    if (visit->status != PERCL_OK || visit->group.count == 0) {
        free(visit->buffer);
        return false;
    }
    visit->network = visit->engine->plan->models[visit->model].network;
    return true;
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
