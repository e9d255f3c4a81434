/* The output of predict and embed. */
#include "shell.h"

#include <math.h>
#include <stdlib.h>

SHELL_SUITE(rows);

Test(rows, predictions_agree_with_their_probabilities_and_with_eval) {
    run(0, "percl train moons.csv -o model" QUICKLY);
    const char *csv = run(0, "percl predict model moons.csv --proba" ON_HOST).out;
    cr_assert_eq(strncmp(csv, "prediction,0,1\n", 15), 0);
    const json_t *object = parse(run(0, "percl predict model moons.csv --proba --json" ON_HOST));
    cr_assert_eq(number(object, "rows"), 200);
    char *next = strchr(csv, '\n');
    const char *input = strchr(contents("moons.csv"), '\n');
    double right = 0;
    for (size_t row = 0; row < 200; row++) {
        const double label = strtod(next + 1, &next);
        const double no = strtod(next + 1, &next);
        const double yes = strtod(next + 1, &next);
        cr_assert_float_eq(no + yes, 1, 1e-6);
        cr_assert_eq(label, yes > no);
        const json_t *listed = json_array_get(json_object_get(object, "data"), row);
        cr_assert_eq(json_number_value(json_array_get(listed, 2)), yes);
        input = strchr(input + 1, '\n');
        right += input[-1] - '0' == label;
    }
    cr_assert_str_eq(next, "\n");
    cr_assert_float_eq(
        number(parse(run(0, "percl eval model moons.csv --json" ON_HOST)), "accuracy"), right / 200,
        1e-9);
}

Test(rows, no_two_columns_share_a_name) {
    write_file("t.csv", "x,y\n1,prediction\n2,other\n3,prediction\n");
    run(0, "percl train t.csv -o model" QUICKLY);
    assert_has(run(0, "percl predict model t.csv --proba" ON_HOST).out,
               "prediction,other,prediction (2)\n");
}

Test(rows, every_input_row_gets_one_output_row) {
    run(0, "percl train moons.csv -o model" QUICKLY " --scale standard");
    write_file("new.csv", "x2,x1\n0.5,0.1\n,0.3\nNA,?\n1,2");
    cr_assert_eq(occurrences(run(0, "percl predict model new.csv" ON_HOST).out, "\n"), 1 + 4);
    cr_assert_eq(occurrences(run(0, "percl embed model - < new.csv" ON_HOST).out, "\n"), 1 + 4);
}

Test(rows, a_stream_of_several_chunks_keeps_its_order) {
    run(0, "percl train moons.csv -o model" QUICKLY);
    run(0, "repeat() { awk 'NR == 1 { print; next } { row[NR] = $0 } END { for (i = 0; i < 350; "
           "i++) for (r = 2; r <= NR; r++) print row[r] }'; }; "
           "percl predict model moons.csv --proba" ON_HOST " | repeat > expected && "
           "repeat < moons.csv | percl predict model - --proba" ON_HOST " | cmp - expected");
    cr_assert_eq(occurrences(contents("expected"), "\n"), 1 + 70000);
}

Test(rows, labels_stay_text_in_a_spreadsheet_and_numbers_stay_numbers) {
    write_file("odd.csv", "x,label\n0.5,=1+1\n1.5,@cmd\n2.5,-1\n3.5,1.5\n4.5,-x\n5.5,\"a,\"\"b\"\n"
                          "6.5,+\n7.5,<=50K\n");
    run(0, "percl train odd.csv -o model" QUICKLY);
    assert_has(run(0, "percl predict model odd.csv --proba" ON_HOST).out,
               "prediction,+,-1,'-x,1.5,<=50K,'=1+1,'@cmd,\"a,\"\"b\"\n");
    const json_t *object = parse(run(0, "percl predict model odd.csv --proba --json" ON_HOST));
    cr_assert_str_eq(json_string_value(json_array_get(json_object_get(object, "columns"), 6)),
                     "=1+1");

    write_file("signs.csv", "x,+1,+x\n0.5,0,1\n1.5,1,1\n2.5,1,0\n");
    run(0, "percl train signs.csv --header yes --target 2 --target 3 --task multilabel -o "
           "model" QUICKLY);
    assert_has(run(0, "percl predict model signs.csv --header yes --proba" ON_HOST).out,
               "prediction_+1,prediction_+x,+1,'+x\n");

    write_file("two.csv", "x,label\n-2.5,=A1\n-1.5,=A1\n1.5,-1\n2.5,-1\n");
    run(0, "percl train two.csv --task classification -o model" QUICKLY " --lr 1 --epochs 50");
    cr_assert_str_eq(run(0, "percl predict model two.csv" ON_HOST).out,
                     "prediction\n'=A1\n'=A1\n-1\n-1\n");
}

