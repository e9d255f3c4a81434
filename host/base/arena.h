/* An arena owns memory and objects that all end at the same time, and releases them together. Code
 * that keeps what it makes in an arena has nothing to clean up, so it can return at any failure. */
#ifndef PERCL_BASE_ARENA_H
#define PERCL_BASE_ARENA_H

#include "base/error.h"
#include "base/sizes.h"

/* A zeroed arena is empty. */
typedef struct {
    struct percl_owned *owned;
    size_t count, room;
} percl_arena;

/* The arena takes over the object. If it has no memory for that, it releases the object at once. */
percl_status percl_arena_keep(percl_arena *arena, void *object, void (*release)(void *object),
                              percl_error *error);

/* As percl_allocate, but the arena frees the memory. */
void *percl_arena_allocate(percl_arena *arena, size_t count, size_t size);

/* Hands all that the arena owns to another, which it returns, and leaves the arena empty. */
percl_arena percl_arena_move(percl_arena *arena);

/* Releases everything, the newest first, and leaves the arena empty. */
void percl_arena_clear(percl_arena *arena);

/* Points `array` at `count` zeroed items in the arena. Like PERCL_TRY, it returns a failure to the
 * caller. */
#define PERCL_TRY_ALLOCATE(arena, array, count, error)                                             \
    do {                                                                                           \
        (array) = percl_arena_allocate(arena, count, sizeof(__typeof__(*(array))));                \
        if (!(array)) {                                                                            \
            return PERCL_OUT_OF_MEMORY(error);                                                     \
        }                                                                                          \
    } while (0)

/* Marks a local variable whose address is passed to `clear` however its block is left. */
#define PERCL_CLEARED_BY(clear) __attribute__((cleanup(clear)))

/* Declares an arena that lasts until the end of its block. */
#define PERCL_SCRATCH(name) PERCL_CLEARED_BY(percl_arena_clear) percl_arena name = {0}

#endif
