/* Settling and checking the settings. In rising order of strength they come from the options'
 * defaults, the task, the preset, the model to start from, and the user. */
#include "train/setup.h"

#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

#define REFUSE(error, ...) PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, __VA_ARGS__)
#define SET_FLAG(type, field, name) .field = true,

enum { MAX_MODELS = 100000, LARGEST_RARE_COUNT = 100 };

static void describe_targets(const percl_data *data, percl_facts *facts) {
    size_t zeros = 0, others = 0;
    float largest = 0;
    bool whole = true;
    for (size_t i = 0; i < data->info.rows * data->info.targets; i++) {
        const float target = data->targets[i];
        if (!isnan(target)) {
            facts->negative_target |= target < 0;
            *(target == 0 ? &zeros : &others) += 1;
            largest = fmaxf(largest, target);
            whole &= target == floorf(target);
        }
    }
    facts->zero_target = zeros > 0;
    facts->rare_counts = facts->task == PERCL_TASK_REGRESSION && facts->targets == 1 &&
                         !data->schema.from_arrays && !facts->negative_target && whole &&
                         zeros > others && largest >= 2 && largest <= LARGEST_RARE_COUNT;
}

percl_facts percl_facts_of(const percl_data *data) {
    const percl_data_info *info = percl_data_about(data);
    percl_facts facts = {.rows = info->rows,
                         .timed = data->keys.times != NULL,
                         .features = info->features,
                         .date_parts = data->schema.parts,
                         .sparse = data->sparse.entries && data->complete &&
                                   info->features > PERCL_MANY_FEATURES,
                         .task = info->task,
                         .classes = info->classes,
                         .targets = info->targets,
                         .exposure = data->exposures != NULL,
                         .data = data};
    for (size_t c = 0; c < data->schema.names.count; c++) {
        facts.numbers += data->schema.columns[c].role == PERCL_ROLE_NUMBER;
        facts.numbers +=
            data->schema.columns[c].role == PERCL_ROLE_TEXT ? percl_count_scores(&data->schema) : 0;
        facts.many_valued += percl_has_many_categories(&data->schema.columns[c]);
    }
    describe_targets(data, &facts);
    return facts;
}

percl_facts percl_facts_of_numbers(size_t rows, size_t columns, percl_task task, size_t outputs) {
    const bool classes = task == PERCL_TASK_CLASSIFICATION;
    return (percl_facts){rows,
                         columns,
                         .numbers = columns,
                         .task = task,
                         .classes = classes ? outputs : 0,
                         .targets = classes ? 1 : outputs};
}

/* Gives a setting a value that no preset may change, unless it has one already. */
#define FIX(field, value) ((void)(fixed->field || (settings->field = (value), fixed->field = true)))

static bool is_perceptron(const percl_model *model) {
    return model && model->members->network->architecture.layers == 1 &&
           model->members->network->architecture.output == PERCL_STEP;
}

