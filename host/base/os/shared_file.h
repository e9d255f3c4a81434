/* A file that another library in this process opens by a path, and may read in any order. */
#ifndef PERCL_OS_SHARED_FILE_H
#define PERCL_OS_SHARED_FILE_H

#include "base/os/path.h"

#include <percl/status.h>

/* It starts zeroed, and needs closing even after a failure. */
typedef struct {
    percl_path path;
    bool temporary;  /* percl created it, and `handle` is open */
    bool named;      /* it is temporary, and must still be removed from its folder */
    intptr_t handle; /* a percl_handle */
} percl_shared_file;

/* Creates an empty file in the folder for temporary files. Where an open file needs no name, it
 * loses its name at once, so that not even a killed process leaves it behind. */
percl_status percl_shared_file_create(percl_shared_file *file, percl_error *error);
percl_status percl_shared_file_append(percl_shared_file *file, const void *bytes, size_t size,
                                      percl_error *error);
void percl_shared_file_close(percl_shared_file *file);

#endif
