#include "data/encode/sparse.h"

#include "base/error.h"
#include "base/sizes.h"
#include "data/encode/fitted.h"
#include "data/table/dataset.h"

#include <math.h>

bool percl_stays_sparse(const percl_encoder *encoder, const percl_data *data) {
    /* A span takes the place of two inputs. */
    return data && data->sparse.entries && data->complete && encoder->inputs >= 2 &&
           encoder->inputs == data->info.features && !encoder->encoding.numbers_first &&
           percl_encoder_changes_nothing(encoder);
}

void percl_encode_spans(const percl_data *data, percl_rows rows, float *spans) {
    for (size_t i = 0; i < rows.count; i++) {
        percl_set_span(spans, i, percl_span_at(data->sparse.spans, percl_row_at(rows, i)));
    }
}

static percl_status check_columns(const percl_encoder *encoder, const percl_data *data,
                                  percl_error *error) {
    const percl_encoder_shape shape = percl_encoder_about(encoder);
    if (shape.features != data->info.features) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "the model takes %zu features, but the data has %zu; give it the "
                          "columns that it was trained on",
                          shape.features, data->info.features);
    }
    if (!data->sparse.entries && !data->schema.from_arrays) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "the model takes sparse rows or an array, and no table");
    }
    if (shape.numbers != encoder->schema.features || shape.date_parts) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "the model takes categories or dates, and sparse rows hold only numbers; "
                          "give it a table");
    }
    return PERCL_OK;
}

percl_status percl_encode_sparse(const percl_encoder *encoder, const percl_data *data,
                                 percl_rows rows, float *inputs, percl_error *error) {
    PERCL_TRY(check_columns(encoder, data, error));
    const size_t width = data->info.features;
    float *values = percl_allocate(width, sizeof *values);
    if (!values) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    for (size_t i = 0; i < rows.count; i++, inputs += encoder->inputs) {
        const size_t row = percl_row_at(rows, i);
        if (data->sparse.entries) {
            percl_scatter(data->sparse.entries, percl_span_at(data->sparse.spans, row), values);
        } else {
            memcpy(values, data->features + row * width, width * sizeof *values);
        }
        for (size_t f = 0; f < width; f++) {
            if (encoder->schema.unlisted) {
                inputs[f] = isnan(values[f]) ? 0 : values[f];
            } else {
                percl_encode_value(&encoder->features[f], values[f], inputs);
            }
            values[f] = 0;
        }
    }
    free(values);
    return PERCL_OK;
}

percl_status percl_features_to_fit(const percl_data *data, percl_encoding encoding,
                                   const float **features, percl_error *error) {
    *features = data->features;
    if (!data->sparse.entries || (data->complete && encoding.scale == PERCL_SCALE_NONE &&
                                  encoding.bins < 2 && !encoding.numbers_first)) {
        return PERCL_OK;
    }
    *features = data->schema.unlisted ? NULL : percl_data_features(data);
    return *features ? PERCL_OK
                     : PERCL_FAIL(error, PERCL_ERROR_MEMORY,
                                  "scaling, bins, an embedding or missing values would make the "
                                  "sparse rows dense, and %zu by %zu is too large for that; train "
                                  "without them",
                                  data->info.rows, data->info.features);
}
