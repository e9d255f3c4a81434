/* How the data was understood, and the summary, measures and ranking of a job. */
#include "cli/present/results.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { LISTED_NAMES = 8 };

const char *percl_task_name(percl_task task) {
    static const char *const names[] = {[PERCL_TASK_NONE] = "none",
                                        [PERCL_TASK_CLASSIFICATION] = "classification",
                                        [PERCL_TASK_REGRESSION] = "regression",
                                        [PERCL_TASK_MULTILABEL] = "multilabel"};
    return names[task];
}

/* Adds the name at `index` to a list that shows only its first few. */
static void list_name(percl_phrase *list, size_t index, const char *name) {
    name = index < LISTED_NAMES ? name : "and more";
    if (index <= LISTED_NAMES) {
        percl_append(list, "%s%.*s", index ? ", " : "", percl_whole_characters(name, 40), name);
    }
}

static void add_column(percl_table *table, const percl_column_info *column) {
    percl_table_row(table, "  %s|%s|%s", column->name, column->role,
                    column->details ? column->details : "");
}

/* The columns of one role: a row each if they are few, else one row for all. */
static void add_role(percl_table *table, const percl_data *data, const char *role) {
    const percl_column_info *column = NULL;
    percl_phrase names = {""};
    size_t count = 0;
    for (size_t i = 0; (column = percl_data_column(data, i)); i++) {
        if (strcmp(column->role, role) == 0) {
            list_name(&names, count++, column->name);
        }
    }
    if (count > LISTED_NAMES) {
        percl_table_row(table, "  %zu columns|%s|%s", count, role, names.text);
        return;
    }
    for (size_t i = 0; (column = percl_data_column(data, i)); i++) {
        if (strcmp(column->role, role) == 0) {
            add_column(table, column);
        }
    }
}

percl_phrase percl_kernels_text(const percl_device_info *device) {
    percl_phrase text = {""};
    percl_append(&text, "kernels %s", device->kernels);
    if (strcmp(device->precision, "float32") != 0) {
        percl_append(&text, ", %s on %s", device->precision, device->matrix_unit);
    }
    return text;
}

percl_phrase percl_task_text(const percl_data *data) {
    const percl_data_info *info = percl_data_about(data);
    size_t features = info->features;
    for (size_t i = 0; i < info->columns; i++) {
        const char *role = percl_data_column(data, i)->role;
        features += strcmp(role, "date") == 0 || strcmp(role, "text") == 0;
    }
    percl_phrase text = {""};
    percl_append(&text, "%zu row%s, %zu feature%s; %s", info->rows, percl_plural(info->rows),
                 features, percl_plural(features),
                 info->task == PERCL_TASK_NONE ? "no target" : percl_task_name(info->task));
    if (info->classes) {
        percl_append(&text, " into %zu classes: ", info->classes);
    }
    for (size_t i = 0; i < info->classes; i++) {
        list_name(&text, i, percl_data_class(data, i));
    }
    return text;
}

percl_table percl_columns_table(const percl_data *data, size_t most) {
    percl_table table = {0};
    if (percl_data_about(data)->columns <= most) {
        for (size_t i = 0; percl_data_column(data, i); i++) {
            add_column(&table, percl_data_column(data, i));
        }
    } else {
        const char *const roles[] = {"number", "category", "date", "ignored", "weight", "target"};
        for (size_t i = 0; i < sizeof roles / sizeof roles[0]; i++) {
            add_role(&table, data, roles[i]);
        }
    }
    return table;
}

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

static void add_setting(percl_phrase *text, const percl_result *result, size_t setting) {
    percl_append(text, ", %s %.*g", percl_swept[setting].flag, digits_of(setting),
                 percl_setting_of(result, setting));
}

percl_phrase percl_model_name(const percl_job *job, size_t rank) {
    const percl_result *result = percl_job_result(job, rank);
    percl_phrase name = {"hidden "};
    percl_append(&name, "%s", percl_widths_text(result->hidden, result->hidden_layers).text);
    for (size_t i = 0; i < PERCL_SWEPT; i++) {
        if (varies(job, i)) {
            add_setting(&name, result, i);
        }
    }
    return name;
}

static percl_phrase network_text(const percl_model_info *model) {
    percl_phrase text = {""};
    if (model->kinds > 0 && model->members > 1) {
        percl_append(&text, "a blend of %zu networks%s; the main one is ", model->members,
                     model->trend ? ", on a linear trend" : "");
    } else if (model->trend) {
        percl_append(&text, "on a linear trend, ");
    } else if (model->members > 1) {
        percl_append(&text, "an ensemble of %zu, each ", model->members);
    }
    if (strcmp(model->embedding, "none") != 0) {
        percl_append(&text, "%s embedding, ", model->embedding);
    }
    for (size_t i = 0; i <= model->layers; i++) {
        percl_append(&text, "%s%u", i ? "-" : "", model->widths[i]);
    }
    if (model->layers > 1) {
        percl_append(&text, ", %s", model->activation);
        for (const char *part = model->structure; *part; part += *part == ',') {
            const size_t length = strcspn(part, ",");
            percl_append(&text, ", %.*s", (int)length, part);
            part += length;
        }
    }
    percl_append(&text,
                 strcmp(model->output_activation, "step") == 0 ? ", step units" : ", %s loss",
                 model->loss);
    return text;
}

