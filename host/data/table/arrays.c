/* Data sets that are made from arrays in memory, and giving them targets, weights and names. */
#include "base/arena.h"
#include "data/table/dataset.h"
#include "data/table/numbers.h"

#include <string.h>

/* Copies the `floats`, or if those are NULL rounds the `doubles`. */
static float *copy_floats(const float *floats, const double *doubles, size_t count) {
    float *copy = percl_allocate(count, sizeof *copy);
    for (size_t i = 0; copy && doubles && i < count; i++) {
        copy[i] = (float)doubles[i];
    }
    return copy && floats ? memcpy(copy, floats, count * sizeof *copy) : copy;
}

/* Gives a data set made from arrays a new schema and targets. On success it owns `values`. */
static bool replace_schema(percl_data *data, size_t features, percl_task task, size_t targets,
                           float *values) {
    percl_schema schema = {.unlisted = data->schema.unlisted};
    percl_description *descriptions = NULL;
    double **exact = NULL;
    if (percl_schema_of_arrays(&schema, features, task, targets)) {
        descriptions = percl_allocate(schema.names.count, sizeof *descriptions);
        exact = percl_allocate(schema.names.count, sizeof *exact);
    }
    if (!descriptions || !exact) {
        free(descriptions);
        free(exact);
        percl_schema_clear(&schema);
        return false;
    }
    for (size_t i = 0; data->exact && i < data->schema.names.count; i++) {
        if (i < schema.features) {
            exact[i] = data->exact[i];
            schema.columns[i].wide = exact[i] != NULL;
        } else {
            free(data->exact[i]);
        }
    }
    free(data->exact);
    data->exact = exact;
    percl_schema_clear(&data->schema);
    free(data->descriptions);
    free(data->targets);
    data->schema = schema;
    data->descriptions = descriptions;
    data->targets = values;
    percl_data_update_info(data);
    return true;
}

typedef struct {
    double last;
    int closeness;
    bool wide;
} closeness_test;

/* Keeps in float64 those of the data's `width` columns from `first` on that need it, or that
 * the `model` schema gives an origin if it is not NULL. */
static percl_status keep_wide(percl_data *data, size_t first, const double *values, size_t width,
                              const percl_schema *model, percl_error *error) {
    const size_t rows = data->info.rows;
    PERCL_SCRATCH(scratch);
    closeness_test *columns = NULL;
    PERCL_TRY_ALLOCATE(&scratch, columns, width, error);
    for (size_t row = 0; !model && row < rows; row++) {
        for (size_t j = 0; j < width; j++) {
            closeness_test *w = &columns[j];
            w->wide =
                w->wide || percl_needs_widening(&w->closeness, &w->last, values[row * width + j]);
        }
    }
    for (size_t j = 0, next = 0; j < width; j++) {
        const percl_column *fitted = NULL;
        while (model && j < model->features &&
               !percl_is_feature(fitted = &model->columns[next++])) {
        }
        if (!columns[j].wide &&
            !(fitted && (fitted->wide || fitted->role == PERCL_ROLE_CATEGORY))) {
            continue;
        }
        double *exact = data->exact[first + j] = percl_allocate(rows, sizeof *exact);
        PERCL_TRY(exact ? PERCL_OK : PERCL_OUT_OF_MEMORY(error));
        data->schema.columns[first + j].wide = true;
        for (size_t row = 0; row < rows; row++) {
            exact[row] = values[row * width + j];
        }
        if (!fitted && rows * width > PERCL_FEW_CELLS &&
            percl_find_origin(exact, NULL, rows, false) == 0) {
            free(exact);
            data->exact[first + j] = NULL;
            data->schema.columns[first + j].wide = false;
        }
    }
    return PERCL_OK;
}

