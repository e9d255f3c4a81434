/* ARFF files. */
#include "base/random.h"
#include "files.h"

#define HEADER                                                                                     \
    "@relation trial\n@attribute size numeric\n@attribute hue {red,blue}\n"                        \
    "@attribute y {no,yes}\n@data\n"

Test(arff, every_way_of_writing_gives_the_same_data) {
    static const char *const files[] = {
        HEADER "1.5,red,no\n0,blue,yes\n?,red,yes\n",
        HEADER "1.5\tred\tno\n\n% a comment\n0, 'blue', \"yes\" % another\n? red yes,{1}",
        "@relation r\n@attribute size real[0,9]\n@attribute hue {red, % warm\n\n blue\n}\n"
        "@attribute y {no\n,yes}\n@inputs size, hue\n@outputs y\n@data\n"
        "1.5,red,no\n0,blue,yes\n?,red,yes\n",
        HEADER "{0 1.5}\n{1 blue, 2 yes}\n{0 ?,2 'yes'}, {1}\n",
        "\xEF\xBB\xBF% It's made up.\r\n\r\n  @RELATION 'a trial'\r\n@Attribute 'size' REAL\r\n"
        "@ATTRIBUTE\thue{ red , blue }\r\n@attribute \"y\" {'no','yes'} % last\r\n@DATA\r\n"
        "1.5,red,no\r\n0,blue,yes\r\n?,red,yes\r\n",
    };
    for (size_t i = 0; i < 2 * sizeof files / sizeof *files; i++) {
        percl_data *data = read_text(files[i / 2], i % 2 ? "format=arff" : "");
        EXPECT_FEATURES(data, 1.5F, 1, 0, 0, NAN, 1);
        EXPECT_TARGETS(data, 0, 1, 1);
        cr_assert_str_eq(percl_data_column(data, 1)->name, "hue");
        percl_data_free(data);
    }
}

Test(arff, quotes_and_escapes_are_undone) {
    percl_data *data =
        read_text("@relation r\n@attribute 'a, \\'b\\' {c}' integer\n"
                  "@attribute y {'?', '5%\\t\\\\', \"it's\"}\n@data\n1,'?'\n2,'5%\\t\\\\'\n"
                  "3,'it\\'s'\n4,?\n",
                  "");
    cr_assert_str_eq(percl_data_column(data, 0)->name, "a, 'b' {c}");
    EXPECT_TARGETS(data, 1, 0, 2);
    cr_assert_str_eq(percl_data_class(data, 0), "5%\t\\");
    cr_assert_str_eq(percl_data_class(data, 1), "?");
    cr_assert_str_eq(percl_data_class(data, 2), "it's");
    percl_data_free(data);
}

Test(arff, nominal_values_are_categories_whatever_they_spell) {
    static const char text[] = "@relation r\n@attribute code {30,10,NA}\n"
                               "@attribute y {0.5,2.5,10}\n@data\n30,10\n10,2.5\nNA,0.5\n?,10\n";
    percl_data *data = read_text(text, "");
    cr_assert_eq(percl_data_about(data)->task, PERCL_TASK_CLASSIFICATION);
    EXPECT_TARGETS(data, 2, 1, 0, 2);
    percl_encoder *encoder = fit(data, PERCL_SCALE_NONE, 0);
    percl_data_free(data);
    data = read_for(encoder, text, "");
    expect_inputs(encoder, data, LIST(0, 1, 0, 0, 1, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1));
    percl_data_free(data);
    data = read_for(encoder, "code\n10\n", "");
    expect_inputs(encoder, data, LIST(1, 0, 0, 0));
    percl_data_free(data);
    percl_encoder_free(encoder);
    data = read_text(text, "task=regression");
    EXPECT_TARGETS(data, 10, 2.5F, 0.5F, 10);
    percl_data_free(data);
}

Test(arff, a_numeric_target_holds_amounts) {
    static const char text[] = "@relation r\n@attribute a real\n@attribute y integer\n@data\n"
                               "1,1\n2,2\n3,3\n4,1\n5,2\n6,3\n";
    percl_data *data = read_text(text, "");
    cr_assert_eq(percl_data_about(data)->task, PERCL_TASK_REGRESSION);
    EXPECT_TARGETS(data, 1, 2, 3, 1, 2, 3);
    percl_data_free(data);
    data = read_text(text, "task=classification");
    EXPECT_TARGETS(data, 0, 1, 2, 0, 1, 2);
    percl_data_free(data);
}

Test(arff, a_long_comment_may_come_first) {
    static char text[1 << 19];
    char *end = text;
    while (end < text + sizeof text - 256) {
        end = stpcpy(end, "% One of many lines about the data.\n");
    }
    stpcpy(end, HEADER "1.5,red,no\n0,blue,yes\n");
    percl_data *data = read_text(text, "");
    EXPECT_FEATURES(data, 1.5F, 1, 0, 0);
    percl_data_free(data);
}

