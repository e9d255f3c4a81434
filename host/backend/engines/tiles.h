/* The tiles of the gpu family's matmuls; kernels/gpu/tile.cl. */
#ifndef PERCL_ENGINES_TILES_H
#define PERCL_ENGINES_TILES_H

#include "backend/runtime/kernels.h"

typedef struct {
    size_t rows, columns;         /* of a work-group */
    size_t own_rows, own_columns; /* of a work-item */
    size_t depth;                 /* in words; see kernels/shared/precision.cl */
    /* Guessed relative speeds, which are used until the device is tuned. A speed is 0 if the
     * vendor's compiler spills registers with this tile.
     * scripts/gpu-registers.sh checks that all tiles build, and that the chosen ones do not spill.
     */
    float speed[PERCL_VENDORS];
} percl_tile;

/* Every device can run the last. */
enum { PERCL_TILES = 6 };
extern const percl_tile percl_tiles[PERCL_TILES];

/* Whether the tile suits the device's matrix unit, is within its limits, and has not failed. */
bool percl_tile_fits(const percl_device *device, size_t tile);
/* The last tile that suits the device's matrix unit. It is the fallback if no other can be used, so
 * its failure is an error. */
size_t percl_last_tile(const percl_device *device);

typedef struct {
    char text[48];
} percl_tile_name;

percl_tile_name percl_name_tile(size_t tile);

/* The work-groups for a result of that size. */
size_t percl_tile_groups(size_t tile, size_t rows, size_t columns);
/* A guess at the time of a launch of that many, to compare tiles by. */
double percl_tile_time(const percl_device *device, size_t tile, float speed, size_t groups);

enum { PERCL_FORWARD, PERCL_BACKWARD, PERCL_WEIGHT_GRADIENT };

/* Builds those three kernels. It fails if the device cannot launch them. */
percl_status percl_tile_open(percl_device *device, size_t tile, percl_kernel_set *set,
                             percl_error *error);

#endif
