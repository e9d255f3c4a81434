/* Kinds of character, and numbers to and from text, the same under every locale. */
#ifndef PERCL_BASE_TEXT_H
#define PERCL_BASE_TEXT_H

#include "base/os/printf.h"

#include <stdarg.h>
#include <stdbool.h>
#include <string.h>

/* These know only ASCII. Those of <ctype.h> follow the locale, and on Windows and macOS may take a
 * byte of UTF-8 for a capital or a control character. */

static inline bool percl_is_letter(char c) {
    return (unsigned)((c | 32) - 'a') < 26;
}

static inline bool percl_is_capital(char c) {
    return c >= 'A' && c <= 'Z';
}

static inline bool percl_is_small_letter(char c) {
    return c >= 'a' && c <= 'z';
}

static inline bool percl_is_digit(char c) {
    return c >= '0' && c <= '9';
}

static inline bool percl_is_control(char c) {
    return (unsigned char)c < ' ' || c == 127;
}

static inline char percl_lower(char c) {
    return (char)(percl_is_capital(c) ? c - 'A' + 'a' : c);
}

static inline char percl_upper(char c) {
    return (char)(percl_is_small_letter(c) ? c - 'a' + 'A' : c);
}

/* Whether the text starts with the word, if letter case is ignored. */
static inline bool percl_starts_like(const char *text, const char *word) {
    for (; *word && percl_lower(*text) == percl_lower(*word); text++) {
        word++;
    }
    return *word == '\0';
}

static inline bool percl_starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* As snprintf. */
int percl_format(char *text, size_t size, const char *format, ...) PERCL_PRINTF(3);
int percl_vformat(char *text, size_t size, const char *format, va_list arguments) PERCL_VPRINTF(3);

/* Writes a text that parses back to the same number; 32 bytes are enough. */
void percl_spell_number(double value, char *text, size_t size);

/* As strtod, but all of `text` must be the number. */
bool percl_parse_double(const char *text, double *value);

#endif
