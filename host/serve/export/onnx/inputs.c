#include "serve/export/onnx/inputs.h"

#include <math.h>

/* data/encode/feature.c branches on each feature, which a graph cannot do. So here one formula
 * gives every input of the network, and these tables hold its constants.
 *
 * A row first becomes `features` floats: its numbers, its categories' indices (or their rows of the
 * embedding's table), and the parts of its dates and texts. If source[i] is below `features`, the x
 * of input i is that feature, or its fill where it is missing. Otherwise x is 1 where the feature
 * source[i] - features is missing, and else 0.
 *
 * With one_hot[i], the input is whether x equals center[i]. Otherwise it is
 * z / sqrt(1 + (z * bend)²), where z = clamp((x - center) * scale, low, high). The feature's rank
 * then makes up `rank_share` of the input. A rank is base + rise * clamp((x - start) / width, 0, 1)
 * for the span of the feature in which x lies.
 *
 * Only the STATISTICS section is made in another way, by look_up_statistics. */
enum { SPAN_START, SPAN_WIDTH, SPAN_BASE, SPAN_RISE, SPAN_TABLES };

typedef struct {
    size_t features, inputs;
    size_t spans; /* of each feature: 0, or a power of two that is made up by repeating its last */
    float *fill;  /* [features] */
    int64_t *source;
    float *one_hot, *center, *scale, *low, *high, *bend, *rank_share;
    float *span_tables[SPAN_TABLES];                /* each is [features, spans] */
    bool marks_missing, has_one_hot, clamps, bends; /* whether any input needs that part */
} tables;

static void describe_ranks(tables *to, size_t index, const percl_feature *feature) {
    for (size_t s = 0, at = index * to->spans; s < to->spans; s++, at++) {
        to->span_tables[SPAN_WIDTH][at] = 1;
        if (feature->knots) {
            const float *knot = feature->ranks + percl_min(s, feature->knots - 2);
            const float *rank = knot + feature->knots;
            to->span_tables[SPAN_START][at] = knot[0];
            to->span_tables[SPAN_WIDTH][at] = knot[1] - knot[0];
            to->span_tables[SPAN_BASE][at] = rank[0];
            to->span_tables[SPAN_RISE][at] = rank[1] - rank[0];
        }
    }
}

/* The graph leaves a date's time free for its linear input. Its ranks and bins are flat beyond the
 * span of training anyway, and these bounds hold its z. */
static void hold_time(tables *to, const percl_feature *time) {
    const float ends[] = {0, (float)(time->latest - time->earliest)};
    float *const bounds[] = {to->low, to->high};
    for (size_t i = 0; i < 2; i++) {
        const float z = (ends[i] - time->center) * time->scale;
        bounds[i][time->number] = fmaxf(-time->limit, fminf(z, time->limit));
    }
    to->clamps = true;
}

static void describe_linear(tables *to, size_t index, const percl_linear_input *linear) {
    const size_t i = linear->place;
    to->source[i] = (int64_t)index;
    to->center[i] = linear->center;
    to->scale[i] = linear->scale;
    to->low[i] = linear->least;
    to->high[i] = linear->most;
    to->clamps = true;
}

static void describe_number(tables *to, size_t index, const percl_feature *feature) {
    size_t i = feature->number;
    to->fill[index] = feature->fill;
    to->source[i] = (int64_t)index;
    to->center[i] = feature->center;
    to->scale[i] = feature->scale;
    to->low[i] = -feature->limit;
    to->high[i] = feature->limit;
    to->bend[i] = feature->smooth ? 1 / PERCL_SMOOTH_BOUND : 0;
    to->rank_share[i] = feature->knots ? 0.5F : 0;
    for (size_t bin = 0; bin < feature->bins; bin++) {
        i = feature->first + bin;
        to->center[i] = feature->edges[bin];
        to->scale[i] = fminf(1 / (feature->edges[bin + 1] - feature->edges[bin]), FLT_MAX);
        to->high[i] = 1;
    }
    to->clamps |= feature->bins > 0 || feature->limit < FLT_MAX;
    to->bends = feature->smooth;
    if (feature->is_date && feature->part == PERCL_DATE_TIME) {
        hold_time(to, feature);
    }
    if (feature->linear.place) {
        describe_linear(to, index, &feature->linear);
    }
}

