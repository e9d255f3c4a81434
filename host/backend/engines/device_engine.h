/* The engine on an OpenCL device: a store, and a runner for each form that its models have. */
#ifndef PERCL_ENGINES_DEVICE_ENGINE_H
#define PERCL_ENGINES_DEVICE_ENGINE_H

#include "backend/engines/form.h"
#include "backend/engines/state.h"

typedef struct {
    percl_engine base;
    percl_setup setup;
    percl_store store;
    const percl_form **forms; /* [models] */
    size_t *order;            /* the models, by runner */
    percl_runner *runners[PERCL_FORMS];
    size_t runner_count;

    /* These exist once it has started. */
    Job *jobs; /* [models + 1] */
    percl_staging staging;
    percl_kernel keep_best;
} percl_device_engine;

/* Chooses the forms and lays the models out, but makes nothing on the device. It leaves `base.ops`
 * to the caller. */
percl_status percl_device_engine_plan(percl_device *device, const percl_plan *plan,
                                      const percl_setup *setup, percl_device_engine **engine,
                                      percl_error *error);
/* Makes the buffers and builds the kernels. */
percl_status percl_device_engine_start(percl_device_engine *engine, percl_error *error);
void percl_device_engine_close(percl_device_engine *engine);

#endif
