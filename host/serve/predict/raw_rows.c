/* Reading the raw rows that percl_predictor_predict takes. Nothing here allocates memory. */
#include "data/table/cell.h"
#include "serve/predict/predictor.h"

#include <math.h>
#include <string.h>

/* A text is trimmed in a copy on the stack, so one that is longer than this stays untrimmed. */
enum { LONGEST_TRIMMED = 1024 };

/* NULL if the cell is given as a number. `copy` has LONGEST_TRIMMED bytes. */
static inline const char *text_at(const percl_raw_rows *raw, size_t row, size_t column,
                                  char *copy) {
    const char *text = raw->texts ? raw->texts[row * raw->model->info.columns + column] : NULL;
    const size_t length = text ? strnlen(text, LONGEST_TRIMMED) : LONGEST_TRIMMED;
    return length < LONGEST_TRIMMED ? percl_cell_trim(memcpy(copy, text, length + 1), length)
                                    : text;
}

percl_raw_rows percl_raw_rows_of(const percl_model *model, const double *numbers,
                                 const char *const *texts, size_t rows) {
    percl_raw_rows raw = {model, rows, numbers, .texts = texts};
    percl_mark_votes votes = {0};
    char copy[LONGEST_TRIMMED];
    for (size_t row = 0; texts && row < percl_min(rows, PERCL_VOTING_ROWS); row++) {
        for (size_t c = 0; c < model->info.columns; c++) {
            const bool is_number = percl_takes_number(percl_input_column(model, c));
            const char *text = is_number ? text_at(&raw, row, c, copy) : NULL;
            if (text) {
                percl_vote_on_mark(text, &votes);
            }
        }
    }
    raw.notation = percl_choose_notation(votes, model->encoder->schema.writing.decimal_mark);
    return raw;
}

/* Gives the cell's value as percl_encode_value takes it. */
static inline percl_status read_cell(const percl_raw_rows *raw, size_t row, size_t index, double *x,
                                     percl_error *cause) {
    const percl_schema *schema = &raw->model->encoder->schema;
    const percl_column *column = percl_input_column(raw->model, index);
    char copy[LONGEST_TRIMMED];
    const char *text = text_at(raw, row, index, copy);
    if (text) {
        return percl_read_text(schema, column, raw->notation, text, x, cause);
    }
    *x = raw->numbers ? raw->numbers[row * raw->model->info.columns + index] : (double)NAN;
    if (isinf((float)*x)) {
        return PERCL_FAIL(
            cause, PERCL_ERROR_DATA,
            "the number is infinite or does not fit in float32; use NaN for a missing value");
    }
    *x = schema->missing.count && percl_is_marker(schema, *x) ? (double)NAN : *x;
    return column->role == PERCL_ROLE_CATEGORY ? percl_category_of_number(column, *x, x, cause)
                                               : PERCL_OK;
}

/* Puts the cell's place before the cause of a failure. */
static percl_status locate(const percl_raw_rows *raw, size_t row, size_t column,
                           percl_status status, percl_error *error) {
    return status == PERCL_OK
               ? status
               : PERCL_FAIL(error, status, "row %zu, column \"%s\": %s", row + 1,
                            percl_input_name(raw->model, column), error ? error->message : "");
}

static void encode_text(const percl_raw_rows *raw, size_t row, size_t column, float *inputs) {
    const percl_encoder *encoder = raw->model->encoder;
    const percl_lexicon lexicon = percl_lexicon_of(encoder, percl_input_column(raw->model, column));
    char copy[LONGEST_TRIMMED];
    const char *text = text_at(raw, row, column, copy);
    double scores[PERCL_MOST_SCORES];
    percl_score_text(&lexicon, text && !percl_cell_is_missing(text, &encoder->schema) ? text : NULL,
                     scores);
    const percl_range features = percl_input_features(raw->model, column);
    for (size_t i = 0; i < features.count; i++) {
        percl_encode_value(&encoder->features[features.first + i], scores[i], inputs);
    }
}

percl_status percl_encode_raw_rows(const percl_raw_rows *raw, percl_range rows, float *inputs,
                                   percl_error *error) {
    const percl_model *model = raw->model;
    const percl_encoder *encoder = model->encoder;
    if (encoder->schema.unlisted) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA, "the model takes only sparse rows; give those");
    }
    for (size_t row = rows.first; row < rows.first + rows.count; row++, inputs += encoder->inputs) {
        for (size_t c = 0; c < model->info.columns; c++) {
            if (percl_input_column(model, c)->role == PERCL_ROLE_TEXT) {
                encode_text(raw, row, c, inputs);
                continue;
            }
            double x = 0;
            PERCL_TRY(locate(raw, row, c, read_cell(raw, row, c, &x, error), error));
            const percl_range features = percl_input_features(model, c);
            for (size_t f = features.first; f < features.first + features.count; f++) {
                percl_encode_value(&encoder->features[f], x, inputs);
            }
        }
        percl_encode_statistics(encoder, inputs);
    }
    return PERCL_OK;
}

percl_status percl_raw_exposure(const percl_raw_rows *raw, size_t row, double *exposure,
                                percl_error *error) {
    const size_t column = raw->model->exposure;
    percl_status status = read_cell(raw, row, column, exposure, error);
    if (status == PERCL_OK && *exposure < 0) {
        status = PERCL_FAIL(error, PERCL_ERROR_DATA, "the exposure is negative; correct it");
    }
    *exposure = isnan(*exposure) ? 1 : (float)*exposure;
    return locate(raw, row, column, status, error);
}

size_t percl_predictor_count_unseen(const percl_predictor *predictor, const double *numbers,
                                    const char *const *texts, size_t rows, size_t *counts) {
    if (!predictor) {
        return 0;
    }
    const percl_raw_rows raw = percl_raw_rows_of(predictor->model, numbers, texts, rows);
    size_t total = 0;
    for (size_t c = 0; c < raw.model->info.columns; c++) {
        const percl_column *column = percl_input_column(raw.model, c);
        size_t count = 0;
        for (size_t row = 0; column->role == PERCL_ROLE_CATEGORY && row < rows; row++) {
            double x = 0;
            count += read_cell(&raw, row, c, &x, NULL) == PERCL_OK &&
                     x == (double)column->categories.count;
        }
        total += count;
        if (counts) {
            counts[c] = count;
        }
    }
    return total;
}
