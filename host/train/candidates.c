/* Making the network and the recipe of each candidate. */
#include "base/error.h"
#include "base/sizes.h"
#include "train/setup.h"

#define FROM_SETTINGS(type, field, name) .field = settings->field,
#define FROM_POINT(type, field, name) .field = point->field,

static percl_recipe make_recipe(const percl_training_setup *setup, const percl_network *network,
                                const percl_grid_point *point) {
    const percl_settings *settings = &setup->settings;
    const bool has_beta1 = percl_optimizers[settings->optimizer].takes.beta1;
    return (percl_recipe){.network = network,
                          .optimizer = settings->optimizer,
                          .schedule = settings->schedule,
                          .warmup = settings->warmup,
                          .fading = settings->fading,
                          .momentum = has_beta1 ? settings->beta1 : settings->momentum,
                          .nesterov = settings->nesterov,
                          .beta2 = settings->beta2,
                          .epsilon = settings->epsilon,
                          .label_smoothing = settings->label_smoothing,
                          .prior_steps = setup->prior_steps,
                          .seed = point->seed,
                          PERCL_SWEPT_SETTINGS(FROM_POINT)};
}

static percl_status make_network(const percl_training_setup *setup, size_t inputs,
                                 percl_shared_network *shared, percl_error *error) {
    const percl_settings *settings = &setup->settings;
    percl_architecture architecture = {.activation = settings->activation,
                                       .output = percl_output_activation(settings),
                                       .loss = settings->loss,
                                       .quantiles = settings->quantiles,
                                       .embedding = settings->embedding,
                                       .even_rates = settings->even_rates,
                                       .numbers = (uint32_t)setup->numbers,
                                       .lookups = (uint32_t)setup->lookups,
                                       .entries = (uint32_t)setup->entries,
 PERCL_NETWORK_SWITCHES(FROM_SETTINGS)};
    percl_set_widths(&architecture, inputs, &shared->hidden, setup->outputs);
    return percl_network_create(&architecture, &shared->network, error);
}

percl_status percl_list_candidates(const percl_training_request *request,
                                   const percl_training_setup *setup, const percl_preset *preset,
                                   size_t inputs, percl_candidates *candidates,
                                   percl_error *error) {
    const percl_settings *settings = &setup->settings;
    const size_t count = percl_grid_size(request), networks = percl_grid_networks(request);
    *candidates = (percl_candidates){count,
                                     percl_allocate(count, sizeof *candidates->points),
                                     percl_allocate(count, sizeof *candidates->recipes),
                                     networks,
                                     count / networks,
                                     percl_allocate(networks, sizeof *candidates->networks)};
    if (!candidates->points || !candidates->recipes || !candidates->networks) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    for (size_t n = 0; n < networks; n++) {
        percl_shared_network *shared = &candidates->networks[n];
        shared->hidden = settings->hidden;
        percl_grid_network_at(request, n, &shared->hidden);
        PERCL_TRY(make_network(setup, inputs, shared, error));
        shared->padded = shared->network;
    }
    for (size_t c = 0; c < count; c++) {
        const percl_shared_network *shared = percl_network_of(candidates, c);
        percl_grid_point *point = &candidates->points[c];
        *point = (percl_grid_point){.seed = settings->seed, PERCL_SWEPT_SETTINGS(FROM_SETTINGS)};
        if (preset->adjust) {
            preset->adjust(preset->context, settings, c, &shared->hidden, point);
        }
        percl_grid_point_at(request, c, point);
        candidates->recipes[c] = make_recipe(setup, shared->network, point);
    }
    return PERCL_OK;
}

percl_status percl_pad_candidates(percl_candidates *candidates, size_t inputs, size_t entries,
                                  percl_error *error) {
    for (size_t n = 0; n < candidates->network_count; n++) {
        percl_shared_network *shared = &candidates->networks[n];
        if (shared->network->inputs < inputs || shared->network->architecture.entries < entries) {
            percl_architecture padded = shared->network->architecture;
            padded.entries = (uint32_t)entries;
            padded.padding = (uint32_t)(inputs - shared->network->inputs);
            percl_set_widths(&padded, inputs, &shared->hidden, shared->network->outputs);
            PERCL_TRY(percl_network_create(&padded, &shared->padded, error));
        }
    }
    return PERCL_OK;
}

void percl_candidates_free(percl_candidates *candidates) {
    for (size_t n = 0; candidates->networks && n < candidates->network_count; n++) {
        const percl_shared_network *shared = &candidates->networks[n];
        free(shared->padded == shared->network ? NULL : shared->padded);
        free(shared->network);
    }
    free(candidates->networks);
    free(candidates->points);
    free(candidates->recipes);
    *candidates = (percl_candidates){0};
}
