/* NOLINTNEXTLINE(bugprone-reserved-identifier): madvise is not in POSIX */
#define _DEFAULT_SOURCE

#include "base/os/process.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef __linux__
#include <linux/mman.h>
#include <sys/mman.h>
#endif

static atomic_long opencl_process;

long percl_process_id(void) {
    return getpid();
}

void percl_note_opencl_started(void) {
    long none = 0;
    atomic_compare_exchange_strong(&opencl_process, &none, percl_process_id());
}

bool percl_forked_from_opencl(void) {
    const long process = atomic_load(&opencl_process);
    return process != 0 && process != percl_process_id();
}

struct percl_lock {
    pthread_mutex_t mutex;
};

percl_lock *percl_lock_create(void) {
    percl_lock *lock = malloc(sizeof *lock);
    if (lock && pthread_mutex_init(&lock->mutex, NULL) != 0) {
        free(lock);
        return NULL;
    }
    return lock;
}

void percl_lock_free(percl_lock *lock) {
    if (lock) {
        pthread_mutex_destroy(&lock->mutex);
        free(lock);
    }
}

void percl_lock_take(percl_lock *lock) {
    pthread_mutex_lock(&lock->mutex);
}

void percl_lock_release(percl_lock *lock) {
    pthread_mutex_unlock(&lock->mutex);
}

static percl_lock process = {PTHREAD_MUTEX_INITIALIZER};

void percl_process_lock(void) {
    percl_lock_take(&process);
}

void percl_process_unlock(void) {
    percl_lock_release(&process);
}

void percl_expect_random_reads(const void *values, size_t bytes) {
#ifdef MADV_COLLAPSE
    const size_t page = (size_t)2 << 20;
    const size_t lead = (page - (uintptr_t)values % page) % page;
    if (bytes >= lead + page) {
        madvise((char *)values + lead, (bytes - lead) / page * page, MADV_COLLAPSE);
    }
#else
    (void)values, (void)bytes;
#endif
}
