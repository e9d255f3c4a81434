/* percl tune, and where it keeps what it finds. */
#include "shell.h"

SHELL_SUITE(tune);

#define IN_FOLDER "PERCL_TUNING_FILE=new/folder/tuning.json "

Test(tune, stores_what_later_commands_use) {
    assert_has(run(0, IN_FOLDER "percl tune --show --kernels cpu").out, "is not tuned");
    cr_assert(!contents("new/folder/tuning.json"));
    const json_t *found = parse(run(0, IN_FOLDER "percl tune --kernels cpu --json"));
    const json_t *trial = json_array_get(json_object_get(found, "trials"), 0);
    cr_assert(number(trial, "ms") > 0 && json_is_true(json_object_get(found, "tuned")));
    const json_t *shown = parse(run(0, IN_FOLDER "percl tune --show --kernels cpu --json"));
    cr_assert(json_equal(json_object_get(found, "tuning"), json_object_get(shown, "tuning")));
    assert_has(run(0, IN_FOLDER "percl tune --show --kernels cpu").out, "is tuned");
    assert_has(run(0, IN_FOLDER "percl tune --show --kernels gpu").out, "is not tuned");
}

Test(tune, finds_the_cache_folder) {
    const char *const cases[][2] = {{"XDG_CACHE_HOME=$PWD/cache", "/cache/percl/tuning.json"},
                                    {"XDG_CACHE_HOME=relative", "/home/.cache/percl/tuning.json"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_has(
            run(0, "PERCL_TUNING_FILE= HOME=$PWD/home %s percl tune --show", cases[i][0]).out,
            cases[i][1]);
    }
}

Test(tune, refuses_before_it_times_anything) {
    const outcome result = run(1, "PERCL_TUNING_FILE=moons.csv/folder/tuning.json percl tune");
    assert_has(result.err, "cannot make the folder moons.csv/folder");
    cr_assert_eq(occurrences(result.err, "\n"), 1);
    assert_has(run(2, "percl tune" ON_HOST).err, "only an OpenCL device");
}
