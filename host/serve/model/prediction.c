#include "serve/model/prediction.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

/* From here on the exponentials of a softmax cost more than the network, unless they are
 * vectorised. */
enum { MANY_CLASSES = 257 };

static const float *z_of(const percl_prediction *prediction, size_t member) {
    return prediction->z + member * prediction->stride;
}

static size_t largest(const float *z, size_t count) {
    size_t best = 0;
    float most = z[0];
    for (size_t j = 1; j < count; j++) {
        if (z[j] > most) {
            most = z[j];
            best = j;
        }
    }
    return best;
}

/* log(1 + exp(x)), which is -log(sigmoid(-x)). */
static double softplus(double x) {
    return (x > 0 ? x : 0) + log1p(exp(-fabs(x)));
}

static double clip(double p) {
    return p < 0 ? 0 : p > 1 ? 1 : p;
}

static double apply_link(const percl_head *head, double z) {
    switch (head->link) {
    case PERCL_SIGMOID:
        return 1 / (1 + exp(-z));
    case PERCL_TANH:
        return tanh(z);
    case PERCL_STEP:
        return z >= 0;
    default:
        return head->exponential ? exp(z) : z;
    }
}

/* Class j's probability times a factor common to the classes, chosen so that nothing overflows and
 * the sum is not 0. z[top] is the largest. */
static double share(const percl_head *head, const float *z, size_t j, size_t top) {
    switch (head->distribution) {
    case PERCL_SHARES_OF_EXP:
        return exp((double)z[j] - (double)z[top]);
    case PERCL_SHARES_OF_SIGMOID:
        return exp(softplus((double)-z[top]) - softplus((double)-z[j]));
    case PERCL_SHARES_OF_POSITIVE:
        return apply_link(head, (double)z[top]) <= 0 ? j == top
                                                     : fmax(apply_link(head, (double)z[j]), 0);
    case PERCL_ALL_TO_LARGEST:
    case PERCL_NO_DISTRIBUTION:
        break;
    }
    return j == top;
}

/* exp(x) for x <= 0 to float32's precision, and 0 below exp(-87). It has no branch or call, so that
 * compilers vectorise it: x is n log 2 + r, and exp(r) is its Taylor series. */
static inline float quick_exp(float x) {
    /* Adding 1.5 * 2^23, whose bits are 0x4B400000, rounds n and leaves it in the lowest bits. */
    const float shifted = x * 1.44269504F + 12582912.0F;
    uint32_t exponent, bits;
    memcpy(&exponent, &shifted, sizeof exponent);
    const float n = -(float)(int)(0x4B400000U - exponent);
    const float r = x - n * 0.693359375F + n * 2.12194440e-4F;
    const float high = 1.0F / 24 + r * (1.0F / 120 + r * (1.0F / 720 + r * (1.0F / 5040)));
    float value = 1 + r * (1 + r * (0.5F + r * (1.0F / 6 + r * high)));
    memcpy(&bits, &value, sizeof bits);
    bits = (bits + (exponent << 23)) & -(uint32_t)(x > -87);
    memcpy(&value, &bits, sizeof value);
    return value;
}

static void add_wide_softmax(percl_prediction *prediction, const float *z, float most,
                             double weight) {
    enum { LANES = 8 };
    const size_t count = prediction->head.outputs, whole = count - count % LANES;
    double *restrict shares = prediction->scratch, *restrict mean = prediction->mean;
    for (size_t j = 0; j < count; j++) {
        shares[j] = (double)quick_exp(z[j] - most);
    }
    /* With one running sum, each addition would wait for the one before. */
    double sums[LANES] = {0}, sum = 0;
    for (size_t j = 0; j < whole; j += LANES) {
        for (size_t lane = 0; lane < LANES; lane++) {
            sums[lane] += shares[j + lane];
        }
    }
    for (size_t lane = 0; lane < LANES; lane++) {
        sum += sums[lane] + (whole + lane < count ? shares[whole + lane] : 0);
    }
    const double factor = weight / (sum * percl_total_weight(prediction));
    for (size_t j = 0; j < count; j++) {
        mean[j] += shares[j] * factor;
    }
}

