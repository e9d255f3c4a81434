#include "out_of_fold.h"

#include "row_writer.h"
#include "system.h"

#include <stdlib.h>
#include <string.h>

/* The file is made in parts of about this many numbers. */
enum { PART_VALUES = 1 << 20 };

typedef struct {
    const percl_training *training;
    const percl_evaluation *evaluation;
    const percl_evaluation_info *held_out;
    size_t *places; /* of the held-out rows in the evaluation, in the order of the data */
    bool numbered;  /* there is no kept column to identify a row */
    size_t values, scores, part_rows;
    float *probabilities; /* of one part; NULL unless the evaluation had too many to keep */
    percl_row_writer writer;
    char *text; /* what the writer's stream holds */
    size_t size;
} fold_file;

static void write_row(fold_file *file, size_t place, const float *probabilities) {
    const percl_evaluation_info *held_out = file->held_out;
    const percl_data *data = file->training->data;
    percl_row_writer *writer = &file->writer;
    percl_row_add_kept(writer, data, held_out->row_indices[place]);
    if (file->numbered) {
        percl_row_add_count(writer, held_out->row_indices[place] + 1);
    }
    if (percl_data_about(data)->classes) {
        percl_row_add_class(writer, held_out->predictions[place]);
    } else {
        percl_row_add_numbers(writer, held_out->predictions + place * file->values, file->values);
    }
    for (size_t i = 0, at = place * file->scores; i < file->scores; i++, at++) {
        percl_row_add_number(writer, probabilities         ? probabilities[i]
                                     : held_out->quantiles ? held_out->quantiles[at]
                                                           : held_out->probabilities[at]);
    }
    percl_row_end(writer);
}

/* The header is in the stream already when the first part begins. */
static percl_status next_part(void *context, const void **bytes, size_t *size) {
    fold_file *file = context;
    percl_invocation *call = file->training->call;
    const size_t *places = file->places + file->writer.rows;
    const size_t left = file->held_out->rows - file->writer.rows;
    const size_t count = left < file->part_rows ? left : file->part_rows;
    if (file->writer.rows > 0) {
        rewind(file->writer.out);
        if (left > 0 && percl_was_signalled()) {
            return PERCL_REFUSE(call, PERCL_ERROR_INTERRUPTED,
                                "interrupted, so the file of --out-of-fold was not written");
        }
    }
    if (file->probabilities) {
        const percl_status status = percl_evaluation_probabilities(
            file->evaluation, places, count, file->probabilities, &call->error);
        if (status != PERCL_OK) {
            return status;
        }
    }
    for (size_t i = 0; i < count; i++) {
        write_row(file, places[i],
                  file->probabilities ? file->probabilities + i * file->scores : NULL);
    }
    if (fflush(file->writer.out) != 0 || ferror(file->writer.out) || file->writer.failed) {
        return percl_out_of_memory(call);
    }
    *bytes = file->text;
    *size = file->size;
    return PERCL_OK;
}

/* The caller frees the list. NULL if there is no memory. */
static size_t *list_places(const percl_evaluation_info *held_out, size_t rows) {
    /* At first a row of the data has 1 plus its place, or 0 if it was not held out. */
    size_t *places = calloc(rows, sizeof *places);
    for (size_t i = 0; places && i < held_out->rows; i++) {
        places[held_out->row_indices[i]] = i + 1;
    }
    for (size_t row = 0, count = 0; places && row < rows; row++) {
        if (places[row] > 0) {
            places[count++] = places[row] - 1;
        }
    }
    return places;
}

static percl_status write_file(const percl_training *training, const percl_evaluation *evaluation,
                               const char *path) {
    percl_invocation *call = training->call;
    const percl_data_info *data = percl_data_about(training->data);
    const percl_evaluation_info *held_out = percl_evaluation_about(evaluation);
    fold_file file = {training, evaluation, held_out, list_places(held_out, data->rows),
                      .numbered = !percl_data_kept_name(training->data, 0)};
    if (file.numbered && data->skipped_rows) {
        percl_notice(call, "the column \"row\" counts only the rows that have a target; "
                           "--keep names a column that identifies them");
    }
    json_t *columns = file.numbered ? json_pack("[s]", "row") : json_array();
    file.values = percl_name_targets(training->best, &columns);
    file.scores = percl_name_scores(training->best, &columns);
    file.part_rows = PART_VALUES / (file.values + file.scores) + 1;
    const bool predicts_again = data->classes && !held_out->probabilities;
    file.probabilities =
        predicts_again ? calloc(file.part_rows, file.scores * sizeof(float)) : NULL;
    file.writer = (percl_row_writer){.call = call, .out = open_memstream(&file.text, &file.size)};
    percl_status status = PERCL_OK;
    if (file.places && file.writer.out && (file.probabilities || !predicts_again)) {
        percl_rows_begin(&file.writer, training->best, training->data, columns);
        percl_defer_signals();
        status = percl_rows_end(&file.writer,
                                percl_file_write_parts(path, next_part, &file, &call->error));
    } else {
        status = percl_out_of_memory(call);
    }
    if (status == PERCL_OK) {
        percl_note(call, "Wrote held-out predictions of %zu of the %zu rows to %s", held_out->rows,
                   data->rows, path);
    }
    if (file.writer.out) {
        fclose(file.writer.out);
    }
    json_decref(columns);
    free(file.text);
    free(file.probabilities);
    free(file.places);
    return status;
}

static bool is_prediction(const char *cell) {
    return strncmp(cell + (*cell == '"'), "prediction", 10) == 0;
}

/* The rest of a header after its first cell, if that names a column of the data. Else NULL. */
static const char *skip_column(const char *header, const percl_data *data) {
    const char *rest = NULL;
    for (size_t i = 0; !rest && percl_data_column(data, i); i++) {
        char *field = percl_csv_field(percl_data_column(data, i)->name);
        const size_t length = field ? strlen(field) : 0;
        rest = field && strncmp(header, field, length) == 0 && header[length] == ','
                   ? header + length + 1
                   : NULL;
        free(field);
    }
    return rest;
}

/* Whether the file starts with some of the data's columns, and then predictions that are none. */
static bool holds_kept_columns(const percl_data *data, const char *path) {
    char header[1 << 16] = "";
    FILE *file = percl_is_regular_file(path) ? fopen(path, "rb") : NULL;
    if (!file) {
        return false;
    }
    const char *rest = fgets(header, sizeof header, file);
    fclose(file);
    do {
        rest = rest ? skip_column(rest, data) : NULL;
    } while (rest && !is_prediction(rest));
    for (size_t i = 0; rest && percl_data_column(data, i); i++) {
        const char *name = percl_data_column(data, i)->name;
        rest = is_prediction(name) && strncmp(rest, name, strlen(name)) == 0 ? NULL : rest;
    }
    return rest != NULL;
}

percl_status percl_check_out_of_fold(const percl_training *training, const char *path) {
    return holds_kept_columns(training->data, path)
               ? PERCL_OK
               : percl_file_check_output(path, "predictions", &training->call->error);
}

percl_status percl_write_out_of_fold(const percl_training *training, const char *path) {
    percl_evaluation *evaluation = NULL;
    percl_status status =
        percl_job_evaluation(training->job, 0, percl_job_about(training->job)->ranked_on,
                             &evaluation, &training->call->error);
    if (status == PERCL_OK) {
        status = write_file(training, evaluation, path);
    }
    percl_evaluation_free(evaluation);
    return status;
}
