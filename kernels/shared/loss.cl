/* The losses and their gradients. Each loss function here returns the rows' losses, and overwrites
 * z with its gradient times `scale`. Some compute the loss only if `measure` is set.
 *
 * Each lane of a vector belongs to a different row. z[o * stride] holds output o of WIDTH rows, and
 * the targets are laid out the same way. A program that keeps these in local memory defines
 * HEAD_SPACE as `local`.
 *
 * If the program defines SHARES_ROWS as 1, several work-items share a row. Each takes some of its
 * outputs, and they exchange their results through local memory. */
#ifndef LOSS_CL
#define LOSS_CL

#include "shared/activation.cl"

#ifndef HEAD_SPACE
#define HEAD_SPACE global
#endif

#ifndef SHARES_ROWS
#define SHARES_ROWS 0
#endif

typedef struct {
    HEAD_SPACE vec *z;
    HEAD_SPACE const vec *targets;
    uint outputs, stride;
    global const float *quantiles; /* each output's level, under the pinball loss */
#if SHARES_ROWS
    uint sharer, sharers; /* it takes the outputs sharer, sharer + sharers and so on */
    /* The sharers' own places in the first of three arrays of GROUP floats, one for each join. */
    local float *exchange;
#endif
} Head;

/* What the sharers of a row must combine. */
enum { JOIN_LARGEST, JOIN_EXPONENTIALS, JOIN_LOSS };

#if SHARES_ROWS
#define FOR_OWN_OUTPUTS(o, head)                                                                   \
    for (uint o = (head)->sharer; o < (head)->outputs; o += (head)->sharers)
#define LEADS_ROW(head) ((head)->sharer == 0)

/* Gives every sharer the largest or the sum of their values. The whole group must call it. */
INLINE float joined(const Head *head, const int join, float own) {
    local float *values = head->exchange + join * GROUP;
    values[head->sharer] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    float all = values[0];
    for (uint i = 1; i < min(head->sharers, head->outputs); i++) {
        all = join != JOIN_LARGEST ? all + values[i] : values[i] > all ? values[i] : all;
    }
    return all;
}
#else
#define FOR_OWN_OUTPUTS(o, head) for (uint o = 0; o < (head)->outputs; o++)
#define LEADS_ROW(head) true
#define joined(head, join, own) (own)
#endif

typedef struct {
    vec loss, correct;
} Score;

INLINE vec target_of(MODEL_SPACE const Model *model, const Head *head, uint output) {
    if (model->class_indices) {
        return head->targets[0] == (float)output ? (vec)1.0f : (vec)0.0f;
    }
    return head->targets[output * head->stride];
}

INLINE vec smoothed(vec target, float smoothing, uint classes) {
    return smoothing > 0 ? target * (1 - smoothing) + smoothing / classes : target;
}

/* The softmax loss comes in three steps, since each needs a result over the whole row. */
INLINE vec largest_output(const Head *head) {
    vec top = -INFINITY;
    FOR_OWN_OUTPUTS(o, head) {
        const vec z = head->z[o * head->stride];
        top = z > top ? z : top;
    }
    return top;
}

/* Overwrites z with exp(z - top), and returns their sum. It adds the targets' terms to `loss`. */
INLINE vec exponentiate(MODEL_SPACE const Model *model, const Head *head, vec top, float smoothing,
                        bool measure, vec *loss) {
    vec sum = 0.0f;
    FOR_OWN_OUTPUTS(o, head) {
        const vec z = head->z[o * head->stride] - top;
        if (measure) {
            *loss -= smoothed(target_of(model, head, o), smoothing, head->outputs) * z;
        }
        const vec e = exp_of_negative(z);
        head->z[o * head->stride] = e;
        sum += e;
    }
    return sum;
}

/* Returns the loss's last term. */
INLINE vec finish_softmax(MODEL_SPACE const Model *model, const Head *head, vec sum,
                          float smoothing, vec scale, bool measure) {
    const vec share = 1.0f / sum;
    FOR_OWN_OUTPUTS(o, head) {
        const vec target = smoothed(target_of(model, head, o), smoothing, head->outputs);
        head->z[o * head->stride] = (head->z[o * head->stride] * share - target) * scale;
    }
    return measure && LEADS_ROW(head) ? log(sum) : (vec)0.0f;
}

INLINE vec logistic_loss(MODEL_SPACE const Model *model, const Head *head, float smoothing,
                         vec scale, bool measure) {
    vec loss = 0.0f;
    FOR_OWN_OUTPUTS(o, head) {
        const vec z = head->z[o * head->stride];
        const vec target = smoothed(target_of(model, head, o), smoothing, 2);
        if (measure) {
            loss += at_least(z, 0.0f) - target * z + log1p(exp_of_negative(-magnitude(z)));
        }
        head->z[o * head->stride] = (sigmoid_of(z) - target) * scale;
    }
    return loss;
}

INLINE vec squared_loss(MODEL_SPACE const Model *model, const Head *head, vec scale) {
    vec loss = 0.0f;
    FOR_OWN_OUTPUTS(o, head) {
        const vec output = activate(model->output, head->z[o * head->stride]);
        const vec miss = output - target_of(model, head, o);
        loss += 0.5f * miss * miss;
        head->z[o * head->stride] = miss * slope(model->output, output) * scale;
    }
    return loss;
}

