/* The check of every kernel that a device can run. A row of its report is one variant in one
 * precision, which must pass a list of cases. A case is a trial, and if it trains, a gradient check
 * on the same problem. */
#include "backend/check/gradcheck.h"
#include "backend/engines/trial.h"
#include "base/text.h"

#include <math.h>

/* ---- The cases ---- */

static percl_trial plain_case(percl_activation activation, percl_loss loss) {
    return (percl_trial){.parts = ALL_PARTS,
                         .inputs = 5,
                         .outputs = 3,
                         .layers = 3,
                         .activation = (uint8_t)activation,
                         .output = PERCL_LINEAR,
                         .loss = (uint8_t)loss,
                         .class_indices = loss == PERCL_SOFTMAX,
                         .has_targets = true,
                         .shuffled = true};
}

static percl_trial regularised(percl_trial t) {
    t.optimizer = PERCL_ADAM;
    t.schedule = PERCL_COSINE;
    t.smoothing = t.loss < PERCL_SQUARED;
    t.momentum = t.warmup = t.fading = t.dropout = t.l2 = t.elimination = t.decay = true;
    t.weighted = t.gap = true;
    return t;
}

/* An ensemble on a table with categories, built with no more than it needs. */
static percl_trial table_case(void) {
    percl_trial t = regularised(plain_case(PERCL_MISH, PERCL_SOFTMAX));
    t.parts = 0;
    t.embedding = PERCL_PERIODIC;
    t.lookups = PERCL_TRIAL_LOOKUPS;
    t.several = true;
    return t;
}

static percl_trial on_grid(percl_trial t, uint8_t inputs) {
    t.embedding = PERCL_HASH_GRID;
    t.grid_inputs = inputs;
    return t;
}

typedef struct {
    percl_trial at[32];
    size_t count;
} Cases;

static percl_trial *add_case(Cases *cases, percl_trial trial) {
    cases->at[cases->count] = trial;
    return &cases->at[cases->count++];
}

#define TAKE_BIT(type, field, name) t.field = bits & 1, bits >>= 1;

/* The first cases have every activation, loss, optimiser and switch between them. Each of the rest
 * has one thing that not every variant can run. */
static Cases training_cases(void) {
    Cases cases = {0};
    for (unsigned i = 0; i < percl_max(PERCL_STEP, PERCL_LOSS_KINDS); i++) {
        percl_trial t = plain_case(i % PERCL_STEP, i % PERCL_LOSS_KINDS);
        unsigned bits = i;
        PERCL_NETWORK_SWITCHES(TAKE_BIT)
        t.embedding = i % 3 == 2 ? PERCL_PERIODIC : i == 3 ? PERCL_FOURIER : PERCL_EMBEDDING_NONE;
        t.adds_inputs = t.residual && i % 2;
        t.several = t.momentum = i % 3 != 0;
        t.nesterov = t.passes = i % 3 == 1;
        t.l1 = i % 4 == 2;
        add_case(&cases, i % 2 ? regularised(t) : t);
    }
    const percl_trial plain = plain_case(PERCL_TANH, PERCL_SOFTMAX);
    add_case(&cases, table_case())->parts = ALL_PARTS;
    add_case(&cases, on_grid(regularised(plain), 2))->several = true;
    add_case(&cases, on_grid(plain, 3))->passes = true;
    add_case(&cases, regularised(plain))->sparse = true;
    add_case(&cases, plain)->split = true;
    add_case(&cases, regularised(plain))->streams = true;
    add_case(&cases, regularised(plain))->use = PERCL_USE_RANKS;
    return cases;
}

/* The tiny kernel is built for one kind of network, so its cases share that. */
static Cases tiny_cases(void) {
    Cases cases = {0};
    percl_trial t = plain_case(PERCL_TANH, PERCL_SOFTMAX);
    t.layers = 2;
    add_case(&cases, t)->several = true;
    add_case(&cases, regularised(t))->passes = true;
    return cases;
}

static Cases perceptron_cases(void) {
    Cases cases = {0};
    percl_trial t = plain_case(PERCL_STEP, PERCL_SQUARED);
    t.layers = 1;
    t.output = PERCL_STEP;
    t.algorithm = PERCL_PERCEPTRON;
    add_case(&cases, t)->several = true;
    t.algorithm = PERCL_POCKET;
    t.class_indices = t.weighted = true;
    add_case(&cases, t)->sparse = true;
    return cases;
}

/* Each activation has a second derivative of its own. */
static Cases stepper_cases(void) {
    Cases cases = {0};
    for (unsigned i = 0; i < PERCL_STEP; i++) {
        percl_trial t = plain_case(i, PERCL_SQUARED);
        unsigned bits = i;
        PERCL_NETWORK_SWITCHES(TAKE_BIT)
        t.use = PERCL_USE_STEPPER;
        t.embedding = i % 4 == 1 ? PERCL_PERIODIC : i == 4 ? PERCL_FOURIER : PERCL_EMBEDDING_NONE;
        t.optimizer = i % 2 ? PERCL_ADAM : PERCL_SGD;
        t.adds_inputs = t.dropout = t.momentum = i % 2;
        t.several = t.scaled = i % 3 == 0;
        add_case(&cases, i % 4 == 2 ? on_grid(t, (uint8_t)(2 + i / 4)) : t);
    }
    return cases;
}