/* Starts a data set that has no values yet. */
static percl_status start(size_t rows, size_t columns, bool sparse, percl_data **data,
                          percl_error *error) {
    const int most = sparse ? PERCL_MOST_SPARSE_COLUMNS : PERCL_MOST_COLUMNS;
    if (rows == 0 || rows > PERCL_MOST_ROWS || columns == 0 || columns > (size_t)most) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "the %s is %zu by %zu; it needs 1 to %d rows and 1 to %d columns",
                          sparse ? "matrix" : "array", rows, columns, PERCL_MOST_ROWS, most);
    }
    percl_data *made = percl_allocate(1, sizeof *made);
    if (!made) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    made->info.rows = rows;
    made->schema.unlisted = sparse && columns > PERCL_MOST_LISTED_SPARSE ? columns : 0;
    if (!replace_schema(made, columns, PERCL_TASK_NONE, 0, NULL)) {
        free(made);
        return PERCL_OUT_OF_MEMORY(error);
    }
    *data = made;
    return PERCL_OK;
}

static void discard(percl_data **data) {
    percl_data_free(*data);
}

percl_status percl_data_from_values(const float *floats, const double *doubles, size_t rows,
                                    size_t columns, const percl_schema *model, percl_data **data,
                                    percl_error *error) {
    if (!data || !(floats || doubles)) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "features and data must not be NULL");
    }
    *data = NULL;
    PERCL_CLEARED_BY(discard) percl_data *made = NULL;
    PERCL_TRY(start(rows, columns, false, &made, error));
    const size_t count = percl_times(rows, columns);
    const float *values = made->features = copy_floats(floats, doubles, count);
    if (!values) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    made->complete = true;
    for (size_t i = 0; i < count; i++) {
        if (isfinite(values[i])) {
            continue;
        }
        if (!isnan(values[i])) {
            return PERCL_FAIL(
                error, PERCL_ERROR_DATA,
                "features[%zu][%zu] is infinite in float32; use NaN for a missing value",
                i / columns, i % columns);
        }
        made->complete = false;
    }
    PERCL_TRY(doubles ? keep_wide(made, 0, doubles, columns, model, error) : PERCL_OK);
    *data = made;
    made = NULL;
    return PERCL_OK;
}

percl_status percl_data_from_array(const float *features, size_t rows, size_t columns,
                                   percl_data **data, percl_error *error) {
    return percl_data_from_values(features, NULL, rows, columns, NULL, data, error);
}

/* ---- Targets, weights, keys and names ---- */

static percl_status check_settable(const percl_data *data, const void *values, size_t count,
                                   const char *counted, percl_error *error) {
    if (!data || !values) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "data and its targets must not be NULL");
    }
    if (!data->schema.from_arrays) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "this data was read from a file; choose its target with an option");
    }
    if (count == 0 || count > PERCL_MOST_CATEGORIES) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "%zu %s were given; use 1 to %d", count,
                          counted, PERCL_MOST_CATEGORIES);
    }
    return PERCL_OK;
}

static percl_status replace_targets(percl_data *data, percl_task task, size_t count, float *values,
                                    percl_error *error) {
    if (!values || !replace_schema(data, data->info.features, task, count, values)) {
        free(values);
        return PERCL_OUT_OF_MEMORY(error);
    }
    return PERCL_OK;
}

percl_status percl_data_set_labels(percl_data *data, const int32_t *labels, size_t classes,
                                   percl_error *error) {
    PERCL_TRY(check_settable(data, labels, classes, "classes", error));
    const size_t rows = data->info.rows;
    for (size_t row = 0; row < rows; row++) {
        if (labels[row] < 0 || (size_t)labels[row] >= classes) {
            return PERCL_FAIL(error, PERCL_ERROR_DATA, "labels[%zu] is %d; use 0 to %zu", row,
                              (int)labels[row], classes - 1);
        }
    }
    float *values = percl_allocate(rows, sizeof *values);
    for (size_t row = 0; values && row < rows; row++) {
        values[row] = (float)labels[row];
    }
    return replace_targets(data, PERCL_TASK_CLASSIFICATION, classes, values, error);
}

