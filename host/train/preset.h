/* A preset chooses the settings that the user left open. A checkpoint acts as the preset of the run
 * that it resumes, so the rules of the named presets may change between releases. */
#ifndef PERCL_TRAIN_PRESET_H
#define PERCL_TRAIN_PRESET_H

#include "options/request.h"
#include "train/facts.h"

typedef struct {
    /* Gets the defaults. Settings that are `fixed`, by the user or by the model to start from,
     * have their final values, and any change to them is undone. */
    percl_status (*choose)(const void *context, const percl_facts *facts,
                           const percl_setting_flags *fixed, percl_settings *settings,
                           percl_error *error);
    /* Adjusts one candidate's values, which start as the settings', to its hidden layers. Values
     * that the user gave then override them. May be NULL. */
    void (*adjust)(const void *context, const percl_settings *settings, size_t candidate,
                   const percl_hidden *hidden, percl_grid_point *point);
    const void *context;
    bool without_dates;
    bool first_release; /* weights enter only the loss, and no column has an origin */
} percl_preset;

/* docs/training.md has their rules and the measurements behind them. */
const percl_preset *percl_named_preset(percl_preset_name name);

#endif
