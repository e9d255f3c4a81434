/* The methods that options choose between. A row here gives an option its word, and fills in one of
 * the structs of facts below. Rows follow the order of their enum in shared/kinds.h. */
#ifndef PERCL_OPTIONS_CHOICES_H
#define PERCL_OPTIONS_CHOICES_H

#include "options/settings.h"
#include "shared/kinds.h"

/* Those after "squared" are only for numbers. */
#define PERCL_LOSSES(ROW)                                                                          \
    ROW(PERCL_SOFTMAX, "softmax", .classification = true, .output_for_each_class = true,           \
        .takes = {.label_smoothing = true})                                                        \
    ROW(PERCL_LOGISTIC, "logistic", .classification = true, .multilabel = true,                    \
        .takes = {.label_smoothing = true})                                                        \
    ROW(PERCL_SQUARED, "squared", .classification = true, .multilabel = true, .regression = true,  \
        .takes = {.output_activation = true})                                                      \
    ROW(PERCL_ABSOLUTE, "absolute", .regression = true, .target_scale = PERCL_TARGETS_ROBUST)      \
    ROW(PERCL_HUBER, "huber", .regression = true, .target_scale = PERCL_TARGETS_ROBUST)            \
    ROW(PERCL_POISSON, "poisson", .regression = true, .target_scale = PERCL_TARGETS_BY_MEAN)       \
    ROW(PERCL_PINBALL, "pinball", .regression = true, .target_scale = PERCL_TARGETS_ROBUST,        \
        .takes = {.quantiles = true})                                                              \
    ROW(PERCL_TWEEDIE, "tweedie", .regression = true, .target_scale = PERCL_TARGETS_BY_MEAN,       \
        .takes = {.tweedie_power = true})                                                          \
    ROW(PERCL_GAMMA, "gamma", .regression = true, .target_scale = PERCL_TARGETS_BY_MEAN)

/* What candidates and columns can be ranked by: a constant, a name, and a field of percl_metrics.
 */
#define PERCL_MEASURES(ROW)                                                                        \
    ROW(PERCL_BY_LOSS, "loss", loss, .classes = true, .values = true)                              \
    ROW(PERCL_BY_LOG_LOSS, "log_loss", log_loss, .classes = true)                                  \
    ROW(PERCL_BY_ACCURACY, "accuracy", accuracy, .classes = true, .higher_is_better = true)        \
    ROW(PERCL_BY_AUC, "auc", auc, .classes = true, .higher_is_better = true)                       \
    ROW(PERCL_BY_AVERAGE_PRECISION, "average_precision", average_precision, .classes = true,       \
        .higher_is_better = true)                                                                  \
    ROW(PERCL_BY_BALANCED_ACCURACY, "balanced_accuracy", balanced_accuracy, .classes = true,       \
        .higher_is_better = true)                                                                  \
    ROW(PERCL_BY_PRECISION, "precision", precision, .classes = true, .higher_is_better = true)     \
    ROW(PERCL_BY_RECALL, "recall", recall, .classes = true, .higher_is_better = true)              \
    ROW(PERCL_BY_F1, "f1", f1, .classes = true, .higher_is_better = true)                          \
    ROW(PERCL_BY_RMSE, "rmse", rmse, .values = true)                                               \
    ROW(PERCL_BY_R2, "r2", r2, .values = true, .higher_is_better = true)                           \
    ROW(PERCL_BY_MAE, "mae", mae, .values = true)                                                  \
    ROW(PERCL_BY_PINBALL_LOSS, "pinball_loss", pinball_loss, .quantiles = true)                    \
    ROW(PERCL_BY_DEVIANCE, "deviance", deviance, .deviance = true)

#define PERCL_MEASURE_OF(constant, ...) constant,
typedef enum { PERCL_MEASURES(PERCL_MEASURE_OF) PERCL_MEASURE_KINDS } percl_measure;

/* How a loss wants its targets scaled, if they are. */
typedef enum {
    PERCL_TARGETS_STANDARD,
    PERCL_TARGETS_ROBUST,
    PERCL_TARGETS_BY_MEAN
} percl_target_scale;

#define PERCL_OPTIMIZERS(ROW)                                                                      \
    ROW(PERCL_SGD, "sgd", .moments = 1, .lr = 0.01, .takes = {.momentum = true},                   \
        .advice = "use --optimizer adam")                                                          \
    ROW(PERCL_ADAM, "adam", .moments = 2, .lr = 0.001,                                             \
        .takes = {.beta1 = true, .beta2 = true, .epsilon = true},                                  \
        .advice = "use --beta1, or --optimizer sgd")

#define PERCL_SCHEDULES(ROW) ROW(PERCL_CONSTANT, "constant", ) ROW(PERCL_COSINE, "cosine", )

/* An option that some rows of a table take is refused with that table's other rows. */

typedef struct {
    bool classification, multilabel, regression; /* the tasks that it suits */
    bool output_for_each_class;                  /* otherwise two classes share one output */
    percl_target_scale target_scale;
    percl_setting_flags takes;
} percl_loss_facts;

typedef struct {
    size_t moments; /* values of state for each parameter: 1 or 2 */
    double lr;      /* the plain preset's */
    percl_setting_flags takes;
    const char *advice; /* for a user who gives another optimiser's option */
} percl_optimizer_facts;

typedef struct {
    /* The predictions that it applies to. Labels are classes. */
    bool classes, values, quantiles, deviance;
    bool higher_is_better;
} percl_measure_facts;

extern const percl_measure_facts percl_measures[PERCL_MEASURE_KINDS];
extern const percl_loss_facts percl_losses[PERCL_LOSS_KINDS];
extern const percl_optimizer_facts percl_optimizers[PERCL_OPTIMIZER_KINDS];

/* Whether a loss is one for counts and costs, under which a network predicts a logarithm. */
static inline bool percl_has_deviance(percl_loss loss) {
    return percl_losses[loss].target_scale == PERCL_TARGETS_BY_MEAN;
}

/* The words of the options, the API and the files. Each list ends with NULL. */
extern const char *const percl_activation_names[];
extern const char *const percl_embedding_names[];
extern const char *const percl_loss_names[];
extern const char *const percl_measure_names[];
extern const char *const percl_optimizer_names[];
extern const char *const percl_schedule_names[];

/* Refuses a measure that such a model does not have. */
percl_status percl_check_measure(percl_measure measure, bool regression, percl_loss loss,
                                 percl_error *error);

/* The position of a word in such a list, or -1. */
int percl_name_index(const char *const *names, const char *word);

#endif
