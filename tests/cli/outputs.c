/* An output replaces an earlier output of its kind, and no other file. */
#include "shell.h"

SHELL_SUITE(outputs);

#define TRAIN "percl train moons.csv" QUICKLY " --folds 2"

static const char *const writers[] = {
    TRAIN " -o",
    TRAIN " --report",
    TRAIN " --out-of-fold",
    TRAIN " --checkpoint",
    "percl export trained --to c -o",
};
enum { WRITERS = sizeof writers / sizeof *writers };

static void assert_spared(const char *writer, const char *file) {
    run(0, "cp %s before", file);
    const outcome result = run(2, "%s %s", writer, file);
    assert_has(result.err, "would replace");
    cr_assert_eq(occurrences(result.err, "Training"), 0);
    run(0, "cmp %s before", file);
}

Test(outputs, spare_the_users_files) {
    run(0, TRAIN " -o trained && cp moons.csv data2.csv && ln -s data2.csv link");
    run(0, "gzip -k data2.csv && cp \"$MOONS/init-h1.safetensors\" weights");
    write_file("page.html", "<!DOCTYPE html>\n<title>Mine</title>\n");
    write_file("short", "x");
    const char *const files[] = {"link", "data2.csv.gz", "weights", "page.html", "short"};
    for (size_t w = 0; w < WRITERS; w++) {
        for (size_t f = 0; f < sizeof files / sizeof *files; f++) {
            assert_spared(writers[w], files[f]);
        }
    }
    assert_has(run(2, "PERCL_TUNING_FILE=data2.csv percl tune").err, "would replace");
    assert_spared("percl bench --report", "data2.csv");
    run(2, TRAIN " --resume --checkpoint data2.csv");
    run(0, "cmp moons.csv data2.csv");
}

Test(outputs, replace_their_own_kind_an_empty_file_and_no_other_kind) {
    run(0, TRAIN " -o trained");
    for (size_t w = 0; w < WRITERS; w++) {
        const char name[] = {(char)('a' + w), '\0'};
        run(0, ": > %s && %s %s && test -s %s", name, writers[w], name, name);
        run(0, "%s %s && %s /dev/null", writers[w], name, writers[w]);
        run(0, "echo log > log && %s /dev/stdout >> log && head -n 1 log | grep -x log",
            writers[w]);
        for (size_t other = 0; other < WRITERS; other++) {
            if (other != w) {
                assert_spared(writers[other], name);
            }
        }
    }
    run(0, ": > empty && " TRAIN " --resume --checkpoint empty && test -s empty");
}

Test(outputs, held_out_predictions_are_told_from_data) {
    run(0, "awk -F, -v OFS=, 'NR == 1 { print \"id,x,a,b,c,kind\"; next } "
           "{ print \"r\" NR, $1, $3, ($2 > 0), $2, ($3 ? \"\\\"p, q\\\"\" : 0) }' "
           "moons.csv > table.csv");
    const char *const flags[] = {"--target kind --keep id,x",
                                 "--target a,b",
                                 "--target x,c",
                                 "--target c --keep kind",
                                 "--target c --quantiles 0.5",
                                 "--target c --quantiles 0.1,0.5,0.9",
                                 "--target a"};
    for (size_t f = 0; f < sizeof flags / sizeof *flags; f++) {
        run(0, "percl train table.csv %s --folds 2 --out-of-fold held.csv" QUICKLY, flags[f]);
    }
    const char *const tables[] = {"x,prediction,y\n3,1,0\n", "age,income,prediction\n1,2,3\n",
                                  "id,prediction_a,prediction_b\n1,2,3\n", "x,predictions\n1,2\n"};
    for (size_t t = 0; t < sizeof tables / sizeof *tables; t++) {
        write_file("mine.csv", tables[t]);
        assert_spared(TRAIN " --out-of-fold", "mine.csv");
    }
}
