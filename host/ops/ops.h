/* Building and launching the kernels. */
#ifndef PERCL_OPS_OPS_H
#define PERCL_OPS_OPS_H

#include "runtime/runtime.h"
#include "shared/abi.h"

/* programs.c */

/* Columns in a panel; kernels/shared/layout.cl. */
size_t percl_panel(const percl_device *device);
/* Rows in a register block; kernels/cpu/matmul.cl. */
size_t percl_tall(const percl_device *device);

/* Builds a program with the family's constants and `defines`. The first one on a device also shows
 * that the driver runs long loops to their end. */
percl_status percl_build(percl_device *device, const char *source, const char *defines,
                         percl_program **program, percl_error *error);

/* Kernels that are built for one size of work-group. */
typedef struct {
    percl_program *program;
    percl_kernel kernels[5];
    size_t group_size;
} percl_kernel_set;

/* `names` ends with NULL. */
percl_status percl_kernel_set_open(percl_device *device, const char *source, const char *defines,
                                   const char *const *names, size_t group_size,
                                   percl_kernel_set *set, percl_error *error);
/* Whether the device can launch all of the set's kernels at its size. */
bool percl_kernel_set_fits(const percl_kernel_set *set);
/* Opens the set with GROUP defined as the largest power of two, up to 256, that fits. */
percl_status percl_kernel_set_fit(percl_device *device, const char *source,
                                  const char *const *names, percl_kernel_set *set,
                                  percl_error *error);
void percl_kernel_set_close(percl_kernel_set *set);

/* tiles.c: the gpu family's matmul tiles, largest first; kernels/gpu/matmul.cl. */

typedef struct {
    size_t tile, own, depth;
} percl_tile;

enum { PERCL_TILES = 6 };
extern const percl_tile percl_tiles[PERCL_TILES];

size_t percl_tile_items(size_t tile);
/* Whether the device's stated limits allow the tile. */
bool percl_tile_fits(const percl_device *device, size_t tile);
/* For a result of [rows, columns]. */
size_t percl_tile_for(const percl_device *device, size_t rows, size_t columns);
/* How many ways to split the batch in a weight gradient. */
size_t percl_splits_for(const percl_device *device, size_t inputs, size_t outputs, size_t batch);

/* The launches of the layered engine, for one family. */

typedef struct {
    percl_device *device;
    const percl_buffer *buffers; /* [BUFFER_COUNT] */
    percl_kernel_set main;
    percl_kernel_set matmuls[PERCL_TILES]; /* gpu: those in use */
} percl_launcher;

typedef struct {
    /* Builds what a model needs for passes of `rows` rows. */
    percl_status (*prepare)(percl_launcher *launcher, const Model *model, const Layer *layers,
                            size_t rows, percl_error *error);
    /* Queues a whole pass. With no rows it only takes the stored gradient. */
    percl_status (*pass)(percl_launcher *launcher, const Layer *layers, Pass pass,
                         percl_error *error);
    /* Queues just one layer's forward matmul. */
    percl_status (*matmul)(percl_launcher *launcher, const Layer *layers, Pass pass, size_t layer,
                           percl_error *error);
} percl_family;

extern const percl_family percl_cpu_family, percl_gpu_family;

percl_status percl_launch_stage(const percl_launcher *launcher, const percl_kernel_set *set,
                                size_t kernel, const Stage *stage, size_t groups,
                                percl_error *error);
void percl_launcher_close(percl_launcher *launcher);

#endif
