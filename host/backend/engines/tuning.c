#include "backend/engines/tuning.h"

percl_tuning percl_default_tuning(const percl_device *device) {
    percl_tuning tuning = {
        .slice_rows = 16, .sliced_width = 256, .step_overhead = device->gpu_kernels ? 5e5 : 3.5e6};
    for (size_t t = 0; t < PERCL_TILES; t++) {
        tuning.tile_speed[t] = percl_tiles[t].speed[device->vendor];
    }
    return tuning;
}

percl_tuning percl_device_tuning(const percl_device *device) {
    return device->tuning ? *device->tuning : percl_default_tuning(device);
}

percl_tuning percl_only_tile(percl_tuning tuning, size_t tile) {
    for (size_t t = 0; t < PERCL_TILES; t++) {
        tuning.tile_speed[t] = t == tile ? 1.0F : 0.0F;
    }
    return tuning;
}
