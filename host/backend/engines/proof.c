#include "backend/engines/proof.h"

#include "backend/engines/trial.h"
#include "base/error.h"

#define FROM_ARCHITECTURE(type, field, name) .field = architecture->field,

static percl_use use_of(const percl_runner *runner, size_t model) {
    const percl_plan *plan = runner->store->plan;
    return runner->setup->head                    ? PERCL_USE_HEAD
           : runner->setup->for_stepper           ? PERCL_USE_STEPPER
           : plan->models[model].train.count == 0 ? PERCL_USE_INFERENCE
           : plan->ranks > 1                      ? PERCL_USE_RANKS
                                                  : PERCL_USE_TRAINING;
}

/* The trial that stands for one of a runner's models. */
static percl_trial trial_for(const percl_runner *runner, size_t model, size_t tile,
                             uint32_t parts) {
    const percl_store *store = runner->store;
    const percl_plan *plan = store->plan;
    const percl_recipe *recipe = &plan->models[model];
    const percl_network *network = recipe->network;
    const percl_architecture *architecture = &network->architecture;
    const percl_head *head = runner->setup->head;
    /* The tiny kernel is built for its inputs and outputs. */
    const bool tiny = runner->variant == &percl_fused_tiny;
    const bool sliced = runner->variant == &percl_layered_sliced;
    return (percl_trial){
        .tile = (uint8_t)tile,
        .parts = (uint8_t)parts,
        .precision = (uint8_t)store->device->precision,
        .matrix_unit = (uint8_t)store->device->matrix_unit,
        .slice_rows = (uint8_t)(sliced ? store->models[model].slice_rows : 0),

        .use = (uint8_t)use_of(runner, model),
        .several = runner->model_count > 1,
        .passes = runner->stores_gradient && recipe->train.count > 0,
        .streams = store->streams,
        .split = store->models[model].output_splits > 1,

        .inputs = (uint8_t)(tiny ? network->inputs : 5),
        .outputs = (uint8_t)(tiny ? network->outputs : percl_min(network->outputs, 3)),
        .layers = (uint8_t)percl_min(architecture->layers, 3),
        .embedding =
            (uint8_t)(network->operations->layer == PERCL_NO_LAYER ? architecture->embedding
                                                                   : PERCL_EMBEDDING_NONE),
        .grid_inputs = (uint8_t)(network->operations->level_count ? architecture->numbers : 0),
        .lookups = (uint8_t)percl_min(architecture->lookups, PERCL_TRIAL_LOOKUPS),
        .activation = (uint8_t)architecture->activation,
        .output = (uint8_t)architecture->output,
        .loss = (uint8_t)architecture->loss,
        .adds_inputs = percl_is_residual(network, 0),
        .scaled = runner->setup->scales,
        .threshold = (uint8_t)(head && head->threshold > 0 ? 1 + head->positive : 0),

        .sparse = plan->data.entries != NULL,
        .class_indices = plan->data.class_indices,
        .has_targets = plan->data.target_width > 0,
        .weighted = plan->data.weights != NULL,
        .shuffled = plan->shuffle,
        .gap = recipe->gap.count > 0,
        .algorithm = (uint8_t)plan->algorithm,
        .optimizer = (uint8_t)recipe->optimizer,
        .momentum = recipe->momentum > 0,
        .nesterov = recipe->nesterov,
        .schedule = (uint8_t)recipe->schedule,
        .warmup = recipe->warmup > 0,
        .fading = recipe->fading,
        .dropout = recipe->dropout > 0,
        .smoothing = recipe->label_smoothing > 0,
        .l2 = recipe->l2 > 0,
        .l1 = recipe->l1 > 0,
        .elimination = recipe->weight_elimination > 0,
        .decay = recipe->weight_decay > 0,
        PERCL_NETWORK_SWITCHES(FROM_ARCHITECTURE)};
}

/* The FNV-1a hash of the trial, seeded with the variant. */
static uint64_t key_of(const percl_variant *variant, const percl_trial *trial) {
    uint64_t key = (uintptr_t)variant;
    for (size_t i = 0; i < sizeof *trial; i++) {
        key = (key ^ ((const uint8_t *)trial)[i]) * 0x100000001B3U;
    }
    return key;
}

