#include "backend/engines/store.h"

#include "backend/graph/buffers.h"
#include "base/os/process.h"
#include "base/random.h"

#include <math.h>
#include <string.h>

_Static_assert(offsetof(Model, panel) % 8 == 4 && offsetof(LaunchConstants, part_rows) % 8 == 4 &&
                   offsetof(Pass, progress) % 8 == 4 && offsetof(StepRange, work_size) % 8 == 4 &&
                   offsetof(DerivativeConstants, writes_result) % 8 == 4,
               "no struct ends in padding, which a 32-bit host would leave out");

/* Floats of staging memory, unless one model or the results need more. */
enum { USUAL_STAGING = 1 << 23 };

/* A beta of 0 has no logarithm, and needs no correction. */
static float log_of(double beta) {
    return beta > 0 ? (float)log(beta) : -100.0F;
}

static Model describe_model(const percl_plan *plan, const percl_recipe *recipe) {
    const size_t batch = percl_max(percl_min(plan->batch, recipe->train.count), 1);
    const size_t batches = percl_divide_up(recipe->train.count, batch);
    const bool pocket = plan->algorithm == PERCL_POCKET;
    Model model = {
        .prior_steps = recipe->prior_steps,
        .operations = (uint32_t)recipe->network->operation_count,
        .output = recipe->network->architecture.output,
        .loss = recipe->network->architecture.loss,
        .target_width = (uint32_t)plan->data.target_width,
        .class_indices = plan->data.class_indices,
        .weighted = plan->data.weights != NULL,
        .first_row = (uint32_t)recipe->train.first,
        .rows = (uint32_t)recipe->train.count,
        .batch = (uint32_t)batch,
        .batches = (uint32_t)batches,
        .shuffled = percl_plan_shuffles(plan, recipe),
        .gap_first = (uint32_t)recipe->gap.first,
        .gap_rows = (uint32_t)recipe->gap.count,
        .seed_key = percl_random_seed_key(recipe->seed),
        .drop_below = (uint32_t)(recipe->dropout * 0x1p32),
        .optimizer = recipe->optimizer,
        .nesterov = recipe->nesterov,
        .schedule = recipe->schedule,
        .pocket_interval = pocket ? (uint32_t)percl_pocket_interval(recipe->train.count) : 0,
        .planned_steps = (float)((double)plan->epochs * (double)batches),
        .warmup = (float)recipe->warmup,
        .fading = recipe->fading,
        .lr = (float)recipe->lr,
        .momentum = (float)recipe->momentum,
        .epsilon = (float)recipe->epsilon,
        .one_less_beta1 = (float)(1 - recipe->momentum),
        .one_less_beta2 = (float)(1 - recipe->beta2),
        .log_beta1 = log_of(recipe->momentum),
        .log_beta2 = log_of(recipe->beta2),
        .l2 = (float)recipe->l2,
        .l1 = (float)recipe->l1,
        .elimination = (float)recipe->weight_elimination,
        .decay = (float)recipe->weight_decay,
        .keep = (float)(1 - recipe->dropout),
        .smoothing = (float)recipe->label_smoothing,
        .one_less_power = (float)(1 - percl_power_of(&recipe->network->architecture)),
        .two_less_power = (float)(2 - percl_power_of(&recipe->network->architecture)),
        .output_splits = 1,
    };
    for (size_t q = 0; q < PERCL_MAX_QUANTILES; q++) {
        model.quantiles[q] = (float)recipe->network->architecture.quantiles.levels[q];
    }
    return model;
}

/* Describes input k of an operation, which is 0 or 1. */
static Input describe_input(const percl_matrix *data, const percl_network *network, size_t o,
                            size_t k) {
    const percl_operation *op = &network->operations[o];
    if (k >= op->input_count) {
        return (Input){0};
    }
    const size_t buffer = op->input[k];
    Input input = {.element = buffer == 0 && data->entries ? PERCL_SPANS : PERCL_FLOATS,
                   .width = (uint32_t)(k == 0 ? op->inputs : op->second_inputs)};
    if (buffer > 0) {
        input.writer = (uint32_t)buffer - 1;
        input.trained = (uint32_t)network->operations[input.writer].trained;
        input.adds = percl_read_later(network, o, buffer);
    }
    return input;
}

