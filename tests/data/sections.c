/* The two sections that only some members of a blend take: LINEAR and STATISTICS. */
#include "base/random.h"
#include "files.h"

#include <stdlib.h>
#include <string.h>

static percl_encoder *fit_sections(const percl_data *data, bool blurred) {
    const percl_encoding encoding = {
        PERCL_SCALE_RANK,   true,           .numbers_first = true, .lookups = true, .dates = true,
        .blurred = blurred, .linear = true, .statistics = true};
    percl_encoder *encoder = NULL;
    percl_error error;
    cr_assert_eq(
        percl_encoder_fit(data, (percl_rows){.count = data->info.rows}, encoding, &encoder, &error),
        PERCL_OK, "%s", error.message);
    return encoder;
}

/* One section of all the rows, as prediction encodes it. The caller frees it. */
static float *section_of(const percl_encoder *encoder, const percl_data *data,
                         percl_section section) {
    const size_t rows = data->info.rows, width = encoder->sections[section];
    float *whole = calloc(rows * encoder->inputs, sizeof *whole);
    float *part = calloc(rows * width, sizeof *part);
    cr_assert(!percl_encode_features(encoder, data, (percl_rows){.count = rows}, whole, NULL));
    percl_copy_view(encoder, ~((percl_view)1 << section), whole, rows, part, width);
    free(whole);
    return part;
}

static char *json_of(const percl_encoder *encoder) {
    char *json = NULL;
    cr_assert_eq(percl_encoder_to_json(encoder, &json, NULL), PERCL_OK);
    return json;
}

static void expect_linear(const percl_encoder *encoder, const char *text, const float *expected,
                          size_t size) {
    percl_data *data = read_for(encoder, text, "");
    float *found = section_of(encoder, data, PERCL_SECTION_LINEAR);
    expect_values(found, data->info.rows * encoder->sections[PERCL_SECTION_LINEAR], expected, size);
    free(found);
    percl_data_free(data);
}

Test(linear, numbers_are_standardised_and_held_within_their_range) {
    percl_data *data = read_text("a,c,k,y\n0,u,7,1\n0,v,7,2.5\n4,u,7,3\n4,v,7,4\n", "");
    percl_encoder *encoder = fit_sections(data, false), *extended = NULL;
    cr_assert_eq(encoder->sections[PERCL_SECTION_STATISTICS], 0);
    expect_linear(encoder, "a,c,k\n3,u,9\n-50,u,7\n,u,7\n", LIST(0.5F, 0, -1, 0, 0, 0));
    percl_data *later = read_for(encoder, "a,c,k,y\n10,w,7,1\n,u,7,1\n", "");
    cr_assert_eq(percl_encoder_extend(encoder, later, false, &extended, NULL), PERCL_OK);
    expect_linear(extended, "a,c,k\n3,u,7\n-50,u,7\n50,u,7\n", LIST(0.5F, 0, -1, 0, 4, 0));
    size_t inputs[8] = {0};
    cr_assert_eq(extended->inputs, 8);
    percl_trace_extension(encoder, extended, inputs, NULL);
    cr_assert(inputs[6] == 4 && inputs[7] == 5);
    percl_encoder_free(extended);
    percl_encoder_free(encoder);
    percl_data_free(later);
    percl_data_free(data);
}

Test(linear, time_goes_on_beyond_the_span_once_the_bounds_allow) {
    percl_data *data = read_text("day,y\n2024-01-01,1.5\n2024-01-15,2\n", "");
    percl_encoder *encoder = fit_sections(data, false), *read = NULL;
    encoder->features->linear.least = -1e6F;
    encoder->features->linear.most = 1e6F;
    char *json = json_of(encoder);
    cr_assert_eq(percl_encoder_from_json(json, &read, NULL), PERCL_OK);
    percl_data *later = read_for(read, "day\n2024-03-18\n2023-12-18\n", "");
    float *found = section_of(read, later, PERCL_SECTION_LINEAR);
    cr_assert_float_eq(found[0], 10, 1e-5);
    cr_assert_float_eq(found[read->numbers], -3, 1e-5);
    free(found);
    free(json);
    percl_encoder_free(read);
    percl_encoder_free(encoder);
    percl_data_free(later);
    percl_data_free(data);
}

