/* Prefetching. While a matmul runs, it fetches the memory that will be needed next into the cache,
 * a few lines at a time. */
#ifndef CPU_PREFETCH_CL
#define CPU_PREFETCH_CL

#include "shared/common.cl"

/* OpenCL's own prefetch does nothing in PoCL, so these use Clang's. fetch_soon fetches into the L1
 * cache, and the others into L2. Use fetch_soon for a burst of many lines, because Zen 5 drops part
 * of a burst of the other kind. */
#if HAS_BUILTIN(__builtin_prefetch) && (defined(__x86_64__) || defined(__aarch64__))
#define fetch_soon(address) __builtin_prefetch((const void *)(size_t)(address), 0, 3)
#define fetch_early(address) __builtin_prefetch((const void *)(size_t)(address), 0, 2)
#define fetch_to_write(address) __builtin_prefetch((const void *)(size_t)(address), 1, 2)
#else
#define fetch_early(address) prefetch((global const float *)(address), 1)
#define fetch_soon fetch_early
#define fetch_to_write fetch_early
#endif

enum { LINE_FLOATS = 16 };

/* What is left to prefetch: `count` arrays of `length` floats each. The first `done` floats of the
 * first array have been fetched. */
typedef struct {
    global const float *const *spans;
    long count, length, done;
    long pace; /* cache lines for each call of prefetch_some */
} Prefetch;

/* Plans a prefetch that is spread evenly over `calls` calls of prefetch_some. */
INLINE Prefetch prefetch_of(global const float *const *spans, uint count, uint length, uint calls) {
    const uint lines = count * divide_up(length, LINE_FLOATS);
    const Prefetch upcoming = {spans, count, length, 0,
                               count ? divide_up(lines, max(calls, 1U)) : 0};
    return upcoming;
}

INLINE void prefetch_some(Prefetch *upcoming, const bool writes) {
#pragma unroll 1
    for (long n = upcoming->pace; n > 0 && upcoming->count > 0; n--) {
        if (writes) {
            fetch_to_write(*upcoming->spans + upcoming->done);
        } else {
            fetch_early(*upcoming->spans + upcoming->done);
        }
        if ((upcoming->done += LINE_FLOATS) >= upcoming->length) {
            upcoming->done = 0;
            upcoming->spans++;
            upcoming->count--;
        }
    }
}

#endif
