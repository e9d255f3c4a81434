#include "files.h"

#include "data/table/date.h"

#include <time.h>

#define MARCH_1 1709251200.0 /* 2024, a Friday */

Test(dates, each_spelling_gives_its_time) {
    static const struct {
        const char *text;
        double after; /* the midnight of MARCH_1 */
    } cases[] = {
        {"2024-03-01", 0},
        {"2024/3/1", 0},
        {"2024-03", 0},
        {"March 2024", 0},
        {"1 Mar 2024", 0},
        {"01-MAR-24", 0},
        {"Friday, March 1st, 2024", 0},
        {"29.02.2024", -86400},
        {"2/29/2024 12:30 AM", -84600},
        {"2/29/2024 12:30 pm", -41400},
        {"2024-02-29T24:00:00", 0},
        {"2024-03-01 09:30", 34200},
        {"2024-03-01T09:30:15.25Z", 34215.25},
        {"20240301T093015", 34215},
        {"2024-03-01T09:30:00+05:30", 14400},
        {"Fri, 01 Mar 2024 09:30:00 -0800", 63000},
        {"Fri Mar  1 09:30:00 UTC 2024", 34200},
        {"9:30", 34200 - MARCH_1},
        {"1899-12-31", -2209075200 - MARCH_1},
    };
    percl_date date;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        cr_assert(percl_parse_date(cases[i].text, &date), "%s", cases[i].text);
        cr_expect_eq(date.seconds[PERCL_DATE_ORDER_AUTO], MARCH_1 + cases[i].after, "%s",
                     cases[i].text);
    }
    static const char *const others[] = {
        "2023-02-29", "2024-13-01", "0000-00-00",      "25:00", "Mar-24",
        "May",        "10-19",      "2024-03-01 late", "1.2.3", "13/13/2024"};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++) {
        cr_expect_not(percl_parse_date(others[i], &date), "%s", others[i]);
    }
}

Test(dates, the_parts_agree_with_the_c_library) {
    /* From 1901 to 2099. The C library of Windows begins in 1970. */
    const time_t first = -2177452800;
    for (time_t t = gmtime(&first) ? first : 0; t < 4102444800; t += 999960) {
        const struct tm want = *gmtime(&t);
        char text[32];
        percl_date date;
        strftime(text, sizeof text, "%Y-%m-%d %H:%M", &want);
        cr_assert(percl_parse_date(text, &date) && date.seconds[0] == (double)t, "%s", text);
        const float hour = percl_date_part((double)t, PERCL_DATE_HOUR, 0, 0);
        if (strncmp(percl_name_date((double)t).text, text, 10) != 0 ||
            fabs((double)hour - want.tm_hour - want.tm_min / 60.0) > 1e-5 ||
            (int)percl_date_part((double)t, PERCL_DATE_WEEKDAY, 0, 0) != (want.tm_wday + 6) % 7 ||
            (int)percl_date_part((double)t, PERCL_DATE_DAY_OF_YEAR, 0, 0) != want.tm_yday) {
            cr_assert_fail("%s", text);
        }
    }
}

Test(dates, cycles_that_do_not_vary_are_left_out) {
    static const struct {
        const char *text;
        size_t inputs;
    } cases[] = {
        {"d,y\n2024-03-01,1\n2024-03-08,0\n", 2},
        {"d,y\n2024-03-01,1\n2024-03-09,0\n", 3},
        {"d,y\n2024-03-01 9:00,1\n2024-03-09 9:01,0\n", 4},
        {"d,y\n2024-03-01 9:00,1\n,1\n2024-03-09 9:01,0\n", 5},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        percl_data *data = read_text(cases[i].text, "");
        percl_encoder *encoder = fit(data, PERCL_SCALE_STANDARD, 0);
        cr_expect_eq(encoder->inputs, cases[i].inputs, "case %zu", i);
        percl_encoder_free(encoder);
        percl_data_free(data);
    }
}

Test(dates, a_saved_encoder_reads_later_files) {
    percl_data *data = read_text("x,d,y\n1,01/03/2024,1\n9,5/5/2000,\n3,15/03/2024,0\n", "");
    percl_encoder *fitted = fit(data, PERCL_SCALE_STANDARD, 0), *encoder = NULL;
    char *json = NULL;
    cr_assert_eq(percl_encoder_to_json(fitted, &json, NULL), PERCL_OK);
    cr_assert_eq(percl_encoder_from_json(json, &encoder, NULL), PERCL_OK);
    static const struct {
        const char *text, *notice;
        float time, day;
    } cases[] = {
        {"x,d\n2,08/03/2024\n", NULL, 0, 0},
        {"d,x\n2024-03-15,2\n", NULL, 1, 1},
        {"2,2025-03-02\n", "no header", 1, -1},
        {"x,d\n2,03/15/2024\n", "change from dmy to mdy", 1, 1},
        {"x\n2\n", "which this file lacks", 0, 0},
        {"2\n", "which this file lacks", 0, 0},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        percl_data *later = read_for(encoder, cases[i].text, "");
        expect_inputs(encoder, later, LIST(0, cases[i].time, cases[i].day));
        if (cases[i].notice) {
            expect_notice(later, cases[i].notice);
        } else {
            cr_expect_null(percl_data_notice(later, 0));
        }
        percl_data_free(later);
    }
    free(json);
    percl_encoder_free(encoder);
    percl_encoder_free(fitted);
    percl_data_free(data);
}

