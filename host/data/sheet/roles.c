/* Giving a file's columns their roles: from the options for training data, and from the training
 * data's schema for every later file. */
#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"
#include "data/sheet/columns.h"

#include <string.h>

static percl_status name_columns(percl_sheet *sheet, percl_file_columns columns) {
    percl_schema *schema = &sheet->schema;
    const size_t inputs = columns.width - columns.outputs;
    for (size_t i = 0; i < columns.width; i++) {
        const char *name = columns.names                         ? columns.names[i]
                           : columns.output_names && i >= inputs ? columns.output_names[i - inputs]
                                                                 : "";
        if (!percl_is_utf8(name)) {
            return PERCL_BAD_LINE(sheet, sheet->line,
                                  "the name \"%s\" is not UTF-8; name the file's encoding, as in "
                                  "--encoding windows-1252",
                                  percl_quote(name).text);
        }
        sheet->fields[i].unnamed_first =
            columns.names && !*name &&
            (i == 0 || (sheet->fields[i - 1].unnamed_first && !sheet->schema.old_guesses));
        const bool ok = *name ? percl_names_add_fresh(&schema->names, name)
                        : i < inputs
                            ? percl_schema_name_position(schema)
                            : percl_schema_name_target(schema, i - inputs, columns.outputs);
        if (!ok) {
            return PERCL_OUT_OF_MEMORY(sheet->error);
        }
        if (*name && strcmp(name, schema->names.items[i]) != 0) {
            percl_sheet_notice(sheet, "a second column \"%s\" is called \"%s\"",
                               percl_quote(name).text, percl_quote(schema->names.items[i]).text);
        }
    }
    return PERCL_OK;
}

static const char *noun(const percl_sheet *sheet) {
    return sheet->line_is_row ? "table" : "file";
}

typedef struct {
    char text[1024];
} column_list;

