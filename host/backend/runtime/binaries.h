/* Built programs, kept between processes in the user's cache folder for drivers that keep none.
 * Nothing here fails: a binary that cannot be kept, found or trusted is built again. */
#ifndef PERCL_RUNTIME_BINARIES_H
#define PERCL_RUNTIME_BINARIES_H

#include "backend/runtime/runtime.h"

/* Whether the platform of this name should have its programs kept. */
bool percl_lacks_cache(const char *platform);

/* The built program, which the caller releases; or NULL. */
cl_program percl_binary_load(const percl_device *device, const char *source, const char *options);

void percl_binary_store(const percl_device *device, const char *source, const char *options,
                        cl_program program);

#endif
