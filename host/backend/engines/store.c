#include "backend/engines/store.h"

#include "backend/graph/buffers.h"
#include "base/error.h"
#include "base/os/process.h"
#include "base/random.h"

#include <math.h>

_Static_assert(offsetof(Model, panel) % 8 == 4 && offsetof(Step, part_rows) % 8 == 4 &&
                   offsetof(Pass, progress) % 8 == 4 && offsetof(Run, work_size) % 8 == 4,
               "no struct ends in padding, which a 32-bit host would leave out");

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
        .output_splits = 1,
    };
    for (size_t q = 0; q < PERCL_MAX_QUANTILES; q++) {
        model.quantiles[q] = (float)recipe->network->architecture.quantiles.levels[q];
    }
    return model;
}

/* Input k of an operation. Of a second input it reads as many columns as it has outputs. */
static Input describe_input(const percl_matrix *data, const percl_network *network, size_t o,
                            size_t k) {
    const percl_operation *op = &network->operations[o];
    if (k >= op->input_count) {
        return (Input){0};
    }
    const size_t buffer = op->input[k];
    Input input = {.element = buffer == 0 && data->entries ? PERCL_SPANS : PERCL_FLOATS,
                   .width = (uint32_t)(k == 0 ? op->inputs : op->outputs)};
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
                           .first = describe_input(data, network, o, 0),
                           .second = describe_input(data, network, o, 1),
                           .tensor_count = (uint32_t)op->tensor_count};
    for (size_t t = 0; t < op->tensor_count; t++) {
        described.tensors[t].rate = (float)op->tensors[t].rate;
        described.tensors[t].penalised = op->tensors[t].penalised;
    }
    return described;
}

percl_status percl_store_open(percl_store *store, percl_device *device, const percl_plan *plan,
                              percl_error *error) {
    *store = (percl_store){.device = device, .plan = plan};
    if (plan->data.rows > INT32_MAX) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA, "the kernels take at most %d rows; use fewer",
                          INT32_MAX);
    }
    for (size_t m = 0; m < plan->model_count; m++) {
        store->operation_count += plan->models[m].network->operation_count;
    }
    store->models = percl_allocate(plan->model_count, sizeof *store->models);
    store->operations = percl_allocate(store->operation_count, sizeof *store->operations);
    if (!store->models || !store->operations) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    for (size_t m = 0, next = 0; m < plan->model_count; m++) {
        const percl_network *network = plan->models[m].network;
        store->models[m] = describe_model(plan, &plan->models[m]);
        store->models[m].first_operation = (uint32_t)next;
        for (size_t o = 0; o < network->operation_count; o++) {
            store->operations[next++] = describe_operation(&plan->data, network, o);
        }
    }
    return PERCL_OK;
}

void percl_store_close(percl_store *store) {
    for (size_t b = 0; b < BUFFER_COUNT; b++) {
        percl_buffer_release(store->device, &store->buffers[b]);
    }
    free(store->models);
    free(store->operations);
}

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

size_t percl_tensor_panel(const percl_store *store, size_t model, size_t operation, size_t tensor) {
    const size_t panel = store->models[model].panel;
    const bool narrow = percl_is_sparse(percl_operations_of(store, model) + operation) &&
                        tensor == DENSE_WEIGHT && !store->device->gpu_kernels;
    return narrow ? percl_min(panel, store->device->vector_width) : panel;
}

static size_t placed_count(const percl_store *store, size_t model, size_t o, size_t tensor) {
    const percl_operation *op = &store->plan->models[model].network->operations[o];
    return padded_count(&op->tensors[tensor], percl_tensor_panel(store, model, o, tensor));
}

void percl_store_place(percl_store *store, size_t model, size_t panel) {
    const percl_network *network = store->plan->models[model].network;
    Model *own = &store->models[model];
    own->panel = (uint32_t)panel;
    size_t count = 0;
    for (size_t o = 0; o < network->operation_count; o++) {
        for (size_t t = 0; t < network->operations[o].tensor_count; t++) {
            count += placed_count(store, model, o, t);
        }
    }
    count = percl_round_up(count, 32);
    own->parameters = (uint32_t)count;
    uint32_t next = own->first_parameter = percl_reserve(&store->parameters, count);
    for (size_t o = 0; o < network->operation_count; o++) {
        const percl_operation *op = &network->operations[o];
        for (size_t t = 0; t < op->tensor_count; t++) {
            Tensor *tensor = &percl_operations_of(store, model)[o].tensors[t];
            tensor->first = next;
            next += tensor->count = (uint32_t)placed_count(store, model, o, t);
        }
    }
}

