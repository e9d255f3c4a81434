/* A team is a few work-items, each on a core of its own, that take one model through many steps
 * within one launch. Waking a CPU's threads for each launch would cost as much as a small step.
 *
 * The work comes in rounds, and a round's tasks need all those of the rounds before. Each member
 * has the same number of tasks in a round, and takes them first, so that its data stays in its
 * cache. Then it takes any that the others have not begun.
 *
 * OpenCL does not promise that work-groups run at the same time, and nothing here needs them to. A
 * member waits only for tasks that others have begun, and leaves for good if that takes long.
 * Whoever finishes a round's last task does not wait, so one member always goes on. The results do
 * not depend on who takes a task. The host forms teams only on CPUs, whose caches are coherent. */
#ifndef CPU_TEAM_CL
#define CPU_TEAM_CL

#include "shared/common.cl"

/* Orders what a work-item has read and written with its next use of the board. */
INLINE void fence(void) {
    mem_fence(CLK_GLOBAL_MEM_FENCE);
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
    __atomic_thread_fence(__ATOMIC_ACQ_REL);
#endif
}

/* A team has 1 + size lines of the board. The first counts these, and each of the others the tasks
 * that were taken from one member. All are 0 between launches. */
enum { FINISHED, LEFT };

typedef struct {
    volatile global uint *sync_counters;
    uint member, size, max_spins;
    uint before, each; /* a member's tasks in the earlier rounds, and in this one */
    uint emptied;      /* members, from this one on, that have no task left; alone, tasks taken */
    uint task;
} Team;

INLINE volatile global uint *line_of(const Team *team, uint member) {
    return team->sync_counters + (1 + member) * COUNTER_STRIDE;
}

/* The numbers that `take_task` gives may go a little past `tasks`. */
INLINE void begin_round(Team *team, uint tasks) {
    team->before += team->each;
    team->each = divide_up(tasks, team->size);
    team->emptied = 0;
}

INLINE bool round_is_over(const Team *team) {
    return (int)(team->sync_counters[FINISHED] - (team->before + team->each) * team->size) >= 0;
}

INLINE bool take_task(Team *team) {
    if (team->size == 1) {
        team->task = team->emptied++;
        return team->task < team->each;
    }
    for (; team->emptied < team->size && !(team->emptied && round_is_over(team)); team->emptied++) {
        const uint owner = (team->member + team->emptied) % team->size;
        volatile global uint *taken = line_of(team, owner);
        for (uint seen = *taken; seen - team->before < team->each; seen = *taken) {
            if (atomic_cmpxchg(taken, seen, seen + 1) == seen) {
                team->task = owner * team->each + seen - team->before;
                return true;
            }
        }
    }
    return false;
}

INLINE void finish_task(Team *team) {
    if (team->size > 1) {
        fence();
        atomic_inc(team->sync_counters + FINISHED);
    }
}

/* Takes some tens of cycles, and where it can, leaves them to the core's other thread. */
INLINE void spin(const Team *team) {
#if defined(__clang__) && defined(__x86_64__)
    __builtin_ia32_pause();
#else
    atomic_add(line_of(team, team->member), 0);
#endif
}

/* False if the member has waited too long, and must leave. */
INLINE bool end_round(const Team *team) {
    for (uint spins = 0; team->size > 1 && !round_is_over(team); spins++) {
        if (spins == team->max_spins) {
            return false;
        }
        spin(team);
    }
    fence();
    return true;
}

/* The last to leave clears the board. */
INLINE void leave(const Team *team) {
    fence();
    if (team->size > 1 && atomic_inc(team->sync_counters + LEFT) == team->size - 1) {
        fence();
        team->sync_counters[FINISHED] = team->sync_counters[LEFT] = 0;
        for (uint member = 0; member < team->size; member++) {
            *line_of(team, member) = 0;
        }
    }
}

#endif
