/* The checksums in a checkpoint of format 1. Files on users' disks hold them: change nothing. */
#ifndef PERCL_TRAIN_FINGERPRINT1_H
#define PERCL_TRAIN_FINGERPRINT1_H

#include "train/recipe.h"

uint32_t percl_fingerprint1_data(const percl_data *data);

/* Starts the settings' checksum. `encoding` is the one that the rows were encoded with. */
uint32_t percl_fingerprint1_shared(const percl_settings *settings, percl_encoding encoding);
/* Continues it with the next candidate. */
uint32_t percl_fingerprint1_candidate(uint32_t sum, const percl_settings *settings,
                                      const percl_recipe *recipe);

#endif
