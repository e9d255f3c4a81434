#include "infer/source.h"

#include "base/error.h"
#include "base/sizes.h"
#include "encode/fitted.h"
#include "encode/sparse.h"
#include "table/cell.h"
#include "table/same_value.h"
#include "table/spelling.h"

#include <math.h>
#include <string.h>

enum { LONGEST_TRIMMED = 1024 };

/* `copy` has LONGEST_TRIMMED bytes. A longer text stays as it is. */
static const char *trim(const char *text, char *copy) {
    const size_t length = strnlen(text, LONGEST_TRIMMED);
    return length < LONGEST_TRIMMED ? percl_cell_trim(memcpy(copy, text, length + 1), length)
                                    : text;
}

/* Reads a text as a file's cell would be read. False if the column cannot take it. */
static bool read_text(const percl_schema *schema, const percl_column *column, const char *text,
                      double *x) {
    char copy[LONGEST_TRIMMED], unit[PERCL_UNIT_SIZE];
    text = trim(text, copy);
    const bool number = percl_cell_number(text, '.', x) && isfinite((float)*x);
    if (number ? percl_is_marker(schema, *x) : percl_cell_is_missing(text, schema)) {
        *x = NAN;
        return true;
    }
    if (column->role == PERCL_ROLE_CATEGORY) {
        percl_number_name buffer;
        const char *word = number ? percl_number_as_word(text, '.', *x, &buffer) : text;
        size_t index = percl_match_value(&column->categories, word);
        /* A float32 0.1 is named 0.1, also if it has been widened to 0.10000000149011612. */
        if (index == PERCL_NOWHERE && number && *x == (float)*x && *x != floor(*x)) {
            index = percl_match_value(&column->categories, percl_name_float((float)*x).text);
        }
        *x = (double)percl_min(index, column->categories.count);
        return true;
    }
    /* An array of true and false was numbers when it was trained on. */
    const bool named = percl_same_letters(text, "true") || percl_same_letters(text, "false");
    if (!number && (named || (column->binary && percl_truth(text) >= 0))) {
        *x = percl_truth(text);
        return true;
    }
    return number || (percl_cell_quantity(text, '.', x, unit) && strcmp(unit, column->unit) == 0 &&
                      isfinite((float)*x));
}

/* A cell of a raw row. */
typedef struct {
    size_t row, column; /* the column is the schema's */
    const char *text;
    double number;
} cell;

static percl_status refuse_text(const percl_schema *schema, cell given, const char *kind,
                                percl_error *error) {
    return PERCL_FAIL(error, PERCL_ERROR_DATA,
                      "row %zu, column \"%s\": \"%s\" is not %s; correct it, or leave it empty if "
                      "it is missing",
                      given.row + 1, schema->names.items[given.column],
                      percl_quote(given.text).text, kind);
}

static percl_status encode_feature(const percl_encoder *encoder, cell given, float *inputs,
                                   percl_error *error) {
    const percl_schema *schema = &encoder->schema;
    const percl_column *column = &schema->columns[given.column];
    double x = percl_is_marker(schema, given.number) ? (double)NAN : given.number;
    if (given.text) {
        if (!read_text(schema, column, given.text, &x)) {
            return refuse_text(schema, given, "a number", error);
        }
    } else if (column->role == PERCL_ROLE_CATEGORY && !isnan(x)) {
        /* A float32 0.1 is named 0.1, and not by its value as a double. */
        const percl_number_name name =
            x == (float)x ? percl_name_float((float)x) : percl_name_number(x);
        read_text(schema, column, name.text, &x);
    }
    percl_encode_value(encoder, column->slot, x, inputs);
    return PERCL_OK;
}

static percl_status encode_date(const percl_encoder *encoder, cell given, float *inputs,
                                percl_error *error) {
    const percl_schema *schema = &encoder->schema;
    const percl_column *column = &schema->columns[given.column];
    char copy[LONGEST_TRIMMED];
    const char *text = given.text ? trim(given.text, copy) : NULL;
    double seconds = given.number;
    if (text && !percl_cell_is_missing(text, schema)) {
        percl_date date;
        const bool is_date = percl_parse_date(text, &date);
        seconds = date.seconds[column->date_order];
        if (isnan(seconds)) {
            return refuse_text(schema, given,
                               is_date ? "a date whose day and month are in the order of the "
                                         "training data, or one written as 2024-03-01"
                                       : "a date",
                               error);
        }
    }
    for (size_t i = schema->features + column->slot;
         i < percl_feature_count(encoder) && encoder->features[i].column == given.column; i++) {
        const percl_feature *part = &encoder->features[i];
        percl_encode_value(
            encoder, i, percl_date_part(seconds, part->part, part->earliest, part->latest), inputs);
    }
    return PERCL_OK;
}

static percl_status encode_row(const percl_model *model, const percl_row_source *source, size_t row,
                               float *inputs, percl_error *error) {
    const percl_schema *schema = &model->encoder->schema;
    for (size_t i = 0, at = row * model->info.columns; i < model->info.columns; i++, at++) {
        const char *text = source->texts ? source->texts[at] : NULL;
        const cell given = {row, model->columns[i], text,
                            source->numbers && !text ? source->numbers[at] : (double)NAN};
        if (isinf((float)given.number)) {
            return PERCL_FAIL(error, PERCL_ERROR_DATA,
                              "row %zu, column \"%s\": the number is infinite or does not fit in "
                              "float32; use NaN for a missing value",
                              row + 1, schema->names.items[given.column]);
        }
        PERCL_TRY(schema->columns[given.column].role == PERCL_ROLE_DATE
                      ? encode_date(model->encoder, given, inputs, error)
                      : encode_feature(model->encoder, given, inputs, error));
    }
    return PERCL_OK;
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