static void describe_feature(tables *to, size_t index, const percl_feature *feature) {
    const size_t end = feature->first + feature->width;
    for (size_t i = feature->first; i < end; i++) {
        to->source[i] = (int64_t)index;
    }
    describe_ranks(to, index, feature);
    if (feature->looked_up) { /* the row of the table passes through the formula unchanged */
        to->fill[index] = percl_entry_of(feature, NAN);
        to->source[feature->number] = (int64_t)index;
        to->scale[feature->number] = 1;
        to->high[feature->number] = FLT_MAX;
        return;
    }
    if (feature->is_category) {
        to->fill[index] = -1;
        for (size_t c = 0; c < feature->categories; c++) {
            to->one_hot[feature->first + c] = 1;
            to->center[feature->first + c] = (float)c;
            to->has_one_hot = true;
        }
    } else {
        describe_number(to, index, feature);
    }
    if (feature->indicator) {
        to->source[end - 1] = (int64_t)(to->features + index);
        to->scale[end - 1] = to->high[end - 1] = 1;
        to->marks_missing = true;
    }
}

/* The tables last as long as the graph. False if there is no memory. */
static bool describe(percl_graph *graph, const percl_encoder *encoder, tables *to) {
    *to = (tables){percl_feature_count(encoder), .inputs = encoder->inputs};
    for (size_t i = 0; i < to->features; i++) {
        while (to->spans + 1 < encoder->features[i].knots) {
            to->spans = percl_max(2 * to->spans, 1);
        }
    }
    float **const by_input[] = {&to->one_hot, &to->center, &to->scale,     &to->low,
                                &to->high,    &to->bend,   &to->rank_share};
    for (size_t t = 0; t < sizeof by_input / sizeof *by_input; t++) {
        *by_input[t] = percl_graph_allocate(graph, to->inputs, sizeof(float));
    }
    for (size_t t = 0; t < SPAN_TABLES; t++) {
        to->span_tables[t] = percl_graph_allocate(graph, to->features * to->spans, sizeof(float));
    }
    to->fill = percl_graph_allocate(graph, to->features, sizeof *to->fill);
    /* Once an allocation of a graph has failed all later ones do, so the last speaks for all. */
    to->source = percl_graph_allocate(graph, to->inputs, sizeof *to->source);
    for (size_t i = 0; to->source && i < to->features; i++) {
        describe_feature(to, i, &encoder->features[i]);
    }
    return to->source != NULL;
}

/* Gives each text's category, or its row of the embedding's table if the column is looked up.
 * A missing value is NaN in either case. */
static const char *look_up(percl_graph *graph, const percl_export *from, size_t column,
                           const char *strings) {
    const percl_spellings *known = &from->spellings[column];
    const percl_feature *feature =
        &from->model->encoder->features[percl_input_features(from->model, column).first];
    const float other = (float)percl_input_column(from->model, column)->categories.count;
    float *values = percl_graph_allocate(graph, known->texts.count, sizeof *values);
    for (size_t i = 0; values && i < known->texts.count; i++) {
        const float index = known->values[i];
        values[i] = feature->looked_up && !isnan(index) ? percl_entry_of(feature, index) : index;
    }
    return percl_graph_look_up(graph, strings, known->texts.items, values, known->texts.count,
                               feature->looked_up ? percl_entry_of(feature, other) : other);
}

/* StringSplit gives as many columns as the most pieces of any row. With no rows, or only blank
 * ones, it would give none. So an extra row of text goes on top, and is dropped afterwards. */
