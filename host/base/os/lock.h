/* Locks, for work that only one thread may do at a time. A thread that holds a lock must not take
 * it again. */
#ifndef PERCL_OS_LOCK_H
#define PERCL_OS_LOCK_H

typedef struct percl_lock percl_lock;

/* NULL if there is no memory. */
percl_lock *percl_lock_create(void);
void percl_lock_free(percl_lock *lock);
void percl_lock_take(percl_lock *lock);
void percl_lock_release(percl_lock *lock);

/* One lock for the whole process. */
void percl_process_lock(void);
void percl_process_unlock(void);

#endif
