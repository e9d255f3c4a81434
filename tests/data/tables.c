#include "base/random.h"
#include "files.h"

#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

static const char clean[] = "a,b,y\n1.5,-2,p\n1234.25,4,q\n0.125,6,p\n";

static void expect_clean(percl_data *data) {
    EXPECT_FEATURES(data, 1.5F, -2, 1234.25F, 4, 0.125F, 6);
    EXPECT_TARGETS(data, 0, 1, 0);
    cr_assert_str_eq(percl_data_class(data, 1), "q");
    percl_data_free(data);
}

Test(tables, every_way_of_saving_gives_the_same_data) {
    static const char *const files[] = {
        clean,
        "1.5,-2,p\n1234.25,4,q\n0.125,6,p",
        "\xEF\xBB\xBF\"a\",\"b\",\"y\"\r\n\"1.5\",\"-2\",\"p\"\r\n1234.25,4,q\r\n.125,+6,p\r\n",
        "a,b,y\r1.5,-2,p\r1234.25,4,q\r0.125,6,p\r",
        "a;b;y\n1,5;-2;p\n1.234,25;4;q\n0,125;6;p\n",
        "1,5;-2;p\n1 234,25;4;q\n0,125;6;p\n",
        "a,b,y\n\"1,5\",-2,p\n\"1234,25\",4,q\n\"0,125\",6,p\n",
        "a,b,y\n1.5,(2),p\n\"1,234.25\",4,q\n1.25E-01,6,p\n",
        "a\tb\ty\n1.5\t−2\tp\n1234.25\t4\tq\n0.125\t6\tp\n",
        "1.5  -2\tp\n1234.25  4\tq\n0.125  6\tp\n",
        "a b y\n1,5 -2 p\n1234,25 4 q\n0,125 6 p\n",
        "a|b|y\n1.5|-2|p\n1234.25|4|q\n0.125|6|p\n",
        "      a   b  y\n    1.5  -2\tp \n1234.25   4  q\n  0.125   6  p\n",
        " a , b , y \n 1.5 , -2 , p\xC2\xA0\n\n1234.25, 4, \"q\"\n,,\n  \n0.125, 6, p\n,,\n",
        "Sales report\n\na,b,y\n1.5,-2,p\n1234.25,4,q\n0.125,6,p\n",
        "Sales,,\nExported,2024\n,,\na,b,y\n1.5,-2,p\n1234.25,4,q\n0.125,6,p\n",
        "Sales report,,\n,,\n1.5,-2,p\n1234.25,4,q\n0.125,6,p\n",
        "sep=;\na;b;y\n1.5;-2;p\n1234.25;4;q\n0.125;6;p\n",
        "# made by hand\n1.5,-2,p\n# a note\n1234.25,4,q\n0.125,6,p\n",
        "a,b,y,,\n1.5,-2,p,,\n1234.25,4,q,,\n0.125,6,p,,\n",
        "a,b,y\n1.5,-2,p,\n1234.25,4,q,\n0.125,6,p,\n",
        ",a,b,y\n0,1.5,-2,p\n1,1234.25,4,q\n2,0.125,6,p\n",
        "\"a\" \"b\" \"y\"\n\"1\" 1.5 -2 \"p\"\n\"2\" 1234.25 4 \"q\"\n\"3\" 0.125 6 \"p\"\n",
        "a,b,y\n$1.50,-2 kg,p\n\"$1,234.25\",4 kg,q\n$0.125,6 kg,p\n",
        "a,b,y\n1.5,-2,p\n9,9,\n1234.25,4,q\n9,9,NA\n0.125,6,p\n",
    };
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        expect_clean(read_text(files[i], ""));
    }
}

Test(tables, a_title_with_the_separator_does_not_make_a_decimal_comma_one) {
    percl_data *data = read_text("sep=;\na;b;y\n1;2;0,5\n3;4;1,5\n5;6;2,5\n", "");
    EXPECT_FEATURES(data, 1, 2, 3, 4, 5, 6);
    percl_data_free(data);
}

Test(tables, options_override_each_guess) {
    expect_clean(read_text("1.5:-2:p\n1234.25:4:q\n0.125:6:p\n", "separator=:"));
    expect_clean(read_text("7,8,r\n1.5,-2,p\n1234.25,4,q\n0.125,6,p\n", "header=yes"));
    expect_clean(read_text("7,8,r\n\n1.5,-2,p\n1234.25,4,q\n0.125,6,p\n", "skip-rows=2"));
    expect_clean(
        read_text("y,n,a,b\np,7,1.5,-2\nq,x,1234.25,4\np,9,0.125,6\n", "target=Y ignore=2"));
    percl_data *data = read_text("a;y\n1,234;p\n2,500;q\n", "decimal=comma");
    EXPECT_FEATURES(data, 1.234F, 2.5F);
    percl_data_free(data);
    data = read_text("a;y\n1,234;p\n-;q\n999;q\n", "decimal=point missing=-");
    EXPECT_FEATURES(data, 1234, NAN, 999);
    percl_data_free(data);
}

