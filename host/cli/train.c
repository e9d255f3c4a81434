#include "commands.h"
#include "training.h"

static percl_status print_result(percl_invocation *call, const percl_trained *trained) {
    if (call->json) {
        json_t *object = json_object();
        percl_json_add_job(&object, trained);
        percl_json_add_result(&object, trained, 0);
        return percl_print_json(call, object);
    }
    return percl_print_best(call, trained);
}

static percl_status run(percl_invocation *call) {
    return percl_run_training(call, print_result);
}

const percl_command percl_train_command = {
    .name = "train",
    .operands = "DATA [-o MODEL]",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Train a model on a table or an array",
    .example = "percl train titanic.csv --target Survived -o titanic.safetensors",
    .takes = PERCL_TRAINING_FLAGS,
    .run = run,
};