static Cases head_cases(void) {
    Cases cases = {0};
    for (percl_loss loss = 0; loss < PERCL_LOSS_KINDS; loss++) {
        percl_trial *t = add_case(&cases, plain_case(PERCL_TANH, loss));
        t->use = PERCL_USE_HEAD;
        t->several = t->scaled = loss % 2 == 0;
        if (loss == PERCL_LOGISTIC) {
            t->outputs = t->threshold = 1;
        }
    }
    return cases;
}

/* ---- One row ---- */

typedef struct {
    percl_device_request request; /* with the family that is being checked */
    percl_device *device;
    percl_precision precision;
    percl_matrix_unit unit;
    percl_kernel_check_fn report;
    void *context;
} Checker;

static void close_device(Checker *self) {
    percl_device_close(self->device);
    self->device = NULL;
}

static percl_status open_device(Checker *self, percl_error *error) {
    if (!self->device) {
        const percl_device_request request = self->request;
        PERCL_TRY(percl_device_connect(NULL, &request, &self->device, error));
    }
    percl_use_precision(self->device, self->precision, self->unit);
    return percl_load_tuning(self->device, error);
}

static percl_status check_gradient(percl_device *device, const percl_variant *variant,
                                   percl_trial trial, percl_kernel_check *row, percl_error *error) {
    PERCL_SCRATCH(scratch);
    percl_trial_problem *problem = NULL;
    percl_device_engine *engine = NULL;
    percl_gradcheck *check = NULL;
    PERCL_TRY(percl_pose_trial(&scratch, device, variant, trial, 0, &problem, error));
    PERCL_TRY(percl_device_engine_open(device, &problem->plan, problem->setup, &engine, error));
    PERCL_TRY(percl_arena_keep(&scratch, engine, percl_release_engine, error));
    PERCL_TRY(percl_gradcheck_engine(&engine->base, &check, error));
    PERCL_TRY(percl_arena_keep(&scratch, check, free, error));
    row->gradient_error = fmax(row->gradient_error, percl_gradcheck_about(check)->max_error);
    row->gradient_tolerance = percl_gradcheck_about(check)->tolerance;
    const percl_tensor_check *tensor = NULL;
    for (size_t t = 0; (tensor = percl_gradcheck_tensor(check, t)); t++) {
        if (!tensor->passed) {
            return PERCL_FAIL(error, PERCL_ERROR_DEVICE, "the gradient of %s is wrong",
                              tensor->name);
        }
    }
    return PERCL_OK;
}

/* PERCL_ERROR_ARGUMENT means that the variant cannot run such a case. */
static percl_status check_case(const Checker *self, const percl_variant *variant, percl_trial trial,
                               percl_kernel_check *row, percl_error *error) {
    trial.precision = (uint8_t)self->precision;
    trial.matrix_unit = (uint8_t)self->unit;
    if (trial.use == PERCL_USE_TRAINING && trial.algorithm == PERCL_BACKPROP) {
        PERCL_TRY(check_gradient(self->device, variant, trial, row, error));
    }
    double found = NAN;
    const percl_status status = percl_run_trial(self->device, variant, trial, &found, error);
    row->result_error = fmax(row->result_error, found);
    return status;
}

/* A tile within the device's stated limits may still need more registers than it has. Training
 * passes over such a tile. Any other failure here is left for the cases to report. */
static bool is_too_large(percl_device *device, size_t tile) {
    PERCL_CLEARED_BY(percl_kernel_set_close) percl_kernel_set set = {0};
    return percl_tile_open(device, tile, &set, NULL) != PERCL_OK &&
           tile != percl_last_tile(device) && set.kernels[PERCL_WEIGHT_GRADIENT].group_limit > 0 &&
           !percl_kernel_set_fits(&set);
}

/* It stops at the first case that fails. The next row then gets a new context, since a fault on a
 * GPU may have ruined this one. */