percl_status percl_data_add_class(percl_data *data, const char *label, percl_error *error) {
    if (!data || !label || !percl_is_utf8(label) || data->info.classes == 0 ||
        data->info.classes >= PERCL_MOST_CATEGORIES || data->schema.numbered_classes ||
        data->schema.from_arrays) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "adding a class needs a label in UTF-8, and a table that has labels of "
                          "fewer than %d classes",
                          PERCL_MOST_CATEGORIES);
    }
    PERCL_SCRATCH(scratch);
    PERCL_CLEARED_BY(percl_names_clear) percl_names classes = {0};
    size_t *moved = NULL;
    PERCL_TRY_ALLOCATE(&scratch, moved, data->info.classes + 1, error);
    if (!percl_names_copy(&data->schema.classes, &classes) ||
        percl_names_add(&classes, label) == PERCL_NOWHERE || !percl_names_sort(&classes, moved)) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    for (float *target = data->targets; target < data->targets + data->info.rows; target++) {
        *target = isnan(*target) ? NAN : (float)moved[(size_t)*target];
    }
    /* The two swap, so the old names are cleared. */
    const percl_names old = data->schema.classes;
    data->schema.classes = classes;
    classes = old;
    percl_data_update_info(data);
    return PERCL_OK;
}

percl_status percl_data_set_targets(percl_data *data, percl_task task, const float *targets,
                                    size_t columns, percl_error *error) {
    PERCL_TRY(check_settable(data, targets, columns, "target columns", error));
    if (task != PERCL_TASK_REGRESSION && task != PERCL_TASK_MULTILABEL) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "the task must be regression or multi-label; for classes, call "
                          "percl_data_set_labels");
    }
    const size_t count = percl_times(data->info.rows, columns);
    const bool binary = task == PERCL_TASK_MULTILABEL;
    for (size_t i = 0; i < count; i++) {
        if (binary ? targets[i] != 0 && targets[i] != 1 : !isfinite(targets[i])) {
            return PERCL_FAIL(error, PERCL_ERROR_DATA, "targets[%zu][%zu] is %g; use %s",
                              i / columns, i % columns, (double)targets[i],
                              binary ? "0 or 1" : "a finite number");
        }
    }
    return replace_targets(data, task, columns, copy_floats(targets, NULL, count), error);
}

percl_status percl_data_set_targets_f64(percl_data *data, percl_task task, const double *targets,
                                        size_t columns, percl_error *error) {
    if (!data || !targets || columns > PERCL_MOST_CATEGORIES) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "give data, and its targets in 1 to %d columns", PERCL_MOST_CATEGORIES);
    }
    float *rounded = copy_floats(NULL, targets, percl_times(data->info.rows, columns));
    const percl_status status = rounded
                                    ? percl_data_set_targets(data, task, rounded, columns, error)
                                    : PERCL_OUT_OF_MEMORY(error);
    free(rounded);
    PERCL_TRY(status);
    return keep_wide(data, data->schema.features, targets, columns, NULL, error);
}

percl_status percl_data_set_weights(percl_data *data, const float *weights, percl_error *error) {
    if (!data || !weights) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "data and weights must not be NULL");
    }
    bool any_positive = false;
    for (size_t row = 0; row < data->info.rows; row++) {
        if (!isfinite(weights[row]) || weights[row] < 0) {
            return PERCL_FAIL(error, PERCL_ERROR_DATA,
                              "weights[%zu] is %g; use a finite number that is not negative", row,
                              (double)weights[row]);
        }
        any_positive |= weights[row] > 0;
    }
    if (!any_positive) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA, "every row weight is zero; raise at least one");
    }
    float *copy = copy_floats(weights, NULL, data->info.rows);
    if (!copy) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    free(data->weights);
    data->weights = copy;
    return PERCL_OK;
}

/* One of `groups` and `times` is NULL. */
static percl_status set_key(percl_data *data, const int32_t *groups, const double *times,
                            percl_error *error) {
    if (!data || (!groups && !times)) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "data and its groups or times must not be NULL");
    }
    for (size_t row = 0; times && row < data->info.rows; row++) {
        if (!isfinite(times[row])) {
            return PERCL_FAIL(error, PERCL_ERROR_DATA, "times[%zu] is %g; use a finite number", row,
                              times[row]);
        }
    }
    double *copy = percl_allocate(data->info.rows, sizeof *copy);
    if (!copy) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    for (size_t row = 0; row < data->info.rows; row++) {
        copy[row] = times ? times[row] : groups[row];
    }
    double **key = times ? &data->keys.times : &data->keys.groups;
    free(*key);
    *key = copy;
    return PERCL_OK;
}

