/* Making the network and the recipe of each candidate. */
#include "train/setup.h"

#define FROM_SETTINGS(type, field, name) .field = settings->field,

static percl_recipe make_recipe(const percl_training_setup *setup, const percl_network *network) {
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
                          .seed = settings->seed,
                          PERCL_SWEPT_SETTINGS(FROM_SETTINGS)};
}

percl_architecture percl_architecture_of(const percl_settings *settings) {
    percl_architecture architecture = {.activation = settings->activation,
                                       .output = percl_output_activation(settings),
                                       .loss = settings->loss,
                                       .quantiles = settings->quantiles,
                                       .tweedie_power = settings->tweedie_power,
                                       .embedding = settings->embedding,
                                       .even_rates = settings->even_rates,
                                       PERCL_NETWORK_SWITCHES(FROM_SETTINGS)};
    if (settings->embedding == PERCL_HASH_GRID) {
        architecture.grid =
            (percl_grid){(uint32_t)settings->grid_levels, (uint32_t)settings->grid_size,
                         (uint32_t)settings->grid_resolution};
    } else if (settings->embedding == PERCL_FOURIER) {
        architecture.fourier =
            (percl_fourier){(uint32_t)settings->fourier_features, settings->fourier_scale};
    }
    return architecture;
}

static percl_status make_network(percl_arena *arena, const percl_architecture *architecture,
                                 percl_network **network, percl_error *error) {
    PERCL_TRY(percl_network_create(architecture, network, error));
    return percl_arena_keep(arena, *network, free, error);
}

percl_status percl_list_candidates(percl_arena *arena, const percl_training_request *request,
                                   const percl_training_setup *setup, const percl_preset *preset,
                                   const percl_encoder *encoded, percl_candidates *candidates,
                                   percl_error *error) {
    candidates->count = percl_grid_size(request);
    candidates->per_network = candidates->count / percl_grid_networks(request);
    PERCL_TRY_ALLOCATE(arena, candidates->recipes, candidates->count, error);
    percl_network *network = NULL;
    for (size_t c = 0; c < candidates->count; c++) {
        if (c % candidates->per_network == 0) {
            percl_hidden hidden = setup->settings.hidden;
            percl_grid_network_at(request, c / candidates->per_network, &hidden);
            percl_architecture architecture = percl_architecture_of(&setup->settings);
            architecture.numbers = (uint32_t)setup->numbers;
            architecture.lookups = (uint32_t)encoded->lookups;
            architecture.entries = (uint32_t)encoded->entries;
            percl_set_widths(&architecture, percl_main_width(encoded), &hidden, setup->outputs);
            PERCL_TRY(make_network(arena, &architecture, &network, error));
        }
        candidates->recipes[c] = make_recipe(setup, network);
        if (preset->adjust) {
            preset->adjust(preset->context, c, &candidates->recipes[c]);
        }
    }
    percl_apply_grid(request, candidates->recipes);
    return PERCL_OK;
}