static percl_loss default_loss(const percl_facts *facts) {
    const percl_model *init = facts->init;
    if (init && !init->info.bare && init->info.task == facts->task) {
        const percl_architecture *had = &init->members->network->architecture;
        return had->output == PERCL_STEP ? PERCL_LOGISTIC : had->loss;
    }
    if (facts->task == PERCL_TASK_REGRESSION) {
        return facts->exposure ? PERCL_POISSON : PERCL_SQUARED;
    }
    const bool one_output = init && init->info.bare && init->members->network->outputs == 1;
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
    const percl_architecture *had = &init->members->network->architecture;
    FIX(hidden, percl_hidden_of(had));
    FIX(activation, had->activation);
    FIX(embedding, had->embedding);
    if (had->embedding == PERCL_HASH_GRID) {
        FIX(grid_levels, had->grid.levels);
        FIX(grid_size, had->grid.size);
        FIX(grid_resolution, had->grid.resolution);
    } else if (had->embedding == PERCL_FOURIER) {
        FIX(fourier_features, had->fourier.features);
    }
#define FIX_SWITCH(type, field, name) FIX(field, had->field);
    PERCL_NETWORK_SWITCHES(FIX_SWITCH)
    FIX(scale, PERCL_SCALE_NONE);
    FIX(bins, 0);
    FIX(ensemble, init->info.members);
    FIX(loss, settings->loss);
    if (settings->loss == PERCL_PINBALL) {
        FIX(quantiles, had->quantiles);
    }
    if (settings->loss == PERCL_TWEEDIE && had->loss == PERCL_TWEEDIE) {
        FIX(tweedie_power, had->tweedie_power);
    }
    if (percl_losses[settings->loss].takes.output_activation && init->info.task == facts->task &&
        had->output != PERCL_STEP) {
        FIX(output_activation, had->output);
    }
    if (facts->incremental && init->members->moments) {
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

/* The checks below refuse data that cannot be learned, and options that cannot apply. */

static percl_status check_facts(const percl_facts *facts, percl_error *error) {
    if (facts->task == PERCL_TASK_NONE) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "the data has no targets to learn; give --target or --labels");
    }
    if (facts->rows == 0) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA, "the data has no rows with a target");
    }
    if (facts->task == PERCL_TASK_CLASSIFICATION && facts->classes < 2 && !facts->init) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "every row has the same class, so there is nothing to learn; check that "
                          "--target names the right column");
    }
    return PERCL_OK;
}

/* The name of an option among `these` that the user changed, or NULL. */
static const char *changed_among(const percl_training_request *request, percl_setting_flags these) {
    for (size_t s = 0; s < PERCL_SETTING_COUNT; s++) {
        if (these.at[s] && request->changed.at[s]) {
            return percl_setting_name(s);
        }
    }
    return NULL;
}

/* The name of a changed option that another loss or optimiser takes, and the chosen one
 * does not; or NULL. */
static const char *taken_only_by(const percl_training_request *request, percl_setting_flags other,
                                 percl_setting_flags chosen) {
    for (size_t s = 0; s < PERCL_SETTING_COUNT; s++) {
        other.at[s] = other.at[s] && !chosen.at[s];
    }
    return changed_among(request, other);
}

static percl_status check_on_device(const percl_training_request *request, percl_error *error) {
    const percl_setting_flags need_host = {
        .scale = true, .bins = true, .validation = true, .ensemble = true, .folds = true};
    const char *name = changed_among(request, need_host);
    if (!name && request->class_weights.count > 0) {
        name = "class-weights";
    }
    if (name || request->checkpoint) {
        return REFUSE(error,
                      "the option \"%s\" does not apply to rows in OpenCL buffers; leave it out, "
                      "or use percl_train",
                      name ? name : "checkpoint");
    }
    return PERCL_OK;
}

static percl_status check_perceptron(const percl_training_request *request, percl_task task,
                                     percl_error *error) {
    if (task == PERCL_TASK_REGRESSION) {
        return REFUSE(error, "perceptrons need classes, but the task is regression; use "
                             "--task classification, or --hidden none for linear regression");
    }
    if (request->given.batch && request->values.batch != 1) {
        return REFUSE(error, "--batch does not apply to perceptrons, which take one row a step");
    }
    /* Perceptrons take these options. Any other is refused, so a new one needs no edit here. */
    const percl_setting_flags takes = {.hidden = true,
                                       .activation = true,
                                       .scale = true,
                                       .bins = true,
                                       .algorithm = true,
                                       .lr = true,
                                       .nesterov = true,
                                       .epochs = true,
                                       .batch = true,
                                       .seed = true,
                                       .no_shuffle = true,
                                       .patience = true,
                                       .tolerance = true,
                                       .folds = true};
    const char *name = taken_only_by(request, request->changed, takes);
    return name ? REFUSE(error,
                         "--%s does not apply to perceptrons; leave it out, or use --algorithm "
                         "backprop",
                         name)
                : PERCL_OK;
}

