/* A model as one C header: the predictor's source around the model's constant tables. This file
 * writes the tables, under names that start with percl_, and c_source.c makes the header of it all.
 * A table of structs lists their members in order, since C++ has no designated initialisers. */
#include "base/os/file.h"
#include "base/os/memory_stream.h"
#include "base/os/process.h"
#include "base/text.h"
#include "serve/export/export.h"
#include "serve/predict/packed.h"

#include <math.h>
#include <string.h>

/* The names that docs/serving.md gives users. Each brings all that is defined together with it. */
static const char *const public_names[] = {"PERCL_FEATURES",
                                           "percl_feature_names",
                                           "percl_column_names",
                                           "percl_column_kinds",
                                           "percl_output_names",
                                           "percl_predict",
                                           NULL};

static const char usage_with_numbers[] =
    "_predict(features, outputs);\n"
    " * with the raw features in the order of the feature names, and NaN for a missing one.\n";

static const char usage_with_columns[] =
    "_predict(numbers, texts, outputs);\n"
    " * with a row in the order of the column names. By its kind, a cell is\n"
    " *     a number     in `numbers`, with NaN for a missing one, and so is an exposure;\n"
    " *     a category   in `texts`, with \"\" or a null pointer for a missing one;\n"
    " *     a text       likewise;\n"
    " *     a date       in `texts`, or where that is a null pointer, in `numbers` as seconds\n"
    " *                  since 1970.\n"
    " * For an unreadable date or a negative exposure it returns -1, and the outputs are NaN.\n";

/* A byte that could end the literal, start a trigraph or depend on an encoding is in octal. */
static void put_string(FILE *out, const char *text) {
    fputc('"', out);
    for (; text && *text; text++) {
        const unsigned char c = (unsigned char)*text;
        fprintf(out, c >= ' ' && c <= '~' && !strchr("\"\\?", c) ? "%c" : "\\%03o", c);
    }
    fputc('"', out);
}

static void put_strings(FILE *out, const char *name, const char *const *texts, size_t count) {
    fprintf(out, "static const char *const percl_%s[%zu] = {", name, count);
    for (size_t i = 0; i < count; i++) {
        fputs("\n    ", out);
        put_string(out, texts[i]);
        fputc(',', out);
    }
    fputs("\n};\n\n", out);
}

/* Follows the name of an array of floats. */
static void put_floats(FILE *out, const float *values, size_t count) {
    fprintf(out, "[%zu] = {", count);
    for (size_t i = 0; i < count; i++) {
        fprintf(out, "%s %.8ef,", i % 5 ? "" : "\n   ", (double)values[i]);
    }
    fputs("\n};\n\n", out);
}

static void put_sizes_and_names(FILE *out, const percl_export *from, const percl_packed *packed) {
    const percl_model *model = from->model;
    const size_t columns = model->info.columns;
    size_t scratch = 0;
    for (size_t m = 0; m < model->member_count; m++) {
        scratch = percl_max(scratch, packed[m].columns);
    }
    fprintf(out, "#define PERCL_FEATURES %zu\n", percl_feature_count(model->encoder));
    if (from->spellings) {
        fprintf(out, "#define PERCL_COLUMNS %zu\n", columns);
    }
    fprintf(out, "#define PERCL_OUTPUTS %zu\n", from->outputs);
    if (from->head.sorted) {
        fprintf(out, "#define PERCL_MEDIAN %zu /* the output that is the prediction */\n",
                from->head.median);
    }
    fprintf(out, "#define PERCL_MEMBERS %zu\n", model->member_count);
    fprintf(out, "#define PERCL_LAYERS %zu\n", model->info.layers);
    fprintf(out, "#define PERCL_WIDEST %zu /* half the floats that the layers need */\n",
            percl_divide_up(model->encoder->inputs + percl_widest_view(model) + scratch, 2));
    fprintf(out, "typedef %s percl_number;\n", from->double_inputs ? "double" : "float");
    fprintf(out, "typedef %s percl_output;\n\n", from->double_outputs ? "double" : "float");
    put_strings(out, from->spellings ? "column_names" : "feature_names", from->input_names,
                columns);
    if (from->spellings) {
        fprintf(out, "static const char *const percl_column_kinds[%zu] = {", columns);
        for (size_t c = 0; c < columns; c++) {
            fprintf(out, "\n    \"%s\",", percl_role_names[percl_input_column(model, c)->role]);
        }
        fputs("\n};\n\n", out);
    }
    put_strings(out, "output_names", (const char *const *)from->output_names.items, from->outputs);
}

