#include "backend/graph/plan.h"

#include "base/random.h"
#include "base/sizes.h"

#include <math.h>

double percl_penalty(const percl_recipe *recipe, double w) {
    return recipe->l2 / 2 * w * w + recipe->l1 * fabs(w) +
           recipe->weight_elimination * w * w / (1 + w * w);
}

double percl_penalties(const percl_recipe *recipe, const float *parameters) {
    double sum = 0;
    for (size_t t = 0; t < recipe->network->tensor_count; t++) {
        const percl_tensor *tensor = &recipe->network->tensors[t];
        for (size_t i = 0; tensor->penalised && i < tensor->count; i++) {
            sum += percl_penalty(recipe, parameters[tensor->offset + i]);
        }
    }
    return sum;
}

uint64_t percl_plan_batches(const percl_plan *plan) {
    size_t rows = 1;
    for (size_t m = 0; m < plan->model_count; m++) {
        rows = percl_max(rows, plan->models[m].train.count);
    }
    return percl_divide_up(rows, plan->batch);
}

percl_step percl_plan_step(const percl_plan *plan, size_t model, uint64_t step) {
    const percl_recipe *recipe = &plan->models[model];
    const size_t rows = recipe->train.count;
    const uint64_t slots = percl_plan_batches(plan);
    const uint64_t batches = percl_divide_up(rows, plan->batch);
    const uint64_t batch = step % slots;
    if (batch >= batches) {
        return (percl_step){0};
    }
    const uint64_t epoch_start = step / slots * batches;
    const size_t first = batch * plan->batch;
    const size_t count = percl_min(plan->batch, rows - first);
    const size_t ranks = percl_max(plan->ranks, 1);
    const size_t before = count * plan->rank / ranks;
    const double progress =
        (double)(epoch_start + batch) / ((double)plan->epochs * (double)batches);
    const double late = recipe->fading ? fmax(2 * progress - 1, 0) : 0;
    return (percl_step){
        .positions = {first, count},
        .share = {first + before, count * (plan->rank + 1) / ranks - before},
        .number = recipe->prior_steps + epoch_start + batch,
        .progress = progress,
        .strength = 1 - 3 * late * late + 2 * late * late * late,
        .shuffled = percl_plan_shuffles(plan, recipe),
        .shuffle_key =
            percl_random_key(recipe->seed, PERCL_STREAM_SHUFFLE, recipe->prior_steps + epoch_start),
    };
}

size_t percl_step_row(const percl_recipe *recipe, const percl_step *step, size_t position) {
    if (step->shuffled) {
        position = percl_random_permute(step->shuffle_key, (uint32_t)position,
                                        (uint32_t)recipe->train.count);
    }
    const size_t row = recipe->train.first + position;
    return row + (row >= recipe->gap.first ? recipe->gap.count : 0);
}

bool percl_step_keeps(const percl_recipe *recipe, const percl_step *step, size_t operation,
                      size_t position, size_t unit) {
    const uint32_t key =
        percl_random_key(recipe->seed, PERCL_STREAM_DROPOUT + (uint32_t)operation, step->number);
    const size_t index = position * recipe->network->operations[operation].outputs + unit;
    return percl_random_bits(key, (uint32_t)index) >=
           (uint32_t)(recipe->dropout * step->strength * 0x1p32);
}

uint64_t percl_pocket_interval(size_t rows) {
    return percl_max(percl_min(percl_times(rows, rows) >> 22, rows), 1);
}

void percl_make_sparse(percl_matrix *data, float *features, percl_entry *entries) {
    uint32_t count = 0;
    for (size_t row = 0; row < data->rows; row++) {
        const uint32_t first = count;
        for (uint32_t i = 0; i < data->inputs; i++) {
            entries[count] = (percl_entry){i, features[row * data->inputs + i]};
            count += entries[count].value != 0;
        }
        percl_set_span(features, row, (percl_span){first, count - first});
    }
    data->entries = entries;
    data->entry_count = count;
    data->mean_entries = (double)count / (double)data->rows;
}