static Operation describe_operation(const percl_matrix *data, const percl_network *network,
                                    size_t o) {
    const percl_operation *op = &network->operations[o];
    Operation described = {.kind = op->kind,
                           .product = op->product,
                           .activation = op->activation,
                           .dropout = op->dropout,
                           .inputs = (uint32_t)op->inputs,
                           .outputs = (uint32_t)op->outputs,
                           .saved = (uint32_t)op->saved,
                           .trained = (uint32_t)op->trained,
                           .blocks = (uint32_t)op->blocks,
                           .numbers = (uint32_t)op->numbers,
                           .lookups = (uint32_t)op->lookups,
                           .entries = (uint32_t)op->entries,
                           .levels = (uint32_t)op->level_count,
                           .levels_after = (uint32_t)(network->operation_count - o),
                           .first = describe_input(data, network, o, 0),
                           .second = describe_input(data, network, o, 1),
                           .tensor_count = (uint32_t)op->tensor_count};
    for (size_t t = 0; t < op->tensor_count; t++) {
        described.tensors[t].rate = (float)op->tensors[t].rate;
        described.tensors[t].penalised = op->tensors[t].penalised;
    }
    return described;
}

/* A model's operations are followed by the levels of any grid, which is its first. */
static size_t table_length(const percl_network *network) {
    return network->operation_count +
           percl_divide_up(network->operations->level_count * sizeof(Level), sizeof(Operation));
}

percl_status percl_store_open(percl_arena *arena, percl_store *store, percl_device *device,
                              const percl_plan *plan, percl_error *error) {
    *store = (percl_store){.device = device, .plan = plan};
    if (plan->data.rows > INT32_MAX) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA, "the kernels take at most %d rows; use fewer",
                          INT32_MAX);
    }
    for (size_t m = 0; m < plan->model_count; m++) {
        store->operation_count += table_length(plan->models[m].network);
    }
    PERCL_TRY_ALLOCATE(arena, store->models, plan->model_count, error);
    PERCL_TRY_ALLOCATE(arena, store->operations, store->operation_count, error);
    for (size_t m = 0, next = 0; m < plan->model_count; m++) {
        const percl_network *network = plan->models[m].network;
        store->models[m] = describe_model(plan, &plan->models[m]);
        store->models[m].first_operation = (uint32_t)next;
        for (size_t o = 0; o < network->operation_count; o++) {
            store->operations[next + o] = describe_operation(&plan->data, network, o);
        }
        next += table_length(network);
    }
    return PERCL_OK;
}

void percl_store_close(percl_store *store) {
    for (size_t b = 0; b < BUFFER_COUNT; b++) {
        percl_buffer_release(store->device, &store->buffers[b]);
    }
}

/* ---- Laying out the parameters ---- */

static size_t padded_count(const percl_tensor *tensor, size_t panel) {
    const size_t columns = tensor->shape[tensor->rank - 1], rows = tensor->count / columns;
    return tensor->matrix
               ? percl_round_up(rows, panel) * percl_round_up(columns, panel)
               : percl_round_up(rows * percl_round_up(columns, percl_min(panel, 16)), panel);
}

size_t percl_padded_parameters(const percl_network *network, size_t panel) {
    size_t count = 0;
    for (size_t t = 0; t < network->tensor_count; t++) {
        count += padded_count(&network->tensors[t], panel);
    }
    return percl_round_up(count, 32);
}

/* The panel width of one tensor. It is the model's, except as kernels/shared/sparse.cl says. */
static size_t tensor_panel(const percl_store *store, size_t model, size_t operation,
                           size_t tensor) {
    const size_t panel = store->models[model].panel;
    const bool narrow = percl_is_sparse(percl_operations_of(store, model) + operation) &&
                        tensor == DENSE_WEIGHT && !store->device->gpu_kernels;
    return narrow ? percl_min(panel, store->device->vector_width) : panel;
}

