/* Every option, with its flag, help, default and range. */
#include "options/choices.h"
#include "options/options.h"
#include "options/syntax.h"

#include <float.h>

#define INFO(group, name, argument, default_value, repeatable, help)                               \
    .info = {sizeof(percl_option_info), name, group, argument, default_value, help, repeatable}
#define CHOICE(group, name, choices, default_value, help)                                          \
    INFO(group, name, choices, default_value, 0, help), .kind = PERCL_OPTION_CHOICE,               \
                                                        .words = choices
#define TEXT(group, name, argument, repeatable, help)                                              \
    INFO(group, name, argument, NULL, repeatable, help), .kind = PERCL_OPTION_TEXT
#define SWITCH(group, name, help)                                                                  \
    INFO(group, name, NULL, NULL, 0, help), .kind = PERCL_OPTION_SWITCH
#define NUMBER(from, to) .kind = PERCL_OPTION_NUMBER, .least = (from), .most = (to)
#define INTEGER(from, to) .kind = PERCL_OPTION_INTEGER, .least = (from), .most = (to)
#define FRACTION NUMBER(0, 1), .below_most = true
/* The names in a table's rows, separated by |. */
#define BAR_AND_NAME(constant, name, ...) "|" name
#define WORDS(ROWS) (&ROWS(BAR_AND_NAME)[1])

