/* The layered engine's launches in the gpu family: three matmuls a layer, and four more a step. */
#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"
#include "ops/ops.h"
#include "ops/sources.h"

enum { GATHER, LOSS, TALLY, RESULTS, UPDATE };
typedef enum { FORWARD, BACKWARD, WEIGHT_GRADIENT } Product;

/* Steps down from `*tile` until the device can launch one: a kernel's registers may allow fewer
 * work-items than the device states. */
static percl_status open_tile(percl_launcher *launcher, size_t *tile, percl_error *error) {
    static const char *const names[] = {"forward", "backward", "weight_gradient", NULL};
    for (;; ++*tile) {
        percl_kernel_set *set = &launcher->matmuls[*tile];
        const bool last = *tile == PERCL_TILES - 1;
        if (!last && !percl_tile_fits(launcher->device, *tile)) {
            continue;
        }
        if (!set->program) {
            const percl_tile *shape = &percl_tiles[*tile];
            char defines[64];
            percl_format(defines, sizeof defines, "-DTILE=%zu -DOWN=%zu -DDEPTH=%zu", shape->tile,
                         shape->own, shape->depth);
            PERCL_TRY(percl_kernel_set_open(launcher->device, percl_gpu_matmul_source, defines,
                                            names, percl_tile_items(*tile), set, error));
        }
        if (last || percl_kernel_set_fits(set)) {
            return PERCL_OK;
        }
    }
}

/* Gives the tile and the number of work-groups for one of a layer's products. */
static percl_status plan_product(percl_launcher *launcher, Product product, const Layer *layer,
                                 size_t rows, size_t *tile, size_t *groups, percl_error *error) {
    const size_t panel = percl_panel(launcher->device);
    const size_t height = product == WEIGHT_GRADIENT ? percl_round_up(layer->inputs, panel) : rows;
    const size_t width = percl_round_up(layer->outputs, panel);
    *tile = percl_tile_for(launcher->device, height, width);
    PERCL_TRY(open_tile(launcher, tile, error));
    const size_t side = percl_tiles[*tile].tile;
    *groups = percl_divide_up(height, side) * percl_divide_up(width, side) *
              (product == WEIGHT_GRADIENT ? layer->splits : 1);
    return PERCL_OK;
}

static percl_status prepare(percl_launcher *launcher, const Model *model, const Layer *layers,
                            size_t rows, percl_error *error) {
    static const char *const names[] = {"gather", "loss", "tally", "results", "update", NULL};
    if (!launcher->main.program) {
        PERCL_TRY(percl_kernel_set_fit(launcher->device, percl_gpu_source, names, &launcher->main,
                                       error));
    }
    for (size_t l = 0; l < model->layers; l++) {
        size_t tile = 0, groups = 0;
        PERCL_TRY(plan_product(launcher, FORWARD, &layers[l], rows, &tile, &groups, error));
        if (model->rows > 0) {
            PERCL_TRY(
                plan_product(launcher, WEIGHT_GRADIENT, &layers[l], rows, &tile, &groups, error));
        }
    }
    return PERCL_OK;
}

static percl_status multiply(percl_launcher *launcher, Product product, const Layer *layers,
                             Pass pass, size_t layer, percl_error *error) {
    const Stage stage = {.pass = pass, .layer = (uint32_t)layer};
    size_t tile = 0, groups = 0;
    PERCL_TRY(plan_product(launcher, product, &layers[layer], pass.rows, &tile, &groups, error));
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
