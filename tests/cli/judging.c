/* Judging a model from the command: held-out scores, thresholds, importance and out-of-fold rows.
 */
#include "shell.h"

#include <math.h>
#include <stdlib.h>

SHELL_SUITE(judging);

/* An awk program's start: r() is uniform, and the same in every awk. */
#define AWK                                                                                        \
    "awk 'function r() { s = s * 16807 %% 2147483647; return s / 2147483647 } "                    \
    "BEGIN { s = 20240301; "
#define ADAM " --preset plain --optimizer adam --lr 0.02 --activation relu" ON_HOST

static double held_out(outcome result, const char *rows, const char *key) {
    return number(json_object_get(parse(result), rows), key);
}

Test(judging, held_out_rows_come_first_and_beside_a_constant_guess) {
    const char *out =
        run(0, "percl train moons.csv --validation 0.2 --test moons.csv --folds 2" QUICKLY).out;
    const char *const lines[] = {"\ndata ",       "\ntest ",       "\n  constant guess ",
                                 "\ncross-valid", "\nvalidation ", "\ntraining "};
    for (size_t i = 0; i < sizeof lines / sizeof *lines; i++) {
        assert_has(out, lines[i]);
        out = strstr(out, lines[i]);
    }
    assert_has(out, "The positive class is \"1\"");
}

/* About a ninth of the rows are `rare`. */
static void write_rare_class(const char *path, const char *rare, const char *common) {
    run(0,
        AWK "print \"x,y\"; for (i = 0; i < 400; i++) { x = r(); "
            "print x \",\" (x + r() / 2 > 1.17 ? \"%s\" : \"%s\") } }' > %s",
        rare, common, path);
}

Test(judging, the_positive_class_is_the_true_one_or_else_the_rarer) {
    const char *const cases[][4] = {{"fraud", "legit", "", "fraud"},
                                    {"spam", "ham", "", "spam"},
                                    {"no", "Yes", "", "Yes"},
                                    {"0", "1", "", "1"},
                                    {"-1", "1", "", "1"},
                                    {"1", "2", "", "1"},
                                    {"0", "1", "--positive 0", "0"},
                                    {"0", "True", "", "True"},
                                    {"00", "01", "", "01"},
                                    {"Unsure", "Yes", "", "Yes"},
                                    {"X", "Y", "", "X"},
                                    {"fraud", "legit", "--positive Legit", "legit"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        write_rare_class("t.csv", cases[i][0], cases[i][1]);
        const outcome done = run(0, "percl train t.csv %s --json" QUICKLY, cases[i][2]);
        cr_assert_str_eq(string(parse(done), "positive"), cases[i][3]);
    }
    assert_has(run(2, "percl train t.csv --positive other" QUICKLY).err, "\"fraud\" or \"legit\"");
}

Test(judging, measures_and_thresholds_follow_the_positive_class) {
    write_rare_class("first.csv", "fraud", "legit");
    write_rare_class("second.csv", "1", "0");
    const char *train = "--hidden none --loss logistic --epochs 30 --threshold 0.2 --json" ADAM;
    const json_t *second = parse(run(0, "percl train second.csv %s", train));
    const json_t *first = parse(run(0, "percl train first.csv -o m %s", train));
    const json_t *later = parse(run(0, "percl eval m first.csv --json"));
    const char *const keys[] = {"average_precision", "precision", "recall", "f1"};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        cr_assert_float_eq(number(first, keys[i]), number(second, keys[i]), 0.1, "%s", keys[i]);
        cr_assert_float_eq(number(first, keys[i]), number(later, keys[i]), 1e-6, "%s", keys[i]);
    }
    cr_assert_str_eq(run(0, "percl predict m first.csv --proba | "
                            "awk -F, 'NR == 1 || ($1 == \"fraud\") != ($2 >= 0.2)'")
                         .out,
                     "prediction,fraud,legit\n");
    run(0, "grep -aq '\"percl_format\":\"3\"' m");
    assert_has(run(2, "percl eval m first.csv --positive legit").err, "threshold is for");

    write_rare_class("turned.csv", "legit", "fraud");
    assert_has(run(0, "percl eval m turned.csv").out, "The positive class is \"fraud\"");
    assert_has(run(0, "percl train turned.csv --init m --epochs 1 -o n" ON_HOST).out,
               "The positive class is \"fraud\"");
    assert_has(run(0, "percl explain n turned.csv --positive legit --json").out, "\"legit\"");
}

/* The awk program's `row` is six numbers of noise, and then a target. */
#define NOISE_ROW "row = \"\"; for (c = 0; c < 6; c++) row = row r() \",\"; row = row %s; "

