#include "backend/engines/proven.h"

#include "backend/engines/proof.h"
#include "base/error.h"

/* Sets `again` if a tile failed that another can replace. */
static percl_status prove_runner(const percl_runner *runner, bool *again, percl_error *error) {
    percl_device *device = runner->store->device;
    if (!runner->tiles) {
        return percl_prove(runner, 0, error);
    }
    for (size_t tile = 0; tile < PERCL_TILES; tile++) {
        percl_error cause;
        const percl_status status =
            runner->tiles >> tile & 1 ? percl_prove(runner, tile, &cause) : PERCL_OK;
        if (status == PERCL_ERROR_DEVICE && tile != percl_last_tile(device)) {
            device->failed_tiles |= 1U << tile;
            *again = true;
            PERCL_TRY(!device->tf32 && percl_doubts_all_tiles(device)
                          ? percl_prove(runner, percl_last_tile(device), error)
                          : PERCL_OK);
        } else if (status == PERCL_ERROR_DEVICE && device->tf32) {
            return PERCL_FAIL(error, status,
                              "--precision tf32 does not work here, so use float32: %s",
                              cause.message);
        } else if (status != PERCL_OK) {
            return PERCL_FAIL(error, status, "%s", cause.message);
        }
    }
    return PERCL_OK;
}

/* Sets `again` if the engine must be planned anew, perhaps with another setup. */
static percl_status try_engine(percl_device_engine *engine, percl_setup *setup, bool *again,
                               percl_error *error) {
    const percl_store *store = &engine->store;
    if (!store->streams && !store->plan->data.device_features && !percl_store_fits_rows(store)) {
        *again = setup->streams = true;
        return PERCL_OK;
    }
    for (size_t r = 0; r < engine->runner_count; r++) {
        PERCL_TRY(prove_runner(engine->runners[r], again, error));
    }
    return *again ? PERCL_OK : percl_device_engine_start(engine, error);
}

/* Other programs may hold much of a device's memory, and OpenCL cannot tell how much. Gives up the
 * spare workspace first, and then the resident rows; false if nothing is left to give up. */
static bool economise(const percl_device *device, const percl_plan *plan, percl_setup *setup) {
    if (!setup->lean) {
        return setup->lean = true;
    }
    const bool may_stream = !plan->data.device_features && plan->algorithm == PERCL_BACKPROP &&
                            device->engine != PERCL_ENGINE_FUSED;
    return may_stream && !setup->streams && (setup->streams = true);
}

percl_status percl_proven_engine_open(percl_device *device, const percl_plan *plan,
                                      percl_setup setup, percl_device_engine **engine,
                                      percl_error *error) {
    for (;;) {
        bool again = false;
        percl_device_engine *fresh = NULL;
        PERCL_TRY(percl_device_engine_plan(device, plan, &setup, &fresh, error));
        const size_t denied = device->denied_buffers;
        const percl_status status = try_engine(fresh, &setup, &again, error);
        if (status == PERCL_OK && !again) {
            fresh->base.ops = &percl_device_calls;
            *engine = fresh;
            return PERCL_OK;
        }
        percl_device_engine_close(fresh);
        if (device->denied_buffers == denied || !economise(device, plan, &setup)) {
            PERCL_TRY(status);
        }
    }
}
