/* A model as one C header. It includes nothing and calls nothing, not even the maths library, so
 * that it builds for bare firmware. serve/export/c_writer.h explains the @ and $ in the texts here.
 */
#include "base/error.h"
#include "base/sizes.h"
#include "serve/export/c_columns.h"
#include "serve/export/c_helpers.h"
#include "serve/export/export.h"
#include "serve/export/formula.h"

#include <string.h>

/* clang-format off */
static const char opening_for_numbers[] =
    "/* A network exported by percl. It needs no library and no heap. Call\n"
    " *     @_predict(features, outputs);\n"
    " * with the raw features in the order of @_feature_names, and NaN for a missing one.\n";

static const char opening_for_columns[] =
    "/* A network exported by percl. It needs no library and no heap. Call\n"
    " *     @_predict(numbers, texts, outputs);\n"
    " * with a row in the order of @_column_names. By its kind in @_column_kinds, a cell is\n"
    " *     a number     in `numbers`, with NaN for a missing one;\n"
    " *     a category   in `texts`, with \"\" or a null pointer for a missing one;\n"
    " *     a date       in `texts`, or where that is a null pointer, in `numbers` as seconds since 1970.\n";

static const char guard[] =
    " * The outputs are in the order of @_output_names. */\n"
    "#ifndef $_MODEL_H\n"
    "#define $_MODEL_H\n\n";

static const char input_opening[] =
    "static inline float @_input(const @_number *features, long i) {\n"
    "    const long column = @_source[i] % $_FEATURES;\n"
    "    const int missing = features[column] != features[column]";

static const char fill[] =
    "    float x = missing ? @_fill[column] : features[column];\n";

static const char fill_less_origin[] =
    "    float x = missing ? @_fill[column] : (float)(features[column] - @_origins[column]);\n";

static const char mark_missing[] =
    "    if (@_source[i] >= $_FEATURES) x = (float)missing;\n";

static const char rank[] =
    "static inline float @_rank(long feature, float x) {\n"
    "    long s = feature * $_SPANS;\n"
    "    for (long step = $_SPANS / 2; step > 0; step /= 2) s += x >= @_span_start[s + step] ? step : 0;\n"
    "    const float along = @_clamp((x - @_span_start[s]) / @_span_width[s], 0, 1);\n"
    "    return @_span_base[s] + @_span_rise[s] * along;\n"
    "}\n\n";

static const char add_rank[] =
    "    if (@_rank_share[i] > 0) z = z * (1 - @_rank_share[i]) + @_rank(column, x) * @_rank_share[i];\n";

static const char predict_opening[] =
    "(const @_number features[$_FEATURES], float outputs[$_OUTPUTS]) {\n";

static const char predict_opening_with_origins[] =
    "(const @_number features[$_FEATURES], double results[$_OUTPUTS]) {\n"
    "    float outputs[$_OUTPUTS];\n";

static const char each_member[] =
    "    float values[2][$_WIDEST] = {{0}};\n"
    "    for (long j = 0; j < $_OUTPUTS; j++) outputs[j] = 0;\n"
    "    for (long member = 0; member < $_MEMBERS; member++) {\n";

static const char exponential_link[] =
    "static inline float @_link(float z) {\n"
    "    return z > 0 ? 1 / @_exp(-z, 0) : @_exp(z, 0);\n"
    "}\n\n";

static const char add_values[] =
    "        for (long j = 0; j < last; j++) outputs[j] += @_link(z[j]) / $_MEMBERS;\n";

static const char add_distribution[] =
    "        long top = 0;\n"
    "        float total = 0;\n"
    "        for (long j = 1; j < last; j++) top = z[j] > z[top] ? j : top;\n"
    "        for (long j = 0; j < last; j++) total += @_share(z[j], z[top]);\n"
    "        for (long j = 0; j < last; j++) {\n"
    "            const float p = total > 0 ? @_share(z[j], z[top]) / total : (float)(j == top);\n"
    "            outputs[j] += p / $_MEMBERS;\n"
    "        }\n";

/* A class's probability, times a factor common to the classes. If all are 0, the largest z wins. */
static const char *const shares[] = {
    [PERCL_SHARES_OF_EXP] = "@_exp(z - largest, 0)",
    [PERCL_SHARES_OF_SIGMOID] = "largest < 0 ? @_exp(z - largest, 0) * @_sigmoid(-z) : @_sigmoid(z)",
    [PERCL_SHARES_OF_POSITIVE] = "(void)largest, @_relu(@_link(z))",
    [PERCL_ALL_TO_LARGEST] = "(void)z, (void)largest, 0.0f",
};

