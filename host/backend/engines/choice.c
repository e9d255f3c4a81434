/* Choosing each model's variant from its shape, the batch, the other models and the device. */
#include "backend/engines/variant.h"
#include "base/error.h"

/* With a larger batch, the sliced variant's update has too few work-groups for its long sums over
 * rows. */
enum { MOST_SLICED_BATCH = 2048 };

static const char *obstacle(const percl_variant *variant, const percl_store *store, size_t model) {
    return variant->obstacle ? variant->obstacle(store, model) : NULL;
}

static percl_status insist(const percl_variant *variant, const percl_store *store, size_t model,
                           percl_error *error) {
    const char *reason = obstacle(variant, store, model);
    return reason
               ? PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                            "the %s engine cannot run a network of %zu parameters: %s; use "
                            "--engine layered or auto",
                            variant->engine, store->plan->models[model].network->parameters, reason)
               : PERCL_OK;
}

static const percl_variant *layered_variant(const percl_store *store, const percl_setup *setup,
                                            size_t model) {
    if (!store->device->gpu_kernels) {
        return &percl_layered_cpu;
    }
    const Operation *operations = percl_operations_of(store, model);
    bool narrow = store->models[model].batch <= MOST_SLICED_BATCH;
    for (size_t o = 0; o < store->models[model].operations; o++) {
        narrow &= !operations[o].product || operations[o].outputs <= setup->tuning.sliced_width;
    }
    return narrow && !obstacle(&percl_layered_sliced, store, model) ? &percl_layered_sliced
                                                                    : &percl_layered_wide;
}

/* Estimates whether a model trains faster fused than layered. `count` models could be fused, and
 * one step of them all takes `total` multiply-adds.
 *
 * A fused model has one compute unit, or on a CPU an equal share of the cores. A layered model has
 * the whole device, but pays an overhead in every step. A CPU pays that for each model, and a GPU
 * pays it once for all the models. */
static bool fused_is_faster(const percl_store *store, const percl_setup *setup, size_t model,
                            double total, size_t count) {
    const bool cpu = !store->device->gpu_kernels;
    const size_t units = percl_units(store->device);
    const double at_once = (double)(cpu && count > 1 ? percl_min(units, count) : units);
    const double work = percl_step_work(store, model), waits = cpu ? total / work : 1;
    return store->models[model].rows > 0 &&
           work <= total / at_once + waits * setup->tuning.step_overhead;
}

/* Whether two models can share a build of the tiny kernel, which has these settings compiled in. */
static bool same_build(const percl_store *store, size_t a, size_t b) {
    return store->models[a].loss == store->models[b].loss &&
           store->models[a].output == store->models[b].output &&
           percl_operations_of(store, a)->activation == percl_operations_of(store, b)->activation;
}

static percl_status check_perceptrons(const percl_store *store, percl_error *error) {
    const percl_plan *plan = store->plan;
    const double scan = (double)plan->models[0].train.count * percl_row_values(&plan->data);
    if (plan->algorithm == PERCL_POCKET && !store->device->is_cpu &&
        scan > 20 * PERCL_LANE_LAUNCH_WORK) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "the pocket reads all the rows in one work-item, which would hold a GPU "
                          "for too long; use --device cpu, or --algorithm perceptron");
    }
    if (store->streams) {
        return PERCL_FAIL(error, PERCL_ERROR_MEMORY,
                          "a perceptron needs all its rows on one device, and they do not fit; use "
                          "fewer rows, or --hidden none --loss logistic, which streams them");
    }
    return PERCL_OK;
}

percl_status percl_choose_variants(const percl_store *store, const percl_setup *setup,
                                   const percl_variant **variants, percl_error *error) {
    const size_t count = store->plan->model_count;
    const percl_engine_choice choice =
        setup->engine != PERCL_ENGINE_AUTO ? setup->engine : store->device->engine;
    const percl_variant *fused = store->device->gpu_kernels ? &percl_fused_gpu : &percl_fused_cpu;
    const percl_variant *forced = setup->variant;
    if (store->plan->algorithm != PERCL_BACKPROP) {
        PERCL_TRY(check_perceptrons(store, error));
        forced = &percl_perceptron_variant;
    }
    double total = 0;
    size_t fusable = 0;
    for (size_t m = 0; m < count; m++) {
        if (!obstacle(fused, store, m)) {
            total += percl_step_work(store, m);
            fusable++;
        }
    }
    for (size_t m = 0, tiny = SIZE_MAX; m < count; m++) {
        if (forced || choice == PERCL_ENGINE_FUSED) {
            variants[m] = forced ? forced : fused;
            PERCL_TRY(insist(variants[m], store, m, error));
        } else if (choice == PERCL_ENGINE_AUTO && !obstacle(fused, store, m) &&
                   fused_is_faster(store, setup, m, total, fusable)) {
            variants[m] = fused;
        } else {
            variants[m] = layered_variant(store, setup, m);
        }
        if (!forced && variants[m] == &percl_fused_cpu && !obstacle(&percl_fused_tiny, store, m) &&
            (tiny == SIZE_MAX || same_build(store, tiny, m))) {
            variants[m] = &percl_fused_tiny;
            tiny = m;
        }
    }
    return PERCL_OK;
}
