#include "commands.h"
#include "training.h"

static percl_status print_json(percl_invocation *call, const percl_trained *trained) {
    const percl_job_info *info = percl_job_about(trained->job);
    json_t *models = json_array();
    for (size_t rank = 0; rank < info->results; rank++) {
        json_t *model = json_object();
        percl_json_set(&model, "rank", percl_json_count(rank + 1));
        percl_json_add_result(&model, trained, rank);
        percl_json_set(&model, "diverged",
                       json_boolean(percl_job_result(trained->job, rank)->diverged_epoch));
        percl_json_append(&models, model);
    }
    json_t *object = json_object();
    percl_json_add_job(&object, trained);
    percl_json_set(&object, "ranked_on", json_string(info->ranked_on));
    percl_json_set(&object, "ranked_by", json_string(info->ranked_by));
    percl_json_set(&object, "models", models);
    return percl_print_json(call, object);
}

static percl_status print_ranking(percl_invocation *call, const percl_trained *trained) {
    if (call->json) {
        return print_json(call, trained);
    }
    char title[160];
    percl_write_ranking_title(trained, title, sizeof title);
    puts(title);
    percl_table table = percl_ranking_table(trained, SIZE_MAX);
    const percl_status status = percl_table_print(call, &table, stdout);
    if (status != PERCL_OK) {
        return status;
    }
    putchar('\n');
    return percl_print_best(call, trained);
}

static percl_status run(percl_invocation *call) {
    return percl_run_training(call, print_ranking);
}

const percl_command percl_sweep_command = {
    .name = "sweep",
    .operands = "DATA [-o BEST]",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Train every combination of the repeated options side by side, and rank them",
    .example = "percl sweep moons.csv --hidden 1..12 --lr 0.01 --lr 0.1 --report sweep.html",
    .takes = PERCL_TRAINING_FLAGS,
    .compares = true,
    .run = run,
};
