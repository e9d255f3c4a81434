#include "base/arena.h"

struct percl_owned {
    void *object;
    void (*release)(void *object);
};

percl_status percl_arena_keep(percl_arena *arena, void *object, void (*release)(void *object),
                              percl_error *error) {
    if (!PERCL_RESERVE(arena->owned, arena->room, arena->count + 1)) {
        release(object);
        return PERCL_OUT_OF_MEMORY(error);
    }
    arena->owned[arena->count++] = (struct percl_owned){object, release};
    return PERCL_OK;
}

void *percl_arena_allocate(percl_arena *arena, size_t count, size_t size) {
    void *memory = percl_allocate(count, size);
    return memory && percl_arena_keep(arena, memory, free, NULL) == PERCL_OK ? memory : NULL;
}

percl_arena percl_arena_move(percl_arena *arena) {
    const percl_arena moved = *arena;
    *arena = (percl_arena){0};
    return moved;
}

void percl_arena_clear(percl_arena *arena) {
    /* The arena itself may lie in memory that it owns. */
    const percl_arena old = percl_arena_move(arena);
    for (size_t i = old.count; i-- > 0;) {
        old.owned[i].release(old.owned[i].object);
    }
    free(old.owned);
}
