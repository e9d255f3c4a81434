#include "cli/present/results.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

const char *const percl_row_sets[PERCL_ROW_SETS] = {"training", "validation", "cross-validation",
                                                    "test"};

const percl_swept_setting percl_swept[PERCL_SWEPT] = {{"lr", "lr"},
                                                      {"l2", "l2"},
                                                      {"l1", "l1"},
                                                      {"weight-elimination", "weight_elimination"},
                                                      {"weight-decay", "weight_decay"},
                                                      {"dropout", "dropout"},
                                                      {"seed", "seed"}};

double percl_setting_of(const percl_result *result, size_t setting) {
    const double values[PERCL_SWEPT] = {
        result->lr,           result->l2,      result->l1,          result->weight_elimination,
        result->weight_decay, result->dropout, (double)result->seed};
    return values[setting];
}

static int digits_of(size_t setting) {
    return setting == PERCL_SEED ? 16 : 6;
}

static bool varies(const percl_job *job, size_t setting) {
    const percl_result *result = NULL;
    for (size_t rank = 1; (result = percl_job_result(job, rank)); rank++) {
        if (percl_setting_of(result, setting) !=
            percl_setting_of(percl_job_result(job, 0), setting)) {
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

void percl_write_model_name(const percl_job *job, size_t rank, char *text, size_t size) {
    const percl_result *result = percl_job_result(job, rank);
    char hidden[128];
    percl_write_widths(result->hidden, result->hidden_layers, hidden, sizeof hidden);
    snprintf(text, size, "hidden %s", hidden);
    for (size_t i = 0; i < PERCL_SWEPT; i++) {
        if (varies(job, i)) {
            percl_append(text, size, ", %s %.*g", percl_swept[i].flag, digits_of(i),
                         percl_setting_of(result, i));
        }
    }
}

static void write_network(const percl_model_info *model, char *text, size_t size) {
    text[0] = '\0';
    if (model->members > 1) {
        percl_append(text, size, "an ensemble of %zu, each ", model->members);
    }
    if (strcmp(model->embedding, "none") != 0) {
        percl_append(text, size, "%s embedding, ", model->embedding);
    }
    for (size_t i = 0; i <= model->layers; i++) {
        percl_append(text, size, "%s%u", i ? "-" : "", model->widths[i]);
    }
    if (model->layers > 1) {
        percl_append(text, size, ", %s", model->activation);
    }
    percl_append(text, size,
                 strcmp(model->output_activation, "step") == 0 ? ", step units" : ", %s loss",
                 model->loss);
}

static void write_method(const percl_job *job, char *text, size_t size) {
    const percl_job_info *info = percl_job_about(job);
    const percl_result *best = percl_job_result(job, 0);
    text[0] = '\0';
    if (percl_is_perceptron(job)) {
        percl_append(text, size, "%s, %" PRIu64 " update%s, %s", info->algorithm, best->updates,
                     percl_plural(best->updates), best->converged ? "converged" : "not converged");
    } else {
        percl_append(text, size, "%s, batch %zu, %s schedule", info->optimizer, info->batch,
                     info->schedule);
    }
    for (size_t i = 0; i < PERCL_SWEPT; i++) {
        if (percl_setting_of(best, i) != 0) {
            percl_append(text, size, ", %s %.*g", percl_swept[i].flag, digits_of(i),
                         percl_setting_of(best, i));
        }
    }
}

static void add_fact(percl_table *table, const char *name) {
    percl_table_row(table);
    percl_table_cell(table, "%s", name);
}

percl_table percl_summary_table(const percl_trained *trained) {
    const percl_job_info *info = percl_job_about(trained->job);
    const percl_result *best = percl_job_result(trained->job, 0);
    const percl_device_info *device = trained->device;
    percl_table table = {0};
    char text[400];
    write_network(percl_model_about(trained->best), text, sizeof text);
    add_fact(&table, info->results > 1 ? "best" : "network");
    percl_table_cell(&table, "%s", text);
    write_method(trained->job, text, sizeof text);
    add_fact(&table, "method");
    percl_table_cell(&table, "%s", text);
    snprintf(text, sizeof text, "%" PRIu64, best->epochs);
    if (best->best_epoch != best->epochs) {
        percl_append(text, sizeof text, ", keeping the weights of epoch %" PRIu64,
                     best->best_epoch);
    }
    add_fact(&table, "epochs");
    percl_table_cell(&table, "%s", text);
    if (!percl_is_perceptron(trained->job)) {
        add_fact(&table, "objective");
        percl_table_cell(&table, "%.6g, the loss on the training rows with any penalties%s",
                         best->train->loss,
                         trained->judging.class_weights ? " and class weights" : "");
    }
    add_fact(&table, "device");
    percl_table_cell(&table, "%s (engine %s, kernels %s)", device->name, best->engine,
                     device->kernels);
    add_fact(&table, "seconds");
    text[0] = '\0';
    if (!isnan(trained->load_seconds)) {
        percl_append(text, sizeof text, "%.2f to load, ", trained->load_seconds);
    }
    percl_table_cell(&table, "%s%.2f to compile, %.2f to train", text, info->compile_seconds,
                     info->train_seconds);
    return table;
}

percl_table percl_metrics_table(const percl_trained *trained) {
    const percl_shown_measures shown = percl_measures_for(trained->judging, trained->best);
    percl_table table = {0};
    for (size_t set = PERCL_ROW_SETS; set-- > 0;) {
        const percl_metrics *metrics = percl_result_metrics(percl_job_result(trained->job, 0), set);
        if (metrics) {
            percl_table_metrics(&table, &shown, percl_row_sets[set], metrics);
        }
    }
    return table;
}

/* The measures in a ranking: the one that ranks, then the main two on each set of rows. */
typedef struct {
    size_t count;
    struct {
        size_t set;
        const char *key;
    } at[2 * PERCL_ROW_SETS + 1];
} ranking_columns;

static ranking_columns choose_columns(const percl_trained *trained) {
    const percl_job_info *info = percl_job_about(trained->job);
    const percl_result *best = percl_job_result(trained->job, 0);
    const percl_shown_measures shown = percl_measures_for(trained->judging, trained->best);
    ranking_columns columns = {1, {{0, info->ranked_by}}};
    while (strcmp(percl_row_sets[columns.at[0].set], info->ranked_on) != 0) {
        columns.at[0].set++;
    }
    for (size_t set = PERCL_ROW_SETS; set-- > 0;) {
        const percl_metrics *metrics = percl_result_metrics(best, set);
        for (size_t i = 0; metrics && i < 2; i++) {
            /* Without class weights, the loss of classes is often the log loss itself. */
            const bool repeats =
                set == columns.at[0].set &&
                (strcmp(shown.keys[i], info->ranked_by) == 0 ||
                 (strcmp(shown.keys[i], "log_loss") == 0 && strcmp(info->ranked_by, "loss") == 0 &&
                  fabs(metrics->loss - metrics->log_loss) < 1e-6));
            if (!repeats) {
                columns.at[columns.count].set = set;
                columns.at[columns.count++].key = shown.keys[i];
            }
        }
    }
    return columns;
}

void percl_write_ranking_title(const percl_trained *trained, char *text, size_t size) {
    const percl_job_info *info = percl_job_about(trained->job);
    const bool weighted = strcmp(info->ranked_by, "loss") == 0 &&
                          strcmp(info->ranked_on, "test") != 0 && trained->judging.class_weights;
    snprintf(text, size, "%zu model%s, ranked by %s on the %s rows%s", info->results,
             percl_plural(info->results), percl_measure_label(info->ranked_by), info->ranked_on,
             weighted ? ", under the class weights" : "");
}

percl_table percl_ranking_table(const percl_trained *trained, size_t most_rows) {
    const char *const prefixes[PERCL_ROW_SETS] = {"train", "val.", "CV", "test"};
    const percl_job *job = trained->job;
    const ranking_columns columns = choose_columns(trained);
    percl_table table = {0};
    bool shown[PERCL_SWEPT];
    percl_table_headings(&table, "rank|hidden");
    for (size_t i = 0; i < PERCL_SWEPT; i++) {
        shown[i] = varies(job, i);
        if (shown[i]) {
            percl_table_cell(&table, "%s", percl_swept[i].flag);
        }
    }
    for (size_t i = 0; i < columns.count; i++) {
        percl_table_cell(&table, "%s %s", prefixes[columns.at[i].set],
                         percl_measure_label(columns.at[i].key));
    }
    percl_table_cell(&table, "%s", "");
    const percl_result *result = NULL;
    for (size_t rank = 0; rank < most_rows && (result = percl_job_result(job, rank)); rank++) {
        char hidden[128];
        percl_write_widths(result->hidden, result->hidden_layers, hidden, sizeof hidden);
        percl_table_row(&table);
        percl_table_cell(&table, "%zu", rank + 1);
        percl_table_cell(&table, "%s", hidden);
        for (size_t i = 0; i < PERCL_SWEPT; i++) {
            if (shown[i]) {
                percl_table_cell(&table, "%.*g", digits_of(i), percl_setting_of(result, i));
            }
        }
        for (size_t i = 0; i < columns.count; i++) {
            percl_table_measure(&table, percl_result_metrics(result, columns.at[i].set),
                                columns.at[i].key);
        }
        if (result->diverged_epoch) {
            percl_table_cell(&table, "diverged by epoch %" PRIu64, result->diverged_epoch);
        }
    }
    return table;
}
