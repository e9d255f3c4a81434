/* Measures, and the results of train and sweep, as tables or as JSON. */
#include "output.h"

percl_judging percl_judging_given(const percl_invocation *call) {
    return (percl_judging){percl_given(call, "rank-by"), percl_given(call, "threshold"),
                           percl_given(call, "class-weights") != NULL};
}

static void json_add_values(json_t **object, const percl_model *model, const percl_metrics *metrics,
                            size_t first) {
    const char *key = NULL;
    for (size_t i = first; (key = percl_measure_key(model, i)); i++) {
        percl_json_set(object, key, percl_json_number(percl_measure_value(metrics, key)));
    }
}

void percl_json_add_positive(json_t **object, const percl_model *model) {
    const percl_model_info *info = percl_model_about(model);
    if (info->classes == 2) {
        percl_json_set(object, "positive", json_string(percl_model_class(model, info->positive)));
    }
}

static json_t *json_of_targets(const percl_model *model, const percl_metrics *all) {
    json_t *list = json_array();
    for (size_t t = 0; t < percl_model_about(model)->targets; t++) {
        percl_json_append(&list, json_pack("{sssososo}", "name", percl_model_target(model, t),
                                           "rmse", percl_json_number(all->rmse_by_target[t]), "mae",
                                           percl_json_number(all->mae_by_target[t]), "r2",
                                           percl_json_number(all->r2_by_target[t])));
    }
    return list;
}

void percl_json_add_metrics(json_t **object, const char *rows_key, const percl_model *model,
                            const percl_metrics *metrics) {
    percl_json_set(object, rows_key, percl_json_count(metrics->rows));
    json_add_values(object, model, metrics, 0);
    if (metrics->rmse_by_target && percl_model_about(model)->targets > 1) {
        percl_json_set(object, "by_target", json_of_targets(model, metrics));
    }
    if (metrics->constant_guess) {
        json_t *guess = json_object();
        json_add_values(&guess, model, metrics->constant_guess, 1); /* no loss */
        percl_json_set(object, "constant_guess", guess);
    }
}

static void json_add_job(json_t **object, const percl_trained *trained) {
    const percl_job_info *info = percl_job_about(trained->job);
    const percl_data_info *data = percl_data_about(trained->data);
    percl_json_add_device(object, trained->device);
    percl_json_set(object, "task", json_string(percl_task_name(data->task)));
    percl_json_add_positive(object, trained->best);
    percl_json_set(object, "rows", percl_json_count(data->rows));
    percl_json_set(object, "skipped_rows", percl_json_count(data->skipped_rows));
    percl_json_set(object, "features", percl_json_count(data->features));
    percl_json_set(object, "algorithm", json_string(info->algorithm));
    if (!percl_is_perceptron(trained->job)) {
        percl_json_set(object, "optimizer", json_string(info->optimizer));
        percl_json_set(object, "schedule", json_string(info->schedule));
        percl_json_set(object, "batch", percl_json_count(info->batch));
    }
    percl_json_set(object, "seconds",
                   json_pack("{sfsfsf}", "load", trained->load_seconds, "compile",
                             info->compile_seconds, "train", info->train_seconds));
}

static void json_add_measures(json_t **object, const percl_model *model,
                              const percl_result *result) {
    if (result->diverged_epoch) {
        const bool regression = percl_model_about(model)->task == PERCL_TASK_REGRESSION;
        percl_json_set(object, "diverged_epoch", percl_json_count(result->diverged_epoch));
        percl_json_set(object, "loss", json_null());
        percl_json_set(object, regression ? "rmse" : "accuracy", json_null());
        return;
    }
    percl_json_set(object, "best_epoch", percl_json_count(result->best_epoch));
    if (result->threshold > 0) {
        percl_json_set(object, "threshold", percl_json_number(result->threshold));
    }
    percl_json_add_metrics(object, "training_rows", model, result->train);
    const char *const keys[PERCL_ROW_SETS] = {NULL, "validation", "cross_validation", "test"};
    for (size_t set = 1; set < PERCL_ROW_SETS; set++) {
        if (percl_result_metrics(result, set)) {
            json_t *measures = json_object();
            percl_json_add_metrics(&measures, "rows", model, percl_result_metrics(result, set));
            percl_json_set(object, keys[set], measures);
        }
    }
}

static void json_add_result(json_t **object, const percl_trained *trained, size_t rank) {
    const percl_job *job = trained->job;
    const percl_result *result = percl_job_result(job, rank);
    percl_json_set(object, "hidden", percl_json_widths(result->hidden, result->hidden_layers));
    for (size_t i = 0; i < PERCL_SEED; i++) {
        percl_json_set(object, percl_swept[i].key, percl_json_number(percl_setting_of(result, i)));
    }
    percl_json_set(object, percl_swept[PERCL_SEED].key, percl_json_count(result->seed));
    percl_json_set(object, "engine", json_string(result->engine));
    percl_json_set(object, "epochs", percl_json_count(result->epochs));
    if (percl_is_perceptron(job)) {
        percl_json_set(object, "updates", percl_json_count(result->updates));
        percl_json_set(object, "converged", json_boolean(result->converged));
    }
    json_add_measures(object, trained->best, result);
}

static void json_add_ranking(json_t **object, const percl_trained *trained) {
    const percl_job_info *info = percl_job_about(trained->job);
    json_t *models = json_array();
    for (size_t rank = 0; rank < info->results; rank++) {
        json_t *model = json_object();
        percl_json_set(&model, "rank", percl_json_count(rank + 1));
        json_add_result(&model, trained, rank);
        percl_json_set(&model, "diverged",
                       json_boolean(percl_job_result(trained->job, rank)->diverged_epoch));
        percl_json_append(&models, model);
    }
    percl_json_set(object, "ranked_on", json_string(info->ranked_on));
    percl_json_set(object, "ranked_by", json_string(info->ranked_by));
    percl_json_set(object, "models", models);
}

percl_status percl_print_trained(percl_invocation *call, const percl_trained *trained) {
    const bool sweep = call->command->compares;
    if (call->json) {
        json_t *object = json_object();
        json_add_job(&object, trained);
        if (sweep) {
            json_add_ranking(&object, trained);
        } else {
            json_add_result(&object, trained, 0);
        }
        return percl_print_json(call, object);
    }
    if (sweep) {
        puts(percl_ranking_title(trained).text);
        percl_print_table(call, percl_ranking_table(trained, SIZE_MAX), stdout);
        putchar('\n');
    }
    percl_print_table(call, percl_summary_table(trained), stdout);
    putchar('\n');
    percl_print_table(call, percl_metrics_table(trained), stdout);
    percl_print_caption(call, percl_measures_caption(trained->judging, trained->best, call->data));
    return PERCL_OK;
}