Test(rows, several_targets_get_a_column_each) {
    run(0, "percl train moons.csv --target x1 --target x2 -o model" QUICKLY);
    assert_has(run(0, "percl predict model moons.csv" ON_HOST).out,
               "prediction_x1,prediction_x2\n");
    assert_has(run(2, "percl predict model moons.csv --proba" ON_HOST).err, "no probabilities");
}

Test(rows, embed_takes_the_last_hidden_layer_unless_told) {
    run(0, "percl train moons.csv --preset plain --hidden 3,2 --epochs 1 -o model" ON_HOST);
    const char *last = run(0, "percl embed model moons.csv" ON_HOST).out;
    assert_has(last, "unit_1,unit_2\n");
    cr_assert_eq(occurrences(last, ","), 201);
    cr_assert_lt(fabs(strtod(strchr(last, '\n'), NULL)), 1);
    cr_assert_eq(occurrences(run(0, "percl embed model moons.csv --layer 1" ON_HOST).out, ","),
                 402);
    assert_has(run(2, "percl embed model moons.csv --layer 3" ON_HOST).err, "2 hidden layers");
    run(2, "percl embed model moons.csv --layer 1x" ON_HOST);
}

Test(rows, only_eval_reads_the_target) {
    write_file("line.csv", "x,y\n1,2.5\n2,5\n3,7.5\n4,10\n5,12.5\n");
    write_file("new.csv", "x,y\n1,tbd\n");
    write_file("some.csv", "x,y\n1,2.5\n2,\n");
    const json_t *trained = parse(run(0, "percl train line.csv --hidden none -o m --json" ON_HOST));
    cr_expect_gt(number(trained, "r2"), 0.99);
    cr_expect_eq(occurrences(run(0, "percl predict m new.csv" ON_HOST).out, "\n"), 2);
    assert_has(run(1, "percl eval m new.csv" ON_HOST).err, "\"tbd\" is not a number");
    assert_has(run(0, "percl eval m some.csv" ON_HOST).err, "1 of the 2 rows");
    cr_expect_str_empty(run(0, "printf 'name,x\\nAnn,1\\n' | percl predict m -" ON_HOST).err);
    assert_has(run(2, "percl predict m new.csv --numeric x").err, "does not apply");
}

Test(rows, kept_columns_come_first_and_are_as_written) {
    run(0, "percl train moons.csv -o model" QUICKLY);
    write_file("new.csv",
               "x1,id,x2,note\n0.50,007,1e0,\"a, \"\"b\"\"\"\n1,12345678901234567890,NA,\n"
               "2,-5,3,=1+1\n");
    const outcome kept =
        run(0, "percl predict model new.csv --keep id,x1 --keep note --keep id" ON_HOST
               " | sed 's/,[^,]*$//'");
    cr_assert_str_eq(kept.out, "id,x1,note\n007,0.50,\"a, \"\"b\"\"\"\n12345678901234567890,1,\n"
                               "-5,2,'=1+1\n");
    assert_has(kept.err, "cells of \"note\" that a spreadsheet would run");
    assert_has(run(0, "percl predict model new.csv --keep note --json" ON_HOST).out, "[\"=1+1\",");
    assert_has(run(0, "percl embed model new.csv --keep x2" ON_HOST).out, "\nNA,");
    assert_has(run(2, "percl predict model new.csv --keep name" ON_HOST).err,
               "--keep \"name\" names no column");
}

Test(rows, kept_cells_stay_with_their_rows_across_chunks) {
    run(0, "percl train moons.csv -o model" QUICKLY);
    run(0, "(echo id; seq 70000) > ids && sed '1s/$/,x1,x2/; 2,$s/$/,0.5,0.5/' ids | "
           "percl predict model - --keep id" ON_HOST " | cut -d, -f1 | cmp - ids");
}
