/* Running independent tasks on all the cores that the process may use. The threads last only for
 * the call, so it also works in a forked process. */
#ifndef PERCL_OS_THREADS_H
#define PERCL_OS_THREADS_H

#include <percl/status.h>
#include <stdbool.h>
#include <stddef.h>

/* `own_thread` is true on the thread that called percl_run_tasks. */
typedef percl_status (*percl_task_fn)(void *context, size_t task, bool own_thread,
                                      percl_error *error);

/* Runs the tasks 0 to count - 1, on at most `most_threads` threads. After a failure it starts no
 * more of them, and returns the failure of the earliest task. */
percl_status percl_run_tasks(size_t count, size_t most_threads, percl_task_fn run, void *context,
                             percl_error *error);

/* ---- Each system provides these two. ---- */

typedef struct percl_thread percl_thread;

/* NULL if the system gives no more threads. */
percl_thread *percl_thread_start(void (*run)(void *argument), void *argument);
/* Waits for the thread to end, and frees it. */
void percl_thread_join(percl_thread *thread);

#endif
