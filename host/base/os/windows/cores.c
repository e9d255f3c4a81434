#include "base/os/cores.h"

#include "base/os/windows/wide.h"

/* An affinity mask covers one group of up to 64 cores. A process may use the other groups too, so
 * only a mask that leaves out some of its group's cores is a limit. */
size_t percl_usable_cores(void) {
    DWORD_PTR own = 0, all = 0;
    const bool limited = GetProcessAffinityMask(GetCurrentProcess(), &own, &all) && own != all;
    return limited && own ? (size_t)__builtin_popcountll(own) : SIZE_MAX;
}
