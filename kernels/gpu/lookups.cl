/* The update of the embedding's table on a GPU; shared/table.cl explains tables.
 *
 * Each entry belongs to an owner, which is LOOKUP_VALUES work-items, one for each value. A
 * work-group has OWNERS of them. The group reads the rows' selections together, a chunk at a time,
 * and sets a bit for each in its owner's mask. An owner then visits only its own selections. It
 * takes them in order, so its sums do not depend on the order in which the bits were set. */
#ifndef GPU_LOOKUPS_CL
#define GPU_LOOKUPS_CL

#include "gpu/task.cl"
#include "shared/table.cl"

enum { OWNERS = 16, CHUNK = 512, MASK_WORDS = CHUNK / 32 };

/* It fits in the least local memory that gpu/update.cl has. */
typedef struct {
    uint masks[OWNERS * MASK_WORDS];
    uint entries[CHUNK];
} Chunk;

/* A pass's selections are numbered row by row. This gives the row of selection `nth` as x, and its
 * look-up as y. */
INLINE uint2 nth_selection(global const Operation *op, uint nth) {
    const uint row = nth / op->lookups;
    return (uint2)(row, left_over(nth, op->lookups, row));
}

INLINE void mark_owners(const Context *c, global const Operation *op, uint group, uint first,
                        uint count, local Chunk *chunk) {
    for (uint i = ITEM; i < count; i += GROUP) {
        const uint2 from = nth_selection(op, first + i);
        const uint entry = chunk->entries[i] = looked_up(c, op, from.x, from.y).entry;
        if (entry / OWNERS % LOOKUP_GROUPS == group) {
            atomic_or(chunk->masks + entry % OWNERS * MASK_WORDS + i / 32, 1U << i % 32);
        }
    }
}

/* One word of the mask of a share's owner. */
INLINE uint mask_word(local const Chunk *chunk, Share share, uint word) {
    return chunk->masks[share.first % OWNERS * MASK_WORDS + word];
}

/* The index in the chunk that the lowest of a mask word's remaining bits stands for. */
INLINE uint lowest_marked(uint word, uint bits) {
    return 32 * word + 31 - clz(bits & -bits);
}

/* Adds the deltas of an owner's selections to the gradient. A common category gives long runs of
 * one entry, so a run is summed in a register. The chunk starts at the selection `first`. */
INLINE void sum_selections(const Context *c, global const Operation *op, Share share, uint first,
                           local const Chunk *chunk) {
    uint held = UINT_MAX;
    float sum = 0;
    for (uint word = 0; word < MASK_WORDS; word++) {
        for (uint bits = mask_word(chunk, share, word); bits; bits &= bits - 1) {
            const uint i = lowest_marked(word, bits), entry = chunk->entries[i];
            const uint2 from = nth_selection(op, first + i);
            global float *gradient = c->gradient + entry_at(op, entry) + share.value;
            sum = entry == held ? sum : *gradient;
            sum += *in_work(c, op->work.deltas, from.x, lookup_output(op, from.y) + share.value);
            *gradient = sum;
            held = entry;
        }
    }
}

/* Applies the gradient of the entries that an owner's selections chose, once for each run. */
INLINE void apply_selections(const Context *c, Update u, global const Operation *op, Share share,
                             local const Chunk *chunk) {
    uint held = UINT_MAX;
    for (uint word = 0; word < MASK_WORDS; word++) {
        for (uint bits = mask_word(chunk, share, word); bits; bits &= bits - 1) {
            const uint entry = chunk->entries[lowest_marked(word, bits)];
            if (entry != held) {
                apply_lazily(u, state_of(c), entry_at(op, entry) + share.value);
            }
            held = entry;
        }
    }
}

INLINE Share lookup_share(global const Operation *op, uint group, uint item) {
    const Share share = {item % LOOKUP_VALUES, group * OWNERS + item / LOOKUP_VALUES, op->entries,
                         LOOKUP_GROUPS * OWNERS};
    return share;
}

/* All work-groups call it, because it has barriers. Those that do not own a part of a table pass a
 * `group` of LOOKUP_GROUPS, and make no iterations. */
INLINE void update_lookups(const Context *c, Update u, global const Operation *op, uint rows,
                           uint group, local Chunk *chunk) {
    const bool owns_part = group < LOOKUP_GROUPS;
    const uint items = owns_part ? OWNERS * LOOKUP_VALUES : 0;
    const uint selections = owns_part ? rows * op->lookups : 0;
    const uint chunks = divide_up(selections, CHUNK);
    u = table_rate(u, op);
    for (uint item = ITEM; item < items; item += GROUP) {
        begin_table(c, u, op, lookup_share(op, group, item));
    }
    for (uint turn = 0; turn < (applies_selected(u, op) ? 2 * chunks : chunks); turn++) {
        const bool applies = turn >= chunks;
        const uint first = (applies ? turn - chunks : turn) * CHUNK;
        for (uint i = ITEM; i < OWNERS * MASK_WORDS; i += GROUP) {
            chunk->masks[i] = 0;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        mark_owners(c, op, group, first, min(selections - first, (uint)CHUNK), chunk);
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint item = ITEM; item < items; item += GROUP) {
            if (applies) {
                apply_selections(c, u, op, lookup_share(op, group, item), chunk);
            } else {
                sum_selections(c, op, lookup_share(op, group, item), first, chunk);
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (uint item = ITEM; item < items; item += GROUP) {
        end_table(c, u, op, lookup_share(op, group, item));
    }
}

#endif
