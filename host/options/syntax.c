#include "options/syntax.h"

#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"

#include <float.h>
#include <string.h>

typedef struct {
    uint64_t first, last;
    uint64_t factor; /* 1 counts up in ones */
} span;

typedef struct {
    size_t count;
    span spans[PERCL_MAX_LAYERS - 1];
} layer_list;

static bool skip(const char **text, const char *word) {
    const char *start = *text + strspn(*text, " ");
    if (!percl_starts_with(start, word)) {
        return false;
    }
    *text = start + strlen(word);
    return true;
}

static bool read_width(const char **text, uint64_t *width) {
    *text += strspn(*text, " ");
    for (*width = 0; **text >= '0' && **text <= '9' && *width <= PERCL_MAX_WIDTH; (*text)++) {
        *width = *width * 10 + (uint64_t)(**text - '0');
    }
    return *width >= 1 && *width <= PERCL_MAX_WIDTH;
}

static bool read_span(const char **text, span *widths) {
    if (!read_width(text, &widths->first)) {
        return false;
    }
    widths->last = widths->first;
    widths->factor = 1;
    if (!skip(text, "..")) {
        return true;
    }
    if (!read_width(text, &widths->last) || widths->last < widths->first) {
        return false;
    }
    return !skip(text, "x") || (read_width(text, &widths->factor) && widths->factor > 1);
}

static bool read_layers(const char *text, layer_list *layers) {
    layers->count = 0;
    if (strcmp(text, "none") == 0) {
        return true;
    }
    do {
        if (layers->count == PERCL_MAX_LAYERS - 1 ||
            !read_span(&text, &layers->spans[layers->count])) {
            return false;
        }
        layers->count++;
    } while (skip(&text, ","));
    return text[strspn(text, " ")] == '\0';
}

static size_t span_count(span widths) {
    if (widths.factor == 1) {
        return widths.last - widths.first + 1;
    }
    size_t count = 1;
    for (uint64_t next = widths.first * widths.factor; next <= widths.last; next *= widths.factor) {
        count++;
    }
    return count;
}

static uint32_t span_at(span widths, size_t index) {
    if (widths.factor == 1) {
        return (uint32_t)(widths.first + index);
    }
    for (; index > 0; index--) {
        widths.first *= widths.factor;
    }
    return (uint32_t)widths.first;
}

percl_status percl_hidden_check(const char *value, percl_error *error) {
    layer_list layers;
    if (!read_layers(value, &layers)) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "--hidden: \"%s\" is not a list of layers; give up to %d widths from 1 "
                          "to %d, as in 256,128, a range such as 1..12 or 16..4096x2, or none",
                          value, PERCL_MAX_LAYERS - 1, PERCL_MAX_WIDTH);
    }
    return PERCL_OK;
}

size_t percl_hidden_count(const char *value) {
    layer_list layers;
    size_t networks = read_layers(value, &layers);
    for (size_t l = 0; l < layers.count; l++) {
        networks = percl_times(networks, span_count(layers.spans[l]));
    }
    return networks;
}

void percl_hidden_at(const char *value, size_t index, percl_hidden *hidden) {
    layer_list layers;
    (void)read_layers(value, &layers);
    hidden->count = layers.count;
    for (size_t l = layers.count; l-- > 0;) {
        const size_t choices = span_count(layers.spans[l]);
        hidden->widths[l] = span_at(layers.spans[l], index % choices);
        index /= choices;
    }
}

void percl_hidden_spell(const percl_hidden *hidden, char *text, size_t size) {
    percl_format(text, size, "none");
    for (size_t l = 0, used = 0; l < hidden->count && used < size; l++) {
        used +=
            (size_t)percl_format(text + used, size - used, "%s%u", l ? "," : "", hidden->widths[l]);
    }
}

void percl_set_widths(percl_architecture *architecture, size_t inputs, const percl_hidden *hidden,
                      size_t outputs) {
    architecture->layers = hidden->count + 1;
    architecture->width[0] = (uint32_t)inputs;
    memcpy(architecture->width + 1, hidden->widths, hidden->count * sizeof *hidden->widths);
    architecture->width[architecture->layers] = (uint32_t)outputs;
}

percl_hidden percl_hidden_of(const percl_architecture *architecture) {
    percl_hidden hidden = {.count = architecture->layers - 1};
    memcpy(hidden.widths, architecture->width + 1, hidden.count * sizeof *hidden.widths);
    return hidden;
}

static bool insert_level(percl_quantiles *quantiles, double level) {
    size_t at = 0;
    while (at < quantiles->count && quantiles->levels[at] < level) {
        at++;
    }
    if (at < quantiles->count && quantiles->levels[at] == level) {
        return true;
    }
    if (quantiles->count == PERCL_MAX_QUANTILES) {
        return false;
    }
    double *place = quantiles->levels + at;
    memmove(place + 1, place, (quantiles->count++ - at) * sizeof level);
    *place = level;
    return true;
}

bool percl_quantiles_parse(const char *text, percl_quantiles *quantiles) {
    *quantiles = (percl_quantiles){1, {0.5}};
    do {
        char item[32];
        double level = 0;
        text += strspn(text, " ");
        const size_t length = strcspn(text, ",");
        percl_format(item, sizeof item, "%.*s", (int)length, text);
        if (length >= sizeof item || !percl_parse_double(item, &level) ||
            !(level > 0 && level < 1) || !insert_level(quantiles, level)) {
            return false;
        }
        text += length;
    } while (*text++);
    return true;
}

percl_status percl_quantiles_check(const char *text, percl_error *error) {
    percl_quantiles quantiles;
    return percl_quantiles_parse(text, &quantiles)
               ? PERCL_OK
               : PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                            "--quantiles cannot be \"%.100s\"; give up to %d levels between 0 and "
                            "1, as in 0.1,0.5,0.9",
                            text, PERCL_MAX_QUANTILES - 1);
}

void percl_quantiles_spell(const percl_quantiles *quantiles, char text[PERCL_QUANTILES_TEXT]) {
    text[0] = '\0';
    for (size_t i = 0, used = 0; i < quantiles->count; i++) {
        char digits[32];
        percl_spell_number(quantiles->levels[i], digits, sizeof digits);
        used += (size_t)percl_format(text + used, PERCL_QUANTILES_TEXT - used, "%s%s", i ? "," : "",
                                     digits);
    }
}

percl_class_weight percl_class_weight_of(const char *value) {
    const char *equals = strrchr(value, '=');
    double weight = 0;
    return equals && percl_parse_double(equals + 1, &weight)
               ? (percl_class_weight){value, (size_t)(equals - value), weight}
               : (percl_class_weight){0};
}

percl_status percl_class_weight_check(const char *value, percl_error *error) {
    const percl_class_weight given = percl_class_weight_of(value);
    if (strcmp(value, "balanced") == 0 ||
        (given.label && given.weight >= 0 && given.weight <= FLT_MAX)) {
        return PERCL_OK;
    }
    return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                      "--class-weights: \"%s\" is neither \"balanced\" nor LABEL=WEIGHT with a "
                      "weight of 0 or more",
                      value);
}