Test(judging, noise_shows_no_skill_on_the_rows_that_chose_the_epoch) {
    run(0, AWK "for (i = 0; i < 48; i++) { " NOISE_ROW "print row } }' > values.csv", "r()");
    run(0, AWK "for (i = 0; i < 48; i++) { " NOISE_ROW "print row } }' > classes.csv", "(i % 2)");
    cr_assert_lt(
        held_out(run(0, "percl train values.csv --epochs 20 --json" ON_HOST), "validation", "r2"),
        0);
    const char *train =
        "percl train classes.csv --epochs 20 --checkpoint c --resume --json" ON_HOST;
    const double log_loss = held_out(run(0, "%s", train), "validation", "log_loss");
    cr_assert_gt(log_loss, log(2));
    const outcome resumed = run(0, "%s", train);
    assert_has(resumed.err, "Resumed from");
    cr_assert_eq(held_out(resumed, "validation", "log_loss"), log_loss);
}

/* With a constant rate, a shorter run has the weights of an earlier epoch of a longer one. */
Test(judging, a_validation_row_is_predicted_at_the_epoch_that_the_other_groups_chose) {
    enum { EPOCHS = 12, ROWS = 12, GROUP = 2 };
    run(0,
        AWK "print \"g,a,b,c,d,e,f,y\"; for (i = 0; i < 24; i++) { " NOISE_ROW
            "print int(i / 2) \",\" row } }' > t.csv",
        "r()");
    const char *train =
        "percl train t.csv --group g --validation 0.5 --hidden 8 --batch 2 --keep y "
        "--out-of-fold o.csv >/dev/null" ADAM;
    double predicted[EPOCHS + 1][ROWS], losses[EPOCHS + 1][ROWS];
    for (int epoch = 0; epoch <= EPOCHS; epoch++) {
        const char *text = run(0, "%s --epochs %d %s && tail -n +2 o.csv", train,
                               epoch ? epoch : EPOCHS, epoch ? "" : "--patience 99")
                               .out;
        for (int row = 0; row < ROWS; row++) {
            char *end = NULL;
            const double actual = strtod(text, &end);
            predicted[epoch][row] = strtod(end + 1, &end);
            losses[epoch][row] = pow(predicted[epoch][row] - actual, 2);
            text = end;
        }
    }
    unsigned chosen_epochs = 0;
    for (int row = 0; row < ROWS; row++) {
        double others[EPOCHS + 1] = {INFINITY};
        int best = 0;
        for (int epoch = 1; epoch <= EPOCHS; epoch++) {
            for (int other = 0; other < ROWS; other++) {
                others[epoch] += other / GROUP == row / GROUP ? 0 : losses[epoch][other];
            }
            best = others[epoch] < others[best] ? epoch : best;
        }
        cr_assert_float_eq(predicted[0][row], predicted[best][row], 1e-5, "row %d", row);
        chosen_epochs |= 1U << best;
    }
    cr_assert(chosen_epochs & (chosen_epochs - 1), "every row has the same epoch");
}

Test(judging, a_sweep_ranks_by_the_best_epochs_and_says_so) {
    const outcome swept = run(0, "percl sweep moons.csv --hidden 2..5 --preset plain --lr 2 "
                                 "--validation 0.2 --patience 50 --json" ON_HOST);
    const json_t *best = json_array_get(json_object_get(parse(swept), "models"), 0);
    cr_assert_eq(json_integer_value(json_array_get(json_object_get(best, "hidden"), 0)), 4);
    assert_has(swept.err, "so their order differs");
}

Test(judging, copies_of_people_fool_folds_but_not_groups) {
    run(0, AWK "print \"person,a,b,c,d,e,f,g,h,y\"; for (p = 0; p < 150; p++) { row = \"p\" p; "
               "for (c = 0; c < 8; c++) row = row \",\" 2 * r() - 1; row = row \",\" (r() < 0.5); "
               "for (c = 0; c < 7; c++) print row } }' > people.csv");
    const char *train = "percl train people.csv --hidden 24 --epochs 12 --folds 3 --json" ADAM;
    const outcome fooled = run(0, "%s --ignore person", train);
    cr_assert_gt(held_out(fooled, "cross_validation", "accuracy"), 0.85);
    assert_has(fooled.err, "about 98% of the held-out rows have an exact twin");
    const outcome honest = run(0, "%s --group person", train);
    cr_assert_float_eq(held_out(honest, "cross_validation", "accuracy"), 0.5, 0.1);
    cr_assert_eq(number(parse(honest), "features"), 8);
    cr_assert_eq(occurrences(honest.err, "twin"), 0);
    assert_has(honest.err, "no better than a constant guess");
    cr_assert_eq(occurrences(run(0, "percl train moons.csv --folds 2" QUICKLY).err, "twin"), 0);
    assert_has(run(0, "percl train moons.csv --test moons.csv" QUICKLY).err, "100% of the test");
}

