/* The layered engine's launches in the gpu family: three matmuls a layer, and four more a step. */
#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"
#include "ops/ops.h"
#include "ops/sources.h"

enum { GATHER, LOSS, TALLY, RESULTS, UPDATE };
typedef enum { FORWARD, BACKWARD, WEIGHT_GRADIENT } Product;

static bool usable(const percl_launcher *launcher, size_t tile) {
    return tile == PERCL_TILES - 1 || percl_kernel_set_fits(&launcher->matmuls[tile]);
}

/* Steps down from `tile` until the device can launch one: a kernel's registers may allow fewer
 * work-items than the device states. */
static percl_status open_tile(percl_launcher *launcher, size_t tile, percl_error *error) {
    static const char *const names[] = {"forward", "backward", "weight_gradient", NULL};
    for (;; tile++) {
        percl_kernel_set *set = &launcher->matmuls[tile];
        if (tile < PERCL_TILES - 1 && !percl_tile_fits(launcher->device, tile)) {
            continue;
        }
        if (!set->program) {
            const percl_tile *shape = &percl_tiles[tile];
            char defines[64];
            percl_format(defines, sizeof defines, "-DTILE=%zu -DOWN=%zu -DDEPTH=%zu", shape->tile,
                         shape->own, shape->depth);
            PERCL_TRY(percl_kernel_set_open(launcher->device, percl_gpu_matmul_source, defines,
                                            names, percl_tile_items(tile), set, error));
        }
        if (usable(launcher, tile)) {
            return PERCL_OK;
        }
    }
}

/* Only prepared tiles have passed the known-answer test, so a pass of another size takes the next
 * smaller of those, or else the smallest. */
static size_t prepared_tile(const percl_launcher *launcher, size_t wanted) {
    size_t found = 0;
    for (size_t tile = 0; tile < PERCL_TILES; tile++) {
        if (launcher->matmuls[tile].program && usable(launcher, tile)) {
            found = tile;
            if (tile >= wanted) {
                break;
            }
        }
    }
    return found;
}

typedef struct {
    size_t height, width, tile;
} Shape;

static Shape shape_of(const percl_device *device, Product product, const Layer *layer,
                      size_t rows) {
    const size_t panel = percl_panel(device);
    const size_t height = product == WEIGHT_GRADIENT ? percl_round_up(layer->inputs, panel) : rows;
    const size_t width = percl_round_up(layer->outputs, panel);
    return (Shape){height, width, percl_tile_for(device, height, width)};
}

static percl_status prepare(percl_launcher *launcher, const Model *model, const Layer *layers,
                            size_t rows, percl_error *error) {
    static const char *const names[] = {"gather", "loss", "tally", "results", "update", NULL};
    if (!launcher->main.program) {
        PERCL_TRY(percl_kernel_set_fit(launcher->device, percl_gpu_layered_source, names,
                                       &launcher->main, error));
    }
    for (size_t l = 0; l < model->layers; l++) {
        PERCL_TRY(
            open_tile(launcher, shape_of(launcher->device, FORWARD, &layers[l], rows).tile, error));
        if (model->rows > 0) {
            PERCL_TRY(open_tile(launcher,
                                shape_of(launcher->device, WEIGHT_GRADIENT, &layers[l], rows).tile,
                                error));
        }
    }
    return PERCL_OK;
}

static percl_status multiply(percl_launcher *launcher, Product product, const Layer *layers,
                             Pass pass, size_t layer, percl_error *error) {
    const Stage stage = {.pass = pass, .layer = (uint32_t)layer};
    const Shape shape = shape_of(launcher->device, product, &layers[layer], pass.rows);
    const size_t tile = prepared_tile(launcher, shape.tile), side = percl_tiles[tile].tile;
    const size_t groups = percl_divide_up(shape.height, side) * percl_divide_up(shape.width, side) *
                          (product == WEIGHT_GRADIENT ? layers[layer].splits : 1);
    return percl_launch_stage(launcher, &launcher->matmuls[tile], product, &stage, groups, error);
}

static percl_status launch(percl_launcher *launcher, size_t kernel, Pass pass, size_t items,
                           percl_error *error) {
    const Stage stage = {.pass = pass};
    return percl_launch_stage(launcher, &launcher->main, kernel, &stage,
                              percl_divide_up(items, launcher->main.group_size), error);
}

static percl_status propagate(percl_launcher *launcher, const Layer *layers, Pass pass,
                              percl_error *error) {
    PERCL_TRY(launch(launcher, GATHER, pass, pass.rows * percl_panel(launcher->device), error));
    for (size_t l = 0; l < pass.layers; l++) {
        PERCL_TRY(multiply(launcher, FORWARD, layers, pass, l, error));
    }
    if (pass.flags & PASS_RESULTS) {
        return launch(launcher, RESULTS, pass, (size_t)pass.rows * layers[pass.layers - 1].outputs,
                      error);
    }
    PERCL_TRY(launch(launcher, LOSS, pass, pass.rows, error));
    if (pass.flags & PASS_MEASURE) {
        PERCL_TRY(launch(launcher, TALLY, pass, 1, error));
    }
    for (size_t l = pass.flags & PASS_TRAIN ? pass.layers : 0; l-- > 0;) {
        PERCL_TRY(multiply(launcher, WEIGHT_GRADIENT, layers, pass, l, error));
        if (l > 0) {
            PERCL_TRY(multiply(launcher, BACKWARD, layers, pass, l - 1, error));
        }
    }
    return PERCL_OK;
}

static percl_status run_pass(percl_launcher *launcher, const Layer *layers, Pass pass,
                             percl_error *error) {
    if (pass.rows > 0) {
        PERCL_TRY(propagate(launcher, layers, pass, error));
    }
    if (!(pass.flags & PASS_TRAIN)) {
        return PERCL_OK;
    }
    size_t largest = 0;
    for (size_t l = 0; l < pass.layers; l++) {
        largest = percl_max(largest, layers[l].biases - layers[l].weights);
    }
    const size_t resident = 2048 * (size_t)launcher->device->info.compute_units;
    return launch(launcher, UPDATE, pass, percl_min(largest, resident), error);
}

static percl_status matmul(percl_launcher *launcher, const Layer *layers, Pass pass, size_t layer,
                           percl_error *error) {
    return multiply(launcher, FORWARD, layers, pass, layer, error);
}

const percl_family percl_gpu_family = {prepare, run_pass, matmul};
