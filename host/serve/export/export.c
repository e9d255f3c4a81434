#include "serve/export/export.h"

#include "base/error.h"
#include "base/os/file.h"
#include "base/sizes.h"
#include "data/table/cell.h"

#include <float.h>
#include <math.h>
#include <string.h>

static void describe_ranks(percl_export *to, size_t index) {
    const percl_feature *feature = &to->model->encoder->features[index];
    for (size_t s = 0, at = index * to->spans; s < to->spans; s++, at++) {
        to->span_tables[PERCL_SPAN_WIDTH][at] = 1;
        if (feature->knots) {
            const float *knot = feature->ranks + percl_min(s, feature->knots - 2);
            const float *rank = knot + feature->knots;
            to->span_tables[PERCL_SPAN_START][at] = knot[0];
            to->span_tables[PERCL_SPAN_WIDTH][at] = knot[1] - knot[0];
            to->span_tables[PERCL_SPAN_BASE][at] = rank[0];
            to->span_tables[PERCL_SPAN_RISE][at] = rank[1] - rank[0];
        }
    }
}

static void describe_number(percl_export *to, size_t index) {
    const percl_feature *feature = &to->model->encoder->features[index];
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
}

static void describe_category(percl_export *to, size_t index) {
    const percl_feature *feature = &to->model->encoder->features[index];
    to->fill[index] = -1;
    for (size_t c = 0; c + feature->indicator < feature->width; c++) {
        to->one_hot[feature->first + c] = 1;
        to->center[feature->first + c] = (float)c;
        to->has_one_hot = true;
    }
}

/* Its spellings give the entry, which passes through the formula unchanged. */
static void describe_lookup(percl_export *to, size_t index) {
    const size_t i = to->model->encoder->features[index].number;
    to->fill[index] = percl_entry_of(&to->model->encoder->features[index], NAN);
    to->source[i] = (int64_t)index;
    to->scale[i] = 1;
    to->high[i] = FLT_MAX;
}

static void describe_feature(percl_export *to, size_t index) {
    const percl_encoder *encoder = to->model->encoder;
    const percl_feature *feature = &encoder->features[index];
    const size_t end = feature->first + feature->width;
    for (size_t i = feature->first; i < end; i++) {
        to->source[i] = (int64_t)index;
    }
    if (feature->looked_up) {
        describe_lookup(to, index);
    } else if (encoder->schema.columns[feature->column].role == PERCL_ROLE_CATEGORY) {
        describe_category(to, index);
    } else {
        describe_number(to, index);
    }
    describe_ranks(to, index);
    if (feature->indicator && !feature->looked_up) {
        to->source[end - 1] = (int64_t)(to->features + index);
        to->scale[end - 1] = to->high[end - 1] = 1;
        to->marks_missing = true;
    }
}

static bool describe_outputs(percl_export *to) {
    const percl_model *model = to->model;
    bool ok = true;
    for (size_t j = 0; ok && j < to->outputs; j++) {
        const char *name = to->head.sorted       ? NULL
                           : model->info.classes ? percl_model_class(model, j)
                                                 : percl_model_target(model, j);
        ok = percl_names_add_fresh(&to->output_names,
                                   name ? name : percl_name_number(to->head.levels[j]).text);
        if (to->head.rescaled) {
            const percl_target *target = &model->encoder->targets[to->head.sorted ? 0 : j];
            to->target_center[j] = target->center;
            to->target_spread[j] = target->spread;
        }
    }
    return ok;
}

static void spell_entries(const percl_encoder *encoder, size_t index, percl_spellings *spellings) {
    for (size_t i = 0; i < spellings->texts.count; i++) {
        spellings->values[i] = percl_entry_of(&encoder->features[index], spellings->values[i]);
    }
    spellings->other = percl_entry_of(&encoder->features[index], spellings->other);
}

static bool describe_texts(percl_export *to) {
    const size_t columns = to->model->info.columns;
    for (size_t c = 0; c < columns; c++) {
        const percl_column *column = percl_input_column(to->model, c);
        if (column->role == PERCL_ROLE_NUMBER) {
            continue;
        }
        to->spellings =
            to->spellings ? to->spellings : percl_allocate(columns, sizeof *to->spellings);
        if (!to->spellings ||
            !percl_list_spellings(&to->model->encoder->schema, column, &to->spellings[c])) {
            return false;
        }
        if (column->role == PERCL_ROLE_CATEGORY &&
            to->model->encoder->features[column->slot].looked_up) {
            spell_entries(to->model->encoder, column->slot, &to->spellings[c]);
        }
    }
    return true;
}

/* `origins` has `count` values, and stays NULL while they are 0. */
static bool set_origin(double **origins, size_t count, size_t index, double origin) {
    if (origin != 0) {
        *origins = *origins ? *origins : percl_allocate(count, sizeof **origins);
        if (!*origins) {
            return false;
        }
        (*origins)[index] = origin;
    }
    return true;
}

