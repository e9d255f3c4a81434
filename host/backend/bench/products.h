/* Timing the matmul, tile by tile. */
#ifndef PERCL_BENCH_PRODUCTS_H
#define PERCL_BENCH_PRODUCTS_H

#include <percl/bench.h>

/* c[rows, outputs] = a[rows, inputs] w[outputs, inputs]ᵀ, all row-major. */
typedef struct {
    size_t rows, inputs, outputs;
    const float *a, *w;
    float *c;
} percl_product;

/* Computes the product, then times a layer's forward kernel on it, with the operands resident in
 * the layout that training keeps them in. */
percl_status percl_time_matmul(percl_device *device, const percl_product *product, double *seconds,
                               percl_error *error);

/* Reports each tile's speed on the product, as percl_bench_tiles does. */
percl_status percl_bench_product(percl_device *device, const percl_product *product,
                                 percl_tile_fn report, void *context, percl_error *error);

/* Times a tile on the largest square product that keeps a launch short, whose side it gives. */
percl_status percl_time_tile(percl_device *device, size_t tile, size_t *side, double *seconds,
                             percl_error *error);

#endif
