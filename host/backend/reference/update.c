/* The penalties and the optimisers of the reference. */
#include "backend/reference/reference.h"

#include <math.h>

/* The slope of the L2 and weight-elimination penalties. */
static double smooth_slope(const percl_recipe *recipe, double w) {
    return recipe->l2 * w + recipe->weight_elimination * 2 * w / ((1 + w * w) * (1 + w * w));
}

double percl_reference_penalties(const percl_recipe *recipe, const double *parameters,
                                 double *gradient) {
    double sum = 0;
    for (size_t t = 0; t < recipe->network->tensor_count; t++) {
        const percl_tensor *tensor = &recipe->network->tensors[t];
        for (size_t i = tensor->offset; tensor->penalised && i < tensor->offset + tensor->count;
             i++) {
            const double w = parameters[i];
            sum += percl_penalty(recipe, w);
            if (gradient) {
                gradient[i] += smooth_slope(recipe, w) + recipe->l1 * ((w > 0) - (w < 0));
            }
        }
    }
    return sum;
}

/* An optimiser's answer for one parameter, which then moves by -rate * direction. A steady gradient
 * of 1 would come to move it by -rate / damping, which sets the size of L1's step. */
typedef struct {
    double direction, damping;
} move;

/* `corrections` are 1 - beta^n for the two betas, in the model's step n from 1. */
typedef move (*optimizer)(const percl_recipe *recipe, const double corrections[2], double g,
                          double *m, double *v);

static move sgd(const percl_recipe *recipe, const double corrections[2], double g, double *m,
                double *v) {
    (void)corrections, (void)v;
    *m = recipe->momentum * *m + g;
    return (move){recipe->nesterov ? g + recipe->momentum * *m : *m, 1 - recipe->momentum};
}

static move adam(const percl_recipe *recipe, const double corrections[2], double g, double *m,
                 double *v) {
    *m = recipe->momentum * *m + (1 - recipe->momentum) * g;
    *v = recipe->beta2 * *v + (1 - recipe->beta2) * g * g;
    const double d = sqrt(*v / corrections[1]) + recipe->epsilon;
    return (move){*m / (corrections[0] * d), d};
}

static const optimizer optimizers[PERCL_OPTIMIZER_KINDS] = {[PERCL_SGD] = sgd, [PERCL_ADAM] = adam};

/* The factor on the rate, by the progress through the plan. */
static double scheduled(percl_schedule schedule, double progress) {
    switch (schedule) {
    case PERCL_COSINE:
        return (1 + cos(M_PI * progress)) / 2;
    case PERCL_CONSTANT:
    case PERCL_SCHEDULE_KINDS:
        break;
    }
    return 1;
}

void percl_reference_update(const percl_recipe *recipe, const percl_step *step,
                            const double *gradient, double *parameters, double *moment1,
                            double *moment2) {
    const double corrections[] = {1 - pow(recipe->momentum, (double)step->number + 1),
                                  1 - pow(recipe->beta2, (double)step->number + 1)};
    const double warmth = step->progress < recipe->warmup ? step->progress / recipe->warmup : 1;
    const double lr = recipe->lr * scheduled(recipe->schedule, step->progress) * warmth;
    for (size_t t = 0; t < recipe->network->tensor_count; t++) {
        const percl_tensor *tensor = &recipe->network->tensors[t];
        const double rate = lr * tensor->rate;
        for (size_t i = tensor->offset; i < tensor->offset + tensor->count; i++) {
            double w = parameters[i];
            double g = gradient[i];
            if (tensor->lazy && g == 0) {
                continue;
            }
            if (tensor->penalised) {
                g += smooth_slope(recipe, w);
                w *= 1 - rate * recipe->weight_decay * step->strength;
            }
            const move next =
                optimizers[recipe->optimizer](recipe, corrections, g, &moment1[i], &moment2[i]);
            w -= rate * next.direction;
            if (tensor->penalised && recipe->l1 > 0) {
                const double shrink = rate * recipe->l1 / next.damping;
                w = fabs(w) <= shrink ? 0 : w - copysign(shrink, w);
            }
            parameters[i] = w;
        }
    }
}
