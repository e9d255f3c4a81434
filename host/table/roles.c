#include "table/roles.h"

#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"
#include "table/cell.h"

#include <string.h>

static percl_status name_columns(percl_sheet *sheet, percl_layout layout, percl_error *error) {
    percl_schema *schema = &sheet->schema;
    const size_t inputs = layout.width - layout.outputs;
    for (size_t i = 0; i < layout.width; i++) {
        const char *name = layout.names ? layout.names[i] : "";
        if (!percl_is_utf8(name)) {
            return PERCL_FAIL(error, PERCL_ERROR_DATA,
                              "%s:%zu: the name \"%s\" is not UTF-8; name the file's encoding, as "
                              "in --encoding windows-1252",
                              sheet->path, sheet->line, percl_quote(name).text);
        }
        sheet->fields[i].anonymous = layout.names && !*name && i == 0;
        const bool ok = *name        ? percl_names_add_fresh(&schema->names, name)
                        : i < inputs ? percl_schema_name_position(schema)
                                     : percl_schema_name_target(schema, i - inputs, layout.outputs);
        if (!ok) {
            return PERCL_OUT_OF_MEMORY(error);
        }
        if (*name && strcmp(name, schema->names.items[i]) != 0) {
            PERCL_TRY(percl_sheet_notice(sheet, error, "a second column \"%s\" is called \"%s\"",
                                         percl_quote(name).text,
                                         percl_quote(schema->names.items[i]).text));
        }
    }
    return PERCL_OK;
}

typedef struct {
    char text[1024];
} listing;

static listing list_columns(const percl_sheet *sheet) {
    listing list;
    if (!sheet->schema.named) {
        percl_format(list.text, sizeof list.text, "the file has no header, and columns 1 to %zu",
                     sheet->width);
        return list;
    }
    size_t used = (size_t)percl_format(list.text, sizeof list.text, "the file has");
    for (size_t i = 0; i < sheet->width; i++) {
        if (used > sizeof list.text - 100) {
            percl_format(list.text + used, 100, " and %zu more", sheet->width - i);
            break;
        }
        used += (size_t)percl_format(list.text + used, 100, "%s \"%s\"", i ? "," : "",
                                     percl_quote(sheet->schema.names.items[i]).text);
    }
    return list;
}

static size_t find_column(const percl_sheet *sheet, const char *text) {
    const size_t named = percl_names_match(&sheet->schema.names, text);
    if (named != PERCL_NOWHERE || text[strspn(text, "0123456789")]) {
        return named;
    }
    const unsigned long long number = strtoull(text, NULL, 10);
    return number >= 1 && number <= sheet->width ? (size_t)number - 1 : PERCL_NOWHERE;
}

static percl_status mark_column(percl_sheet *sheet, const char *option, const char *text,
                                percl_role role, percl_error *error) {
    const size_t column = find_column(sheet, text);
    if (column == PERCL_NOWHERE) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "%s: --%s \"%s\" names no column; %s",
                          sheet->path, option, percl_quote(text).text, list_columns(sheet).text);
    }
    percl_field *field = &sheet->fields[column];
    if (field->fixed && field->role != role) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "%s: --%s \"%s\" names a column that already has the role \"%s\"; give "
                          "each column one role",
                          sheet->path, option, percl_quote(text).text,
                          percl_role_names[field->role]);
    }
    field->role = role;
    field->fixed = true;
    field->text = role == PERCL_ROLE_CATEGORY;
    field->reason = "as asked";
    return PERCL_OK;
}

/* Each value is one column or, failing that, a list of them. */
static percl_status mark_columns(percl_sheet *sheet, percl_option_values named, percl_role role,
                                 percl_error *error) {
    percl_status status = PERCL_OK;
    for (size_t i = 0; status == PERCL_OK && i < named.count; i++) {
        char *list = strdup(named.values[i]);
        if (!list) {
            return PERCL_OUT_OF_MEMORY(error);
        }
        const bool whole = role == PERCL_ROLE_WEIGHT || find_column(sheet, list) != PERCL_NOWHERE;
        for (char *item = list; status == PERCL_OK && item;) {
            const size_t length = strcspn(item, whole ? "" : ",");
            char *next = item[length] ? item + length + 1 : NULL;
            item[length] = '\0';
            status = mark_column(sheet, named.option, percl_cell_trim(item, length), role, error);
            item = next;
        }
        free(list);
    }
    return status;
}

static size_t count_role(const percl_sheet *sheet, percl_role role) {
    size_t count = 0;
    for (size_t i = 0; i < sheet->width; i++) {
        count += sheet->fields[i].role == role;
    }
    return count;
}