static const char clip[] =
    "    for (long j = 0; j < $_OUTPUTS; j++) outputs[j] = @_clamp(outputs[j], 0, 1);\n";

static const char sort[] =
    "    for (long j = 1; j < $_OUTPUTS; j++) {\n"
    "        const float value = outputs[j];\n"
    "        long place = j;\n"
    "        for (; place > 0 && outputs[place - 1] > value; place--) outputs[place] = outputs[place - 1];\n"
    "        outputs[place] = value;\n"
    "    }\n";

static const char rescale[] =
    "    for (long j = 0; j < $_OUTPUTS; j++) {\n"
    "        outputs[j] = outputs[j] * @_target_spread[j] + @_target_center[j];\n"
    "    }\n";

static const char add_origins[] =
    "    for (long j = 0; j < $_OUTPUTS; j++) results[j] = (double)outputs[j] + @_target_origins[j];\n";

static const char add_first_class[] =
    "    outputs[1] = outputs[0];\n"
    "    outputs[0] = 1 - outputs[1];\n";

static const char return_likeliest[] =
    "    long best = 0;\n"
    "    for (long j = 1; j < $_OUTPUTS; j++) best = outputs[j] > outputs[best] ? j : best;\n"
    "    return best;\n";
/* clang-format on */

static void put_tables(percl_c_writer *out, const percl_export *from) {
    const percl_model *model = from->model;
    percl_c_put(out, "static const long @_source[] = {");
    for (size_t i = 0; i < from->inputs; i++) {
        percl_c_integer(out, i, (long)from->source[i]);
    }
    percl_c_put(out, "\n};\n\n");
    percl_c_floats(out, "fill", from->fill, from->features);
    percl_c_floats(out, "center", from->center, from->inputs);
    percl_c_floats(out, "scale", from->scale, from->inputs);
    if (from->clamps) {
        percl_c_floats(out, "low", from->low, from->inputs);
        percl_c_floats(out, "high", from->high, from->inputs);
    }
    if (from->bends) {
        percl_c_floats(out, "bends", from->bend, from->inputs);
    }
    if (from->has_one_hot) {
        percl_c_put(out, "static const char @_one_hot[] = {");
        for (size_t i = 0; i < from->inputs; i++) {
            percl_c_integer(out, i, from->one_hot[i] > 0);
        }
        percl_c_put(out, "\n};\n\n");
    }
    if (from->spans) {
        static const char *const names[PERCL_SPAN_TABLES] = {"span_start", "span_width",
                                                             "span_base", "span_rise"};
        percl_c_say(out, "#define $_SPANS %zu\n\n", from->spans);
        percl_c_floats(out, "rank_share", from->rank_share, from->inputs);
        for (size_t t = 0; t < PERCL_SPAN_TABLES; t++) {
            percl_c_floats(out, names[t], from->span_tables[t], from->features * from->spans);
        }
    }
    if (from->head.rescaled) {
        percl_c_floats(out, "target_center", from->target_center, from->outputs);
        percl_c_floats(out, "target_spread", from->target_spread, from->outputs);
    }
    if (from->origins) {
        percl_c_doubles(out, "origins", from->origins, from->features);
    }
    if (from->target_origins) {
        percl_c_doubles(out, "target_origins", from->target_origins, from->outputs);
    }
    percl_c_put(out, "/* For each member and layer, its tensors as in the model file. */\n");
    percl_c_floats(out, "parameters", model->parameters,
                   model->members * model->network->parameters);
}

/* Writes the term as a C expression. A formula is short, so the recursion is shallow. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void put_term(percl_c_writer *out, const percl_formula *formula, size_t index) {
    const percl_term *term = &formula->terms[index];
    if (term->operands == 0) {
        percl_c_say(out, strcmp(term->word, "z") == 0 ? "%s" : "(float)%s", term->word);
        return;
    }
    if (term->infix) {
        percl_c_put(out, "(");
        put_term(out, formula, term->left);
        percl_c_say(out, " %s ", term->infix);
    } else {
        percl_c_say(out, "@_%c%s(", term->word[0] - 'A' + 'a', term->word + 1);
    }
    put_term(out, formula, term->right);
    percl_c_put(out, ")");
}

static void put_activation(percl_c_writer *out, const char *name, percl_activation activation) {
    const percl_formula formula = percl_formula_of(activation);
    percl_c_say(out, "static inline float @_%s(float z) {\n    return ", name);
    put_term(out, &formula, formula.count - 1);
    percl_c_put(out, ";\n}\n\n");
}

static void end_call(percl_c_writer *out, const percl_tensor *tensors, size_t count) {
    for (size_t t = 0; t < count; t++) {
        percl_c_say(out, ", w + %zu", tensors[t].offset);
    }
    percl_c_put(out, ");\n");
}

/* A layer's z in values[y], from its inputs in values[x] and a member's parameters in w. */
static void put_dense(percl_c_writer *out, const percl_operation *layer, size_t x, size_t y) {
    percl_c_say(out, "        @_dense(%zu, %zu, values[%zu], values[%zu]", layer->inputs,
                layer->outputs, x, y);
    end_call(out, layer->tensors, layer->tensor_count);
}

