/* Shared libraries that are loaded while the program runs. */
#ifndef PERCL_OS_LIBRARY_H
#define PERCL_OS_LIBRARY_H

#include <percl/status.h>

/* A function of any type, which the caller casts to the real one. */
typedef void (*percl_function)(void);

/* The name of the system's OpenCL loader, for messages. */
extern const char percl_opencl_library[];

/* How to get a driver on this system, as words for a message. */
extern const char percl_driver_advice[];

/* Finds a function of that loader, which stays loaded until the process exits. Returns NULL if the
 * system has no loader, or the loader lacks the function. */
percl_function percl_find_opencl_function(const char *name);

/* Whether libraries that are loaded later can use a library's symbols. Windows has no such choice.
 */
typedef enum { PERCL_OWN_SYMBOLS, PERCL_SHARED_SYMBOLS } percl_symbols;

/* Loads a library, which stays until the process exits, and finds a function in it. Returns NULL
 * after a failure, and then `cause` has the system's words. */
percl_function percl_load_function(const char *library, percl_symbols symbols, const char *name,
                                   percl_error *cause);

/* The file name of DuckDB's library, and the folder of libraries within a conda environment, which
 * has a slash at each end. */
extern const char percl_duckdb_library[], percl_conda_libraries[];

#endif
