/* The rules of release 0.1.0 that its checkpoints, of format 1, depend on and do not record. Files
 * on users' disks were made by them: change nothing. */
#ifndef PERCL_TRAIN_FORMAT1_H
#define PERCL_TRAIN_FORMAT1_H

#include "train/candidates.h"

/* What the presets chose besides the file's notes; `automatic` is for the auto preset. */
void percl_format1_choose(const percl_setting_flags *fixed, percl_settings *settings,
                          bool automatic);

/* The auto preset's `adjust`. */
void percl_format1_adjust(const void *context, const percl_settings *settings, size_t candidate,
                          const percl_hidden *hidden, percl_grid_point *point);

/* The fingerprint. `encoding` is the one that the rows were encoded with. */
uint32_t percl_format1_data_sum(const percl_data *data);
uint32_t percl_format1_settings_sum(const percl_settings *settings, percl_encoding encoding,
                                    const percl_candidates *candidates);

#endif
