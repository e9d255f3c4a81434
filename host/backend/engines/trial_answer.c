#include "backend/engines/trial_answer.h"

#include <float.h>
#include <math.h>

float *percl_add_part(percl_answer *answer, size_t count) {
    answer->parts[answer->part_count].values = answer->end;
    answer->parts[answer->part_count++].count = count;
    answer->end += count;
    return answer->end - count;
}

static double norm(const float *values, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += (double)values[i] * values[i];
    }
    return sqrt(sum);
}

/* The changes may be so small that the parameters' own rounding to
 * float32 is a good part of them. */
void percl_add_changes(percl_answer *answer, const percl_trial_problem *p, size_t model) {
    const percl_network *network = p->recipes[model].network;
    const float *start = p->start[model];
    for (size_t o = 0; o < network->operation_count; o++) {
        size_t count = 0;
        for (size_t t = 0; t < network->operations[o].tensor_count; t++) {
            count += network->operations[o].tensors[t].count;
        }
        answer->parts[answer->part_count].slack = 2 * FLT_EPSILON * norm(start, count);
        float *change = percl_add_part(answer, count);
        for (size_t i = 0; i < count; i++) {
            change[i] -= *start++;
        }
    }
}

double percl_largest_error_of(const percl_answer *found, const percl_answer *expected) {
    double largest = 0;
    for (size_t p = 0; p < expected->part_count; p++) {
        const float *own = found->parts[p].values, *right = expected->parts[p].values;
        double miss = 0;
        for (size_t i = 0; i < expected->parts[p].count; i++) {
            miss += pow((double)own[i] - right[i], 2);
        }
        const double size = norm(right, expected->parts[p].count) +
                            expected->parts[p].slack / PERCL_TRIAL_TOLERANCE;
        largest = isnan(miss) ? INFINITY : miss > 0 ? fmax(largest, sqrt(miss) / size) : largest;
    }
    return largest;
}
