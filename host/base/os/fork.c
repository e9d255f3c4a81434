#include "base/os/process.h"

#include <stdatomic.h>

static atomic_long opencl_process;

void percl_note_opencl_started(void) {
    long none = 0;
    atomic_compare_exchange_strong(&opencl_process, &none, percl_process_id());
}

bool percl_forked_from_opencl(void) {
    const long process = atomic_load(&opencl_process);
    return process != 0 && process != percl_process_id();
}
