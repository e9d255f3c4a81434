/* What the layered engine's forms share. The host queues each step's launches, and waits only at
 * the end of a call. The jobs go in waves: each launch covers all the jobs of a wave, and each of
 * those has its own part of the workspace. */
#ifndef PERCL_ENGINES_LAYERED_LAYERED_H
#define PERCL_ENGINES_LAYERED_LAYERED_H

#include "backend/engines/form.h"
#include "backend/engines/layered/feed.h"

/* What a list of launches must cover. */
typedef struct {
    const Job *jobs;
    size_t count;
    size_t rows; /* the most that a pass has */
    percl_request request;
} percl_wave;

typedef struct percl_layered percl_layered;
typedef void (*percl_list_fn)(percl_layered *self, const percl_wave *wave);

/* The first member of each layered form's own state. */
struct percl_layered {
    percl_runner base;
    percl_list_fn list; /* adds to `launches` */
    size_t pass_rows;
    size_t wave_size; /* the most jobs */
    size_t job_size;  /* floats of workspace for each */
    percl_launches launches;
    percl_feed *feed;
};

/* Chooses the rows of a pass and the size of a wave, and lays out the workspace. */
void percl_layered_place(percl_layered *self, size_t room, percl_list_fn list);

/* The functions of percl_form. A form's own `build` ends by calling the first. */
percl_status percl_layered_build(percl_runner *runner, percl_error *error);
percl_status percl_layered_run(percl_runner *runner, percl_request request, Job *jobs, size_t count,
                               percl_error *error);
void percl_layered_close(percl_runner *runner);

/* Queues one pass of the first job in the jobs' buffer, and does not wait. Its rows must fit. */
percl_status percl_layered_queue(percl_runner *runner, Pass pass, percl_error *error);

/* How many of its model's layers a job of the wave goes through. */
size_t percl_wave_operations(const percl_store *store, const percl_wave *wave, size_t job);

/* Adds the gpu family's last launch, which is that kernel of the runner's; kernels/gpu/update.cl.
 */
void percl_list_gpu_update(percl_layered *self, const percl_wave *wave, size_t kernel);

#endif
