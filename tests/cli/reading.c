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