Test(dates, an_open_order_names_the_flag) {
    percl_data *data = read_text("x,d,y\n1,01/03/2024,1\n3,02/03/2024,0\n", "");
    expect_notice(data, "--date-order dmy");
    percl_data_free(data);
    data = read_text("x,d,y\n1,01/03/2024,1\n3,02/03/2024,0\n", "date-order=dmy");
    cr_expect_eq(percl_data_value(data, 1, 1), MARCH_1 + 86400);
    percl_data_free(data);
}

Test(dates, two_digits_are_a_year_among_the_others) {
    static const struct {
        const char *text;
        int first, second, later; /* the years of the two rows, and of a later 13/01/50 */
    } cases[] = {
        {"d,y\n13/01/55,1\n13/01/98,0\n", 1955, 1998, 1950},
        {"d,y\n13/01/62,1\n13/01/05,0\n", 1962, 2005, 1950},
        {"d,y\n13/01/99,1\n13/01/24,0\n", 1999, 2024, 2050},
        {"d,y\n13/01/24,1\n13/01/54,0\n", 2024, 2054, 2050},
        {"d,y\n13/01/1940,1\n13/01/1990,0\n", 1940, 1990, 1950},
        {"expiry,y\n13/01/40,1\n13/01/50,0\n", 2040, 2050, 2050},
        {"birth date,y\n13/01/01,1\n13/01/50,0\n", 2001, 1950, 1950},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        percl_data *data = read_text(cases[i].text, "date-order=dmy");
        cr_expect_eq(percl_year_of(percl_data_value(data, 0, 0)), cases[i].first, "case %zu", i);
        cr_expect_eq(percl_year_of(percl_data_value(data, 0, 1)), cases[i].second, "case %zu", i);
        percl_encoder *encoder = fit(data, PERCL_SCALE_STANDARD, 0);
        char text[64];
        sprintf(text, "%s\n13/01/50\n", percl_data_column(data, 0)->name);
        percl_data *later = read_for(encoder, text, "");
        char expected[16];
        sprintf(expected, "%d-01-13", cases[i].later);
        cr_expect_str_eq(percl_name_date(percl_data_value(later, 0, 0)).text, expected, "case %zu",
                         i);
        percl_data_free(later);
        percl_encoder_free(encoder);
        percl_data_free(data);
    }
}

#define DAYS "d,y\n13/01/2024,1\n14/01/2024,0\n15/01/2024,1\n16/01/2024,0\n"

Test(dates, other_text_is_missing_only_if_it_was_in_training) {
    percl_data *clean = read_text(DAYS, ""), *doubtful = read_text(DAYS "unknown,1\n", "");
    percl_encoder *strict = fit(clean, PERCL_SCALE_STANDARD, 0);
    percl_encoder *lenient = fit(doubtful, PERCL_SCALE_STANDARD, 0);
    refuse_for(strict, "d\nsoon\n", ":2: column \"d\": \"soon\" is not a date");
    refuse_for(strict, "d\n30/02/2024\n", "is not a date");
    percl_data *later = read_for(lenient, "d\nsoon\n", "");
    cr_expect(isnan(percl_data_value(later, 0, 0)));
    expect_notice(later, "1 cell that is not a date is read as missing");
    percl_data_free(later);
    percl_encoder_free(strict);
    percl_encoder_free(lenient);
    percl_data_free(clean);
    percl_data_free(doubtful);
}

Test(dates, two_orders_in_one_column_are_refused) {
    refuse_text(DAYS "01/17/2024,1\n", "", ":6: column \"d\": the date is not in the order dmy");
}

Test(dates, an_impossible_day_does_not_move_the_year_to_the_front) {
    const char *days = "d,y\n01/03/23,1\n13/03/23,0\n20/04/23,1\n28/04/23,0\n";
    char text[128];
    sprintf(text, "%s31/04/23,1\n", days);
    refuse_text(text, "", ":6: column \"d\": the date is not in the order dmy");
    percl_data *data = read_text(days, "");
    percl_encoder *encoder = fit(data, PERCL_SCALE_STANDARD, 0);
    refuse_for(encoder, "d\n31/02/23\n", "not in the order dmy");
    percl_encoder_free(encoder);
    percl_data_free(data);
}
