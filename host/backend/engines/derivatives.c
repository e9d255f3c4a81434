#include "backend/engines/derivatives.h"

enum { ELEMENT_STAGES, PRODUCT_STAGES, ROW_STAGES, GRID_GRADIENT };

/* A CPU's pass is short enough for a layer's matrices to stay in its cache. */
enum { CPU_PASS_ROWS = 512, GPU_PASS_ROWS = 16384, LEAST_PASS_ROWS = 16 };
/* A CPU's launch is cut into this many work-items for each core, so that they finish together. */
enum { ITEMS_A_CORE = 4 };

/* The values and the tangents each have `pass_rows` rows. Eight more keep the panels from lying a
 * power of two apart. */
static size_t height_of(const percl_derivatives *self) {
    return 2 * self->pass_rows + 8;
}

/* Where a buffer starts in each plane. That after the last gives the plane's size. */
static size_t buffer_offset(const percl_derivatives *self, const percl_network *network,
                            size_t buffer) {
    size_t columns = 0;
    for (size_t b = 0; b < buffer; b++) {
        columns += percl_round_up(percl_buffer_width(network, b), percl_panel(self->store->device));
    }
    return columns * height_of(self);
}

/* After the three planes comes room for one layer's transposed weights, and their directions. */
static size_t work_floats(const percl_derivatives *self) {
    const percl_plan *plan = self->store->plan;
    size_t most = 0;
    for (size_t m = 0; m < plan->model_count; m++) {
        const percl_network *network = plan->models[m].network;
        const size_t plane = buffer_offset(self, network, network->operation_count + 1);
        for (size_t o = 0; o < network->operation_count; o++) {
            const Operation *op = percl_operations_of(self->store, m) + o;
            const size_t weights = op->product ? op->tensors[DENSE_WEIGHT].count : 0;
            most = percl_max(most, 3 * plane + 2 * weights);
        }
    }
    return most;
}

percl_status percl_derivatives_open(const percl_scaler *scaler, const percl_store *store,
                                    percl_derivatives *derivatives, percl_error *error) {
    static const char *const names[] = {"run_element_stage", "run_product_stage", "run_row_stage",
                                        "grid_gradient", NULL};
    percl_device *device = store->device;
    const size_t rows =
        percl_min(store->plan->batch, device->gpu_kernels ? GPU_PASS_ROWS : CPU_PASS_ROWS);
    *derivatives =
        (percl_derivatives){scaler, store, .pass_rows = percl_round_up(rows, LEAST_PASS_ROWS)};
    /* A pass also shrinks until it fits in memory, and until no launch is too long. */
    const size_t room = percl_min(percl_buffer_room(device) / 2 / sizeof(float), UINT32_MAX);
    const double limit = (double)percl_units(device) * PERCL_GPU_LAUNCH_WORK / 8;
    while (derivatives->pass_rows > LEAST_PASS_ROWS &&
           (work_floats(derivatives) > room ||
            (device->gpu_kernels &&
             (double)derivatives->pass_rows * percl_row_work(store->plan, 0) > limit))) {
        derivatives->pass_rows = percl_round_up(derivatives->pass_rows / 2, LEAST_PASS_ROWS);
    }
    return percl_kernel_set_fit(device, percl_derivatives_stages_source, "", names,
                                device->gpu_kernels ? PERCL_USUAL_GROUP : 1, &derivatives->kernels,
                                error);
}

void percl_derivatives_close(percl_derivatives *derivatives) {
    percl_kernel_set_close(&derivatives->kernels);
    if (derivatives->store) {
        percl_buffer_release(derivatives->store->device, &derivatives->work);
    }
}

/* One member's pass over some of a call's rows. */
typedef struct {
    const percl_derivatives *self;
    const percl_derivative_call *call;
    const percl_network *network;
    DerivativeConstants constants;
    size_t rows, width; /* the rows with their padding, and the floats in a vector */
} Sweep;

