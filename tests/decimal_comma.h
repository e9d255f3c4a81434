#ifndef PERCL_TESTS_DECIMAL_COMMA_H
#define PERCL_TESTS_DECIMAL_COMMA_H

#include <criterion/criterion.h>
#include <locale.h>
#include <stdlib.h>

/* Switches to the German locale that CMake compiled, or ends the test. */
static inline void use_decimal_comma(void) {
    setenv("LOCPATH", PERCL_LOCALES, 1);
    const char *locale = setlocale(LC_ALL, "de_DE.UTF-8");
    unsetenv("LOCPATH");
    if (!locale && !PERCL_TEST_NO_SKIPS) {
        cr_skip_test("the locale de_DE.UTF-8 could not be compiled");
    }
    cr_assert_str_eq(localeconv()->decimal_point, ",", "de_DE.UTF-8 could not be compiled");
}

#endif