Test(linear, one_far_row_cannot_be_worked_out) {
    char *json[2];
    for (size_t i = 0; i < 2; i++) {
        char text[128];
        snprintf(text, sizeof text, "a,y\n0,1.5\n0,2\n0,1\n0,2\n0,1\n0,2\n0,1\n%zu,2\n", 1234 + i);
        percl_data *data = read_text(text, "");
        percl_encoder *encoder = fit_sections(data, true);
        cr_assert_gt(encoder->features->linear.most, 2);
        json[i] = json_of(encoder);
        percl_encoder_free(encoder);
        percl_data_free(data);
    }
    cr_assert_str_eq(json[0], json[1]);
    free(json[0]);
    free(json[1]);
}

enum { ROWS = 3000, VALUES = 20 };

static uint32_t value_of(uint32_t column, uint32_t row) {
    return percl_random_bits(column, row) % (column == 2 ? 3 : VALUES);
}

static double pair_effect(uint32_t row) {
    return percl_random_normal(7, value_of(0, row) * VALUES + value_of(1, row));
}

/* Two columns of many values, one of three, and one that the first determines. The target is noise
 * plus `strength` times an effect of the first two together. `more` follows as it is. */
static percl_data *table_of(double strength, const char *more, const char *settings) {
    char *text = calloc(ROWS + 100, 64), *end = stpcpy(text, "a,b,c,d,y\n");
    for (uint32_t i = 0; i < ROWS; i++) {
        end += sprintf(end, "a%u,b%u,%s,d%u,%.4f\n", value_of(0, i), value_of(1, i),
                       (const char *[]){"", "on", "off"}[value_of(2, i)], value_of(0, i) % 2,
                       strength * pair_effect(i) + percl_random_normal(9, i));
    }
    stpcpy(end, more);
    percl_data *data = read_text(text, settings);
    free(text);
    return data;
}

static float *out_of_fold(const percl_encoder *encoder, const percl_data *data, size_t first,
                          size_t count) {
    const size_t width = encoder->sections[PERCL_SECTION_STATISTICS];
    float *values = calloc(data->info.rows * width, sizeof *values);
    cr_assert(!percl_encode_out_of_fold(encoder, data, (percl_rows){.count = data->info.rows},
                                        first, count, values, width, NULL));
    return values;
}

static double correlation(const float *x, size_t stride, const float *y) {
    double sx = 0, sy = 0, xx = 0, yy = 0, xy = 0;
    for (size_t i = 0; i < ROWS; i++) {
        const double a = x[i * stride], b = y[i];
        sx += a, sy += b, xx += a * a, yy += b * b, xy += a * b;
    }
    return (ROWS * xy - sx * sy) / sqrt((ROWS * xx - sx * sx) * (ROWS * yy - sy * sy));
}

/* The tables of table_of are those of a, b, ab, ac, bc and bd. */
enum { WIDTH = 12, PAIR_MEAN = 4 };

Test(statistics, out_of_fold_means_know_nothing_of_a_target_of_noise) {
    percl_data *data = table_of(0, "", "");
    percl_encoder *encoder = fit_sections(data, true);
    cr_assert_eq(encoder->sections[PERCL_SECTION_STATISTICS], WIDTH);
    float *fair = out_of_fold(encoder, data, 0, 0);
    float *stored = section_of(encoder, data, PERCL_SECTION_STATISTICS);
    cr_assert_gt(correlation(stored + PAIR_MEAN, WIDTH, data->targets), 0.25);
    for (size_t i = 0; i < WIDTH; i++) {
        cr_expect_lt(fabs(correlation(fair + i, WIDTH, data->targets)), 0.06, "input %zu", i);
    }
    free(fair);
    free(stored);
    percl_encoder_free(encoder);
    percl_data_free(data);
}

