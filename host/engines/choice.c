/* Choosing each model's form from its shape, the batch, the other models and the device. */
#include "base/error.h"
#include "base/sizes.h"
#include "engines/device_engine.h"

/* Work is counted in multiply-adds a step. */

/* What one compute unit does in the time that a layered step's launches cost. */
#define CPU_OVERHEAD_WORK 3.5e6
#define GPU_OVERHEAD_WORK_A_LAYER 2e5
/* Past this a CPU core's cache holds little of the weights and their moments. */
enum { CPU_MOST_PARAMETERS = 1 << 20 };

static size_t batch_of(const percl_plan *plan, size_t model) {
    const size_t rows = plan->models[model].train.count;
    return rows ? percl_min(plan->batch, rows) : plan->data.rows;
}

/* Three products a layer but for the first; gathering a value costs about 8 multiply-adds, and
 * an update as much as 8 rows. */
double percl_step_work(const percl_plan *plan, size_t model) {
    const percl_network *network = plan->models[model].network;
    double work = 8.0 * (double)network->inputs;
    for (size_t l = 0; l < network->architecture.layers; l++) {
        work += (l ? 3.0 : 2.0) * network->architecture.width[l] *
                (double)percl_round_up(network->architecture.width[l + 1], 16);
    }
    return work * (double)(batch_of(plan, model) + 8);
}

static percl_status check_fusable(const percl_device_engine *engine, size_t model,
                                  percl_error *error) {
    const percl_device *device = engine->device;
    const percl_plan *plan = engine->base.plan;
    const percl_network *network = plan->models[model].network;
    const size_t parameters = network->parameters;
    const double most_work = device->gpu_kernels ? PERCL_GPU_LAUNCH_WORK : PERCL_CPU_LAUNCH_WORK;
    const char *reason = NULL;
    if (plan->ranks > 1) {
        reason = "the ranks exchange gradients in every step";
    } else if (engine->streams) {
        reason = "the data is too large to stay on the device";
    } else if (device->gpu_kernels && percl_group_rows(device, network, 1) == 0) {
        reason = "its weights and activations do not fit in a work-group's local memory";
    } else if (!device->gpu_kernels && parameters > CPU_MOST_PARAMETERS) {
        reason = "more than 1,048,576 do not fit in a core's cache";
    } else if (plan->models[model].train.count && percl_step_work(plan, model) > most_work) {
        reason = "one step of this batch would keep a compute unit busy for too long";
    }
    if (reason) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "the fused engine cannot run a network of %zu parameters: %s; use "
                          "--engine layered or auto",
                          parameters, reason);
    }
    return PERCL_OK;
}

/* Alone, a model is fused if sharing it among the compute units saves less than the launches cost.
 * Among others, it is fused unless it would still be running long after the rest. */
static bool fused_is_faster(const percl_device_engine *engine, size_t model, double fusable_work) {
    const percl_plan *plan = engine->base.plan;
    const size_t batch = batch_of(plan, model);
    /* With room for only a few rows, a work-group spends its time at barriers. */
    if (engine->device->gpu_kernels && percl_group_rows(engine->device, plan->models[model].network,
                                                        batch) < percl_min(batch, 16)) {
        return false;
    }
    const double units = engine->device->info.compute_units;
    const double work = percl_step_work(plan, model);
    const double overhead = engine->device->gpu_kernels
                                ? GPU_OVERHEAD_WORK_A_LAYER *
                                      (double)(plan->models[model].network->architecture.layers + 1)
                                : CPU_OVERHEAD_WORK;
    return plan->models[model].train.count > 0 &&
           work <= (fusable_work / work) * (work / units + overhead);
}

/* One build serves the models that agree in all that it fixes. */
static bool suits_rows(const percl_plan *plan, size_t model, const percl_network *built) {
    const percl_network *network = plan->models[model].network;
    const bool tiny = network->architecture.layers == 2 && network->inputs <= 8 &&
                      network->architecture.width[1] <= 32 && network->architecture.width[2] <= 4;
    return tiny && plan->models[model].train.count > 0 && batch_of(plan, model) >= 16 &&
           (!built || (built->architecture.activation == network->architecture.activation &&
                       built->architecture.loss == network->architecture.loss &&
                       built->architecture.output == network->architecture.output));
}

percl_status percl_choose_forms(percl_device_engine *engine, percl_error *error) {
    const percl_plan *plan = engine->base.plan;
    const percl_engine_choice choice = engine->device->engine;
    double fusable_work = 0;
    for (size_t m = 0; m < plan->model_count; m++) {
        fusable_work += check_fusable(engine, m, NULL) == PERCL_OK ? percl_step_work(plan, m) : 0;
    }
    const percl_network *built = NULL;
    for (size_t m = 0; m < plan->model_count; m++) {
        if (plan->algorithm != PERCL_BACKPROP) {
            engine->forms[m] = PERCL_FORM_PERCEPTRON;
            continue;
        }
        bool fused = choice == PERCL_ENGINE_FUSED;
        if (fused) {
            PERCL_TRY(check_fusable(engine, m, error));
        } else if (choice == PERCL_ENGINE_AUTO) {
            fused = check_fusable(engine, m, NULL) == PERCL_OK &&
                    fused_is_faster(engine, m, fusable_work);
        }
        if (!fused) {
            engine->forms[m] = PERCL_FORM_LAYERED;
        } else if (engine->device->gpu_kernels) {
            engine->forms[m] = PERCL_FORM_GROUP;
        } else if (suits_rows(plan, m, built)) {
            engine->forms[m] = PERCL_FORM_ROWS;
            built = plan->models[m].network;
        } else {
            engine->forms[m] = PERCL_FORM_UNITS;
        }
    }
    const double scan = (double)plan->models[0].train.count * (double)plan->data.inputs;
    if (plan->algorithm == PERCL_POCKET && !engine->device->is_cpu &&
        scan > 20 * PERCL_LANE_LAUNCH_WORK) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "the pocket reads all the rows in one work-item, which would hold a GPU "
                          "for too long; use --device cpu, or --algorithm perceptron");
    }
    if (plan->algorithm != PERCL_BACKPROP && engine->streams) {
        return PERCL_FAIL(error, PERCL_ERROR_MEMORY,
                          "a perceptron needs all its rows on one device, and they do not fit; use "
                          "fewer rows, or --hidden none --loss logistic, which streams them");
    }
    return PERCL_OK;
}