Test(arff, dates_follow_their_pattern) {
    static const char *const cases[][3] = {
        {"", "2024-02-03T21:30:00", "2024-03-02T09:05:00"},
        {"'dd/MM/yyyy HH:mm'", "03/02/2024 21:30", "02/03/2024 09:05"},
        {"'M/d/yy h:m a'", "2/3/24 9:30 PM", "3/2/24 9:5 AM"},
        {"yyyyMMddHHmm", "202402032130", "202403020905"},
        {"\"EEE, d MMM yyyy 'at' HH:mm:ss.SSSZ\"", "Sat, 3 Feb 2024 at 21:30:00.000+0000",
         "Sat, 2 Mar 2024 at 10:05:00.000+0100"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char text[512];
        snprintf(text, sizeof text,
                 "@relation r\n@attribute t date %s\n@attribute y {p,q}\n@data\n'%s',p\n'%s',q\n",
                 cases[i][0], cases[i][1], cases[i][2]);
        percl_data *data = read_text(text, "");
        const char *details = percl_data_column(data, 0)->details;
        cr_expect(strstr(details, "2024-02-03 21:30") && strstr(details, "2024-03-02 09:05"),
                  "case %zu: %s", i, details);
        percl_data_free(data);
    }
}

Test(arff, random_rows_survive_dense_and_sparse) {
    enum { ROWS = 30, COLUMNS = 4 };
    float values[ROWS * COLUMNS];
    char text[8192], *end = stpcpy(text, "@relation r\n");
    for (int i = 0; i < COLUMNS; i++) {
        end += sprintf(end, "@attribute x%d numeric\n", i);
    }
    end = stpcpy(end, "@attribute y {p,q}\n@data\n");
    for (uint32_t i = 0; i < ROWS * COLUMNS; i++) {
        const bool sparse = i / COLUMNS % 2;
        values[i] = percl_random_bits(7, i) % 3 ? (float)percl_random_normal(8, i) : 0;
        end = stpcpy(end, sparse && i % COLUMNS == 0 ? "{" : "");
        if (!sparse || values[i] != 0) {
            end += sparse ? sprintf(end, "%u ", i % COLUMNS) : 0;
            end += sprintf(end, "%.9g,", (double)values[i]);
        }
        end = stpcpy(end, i % COLUMNS < COLUMNS - 1 ? "" : sparse ? "4 q}\n" : "p\n");
    }
    percl_data *data = read_text(text, "");
    cr_assert_eq(percl_data_about(data)->rows, ROWS);
    cr_assert_arr_eq(percl_data_features(data), values, sizeof values);
    percl_data_free(data);
}

Test(arff, what_is_broken_names_its_line) {
    static const char *const cases[][2] = {
        {HEADER "1,red,no\n2,red", ":7: the row has 2 values, but there are 3"},
        {HEADER "1,red,no,4\n", ":6: the row has 4 values"},
        {HEADER "1,,red,no\n", ":6: a value is empty"},
        {HEADER "1,red,ye", ":6: column \"y\": \"ye\" is not among"},
        {HEADER "'1,5',red,no\n", ":6: column \"size\": \"1,5\" is not a number"},
        {HEADER "1,'red,no\n", ":6: a quote is not closed"},
        {HEADER "{0 1, 1 red", ":6: a sparse row is"},
        {HEADER "{1 red, 0 1}\n", ":6: a sparse row is"},
        {HEADER "{3 1}\n", ":6: a sparse row is"},
        {HEADER "{0 1} {0 2}\n", ":6: more follows"},
        {HEADER "1,red,no,{5}\n", ":6: the row has a weight"},
        {HEADER "1,red,no\n" HEADER, ":7: column \"size\": \"@relation\""},
        {"@relation r\n@attribute a numeric\n", ":2: an ARFF header is"},
        {"@relation r\n@attribute a real\n@data 1\n", ":3: an ARFF header is"},
        {"@relation r\n@attribute a {p,q\n", ":2: the list of values is not closed"},
        {"@relation r\n@attribute a {p,q\n@attribute y {p}\n", ":2: the list of values"},
        {"@relation r\n@attribute a real\n@attribute y real\n@outputs a\n", ":4: only the last"},
        {"@relation r\n@attribute bag relational\n", ":2: the attribute's type"},
        {"@relation r\n@attribute s string\n@attribute y real\n@data\n{1 2}\n",
         ":5: column \"s\": the sparse row omits"},
        {"@relation r\n@attribute t date yyyy-MM-dd\n@attribute y real\n@data\n2023-02-30,1\n",
         ":5: column \"t\": \"2023-02-30\" is not a date"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        refuse_text(cases[i][0], "", cases[i][1]);
    }
}