static percl_status check_loss(const percl_training_request *request, percl_task task,
                               const percl_settings *settings, percl_error *error) {
    const percl_loss_facts *loss = &percl_losses[settings->loss];
    const char *word = percl_loss_names[settings->loss];
    if (task == PERCL_TASK_REGRESSION && !loss->regression) {
        return REFUSE(error,
                      "--loss %s needs classes, but the task is regression; use --loss squared or "
                      "--task classification",
                      word);
    }
    if (task != PERCL_TASK_REGRESSION && !loss->classification) {
        return REFUSE(error, "--%s%s needs numbers to predict; use --task regression",
                      request->given.loss ? "loss " : "", request->given.loss ? word : "quantiles");
    }
    if (task == PERCL_TASK_MULTILABEL && !loss->multilabel) {
        return REFUSE(error, "--loss %s needs one class a row; use --loss logistic", word);
    }
    if (!loss->takes.output_activation && settings->output_activation != PERCL_LINEAR) {
        return REFUSE(error, "--output-activation applies only to --loss squared");
    }
    /* --output-activation none counts as changed, but suits every loss. */
    percl_setting_flags takes = loss->takes;
    takes.output_activation = true;
    for (size_t other = 0; other < PERCL_LOSS_KINDS; other++) {
        const char *name = taken_only_by(request, percl_losses[other].takes, takes);
        if (name) {
            return REFUSE(error, "--%s does not apply to the %s loss; leave it out", name, word);
        }
    }
    return PERCL_OK;
}

static percl_status check_targets(const percl_facts *facts, const percl_settings *settings,
                                  percl_error *error) {
    if (percl_has_deviance(settings->loss) && facts->negative_target) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "--loss %s predicts counts or costs, but a target is negative; correct "
                          "it, or use another loss",
                          percl_loss_names[settings->loss]);
    }
    if (settings->loss == PERCL_GAMMA && facts->zero_target) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "--loss gamma needs targets above 0, but one is 0; remove such rows, or "
                          "use --loss tweedie");
    }
    if (facts->exposure && !percl_has_deviance(settings->loss)) {
        return REFUSE(error, "--exposure needs the poisson, tweedie or gamma loss");
    }
    const percl_model *init = facts->init;
    if (init && !init->info.bare && facts->exposure != (init->info.exposure != NULL)) {
        return facts->exposure
                   ? REFUSE(error, "the model to start from has no exposure; leave --exposure out")
                   : REFUSE(error,
                            "the model to start from has the exposure \"%s\"; add that column",
                            init->info.exposure);
    }
    if (settings->loss == PERCL_PINBALL && settings->quantiles.count == 0) {
        return REFUSE(error, "--loss pinball needs --quantiles, such as 0.1,0.5,0.9");
    }
    if (settings->loss == PERCL_PINBALL && facts->targets > 1) {
        return REFUSE(error, "--quantiles takes one target, not %zu; train a model for each",
                      facts->targets);
    }
    return PERCL_OK;
}

static percl_status check_judging(const percl_training_request *request, const percl_facts *facts,
                                  const percl_settings *settings, percl_error *error) {
    const bool chooses = request->threshold_for != PERCL_BY_LOSS;
    const bool two_classes =
        percl_max(facts->classes, facts->init && facts->classes ? facts->init->info.classes : 0) ==
        2;
    if ((chooses || request->threshold > 0) &&
        (!two_classes || settings->algorithm != PERCL_BACKPROP)) {
        return REFUSE(error,
                      "--threshold needs the probabilities of exactly two classes; leave it out");
    }
    if (chooses && settings->validation == 0 && settings->folds == 0) {
        return REFUSE(
            error, "--threshold %s is chosen on held-out rows; add --validation 0.2 or --folds 5",
            percl_measure_names[request->threshold_for]);
    }
    return percl_check_measure(request->rank_by, facts->task == PERCL_TASK_REGRESSION,
                               settings->loss, error);
}

static percl_status check_update(const percl_training_request *request,
                                 const percl_settings *settings, percl_error *error) {
    const percl_optimizer_facts *optimizer = &percl_optimizers[settings->optimizer];
    for (size_t other = 0; other < PERCL_OPTIMIZER_KINDS; other++) {
        const char *name = taken_only_by(request, percl_optimizers[other].takes, optimizer->takes);
        if (name) {
            return REFUSE(error, "--%s does not apply to %s; %s", name,
                          percl_optimizer_names[settings->optimizer], optimizer->advice);
        }
    }
    return PERCL_OK;
}

