#include "data/table/sparse_data.h"

#include "base/error.h"
#include "base/sizes.h"

#include <math.h>

/* Puts zeroed items ahead of an array's `count`. */
static void *prepend(void *array, size_t count, size_t added, size_t size) {
    char *longer = percl_allocate(added + count, size);
    if (longer && array) {
        memcpy(longer + added * size, array, count * size);
        free(array);
    }
    return longer;
}

static bool list_features(percl_data *data, size_t features) {
    percl_schema *schema = &data->schema, front = {0};
    const size_t count = schema->names.count;
    bool ok = true;
    for (size_t i = 0; ok && i < features + count; i++) {
        ok = i < features ? percl_schema_name_position(&front)
                          : percl_names_add_fresh(&front.names, schema->names.items[i - features]);
    }
    /* Targets have no categories, so the data set can be freed after any of these. */
    percl_column *columns = ok ? prepend(schema->columns, count, features, sizeof *columns) : NULL;
    schema->columns = columns ? columns : schema->columns;
    percl_description *descriptions =
        columns ? prepend(data->descriptions, count, features, sizeof *descriptions) : NULL;
    data->descriptions = descriptions ? descriptions : data->descriptions;
    double **exact = descriptions && data->exact
                         ? (double **)prepend((void *)data->exact, count, features, sizeof *exact)
                         : NULL;
    ok = descriptions && (exact || !data->exact);
    percl_names_clear(ok ? &schema->names : &front.names);
    if (ok) {
        data->exact = exact;
        schema->names = front.names;
        percl_schema_count(schema);
    }
    return ok;
}

bool percl_data_take_sparse(percl_data *data, percl_sparse_rows *rows, size_t features,
                            bool listed) {
    data->sparse = *rows;
    *rows = (percl_sparse_rows){0};
    free(data->features);
    data->features = NULL;
    data->complete = true;
    for (size_t e = 0; e < data->sparse.entry_count; e++) {
        data->complete &= !isnan(data->sparse.entries[e].value);
    }
    if (!listed || features > PERCL_MOST_LISTED_SPARSE) {
        data->schema.unlisted = features;
    } else if (!list_features(data, features)) {
        return false;
    }
    percl_data_update_info(data);
    return true;
}

static percl_status copy_row(const size_t *starts, const uint32_t *indices, const float *values,
                             size_t row, size_t columns, percl_sparse_rows *to,
                             percl_error *error) {
    const size_t first = to->entry_count;
    for (size_t e = starts[row]; e < starts[row + 1]; e++) {
        if (indices[e] >= columns || (e > starts[row] && indices[e] <= indices[e - 1])) {
            return PERCL_FAIL(error, PERCL_ERROR_DATA,
                              "indices[%zu] is %lu; in each row they must rise, and stay below %zu",
                              e, (unsigned long)indices[e], columns);
        }
        if (isinf(values[e])) {
            return PERCL_FAIL(error, PERCL_ERROR_DATA,
                              "values[%zu] is infinite; use NaN for a missing value", e);
        }
        to->entries[to->entry_count++] = (percl_entry){indices[e], values[e]};
    }
    percl_set_span(to->spans, row,
                   (percl_span){(uint32_t)first, (uint32_t)(to->entry_count - first)});
    return PERCL_OK;
}

static percl_status check_shape(const size_t *starts, size_t rows, size_t columns,
                                percl_error *error) {
    if (rows == 0 || rows > PERCL_MOST_ROWS || columns == 0 ||
        columns > PERCL_MOST_SPARSE_COLUMNS) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "the matrix is %zu by %zu; it needs 1 to %d rows and 1 to %d columns",
                          rows, columns, PERCL_MOST_ROWS, PERCL_MOST_SPARSE_COLUMNS);
    }
    for (size_t row = 1; row <= rows; row++) {
        if (starts[row] < starts[row - 1] || starts[row] - starts[0] > UINT32_MAX) {
            return PERCL_FAIL(error, PERCL_ERROR_DATA,
                              "starts[%zu] is %zu; they must not fall, nor span 2^32 values", row,
                              starts[row]);
        }
    }
    return PERCL_OK;
}

percl_status percl_data_from_sparse(const size_t *starts, const uint32_t *indices,
                                    const float *values, size_t rows, size_t columns,
                                    percl_data **data, percl_error *error) {
    if (!data || !starts || !indices || !values) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "the arrays and data must not be NULL");
    }
    *data = NULL;
    PERCL_TRY(check_shape(starts, rows, columns, error));
    percl_sparse_rows copy = {0};
    percl_data *made = percl_allocate(1, sizeof *made);
    percl_status status = made && percl_sparse_reserve(&copy, rows, starts[rows] - starts[0])
                              ? PERCL_OK
                              : PERCL_OUT_OF_MEMORY(error);
    for (size_t row = 0; status == PERCL_OK && row < rows; row++) {
        status = copy_row(starts, indices, values, row, columns, &copy, error);
    }
    if (status == PERCL_OK) {
        made->info.rows = rows;
        made->schema.from_arrays = true;
        status = percl_data_take_sparse(made, &copy, columns, true) ? PERCL_OK
                                                                    : PERCL_OUT_OF_MEMORY(error);
    }
    percl_sparse_clear(&copy);
    if (status != PERCL_OK) {
        percl_data_free(made);
        return status;
    }
    *data = made;
    return PERCL_OK;
}
