#include "options/data_settings.h"

#include "base/error.h"
#include "options/choices.h"

#include <string.h>

const char *const percl_date_order_names[PERCL_DATE_ORDERS] = {"auto", "dmy", "mdy", "ymd"};

static void parse_separator(const char *text, percl_data_settings *settings) {
    static const struct {
        const char *name;
        char separator;
    } named[] = {{"comma", ','}, {"semicolon", ';'}, {"tab", '\t'},
                 {"\\t", '\t'},  {"space", ' '},     {"auto", 0}};
    for (size_t i = 0; i < sizeof named / sizeof *named; i++) {
        if (strcmp(text, named[i].name) == 0) {
            settings->separator = named[i].separator;
            return;
        }
    }
    if (strlen(text) == 1 && !strchr("\"\r\n", *text)) {
        settings->separator = *text;
    } else {
        settings->bad_separator = text;
    }
}

/* Counts and a pixel's levels can look like classes, so a loss that is only for numbers settles the
 * task. So does the preset for functions, unless the loss is only for classes. */
static percl_task task_of(const percl_options *options) {
    const percl_task task = (percl_task)percl_options_choice(options, "task");
    const bool function = strcmp(percl_options_text(options, "preset", 0), "function") == 0;
    const percl_loss loss = percl_options_count(options, "loss")
                                ? (percl_loss)percl_options_choice(options, "loss")
                                : PERCL_SQUARED;
    const bool numbers = percl_options_count(options, "quantiles") || loss > PERCL_SQUARED ||
                         percl_options_count(options, "exposure") ||
                         (function && loss == PERCL_SQUARED);
    return task == PERCL_TASK_NONE && numbers ? PERCL_TASK_REGRESSION : task;
}

static bool is_for_classes(const percl_options *options) {
    const percl_measure measure = percl_options_count(options, "rank-by")
                                      ? (percl_measure)percl_options_choice(options, "rank-by")
                                      : PERCL_BY_LOSS;
    return (percl_options_count(options, "loss") &&
            percl_options_choice(options, "loss") < PERCL_SQUARED) ||
           (percl_measures[measure].classes && !percl_measures[measure].values) ||
           percl_options_choice(options, "algorithm") != PERCL_BACKPROP ||
           percl_options_count(options, "class-weights") ||
           percl_options_count(options, "label-smoothing");
}

percl_status percl_data_settings_parse(const percl_options *options, percl_data_settings *settings,
                                       percl_error *error) {
    PERCL_TRY(percl_options_copy(options, &settings->storage, error));
    const percl_options *copy = settings->storage;
    settings->task = task_of(copy);
    settings->labels = percl_options_text(copy, "labels", 0);
    settings->encoding = percl_options_text(copy, "encoding", 0);
    settings->format = (percl_format_choice)percl_options_choice(copy, "format");
    settings->decimal = (percl_decimal_choice)percl_options_choice(copy, "decimal");
    settings->header = (percl_header_choice)percl_options_choice(copy, "header");
    settings->date_order = (percl_date_order)percl_options_choice(copy, "date-order");
    settings->plain = strcmp(percl_options_text(copy, "preset", 0), "plain") == 0;
    settings->for_classes = is_for_classes(copy);
    settings->keep_lines = percl_options_choice(copy, "keep-lines") == 1;
    if (percl_options_count(copy, "skip-rows")) {
        settings->skip_rows_given = true;
        settings->skip_rows = (size_t)percl_options_number(copy, "skip-rows", 0);
    }
    if (percl_options_count(copy, "separator")) {
        settings->separator_given = true;
        parse_separator(percl_options_text(copy, "separator", 0), settings);
    }
    settings->target = percl_options_values(copy, "target");
    settings->weight_column = percl_options_values(copy, "weight-column");
    settings->exposure = percl_options_values(copy, "exposure");
    settings->text = percl_options_values(copy, "text");
    settings->keep = percl_options_values(copy, "keep");
    settings->group = percl_options_values(copy, "group");
    settings->time = percl_options_values(copy, "time");
    settings->ignore = percl_options_values(copy, "ignore");
    settings->categorical = percl_options_values(copy, "categorical");
    settings->numeric = percl_options_values(copy, "numeric");
    settings->not_missing = percl_options_values(copy, "not-missing");
    settings->missing = percl_options_values(copy, "missing");
    return PERCL_OK;
}
