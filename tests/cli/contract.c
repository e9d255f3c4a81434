/* The flags, JSON keys and streams that other programs rely on. */
#include "shell.h"

#include <percl/percl.h>
#include <stdio.h>

SHELL_SUITE(contract);

#define TEXTBOOK " --preset plain --optimizer sgd --lr 2 --l2 5e-5 --batch full"

static void assert_seconds(const json_t *result) {
    const json_t *seconds = json_object_get(result, "seconds");
    cr_assert_gt(number(seconds, "load"), 0);
    cr_assert_geq(number(seconds, "compile"), 0);
    cr_assert_gt(number(seconds, "train"), 0);
}

Test(contract, train_and_eval_on_a_device_match_the_moons_experiment) {
    const outcome trained =
        run(0, "percl train moons.csv --hidden 3 --init \"$MOONS/init-h3.safetensors\"" TEXTBOOK
               " --epochs 100 --test moons.csv -o model --json");
    const json_t *result = parse(trained);
    const json_t *expected =
        json_object_get(json_object_get(parse(run(0, "cat \"$MOONS/expected.json\"")), "3"), "100");
    cr_assert_float_eq(number(result, "loss"), number(expected, "loss"), 1e-5);
    cr_assert_float_eq(number(result, "accuracy"), number(expected, "accuracy"), 1e-9);
    cr_assert_eq(number(result, "rows"), 200);
    cr_assert_eq(number(result, "epochs"), 100);
    cr_assert(*string(result, "device"));
    assert_has("layered fused", string(result, "engine"));
    assert_has("cpu gpu", string(result, "kernels"));
    assert_seconds(result);
    assert_has(trained.err, "200 rows, 2 features; classification");

    const json_t *test = json_object_get(result, "test");
    const json_t *measured = parse(run(0, "percl eval model moons.csv --json"));
    cr_assert_eq(number(measured, "rows"), number(test, "rows"));
    cr_assert_eq(number(measured, "accuracy"), number(test, "accuracy"));
    cr_assert_float_eq(number(measured, "loss"), number(test, "loss"), 1e-6);
}

Test(contract, regression_gives_rmse_in_place_of_accuracy) {
    const json_t *result =
        parse(run(0, "percl train moons.csv --target x2 -o model --json" QUICKLY));
    const json_t *measured = parse(run(0, "percl eval model moons.csv --json" ON_HOST));
    cr_assert_float_eq(number(result, "rmse"), number(measured, "rmse"), 1e-6);
    cr_assert(!json_object_get(result, "accuracy") && !json_object_get(measured, "accuracy"));
    assert_has(run(0, "percl eval model moons.csv" ON_HOST).out, "RMSE");
}

Test(contract, perceptrons_say_whether_they_converged) {
    write_file("rows.csv", "1,1,1\n1,2,1\n0,0,0\n-1,0,0\n");
    const outcome solved = run(0, "percl train rows.csv --preset plain --algorithm perceptron "
                                  "--no-shuffle --lr 1 --json --quiet" ON_HOST);
    cr_assert_eq(number(parse(solved), "updates"), 3);
    cr_assert(json_is_true(json_object_get(parse(solved), "converged")));
    cr_assert_str_empty(solved.err);

    const outcome stuck =
        run(0, "percl train moons.csv --algorithm perceptron --epochs 7 --json" ON_HOST);
    cr_assert(json_is_false(json_object_get(parse(stuck), "converged")));
    assert_has(stuck.err, "did not converge in 7 epochs");
}

Test(contract, a_sweep_is_ranked_and_saves_its_best) {
    const json_t *result =
        parse(run(0, "percl sweep moons.csv --preset plain --hidden 1..3 --hidden "
                     "4,2 --lr 0.1 --lr 1 --epochs 5 -o best --json" ON_HOST));
    const json_t *models = json_object_get(result, "models");
    cr_assert_eq(json_array_size(models), 8);
    cr_assert_str_eq(string(result, "ranked_on"), "training");
    assert_seconds(result);
    size_t deep = 0;
    double rates = 0;
    for (size_t i = 0; i < 8; i++) {
        const json_t *model = json_array_get(models, i);
        cr_assert_eq(number(model, "rank"), (double)i + 1);
        cr_assert_gt(number(model, "accuracy"), 0.5);
        deep += json_array_size(json_object_get(model, "hidden")) == 2;
        rates += number(model, "lr");
    }
    cr_assert_eq(deep, 2);
    cr_assert_float_eq(rates, 4.4, 1e-6);
    cr_assert_float_eq(number(parse(run(0, "percl eval best moons.csv --json" ON_HOST)), "loss"),
                       number(json_array_get(models, 0), "loss"), 1e-6);
}

Test(contract, a_sweep_marks_a_diverged_model_and_names_the_ranking_rows) {
    const char *line =
        "percl sweep moons.csv --target x2 --lr 1e30 --lr 0.01 --validation 0.2" QUICKLY;
    const outcome table = run(0, "%s", line);
    assert_has(table.out, "ranked by loss on the validation rows");
    cr_assert_eq(occurrences(table.out, "diverged"), 1);
    const json_t *last =
        json_array_get(json_object_get(parse(run(0, "%s --json", line)), "models"), 1);
    cr_assert(json_is_true(json_object_get(last, "diverged")));
    cr_assert(json_is_null(json_object_get(last, "loss")));
    cr_assert(json_is_null(json_object_get(last, "rmse")));
}

