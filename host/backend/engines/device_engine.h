/* The engine interface on an OpenCL device. It has a store, and a runner for each variant that its
 * models use. Each call of the interface becomes assignments for those runners. */
#ifndef PERCL_ENGINES_DEVICE_ENGINE_H
#define PERCL_ENGINES_DEVICE_ENGINE_H

#include "backend/engines/variant.h"

typedef struct {
    percl_engine base;
    percl_setup setup;
    percl_store store;
    const percl_variant **variants; /* [models] */
    size_t *order;                  /* the models' indices, grouped by runner */
    percl_runner *runners[PERCL_VARIANTS];
    size_t runner_count;
    percl_arena arena; /* owns all its memory on the host, and the engine itself */

    /* These exist once it has started. */
    Assignment *assignments; /* [store.assignment_capacity] */
    percl_kernel keep_best;
} percl_device_engine;

/* Chooses the variants and lays the models out, but makes nothing on the device. */
percl_status percl_device_engine_plan(percl_device *device, const percl_plan *plan,
                                      const percl_setup *setup, percl_device_engine **engine,
                                      percl_error *error);
/* Makes the buffers and builds the kernels. */
percl_status percl_device_engine_start(percl_device_engine *engine, percl_error *error);
void percl_device_engine_close(percl_device_engine *engine);

typedef percl_status percl_engine_opener(percl_device *device, const percl_plan *plan,
                                         percl_setup setup, percl_device_engine **engine,
                                         percl_error *error);

/* Plans and starts an engine as the setup says. This skips the proof; see proof.h. */
percl_engine_opener percl_device_engine_open;

/* Answers as many of a query's rows as fit in the store's results, and leaves the answers there on
 * the device. It sets `rows.count` to how many that was. */
percl_status percl_device_engine_results(percl_device_engine *engine, percl_query *query,
                                         percl_error *error);

#endif
