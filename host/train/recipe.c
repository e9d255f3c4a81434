#include "train/recipe.h"

#include "base/error.h"
#include "base/sizes.h"
#include "options/hidden.h"
#include "options/options.h"
#include "train/preset.h"

#include <math.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define REFUSE(error, ...) PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, __VA_ARGS__)

/* The grid's axes, besides the network and the seed. */
static const struct {
    const char *name;
    size_t offset;
} axes[] = {
    {"dropout", offsetof(percl_recipe, dropout)},
    {"weight-decay", offsetof(percl_recipe, weight_decay)},
    {"weight-elimination", offsetof(percl_recipe, weight_elimination)},
    {"l1", offsetof(percl_recipe, l1)},
    {"l2", offsetof(percl_recipe, l2)},
    {"lr", offsetof(percl_recipe, lr)},
};

static bool given(const percl_options *options, const char *name) {
    return percl_options_count(options, name) > 0;
}

static bool is_automatic(const percl_options *options) {
    return strcmp(percl_options_text(options, "preset", 0), "auto") == 0;
}

static double number_or(const percl_options *options, const char *name, double otherwise) {
    return given(options, name) ? percl_options_number(options, name, 0) : otherwise;
}

static int choice_or(const percl_options *options, const char *name, int otherwise) {
    return given(options, name) ? percl_options_choice(options, name) : otherwise;
}

/* Whether the user asked for anything but the plain default. */
static bool changed(const percl_options *options, const char *name) {
    const char *plain = percl_options_text(NULL, name, 0);
    for (size_t i = 0; i < percl_options_count(options, name); i++) {
        if (!plain ||
            (strcmp(percl_options_text(options, name, i), plain) != 0 &&
             percl_options_number(options, name, i) != percl_options_number(NULL, name, 0))) {
            return true;
        }
    }
    return false;
}

/* `names` ends with NULL. */
static percl_status refuse_any(const percl_options *options, const char *const *names,
                               const char *reason, percl_error *error) {
    for (; *names; names++) {
        if (changed(options, *names)) {
            return REFUSE(error, "--%s does not apply %s", *names, reason);
        }
    }
    return PERCL_OK;
}
#define REFUSE_ANY(options, reason, error, ...)                                                    \
    refuse_any(options, (const char *const[]){__VA_ARGS__, NULL}, reason, error)

percl_problem percl_problem_of(const percl_data *data) {
    const percl_data_info *info = percl_data_about(data);
    size_t numbers = 0;
    for (size_t c = 0; c < data->schema.names.count; c++) {
        numbers += data->schema.columns[c].role == PERCL_ROLE_NUMBER;
    }
    return (percl_problem){.rows = info->rows,
                           .features = info->features,
                           .numbers = numbers,
                           .task = info->task,
                           .classes = info->classes,
                           .targets = info->targets};
}

static percl_status check_problem(const percl_problem *problem, percl_error *error) {
    if (problem->task == PERCL_TASK_NONE) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "the data has no targets to learn; give --target or --labels");
    }
    if (problem->rows == 0) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA, "the data has no rows with a target");
    }
    if (problem->task == PERCL_TASK_CLASSIFICATION && problem->classes < 2 && !problem->init) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "every row has the same class, so there is nothing to learn; check that "
                          "--target names the right column");
    }
    return PERCL_OK;
}

static percl_loss default_loss(const percl_problem *problem) {
    const percl_model *init = problem->init;
    if (init && !init->info.bare && init->info.task == problem->task) {
        return init->network->architecture.output == PERCL_STEP ? PERCL_LOGISTIC
                                                                : init->network->architecture.loss;
    }
    if (problem->task == PERCL_TASK_REGRESSION) {
        return PERCL_SQUARED;
    }
    const bool one_output =
        init && init->info.bare &&
        init->network->architecture.width[init->network->architecture.layers] == 1;
    return problem->task == PERCL_TASK_MULTILABEL || one_output ? PERCL_LOGISTIC : PERCL_SOFTMAX;
}

