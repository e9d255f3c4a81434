/* A model as one C header. It includes nothing and calls nothing, not even the maths library, so
 * that it builds for bare firmware. In the texts here, @ stands for the header's name and $ for
 * that name in capitals. */
#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"
#include "formats/c_helpers.h"
#include "formats/export.h"
#include "formats/formula.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* clang-format off */
static const char opening[] =
    "/* A network exported by percl. It needs no library and no heap. Call\n"
    " *     @_predict(features, outputs);\n"
    " * with the raw features in the order of @_feature_names, and NaN for a missing one.\n"
    " * The outputs are in the order of @_output_names. */\n"
    "#ifndef $_MODEL_H\n"
    "#define $_MODEL_H\n\n";

static const char input_opening[] =
    "static inline float @_input(const float *features, long i) {\n"
    "    const long column = @_source[i] % $_FEATURES;\n"
    "    const int missing = features[column] != features[column];\n"
    "    float x = missing ? @_fill[column] : features[column];\n"
    "    if (@_source[i] >= $_FEATURES) x = (float)missing;\n"
    "    x = (x - @_center[i]) * @_scale[i];\n";

static const char predict_opening[] =
    "@_predict(const float features[$_FEATURES], float outputs[$_OUTPUTS]) {\n"
    "    float values[2][$_WIDEST] = {{0}};\n"
    "    for (long j = 0; j < $_OUTPUTS; j++) outputs[j] = 0;\n"
    "    for (long member = 0; member < $_MEMBERS; member++) {\n";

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

static const char rescale[] =
    "    for (long j = 0; j < $_OUTPUTS; j++) {\n"
    "        outputs[j] = outputs[j] * @_target_spread[j] + @_target_center[j];\n"
    "    }\n";

static const char return_second_class[] =
    "    outputs[1] = outputs[0];\n"
    "    outputs[0] = 1 - outputs[1];\n"
    "    return outputs[1] >= 0.5f;\n";

static const char return_likeliest[] =
    "    long best = 0;\n"
    "    for (long j = 1; j < $_OUTPUTS; j++) best = outputs[j] > outputs[best] ? j : best;\n"
    "    return best;\n";
/* clang-format on */

enum { NAME_SIZE = 64, FLOATS_A_LINE = 5, INTEGERS_A_LINE = 16 };

typedef struct {
    FILE *file;       /* while NULL, nothing is written and `helpers` is gathered */
    uint64_t helpers; /* a bit for each that the code needs */
    char name[NAME_SIZE], capitals[NAME_SIZE];
    bool failed;
} header;

static void put(header *out, const char *text) {
    if (!out->file) {
        out->helpers |= percl_c_helpers_needed(text);
        return;
    }
    while (*text) {
        const size_t plain = strcspn(text, "@$");
        out->failed |= fwrite(text, 1, plain, out->file) != plain;
        text += plain;
        if (*text) {
            out->failed |= fputs(*text++ == '@' ? out->name : out->capitals, out->file) < 0;
        }
    }
}

__attribute__((format(printf, 2, 3))) static void say(header *out, const char *format, ...) {
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    percl_vformat(text, sizeof text, format, arguments);
    va_end(arguments);
    put(out, text);
}

static bool is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static void choose_name(header *out, const char *path) {
    const char *slash = strrchr(path, '/');
    const char *file = slash ? slash + 1 : path;
    percl_format(out->name, NAME_SIZE, "%s%.*s", is_letter(file[0]) ? "" : "model",
                 (int)strcspn(file, "."), file);
    for (size_t i = 0; out->name[i]; i++) {
        char *c = &out->name[i];
        if (!is_letter(*c) && (*c < '0' || *c > '9')) {
            *c = '_';
        }
        out->capitals[i] = (char)(*c >= 'a' ? *c - 'a' + 'A' : *c);
    }
}

/* Every byte that could end the literal, start a trigraph or be read otherwise is written in
 * octal. */
static void put_names(header *out, const char *kind, const percl_model *model,
                      const char *(*name_at)(const percl_model *, size_t), size_t count) {
    say(out, "static const char *const @_%s_names[%zu] = {\n", kind, count);
    for (size_t i = 0; i < count; i++) {
        const char *name = name_at(model, i);
        put(out, "    \"");
        for (; name && *name; name++) {
            const unsigned char c = (unsigned char)*name;
            say(out, c >= ' ' && c <= '~' && !strchr("\"\\?@$", c) ? "%c" : "\\%03o", c);
        }
        put(out, "\",\n");
    }
    put(out, "};\n\n");
}

static void put_floats(header *out, const char *name, const float *values, size_t count) {
    say(out, "static const float @_%s[%zu] = {", name, count);
    for (size_t i = 0; i < count; i++) {
        say(out, "%s %.8ef,", i % FLOATS_A_LINE ? "" : "\n   ", (double)values[i]);
    }
    put(out, "\n};\n\n");
}

static void put_tables(header *out, const percl_export *from) {
    const percl_model *model = from->model;
    put(out, "static const long @_source[] = {");
    for (size_t i = 0; i < from->inputs; i++) {
        say(out, "%s %" PRId64 ",", i % INTEGERS_A_LINE ? "" : "\n   ", from->source[i]);
    }
    put(out, "\n};\n\n");
    put_floats(out, "fill", from->fill, from->features);
    put_floats(out, "center", from->center, from->inputs);
    put_floats(out, "scale", from->scale, from->inputs);
    if (from->clamps) {
        put_floats(out, "low", from->low, from->inputs);
        put_floats(out, "high", from->high, from->inputs);
    }
    if (from->bends) {
        put_floats(out, "bends", from->bend, from->inputs);
    }
    if (from->head.rescaled) {
        put_floats(out, "target_center", from->target_center, from->outputs);
        put_floats(out, "target_spread", from->target_spread, from->outputs);
    }
    put(out, "/* For each member and layer, its tensors as in the model file. */\n");
    put_floats(out, "parameters", model->parameters, model->members * model->network->parameters);
}