/* An embedding's numbers go through the helper that has its name. */
static void put_embedding(percl_c_writer *out, const percl_operation *layer, size_t x, size_t y) {
    const size_t numbers = layer->numbers;
    if (numbers > 0) {
        percl_c_say(out, "        @_%s(%zu, values[%zu], values[%zu]",
                    percl_embedding_names[layer->kind], numbers, x, y);
        end_call(out, layer->tensors, layer->tensor_count - (layer->lookups > 0));
    }
    if (layer->lookups > 0) {
        percl_c_say(out, "        @_entries(%zu, values[%zu] + %zu, values[%zu] + %zu",
                    layer->lookups, x, numbers, y, numbers * EMBEDDING_VALUES);
        end_call(out, &layer->tensors[layer->tensor_count - 1], 1);
    }
    percl_c_say(out, "        for (long i = 0; i < %zu; i++) ", layer->inputs);
    percl_c_say(out, "values[%zu][%zu + i] = values[%zu][i];\n", y, layer->trained, x);
}

/* The layers take turns with the two rows of `values`. */
static void put_layers(percl_c_writer *out, const percl_network *network) {
    percl_c_say(out, "        const float *w = @_parameters + member * %zu;\n",
                network->parameters);
    percl_c_say(out,
                "        for (long i = 0; i < %zu; i++) values[0][i] = @_input(features, i);\n",
                network->inputs);
    for (size_t l = 0; l < network->operation_count; l++) {
        const percl_operation *layer = &network->operations[l];
        const size_t y = (l + 1) % 2;
        (layer->kind == PERCL_DENSE ? put_dense : put_embedding)(out, layer, l % 2, y);
        if (layer->dropout) {
            percl_c_say(out, "        for (long j = 0; j < %zu; j++) ", layer->outputs);
            percl_c_say(out, "values[%zu][j] = @_hidden(values[%zu][j]);\n", y, y);
        }
    }
    percl_c_say(out, "        const float *z = values[%zu];\n        const long last = %zu;\n",
                network->operation_count % 2, network->outputs);
}

/* With columns of text, this is the inner function, and serve/export/c_columns.h gives the outer.
 */
static void put_predict(percl_c_writer *out, const percl_export *from) {
    const percl_head *head = &from->head;
    const bool distribution = head->distribution != PERCL_NO_DISTRIBUTION;
    percl_c_put(
        out, from->model->info.classes
                 ? "/* Writes the classes' probabilities, and returns the index of the predicted "
                   "class. */\nstatic inline long "
                 : "static inline void ");
    percl_c_put(out, from->spellings ? "@_run" : "@_predict");
    percl_c_put(out, from->target_origins ? predict_opening_with_origins : predict_opening);
    percl_c_put(out, each_member);
    put_layers(out, from->model->network);
    percl_c_put(out, distribution ? add_distribution : add_values);
    percl_c_put(out, "    }\n");
    percl_c_put(out, head->clipped ? clip : "");
    percl_c_put(out, head->sorted ? sort : "");
    percl_c_put(out, head->rescaled ? rescale : "");
    percl_c_put(out, from->target_origins ? add_origins : "");
    percl_c_put(out, head->second_class ? add_first_class : "");
    if (head->threshold > 0 && head->positive == 0) {
        percl_c_say(out, "    return outputs[0] < %.8ef;\n", (double)head->threshold);
    } else if (head->second_class || head->threshold > 0) {
        percl_c_say(out, "    return outputs[1] >= %.8ef;\n",
                    head->threshold > 0 ? (double)head->threshold : 0.5);
    } else if (distribution) {
        percl_c_put(out, return_likeliest);
    }
    percl_c_put(out, "}\n");
}

