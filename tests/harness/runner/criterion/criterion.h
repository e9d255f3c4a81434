/* Stands in for Criterion where that is not installed, as on Windows and in a cross build. It has
 * only the macros that percl's suites use. runner.c runs the tests. */
#ifndef PERCL_TESTS_CRITERION_H
#define PERCL_TESTS_CRITERION_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

/* A test, or without a body the fixtures of a whole suite. */
typedef struct test_entry {
    const char *suite, *name;
    void (*body)(void), (*init)(void), (*fini)(void);
    unsigned timeout; /* in seconds */
    struct test_entry *next;
} test_entry;

void add_test_entry(test_entry *entry);
/* The format may be empty, and may leave arguments unused. */
void note_failure(const char *file, int line, const char *check, const char *format, ...);
_Noreturn void end_test(void);
_Noreturn void cr_skip_test(const char *reason);

static inline bool are_near(double a, double b, double most) {
    return a == b || fabs(a - b) <= most;
}

/* Each macro adds an argument, since C11 wants at least one for every "...". */
#define Test(...) TEST_(__VA_ARGS__, .next = NULL)
#define TestSuite(suite_, ...) ENTRY_(suite_##_fixtures, .suite = #suite_, __VA_ARGS__)
#define TEST_(suite_, name_, ...)                                                                  \
    static void suite_##_##name_##_body(void);                                                     \
    ENTRY_(suite_##_##name_##_entry, #suite_, #name_, suite_##_##name_##_body, __VA_ARGS__);       \
    static void suite_##_##name_##_body(void)
#define ENTRY_(entry, ...)                                                                         \
    static test_entry entry;                                                                       \
    __attribute__((constructor)) static void add_##entry(void) {                                   \
        add_test_entry(&entry);                                                                    \
    }                                                                                              \
    static test_entry entry = {__VA_ARGS__}

/* `then` is what follows a failure: an assertion ends the test, and an expectation goes on. */
#define CHECK_(then, condition, ...)                                                               \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            note_failure(__FILE__, __LINE__, #condition, __VA_ARGS__);                             \
            then;                                                                                  \
        }                                                                                          \
    } while (0)
#define NOT_(then, a, ...) CHECK_(then, !(a), __VA_ARGS__)
#define COMPARE_(then, relation, a, b, ...) CHECK_(then, (a)relation(b), __VA_ARGS__)
#define NEAR_(then, a, b, most, ...) CHECK_(then, are_near(a, b, most), __VA_ARGS__)
#define TEXTS_(then, relation, a, b, ...) CHECK_(then, strcmp(a, b) relation 0, __VA_ARGS__)
#define BYTES_(then, a, b, size, ...) CHECK_(then, memcmp(a, b, size) == 0, __VA_ARGS__)

#define cr_assert(...) CHECK_(end_test(), __VA_ARGS__, "")
#define cr_assert_not(...) NOT_(end_test(), __VA_ARGS__, "")
#define cr_assert_null(...) NOT_(end_test(), __VA_ARGS__, "")
#define cr_assert_not_null(...) CHECK_(end_test(), __VA_ARGS__, "")
#define cr_assert_eq(...) COMPARE_(end_test(), ==, __VA_ARGS__, "")
#define cr_assert_neq(...) COMPARE_(end_test(), !=, __VA_ARGS__, "")
#define cr_assert_lt(...) COMPARE_(end_test(), <, __VA_ARGS__, "")
#define cr_assert_leq(...) COMPARE_(end_test(), <=, __VA_ARGS__, "")
#define cr_assert_gt(...) COMPARE_(end_test(), >, __VA_ARGS__, "")
#define cr_assert_geq(...) COMPARE_(end_test(), >=, __VA_ARGS__, "")
#define cr_assert_float_eq(...) NEAR_(end_test(), __VA_ARGS__, "")
#define cr_assert_str_eq(...) TEXTS_(end_test(), ==, __VA_ARGS__, "")
#define cr_assert_str_neq(...) TEXTS_(end_test(), !=, __VA_ARGS__, "")
#define cr_assert_str_empty(...) TEXTS_(end_test(), ==, "", __VA_ARGS__, "")
#define cr_assert_arr_eq(...) BYTES_(end_test(), __VA_ARGS__, "")
#define cr_assert_fail(...) CHECK_(end_test(), false, __VA_ARGS__, "")

#define cr_expect(...) CHECK_((void)0, __VA_ARGS__, "")
#define cr_expect_not(...) NOT_((void)0, __VA_ARGS__, "")
#define cr_expect_null(...) NOT_((void)0, __VA_ARGS__, "")
#define cr_expect_not_null(...) CHECK_((void)0, __VA_ARGS__, "")
#define cr_expect_eq(...) COMPARE_((void)0, ==, __VA_ARGS__, "")
#define cr_expect_neq(...) COMPARE_((void)0, !=, __VA_ARGS__, "")
#define cr_expect_lt(...) COMPARE_((void)0, <, __VA_ARGS__, "")
#define cr_expect_leq(...) COMPARE_((void)0, <=, __VA_ARGS__, "")
#define cr_expect_gt(...) COMPARE_((void)0, >, __VA_ARGS__, "")
#define cr_expect_geq(...) COMPARE_((void)0, >=, __VA_ARGS__, "")
#define cr_expect_float_eq(...) NEAR_((void)0, __VA_ARGS__, "")
#define cr_expect_str_eq(...) TEXTS_((void)0, ==, __VA_ARGS__, "")
#define cr_expect_str_neq(...) TEXTS_((void)0, !=, __VA_ARGS__, "")
#define cr_expect_str_empty(...) TEXTS_((void)0, ==, "", __VA_ARGS__, "")
#define cr_expect_arr_eq(...) BYTES_((void)0, __VA_ARGS__, "")
#define cr_expect_fail(...) CHECK_((void)0, false, __VA_ARGS__, "")

#endif
