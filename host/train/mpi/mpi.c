/* A job's collectives, on MPI. */
#include <percl/mpi.h>

#include <limits.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    percl_ranks ranks;
    MPI_Comm world; /* a copy, so that the program's own messages never meet these */
    int started_here;
} session;

/* MPI counts in ints. */
static int next_piece(size_t left) {
    return left < INT_MAX ? (int)left : INT_MAX;
}

static int sum(void *context, float *values, size_t count) {
    const session *self = context;
    int code = MPI_SUCCESS;
    for (size_t done = 0; code == MPI_SUCCESS && done < count; done += INT_MAX) {
        code = MPI_Allreduce(MPI_IN_PLACE, values + done, next_piece(count - done), MPI_FLOAT,
                             MPI_SUM, self->world);
    }
    return code;
}

static int broadcast(void *context, void *bytes, size_t size, size_t root) {
    const session *self = context;
    int code = MPI_SUCCESS;
    for (size_t done = 0; code == MPI_SUCCESS && done < size; done += INT_MAX) {
        code = MPI_Bcast((char *)bytes + done, next_piece(size - done), MPI_BYTE, (int)root,
                         self->world);
    }
    return code;
}

static int join(session *self) {
    int started = 0;
    int provided = 0;
    MPI_Initialized(&started);
    /* OpenCL drivers run threads of their own, which never call MPI. */
    int code = started ? MPI_SUCCESS : MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    self->started_here = !started && code == MPI_SUCCESS;
    if (code == MPI_SUCCESS) {
        code = MPI_Comm_dup(MPI_COMM_WORLD, &self->world);
    }
    MPI_Comm machine = MPI_COMM_NULL;
    if (code == MPI_SUCCESS) {
        MPI_Comm_set_errhandler(self->world, MPI_ERRORS_RETURN);
        code = MPI_Comm_split_type(self->world, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    }
    if (code == MPI_SUCCESS) {
        int rank = 0;
        int count = 0;
        int local_rank = 0;
        MPI_Comm_rank(self->world, &rank);
        MPI_Comm_size(self->world, &count);
        MPI_Comm_rank(machine, &local_rank);
        MPI_Comm_free(&machine);
        self->ranks.rank = (size_t)rank;
        self->ranks.count = (size_t)count;
        self->ranks.local_rank = (size_t)local_rank;
    }
    return code;
}

static percl_status fail(percl_error *error, percl_status status, const char *message) {
    if (error) {
        snprintf(error->message, sizeof error->message, "%s", message);
    }
    return status;
}

percl_status percl_mpi_open(percl_ranks **ranks, percl_error *error) {
    if (!ranks) {
        return fail(error, PERCL_ERROR_ARGUMENT, "percl_mpi_open needs a place for the ranks");
    }
    *ranks = NULL;
    int ended = 0;
    MPI_Finalized(&ended);
    if (ended) {
        return fail(error, PERCL_ERROR_ARGUMENT, "MPI cannot start twice; keep the ranks open");
    }
    session *self = malloc(sizeof *self);
    if (!self) {
        return fail(error, PERCL_ERROR_MEMORY, "out of memory");
    }
    *self = (session){
        .ranks = {.size = sizeof self->ranks, .context = self, .sum = sum, .broadcast = broadcast},
        .world = MPI_COMM_NULL};
    if (join(self) != MPI_SUCCESS) {
        percl_mpi_close(&self->ranks);
        return fail(error, PERCL_ERROR_DEVICE, "MPI did not start; run the program with mpirun");
    }
    *ranks = &self->ranks;
    return PERCL_OK;
}

void percl_mpi_close(percl_ranks *ranks) {
    if (!ranks) {
        return;
    }
    session *self = ranks->context;
    if (self->world != MPI_COMM_NULL) {
        MPI_Comm_free(&self->world);
    }
    if (self->started_here) {
        MPI_Finalize();
    }
    free(self);
}
