#include "cli/present/columns.h"

#include <string.h>

enum { LISTED_NAMES = 8 };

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

/* Adds the name at `index` to a list that shows only its first few. */
static void list_name(char *list, size_t size, size_t index, const char *name) {
    name = index < LISTED_NAMES ? name : "and more";
    if (index <= LISTED_NAMES) {
        percl_append(list, size, "%s%.*s", index ? ", " : "", percl_whole_characters(name, 40),
                     name);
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

void percl_write_task(const percl_data *data, char *text, size_t size) {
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
    snprintf(text, size, "%zu row%s, %zu feature%s; %s%s", info->rows, percl_plural(info->rows),
             features, percl_plural(features),
             info->task == PERCL_TASK_NONE ? "no target" : percl_task_name(info->task), classes);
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
