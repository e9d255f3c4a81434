/* --mpi. The MPI library is loaded only on request, so that the command starts quickly and runs
 * where MPI is not installed. */
#ifndef PERCL_CLI_RANKS_H
#define PERCL_CLI_RANKS_H

#include "command.h"

/* Joins the ranks of mpirun, and gives this one its own device. */
percl_status percl_join_ranks(percl_invocation *call, percl_ranks **ranks);
/* Rank 0 prints the message of a failure, and all clear it. Takes NULL. */
void percl_leave_ranks(percl_invocation *call, percl_ranks *ranks, percl_status status);

#endif
