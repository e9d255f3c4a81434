/* Lines that are not data. */
#include "base/random.h"
#include "files.h"
#include "serve/model/model.h"

#define HEADER "shop,staff,sales\n"
#define FIRST "A,2,20.5\nB,3,30\nA,4,40\nB,5,50\n"
#define SECOND "A,6,60\nB,7,70\nA,8,80\nB,9,90\n"
#define DOLLARS "A,2,$20.5\nB,3,$30\nA,4,$40\nB,5,$50\nA,6,$60\nB,7,$70\nA,8,$80\nB,9,$90\n"

Test(non_data_rows, each_kind_is_left_out_with_a_notice) {
    static const char *const cases[][2] = {
        {HEADER FIRST HEADER SECOND, "line 6: it looks like a repeated header"},
        {HEADER FIRST "\xEF\xBB\xBF\"Shop\",\"Staff\",\"Sales\"\n" SECOND, "repeated header"},
        {"Sales\n" HEADER FIRST "Page 1 of 2\n\nSales\n" HEADER SECOND, "repeated header"},
        {HEADER ",people,EUR\n" FIRST HEADER ",people,EUR\n" SECOND,
         "2 lines (2, 8): each looks like a row of units"},
        {HEADER "name,count,kEUR\n" FIRST SECOND, "units"},
        {HEADER ",,[EUR]\n" FIRST SECOND, "units"},
        {HEADER "-,1,EUR/h\n" FIRST SECOND, "units"},
        {HEADER FIRST SECOND "Total,44,440.5\n", "line 10: it looks like a row of totals"},
        {HEADER FIRST SECOND ",,\nGrand Total,,\"$440.50\"\nAverage,5.5,55\n", "2 lines (11, 12)"},
        {HEADER FIRST SECOND ",44,440.5\n", "totals"},
        {HEADER FIRST SECOND ",,440.5\n", "totals"},
        {HEADER FIRST SECOND "Yhteensä,44,440.5\n", "totals"},
        {HEADER FIRST "East Total,14,140.5\n" SECOND "West Total,30,300\nTOTAL:,44,440.5\n",
         "3 lines (6, 11, 12)"},
        {HEADER FIRST SECOND "---\nSource: made up\nFigures are provisional.\n", "a note below"},
        {HEADER FIRST SECOND ",,\nSource: made up,,\n1) Without the new shops,,\n", "(11, 12)"},
        {HEADER FIRST SECOND "Source: sales, May, 2024, draft\n(8 rows)\n", "(10, 11)"},
        {HEADER FIRST SECOND "Sum,44,440.5\n\n8 rows selected.\n", "totals"},
        {HEADER ",-,-\n" FIRST SECOND, "units"},
        {HEADER ",,ppm\n" FIRST SECOND, "units"},
        {HEADER "Total,44,440.5\n" FIRST SECOND, "line 2: it looks like a row of totals"},
        {HEADER FIRST SECOND "Avg,5.5,55\nMax,9,90\nStd. Dev.,2,24\n", "(10, 11, 12)"},
        {HEADER FIRST SECOND ",,\nNotes,,\nSales are in euros,,\n", "(11, 12)"},
        {HEADER DOLLARS ",,$440.50\n", "totals"},
        {HEADER DOLLARS "East Total,,$440.50\n", "totals"},
        {HEADER "Total,,$440.50\n" DOLLARS, "totals"},
        {HEADER FIRST "# checked\n" SECOND, "a comment"},
        {HEADER FIRST "# checked,,\n" SECOND, "a comment"},
        {HEADER ",heads\n" FIRST SECOND, "units"},
        {HEADER ",1000 h,£000\n" FIRST SECOND, "units"},
        {HEADER "(1),(2),(3)\n" FIRST SECOND, "units"},
        {HEADER FIRST SECOND
         ",,\nKey to the codes,,\nShop,A = town,\n,B = land,\n1,Estimated,\nE,x,\n",
         "5 lines (11, 12, 13, ..., 15)"},
        {HEADER FIRST SECOND "\nCode,Meaning,Unit\nA,in town,none\n", "(11, 12)"},
        {HEADER FIRST SECOND "* provisional,,\nLast updated,2024-05-01\n", "(10, 11)"},
        {HEADER FIRST SECOND ",,\nKey to the codes,,\nMale,,1\nFemale,,2\n", "(11, 12, 13)"},
        {HEADER FIRST SECOND ",,\nSource,ONS,\n,2024,\n", "(11, 12)"},
        {HEADER FIRST SECOND ",,\nA,Shops in town,\n", "a note below"},
        {HEADER "name,,dollars\n,,\n" FIRST SECOND, "units"},
        {HEADER ",1/day,kEUR\n" FIRST SECOND, "units"},
        {HEADER ",2020,2021\n" FIRST SECOND, "units"},
        {HEADER "-----+-----\n" FIRST "% checked by Jo\n" SECOND, "a comment"},
        {HEADER FIRST SECOND "\nAbbreviations\nA,town\nB,land\n", "(11, 12, 13)"},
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

Test(non_data_rows, what_may_be_data_stays) {
    static const char *const cases[][2] = {
        {HEADER FIRST SECOND "Total,44,440.5\n", "keep-lines=true"},
        {HEADER FIRST "Total,1,10\n" SECOND, ""},
        {HEADER "Total,1,1\nB,3,30\nA,4,40\nB,5,50\n" SECOND "Total,4,10.5\n", ""},
        {HEADER FIRST SECOND "Total Recall,3,35\n", ""},
        {HEADER "Total,5,45\n" FIRST SECOND, ""},
        {HEADER FIRST SECOND "C,44,3\n", ""},
        {HEADER FIRST SECOND "\nThe new shop,,3\n", ""},
        {HEADER "#12,1,3\n" FIRST SECOND, ""},
        {HEADER FIRST SECOND "\nKey West,3,35\n", ""},
        {HEADER FIRST SECOND "\nSource,,35\n", ""},
        {HEADER "C,J,\n" FIRST SECOND, "categorical=staff target=shop"},
        {HEADER ",2020,2021\n" FIRST "A,1999,60\nB,7,70\nA,8,80\nB,9,90\n", ""},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        percl_data *data = read_text(cases[i][0], cases[i][1]);
        cr_expect_eq(percl_data_about(data)->rows, 9, "case %zu", i);
        percl_data_free(data);
    }
}

Test(non_data_rows, a_broken_row_is_still_an_error) {
    refuse_text(HEADER "east,#VALUE!,#DIV/0!\n" FIRST SECOND, "", ":2: column");
    refuse_text(HEADER "2024-05-17,tbd,tbd\n" FIRST SECOND, "", ":2: column");
    refuse_text(HEADER FIRST "Source: made up\n" SECOND, "", ":6: the row has 1 cell");
    refuse_text(HEADER "C,absent,\n" FIRST SECOND, "", ":2: column");
    refuse_text(HEADER "C,-,-\n" FIRST SECOND, "", ":2: column");
    refuse_text(HEADER "C,n.d.,<LOD\n" FIRST SECOND, "", ":2: column");
    refuse_text(HEADER "B,low,high\n" FIRST SECOND, "", ":2: column");
    refuse_text(HEADER FIRST SECOND "C,4", "", ":10: the row has 2 cells");
    refuse_text(HEADER FIRST SECOND "A", "", ":10: the row has 1 cell");
    refuse_text(HEADER FIRST SECOND "C,some,9\n", "", ":10: column \"staff\": \"some\"");
    refuse_text(HEADER "C,some,9\n" FIRST SECOND, "", ":2: column \"staff\": \"some\"");
    refuse_text(HEADER FIRST SECOND "C,tbd,tbd\n", "", ":10: column \"staff\": \"tbd\"");
    refuse_text(HEADER FIRST SECOND "C,some,9\nSource: made up\n", "", ":10: column \"staff\"");
    refuse_text(HEADER "C,some,9\nD,low,high\n" FIRST SECOND, "", ":2: column \"staff\"");
    refuse_text(HEADER FIRST "\nKey to the codes\nA = town\n\n" SECOND, "",
                ":7: the row has 1 cell");
    refuse_text(HEADER FIRST SECOND "\nx,y\n1,2\n3,4\n", "", ":11: the row has 2 cells");
    refuse_text("x,y\n1,2\n3,4\n5,6\n7.", "", ":5: the row has 1 cell");
    refuse_text(HEADER FIRST "staff,shop,sales\n" SECOND, "", ":6: the header is repeated with");
}

Test(non_data_rows, a_notice_comes_with_the_last_part) {
    percl_data *part = read_text(HEADER FIRST SECOND, "");
    const percl_model model = {.encoder = fit(part, PERCL_SCALE_NONE, 0)};
    percl_data_free(part);
    percl_reader *reader = NULL;
    percl_error error;
    const char *path = text_file(HEADER FIRST "Source: made up\n");
    cr_assert_eq(percl_reader_open(path, NULL, &model, &reader, &error), PERCL_OK);
    cr_assert_eq(percl_reader_next(reader, 4, &part, &error), PERCL_OK);
    expect_notice(part, "left out line 6");
    percl_data_free(part);
    percl_reader_close(reader);
    percl_encoder_free(model.encoder);
}

/* Any lines above go with any below, and neither takes or adds a row. */
Test(non_data_rows, every_row_is_found_between_any_titles_and_notes) {
    enum { ROWS = 12, KINDS = 5 };
    static const char *const layouts[][2 * KINDS] = {
        {"", "a,b,y\n", "Trial 3,,\n,,\na,b,y\n,kg\n", "# By Jo, in May, by hand\n",
         "Rate,50,Hz\nBy,Jo,Smith\n\na,b,y\nmm,,\n", "", "Source: made up\n", ",,\nE,estimated,\n",
         "\n1 = low,2 = high,\n", "Notes\n1,Read from a chart,\n2,Revised,\n"},
        {"", "     a      b   y\n           kg\n", "# Written in May\n#\n",
         "Gauge near Leeds\n     a      b   y\n------ ------ ---\n",
         "Readings from the north site\n\n", "", "Site closed\n", "\n1 Read from a nearby gauge\n",
         "# end of 3\n", "=====\nE = estimated\n"},
    };
    for (uint32_t seed = 0; seed < 2 * KINDS * KINDS; seed++) {
        const char *const *layout = layouts[seed % 2];
        float values[2 * ROWS];
        char text[1024], *end = stpcpy(text, layout[seed / 2 % KINDS]);
        for (uint32_t i = 0; i < 2 * ROWS; i += 2) {
            values[i] = (float)(percl_random_bits(seed, i) % 999) / 2;
            values[i + 1] = (float)(percl_random_bits(seed, i + 1) % 999) / 2;
            end += sprintf(end, seed % 2 ? "%6.1f %6.1f %3u\n" : "%.1f,%.1f,%u\n",
                           (double)values[i], (double)values[i + 1], i / 2 % 2);
        }
        stpcpy(end, layout[KINDS + seed / 2 / KINDS]);
        percl_data *data = read_text(text, "");
        expect_values(percl_data_features(data), 2 * percl_data_about(data)->rows, values,
                      (size_t)2 * ROWS);
        percl_encoder *encoder = fit(data, PERCL_SCALE_NONE, 0);
        percl_data_free(data);
        data = read_for(encoder, text, "");
        expect_inputs(encoder, data, values, (size_t)2 * ROWS);
        percl_data_free(data);
        percl_encoder_free(encoder);
    }
}

Test(non_data_rows, rows_to_predict_may_be_nearly_empty) {
    static const struct {
        const char *training, *later;
        size_t rows;
    } cases[] = {
        {HEADER FIRST SECOND, HEADER FIRST "The new shop,,\nB,,\n", 6},
        {HEADER FIRST SECOND, "C,,\n" FIRST "C,,\n", 6},
        {HEADER FIRST SECOND,
         HEADER "Ann Lee,1,2\nBo Day,3,4\nCy Fox,5,6\nMary Ann Smith,,\nJo Lee,,\n", 5},
        {HEADER FIRST SECOND, HEADER "Top Gun,1,2\nBig Fish,3,4\nMission: Impossible,,\n", 3},
        {HEADER FIRST SECOND, HEADER ",1995,2010\n,1200,3400\n", 2},
        {"a b y\n1 2 p\n3 4 q\n", "# new samples\n1 20\n3 40\n", 2},
        {"a,b,y\n1,2,p\n3,4,q\n", ",a,b\n,kg,cm\n0,,\n1,2,30\n", 2},
        {"wind speed,y\n1,p\n2,q\n", "wind speed\n7\n8\n", 2},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        percl_data *data = read_text(cases[i].training, "");
        percl_encoder *encoder = fit(data, PERCL_SCALE_NONE, 0);
        percl_data_free(data);
        data = read_for(encoder, cases[i].later, "");
        cr_expect_eq(percl_data_about(data)->rows, cases[i].rows, "case %zu", i);
        percl_data_free(data);
        percl_encoder_free(encoder);
    }
}
