/* Lines that are not data. */
#include "files.h"

#define HEADER "shop,staff,sales\n"
#define FIRST "A,2,20.5\nB,3,30\nA,4,40\nB,5,50\n"
#define SECOND "A,6,60\nB,7,70\nA,8,80\nB,9,90\n"
#define DOLLARS "A,2,$20.5\nB,3,$30\nA,4,$40\nB,5,$50\nA,6,$60\nB,7,$70\nA,8,$80\nB,9,$90\n"

Test(asides, each_kind_is_left_out_with_a_notice) {
    static const char *const cases[][2] = {
        {HEADER FIRST HEADER SECOND, "line 6: it looks like a repeated header"},
        {HEADER FIRST "\xEF\xBB\xBF\"Shop\",\"Staff\",\"Sales\"\n" SECOND, "repeated header"},
        {"Sales\n" HEADER FIRST "Page 1 of 2\n\nSales\n" HEADER SECOND, "repeated header"},
        {HEADER ",people,EUR\n" FIRST HEADER ",people,EUR\n" SECOND,
         "line 8: it looks like a row of units"},
        {HEADER "name,count,kEUR\n" FIRST SECOND, "units"},
        {HEADER ",,[EUR]\n" FIRST SECOND, "units"},
        {HEADER "-,1,EUR/h\n" FIRST SECOND, "units"},
        {HEADER FIRST SECOND "Total,44,440.5\n", "line 10: it looks like a row of totals"},
        {HEADER FIRST SECOND ",,\nGrand Total,,\"$440.50\"\nAverage,5.5,55\n", "line 12"},
        {HEADER FIRST SECOND ",44,440.5\n", "totals"},
        {HEADER FIRST SECOND ",,440.5\n", "totals"},
        {HEADER FIRST SECOND "Yhteensä,44,440.5\n", "totals"},
        {HEADER FIRST "East Total,14,140.5\n" SECOND "West Total,30,300\nTOTAL:,44,440.5\n",
         "line 6"},
        {HEADER FIRST SECOND "---\nSource: made up\nFigures are provisional.\n", "a note below"},
        {HEADER FIRST SECOND ",,\nSource: made up,,\n1) Without the new shops,,\n", "line 12"},
        {HEADER FIRST SECOND "Source: sales, May, 2024, draft\n(8 rows)\n", "line 11"},
        {HEADER FIRST SECOND "Sum,44,440.5\n\n8 rows selected.\n", "totals"},
        {HEADER ",-,-\n" FIRST SECOND, "units"},
        {HEADER ",,ppm\n" FIRST SECOND, "units"},
        {HEADER "Total,44,440.5\n" FIRST SECOND, "line 2: it looks like a row of totals"},
        {HEADER FIRST SECOND "Avg,5.5,55\nMax,9,90\nStd. Dev.,2,24\n", "line 12"},
        {HEADER FIRST SECOND ",,\nNotes,,\nSales are in euros,,\n", "line 11"},
        {HEADER DOLLARS ",,$440.50\n", "totals"},
        {HEADER DOLLARS "East Total,,$440.50\n", "totals"},
        {HEADER "Total,,$440.50\n" DOLLARS, "totals"},
        {HEADER FIRST "# checked\n" SECOND, "a comment"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        percl_data *data = read_text(cases[i][0], "");
        EXPECT_FEATURES(data, 0, 2, 1, 3, 0, 4, 1, 5, 0, 6, 1, 7, 0, 8, 1, 9);
        cr_assert_str_eq(percl_data_column(data, 0)->details, "2 categories", "case %zu", i);
        expect_notice(data, cases[i][1]);
        expect_notice(data, "--keep-lines");
        percl_encoder *encoder = fit(data, PERCL_SCALE_NONE, 0);
        percl_data_free(data);
        data = read_for(encoder, cases[i][0], "");
        cr_assert_eq(percl_data_about(data)->rows, 8, "case %zu", i);
        percl_data_free(data);
        percl_encoder_free(encoder);
    }
}

Test(asides, what_may_be_data_stays) {
    static const char *const cases[][2] = {
        {HEADER FIRST SECOND "Total,44,440.5\n", "keep-lines=true"},
        {HEADER FIRST "Total,1,10\n" SECOND, ""},
        {HEADER "Total,1,1\nB,3,30\nA,4,40\nB,5,50\n" SECOND "Total,4,10.5\n", ""},
        {HEADER FIRST SECOND "Total Recall,3,35\n", ""},
        {HEADER "Total,5,45\n" FIRST SECOND, ""},
        {HEADER FIRST SECOND "C,44,3\n", ""},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        percl_data *data = read_text(cases[i][0], cases[i][1]);
        cr_expect_eq(percl_data_about(data)->rows, 9, "case %zu", i);
        percl_data_free(data);
    }
}

Test(asides, a_broken_row_is_still_an_error) {
    refuse_text(HEADER "east,#VALUE!,#DIV/0!\n" FIRST SECOND, "", ":2: column");
    refuse_text(HEADER "2024-05-17,tbd,tbd\n" FIRST SECOND, "", ":2: column");
    refuse_text(HEADER FIRST "Source: made up\n" SECOND, "", ":6: the row has 1 cell");
    refuse_text(HEADER FIRST SECOND "C,4", "", ":10: the row has 2 cells");
    refuse_text(HEADER FIRST SECOND "A", "", ":10: the row has 1 cell");
    refuse_text(HEADER FIRST SECOND "C,some,9\n", "", ":10: column \"staff\": \"some\"");
    refuse_text(HEADER "C,some,9\n" FIRST SECOND, "", ":2: column \"staff\": \"some\"");
    refuse_text(HEADER FIRST "staff,shop,sales\n" SECOND, "", ":6: the header is repeated with");
}
