/* Fetching memory before it is needed, a few cache lines at a time while a matmul runs. */
#ifndef CPU_PREFETCH_CL
#define CPU_PREFETCH_CL

#include "shared/common.cl"

/* OpenCL's own prefetch does nothing in PoCL. Only fetch_soon asks for the nearest cache: of a
 * burst of the other kind, Zen 5 fetches only a part. */
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define fetch_soon(address) __builtin_prefetch((const void *)(size_t)(address), 0, 3)
#define fetch_early(address) __builtin_prefetch((const void *)(size_t)(address), 0, 2)
#define fetch_to_write(address) __builtin_prefetch((const void *)(size_t)(address), 1, 2)
#else
#define fetch_early(address) prefetch((global const float *)(address), 1)
#define fetch_soon fetch_early
#define fetch_to_write fetch_early
#endif

enum { LINE_FLOATS = 16 };

/* What is left to fetch: `count` spans of `length` floats, the first from `done` on. */
typedef struct {
    global const float *const *spans;
    long count, length, done;
    long pace; /* lines at a time */
} Prefetch;

/* Spread over that many calls of `fetch_some`. */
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
