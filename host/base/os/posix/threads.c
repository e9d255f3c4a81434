#include "base/os/threads.h"

#include <pthread.h>
#include <stdlib.h>

struct percl_thread {
    pthread_t handle;
    void (*run)(void *argument);
    void *argument;
};

static void *begin(void *thread) {
    const percl_thread *self = thread;
    self->run(self->argument);
    return NULL;
}

percl_thread *percl_thread_start(void (*run)(void *argument), void *argument) {
    percl_thread *thread = malloc(sizeof *thread);
    if (!thread) {
        return NULL;
    }
    thread->run = run;
    thread->argument = argument;
    if (pthread_create(&thread->handle, NULL, begin, thread) != 0) {
        free(thread);
        return NULL;
    }
    return thread;
}

void percl_thread_join(percl_thread *thread) {
    pthread_join(thread->handle, NULL);
    free(thread);
}