void percl_store_place(percl_store *store, size_t model, size_t panel) {
    const percl_network *network = store->plan->models[model].network;
    Model *own = &store->models[model];
    own->panel = (uint32_t)panel;
    size_t count = 0;
    for (size_t o = 0; o < network->operation_count; o++) {
        const percl_operation *op = &network->operations[o];
        for (size_t t = 0; t < op->tensor_count; t++) {
            const size_t floats = padded_count(&op->tensors[t], tensor_panel(store, model, o, t));
            Tensor *tensor = &percl_operations_of(store, model)[o].tensors[t];
            tensor->first = (uint32_t)(store->parameters + count);
            tensor->count = (uint32_t)floats;
            count += floats;
        }
    }
    own->parameters = (uint32_t)percl_round_up(count, 32);
    own->first_parameter = percl_reserve(&store->parameters, count);
}

static bool packs_operands(const percl_store *store) {
    return !store->device->gpu_kernels && store->device->precision == PERCL_BFLOAT16;
}

static uint32_t reserve_copy(percl_store *store, Tensor weights) {
    const size_t floats = packs_operands(store) ? weights.count / 2 : weights.count;
    return (uint32_t)store->parameters + percl_reserve(&store->copies, floats);
}

void percl_store_place_copies(percl_store *store, size_t model) {
    Operation *operations = percl_operations_of(store, model);
    for (Operation *op = operations; op < operations + store->models[model].operations; op++) {
        const Tensor weights = op->tensors[DENSE_WEIGHT];
        if (op->product && !percl_is_sparse(op)) {
            op->multiplied = packs_operands(store) ? reserve_copy(store, weights) : weights.first;
        }
        if (op->product && op->first.trained > 0 && store->models[model].rows > 0) {
            op->transposed = reserve_copy(store, weights);
        }
    }
}

/* A level gets no lists if a batch can be expected to overflow them. */
void percl_store_place_lists(percl_store *store, size_t model) {
    const percl_operation *grid = store->plan->models[model].network->operations;
    Operation *op = percl_operations_of(store, model);
    const size_t owners = store->device->gpu_kernels ? GPU_GRID_OWNERS : 1;
    for (size_t l = 0; l < grid->level_count; l++) {
        Level level = {.grid = grid->levels[l]};
        if (((size_t)store->models[model].batch << grid->numbers) < level.grid.entries / 4) {
            level.capacity = (uint32_t)percl_divide_up(level.grid.entries / 4, owners);
            level.lists = (uint32_t)store->parameters +
                          percl_reserve(&store->lists, owners * (level.capacity + 1));
        }
        memcpy((Level *)(op + op->levels_after) + l, &level, sizeof level);
    }
}

/* ---- Laying out the matrices of a pass ---- */

typedef percl_buffer_place Places[PERCL_MAX_OPERATIONS + 1];

/* Returns the columns that the model's buffers need. */
static size_t plan_buffers(const percl_store *store, size_t model, size_t alignment, bool reuse,
                           Places places) {
    const percl_buffer_needs needs = {.row_columns = percl_row_elements(&store->plan->data),
                                      .alignment = alignment,
                                      .backward = store->models[model].rows > 0,
                                      .packs = packs_operands(store),
                                      .sparse_rows = store->plan->data.entries != NULL,
                                      .reuse = reuse};
    return percl_plan_buffers(store->plan->models[model].network, needs, places);
}

/* The offsets of an operation's matrices, if each of the planner's columns takes `height`
 * floats. */
static Matrices matrices_of(const percl_store *store, size_t model, size_t operation,
                            const Places places, size_t height) {
    const percl_operation *op = &store->plan->models[model].network->operations[operation];
    const percl_buffer_place own = places[operation + 1];
    return (Matrices){.source = (uint32_t)(places[op->input[0]].values * height),
                      .second = (uint32_t)(places[op->input[1]].values * height),
                      .values = (uint32_t)(own.values * height),
                      .deltas = (uint32_t)(own.deltas * height),
                      .kept = (uint32_t)(own.kept * height),
                      .saved = (uint32_t)(own.saved * height),
                      .packed_source = (uint32_t)(places[op->input[0]].packed_values * height),
                      .packed_values = (uint32_t)(own.packed_values * height),
                      .packed_deltas = (uint32_t)(own.packed_deltas * height)};
}

