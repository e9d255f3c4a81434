/* Lets a test stand between the library and OpenCL. */
#ifndef PERCL_TESTS_OPENCL_HOOKS_H
#define PERCL_TESTS_OPENCL_HOOKS_H

#include "backend/runtime/opencl.h"

/* Begins the definition of a function that the library calls in place of OpenCL's `name`. The
 * original is then real_NAME. */
#define HOOK(name, type, parameters)                                                               \
    static __typeof__(name) hook_##name, *real_##name;                                             \
    __attribute__((constructor)) static void install_##name(void) {                                \
        if (percl_load_opencl(NULL) == PERCL_OK) {                                                 \
            real_##name = percl_cl.name;                                                           \
            percl_cl.name = hook_##name;                                                           \
        }                                                                                          \
    }                                                                                              \
    static type hook_##name parameters

#endif
