#include "files.h"

#include "given.h"
#include "output.h"
#include "system.h"

#include <string.h>

enum { LISTED_COLUMNS = 30, LISTED_NAMES = 8, LISTED_NOTICES = 12, MOST_NOTICES = 100000 };

percl_status percl_check_outputs(percl_invocation *call) {
    enum { OUTPUTS = 3, FLAGS = 7 };
    const char *const flags[FLAGS] = {"output", "report", "checkpoint", "labels",
                                      "test",   "init",   "test-labels"};
    for (size_t i = 0; i < OUTPUTS; i++) {
        const char *path = percl_given(call, flags[i]);
        if (!path) {
            continue;
        }
        if (strcmp(path, "-") == 0) {
            return PERCL_USAGE(call, "--%s needs the name of a file, not -", flags[i]);
        }
        if (percl_same_file(path, call->operands[0])) {
            return PERCL_USAGE(call, "--%s %s would replace the input file; choose another name",
                               flags[i], path);
        }
        for (size_t j = i + 1; j < FLAGS; j++) {
            if (percl_same_file(path, percl_given(call, flags[j]))) {
                return PERCL_USAGE(call,
                                   "--%s %s would replace the file of --%s; choose another name",
                                   flags[i], path, flags[j]);
            }
        }
        const percl_status status = percl_file_check(path, &call->error);
        if (status != PERCL_OK) {
            return status;
        }
    }
    return PERCL_OK;
}

percl_status percl_load_model(percl_invocation *call, percl_model **model) {
    const percl_status status = percl_model_load(call->operands[0], model, &call->error);
    if (status == PERCL_OK && percl_model_about(*model)->bare) {
        percl_notice(call,
                     "%s has only weights, so %s hidden layers, the %s loss and no scaling are "
                     "assumed",
                     call->operands[0], percl_model_about(*model)->activation,
                     percl_model_about(*model)->loss);
    }
    return status;
}

const char *percl_task_name(percl_task task) {
    switch (task) {
    case PERCL_TASK_CLASSIFICATION:
        return "classification";
    case PERCL_TASK_REGRESSION:
        return "regression";
    case PERCL_TASK_MULTILABEL:
        return "multilabel";
    default:
        return "none";
    }
}

void percl_show_notices(const percl_invocation *call, const percl_data *data) {
    const char *notice = NULL;
    size_t fresh = 0;
    for (size_t i = 0; (notice = percl_data_notice(data, i)); i++) {
        /* The chunks of a stream repeat their notices. */
        if (json_object_get(call->notices, notice) ||
            json_object_size(call->notices) >= MOST_NOTICES) {
            continue;
        }
        json_object_set_new_nocheck(call->notices, notice, json_true());
        if (fresh++ < LISTED_NOTICES) {
            percl_note(call, "Note: %s", notice);
        }
    }
    if (fresh > LISTED_NOTICES) {
        percl_note(call, "Note: and %zu more", fresh - LISTED_NOTICES);
    }
}

/* Adds the name at `index` to a list that shows only its first few. */
static void list_name(char *list, size_t size, size_t index, const char *name) {
    const size_t used = strlen(list);
    if (index <= LISTED_NAMES) {
        snprintf(list + used, size - used, "%s%s", index ? ", " : "",
                 index < LISTED_NAMES ? name : "...");
    }
}

static void add_column(percl_table *table, const percl_column_info *column) {
    percl_table_row(table);
    percl_table_cell(table, "  %s", column->name);
    percl_table_cell(table, "%s", column->role);
    percl_table_cell(table, "%s", column->details ? column->details : "");
}

/* The columns of one role: a row each if they are few, else one row for all. */
static void add_role(percl_table *table, const percl_data *data, const char *role) {
    const percl_column_info *column = NULL;
    char names[400] = "";
    size_t count = 0;
    for (size_t i = 0; (column = percl_data_column(data, i)); i++) {
        if (strcmp(column->role, role) == 0) {
            list_name(names, sizeof names, count++, column->name);
        }
    }
    if (count > LISTED_NAMES) {
        percl_table_row(table);
        percl_table_cell(table, "  %zu columns", count);
        percl_table_cell(table, "%s", role);
        percl_table_cell(table, "%s", names);
        return;
    }
    for (size_t i = 0; (column = percl_data_column(data, i)); i++) {
        if (strcmp(column->role, role) == 0) {
            add_column(table, column);
        }
    }
}

static void describe_task(const percl_invocation *call, const char *path, const percl_data *data) {
    const percl_data_info *info = percl_data_about(data);
    char classes[400] = "";
    if (info->classes) {
        snprintf(classes, sizeof classes, " into %zu classes: ", info->classes);
    }
    for (size_t i = 0; i < info->classes; i++) {
        list_name(classes, sizeof classes, i, percl_data_class(data, i));
    }
    size_t features = info->features;
    for (size_t i = 0; i < info->columns; i++) {
        features += strcmp(percl_data_column(data, i)->role, "date") == 0;
    }
    percl_note(call, "%s: %zu row%s, %zu feature%s; %s%s",
               strcmp(path, "-") == 0 ? "standard input" : path, info->rows,
               percl_plural(info->rows), features, percl_plural(features),
               info->task == PERCL_TASK_NONE ? "no target" : percl_task_name(info->task), classes);
}

percl_status percl_describe_data(percl_invocation *call, const char *path, const percl_data *data) {
    if (call->quiet) {
        percl_show_notices(call, data); /* for the report */
        return PERCL_OK;
    }
    describe_task(call, path, data);
    percl_table table = {0};
    if (percl_data_about(data)->columns <= LISTED_COLUMNS) {
        for (size_t i = 0; percl_data_column(data, i); i++) {
            add_column(&table, percl_data_column(data, i));
        }
    } else {
        const char *const roles[] = {"number", "category", "date", "ignored", "weight", "target"};
        for (size_t i = 0; i < sizeof roles / sizeof roles[0]; i++) {
            add_role(&table, data, roles[i]);
        }
    }
    const percl_status status = percl_table_print(call, &table, stderr);
    percl_show_notices(call, data);
    return status;
}
