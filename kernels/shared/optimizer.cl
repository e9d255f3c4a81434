/* The penalties and the optimisers; docs/maths.md has the equations. */
#ifndef OPTIMIZER_CL
#define OPTIMIZER_CL

#include "shared/activation.cl"
#include "shared/waves.cl"

/* The optimiser's settings for one step, which are the same for all parameters. */
typedef struct {
    uint flags, optimizer;
    bool has_velocity, nesterov;
    /* Whether there is weight decay, and whether there is weight elimination or L1. */
    bool decays, sparsifies;
    /* `shrink` is L1's soft threshold. Under Adam, all three include the bias corrections. */
    float rate, epsilon, shrink;
    float momentum, one_less_beta1, one_less_beta2;
    float l2, l1, elimination, decay;
} Update;

/* The schedule's factor on the learning rate. */
INLINE float scheduled(uint schedule, float progress) {
    switch (schedule) {
    case PERCL_COSINE: {
        /* The cosine schedule (1 + cos 2a) / 2 is computed as sin²(π/2 - a), which stays accurate
         * as the rate nears 0. */
        const float root = first_lane(sin_of_turns((vec)(0.25f * (1 - progress))));
        return root * root;
    }
    default:
        return 1.0f;
    }
}

INLINE Update update_of(MODEL_SPACE const Model *model, const Pass *pass) {
    Update u;
    u.flags = pass->flags;
    u.optimizer = model->optimizer;
    u.has_velocity = model->momentum > 0;
    u.nesterov = model->nesterov;
    u.decays = model->decay > 0;
    u.sparsifies = model->elimination > 0 || model->l1 > 0;
    u.rate = model->lr *
             (pass->flags & PASS_GIVEN ? pass->scale : scheduled(model->schedule, pass->progress));
    if (pass->progress < model->warmup) {
        u.rate *= pass->progress / model->warmup;
    }
    u.decay = u.rate * model->decay * (1 - faded(model, pass));
    u.shrink = u.rate * model->l1;
    u.epsilon = model->epsilon;
    if (u.optimizer == PERCL_ADAM) {
        const float steps = (float)(pass->number + 1);
        const float root = sqrt(-expm1(steps * model->log_beta2));
        u.rate *= root / -expm1(steps * model->log_beta1);
        u.epsilon *= root;
        u.shrink *= root;
    } else if (u.sparsifies) {
        u.shrink /= model->one_less_beta1;
    }
    u.momentum = model->momentum;
    u.one_less_beta1 = model->one_less_beta1;
    u.one_less_beta2 = model->one_less_beta2;
    u.l2 = model->l2;
    u.l1 = model->l1;
    u.elimination = model->elimination;
    return u;
}

INLINE Update at_rate(Update u, float factor) {
    u.rate *= factor;
    u.decay *= factor;
    u.shrink *= factor;
    return u;
}

INLINE vec sign_of(vec x) {
    return x > 0.0f ? (vec)1.0f : x < 0.0f ? (vec)(-1.0f) : (vec)0.0f;
}

/* Adds the gradients of L2 and weight elimination to g. L1 is a soft threshold in `optimise`. */
INLINE vec with_penalties(Update u, vec g, vec w) {
    g += u.l2 * w;
    if (u.sparsifies) {
        const vec spread = 1.0f + w * w;
        g += 2 * u.elimination * w / (spread * spread);
    }
    return g;
}

typedef struct {
    global vec *weights, *moment1, *moment2, *gradient;
} State;

INLINE State state_of(const Context *c) {
    const State state = {(global vec *)c->weights, (global vec *)c->moment1,
                         (global vec *)c->moment2, (global vec *)c->gradient};
    return state;
}

/* How many of the moments `optimise` writes. */
INLINE uint moments_in_use(Update u) {
    return u.optimizer == PERCL_ADAM ? 2 : u.has_velocity;
}

/* Makes one optimiser step for the vector of parameters `w`, whose gradient is `g`. It updates the
 * moments at the vector index `at`, and returns the new parameters. `penalised` is 1 in the lanes
 * where the penalties apply, and 0 in the others. */
INLINE vec optimise(Update u, State state, size_t at, vec w, vec g, vec penalised) {
    g = with_penalties(u, g, w * penalised);
    if (u.decays) {
        w -= u.decay * w * penalised;
    }
    vec divisor = 1.0f;
    if (u.optimizer == PERCL_ADAM) {
        vec m = state.moment1[at], v = state.moment2[at];
        state.moment1[at] = m += u.one_less_beta1 * (g - m);
        state.moment2[at] = v += u.one_less_beta2 * (g * g - v);
        divisor = sqrt(v) + u.epsilon;
        g = m / divisor;
    } else if (u.has_velocity) {
        const vec m = g + u.momentum * state.moment1[at];
        state.moment1[at] = m;
        g = u.nesterov ? g + u.momentum * m : m;
    }
    w -= u.rate * g;
    if (u.sparsifies) {
        const vec threshold = u.shrink * penalised / divisor;
        w = magnitude(w) <= threshold ? (vec)0.0f : w - sign_of(w) * threshold;
    }
    return w;
}

/* Every parameter gradient ends here, one vector at a time. With PASS_APPLY the optimiser uses it.
 * Otherwise it is stored, for the batch's next part or for the host. This returns the parameters'
 * value afterwards, which the caller writes. */
INLINE vec apply_or_store(Update u, State state, size_t at, vec w, vec g, vec penalised) {
    if (u.flags & PASS_ADD) {
        g += state.gradient[at];
    }
    if (u.flags & PASS_APPLY) {
        return optimise(u, state, at, w, g, penalised);
    }
    if (u.flags & PASS_PENALTIES) {
        g = with_penalties(u, g, w * penalised) + u.l1 * sign_of(w * penalised);
    }
    state.gradient[at] = g;
    return w;
}

#endif