static percl_status check_row(Checker *self, const char *name, const percl_variant *variant,
                              size_t tile, Cases cases, percl_error *error) {
    const percl_engine_choice engine = variant->list ? PERCL_ENGINE_LAYERED : PERCL_ENGINE_FUSED;
    if (self->request.engine != PERCL_ENGINE_AUTO && self->request.engine != engine) {
        return PERCL_OK;
    }
    PERCL_TRY(open_device(self, error));
    const percl_device_info *info = &self->device->info;
    percl_kernel_check row = {sizeof row,
                              info->kernels,
                              name,
                              info->precision,
                              info->matrix_unit,
                              .gradient_error = NAN,
                              .gradient_tolerance = NAN,
                              .result_error = NAN,
                              .result_tolerance = PERCL_TRIAL_TOLERANCE};
    self->report(&row, self->context);
    if (variant == &percl_layered_wide && is_too_large(self->device, tile)) {
        cases.count = 0;
    }
    percl_error cause;
    for (size_t c = 0; c < cases.count && !row.failure; c++) {
        cases.at[c].tile = (uint8_t)tile;
        const percl_status status = check_case(self, variant, cases.at[c], &row, &cause);
        if (status != PERCL_ERROR_ARGUMENT) {
            row.cases++;
            row.failure = status == PERCL_OK ? NULL : cause.message;
        }
    }
    row.finished = true;
    self->report(&row, self->context);
    if (row.failure) {
        close_device(self);
    }
    return PERCL_OK;
}

/* ---- All the rows ---- */

/* The tiles are those that training may choose. */
static percl_status check_tiles(Checker *self, percl_error *error) {
    for (size_t tile = 0; tile < PERCL_TILES; tile++) {
        PERCL_TRY(open_device(self, error));
        if (tile == percl_last_tile(self->device) ||
            (percl_tile_fits(self->device, tile) &&
             percl_device_tuning(self->device).tile_speed[tile] > 0)) {
            char name[64];
            percl_format(name, sizeof name, "wide, tile %s", percl_name_tile(tile).text);
            PERCL_TRY(check_row(self, name, &percl_layered_wide, tile, training_cases(), error));
        }
    }
    return PERCL_OK;
}

static percl_status check_form(Checker *self, percl_precision precision, percl_matrix_unit unit,
                               percl_error *error) {
    const bool gpu = self->request.family == PERCL_FAMILY_GPU;
    const percl_variant *layered = gpu ? &percl_layered_sliced : &percl_layered_cpu;
    const percl_variant *fused = gpu ? &percl_fused_gpu : &percl_fused_cpu;
    self->precision = precision;
    self->unit = unit;
    if (precision == PERCL_FLOAT32) {
        PERCL_TRY(check_row(self, "default recipe", gpu ? layered : fused, 0,
                            (Cases){{table_case()}, 1}, error));
    }
    PERCL_TRY(
        check_row(self, gpu ? "two launches" : "layered", layered, 0, training_cases(), error));
    PERCL_TRY(gpu ? check_tiles(self, error) : PERCL_OK);
    PERCL_TRY(check_row(self, "fused", fused, 0, training_cases(), error));
    PERCL_TRY(check_row(self, "stepper", layered, 0, stepper_cases(), error));
    if (precision != PERCL_FLOAT32) {
        return PERCL_OK; /* the other kernels round no operands */
    }
    PERCL_TRY(gpu ? PERCL_OK : check_row(self, "tiny", &percl_fused_tiny, 0, tiny_cases(), error));
    PERCL_TRY(
        check_row(self, "perceptron", &percl_perceptron_variant, 0, perceptron_cases(), error));
    return check_row(self, "predict", layered, 0, head_cases(), error);
}

/* A matrix unit is followed by the portable twin, which takes its place if it fails a proof. */
static percl_status check_family(Checker *self, bool every_precision, percl_error *error) {
    close_device(self);
    for (percl_precision precision = PERCL_FLOAT32; precision <= PERCL_BFLOAT16; precision++) {
        PERCL_TRY(open_device(self, error));
        if ((every_precision || precision == self->request.precision) &&
            percl_set_precision(self->device, precision, NULL) == PERCL_OK) {
            const percl_matrix_unit unit = self->device->matrix_unit;
            PERCL_TRY(check_form(self, precision, unit, error));
            if (unit != PERCL_PORTABLE && precision == PERCL_BFLOAT16) {
                PERCL_TRY(check_form(self, precision, PERCL_PORTABLE, error));
            }
        }
    }
    return PERCL_OK;
}

percl_status percl_check_every_kernel(percl_device_request request, bool every_precision,
                                      percl_kernel_check_fn report, void *context,
                                      percl_error *error) {
    request.memory_cap = 0;
    PERCL_CLEARED_BY(close_device) Checker self = {request, .report = report, .context = context};
    PERCL_TRY(open_device(&self, error));
    if (!self.device->id) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "the reference has no kernels; choose another --device, or check a "
                          "network with --layers");
    }
    /* The gpu family runs on any device, but the cpu family is of use only on a CPU. */
    const bool gpu = self.device->gpu_kernels;
    const bool both = !gpu && request.family == PERCL_FAMILY_AUTO &&
                      !percl_device_flaw(self.device->id, &self.device->info, true);
    self.request.family = gpu ? PERCL_FAMILY_GPU : PERCL_FAMILY_CPU;
    PERCL_TRY(check_family(&self, every_precision, error));
    self.request.family = PERCL_FAMILY_GPU;
    return both ? check_family(&self, every_precision, error) : PERCL_OK;
}