static percl_status check_networks(const percl_training_request *request,
                                   const percl_settings *settings, percl_error *error) {
    const size_t each = settings->ensemble * (settings->folds + 1);
    if (percl_times(percl_grid_size(request), each) > MAX_MODELS) {
        return REFUSE(error,
                      "the grid, folds and ensemble come to more than %d networks; split the sweep",
                      MAX_MODELS);
    }
    percl_hidden hidden = settings->hidden;
    for (size_t n = 0, count = percl_grid_networks(request); hidden.count == 0 && n < count; n++) {
        percl_grid_network_at(request, n, &hidden);
    }
    if (settings->algorithm != PERCL_BACKPROP) {
        return hidden.count > 0
                   ? REFUSE(error, "the perceptron rule cannot train hidden layers; leave out "
                                   "--hidden, or use --algorithm backprop")
                   : PERCL_OK;
    }
    if (settings->activation == PERCL_STEP) {
        return REFUSE(error, "backpropagation cannot pass through step units, whose gradient is 0 "
                             "wherever it exists; use --activation sigmoid, or --algorithm "
                             "perceptron for a single layer");
    }
    const percl_setting_flags need_hidden = {.dropout = true, PERCL_NETWORK_SWITCHES(SET_FLAG)};
    const char *name = hidden.count == 0 ? changed_among(request, need_hidden) : NULL;
    if (name) {
        return REFUSE(error, "--%s does not apply without a hidden layer; leave it out", name);
    }
    return PERCL_OK;
}

percl_status percl_check_embedding(const percl_training_request *request,
                                   const percl_settings *settings, size_t numbers,
                                   percl_error *error) {
    const percl_setting_flags of_embeddings = {PERCL_EMBEDDING_SETTINGS(SET_FLAG)};
    for (size_t s = 0; s < PERCL_SETTING_COUNT; s++) {
        const char *name = percl_setting_name(s);
        if (of_embeddings.at[s] && request->changed.at[s] &&
            !percl_starts_with(name, percl_embedding_names[settings->embedding])) {
            return REFUSE(error, "--%s does not apply without --embedding %.*s", name,
                          (int)strcspn(name, "-"), name);
        }
    }
    if (settings->embedding != PERCL_HASH_GRID) {
        return PERCL_OK;
    }
    if (numbers == 0 || numbers > GRID_MOST_INPUTS) {
        return REFUSE(error,
                      "a grid takes 1 to %d numeric inputs, but there are %zu; choose other "
                      "columns, or use --embedding fourier",
                      GRID_MOST_INPUTS, numbers);
    }
    if (settings->grid_size & (settings->grid_size - 1)) {
        return REFUSE(error, "--grid-size must be a power of two, such as 16384");
    }
    return PERCL_OK;
}

static percl_status check_needs(const percl_training_request *request, percl_task task,
                                const percl_settings *settings, percl_error *error) {
    if (task != PERCL_TASK_CLASSIFICATION && request->class_weights.count > 0) {
        return REFUSE(error, "--class-weights does not apply unless each row has one class");
    }
    if (settings->nesterov && !request->changed.momentum) {
        return REFUSE(error, "--nesterov needs --momentum, such as 0.9");
    }
    if (settings->patience == 0 && request->changed.tolerance) {
        return REFUSE(error, "--tolerance does not apply without --patience");
    }
    if (!request->checkpoint && request->checkpoint_interval_changed) {
        return REFUSE(error, "--checkpoint-interval does not apply without --checkpoint FILE");
    }
    if (!request->checkpoint && request->resume) {
        return REFUSE(error, "--resume needs --checkpoint FILE, the file to resume from");
    }
    return PERCL_OK;
}

