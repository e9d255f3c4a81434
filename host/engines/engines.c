#include "engines/engines.h"

#include "base/error.h"
#include "engines/device_engine.h"
#include "reference/reference.h"

percl_status percl_engine_open(percl_device *device, const percl_plan *plan, percl_engine **engine,
                               percl_error *error) {
    if (!device->id) {
        return percl_reference_open(plan, engine, error);
    }
    percl_device_engine *opened = NULL;
    PERCL_TRY(percl_device_engine_open(device, plan, NULL, &opened, error));
    const percl_status status = percl_prove(opened, error);
    if (status != PERCL_OK) {
        percl_device_engine_close(&opened->base);
        return status;
    }
    *engine = &opened->base;
    return PERCL_OK;
}
