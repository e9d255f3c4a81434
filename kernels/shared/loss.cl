/* The losses and their gradients. A lane is a row: z[o * stride] is output o of WIDTH rows, and
 * the targets lie the same way. A program whose rows are in local memory defines HEAD_SPACE. */
#ifndef LOSS_CL
#define LOSS_CL

#include "shared/activation.cl"

#ifndef HEAD_SPACE
#define HEAD_SPACE global
#endif

typedef struct {
    HEAD_SPACE vec *z;
    HEAD_SPACE const vec *targets;
    uint outputs, stride;
} Head;

typedef struct {
    vec loss, correct;
} Score;

INLINE vec target_of(const Model *model, Head head, uint output) {
    if (model->class_indices) {
        return head.targets[0] == (float)output ? (vec)1.0f : (vec)0.0f;
    }
    return head.targets[output * head.stride];
}

INLINE vec smoothed(vec target, float smoothing, uint classes) {
    return smoothing > 0 ? target * (1 - smoothing) + smoothing / classes : target;
}

INLINE vec softmax_loss(const Model *model, Head head, float smoothing, vec scale, bool measure) {
    vec top = head.z[0];
    for (uint o = 1; o < head.outputs; o++) {
        const vec z = head.z[o * head.stride];
        top = z > top ? z : top;
    }
    vec sum = 0.0f, loss = 0.0f;
    for (uint o = 0; o < head.outputs; o++) {
        const vec z = head.z[o * head.stride] - top;
        if (measure) {
            loss -= smoothed(target_of(model, head, o), smoothing, head.outputs) * z;
        }
        const vec e = exp_of_negative(z);
        head.z[o * head.stride] = e;
        sum += e;
    }
    const vec share = 1.0f / sum;
    for (uint o = 0; o < head.outputs; o++) {
        const vec target = smoothed(target_of(model, head, o), smoothing, head.outputs);
        head.z[o * head.stride] = (head.z[o * head.stride] * share - target) * scale;
    }
    return measure ? loss + log(sum) : loss;
}

INLINE vec logistic_loss(const Model *model, Head head, float smoothing, vec scale, bool measure) {
    vec loss = 0.0f;
    for (uint o = 0; o < head.outputs; o++) {
        const vec z = head.z[o * head.stride];
        const vec target = smoothed(target_of(model, head, o), smoothing, 2);
        if (measure) {
            loss += at_least(z, 0.0f) - target * z + log1p(exp_of_negative(-magnitude(z)));
        }
        head.z[o * head.stride] = (sigmoid_of(z) - target) * scale;
    }
    return loss;
}

INLINE vec squared_loss(const Model *model, Head head, vec scale) {
    vec loss = 0.0f;
    for (uint o = 0; o < head.outputs; o++) {
        const vec output = activate(model->output, head.z[o * head.stride]);
        const vec miss = output - target_of(model, head, o);
        loss += 0.5f * miss * miss;
        head.z[o * head.stride] = miss * slope(model->output, output) * scale;
    }
    return loss;
}

/* 1 where the row is predicted right, else 0. */
INLINE vec is_correct(const Model *model, Head head) {
    if (model->class_indices) {
        vec top = head.z[0], best = 0.0f;
        for (uint o = 1; o < head.outputs; o++) {
            const vec z = head.z[o * head.stride];
            best = z > top ? (vec)(float)o : best;
            top = z > top ? z : top;
        }
        return best == head.targets[0] ? (vec)1.0f : (vec)0.0f;
    }
    vec correct = 1.0f;
    for (uint o = 0; o < head.outputs; o++) {
        const vec z = head.z[o * head.stride];
        const vec side = model->loss == PERCL_SQUARED ? activate(model->output, z) - 0.5f : z;
        correct = (side >= 0.0f) == (head.targets[o * head.stride] >= 0.5f) ? correct : (vec)0.0f;
    }
    return correct;
}

/* Replaces z by the gradient of the batch's loss, and gives the rows' weighted scores if `flags`
 * ask for them. */
INLINE Score run_head(const Model *model, Head head, uint flags, vec weight, float scale) {
    const bool measure = flags & PASS_MEASURE;
    const float smoothing = flags & PASS_TRAIN ? model->smoothing : 0;
    Score score = {(vec)0.0f, (vec)0.0f};
    if (!(flags & PASS_TRAIN)) {
        score.correct = is_correct(model, head) * weight;
    }
    if (model->loss == PERCL_SOFTMAX) {
        score.loss = softmax_loss(model, head, smoothing, weight * scale, measure);
    } else if (model->loss == PERCL_LOGISTIC) {
        score.loss = logistic_loss(model, head, smoothing, weight * scale, measure);
    } else {
        score.loss = squared_loss(model, head, weight * scale);
    }
    score.loss *= weight;
    return score;
}

#endif
