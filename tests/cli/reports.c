#include "shell.h"

#include <math.h>
#include <stdlib.h>

SHELL_SUITE(reports);

/* Reads page.html, and checks what holds for every report. */
static const char *read_page(void) {
    const char *page = contents("page.html");
    assert_has(page, "</html>");
    const char *const banned[] = {"<script", "<img", "http", "nan", "inf ", "inf\""};
    for (size_t i = 0; i < sizeof banned / sizeof banned[0]; i++) {
        cr_assert_eq(occurrences(page, banned[i]), 0, "the page has %s", banned[i]);
    }
    cr_assert_eq(occurrences(page, "<svg"), occurrences(page, "</svg>"));
    cr_assert_eq(occurrences(page, "<section"), occurrences(page, "</section>"));
    cr_assert_lt(strlen(page), 500000);
    return page;
}

Test(reports, a_file_name_need_not_be_utf8) {
    run(0, "cp moons.csv caf\xE9-é.csv && percl train caf\xE9-é.csv --report page.html" QUICKLY);
    assert_has(read_page(), "caf\xEF\xBF\xBD-é.csv</h1>");
}

Test(reports, a_sweep_has_every_figure) {
    run(0, "percl sweep moons.csv --preset plain --hidden 1..4 --epochs 5 --validation 0.2 "
           "--report page.html" ON_HOST);
    const char *page = read_page();
    const char *const titles[] = {"Decision boundaries",
                                  "Accuracy against hidden size",
                                  "Training loss",
                                  "Validation loss",
                                  "Confusion matrix",
                                  "Ranking",
                                  "Held-out measures",
                                  "constant guess",
                                  "ROC curve",
                                  "Precision and recall",
                                  "Calibration",
                                  "Importance of the columns",
                                  "The columns as understood"};
    for (size_t i = 0; i < sizeof titles / sizeof titles[0]; i++) {
        assert_has(page, titles[i]);
    }
    cr_assert_eq(occurrences(page, "<figure>"), 4);
    cr_assert_eq(occurrences(page, "…"), 0, "a label of the page's own is cut");
}

/* Reads the numbers of the path that follows `marker`. */
static size_t read_path(const char *page, const char *marker, double *numbers, size_t most) {
    assert_has(page, marker);
    const char *next = strstr(strstr(page, marker), "d=\"M") + 4;
    size_t count = 0;
    for (char *end = NULL; count < most; next = end) {
        numbers[count] = strtod(next, &end);
        if (end == next) {
            break;
        }
        count++;
    }
    return count;
}

static double area_of(const double *xy, size_t count) {
    double twice = 0;
    for (size_t i = 0; i < count; i += 2) {
        twice += xy[i] * xy[(i + 3) % count] - xy[(i + 2) % count] * xy[i + 1];
    }
    return fabs(twice) / 2;
}

Test(reports, the_boundary_and_the_confusion_matrix_are_the_model_s) {
    /* By symmetry the boundary is x = 2. With their margins, the axes run from -0.44 to 11.44. */
    write_file("line.csv", "x,y,side\n0.5,0.5,left\n0.5,1.5,left\n3.5,0.5,right\n3.5,1.5,right\n"
                           "0,0.5,left\n11,1.5,right\n");
    write_file("test.csv",
               "x,y,side\n0,1,left\n0,1,left\n0,1,left\n9,1,left\n9,1,right\n9,1,right\n");
    run(0, "percl train line.csv --preset plain --hidden none --epochs 3000 --lr 0.2 --batch full "
           "--test test.csv --report page.html" ON_HOST);
    const char *page = read_page();
    double xy[400];
    const double left = area_of(xy, read_path(page, "region\" fill=\"#0072b2", xy, 400));
    const double right = area_of(xy, read_path(page, "region\" fill=\"#e69f00", xy, 400));
    cr_assert_float_eq(left / (left + right), 2.44 / 11.88, 0.015);
    cr_assert_float_eq(left + right, 434 * 356, 100, "the regions do not fill the frame");
    assert_has(run(0, "sed 's/ style=\"[^\"]*\"//g' page.html").out,
               "<th>left</th><td>3</td><td>1</td></tr>\n<tr><th>right</th><td></td><td>2</td>");
}

Test(reports, names_stay_text) {
    const char *name = "'<img src=x>.csv'";
    write_file("<img src=x>.csv",
               "<script>a</script>,\"\"\"><img src=y>\",</svg><script>\n0.5,1.5,<img src=z>\n"
               "1.5,0.5,&amp;\n2.5,3.5,<img src=z>\n3.5,2.5,\033[2J\n");
    const outcome result = run(0, "percl train %s --report page.html" QUICKLY, name);
    assert_has(read_page(), "&#60;script&#62;a&#60;/script&#62;");
    assert_has(read_page(), "&#38;amp;");
    assert_has(read_page(), "&#34;&#62;&#60;img src=y&#62;");
    cr_assert_null(strchr(result.err, '\033'));
    run(0, "percl train %s --target 1 --task regression --report page.html" QUICKLY, name);
    assert_has(read_page(), "Predicted against actual: &#60;script&#62;");
}

Test(reports, a_thousand_models_stay_small) {
    run(0, "percl sweep moons.csv --preset plain --hidden 1..10 $(seq -f '--seed %%g' 100) "
           "--epochs 1 --batch full --report page.html" ON_HOST);
    assert_has(read_page(), "the best 24 of 1000 models");
}

