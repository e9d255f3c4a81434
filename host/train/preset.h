/* The auto preset. docs/training.md has its rules and the measurements behind them. */
#ifndef PERCL_TRAIN_PRESET_H
#define PERCL_TRAIN_PRESET_H

#include "train/recipe.h"

/* Changes the plain preset's settings, whose algorithm, optimiser and loss are already final. The
 * user's other options are applied afterwards. */
void percl_preset_auto(const percl_options *options, const percl_problem *problem,
                       percl_settings *settings);

/* Takes the preset's regularisers off a network that is too small to need them. */
void percl_preset_relax(percl_recipe *recipe);

#endif