static bool describe_origins(percl_export *to) {
    const percl_encoder *encoder = to->model->encoder;
    bool ok = true;
    for (size_t i = 0; ok && i < to->features; i++) {
        ok = set_origin(&to->origins, to->features, i,
                        encoder->schema.columns[encoder->features[i].column].origin);
    }
    for (size_t j = 0; ok && to->head.rescaled && j < to->outputs; j++) {
        ok = set_origin(&to->target_origins, to->outputs, j,
                        percl_target_origin(encoder, to->head.sorted ? 0 : j));
    }
    return ok;
}

/* Each is listed also as its nearest float32, which is how an array may hold it. */
static bool describe_markers(percl_export *to) {
    const percl_schema *schema = &to->model->encoder->schema;
    to->markers = percl_allocate(2 * schema->missing.count, sizeof *to->markers);
    for (size_t i = 0; to->markers && i < schema->missing.count; i++) {
        double marker = 0;
        if (percl_marker_number(schema->missing.items[i], schema->writing.decimal_mark, &marker) &&
            isfinite((float)marker)) {
            to->markers[to->marker_count++] = marker;
            to->markers[to->marker_count] = (float)marker;
            to->marker_count += marker != (float)marker;
        }
    }
    return to->markers != NULL;
}

/* All the floats are one block, which `fill` starts. */
static bool allocate_tables(percl_export *to) {
    float **const by_input[] = {&to->one_hot, &to->center, &to->scale,     &to->low,
                                &to->high,    &to->bend,   &to->rank_share};
    const size_t tables = sizeof by_input / sizeof *by_input, spans = to->features * to->spans;
    to->source = percl_allocate(to->inputs, sizeof *to->source);
    to->fill = percl_allocate(to->features + tables * to->inputs + PERCL_SPAN_TABLES * spans +
                                  2 * to->outputs,
                              sizeof *to->fill);
    if (!to->source || !to->fill) {
        return false;
    }
    float *next = to->fill + to->features;
    for (size_t t = 0; t < tables; t++, next += to->inputs) {
        *by_input[t] = next;
    }
    for (size_t t = 0; t < PERCL_SPAN_TABLES; t++, next += spans) {
        to->span_tables[t] = next;
    }
    to->target_center = next;
    to->target_spread = next + to->outputs;
    return true;
}

/* False if there is no memory. Clear the description also then. */
static bool describe(const percl_model *model, percl_export *to) {
    const percl_model_info *info = &model->info;
    *to = (percl_export){.model = model,
                         .head = percl_model_head(model),
                         .features = percl_feature_count(model->encoder),
                         .inputs = model->network->inputs,
                         .outputs =
                             percl_max(percl_max(info->classes, info->targets), info->quantiles)};
    for (size_t i = 0; i < to->features; i++) {
        while (to->spans + 1 < model->encoder->features[i].knots) {
            to->spans = percl_max(2 * to->spans, 1);
        }
    }
    if (!allocate_tables(to)) {
        return false;
    }
    for (size_t i = 0; i < to->features; i++) {
        describe_feature(to, i);
    }
    return describe_outputs(to) && describe_origins(to) && describe_markers(to) &&
           describe_texts(to);
}

static void clear(percl_export *described) {
    for (size_t c = 0; described->spellings && c < described->model->info.columns; c++) {
        percl_spellings_clear(&described->spellings[c]);
    }
    percl_names_clear(&described->output_names);
    free(described->spellings);
    free(described->fill);
    free(described->origins);
    free(described->markers);
    free(described->target_origins);
    free(described->source);
}

#ifndef PERCL_WITH_ONNX
percl_status percl_write_onnx(const percl_export *from, void **bytes, size_t *size,
                              percl_error *error) {
    (void)from;
    *bytes = NULL;
    *size = 0;
    return PERCL_FAIL(error, PERCL_ERROR_FILE,
                      "this percl was built without ONNX; install libprotobuf-c-dev, "
                      "protobuf-c-compiler and libonnx-dev, and build it again");
}
#endif

percl_status percl_model_export(const percl_model *model, const char *format, const char *path,
                                percl_error *error) {
    if (!model || !format || !path) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "percl_model_export was given NULL");
    }
    const bool onnx = strcmp(format, "onnx") == 0;
    if (!onnx && strcmp(format, "c") != 0) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "cannot export to \"%s\"; choose onnx or c",
                          format);
    }
    if (model->encoder->schema.unlisted) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "an export takes dense rows, and this model's %zu columns are too many "
                          "for that; predict with the library",
                          model->info.features);
    }
    PERCL_TRY(percl_file_check_output(path, "export", error));
    percl_export described;
    void *bytes = NULL;
    size_t size = 0;
    percl_status status = describe(model, &described) ? PERCL_OK : PERCL_OUT_OF_MEMORY(error);
    if (status == PERCL_OK) {
        status = onnx ? percl_write_onnx(&described, &bytes, &size, error)
                      : percl_write_c_header(&described, path, &bytes, &size, error);
    }
    if (status == PERCL_OK) {
        status = percl_file_write(path, bytes, size, error);
    }
    free(bytes);
    clear(&described);
    return status;
}
