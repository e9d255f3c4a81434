/* Telling a process from the one that it was forked from. */
#ifndef PERCL_OS_PROCESS_H
#define PERCL_OS_PROCESS_H

#include <stdbool.h>

long percl_process_id(void);

/* A driver's threads do not survive a fork, so OpenCL works only in the process that started it. */
void percl_note_opencl_started(void);
bool percl_forked_from_opencl(void);

#endif