static percl_status pass_once(percl_device *device, const percl_variant *variant, percl_trial trial,
                              percl_error *error) {
    const uint64_t key = key_of(variant, &trial);
    for (size_t i = 0; i < percl_min(device->proof_count, PERCL_KEPT_PROOFS); i++) {
        if (device->proofs[i] == key) {
            return PERCL_OK;
        }
    }
    double largest_error = 0;
    PERCL_TRY(percl_run_trial(device, variant, trial, &largest_error, error));
    device->proofs[device->proof_count++ % PERCL_KEPT_PROOFS] = key;
    return PERCL_OK;
}

percl_status percl_prove(const percl_runner *runner, size_t tile, percl_error *error) {
    const uint32_t parts = runner->setup->parts | percl_parts_for(runner->store->plan);
    for (size_t i = 0; i < runner->model_count; i++) {
        PERCL_TRY(pass_once(runner->store->device, runner->variant,
                            trial_for(runner, runner->models[i], tile, parts), error));
    }
    return PERCL_OK;
}

/* ---- Opening an engine whose kernels have passed ---- */

/* Sets `again` if a tile failed that another can replace. */
static percl_status prove_runner(const percl_runner *runner, bool *again, percl_error *error) {
    percl_device *device = runner->store->device;
    if (!runner->tiles) {
        return percl_prove(runner, 0, error);
    }
    for (size_t tile = 0; tile < PERCL_TILES; tile++) {
        percl_error cause;
        const percl_status status =
            runner->tiles >> tile & 1 ? percl_prove(runner, tile, &cause) : PERCL_OK;
        if (status == PERCL_ERROR_DEVICE && tile != percl_last_tile(device)) {
            device->failed_tiles |= 1U << tile;
            *again = true;
            PERCL_TRY(percl_doubts_all_tiles(device)
                          ? percl_prove(runner, percl_last_tile(device), error)
                          : PERCL_OK);
        } else if (status != PERCL_OK) {
            return PERCL_FAIL(error, status, "%s", cause.message);
        }
    }
    return PERCL_OK;
}

/* Sets `again` if the engine must be planned anew, perhaps with another setup. */
static percl_status try_engine(percl_device_engine *engine, percl_setup *setup, bool *again,
                               percl_error *error) {
    const percl_store *store = &engine->store;
    percl_device *device = store->device;
    if (!store->streams && !store->plan->data.device_features && !percl_store_fits_rows(store)) {
        *again = setup->streams = true;
        return PERCL_OK;
    }
    for (size_t r = 0; r < engine->runner_count; r++) {
        const percl_status status = prove_runner(engine->runners[r], again, error);
        if (status == PERCL_ERROR_DEVICE && device->matrix_unit != PERCL_PORTABLE) {
            device->failed_unit = device->matrix_unit;
            percl_use_precision(device, device->precision, PERCL_PORTABLE);
            *again = true;
            return PERCL_OK;
        }
        PERCL_TRY(status);
    }
    return *again ? PERCL_OK : percl_device_engine_start(engine, error);
}

/* Changes the setup to need less memory, or returns false if it cannot. Other programs may hold
 * much of a device's memory, and OpenCL cannot tell how much. It first gives up the spare
 * workspace, and then streams the rows. */
static bool economise(const percl_device *device, const percl_plan *plan, percl_setup *setup) {
    if (!setup->lean) {
        return setup->lean = true;
    }
    const bool may_stream = !plan->data.device_features && plan->algorithm == PERCL_BACKPROP &&
                            device->engine != PERCL_ENGINE_FUSED;
    return may_stream && !setup->streams && (setup->streams = true);
}

percl_status percl_checked_engine_open(percl_device *device, const percl_plan *plan,
                                       percl_setup setup, percl_device_engine **engine,
                                       percl_error *error) {
    for (;;) {
        bool again = false;
        percl_device_engine *fresh = NULL;
        PERCL_TRY(percl_device_engine_plan(device, plan, &setup, &fresh, error));
        const size_t denied = device->denied_buffers;
        const percl_status status = try_engine(fresh, &setup, &again, error);
        if (status == PERCL_OK && !again) {
            *engine = fresh;
            return PERCL_OK;
        }
        percl_device_engine_close(fresh);
        if (device->denied_buffers == denied || !economise(device, plan, &setup)) {
            PERCL_TRY(status);
        }
    }
}
