/* Refusing data that cannot be learned, and options that cannot apply. */
#ifndef PERCL_TRAIN_REFUSALS_H
#define PERCL_TRAIN_REFUSALS_H

#include "options/request.h"
#include "train/facts.h"

enum { PERCL_MAX_MODELS = 100000 };

percl_status percl_check_facts(const percl_facts *facts, percl_error *error);

/* `settings` are what the request came to. */
percl_status percl_check_request(const percl_training_request *request, const percl_facts *facts,
                                 const percl_settings *settings, percl_error *error);

#endif
