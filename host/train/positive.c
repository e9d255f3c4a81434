#include "train/positive.h"

#include "base/error.h"
#include "encode/fitted.h"
#include "table/same_value.h"

#include <string.h>

/* The class that the model to start from has as positive, if these are its classes too. */
static size_t inherited_class(const percl_model *init, const percl_names *classes) {
    if (!init || !init->chose_positive ||
        percl_match_value(classes, percl_model_class(init, 1 - init->info.positive)) ==
            PERCL_NOWHERE) {
        return PERCL_NOWHERE;
    }
    return percl_match_value(classes, percl_model_class(init, init->info.positive));
}

/* The true class of a pair such as 0 and 1, -1 and 1, or no and yes. */
static size_t true_class(const percl_names *classes) {
    for (size_t c = 0; c < 2; c++) {
        const char *other = classes->items[1 - c];
        percl_number_name number;
        const bool other_is_false = (percl_all_truths(classes) && percl_truth(other) == 0) ||
                                    strcmp(percl_number_key(other, &number), "-1") == 0;
        if (percl_truth(classes->items[c]) == 1 && other_is_false) {
            return c;
        }
    }
    return PERCL_NOWHERE;
}

/* Rows are counted, since weights often serve to make a rare class count for more. Weights only
 * settle a tie, as in a table that lists each class once beside its count. */
static size_t rarer_class(const percl_encoded_rows *rows) {
    const percl_part *all = rows->parts;
    const size_t count = all->train.count + (all->bags ? 0 : all->validation.count);
    double counts[2] = {0}, weights[2] = {0};
    for (size_t row = 0; row < count; row++) {
        const bool second = rows->targets[row] > 0;
        counts[second]++;
        weights[second] += rows->own_weights ? rows->own_weights[row] : 1;
    }
    return counts[0] != counts[1] ? counts[1] < counts[0] : weights[1] <= weights[0];
}

static bool inherits_threshold(const percl_job_inputs *inputs) {
    return inputs->incremental && inputs->init->info.threshold > 0 &&
           inputs->request.threshold == 0 && inputs->request.threshold_for == PERCL_BY_LOSS;
}

float percl_given_threshold(const percl_job_inputs *inputs) {
    return inherits_threshold(inputs) ? (float)inputs->init->info.threshold
                                      : inputs->request.threshold;
}

/* In a run that release 0.2.0 began, --threshold was given for the second class. */
static bool resumes_old_threshold(const percl_job_inputs *inputs) {
    return inputs->data->schema.old_guesses &&
           (inputs->request.threshold > 0 || inputs->request.threshold_for != PERCL_BY_LOSS);
}

percl_status percl_choose_positive(const percl_job_inputs *inputs, const percl_encoded_rows *rows,
                                   size_t *positive, percl_error *error) {
    const percl_encoder *encoder = rows->parts[0].encoder;
    const percl_names *classes = &encoder->schema.classes;
    *positive = 1;
    if (inputs->request.positive) {
        PERCL_TRY(percl_find_positive(encoder, inputs->request.positive, positive, error));
        if (inherits_threshold(inputs) && *positive != inputs->init->info.positive) {
            return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                              "the model's threshold is for the other class; leave out "
                              "--positive, or give --threshold too");
        }
    } else if (inputs->data && percl_encoder_about(encoder).classes == 2 &&
               !resumes_old_threshold(inputs)) {
        *positive = inherited_class(inputs->init, classes);
        *positive = *positive == PERCL_NOWHERE ? true_class(classes) : *positive;
        *positive = *positive == PERCL_NOWHERE ? rarer_class(rows) : *positive;
    }
    return PERCL_OK;
}
