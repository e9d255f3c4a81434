#ifndef PERCL_OS_CLOCK_H
#define PERCL_OS_CLOCK_H

#include <time.h>

/* Seconds on a clock that never steps back. */
double percl_now(void);

/* Seconds since 1970 UTC. */
static inline double percl_calendar_time(void) {
    return (double)time(NULL);
}

#endif