Test(judging, times_are_read_as_people_write_them) {
    const char *const times[][4] = {
        {"1700000003", "1700000000", "1700000002", "1700000001"},
        {"2024-03-01 09:30", "2023-12-31 23:59", "2024-03-01 09:29", "2024-01-01 00:00"},
        {"01/03/2024", "30/01/2024", "02/02/2024", "31/01/2024"},
        {"2024-10", "2023-12", "2024-02", "2024-01"},
        {"2024Q1", "2023Q1", "2023Q4", "2023Q2"}};
    for (size_t i = 0; i < sizeof times / sizeof *times; i++) {
        run(0,
            "printf 'id,t,x,y\\nd,%s,1.5,0.5\\na,%s,0.5,1.5\\nc,%s,2.5,0.1\\nb,%s,3.5,2.5\\n' > "
            "t.csv",
            times[i][0], times[i][1], times[i][2], times[i][3]);
        cr_assert_str_eq(run(0,
                             "percl train t.csv --time t --ignore t,id --validation 0.5 --keep id "
                             "--out-of-fold o.csv >/dev/null" QUICKLY " && cut -d, -f1 o.csv")
                             .out,
                         "id\nd\nc\n", "%s", times[i][0]);
    }
    const char *train = "percl train t.csv --time t --validation 0.3" QUICKLY;
    write_file("t.csv", "t,x,y\n01/02/2024,1.5,0.5\n02/01/2024,0.5,1.5\n03/01/2024,2.5,0.1\n");
    assert_has(run(1, "%s", train).err, "--date-order");
    run(0, "%s --date-order dmy", train);
    write_file("t.csv", "t,x,y\n1,1.5,0.5\n,0.5,1.5\n");
    assert_has(run(1, "%s", train).err, "t.csv:3: column \"t\": the row has no time");
    write_file("t.csv", "t,x,y\n1,1.5,0.5\nsoon,0.5,1.5\n");
    assert_has(run(1, "%s", train).err, "\"soon\" is neither a number nor a date");
    assert_has(run(2, "%s --target t", train).err, "also the target");
    assert_has(run(2, "%s --group y --target y", train).err, "one role");
}

/* Each fold lacks some of the rare categories, so the folds' networks differ in width. */
Test(judging, out_of_fold_rows_are_those_that_were_scored) {
    run(0, AWK "print \"id,kind,x,y\"; for (i = 0; i < 60; i++) { x = r(); "
               "print \"row\" i \",k\" int(18 * r() ^ 2) \",\" x \",\" 3 * x + r() } }' > t.csv");
    const outcome result = run(0, "percl train t.csv --folds 4 --out-of-fold o.csv --keep id,y "
                                  "--categorical kind --json" QUICKLY);
    run(0, "cut -d, -f1 o.csv > ids && cut -d, -f1 t.csv | cmp - ids");
    assert_has(contents("o.csv"), "id,y,prediction\nrow0,");
    const char *mae = run(0, "awk -F, 'NR > 1 { sum += $2 > $3 ? $2 - $3 : $3 - $2 } "
                             "END { printf \"%%.9f\", sum / 60 }' o.csv")
                          .out;
    cr_assert_float_eq(strtod(mae, NULL), held_out(result, "cross_validation", "mae"), 1e-6);

    run(0, "rm o.csv && percl train moons.csv --epochs 1 --out-of-fold o.csv" ON_HOST);
    assert_has(contents("o.csv"), "row,prediction,0,1\n1,");
    cr_assert_eq(occurrences(contents("o.csv"), "\n"), 201);
    assert_has(run(2, "percl train t.csv --out-of-fold new.csv" QUICKLY).err, "--folds");
    cr_assert_null(contents("new.csv"));
    run(2, "percl train t.csv --folds 2 --out-of-fold t.csv" QUICKLY);
    assert_has(run(2, "percl train t.csv --keep id" QUICKLY).err, "--out-of-fold");
}

