#include "data/readers/reader.h"
#include "files.h"

#include <stdlib.h>

/* A table of 30 rows whose first column is printed from the row's number, beside two others. */
static percl_data *table_of(const char *name, const char *format, int period,
                            const char *settings) {
    char text[4096], *end = text + sprintf(text, "%s,x,y\n", name);
    for (int row = 0; row < 30; row++) {
        end += sprintf(end, format, row % period + 1);
        end += sprintf(end, ",%d.5,%c\n", row, 'p' + row % 2);
    }
    return read_text(text, settings);
}

Test(columns, each_kind_is_recognised) {
    static const struct {
        const char *name, *format;
        int period;
        const char *settings, *role, *details;
    } cases[] = {
        {"t", "%d", 30, "", "number", "1 to 30"},
        {"acid", "%d0", 30, "", "number", "10 to 300"},
        {"index", "%d", 7, "", "number", "1 to 7"},
        {"shop_id", "%d", 3, "", "category", "3 categories"},
        {"StoreID", "%d.0", 5, "", "category", "5 categories"},
        {"productId", "%d", 15, "", "category", "15 categories"},
        {"id_shop", "%d", 3, "", "category", "3 categories"},
        {"zip", "0213%d", 4, "", "category", "4 categories"},
        {"shop_id", "%d", 3, "numeric=shop_id", "number", "1 to 3"},
        {"shop_id", "%d", 3, "time=shop_id", "number", "1 to 3"},
        {"shop_id", "%d.5", 3, "", "number", "1.5 to 3.5"},
        {"shop_id", "%d", 25, "", "number", "1 to 25"},
        {"caller_id", "+44207946010%d", 3, "", "ignored", "phone numbers"},
        {"has_id", "%d", 2, "", "number", "1 to 2"},
        {"width", "%d", 3, "", "number", "1 to 3"},
        {"humid", "%d", 3, "", "number", "1 to 3"},
        {"PAID", "%d", 3, "", "number", "1 to 3"},
        {"lines of code", "%d", 3, "", "number", "1 to 3"},
        {"date_id", "%d", 3, "", "number", "1 to 3"},
        {"k", "%d", 1, "", "number", "always 1"},
        {"share", "%d%%", 5, "", "number", "1 to 5 %"},
        {"PassengerId", "%d", 30, "", "ignored", "identifier"},
        {"USERID", "%d", 30, "", "ignored", "identifier"},
        {"id", "90000000%02d", 30, "", "ignored", "identifier"},
        {"id", "%d", 30, "numeric=id", "number", "1 to 30"},
        {"key", "AB-%d", 30, "", "ignored", "identifier"},
        {"key", "AB-%d", 30, "categorical=key", "category", "30 categories"},
        {"note", "called %d times", 30, "", "ignored", "free text"},
        {"day", "2024-03-%02d", 3, "", "date", "2024-03-01 to 2024-03-03"},
        {"day", "2024-03-%02d", 3, "preset=plain", "ignored", "does not use dates"},
        {"day", "2024-03-%02d", 3, "categorical=day", "category", "3 categories"},
        {"day", "%d.3.2024", 3, "", "ignored", "either way round"},
        {"day", "%d.3.2024", 30, "", "date", "2024-03-01 to 2024-03-30"},
        {"day", "3/%d/24 9:30", 3, "date-order=mdy", "date", "to 2024-03-03 09:30"},
        {"day", "24-03-%02d", 30, "", "date", "2024-03-01 to 2024-03-30"},
        {"day", "%02d-03-24", 30, "", "date", "2024-03-01 to 2024-03-30"},
        {"day", "\"March %d, 2024\"", 3, "", "date", "2024-03-01 to 2024-03-03"},
        {"lap", "%d0:75", 30, "", "ignored", "dates or times"},
        {"shop", "shop %d", 1, "", "ignored", "one value"},
        {"v", "2.%d.10", 5, "", "category", "5 categories"},
        {"v", "14.%d.11", 5, "", "category", "5 categories"},
        {"v", "1.0.%d", 5, "", "category", "5 categories"},
        {"app_version", "2024.1.%d", 5, "", "category", "5 categories"},
        {"v", "%d.3.24", 30, "", "date", "2024-03-01 to 2024-03-30"},
        {"v", "%d.3.24", 5, "date-order=dmy", "date", "2024-03-01 to 2024-03-05"},
        {"release", "%02d.03.2024", 30, "", "date", "2024-03-01 to 2024-03-30"},
        {"sdk", "2.%d.11", 15, "", "category", "15 categories"},
        {"version", "1.%d", 12, "", "category", "12 categories"},
        {"", "%d", 7, "", "number", "1 to 7"},
        {"Unnamed: 0", "-%d", 30, "", "ignored", "identifier"},
        {"__index_level_0__", "%d", 7, "", "ignored", "index"},
        {"contact", "+1202555010%d", 7, "", "ignored", "phone numbers"},
        {"shop", "57646075230342348%d", 3, "", "category", "3 categories"},
        {"wait", "%d days 12:00:00", 3, "", "number", "129600 to 302400 s"},
        {"screen", "%dD", 3, "", "category", "3 categories"},
        {"age", "%d0-19", 3, "", "category", "3 categories"},
        {"zone", "%d", 4, "categorical=1", "category", "4 categories"},
        {"w", "%d", 4, "weight-column=w", "weight", "1 to 4"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        percl_data *data =
            table_of(cases[i].name, cases[i].format, cases[i].period, cases[i].settings);
        const percl_column_info *column = percl_data_column(data, 0);
        cr_expect(strcmp(column->role, cases[i].role) == 0 &&
                      strstr(column->details, cases[i].details),
                  "case %zu: %s, %s", i, column->role, column->details);
        if (strcmp(column->role, "ignored") == 0) {
            expect_notice(data, cases[i].name);
        }
        percl_data_free(data);
    }
}

/* A table of this size gives up float64 for spread numbers, and would merge each two of these. */
Test(columns, long_ids_keep_their_digits_and_spellings) {
    enum { ROWS = 70000 };
    char *text = calloc(ROWS + 1, 16), *end = stpcpy(text, "user_id,y\n");
    for (int row = 0; row < ROWS; row++) {
        end += sprintf(end, "%s%d,%d\n", row == ROWS - 1 ? "0" : "",
                       100000000 * (1 + row % 7) + row % 2, row % 3);
    }
    percl_data *data = read_text(text, "");
    const percl_names *ids = &data->schema.columns->categories;
    expect_notice(data, "\"user_id\" is read as categories");
    cr_assert_eq(ids->count, 15);
    cr_assert_neq(percl_names_find(ids, "100000001"), PERCL_NOWHERE);
    cr_assert_neq(percl_names_find(ids, "0700000001"), PERCL_NOWHERE);
    percl_data_free(data);
    free(text);
}

Test(columns, later_files_find_the_ids_of_training) {
    percl_data *data = read_text("zip,y\n02134,1.5\n10001.0,2\n94110,3\n10001,4\n02134,5\n", "");
    percl_encoder *encoder = fit(data, PERCL_SCALE_NONE, 0);
    percl_data *later = read_for(encoder, "zip\n02134\n10001\n94110.0\n60601\n", "");
    expect_inputs(encoder, later, LIST(1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0));
    percl_encoder_free(encoder);
    percl_data_free(later);
    percl_data_free(data);
}

Test(columns, ids_stay_numbers_for_a_model_or_a_run_that_took_them_so) {
    const char *text = "shop_id,y\n5,1.5\n9,2\n20,3\n9,4\n";
    percl_data *numbers = read_text(text, "numeric=shop_id"), *codes = read_text(text, "");
    percl_encoder *encoder = fit(numbers, PERCL_SCALE_NONE, 0);
    cr_assert_eq(codes->schema.columns->role, PERCL_ROLE_CATEGORY);
    expect_inputs(encoder, codes, LIST(5, 9, 20, 9));
    const percl_reading readings[] = {{.schema = &encoder->schema}, {.old_guesses = true}};
    for (size_t i = 0; i < 2; i++) {
        percl_data *again = NULL;
        cr_assert_eq(percl_read_file(text_file(text), readings[i], &again, NULL), PERCL_OK);
        cr_assert_eq(again->schema.columns->role, PERCL_ROLE_NUMBER);
        percl_data_free(again);
    }
    percl_encoder_free(encoder);
    percl_data_free(numbers);
    percl_data_free(codes);
}

Test(columns, missing_values_weights_and_rows_without_a_target) {
    percl_data *data = read_text("a,c,w,y\n,red,1,p\nNA,?,2,q\n3,blue,9,\nnan,Red,0,p\n5,red,4,q\n",
                                 "weight-column=w");
    EXPECT_FEATURES(data, NAN, 1, NAN, NAN, NAN, 1, 5, 1);
    expect_values(data->weights, 4, LIST(1, 2, 0, 4));
    cr_assert_eq(percl_data_about(data)->skipped_rows, 1);
    expect_notice(data, "\"Red\" is read as \"red\"");
    percl_data_free(data);
}

Test(columns, numbers_among_words_are_categories) {
    percl_data *data = read_text("card,y\n2,p\n10,q\nJ,p\nQ,q\n2.0,p\nK,q\n", "");
    EXPECT_FEATURES(data, 1, 0, 3, 5, 2, 4);
    expect_notice(data, "mixes numbers with words");
    percl_data_free(data);
}

Test(columns, the_task_follows_the_target) {
    static const struct {
        const char *text, *settings;
        percl_task task;
        size_t targets;
    } cases[] = {
        {"1,3\n2,5\n3,8\n4,3\n5,5\n6,8\n", "", PERCL_TASK_CLASSIFICATION, 1},
        {"1,3\n2,5\n3,8\n4,3\n5,5\n6,8\n", "task=regression", PERCL_TASK_REGRESSION, 1},
        {"1,2\n2,4\n3,6\n4,8\n", "", PERCL_TASK_REGRESSION, 1},
        {"1,1\n2,0.5\n3,1\n4,0.5\n", "", PERCL_TASK_REGRESSION, 1},
        {"1,1\n2,0.5\n3,1\n4,0.5\n", "task=classification", PERCL_TASK_CLASSIFICATION, 1},
        {"x,a,b\n1,0,1\n2,1,1\n", "target=a,b", PERCL_TASK_MULTILABEL, 2},
        {"x,a,b\n1,FALSE,yes\n2,TRUE,no\n", "target=a,b", PERCL_TASK_MULTILABEL, 2},
        {"x,a,b\n1,0,1\n2,1,7\n", "target=2,3", PERCL_TASK_REGRESSION, 2},
        {"a,b,\"a,b\"\n1,0,1.5\n2,1,7\n", "target=a,b", PERCL_TASK_REGRESSION, 1},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        percl_data *data = read_text(cases[i].text, cases[i].settings);
        cr_expect_eq(percl_data_about(data)->task, cases[i].task, "case %zu", i);
        cr_expect_eq(percl_data_about(data)->targets, cases[i].targets, "case %zu", i);
        percl_data_free(data);
    }
}

Test(columns, classes_sort_by_value_or_else_by_bytes) {
    percl_data *data =
        read_text("1,10\n2,9\n3,-1\n4,+9.0\n5,16777217\n6,16777216\n", "task=classification");
    EXPECT_TARGETS(data, 2, 1, 0, 1, 4, 3);
    cr_assert_str_eq(percl_data_class(data, 4), "16777217");
    percl_data_free(data);
    data = read_text("x,y\n1,b\n2,B\n3,10\n4,a\n5,9\n", "");
    EXPECT_TARGETS(data, 4, 2, 0, 3, 1);
    percl_data_free(data);
}

Test(columns, headers_of_numbers_and_tables_of_words) {
    static const char *const cases[][2] = {
        {"0,1,2\n1.5,2,1\n3,4.5,0\n", "0"},      {"size,2023,2024\n1,2,1\n3,4,0\n", "size"},
        {"sky,play\nsun,yes\nrain,no\n", "sky"}, {"sun,yes\nrain,no\nsun,no\n", "column 1"},
        {"0,1,2\n1,2,1\n3,4,0\n", "column 1"},   {"Report,,\n1,2,1\n3,4,0\n", "column 1"},
        {"# a,b,y\n1,2,1\n3,4,0\n", "a"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        percl_data *data = read_text(cases[i][0], "");
        cr_expect_str_eq(percl_data_column(data, 0)->name, cases[i][1]);
        percl_data_free(data);
    }
}

Test(columns, likely_slips_are_pointed_out) {
    char text[1024], *end = stpcpy(text, "city,y\nOslo.,1.5\n");
    for (int i = 0; i < 40; i++) {
        end += sprintf(end, "%s,%d\n", i % 2 ? "Oslo" : "Rome", i);
    }
    percl_data *data = read_text(text, "");
    expect_notice(data, "in only one row, which may be a slip, such as \"Oslo.\"");
    percl_data_free(data);
}

static const char *amounts_with(const char *format, const char *stray, int place) {
    static char text[1024];
    char *end = text + sprintf(text, "w,y\n");
    for (int row = 0; row < 30; row++) {
        end += row == place ? sprintf(end, "%s", stray) : sprintf(end, format, 50 + row % 15);
        end += sprintf(end, ",%c\n", 'p' + row % 2);
    }
    return text;
}

Test(columns, one_stray_among_amounts_is_named) {
    refuse_text(amounts_with("%d kg", "unknown", 0), "", ":2: column \"w\": \"unknown\" is not an");
    refuse_text(amounts_with("%d kg", "9 lb", 7), "", ":9: column \"w\": \"9 lb\" is not an");
    refuse_text(amounts_with("$%d", "$-", 29), "target=w", ":31: column \"w\": \"$-\" is not an");
    refuse_text(amounts_with("%d kg", "1e99 kg", 7), "", ":9: column \"w\": \"1e99 kg\" is not");
    refuse_text(amounts_with("%d%%", "7", 0), "", "\"7\" is not an amount in %");
    refuse_text(amounts_with("%d kg", "unknown", 5), "numeric=w", ":7: column \"w\": \"unknown\"");
    refuse_text(amounts_with("%d\xB0", "1", 5), "numeric=w", ":2: column \"w\"");
    percl_data *data = read_text(amounts_with("R$ %d", "unknown", 0), "missing=unknown");
    cr_expect_str_eq(percl_data_column(data, 0)->details, "50 to 64 R$, 1 missing");
    percl_data_free(data);
}

Test(columns, a_group_in_the_last_column_needs_a_target) {
    const char *text = "x,y,patient\n1,2.5,a\n2,3.5,b\n";
    refuse_text(text, "group=patient", "as in --target \"y\"");
    percl_data *data = read_text(text, "group=patient target=y");
    EXPECT_TARGETS(data, 2.5F, 3.5F);
    percl_data_free(data);
}

/* A column of 12 amounts that differ, in the first one's form, and then the others. */
static const char *write_amounts(const char *format, const char *others) {
    static char text[1024];
    char *end = text + sprintf(text, "a;y\n");
    for (int row = 0; row < 12; row++) {
        end += sprintf(end, format, row + 1);
        end += sprintf(end, ";%d.5\n", row);
    }
    sprintf(end, "%s", others);
    return text;
}

Test(columns, amounts_of_several_magnitudes_are_read_in_full) {
    static const struct {
        const char *format, *others;
        double first, next;
    } cases[] = {
        {"%d.5M", "424.5K;0\n", 1.5e6, 424500},
        {"%dk", "1.25bn;0\n950;0\n", 1e3, 1.25e9},
        {"$%d", "$1.5M;0\n", 1, 1.5e6},
        {"%d Mio €", "500 €;0\n", 1e6, 500},
        {"%dK", "950;0\n12;0\n7;0\n300;0\n", 1e3, 950},
        {"%dM", "13M;0\n", 1, 13},
        {"%d kW", "kW;0\n", 1, NAN},
        {"%d kW", "null kW;0\n- kW;0\n", 1, NAN},
        {"$%d", "$;0\n", 1, NAN},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        percl_data *data = read_text(write_amounts(cases[i].format, cases[i].others), "");
        const float *values = percl_data_features(data);
        expect_values((float[]){values[0], values[12]}, 2,
                      LIST((float)cases[i].first, (float)cases[i].next));
        percl_data_free(data);
    }
}

Test(columns, a_later_file_may_have_other_magnitudes) {
    percl_data *data = read_text(write_amounts("%dM", ""), "");
    percl_encoder *encoder = fit(data, PERCL_SCALE_NONE, 0);
    percl_data *later = read_for(encoder, "a\n500K\n2B\n3\n", "");
    EXPECT_FEATURES(later, 0.5F, 2000, 3);
    refuse_for(encoder, "a\n5 kg\n", "is not a number");
    percl_data_free(later);
    percl_encoder_free(encoder);
    percl_data_free(data);
    static const char *const unlike[][2] = {
        {"%d.5 m", "5 t;0\n"}, {"%dK", "3B;0\n"}, {"%d.5M", "512B;0\n"}};
    for (size_t i = 0; i < sizeof unlike / sizeof *unlike; i++) {
        refuse_text(write_amounts(unlike[i][0], unlike[i][1]), "", "is not an amount in");
    }
    refuse_text("a;y\n1.234 €;1\n850 €;2\n", "", "could be 1.234 or 1234");
}
