/* Data sets from arrays of float64 in memory. */
#include "base/error.h"
#include "base/sizes.h"
#include "data/readers/reader.h"
#include "data/table/dataset.h"
#include "data/table/numbers.h"

static float *round_all(const double *values, size_t count) {
    float *rounded = percl_allocate(count, sizeof *rounded);
    for (size_t i = 0; rounded && i < count; i++) {
        rounded[i] = (float)values[i];
    }
    return rounded;
}

typedef struct {
    double last;
    int closeness;
    bool wide;
} watch;

/* Keeps in float64 those of the data's `width` columns from `first` on that need it, or that
 * the `model` schema gives an origin if it is not NULL. */
static bool keep_wide(percl_data *data, size_t first, const double *values, size_t width,
                      const percl_schema *model) {
    const size_t rows = data->info.rows;
    watch *columns = percl_allocate(width, sizeof *columns);
    bool ok = columns != NULL;
    for (size_t row = 0; ok && !model && row < rows; row++) {
        for (size_t j = 0; j < width; j++) {
            watch *w = &columns[j];
            w->wide =
                w->wide || percl_needs_widening(&w->closeness, &w->last, values[row * width + j]);
        }
    }
    for (size_t j = 0, next = 0; ok && j < width; j++) {
        const percl_column *fitted = NULL;
        while (model && j < model->features &&
               !percl_is_feature(fitted = &model->columns[next++])) {
        }
        if (!columns[j].wide &&
            !(fitted && (fitted->wide || fitted->role == PERCL_ROLE_CATEGORY))) {
            continue;
        }
        double *exact = data->exact[first + j] = percl_allocate(rows, sizeof *exact);
        ok = data->schema.columns[first + j].wide = exact != NULL;
        for (size_t row = 0; ok && row < rows; row++) {
            exact[row] = values[row * width + j];
        }
        if (ok && !fitted && rows * width > PERCL_FEW_CELLS &&
            percl_find_origin(exact, NULL, rows, false) == 0) {
            free(exact);
            data->exact[first + j] = NULL;
            data->schema.columns[first + j].wide = false;
        }
    }
    free(columns);
    return ok;
}

percl_status percl_read_doubles(const double *features, size_t rows, size_t columns,
                                const percl_schema *fitted, percl_data **data, percl_error *error) {
    PERCL_TRY(percl_check_array(features, rows, columns, data, error));
    PERCL_TRY(percl_data_adopt(round_all(features, percl_times(rows, columns)), rows, columns, data,
                               error));
    if (!keep_wide(*data, 0, features, columns, fitted)) {
        percl_data_free(*data);
        *data = NULL;
        return PERCL_OUT_OF_MEMORY(error);
    }
    return PERCL_OK;
}

percl_status percl_data_set_targets_f64(percl_data *data, percl_task task, const double *targets,
                                        size_t columns, percl_error *error) {
    if (!data || !targets || columns > PERCL_MOST_CATEGORIES) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "give data, and its targets in 1 to %d columns", PERCL_MOST_CATEGORIES);
    }
    float *rounded = round_all(targets, percl_times(data->info.rows, columns));
    const percl_status status = rounded
                                    ? percl_data_set_targets(data, task, rounded, columns, error)
                                    : PERCL_OUT_OF_MEMORY(error);
    free(rounded);
    PERCL_TRY(status);
    return keep_wide(data, data->schema.features, targets, columns, NULL)
               ? PERCL_OK
               : PERCL_OUT_OF_MEMORY(error);
}