static void add_distribution(percl_prediction *prediction, size_t member) {
    const float *z = z_of(prediction, member);
    const double weight = percl_member_weight(prediction, member);
    const percl_head *head = &prediction->head;
    const size_t top = largest(z, head->outputs);
    if (head->distribution == PERCL_SHARES_OF_EXP && head->outputs >= MANY_CLASSES) {
        add_wide_softmax(prediction, z, z[top], weight);
        return;
    }
    double sum = 0;
    for (size_t j = 0; j < head->outputs; j++) {
        prediction->scratch[j] = share(head, z, j, top);
        sum += prediction->scratch[j];
    }
    for (size_t j = 0; j < head->outputs; j++) {
        prediction->mean[j] +=
            weight * prediction->scratch[j] / (sum * percl_total_weight(prediction));
    }
}

/* The members' mean of one output, after the link. */
static double mean_output(const percl_prediction *prediction, size_t output) {
    double sum = 0;
    for (size_t m = 0; m < prediction->members; m++) {
        sum += percl_member_weight(prediction, m) *
               apply_link(&prediction->head, (double)z_of(prediction, m)[output]);
    }
    return sum / percl_total_weight(prediction);
}

void percl_prediction_average(percl_prediction *prediction) {
    const percl_head *head = &prediction->head;
    if (head->distribution != PERCL_NO_DISTRIBUTION) {
        for (size_t j = 0; j < head->outputs; j++) {
            prediction->mean[j] = 0;
        }
        for (size_t m = 0; m < prediction->members; m++) {
            add_distribution(prediction, m);
        }
        return;
    }
    for (size_t j = 0; j < head->outputs; j++) {
        const double value = mean_output(prediction, j);
        size_t place = j;
        for (; head->sorted && place > 0 && prediction->mean[place - 1] > value; place--) {
            prediction->mean[place] = prediction->mean[place - 1];
        }
        prediction->mean[place] = head->clipped ? clip(value) : value;
    }
}

bool percl_prediction_says_yes(const percl_prediction *prediction, size_t output) {
    return prediction->mean[output] >= 0.5;
}

float percl_prediction_probability(const percl_prediction *prediction, size_t index) {
    const double *mean = prediction->mean;
    return (float)(!prediction->head.second_class ? mean[index] : index ? *mean : 1 - *mean);
}

size_t percl_prediction_class(const percl_prediction *prediction) {
    if (prediction->head.threshold > 0) {
        const size_t positive = prediction->head.positive;
        return percl_prediction_probability(prediction, positive) >= prediction->head.threshold
                   ? positive
                   : 1 - positive;
    }
    if (prediction->head.second_class) {
        return percl_prediction_says_yes(prediction, 0);
    }
    /* Probabilities can round to the same value where the z still differ, so one network goes by
     * its z. */
    if (prediction->members == 1) {
        return largest(prediction->z, prediction->head.outputs);
    }
    size_t best = 0;
    double most = prediction->mean[0];
    for (size_t j = 1; j < prediction->head.outputs; j++) {
        if (prediction->mean[j] > most) {
            most = prediction->mean[j];
            best = j;
        }
    }
    return best;
}

double percl_prediction_answer(const percl_prediction *prediction, const percl_target *targets,
                               size_t target) {
    const percl_head *head = &prediction->head;
    if (percl_head_has_classes(head)) {
        return (double)percl_prediction_class(prediction);
    }
    return head->rescaled
               ? percl_decode_target(&targets[target], prediction->mean[head->median + target])
               : percl_prediction_says_yes(prediction, target);
}

double percl_prediction_score(const percl_prediction *prediction, const percl_target *targets,
                              size_t index) {
    return prediction->head.sorted ? percl_decode_target(targets, prediction->mean[index])
                                   : (double)percl_prediction_probability(prediction, index);
}
