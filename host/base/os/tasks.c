#include "base/error.h"
#include "base/os/cores.h"
#include "base/os/threads.h"
#include "base/sizes.h"

#include <stdatomic.h>

enum { MOST_THREADS = 64 };

typedef struct {
    percl_task_fn run;
    void *context;
    size_t count;
    atomic_size_t next;
} queue;

typedef struct {
    queue *tasks;
    percl_thread *thread; /* NULL for the caller's own */
    bool own;
    size_t task; /* the last that it took */
    percl_status status;
    percl_error error;
} worker;

static void work(void *argument) {
    worker *self = argument;
    queue *tasks = self->tasks;
    while (self->status == PERCL_OK &&
           (self->task = atomic_fetch_add(&tasks->next, 1)) < tasks->count) {
        self->status = tasks->run(tasks->context, self->task, self->own, &self->error);
    }
    if (self->status != PERCL_OK) {
        atomic_store(&tasks->next, tasks->count);
    }
}

percl_status percl_run_tasks(size_t count, size_t most_threads, percl_task_fn run, void *context,
                             percl_error *error) {
    const size_t wanted = percl_min(percl_min(count, most_threads), MOST_THREADS);
    const size_t threads = wanted > 1 ? percl_min(wanted, percl_usable_cores()) : 1;
    worker *workers = percl_allocate(threads, sizeof *workers);
    if (!workers) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    queue tasks = {run, context, .count = count};
    atomic_init(&tasks.next, 0);
    workers[0] = (worker){&tasks, .own = true};
    for (size_t t = 1; t < threads; t++) {
        workers[t].tasks = &tasks;
        workers[t].thread = percl_thread_start(work, &workers[t]);
    }
    work(workers);
    const worker *failed = NULL;
    for (const worker *at = workers; at < workers + threads; at++) {
        if (at->thread) {
            percl_thread_join(at->thread);
        }
        failed = at->status != PERCL_OK && (!failed || at->task < failed->task) ? at : failed;
    }
    const percl_status status =
        failed ? PERCL_FAIL(error, failed->status, "%s", failed->error.message) : PERCL_OK;
    free(workers);
    return status;
}
