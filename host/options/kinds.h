/* What the host knows of each activation, loss, optimiser and schedule. The rows of the tables are
 * in options/choices.h. */
#ifndef PERCL_OPTIONS_KINDS_H
#define PERCL_OPTIONS_KINDS_H

#include "options/settings.h"
#include "shared/kinds.h"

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
    bool classes, values, quantiles; /* the predictions that it applies to; labels are classes */
    bool higher_is_better;
} percl_measure_facts;

extern const percl_measure_facts percl_measures[PERCL_MEASURE_KINDS];
extern const percl_loss_facts percl_losses[PERCL_LOSS_KINDS];
extern const percl_optimizer_facts percl_optimizers[PERCL_OPTIMIZER_KINDS];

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
