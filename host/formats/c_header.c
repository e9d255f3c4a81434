/* A model as one C header. It includes nothing and calls nothing, not even the maths library, so
 * that it builds for bare firmware. In the texts here, @ stands for the header's name and $ for
 * that name in capitals. */
#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"
#include "formats/export.h"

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

static const char exponential[] =
    "/* exp(x) - less, where less is 0 or 1 and x is at most 0. */\n"
    "static inline float @_exp(float x, float less) {\n"
    "    if (!(x > -87.0f)) return x < 0 ? -less : x;\n"
    "    const int halvings = (int)(0.5f - x * 1.44269504f);\n"
    "    const float r = x + (float)halvings * 0.693359375f - (float)halvings * 2.12194440e-4f;\n"
    "    float series = 0, power = 1, factor = 0.5f;\n"
    "    for (int n = 7; n > 0; n--) series = (1 + series) * r / (float)n;\n"
    "    for (int n = halvings; n > 0; n /= 2, factor *= factor) power *= n % 2 ? factor : 1;\n"
    "    return power * series + (power - less);\n"
    "}\n\n"
    "static inline float @_tanh(float z) {\n"
    "    const float e = @_exp(z < 0 ? 2 * z : -2 * z, 1);\n"
    "    return (z < 0 ? e : -e) / (e + 2);\n"
    "}\n\n"
    "static inline float @_sigmoid(float z) {\n"
    "    const float e = @_exp(z < 0 ? z : -z, 0);\n"
    "    return (z < 0 ? e : 1) / (1 + e);\n"
    "}\n\n"
    "static inline float @_relu(float z) { return z < 0 ? 0 : z; }\n"
    "static inline float @_step(float z) { return z >= 0 ? 1.0f : 0.0f; }\n"
    "static inline float @_linear(float z) { return z; }\n\n"
    "static inline float @_clamp(float x, float low, float high) {\n"
    "    return x < low ? low : x > high ? high : x;\n"
    "}\n\n";

static const char smooth_clip[] =
    "/* z / sqrt(1 + (z * bend)^2), arranged so that the root is of a number from 1 to 2. */\n"
    "static inline float @_bend(float z, float bend) {\n"
    "    const float u = (z < 0 ? -z : z) * bend, square = 1 + (u > 1 ? 1 / u / u : u * u);\n"
    "    float root = 1;\n"
    "    for (int n = 0; n < 4; n++) root = (root + square / root) / 2;\n"
    "    return (u > 1 ? z / u : z) / root;\n"
    "}\n\n";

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
    "    const float *w = @_parameters;\n"
    "    const long last = @_widths[$_LAYERS];\n"
    "    for (long j = 0; j < $_OUTPUTS; j++) outputs[j] = 0;\n"
    "    for (long member = 0; member < $_MEMBERS; member++) {\n"
    "        for (long i = 0; i < @_widths[0]; i++) values[0][i] = @_input(features, i);\n"
    "        for (long l = 0; l < $_LAYERS; l++) {\n"
    "            const long in = @_widths[l], out = @_widths[l + 1];\n"
    "            const float *x = values[l % 2], *b = w + in * out;\n"
    "            for (long j = 0; j < out; j++) {\n"
    "                float sum = 0;\n"
    "                for (long i = 0; i < in; i++) sum += x[i] * *w++;\n"
    "                sum += b[j];\n"
    "                values[(l + 1) % 2][j] = l + 1 < $_LAYERS ? @_hidden(sum) : sum;\n"
    "            }\n"
    "            w += out;\n"
    "        }\n"
    "        const float *z = values[$_LAYERS % 2];\n";

static const char add_values[] =
    "        for (long j = 0; j < last; j++) outputs[j] += @_output(z[j]) / $_MEMBERS;\n"
    "    }\n";

static const char add_distribution[] =
    "        long top = 0;\n"
    "        float total = 0;\n"
    "        for (long j = 1; j < last; j++) top = z[j] > z[top] ? j : top;\n"
    "        for (long j = 0; j < last; j++) total += @_evidence(z[j], z[top]);\n"
    "        for (long j = 0; j < last; j++) {\n"
    "            const float p = total > 0 ? @_evidence(z[j], z[top]) / total : (float)(j == top);\n"
    "            outputs[j] += p / $_MEMBERS;\n"
    "        }\n"
    "    }\n"
    "    long best = 0;\n"
    "    for (long j = 1; j < last; j++) best = outputs[j] > outputs[best] ? j : best;\n"
    "    return best;\n";

