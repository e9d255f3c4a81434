/* Reading a checkpoint of format 1, whose tensors are raw structs. Change nothing. */
#ifndef PERCL_FORMATS_CHECKPOINT1_H
#define PERCL_FORMATS_CHECKPOINT1_H

#include "train/checkpoint/checkpoint_values.h"

bool percl_checkpoint1_is_whole(const percl_safetensors *file);

/* These take a whole file, and do what their namesakes in checkpoint_file.h do. */
size_t percl_checkpoint1_models(const percl_safetensors *file);
percl_status percl_checkpoint1_read_array(const percl_safetensors *file,
                                          const percl_checkpoint_array *array, percl_error *error);
percl_status percl_checkpoint1_find_state(const percl_safetensors *file, const percl_plan *plan,
                                          percl_state_part part, percl_stored_state *state,
                                          percl_error *error);

#endif
