/* Real files train and predict with no flag about the data but the target. */
#include "shell.h"

#include <unistd.h>

SHELL_SUITE(public_data);

#define PUBLIC PERCL_SOURCE_DIR "/../shared/data/public/"

static const struct {
    const char *train, *flags, *predict;
    size_t rows;
    const char *task;
} sets[] = {
    {"adult-train.csv", "", "adult-test.csv", 16281, "classification"},
    {"california-housing.csv", "--target median_house_value", NULL, 20640, "regression"},
    {"concrete.csv", "", NULL, 1030, "regression"},
    {"heart_scale", "", NULL, 270, "classification"},
    {"iris.csv", "", NULL, 150, "classification"},
    {"letterdata.csv", "--target letter", NULL, 20000, "classification"},
    {"optdigits.tra", "", "optdigits.tes", 1797, "classification"},
    {"penguins.csv", "--target species", NULL, 344, "classification"},
    {"sonar.csv", "", NULL, 208, "classification"},
    {"thyroid.train", "", "thyroid.test", 3600, "classification"},
    {"titanic.csv", "--target Survived", NULL, 891, "classification"},
    {"two-spiral.train", "", "two-spiral.test", 193, "classification"},
    {"winequality-red.csv", "--task regression", NULL, 1599, "regression"},
};

static void need_public_data(void) {
    if (access(PUBLIC "SOURCES.tsv", R_OK) != 0) {
        cr_skip_test("the public data sets are absent");
    }
}

Test(public_data, every_set_trains_and_predicts) {
    need_public_data();
    for (size_t i = 0; i < sizeof sets / sizeof sets[0]; i++) {
        const json_t *result = parse(run(0,
                                         "percl train '" PUBLIC "%s' %s --hidden 4 --epochs 1 "
                                         "-o model --json" ON_HOST,
                                         sets[i].train, sets[i].flags));
        cr_assert_str_eq(string(result, "task"), sets[i].task, "%s", sets[i].train);
        const outcome predicted = run(0, "percl predict model '" PUBLIC "%s'" ON_HOST,
                                      sets[i].predict ? sets[i].predict : sets[i].train);
        cr_assert_eq(occurrences(predicted.out, "\n"), 1 + sets[i].rows, "%s", sets[i].train);
    }
}

Test(public_data, eval_names_labels_that_it_has_never_seen) {
    need_public_data();
    run(0, "head -n 2000 '" PUBLIC "adult-train.csv' | percl train - -o model" QUICKLY
           " --scale standard");
    assert_has(run(1, "percl eval model '" PUBLIC "adult-test.csv'" ON_HOST).err, "<=50K.");
}