Test(judging, a_chosen_threshold_is_the_best_and_stays_with_the_model) {
    run(0,
        AWK "print \"x,y\"; for (i = 0; i < 300; i++) { x = r(); print x \",\" (r() < x ^ 4 / 2) } "
            "}' > rare.csv");
    const char *train = "percl train rare.csv --hidden none --epochs 20 --folds 3 --json" ADAM;
    const outcome chosen = run(0, "%s --threshold f1 -o model", train);
    const double threshold = number(parse(chosen), "threshold");
    for (int tenths = 1; tenths <= 5; tenths++) {
        cr_assert_geq(
            held_out(chosen, "cross_validation", "f1"),
            held_out(run(0, "%s --threshold 0.%d", train, tenths), "cross_validation", "f1"));
    }
    const json_t *rows =
        json_object_get(parse(run(0, "percl predict model rare.csv --proba --json")), "data");
    size_t moved = 0;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const double p = json_number_value(json_array_get(row, 2));
        cr_assert_eq(*json_string_value(json_array_get(row, 0)) == '1', p >= threshold);
        moved += p >= threshold && p < 0.5;
    }
    cr_assert_gt(moved, 0);
    assert_has(run(2, "percl train rare.csv --threshold f1" QUICKLY).err, "held-out rows");
}

Test(judging, a_sweep_ranks_by_any_measure) {
    const json_t *sweep =
        parse(run(0, "percl sweep moons.csv --hidden 1..6 --epochs 2 --validation "
                     "0.3 --rank-by auc --preset plain --json" ON_HOST));
    cr_assert_str_eq(string(sweep, "ranked_by"), "auc");
    double last = 1;
    for (size_t rank = 0; rank < 6; rank++) {
        const json_t *model = json_array_get(json_object_get(sweep, "models"), rank);
        const double auc = number(json_object_get(model, "validation"), "auc");
        cr_assert_leq(auc, last);
        last = auc;
    }
    assert_has(run(2, "percl sweep moons.csv --rank-by mae" QUICKLY).err, "a number to predict");
}

Test(judging, class_weights_enter_only_the_loss) {
    const json_t *result =
        parse(run(0, "percl train moons.csv --class-weights 1=9 --test moons.csv "
                     "--json" QUICKLY));
    const json_t *test = json_object_get(result, "test");
    cr_assert_gt(fabs(number(result, "loss") - number(test, "loss")), 0.01);
    cr_assert_float_eq(number(result, "log_loss"), number(test, "log_loss"), 1e-9);
    cr_assert_float_eq(number(result, "precision"), number(test, "precision"), 1e-9);
}

Test(judging, explain_ranks_three_planted_columns_above_twenty_of_noise) {
    run(0, AWK "for (c = 0; c < 20; c++) printf \"noise%%d,\", c; print \"amount,kind,day,y\"; "
               "for (i = 0; i < 1000; i++) { for (c = 0; c < 20; c++) printf \"%%.3f,\", r(); "
               "a = r(); k = int(4 * r()); d = 1 + int(28 * r()); "
               "printf \"%%f,k%%d,2024-02-%%02d,%%f\\n\", a, k, d, "
               "3 * a + 1.5 * (k == 1) + d / 14 + r() } }' > all.csv && head -n 701 all.csv > "
               "train.csv && sed 2,701d all.csv > test.csv");
    run(0, "percl train train.csv --hidden 8 --epochs 15 -o model" ON_HOST);
    const json_t *result = parse(run(0, "percl explain model test.csv --json"));
    cr_assert_str_eq(string(result, "measure"), "rmse");
    const json_t *columns = json_object_get(result, "columns");
    cr_assert_eq(json_array_size(columns), 23);
    for (size_t rank = 0; rank < 23; rank++) {
        const json_t *column = json_array_get(columns, rank);
        cr_assert_eq(strncmp(string(column, "name"), "noise", 5) == 0, rank >= 3);
        cr_assert(rank < 3 ? number(column, "importance") > 0.2
                           : fabs(number(column, "importance")) < 0.02);
        cr_assert(number(column, "spread") > 0 && number(column, "spread") < 0.1);
    }
    const char *table = run(0, "percl explain model test.csv --rank-by r2 --sample 50").out;
    assert_has(table, "spread\namount ");
    assert_has(table, "R² gets when a column is shuffled among 50 rows");
    run(2, "percl explain model test.csv --rank-by auc");
    run(2, "percl explain model test.csv --repeats 0");
}

/* The noise is exponential, and its spread grows tenfold with x. */
#define SKEWED(rows)                                                                               \
    AWK "print \"x,y\"; for (i = 0; i < " rows "; i++) { x = r(); "                                \
        "print x \",\" 100 + 20 * x - (1 + 9 * x) * log(r()) } }'"

