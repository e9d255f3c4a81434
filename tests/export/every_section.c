/* Usage: every_section TABLE MODEL
 * Writes a random blend for a table's numeric target, for tables.py. Between them its members take
 * every section of an encoded row, whereas training would keep only the sections that help. The
 * table must have a column of dates. */
#include "harness/blend.h"

#include <stdio.h>

static percl_status save(percl_encoder *encoder, const char *path, percl_error *error) {
    /* As for a trend in time, which goes on beyond the dates of training. */
    percl_linear_input *time = &encoder->features[encoder->schema.features].linear;
    time->least = -1e6F;
    time->most = 1e6F;
    PERCL_CLEARED_BY(percl_discard_model) percl_model *model = NULL;
    PERCL_TRY(make_blend(encoder, PERCL_SQUARED, 1, &model, error));
    return percl_model_save(model, path, error);
}

int main(int count, char **arguments) {
    const percl_encoding encoding = {
        PERCL_SCALE_RANK, true,           .numbers_first = true, .lookups = true, .dates = true,
        .blurred = true,  .linear = true, .statistics = true};
    percl_error error = {.message = "usage: every_section TABLE MODEL"};
    percl_data *data = NULL;
    percl_encoder *encoder = NULL;
    const bool failed = count != 3 || percl_data_read(arguments[1], NULL, &data, &error) ||
                        percl_encoder_fit(data, (percl_rows){.count = data->info.rows}, encoding,
                                          &encoder, &error) ||
                        save(encoder, arguments[2], &error);
    if (failed) {
        fprintf(stderr, "%s\n", error.message);
    }
    percl_encoder_free(encoder);
    percl_data_free(data);
    return failed;
}
