/* The layered engine, in which the whole device works on each step. A step is a list of launches.
 * The list is made once for a call of the engine, and then queued for each pass with that pass's
 * constants. The host waits only at the end of the call.
 *
 * The assignments run in waves. A wave is the assignments that run at the same time: every launch
 * covers all of them, and each has its own part of the workspace. */
#ifndef PERCL_ENGINES_LAYERED_H
#define PERCL_ENGINES_LAYERED_H

#include "backend/engines/variant.h"

typedef struct {
    const percl_kernel_set *set;
    size_t kernel;
    size_t local_floats;
    Dispatch dispatch; /* says how many work-groups each assignment gets */
} percl_listed_launch;

/* An operation needs one launch forward and one backward. It needs two of each if it is a product
 * in only some of a wave's models. The step as a whole needs a few more. */
enum { PERCL_MOST_LAUNCHES = 4 * PERCL_MAX_OPERATIONS + 4 };

/* A wave, and what is asked of it. */
struct percl_wave {
    const Assignment *assignments;
    size_t count;
    size_t rows; /* the most rows in any of its passes */
    percl_request request;
};

/* The runner of a layered variant. */
struct percl_layered {
    percl_runner base;
    size_t pass_rows;
    size_t wave_size; /* the most assignments in a wave */
    percl_listed_launch launches[PERCL_MOST_LAUNCHES];
    size_t launch_count;
    struct percl_row_stream *stream; /* NULL if the rows stay on the device */
    size_t largest_team;             /* cpu: in the latest call */

    /* Only the wide variant uses these. */
    percl_kernel_set matmuls[PERCL_TILES];
    bool tiles_chosen; /* `base.tiles` is final */
};

/* Appends a launch to the list, unless it has no tasks. */
void percl_list_launch(percl_layered *self, percl_listed_launch launch);

/* The functions of percl_variant that the layered variants share. `place` chooses the rows of a
 * pass and the size of a wave, and lays out the workspace. */
void percl_layered_place(percl_runner *runner, size_t room);
percl_status percl_layered_build(percl_runner *runner, percl_error *error);
percl_status percl_layered_run(percl_runner *runner, percl_request request, Assignment *assignments,
                               size_t count, percl_error *error);
void percl_layered_close(percl_runner *runner);

/* Queues one pass for the entry of the assignments' buffer that has its model's number, and does
 * not wait. The pass must have at most `pass_rows` rows. */
percl_status percl_layered_queue(percl_runner *runner, Pass pass, percl_error *error);

/* How many of its model's operations an assignment of the wave runs. */
size_t percl_wave_operations(const percl_store *store, const percl_wave *wave, size_t assignment);

#endif
