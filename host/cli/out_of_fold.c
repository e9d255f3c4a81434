#include "out_of_fold.h"

#include "row_writer.h"

#include <stdlib.h>

/* `places` has 0 for a row of the data that was not held out, and else 1 plus its place. */
static percl_status write_rows(const percl_training *training,
                               const percl_evaluation_info *held_out, const size_t *places,
                               FILE *out) {
    const percl_model *model = training->best;
    const percl_data_info *data = percl_data_about(training->data);
    const bool numbered = !percl_data_kept_name(training->data, 0);
    json_t *columns = numbered ? json_pack("[s]", "row") : json_array();
    const size_t values = percl_name_targets(model, &columns);
    const size_t scores =
        held_out->probabilities || held_out->quantiles ? percl_name_scores(model, &columns) : 0;
    if (numbered && data->skipped_rows) {
        percl_notice(training->call, "the column \"row\" counts only the rows that have a target; "
                                     "--keep names a column that identifies them");
    }
    percl_row_writer writer = {.call = training->call, .out = out};
    percl_rows_begin(&writer, model, training->data, columns);
    for (size_t row = 0; row < data->rows; row++) {
        if (places[row] == 0) {
            continue;
        }
        const size_t place = places[row] - 1;
        percl_row_add_kept(&writer, training->data, row);
        if (numbered) {
            percl_row_add_count(&writer, row + 1);
        }
        if (data->classes) {
            percl_row_add_class(&writer, held_out->predictions[place]);
        } else {
            percl_row_add_numbers(&writer, held_out->predictions + place * values, values);
        }
        for (size_t at = place * scores; at < (place + 1) * scores; at++) {
            percl_row_add_number(&writer, held_out->quantiles ? held_out->quantiles[at]
                                                              : held_out->probabilities[at]);
        }
        percl_row_end(&writer);
    }
    json_decref(columns);
    return percl_rows_end(&writer, PERCL_OK);
}

static percl_status write_file(const percl_training *training,
                               const percl_evaluation_info *held_out, const char *path) {
    percl_invocation *call = training->call;
    const size_t rows = percl_data_about(training->data)->rows;
    size_t *places = calloc(rows, sizeof *places), size = 0;
    char *text = NULL;
    FILE *out = places ? open_memstream(&text, &size) : NULL;
    if (!out) {
        free(places);
        return percl_out_of_memory(call);
    }
    for (size_t i = 0; i < held_out->rows; i++) {
        places[held_out->row_indices[i]] = i + 1;
    }
    percl_status status = write_rows(training, held_out, places, out);
    const bool failed = ferror(out);
    if (fclose(out) != 0 || failed) {
        status = percl_out_of_memory(call);
    }
    if (status == PERCL_OK) {
        status = percl_write_result_file(call, path, text, size);
    }
    if (status == PERCL_OK) {
        percl_note(call, "Wrote held-out predictions of %zu of the %zu rows to %s", held_out->rows,
                   rows, path);
    }
    free(text);
    free(places);
    return status;
}

percl_status percl_write_out_of_fold(const percl_training *training, const char *path) {
    percl_evaluation *evaluation = NULL;
    percl_status status =
        percl_job_evaluation(training->job, 0, percl_job_about(training->job)->ranked_on,
                             &evaluation, &training->call->error);
    if (status == PERCL_OK) {
        status = write_file(training, percl_evaluation_about(evaluation), path);
    }
    percl_evaluation_free(evaluation);
    return status;
}
