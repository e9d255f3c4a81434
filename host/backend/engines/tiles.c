#include "backend/engines/tiles.h"

#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"

/* The speeds are for other vendors, NVIDIA, AMD and Intel. */
const percl_tile percl_tiles[PERCL_TILES] = {
    {128, 128, 8, 8, 8, false, {100, 100, 100, 0}},       /* large products */
    {128, 64, 8, 4, 16, false, {90, 90, 90, 0}},          /* the same, in fewer registers */
    {64, 64, 4, 4, 16, false, {75, 75, 75, 75}},          /* middling ones */
    {64, 32, 4, 4, 16, false, {60, 60, 60, 60}},          /* small or narrow ones */
    {32, 32, 4, 4, 32, false, {45, 45, 45, 0}},           /* few rows, or work-groups of only 64 */
    {128, 64, 4, 8, 32, true, {0, 300, 0, 0}},            /* large products on tensor cores */
    {64, 32, 4, 8, 32, true, {0, 170, 0, 0}},             /* small or narrow ones */
    {4, 4, 4, 4, 4, false, {0.01F, 0.01F, 0.01F, 0.01F}}, /* what every device can run */
};

/* A compute unit needs about this many work-items to be busy. */
enum { BUSY_ITEMS = 128 };

static size_t tile_items(size_t tile) {
    const percl_tile *t = &percl_tiles[tile];
    return t->rows / t->own_rows * (t->columns / t->own_columns);
}

bool percl_tile_fits(const percl_device *device, size_t tile) {
    const percl_tile *t = &percl_tiles[tile];
    const size_t bytes = t->depth * (t->rows + t->columns + 8) * sizeof(float);
    return t->tf32 == device->tf32 && tile_items(tile) <= device->group_limit &&
           bytes <= device->info.local_memory && !(device->failed_tiles >> tile & 1);
}

size_t percl_last_tile(const percl_device *device) {
    size_t tile = PERCL_TILES - 1;
    while (percl_tiles[tile].tf32 != device->tf32) {
        tile--;
    }
    return tile;
}

percl_tile_name percl_name_tile(size_t tile) {
    const percl_tile *t = &percl_tiles[tile];
    percl_tile_name name;
    percl_format(name.text, sizeof name.text, "%zux%zux%zu by %zux%zu%s", t->rows, t->columns,
                 t->depth, t->own_rows, t->own_columns, t->tf32 ? " tf32" : "");
    return name;
}

size_t percl_tile_groups(size_t tile, size_t rows, size_t columns) {
    return percl_divide_up(rows, percl_tiles[tile].rows) *
           percl_divide_up(columns, percl_tiles[tile].columns);
}

double percl_tile_time(const percl_device *device, size_t tile, float speed, size_t groups) {
    const size_t busy = percl_units(device) * percl_divide_up(BUSY_ITEMS, tile_items(tile));
    return (double)(percl_round_up(groups, busy) * percl_tiles[tile].rows *
                    percl_tiles[tile].columns) /
           speed;
}

percl_status percl_tile_open(percl_device *device, size_t tile, bool emulate_mma,
                             percl_kernel_set *set, percl_error *error) {
    static const char *const names[] = {"forward", "backward", "weight_gradient", NULL};
    const percl_tile *t = &percl_tiles[tile];
    char defines[128];
    percl_format(defines, sizeof defines,
                 "-DTILE_ROWS=%zu -DTILE_COLUMNS=%zu -DOWN_ROWS=%zu -DOWN_COLUMNS=%zu -DDEPTH=%zu "
                 "-DTF32=%d -DEMULATE_MMA=%d",
                 t->rows, t->columns, t->own_rows, t->own_columns, t->depth, t->tf32, emulate_mma);
    PERCL_TRY(percl_kernel_set_open(device, percl_gpu_matmul_source, defines, names,
                                    tile_items(tile), set, error));
    /* A kernel's registers may allow fewer work-items than the device states. */
    return percl_kernel_set_fits(set)
               ? PERCL_OK
               : PERCL_FAIL(error, PERCL_ERROR_DEVICE, "%s cannot launch the tile %s",
                            device->info.name, percl_name_tile(tile).text);
}
