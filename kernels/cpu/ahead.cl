/* Fetching memory before it is needed, a few cache lines at a time while a matmul runs. */
#ifndef CPU_AHEAD_CL
#define CPU_AHEAD_CL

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
} Ahead;

/* Spread over that many calls of `fetch_some`. */
INLINE Ahead ahead_of(global const float *const *spans, uint count, uint length, uint calls) {
    const uint lines = count * divide_up(length, LINE_FLOATS);
    const Ahead ahead = {spans, count, length, 0, count ? divide_up(lines, max(calls, 1U)) : 0};
    return ahead;
}

INLINE void fetch_some(Ahead *ahead, const bool writes) {
#pragma unroll 1
    for (long n = ahead->pace; n > 0 && ahead->count > 0; n--) {
        if (writes) {
            fetch_to_write(*ahead->spans + ahead->done);
        } else {
            fetch_early(*ahead->spans + ahead->done);
        }
        if ((ahead->done += LINE_FLOATS) >= ahead->length) {
            ahead->done = 0;
            ahead->spans++;
            ahead->count--;
        }
    }
}

#endif
