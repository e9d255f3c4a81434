/* The cpu family's table of operations, with three functions for each: forward, backward and
 * update. OpenCL C has no function pointers, so each is a switch. The operations themselves are in
 * cpu/operations/. */
#ifndef CPU_OPERATIONS_CL
#define CPU_OPERATIONS_CL

#include "cpu/operations/add.cl"
#include "cpu/operations/dense.cl"
#include "cpu/operations/embedding.cl"
#include "cpu/operations/grid.cl"
#include "cpu/operations/layer_norm.cl"

/* Writes the operation's outputs for some rows. A product writes only the given panels of columns,
 * and the other operations write whole rows. */
INLINE void operation_forward(const Context *c, const Pass *pass, uint nth, Range rows,
                              Range panels) {
    switch (built_kind(c->operations[nth].kind, PERCL_DENSE)) {
    case PERCL_DENSE:
        dense_forward(c, pass, nth, rows, panels);
        break;
    case PERCL_EMBEDDING:
        embedding_forward(c, nth, rows);
        break;
    case PERCL_GRID:
        grid_forward(c, nth, rows);
        break;
    case PERCL_ADD:
        add_forward(c, pass, nth, rows);
        break;
    case PERCL_LAYER_NORM:
        layer_norm_forward(c, pass, nth, rows);
        break;
    }
}

/* Passes the operation's deltas back to the operations that feed it. The embedding and the grid
 * have no case, because they read only the encoded rows, which need no gradient. */
INLINE void operation_backward(const Context *c, const Pass *pass, uint nth, Range rows,
                               Range panels) {
    switch (built_kind(c->operations[nth].kind, PERCL_DENSE)) {
    case PERCL_DENSE:
        dense_backward(c, pass, nth, rows, panels);
        break;
    case PERCL_ADD:
        add_backward(c, pass, nth, rows);
        break;
    case PERCL_LAYER_NORM:
        layer_norm_backward(c, pass, nth, rows);
        break;
    }
}

/* Cuts the operation's parameters into `tasks` shares. It computes the gradient of the share `task`
 * over all the pass's rows, and applies or stores it. */
INLINE void operation_update(const Context *c, const Pass *pass, const Update *u, uint nth,
                             ulong task, ulong tasks) {
    switch (built_kind(c->operations[nth].kind, PERCL_DENSE)) {
    case PERCL_DENSE:
        dense_update(c, pass, u, nth, task, tasks);
        break;
    case PERCL_EMBEDDING:
        embedding_update(c, pass, u, nth, task, tasks);
        break;
    case PERCL_GRID:
        grid_update(c, pass, u, nth, task, tasks);
        break;
    case PERCL_LAYER_NORM:
        layer_norm_update(c, pass, u, nth, task, tasks);
        break;
    }
}

#endif