Test(statistics, a_planted_pair_shows_and_counts_match_those_of_prediction) {
    percl_data *data = table_of(2, "", "");
    percl_encoder *encoder = fit_sections(data, true);
    float *fair = out_of_fold(encoder, data, 0, ROWS / 8);
    float *stored = section_of(encoder, data, PERCL_SECTION_STATISTICS);
    cr_assert_gt(correlation(fair + PAIR_MEAN, WIDTH, data->targets), 0.7);
    cr_assert_lt(correlation(fair, WIDTH, data->targets), 0.3);
    double squares = 0, count_gap = 0;
    for (size_t row = 0; row < ROWS; row++) {
        squares += stored[row * WIDTH + PAIR_MEAN] * stored[row * WIDTH + PAIR_MEAN] / ROWS;
        count_gap += (fair[row * WIDTH + 1] - stored[row * WIDTH + 1]) / ROWS;
    }
    cr_assert_float_eq(squares, 1, 0.25);
    cr_assert_float_eq(count_gap, 0, 0.01);
    free(fair);
    free(stored);
    percl_encoder_free(encoder);
    percl_data_free(data);
}

/* More pairs than a weak table may keep, each with no more rows than privacy asks for. */
Test(statistics, a_strong_pair_keeps_its_rare_values) {
    enum { SIDE = 130, PAIRS = SIDE * SIDE, COUNT = PAIRS * PERCL_LEAST_SHARING_ROWS };
    char *text = calloc(COUNT + 1, 20), *end = stpcpy(text, "user_id,item_id,y\n");
    for (uint32_t i = 0; i < COUNT; i++) {
        end += sprintf(end, "%u,%u,%.2f\n", i % SIDE, i / SIDE % SIDE,
                       percl_random_normal(7, i % PAIRS) + percl_random_normal(9, i) / 2);
    }
    percl_data *data = read_text(text, "");
    percl_encoder *encoder = fit_sections(data, true);
    cr_assert_eq(encoder->statistics.count, 3);
    cr_assert_eq(encoder->statistics.items[2].table.count, PAIRS);
    float *fair = out_of_fold(encoder, data, 0, 0);
    cr_assert_gt(correlation(fair + PAIR_MEAN, 6, data->targets), 0.55);
    free(fair);
    free(text);
    percl_encoder_free(encoder);
    percl_data_free(data);
}

Test(statistics, no_row_sees_its_own_target_or_a_hidden_one) {
    percl_data *data = table_of(2, "", "");
    percl_encoder *encoder = fit_sections(data, true);
    float *before = out_of_fold(encoder, data, 100, 400);
    for (size_t row = 100; row < 500; row++) {
        data->targets[row] += 50;
    }
    float *hidden = out_of_fold(encoder, data, 100, 400);
    cr_assert_arr_eq(hidden, before, sizeof(float[ROWS][WIDTH]));
    data->targets[0] += 50;
    float *own = out_of_fold(encoder, data, 100, 400);
    cr_assert_arr_eq(own, before, sizeof(float[WIDTH]));
    cr_assert_neq(memcmp((void *)own, (void *)before, sizeof(float[ROWS][WIDTH])), 0);
    free(before);
    free(hidden);
    free(own);
    percl_encoder_free(encoder);
    percl_data_free(data);
}

Test(statistics, no_row_sees_its_own_group) {
    percl_data *data = table_of(2, "", "group=a");
    percl_encoder *encoder = fit_sections(data, true);
    const size_t width = encoder->sections[PERCL_SECTION_STATISTICS];
    float *before = out_of_fold(encoder, data, 0, 0);
    for (uint32_t row = 0; row < ROWS; row++) {
        data->targets[row] += value_of(0, row) == value_of(0, 0) ? 50.0F : 0;
    }
    float *after = out_of_fold(encoder, data, 0, 0);
    cr_assert_arr_eq(after, before, width * sizeof *after);
    cr_assert_neq(memcmp((void *)after, (void *)before, ROWS * width * sizeof *after), 0);
    free(before);
    free(after);
    percl_encoder_free(encoder);
    percl_data_free(data);
}

