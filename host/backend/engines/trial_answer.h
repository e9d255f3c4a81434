/* What a device or the reference finds in a trial. */
#ifndef PERCL_ENGINES_TRIAL_ANSWER_H
#define PERCL_ENGINES_TRIAL_ANSWER_H

#include "backend/engines/trial_problem.h"

/* An answer is a list of parts, each of which is compared by itself. */
typedef struct {
    struct {
        const float *values;
        size_t count;
        double slack; /* a distance that does not count as an error */
    } parts[64];
    size_t part_count;
    float *values, *end; /* of all the parts */
} percl_answer;

/* Makes the next `count` values a part, and returns them. */
float *percl_add_part(percl_answer *answer, size_t count);
/* Turns a model's parameters, which lie at the answer's end, into a part for each operation that
 * holds how they have changed. */
void percl_add_changes(percl_answer *answer, const percl_trial_problem *p, size_t model);

/* The largest relative error of any part. NaN in `found` gives infinity. */
double percl_largest_error_of(const percl_answer *found, const percl_answer *expected);

/* trial_buffers.c: answers a trial of a stepper or a head. A NULL device stands for the reference.
 */
percl_status percl_answer_for_caller(percl_device *device, const percl_trial_problem *p,
                                     percl_answer *answer, percl_error *error);

#endif