static percl_status read_head(const percl_options *options, const percl_problem *problem,
                              percl_architecture *network, percl_error *error) {
    static const percl_activation outputs[] = {PERCL_LINEAR, PERCL_SIGMOID, PERCL_TANH,
                                               PERCL_LINEAR};
    const percl_model *init = problem->init;
    network->loss = (percl_loss)choice_or(options, "loss", (int)default_loss(problem));
    network->output = outputs[percl_options_choice(options, "output-activation")];
    if (!given(options, "output-activation") && network->loss == PERCL_SQUARED && init &&
        init->info.task == problem->task && init->network->architecture.output != PERCL_STEP) {
        network->output = init->network->architecture.output;
    }
    if (network->loss != PERCL_SQUARED && problem->task == PERCL_TASK_REGRESSION) {
        return REFUSE(error,
                      "--loss %s needs classes, but the task is regression; use --loss squared or "
                      "--task classification",
                      percl_options_text(options, "loss", 0));
    }
    if (network->loss == PERCL_SOFTMAX && problem->task == PERCL_TASK_MULTILABEL) {
        return REFUSE(error, "--loss softmax needs one class a row; use --loss logistic");
    }
    if (network->loss != PERCL_SQUARED && network->output != PERCL_LINEAR) {
        return REFUSE(error, "--output-activation applies only to --loss squared");
    }
    if (network->loss == PERCL_SQUARED) {
        return REFUSE_ANY(options, "to the squared loss; leave it out", error, "label-smoothing");
    }
    return PERCL_OK;
}

static percl_status read_optimizer(const percl_options *options, const percl_problem *problem,
                                   bool automatic, percl_recipe *recipe, percl_error *error) {
    const bool goes_on = problem->incremental && problem->init && problem->init->moments;
    percl_optimizer usual = automatic && !changed(options, "momentum") ? PERCL_ADAM : PERCL_SGD;
    usual = goes_on ? problem->init->optimizer : usual;
    recipe->optimizer = (percl_optimizer)choice_or(options, "optimizer", (int)usual);
    if (goes_on && recipe->optimizer == problem->init->optimizer) {
        recipe->prior_steps = problem->init->steps;
    }
    if (recipe->optimizer == PERCL_ADAM) {
        recipe->lr = 0.001;
        recipe->momentum = percl_options_number(NULL, "beta1", 0);
        return REFUSE_ANY(options, "to adam; use --beta1, or --optimizer sgd", error, "momentum");
    }
    recipe->lr = 0.01;
    return REFUSE_ANY(options, "to sgd; use --optimizer adam", error, "beta1", "beta2", "epsilon");
}

static percl_status read_perceptron(const percl_options *options, const percl_problem *problem,
                                    percl_settings *settings, percl_error *error) {
    percl_architecture *network = &settings->architecture;
    network->layers = 1;
    network->loss = PERCL_SQUARED;
    network->output = PERCL_STEP;
    settings->base.lr = 1;
    settings->base.prior_steps = problem->incremental && problem->init ? problem->init->steps : 0;
    settings->batch = 1;
    if (problem->task == PERCL_TASK_REGRESSION) {
        return REFUSE(error, "perceptrons need classes, but the task is regression; use "
                             "--task classification, or --hidden none for linear regression");
    }
    if (number_or(options, "batch", 1) != 1) {
        return REFUSE(error, "--batch does not apply to perceptrons, which take one row a step");
    }
    return REFUSE_ANY(options, "to perceptrons; leave it out, or use --algorithm backprop", error,
                      "loss", "output-activation", "optimizer", "schedule", "momentum", "beta1",
                      "beta2", "epsilon", "l2", "l1", "weight-elimination", "weight-decay",
                      "dropout", "label-smoothing", "validation", "ensemble", "embedding");
}

/* The plain preset, with the choices that the auto preset builds on. */
static percl_status read_plain(const percl_options *options, const percl_problem *problem,
                               bool automatic, percl_settings *settings, percl_error *error) {
    const percl_model *init = problem->init;
    const bool was_perceptron = init && init->network->architecture.layers == 1 &&
                                init->network->architecture.output == PERCL_STEP;
    *settings = (percl_settings){
        .architecture = {.layers = 2,
                         .width = {0, (uint32_t)percl_options_number(NULL, "hidden", 0)}},
        .base = {.beta2 = percl_options_number(NULL, "beta2", 0)},
        .algorithm = (percl_algorithm)choice_or(options, "algorithm",
                                                was_perceptron ? PERCL_PERCEPTRON : PERCL_BACKPROP),
        .batch = (size_t)percl_options_number(NULL, "batch", 0),
        .epochs = (uint64_t)percl_options_number(NULL, "epochs", 0),
        .members = init ? init->members : 1,
    };
    if (init) {
        settings->architecture = init->network->architecture;
    }
    if (settings->algorithm != PERCL_BACKPROP) {
        return read_perceptron(options, problem, settings, error);
    }
    PERCL_TRY(read_head(options, problem, &settings->architecture, error));
    return read_optimizer(options, problem, automatic, &settings->base, error);
}