static percl_status choose_targets(percl_sheet *sheet, percl_layout layout, percl_error *error) {
    percl_schema *schema = &sheet->schema;
    schema->task = sheet->settings->task;
    if (count_role(sheet, PERCL_ROLE_TARGET) == 0) {
        size_t last = sheet->width - 1;
        while (last > 0 && !(sheet->fields[last].role <= PERCL_ROLE_CATEGORY)) {
            last--;
        }
        if (sheet->fields[last].role == PERCL_ROLE_CATEGORY && schema->task == PERCL_TASK_NONE) {
            schema->task = PERCL_TASK_CLASSIFICATION;
        }
        sheet->fields[last].role = PERCL_ROLE_TARGET;
    }
    if (layout.classes && schema->task == PERCL_TASK_NONE) {
        schema->task = PERCL_TASK_CLASSIFICATION;
    }
    const bool single = count_role(sheet, PERCL_ROLE_TARGET) == 1;
    if (!single && !layout.outputs && schema->task == PERCL_TASK_CLASSIFICATION) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "classification takes one --target; for several columns of 0 and 1, "
                          "use --task multilabel");
    }
    for (size_t i = 0; i < sheet->width; i++) {
        percl_field *field = &sheet->fields[i];
        if (field->role == PERCL_ROLE_TARGET) {
            field->text = single && schema->task <= PERCL_TASK_CLASSIFICATION;
            field->fixed = single ? schema->task == PERCL_TASK_CLASSIFICATION ||
                                        schema->task == PERCL_TASK_MULTILABEL
                                  : true;
        }
    }
    return PERCL_OK;
}

static percl_status follow_options(percl_sheet *sheet, percl_layout layout, percl_error *error) {
    if (layout.outputs && sheet->settings->target.count) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "%s: the format or --labels already gives the target; drop --target",
                          sheet->path);
    }
    PERCL_TRY(mark_columns(sheet, sheet->settings->target, PERCL_ROLE_TARGET, error));
    PERCL_TRY(mark_columns(sheet, sheet->settings->weight_column, PERCL_ROLE_WEIGHT, error));
    PERCL_TRY(mark_columns(sheet, sheet->settings->ignore, PERCL_ROLE_IGNORED, error));
    PERCL_TRY(mark_columns(sheet, sheet->settings->categorical, PERCL_ROLE_CATEGORY, error));
    PERCL_TRY(mark_columns(sheet, sheet->settings->numeric, PERCL_ROLE_NUMBER, error));
    return choose_targets(sheet, layout, error);
}

static void adopt(percl_sheet *sheet, size_t column, const percl_column *given) {
    percl_field *field = &sheet->fields[column];
    field->role = given->role;
    field->fixed = true;
    field->reason = "the model does not use it";
    field->known = given->role == PERCL_ROLE_CATEGORY ? &given->categories : NULL;
    memcpy(field->unit, given->unit, sizeof field->unit);
}

static percl_status match_names(percl_sheet *sheet, percl_error *error) {
    const percl_schema *given = sheet->given;
    for (size_t i = 0; i < given->names.count; i++) {
        const size_t column = percl_names_match(&sheet->schema.names, given->names.items[i]);
        if (column != PERCL_NOWHERE && !sheet->fields[column].fixed) {
            adopt(sheet, column, &given->columns[i]);
        } else if (percl_is_feature(&given->columns[i])) {
            return PERCL_FAIL(error, PERCL_ERROR_DATA,
                              "%s: the model needs column \"%s\", but %s; add or rename it",
                              sheet->path, percl_quote(given->names.items[i]).text,
                              list_columns(sheet).text);
        }
    }
    for (size_t i = 0; i < sheet->width; i++) {
        if (!sheet->fields[i].fixed) {
            adopt(sheet, i, &(percl_column){.role = PERCL_ROLE_IGNORED});
        }
    }
    if (count_role(sheet, PERCL_ROLE_TARGET) == 0) { /* it may go by another name here */
        for (size_t i = 0; i < sheet->width; i++) {
            sheet->fields[i].fixed = sheet->fields[i].role != PERCL_ROLE_IGNORED;
        }
        PERCL_TRY(mark_columns(sheet, sheet->settings->target, PERCL_ROLE_TARGET, error));
        for (size_t i = 0; i < sheet->width; i++) {
            sheet->fields[i].fixed = true;
        }
    }
    return PERCL_OK;
}

/* The file may have all the training columns, or lack the targets, then the weight, then those
 * that were left out. Each is a set of roles. */
