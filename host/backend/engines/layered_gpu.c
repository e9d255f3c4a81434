/* The layered engine's two variants in the gpu family. */
#include "backend/engines/layered.h"
#include "base/error.h"

#include <math.h>

/* The compute units that a step's work is divided for. */
static size_t units_to_fill(const percl_runner *runner) {
    return runner->setup->fills_gpu ? UINT16_MAX : percl_units(runner->store->device);
}

/* The work-groups that an operation's update needs. This must agree with blocks_of in
 * kernels/gpu/update.cl. */
static size_t update_groups(const percl_layered *self, const Operation *op) {
    if (!op->product) {
        return op->blocks + op->levels * GRID_GROUPS + (op->lookups ? LOOKUP_GROUPS : 0U);
    }
    const size_t panel = percl_panel(self->base.store->device);
    const size_t panels = percl_divide_up(op->outputs, panel);
    const size_t owners = percl_divide_up(op->inputs, GPU_SPARSE_INPUTS) * op->outputs;
    return panels + (percl_is_sparse(op)
                         ? percl_divide_up(owners, percl_max(self->base.kernels.group_size, 1))
                         : percl_divide_up(op->inputs, panel) * panels);
}

/* Lists the last launch of a step, kernels/gpu/update.cl. `kernel` is its index in the set. */
static void list_update(percl_layered *self, const percl_wave *wave, size_t kernel) {
    const percl_store *store = self->base.store;
    size_t most = 0;
    for (size_t j = 0; j < wave->count && (wave->request.flags & PASS_TRAIN); j++) {
        const Operation *operations = percl_operations_of(store, wave->assignments[j].model);
        size_t blocks = 0;
        for (size_t o = 0; o < percl_wave_operations(store, wave, j); o++) {
            blocks += update_groups(self, &operations[o]);
        }
        most = percl_max(most, blocks);
    }
    const bool tallies = wave->request.flags & (PASS_TRAIN | PASS_MEASURE);
    percl_list_launch(self, (percl_listed_launch){&self->base.kernels, kernel,
                                                  .dispatch.tasks = (uint32_t)most + tallies});
}

/* ---- The sliced variant ----
 *
 * For networks whose activations fit in local memory. A step is two launches, which
 * kernels/gpu/sliced.cl describes. */

enum { PROPAGATE, SLICED_UPDATE };

/* A step of a narrow network waits for memory more than it computes. A compute unit hides those
 * waits by running several work-groups at once, so slices stay small until it has BUSY_GROUPS.
 * Beyond that, a slice of up to USUAL_SLICE_ROWS uses each weight that it reads more often. The
 * registers of NVIDIA's compute units hold four groups of SLICED_GROUP work-items. */
enum { BUSY_GROUPS = 4, SLICED_GROUP = 128, USUAL_SLICE_ROWS = 16 };

/* The scratch memory holds one tile for each warp, or one row of tiles if that is more; see
 * kernels/gpu/slice_product.cl. That is at least four floats for each work-item, and the loss needs
 * three. An odd number of float4s in the pitch spreads a row's units over the banks of local
 * memory. */
static percl_slice slice_of(const percl_store *store, size_t model, size_t rows) {
    const percl_matrix_form *form = &percl_matrix_forms[store->device->matrix_unit];
    const size_t warps = percl_largest_group(store->device, SLICED_GROUP) / form->warp;
    const size_t columns =
        percl_max(warps * 4 * form->columns, percl_product_columns(store, model));
    return (percl_slice){rows, rows | 4, columns * percl_min(rows, form->rows)};
}

static bool slice_fits(const percl_store *store, size_t model, size_t rows) {
    const percl_slice slice = slice_of(store, model, rows);
    return percl_slice_units(store, model) * slice.pitch + slice.scratch_size <=
           percl_local_room(store->device, 0);
}

