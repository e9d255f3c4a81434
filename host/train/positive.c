#include "train/positive.h"

#include "base/error.h"
#include "base/text.h"
#include "data/encode/fitted.h"
#include "data/table/same_value.h"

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

/* The class that means true, such as 1 or yes, beside one that does not. A letter or a number
 * needs its opposite, since Y beside X and 1 beside 2 mean something else. */
static size_t true_class(const percl_names *classes) {
    int truths[2];
    for (size_t c = 0; c < 2; c++) {
        double value = 0;
        const bool number = percl_parse_double(classes->items[c], &value);
        truths[c] = !number                     ? percl_truth(classes->items[c])
                    : value == 1                ? 1
                    : value == 0 || value == -1 ? 0
                                                : -1;
    }
    for (size_t c = 0; c < 2; c++) {
        const bool word = strlen(classes->items[c]) > 1 && !strchr(classes->items[c], '1');
        if (truths[c] == 1 && (truths[1 - c] == 0 || (truths[1 - c] < 0 && word))) {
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
