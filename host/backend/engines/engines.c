#include "backend/engines/engines.h"

#include "backend/engines/proof.h"
#include "backend/reference/reference.h"
#include "base/error.h"

percl_status percl_engine_open(percl_device *device, const percl_plan *plan, percl_engine **engine,
                               percl_error *error) {
    PERCL_TRY(percl_load_tuning(device, error));
    const percl_tuning tuning = percl_device_tuning(device);
    return percl_tuned_engine_open(device, plan, &tuning, engine, error);
}

percl_status percl_tuned_engine_open(percl_device *device, const percl_plan *plan,
                                     const percl_tuning *tuning, percl_engine **engine,
                                     percl_error *error) {
    if (!device->id) {
        return percl_reference_open(plan, device->precision, engine, error);
    }
    const percl_setup setup = {.tuning = *tuning};
    percl_device_engine *opened = NULL;
    PERCL_TRY(percl_checked_engine_open(device, plan, setup, &opened, error));
    *engine = &opened->base;
    return PERCL_OK;
}

percl_status percl_engine_reread(percl_device *device, percl_engine *engine, size_t rows,
                                 percl_error *error) {
    const percl_store *store = device->id ? &((percl_device_engine *)engine)->store : NULL;
    if (!store || store->streams) {
        return PERCL_OK; /* it reads the host's rows in every call */
    }
    const percl_matrix *data = &engine->plan->data;
    return percl_buffer_write(device, store->buffers[BUFFER_FEATURES], 0,
                              rows * data->inputs * sizeof(float), data->features, error);
}