static void put_markers(percl_c_writer *out, const percl_export *from) {
    for (size_t i = 0; i < from->marker_count; i++) {
        percl_c_put(out,
                    i ? " ||\n        " : "static inline int @_is_marker(double x) {\n    return ");
        percl_c_say(out, "x == %.16e", from->markers[i]);
    }
    percl_c_put(out, from->marker_count ? ";\n}\n\n" : "");
}

/* With columns of text, some features are indices, so the outer function looks for markers. */
static void put_input(percl_c_writer *out, const percl_export *from) {
    put_markers(out, from);
    percl_c_put(out, from->spans ? rank : "");
    percl_c_put(out, input_opening);
    percl_c_put(out, from->marker_count && !from->spellings
                         ? " || @_is_marker((double)features[column]);\n"
                         : ";\n");
    percl_c_put(out, from->origins ? fill_less_origin : fill);
    percl_c_put(out, mark_missing);
    percl_c_put(out, from->has_one_hot ? "    if (@_one_hot[i]) return (float)(x == @_center[i]);\n"
                                       : "");
    percl_c_put(out, "    float z = (x - @_center[i]) * @_scale[i];\n");
    percl_c_put(out, from->clamps ? "    z = @_clamp(z, @_low[i], @_high[i]);\n" : "");
    percl_c_put(out, from->bends ? "    z = @_bend(z, @_bends[i]);\n" : "");
    percl_c_put(out, from->spans ? add_rank : "");
    percl_c_put(out, "    return z;\n}\n\n");
}

static void put_functions(percl_c_writer *out, const percl_export *from) {
    const char *share = shares[from->head.distribution];
    put_input(out, from);
    if (from->model->info.layers > 1) {
        put_activation(out, "hidden", from->model->network->architecture.activation);
    }
    if (from->head.exponential) {
        percl_c_put(out, exponential_link);
    } else if (!share || strstr(share, "@_link(")) {
        put_activation(out, "link", from->head.link);
    }
    if (share) {
        percl_c_say(out,
                    "static inline float @_share(float z, float largest) {\n    return %s;\n}\n\n",
                    share);
    }
    put_predict(out, from);
    if (from->spellings) {
        percl_c_predict_columns(out, from);
    }
}

static void put_helpers(percl_c_writer *out, const percl_export *from) {
    percl_c_writer trial = {0};
    put_functions(&trial, from);
    for (size_t i = 0; percl_c_helpers[i].call; i++) {
        if (trial.helpers >> i & 1) {
            percl_c_put(out, percl_c_helpers[i].source);
            percl_c_put(out, "\n");
        }
    }
}

static void put_names(percl_c_writer *out, const percl_export *from) {
    if (from->spellings) {
        percl_c_column_tables(out, from);
    } else {
        percl_c_say(out, "static const char *const @_feature_names[%zu] = {\n", from->features);
        for (size_t i = 0; i < from->features; i++) {
            percl_c_string(out, percl_model_feature(from->model, i));
        }
        percl_c_put(out, "};\n\n");
    }
    percl_c_strings(out, "output_names", from->output_names.items, from->outputs);
}

percl_status percl_write_c_header(const percl_export *from, const char *path, void **bytes,
                                  size_t *size, percl_error *error) {
    const percl_model *model = from->model;
    char *text = NULL;
    percl_c_writer out = {.file = open_memstream(&text, size)};
    if (!out.file) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    percl_c_choose_name(&out, path);
    percl_c_put(&out, from->spellings ? opening_for_columns : opening_for_numbers);
    percl_c_put(&out, guard);
    percl_c_say(&out, "#define $_FEATURES %zu\n#define $_OUTPUTS %zu\n", from->features,
                from->outputs);
    percl_c_say(&out, "#define $_MEMBERS %zu\n#define $_LAYERS %zu\n#define $_WIDEST %zu\n\n",
                model->members, model->info.layers, percl_widest_buffer(model->network));
    if (from->head.sorted) {
        percl_c_say(&out, "#define $_MEDIAN %zu /* the output that is the prediction */\n\n",
                    from->head.median);
    }
    percl_c_say(&out, "typedef %s @_number;\ntypedef %s @_output;\n\n",
                from->origins ? "double" : "float", from->target_origins ? "double" : "float");
    put_names(&out, from);
    put_tables(&out, from);
    put_helpers(&out, from);
    put_functions(&out, from);
    percl_c_put(&out, "\n#endif\n");
    if (fclose(out.file) != 0 || out.failed || !text) {
        free(text);
        return PERCL_OUT_OF_MEMORY(error);
    }
    *bytes = text;
    return PERCL_OK;
}
