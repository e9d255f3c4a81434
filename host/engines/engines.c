#include "engines/engines.h"

#include "base/error.h"
#include "reference/reference.h"
#include "runtime/runtime.h"

percl_status percl_engine_open(percl_device *device, const percl_plan *plan, percl_engine **engine,
                               percl_error *error) {
    if (device->id) {
        return PERCL_FAIL(error, PERCL_ERROR_DEVICE, "only --device reference has an engine");
    }
    return percl_reference_open(plan, engine, error);
}