percl_status percl_data_set_groups(percl_data *data, const int32_t *groups, percl_error *error) {
    return set_key(data, groups, NULL, error);
}

percl_status percl_data_set_times(percl_data *data, const double *times, percl_error *error) {
    return set_key(data, NULL, times, error);
}

static percl_status add_name(percl_names *names, const char *name, percl_error *error) {
    if (!name || !percl_is_utf8(name) || percl_names_find(names, name) != PERCL_NOWHERE) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "name %zu is NULL, repeated or not UTF-8; give each its own name",
                          names->count + 1);
    }
    if (percl_names_add(names, name) == PERCL_NOWHERE) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    return PERCL_OK;
}

percl_status percl_data_set_names(percl_data *data, const char *const *features,
                                  const char *const *outputs, percl_error *error) {
    if (!data || !data->schema.from_arrays) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "only data made from an array takes names");
    }
    percl_schema *schema = &data->schema;
    PERCL_CLEARED_BY(percl_schema_clear) percl_schema other = {0};
    for (size_t i = 0; i < schema->features; i++) {
        PERCL_TRY(add_name(&other.names, features ? features[i] : schema->names.items[i], error));
    }
    for (size_t i = 0; i < schema->targets; i++) {
        if (outputs && schema->classes.count == 0) {
            PERCL_TRY(add_name(&other.names, outputs[i], error));
        } else if (!percl_names_add_fresh(&other.names,
                                          schema->names.items[schema->features + i])) {
            return PERCL_OUT_OF_MEMORY(error);
        }
    }
    for (size_t i = 0; i < schema->classes.count; i++) {
        PERCL_TRY(add_name(&other.classes, outputs ? outputs[i] : schema->classes.items[i], error));
    }
    /* The two swap their names, so the old ones are cleared. */
    const percl_names old_columns = schema->names, old_classes = schema->classes;
    schema->names = other.names;
    schema->classes = other.classes;
    other.names = old_columns;
    other.classes = old_classes;
    schema->named |= features && !schema->unlisted;
    schema->numbered_classes &= outputs == NULL;
    percl_data_update_info(data);
    return PERCL_OK;
}

/* ---- Sparse rows ---- */

percl_status percl_data_from_sparse(const size_t *starts, const uint32_t *indices,
                                    const float *values, size_t rows, size_t columns,
                                    percl_data **data, percl_error *error) {
    if (!data || !starts || !indices || !values) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "the arrays and data must not be NULL");
    }
    *data = NULL;
    PERCL_CLEARED_BY(discard) percl_data *made = NULL;
    PERCL_TRY(start(rows, columns, true, &made, error));
    percl_sparse_rows *to = &made->sparse;
    for (size_t row = 1; row <= rows; row++) {
        if (starts[row] < starts[row - 1] || starts[row] - starts[0] > UINT32_MAX) {
            return PERCL_FAIL(error, PERCL_ERROR_DATA,
                              "starts[%zu] is %zu; they must not fall, nor span 2^32 values", row,
                              starts[row]);
        }
    }
    if (!percl_sparse_reserve(to, rows, starts[rows] - starts[0])) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    for (size_t row = 0; row < rows; row++) {
        const percl_span span = {(uint32_t)to->entry_count,
                                 (uint32_t)(starts[row + 1] - starts[row])};
        percl_set_span(to->spans, row, span);
        for (size_t e = starts[row]; e < starts[row + 1]; e++) {
            if (indices[e] >= columns || (e > starts[row] && indices[e] <= indices[e - 1])) {
                return PERCL_FAIL(
                    error, PERCL_ERROR_DATA,
                    "indices[%zu] is %lu; in each row they must rise, and stay below %zu", e,
                    (unsigned long)indices[e], columns);
            }
            if (isinf(values[e])) {
                return PERCL_FAIL(error, PERCL_ERROR_DATA,
                                  "values[%zu] is infinite; use NaN for a missing value", e);
            }
            to->entries[to->entry_count++] = (percl_entry){indices[e], values[e]};
        }
    }
    made->complete = percl_sparse_is_complete(to);
    *data = made;
    made = NULL;
    return PERCL_OK;
}
