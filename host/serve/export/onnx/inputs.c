#include "serve/export/onnx/inputs.h"

#include "serve/export/onnx/dates.h"
#include "serve/export/onnx/shorthand.h"

#include <math.h>

static const char *look_up(percl_graph *graph, const char *strings, const percl_spellings *known) {
    return percl_graph_look_up(graph, strings, known->texts.items, known->values,
                               known->texts.count, known->other);
}

/* A split has as many columns as the most pieces of any row, and so none where there are no rows or
 * only blank ones. So texts are read under an extra row, which is dropped afterwards. */
static const char *add_extra_row(percl_graph *graph, const char *strings) {
    const char *extra = binary(graph, "Expand", percl_graph_string(graph, "x"),
                               percl_graph_indices(graph, (int64_t[]){1, 1}, 2));
    const char *rows = binary(graph, "Concat", extra, strings);
    percl_graph_attribute(graph, "axis", 0);
    return rows;
}

static const char *drop_extra_row(percl_graph *graph, const char *x) {
    return percl_graph_node(graph, "Slice", x, integer(graph, 1), integer(graph, INT64_MAX));
}

/* A split at spaces drops those at both ends, also if it may make no cut. */
static const char *trim(percl_graph *graph, const char *strings) {
    const char *pieces = unary(graph, "StringSplit", strings);
    percl_graph_attribute(graph, "maxsplit", 0);
    percl_graph_spare_output(graph);
    return binary(graph, "Squeeze", pieces, integer(graph, 2));
}

/* A column of dates has no categories, so its look-up gives 0 unless the text means "missing". */
static const char *read_dates(percl_graph *graph, const percl_export *from, size_t column,
                              const char *strings, const char **features) {
    const char *known = look_up(graph, strings, &from->spellings[column]), *readable = NULL;
    const percl_column *dates = percl_input_column(from->model, column);
    const char *seconds = percl_onnx_seconds(graph, strings, dates, &readable);
    if (dates->stray_text) {
        /* Text without a digit is surely no date, whereas other text may be one that only percl
         * reads. */
        known = choose(graph, percl_onnx_has_digit(graph, strings), known,
                       percl_graph_number(graph, NAN));
    }
    const percl_range parts = percl_input_features(from->model, column);
    for (size_t i = parts.first; i < parts.first + parts.count; i++) {
        const char *part = percl_onnx_date_part(graph, seconds, &from->model->encoder->features[i]);
        features[i] = drop_extra_row(graph, binary(graph, "Add", part, known));
    }
    const char *taken = binary(graph, "Or", readable, unary(graph, "IsNaN", known));
    return drop_extra_row(
        graph, choose(graph, taken, percl_graph_number(graph, 0), percl_graph_number(graph, NAN)));
}

/* `values`, with NaN where the input that they come from holds a marker of a missing value. */
static const char *unmarked(percl_graph *graph, const percl_export *from, const char *input,
                            const char *values) {
    for (size_t i = 0; i < from->marker_count; i++) {
        const char *marked =
            with_double(graph, "Equal", cast(graph, input, PERCL_ONNX_DOUBLE), from->markers[i]);
        values = choose(graph, marked, percl_graph_number(graph, NAN), values);
    }
    return values;
}

/* [rows, features], from an input for each column. */
static const char *read_columns(percl_graph *graph, const percl_export *from, const char **faults) {
    const size_t columns = from->model->info.columns;
    const char **inputs = (const char **)percl_graph_allocate(graph, columns, sizeof *inputs);
    const char **features =
        (const char **)percl_graph_allocate(graph, from->features, sizeof *features);
    if (!inputs || !features) {
        return NULL;
    }
    for (size_t c = 0; c < columns; c++) {
        const percl_column *column = percl_input_column(from->model, c);
        const percl_onnx_type number = column->origin != 0 ? PERCL_ONNX_DOUBLE : PERCL_ONNX_FLOAT;
        inputs[c] =
            percl_graph_input(graph, percl_input_name(from->model, c),
                              column->role == PERCL_ROLE_NUMBER ? number : PERCL_ONNX_STRING, 1);
    }
    for (size_t c = 0; c < columns; c++) {
        const percl_column *column = percl_input_column(from->model, c);
        if (column->role == PERCL_ROLE_DATE) {
            const char *fault =
                read_dates(graph, from, c, trim(graph, add_extra_row(graph, inputs[c])), features);
            *faults = *faults ? binary(graph, "Add", *faults, fault) : fault;
        } else if (column->role == PERCL_ROLE_CATEGORY) {
            const char *texts = trim(graph, add_extra_row(graph, inputs[c]));
            features[column->slot] =
                drop_extra_row(graph, look_up(graph, texts, &from->spellings[c]));
        } else if (column->origin != 0) {
            features[column->slot] =
                unmarked(graph, from, inputs[c],
                         cast(graph, with_double(graph, "Sub", inputs[c], column->origin),
                              PERCL_ONNX_FLOAT));
        } else {
            features[column->slot] = unmarked(graph, from, inputs[c], inputs[c]);
        }
    }
    const char *all = percl_graph_node_of(graph, "Concat", features, from->features);
    percl_graph_attribute(graph, "axis", 1);
    return all;
}

