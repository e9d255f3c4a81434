#include "data/readers/duckdb/functions.h"

#include "base/error.h"
#include "base/os/library.h"
#include "base/os/process.h"

#include <string.h>

/* No system looks for libraries in a conda environment, so percl does. */
static percl_path usual_library(void) {
    percl_path prefix;
    const bool active = percl_environment("CONDA_PREFIX", &prefix);
    const percl_path folder = percl_join_path(prefix.text, percl_conda_libraries);
    const percl_path path = percl_join_path(folder.text, percl_duckdb_library);
    return active && percl_is_regular_file(path.text) ? path
                                                      : percl_join_path(percl_duckdb_library, "");
}

/* After one failure it looks no further, so `cause` keeps the first. */
static percl_function find(const char *library, const char *name, percl_error *cause) {
    return cause->message[0] ? NULL : percl_load_function(library, PERCL_OWN_SYMBOLS, name, cause);
}

percl_status percl_load_duckdb(percl_duckdb_functions *functions, percl_error *cause) {
    percl_path library;
    const bool named = percl_environment("PERCL_DUCKDB", &library);
    if (!named) {
        library = usual_library();
    }
    percl_error failure = {""};
#define FIND(result, name, parameters)                                                             \
    functions->name = (__typeof__(functions->name))find(library.text, "duckdb_" #name, &failure);
    PERCL_DUCKDB_FUNCTIONS(FIND)
#undef FIND
    if (!failure.message[0]) {
        return PERCL_OK;
    }
    /* A process has one C++ library. An OpenCL driver or a Python package may have loaded the
     * system's, and conda's DuckDB needs a newer one. So the command reads its data before it opens
     * a device. */
    if (strstr(failure.message, "libstdc++")) {
        return PERCL_FAIL(cause, PERCL_ERROR_FILE,
                          "DuckDB, which reads it, needs a newer C++ library than this program has "
                          "loaded (%s); set LD_PRELOAD to the libstdc++.so.6 that came with DuckDB",
                          failure.message);
    }
    return PERCL_FAIL(cause, PERCL_ERROR_FILE,
                      "it needs DuckDB's library, 1.4 or later, which did not load%s (%s); install "
                      "it, as with \"conda install -c conda-forge libduckdb\", or set PERCL_DUCKDB "
                      "to the path of %s, or save the table as CSV",
                      named ? " from PERCL_DUCKDB" : "", failure.message, percl_duckdb_library);
}
