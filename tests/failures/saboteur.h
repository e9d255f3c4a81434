/* Makes one allocation or OpenCL call fail, and counts what the library holds. */
#ifndef PERCL_TESTS_FAILURES_SABOTEUR_H
#define PERCL_TESTS_FAILURES_SABOTEUR_H

#include <stddef.h>

/* Fails the nth call from now, counted from 1; 0 fails none. */
void fail_call(size_t n);
/* The call that was made to fail, or NULL if there have not been that many. */
const char *failed_call(void);
/* Blocks of memory and OpenCL objects that are not released. */
long outstanding(void);

#endif
