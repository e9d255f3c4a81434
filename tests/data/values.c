/* Equal values are one, and different values are not, in training and in later files. */
#include "base/random.h"
#include "files.h"

#include <stdlib.h>

/* A table whose first column runs through the cells, which | separates, three times. */
static const char *table_of(const char *cells) {
    static char text[2048];
    char *end = stpcpy(text, "v;y\n");
    for (int round = 0, row = 0; round < 3; round++) {
        for (const char *cell = cells; *cell; row++) {
            const int length = (int)strcspn(cell, "|");
            end += sprintf(end, "%.*s;%c\n", length, cell, 'p' + row % 2);
            cell += length + (cell[length] == '|');
        }
    }
    return text;
}

Test(values, a_column_has_as_many_as_it_should) {
    static const char *const cases[][3] = {
        {"250.1|250.10|V58", "", "3 categories"},
        {"250,1|250,10|V58", "", "3 categories"},
        {"250|250.0|250.00|250.01|401.9|401.90|E812", "", "7 categories"},
        {"007|7|A7|B7", "", "4 categories"},
        {"123456789|123456790|X1|X2", "", "4 categories"},
        {"1|1.0|+1|2", "categorical=v", "2 categories"},
        {"Liège|Lie\xCC\x80ge|Gent", "", "2 categories"},
        {"Liège|Lie\xCC\x80ge|LIÈGE", "categorical=v", "2 categories"},
        {"Liège|LIE\xCC\x80GE|Liege", "", "2 categories"},
        {"TRUE|false|T|F|1|0.0|yes|No", "", "2 categories"},
        {"TRUE|true|False", "categorical=v", "2 categories"},
        {"WAHR|FALSCH|true", "", "2 categories"},
        {"T|F|N", "", "3 categories"},
        {"0|5 kg|7 kg", "", "0 to 7 kg"},
        {"$5.50|0.00|$7", "", "0 to 7 $"},
        {"-200,0|1,5|-2e2|-200|3", "missing=-200", "1.5 to 3, 9 missing"},
        {"-9.90|1.5|3", "missing=-9,9", "1.5 to 3, 3 missing"},
        {"999.0 kg|1.5 kg|3 kg", "missing=999", "1.5 to 3 kg, 3 missing"},
        {"EU|NA|SA|", "not-missing=NA", "3 categories"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        percl_data *data = read_text(table_of(cases[i][0]), cases[i][1]);
        cr_expect_str_eq(percl_data_column(data, 0)->details, cases[i][2], "%s gives %s",
                         cases[i][0], percl_data_column(data, 0)->details);
        percl_data_free(data);
    }
}

static percl_encoder *reloaded(const char *text, const char *settings) {
    percl_data *data = read_text(text, settings);
    percl_encoder *fitted = fit(data, PERCL_SCALE_NONE, 0), *loaded = NULL;
    char *json = NULL;
    cr_assert_eq(percl_encoder_to_json(fitted, &json, NULL), PERCL_OK);
    cr_assert_eq(percl_encoder_from_json(json, &loaded, NULL), PERCL_OK, "%s", json);
    free(json);
    percl_encoder_free(fitted);
    percl_data_free(data);
    return loaded;
}

/* The one later row gives these inputs. */
static void expect_later(const char *training, const char *settings, const char *later,
                         const float *inputs, size_t count) {
    percl_encoder *encoder = reloaded(training, settings);
    percl_data *data = read_for(encoder, later, "");
    cr_assert_eq(percl_data_about(data)->rows, 1, "%s", later);
    expect_inputs(encoder, data, inputs, count);
    percl_data_free(data);
    percl_encoder_free(encoder);
}

Test(values, a_later_file_may_spell_them_otherwise) {
    expect_later(table_of("250.1|250.10|V58"), "", "v\n250.10\n", LIST(0, 1, 0));
    expect_later(table_of("2|J|K"), "", "v\n2.0\n", LIST(1, 0, 0));
    expect_later(table_of("2.0|J|K"), "", "v\n2\n", LIST(1, 0, 0));
    expect_later(table_of("Gent|Lie\xCC\x80ge"), "", "v\nLiège\n", LIST(0, 1));
    expect_later(table_of("Gent|Liège"), "", "v\nLIE\xCC\x80GE\n", LIST(0, 1));
    expect_later("é,y\n1,p\n2,q\n", "", "x,e\xCC\x81\n5,7\n", LIST(7));
    expect_later(table_of("False|True"), "", "v\n1\n", LIST(0, 1));
    expect_later(table_of("N|Y"), "", "v\nFALSE\n", LIST(1, 0));
    expect_later(table_of("0|1"), "", "v\nTRUE\n", LIST(1));
    expect_later(table_of("EU|NA"), "not-missing=NA", "v\nNA\n", LIST(0, 1));
    expect_later(table_of("3|-200"), "missing=-200", "v\n-200.00\n", LIST(3, 1));
}

Test(values, a_word_that_was_read_as_missing_gets_a_notice) {
    percl_data *data = read_text(table_of("EU|NA|SA"), "");
    expect_notice(data, "--not-missing NA");
    percl_data_free(data);
    refuse_text("x,y\n1,EU\n2,NA\n", "", "--not-missing NA");
}

Test(values, the_model_settles_what_a_later_file_leaves_open) {
    const char *german = "a\tb\ty\n2.100\t1,5\tp\n3.200\t2\tq\n";
    expect_later(german, "", "a\tb\n7.500\t55\n", LIST(7500, 55));
    expect_later(german, "", "7,500;55", LIST(7.5F, 55));
    expect_later(german, "", "a\tb\n7.5\t55\n", LIST(7.5F, 55));
    expect_later(german, "", "a,b\n7.500,55\n", LIST(7.5F, 55));
    expect_later("a;y\n1,5;p\n2;q\n", "", "2,5\n", LIST(2.5F));
    expect_later("a,y\n1.5,p\n2,q\n", "", "a\n2,5\n", LIST(2.5F));
    expect_later("a,b,y\n1.5,1,p\n2,2,q\n", "", "\"1,234\",5", LIST(1234, 5));
    expect_later("a:b:y\n1:2:p\n3:4:q\n", "separator=:", "5:6\n", LIST(5, 6));
    expect_later("a:b:y\n1:2:p\n3:4:q\n", "separator=:", "5,6\n", LIST(5, 6));
    const char *titled = "from,to,unit\n1,9,m\na,b,y\n1,2,p\n3,4,q\n";
    expect_later(titled, "skip-rows=2", "from,to,unit\n2,8,m\na,b,y\n5,6,p\n", LIST(5, 6));
    expect_later(titled, "skip-rows=2", "a,b,y\n5,6,p\n", LIST(5, 6));
    const char *counted = "2,2,setosa,other\n1.5,2,0\n3.5,4,1\n";
    expect_later(counted, "skip-rows=1", "1,2,setosa,other\n5,6,1\n", LIST(5, 6));
    expect_later(counted, "skip-rows=1", "5,6,1\n", LIST(5, 6));
    percl_encoder *encoder = reloaded("a,b,y\n1.5,1,p\n2,2,q\n", "");
    refuse_for(encoder, "a;b\n1,234;5\n", "could be 1234 or 1.234");
    percl_encoder_free(encoder);
}

/* Rows of weight 0 come first, so that the column shows late that it needs float64. */
Test(values, a_large_number_keeps_its_digits_wherever_it_stands) {
    char text[8192], *end = stpcpy(text, "t,w,y\n");
    for (int row = 0; row < 200; row++) {
        end += sprintf(end, "%d,%d,%d\n", row < 100 ? 1000 * row : 1710000000 + row, row >= 100,
                       row % 2);
    }
    percl_data *data = read_text(text, "weight-column=w");
    for (size_t row = 100; row < 200; row++) {
        cr_assert_eq(percl_data_value(data, 0, row), 1710000000 + (double)row);
    }
    percl_data_free(data);
}

Test(values, a_sorted_column_that_float32_holds_takes_no_more_memory) {
    enum { ROWS = 60000 };
    char *text = malloc((size_t)40 * ROWS), *end = stpcpy(text, "drifts,stays,y\n");
    for (int row = 0; row < ROWS; row++) {
        end += sprintf(end, "%.3f,%d,%d\n", 1000 + row / 1000.0, 1710000000 + row, row % 2);
    }
    percl_data *data = read_text(text, "");
    cr_assert(!data->exact[0] && percl_data_value(data, 1, ROWS - 1) == 1710000000 + ROWS - 1);
    percl_data_free(data);
    free(text);
}

Test(values, a_label_keeps_its_spelling_whatever_follows_it) {
    percl_data *data = read_text("x,y\n1,007\n2,250.10\n3,V58\n4,E812\n5,V58\n6,007\n", "");
    cr_expect_eq(percl_data_about(data)->classes, 4);
    cr_expect_str_eq(percl_data_class(data, 0), "007");
    percl_data_free(data);
}

Test(values, a_number_in_a_skipped_row_does_not_become_a_category) {
    percl_data *data = read_text("v,y\n1.50,\n2,p\nV1,q\nV2,p\nV1,q\n", "");
    cr_expect_str_eq(percl_data_column(data, 0)->details, "3 categories");
    percl_data_free(data);
}

Test(values, dates_and_amounts_may_outnumber_the_limit_on_categories) {
    enum { ROWS = PERCL_MOST_CATEGORIES + 1000 };
    char *text = malloc((size_t)64 * ROWS), *end = stpcpy(text, "when,price,key,y\n");
    for (int row = 0; row < ROWS; row++) {
        end += sprintf(end, "1970-01-01 %02d:%02d:%02d,$%d,k%d,%d\n", row / 3600, row / 60 % 60,
                       row % 60, row, row, row % 2);
    }
    percl_data *data = read_text(text, "");
    cr_expect_eq(percl_data_value(data, 0, ROWS - 1), ROWS - 1);
    cr_expect_eq(percl_data_value(data, 1, ROWS - 1), ROWS - 1);
    cr_expect_str_eq(percl_data_column(data, 2)->role, "ignored");
    percl_data_free(data);
    sprintf(end, "1970-01-02,free,k,0\n");
    refuse_text(text, "", ":66538: column \"price\": \"free\" is not a number");
    free(text);
}

typedef struct {
    char separator, mark;
    const char *ending;
    bool header;
} dialect;

static dialect choose_dialect(uint32_t bits) {
    static const char *const endings[] = {"\n", "\r\n", "\r"};
    return (dialect){",;\t| "[bits % 5], ".,"[bits / 5 % 2], endings[bits / 10 % 3],
                     bits / 30 % 4 > 0};
}

/* A row's values depend only on the seed and the row. */
static const char *write_table(uint32_t seed, uint32_t rows, dialect how, bool target) {
    static char text[4096];
    const uint32_t features = 1 + seed % 4, width = features + target;
    char *end = text;
    for (uint32_t i = how.header ? 0 : width; i < (rows + 1) * width; i++) {
        const uint32_t row = i / width, column = i % width;
        const uint32_t bits = percl_random_bits(percl_random_key(seed, 0, row), column);
        char cell[32];
        /* Three decimals could also be thousands. A row that shows the mark comes second. */
        snprintf(cell, sizeof cell, "%.*f", row == 2 ? 2 : (int)(bits % 4), (bits >> 8) / 1e5 - 60);
        if (row == 0 || column == features || column == 2) {
            snprintf(cell, sizeof cell, row ? "k%u" : "c%u", row ? (row + column) % 2 : column);
        }
        char *point = strchr(cell, '.');
        if (point) {
            *point = how.mark;
        }
        end += sprintf(end, strchr(cell, how.separator) ? "\"%s\"" : "%s", cell);
        end +=
            column + 1 < width ? sprintf(end, "%c", how.separator) : sprintf(end, "%s", how.ending);
    }
    return text;
}

static void encode_later(const percl_encoder *encoder, const char *text, size_t rows,
                         float *inputs) {
    percl_data *data = read_for(encoder, text, "");
    cr_assert_eq(percl_data_about(data)->rows, rows, "%s", text);
    cr_assert_eq(percl_encode_features(encoder, data, (percl_rows){.count = rows}, inputs, NULL),
                 PERCL_OK);
    percl_data_free(data);
}

/* Equal inputs give equal predictions. */
Test(values, any_dialect_gives_the_same_inputs_even_for_one_row) {
    enum { ROWS = 12, MOST_INPUTS = 5 };
    const dialect plain = {',', '.', "\n", true};
    for (uint32_t seed = 0; seed < 600; seed++) {
        const dialect own = choose_dialect(percl_random_bits(1, seed)),
                      other = choose_dialect(percl_random_bits(2, seed));
        percl_encoder *usual = reloaded(write_table(seed, ROWS, plain, true), ""),
                      *encoder = reloaded(write_table(seed, ROWS, own, true), "");
        float expected[ROWS * MOST_INPUTS], found[ROWS * MOST_INPUTS];
        const size_t width = usual->inputs;
        encode_later(usual, write_table(seed, ROWS, plain, false), ROWS, expected);
        const struct {
            dialect how;
            uint32_t rows;
            bool target;
        } later[] = {{own, 1, false}, {own, 1, true}, {own, ROWS, false}, {other, ROWS, true}};
        for (size_t i = 0; i < sizeof later / sizeof *later; i++) {
            const char *text = write_table(seed, later[i].rows, later[i].how, later[i].target);
            encode_later(encoder, text, later[i].rows, found);
            cr_assert_arr_eq(found, expected, later[i].rows * width * sizeof *found, "seed %u:\n%s",
                             seed, text);
        }
        percl_encoder_free(usual);
        percl_encoder_free(encoder);
    }
}
