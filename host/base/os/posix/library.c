#include "base/os/library.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

const char percl_conda_libraries[] = "/lib/";

#ifdef __APPLE__
const char percl_duckdb_library[] = "libduckdb.dylib";
const char percl_opencl_library[] = "/System/Library/Frameworks/OpenCL.framework/OpenCL";
const char percl_driver_advice[] = "run percl outside a virtual machine, where macOS has OpenCL";
#else
#if defined(PERCL_IN_WHEEL) && defined(__x86_64__)
#define CPU_DRIVER "one for the CPU with pip install \"percl[cpu]\""
#else
#define CPU_DRIVER "PoCL for the CPU (Debian: apt install pocl-opencl-icd)"
#endif
const char percl_duckdb_library[] = "libduckdb.so";
const char percl_opencl_library[] = "libOpenCL.so.1";
const char percl_driver_advice[] = "install your GPU's OpenCL driver, or " CPU_DRIVER;
#endif

/* A NULL library stands for the program and all that it was linked with or has preloaded. */
static percl_function find_in(const char *library, int mode, const char *name) {
    void *handle = dlopen(library, mode);
    void *symbol = handle ? dlsym(handle, name) : NULL;
    percl_function function = NULL;
    memcpy(&function, &symbol, sizeof function); /* ISO C has no cast between these */
    return function;
}

/* The program's own OpenCL comes first, as it would if percl were linked with the loader. It made
 * any queue that the program passes to percl, and it is how a simulator or a profiler steps in. */
percl_function percl_find_opencl_function(const char *name) {
    const percl_function own = find_in(NULL, RTLD_LAZY | RTLD_LOCAL, name);
    return own ? own : find_in(percl_opencl_library, RTLD_LAZY | RTLD_LOCAL, name);
}

percl_function percl_load_function(const char *library, percl_symbols symbols, const char *name,
                                   percl_error *cause) {
    const int scope = symbols == PERCL_SHARED_SYMBOLS ? RTLD_GLOBAL : RTLD_LOCAL;
    const percl_function function = find_in(library, RTLD_NOW | scope, name);
    if (!function) {
        snprintf(cause->message, sizeof cause->message, "%s", dlerror());
    }
    return function;
}
