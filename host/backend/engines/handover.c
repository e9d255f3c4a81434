#include "backend/engines/handover.h"

#include "backend/runtime/runtime.h"
#include "base/sizes.h"

/* Paper estimates, of multiply-adds a second and of seconds. A step on a GPU is two launches, and a
 * job there must also find its memory and upload its rows. They are the same on every machine, so a
 * run that resumes with more or fewer cores chooses as it did before. */
static const double CPU_SPEED = 1e11, GPU_SPEED = 5e12, GPU_STEP = 15e-6, GPU_START = 0.05;

static bool gains_from_gpu(double step_work, double steps) {
    return GPU_START + steps * (GPU_STEP + step_work / GPU_SPEED) < steps * step_work / CPU_SPEED;
}

static bool is_small(const percl_plan *plan) {
    double work = 0;
    for (const percl_recipe *model = plan->models; model < plan->models + plan->model_count;
         model++) {
        /* A row in training goes through three products a layer. */
        const size_t rows = percl_min(plan->batch, model->train.count);
        work += (double)model->network->parameters * 3 * (double)rows;
    }
    const double steps = (double)plan->epochs * (double)percl_plan_batches(plan);
    return !gains_from_gpu(work, steps);
}

percl_device *percl_device_for(percl_device *device, const percl_plan *plan) {
    percl_device *cpu = plan && is_small(plan) ? percl_device_cpu(device) : NULL;
    device->handed_over = cpu != NULL;
    return cpu ? cpu : device;
}

bool percl_device_is_named(const percl_device *device) {
    return device->named;
}