Test(judging, an_interval_covers_its_share_of_new_rows_and_never_crosses) {
    run(0, SKEWED("8000") " > all.csv && head -n 4001 all.csv > train.csv && sed 2,4001d all.csv > "
                          "new.csv");
    run(0, "percl train train.csv --quantiles 0.1,0.5,0.9 --hidden 8 --epochs 15 -o model" ON_HOST);
    const char *covered =
        run(0, "percl predict model new.csv --keep x,y | awk -F, '"
               "NR == 1 { if ($0 != \"x,y,prediction,0.1,0.5,0.9\") exit 1; next } "
               "$4 > $5 || $5 > $6 || $3 != $5 { exit 1 } "
               "{ n[$1 > 0.5]++; hit[$1 > 0.5] += $2 >= $4 && $2 <= $6 } "
               "END { print hit[0] / n[0], hit[1] / n[1] }'")
            .out;
    char *next = NULL;
    cr_assert_float_eq(strtod(covered, &next), 0.8, 0.04);
    cr_assert_float_eq(strtod(next, NULL), 0.8, 0.04);
    cr_assert_float_eq(number(parse(run(0, "percl eval model new.csv --json")), "coverage"), 0.8,
                       0.03);
}

Test(judging, the_default_recipe_s_interval_covers_its_share) {
    run(0, SKEWED("9000") " > all.csv && head -n 3001 all.csv > train.csv && sed 2,3001d all.csv > "
                          "new.csv");
    const outcome result =
        run(0, "percl train train.csv --quantiles 0.1,0.9 --epochs 12 --test new.csv --json");
    cr_assert_float_eq(held_out(result, "test", "coverage"), 0.8, 0.03);
    cr_assert_eq(number(parse(result), "dropout"), 0);
}

Test(judging, a_loss_for_numbers_reads_counts_as_numbers) {
    run(0, AWK "print \"x,y\"; for (i = 0; i < 90; i++) print r() \",\" i %% 3 }' > counts.csv");
    assert_has(run(0, "percl train counts.csv --epochs 1 --loss squared" ADAM).out, "accuracy");
    assert_has(run(0, "percl train counts.csv --epochs 1 --loss poisson" ADAM).out, "MAE");
    assert_has(run(0, "percl train counts.csv --epochs 1 --quantiles 0.9" ADAM).out, "MAE");
    run(2, "percl train counts.csv --task classification --loss poisson" ADAM);
}

/* With nothing to learn from, each loss predicts its own centre of 1, 1, 1, 2, 45. */
Test(judging, each_loss_finds_its_own_centre) {
    write_file("flat.csv", "x,y\n0,1\n0,1\n0,1\n0,2\n0,45\n");
    const struct {
        const char *loss;
        double centre;
    } cases[] = {{"squared", 10}, {"poisson", 10}, {"tweedie", 10},
                 {"gamma", 10},   {"absolute", 1}, {"huber", 1.5}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const char *out = run(0,
                              "percl train flat.csv --task regression --loss %s --hidden none "
                              "--preset plain --lr 0.1 --schedule cosine --epochs 2000 -o model "
                              ">/dev/null" ON_HOST " && percl predict model flat.csv | tail -n 1",
                              cases[i].loss)
                              .out;
        cr_assert_float_eq(strtod(out, NULL), cases[i].centre, 0.01, "%s: %s", cases[i].loss, out);
    }
}

Test(judging, a_refused_out_of_fold_file_costs_no_model) {
    write_file("model", "precious");
    const outcome result = run(2, "percl train moons.csv --out-of-fold o.csv -o model" QUICKLY);
    cr_assert_str_eq(contents("model"), "precious");
    cr_assert_str_empty(result.out);
    cr_assert_eq(occurrences(result.err, "percl: "), 1, "%s", result.err);
}

Test(judging, rows_of_weight_0_are_not_said_to_lack_a_target) {
    write_file("t.csv", "x,w,y\n0.5,1,a\n1.5,0,a\n2.5,2,b\n3.5,1,b\n");
    run(0, "percl train t.csv --weight-column w -o model" QUICKLY);
    assert_has(run(0, "percl eval model t.csv").err, "3 of the 4 rows have a target and a weight");
}

Test(judging, a_very_long_name_widens_only_its_own_line) {
    run(0, "printf 'n%%0300d,x,y\\n0.5,1.5,a\\n1.5,0.5,b\\n2.5,3.5,a\\n' 0 > t.csv");
    assert_has(run(0, "percl train t.csv -o model" QUICKLY).err, "\n  x  number");
    assert_has(run(0, "percl explain model t.csv").out, "column  importance");
}
