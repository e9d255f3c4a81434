/* Choosing between a GPU and the CPU for a job. Each device is timed once on two networks, which
 * gives its pace, and the job goes to the one that should finish first. */
#include "backend/bench/bench.h"

#include "backend/engines/proof.h"
#include "base/os/clock.h"

#include <math.h>

/* The first step is nearly all overhead, and the second nearly all arithmetic. */
static const percl_step_shape SHAPES[2] = {{16, 16, 16}, {64, 128, 2048}};
static const double SPAN = 0.005; /* the seconds of one timing */

/* The multiply-adds in a step of all the models. A row goes through three products a layer. */
static double step_work(const percl_plan *plan) {
    double work = 0;
    for (size_t m = 0; m < plan->model_count; m++) {
        work += 3 * percl_row_work(plan, m) *
                (double)percl_min(plan->batch, plan->models[m].train.count);
    }
    return work;
}

static percl_status time_plan(percl_device *device, const percl_plan *plan, percl_setup setup,
                              double *open_seconds, percl_speed *speed, percl_error *error) {
    const double start = percl_now();
    percl_device_engine *engine = NULL;
    PERCL_TRY(percl_checked_engine_open(device, plan, setup, &engine, error));
    *open_seconds = percl_now() - start;
    const percl_status status =
        speed ? percl_time_engine(&engine->base, SPAN, speed, error) : PERCL_OK;
    percl_device_engine_close(engine);
    return status;
}

/* It builds the program that the job will most likely need. The jobs that could gain from a GPU get
 * its layered engine, whereas a CPU gives small ones the fused engine. */
static percl_status measure(percl_device *device, const percl_plan *job, percl_error *error) {
    const percl_setup layered = {percl_device_tuning(device), .engine = PERCL_ENGINE_LAYERED,
                                 .parts = percl_parts_for(job)};
    percl_setup setups[2] = {layered, layered};
    setups[0].engine = device->is_cpu ? PERCL_ENGINE_FUSED : PERCL_ENGINE_LAYERED;
    PERCL_SCRATCH(scratch);
    percl_plan plans[2];
    percl_speed speeds[2];
    double start_seconds = 0;
    for (size_t i = 0; i < 2; i++) {
        PERCL_TRY(percl_plan_classifier(&scratch, SHAPES[i], &plans[i], error));
        PERCL_TRY(time_plan(device, &plans[i], setups[i], &start_seconds, &speeds[i], error));
    }
    /* Only this opening is free of the build and the proof, which a process pays for once. */
    PERCL_TRY(time_plan(device, &plans[0], setups[0], &start_seconds, NULL, error));
    /* On a very fast device, the two steps may differ by no more than noise. */
    const double small = speeds[0].step_seconds, large = speeds[1].step_seconds;
    const double speed =
        (step_work(&plans[1]) - step_work(&plans[0])) / fmax(large - small, large / 4);
    device->pace =
        (percl_pace){start_seconds, fmax(small - step_work(&plans[0]) / speed, 0), speed};
    percl_store_pace(device);
    return PERCL_OK;
}

static percl_status estimate(percl_device *device, const percl_plan *plan, double *seconds,
                             percl_error *error) {
    PERCL_TRY(percl_load_tuning(device, error));
    PERCL_TRY(device->pace.speed > 0 ? PERCL_OK : measure(device, plan, error));
    const double steps = (double)plan->epochs * (double)percl_plan_batches(plan);
    *seconds = device->pace.start_seconds +
               steps * (device->pace.step_seconds + step_work(plan) / device->pace.speed);
    return PERCL_OK;
}

percl_device *percl_faster_device(percl_device *gpu, percl_device *cpu, const percl_plan *plan,
                                  percl_error *gpu_failure) {
    double on_cpu = INFINITY, on_gpu = INFINITY;
    if (estimate(cpu, plan, &on_cpu, NULL) != PERCL_OK) {
        return gpu;
    }
    return estimate(gpu, plan, &on_gpu, gpu_failure) == PERCL_OK && on_gpu < on_cpu ? gpu : cpu;
}
