#include "ranks.h"

#include "given.h"
#include "output.h"
#include "system.h"

#include <percl/mpi.h>
#include <string.h>

static percl_status (*open_ranks)(percl_ranks **ranks, percl_error *error);
static void (*close_ranks)(percl_ranks *ranks);

static percl_status load_library(percl_invocation *call) {
#ifdef PERCL_MPI_LIBRARY
    *(void **)&open_ranks = percl_load_symbol(PERCL_MPI_LIBRARY, "percl_mpi_open");
    if (open_ranks) {
        *(void **)&close_ranks = percl_load_symbol(PERCL_MPI_LIBRARY, "percl_mpi_close");
    }
    if (open_ranks && close_ranks) {
        return PERCL_OK;
    }
    return PERCL_REFUSE(call, PERCL_ERROR_FILE,
                        "--mpi cannot load its library: %s; install MPI (Debian: openmpi-bin)",
                        percl_load_failure());
#else
    return PERCL_REFUSE(call, PERCL_ERROR_FILE,
                        "this percl was built without MPI; install it (Debian: libopenmpi-dev) "
                        "and build again to use --mpi");
#endif
}

/* Ranks on one machine take turns among the devices of the best kind. Every step waits for the
 * slowest rank, so a lesser device would hold them all up. */
static percl_status choose_device(percl_invocation *call, size_t local_rank) {
    enum { MOST_DEVICES = 64 };
    const char *asked = percl_given(call, "device");
    percl_device_info info = {.size = sizeof info};
    size_t best[MOST_DEVICES], count = 0;
    int preference = 1;
    for (size_t d = 0; d < MOST_DEVICES && percl_device_describe(d, &info, NULL) == PERCL_OK; d++) {
        if (info.preference >= preference && (!asked || strcmp(info.type, asked) == 0)) {
            count = info.preference > preference ? 0 : count;
            preference = info.preference;
            best[count++] = d;
        }
    }
    return count == 0 ? PERCL_OK
                      : percl_options_set_number(call->options, "device",
                                                 (double)best[local_rank % count], &call->error);
}

percl_status percl_join_ranks(percl_invocation *call, percl_ranks **ranks) {
    percl_status status = load_library(call);
    if (status == PERCL_OK) {
        status = open_ranks(ranks, &call->error);
    }
    if (status != PERCL_OK) {
        return status;
    }
    call->quiet |= (*ranks)->rank != 0;
    if (strcmp(call->operands[0], "-") == 0) {
        return PERCL_USAGE(call, "under --mpi every rank reads the data, so name a file, not -");
    }
    return percl_ranks_agree(*ranks, choose_device(call, (*ranks)->local_rank), &call->error);
}

void percl_leave_ranks(percl_invocation *call, percl_ranks *ranks, percl_status status) {
    if (!ranks) {
        return;
    }
    /* Before closing: once one rank has exited with a failure, mpirun ends the others. */
    if (ranks->rank == 0 && status != PERCL_OK && call->error.message[0]) {
        percl_warn("%s", call->error.message);
    }
    call->error.message[0] = '\0';
    close_ranks(ranks);
}