Test(contract, gradcheck_takes_widths_or_data) {
    const json_t *result = parse(run(0, "percl gradcheck --layers 5,4,3 --batch 7 --json"));
    cr_assert(json_is_true(json_object_get(result, "passed")));
    cr_assert(number(result, "max_error") > 0 && number(result, "max_error") < 1e-5);
    cr_assert_eq(json_array_size(json_object_get(result, "tensors")), 4);
    const outcome table = run(0, "percl gradcheck moons.csv --hidden 3,2 --l2 0.1" ON_HOST);
    assert_has(table.out, "layers.2.bias");
    assert_has(table.out, "Passed");
}

/* One engine is enough here, since the conformance suite builds and checks the other. */
Test(contract, gradcheck_without_a_network_checks_both_families_in_both_precisions) {
    const json_t *result = parse(run(0, "percl gradcheck --device cpu --engine fused --json"));
    cr_assert(json_is_true(json_object_get(result, "passed")));
    cr_assert(number(result, "max_error") > 0 && number(result, "max_error") < 1e-5);
    const json_t *checks = json_object_get(result, "checks");
    size_t rows[2][2] = {{0}};
    for (size_t i = 0; i < json_array_size(checks); i++) {
        const json_t *check = json_array_get(checks, i);
        const bool fused = strstr(string(check, "name"), "fused");
        cr_expect(number(check, "cases") >= (fused ? 9 : 1), "%s", string(check, "name"));
        cr_expect(number(check, "result_error") <= number(check, "result_tolerance"));
        rows[*string(check, "kernels") == 'g'][*string(check, "precision") == 'b']++;
    }
    cr_expect(rows[0][0] == 4 && rows[0][1] >= 1 && rows[1][0] == 2 && rows[1][1] == 1);
}

Test(contract, bench_gives_consistent_speeds_and_a_report) {
    const json_t *result =
        parse(run(0, "percl bench --inputs 5 --classes 3 --hidden 4..8x2 --batch 16 "
                     "--engine layered --profile --report page.html --json"));
    const json_t *networks = json_object_get(result, "networks");
    cr_assert_eq(json_array_size(networks), 2);
    const json_t *speed = json_object_get(json_array_get(networks, 1), "training");
    cr_assert_float_eq(number(speed, "rows_per_second") * number(speed, "step_ms"), 16000, 1);
    cr_assert_float_eq(number(speed, "gflops") / number(result, "peak_gflops"),
                       number(speed, "share_of_peak"), 1e-9);
    assert_has(
        contents("page.html"),
        string(json_array_get(json_object_get(json_array_get(networks, 1), "profile"), 0), "name"));
}

Test(contract, devices_lists_one_default) {
    const json_t *devices = json_object_get(parse(run(0, "percl devices --json")), "devices");
    const outcome table = run(0, "percl devices");
    assert_has(table.out, string(json_array_get(devices, 0), "name"));
    cr_assert_eq(occurrences(table.out, "default\n"), 1);
}

Test(contract, the_general_flags_work_everywhere) {
    const char *const lines[] = {"train moons.csv --epochs 1 --hidden 2 -o model",
                                 "sweep moons.csv --epochs 1 --hidden 1..2",
                                 "predict model moons.csv --proba",
                                 "eval model moons.csv",
                                 "embed model moons.csv",
                                 "export model --to c -o model.h",
                                 "gradcheck --layers 2,2",
                                 "devices"};
    for (size_t i = 0; i < sizeof lines / sizeof lines[0]; i++) {
        const outcome result =
            run(0, "percl %s --kernels auto --engine auto --json --quiet" ON_HOST, lines[i]);
        cr_assert_gt(json_object_size(parse(result)), 0);
        cr_assert_str_empty(result.err, "%s: %s", lines[i], result.err);
        assert_has(run(0, "percl %s --help", lines[i]).out, "Usage: percl");
    }
    assert_has(contents("model.h"), "float");
}

#ifdef PERCL_MANUAL /* a cross build makes none */
Test(contract, the_help_and_the_manuals_have_every_option) {
    const char *help = run(0, "percl sweep --help").out;
    const char *page = run(0, "sed 's/\\\\-/-/g' '" PERCL_MANUAL "'").out;
    const char *manual = contents(PERCL_SOURCE_DIR "/docs/command.md");
    for (size_t i = 0; percl_option_at(i); i++) {
        char flag[64];
        snprintf(flag, sizeof flag, "--%s", percl_option_at(i)->name);
        assert_has(help, flag);
        assert_has(page, flag);
        assert_has(manual, flag);
    }
    cr_assert_eq(occurrences(run(0, "percl predict --help").out, "--lr"), 0);
    assert_has(run(0, "percl --help").out, "gradcheck");
    assert_has(run(0, "percl --version").out, percl_version());
}
#endif

Test(contract, a_log_gets_few_plain_lines) {
    const outcome result = run(0, "percl train moons.csv" QUICKLY " --epochs 500");
    assert_has(result.err, "rows/s");
    cr_assert_lt(occurrences(result.err, "\n"), 30);
    cr_assert(!strpbrk(result.err, "\r\033"));
    assert_has(result.out, "accuracy");
}

Test(contract, hundreds_of_columns_are_described_in_a_few_lines) {
    const outcome result =
        run(0, "awk 'BEGIN { for (r = 0; r < 20; r++) { for (c = 1; c <= 500; c++) "
               "printf \"%%f,\", sin(r * c + c); print r %% 2 } }' | percl train -" QUICKLY);
    assert_has(result.err, "500 columns");
    assert_has(result.err, "target");
    cr_assert_lt(occurrences(result.err, "\n"), 30);
}