static percl_status launch(const Sweep *sweep, size_t kernel, size_t groups, percl_error *error) {
    const percl_derivatives *self = sweep->self;
    const percl_derivative_call *call = sweep->call;
    const percl_buffer *store = self->store->buffers;
    const bool seeds = sweep->constants.stage == STAGE_SEED;
    cl_mem result = seeds ? call->by_output_gradient : call->by_inputs;
    DerivativeConstants constants = sweep->constants;
    constants.writes_result = result != NULL;
    const percl_buffer buffers[] = {
        store[BUFFER_MODELS],
        store[BUFFER_OPERATIONS],
        store[BUFFER_WEIGHTS],
        store[BUFFER_BEST],
        store[BUFFER_GRADIENT],
        self->work,
        self->scaler->scales,
        percl_buffer_borrow(seeds ? call->output_gradient : call->inputs),
        percl_buffer_borrow(call->tangent),
        percl_buffer_borrow(result)};
    const percl_launch whole = {
        buffers, sizeof buffers / sizeof *buffers, &constants, sizeof constants, 0,
        groups,  self->kernels.group_size};
    return percl_enqueue(self->store->device, &self->kernels.kernels[kernel], &whole, error);
}

/* The stage's work is a table of `down` by `wide`. A GPU has a work-item for each cell, and a CPU
 * one for a band of rows. */
static percl_status run_stage(Sweep *sweep, uint32_t stage, size_t down, size_t wide,
                              percl_error *error) {
    const percl_device *device = sweep->self->store->device;
    DerivativeConstants *k = &sweep->constants;
    if (down == 0) {
        return PERCL_OK;
    }
    k->stage = stage;
    k->down = (uint32_t)down;
    k->wide = (uint32_t)wide;
    k->band = (uint32_t)percl_divide_up(down, ITEMS_A_CORE * device->cores.usable);
    const size_t items = device->gpu_kernels ? down * wide : percl_divide_up(down, k->band);
    const size_t kernel = stage < STAGE_PRODUCT ? ELEMENT_STAGES
                          : stage < STAGE_ROWS  ? PRODUCT_STAGES
                                                : ROW_STAGES;
    return launch(sweep, kernel, percl_divide_up(items, sweep->self->kernels.group_size), error);
}

static const percl_operation *turn_to(Sweep *sweep, size_t o) {
    const percl_operation *op = &sweep->network->operations[o];
    sweep->constants.operation = (uint32_t)o;
    sweep->constants.source = (uint32_t)buffer_offset(sweep->self, sweep->network, op->input[0]);
    sweep->constants.second = (uint32_t)buffer_offset(sweep->self, sweep->network, op->input[1]);
    sweep->constants.output = (uint32_t)buffer_offset(sweep->self, sweep->network, o + 1);
    return op;
}

static size_t padded(const Sweep *sweep, size_t columns) {
    return percl_round_up(columns, percl_panel(sweep->self->store->device));
}

static percl_status go_forward(Sweep *sweep, const percl_operation *op, percl_error *error) {
    PERCL_TRY(op->product ? run_stage(sweep, STAGE_PRODUCT, sweep->rows / DUAL_BLOCK,
                                      percl_divide_up(op->outputs, sweep->width), error)
                          : run_stage(sweep, STAGE_ROWS, sweep->rows / sweep->width, 1, error));
    return run_stage(sweep, STAGE_EPILOGUE, sweep->rows, padded(sweep, op->outputs) / sweep->width,
                     error);
}

