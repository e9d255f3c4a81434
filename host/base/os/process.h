/* What the library asks of the system about its own process: its environment, forks, locks, the
 * locale and memory pages. */
#ifndef PERCL_OS_PROCESS_H
#define PERCL_OS_PROCESS_H

#include "base/os/path.h"

long percl_process_id(void);

/* Gives a variable of the environment, in UTF-8. False if it is not set, or is empty. The value is
 * left empty also if it is too long for a path. */
bool percl_environment(const char *name, percl_path *value);

/* A driver's threads do not survive a fork, so OpenCL works only in the process that started it. */
void percl_note_opencl_started(void);
bool percl_forked_from_opencl(void);

/* A mutex. A thread that holds it must not take it again. */
typedef struct percl_lock percl_lock;

/* NULL if there is no memory. */
percl_lock *percl_lock_create(void);
void percl_lock_free(percl_lock *lock);
void percl_lock_take(percl_lock *lock);
void percl_lock_release(percl_lock *lock);

/* One lock for the whole process. */
void percl_process_lock(void);
void percl_process_unlock(void);

/* What percl_locale_leave needs to put the locale back. */
typedef struct {
    void *previous;
    int mode;
} percl_locale;

/* Puts this thread in the C locale, around a library that follows the locale. */
percl_locale percl_locale_enter(void);
void percl_locale_leave(percl_locale locale);

/* Asks for huge pages under memory that the CPU will read in shuffled order, where each row would
 * otherwise miss the TLB. It is only a hint. */
void percl_expect_random_reads(const void *values, size_t bytes);

#endif