/* The rows in a model's slices. They do not change its results. */
static size_t slice_rows(const percl_runner *runner, size_t model) {
    const percl_store *store = runner->store;
    const Model *own = &store->models[model];
    const size_t all_rows = runner->model_count * (own->rows ? own->batch : store->plan->data.rows);
    const size_t groups = BUSY_GROUPS * units_to_fill(runner);
    size_t rows = runner->setup->tuning.slice_rows;
    while (rows < USUAL_SLICE_ROWS && all_rows / (2 * rows) >= groups) {
        rows *= 2;
    }
    while (!slice_fits(store, model, rows)) {
        rows /= 2;
    }
    return rows;
}

static const char *sliced_obstacle(const percl_store *store, size_t model) {
    if (store->plan->data.entries) {
        return "the rows are sparse";
    }
    return slice_fits(store, model, PERCL_LEAST_SLICE_ROWS)
               ? NULL
               : "its activations do not fit in a work-group's local memory";
}

static void sliced_list(percl_layered *self, const percl_wave *wave) {
    const percl_store *store = self->base.store;
    percl_listed_launch launch = {&self->base.kernels, .kernel = PROPAGATE};
    for (const Assignment *assignment = wave->assignments;
         assignment < wave->assignments + wave->count; assignment++) {
        const Model *model = &store->models[assignment->model];
        launch.dispatch.tasks = (uint32_t)percl_max(launch.dispatch.tasks,
                                                    percl_divide_up(wave->rows, model->slice_rows));
        launch.local_floats = percl_max(launch.local_floats, percl_slice_floats(model));
    }
    percl_list_launch(self, launch);
    list_update(self, wave, SLICED_UPDATE);
}

static void sliced_place(percl_runner *runner, size_t room) {
    for (size_t i = 0; i < runner->model_count; i++) {
        const size_t m = runner->models[i];
        percl_place_slice(runner->store, m, slice_of(runner->store, m, slice_rows(runner, m)));
    }
    percl_layered_place(runner, room);
}

const percl_variant percl_layered_sliced = {.engine = "layered",
                                            .extra_size =
                                                sizeof(percl_layered) - sizeof(percl_runner),
                                            .layout = PERCL_PANELS,
                                            .source = percl_gpu_sliced_source,
                                            .kernel_names = {"propagate", "update"},
                                            .group_size = SLICED_GROUP,
                                            .obstacle = sliced_obstacle,
                                            .place = sliced_place,
                                            .list = sliced_list,
                                            .build = percl_layered_build,
                                            .run = percl_layered_run,
                                            .close = percl_layered_close};

/* ---- The wide variant ----
 *
 * A step gathers the rows, makes a launch for each operation going forward, computes the loss, and
 * makes a launch for each operation going backward. Then one launch computes all the weight
 * gradients, and another makes all the updates. */

enum { GATHER, FORWARD_ROWS, BACKWARD_ROWS, LOSS, RESULTS, UPDATE };

/* A split of K has at least GRADIENT_SHARE or OUTPUT_SHARE terms; see kernels/gpu/matmul.cl. Splits
 * decide the order of additions, and so the results' last bits. They may therefore depend on the
 * model and the device, but not on the tile or on the other models. */
enum { GRADIENT_SHARE = 32, OUTPUT_SHARE = 128, MOST_GRADIENT_SPLITS = 64, MOST_OUTPUT_SPLITS = 8 };
enum { NARROW = 64 };

static bool needs_matmul(const Operation *op) {
    return op->product && !percl_is_sparse(op);
}

/* The work-groups that one assignment needs in a matmul launch. The forward and backward products
 * are for operation `o`, and the weight gradient is for all operations. */
