#include "train/model_list.h"

#include "base/error.h"
#include "base/sizes.h"
#include "train/ranks.h"

percl_status percl_list_models(const percl_settings *settings, const percl_candidates *candidates,
                               const percl_encoded_rows *rows, const percl_ranks *ranks,
                               percl_model_list *list, percl_error *error) {
    *list = (percl_model_list){.owned = percl_allocate(candidates->count, sizeof *list->owned),
                               .parts = rows->parts,
                               .part_count = rows->part_count,
                               .members = settings->ensemble,
                               .each = rows->part_count * settings->ensemble};
    if (!list->owned) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    const bool splits = percl_ranks_split_batches(ranks, candidates->count);
    for (size_t c = 0; c < candidates->count; c++) {
        if (!ranks || splits || percl_owning_rank(ranks, c) == ranks->rank) {
            list->owned[list->owned_count++] = c;
        }
    }
    const size_t count = list->owned_count * list->each;
    list->recipes = percl_allocate(count, sizeof *list->recipes);
    if (!list->recipes) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    for (size_t m = 0; m < count; m++) {
        const size_t candidate = list->owned[m / list->each];
        const percl_network *padded = percl_network_of(candidates, candidate)->padded;
        percl_recipe *recipe = &list->recipes[m];
        *recipe = candidates->recipes[candidate];
        recipe->network = padded ? padded : recipe->network;
        const percl_part *part = percl_part_of(list, m);
        recipe->gap = part->bags ? percl_validation_of(part, m % list->members) : (percl_range){0};
        recipe->train = (percl_range){part->train.first, part->train.count - recipe->gap.count};
        /* Far from any seed that a user would pick, so that ensembles share no members. */
        recipe->seed += m % list->members * 0x9E3779B97F4A7C15U;
    }
    list->plan = (percl_plan){
        .data = rows->matrix,
        .models = list->recipes,
        .model_count = count,
        .algorithm = settings->algorithm,
        .batch = percl_min(settings->batch, rows->parts[0].train.count),
        .epochs = settings->epochs,
        .shuffle = !settings->no_shuffle,
        .keeps_best = percl_keeps_best(settings),
        .rank = splits ? ranks->rank : 0,
        .ranks = splits ? ranks->count : 1,
    };
    return PERCL_OK;
}

void percl_model_list_free(percl_model_list *list) {
    free(list->owned);
    free(list->recipes);
}
