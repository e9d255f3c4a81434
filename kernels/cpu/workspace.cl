/* How the cpu family's operations reach their matrices in the workspace. A vector holds WIDTH
 * neighbouring columns of one row. */
#ifndef CPU_WORKSPACE_CL
#define CPU_WORKSPACE_CL

#include "cpu/matmul.cl"
#include "cpu/vectors.cl"
#include "shared/unit.cl"

/* Some rows of a pass, which start at a multiple of 16; or some panels or blocks of a matrix. */
typedef struct {
    uint first, end;
} Range;

/* One of `parts` nearly equal parts of `count` things. */
INLINE Range part_of_count(uint count, ulong part, ulong parts) {
    const Range range = {part ? count * part / parts : 0,
                         parts == 1 ? count : count * (part + 1) / parts};
    return range;
}

INLINE global float *in_work(const Context *c, uint matrix, uint row, uint column) {
    return c->work + matrix + panel_index(c->model.capacity, row, column);
}

#endif