static column_list list_columns(const percl_sheet *sheet) {
    column_list list;
    if (!sheet->schema.named) {
        percl_format(list.text, sizeof list.text, "the %s has no header, and columns 1 to %zu",
                     noun(sheet), sheet->width);
        return list;
    }
    size_t used = (size_t)percl_format(list.text, sizeof list.text, "the %s has", noun(sheet));
    for (size_t i = 0; i < sheet->width; i++) {
        if (used > sizeof list.text - 100) {
            percl_format(list.text + used, 100, " and %zu more", sheet->width - i);
            break;
        }
        used += (size_t)percl_format(list.text + used, 100, "%s \"%s\"", i ? "," : "",
                                     percl_sheet_name(sheet, i).text);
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

static percl_status require_column(const percl_sheet *sheet, const char *option, const char *text,
                                   size_t *column) {
    *column = find_column(sheet, text);
    return *column != PERCL_NOWHERE
               ? PERCL_OK
               : PERCL_BAD_OPTION(sheet, "--%s \"%s\" names no column; %s", option,
                                  percl_quote(text).text, list_columns(sheet).text);
}

static percl_status assign_role(percl_sheet *sheet, const char *option, size_t column,
                                percl_role role) {
    percl_field *field = &sheet->fields[column];
    if (field->fixed && field->meaning.role != role) {
        return PERCL_BAD_OPTION(sheet,
                                "--%s \"%s\" names a column that already has the role \"%s\"; give "
                                "each column one role",
                                option, percl_sheet_name(sheet, column).text,
                                percl_role_names[field->meaning.role]);
    }
    field->meaning.role = role;
    field->fixed = true;
    field->text = role == PERCL_ROLE_CATEGORY;
    field->reason = "as asked";
    return PERCL_OK;
}

/* --keep gives no role, so it may name any column. */
#define KEPT PERCL_ROLES

static void keep_column(percl_sheet_keys *keys, size_t column) {
    size_t place = 0;
    while (place < keys->kept_count && keys->kept[place] != column) {
        place++;
    }
    keys->kept[place] = column;
    keys->kept_count += place == keys->kept_count;
}

/* Each of an option's values is taken as one column if possible, and else as a list separated by
 * commas. There is only one column of weights, and one of exposures. */
static percl_status assign_roles(percl_sheet *sheet, percl_option_values named, percl_role role) {
    for (size_t i = 0; i < named.count; i++) {
        const size_t size = strlen(named.values[i]) + 1;
        char *list = NULL;
        PERCL_TRY_ALLOCATE(&sheet->arena, list, size, sheet->error);
        memcpy(list, named.values[i], size);
        const bool whole = role == PERCL_ROLE_WEIGHT || role == PERCL_ROLE_EXPOSURE ||
                           find_column(sheet, list) != PERCL_NOWHERE;
        for (char *item = list; item;) {
            const size_t length = strcspn(item, whole ? "" : ",");
            char *next = item[length] ? item + length + 1 : NULL;
            item[length] = '\0';
            size_t column = 0;
            PERCL_TRY(require_column(sheet, named.option, percl_cell_trim(item, length), &column));
            if (role == KEPT) {
                keep_column(&sheet->keys, column);
            } else {
                PERCL_TRY(assign_role(sheet, named.option, column, role));
            }
            item = next;
        }
    }
    return PERCL_OK;
}

static size_t count_role(const percl_sheet *sheet, percl_role role) {
    size_t count = 0;
    for (size_t i = 0; i < sheet->width; i++) {
        count += sheet->fields[i].meaning.role == role;
    }
    return count;
}

/* The last column has been given another role, so `column` would be the target. That is refused
 * under --group, since the user may mean the grouping column to be the target as well. */
static percl_status explain_target(percl_sheet *sheet, size_t column) {
    const percl_excerpt name = percl_sheet_name(sheet, column);
    if (sheet->keys.group != PERCL_NOWHERE && sheet->keys.group > column) {
        return PERCL_BAD_OPTION(sheet,
                                "--group \"%s\" names the last column, which would have been the "
                                "target; say which column that is, as in --target \"%s\"",
                                percl_sheet_name(sheet, sheet->keys.group).text, name.text);
    }
    percl_sheet_notice(
        sheet, "the last column has another role, so the target is \"%s\" (--target chooses)",
        name.text);
    return PERCL_OK;
}

static percl_status choose_targets(percl_sheet *sheet, percl_file_columns columns) {
    percl_schema *schema = &sheet->schema;
    schema->task = sheet->settings.task;
    if (count_role(sheet, PERCL_ROLE_TARGET) == 0) {
        size_t last = sheet->width - 1;
        while (last > 0 && !(sheet->fields[last].meaning.role <= PERCL_ROLE_CATEGORY)) {
            last--;
        }
        PERCL_TRY(last + 1 < sheet->width ? explain_target(sheet, last) : PERCL_OK);
        if (sheet->fields[last].meaning.role == PERCL_ROLE_CATEGORY &&
            schema->task == PERCL_TASK_NONE) {
            schema->task = PERCL_TASK_CLASSIFICATION;
        }
        sheet->fields[last].meaning.role = PERCL_ROLE_TARGET;
    }
    if (columns.classes && schema->task == PERCL_TASK_NONE) {
        schema->task = PERCL_TASK_CLASSIFICATION;
    }
    const bool single = count_role(sheet, PERCL_ROLE_TARGET) == 1;
    if (!single && !columns.outputs && schema->task == PERCL_TASK_CLASSIFICATION) {
        return PERCL_FAIL(sheet->error, PERCL_ERROR_ARGUMENT,
                          "classification takes one --target; for several columns of 0 and 1, use "
                          "--task multilabel");
    }
    for (size_t i = 0; i < sheet->width; i++) {
        percl_field *field = &sheet->fields[i];
        if (field->meaning.role == PERCL_ROLE_TARGET) {
            field->text = single && schema->task <= PERCL_TASK_CLASSIFICATION;
            field->fixed = single ? schema->task == PERCL_TASK_CLASSIFICATION ||
                                        schema->task == PERCL_TASK_MULTILABEL
                                  : true;
        }
    }
    return PERCL_OK;
}

/* An index that pandas saved beside the columns often shows how the rows were once sorted. */
static void leave_out_indexes(percl_sheet *sheet, percl_file_columns columns) {
    for (size_t i = 0; !sheet->schema.old_guesses && i < sheet->width; i++) {
        const char *name = sheet->schema.names.items[i];
        if (!sheet->fields[i].fixed && ((columns.indexes && columns.indexes[i]) ||
                                        percl_starts_with(name, "__index_level_"))) {
            percl_sheet_leave_out(
                sheet, i, "it is the index that pandas saved",
                "--numeric or --categorical keeps it, and so does resetting the index");
        }
    }
}

static percl_status roles_from_options(percl_sheet *sheet, percl_file_columns columns) {
    if (columns.outputs && sheet->settings.target.count) {
        return PERCL_BAD_OPTION(sheet,
                                "the format or --labels already gives the target; drop --target");
    }
    PERCL_TRY(assign_roles(sheet, sheet->settings.target, PERCL_ROLE_TARGET));
    PERCL_TRY(assign_roles(sheet, sheet->settings.weight_column, PERCL_ROLE_WEIGHT));
    PERCL_TRY(assign_roles(sheet, sheet->settings.exposure, PERCL_ROLE_EXPOSURE));
    PERCL_TRY(assign_roles(sheet, sheet->settings.text, PERCL_ROLE_TEXT));
    PERCL_TRY(assign_roles(sheet, sheet->settings.ignore, PERCL_ROLE_IGNORED));
    PERCL_TRY(assign_roles(sheet, sheet->settings.categorical, PERCL_ROLE_CATEGORY));
    PERCL_TRY(assign_roles(sheet, sheet->settings.numeric, PERCL_ROLE_NUMBER));
    const percl_option_values group = sheet->settings.group, time = sheet->settings.time;
    percl_sheet_keys *keys = &sheet->keys;
    if (group.count) {
        PERCL_TRY(require_column(sheet, group.option, *group.values, &keys->group));
        PERCL_TRY(assign_role(sheet, group.option, keys->group, PERCL_ROLE_IGNORED));
        sheet->fields[keys->group].reason = "it groups the rows";
    }
    leave_out_indexes(sheet, columns);
    PERCL_TRY(choose_targets(sheet, columns));
    PERCL_TRY(time.count ? require_column(sheet, time.option, *time.values, &keys->time)
                         : PERCL_OK);
    if (time.count && sheet->fields[keys->time].meaning.role == PERCL_ROLE_TARGET) {
        return PERCL_BAD_OPTION(sheet,
                                "--time \"%s\" is also the target; choose another with --target",
                                percl_sheet_name(sheet, keys->time).text);
    }
    return PERCL_OK;
}

static const percl_column unused = {.role = PERCL_ROLE_IGNORED};

static void copy_role(percl_sheet *sheet, size_t column, const percl_column *expected) {
    percl_field *field = &sheet->fields[column];
    field->meaning = *expected;
    /* These describe the rows at hand, and are found from them. */
    field->meaning.categories = field->meaning.spellings = (percl_names){0};
    field->meaning.parts = 0;
    field->meaning.scores = 0;
    field->meaning.origin = 0;
    field->meaning.wide &= expected->role != PERCL_ROLE_IGNORED;
    field->fixed = true;
    field->reason = "the model does not use it";
    field->trained = percl_is_encoded(expected) ? expected : NULL;
}

/* Training data for a model to start from. The options have chosen the targets and the weights, and
 * the model knows the rest better than one more file can show: this month may have a single store,
 * or only days up to the 12th. */
static void follow_start(percl_sheet *sheet) {
    const percl_schema *start = sheet->start;
    const bool by_name = start->named && sheet->schema.named;
    for (size_t i = 0; (by_name || start->names.count == sheet->width) && i < sheet->width; i++) {
        percl_field *field = &sheet->fields[i];
        const char *name = sheet->schema.names.items[i];
        const size_t found = by_name ? percl_names_match(&start->names, name) : i;
        const percl_column *known = found == PERCL_NOWHERE ? NULL : &start->columns[found];
        if (field->fixed ? !known || known->role != field->meaning.role || !percl_is_feature(known)
                         : field->meaning.role != PERCL_ROLE_NUMBER) {
            continue;
        }
        if (known && percl_is_input(known) &&
            !(known->role == PERCL_ROLE_EXPOSURE && sheet->settings.exposure.count)) {
            copy_role(sheet, i, known);
            field->text = known->role == PERCL_ROLE_CATEGORY;
        } else if (by_name) {
            copy_role(sheet, i, &unused);
            percl_sheet_notice(sheet,
                               "left out \"%s\": the model to start from does not use it (train "
                               "without --init to learn from it)",
                               percl_quote(name).text);
        }
    }
}

static void note_absent(percl_sheet *sheet, size_t column) {
    const percl_column *known = &sheet->expected->columns[column];
    const percl_excerpt name = percl_quote(sheet->expected->names.items[column]);
    if (percl_has_parts(known)) {
        percl_sheet_notice(
            sheet,
            "the model uses the %ss in \"%s\", which this %s lacks, so they are taken as missing",
            percl_role_names[known->role], name.text, noun(sheet));
    } else if (known->role == PERCL_ROLE_EXPOSURE) {
        percl_sheet_notice(sheet, "this %s lacks the exposure \"%s\", so each row's is taken as 1",
                           noun(sheet), name.text);
    }
}

static percl_status match_names(percl_sheet *sheet) {
    const percl_schema *expected = sheet->expected;
    for (size_t i = 0; i < expected->names.count; i++) {
        const size_t column = percl_names_match(&sheet->schema.names, expected->names.items[i]);
        if (column != PERCL_NOWHERE && !sheet->fields[column].fixed) {
            copy_role(sheet, column, &expected->columns[i]);
        } else if (percl_is_feature(&expected->columns[i])) {
            return PERCL_BAD_FILE(sheet, "the model needs column \"%s\", but %s; add or rename it",
                                  percl_quote(expected->names.items[i]).text,
                                  list_columns(sheet).text);
        } else {
            note_absent(sheet, i);
        }
    }
    const bool has_target = count_role(sheet, PERCL_ROLE_TARGET) > 0;
    for (size_t i = 0; i < sheet->width; i++) {
        sheet->fields[i].fixed &= sheet->fields[i].meaning.role != PERCL_ROLE_IGNORED;
    }
    /* --target may give it another name. */
    PERCL_TRY(has_target ? PERCL_OK
                         : assign_roles(sheet, sheet->settings.target, PERCL_ROLE_TARGET));
    for (size_t i = 0; i < sheet->width; i++) {
        if (!sheet->fields[i].fixed) {
            copy_role(sheet, i, &unused);
        }
    }
    return PERCL_OK;
}

/* Matches the file's columns with the training data's by position. The file may have all of them;
 * or all but the targets; or also lack the weight; or have only the features, with or without the
 * dates, texts and exposure. `sets` holds the roles of each case as bits, and the first case with
 * the right number of columns is used. */
static percl_status match_positions(percl_sheet *sheet) {
    enum { FEATURES = 1 << PERCL_ROLE_NUMBER | 1 << PERCL_ROLE_CATEGORY };
    enum { IGNORED = 1 << PERCL_ROLE_IGNORED, WEIGHT = 1 << PERCL_ROLE_WEIGHT };
    enum {
        USED = FEATURES | 1 << PERCL_ROLE_DATE | 1 << PERCL_ROLE_TEXT | 1 << PERCL_ROLE_EXPOSURE
    };
    static const unsigned sets[] = {USED | IGNORED | WEIGHT | 1 << PERCL_ROLE_TARGET,
                                    USED | IGNORED | WEIGHT, USED | IGNORED, USED, FEATURES};
    const percl_schema *expected = sheet->expected;
    size_t unassigned = 0;
    for (size_t i = 0; i < sheet->width; i++) {
        unassigned += !sheet->fields[i].fixed;
    }
    for (size_t s = count_role(sheet, PERCL_ROLE_TARGET) ? 1 : 0; s < 5; s++) {
        size_t count = 0, column = 0;
        for (size_t i = 0; i < expected->names.count; i++) {
            count += sets[s] >> expected->columns[i].role & 1;
        }
        for (size_t i = 0; count == unassigned && i < expected->names.count; i++) {
            if (sets[s] >> expected->columns[i].role & 1) {
                while (sheet->fields[column].fixed) {
                    column++;
                }
                copy_role(sheet, column, &expected->columns[i]);
            } else {
                note_absent(sheet, i);
            }
        }
        if (count == unassigned) {
            return PERCL_OK;
        }
    }
    size_t inputs = 0;
    for (size_t i = 0; i < expected->names.count; i++) {
        inputs += percl_is_input(&expected->columns[i]);
    }
    return PERCL_BAD_FILE(sheet,
                          "the %s has %zu columns, but the model takes %zu features, or %zu "
                          "columns with its target; give it the columns that it was trained on",
                          noun(sheet), unassigned, inputs, expected->names.count);
}

static const char *first_feature(const percl_sheet *sheet) {
    size_t column = 0;
    while (column + 1 < sheet->width && sheet->fields[column].meaning.role > PERCL_ROLE_CATEGORY) {
        column++;
    }
    return sheet->schema.names.items[column];
}

/* pandas numbers the columns of an array from 0. If they are then moved, their names and their
 * positions disagree, and a model without names cannot tell which it was trained on. */
static percl_status check_numbered_order(const percl_sheet *sheet) {
    const percl_names *names = &sheet->schema.names;
    size_t previous = 0;
    bool in_order = true;
    for (size_t number = 0; number < sheet->expected->features; number++) {
        const size_t column = percl_names_find(names, percl_name_number((double)number).text);
        if (column == PERCL_NOWHERE) {
            return PERCL_OK;
        }
        in_order &= column >= previous;
        previous = column;
    }
    return in_order
               ? PERCL_OK
               : PERCL_BAD_FILE(sheet, "the columns are numbered from 0 but are in another order, "
                                       "and the model takes its columns by position; sort them");
}

static percl_status roles_from_schema(percl_sheet *sheet, percl_file_columns columns) {
    const percl_schema *expected = sheet->expected;
    if (expected->named && columns.names) {
        PERCL_TRY(match_names(sheet));
    } else if (!sheet->sparse_features) { /* those leave the sheet only its targets */
        if (expected->from_arrays && !columns.outputs) {
            PERCL_TRY(assign_roles(sheet, sheet->settings.target, PERCL_ROLE_TARGET));
            PERCL_TRY(assign_roles(sheet, sheet->settings.ignore, PERCL_ROLE_IGNORED));
        }
        PERCL_TRY(check_numbered_order(sheet));
        PERCL_TRY(match_positions(sheet));
        if (expected->named) {
            percl_sheet_notice(sheet, "no header: the columns are taken in the training order");
        } else if (columns.names) {
            percl_sheet_notice(sheet,
                               "the model's columns have no names, so this table's are taken by "
                               "position; its first feature is \"%s\"",
                               percl_quote(first_feature(sheet)).text);
        }
    }
    for (size_t i = 0; sheet->features_only && i < sheet->width; i++) {
        if (sheet->fields[i].meaning.role == PERCL_ROLE_TARGET ||
            sheet->fields[i].meaning.role == PERCL_ROLE_WEIGHT) {
            copy_role(sheet, i, &unused);
        }
    }
    const size_t targets = count_role(sheet, PERCL_ROLE_TARGET);
    const bool classifies = expected->task == PERCL_TASK_CLASSIFICATION;
    if (targets == 0 && !sheet->keep_unlabelled && expected->targets) {
        return PERCL_BAD_FILE(
            sheet, "the target \"%s\" is absent; add that column, or give a file of labels",
            percl_quote(percl_schema_target(expected, 0)).text);
    }
    if (targets && targets != expected->targets && !(classifies && columns.outputs)) {
        return PERCL_BAD_FILE(
            sheet,
            "the table has %zu target columns, but the model has %zu; give all of them or none",
            targets, expected->targets);
    }
    for (size_t i = 0; targets && i < expected->names.count; i++) {
        if (expected->columns[i].role == PERCL_ROLE_EXPOSURE &&
            !count_role(sheet, PERCL_ROLE_EXPOSURE)) {
            return PERCL_BAD_FILE(sheet,
                                  "targets are compared over the exposure \"%s\"; add that column",
                                  percl_quote(expected->names.items[i]).text);
        }
        if (expected->columns[i].role == PERCL_ROLE_WEIGHT &&
            !count_role(sheet, PERCL_ROLE_WEIGHT)) {
            percl_sheet_notice(sheet,
                               "this table lacks the weights in \"%s\", so each row counts once",
                               percl_quote(expected->names.items[i]).text);
        }
    }
    sheet->schema.task = targets ? expected->task : PERCL_TASK_NONE;
    for (size_t i = 0; i < sheet->width; i++) {
        percl_field *field = &sheet->fields[i];
        field->text = field->meaning.role == PERCL_ROLE_CATEGORY ||
                      (field->meaning.role == PERCL_ROLE_TARGET && classifies && targets == 1);
    }
    return PERCL_OK;
}

percl_status percl_sheet_begin(percl_sheet *sheet, percl_file_columns columns) {
    if (columns.width == 0 ||
        columns.width > PERCL_MOST_COLUMNS + percl_min(columns.outputs, PERCL_MOST_CATEGORIES)) {
        return PERCL_BAD_FILE(sheet, "%zu columns; a table may have 1 to %d",
                              columns.width - (columns.outputs == 1), PERCL_MOST_COLUMNS);
    }
    sheet->width = columns.width;
    sheet->outputs = columns.outputs;
    sheet->schema.named = columns.names != NULL;
    sheet->schema.zero_based = columns.zero_based;
    PERCL_TRY_ALLOCATE(&sheet->arena, sheet->fields, columns.width, sheet->error);
    PERCL_TRY_ALLOCATE(&sheet->arena, sheet->non_numbers, columns.width, sheet->error);
    PERCL_TRY_ALLOCATE(&sheet->arena, sheet->row_texts, columns.width, sheet->error);
    PERCL_TRY_ALLOCATE(&sheet->arena, sheet->row_numbers, columns.width, sheet->error);
    PERCL_TRY_ALLOCATE(&sheet->arena, sheet->keys.kept, columns.width, sheet->error);
    PERCL_TRY(name_columns(sheet, columns));
    for (size_t i = columns.width - columns.outputs; i < columns.width; i++) {
        sheet->fields[i] = (percl_field){.meaning.role = PERCL_ROLE_TARGET, .fixed = true};
    }
    PERCL_TRY((sheet->expected ? roles_from_schema : roles_from_options)(sheet, columns));
    if (sheet->start && !sheet->start->from_arrays) {
        follow_start(sheet);
    }
    if (!sheet->expected || sheet->keep_unlabelled) { /* no test row is written out */
        PERCL_TRY(assign_roles(sheet, sheet->settings.keep, KEPT));
    }
    for (size_t i = 0; i < columns.width; i++) {
        const percl_role role = sheet->fields[i].meaning.role;
        if (role != PERCL_ROLE_NUMBER && role != PERCL_ROLE_IGNORED) {
            sheet->non_numbers[sheet->non_number_count++] = i;
        }
        sheet->fields[i].named_code = role == PERCL_ROLE_NUMBER && !sheet->fields[i].fixed &&
                                      !sheet->schema.old_guesses && !sheet->start &&
                                      i != sheet->keys.time &&
                                      percl_is_named_code(sheet->schema.names.items[i]);
        /* A target that is a label may be written as true and false. */
        sheet->fields[i].meaning.binary |=
            role == PERCL_ROLE_TARGET && sheet->schema.task != PERCL_TASK_REGRESSION;
    }
    return PERCL_OK;
}

percl_status percl_sheet_expect_seconds(percl_sheet *sheet, size_t column, percl_zone zone) {
    percl_field *field = &sheet->fields[column];
    field->seconds_zone = zone;
    if (!field->fixed && field->meaning.role == PERCL_ROLE_NUMBER) {
        field->meaning.role = PERCL_ROLE_DATE;
        field->fixed = true;
    }
    return percl_sheet_locate(sheet, 0, column,
                              field->trained ? percl_check_zone(field->trained, zone, sheet->error)
                                             : PERCL_OK);
}

void percl_sheet_expect_categories(percl_sheet *sheet, size_t column) {
    percl_field *field = &sheet->fields[column];
    field->meaning.role = PERCL_ROLE_CATEGORY;
    field->fixed = field->text = field->declared_category = true;
    field->verbatim = !sheet->schema.old_guesses;
    sheet->non_numbers[sheet->non_number_count++] = column;
}
