#ifndef PERCL_OS_PRINTF_H
#define PERCL_OS_PRINTF_H

#include <stdio.h>

/* To GCC on Windows, "printf" means Microsoft's old dialect, which lacks %zu. MinGW names the
 * dialect of the functions that it really calls. */
#ifdef __MINGW_PRINTF_FORMAT
#define PERCL_PRINTF_DIALECT __MINGW_PRINTF_FORMAT
#else
#define PERCL_PRINTF_DIALECT printf
#endif

/* Has the compiler check a function's format, which is its argument of that number. The first is
 * for a function that takes the values next, and the second for one that takes a va_list. */
#define PERCL_PRINTF(at) __attribute__((format(PERCL_PRINTF_DIALECT, at, (at) + 1)))
#define PERCL_VPRINTF(at) __attribute__((format(PERCL_PRINTF_DIALECT, at, 0)))

#endif
