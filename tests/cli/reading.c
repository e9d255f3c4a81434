/* Files that must give the right numbers all the way from training to prediction. */
#include "shell.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

SHELL_SUITE(reading);

#define SMALL ON_HOST " --hidden 8 --epochs 40 --ensemble 1 --lr 0.02"

static void write_days(const char *path, time_t first, int count) {
    FILE *file = fopen(path, "w");
    fputs("day,busy\n", file);
    for (time_t t = 86400 * first; t < 86400 * (first + count); t += 86400) {
        struct tm day;
        gmtime_r(&t, &day);
        fprintf(file, "%d/%d/%d,%s\n", day.tm_mday, day.tm_mon + 1, 1900 + day.tm_year,
                day.tm_wday % 6 ? "no" : "yes");
    }
    fclose(file);
}

Test(reading, a_weekend_effect_is_learned_and_holds_later) {
    write_days("days.csv", 19000, 500);
    write_days("later.csv", 19500, 100);
    run(0, "percl train days.csv -o model" SMALL);
    cr_assert_gt(number(parse(run(0, "percl eval model later.csv --json" ON_HOST)), "accuracy"),
                 0.97);
}

#define FAULTS PERCL_SOURCE_DIR "/tests/cli/faults/"

static double measure(const char *file, const char *key) {
    return number(parse(run(0, "percl eval model " FAULTS "%s --json" ON_HOST, file)), key);
}

static double first_prediction(const char *path) {
    return strtod(strchr(run(0, "percl predict model %s" ON_HOST, path).out, '\n'), NULL);
}

Test(reading, each_file_is_understood) {
    static const char *const cases[][3] = {
        {"accents.csv", "100 rows", "2 categories"},
        {"missing-code.csv --missing -200", "90 rows", "regression"},
        {"na-class.csv --not-missing NA", "300 rows", "3 classes"},
        {"na-class.csv", "200 rows", "--not-missing NA"},
        {"joined-exports.csv", "98 rows, 2 features; classification into 2", "repeated header"},
        {"notes-below.txt", "100 rows", "a note below"},
        {"units-row.csv", "100 rows", "a row of units"},
        {"totals-row.csv", "100 rows", "a row of totals"},
        {"totals-row.csv --keep-lines", "101 rows", "Total"},
        {"spaces-and-tab.data --target 1", "100 rows, 3 features", "3 categories"},
        {"multilabel.svm", "90 rows, 4 features; multilabel", "  2  "},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const outcome result =
            run(0, "percl train " FAULTS "%s -o model" SMALL " --epochs 1", cases[i][0]);
        assert_has(result.err, cases[i][1]);
        assert_has(result.err, cases[i][2]);
    }
    assert_has(run(0, "percl predict model " FAULTS "multilabel.svm" ON_HOST).out,
               "prediction_0,prediction_1,prediction_2\n");
}

Test(reading, the_model_remembers_the_decimal_mark) {
    run(0, "percl train " FAULTS "decimal-comma.tsv -o model" SMALL);
    cr_assert_float_eq(first_prediction(FAULTS "decimal-comma-new.tsv"), 750, 40);
}

Test(reading, codes_stay_apart) {
    assert_has(run(0, "percl train " FAULTS "codes.csv -o model" SMALL).err, "3 categories");
    cr_assert_eq(measure("codes.csv", "accuracy"), 1);
}

Test(reading, rows_of_weight_0_are_as_if_absent) {
    run(0, "percl train " FAULTS "zero-weight.csv --weight-column w -o model" SMALL);
    cr_assert_lt(measure("zero-weight.csv", "rmse"), 0.5);
    cr_assert_eq(measure("zero-weight.csv", "rows"), 290);

    /* They have a far number, a gap, a category and a class of their own. */
    run(0,
        "awk 'BEGIN { print \"x,c,w,y\"; for (i = 0; i < 90; i++) { "
        "if (i %% 20 == 3) print (i < 9 ? \"\" : 1e9) \",junk,0,odd\"; "
        "print i %% 17 \",kind\" i %% 3 \",\" 1 + i %% 4 \",\" (i %% 17 > 8 ? \"high\" : \"low\") "
        "} }' > with.csv && grep -v junk with.csv > without.csv");
    const char *const options[] = {"--preset plain --scale standard --hidden 3 --folds 2",
                                   "--ensemble 2 --bins 3"};
    for (size_t i = 0; i < 2; i++) {
        run(0,
            "for f in with without; do percl train $f.csv --weight-column w --test $f.csv "
            "--epochs 1 -o $f %s" ON_HOST " || exit; done; cmp with without",
            options[i]);
    }
}

Test(reading, large_targets_keep_their_digits) {
    const char *const options[] = {"", "--quantiles 0.1,0.9", "--preset plain"};
    for (size_t i = 0; i < 3; i++) {
        const outcome trained = run(
            0, "percl train " FAULTS "large-target.csv -o model --json --validation 0" SMALL " %s",
            options[i]);
        const char *printed = run(0, "percl predict model " FAULTS "large-target.csv" ON_HOST " | "
                                     "paste -d, " FAULTS "large-target.csv - | awk -F, 'NR > 1 { "
                                     "s += ($2 - $3)^2 } END { print sqrt(s / (NR - 1)) }'")
                                  .out;
        const double rmse = strtod(printed, NULL);
        cr_assert(rmse > 0 && (i == 2 || rmse < 1), "%g", rmse);
        cr_assert_float_eq(number(parse(trained), "rmse"), rmse, rmse / 100);
        cr_assert_float_eq(measure("large-target.csv", "rmse"), rmse, rmse / 100);
        cr_assert_eq(strstr(trained.err, "distinct values of \"y\"") != NULL, i == 2);
    }
    run(0, "percl train " FAULTS "large-target.csv --folds 2 --quantiles 0.4,0.6 --keep y "
           "--out-of-fold held.csv" SMALL " && awk -F, 'NR > 1 { for (i = 2; i <= NF; i++) "
           "if (($i - $1)^2 > 9) exit 1 }' held.csv");
}

Test(reading, large_features_keep_their_digits) {
    run(0, "percl train " FAULTS "unix-times.csv -o model" SMALL);
    cr_assert_gt(measure("unix-times.csv", "accuracy"), 0.95);
    write_file("early.csv", "time\n1710000005\n");
    write_file("late.csv", "time\n1710000055\n");
    cr_assert(first_prediction("early.csv") == 0 && first_prediction("late.csv") == 1);
    assert_has(run(0, "percl train " FAULTS "unix-times.csv" QUICKLY).err,
               "distinct values of \"time\" merged");
}
