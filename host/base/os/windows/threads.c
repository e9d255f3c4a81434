#include "base/os/threads.h"

#include "base/os/windows/wide.h"

#include <stdlib.h>

struct percl_thread {
    HANDLE handle;
    void (*run)(void *argument);
    void *argument;
};

static DWORD WINAPI begin(void *thread) {
    const percl_thread *self = thread;
    self->run(self->argument);
    return 0;
}

percl_thread *percl_thread_start(void (*run)(void *argument), void *argument) {
    percl_thread *thread = malloc(sizeof *thread);
    if (!thread) {
        return NULL;
    }
    thread->run = run;
    thread->argument = argument;
    thread->handle = CreateThread(NULL, 0, begin, thread, 0, NULL);
    if (!thread->handle) {
        free(thread);
        return NULL;
    }
    return thread;
}

void percl_thread_join(percl_thread *thread) {
    WaitForSingleObject(thread->handle, INFINITE);
    CloseHandle(thread->handle);
    free(thread);
}
