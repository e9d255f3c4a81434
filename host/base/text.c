#include "base/text.h"

#include "base/os/process.h"

#include <stdio.h>
#include <stdlib.h>

int percl_vformat(char *text, size_t size, const char *format, va_list arguments) {
    const percl_locale previous = percl_locale_enter();
    const int length = vsnprintf(text, size, format, arguments);
    percl_locale_leave(previous);
    return length;
}

int percl_format(char *text, size_t size, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int length = percl_vformat(text, size, format, arguments);
    va_end(arguments);
    return length;
}

bool percl_parse_double(const char *text, double *value) {
    char *end = NULL;
    const percl_locale previous = percl_locale_enter();
    *value = strtod(text, &end);
    percl_locale_leave(previous);
    return end != text && *end == '\0';
}

/* 17 digits always read back exactly, but would show 0.1 as 0.10000000000000001. */
void percl_spell_number(double value, char *text, size_t size) {
    double parsed = 0;
    percl_format(text, size, "%.15g", value);
    if (!percl_parse_double(text, &parsed) || parsed != value) {
        percl_format(text, size, "%.17g", value);
    }
}