void percl_store_transpose(percl_store *store, size_t model) {
    Operation *operations = percl_operations_of(store, model);
    for (Operation *op = operations; op < operations + store->models[model].operations; op++) {
        if (op->product && op->first.trained > 0) {
            op->transposed = (uint32_t)store->parameters +
                             percl_reserve(&store->transposed, op->tensors[DENSE_WEIGHT].count);
        }
    }
}

bool percl_store_fits_rows(const percl_store *store) {
    const percl_matrix *data = &store->plan->data;
    const percl_device *device = store->device;
    const size_t copies = store->models[0].rows ? PERCL_STATE_PARTS + 1 : 1;
    const size_t rest = copies * store->parameters + store->transposed + store->work_size;
    const size_t tables = store->plan->model_count * sizeof(Model) +
                          store->operation_count * sizeof(Operation) +
                          store->job_capacity * sizeof(Job) + percl_board_bytes(device);
    const size_t rows = data->rows * (percl_row_floats(data) + data->target_width + 1);
    const size_t widest = data->rows * percl_max(percl_row_floats(data), data->target_width);
    return widest * sizeof(float) <= device->info.largest_buffer &&
           (rows + rest) * sizeof(float) + tables <= device->memory_limit - device->memory_used;
}

percl_status percl_store_need(percl_store *store, size_t buffer, percl_error *error) {
    if (store->buffers[buffer].handle) {
        return PERCL_OK;
    }
    const bool weights = buffer == BUFFER_WEIGHTS;
    const size_t floats = store->parameters + (weights ? store->transposed : 0);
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
        percl_expect_random_reads(data->features, column * percl_row_floats(data));
    }
    /* Rows that are streamed bring only their spans. */
    PERCL_TRY(percl_buffer_share(device, data->entries, data->entry_count * sizeof(Entry),
                                 "the sparse features", &buffers[BUFFER_ENTRIES], error));
    if (store->streams) {
        return PERCL_OK;
    }
    PERCL_TRY(percl_buffer_share(device, data->features, column * percl_row_floats(data),
                                 "the features", &buffers[BUFFER_FEATURES], error));
    PERCL_TRY(percl_buffer_share(device, data->targets, column * data->target_width, "the targets",
                                 &buffers[BUFFER_TARGETS], error));
    return percl_buffer_share(device, data->weights, data->weights ? column : 0,
                              "the rows' weights", &buffers[BUFFER_ROW_WEIGHTS], error);
}

percl_status percl_store_create(percl_store *store, percl_error *error) {
    percl_device *device = store->device;
    percl_buffer *buffers = store->buffers;
    const size_t floats =
        percl_max(percl_plus(store->parameters, store->transposed), store->work_size);
    if (floats > UINT32_MAX) {
        return PERCL_FAIL(error, PERCL_ERROR_MEMORY,
                          "too large for the device: the weights need %.0f GB in one buffer, and "
                          "the kernels address 17 GB; use a smaller network or fewer models",
                          4e-9 * (double)floats);
    }
    PERCL_TRY(percl_store_need(store, BUFFER_WEIGHTS, error));
    PERCL_TRY(percl_buffer_create(device, store->work_size * sizeof(float),
                                  "the network's activations", &buffers[BUFFER_WORK], error));
    PERCL_TRY(percl_buffer_create(device, store->job_capacity * sizeof(Job), "the models' sums",
                                  &buffers[BUFFER_JOBS], error));
    PERCL_TRY(percl_buffer_share(device, store->models, store->plan->model_count * sizeof(Model),
                                 "the models' settings", &buffers[BUFFER_MODELS], error));
    PERCL_TRY(percl_buffer_share(device, store->operations,
                                 store->operation_count * sizeof(Operation), "the models' shapes",
                                 &buffers[BUFFER_OPERATIONS], error));
    return share_rows(store, error);
}
