/* What eval and explain share: a model, evaluated on a file. */
#ifndef PERCL_CLI_JUDGED_H
#define PERCL_CLI_JUDGED_H

#include "command.h"

typedef struct {
    percl_model *model;
    percl_data *data;
    percl_evaluation *evaluation;
} percl_judged;

/* Loads both operands, and has `print` give the results. */
percl_status percl_judge_file(percl_invocation *call,
                              percl_status (*print)(percl_invocation *call,
                                                    const percl_judged *judged));

#endif
