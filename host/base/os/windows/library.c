#include "base/os/library.h"

#include "base/os/windows/wide.h"

const char percl_conda_libraries[] = "\\Library\\bin\\";
const char percl_duckdb_library[] = "duckdb.dll";
const char percl_opencl_library[] = "OpenCL.dll";
const char percl_driver_advice[] = "install your GPU's driver, or Intel's CPU Runtime for OpenCL";

/* A library that the program has loaded already is used again. Any other is looked for beside the
 * program and in the system's folder, and never in the current one, where a download may lie. One
 * that is given by its full path also finds the libraries that it needs in its own folder. */
static percl_function find_in(const char *library, const char *name) {
    const bool full = library[0] == '\\' || (library[0] && library[1] == ':');
    const DWORD folders =
        LOAD_LIBRARY_SEARCH_DEFAULT_DIRS | (full ? LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR : 0);
    percl_wide wide;
    HMODULE module = percl_widen(library, &wide) ? LoadLibraryExW(wide.text, NULL, folders) : NULL;
    return module ? (percl_function)GetProcAddress(module, name) : NULL;
}

percl_function percl_find_opencl_function(const char *name) {
    return find_in(percl_opencl_library, name);
}

percl_function percl_load_function(const char *library, percl_symbols symbols, const char *name,
                                   percl_error *cause) {
    (void)symbols;
    const percl_function function = find_in(library, name);
    if (!function) {
        percl_spell_windows_error(GetLastError(), cause->message, sizeof cause->message);
    }
    return function;
}