/* The absolute, Huber and pinball losses. With miss = z - target, Huber's gradient is the miss
 * clamped to [-1, 1], and the absolute loss's is its sign. The pinball loss clamps that sign to
 * [-q, 1 - q] for the quantile q. */
INLINE vec robust_loss(MODEL_SPACE const Model *model, const Head *head, vec scale) {
    const bool pinball = model->loss == PERCL_PINBALL, huber = model->loss == PERCL_HUBER;
    vec loss = 0.0f;
    FOR_OWN_OUTPUTS(o, head) {
        const vec miss = head->z[o * head->stride] - head->targets[pinball ? 0 : o * head->stride];
        const float least = pinball ? -head->quantiles[o] : -1, most = pinball ? 1 + least : 1;
        const vec side = miss > 0.0f ? (vec)1.0f : miss < 0.0f ? (vec)-1.0f : miss;
        const vec gradient = at_least(at_most(huber ? miss : side, most), least);
        loss += gradient * (huber ? miss - 0.5f * gradient : miss);
        head->z[o * head->stride] = gradient * scale;
    }
    return loss;
}

INLINE vec exp_of(vec x) {
    const vec e = exp_of_negative(-magnitude(x));
    return x > 0.0f ? 1.0f / e : e;
}

/* Half the deviance of a target whose mean is exp(z), and whose variance grows as a power of that
 * mean: 1 for Poisson's, 2 for gamma's, and in between for Tweedie's. All three have the gradient
 * mean^(2 - power) - target * mean^(1 - power). */
INLINE vec deviance_loss(MODEL_SPACE const Model *model, const Head *head, vec scale,
                         bool measure) {
    const float up = model->two_less_power, down = model->one_less_power;
    vec loss = 0.0f;
    FOR_OWN_OUTPUTS(o, head) {
        const vec z = head->z[o * head->stride], target = head->targets[o * head->stride];
        const vec rising = exp_of(up * z), falling = target * exp_of(down * z);
        if (measure) {
            const vec log_target = log(at_least(target, FLT_MIN));
            if (model->loss == PERCL_TWEEDIE) {
                const vec own = target > 0.0f ? exp_of(up * log_target) : (vec)0.0f;
                loss += (rising - own) / up - (falling - own) / down;
            } else if (model->loss == PERCL_GAMMA) {
                loss += falling - 1.0f + (z - log_target);
            } else {
                loss += rising - target + target * (log_target - z);
            }
        }
        head->z[o * head->stride] = (rising - falling) * scale;
    }
    return loss;
}

/* 1 where the row is predicted right, else 0. */
INLINE vec is_correct(MODEL_SPACE const Model *model, const Head *head) {
    if (model->class_indices) {
        vec top = head->z[0], best = 0.0f;
        for (uint o = 1; o < head->outputs; o++) {
            const vec z = head->z[o * head->stride];
            best = z > top ? (vec)(float)o : best;
            top = z > top ? z : top;
        }
        return best == head->targets[0] ? (vec)1.0f : (vec)0.0f;
    }
    vec correct = 1.0f;
    for (uint o = 0; o < head->outputs; o++) {
        const vec z = head->z[o * head->stride];
        const vec side = model->loss == PERCL_SQUARED ? activate(model->output, z) - 0.5f : z;
        correct = (side >= 0.0f) == (head->targets[o * head->stride] >= 0.5f) ? correct : (vec)0.0f;
    }
    return correct;
}

/* Overwrites z with the gradient of the batch's loss, and returns the rows' scores times their
 * weights. The loss is valid only with PASS_MEASURE, and `correct` only outside training. */
INLINE Score run_head(MODEL_SPACE const Model *model, const Head *head, uint flags, vec weight,
                      float scale) {
    const bool measure = flags & PASS_MEASURE;
    const float smoothing = flags & PASS_TRAIN ? model->smoothing : 0;
    Score score = {(vec)0.0f, (vec)0.0f};
    if (!(flags & PASS_TRAIN) && model->loss <= PERCL_SQUARED && LEADS_ROW(head)) {
        score.correct = is_correct(model, head) * weight;
    }
    /* Every loss passes the joins, because a barrier must not be under a condition. */
    const bool softmax = model->loss == PERCL_SOFTMAX && !(flags & PASS_GIVEN);
    const vec top = joined(head, JOIN_LARGEST, softmax ? largest_output(head) : (vec)0.0f);
    const vec sum = joined(head, JOIN_EXPONENTIALS,
                           softmax ? exponentiate(model, head, top, smoothing, measure, &score.loss)
                                   : (vec)0.0f);
    if (flags & PASS_GIVEN) {
        FOR_OWN_OUTPUTS(o, head) {
            head->z[o * head->stride] = head->targets[o * head->stride];
        }
    } else if (model->loss == PERCL_SOFTMAX) {
        score.loss += finish_softmax(model, head, sum, smoothing, weight * scale, measure);
    } else if (model->loss == PERCL_LOGISTIC) {
        score.loss = logistic_loss(model, head, smoothing, weight * scale, measure);
    } else if (!BUILT(PART_EXTRAS) || model->loss == PERCL_SQUARED) {
        score.loss = squared_loss(model, head, weight * scale);
    } else if (model->loss == PERCL_POISSON || model->loss >= PERCL_TWEEDIE) {
        score.loss = deviance_loss(model, head, weight * scale, measure);
    } else {
        score.loss = robust_loss(model, head, weight * scale);
    }
    score.loss = joined(head, JOIN_LOSS, score.loss) * weight;
    return score;
}

#endif