static const char *add_extra_row(percl_graph *graph, const char *strings) {
    const char *extra = binary(graph, "Expand", percl_graph_string(graph, "x x,"),
                               percl_graph_vector(graph, PERCL_ONNX_INT64, (int64_t[]){1, 1}, 2));
    const char *rows = binary(graph, "Concat", extra, strings);
    percl_graph_attribute(graph, "axis", 0);
    return rows;
}

static const char *drop_extra_row(percl_graph *graph, const char *x) {
    return percl_graph_node(graph, "Slice", x, integer(graph, 1), integer(graph, INT64_MAX));
}

/* ONNX has no operator that trims, but a split at spaces that may make no cut does just that. */
static const char *trim(percl_graph *graph, const char *strings) {
    const char *pieces = unary(graph, "StringSplit", strings);
    percl_graph_attribute(graph, "maxsplit", 0);
    percl_graph_spare_output(graph);
    return binary(graph, "Squeeze", pieces, integer(graph, 2));
}

/* A column of dates has no categories, so its look-up gives 0 unless the text means "missing". */
static const char *read_dates(percl_graph *graph, const percl_export *from, size_t column,
                              const char *strings, const char **features) {
    const char *known = look_up(graph, from, column, strings), *readable = NULL;
    const percl_column *dates = percl_input_column(from->model, column);
    const char *seconds = percl_onnx_seconds(graph, strings, dates, &readable);
    if (dates->stray_text) {
        /* Text without a digit is surely no date, whereas other text may be one that only percl
         * reads. */
        known = choose(graph, percl_onnx_has_digit(graph, strings), known, scalar(graph, NAN));
    }
    const percl_range parts = percl_input_features(from->model, column);
    for (size_t i = parts.first; i < parts.first + parts.count; i++) {
        const char *part = percl_onnx_date_part(graph, seconds, &from->model->encoder->features[i]);
        features[i] = drop_extra_row(graph, binary(graph, "Add", part, known));
    }
    const char *taken = binary(graph, "Or", readable, unary(graph, "IsNaN", known));
    return drop_extra_row(graph, choose(graph, taken, scalar(graph, 0), scalar(graph, NAN)));
}

/* As for dates, the look-up gives 0 unless the text means "missing". */
static void read_texts(percl_graph *graph, const percl_export *from, size_t column,
                       const char *strings, const char **features) {
    const percl_lexicon lexicon =
        percl_lexicon_of(from->model->encoder, percl_input_column(from->model, column));
    const char *known = look_up(graph, from, column, strings);
    const char *scores =
        binary(graph, "Add", percl_onnx_text_scores(graph, strings, &lexicon), known);
    scores = drop_extra_row(graph, scores);
    const percl_range parts = percl_input_features(from->model, column);
    for (size_t i = 0; i < parts.count; i++) {
        features[parts.first + i] = column_of(graph, scores, 1 + i);
    }
}

/* Reads an input that holds `count` of the encoder's numbers, from the feature `first` on. The
 * result is floats, with NaN where the input holds a marker of a missing value. */
static const char *read_numbers(percl_graph *graph, const percl_export *from, const char *input,
                                bool doubles, size_t first, size_t count) {
    const char *values = input;
    double *origins = doubles ? percl_graph_allocate(graph, count, sizeof *origins) : NULL;
    if (origins) {
        for (size_t i = 0; i < count; i++) {
            origins[i] = from->model->encoder->features[first + i].origin;
        }
        values = binary(graph, "Sub", input,
                        percl_graph_vector(graph, PERCL_ONNX_DOUBLE, origins, count));
        values = cast(graph, values, PERCL_ONNX_FLOAT);
    }
    for (size_t i = 0; i < from->marker_count; i++) {
        const char *marked =
            with_double(graph, "Equal", cast(graph, input, PERCL_ONNX_DOUBLE), from->markers[i]);
        values = choose(graph, marked, scalar(graph, NAN), values);
    }
    return values;
}

/* [rows, features], from an input for each column, or from one input if every column is a number.
 */
