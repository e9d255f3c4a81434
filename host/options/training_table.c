/* The options of the groups "network" and "training". The defaults here are the plain preset's.
 * Each has a row in settings.h, or else a place in request.c. */
#include "base/error.h"
#include "base/text.h"
#include "options/choices.h"
#include "options/hidden.h"
#include "options/options.h"
#include "options/quantiles.h"
#include "shared/kinds.h"

#include <float.h>
#include <string.h>

#define INFO(group, name, argument, default_value, repeatable, help)                               \
    .info = {sizeof(percl_option_info), name, group, argument, default_value, help, repeatable}
#define CHOICE(group, name, choices, default_value, help)                                          \
    INFO(group, name, choices, default_value, 0, help), .kind = PERCL_OPTION_CHOICE,               \
                                                        .words = choices
#define NUMBER(from, to) .kind = PERCL_OPTION_NUMBER, .least = (from), .most = (to)
#define INTEGER(from, to) .kind = PERCL_OPTION_INTEGER, .least = (from), .most = (to)
#define FRACTION NUMBER(0, 1), .below_most = true
/* The names in a table's rows, separated by |. */
#define BAR_AND_NAME(constant, name, ...) "|" name
#define WORDS(ROWS) (&ROWS(BAR_AND_NAME)[1])

static percl_status check_class_weight(const char *value, percl_error *error) {
    const char *equals = strrchr(value, '=');
    double weight = 0;
    if (strcmp(value, "balanced") == 0 ||
        (equals && percl_parse_double(equals + 1, &weight) && weight >= 0 && weight <= FLT_MAX)) {
        return PERCL_OK;
    }
    return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                      "--class-weights: \"%s\" is neither \"balanced\" nor LABEL=WEIGHT with a "
                      "weight of 0 or more",
                      value);
}

