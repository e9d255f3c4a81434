/* Which measures are shown for a model, under what names, and with what explanation. */
#include "cli/present/results.h"

#include <math.h>
#include <string.h>

enum { CLASSES = 1, VALUES = 2, QUANTILES = 4, COUNTS = 8 };
typedef enum { AMOUNT, SCORE, PERCENT } style;

typedef struct {
    const char *key;
    size_t offset;
    const char *label;
    unsigned applies;
    style style;
} measure;

#define FIELD(name) #name, offsetof(percl_metrics, name)
static const measure measures[] = {
    {FIELD(loss), "loss", CLASSES | VALUES, AMOUNT},
    {FIELD(accuracy), "accuracy", CLASSES, PERCENT},
    {FIELD(log_loss), "log loss", CLASSES, SCORE},
    {FIELD(auc), "AUC", CLASSES, SCORE},
    {FIELD(average_precision), "avg. precision", CLASSES, SCORE},
    {FIELD(balanced_accuracy), "balanced accuracy", CLASSES, PERCENT},
    {FIELD(precision), "precision", CLASSES, PERCENT},
    {FIELD(recall), "recall", CLASSES, PERCENT},
    {FIELD(f1), "F1", CLASSES, SCORE},
    {FIELD(rmse), "RMSE", VALUES, AMOUNT},
    {FIELD(r2), "R²", VALUES, SCORE},
    {FIELD(mae), "MAE", VALUES, AMOUNT},
    {FIELD(deviance), "deviance", COUNTS, AMOUNT},
    {FIELD(pinball_loss), "pinball loss", QUANTILES, AMOUNT},
    {FIELD(coverage), "coverage", QUANTILES, PERCENT},
};
enum { MEASURES = sizeof measures / sizeof *measures };

static const measure *find(const char *key) {
    for (size_t i = 0; key && i < MEASURES; i++) {
        if (strcmp(measures[i].key, key) == 0) {
            return &measures[i];
        }
    }
    return NULL;
}

const char *percl_measure_key(const percl_model *model, size_t index) {
    const percl_model_info *info = percl_model_about(model);
    const unsigned kinds = info->task != PERCL_TASK_REGRESSION ? CLASSES
                           : info->quantiles                   ? VALUES | QUANTILES
                           : info->power > 0                   ? VALUES | COUNTS
                                                               : VALUES;
    for (const measure *each = measures; each < measures + MEASURES; each++) {
        if (each->applies & kinds && index-- == 0) {
            return each->key;
        }
    }
    return NULL;
}

const char *percl_measure_label(const char *key) {
    return find(key)->label;
}

double percl_measure_value(const percl_metrics *metrics, const char *key) {
    double value;
    memcpy(&value, (const char *)metrics + find(key)->offset, sizeof value);
    return value;
}

percl_phrase percl_measure_text(const percl_metrics *metrics, const char *key) {
    const double value = metrics ? percl_measure_value(metrics, key) : NAN;
    const style wanted = find(key)->style;
    percl_phrase text = {""};
    if (!isfinite(value)) {
        percl_append(&text, "-");
    } else if (wanted == PERCENT) {
        percl_append(&text, "%.2f%%", 100 * value);
    } else if (wanted == SCORE && fabs(value) < 1e4) {
        percl_append(&text, "%.4f", value);
    } else {
        percl_append(&text, value >= 1e5 && value < 1e12 ? "%.0f" : "%#.6g", value);
    }
    return text;
}

static bool has_probabilities(const percl_model_info *info) {
    return strcmp(info->output_activation, "step") != 0;
}

static percl_shown_measures usual_measures(const percl_model_info *info) {
    typedef percl_shown_measures list;
    if (info->power > 0) {
        return (list){{"deviance", "rmse", "mae"}};
    }
    if (info->task == PERCL_TASK_REGRESSION) {
        return info->quantiles ? (list){{"pinball_loss", "coverage", "mae", "rmse", "r2"}}
                               : (list){{"rmse", "mae", "r2"}};
    }
    if (!has_probabilities(info)) {
        return (list){{"accuracy", "balanced_accuracy", "f1"}};
    }
    if (info->classes == 2) {
        return (list){{"log_loss", "accuracy", "auc", "average_precision", "precision", "recall"}};
    }
    return info->classes ? (list){{"log_loss", "accuracy", "balanced_accuracy", "f1", "auc"}}
                         : (list){{"log_loss", "accuracy", "auc", "average_precision", "f1"}};
}

percl_shown_measures percl_measures_for(percl_judging judging, const percl_model *model) {
    percl_shown_measures shown = usual_measures(percl_model_about(model));
    const measure *const asked[] = {find(judging.rank_by), find(judging.threshold)};
    for (size_t i = 0; i < 2; i++) {
        /* `loss` is left out, as it has penalties on some rows and class weights on others. */
        if (asked[i] && asked[i] != find("loss")) {
            const char **place = shown.keys;
            while (*place && find(*place) != asked[i]) {
                place++;
            }
            *place = asked[i]->key;
        }
    }
    return shown;
}

static void add_row(percl_table *table, const percl_shown_measures *shown, const char *name,
                    const percl_metrics *metrics) {
    percl_table_row(table, "%s|%zu", name, metrics->rows);
    for (const char *const *key = shown->keys; *key; key++) {
        percl_table_cell(table, "%s", percl_measure_text(metrics, *key).text);
    }
}