static void put_whole_numbers(FILE *out, const uint32_t *numbers, size_t count) {
    fputs("[] = {", out);
    for (size_t i = 0; i < count; i++) {
        fprintf(out, "%s %luU,", i % 7 ? "" : "\n   ", (unsigned long)numbers[i]);
    }
    fputs("\n};\n\n", out);
}

static void put_lexicon(FILE *out, size_t column, percl_lexicon lexicon) {
    char name[40];
    percl_format(name, sizeof name, "words_%zu", column);
    put_strings(out, name, lexicon.spellings, lexicon.spelling_count);
    fprintf(out, "static const uint32_t percl_word_of_%zu", column);
    put_whole_numbers(out, lexicon.word_of, lexicon.spelling_count);
    fprintf(out, "static const float percl_word_values_%zu", column);
    /* C has no empty arrays. */
    put_floats(out, lexicon.words ? lexicon.values : &(float){0},
               percl_max(lexicon.words * (1 + lexicon.scores), 1));
    fprintf(out,
            "static const percl_lexicon percl_lexicon_%zu = {\n    %zu, %zu, %zu, percl_words_%zu, "
            "percl_word_of_%zu, percl_word_values_%zu};\n\n",
            column, lexicon.scores, lexicon.words, lexicon.spelling_count, column, column, column);
}

static void put_columns(FILE *out, const percl_export *from) {
    const percl_model *model = from->model;
    size_t most_parts = 1;
    for (size_t c = 0; c < model->info.columns; c++) {
        const percl_spellings *spellings = &from->spellings[c];
        most_parts = percl_max(most_parts, percl_input_features(model, c).count);
        if (percl_input_column(model, c)->role == PERCL_ROLE_TEXT) {
            put_lexicon(out, c, percl_lexicon_of(model->encoder, percl_input_column(model, c)));
        }
        if (spellings->texts.count == 0) {
            continue;
        }
        fprintf(out, "static const percl_spelling percl_spellings_%zu[] = {\n", c);
        for (size_t i = 0; i < spellings->texts.count; i++) {
            fputs("    {", out);
            put_string(out, spellings->texts.items[i]);
            fprintf(out, ", %.0f},\n",
                    isnan(spellings->values[i]) ? -1 : (double)spellings->values[i]);
        }
        fputs("};\n\n", out);
    }
    fprintf(out, "#define PERCL_MOST_PARTS %zu\n", most_parts);
    fputs("static const percl_column_rules percl_columns[] = {\n", out);
    for (size_t c = 0; c < model->info.columns; c++) {
        const percl_column *column = percl_input_column(model, c);
        const percl_range features = percl_input_features(model, c);
        if (percl_takes_number(column)) {
            fprintf(out, "    {0, %zu, %zu, 0, 0, 0, 0, 0, 0, 0, 0},\n", features.first,
                    features.count);
            continue;
        }
        fprintf(out,
                "    {percl_read_%s, %zu, %zu, percl_spellings_%zu, %zu, %zu, %d, %d, %d, %d, ",
                percl_role_names[column->role], features.first, features.count, c,
                from->spellings[c].texts.count, column->categories.count, (int)column->date_order,
                column->last_year, (int)column->zone, column->stray_text);
        fprintf(out, column->role == PERCL_ROLE_TEXT ? "&percl_lexicon_%zu},\n" : "0},\n", c);
    }
    fputs("};\n\n", out);
}

