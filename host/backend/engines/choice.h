/* Choosing each model's form from its shape, the batch, the other models and the device. */
#ifndef PERCL_ENGINES_CHOICE_H
#define PERCL_ENGINES_CHOICE_H

#include "backend/engines/form.h"

/* Fills forms[model]. It follows the setup's form, and then the device's option "engine". */
percl_status percl_choose_forms(const percl_store *store, const percl_setup *setup,
                                const percl_form **forms, percl_error *error);

#endif
