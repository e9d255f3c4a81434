#include "serve/export/c_writer.h"

#include "base/text.h"
#include "serve/export/c_helpers.h"

#include <string.h>

enum { FLOATS_A_LINE = 5, INTEGERS_A_LINE = 16 };

void percl_c_put(percl_c_writer *out, const char *text) {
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

void percl_c_say(percl_c_writer *out, const char *format, ...) {
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    percl_vformat(text, sizeof text, format, arguments);
    va_end(arguments);
    percl_c_put(out, text);
}

void percl_c_choose_name(percl_c_writer *out, const char *path) {
    const char *slash = strrchr(path, '/');
    const char *file = slash ? slash + 1 : path;
    percl_format(out->name, PERCL_C_NAME_SIZE, "%s%.*s", percl_is_letter(file[0]) ? "" : "model",
                 (int)strcspn(file, "."), file);
    for (size_t i = 0; out->name[i]; i++) {
        char *c = &out->name[i];
        if (!percl_is_letter(*c) && (*c < '0' || *c > '9')) {
            *c = '_';
        }
        out->capitals[i] = (char)(*c >= 'a' ? *c - 'a' + 'A' : *c);
    }
}

/* Every byte that could end the literal, start a trigraph or be read otherwise is written in
 * octal. */
void percl_c_string(percl_c_writer *out, const char *text) {
    percl_c_put(out, "    \"");
    for (; text && *text; text++) {
        const unsigned char c = (unsigned char)*text;
        percl_c_say(out, c >= ' ' && c <= '~' && !strchr("\"\\?@$", c) ? "%c" : "\\%03o", c);
    }
    percl_c_put(out, "\",\n");
}

void percl_c_strings(percl_c_writer *out, const char *name, char *const *texts, size_t count) {
    percl_c_say(out, "static const char *const @_%s[%zu] = {\n", name, count);
    for (size_t i = 0; i < count; i++) {
        percl_c_string(out, texts[i]);
    }
    percl_c_put(out, "};\n\n");
}

void percl_c_floats(percl_c_writer *out, const char *name, const float *values, size_t count) {
    percl_c_say(out, "static const float @_%s[%zu] = {", name, count);
    for (size_t i = 0; i < count; i++) {
        percl_c_say(out, "%s %.8ef,", i % FLOATS_A_LINE ? "" : "\n   ", (double)values[i]);
    }
    percl_c_put(out, "\n};\n\n");
}

void percl_c_doubles(percl_c_writer *out, const char *name, const double *values, size_t count) {
    percl_c_say(out, "static const double @_%s[%zu] = {", name, count);
    for (size_t i = 0; i < count; i++) {
        percl_c_say(out, "%s %.16e,", i % FLOATS_A_LINE ? "" : "\n   ", values[i]);
    }
    percl_c_put(out, "\n};\n\n");
}

void percl_c_integer(percl_c_writer *out, size_t index, long value) {
    percl_c_say(out, "%s %ld,", index % INTEGERS_A_LINE ? "" : "\n   ", value);
}
