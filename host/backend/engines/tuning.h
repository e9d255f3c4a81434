/* The choices that depend on a device's speed, and not on the plan. */
#ifndef PERCL_ENGINES_TUNING_H
#define PERCL_ENGINES_TUNING_H

#include "backend/engines/layered/tiles.h"

typedef struct percl_tuning {
    float tile_speed[PERCL_TILES]; /* on a large product, in any unit; 0 rules the tile out */
    size_t slice_rows;             /* the most that a work-group of the two-launch step takes */
    size_t sliced_width;           /* the widest dense layer that gets that step */
    double
        step_overhead; /* a compute unit's multiply-adds in the time of a layered step's launches */
} percl_tuning;

/* `slice_rows` is a power of two from the first to the second. */
enum { PERCL_LEAST_TUNED_ROWS = 8, PERCL_MOST_TUNED_ROWS = 64 };

percl_tuning percl_default_tuning(const percl_device *device);

/* The stored tuning once percl_load_tuning has found one, and otherwise the default. */
percl_tuning percl_device_tuning(const percl_device *device);

/* The same tuning, with every other tile ruled out. */
percl_tuning percl_only_tile(percl_tuning tuning, size_t tile);

#endif