Test(tables, gzip_and_standard_input) {
    const char *path = text_file("");
    gzFile file = gzopen(path, "wb");
    gzputs(file, clean);
    cr_assert_eq(gzclose(file), Z_OK);
    expect_clean(read_path(path, ""));
    cr_assert_not_null(freopen(path, "rb", stdin));
    expect_clean(read_path("-", ""));
    cr_assert_eq(truncate(path, 40), 0);
    refuse_path(path, "", "cut short");
}

Test(tables, other_encodings_are_named) {
    static const char latin[] = "a,y\n1,caf\xE9\n2,th\xE9\n";
    refuse_text(latin, "", ":2: column \"y\": \"caf?\" is not UTF-8");
    percl_data *data = read_text(latin, "encoding=windows-1252");
    cr_assert_str_eq(percl_data_class(data, 0), "café");
    percl_data_free(data);
    char wide[2 * sizeof clean] = "\xFF\xFE";
    for (size_t i = 0; clean[i]; i++) {
        wide[2 + 2 * i] = clean[i];
    }
    refuse_path(file_of(wide, sizeof wide), "", "--encoding utf-16");
    expect_clean(read_path(file_of(wide, sizeof wide), "encoding=utf-16"));
    refuse_text(clean, "encoding=klingon", "is not known");
}