static const char finish_two_classes[] =
    "    outputs[1] = @_clamp(outputs[0], 0, 1);\n"
    "    outputs[0] = 1 - outputs[1];\n"
    "    return outputs[1] >= 0.5f;\n";

static const char finish_labels[] =
    "    for (long j = 0; j < last; j++) outputs[j] = @_clamp(outputs[j], 0, 1);\n";

static const char finish_regression[] =
    "    for (long j = 0; j < last; j++) {\n"
    "        outputs[j] = outputs[j] * @_target_spread[j] + @_target_center[j];\n"
    "    }\n";
/* clang-format on */

enum { NAME_SIZE = 64, FLOATS_A_LINE = 5, INTEGERS_A_LINE = 16 };

typedef struct {
    FILE *file;
    char name[NAME_SIZE], capitals[NAME_SIZE];
    bool failed;
} header;

static void put(header *out, const char *text) {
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
    const percl_network *network = model->network;
    put(out, "static const long @_widths[] = {");
    for (size_t l = 0; l <= network->architecture.layers; l++) {
        say(out, "%s%" PRIu32, l ? ", " : "", network->architecture.width[l]);
    }
    put(out, "};\n\nstatic const long @_source[] = {");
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
    if (model->info.task == PERCL_TASK_REGRESSION) {
        put_floats(out, "target_center", from->target_center, from->outputs);
        put_floats(out, "target_spread", from->target_spread, from->outputs);
    }
    put(out, "/* For each member and layer: the weights [out][in], then the biases [out]. */\n");
    put_floats(out, "parameters", model->parameters, model->members * network->parameters);
}

/* An output's probability, before all of them are scaled to a sum of 1. */
static const char *evidence(const percl_network *network) {
    if (network->architecture.loss == PERCL_SOFTMAX) {
        return "@_exp(z - largest, 0)";
    }
    if (network->architecture.loss == PERCL_LOGISTIC) {
        return "largest < 0 ? @_exp(z - largest, 0) * @_sigmoid(-z) : @_sigmoid(z)";
    }
    /* With no evidence at all, the largest output takes everything. */
    return network->architecture.output == PERCL_STEP ? "(void)z, (void)largest, 0.0f"
                                                      : "(void)largest, @_relu(@_output(z))";
}

static void put_functions(header *out, const percl_export *from) {
    const percl_network *network = from->model->network;
    const percl_model_info *info = &from->model->info;
    put(out, exponential);
    put(out, from->bends ? smooth_clip : "");
    put(out, input_opening);
    put(out, from->clamps ? "    x = @_clamp(x, @_low[i], @_high[i]);\n" : "");
    say(out, "    return %s;\n}\n\n", from->bends ? "@_bend(x, @_bends[i])" : "x");
    say(out, "static inline float @_hidden(float z) { return @_%s(z); }\n", info->activation);
    say(out, "static inline float @_output(float z) { return @_%s(z); }\n\n",
        network->architecture.loss == PERCL_LOGISTIC ? "sigmoid" : info->output_activation);
    const bool distribution = info->classes == network->outputs;
    if (distribution) {
        say(out, "static inline float @_evidence(float z, float largest) {\n    return %s;\n}\n\n",
            evidence(network));
    }
    put(out, info->classes ? "/* Writes the classes' probabilities, and returns the index of the "
                             "likeliest. */\nstatic inline long "
                           : "static inline void ");
    put(out, predict_opening);
    put(out, distribution ? add_distribution : add_values);
    if (!distribution) {
        put(out, info->task == PERCL_TASK_REGRESSION   ? finish_regression
                 : info->task == PERCL_TASK_MULTILABEL ? finish_labels
                                                       : finish_two_classes);
    }
    put(out, "}\n");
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
        model->members, model->network->architecture.layers, percl_widest_layer(model->network));
    put_names(&out, "feature", model, percl_model_feature, from->features);
    put_names(&out, "output", model, percl_export_output, from->outputs);
    put_tables(&out, from);
    put_functions(&out, from);
    put(&out, "\n#endif\n");
    if (fclose(out.file) != 0 || out.failed || !text) {
        free(text);
        return PERCL_OUT_OF_MEMORY(error);
    }
    *bytes = text;
    return PERCL_OK;
}
