/* Status codes, error messages, memory and the library's version. */
#ifndef PERCL_STATUS_H
#define PERCL_STATUS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define PERCL_LINKAGE extern "C"
#else
#define PERCL_LINKAGE extern
#endif

/* On Windows, only percl's own build marks its functions. A program needs no mark to call one, so
 * these headers serve the DLL and the static library alike. */
#if defined _WIN32 && defined PERCL_EXPORTS
#define PERCL_API PERCL_LINKAGE __declspec(dllexport)
#elif defined __GNUC__ && !defined _WIN32
#define PERCL_API PERCL_LINKAGE __attribute__((visibility("default")))
#else
#define PERCL_API PERCL_LINKAGE
#endif

typedef enum percl_status {
    PERCL_OK = 0,
    PERCL_ERROR_ARGUMENT = 1,   /* a wrong argument, option or combination of options */
    PERCL_ERROR_MEMORY = 2,     /* the host or the device is out of memory */
    PERCL_ERROR_FILE = 3,       /* a file cannot be opened, read or written */
    PERCL_ERROR_DATA = 4,       /* data or a model is malformed, or they do not go together */
    PERCL_ERROR_DEVICE = 5,     /* no such device, or its driver failed */
    PERCL_ERROR_DIVERGED = 6,   /* the loss or a weight stopped being finite */
    PERCL_ERROR_INTERRUPTED = 7 /* the progress callback asked to stop */
} percl_status;

/* A failed call writes its cause here; a successful one leaves it alone. */
typedef struct percl_error {
    char message[2048];
} percl_error;

/* Releases bytes or a text that percl gave to the caller. It is free(), but from percl's own copy
 * of the C library, which on Windows need not be the program's. */
PERCL_API void percl_free(void *memory);

/* "MAJOR.MINOR.PATCH" of the library in use. */
PERCL_API const char *percl_version(void);

#endif