static void put_features(FILE *out, const percl_export *from) {
    const percl_encoder *encoder = from->model->encoder;
    const size_t count = percl_feature_count(encoder);
    for (size_t i = 0; i < count; i++) {
        const percl_feature *f = &encoder->features[i];
        if (f->bins) {
            fprintf(out, "static const float percl_edges_%zu", i);
            put_floats(out, f->edges, f->bins + 1);
        }
        if (f->knots) {
            fprintf(out, "static const float percl_ranks_%zu", i);
            put_floats(out, f->ranks, 2 * f->knots);
        }
    }
    fputs("static const percl_feature percl_features[] = {\n", out);
    for (size_t i = 0; i < count; i++) {
        const percl_feature *f = &encoder->features[i];
        fprintf(out, "    {%zu, %.8ef, %.8ef, %.8ef, %.8ef, %zu, %zu, ", f->column, (double)f->fill,
                (double)f->center, (double)f->scale, (double)f->limit, f->bins, f->knots);
        fprintf(out, f->bins ? "(float *)percl_edges_%zu, " : "0, ", i);
        fprintf(out, f->knots ? "(float *)percl_ranks_%zu, " : "0, ", i);
        fprintf(out, "%.16e, %.16e,\n     (percl_date_part_name)%d, %d, %d, %d, ", f->earliest,
                f->latest, (int)f->part, f->pooled, f->indicator, f->looked_up);
        const percl_linear_input linear = f->linear.place ? f->linear : (percl_linear_input){0};
        fprintf(out, "{%.8ef, %.8ef, %.8ef, %.8ef, %zu},\n     %d, %d, %d, ", (double)linear.center,
                (double)linear.scale, (double)linear.least, (double)linear.most, linear.place,
                f->is_category, f->is_date, f->smooth);
        fprintf(out, "%.16e, %zu, %zu, %zu, %zu, %zu},\n", f->origin, f->number, f->first, f->width,
                f->categories, f->entry);
    }
    /* The markers and the targets end in a spare element, since C has no empty arrays. */
    fprintf(out, "};\n\n#define PERCL_MARKER_COUNT %zu\n", from->marker_count);
    fputs("static const double percl_markers[] = {", out);
    for (size_t i = 0; i < from->marker_count; i++) {
        fprintf(out, "%.16e, ", from->markers[i]);
    }
    fputs("0};\n\n", out);
}

/* The tables of the STATISTICS section, which also end in a spare element. */
static void put_statistics(FILE *out, const percl_statistics *all) {
    for (size_t t = 0; t < all->count; t++) {
        const percl_value_table *table = &all->items[t].table;
        if (table->count == 0) {
            continue;
        }
        fprintf(out, "static const uint32_t percl_keys_%zu", t);
        put_whole_numbers(out, table->keys, table->count);
        fprintf(out, "static const float percl_means_%zu", t);
        put_floats(out, table->values, table->count * table->width);
    }
    fprintf(out, "#define PERCL_TABLE_COUNT %zu\n", all->count);
    fputs("static const percl_value_table percl_tables[] = {\n", out);
    for (size_t t = 0; t < all->count; t++) {
        const percl_value_table *table = &all->items[t].table;
        fprintf(out, "    {%zu, %zu, %zu, %zu, %zu, ", table->first, table->second, table->place,
                table->width, table->count);
        fprintf(out, table->count ? "(uint32_t *)percl_keys_%zu, " : "0, ", t);
        fprintf(out, table->count ? "(float *)percl_means_%zu},\n" : "0},\n", t);
    }
    fputs("    {0, 0, 0, 0, 0, 0, 0}};\n\n", out);
}

#define STEM_OF(constant, stem) [constant] = #stem,
static const char *const operation_stems[] = {PERCL_OPERATIONS(STEM_OF)};

static void put_levels(FILE *out, size_t member, const percl_operation *op) {
    fprintf(out, "static const GridLevel percl_levels_%zu[] = {\n", member);
    for (size_t l = 0; l < op->level_count; l++) {
        const GridLevel *level = &op->levels[l];
        fprintf(out, "    {%u, %u, %u, %u, {", level->cells, level->first, level->entries,
                level->hashed);
        for (size_t d = 0; d < GRID_MOST_INPUTS; d++) {
            fprintf(out, "%s%uU", d ? ", " : "", level->stride[d]);
        }
        fputs("}},\n", out);
    }
    fputs("};\n\n", out);
}