static size_t product_tasks(const percl_store *store, const percl_wave *wave, size_t assignment,
                            size_t product, size_t o, size_t tile) {
    const Model *model = &store->models[wave->assignments[assignment].model];
    const Operation *operations = percl_operations_of(store, wave->assignments[assignment].model);
    const size_t count = percl_wave_operations(store, wave, assignment),
                 panel = percl_panel(store->device);
    size_t tasks = 0;
    if (product == PERCL_WEIGHT_GRADIENT) {
        for (const Operation *op = operations; op < operations + count; op++) {
            tasks += op->splits * percl_tile_groups(tile, percl_round_up(op->inputs, panel),
                                                    percl_round_up(op->outputs, panel));
        }
    } else if (o < count && needs_matmul(&operations[o])) {
        const bool backward = product == PERCL_BACKWARD;
        const size_t columns = backward ? operations[o].first.trained : operations[o].outputs;
        tasks = percl_tile_groups(tile, wave->rows, percl_round_up(columns, panel)) *
                (!backward && o + 1 == model->operations ? model->output_splits : 1);
    }
    return tasks;
}

/* Lists a product with the tile that should be the fastest. Only the tiles that were chosen before
 * the kernels were built have passed the proof, so later lists use only those. */
static void add_product(percl_layered *self, const percl_wave *wave, size_t product, size_t o) {
    percl_runner *runner = &self->base;
    const percl_store *store = runner->store;
    percl_listed_launch best = {.kernel = product, .dispatch.operation = (uint32_t)o};
    size_t best_tile = 0;
    double least = INFINITY;
    for (size_t tile = 0; tile < PERCL_TILES; tile++) {
        const float speed = runner->setup->tuning.tile_speed[tile];
        const bool usable = self->tiles_chosen ? runner->tiles >> tile & 1
                                               : speed > 0 && percl_tile_fits(store->device, tile);
        if (!usable && (best.set || tile != percl_last_tile(store->device))) {
            continue;
        }
        size_t most = 0, all = 0;
        for (size_t j = 0; j < wave->count; j++) {
            const size_t tasks = product_tasks(store, wave, j, product, o, tile);
            most = percl_max(most, tasks);
            all += tasks;
        }
        const double time = percl_tile_time(store->device, tile, speed, all);
        if (!best.set || time < least) {
            least = time;
            best_tile = tile;
            best.set = &self->matmuls[tile];
            best.dispatch.tasks = (uint32_t)most;
        }
    }
    runner->tiles |= (uint32_t)(best.dispatch.tasks > 0) << best_tile;
    percl_list_launch(self, best);
}

static void add_items(percl_layered *self, size_t kernel, size_t o, size_t items) {
    const size_t group = percl_max(self->base.kernels.group_size, 1);
    const Dispatch dispatch = {(uint32_t)percl_divide_up(items, group), .operation = (uint32_t)o};
    percl_list_launch(self,
                      (percl_listed_launch){&self->base.kernels, kernel, .dispatch = dispatch});
}

/* Lists operation `o` of every assignment, forward or backward. Their networks may differ, so it
 * can be a matmul in some of them and a row operation in others. */
static void add_operation(percl_layered *self, const percl_wave *wave, size_t o, bool backward) {
    const percl_store *store = self->base.store;
    bool by_rows = false;
    for (size_t j = 0; j < wave->count; j++) {
        if (o < percl_wave_operations(store, wave, j)) {
            const Operation *op = percl_operations_of(store, wave->assignments[j].model) + o;
            by_rows |= !needs_matmul(op) && (!backward || op->first.trained > 0);
        }
    }
    add_items(self, backward ? BACKWARD_ROWS : FORWARD_ROWS, o,
              by_rows ? wave->rows * percl_panel(store->device) : 0);
    add_product(self, wave, backward ? PERCL_BACKWARD : PERCL_FORWARD, o);
}