Test(reports, a_reader_that_leaves_early_costs_no_file) {
    run(0, "percl train moons.csv -o model --report page.html" QUICKLY " | true");
    read_page();
    cr_assert_not_null(contents("model"));
}

Test(reports, many_rows_and_classes_stay_small) {
    run(0, "awk 'BEGIN { for (r = 0; r < 30000; r++) print sin(r) \",\" sin(r * 1.7) \",c\" r %% "
           "60 }' "
           "> many.csv && percl train many.csv --report page.html" QUICKLY " --epochs 1");
    assert_has(read_page(), "all others");
    run(0, "percl train many.csv --target 1 --report page.html" QUICKLY " --epochs 1");
    cr_assert_eq(occurrences(read_page(), "<circle"), 2 * 1500);
}

Test(reports, degenerate_runs_give_a_page) {
    const char *const flags[] = {"--epochs 0", "--epochs 1", "--algorithm pocket --epochs 3",
                                 "--epochs 2 --ensemble 2 --folds 2"};
    for (size_t i = 0; i < sizeof flags / sizeof flags[0]; i++) {
        run(0, "percl train moons.csv --preset plain --report page.html %s" ON_HOST, flags[i]);
        assert_has(read_page(), "Decision boundary");
    }
    write_file("labels.csv", "x,a,b\n0.5,0,1\n1.5,1,1\n2.5,1,0\n3.5,0,0\n");
    run(0, "percl train labels.csv --target a --target b --task multilabel --report "
           "page.html" QUICKLY);
    assert_has(read_page(), "Confusion by label");
}

/* The network memorises its 100 rows of noise, which the page must not take for skill. */
Test(reports, figures_come_from_held_out_rows_and_every_notice_is_there) {
    run(0,
        "awk 'BEGIN { print \"id,a,b,c,d,y\"; for (r = 1; r <= 100; r++) print r \",\" sin(r * r) "
        "\",\" sin(2 * r * r) \",\" sin(5 * r * r + r) \",\" sin(r ^ 4) \",\" (sin(r ^ 3) > 0) }' "
        "> noise.csv");
    const json_t *result =
        parse(run(0, "percl train noise.csv --preset plain --hidden 24 --optimizer "
                     "adam --lr 0.03 --epochs 400 --folds 2 --report page.html "
                     "--quiet --json" ON_HOST));
    cr_assert_gt(number(result, "accuracy"), 0.85);
    const char *right =
        run(0, "sed -n 's/^<tr><th>[01]<.*#0072b2..\">\\([0-9]*\\)<.*/\\1/p' page.html "
               "| awk '{ sum += $1 } END { print sum }'")
            .out;
    cr_assert_float_eq(strtod(right, NULL) / 100,
                       number(json_object_get(result, "cross_validation"), "accuracy"), 1e-9);
    assert_has(read_page(), "left out &#34;id&#34;");
    assert_has(read_page(), "no better than a constant guess");
    run(0, "percl train noise.csv --target a --report page.html" QUICKLY);
    assert_has(read_page(), "No rows were held out");
    assert_has(read_page(), "Residuals: a");
}

Test(reports, long_names_keep_both_ends) {
    write_file("t.csv",
               "x,y\n0.5,Satisfied with the service: a little\n"
               "1.5,Satisfied with the service: very\n2.5,一二三四五六七八九十百千万億兆\n");
    run(0, "percl train t.csv --report page.html" QUICKLY);
    assert_has(read_page(), "<th>Satisfied with t…a little</th>");
    assert_has(read_page(), "<th>Satisfied with t…ce: very</th>");
    assert_has(read_page(), "<th>一二三四五六七八…千万億兆</th>");
}

Test(reports, names_without_spaces_may_wrap) {
    write_file("labels.csv", "x,a,b\n0.5,0,1\n1.5,1,1\n2.5,1,0\n3.5,0,0\n");
    run(0, "percl train labels.csv --target a,b --task multilabel --report page.html" QUICKLY);
    assert_has(read_page(), ".legend,.wrap td,.wrap th{overflow-wrap:anywhere}");
    assert_has(read_page(), "wrap labels\"><h2>Confusion by label");
}

Test(reports, ticks_stay_short_and_distinct) {
    const struct {
        const char *target, *label, *tick;
    } cases[] = {{"1700000000.5 + 300 * sin(r)", ">actual - 1700000000<", ">-200<"},
                 {"-122.3 + 0.02 * sin(r)", ">actual + 122.3<", ">0.01<"},
                 {"3e-6 * sin(r)", ">actual (unit 1e-06)<", ">-2<"},
                 {"3e5 * sin(r)", ">actual<", ">200k<"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        run(0,
            "awk 'BEGIN { for (r = 0; r < 50; r++) printf \"%%f,%%.12g\\n\", sin(r), %s }' > t.csv "
            "&& percl train t.csv --report page.html --hidden 3 --epochs 50" ON_HOST,
            cases[i].target);
        assert_has(read_page(), cases[i].label);
        assert_has(read_page(), cases[i].tick);
    }
}

Test(reports, the_curve_of_accuracy_says_that_it_ignores_the_threshold) {
    run(0, "percl train moons.csv --validation 0.2 --threshold 0.1 --report page.html" QUICKLY);
    assert_has(read_page(), ">accuracy at a threshold of 0.5, %<");
}
