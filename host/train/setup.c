#include "train/setup.h"

#include "base/error.h"
#include "base/sizes.h"
#include "train/refusals.h"

/* Gives a setting a value that no preset may change, unless it has one already. */
#define FIX(field, value) ((void)(fixed->field || (settings->field = (value), fixed->field = true)))

static bool is_perceptron(const percl_model *model) {
    return model && model->network->architecture.layers == 1 &&
           model->network->architecture.output == PERCL_STEP;
}

static percl_loss default_loss(const percl_facts *facts) {
    const percl_model *init = facts->init;
    if (init && !init->info.bare && init->info.task == facts->task) {
        const percl_architecture *had = &init->network->architecture;
        return had->output == PERCL_STEP ? PERCL_LOGISTIC : had->loss;
    }
    if (facts->task == PERCL_TASK_REGRESSION) {
        return PERCL_SQUARED;
    }
    const bool one_output = init && init->info.bare && init->network->outputs == 1;
    return facts->task == PERCL_TASK_MULTILABEL || one_output ? PERCL_LOGISTIC : PERCL_SOFTMAX;
}

static void fix_perceptron(percl_setting_flags *fixed, percl_settings *settings) {
    FIX(hidden, (percl_hidden){0});
    FIX(embedding, PERCL_EMBEDDING_NONE);
    FIX(loss, PERCL_SQUARED);
    FIX(optimizer, PERCL_SGD);
    FIX(lr, 1);
    FIX(batch, 1);
}

/* A model brings its own preprocessing, and bare tensors were trained on unscaled columns. */
static void fix_from_init(const percl_facts *facts, percl_setting_flags *fixed,
                          percl_settings *settings) {
    const percl_model *init = facts->init;
    const percl_architecture *had = &init->network->architecture;
    FIX(hidden, percl_hidden_of(had));
    FIX(activation, had->activation);
    FIX(embedding, had->embedding);
    FIX(scale, PERCL_SCALE_NONE);
    FIX(bins, 0);
    FIX(ensemble, init->members);
    FIX(loss, settings->loss);
    if (settings->loss == PERCL_PINBALL) {
        FIX(quantiles, had->quantiles);
    }
    if (percl_losses[settings->loss].takes.output_activation && init->info.task == facts->task &&
        had->output != PERCL_STEP) {
        FIX(output_activation, had->output);
    }
    if (facts->incremental && init->moments) {
        FIX(optimizer, init->optimizer);
    }
}

static void fix_on_device(percl_setting_flags *fixed, percl_settings *settings) {
    FIX(scale, PERCL_SCALE_NONE);
    FIX(bins, 0);
    FIX(validation, 0);
    FIX(ensemble, 1);
}

static percl_status choose_settings(const percl_training_request *request, const percl_facts *facts,
                                    const percl_preset *preset, percl_settings *settings,
                                    percl_error *error) {
    percl_setting_flags fixed = request->given;
    *settings = request->values;
    if (!fixed.algorithm && is_perceptron(facts->init)) {
        settings->algorithm = PERCL_PERCEPTRON;
    }
    if (!fixed.loss) {
        settings->loss = fixed.quantiles ? PERCL_PINBALL : default_loss(facts);
    }
    if (settings->algorithm != PERCL_BACKPROP) {
        fix_perceptron(&fixed, settings);
    }
    if (facts->init) {
        fix_from_init(facts, &fixed, settings);
    }
    if (facts->on_device) {
        fix_on_device(&fixed, settings);
    }
    const percl_settings before = *settings;
    PERCL_TRY(preset->choose(preset->context, facts, &fixed, settings, error));
    percl_settings_copy(&before, &fixed, settings);
    settings->batch = percl_min(settings->batch, facts->rows);
    return PERCL_OK;
}

static size_t count_outputs(const percl_facts *facts, const percl_settings *settings) {
    if (facts->task != PERCL_TASK_CLASSIFICATION) {
        return settings->loss == PERCL_PINBALL ? settings->quantiles.count : facts->targets;
    }
    const bool keeps_two =
        facts->init && facts->init->network->outputs == 2 && settings->algorithm == PERCL_BACKPROP;
    const bool shared = !percl_losses[settings->loss].output_for_each_class && !keeps_two;
    return facts->classes == 2 && shared ? 1 : facts->classes;
}

static uint64_t count_prior_steps(const percl_facts *facts, const percl_settings *settings) {
    const percl_model *init = facts->incremental ? facts->init : NULL;
    const bool goes_on = init && (settings->algorithm != PERCL_BACKPROP ||
                                  (init->moments && init->optimizer == settings->optimizer));
    return goes_on ? init->steps : 0;
}

percl_status percl_set_up(const percl_training_request *request, const percl_facts *facts,
                          const percl_preset *preset, percl_training_setup *setup,
                          percl_error *error) {
    percl_settings *settings = &setup->settings;
    PERCL_TRY(percl_check_facts(facts, error));
    PERCL_TRY(choose_settings(request, facts, preset, settings, error));
    PERCL_TRY(percl_check_request(request, facts, settings, error));
    const bool dates = !preset->without_dates && !facts->init;
    const size_t numbers = facts->init && !facts->init->info.bare
                               ? percl_encoder_about(facts->init->encoder).numbers
                               : facts->numbers + (dates ? facts->date_parts : 0);
    const size_t lookups = facts->init ? facts->init->network->layers->lookups : facts->many_valued;
    if (numbers + lookups == 0) {
        settings->embedding = PERCL_EMBEDDING_NONE;
    }
    const bool embeds = settings->embedding != PERCL_EMBEDDING_NONE;
    setup->numbers = embeds ? numbers : 0;
    setup->encoding = (percl_encoding){
        .scale = settings->scale,
        /* A bounded output could not reach standardised targets. */
        .scale_targets = (settings->scale != PERCL_SCALE_NONE || settings->scaled_targets) &&
                         percl_output_activation(settings) == PERCL_LINEAR,
        .bins = settings->bins,
        .numbers_first = embeds,
        .lookups = embeds && !facts->init,
        .dates = dates,
        .blurred = settings->blurred,
        .first_release = preset->first_release,
        .target_scale = percl_losses[settings->loss].target_scale};
    setup->outputs = count_outputs(facts, settings);
    setup->prior_steps = count_prior_steps(facts, settings);
    return PERCL_OK;
}
