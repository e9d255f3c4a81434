/* The layered engine in the gpu family, for wide layers. A step gathers the rows, makes a launch
 * for each operation forward, takes the loss, and makes a launch for each operation backward. Then
 * one launch finds all the weight gradients, and one makes all the updates. */
#include "backend/engines/layered/layered.h"
#include "backend/engines/teams.h"
#include "backend/runtime/sources.h"
#include "base/error.h"

#include <math.h>

enum { GATHER, FORWARD_ROWS, BACKWARD_ROWS, LOSS, RESULTS, UPDATE };

/* A split of K is at least this long. Splits decide the order of sums, so they depend on the model
 * and the device, but not on the tile or the other models. */
enum { GRADIENT_SHARE = 32, OUTPUT_SHARE = 128, MOST_GRADIENT_SPLITS = 64, MOST_OUTPUT_SPLITS = 8 };
enum { NARROW = 64 };

typedef struct {
    percl_layered base;
    percl_kernel_set matmuls[PERCL_TILES];
    bool chosen; /* `tiles` is final */
} Wide;

static bool needs_matmul(const Operation *op) {
    return op->product && !percl_is_sparse(op);
}

/* The work-groups that one job needs of a product: for operation `o`, or for all the gradients. */
static size_t product_tasks(const percl_store *store, const percl_wave *wave, size_t job,
                            size_t product, size_t o, size_t tile) {
    const Model *model = &store->models[wave->jobs[job].model];
    const Operation *operations = percl_operations_of(store, wave->jobs[job].model);
    const size_t count = percl_wave_operations(store, wave, job),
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

/* Adds a product with the tile that should be the fastest. Only tiles that were chosen before the
 * kernels were built have passed the proof, so later lists keep to those. */
static void add_product(Wide *self, const percl_wave *wave, size_t product, size_t o) {
    percl_runner *runner = &self->base.base;
    const percl_store *store = runner->store;
    percl_listed_launch best = {.kernel = product, .stage.operation = (uint32_t)o};
    size_t best_tile = 0;
    double least = INFINITY;
    for (size_t tile = 0; tile < PERCL_TILES; tile++) {
        const float speed = runner->setup->tuning.tile_speed[tile];
        const bool usable = self->chosen ? runner->tiles >> tile & 1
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
            best.stage.tasks = (uint32_t)most;
        }
    }
    runner->tiles |= (uint32_t)(best.stage.tasks > 0) << best_tile;
    percl_launches_add(&self->base.launches, best);
}

static void add_items(percl_layered *self, size_t kernel, size_t o, size_t items) {
    const size_t group = percl_max(self->base.kernels.group_size, 1);
    const Stage stage = {(uint32_t)percl_divide_up(items, group), .operation = (uint32_t)o};
    percl_launches_add(&self->launches,
                       (percl_listed_launch){&self->base.kernels, kernel, .stage = stage});
}

/* Adds operation `o` of every job, one way. The jobs' networks may differ, so it can be a matmul in
 * some of them and go row by row in others. */
static void add_operation(percl_layered *self, const percl_wave *wave, size_t o, bool backward) {
    const percl_store *store = self->base.store;
    bool by_rows = false;
    for (size_t j = 0; j < wave->count; j++) {
        if (o < percl_wave_operations(store, wave, j)) {
            const Operation *op = percl_operations_of(store, wave->jobs[j].model) + o;
            by_rows |= !needs_matmul(op) && (!backward || op->first.trained > 0);
        }
    }
    add_items(self, backward ? BACKWARD_ROWS : FORWARD_ROWS, o,
              by_rows ? wave->rows * percl_panel(store->device) : 0);
    add_product((Wide *)self, wave, backward ? PERCL_BACKWARD : PERCL_FORWARD, o);
}

static void list_rows(percl_layered *self, const percl_wave *wave) {
    const percl_store *store = self->base.store;
    const size_t rows = wave->request.only_forward ? 0 : wave->rows;
    size_t deepest = 0, outputs = 0;
    for (size_t j = 0; j < wave->count; j++) {
        const Operation *operations = percl_operations_of(store, wave->jobs[j].model);
        const size_t count = percl_wave_operations(store, wave, j);
        deepest = percl_max(deepest, count);
        outputs = percl_max(outputs, operations[count - 1].outputs);
    }
    add_items(self, GATHER, 0, rows * percl_panel(store->device));
    for (size_t o = 0; o < deepest; o++) {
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
        add_product((Wide *)self, wave, PERCL_WEIGHT_GRADIENT, 0);
    }
}

static void list(percl_layered *self, const percl_wave *wave) {
    if (wave->rows > 0) {
        list_rows(self, wave);
    }
    percl_list_gpu_update(self, wave, UPDATE);
}

/* The gradients get about two work-groups for each compute unit, in tiles of 64 x 64. */
static void choose_splits(percl_store *store, size_t model) {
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
        percl_min(percl_divide_up(2 * percl_units(store->device), percl_max(tiles, 1)), most);
    for (Operation *op = operations; op <= last; op++) {
        op->splits = own->rows && needs_matmul(op) ? (uint32_t)splits : 0;
    }
    if (last->outputs <= NARROW && needs_matmul(last)) {
        own->output_splits =
            (uint32_t)percl_min(percl_max(last->inputs / OUTPUT_SHARE, 1), MOST_OUTPUT_SPLITS);
    }
}

/* Lists a step of the costliest models, to see which tiles it takes. */
static void choose_tiles(Wide *self) {
    enum { SAMPLE = 256 };
    const percl_runner *runner = &self->base.base;
    const Model *costliest = &runner->store->models[runner->models[0]];
    Job jobs[SAMPLE];
    percl_wave wave = {jobs, percl_min(self->base.wave_size, SAMPLE), self->base.pass_rows,
                       .request.flags = PASS_MEASURE};
    for (size_t j = 0; j < wave.count; j++) {
        jobs[j] = (Job){.model = (uint32_t)runner->models[j]};
    }
    if (costliest->rows) {
        wave.rows = percl_min(wave.rows, costliest->batch);
        wave.request.flags = PASS_TRAIN;
    }
    list(&self->base, &wave);
    self->chosen = true;
}

static void place(percl_runner *runner, size_t room) {
    for (size_t i = 0; i < runner->model_count; i++) {
        choose_splits(runner->store, runner->models[i]);
    }
    percl_layered_place((percl_layered *)runner, room, list);
    choose_tiles((Wide *)runner);
}

static percl_status build(percl_runner *runner, percl_error *error) {
    static const char *const names[] = {
        "gather", "forward_rows", "backward_rows", "loss", "results", "update", NULL};
    percl_device *device = runner->store->device;
    PERCL_TRY(percl_build_gpu_kernels(runner, percl_gpu_wide_source, names, error));
    for (size_t tile = 0; tile < PERCL_TILES; tile++) {
        if (runner->tiles >> tile & 1) {
            PERCL_TRY(percl_tile_open(device, tile, runner->setup->twin,
                                      &((Wide *)runner)->matmuls[tile], error));
        }
    }
    return percl_layered_build(runner, error);
}

static void close_runner(percl_runner *runner) {
    for (size_t tile = 0; tile < PERCL_TILES; tile++) {
        percl_kernel_set_close(&((Wide *)runner)->matmuls[tile]);
    }
    percl_layered_close(runner);
}

const percl_form percl_layered_wide = {.engine = "layered",
                                       .size = sizeof(Wide),
                                       .layout = PERCL_PANELS,
                                       .place = place,
                                       .build = build,
                                       .run = percl_layered_run,
                                       .close = close_runner};