static void list_rows(percl_layered *self, const percl_wave *wave) {
    const percl_store *store = self->base.store;
    const size_t rows = wave->request.only_forward ? 0 : wave->rows;
    size_t deepest = 0, outputs = 0;
    for (size_t j = 0; j < wave->count; j++) {
        const Operation *operations = percl_operations_of(store, wave->assignments[j].model);
        const size_t count = percl_wave_operations(store, wave, j);
        deepest = percl_max(deepest, count);
        outputs = percl_max(outputs, operations[count - 1].outputs);
    }
    add_items(self, GATHER, 0, rows * percl_panel(store->device));
    for (size_t o = 0; o < deepest && !(wave->request.flags & PASS_FORWARDED); o++) {
        add_operation(self, wave, o, false);
    }
    if (wave->request.flags & PASS_RESULTS) {
        add_items(self, RESULTS, 0, rows * outputs);
        return;
    }
    add_items(self, LOSS, 0, wave->rows);
    if (wave->request.flags & PASS_TRAIN) {
        for (size_t o = deepest - 1; o > 0; o--) {
            add_operation(self, wave, o, true);
        }
        add_product(self, wave, PERCL_WEIGHT_GRADIENT, 0);
    }
}

static void wide_list(percl_layered *self, const percl_wave *wave) {
    if (wave->rows > 0) {
        list_rows(self, wave);
    }
    list_update(self, wave, UPDATE);
}

/* Chooses how a model's products split K. The weight gradients are split until there are about two
 * work-groups for each compute unit, assuming tiles of 64 x 64. */
static void choose_splits(const percl_runner *runner, size_t model) {
    percl_store *store = runner->store;
    Model *own = &store->models[model];
    Operation *operations = percl_operations_of(store, model),
              *last = operations + own->operations - 1;
    size_t tiles = 0;
    for (const Operation *op = operations; op <= last; op++) {
        tiles +=
            needs_matmul(op) * percl_divide_up(op->inputs, 64) * percl_divide_up(op->outputs, 64);
    }
    const size_t most = percl_min(percl_max(own->batch / GRADIENT_SHARE, 1), MOST_GRADIENT_SPLITS);
    const size_t splits =
        percl_min(percl_divide_up(2 * units_to_fill(runner), percl_max(tiles, 1)), most);
    for (Operation *op = operations; op <= last; op++) {
        op->splits = own->rows && needs_matmul(op) ? (uint32_t)splits : 0;
    }
    if (last->outputs <= NARROW && needs_matmul(last)) {
        own->output_splits =
            (uint32_t)percl_min(percl_max(last->inputs / OUTPUT_SHARE, 1), MOST_OUTPUT_SPLITS);
    }
}

/* Lists a trial step of the costliest models, to find out which tiles must be built. */
static void choose_tiles(percl_layered *self) {
    enum { SAMPLE = 256 };
    const percl_runner *runner = &self->base;
    const Model *costliest = &runner->store->models[runner->models[0]];
    Assignment assignments[SAMPLE];
    percl_wave wave = {assignments, percl_min(self->wave_size, SAMPLE), self->pass_rows,
                       .request.flags = PASS_MEASURE};
    for (size_t j = 0; j < wave.count; j++) {
        assignments[j] = (Assignment){.model = (uint32_t)runner->models[j]};
    }
    if (costliest->rows) {
        wave.rows = percl_min(wave.rows, costliest->batch);
        wave.request.flags = PASS_TRAIN;
    }
    wide_list(self, &wave);
    self->tiles_chosen = true;
}

static void wide_place(percl_runner *runner, size_t room) {
    for (size_t i = 0; i < runner->model_count; i++) {
        choose_splits(runner, runner->models[i]);
    }
    percl_layered_place(runner, room);
    choose_tiles((percl_layered *)runner);
}

const percl_variant percl_layered_wide = {
    .engine = "layered",
    .extra_size = sizeof(percl_layered) - sizeof(percl_runner),
    .layout = PERCL_PANELS,
    .source = percl_gpu_wide_source,
    .kernel_names = {"gather", "forward_rows", "backward_rows", "loss", "results", "update"},
    .group_size = PERCL_USUAL_GROUP,
    .place = wide_place,
    .list = wide_list,
    .build = percl_layered_build,
    .run = percl_layered_run,
    .close = percl_layered_close};
