/* NOLINTNEXTLINE(bugprone-reserved-identifier): madvise is not in POSIX */
#define _DEFAULT_SOURCE

#include "base/os/pages.h"

#include <stdint.h>

#ifdef __linux__
#include <linux/mman.h>
#include <sys/mman.h>
#endif

void percl_expect_random_reads(const void *values, size_t bytes) {
#ifdef MADV_COLLAPSE
    const size_t page = (size_t)2 << 20;
    const size_t lead = (page - (uintptr_t)values % page) % page;
    if (bytes >= lead + page) {
        madvise((char *)values + lead, (bytes - lead) / page * page, MADV_COLLAPSE);
    }
#else
    (void)values, (void)bytes;
#endif
}
