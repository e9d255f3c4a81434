/* What the library asks of the system about its own process: forks, locks and memory pages. */
#ifndef PERCL_OS_PROCESS_H
#define PERCL_OS_PROCESS_H

#include <stdbool.h>
#include <stddef.h>

long percl_process_id(void);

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

/* Asks for huge pages under memory that the CPU will read in shuffled order, where each row would
 * otherwise miss the TLB. It is only a hint. */
void percl_expect_random_reads(const void *values, size_t bytes);

#endif