static const char *read_columns(percl_graph *graph, const percl_export *from,
                                percl_row_terms *terms) {
    const size_t columns = from->model->info.columns,
                 count = percl_feature_count(from->model->encoder);
    if (!from->spellings) {
        const percl_onnx_type type = from->double_inputs ? PERCL_ONNX_DOUBLE : PERCL_ONNX_FLOAT;
        const char *input = percl_graph_input(graph, "input", type, count);
        return read_numbers(graph, from, input, from->double_inputs, 0, count);
    }
    const char **inputs = (const char **)percl_graph_allocate(graph, columns, sizeof *inputs);
    const char **features = (const char **)percl_graph_allocate(graph, count, sizeof *features);
    if (!inputs || !features) {
        return NULL;
    }
    for (size_t c = 0; c < columns; c++) {
        const percl_column *column = percl_input_column(from->model, c);
        const percl_onnx_type number = column->origin != 0 ? PERCL_ONNX_DOUBLE : PERCL_ONNX_FLOAT;
        inputs[c] = percl_graph_input(graph, from->input_names[c],
                                      percl_takes_number(column) ? number : PERCL_ONNX_STRING, 1);
    }
    for (size_t c = 0; c < columns; c++) {
        const percl_column *column = percl_input_column(from->model, c);
        if (column->role == PERCL_ROLE_DATE) {
            const char *fault =
                read_dates(graph, from, c, trim(graph, add_extra_row(graph, inputs[c])), features);
            terms->faults = terms->faults ? binary(graph, "Add", terms->faults, fault) : fault;
        } else if (column->role == PERCL_ROLE_TEXT) {
            read_texts(graph, from, c, trim(graph, add_extra_row(graph, inputs[c])), features);
        } else if (column->role == PERCL_ROLE_EXPOSURE) {
            const char *given = read_numbers(graph, from, inputs[c], false, 0, 1);
            given = choose(graph, unary(graph, "IsNaN", given), scalar(graph, 1), given);
            terms->exposure =
                choose(graph, with_number(graph, "Less", given, 0), scalar(graph, NAN), given);
        } else if (column->role == PERCL_ROLE_CATEGORY) {
            const char *texts = trim(graph, add_extra_row(graph, inputs[c]));
            features[column->slot] = drop_extra_row(graph, look_up(graph, from, c, texts));
        } else {
            features[column->slot] =
                read_numbers(graph, from, inputs[c], column->origin != 0, column->slot, 1);
        }
    }
    const char *all = percl_graph_node_of(graph, "Concat", features, count);
    percl_graph_attribute(graph, "axis", 1);
    return all;
}

/* Each feature's rank, by a binary search among its spans. */
static const char *ranks_of(percl_graph *graph, const tables *from, const char *x) {
    int64_t *firsts = percl_graph_allocate(graph, from->features, sizeof *firsts);
    for (size_t i = 0; firsts && i < from->features; i++) {
        firsts[i] = (int64_t)(i * from->spans);
    }
    const char *span_values[SPAN_TABLES];
    for (size_t t = 0; t < SPAN_TABLES; t++) {
        span_values[t] = percl_graph_vector(graph, PERCL_ONNX_FLOAT, from->span_tables[t],
                                            from->features * from->spans);
    }
    const char *span = percl_graph_vector(graph, PERCL_ONNX_INT64, firsts, from->features);
    for (size_t step = from->spans / 2; step > 0; step /= 2) {
        const char *later = binary(graph, "Add", span, integer(graph, (int64_t)step));
        const char *start = binary(graph, "Gather", span_values[SPAN_START], later);
        span = choose(graph, binary(graph, "GreaterOrEqual", x, start), later, span);
    }
    for (size_t t = 0; t < SPAN_TABLES; t++) {
        span_values[t] = binary(graph, "Gather", span_values[t], span);
    }
    const char *along = binary(graph, "Sub", x, span_values[SPAN_START]);
    along = binary(graph, "Div", along, span_values[SPAN_WIDTH]);
    along = with_number(graph, "Min", with_number(graph, "Max", along, 0), 1);
    along = binary(graph, "Mul", along, span_values[SPAN_RISE]);
    return binary(graph, "Add", span_values[SPAN_BASE], along);
}

