#include "results.h"

#include "files.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

const char *const percl_row_sets[PERCL_ROW_SETS] = {"training", "validation", "cross-validation",
                                                    "test"};

/* The settings that a sweep varies, besides the hidden sizes. */
enum { SETTINGS = 7, SEED = SETTINGS - 1 };
static const struct {
    const char *flag, *key;
} settings[SETTINGS] = {{"lr", "lr"},
                        {"l2", "l2"},
                        {"l1", "l1"},
                        {"weight-elimination", "weight_elimination"},
                        {"weight-decay", "weight_decay"},
                        {"dropout", "dropout"},
                        {"seed", "seed"}};

static double setting_of(const percl_result *result, size_t setting) {
    const double values[SETTINGS] = {
        result->lr,           result->l2,      result->l1,          result->weight_elimination,
        result->weight_decay, result->dropout, (double)result->seed};
    return values[setting];
}

static int digits_of(size_t setting) {
    return setting == SEED ? 16 : 6;
}

static bool varies(const percl_job *job, size_t setting) {
    const percl_result *result = NULL;
    for (size_t rank = 1; (result = percl_job_result(job, rank)); rank++) {
        if (setting_of(result, setting) != setting_of(percl_job_result(job, 0), setting)) {
            return true;
        }
    }
    return false;
}

const percl_metrics *percl_result_metrics(const percl_result *result, size_t set) {
    const percl_metrics *const metrics[PERCL_ROW_SETS] = {result->train, result->validation,
                                                          result->cross_validation, result->test};
    return result->diverged_epoch ? NULL : metrics[set];
}

bool percl_is_perceptron(const percl_job *job) {
    return strcmp(percl_job_about(job)->algorithm, "backprop") != 0;
}

static void append(char *text, size_t size, const char *format, ...) PERCL_PRINTF(3);
static void append(char *text, size_t size, const char *format, ...) {
    const size_t used = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + used, size - used, format, arguments);
    va_end(arguments);
}

void percl_write_model_name(const percl_job *job, size_t rank, char *text, size_t size) {
    const percl_result *result = percl_job_result(job, rank);
    char hidden[128];
    percl_write_widths(result->hidden, result->hidden_layers, hidden, sizeof hidden);
    snprintf(text, size, "hidden %s", hidden);
    for (size_t i = 0; i < SETTINGS; i++) {
        if (varies(job, i)) {
            append(text, size, ", %s %.*g", settings[i].flag, digits_of(i), setting_of(result, i));
        }
    }
}

static void write_network(const percl_model_info *model, char *text, size_t size) {
    text[0] = '\0';
    if (model->members > 1) {
        append(text, size, "an ensemble of %zu, each ", model->members);
    }
    if (strcmp(model->embedding, "none") != 0) {
        append(text, size, "%s embedding, ", model->embedding);
    }
    for (size_t i = 0; i <= model->layers; i++) {
        append(text, size, "%s%u", i ? "-" : "", model->widths[i]);
    }
    if (model->layers > 1) {
        append(text, size, ", %s", model->activation);
    }
    append(text, size, strcmp(model->output_activation, "step") == 0 ? ", step units" : ", %s loss",
           model->loss);
}

static void write_method(const percl_job *job, char *text, size_t size) {
    const percl_job_info *info = percl_job_about(job);
    const percl_result *best = percl_job_result(job, 0);
    text[0] = '\0';
    if (percl_is_perceptron(job)) {
        append(text, size, "%s, %" PRIu64 " update%s, %s", info->algorithm, best->updates,
               percl_plural(best->updates), best->converged ? "converged" : "not converged");
    } else {
        append(text, size, "%s, batch %zu, %s schedule", info->optimizer, info->batch,
               info->schedule);
    }
    for (size_t i = 0; i < SETTINGS; i++) {
        if (setting_of(best, i) != 0) {
            append(text, size, ", %s %.*g", settings[i].flag, digits_of(i), setting_of(best, i));
        }
    }
}

static void add_fact(percl_table *table, const char *name) {
    percl_table_row(table);
    percl_table_cell(table, "%s", name);
}

percl_table percl_summary_table(const percl_training *training) {
    const percl_job_info *info = percl_job_about(training->job);
    const percl_result *best = percl_job_result(training->job, 0);
    const percl_device_info *device = training->used;
    percl_table table = {0};
    char text[400];
    write_network(percl_model_about(training->best), text, sizeof text);
    add_fact(&table, info->results > 1 ? "best" : "network");
    percl_table_cell(&table, "%s", text);
    write_method(training->job, text, sizeof text);
    add_fact(&table, "method");
    percl_table_cell(&table, "%s", text);
    snprintf(text, sizeof text, "%" PRIu64, best->epochs);
    if (best->best_epoch != best->epochs) {
        append(text, sizeof text, ", keeping the weights of epoch %" PRIu64, best->best_epoch);
    }
    add_fact(&table, "epochs");
    percl_table_cell(&table, "%s", text);
    add_fact(&table, "device");
    percl_table_cell(&table, "%s (engine %s, kernels %s)", device->name, best->engine,
                     device->kernels);
    add_fact(&table, "seconds");
    percl_table_cell(&table, "%.2f to load, %.2f to compile, %.2f to train", training->load_seconds,
                     info->compile_seconds, info->train_seconds);
    return table;
}

