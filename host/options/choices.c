#include "options/choices.h"

#include "base/error.h"

#include <string.h>

#define FACTS_OF(constant, name, ...) [constant] = {__VA_ARGS__},
const percl_loss_facts percl_losses[] = {PERCL_LOSSES(FACTS_OF)};
const percl_optimizer_facts percl_optimizers[] = {PERCL_OPTIMIZERS(FACTS_OF)};
#define MEASURE_FACTS_OF(constant, name, field, ...) {__VA_ARGS__},
const percl_measure_facts percl_measures[] = {PERCL_MEASURES(MEASURE_FACTS_OF)};

#define NAME_OF(constant, name, ...) name,
const char *const percl_activation_names[] = {PERCL_ACTIVATIONS(NAME_OF) "step", NULL};
const char *const percl_embedding_names[] = {"none", PERCL_EMBEDDINGS(NAME_OF) NULL};
const char *const percl_loss_names[] = {PERCL_LOSSES(NAME_OF) NULL};
const char *const percl_measure_names[] = {PERCL_MEASURES(NAME_OF) NULL};
const char *const percl_optimizer_names[] = {PERCL_OPTIMIZERS(NAME_OF) NULL};
const char *const percl_schedule_names[] = {PERCL_SCHEDULES(NAME_OF) NULL};

/* A word's position is taken for its constant, so each constant needs a row, in order. */
#define ROW_OF(constant, ...) ROW_OF_##constant,
#define IN_ORDER(constant, ...) (int)ROW_OF_##constant == (int)(constant) &&
#define CHECK_ROWS(ROWS, kinds)                                                                    \
    enum { ROWS(ROW_OF) ROW_OF_##kinds };                                                          \
    _Static_assert(ROWS(IN_ORDER)(int) ROW_OF_##kinds == (int)(kinds),                             \
                   #ROWS " must follow its enum in shared/kinds.h")
CHECK_ROWS(PERCL_LOSSES, PERCL_LOSS_KINDS);
CHECK_ROWS(PERCL_OPTIMIZERS, PERCL_OPTIMIZER_KINDS);
CHECK_ROWS(PERCL_SCHEDULES, PERCL_SCHEDULE_KINDS);

percl_status percl_check_measure(percl_measure measure, bool regression, percl_loss loss,
                                 percl_error *error) {
    const percl_measure_facts *facts = &percl_measures[measure];
    if (regression ? facts->values || (facts->quantiles && loss == PERCL_PINBALL) ||
                         (facts->deviance && percl_has_deviance(loss))
                   : facts->classes) {
        return PERCL_OK;
    }
    return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "--rank-by %s needs %s; use another, such as %s",
                      percl_measure_names[measure],
                      facts->classes    ? "classes"
                      : facts->values   ? "a number to predict"
                      : facts->deviance ? "the poisson, tweedie or gamma loss"
                                        : "a model of --quantiles",
                      regression ? "mae" : "auc");
}

int percl_name_index(const char *const *names, const char *word) {
    for (int i = 0; word && names[i]; i++) {
        if (strcmp(names[i], word) == 0) {
            return i;
        }
    }
    return -1;
}