/* No memory is reused here, because the update needs every operation's inputs and deltas. */
size_t percl_place_panels(percl_store *store, size_t model, size_t rows) {
    Model *own = &store->models[model];
    Operation *operations = percl_operations_of(store, model);
    const size_t panel = percl_panel(store->device);
    /* The 8 spare rows keep panels from lying a power of two apart, where they would compete for
     * the same cache sets. */
    const size_t height = percl_round_up(rows, 16) + 8;
    Places places;
    size_t used = percl_times(height, plan_buffers(store, model, panel, false, places));
    for (size_t o = 0; o < own->operations; o++) {
        Operation *op = &operations[o];
        op->work = matrices_of(store, model, o, places, height);
        op->partials = percl_reserve(&used, (size_t)op->splits * op->tensors[DENSE_WEIGHT].count);
    }
    Operation *last = &operations[own->operations - 1];
    const size_t z_size = height * percl_round_up(last->outputs, panel);
    if (own->output_splits > 1) {
        last->work.values = last->work.kept = percl_reserve(&used, own->output_splits * z_size);
    }
    own->capacity = (uint32_t)height;
    own->head = percl_reserve(&used, z_size);
    own->targets = percl_reserve(&used, height * own->target_width);
    own->scores = percl_reserve(&used, 2 * percl_round_up(height, 16));
    return used;
}

size_t percl_slice_units(const percl_store *store, size_t model) {
    Places places;
    return plan_buffers(store, model, 4, true, places) + store->models[model].target_width + 1;
}

size_t percl_product_columns(const percl_store *store, size_t model) {
    const Operation *operations = percl_operations_of(store, model);
    size_t columns = 0;
    for (const Operation *op = operations; op < operations + store->models[model].operations;
         op++) {
        columns = percl_max(columns, op->product ? percl_max(op->outputs, op->first.trained) : 0);
    }
    return percl_round_up(columns, 4);
}

void percl_place_slice(percl_store *store, size_t model, percl_slice slice) {
    Model *own = &store->models[model];
    Places places;
    const size_t columns = plan_buffers(store, model, 4, true, places);
    for (size_t o = 0; o < own->operations; o++) {
        percl_operations_of(store, model)[o].slice =
            matrices_of(store, model, o, places, slice.pitch);
    }
    own->slice_rows = (uint32_t)slice.rows;
    own->pitch = (uint32_t)slice.pitch;
    own->slice_targets = (uint32_t)(columns * slice.pitch);
    own->scratch_size = (uint32_t)slice.scratch_size;
}

size_t percl_local_room(const percl_device *device, size_t own_bytes) {
    /* An upper bound on Progress in kernels/gpu/fused.cl. */
    const size_t state =
        4 * sizeof(uint32_t) + sizeof(StepRange) + sizeof(Assignment) + sizeof(Pass);
    /* Drivers keep a little for themselves. */
    const size_t memory = device->info.local_memory, taken = own_bytes + state + 256;
    return memory > taken ? (memory - taken) / sizeof(float) : 0;
}

/* ---- Making the buffers ---- */

bool percl_store_fits_rows(const percl_store *store) {
    const percl_matrix *data = &store->plan->data;
    const percl_device *device = store->device;
    const size_t arrays = store->models[0].rows ? PERCL_STATE_PARTS + 1 : 1;
    const size_t rest =
        arrays * store->parameters + store->copies + store->lists + store->work_size;
    const size_t tables =
        store->plan->model_count * sizeof(Model) + store->operation_count * sizeof(Operation) +
        store->assignment_capacity * sizeof(Assignment) + percl_sync_counter_bytes(device);
    const size_t rows = data->rows * (percl_row_elements(data) + data->target_width + 1);
    const size_t widest = data->rows * percl_max(percl_row_elements(data), data->target_width);
    return widest * sizeof(float) <= device->info.largest_buffer &&
           (rows + rest) * sizeof(float) + tables <= device->memory_limit - device->memory_used;
}

