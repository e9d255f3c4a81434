/* How the arguments are divided into flags, values and operands. */
#include "shell.h"

SHELL_SUITE(arguments);

Test(arguments, a_value_may_start_with_dashes) {
    const char *const values[] = {"--", "---", "-", "--n/a", "-z", "-x=1", "!#:+"};
    for (size_t v = 0; v < sizeof values / sizeof *values; v++) {
        run(0, "sed '2,4s|[^,]*$|%s|' moons.csv > gaps.csv", values[v]);
        for (const char *gap = " ="; *gap; gap++) {
            const json_t *result = parse(
                run(0, "percl train --missing%c'%s' gaps.csv --json" QUICKLY, *gap, values[v]));
            cr_assert_eq(number(result, "skipped_rows"), 3, "%s", values[v]);
        }
    }
}

Test(arguments, a_flag_is_a_value_only_after_an_equals_sign) {
    assert_has(run(2, "percl train moons.csv -o --json" QUICKLY).err, "write --output=--json");
    run(0, "percl train moons.csv --output=--json" QUICKLY " && test -s ./--json");
    assert_has(run(2, "percl train moons.csv --json=no").err, "takes no value");
    assert_has(run(2, "percl train moons.csv -output model").err, "two dashes");
}

Test(arguments, every_form_gives_the_same_model_in_any_environment) {
    run(0, "cp moons.csv ./--data && percl train moons.csv -o expected" QUICKLY);
    const char *const lines[] = {
        "POSIXLY_CORRECT=1 percl train moons.csv -o model" QUICKLY,
        "POSIX_ME_HARDER=1 percl train moons.csv --output model" QUICKLY,
        "percl -qo model train" QUICKLY " -- --data",
        "percl train -omodel -" QUICKLY " < moons.csv",
        "percl train moons.csv -o=model" QUICKLY,
    };
    for (size_t i = 0; i < sizeof lines / sizeof *lines; i++) {
        run(0, "%s && cmp model expected && rm model", lines[i]);
    }
    assert_has(run(2, "percl train moons.csv -o -q").err, "--output needs a value");
}