const percl_option percl_training_options[] = {
    {INFO("network", "hidden", "WIDTHS|none", "64", 1,
          "Hidden layers, as in 256,128; a sweep also takes 1..12 or 16..4096x2"),
     .kind = PERCL_OPTION_TEXT, .check = percl_hidden_check},
    {INFO("network", "activation", WORDS(PERCL_ACTIVATIONS), "tanh", 0,
          "Activation of the hidden layers"),
     .kind = PERCL_OPTION_CHOICE, .words = &PERCL_ACTIVATIONS(BAR_AND_NAME) "|step|none"[1]},
    {CHOICE("network", "embedding", "none" PERCL_EMBEDDINGS(BAR_AND_NAME), "none",
            "Learned embedding of each numeric column, ahead of the first layer")},
    {INFO("network", "layer-norm", NULL, NULL, 0,
          "Normalise each hidden layer's units, ahead of their activation"),
     .kind = PERCL_OPTION_SWITCH},
    {INFO("network", "residual", NULL, NULL, 0,
          "Add each hidden layer's input to its output, where their widths match"),
     .kind = PERCL_OPTION_SWITCH},
    {INFO("network", "linear-path", NULL, NULL, 0,
          "Add a linear function of the inputs to the outputs"),
     .kind = PERCL_OPTION_SWITCH},
    {CHOICE("network", "loss", WORDS(PERCL_LOSSES), NULL,
            "Loss; by default softmax for classes, logistic for multi-label, else squared")},
    {INFO("network", "quantiles", "LEVELS", NULL, 0,
          "Predict these quantiles, as in 0.1,0.5,0.9, by the pinball loss"),
     .kind = PERCL_OPTION_TEXT, .check = percl_quantiles_check},
    {INFO("network", "output-activation", "linear|sigmoid|tanh", "linear", 0,
          "Activation of the outputs, under the squared loss"),
     .kind = PERCL_OPTION_CHOICE, .words = "linear|sigmoid|tanh|none"},
    {CHOICE("network", "scale", "none|standard|robust|rank", "none",
            "Scaling of numeric columns; it also standardises regression targets")},
    {INFO("network", "bins", "N", "0", 0,
          "Also encode each numeric column as N piecewise-linear inputs"),
     INTEGER(0, 256)},

    {CHOICE(
        "training", "preset", "auto|plain|fast", "auto",
        "Source of the other defaults: what measures best, the textbook, or one quick network")},
    {CHOICE("training", "algorithm", "backprop|perceptron|pocket", "backprop",
            "Learning algorithm")},
    {CHOICE("training", "optimizer", WORDS(PERCL_OPTIMIZERS), "sgd", "Update rule")},
    {INFO("training", "lr", "RATE", NULL, 1,
          "Learning rate; plain takes 0.01 for sgd, 0.001 for adam and 1 for perceptrons"),
     NUMBER(0, FLT_MAX), .above_least = true},
    {CHOICE("training", "schedule", WORDS(PERCL_SCHEDULES), "constant", "Course of the rate")},
    {INFO("training", "momentum", "MU", "0", 0, "Momentum of sgd"), FRACTION},
    {INFO("training", "nesterov", NULL, NULL, 0, "Use Nesterov's form of --momentum"),
     .kind = PERCL_OPTION_SWITCH},
    {INFO("training", "beta1", "BETA", "0.9", 0, "Decay of adam's first moment"), FRACTION},
    {INFO("training", "beta2", "BETA", "0.999", 0, "Decay of adam's second moment"), FRACTION},
    {INFO("training", "epsilon", "EPSILON", "1e-8", 0, "Added to adam's denominator"),
     NUMBER(1e-30, 1)},
    {INFO("training", "epochs", "N", "100", 0, "Passes over the training rows"), INTEGER(0, 1e9)},
    {INFO("training", "batch", "N|full", "32", 0, "Rows a step"), INTEGER(1, UINT32_MAX),
     .words = "full"},
    {INFO("training", "seed", "N", "0", 1, "Seed of the first weights, the batches and dropout"),
     INTEGER(0, 0x1p53)},
    {INFO("training", "no-shuffle", NULL, NULL, 0, "Take the rows in the order of the file"),
     .kind = PERCL_OPTION_SWITCH},

    {INFO("training", "l2", "LAMBDA", "0", 1, "Penalty on squared weights"), NUMBER(0, FLT_MAX)},
    {INFO("training", "l1", "LAMBDA", "0", 1, "Penalty on absolute weights; leaves exact zeros"),
     NUMBER(0, FLT_MAX)},
    {INFO("training", "weight-elimination", "LAMBDA", "0", 1,
          "Penalty that shrinks small weights more than large ones"),
     NUMBER(0, FLT_MAX)},
    {INFO("training", "weight-decay", "DECAY", "0", 1, "Decoupled weight decay, as in AdamW"),
     NUMBER(0, FLT_MAX)},
    {INFO("training", "dropout", "FRACTION", "0", 1, "Share of hidden outputs dropped each step"),
     FRACTION},
    {INFO("training", "label-smoothing", "FRACTION", "0", 0,
          "Share of each target that is spread over all classes"),
     FRACTION},
    {INFO("training", "class-weights", "balanced|LABEL=WEIGHT", NULL, 1,
          "Weight of each class in the loss; repeat it for more labels"),
     .kind = PERCL_OPTION_TEXT, .check = check_class_weight},

    {INFO("training", "validation", "FRACTION", "0", 0, "Share of rows held out for validation"),
     FRACTION},
    {INFO("training", "patience", "EPOCHS", "0", 0,
          "Stop after this many epochs without a lower loss, and keep the best weights"),
     INTEGER(0, 1e9)},
    {INFO("training", "tolerance", "LOSS", "0", 0, "Least fall of the loss that renews patience"),
     NUMBER(0, FLT_MAX)},
    {INFO("training", "time-limit", "SECONDS", NULL, 0,
          "Train fewer epochs and networks, if that is needed to end in this time"),
     NUMBER(0, 1e9), .above_least = true},
    {INFO("training", "folds", "K", NULL, 0, "Also cross-validate, on K folds"), INTEGER(2, 10000)},
    {INFO("training", "ensemble", "N", "1", 0, "Train N networks, and save them as one model"),
     INTEGER(1, 10000)},

    {INFO("training", "rank-by", "MEASURE", NULL, 0,
          "Measure that ranks a sweep's models, or columns: auc, f1, mae or another key of --json"),
     .kind = PERCL_OPTION_CHOICE, .words = WORDS(PERCL_MEASURES)},
    {INFO("training", "positive", "LABEL", NULL, 0,
          "The class that measures describe; by default 1, true or yes, and else the rarer of two"),
     .kind = PERCL_OPTION_TEXT},
    {INFO("training", "threshold", "P|f1|balanced_accuracy|accuracy", NULL, 0,
          "Predict the positive class from this probability, or the best one on held-out rows"),
     FRACTION, .above_least = true, .words = "f1|balanced_accuracy|accuracy"},

    {INFO("training", "checkpoint", "FILE", NULL, 0, "Keep the state of training in this file"),
     .kind = PERCL_OPTION_TEXT},
    {INFO("training", "checkpoint-interval", "SECONDS", "30", 0, "Time between checkpoints"),
     NUMBER(0, 1e9)},
    {INFO("training", "resume", NULL, NULL, 0, "Continue from the checkpoint, if there is one"),
     .kind = PERCL_OPTION_SWITCH},
    {.info = {0}},
};