static void put_operations(FILE *out, size_t member, const percl_packed *packed) {
    const percl_network *network = packed->network;
    char levels[40];
    percl_format(levels, sizeof levels, "percl_levels_%zu", member);
    if (network->operations->levels) {
        put_levels(out, member, network->operations);
    }
    fprintf(out, "static const percl_packed_operation percl_operations_%zu[] = {\n", member);
    for (size_t o = 0; o < network->operation_count; o++) {
        const percl_packed_operation *op = &packed->operations[o];
        fprintf(out,
                "    {%s_forward, 0, (percl_activation)%d, {%zu, %zu}, %zu, %zu, %zu, %zu, %zu, "
                "%zu, %s, %zu, %zu, {",
                operation_stems[network->operations[o].kind], (int)op->activation, op->input[0],
                op->input[1], op->inputs, op->second_inputs, op->outputs, op->numbers, op->lookups,
                op->entries, op->levels ? levels : "0", op->level_count, op->column);
        for (size_t t = 0; t < PERCL_MAX_OPERATION_TENSORS; t++) {
            fprintf(out, "%s%zu", t ? ", " : "", op->tensors[t]);
        }
        fputs("}},\n", out);
    }
    fputs("};\n\n", out);
}

/* Members that are alike share the operations of the first of them. */
static size_t first_alike(const percl_model *model, size_t member) {
    size_t first = 0;
    while (!percl_members_alike(&model->members[first], &model->members[member])) {
        first++;
    }
    return first;
}

static void put_views_and_weights(FILE *out, const percl_model *model) {
    fprintf(out, "#define PERCL_VIEWED %zu\n", percl_widest_view(model));
    fprintf(out, "#define PERCL_SECTION_COUNT %d\n", (int)PERCL_SECTIONS);
    fputs("static const size_t percl_section_widths[] = {", out);
    for (percl_section section = 0; section < PERCL_SECTIONS; section++) {
        fprintf(out, "%zu, ", model->encoder->sections[section]);
    }
    fputs("};\nstatic const unsigned percl_views[] = {", out);
    for (size_t m = 0; m < model->member_count; m++) {
        fprintf(out, "%u, ", model->members[m].view);
    }
    if (!model->weights) {
        fputs("};\n#define PERCL_WEIGHTS 0\n\n", out);
        return;
    }
    fputs("};\nstatic const double percl_weights[] = {\n", out);
    for (size_t m = 0; m < model->member_count; m++) {
        fprintf(out, "    %.16e,\n", model->weights[m]);
    }
    fputs("};\n#define PERCL_WEIGHTS percl_weights\n\n", out);
}

/* Each member is a pass of one row, which lacks only the places of its buffers. */
static void put_members(FILE *out, const percl_model *model, const percl_packed *packed) {
    fprintf(out, "#define PERCL_INPUTS %zu\n", model->encoder->inputs);
    fprintf(out, "#define PERCL_NETWORK_OUTPUTS %zu\n\n", packed->network->outputs);
    for (size_t m = 0; m < model->member_count; m++) {
        if (first_alike(model, m) == m) {
            put_operations(out, m, &packed[m]);
        }
        fprintf(out, "static const float percl_parameters_%zu", m);
        put_floats(out, packed[m].parameters, packed[m].parameter_count);
    }
    fputs("static const percl_host_pass percl_passes[] = {\n", out);
    for (size_t m = 0; m < model->member_count; m++) {
        fprintf(out, "    {percl_operations_%zu, %zu, percl_parameters_%zu, 1, 0, %zu, 0, 0, 0},\n",
                first_alike(model, m), packed[m].network->operation_count, m,
                packed[m].network->inputs);
    }
    fputs("};\n\n", out);
    put_views_and_weights(out, model);
}

static void put_head(FILE *out, const percl_export *from) {
    const percl_head *h = &from->head;
    fprintf(out,
            "static const percl_head percl_model_head = {\n    %zu, (percl_loss)%d, "
            "(percl_activation)%d, (percl_distribution)%d, %d, %d, %d, %d, %d, %zu, 0, %.8ef, "
            "%zu, %g};\n\n",
            h->outputs, (int)h->loss, (int)h->link, (int)h->distribution, h->clipped,
            h->second_class, h->rescaled, h->exponential, h->sorted, h->median,
            (double)h->threshold, h->positive, h->power);
    fputs("static const percl_target percl_targets[] = {\n", out);
    for (size_t t = 0; t < from->model->info.targets; t++) {
        const percl_target *target = &from->model->encoder->targets[t];
        fprintf(out, "    {%.8ef, %.8ef, %.16e},\n", (double)target->center, (double)target->spread,
                target->origin);
    }
    fputs("    {0, 0, 0}};\n\n", out);
}

