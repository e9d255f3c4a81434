#include "serve/predict/source.h"

#include "base/error.h"
#include "base/sizes.h"
#include "data/encode/fitted.h"
#include "data/encode/sparse.h"
#include "data/table/cell.h"
#include "data/table/read_cell.h"

#include <math.h>
#include <string.h>

enum { LONGEST_TRIMMED = 1024 };

/* A cell of a raw row: its trimmed text, or where that is NULL its number. */
typedef struct {
    const percl_column *column;
    const char *text;
    double number;
    char copy[LONGEST_TRIMMED]; /* a longer text stays as it is */
} raw_cell;

/* `index` counts the model's columns. */
static void find_cell(const percl_model *model, const percl_row_source *source, size_t row,
                      size_t index, raw_cell *cell) {
    const size_t at = row * model->info.columns + index;
    const char *text = source->texts ? source->texts[at] : NULL;
    const size_t length = text ? strnlen(text, LONGEST_TRIMMED) : LONGEST_TRIMMED;
    cell->column = &model->encoder->schema.columns[model->columns[index]];
    cell->text = length < LONGEST_TRIMMED
                     ? percl_cell_trim(memcpy(cell->copy, text, length + 1), length)
                     : text;
    cell->number = source->numbers && !text ? source->numbers[at] : (double)NAN;
}

percl_row_source percl_raw_rows(const percl_model *model, const double *numbers,
                                const char *const *texts, size_t rows) {
    percl_row_source source = {rows, .numbers = numbers, .texts = texts};
    percl_mark_votes votes = {0};
    for (size_t row = 0; texts && row < percl_min(rows, PERCL_VOTING_ROWS); row++) {
        for (size_t i = 0; i < model->info.columns; i++) {
            if (model->encoder->schema.columns[model->columns[i]].role != PERCL_ROLE_NUMBER) {
                continue;
            }
            raw_cell cell;
            find_cell(model, &source, row, i, &cell);
            if (cell.text) {
                percl_vote_on_mark(cell.text, &votes);
            }
        }
    }
    source.notation = percl_choose_notation(votes, model->encoder->schema.writing.decimal_mark);
    return source;
}

static percl_status read_seconds(const percl_schema *schema, const raw_cell *cell, double *seconds,
                                 percl_error *cause) {
    const percl_column *column = cell->column;
    percl_date date;
    PERCL_TRY(percl_read_date(schema, column, cell->text, &date, cause));
    *seconds = percl_date_seconds(&date, column->date_order, column->last_year);
    return isnan(*seconds) && percl_is_date(&date)
               ? percl_refuse_date_order(column->date_order, cause)
               : PERCL_OK;
}

/* Gives a number, the index of a category, or a date's seconds; or NaN for a missing value. */
static percl_status read_value(const percl_schema *schema, percl_notation notation,
                               const raw_cell *cell, double *x, percl_error *cause) {
    const percl_column *column = cell->column;
    percl_number_name name;
    if (cell->text && column->role == PERCL_ROLE_CATEGORY) {
        *x = percl_category_of(column,
                               percl_read_word(schema, column, notation.mark, cell->text, &name));
        return PERCL_OK;
    }
    if (cell->text) {
        return column->role == PERCL_ROLE_DATE
                   ? read_seconds(schema, cell, x, cause)
                   : percl_read_number(schema, column, notation, cell->text, x, cause);
    }
    if (isinf((float)cell->number)) {
        return PERCL_FAIL(
            cause, PERCL_ERROR_DATA,
            "the number is infinite or does not fit in float32; use NaN for a missing "
            "value");
    }
    *x = percl_is_marker(schema, cell->number) ? (double)NAN : cell->number;
    if (column->role == PERCL_ROLE_CATEGORY && !isnan(*x)) {
        PERCL_TRY(percl_number_to_word(*x, &name, cause));
        *x = percl_category_of(column, name.text);
    }
    return PERCL_OK;
}

static void encode_date(const percl_encoder *encoder, const percl_column *column, double seconds,
                        float *inputs) {
    const size_t first = encoder->schema.features + column->slot;
    for (size_t i = first; i < first + (size_t)__builtin_popcount(column->parts); i++) {
        const percl_feature *part = &encoder->features[i];
        percl_encode_value(
            encoder, i, percl_date_part(seconds, part->part, part->earliest, part->latest), inputs);
    }
}

static percl_status encode_row(const percl_model *model, const percl_row_source *source, size_t row,
                               float *inputs, percl_error *error) {
    const percl_schema *schema = &model->encoder->schema;
    for (size_t i = 0; i < model->info.columns; i++) {
        raw_cell cell;
        double x = 0;
        find_cell(model, source, row, i, &cell);
        const percl_status status = read_value(schema, source->notation, &cell, &x, error);
        if (status != PERCL_OK) {
            return PERCL_FAIL(error, status, "row %zu, column \"%s\": %s", row + 1,
                              schema->names.items[model->columns[i]], error ? error->message : "");
        }
        if (cell.column->role == PERCL_ROLE_DATE) {
            encode_date(model->encoder, cell.column, x, inputs);
        } else {
            percl_encode_value(model->encoder, cell.column->slot, x, inputs);
        }
    }
    return PERCL_OK;
}

size_t percl_count_unseen(const percl_model *model, const percl_row_source *source,
                          size_t *counts) {
    const percl_schema *schema = &model->encoder->schema;
    size_t total = 0;
    for (size_t i = 0; i < model->info.columns; i++) {
        const percl_column *column = &schema->columns[model->columns[i]];
        size_t count = 0;
        for (size_t row = 0; column->role == PERCL_ROLE_CATEGORY && row < source->rows; row++) {
            raw_cell cell;
            double x = 0;
            find_cell(model, source, row, i, &cell);
            count += read_value(schema, source->notation, &cell, &x, NULL) == PERCL_OK &&
                     x == (double)column->categories.count;
        }
        total += count;
        if (counts) {
            counts[i] = count;
        }
    }
    return total;
}

bool percl_source_is_sparse(const percl_model *model, const percl_row_source *source) {
    return !source->inputs && percl_stays_sparse(model->encoder, source->data);
}

percl_status percl_encode_source(const percl_model *model, const percl_row_source *source,
                                 size_t first, size_t count, float *inputs, percl_error *error) {
    const percl_encoder *encoder = model->encoder;
    if (source->data) {
        const float *same =
            source->list ? source->inputs : percl_encode_in_place(encoder, source->data);
        if (!same) {
            return percl_encode_features(encoder, source->data,
                                         (percl_rows){source->list, first, count}, inputs, error);
        }
        memcpy(inputs, same + first * encoder->inputs, count * encoder->inputs * sizeof *inputs);
        return PERCL_OK;
    }
    if (encoder->schema.unlisted) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA, "the model takes only sparse rows; give those");
    }
    for (size_t row = first; row < first + count; row++, inputs += encoder->inputs) {
        PERCL_TRY(encode_row(model, source, row, inputs, error));
    }
    return PERCL_OK;
}