static void read_overrides(const percl_options *options, const percl_problem *problem,
                           percl_settings *settings) {
    percl_recipe *recipe = &settings->base;
    percl_architecture *architecture = &settings->architecture;
    if (given(options, "activation")) {
        const int named =
            percl_name_index(percl_activation_names, percl_options_text(options, "activation", 0));
        architecture->activation = named < 0 ? PERCL_LINEAR : (percl_activation)named;
    }
    if (given(options, "embedding")) {
        const bool embeds = problem->numbers > 0 && percl_options_choice(options, "embedding") > 0;
        architecture->embedding = embeds ? PERCL_EMBEDDING_PERIODIC : PERCL_EMBEDDING_NONE;
    }
    if (!problem->init) {
        architecture->numbers = architecture->embedding ? (uint32_t)problem->numbers : 0;
    }
    recipe->schedule = (percl_schedule)choice_or(options, "schedule", (int)recipe->schedule);
    recipe->momentum = number_or(options, recipe->optimizer == PERCL_ADAM ? "beta1" : "momentum",
                                 recipe->momentum);
    recipe->nesterov = percl_options_choice(options, "nesterov") == 1;
    recipe->beta2 = number_or(options, "beta2", recipe->beta2);
    recipe->epsilon = percl_options_number(options, "epsilon", 0);
    recipe->label_smoothing = number_or(options, "label-smoothing", recipe->label_smoothing);

    percl_encoding *encoding = &settings->encoding;
    encoding->scale = (percl_scale)choice_or(options, "scale", (int)encoding->scale);
    encoding->bins = (size_t)number_or(options, "bins", (double)encoding->bins);
    encoding->numbers_first = architecture->embedding != PERCL_EMBEDDING_NONE;
    /* A bounded output could not reach standardised targets. */
    encoding->scale_targets =
        encoding->scale != PERCL_SCALE_NONE && settings->architecture.output == PERCL_LINEAR;

    /* "full" reads as NaN, which fmin passes over. */
    settings->batch =
        (size_t)fmin(number_or(options, "batch", (double)settings->batch), (double)problem->rows);
    settings->epochs = (uint64_t)number_or(options, "epochs", (double)settings->epochs);
    settings->shuffle = percl_options_choice(options, "no-shuffle") != 1;
    settings->validation = number_or(options, "validation", settings->validation);
    settings->patience = (uint64_t)number_or(options, "patience", (double)settings->patience);
    settings->tolerance = percl_options_number(options, "tolerance", 0);
    settings->folds = (size_t)number_or(options, "folds", 0);
    settings->members = (size_t)number_or(options, "ensemble", (double)settings->members);
}

static double *axis_of(percl_recipe *recipe, size_t axis) {
    return (double *)((char *)recipe + axes[axis].offset);
}

static percl_status read_auto(const percl_options *options, const percl_problem *problem,
                              percl_options *choices, percl_settings *settings,
                              percl_error *error) {
    if (!given(choices, "epochs")) {
        PERCL_TRY(percl_preset_auto(options, problem, settings, choices, error));
    }
    read_overrides(choices, problem, settings);
    if (given(choices, "hidden")) {
        percl_hidden_at(choices, 0, &settings->architecture);
    }
    for (size_t a = 0; a < COUNT(axes); a++) {
        double *field = axis_of(&settings->base, a);
        *field = number_or(choices, axes[a].name, *field);
    }
    return PERCL_OK;
}

static size_t count_outputs(const percl_problem *problem, const percl_architecture *network) {
    if (problem->task != PERCL_TASK_CLASSIFICATION) {
        return problem->targets;
    }
    const percl_architecture *init = problem->init ? &problem->init->network->architecture : NULL;
    const bool keeps_two = init && init->width[init->layers] == 2 && network->output != PERCL_STEP;
    return problem->classes == 2 && network->loss != PERCL_SOFTMAX && !keeps_two ? 1
                                                                                 : problem->classes;
}

static percl_status count_candidates(const percl_options *options, percl_settings *settings,
                                     percl_error *error) {
    size_t count = percl_times(percl_max(percl_hidden_count(options), 1),
                               percl_max(percl_options_count(options, "seed"), 1));
    for (size_t a = 0; a < COUNT(axes); a++) {
        count = percl_times(count, percl_max(percl_options_count(options, axes[a].name), 1));
    }
    if (percl_times(count, settings->members * (settings->folds + 1)) > PERCL_MAX_MODELS) {
        return REFUSE(error,
                      "the grid, folds and ensemble come to more than %d networks; split the sweep",
                      PERCL_MAX_MODELS);
    }
    settings->candidates = count;
    return PERCL_OK;
}