/* Swapping the targets of two rare values keeps every sum but theirs. */
Test(statistics, a_rare_value_leaves_no_trace) {
#define FOUR(row) row row row row
    static const char *const rows[] = {FOUR("p,b1,on,d0,8\n") FOUR("q,b1,on,d0,0\n"),
                                       FOUR("p,b1,on,d0,0\n") FOUR("q,b1,on,d0,8\n")};
    char *json[2];
    for (size_t i = 0; i < 2; i++) {
        percl_data *data = table_of(2, rows[i], "");
        percl_encoder *encoder = fit_sections(data, true);
        float *stored = section_of(encoder, data, PERCL_SECTION_STATISTICS);
        float *fair = out_of_fold(encoder, data, 0, ROWS / 2);
        const size_t last = (size_t)(ROWS + 7) * WIDTH;
        cr_assert(stored[last] == 0 && stored[last + 1] == 0 && stored[last + 3] > 0);
        cr_assert(fair[last] == 0 && fair[last + 1] == 0 && fair[last + 3] > 0);
        json[i] = json_of(encoder);
        free(stored);
        free(fair);
        percl_encoder_free(encoder);
        percl_data_free(data);
    }
    cr_assert_str_eq(json[0], json[1]);
    free(json[0]);
    free(json[1]);
}

Test(statistics, rows_count_by_their_weights) {
    char text[8192], *end = stpcpy(text, "a,w,y\n");
    for (int i = 0; i < 200; i++) {
        const int value = i / 10, label = i % 2;
        end += sprintf(end, "a%02d,%d,%d\n", value, label == value % 2 ? 9 : 1, label);
    }
    percl_data *data = read_text(text, "weight-column=w");
    percl_encoder *encoder = fit_sections(data, true);
    float *stored = section_of(encoder, data, PERCL_SECTION_STATISTICS);
    cr_assert_float_eq(stored[0], -1, 0.13);
    cr_assert_float_eq(stored[1], log(11) / 4, 1e-3);
    cr_assert_float_eq(stored[20], 1, 0.13);
    free(stored);
    percl_encoder_free(encoder);
    percl_data_free(data);
}

Test(statistics, the_file_and_a_copy_keep_every_bit_until_the_section_is_dropped) {
    percl_data *data = table_of(2, "", "");
    percl_encoder *all[3] = {fit_sections(data, true)};
    char *json = json_of(all[0]);
    float *stored = section_of(all[0], data, PERCL_SECTION_STATISTICS);
    float *fair = out_of_fold(all[0], data, 0, 300);
    cr_assert(!percl_encoder_copy(all[0], &all[1], NULL) &&
              !percl_encoder_from_json(json, &all[2], NULL));
    percl_encoder_free(all[0]);
    for (size_t i = 1; i < 3; i++) {
        float *found[] = {section_of(all[i], data, PERCL_SECTION_STATISTICS),
                          out_of_fold(all[i], data, 0, 300)};
        cr_assert_arr_eq(found[0], stored, sizeof(float[ROWS][WIDTH]));
        cr_assert_arr_eq(found[1], fair, sizeof(float[ROWS][WIDTH]));
        const size_t inputs = all[i]->inputs;
        percl_encoder_drop(all[i], PERCL_WITHOUT(STATISTICS) | PERCL_WITHOUT(LINEAR) |
                                       PERCL_WITHOUT(LOOKUPS));
        char *dropped = json_of(all[i]);
        cr_assert(all[i]->inputs == inputs - WIDTH && !strstr(dropped, "statistics") &&
                  !strstr(dropped, "linear"));
        free(dropped);
        free(found[0]);
        free(found[1]);
        percl_encoder_free(all[i]);
    }
    free(json);
    free(stored);
    free(fair);
    percl_data_free(data);
}

