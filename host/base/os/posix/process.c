/* NOLINTNEXTLINE(bugprone-reserved-identifier): madvise is not in POSIX */
#define _DEFAULT_SOURCE

#include "base/os/process.h"

#include "base/os/clock.h"

#include <locale.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#ifdef __linux__
#include <linux/mman.h>
#include <sys/mman.h>
#elif defined __APPLE__
#include <xlocale.h>
#endif

double percl_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

long percl_process_id(void) {
    return getpid();
}

bool percl_environment(const char *name, percl_path *value) {
    const char *text = getenv(name);
    *value = percl_join_path(text ? text : "", "");
    return text && *text;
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

percl_locale percl_locale_enter(void) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    return (percl_locale){.previous = plain ? uselocale(plain) : (locale_t)0};
}

void percl_locale_leave(percl_locale locale) {
    if (locale.previous) {
        freelocale(uselocale(locale.previous));
    }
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