static percl_status check_networks(const percl_options *options, const percl_settings *settings,
                                   percl_error *error) {
    percl_architecture network = settings->architecture;
    const size_t networks = percl_hidden_count(options);
    bool hidden = networks == 0 && network.layers > 1;
    for (size_t n = 0; n < networks; n++) {
        percl_hidden_at(options, n, &network);
        hidden |= network.layers > 1;
    }
    if (settings->algorithm != PERCL_BACKPROP) {
        return hidden ? REFUSE(error, "the perceptron rule cannot train hidden layers; leave out "
                                      "--hidden, or use --algorithm backprop")
                      : PERCL_OK;
    }
    if (network.activation == PERCL_STEP) {
        return REFUSE(error, "backpropagation cannot pass through step units, whose gradient is 0 "
                             "wherever it exists; use --activation sigmoid, or --algorithm "
                             "perceptron for a single layer");
    }
    return hidden ? PERCL_OK
                  : REFUSE_ANY(options, "without a hidden layer; leave it out", error, "dropout");
}

static percl_status check_needs(const percl_options *options, const percl_problem *problem,
                                const percl_settings *settings, percl_error *error) {
    if (problem->task != PERCL_TASK_CLASSIFICATION) {
        PERCL_TRY(REFUSE_ANY(options, "unless each row has one class", error, "class-weights"));
    }
    if (settings->base.nesterov && !changed(options, "momentum")) {
        return REFUSE(error, "--nesterov needs --momentum, such as 0.9");
    }
    if (settings->patience == 0) {
        PERCL_TRY(REFUSE_ANY(options, "without --patience", error, "tolerance"));
    }
    if (!given(options, "checkpoint")) {
        PERCL_TRY(REFUSE_ANY(options, "without --checkpoint FILE", error, "checkpoint-interval"));
        if (percl_options_choice(options, "resume") == 1) {
            return REFUSE(error, "--resume needs --checkpoint FILE, the file to resume from");
        }
    }
    return PERCL_OK;
}

percl_status percl_settings_read(const percl_options *options, const percl_problem *problem,
                                 percl_options *choices, percl_settings *settings,
                                 percl_error *error) {
    const bool automatic = is_automatic(options);
    PERCL_TRY(check_problem(problem, error));
    PERCL_TRY(read_plain(options, problem, automatic, settings, error));
    if (automatic) {
        percl_options *own = NULL;
        PERCL_TRY(choices ? PERCL_OK : percl_options_create(&own, error));
        const percl_status status =
            read_auto(options, problem, choices ? choices : own, settings, error);
        percl_options_free(own);
        PERCL_TRY(status);
    }
    read_overrides(options, problem, settings);
    if (problem->init &&
        settings->architecture.embedding != problem->init->network->architecture.embedding) {
        return REFUSE(error,
                      "--embedding differs from that of the model to start from; leave it out");
    }
    settings->outputs = count_outputs(problem, &settings->architecture);
    PERCL_TRY(count_candidates(options, settings, error));
    PERCL_TRY(check_networks(options, settings, error));
    return check_needs(options, problem, settings, error);
}

/* Takes the next digit of a candidate's number, whose radices are the axes' lengths. */
static double next_value(const percl_options *options, const char *name, double otherwise,
                         size_t *candidate) {
    const size_t values = percl_options_count(options, name);
    if (values == 0) {
        return otherwise;
    }
    const size_t index = *candidate % values;
    *candidate /= values;
    return percl_options_number(options, name, index);
}

/* A narrow network needs none of the auto preset's regularisers, and its few weights have further
 * to go. Checkpoints do not record this rule, so they depend on it staying as it is. */
static void suit_narrow(const percl_architecture *network, percl_recipe *recipe) {
    bool small = network->layers == 1;
    for (size_t l = 1; l < network->layers; l++) {
        small |= network->width[l] < 64;
    }
    if (small) {
        recipe->dropout = recipe->weight_decay = 0;
        recipe->lr *= recipe->optimizer == PERCL_ADAM && recipe->schedule == PERCL_COSINE ? 5 : 1;
    }
}

percl_status percl_recipe_at(const percl_options *options, const percl_settings *settings,
                             size_t candidate, size_t inputs, percl_recipe *recipe,
                             percl_network **made, percl_error *error) {
    percl_architecture architecture = settings->architecture, *network = &architecture;
    *recipe = settings->base;
    if (given(options, "hidden")) {
        const size_t each = settings->candidates / percl_hidden_count(options);
        percl_hidden_at(options, candidate / each, network);
    }
    network->width[0] = (uint32_t)inputs;
    network->width[network->layers] = (uint32_t)settings->outputs;
    if (is_automatic(options)) {
        suit_narrow(network, recipe);
    }
    recipe->seed = (uint64_t)next_value(options, "seed", 0, &candidate);
    for (size_t a = 0; a < COUNT(axes); a++) {
        double *field = axis_of(recipe, a);
        *field = next_value(options, axes[a].name, *field, &candidate);
    }
    PERCL_TRY(percl_network_create(network, made, error));
    recipe->network = *made;
    return PERCL_OK;
}