Test(statistics, new_rows_replace_only_the_values_that_they_have_more_often) {
    percl_data *data = table_of(2, "", "");
    percl_encoder *encoder = fit_sections(data, true), *extended = NULL;
    char text[8192], *end = stpcpy(text, "a,b,c,d,y\n");
    for (int i = 0; i < 400; i++) {
        end = stpcpy(end, i < 10    ? "a1,b1,on,d1,-3\n"
                          : i < 100 ? "new,b1,dim,d1,-3\n"
                                    : "a2,b2,,d0,3\n");
    }
    percl_data *later = read_for(encoder, text, "");
    cr_assert_eq(percl_encoder_extend(encoder, later, true, &extended, NULL), PERCL_OK);
    float *was = section_of(encoder, later, PERCL_SECTION_STATISTICS);
    float *is = section_of(extended, later, PERCL_SECTION_STATISTICS);
    const size_t fresh = (size_t)10 * WIDTH, commoner = (size_t)100 * WIDTH;
    cr_assert(is[0] == was[0] && is[1] == was[1]);
    cr_assert(was[fresh + 1] == 0 && is[fresh] < -1 && is[commoner] > 1);
    cr_assert_float_eq(is[commoner + 1], log(301) / 4, 1e-3);
    free(was);
    free(is);
    was = section_of(encoder, data, PERCL_SECTION_STATISTICS);
    is = section_of(extended, data, PERCL_SECTION_STATISTICS);
    for (uint32_t row = 0; row < ROWS; row++) {
        const bool untouched = value_of(0, row) > 2 && value_of(1, row) > 2;
        const size_t at = (size_t)row * WIDTH;
        cr_assert(!untouched ||
                  memcmp((void *)(is + at), (void *)(was + at), sizeof(float[WIDTH])) == 0);
    }
    size_t inputs[64] = {0}, entries[64] = {0};
    percl_trace_extension(encoder, extended, inputs, entries);
    cr_assert(inputs[2] == 2 && inputs[1 + WIDTH] == 1 + WIDTH);
    free(was);
    free(is);
    percl_encoder_free(extended);
    percl_encoder_free(encoder);
    percl_data_free(later);
    percl_data_free(data);
}

Test(statistics, other_targets_get_tables_of_the_same_width) {
    char text[8192], *end = stpcpy(text, "a,class,amount\n");
    for (int i = 0; i < 400; i++) {
        end += sprintf(end, "a%02d,%c,%d.5\n", i % 20, "uvwxyzzzzz"[i % 10], i % 20);
    }
    percl_data *classes = read_text(text, "target=class ignore=amount");
    percl_data *amounts = read_text(text, "target=amount ignore=class");
    percl_encoder *encoder = fit_sections(classes, true), *extended = NULL, *other = NULL;
    cr_assert_eq(encoder->statistics.targets[0], 5, "the commonest class comes first");
    cr_assert(!percl_encoder_extend(encoder, amounts, true, &extended, NULL) &&
              !percl_encoder_retarget(extended, amounts, (percl_rows){.count = 400},
                                      (percl_encoding){.scale_targets = true}, &other, NULL));
    cr_assert_eq(other->sections[PERCL_SECTION_STATISTICS], 5);
    float *found = section_of(other, amounts, PERCL_SECTION_STATISTICS);
    cr_assert_float_eq(found[0], -1.65, 0.2);
    cr_assert(found[1] == 0 && found[3] == 0 && found[4] > 0);
    free(found);
    percl_encoder_free(other);
    percl_encoder_free(extended);
    percl_encoder_free(encoder);
    percl_data_free(amounts);
    percl_data_free(classes);
}

Test(statistics, a_damaged_table_is_refused) {
    static const char *const cases[][2] = {
        {"\"first\":2", "\"first\""},
        {"\"first\":1", "\"first\""},
        {"\"second\":1", "\"second\""},
        {"\"keys\":[2,1],\"values\":[0,0,0,0]", "\"keys\""},
        {"\"keys\":[1,2],\"values\":[0,0,0]", "\"values\""},
        {"\"keys\":[1],\"values\":[0,0.5]", "\"values\""},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char json[512];
        snprintf(json, sizeof json,
                 "{\"task\":\"none\",\"scale\":\"none\",\"numbers_first\":true,\"columns\":["
                 "{\"name\":\"a\",\"role\":\"category\"},{\"name\":\"b\",\"role\":\"number\"}],"
                 "\"statistics\":{\"means\":[0],\"tables\":["
                 "{\"least_rows\":5,\"priors\":[1],\"scales\":[1],%s}]}}",
                 cases[i][0]);
        percl_encoder *encoder = NULL;
        percl_error error;
        cr_assert_eq(percl_encoder_from_json(json, &encoder, &error), PERCL_ERROR_DATA);
        cr_expect(strstr(error.message, cases[i][1]), "%s", error.message);
    }
}
