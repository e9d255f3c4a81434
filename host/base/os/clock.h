#ifndef PERCL_OS_CLOCK_H
#define PERCL_OS_CLOCK_H

#include <time.h>

/* Seconds on a clock that never steps back. */
static inline double percl_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* Seconds since 1970 UTC. */
static inline double percl_calendar_time(void) {
    return (double)time(NULL);
}

#endif
