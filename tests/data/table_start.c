/* Where a table starts, and which line names its columns. */
#include "files.h"

#define COMMAS "1.5,20,0\n2.5,10,1\n3.5,40,0\n4.5,30,1\n5.5,60,0\n6.5,50,1\n7.5,80,0\n8.5,70,1\n"
#define SPACES                                                                                     \
    "1.5         20       0\n2.5         10       1\n3.5         40       0\n"                     \
    "4.5         30       1\n5.5         60       0\n6.5         50       1\n"                     \
    "7.5         80       0\n8.5         70       1\n"
#define UNNAMED "column 1|column 2|column 3"

Test(table_start, the_right_line_names_the_columns) {
    static const char *const cases[][3] = {
        {"# Gauge readings\n#\n# Values below zero are missing\n#\n" SPACES, "", UNNAMED},
        {"# Gauge readings\n" SPACES, "", UNNAMED},
        {"# Readings of gauges\n" SPACES, "", UNNAMED},
        {"% Gauge readings\n" SPACES, "", UNNAMED},
        {"# Made by Jo, in May, by hand\n" COMMAS, "", UNNAMED},
        {"#site,Leeds,UK\na,b,y\n" COMMAS, "", "a|b|y"},
        {"# A trial\n# a,b,y\n" COMMAS, "", "a|b|y"},
        {"# a b y\n" SPACES, "", "a|b|y"},
        {"# a          b       y\n" SPACES, "", "a|b|y"},
        {"#a           b       y\n#mm       degC       -\n" SPACES, "", "#a|b|y"},
        {"#a,b,y\nmm,kg,-\n" COMMAS, "", "#a|b|y"},
        {"Gauge near Leeds\n  a          b       y\n          degC\n" SPACES, "", "a|b|y"},
        {"           max     any\n  a       heat    rain\n" SPACES, "", "a|heat|rain"},
        {"  a   Max heat    Rain\n" SPACES, "", "a|Max heat|Rain"},
        {"          heat    rain\n" SPACES, "", "column 1|heat|rain"},
        {"size,heat,\n,max,rain\n" COMMAS, "", "size|heat|rain"},
        {"size,heat,heat\nsize,max,min\n" COMMAS, "target=min", "size|max|min"},
        {"size,sales,sales\n1990,2020,2021\n" COMMAS, "", "1990|2020|2021"},
        {"// by the logger, do not edit, ever\na,b,y\n" COMMAS, "", "a|b|y"},
        {"Monthly rainfall, Oxford, England\na,b,y\n" COMMAS, "", "a|b|y"},
        {"Table 1,Rain by the month,\na,b,y\n" COMMAS, "", "a|b|y"},
        {"Rainfall in Oxford\na b y\n" SPACES, "", "a|b|y"},
        {"Depth mass y\nmm ounces count\n" SPACES, "", "Depth|mass|y"},
        {"# a,b,y\n#\n\n" COMMAS, "", "a|b|y"},
        {",A,B\n,b,y\na,,\n" COMMAS, "", "column 1|A|B"},
        {"a\tb\ty\n5n\t14n\t1s\n1.5\t20\t0\n2.5\t10\t1\n3.5\t40\t0\n4.5\t30\t1\n5.5\t60\t0\n6."
         "5\t50\t1\n7.5\t80\t0\n8.5\t70\t1\n",
         "", "a|b|y"},
        {"a,b,y\nN,F,-\n" COMMAS, "", "a|b|y"},
        {"a, b, y\nlpm,knots,code\n" COMMAS, "", "a|b|y"},
        {"Rate,50,Hz\nBy,Jo,\n\na,b,y\n" COMMAS, "", "a|b|y"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        percl_data *data = read_text(cases[i][0], cases[i][1]);
        EXPECT_FEATURES(data, 1.5F, 20, 2.5F, 10, 3.5F, 40, 4.5F, 30, 5.5F, 60, 6.5F, 50, 7.5F, 80,
                        8.5F, 70);
        char names[128];
        snprintf(names, sizeof names, "%s|%s|%s", percl_data_column(data, 0)->name,
                 percl_data_column(data, 1)->name, percl_data_column(data, 2)->name);
        cr_expect_str_eq(names, cases[i][2], "case %zu: %s", i, names);
        percl_encoder *encoder = fit(data, PERCL_SCALE_NONE, 0);
        percl_data *later = read_for(encoder, cases[i][0], "");
        expect_inputs(encoder, later, percl_data_features(data), 16);
        percl_data_free(later);
        percl_data_free(data);
        percl_encoder_free(encoder);
    }
}

Test(table_start, what_could_be_meant_in_two_ways_is_refused) {
    refuse_text("a max heat rain\n" SPACES, "", ":1: the header has 4 cells, but the rows have 3");
    refuse_text("heat rain\n" SPACES, "", ":1: the header has 2 cells");
    refuse_text("p,q\n1,2\n1,2\n1,2\n1,2\n1,2\n1,2\n1,2\n1,2\n1,2\n\na,b,y\n" COMMAS COMMAS, "",
                ":12: a table starts here, but 9 lines above it");
}
