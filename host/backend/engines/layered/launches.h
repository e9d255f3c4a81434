/* A step of the layered engine is a list of launches. The list is made once for a call, and queued
 * for each pass with that pass's constants. */
#ifndef PERCL_ENGINES_LAYERED_LAUNCHES_H
#define PERCL_ENGINES_LAYERED_LAUNCHES_H

#include "backend/engines/store.h"

typedef struct {
    const percl_kernel_set *set;
    size_t kernel;
    size_t local_floats;
    Stage stage; /* its `tasks` are the work-groups for each job */
} percl_listed_launch;

/* An operation takes a launch each way, or two where it is a product in only some of a wave's
 * models. A few more serve the whole step. */
enum { PERCL_MOST_LAUNCHES = 4 * PERCL_MAX_OPERATIONS + 4 };

typedef struct {
    percl_listed_launch items[PERCL_MOST_LAUNCHES];
    size_t count;
} percl_launches;

/* Leaves out a launch that has no tasks. */
void percl_launches_add(percl_launches *launches, percl_listed_launch launch);

percl_status percl_launches_queue(const percl_launches *launches, percl_device *device,
                                  const percl_buffer buffers[BUFFER_COUNT], Step step,
                                  percl_error *error);

#endif
