/* The penalties and the optimisers; docs/maths.md has the equations. */
#ifndef OPTIMIZER_CL
#define OPTIMIZER_CL

#include "shared/activation.cl"

/* What one step's updates have in common. */
typedef struct {
    uint flags;
    bool adam, has_velocity, nesterov;
    bool rare;                   /* weight elimination, weight decay or L1 */
    float rate, epsilon, shrink; /* under Adam, these include its bias corrections */
    float momentum, rest1, rest2;
    float l2, l1, elimination, decay;
} Update;

INLINE Update update_of(const Model *model, const Pass *pass) {
    Update u;
    u.flags = pass->flags;
    u.adam = model->adam;
    u.has_velocity = model->momentum > 0;
    u.nesterov = model->nesterov;
    u.rare = model->elimination > 0 || model->decay > 0 || model->l1 > 0;
    u.rate = model->lr;
    if (model->cosine) {
        /* (1 + cos 2a) / 2 = cos² a, which stays accurate as the rate nears 0. */
        const float root = cos(M_PI_2_F * pass->progress);
        u.rate *= root * root;
    }
    u.decay = u.rate * model->decay;
    u.shrink = u.rate * model->l1;
    u.epsilon = model->epsilon;
    if (u.adam) {
        const float steps = (float)(pass->number + 1);
        const float root = sqrt(-expm1(steps * model->log_beta2));
        u.rate *= root / -expm1(steps * model->log_beta1);
        u.epsilon *= root;
        u.shrink *= root;
    } else if (u.rare) {
        u.shrink /= model->rest1;
    }
    u.momentum = model->momentum;
    u.rest1 = model->rest1;
    u.rest2 = model->rest2;
    u.l2 = model->l2;
    u.l1 = model->l1;
    u.elimination = model->elimination;
    return u;
}

INLINE vec sign_of(vec x) {
    return x > 0.0f ? (vec)1.0f : x < 0.0f ? (vec)(-1.0f) : (vec)0.0f;
}

/* Adds the smooth penalties' gradient. */
INLINE vec with_penalties(Update u, vec g, vec w) {
    g += u.l2 * w;
    if (u.rare) {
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

/* The new value of the parameters `w`, which are vector `at` of the state. `penalised` is 1 in a
 * weight's lane and 0 in a bias's. */
INLINE vec optimise(Update u, State state, size_t at, vec w, vec g, vec penalised) {
    g = with_penalties(u, g, w * penalised);
    if (u.rare) {
        w -= u.decay * w * penalised;
    }
    vec divisor = 1.0f;
    if (u.adam) {
        vec m = state.moment1[at], v = state.moment2[at];
        state.moment1[at] = m += u.rest1 * (g - m);
        state.moment2[at] = v += u.rest2 * (g * g - v);
        divisor = sqrt(v) + u.epsilon;
        g = m / divisor;
    } else if (u.has_velocity) {
        const vec m = g + u.momentum * state.moment1[at];
        state.moment1[at] = m;
        g = u.nesterov ? g + u.momentum * m : m;
    }
    w -= u.rate * g;
    if (u.rare) {
        const vec threshold = u.shrink * penalised / divisor;
        w = magnitude(w) <= threshold ? (vec)0.0f : w - sign_of(w) * threshold;
    }
    return w;
}

/* Takes a pass's gradient for one vector of parameters: applies it, or stores it for the batch's
 * next part or the host. Gives the parameters' value afterwards. */
INLINE vec take_gradient(Update u, State state, size_t at, vec w, vec g, vec penalised) {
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
