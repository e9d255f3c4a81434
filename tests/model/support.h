#ifndef PERCL_TESTS_MODEL_SUPPORT_H
#define PERCL_TESTS_MODEL_SUPPORT_H

#include "harness/scratch.h"

#include <criterion/criterion.h>
#include <math.h>
#include <percl/percl.h>
#include <string.h>

/* Each test is its own process, so one message serves them all. */
extern percl_error error;

#define OK(call) cr_assert((call) == PERCL_OK, "%s", error.message)
#define FAILS(call, status, words)                                                                 \
    do {                                                                                           \
        cr_assert_eq(call, status, "expected: %s", words);                                         \
        cr_assert(strstr(error.message, words), "%s", error.message);                              \
    } while (0)
#define NEAR(actual, expected, tolerance)                                                          \
    cr_assert(fabs((double)(actual) - (expected)) <= (tolerance), "%.9g is not %.9g",              \
              (double)(actual), (double)(expected))

/* From names and values separated by spaces: "loss squared batch 7". */
percl_options *options_of(const char *words);
percl_device *open_device(const char *words);

/* Fails the test unless the file has exactly that text. */
void holds(const char *path, const char *text);

#endif
