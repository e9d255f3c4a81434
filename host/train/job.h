/* The part of the job's interface that is not public. */
#ifndef PERCL_TRAIN_JOB_H
#define PERCL_TRAIN_JOB_H

#include "train/prepare.h"

/* As percl_train, on rows that stay on the device. */
percl_status percl_train_device_rows(percl_device *device, const percl_device_rows *rows,
                                     const percl_options *options, percl_model **model,
                                     percl_error *error);

#endif
