/* The public functions that read rows for a trained model, by the columns that it remembers. */
#include "base/error.h"
#include "data/readers/reader.h"
#include "serve/model/model.h"

static percl_reading for_model(const percl_options *options, percl_purpose purpose,
                               const percl_model *model) {
    return (percl_reading){options, purpose, .schema = &model->encoder->schema};
}

percl_status percl_data_read_for(const char *path, const percl_options *options,
                                 const percl_model *model, percl_data **data, percl_error *error) {
    if (!model) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "the model must not be NULL");
    }
    return percl_read_file(path, for_model(options, PERCL_READ_TO_SCORE, model), data, error);
}

percl_status percl_reader_open(const char *path, const percl_options *options,
                               const percl_model *model, percl_reader **reader,
                               percl_error *error) {
    if (!model || !reader) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "model and reader must not be NULL");
    }
    return percl_open_reader(path, for_model(options, PERCL_READ_TO_PREDICT, model), reader, error);
}

percl_status percl_data_from_arrow_for(struct ArrowArrayStream *streams, size_t count,
                                       const percl_options *options, const percl_model *model,
                                       percl_data **data, percl_error *error) {
    if (!model) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "the model must not be NULL");
    }
    return percl_read_arrow(streams, count, for_model(options, PERCL_READ_TO_SCORE, model), data,
                            error);
}

percl_status percl_data_from_array_f64(const double *features, size_t rows, size_t columns,
                                       const percl_model *model, percl_data **data,
                                       percl_error *error) {
    return percl_data_from_values(NULL, features, rows, columns,
                                  model ? &model->encoder->schema : NULL, data, error);
}