static percl_phrase method_text(const percl_job *job) {
    const percl_job_info *info = percl_job_about(job);
    const percl_result *best = percl_job_result(job, 0);
    percl_phrase text = {""};
    if (percl_is_perceptron(job)) {
        percl_append(&text, "%s, %" PRIu64 " update%s, %s", info->algorithm, best->updates,
                     percl_plural(best->updates), best->converged ? "converged" : "not converged");
    } else {
        percl_append(&text, "%s, batch %zu, %s schedule", info->optimizer, info->batch,
                     info->schedule);
    }
    for (size_t i = 0; i < PERCL_SWEPT; i++) {
        if (percl_setting_of(best, i) != 0) {
            add_setting(&text, best, i);
        }
    }
    return text;
}

percl_table percl_summary_table(const percl_trained *trained) {
    const percl_job_info *info = percl_job_about(trained->job);
    const percl_result *best = percl_job_result(trained->job, 0);
    percl_table table = {0};
    percl_table_row(&table, "%s|%s", info->results > 1 ? "best" : "network",
                    network_text(percl_model_about(trained->best)).text);
    percl_table_row(&table, "method|%s", method_text(trained->job).text);
    percl_table_row(&table,
                    best->best_epoch == best->epochs ? "epochs|%" PRIu64
                                                     : "epochs|%" PRIu64
                                                       ", keeping the weights of epoch %" PRIu64,
                    best->epochs, best->best_epoch);
    if (!percl_is_perceptron(trained->job)) {
        percl_table_row(
            &table, "objective|%.6g, the loss on the training rows with any penalties%s",
            best->train->loss, trained->judging.class_weights ? " and class weights" : "");
    }
    percl_table_row(&table, "device|%s (engine %s, %s)", trained->device->name, best->engine,
                    percl_kernels_text(trained->device).text);
    percl_phrase loading = {""};
    if (!isnan(trained->load_seconds)) {
        percl_append(&loading, "%.2f to load, ", trained->load_seconds);
    }
    percl_table_row(&table, "seconds|%s%.2f to compile, %.2f to train", loading.text,
                    info->compile_seconds, info->train_seconds);
    return table;
}

percl_table percl_metrics_table(const percl_trained *trained) {
    const percl_shown_measures shown = percl_measures_for(trained->judging, trained->best);
    percl_table table = {0};
    for (size_t set = PERCL_ROW_SETS; set-- > 0;) {
        const percl_metrics *metrics = percl_result_metrics(percl_job_result(trained->job, 0), set);
        if (metrics) {
            percl_table_metrics(&table, trained->best, &shown, percl_row_sets[set], metrics);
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

percl_phrase percl_ranking_title(const percl_trained *trained) {
    const percl_job_info *info = percl_job_about(trained->job);
    const bool weighted = strcmp(info->ranked_by, "loss") == 0 &&
                          strcmp(info->ranked_on, "test") != 0 && trained->judging.class_weights;
    percl_phrase title = {""};
    percl_append(&title, "%zu model%s, ranked by %s on the %s rows%s", info->results,
                 percl_plural(info->results), percl_measure_label(info->ranked_by), info->ranked_on,
                 weighted ? ", under the class weights" : "");
    return title;
}

percl_table percl_ranking_table(const percl_trained *trained, size_t most_rows) {
    const char *const prefixes[PERCL_ROW_SETS] = {"train", "val.", "CV", "test"};
    const percl_job *job = trained->job;
    const ranking_columns columns = choose_columns(trained);
    percl_table table = percl_table_with("rank|hidden");
    bool shown[PERCL_SWEPT];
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
        percl_table_row(&table, "%zu|%s", rank + 1,
                        percl_widths_text(result->hidden, result->hidden_layers).text);
        for (size_t i = 0; i < PERCL_SWEPT; i++) {
            if (shown[i]) {
                percl_table_cell(&table, "%.*g", digits_of(i), percl_setting_of(result, i));
            }
        }
        for (size_t i = 0; i < columns.count; i++) {
            const percl_metrics *metrics = percl_result_metrics(result, columns.at[i].set);
            percl_table_cell(&table, "%s", percl_measure_text(metrics, columns.at[i].key).text);
        }
        if (result->diverged_epoch) {
            percl_table_cell(&table, "diverged by epoch %" PRIu64, result->diverged_epoch);
        }
    }
    return table;
}
