#include "data/table/schema.h"

#include "base/sizes.h"

#include <stdio.h>
#include <string.h>

const char *const percl_role_names[PERCL_ROLES] = {"number",  "category", "target", "weight",
                                                   "ignored", "date",     "text",   "exposure"};

static bool add_numbered(percl_names *names, const char *prefix, size_t number) {
    char name[48];
    snprintf(name, sizeof name, "%s%zu", prefix, number);
    return percl_names_add_fresh(names, name);
}

bool percl_schema_name_target(percl_schema *schema, size_t index, size_t count) {
    return count == 1 ? percl_names_add_fresh(&schema->names, "target")
                      : add_numbered(&schema->names, "target ", index + 1);
}

bool percl_schema_name_position(percl_schema *schema) {
    return add_numbered(&schema->names, "column ", schema->names.count + 1);
}

bool percl_schema_of_arrays(percl_schema *schema, size_t features, percl_task task,
                            size_t targets) {
    const bool classifies = task == PERCL_TASK_CLASSIFICATION;
    const size_t outputs = classifies ? 1 : targets;
    schema->task = task;
    schema->from_arrays = true;
    schema->numbered_classes = classifies;
    schema->unlisted = schema->unlisted || features > PERCL_MOST_COLUMNS ? features : 0;
    features -= schema->unlisted;
    schema->columns = percl_allocate(percl_plus(features, outputs), sizeof *schema->columns);
    bool ok = schema->columns != NULL;
    for (size_t i = 0; ok && i < features; i++) {
        ok = percl_schema_name_position(schema);
    }
    for (size_t i = 0; ok && i < outputs; i++) {
        schema->columns[features + i].role = PERCL_ROLE_TARGET;
        ok = percl_schema_name_target(schema, i, outputs);
    }
    for (size_t i = 0; ok && classifies && i < targets; i++) {
        ok = add_numbered(&schema->classes, "", i);
    }
    if (ok) {
        percl_schema_count(schema);
    }
    return ok;
}

void percl_schema_count(percl_schema *schema) {
    schema->features = schema->targets = schema->parts = 0;
    for (size_t i = 0; i < schema->names.count; i++) {
        percl_column *column = &schema->columns[i];
        if (percl_is_feature(column)) {
            column->slot = schema->features++;
        } else if (column->role == PERCL_ROLE_TARGET) {
            column->slot = schema->targets++;
        } else if (percl_has_parts(column)) {
            column->slot = schema->parts;
            schema->parts += percl_count_features(column);
        }
    }
}

bool percl_has_role(const percl_schema *schema, percl_role role) {
    size_t column = 0;
    while (column < schema->names.count && schema->columns[column].role != role) {
        column++;
    }
    return column < schema->names.count;
}

bool percl_schema_copy_reading(const percl_schema *schema, percl_schema *copy) {
    copy->writing = schema->writing;
    return percl_names_copy(&schema->missing, &copy->missing) &&
           percl_names_copy(&schema->not_missing, &copy->not_missing);
}

bool percl_schema_join(const percl_schema *features, const percl_schema *targets,
                       percl_schema *joined) {
    *joined = *features;
    joined->names = joined->classes = joined->missing = joined->not_missing = (percl_names){0};
    joined->task = targets->task;
    joined->numbered_classes = targets->numbered_classes;
    const size_t places = features->names.count + targets->targets;
    joined->columns = percl_allocate(places, sizeof *joined->columns);
    bool ok = joined->columns && percl_names_copy(&targets->classes, &joined->classes) &&
              percl_schema_copy_reading(features, joined);
    for (size_t i = 0, next = 0; ok && i < places; i++) {
        const bool kept =
            i < features->names.count && features->columns[i].role != PERCL_ROLE_TARGET;
        while (next < targets->names.count && targets->columns[next].role != PERCL_ROLE_TARGET) {
            next++;
        }
        if (kept || next < targets->names.count) {
            const percl_schema *from = kept ? features : targets;
            const size_t index = kept ? i : next++;
            percl_column *column = &joined->columns[joined->names.count];
            *column = from->columns[index];
            column->categories = column->spellings = (percl_names){0};
            ok = percl_names_add_fresh(&joined->names, from->names.items[index]);
        }
    }
    percl_schema_count(joined);
    return ok;
}

void percl_schema_clear(percl_schema *schema) {
    for (size_t i = 0; schema->columns && i < schema->names.count; i++) {
        percl_names_clear(&schema->columns[i].categories);
        percl_names_clear(&schema->columns[i].spellings);
    }
    free(schema->columns);
    percl_names_clear(&schema->names);
    percl_names_clear(&schema->classes);
    percl_names_clear(&schema->missing);
    percl_names_clear(&schema->not_missing);
    *schema = (percl_schema){0};
}

const char *percl_schema_target(const percl_schema *schema, size_t index) {
    for (size_t i = 0; i < schema->names.count; i++) {
        if (schema->columns[i].role == PERCL_ROLE_TARGET && schema->columns[i].slot == index) {
            return schema->names.items[i];
        }
    }
    return NULL;
}
