/* One lock for the whole process, for work that only one thread may do at a time. */
#ifndef PERCL_OS_LOCK_H
#define PERCL_OS_LOCK_H

/* A thread that holds the lock must not take it again. */
void percl_process_lock(void);
void percl_process_unlock(void);

#endif