const percl_option percl_option_table[] = {
    /* open_device.c reads these. */
    {INFO("device", "device", "N|cpu|gpu|reference", NULL, 0,
          "the device's number, or its kind (default: the best GPU, else a CPU device)"),
     INTEGER(0, 1 << 20), .words = "cpu|gpu|reference"},
    {CHOICE("device", "kernels", "auto|cpu|gpu", "auto", "the kernel family")},
    {CHOICE("device", "engine", "auto|layered|fused", "auto",
            "a few launches a step, or many steps a launch")},
    {CHOICE("device", "precision", "float32|tf32|bf16", "float32",
            "of the dense layers' products; tf32 needs NVIDIA's tensor cores")},
    {INFO("device", "device-memory", "MB", NULL, 0,
          "use at most this many megabytes of the device's memory, and stream the rest"),
     NUMBER(0, 1e9), .above_least = true},

    /* Each of these has a field in data_settings.h. */
    {TEXT("data", "target", "COLUMN", 1,
          "what to predict: names, or numbers from 1 (default: the last column)")},
    {TEXT("data", "labels", "FILE", 0,
          "the targets of an IDX or NPY array, in a second such file")},
    {CHOICE("data", "task", "auto|classification|regression|multilabel", "auto",
            "what kind of target it is")},
    {TEXT("data", "ignore", "COLUMN", 1, "leave these columns out")},
    {TEXT("data", "categorical", "COLUMN", 1, "read these columns as categories")},
    {TEXT("data", "numeric", "COLUMN", 1,
          "read these columns as numbers, even if they look like row IDs")},
    {TEXT("data", "text", "COLUMN", 1, "learn from the words in these columns")},
    {TEXT("data", "weight-column", "COLUMN", 0, "the column that holds each row's weight")},
    {TEXT("data", "exposure", "COLUMN", 0,
          "what the target grows in proportion to, such as a policy's years")},
    {TEXT("data", "group", "COLUMN", 0,
          "hold out whole groups of rows, such as customers; it is no feature")},
    {TEXT("data", "time", "COLUMN", 0, "hold out only rows that are later than the training rows")},
    {TEXT("data", "keep", "COLUMN", 1,
          "copy these columns into the predictions, as they are written")},
    {TEXT("data", "missing", "TEXT", 1, "one more spelling of a missing value")},
    {TEXT("data", "not-missing", "TEXT", 1,
          "a text that is a value and not a missing one, such as NA")},
    {CHOICE("data", "format", "auto|csv|idx|npy|libsvm|fann|arff|parquet|jsonl", "auto",
            "the file's format")},
    {TEXT("data", "separator", "CHARACTER", 0,
          "between cells: a character, or comma, semicolon, tab or space (default: guessed)")},
    {CHOICE("data", "decimal", "auto|point|comma", "auto", "the decimal mark")},
    {CHOICE("data", "date-order", "auto|dmy|mdy|ymd", "auto",
            "the order of day, month and year in 01/02/03")},
    {CHOICE("data", "header", "auto|yes|no", "auto", "whether the first row names the columns")},
    {INFO("data", "skip-rows", "N", NULL, 0, "lines above the table (default: any title)"),
     INTEGER(0, 1e9)},
    {SWITCH("data", "keep-lines", "read repeated headers, units, totals and notes as rows")},
    {INFO("data", "encoding", "NAME", "utf-8", 0,
          "the text's encoding, such as windows-1252 or utf-16"),
     .kind = PERCL_OPTION_TEXT},

    /* Each of the others has a row in settings.h, or else a field in request.h. Their defaults are
     * the plain preset's. */
    {INFO("network", "hidden", "WIDTHS|none", "64", 1,
          "Hidden layers, as in 256,128; a sweep also takes 1..12 or 16..4096x2"),
     .kind = PERCL_OPTION_TEXT, .check = percl_hidden_check},
    {INFO("network", "activation", WORDS(PERCL_ACTIVATIONS), "tanh", 0,
          "Activation of the hidden layers"),
     .kind = PERCL_OPTION_CHOICE, .words = &PERCL_ACTIVATIONS(BAR_AND_NAME) "|step|none"[1]},
    {CHOICE("network", "embedding", "none" PERCL_EMBEDDINGS(BAR_AND_NAME), "none",
            "Ahead of the first layer: waves of each number, a hash grid, or Fourier features")},
    {INFO("network", "grid-levels", "N", "16", 0, "Levels of the grid, from coarse to fine"),
     INTEGER(1, GRID_MOST_LEVELS)},
    {INFO("network", "grid-size", "ENTRIES", "16384", 0,
          "Most entries in a level of the grid: a power of two"),
     INTEGER(PERCL_LEAST_GRID_SIZE, PERCL_MOST_GRID_SIZE)},
    {INFO("network", "grid-resolution", "CELLS", "256", 0,
          "Cells along a side of the grid's finest level"),
     INTEGER(1, PERCL_FINEST_GRID)},
    {INFO("network", "fourier-features", "N", "128", 0, "Number of Fourier features"),
     INTEGER(1, 1 << 16)},
    {INFO("network", "fourier-scale", "CYCLES", "10", 0,
          "Standard deviation of their first frequencies, in cycles a unit of input"),
     NUMBER(0, 1e6), .above_least = true},
    {SWITCH("network", "layer-norm",
            "Normalise each hidden layer's units, ahead of their activation")},
    {SWITCH("network", "residual",
            "Add each hidden layer's input to its output, where their widths match")},
    {SWITCH("network", "linear-path", "Add a linear function of the inputs to the outputs")},
    {CHOICE("network", "loss", WORDS(PERCL_LOSSES), NULL,
            "Loss; by default softmax for classes, logistic for multi-label, else squared")},
    {TEXT("network", "quantiles", "LEVELS", 0,
          "Predict these quantiles, as in 0.1,0.5,0.9, by the pinball loss"),
     .check = percl_quantiles_check},
    {INFO("network", "tweedie-power", "P", "1.5", 0,
          "Power of the tweedie loss: near 1 it is like poisson, and near 2 like gamma"),
     NUMBER(1.01, 1.99)},
    {INFO("network", "output-activation", "linear|sigmoid|tanh", "linear", 0,
          "Activation of the outputs, under the squared loss"),
     .kind = PERCL_OPTION_CHOICE, .words = "linear|sigmoid|tanh|none"},
    {CHOICE("network", "scale", "none|standard|robust|rank|unit|symmetric", "none",
            "Scaling of numeric columns; it also standardises regression targets")},
    {INFO("network", "bins", "N", "0", 0,
          "Also encode each numeric column as N piecewise-linear inputs"),
     INTEGER(0, 256)},

    {CHOICE(
        "training", "preset", "auto|plain|fast|function|best", "auto",
        "Source of the other defaults: an accurate blend, the textbook, one quick network, a close "
        "fit to data without noise, or the best blend that --time-limit allows")},
    {CHOICE("training", "algorithm", "backprop|perceptron|pocket", "backprop",
            "Learning algorithm")},
    {CHOICE("training", "optimizer", WORDS(PERCL_OPTIMIZERS), "sgd", "Update rule")},
    {INFO("training", "lr", "RATE", NULL, 1,
          "Learning rate; plain takes 0.01 for sgd, 0.001 for adam and 1 for perceptrons"),
     NUMBER(0, FLT_MAX), .above_least = true},
    {CHOICE("training", "schedule", WORDS(PERCL_SCHEDULES), "constant", "Course of the rate")},
    {INFO("training", "momentum", "MU", "0", 0, "Momentum of sgd"), FRACTION},
    {SWITCH("training", "nesterov", "Use Nesterov's form of --momentum")},
    {INFO("training", "beta1", "BETA", "0.9", 0, "Decay of adam's first moment"), FRACTION},
    {INFO("training", "beta2", "BETA", "0.999", 0, "Decay of adam's second moment"), FRACTION},
    {INFO("training", "epsilon", "EPSILON", "1e-8", 0, "Added to adam's denominator"),
     NUMBER(1e-30, 1)},
    {INFO("training", "epochs", "N", "100", 0, "Passes over the training rows"), INTEGER(0, 1e9)},
    {INFO("training", "batch", "N|full", "32", 0, "Rows a step"), INTEGER(1, UINT32_MAX),
     .words = "full"},
    {INFO("training", "seed", "N", "0", 1, "Seed of the first weights, the batches and dropout"),
     INTEGER(0, 0x1p53)},
    {SWITCH("training", "no-shuffle", "Take the rows in the order of the file")},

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
    {TEXT("training", "class-weights", "balanced|LABEL=WEIGHT", 1,
          "Weight of each class in the loss; repeat it for more labels"),
     .check = percl_class_weight_check},

    {INFO("training", "validation", "FRACTION", "0", 0, "Share of rows held out for validation"),
     FRACTION},
    {INFO("training", "patience", "EPOCHS", "0", 0,
          "Stop after this many epochs without a lower loss, and keep the best weights"),
     INTEGER(0, 1e9)},
    {INFO("training", "tolerance", "LOSS", "0", 0, "Least fall of the loss that renews patience"),
     NUMBER(0, FLT_MAX)},
    {INFO("training", "time-limit", "SECONDS", NULL, 0,
          "Train fewer epochs and networks if need be; --preset best spends it all, or else 300"),
     NUMBER(0, 1e9), .above_least = true, .may_change = true},
    {SWITCH("training", "validate-all",
            "Give a blend eight networks of each kind, whose bags then cover the rows; "
            "--out-of-fold implies it"),
     .may_change = true},
    {INFO("training", "folds", "K", NULL, 0, "Also cross-validate, on K folds"), INTEGER(2, 10000)},
    {INFO("training", "ensemble", "N", "1", 0,
          "Train N networks of one kind, and save them as one model"),
     INTEGER(1, 10000)},

    {INFO("training", "rank-by", "MEASURE", NULL, 0,
          "Measure that ranks a sweep's models, or columns: auc, f1, mae or another key of --json"),
     .kind = PERCL_OPTION_CHOICE, .words = WORDS(PERCL_MEASURES), .may_change = true},
    {TEXT("training", "positive", "LABEL", 0,
          "The class that measures describe; by default 1, true or yes, and else the rarer of two"),
     .may_change = true},
    {INFO("training", "threshold", "P|f1|balanced_accuracy|accuracy", NULL, 0,
          "Predict the positive class from this probability, or the best one on held-out rows"),
     FRACTION, .above_least = true, .words = "f1|balanced_accuracy|accuracy", .may_change = true},

    {TEXT("training", "checkpoint", "FILE", 0, "Keep the state of training in this file"),
     .may_change = true},
    {INFO("training", "checkpoint-interval", "SECONDS", "30", 0, "Time between checkpoints"),
     NUMBER(0, 1e9), .may_change = true},
    {SWITCH("training", "resume", "Continue from the checkpoint, if there is one"),
     .may_change = true},
};

const size_t percl_option_count = sizeof percl_option_table / sizeof *percl_option_table;
