/* Choosing the gpu family's matmul tiles. */
#include "base/sizes.h"
#include "ops/ops.h"

const percl_tile percl_tiles[PERCL_TILES] = {
    {128, 8, 8}, /* large products */
    {64, 4, 16}, /* middling ones */
    {64, 8, 8},  /* the same, where work-groups hold only 64 */
    {32, 4, 32}, /* small ones */
    {16, 4, 16}, /* the smallest, which need the most groups to fill a device */
    {4, 4, 4},   /* what every device can run */
};

enum { SMALLEST_USEFUL = 4, ROWS_A_SPLIT = 32, MOST_SPLITS = 64 };

size_t percl_tile_items(size_t tile) {
    const size_t side = percl_tiles[tile].tile / percl_tiles[tile].own;
    return side * side;
}

bool percl_tile_fits(const percl_device *device, size_t tile) {
    const size_t bytes = 2 * percl_tiles[tile].depth * (percl_tiles[tile].tile + 4) * sizeof(float);
    return percl_tile_items(tile) <= device->group_limit && bytes <= device->info.local_memory;
}

static size_t groups_for(size_t tile, size_t rows, size_t columns) {
    const size_t side = percl_tiles[tile].tile;
    return percl_divide_up(rows, side) * percl_divide_up(columns, side);
}

/* The largest tile that is mostly full and gives every compute unit a work-group. */
size_t percl_tile_for(const percl_device *device, size_t rows, size_t columns) {
    if (device->forced_tile) {
        return device->forced_tile - 1;
    }
    for (size_t tile = 0; tile < PERCL_TILES - 1; tile++) {
        const size_t side = percl_tiles[tile].tile;
        const bool full = side <= 32 || 4 * percl_min(rows, columns) > 3 * side;
        const bool busy = groups_for(tile, rows, columns) >= device->info.compute_units;
        /* Below 32 a work-group is smaller than a warp, so only narrow results go there. */
        const bool last = tile == SMALLEST_USEFUL || (side == 32 && rows > 16);
        if (percl_tile_fits(device, tile) && ((full && busy && rows > 16) || last)) {
            return tile;
        }
    }
    return PERCL_TILES - 1;
}

size_t percl_splits_for(const percl_device *device, size_t inputs, size_t outputs, size_t batch) {
    const size_t most = percl_min(percl_max(batch / ROWS_A_SPLIT, 1), MOST_SPLITS);
    const size_t groups = groups_for(percl_tile_for(device, inputs, outputs), inputs, outputs);
    return percl_min(percl_divide_up(2 * (size_t)device->info.compute_units, groups), most);
}
