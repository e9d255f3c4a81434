/* Moving weights and optimiser state between the host and an engine. */
#ifndef PERCL_TRAIN_STATE_H
#define PERCL_TRAIN_STATE_H

#include "backend/graph/engine.h"

/* A visit to one part of the state of each of an engine's models in turn. It moves many models in
 * each call of the engine, and needs little memory. Set the first three fields, and loop to the
 * end:
 *
 *     percl_state_visit visit = {engine, part, .writes = true};
 *     while (percl_visit_next(&visit, error)) { fill visit.values for visit.model }
 *     return visit.status;
 */
typedef struct {
    percl_engine *engine;
    percl_state_part part;
    bool writes;         /* the caller fills the values, which start as zeros */
    percl_status status; /* the caller may set a failure here, which ends the visit */
    size_t model;
    const percl_network *network; /* that model's */
    float *values;
    percl_range group; /* the models that move in one call, */
    float *buffer;     /* and all their values */
} percl_state_visit;

bool percl_visit_next(percl_state_visit *visit, percl_error *error);

/* The part that holds the optimiser's moment 0 or 1. */
static inline percl_state_part percl_moment_part(size_t moment) {
    return moment ? PERCL_STATE_MOMENT2 : PERCL_STATE_MOMENT1;
}

/* The network's tensor of the same name, or NULL. */
const percl_tensor *percl_matching_tensor(const percl_network *network, const percl_tensor *tensor);

/* Fills the first `tensors` tensors of one network from those of the same names in another, whose
 * rows may end with more columns. */
void percl_copy_tensors(const percl_network *source, const float *from, const percl_network *target,
                        size_t tensors, float *to);

#endif
