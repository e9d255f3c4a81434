/* The library's named options, which the flags become. */
#include "options/options.h"
#include "shell.h"

#include <math.h>

static percl_options *options;
static percl_error error;

static void create(void) {
    cr_assert_eq(percl_options_create(&options, &error), PERCL_OK);
}

static void release(void) {
    percl_options_free(options);
}

TestSuite(options, .init = create, .fini = release);

Test(options, every_default_is_allowed_and_every_name_is_unique) {
    const percl_option_info *info = NULL;
    for (size_t i = 0; (info = percl_option_at(i)); i++) {
        cr_assert_eq(percl_options_set(options, info->name, info->default_value, &error), PERCL_OK,
                     "%s", error.message);
        for (size_t j = 0; j < i; j++) {
            cr_assert_str_neq(percl_option_at(j)->name, info->name);
        }
    }
}

Test(options, set_replaces_add_appends_and_a_refusal_changes_nothing) {
    cr_assert_eq(percl_options_add(options, "l2", "1", &error), PERCL_OK);
    cr_assert_eq(percl_options_set(options, "epochs", "7", &error), PERCL_OK);
    cr_assert_eq(percl_options_add(options, "l2", "2", &error), PERCL_OK);
    cr_assert_eq(percl_options_set(options, "l2", "-1", NULL), PERCL_ERROR_ARGUMENT);
    cr_assert_eq(percl_options_add(options, "epochs", "8", NULL), PERCL_ERROR_ARGUMENT);
    cr_assert_eq(percl_options_count(options, "l2"), 2);
    cr_assert_eq(percl_options_number(options, "l2", 1), 2);
    cr_assert(isnan(percl_options_number(options, "l2", 2)));

    percl_options *copy = NULL;
    cr_assert_eq(percl_options_copy(options, &copy, &error), PERCL_OK);
    cr_assert_eq(percl_options_set(options, "l2", "3", &error), PERCL_OK);
    cr_assert_eq(percl_options_count(options, "l2"), 1);
    cr_assert_eq(percl_options_set(options, "l2", NULL, &error), PERCL_OK);
    cr_assert_str_eq(percl_options_text(options, "l2", 0), "0");
    cr_assert_eq(percl_options_number(options, "epochs", 0), 7);
    cr_assert_eq(percl_options_count(copy, "l2"), 2);
    percl_options_free(copy);
}

Test(options, numbers_read_back_exactly) {
    const double values[] = {0.1, 1.0 / 3, 5e-300, 123456789012345678.0};
    for (size_t i = 0; i < sizeof values / sizeof values[0]; i++) {
        cr_assert_eq(percl_options_set_number(options, "lr", values[i], &error), PERCL_OK);
        cr_assert_eq(percl_options_number(options, "lr", 0), values[i]);
    }
    cr_assert_eq(percl_options_set_number(options, "lr", INFINITY, NULL), PERCL_ERROR_ARGUMENT);
    cr_assert_eq(percl_options_choice(options, "no-shuffle"), 0);
    cr_assert_eq(percl_options_set_number(options, "no-shuffle", 1, &error), PERCL_OK);
    cr_assert_eq(percl_options_choice(options, "no-shuffle"), 1);
}

Test(options, messages_say_what_is_allowed) {
    percl_options_set(options, "dropout", "1", &error);
    cr_assert_str_eq(error.message, "option \"dropout\" cannot be \"1\"; give a number that is at "
                                    "least 0 and below 1");
    percl_options_set(options, "label_smoothing", "0", &error);
    assert_has(error.message, "did you mean \"label-smoothing\"?");
    percl_options_set(options, "xyzzy", "0", &error);
    cr_assert_str_eq(error.message, "unknown option \"xyzzy\"");
}
