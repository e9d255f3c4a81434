#include "base/os/file.h"
#include "support.h"

#include <stdio.h>

TestSuite(file, .init = enter_folder);

/* Gives one letter at a time, and fails at a "!". */
static percl_status next_letter(void *context, const void **bytes, size_t *size) {
    const char **text = context;
    *size = **text != '\0';
    *bytes = *text;
    return *(*text)++ == '!' ? PERCL_ERROR_DATA : PERCL_OK;
}

Test(file, a_file_in_parts_replaces_the_old_one_only_when_it_is_whole) {
    const char *whole = "abc", *broken = "de!";
    OK(percl_file_write_parts("a", next_letter, &whole, &error));
    cr_assert_eq(percl_file_write_parts("a", next_letter, &broken, &error), PERCL_ERROR_DATA);
    holds("a", "abc");
    cr_assert_eq(count_entries("."), 1);
}

Test(file, the_check_names_the_cause_and_leaves_nothing) {
    OK(percl_file_check("a", &error));
    cr_assert_eq(count_entries("."), 0);
    FAILS(percl_file_check("none/a", &error), PERCL_ERROR_FILE, "none/a: No such file");
    FAILS(percl_file_check(".", &error), PERCL_ERROR_FILE, "name a file");
    FAILS(percl_file_check("", &error), PERCL_ERROR_FILE, "check the path");
}

Test(file, a_path_may_be_long_and_in_any_script) {
    /* With the test's folder, it passes the 260 characters that Windows usually allows. */
    percl_path path;
    snprintf(path.text, sizeof path.text, "%0100d/größe 数据 данные 🙂 %0150d", 1, 2);
    OK(percl_make_folders_for(path.text, &error));
    OK(percl_file_write(path.text, "old", 3, &error));
    OK(percl_file_write(path.text, "new\n\x1A\r\n", 7, &error));
    holds(path.text, "new\n\x1A\r\n");
    cr_assert(percl_same_file(path.text, percl_join_path("./", path.text).text));
    cr_assert(percl_remove_file(path.text) == 0 && !percl_is_regular_file(path.text));
}