/* The one function that users call has one of three signatures. */
static void put_predict(FILE *out, const percl_export *from) {
    const bool returns = from->spellings || from->model->info.classes;
    fprintf(out, "static inline %s percl_predict(%s,\n    percl_output outputs[PERCL_OUTPUTS]) {\n",
            returns ? "long" : "void",
            from->spellings
                ? "const double numbers[PERCL_COLUMNS], const char *const texts[PERCL_COLUMNS]"
                : "const percl_number features[PERCL_FEATURES]");
    fprintf(out, "    %spercl_predict_%s, outputs);\n}", returns ? "return " : "",
            from->spellings ? "columns(numbers, texts" : "numbers(features");
}

/* Makes an identifier of the name of the path's file. */
static percl_c_prefix prefix_of(const char *path) {
    const char *file = percl_file_name(path);
    percl_c_prefix prefix = {0};
    percl_format(prefix.name, sizeof prefix.name, "%s%.*s", percl_is_letter(file[0]) ? "" : "model",
                 (int)strcspn(file, "."), file);
    for (size_t i = 0; prefix.name[i]; i++) {
        char *c = &prefix.name[i];
        if (!percl_is_letter(*c) && !percl_is_digit(*c)) {
            *c = '_';
        }
        prefix.capitals[i] = percl_upper(*c);
    }
    return prefix;
}

/* `packed` has each of the members. */
static void put_source_and_tables(FILE *out, const percl_export *from, const percl_packed *packed) {
    const percl_locale previous = percl_locale_enter();
    put_sizes_and_names(out, from, packed);
    fputs(percl_source_before_tables, out);
    if (from->spellings) {
        put_columns(out, from);
    }
    put_features(out, from);
    put_statistics(out, &from->model->encoder->statistics);
    put_members(out, from->model, packed);
    put_head(out, from);
    fputs(percl_source_after_tables, out);
    put_predict(out, from);
    percl_locale_leave(previous);
}

/* Closes a stream in memory, and gives its text to the export. It fails unless that is complete. */
static percl_status close_text(percl_memory_stream *stream, bool ok, const percl_export *from,
                               percl_error *error) {
    char *text = percl_memory_close(stream);
    PERCL_TRY(percl_arena_keep(from->memory, text, free, error));
    return ok && text ? PERCL_OK : PERCL_OUT_OF_MEMORY(error);
}

percl_status percl_write_c_header(const percl_export *from, const char *path, percl_error *error) {
    /* The layout for vectors of one float. The header names each operation's function itself. */
    static percl_forward_function *const no_functions[PERCL_OPERATION_KINDS] = {NULL};
    static const percl_instructions plain_c = {
        .width = 1, .line = 1, .forward = no_functions, .sparse_forward = no_functions};
    const percl_model *model = from->model;
    percl_packed *packed = NULL;
    PERCL_TRY_ALLOCATE(from->memory, packed, model->member_count, error);
    for (size_t m = 0; m < model->member_count; m++) {
        PERCL_TRY(percl_pack(model->members[m].network, model->members[m].parameters, &plain_c,
                             from->memory, &packed[m], error));
    }
    percl_memory_stream source, header;
    if (!percl_memory_open(&source)) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    put_source_and_tables(source.out, from, packed);
    PERCL_TRY(close_text(&source, true, from, error));
    if (!percl_memory_open(&header)) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    FILE *out = header.out;
    const percl_c_prefix prefix = prefix_of(path);
    fprintf(out,
            "/* A network exported by percl. It needs no library and no heap. Call\n"
            " *     %s%s"
            " * The outputs are in the order of the output names. All these names come first\n"
            " * below. The rest is percl's own predictor, with this model's values. */\n"
            "#ifndef %s_MODEL_H\n#define %s_MODEL_H\n\n",
            prefix.name, from->spellings ? usage_with_columns : usage_with_numbers, prefix.capitals,
            prefix.capitals);
    const bool ok = percl_write_needed_source(source.text, public_names, &prefix, out);
    fputs("#endif\n", out);
    PERCL_TRY(close_text(&header, ok, from, error));
    return percl_file_write(path, header.text, header.size, error);
}
