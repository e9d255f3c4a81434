/* Handing a block of a tensor's gradient to the optimiser, on a CPU. */
#ifndef CPU_OPTIMIZER_CL
#define CPU_OPTIMIZER_CL

#include "shared/optimizer.cl"

INLINE void apply_or_store_vectors(Update u, State state, size_t at, const vec *gradient,
                                   long count, long step, float penalised) {
    for (long i = 0; i < count; i += step) {
        state.weights[at + i] =
            apply_or_store(u, state, at + i, state.weights[at + i], gradient[i], (vec)penalised);
    }
}

/* Applies or stores the vectors gradient[0], gradient[step] and so on, below `count`. They belong
 * to the parameters from the offset `at`. The common Adam steps set their fields to constants, so
 * that the compiler makes copies of the loop with no branch inside. */
OUTLINE void apply_or_store_block(const Context *c, const Update *update, Tensor tensor, uint at,
                                  const vec *gradient, long count, long step) {
    Update u = at_rate(*update, tensor.rate);
    if (u.optimizer != PERCL_ADAM || u.sparsifies ||
        (u.flags & (PASS_ADD | PASS_APPLY)) != PASS_APPLY) {
        apply_or_store_vectors(u, state_of(c), at / WIDTH, gradient, count, step, tensor.penalised);
        return;
    }
    u.optimizer = PERCL_ADAM;
    u.sparsifies = false;
    u.flags = PASS_APPLY;
    u.l2 *= tensor.penalised;
    if (u.decays && tensor.penalised) {
        u.decays = true;
        apply_or_store_vectors(u, state_of(c), at / WIDTH, gradient, count, step, 1);
    } else {
        u.decays = false;
        apply_or_store_vectors(u, state_of(c), at / WIDTH, gradient, count, step, 1);
    }
}

#endif
