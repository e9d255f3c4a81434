/* Exporting a model: this file gathers what the C header and the ONNX file both need. */
#include "serve/export/export.h"

#include "base/os/file.h"
#include "base/text.h"
#include "data/table/cell.h"
#include "data/table/read_cell.h"
#include "data/table/same_value.h"

#include <math.h>
#include <string.h>

/* A function here that returns bool returns false when there is no memory. */

/* A longer text is listed only as it is. */
enum { LONGEST_VARIED = 128 };

static bool add(const char *text, percl_names *texts) {
    return percl_names_add(texts, text) != PERCL_NOWHERE;
}

/* Adds the text with a tab or a no-break space at either end, since the exports trim only plain
 * spaces. A date is also added with the time of midnight, as a data frame writes it. */
static bool add_padded(const char *text, percl_names *texts) {
    static const char *const forms[][2] = {
        {"\t", ""}, {"", "\t"}, {"\xC2\xA0", ""}, {"", "\xC2\xA0"}, {"", " 00:00:00"}};
    percl_date date;
    const size_t count = sizeof forms / sizeof *forms - !percl_parse_date(text, &date);
    bool ok = true;
    for (size_t i = 0; ok && i < count && strlen(text) <= LONGEST_VARIED; i++) {
        char variant[LONGEST_VARIED + 16];
        percl_format(variant, sizeof variant, "%s%s%s", forms[i][0], text, forms[i][1]);
        ok = add(variant, texts);
    }
    return ok;
}

static float value_of(const percl_schema *schema, const percl_column *column, const char *text) {
    char copy[LONGEST_VARIED + 16];
    const size_t length = strlen(text);
    text = length < sizeof copy ? percl_cell_trim(memcpy(copy, text, length + 1), length) : text;
    return (float)percl_category_of_text(schema, column, text);
}

/* Adds a number with the ".0" that it gets in a column of floats, or with a decimal comma. */
static bool add_number_variants(const char *text, char mark, percl_names *texts) {
    char variant[LONGEST_VARIED + 3];
    percl_format(variant, sizeof variant, strchr(text, '.') ? "%s" : "%s.0", text);
    const bool ok = add(variant, texts);
    *strchr(variant, '.') = ',';
    return ok && (mark != ',' || add(variant, texts));
}

/* Adds the text as it is, with its accents in either encoding, in both spellings of an interval
 * such as (0, 20], and in lower, title and upper case. */
static bool add_variants(const char *text, char mark, percl_names *texts) {
    percl_text_buffer buffer;
    const size_t length = strlen(text), capitals[] = {0, 1, length};
    bool ok = add(text, texts) && add(percl_text_in_form(text, PERCL_COMPOSED, &buffer), texts) &&
              add(percl_text_in_form(text, PERCL_DECOMPOSED, &buffer), texts);
    percl_band_name band;
    for (int points = 0; ok && points < 2 && percl_spell_band(text, points, &band); points++) {
        ok = add(band.text, texts);
    }
    if (length == 0 || length > LONGEST_VARIED) {
        return ok;
    }
    for (size_t i = 0; ok && i < 3; i++) {
        char variant[2 * LONGEST_VARIED + 1];
        percl_change_case(text, capitals[i], variant);
        ok = add(variant, texts);
    }
    return ok && (text[strspn(text, "-.0123456789")] || add_number_variants(text, mark, texts));
}

static bool add_all(const percl_names *names, char mark, percl_names *texts) {
    bool ok = true;
    for (size_t i = 0; ok && i < names->count; i++) {
        ok = add_variants(names->items[i], mark, texts) &&
             (names->count > PERCL_MOST_RESPELT || add_padded(names->items[i], texts));
    }
    return ok;
}

static void clear_names(void *names) {
    percl_names_clear(names);
}

static bool list_spellings(const percl_export *from, const percl_column *column,
                           percl_spellings *spellings) {
    const percl_schema *schema = &from->model->encoder->schema;
    percl_names *texts = &spellings->texts;
    const char mark = schema->writing.decimal_mark;
    bool ok = percl_arena_keep(from->memory, texts, clear_names, NULL) == PERCL_OK &&
              add_all(&column->categories, mark, texts) &&
              add_all(&column->spellings, mark, texts) && add_all(&schema->missing, mark, texts);
    for (const char *const *word = percl_missing_words; ok && *word; word++) {
        ok = add_variants(*word, mark, texts);
    }
    for (const char *const *word = percl_truths; ok && *word; word++) {
        ok = percl_match_value(&column->categories, *word) == PERCL_NOWHERE ||
             add_variants(*word, mark, texts);
    }
    spellings->values = percl_arena_allocate(from->memory, texts->count, sizeof *spellings->values);
    /* "" is no number, so the order is that of the bytes. */
    ok = ok && spellings->values && percl_names_sort(texts, NULL);
    for (size_t i = 0; ok && i < texts->count; i++) {
        spellings->values[i] = value_of(schema, column, texts->items[i]);
    }
    return ok;
}

static bool describe_columns(percl_export *to) {
    const percl_model *model = to->model;
    const size_t columns = model->info.columns;
    const bool has_texts = model->encoder->schema.parts || model->encoder->numbers < columns;
    to->input_names = (const char **)percl_arena_allocate(to->memory, columns, sizeof(char *));
    to->spellings =
        has_texts ? percl_arena_allocate(to->memory, columns, sizeof *to->spellings) : NULL;
    bool ok = to->input_names && (to->spellings || !has_texts);
    for (size_t c = 0; ok && c < columns; c++) {
        const percl_column *column = percl_input_column(model, c);
        to->input_names[c] = has_texts ? percl_input_name(model, c) : percl_model_column(model, c);
        to->double_inputs |= column->origin != 0;
        ok = !has_texts || percl_takes_number(column) ||
             list_spellings(to, column, &to->spellings[c]);
    }
    return ok;
}

static bool describe_outputs(percl_export *to) {
    const percl_model *model = to->model;
    const percl_model_info *info = &model->info;
    to->outputs = percl_max(percl_max(info->classes, info->targets), info->quantiles);
    for (size_t t = 0; to->head.rescaled && t < info->targets; t++) {
        to->double_outputs |= model->encoder->targets[t].origin != 0;
    }
    bool ok = percl_arena_keep(to->memory, &to->output_names, clear_names, NULL) == PERCL_OK;
    for (size_t j = 0; ok && j < to->outputs; j++) {
        const char *name = to->head.sorted ? NULL
                           : info->classes ? percl_model_class(model, j)
                                           : percl_model_target(model, j);
        ok = percl_names_add_fresh(&to->output_names,
                                   name ? name : percl_name_number(to->head.levels[j]).text);
    }
    return ok;
}

/* Each marker is listed also as its nearest float32, which is how an array may hold it. */
static bool describe_markers(percl_export *to) {
    const percl_schema *schema = &to->model->encoder->schema;
    to->markers = percl_arena_allocate(to->memory, 2 * schema->missing.count, sizeof *to->markers);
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

#ifndef PERCL_WITH_ONNX
percl_status percl_write_onnx(const percl_export *from, const char *path, percl_error *error) {
    (void)from, (void)path;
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
    percl_export described = {model, .head = percl_model_head(model)};
    PERCL_SCRATCH(memory);
    described.memory = &memory;
    if (!describe_columns(&described) || !describe_outputs(&described) ||
        !describe_markers(&described)) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    return (onnx ? percl_write_onnx : percl_write_c_header)(&described, path, error);
}
