#include "model/kinds.h"

#include <string.h>

#define NAME_OF(constant, name, formula) name,
const char *const percl_activation_names[] = {PERCL_ACTIVATIONS(NAME_OF) "step", NULL};
const char *const percl_loss_names[] = {
    [PERCL_SOFTMAX] = "softmax", [PERCL_LOGISTIC] = "logistic", [PERCL_SQUARED] = "squared", NULL};
const char *const percl_optimizer_names[] = {[PERCL_SGD] = "sgd", [PERCL_ADAM] = "adam", NULL};
const char *const percl_schedule_names[] = {
    [PERCL_CONSTANT] = "constant", [PERCL_COSINE] = "cosine", NULL};

int percl_name_index(const char *const *names, const char *word) {
    for (int i = 0; word && names[i]; i++) {
        if (strcmp(names[i], word) == 0) {
            return i;
        }
    }
    return -1;
}