percl_table percl_metrics_table(const percl_job *job) {
    percl_table table = {0};
    for (size_t set = 0; set < PERCL_ROW_SETS; set++) {
        percl_table_metrics(&table, percl_row_sets[set],
                            percl_result_metrics(percl_job_result(job, 0), set));
    }
    return table;
}

static void add_measure_headings(percl_table *table, const percl_result *best) {
    const char *const prefixes[PERCL_ROW_SETS] = {"", "val. ", "CV ", "test "};
    for (size_t set = 0; set < PERCL_ROW_SETS; set++) {
        const percl_metrics *metrics = percl_result_metrics(best, set);
        if (metrics) {
            percl_table_cell(table, "%sloss", prefixes[set]);
            percl_table_cell(table, "%s%s", prefixes[set],
                             isnan(metrics->accuracy) ? "RMSE" : "accuracy");
        }
    }
    percl_table_cell(table, "%s", "");
}

static void add_measures(percl_table *table, const percl_result *result, const percl_result *best) {
    for (size_t set = 0; set < PERCL_ROW_SETS; set++) {
        const percl_metrics *metrics = percl_result_metrics(result, set);
        if (metrics) {
            percl_table_measures(table, metrics);
        } else if (percl_result_metrics(best, set)) {
            percl_table_cell(table, "-");
            percl_table_cell(table, "-");
        }
    }
    if (result->diverged_epoch) {
        percl_table_cell(table, "diverged by epoch %" PRIu64, result->diverged_epoch);
    }
}

percl_table percl_ranking_table(const percl_job *job, size_t most_rows) {
    const percl_result *best = percl_job_result(job, 0);
    percl_table table = {0};
    bool shown[SETTINGS];
    percl_table_headings(&table, "rank|hidden");
    for (size_t i = 0; i < SETTINGS; i++) {
        shown[i] = varies(job, i);
        if (shown[i]) {
            percl_table_cell(&table, "%s", settings[i].flag);
        }
    }
    add_measure_headings(&table, best);
    const percl_result *result = NULL;
    for (size_t rank = 0; rank < most_rows && (result = percl_job_result(job, rank)); rank++) {
        char hidden[128];
        percl_write_widths(result->hidden, result->hidden_layers, hidden, sizeof hidden);
        percl_table_row(&table);
        percl_table_cell(&table, "%zu", rank + 1);
        percl_table_cell(&table, "%s", hidden);
        for (size_t i = 0; i < SETTINGS; i++) {
            if (shown[i]) {
                percl_table_cell(&table, "%.*g", digits_of(i), setting_of(result, i));
            }
        }
        add_measures(&table, result, best);
    }
    return table;
}

void percl_json_add_job(json_t **object, const percl_training *training) {
    const percl_job_info *info = percl_job_about(training->job);
    const percl_data_info *data = percl_data_about(training->data);
    percl_json_describe_device(object, training->used);
    percl_json_set(object, "task", json_string(percl_task_name(data->task)));
    percl_json_set(object, "rows", percl_json_count(data->rows));
    percl_json_set(object, "skipped_rows", percl_json_count(data->skipped_rows));
    percl_json_set(object, "features", percl_json_count(data->features));
    percl_json_set(object, "algorithm", json_string(info->algorithm));
    if (!percl_is_perceptron(training->job)) {
        percl_json_set(object, "optimizer", json_string(info->optimizer));
        percl_json_set(object, "schedule", json_string(info->schedule));
        percl_json_set(object, "batch", percl_json_count(info->batch));
    }
    percl_json_set(object, "seconds",
                   json_pack("{sfsfsf}", "load", training->load_seconds, "compile",
                             info->compile_seconds, "train", info->train_seconds));
}

static void json_add_measures(json_t **object, const percl_job *job, const percl_result *result) {
    if (result->diverged_epoch) {
        const bool regression = isnan(percl_job_result(job, 0)->train->accuracy);
        percl_json_set(object, "diverged_epoch", percl_json_count(result->diverged_epoch));
        percl_json_set(object, "loss", json_null());
        percl_json_set(object, regression ? "rmse" : "accuracy", json_null());
        return;
    }
    percl_json_set(object, "best_epoch", percl_json_count(result->best_epoch));
    percl_json_add_metrics(object, "training_rows", result->train);
    const char *const keys[PERCL_ROW_SETS] = {NULL, "validation", "cross_validation", "test"};
    for (size_t set = 1; set < PERCL_ROW_SETS; set++) {
        if (percl_result_metrics(result, set)) {
            json_t *measures = json_object();
            percl_json_add_metrics(&measures, "rows", percl_result_metrics(result, set));
            percl_json_set(object, keys[set], measures);
        }
    }
}

void percl_json_add_result(json_t **object, const percl_job *job, size_t rank) {
    const percl_result *result = percl_job_result(job, rank);
    percl_json_set(object, "hidden", percl_json_widths(result->hidden, result->hidden_layers));
    for (size_t i = 0; i < SEED; i++) {
        percl_json_set(object, settings[i].key, percl_json_number(setting_of(result, i)));
    }
    percl_json_set(object, settings[SEED].key, percl_json_count(result->seed));
    percl_json_set(object, "engine", json_string(result->engine));
    percl_json_set(object, "epochs", percl_json_count(result->epochs));
    if (percl_is_perceptron(job)) {
        percl_json_set(object, "updates", percl_json_count(result->updates));
        percl_json_set(object, "converged", json_boolean(result->converged));
    }
    json_add_measures(object, job, result);
}
