/* A team is a few work-items, each on a core of its own, that train one model for many steps within
 * one launch. They synchronise through counters in global memory. A launch for each step would be
 * simpler, but waking a CPU's threads costs as much as a small step does.
 *
 * The work comes in rounds of tasks, and a round may start only when the one before has finished.
 * Every member owns the same number of a round's tasks. It runs those first, so that it meets the
 * same data in each step and finds it in its cache. Then it steals any tasks that the others have
 * not begun.
 *
 * OpenCL does not promise that work-groups run at the same time, and this cannot deadlock if they
 * do not. A member waits only for tasks that others have already begun, and it leaves the team if
 * that takes too long. Whoever finishes a round's last task has nothing to wait for, so at least
 * one member always continues. The results do not depend on which member runs a task. The host
 * forms teams only on CPUs, whose caches are coherent.
 *
 * A long wait means that the system has stopped another member in the middle of a task. A team
 * reports such stalls, and the host then forms smaller ones; see host/backend/runtime/cores.h. */
#ifndef CPU_TEAM_CL
#define CPU_TEAM_CL

#include "shared/common.cl"

/* A memory fence. It keeps reads and writes of data from moving across a use of the counters. */
INLINE void fence(void) {
    mem_fence(CLK_GLOBAL_MEM_FENCE);
#if HAS_BUILTIN(__atomic_thread_fence) && (defined(__x86_64__) || defined(__aarch64__))
    __atomic_thread_fence(__ATOMIC_ACQ_REL);
#endif
}

/* A team's counters fill 1 + size cache lines, and all are 0 between launches. The first line has
 * these three: how many tasks have finished, how many members have left, and how long those were
 * stalled. Each other line belongs to a member, and counts how many of its tasks have been
 * claimed. */
enum { FINISHED, LEFT, STALLED };

typedef struct {
    volatile global uint *sync_counters;
    uint member, size, usual_spins;
    /* How many tasks each member owned in earlier rounds, and owns in this one. */
    uint before, each;
    /* How many members, counting on from this one, are known to have no unclaimed tasks. In a team
     * of one, it counts the tasks that were claimed instead. */
    uint emptied;
    uint task;
    uint stalled; /* in STALL_UNITs */
} Team;

INLINE volatile global uint *line_of(const Team *team, uint member) {
    return team->sync_counters + (1 + member) * COUNTER_STRIDE;
}

/* Starts a round. The tasks are rounded up to a multiple of the team's size, so the caller must
 * ignore any task numbered `tasks` or more. */
INLINE void begin_round(Team *team, uint tasks) {
    team->before += team->each;
    team->each = divide_up(tasks, team->size);
    team->emptied = 0;
}

INLINE bool round_is_over(const Team *team) {
    return (int)(team->sync_counters[FINISHED] - (team->before + team->each) * team->size) >= 0;
}

/* Claims a task, first from this member's own and then from the others', and puts its number in
 * team->task. It returns false when the round has none left. */
CONTROL bool claim_task(Team *team) {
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

/* The same, but a work-item that is alone just counts. */
INLINE bool take_task(Team *team) {
    if (team->size > 1) {
        return claim_task(team);
    }
    team->task = team->emptied++;
    return team->task < team->each;
}

INLINE void finish_task(Team *team) {
    if (team->size > 1) {
        fence();
        atomic_inc(team->sync_counters + FINISHED);
    }
}

/* One iteration of a spin-wait. The host tells time by counting these, but x86's pause takes from 3
 * to 160 cycles, depending on the processor. So a chain of multiplications makes a spin last at
 * least about 60. The pause yields them to the core's other hardware thread. */
INLINE void spin(volatile uint *chain) {
    uint x = *chain;
#pragma unroll
    for (uint i = 0; i < 14; i++) {
        x = x * x + 1;
    }
    *chain = x;
#if defined(__x86_64__) && HAS_BUILTIN(__builtin_ia32_pause)
    __builtin_ia32_pause();
#endif
}

/* Waits until all of the round's tasks have finished. It returns false if the member has waited too
 * long, and must leave the team. */
OUTLINE bool wait_for_team(Team *team) {
    const uint most = team->usual_spins + LONGEST_STALL;
    volatile uint chain = 0;
    uint spins = 0;
    for (; spins < most && !round_is_over(team); spins++) {
        spin(&chain);
    }
    team->stalled += sub_sat(spins, team->usual_spins) / STALL_UNIT;
    fence();
    return spins < most;
}

INLINE bool end_round(Team *team) {
    return team->size == 1 || wait_for_team(team);
}

/* Leaves the team. The last member to leave reports the stalls in the team's assignment, and resets
 * the counters for the next launch. */
INLINE void leave(const Team *team, global Assignment *assignment) {
    if (team->size == 1) {
        return;
    }
    volatile global uint *counters = team->sync_counters;
    atomic_add(counters + STALLED, team->stalled);
    fence();
    if (atomic_inc(counters + LEFT) == team->size - 1) {
        fence();
        assignment->stalled += counters[STALLED];
        counters[FINISHED] = counters[LEFT] = counters[STALLED] = 0;
        for (uint member = 0; member < team->size; member++) {
            *line_of(team, member) = 0;
        }
    }
}

#endif
