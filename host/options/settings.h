/* The settings of training, as typed values. One list makes the struct and the table that
 * describes it, so parsing, checkpoints and fingerprints cannot leave a setting out. */
#ifndef PERCL_OPTIONS_SETTINGS_H
#define PERCL_OPTIONS_SETTINGS_H

#include "options/syntax.h"

#include <stdbool.h>

/* These follow the order of their option's words in table.c. */
typedef enum {
    PERCL_PRESET_AUTO,
    PERCL_PRESET_PLAIN,
    PERCL_PRESET_FAST,
    PERCL_PRESET_FUNCTION,
    PERCL_PRESET_BEST
} percl_preset_name;
typedef enum {
    PERCL_SCALE_NONE,
    PERCL_SCALE_STANDARD,
    PERCL_SCALE_ROBUST,
    PERCL_SCALE_RANK,
    PERCL_SCALE_UNIT,     /* the training range becomes [0, 1] */
    PERCL_SCALE_SYMMETRIC /* and here [-1, 1] */
} percl_scale;

/* Whether it goes by quartiles, and ends in the smooth clip. */
static inline bool percl_is_robust(percl_scale scale) {
    return scale == PERCL_SCALE_ROBUST || scale == PERCL_SCALE_RANK;
}

/* A row has a type, a field and a name. The option of that name, in table.c, gives the
 * setting its meaning and its default. A number or a bool needs no option if only presets set it;
 * its default is then 0, which must mean what percl did before the setting existed. */
#define PERCL_SETTINGS(ROW)                                                                        \
    ROW(percl_hidden, hidden, "hidden")                                                            \
    ROW(percl_activation, activation, "activation")                                                \
    ROW(percl_embedding, embedding, "embedding")                                                   \
    PERCL_EMBEDDING_SETTINGS(ROW)                                                                  \
    ROW(percl_loss, loss, "loss")                                                                  \
    ROW(percl_quantiles, quantiles, "quantiles")                                                   \
    ROW(double, tweedie_power, "tweedie-power")                                                    \
    ROW(percl_activation, output_activation, "output-activation")                                  \
    ROW(percl_scale, scale, "scale")                                                               \
    ROW(uint64_t, bins, "bins")                                                                    \
    ROW(percl_algorithm, algorithm, "algorithm")                                                   \
    ROW(percl_optimizer, optimizer, "optimizer")                                                   \
    ROW(percl_schedule, schedule, "schedule")                                                      \
    ROW(double, momentum, "momentum")                                                              \
    ROW(double, beta1, "beta1")                                                                    \
    ROW(double, beta2, "beta2")                                                                    \
    ROW(double, epsilon, "epsilon")                                                                \
    ROW(uint64_t, epochs, "epochs")                                                                \
    ROW(uint64_t, batch, "batch") /* "full" is UINT64_MAX */                                       \
    ROW(uint64_t, seed, "seed")                                                                    \
    PERCL_SWEPT_SETTINGS(ROW)                                                                      \
    ROW(double, label_smoothing, "label-smoothing")                                                \
    ROW(double, validation, "validation")                                                          \
    ROW(uint64_t, patience, "patience") /* 0 for none */                                           \
    ROW(double, tolerance, "tolerance")                                                            \
    ROW(uint64_t, folds, "folds") /* 0 for none */                                                 \
    ROW(uint64_t, ensemble, "ensemble")                                                            \
    ROW(bool, nesterov, "nesterov")                                                                \
    ROW(bool, no_shuffle, "no-shuffle")                                                            \
    PERCL_NETWORK_SWITCHES(ROW)                                                                    \
    PERCL_PRESET_SETTINGS(ROW)

/* Each of these applies to one embedding, whose word its name starts with. */
#define PERCL_EMBEDDING_SETTINGS(ROW)                                                              \
    ROW(uint64_t, grid_levels, "grid-levels")                                                      \
    ROW(uint64_t, grid_size, "grid-size")                                                          \
    ROW(uint64_t, grid_resolution, "grid-resolution")                                              \
    ROW(uint64_t, fourier_features, "fourier-features")                                            \
    ROW(double, fourier_scale, "fourier-scale")

/* These have no option. */
#define PERCL_PRESET_SETTINGS(ROW)                                                                 \
    ROW(bool, bagging, "bagging") /* each member holds out validation rows of its own */           \
    ROW(bool, growing_patience, "growing-patience") /* by the number of the best epoch */          \
    ROW(bool, scaled_targets, "scaled-targets")     /* even if the features are not */             \
    ROW(bool, fitted_start, "fitted-start")         /* see train/init.c, */                        \
    ROW(bool, even_rates, "even-rates")             /* backend/graph/architecture.h */             \
    ROW(double, warmup, "warmup")                   /* and backend/graph/plan.h */                 \
    ROW(bool, fading, "fading")                                                                    \
    ROW(bool, blurred, "blurred")           /* see percl_encoding */                               \
    ROW(bool, extends_init, "extends-init") /* to the categories and ranges of the new rows */     \
    ROW(bool, trend, "trend")               /* see train/trend.h */                                \
    ROW(bool, blends, "blends")     /* variations of the recipe also train, and are weighted */    \
    ROW(bool, searches, "searches") /* and new ones are drawn until the time is up */

/* Each candidate of a sweep has its own value of these, and its own layers and seed. */
#define PERCL_SWEPT_SETTINGS(ROW)                                                                  \
    ROW(double, lr, "lr")                                                                          \
    ROW(double, l2, "l2")                                                                          \
    ROW(double, l1, "l1")                                                                          \
    ROW(double, weight_elimination, "weight-elimination")                                          \
    ROW(double, weight_decay, "weight-decay")                                                      \
    ROW(double, dropout, "dropout")

#define PERCL_FLAG_OF(type, field, name) bool field;

typedef struct {
    PERCL_SETTINGS(PERCL_FIELD_OF)
} percl_settings;

/* A set of settings. `at` has the same flags in the list's order. */
typedef union {
    struct {
        PERCL_SETTINGS(PERCL_FLAG_OF)
    };
    bool at[sizeof(struct {PERCL_SETTINGS(PERCL_FLAG_OF)})];
} percl_setting_flags;

enum { PERCL_SETTING_COUNT = sizeof(percl_setting_flags) };

/* These functions take a setting by its position in the list. */
const char *percl_setting_name(size_t setting);

/* Checks the text as the setting's option does. */
percl_status percl_setting_parse(size_t setting, const char *text, percl_settings *settings,
                                 percl_error *error);

/* Writes a text that parses back to exactly the same value. Returns false, and leaves the text
 * unusable, for a setting that has its default. */
enum { PERCL_SETTING_TEXT = PERCL_MAX_LAYERS * 10 };
bool percl_setting_spell(size_t setting, const percl_settings *settings,
                         char text[PERCL_SETTING_TEXT]);

/* The options' defaults; 0 where there is none. */
percl_settings percl_default_settings(void);

void percl_settings_copy(const percl_settings *from, const percl_setting_flags *which,
                         percl_settings *to);

#endif