/* The same from one input, where every column is a number. */
static const char *read_numbers(percl_graph *graph, const percl_export *from) {
    if (!from->origins) {
        const char *input = percl_graph_input(graph, "input", PERCL_ONNX_FLOAT, from->features);
        return unmarked(graph, from, input, input);
    }
    const char *input = percl_graph_input(graph, "input", PERCL_ONNX_DOUBLE, from->features);
    const char *origins = percl_graph_doubles(graph, from->origins, from->features);
    return unmarked(graph, from, input,
                    cast(graph, binary(graph, "Sub", input, origins), PERCL_ONNX_FLOAT));
}

/* Each feature's rank, by a binary search among its spans. */
static const char *ranks_of(percl_graph *graph, const percl_export *from, const char *x) {
    int64_t *firsts = percl_graph_allocate(graph, from->features, sizeof *firsts);
    for (size_t i = 0; firsts && i < from->features; i++) {
        firsts[i] = (int64_t)(i * from->spans);
    }
    const char *tables[PERCL_SPAN_TABLES];
    for (size_t t = 0; t < PERCL_SPAN_TABLES; t++) {
        tables[t] = percl_graph_floats(graph, from->span_tables[t], from->features * from->spans);
    }
    const char *span = percl_graph_indices(graph, firsts, from->features);
    for (size_t step = from->spans / 2; step > 0; step /= 2) {
        const char *later = binary(graph, "Add", span, integer(graph, (int64_t)step));
        const char *start = binary(graph, "Gather", tables[PERCL_SPAN_START], later);
        span = choose(graph, binary(graph, "GreaterOrEqual", x, start), later, span);
    }
    for (size_t t = 0; t < PERCL_SPAN_TABLES; t++) {
        tables[t] = binary(graph, "Gather", tables[t], span);
    }
    const char *along = binary(graph, "Sub", x, tables[PERCL_SPAN_START]);
    along = binary(graph, "Div", along, tables[PERCL_SPAN_WIDTH]);
    along = with_number(graph, "Min", with_number(graph, "Max", along, 0), 1);
    along = binary(graph, "Mul", along, tables[PERCL_SPAN_RISE]);
    return binary(graph, "Add", tables[PERCL_SPAN_BASE], along);
}

/* From [rows, features], and the marks of missing values, to the x of each input. */
static const char *spread(percl_graph *graph, const percl_export *from, const char *values,
                          const char *missing) {
    if (from->marks_missing) {
        values = along_rows(graph, "Concat", values, cast(graph, missing, PERCL_ONNX_FLOAT));
    }
    bool in_place = from->inputs == from->features && !from->marks_missing;
    for (size_t i = 0; in_place && i < from->inputs; i++) {
        in_place = from->source[i] == (int64_t)i;
    }
    return in_place ? values
                    : along_rows(graph, "Gather", values,
                                 percl_graph_indices(graph, from->source, from->inputs));
}

static const char *scale(percl_graph *graph, const percl_export *from, const char *x) {
    const size_t inputs = from->inputs;
    x = with(graph, "Mul", with(graph, "Sub", x, from->center, inputs), from->scale, inputs);
    if (from->clamps) {
        x = with(graph, "Min", with(graph, "Max", x, from->low, inputs), from->high, inputs);
    }
    if (from->bends) {
        const char *bent = with(graph, "Mul", x, from->bend, inputs);
        const char *square = with_number(graph, "Add", binary(graph, "Mul", bent, bent), 1);
        x = binary(graph, "Div", x, unary(graph, "Sqrt", square));
    }
    return x;
}

const char *percl_onnx_inputs(percl_graph *graph, const percl_export *from, const char **faults) {
    const size_t inputs = from->inputs;
    const char *features =
        from->spellings ? read_columns(graph, from, faults) : read_numbers(graph, from);
    const char *missing = unary(graph, "IsNaN", features);
    features =
        choose(graph, missing, percl_graph_floats(graph, from->fill, from->features), features);
    const char *x = spread(graph, from, features, missing), *z = scale(graph, from, x);
    if (from->spans) {
        const char *ranks = spread(graph, from, ranks_of(graph, from, features), missing);
        const char *share = percl_graph_floats(graph, from->rank_share, inputs);
        z = binary(graph, "Mul", z, binary(graph, "Sub", percl_graph_number(graph, 1), share));
        z = binary(graph, "Add", z, binary(graph, "Mul", ranks, share));
    }
    if (from->has_one_hot) {
        const char *flags = percl_graph_floats(graph, from->one_hot, inputs);
        const char *equal = with(graph, "Equal", x, from->center, inputs);
        z = choose(graph, with_number(graph, "Greater", flags, 0),
                   cast(graph, equal, PERCL_ONNX_FLOAT), z);
    }
    return z;
}
