/* The auto preset. docs/training.md has its rules and the measurements behind them. */
#ifndef PERCL_TRAIN_PRESET_H
#define PERCL_TRAIN_PRESET_H

#include "train/recipe.h"

/* Sets `choices` to the preset's options, which always include "epochs". It is given the plain
 * preset's settings, whose algorithm, optimiser and loss are final. Checkpoints keep the choices,
 * so these rules may change between releases. */
percl_status percl_preset_auto(const percl_options *options, const percl_problem *problem,
                               const percl_settings *plain, percl_options *choices,
                               percl_error *error);

#endif
