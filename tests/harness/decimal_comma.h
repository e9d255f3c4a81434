#ifndef PERCL_TESTS_DECIMAL_COMMA_H
#define PERCL_TESTS_DECIMAL_COMMA_H

#include "harness/scratch.h"

#include <criterion/criterion.h>
#include <locale.h>

/* Switches to a German locale, or ends the test. On Linux it is the one that CMake compiled. */
static inline void use_decimal_comma(void) {
    set_variable("LOCPATH", PERCL_LOCALES);
    const bool found = setlocale(LC_ALL, "de_DE.UTF-8") || setlocale(LC_ALL, "German_Germany");
    set_variable("LOCPATH", "");
    if (!found && !PERCL_TEST_NO_SKIPS) {
        cr_skip_test("the locale de_DE.UTF-8 could not be compiled");
    }
    cr_assert_str_eq(localeconv()->decimal_point, ",", "de_DE.UTF-8 could not be compiled");
}

#endif