static percl_status match_positions(percl_sheet *sheet, percl_error *error) {
    enum { FEATURES = 1 << PERCL_ROLE_NUMBER | 1 << PERCL_ROLE_CATEGORY };
    enum { IGNORED = 1 << PERCL_ROLE_IGNORED, WEIGHT = 1 << PERCL_ROLE_WEIGHT };
    static const unsigned sets[] = {FEATURES | IGNORED | WEIGHT | 1 << PERCL_ROLE_TARGET,
                                    FEATURES | IGNORED | WEIGHT, FEATURES | IGNORED, FEATURES};
    const percl_schema *given = sheet->given;
    size_t open = 0;
    for (size_t i = 0; i < sheet->width; i++) {
        open += !sheet->fields[i].fixed;
    }
    for (size_t s = count_role(sheet, PERCL_ROLE_TARGET) ? 1 : 0; s < 4; s++) {
        size_t count = 0, column = 0;
        for (size_t i = 0; i < given->names.count; i++) {
            count += sets[s] >> given->columns[i].role & 1;
        }
        for (size_t i = 0; count == open && i < given->names.count; i++) {
            if (sets[s] >> given->columns[i].role & 1) {
                while (sheet->fields[column].fixed) {
                    column++;
                }
                adopt(sheet, column, &given->columns[i]);
            }
        }
        if (count == open) {
            return PERCL_OK;
        }
    }
    return PERCL_FAIL(error, PERCL_ERROR_DATA,
                      "%s: the file has %zu columns, but the model takes %zu features, or %zu "
                      "columns with its target; give it the columns that it was trained on",
                      sheet->path, open, given->features, given->names.count);
}

static const char *first_feature(const percl_sheet *sheet) {
    size_t column = 0;
    while (column + 1 < sheet->width && sheet->fields[column].role > PERCL_ROLE_CATEGORY) {
        column++;
    }
    return sheet->schema.names.items[column];
}

static percl_status follow_schema(percl_sheet *sheet, percl_layout layout, percl_error *error) {
    const percl_schema *given = sheet->given;
    if (given->named && layout.names) {
        PERCL_TRY(match_names(sheet, error));
    } else {
        if (given->from_arrays && !layout.outputs) {
            PERCL_TRY(mark_columns(sheet, sheet->settings->target, PERCL_ROLE_TARGET, error));
            PERCL_TRY(mark_columns(sheet, sheet->settings->ignore, PERCL_ROLE_IGNORED, error));
        }
        PERCL_TRY(match_positions(sheet, error));
        if (given->named) {
            PERCL_TRY(percl_sheet_notice(sheet, error,
                                         "no header: the columns are taken in the training order"));
        } else if (layout.names) {
            PERCL_TRY(percl_sheet_notice(sheet, error,
                                         "the model's columns have no names, so this file's are "
                                         "taken by position; its first feature is \"%s\"",
                                         percl_quote(first_feature(sheet)).text));
        }
    }
    for (size_t i = 0; sheet->targetless && i < sheet->width; i++) {
        if (sheet->fields[i].role > PERCL_ROLE_CATEGORY) {
            adopt(sheet, i, &(percl_column){.role = PERCL_ROLE_IGNORED});
        }
    }
    const size_t targets = count_role(sheet, PERCL_ROLE_TARGET);
    const bool classifies = given->task == PERCL_TASK_CLASSIFICATION;
    if (targets == 0 && !sheet->keep_rows && given->targets) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "%s: the target \"%s\" is absent; add that column, or give a file of "
                          "labels",
                          sheet->path, percl_quote(percl_schema_target(given, 0)).text);
    }
    if (targets && targets != given->targets && !(classifies && layout.outputs)) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "%s: the file has %zu target columns, but the model has %zu; give all "
                          "of them or none",
                          sheet->path, targets, given->targets);
    }
    sheet->schema.task = targets ? given->task : PERCL_TASK_NONE;
    for (size_t i = 0; i < sheet->width; i++) {
        percl_field *field = &sheet->fields[i];
        field->text = field->role == PERCL_ROLE_CATEGORY ||
                      (field->role == PERCL_ROLE_TARGET && classifies && targets == 1);
    }
    return PERCL_OK;
}

percl_status percl_sheet_begin(percl_sheet *sheet, percl_layout layout, percl_error *error) {
    if (layout.width == 0 || layout.width > PERCL_MOST_COLUMNS) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA, "%s: %zu columns; a file may have 1 to %d",
                          sheet->path, layout.width, PERCL_MOST_COLUMNS);
    }
    sheet->width = layout.width;
    sheet->outputs = layout.outputs;
    sheet->schema.named = layout.names != NULL;
    sheet->schema.zero_based = layout.zero_based;
    sheet->fields = percl_allocate(layout.width, sizeof *sheet->fields);
    sheet->special = percl_allocate(layout.width, sizeof *sheet->special);
    if (!sheet->fields || !sheet->special) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    PERCL_TRY(name_columns(sheet, layout, error));
    for (size_t i = layout.width - layout.outputs; i < layout.width; i++) {
        sheet->fields[i] = (percl_field){.role = PERCL_ROLE_TARGET, .fixed = true};
    }
    PERCL_TRY((sheet->given ? follow_schema : follow_options)(sheet, layout, error));
    for (size_t i = 0; i < layout.width; i++) {
        const percl_role role = sheet->fields[i].role;
        if (role != PERCL_ROLE_NUMBER && role != PERCL_ROLE_IGNORED) {
            sheet->special[sheet->special_count++] = i;
        }
    }
    return PERCL_OK;
}
