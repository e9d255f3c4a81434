/* Training on several processes through MPI. These two functions are in the optional library
 * percl_mpi; give their result to percl_job_set_ranks. */
#ifndef PERCL_MPI_H
#define PERCL_MPI_H

#include <percl/train.h>

/* Every process of MPI_COMM_WORLD calls both. They start and end MPI, unless the program has
 * started it. */
PERCL_API percl_status percl_mpi_open(percl_ranks **ranks, percl_error *error);
PERCL_API void percl_mpi_close(percl_ranks *ranks);

#endif