percl_status percl_store_need(percl_store *store, size_t buffer, percl_error *error) {
    if (store->buffers[buffer].handle) {
        return PERCL_OK;
    }
    const bool weights = buffer == BUFFER_WEIGHTS;
    const size_t floats = store->parameters + (weights                     ? store->copies
                                               : buffer == BUFFER_GRADIENT ? store->lists
                                                                           : 0);
    PERCL_TRY(percl_buffer_create(store->device, floats * sizeof(float),
                                  weights ? "the network's weights" : "the optimiser's arrays",
                                  &store->buffers[buffer], error));
    return percl_buffer_zero(store->device, store->buffers[buffer], error);
}

static percl_status share_rows(percl_store *store, percl_error *error) {
    percl_device *device = store->device;
    const percl_matrix *data = &store->plan->data;
    percl_buffer *buffers = store->buffers;
    if (data->device_features) {
        buffers[BUFFER_FEATURES] = percl_buffer_borrow(data->device_features);
        buffers[BUFFER_TARGETS] = percl_buffer_borrow(data->device_targets);
        return PERCL_OK;
    }
    const size_t column = data->rows * sizeof(float);
    if (store->models[0].shuffled && store->plan->epochs > 1 && device->is_cpu) {
        percl_expect_random_reads(data->features, column * percl_row_elements(data));
    }
    /* The entries stay on the device even if the rows are streamed, since only their spans are
     * sent. */
    PERCL_TRY(percl_buffer_share_rows(device, data->entries, data->entry_count * sizeof(Entry),
                                      "the sparse features", &buffers[BUFFER_ENTRIES], error));
    if (store->streams) {
        return PERCL_OK;
    }
    PERCL_TRY(percl_buffer_share_rows(device, data->features, column * percl_row_elements(data),
                                      "the features", &buffers[BUFFER_FEATURES], error));
    PERCL_TRY(percl_buffer_share_rows(device, data->targets, column * data->target_width,
                                      "the targets", &buffers[BUFFER_TARGETS], error));
    return percl_buffer_share_rows(device, data->weights, data->weights ? column : 0,
                                   "the rows' weights", &buffers[BUFFER_ROW_WEIGHTS], error);
}

percl_status percl_store_create(percl_arena *arena, percl_store *store, percl_error *error) {
    percl_device *device = store->device;
    percl_buffer *buffers = store->buffers;
    const size_t floats =
        percl_max(percl_plus(store->parameters, store->copies + store->lists), store->work_size);
    if (floats > UINT32_MAX) {
        return PERCL_FAIL(error, PERCL_ERROR_MEMORY,
                          "too large for the device: the weights need %.0f GB in one buffer, and "
                          "the kernels address 17 GB; use a smaller network or fewer models",
                          4e-9 * (double)floats);
    }
    PERCL_TRY(percl_store_need(store, BUFFER_WEIGHTS, error));
    PERCL_TRY(percl_buffer_create(device, store->work_size * sizeof(float),
                                  "the network's activations", &buffers[BUFFER_WORK], error));
    PERCL_TRY(percl_buffer_create(device, store->assignment_capacity * sizeof(Assignment),
                                  "the models' sums", &buffers[BUFFER_ASSIGNMENTS], error));
    PERCL_TRY(share_rows(store, error));
    for (size_t m = 0; m < store->plan->model_count; m++) {
        store->models[m].leads = (Leads){
            (uint32_t)buffers[BUFFER_FEATURES].lead, (uint32_t)buffers[BUFFER_TARGETS].lead,
            (uint32_t)buffers[BUFFER_ROW_WEIGHTS].lead, (uint32_t)buffers[BUFFER_ENTRIES].lead};
    }
    PERCL_TRY(percl_buffer_share(device, store->models, store->plan->model_count * sizeof(Model),
                                 "the models' settings", &buffers[BUFFER_MODELS], error));
    PERCL_TRY(percl_buffer_share(device, store->operations,
                                 store->operation_count * sizeof(Operation), "the models' shapes",
                                 &buffers[BUFFER_OPERATIONS], error));
    store->staging_size =
        percl_max(percl_min(store->parameters, USUAL_STAGING), store->results.count);
    for (size_t m = 0; m < store->plan->model_count; m++) {
        store->staging_size = percl_max(store->staging_size, store->models[m].parameters);
    }
    PERCL_TRY_ALLOCATE(arena, store->staging, store->staging_size, error);
    return PERCL_OK;
}

