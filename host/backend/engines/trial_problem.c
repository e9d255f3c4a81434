#include "backend/engines/trial_problem.h"

#include "base/random.h"

/* The usual batch fills two of the cpu family's blocks of rows, and part of a third. A GPU's batch
 * is more than the tallest tile, and enough to split a weight gradient in every precision. The long
 * batch is more than one pass of any variant, given MOST_PASS_ROWS for those that have a choice. */
enum { USUAL_BATCH = 35, GPU_BATCH = 131, LONG_BATCH = 275, MOST_PASS_ROWS = 144 };
/* The rows after the first batch make a short one, and a second pass when all are scored. */
enum { SHORT_BATCH = 14 };
/* A last layer with this many inputs makes the wide variant split its K. */
enum { SPLIT_WIDTH = 259 };
/* Of an embedding. The entries are more than a GPU has owners; see kernels/gpu/lookups.cl. */
enum { NUMBERS = 2, ENTRIES = 150 };

/* The inputs of the first layer. */
static uint32_t embedded_width(const percl_architecture *a) {
    switch (a->embedding) {
    case PERCL_PERIODIC:
        return a->width[0] + EMBEDDING_VALUES * a->numbers + LOOKUP_VALUES * a->lookups;
    case PERCL_HASH_GRID:
        return a->width[0] + GRID_VALUES * a->grid.levels - a->numbers;
    case PERCL_FOURIER:
        return a->fourier.features;
    case PERCL_EMBEDDING_NONE:
        break;
    }
    return a->width[0];
}

#define FROM_TRIAL(type, field, name) .field = t.field,

static percl_architecture architecture_of(percl_trial t, uint32_t first_width) {
    percl_architecture small = {
        .layers = t.layers,
        .width = {(uint32_t)t.inputs + t.lookups, first_width, 7},
        .activation = t.activation,
        .output = t.output,
        .loss = t.loss,
        .tweedie_power = 1.25,
        .embedding = t.embedding,
        .numbers = t.grid_inputs ? t.grid_inputs : NUMBERS,
        /* Its levels are dense and hashed, with lists and without. */
        .grid = {3, 1024U << t.grid_inputs, t.grid_inputs == 1 ? 2400 : 200},
        .fourier = {11, 0.25},
        .lookups = t.lookups,
        .entries = t.lookups ? ENTRIES : 0,
        PERCL_NETWORK_SWITCHES(FROM_TRIAL)};
    if (t.loss == PERCL_PINBALL) {
        small.quantiles = (percl_quantiles){t.outputs, {0.5, 0.625, 0.875}};
    }
    /* Every lane of a matrix instruction must hold values, in each of the three products. */
    const bool fills_warps = percl_matrix_forms[t.matrix_unit].warp > 1;
    if (fills_warps) {
        small.layers = 3;
        small.width[1] = 67;
        small.width[2] = 19;
    }
    /* A residual connection needs a hidden layer as wide as its input. Around the first layer it
     * adds the encoded rows or their embedding, which other code reads. */
    if (t.residual) {
        small.layers = 3;
        if (t.adds_inputs && !fills_warps) {
            small.width[1] = embedded_width(&small);
        } else if (t.split) {
            small.width[1] = SPLIT_WIDTH;
        }
        small.width[2] = small.width[1];
    }
    small.layers += t.split && small.layers == 1;
    small.width[small.layers - 1] = t.split ? SPLIT_WIDTH : small.width[small.layers - 1];
    small.width[small.layers] = t.outputs;
    return small;
}

/* The models beside the first are smaller, so that a launch has work-groups to spare for them. The
 * second also has fewer layers, and sits out each epoch's short batch. Adam's epsilon is large,
 * because otherwise its steps would not depend on the gradient's size, and would hide an error in
 * it. */
static percl_status add_model(percl_arena *arena, percl_trial_problem *p, uint32_t draw,
                              percl_error *error) {
    static const uint32_t first_widths[PERCL_TRIAL_MODELS] = {18, 5, 9};
    const size_t m = p->plan.model_count++;
    percl_trial t = p->trial;
    if (m > 0) {
        t.split = t.adds_inputs = t.matrix_unit = 0;
        t.layers = m == 1 && t.layers > 2 ? 2 : t.layers;
    }
    const percl_architecture architecture = architecture_of(t, first_widths[m]);
    percl_network *network = NULL;
    PERCL_TRY(percl_network_create(&architecture, &network, error));
    PERCL_TRY(percl_arena_keep(arena, network, free, error));
    const size_t rows = p->plan.data.rows - (m == 1 ? SHORT_BATCH + 1 : 0) - t.gap;
    p->recipes[m] = (percl_recipe){.network = network,
                                   .train = {m == 1, t.use < PERCL_USE_INFERENCE ? rows : 0},
                                   .gap = {7, t.gap},
                                   .warmup = 0.75 * t.warmup,
                                   .fading = t.fading,
                                   .optimizer = t.optimizer,
                                   .schedule = t.schedule,
                                   .lr = 0.125,
                                   .momentum = 0.5 * t.momentum,
                                   .nesterov = t.nesterov,
                                   .beta2 = 0.9,
                                   .epsilon = 1,
                                   .l2 = 0.02 * t.l2,
                                   .l1 = 0.01 * t.l1,
                                   .weight_elimination = 0.02 * t.elimination,
                                   .weight_decay = 0.03 * t.decay,
                                   .dropout = 0.125 * t.dropout,
                                   .label_smoothing = 0.125 * t.smoothing,
                                   .seed = m};
    PERCL_TRY_ALLOCATE(arena, p->start[m], network->parameters, error);
    if (t.algorithm == PERCL_BACKPROP) {
        percl_initialise(network, 1 + PERCL_TRIAL_MODELS * draw + m, p->start[m]);
    }
    /* A grid starts so near 0 that its part in the outputs would not show. */
    for (size_t i = 0; t.grid_inputs && i < network->tensors->count; i++) {
        p->start[m][i] *= 1000;
    }
    return PERCL_OK;
}

