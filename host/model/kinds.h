/* What the host knows of each activation, loss, optimiser and schedule. */
#ifndef PERCL_MODEL_KINDS_H
#define PERCL_MODEL_KINDS_H

#include "shared/kinds.h"

#include <stddef.h>

/* The words of the options, the API and the files. Each list ends with NULL. */
extern const char *const percl_activation_names[];
extern const char *const percl_loss_names[];
extern const char *const percl_optimizer_names[];
extern const char *const percl_schedule_names[];

/* The position of a word in such a list, or -1. */
int percl_name_index(const char *const *names, const char *word);

#endif
