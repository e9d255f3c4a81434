/* The file in which a user's tunings are kept, one for each device, driver and kernel family. */
#ifndef PERCL_ENGINES_TUNING_FILE_H
#define PERCL_ENGINES_TUNING_FILE_H

#include "backend/engines/tuning.h"
#include "base/os/file.h"

/* Empty if the environment names no place for it. */
percl_path percl_find_tuning_file(void);

/* Gives the device its stored tuning, if it has one. Only the first call reads the file. It fails
 * only for lack of memory: a file that is of no use counts as none. */
percl_status percl_load_tuning(percl_device *device, percl_error *error);

/* Makes the file's folder, and tells whether the file can be written. */
percl_status percl_prepare_tuning_file(percl_error *error);

/* Replaces the device's entry, and its tuning from now on. A speed of NaN is not stored. */
percl_status percl_store_tuning(percl_device *device, const percl_tuning *tuning,
                                percl_error *error);

#endif