/* The features are multiples of 1/8, which keeps a perceptron's sums exact. Those of a grid lie off
 * its cells' edges, and a few lie outside it. */
static percl_status make_rows(percl_arena *arena, percl_trial t, uint32_t rows, uint32_t draw,
                              percl_matrix *data, percl_error *error) {
    const uint32_t inputs = architecture_of(t, 1).width[0];
    const uint32_t width = !t.has_targets                               ? 0
                           : t.class_indices || t.loss == PERCL_PINBALL ? 1
                                                                        : t.outputs;
    float *features = NULL;
    PERCL_TRY_ALLOCATE(arena, features, (size_t)rows * (inputs + width + 1), error);
    float *targets = features + (size_t)rows * inputs, *weights = targets + (size_t)rows * width;
    for (uint32_t i = 0; i < rows * inputs; i++) {
        const uint32_t bits = percl_random_bits(4 + draw, i);
        const bool is_index = i % inputs >= NUMBERS && i % inputs - NUMBERS < t.lookups;
        features[i] = is_index                     ? (float)(bits % ENTRIES)
                      : i % inputs < t.grid_inputs ? ((float)(bits % 1088) - 31.5F) / 1024
                                                   : (float)(bits % 17) / 8 - 1;
    }
    for (uint32_t i = 0; i < rows * width; i++) {
        targets[i] = (float)(percl_random_bits(2, i) % (t.class_indices ? t.outputs : 2U));
        targets[i] += t.loss == PERCL_GAMMA ? 0.5F : 0; /* which takes no 0 */
    }
    for (uint32_t i = 0; i < rows; i++) {
        weights[i] = (float)(1 + i % 3) / 2;
    }
    *data = (percl_matrix){rows,
                           inputs,
                           width,
                           t.class_indices,
                           features,
                           targets,
                           .weights = t.weighted ? weights : NULL};
    if (t.sparse) {
        percl_entry *entries = NULL;
        PERCL_TRY_ALLOCATE(arena, entries, (size_t)rows * inputs, error);
        percl_make_sparse(data, features, entries);
    }
    return PERCL_OK;
}

percl_status percl_pose_trial(percl_arena *arena, const percl_device *device,
                              const percl_variant *variant, percl_trial trial, uint32_t draw,
                              percl_trial_problem **problem, percl_error *error) {
    const bool perceptron = trial.algorithm != PERCL_BACKPROP;
    const uint32_t batch = trial.passes                         ? LONG_BATCH
                           : device->gpu_kernels && !perceptron ? GPU_BATCH
                                                                : USUAL_BATCH;
    PERCL_TRY_ALLOCATE(arena, *problem, 1, error);
    percl_trial_problem *p = *problem;
    p->trial = trial;
    p->plan = (percl_plan){.models = p->recipes,
                           .algorithm = trial.algorithm,
                           .batch = perceptron ? 1 : batch,
                           .epochs = 2,
                           .shuffle = trial.shuffled,
                           .rank = trial.use == PERCL_USE_RANKS,
                           .ranks = trial.use == PERCL_USE_RANKS ? 2 : 1};
    /* Three models in waves of two make a launch that does not start at the first assignment. */
    p->setup = (percl_setup){percl_only_tile(percl_default_tuning(device), trial.tile),
                             variant,
                             .pass_rows = percl_min(batch, MOST_PASS_ROWS),
                             .largest_wave = 2,
                             .fills_gpu = true,
                             .parts = trial.parts,
                             .streams = trial.streams};
    p->setup.tuning.slice_rows = percl_max(trial.slice_rows, PERCL_LEAST_SLICE_ROWS);
    PERCL_TRY(make_rows(arena, trial, batch + SHORT_BATCH, draw, &p->plan.data, error));
    while (p->plan.model_count < (trial.several ? PERCL_TRIAL_MODELS : 1)) {
        PERCL_TRY(add_model(arena, p, draw, error));
    }
    return PERCL_OK;
}
