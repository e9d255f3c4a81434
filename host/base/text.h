/* Numbers to and from text, the same under every locale. */
#ifndef PERCL_BASE_TEXT_H
#define PERCL_BASE_TEXT_H

#include <locale.h>
#include <stdarg.h>
#include <stdbool.h>
#include <string.h>

/* Of ASCII only, whatever the locale. */
static inline bool percl_is_letter(char c) {
    return (unsigned)((c | 32) - 'a') < 26;
}

static inline bool percl_starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* Puts this thread in the C locale, around a library that follows the locale. Pass the result to
 * percl_locale_leave. */
locale_t percl_locale_enter(void);
void percl_locale_leave(locale_t previous);

/* As snprintf. */
int percl_format(char *text, size_t size, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
int percl_vformat(char *text, size_t size, const char *format, va_list arguments)
    __attribute__((format(printf, 3, 0)));

/* Writes a text that parses back to the same number; 32 bytes are enough. */
void percl_spell_number(double value, char *text, size_t size);

/* As strtod, but all of `text` must be the number. */
bool percl_parse_double(const char *text, double *value);

#endif
