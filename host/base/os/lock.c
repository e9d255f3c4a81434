#include "base/os/lock.h"

#include <pthread.h>
#include <stdlib.h>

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