/* From [rows, features], and the marks of missing values, to the x of each input. */
static const char *spread(percl_graph *graph, const tables *from, const char *values,
                          const char *missing) {
    if (from->marks_missing) {
        values = along_rows(graph, "Concat", values, cast(graph, missing, PERCL_ONNX_FLOAT));
    }
    bool in_place = from->inputs == from->features && !from->marks_missing;
    for (size_t i = 0; in_place && i < from->inputs; i++) {
        in_place = from->source[i] == (int64_t)i;
    }
    return in_place ? values
                    : along_rows(
                          graph, "Gather", values,
                          percl_graph_vector(graph, PERCL_ONNX_INT64, from->source, from->inputs));
}

static const char *scale(percl_graph *graph, const tables *from, const char *x) {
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

/* ---- The STATISTICS section ---- */

static const char *integers(percl_graph *graph, const int64_t *values, size_t count) {
    return percl_graph_vector(graph, PERCL_ONNX_INT64, values, count);
}

/* As percl_code_of, for all of [rows, features]. No table reads the codes of the numbers. A value
 * beyond the fitted categories keeps its own code here, which no table holds either. */
static const char *codes_of(percl_graph *graph, const percl_encoder *encoder, const char *features,
                            const char *missing) {
    const size_t count = percl_feature_count(encoder);
    float *offsets = percl_graph_allocate(graph, count, sizeof *offsets);
    for (size_t i = 0; offsets && i < count; i++) {
        offsets[i] = 1 - (encoder->features[i].looked_up ? (float)encoder->features[i].entry : 0);
    }
    const char *codes = with(graph, "Add", features, offsets, count);
    codes = choose(graph, with_number(graph, "Less", codes, 1), scalar(graph, PERCL_UNSEEN_CODE),
                   with_number(graph, "Min", codes, PERCL_UNSEEN_CODE));
    return cast(graph, choose(graph, missing, scalar(graph, 0), codes), PERCL_ONNX_INT64);
}

/* All the tables, end to end. Each starts with an entry of zeros, whose key of -1 no row has. */
typedef struct {
    int64_t *first, *second, *factor; /* [tables]: a key is first's code * factor + second's */
    int64_t *start, *last;            /* [tables]: the places of its entries */
    int64_t *keys;                    /* [entries] */
    float *values;                    /* [entries, width] */
    size_t entries, longest;
} joined_tables;

/* False if there is no memory. */
static bool join_tables(percl_graph *graph, const percl_statistics *all, joined_tables *to) {
    int64_t **const by_table[] = {&to->first, &to->second, &to->factor, &to->start, &to->last};
    for (size_t i = 0; i < sizeof by_table / sizeof *by_table; i++) {
        *by_table[i] = percl_graph_allocate(graph, all->count, sizeof(int64_t));
    }
    for (size_t t = 0; t < all->count; t++) {
        to->entries += all->items[t].table.count + 1;
        to->longest = percl_max(to->longest, all->items[t].table.count);
    }
    to->keys = percl_graph_allocate(graph, to->entries, sizeof *to->keys);
    to->values = percl_graph_allocate(graph, to->entries * (all->means + 1), sizeof *to->values);
    for (size_t t = 0, at = 0; to->values && t < all->count; t++) {
        const percl_value_table *table = &all->items[t].table;
        to->first[t] = (int64_t)table->first;
        to->second[t] = (int64_t)table->second;
        to->factor[t] = (int64_t)percl_key_of(table, 1, 1) - 1;
        to->start[t] = (int64_t)at;
        to->keys[at++] = -1;
        memcpy(to->values + at * table->width, table->values,
               table->count * table->width * sizeof *to->values);
        for (size_t i = 0; i < table->count; i++) {
            to->keys[at++] = table->keys[i];
        }
        to->last[t] = (int64_t)at - 1;
    }
    return to->values != NULL;
}

/* Gives the section, by one binary search that goes through all the tables at once. */
static const char *look_up_statistics(percl_graph *graph, const percl_statistics *all,
                                      const char *codes) {
    joined_tables from = {0};
    if (!join_tables(graph, all, &from)) {
        return NULL;
    }
    const char *key = along_rows(graph, "Gather", codes, integers(graph, from.first, all->count));
    key = binary(graph, "Mul", key, integers(graph, from.factor, all->count));
    key = binary(graph, "Add", key,
                 along_rows(graph, "Gather", codes, integers(graph, from.second, all->count)));
    const char *keys = integers(graph, from.keys, from.entries);
    const char *last = integers(graph, from.last, all->count);
    const char *at = integers(graph, from.start, all->count);
    size_t step = 1;
    while (2 * step <= from.longest) {
        step *= 2;
    }
    for (; step > 0; step /= 2) {
        const char *later = binary(graph, "Add", at, integer(graph, (int64_t)step));
        later = binary(graph, "Min", later, last);
        at = choose(graph, binary(graph, "Less", key, binary(graph, "Gather", keys, later)), at,
                    later);
    }
    at = choose(graph, binary(graph, "Equal", key, binary(graph, "Gather", keys, at)), at,
                integer(graph, 0));
    const size_t shape[] = {from.entries, all->means + 1};
    const char *values = percl_graph_tensor(graph, from.values, 2, shape);
    return unary(graph, "Flatten", binary(graph, "Gather", values, at));
}

/* Replaces the section's places in the row `z`. */
static const char *insert_statistics(percl_graph *graph, const percl_encoder *encoder,
                                     const char *z, const char *statistics) {
    const size_t first = encoder->statistics.items->table.place, inputs = encoder->inputs;
    int64_t *source = percl_graph_allocate(graph, inputs, sizeof *source);
    for (size_t i = 0; source && i < inputs; i++) {
        const bool inside = i >= first && i - first < encoder->sections[PERCL_SECTION_STATISTICS];
        source[i] = (int64_t)(inside ? inputs + i - first : i);
    }
    return along_rows(graph, "Gather", along_rows(graph, "Concat", z, statistics),
                      integers(graph, source, inputs));
}

const char *percl_onnx_inputs(percl_graph *graph, const percl_export *from,
                              percl_row_terms *terms) {
    tables known;
    if (!describe(graph, from->model->encoder, &known)) {
        return NULL;
    }
    const size_t inputs = known.inputs;
    const char *features = read_columns(graph, from, terms);
    const char *missing = unary(graph, "IsNaN", features);
    features =
        choose(graph, missing,
               percl_graph_vector(graph, PERCL_ONNX_FLOAT, known.fill, known.features), features);
    const char *x = spread(graph, &known, features, missing), *z = scale(graph, &known, x);
    if (known.spans) {
        const char *ranks = spread(graph, &known, ranks_of(graph, &known, features), missing);
        const char *share = percl_graph_vector(graph, PERCL_ONNX_FLOAT, known.rank_share, inputs);
        z = binary(graph, "Mul", z, binary(graph, "Sub", scalar(graph, 1), share));
        z = binary(graph, "Add", z, binary(graph, "Mul", ranks, share));
    }
    if (known.has_one_hot) {
        const char *flags = percl_graph_vector(graph, PERCL_ONNX_FLOAT, known.one_hot, inputs);
        const char *equal = with(graph, "Equal", x, known.center, inputs);
        z = choose(graph, with_number(graph, "Greater", flags, 0),
                   cast(graph, equal, PERCL_ONNX_FLOAT), z);
    }
    const percl_encoder *encoder = from->model->encoder;
    if (encoder->statistics.count) {
        const char *codes = codes_of(graph, encoder, features, missing);
        z = insert_statistics(graph, encoder, z,
                              look_up_statistics(graph, &encoder->statistics, codes));
    }
    return z;
}