/* Writes the term as a C expression. A formula is short, so the recursion is shallow. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void put_term(header *out, const percl_formula *formula, size_t index) {
    const percl_term *term = &formula->terms[index];
    if (term->operands == 0) {
        say(out, strcmp(term->word, "z") == 0 ? "%s" : "(float)%s", term->word);
        return;
    }
    if (term->infix) {
        put(out, "(");
        put_term(out, formula, term->left);
        say(out, " %s ", term->infix);
    } else {
        say(out, "@_%c%s(", term->word[0] - 'A' + 'a', term->word + 1);
    }
    put_term(out, formula, term->right);
    put(out, ")");
}

static void put_activation(header *out, const char *name, percl_activation activation) {
    const percl_formula formula = percl_formula_of(activation);
    say(out, "static inline float @_%s(float z) {\n    return ", name);
    put_term(out, &formula, formula.count - 1);
    put(out, ";\n}\n\n");
}

/* The layers take turns with the two rows of `values`. */
static void put_layers(header *out, const percl_network *network) {
    say(out, "        const float *w = @_parameters + member * %zu;\n", network->parameters);
    say(out, "        for (long i = 0; i < %zu; i++) values[0][i] = @_input(features, i);\n",
        network->inputs);
    for (size_t l = 0; l < network->layer_count; l++) {
        const percl_layer *layer = &network->layers[l];
        const size_t y = (l + 1) % 2;
        say(out, "        %s%zu, %zu, values[%zu], values[%zu]", percl_c_layer_calls[layer->kind],
            layer->inputs, layer->outputs, l % 2, y);
        for (size_t t = 0; t < layer->tensor_count; t++) {
            say(out, ", w + %zu", layer->tensors[t].offset);
        }
        put(out, ");\n");
        if (layer->hidden) {
            say(out, "        for (long j = 0; j < %zu; j++) ", layer->outputs);
            say(out, "values[%zu][j] = @_hidden(values[%zu][j]);\n", y, y);
        }
    }
    say(out, "        const float *z = values[%zu];\n        const long last = %zu;\n",
        network->layer_count % 2, network->outputs);
}

static void put_predict(header *out, const percl_export *from) {
    const percl_head *head = &from->head;
    const bool distribution = head->distribution != PERCL_NO_DISTRIBUTION;
    put(out, distribution || head->second_class
                 ? "/* Writes the classes' probabilities, and returns the index of the "
                   "likeliest. */\nstatic inline long "
                 : "static inline void ");
    put(out, predict_opening);
    put_layers(out, from->model->network);
    put(out, distribution ? add_distribution : add_values);
    put(out, "    }\n");
    put(out, head->clipped ? clip : "");
    put(out, head->rescaled ? rescale : "");
    put(out, head->second_class ? return_second_class : distribution ? return_likeliest : "");
    put(out, "}\n");
}

static void put_functions(header *out, const percl_export *from) {
    const char *share = shares[from->head.distribution];
    put(out, input_opening);
    put(out, from->clamps ? "    x = @_clamp(x, @_low[i], @_high[i]);\n" : "");
    say(out, "    return %s;\n}\n\n", from->bends ? "@_bend(x, @_bends[i])" : "x");
    if (from->model->info.layers > 1) {
        put_activation(out, "hidden", from->model->network->architecture.activation);
    }
    if (!share || strstr(share, "@_link(")) {
        put_activation(out, "link", from->head.link);
    }
    if (share) {
        say(out, "static inline float @_share(float z, float largest) {\n    return %s;\n}\n\n",
            share);
    }
    put_predict(out, from);
}

static void put_helpers(header *out, const percl_export *from) {
    header trial = {0};
    put_functions(&trial, from);
    for (size_t i = 0; percl_c_helpers[i].call; i++) {
        if (trial.helpers >> i & 1) {
            put(out, percl_c_helpers[i].source);
            put(out, "\n");
        }
    }
}

percl_status percl_write_c_header(const percl_export *from, const char *path, void **bytes,
                                  size_t *size, percl_error *error) {
    const percl_model *model = from->model;
    char *text = NULL;
    header out = {.file = open_memstream(&text, size)};
    if (!out.file) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    choose_name(&out, path);
    put(&out, opening);
    say(&out, "#define $_FEATURES %zu\n#define $_OUTPUTS %zu\n", from->features, from->outputs);
    say(&out, "#define $_MEMBERS %zu\n#define $_LAYERS %zu\n#define $_WIDEST %zu\n\n",
        model->members, model->info.layers, percl_widest_layer(model->network));
    put_names(&out, "feature", model, percl_model_feature, from->features);
    put_names(&out, "output", model, percl_export_output, from->outputs);
    put_tables(&out, from);
    put_helpers(&out, from);
    put_functions(&out, from);
    put(&out, "\n#endif\n");
    if (fclose(out.file) != 0 || out.failed || !text) {
        free(text);
        return PERCL_OUT_OF_MEMORY(error);
    }
    *bytes = text;
    return PERCL_OK;
}