static percl_status go_backward(Sweep *sweep, const percl_operation *op, percl_error *error) {
    PERCL_TRY(run_stage(sweep, STAGE_EPILOGUE_BACKWARD, sweep->rows,
                        percl_divide_up(op->outputs, sweep->width), error));
    if (op->input[0] == 0 && !sweep->call->by_inputs) {
        return PERCL_OK;
    }
    if (!op->product) {
        return run_stage(sweep, STAGE_ROWS_BACKWARD, sweep->rows / sweep->width, 1, error);
    }
    PERCL_TRY(run_stage(sweep, STAGE_TRANSPOSE, op->outputs, padded(sweep, op->inputs), error));
    return run_stage(sweep, STAGE_PRODUCT_BACKWARD, sweep->rows / DUAL_BLOCK,
                     percl_divide_up(op->inputs, sweep->width), error);
}

static percl_status sum_gradient(Sweep *sweep, const percl_operation *op, percl_error *error) {
    if (op->level_count) {
        const size_t groups = sweep->self->store->device->gpu_kernels ? GRID_GROUPS : 1;
        return launch(sweep, GRID_GRADIENT, op->level_count * groups, error);
    }
    return op->product
               ? run_stage(sweep, STAGE_PRODUCT_GRADIENT, percl_divide_up(op->inputs, DUAL_BLOCK),
                           percl_divide_up(op->outputs, sweep->width), error)
               : run_stage(sweep, STAGE_ROWS_GRADIENT, op->blocks * DUAL_PARTS, 1, error);
}

static percl_status run_sweep(Sweep *sweep, percl_error *error) {
    const size_t count = sweep->network->operation_count;
    turn_to(sweep, 0);
    PERCL_TRY(run_stage(sweep, STAGE_ENTER, sweep->rows, 1, error));
    for (size_t o = 0; o < count; o++) {
        PERCL_TRY(go_forward(sweep, turn_to(sweep, o), error));
    }
    PERCL_TRY(run_stage(sweep, STAGE_SEED, sweep->rows, 1, error));
    for (size_t o = count; o-- > 0;) {
        const percl_operation *op = turn_to(sweep, o);
        PERCL_TRY(go_backward(sweep, op, error));
        PERCL_TRY(sweep->call->parameters == PERCL_LEAVE_GRADIENT ? PERCL_OK
                                                                  : sum_gradient(sweep, op, error));
    }
    return sweep->call->by_inputs ? run_stage(sweep, STAGE_LEAVE, sweep->rows, 1, error) : PERCL_OK;
}

percl_status percl_queue_derivatives(percl_derivatives *derivatives,
                                     const percl_derivative_call *call, percl_error *error) {
    const percl_plan *plan = derivatives->store->plan;
    percl_device *device = derivatives->store->device;
    if (!derivatives->work.handle) {
        PERCL_TRY(percl_buffer_create(device, work_floats(derivatives) * sizeof(float),
                                      "the network's derivatives", &derivatives->work, error));
        PERCL_TRY(percl_buffer_zero(device, derivatives->work, error));
    }
    for (size_t first = 0; first < call->rows; first += derivatives->pass_rows) {
        const size_t rows = percl_min(call->rows - first, derivatives->pass_rows);
        for (size_t m = 0; m < plan->model_count; m++) {
            const percl_network *network = plan->models[m].network;
            const DerivativeConstants constants = {
                .pass = {call->step, (uint32_t)m, PASS_DROPOUT, .rows = (uint32_t)rows,
                         .position = (uint32_t)first},
                .tangents = call->second_order ? (uint32_t)derivatives->pass_rows : 0,
                .height = (uint32_t)height_of(derivatives),
                .plane =
                    (uint32_t)buffer_offset(derivatives, network, network->operation_count + 1),
                .columns = (uint32_t)derivatives->scaler->columns,
                .has_tangent = call->tangent != NULL,
                .has_directions = call->has_directions,
                .adds_gradient = first > 0 || call->parameters == PERCL_ADD_GRADIENT};
            Sweep sweep = {derivatives,
                           call,
                           network,
                           constants,
                           percl_round_up(rows, LEAST_PASS_ROWS),
                           device->gpu_kernels ? 1 : device->vector_width};
            PERCL_TRY(run_sweep(&sweep, error));
        }
    }
    return PERCL_OK;
}