/* ---- Moving state between the host's flat layout and the device's ---- */

/* Where [row, column] lies in a matrix of `rows` rows, as in kernels/shared/layout.cl. */
static size_t panel_index(size_t panel, size_t rows, size_t row, size_t column) {
    return (column / panel * percl_round_up(rows, panel) + row) * panel + column % panel;
}

static void copy_run(float *to, size_t to_step, const float *from, size_t from_step, size_t count) {
    if (to_step == 1 && from_step == 1) {
        memcpy(to, from, count * sizeof *to);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        to[i * to_step] = from[i * from_step];
    }
}

/* Copies a tensor from the host's `flat` parameters to `laid`, in the device's layout. If `back` is
 * not NULL, it copies from `laid` to there instead. The host's matrix is [outputs, inputs], so its
 * rows are the device's columns. */
static void arrange_tensor(const percl_tensor *tensor, size_t panel, float *laid, const float *flat,
                           float *back) {
    const size_t columns = tensor->shape[tensor->rank - 1], stride = tensor->matrix ? panel : 1;
    for (size_t row = 0, next = tensor->offset; row < tensor->count / columns; row++) {
        float *run = laid + (tensor->matrix ? panel_index(panel, columns, 0, row)
                                            : row * percl_round_up(columns, percl_min(panel, 16)));
        if (back) {
            copy_run(back + next, 1, run, stride, columns);
        } else {
            copy_run(run, stride, flat + next, 1, columns);
        }
        next += columns;
    }
}

/* The same for consecutive models, whose first parameter is at `laid`. It returns how many flat
 * parameters they have. */
static size_t arrange(const percl_store *store, percl_range models, float *laid, const float *flat,
                      float *back) {
    const size_t start = store->models[models.first].first_parameter;
    size_t done = 0;
    for (size_t m = models.first; m < models.first + models.count; m++) {
        const percl_network *network = store->plan->models[m].network;
        for (size_t o = 0; o < network->operation_count; o++) {
            const percl_operation *op = &network->operations[o];
            for (size_t t = 0; t < op->tensor_count; t++) {
                arrange_tensor(&op->tensors[t], tensor_panel(store, m, o, t),
                               laid + (percl_operations_of(store, m)[o].tensors[t].first - start),
                               back ? NULL : flat + done, back ? back + done : NULL);
            }
        }
        done += network->parameters;
    }
    return done;
}

/* Removes as many models from the start of `left` as fit in the staging memory, and returns them.
 * It sets `bytes` to where they lie in a buffer. */
static percl_range take_models(const percl_store *store, percl_range *left, percl_range *bytes) {
    percl_range taken = {left->first, 0};
    size_t floats = 0;
    while (left->count > 0 &&
           floats + store->models[left->first].parameters <= store->staging_size) {
        floats += store->models[left->first++].parameters;
        left->count--;
        taken.count++;
    }
    *bytes = (percl_range){store->models[taken.first].first_parameter * sizeof(float),
                           floats * sizeof(float)};
    return taken;
}

percl_status percl_state_read(const percl_store *store, size_t buffer, percl_range models,
                              float *values, percl_error *error) {
    while (models.count > 0) {
        percl_range bytes;
        const percl_range part = take_models(store, &models, &bytes);
        if (store->buffers[buffer].handle) {
            PERCL_TRY(percl_buffer_read(store->device, store->buffers[buffer], bytes.first,
                                        bytes.count, store->staging, error));
        } else {
            memset(store->staging, 0, bytes.count);
        }
        values += arrange(store, part, store->staging, NULL, values);
    }
    return PERCL_OK;
}

percl_status percl_state_write(percl_store *store, size_t buffer, percl_range models,
                               const float *values, percl_error *error) {
    PERCL_TRY(percl_store_need(store, buffer, error));
    while (models.count > 0) {
        percl_range bytes;
        const percl_range part = take_models(store, &models, &bytes);
        memset(store->staging, 0, bytes.count);
        const size_t count = arrange(store, part, store->staging, values, NULL);
        PERCL_TRY(percl_buffer_write(store->device, store->buffers[buffer], bytes.first,
                                     bytes.count, store->staging, error));
        values += count;
    }
    return PERCL_OK;
}