Test(tables, what_is_ambiguous_or_broken_names_its_place) {
    static const char *const cases[][3] = {
        {"Age,y\n22,p\n\ntwenty,q\n35,p\n", "", ":4: column \"Age\": \"twenty\" is not a number"},
        {"a,n,y\n1,\"x\ny\",p\n2,z,q\ninf,z,p\n", "", ":5: column \"a\": \"inf\""},
        {"a,y\n1,2.5\n2,oops\n3,4.5\n", "", ":3: column \"y\": \"oops\" is not a number"},
        {"a,y\n1,p\n2,q\n", "task=regression", ":2: column \"y\": \"p\" is not a number"},
        {"a;y\n1,234;p\n2,500;q\n", "", ":2: column \"a\": \"1,234\" could be 1234 or 1.234"},
        {"a;b;y\n1.5;1,5;p\n2.5;2,5;q\n3.5;7;q\n", "",
         "column \"b\": \"1,5\" is not a number where"},
        {"x,3.5,1\n2,4.5,0\n3,1.5,1\n", "", ":1: the first row has both words and numbers"},
        {"a,b,y\n1,2,p\n3,q\n4,5,p\n", "", ":3: the row has 2 cells, but the table has 3"},
        {"a,b,y\n1,2,p\n3,4,5,q\n4,5,p\n", "", ":3: the row has 4 cells"},
        {"1,2\n3,4,1\n5,6,0\n7,8,1\n", "", ":1: the row has 2 cells"},
        {"a,y\n1,5,p\n1,7,q\n2,5,p\n", "", ":1: the header has 2 cells"},
        {"a,y\n1,p\n2,\"q\n3,p\n", "", ":3: a quote opens here"},
        {"a,y\n1,p\n2,\"q\n3,\"p\"\n4,q\n", "", ":3: a quote opens here"},
        {"a;y\n1.234;p\n2.500;q\n", "", ":2: column \"a\": \"1.234\" could be 1.234 or 1234"},
        {"a,y\n1.5,p\n<1,q\n2.5,p\nND,q\n3.5,p\nlow,q\n4.5,p\nhigh,q\n", "",
         ":3: column \"a\": \"<1\""},
        {"", "", "no rows of data"},
        {"a,b,y\n", "", "no rows of data"},
        {"a,y\n1,p\n2,p\n", "", "\"p\" in every row"},
        {"a,y\n1,p\n2,q\n", "target=z", "names no column; the file has \"a\", \"y\""},
        {"a,y\n1,p\n2,q\n", "target=y ignore=y", "give each column one role"},
        {"a,w,y\n1,1,p\n2,-1,q\n", "weight-column=w", ":3: column \"w\": the row's weight"},
        {"a,y\n1.1e39,p\n1.2e39,q\n", "", ":2: column \"a\": \"1.1e39\" is beyond float32"},
        {"PK\3\4", "", "save it as CSV"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        refuse_text(cases[i][0], cases[i][1], cases[i][2]);
    }
    refuse_path("/no/such/file.csv", "", "cannot open /no/such/file.csv");
    refuse_path("/", "", " /: Is a directory");
}

static void refuse_repeated(const char *start, const char *piece, size_t count, const char *cause) {
    const size_t size = strlen(piece);
    char *text = calloc(strlen(start) + size * count + 1, 1), *end = stpcpy(text, start);
    for (size_t i = 0; i < count * size; i++) {
        end[i] = piece[i % size];
    }
    refuse_text(text, "", cause);
    free(text);
}

Test(tables, limits_are_named) {
    refuse_repeated("", "1,", 250001, "limit of 250000 columns");
    refuse_repeated("", "1,", 2000000, "limit of 250000 columns");
    refuse_repeated("", "1;", 250001, "limit of 250000 columns");
    refuse_repeated("a,y\n1,p\n2,", "x", (1 << 20) + 1, ":3: a cell is longer than the limit");
    refuse_repeated("a,y\n1,p\n2,\"", "3,q\n", 1 << 20, ":3: a cell is longer than the limit");
    refuse_repeated("a,y\n1,p\n", "\n", 5000000, "nearly all lines so far are blank");
    refuse_repeated("", "x", (16 << 20) + 1, ":1: the line is longer than the limit");
}

Test(tables, large_columns_of_words) {
    enum { ROWS = 70000 };
    char *text = malloc((size_t)ROWS * 40), *end = stpcpy(text, "key,cost,late,y\n");
    for (int i = 0; i < ROWS; i++) {
        end += sprintf(end, "k%d,$%d,%s,%d\n", i, i, i < 5000 ? "" : i % 2 ? "on" : "off", i);
    }
    percl_data *data = read_text(text, "");
    cr_assert_str_eq(percl_data_column(data, 0)->role, "ignored");
    cr_assert_eq(percl_data_about(data)->task, PERCL_TASK_REGRESSION);
    expect_values(percl_data_features(data) + 2 * (size_t)(ROWS - 1), 2, LIST(ROWS - 1, 1));
    expect_values(percl_data_targets(data) + 7, 1, LIST(7));
    percl_data_free(data);
    refuse_text(text, "categorical=key", "more than 65536 different values");
    free(text);
}

Test(tables, a_column_may_have_50000_categories) {
    enum { VALUES = 50000, ROWS = 3 * VALUES };
    char *text = malloc((size_t)ROWS * 20), *end = stpcpy(text, "shop,y\n");
    for (int i = 0; i < ROWS; i++) {
        end += sprintf(end, "s%05d,%d\n", i % VALUES, i % 2);
    }
    percl_data *data = read_text(text, "");
    cr_assert_str_eq(percl_data_column(data, 0)->details, "50000 categories");
    cr_assert_eq(percl_data_features(data)[ROWS - 1], VALUES - 1);
    percl_data_free(data);
    free(text);
}

Test(tables, any_float_survives_any_dialect) {
    enum { ROWS = 40, COLUMNS = 4 };
    static const char *const separators[] = {",", ";", "\t", "  ", "|", ", "};
    static const char *const endings[] = {"\n", "\r\n", "\r"};
    for (uint32_t seed = 0; seed < 72; seed++) {
        float values[ROWS * COLUMNS];
        char text[ROWS * COLUMNS * 32], *end = text;
        for (uint32_t i = 0; i < ROWS * COLUMNS; i++) {
            const uint32_t bits = percl_random_bits(percl_random_key(seed, 0, 0), i);
            memcpy(&values[i], &bits, sizeof bits);
            values[i] = isfinite(values[i]) ? values[i] : 0.5F;
            char *cell = end;
            end += sprintf(end, seed / 18 % 2 ? "\"%.9g\"" : "%.17g", (double)values[i]);
            if (seed >= 36 && seed % 6 == 1 && strchr(cell, '.')) {
                *strchr(cell, '.') = ',';
            }
            end = stpcpy(end, separators[seed % 6]);
            if (i % COLUMNS == COLUMNS - 1) {
                end += sprintf(end, "%u%s", i % 3, endings[seed / 6 % 3]);
            }
        }
        percl_data *data = read_text(text, "");
        cr_assert_eq(percl_data_about(data)->rows * percl_data_about(data)->features,
                     ROWS * COLUMNS);
        cr_assert_arr_eq(percl_data_features(data), values, sizeof values, "seed %u", seed);
        percl_data_free(data);
    }
}

Test(tables, years_above_small_numbers_are_a_header) {
    char text[1024], *end = text + sprintf(text, "2020,2021,label\n");
    for (int row = 0; row < 10; row++) {
        end += sprintf(end, "%d,%d,%c\n", row, 2 * row + 1, 'p' + row % 2);
    }
    const char *const files[] = {text, strchr(text, '\n') + 1};
    for (size_t f = 0; f < 2; f++) {
        percl_data *data = read_text(files[f], "");
        cr_expect_eq(percl_data_about(data)->rows, 10);
        percl_data_free(data);
    }
}

Test(tables, a_short_header_never_shifts_the_names_in_silence) {
    refuse_text("x,y\n0.5,1,0\n1.5,2,1\n2.5,3,0\n3.5,4,1\n", "", "the header has 2 cells");
    percl_data *data = read_text("x,y\n1,1,0\n2,2,1\n3,3,0\n4,4,1\n", "");
    expect_notice(data, "one name short");
    percl_data_free(data);
}