static percl_status check_request(const percl_training_request *request, const percl_facts *facts,
                                  const percl_settings *settings, percl_error *error) {
    PERCL_TRY(facts->on_device ? check_on_device(request, error) : PERCL_OK);
    if (settings->algorithm == PERCL_BACKPROP) {
        PERCL_TRY(check_loss(request, facts->task, settings, error));
        PERCL_TRY(check_targets(facts, settings, error));
        PERCL_TRY(check_update(request, settings, error));
    } else {
        PERCL_TRY(check_perceptron(request, facts->task, error));
    }
    PERCL_TRY(check_networks(request, settings, error));
    PERCL_TRY(check_judging(request, facts, settings, error));
    return check_needs(request, facts->task, settings, error);
}

static size_t count_outputs(const percl_facts *facts, const percl_settings *settings) {
    if (facts->task != PERCL_TASK_CLASSIFICATION) {
        return settings->loss == PERCL_PINBALL ? settings->quantiles.count : facts->targets;
    }
    const bool keeps_two = facts->init && facts->init->members->network->outputs == 2 &&
                           settings->algorithm == PERCL_BACKPROP;
    const bool shared = !percl_losses[settings->loss].output_for_each_class && !keeps_two;
    return facts->classes == 2 && shared ? 1 : facts->classes;
}

static uint64_t count_prior_steps(const percl_facts *facts, const percl_settings *settings) {
    const percl_model *init = facts->incremental ? facts->init : NULL;
    const bool goes_on =
        init && (settings->algorithm != PERCL_BACKPROP ||
                 (init->members->moments && init->optimizer == settings->optimizer));
    return goes_on ? init->steps : 0;
}

static size_t narrowest_layer(const percl_training_request *request) {
    size_t narrowest = SIZE_MAX;
    const size_t networks = percl_min(percl_grid_networks(request), MAX_MODELS);
    for (size_t n = 0; request->given.hidden && n < networks; n++) {
        percl_hidden hidden = {0};
        percl_grid_network_at(request, n, &hidden);
        narrowest = hidden.count ? narrowest : 0;
        for (size_t l = 0; l < hidden.count; l++) {
            narrowest = percl_min(narrowest, hidden.widths[l]);
        }
    }
    return narrowest;
}

percl_status percl_set_up(const percl_training_request *request, const percl_facts *of_data,
                          const percl_preset *preset, percl_training_setup *setup,
                          percl_error *error) {
    percl_settings *settings = &setup->settings;
    percl_facts all = *of_data, *facts = &all;
    all.sweep = percl_grid_size(request) > 1;
    all.validate_all = request->validate_all;
    all.narrowest = narrowest_layer(request);
    PERCL_TRY(check_facts(facts, error));
    PERCL_TRY(choose_settings(request, facts, preset, settings, error));
    PERCL_TRY(check_request(request, facts, settings, error));
    const bool dates = !preset->without_dates && !facts->init;
    const size_t numbers = facts->init && !facts->init->info.bare
                               ? facts->init->encoder->numbers
                               : facts->numbers + (dates ? facts->date_parts : 0);
    const size_t lookups =
        facts->init ? facts->init->members->network->architecture.lookups : facts->many_valued;
    PERCL_TRY(percl_check_embedding(request, settings, numbers, error));
    if (settings->embedding == PERCL_PERIODIC && numbers + lookups == 0) {
        settings->embedding = PERCL_EMBEDDING_NONE;
    }
    const bool embeds = percl_takes_numbers(settings->embedding);
    setup->numbers = embeds ? numbers : 0;
    setup->encoding = (percl_encoding){
        .scale = settings->scale,
        /* A bounded output could not reach standardised targets. */
        .scale_targets = (settings->scale != PERCL_SCALE_NONE || settings->scaled_targets) &&
                         percl_output_activation(settings) == PERCL_LINEAR,
        .bins = settings->bins,
        .numbers_first = embeds,
        .lookups = settings->embedding == PERCL_PERIODIC && !facts->init,
        .dates = dates,
        .blurred = settings->blurred,
        .first_release = preset->first_release,
        .linear = settings->blends || settings->trend,
        .statistics = settings->blends && lookups > 0,
        .target_scale = percl_losses[settings->loss].target_scale};
    setup->outputs = count_outputs(facts, settings);
    setup->prior_steps = count_prior_steps(facts, settings);
    return PERCL_OK;
}