static void add_targets(percl_table *table, const percl_model *model,
                        const percl_shown_measures *shown, const percl_metrics *all) {
    enum { MOST_TARGETS = 20 };
    const size_t targets = percl_model_about(model)->targets;
    for (size_t t = 0; t < targets && t < MOST_TARGETS; t++) {
        const char *name = percl_model_target(model, t);
        const percl_metrics own = {.rows = all->rows,
                                   .rmse = all->rmse_by_target[t],
                                   .mae = all->mae_by_target[t],
                                   .r2 = all->r2_by_target[t],
                                   .deviance = NAN};
        percl_phrase label = {""};
        percl_append(&label, "  %.*s", percl_whole_characters(name, 40), name);
        add_row(table, shown, label.text, &own);
    }
    if (targets > MOST_TARGETS) {
        percl_table_row(table, "  and %zu more", targets - MOST_TARGETS);
    }
}

void percl_table_metrics(percl_table *table, const percl_model *model,
                         const percl_shown_measures *shown, const char *name,
                         const percl_metrics *metrics) {
    const bool first = !table->rows;
    if (first) {
        *table = percl_table_with("data|rows");
        for (const char *const *key = shown->keys; *key; key++) {
            percl_table_cell(table, "%s", percl_measure_label(*key));
        }
    }
    add_row(table, shown, name, metrics);
    if (first && metrics->rmse_by_target && percl_model_about(model)->targets > 1) {
        add_targets(table, model, shown, metrics);
    }
    if (first && metrics->constant_guess) {
        add_row(table, shown, "  constant guess", metrics->constant_guess);
    }
}

bool percl_has_weights(const percl_data *data) {
    const percl_column_info *column = NULL;
    size_t i = 0;
    while ((column = percl_data_column(data, i)) && strcmp(column->role, "weight") != 0) {
        i++;
    }
    return column != NULL;
}

void percl_describe_positive(const percl_model *model, percl_phrase *caption) {
    const percl_model_info *info = percl_model_about(model);
    if (info->classes == 2) {
        const char *positive = percl_model_class(model, info->positive);
        percl_append(caption, " The positive class is \"%.*s\"",
                     percl_whole_characters(positive, 80), positive);
        percl_append(caption,
                     has_probabilities(info) ? ", predicted from a probability of %.3g." : ".",
                     info->threshold > 0 ? info->threshold : 0.5);
    }
}

static void describe_decisions(const percl_model *model, percl_phrase *caption) {
    const percl_model_info *info = percl_model_about(model);
    if (info->classes == 2) {
        percl_describe_positive(model, caption);
    } else if (info->task != PERCL_TASK_REGRESSION) {
        percl_append(caption, " F1%s over the %s.",
                     has_probabilities(info) ? " and AUC are means" : " is the mean",
                     info->classes ? "classes"
                                   : "labels; accuracy needs every label of a row right");
    } else if (info->power > 0) {
        percl_append(caption, " The deviance is the mean %s deviance", info->loss);
        if (strcmp(info->loss, "tweedie") == 0) {
            percl_append(caption, ", of power %g", info->power);
        }
        percl_append(caption, "; lower is better.%s",
                     info->exposure
                         ? " That of the constant guess is for one rate, times each row's exposure."
                         : "");
    } else if (info->quantiles > 1) {
        const double low = info->quantile_levels[0],
                     high = info->quantile_levels[info->quantiles - 1];
        percl_append(
            caption,
            " Coverage is the share of targets from quantile %g to %g, and should be %g%%.", low,
            high, 100 * (high - low));
    }
}

percl_phrase percl_measures_caption(percl_judging judging, const percl_model *model,
                                    const percl_data *data) {
    percl_phrase caption = {""};
    describe_decisions(model, &caption);
    if (find(judging.threshold)) {
        percl_append(&caption, " That gives the best %s on the held-out rows.",
                     percl_measure_label(judging.threshold));
    }
    if (percl_has_weights(data)) {
        percl_append(&caption, " Rows count by their weights.");
    }
    if (judging.class_weights) {
        percl_append(&caption, " Class weights enter none of these measures.");
    }
    /* Every sentence came with a space before it, which the first does not need. */
    memmove(caption.text, caption.text + 1, strlen(caption.text));
    return caption;
}

int percl_decimals_for(double largest) {
    return largest > 0 ? (int)fmin(fmax(3 - floor(log10(largest)), 0), 9) : 4;
}

size_t percl_rows_to_explain(const percl_model *model, size_t most) {
    const percl_model_info *info = percl_model_about(model);
    const double outputs = (double)info->members * info->widths[info->layers];
    return (size_t)fmin(fmax(0x1p23 / outputs, 300), (double)most);
}

percl_phrase percl_importance_caption(const percl_evaluation *evaluation, size_t repeats) {
    const percl_evaluation_info *info = percl_evaluation_about(evaluation);
    percl_phrase caption = {""};
    percl_append(&caption,
                 "Importance is how much worse the %s gets when a column is shuffled among %zu "
                 "rows. The spread is its standard deviation over %zu shuffle%s. Columns that say "
                 "the same can each look unimportant.",
                 percl_measure_label(info->explained_by), info->explained_rows, repeats,
                 percl_plural(repeats));
    return caption;
}
