/* The cpu family's table of operations. OpenCL C has no function pointers, so each of its three
 * columns is a switch. The operations themselves are in cpu/operations/. */
#ifndef CPU_OPERATIONS_CL
#define CPU_OPERATIONS_CL

#include "cpu/operations/add.cl"
#include "cpu/operations/dense.cl"
#include "cpu/operations/embedding.cl"
#include "cpu/operations/layer_norm.cl"

/* The operation's kind, if this program was built with it. A plan that needs no other part has
 * only dense operations, and the compiler then leaves the rest out. */
INLINE uint kind_of(global const Operation *op) {
    return BUILT(PART_GRAPHS)                                    ? op->kind
           : BUILT(PART_EMBEDDING) && op->kind == PERCL_PERIODIC ? PERCL_PERIODIC
                                                                 : PERCL_DENSE;
}

/* Writes the operation's outputs for some rows. Only a product keeps to the range of panels. */
INLINE void operation_forward(const Context *c, const Pass *pass, uint nth, Range rows,
                              Range panels) {
    switch (kind_of(c->operations + nth)) {
    case PERCL_DENSE:
        dense_forward(c, pass, nth, rows, panels);
        break;
    case PERCL_PERIODIC:
        embedding_forward(c, nth, rows);
        break;
    case PERCL_ADD:
        add_forward(c, pass, nth, rows);
        break;
    case PERCL_LAYER_NORM:
        layer_norm_forward(c, pass, nth, rows);
        break;
    }
}

/* Gives the operation's share of the gradient to the deltas of its inputs. */
INLINE void operation_backward(const Context *c, const Pass *pass, uint nth, Range rows,
                               Range panels) {
    switch (kind_of(c->operations + nth)) {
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

/* Computes one of `tasks` shares of the operation's parameter gradient, and hands it to the
 * optimiser. */
INLINE void operation_update(const Context *c, const Pass *pass, const Update *u, uint nth,
                             ulong task, ulong tasks) {
    switch (kind_of(c->operations + nth)) {
    case PERCL_DENSE:
        dense_update(c, pass, u, nth, task, tasks);
        break;
    case PERCL_PERIODIC:
        embedding_update(c, pass, u, nth, task, tasks);
        break;
    case PERCL_LAYER_NORM:
        layer_norm_update(c, pass, u, nth, task, tasks);
        break;
    }
}

#endif
