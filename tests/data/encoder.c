#include "data/encode/encoder.h"
#include "base/random.h"
#include "files.h"

#include <stdlib.h>

static percl_data *array_of(const float *values, size_t count, size_t columns) {
    percl_data *data = NULL;
    percl_error error;
    cr_assert_eq(percl_data_from_array(values, count / columns, columns, &data, &error), PERCL_OK);
    return data;
}

/* Fits to the first array, and expects the second to become the third. */
static void check(percl_scale scale, size_t bins, size_t columns, const float *train, size_t count,
                  const float *test, size_t test_count, const float *expected, size_t size) {
    percl_data *first = array_of(train, count, columns),
               *second = array_of(test, test_count, columns);
    percl_encoder *encoder = fit(first, scale, bins);
    expect_inputs(encoder, second, expected, size);
    percl_encoder_free(encoder);
    percl_data_free(first);
    percl_data_free(second);
}

Test(encoder, no_scaling_borrows_a_clean_table) {
    percl_data *data = read_text("t,k,y\n1,7,p\n2,7,q\n3,7,p\n", "");
    percl_encoder *plain = fit(data, PERCL_SCALE_NONE, 0),
                  *scaled = fit(data, PERCL_SCALE_STANDARD, 0);
    expect_inputs(plain, data, LIST(1, 7, 2, 7, 3, 7));
    cr_assert_eq(percl_encode_in_place(plain, data), percl_data_features(data));
    cr_assert_null(percl_encode_in_place(scaled, data));
    percl_data *swapped = read_for(plain, "k,t\n7,1\n", ""),
               *holed = read_for(plain, "t,k\n,7\n", "");
    cr_assert_null(percl_encode_in_place(plain, swapped));
    cr_assert_null(percl_encode_in_place(plain, holed));
    percl_data_free(swapped);
    percl_data_free(holed);
    percl_encoder_free(plain);
    percl_encoder_free(scaled);
    percl_data_free(data);
}

Test(encoder, standard_scaling_uses_the_population_deviation) {
    check(PERCL_SCALE_STANDARD, 0, 3, LIST(1, 5, 16000000, 5, 5, 16000002), LIST(203, 9, 16000003),
          LIST(100, 0, 2));
}

Test(encoder, a_nearly_constant_column_stays_small) {
    static float corner[5000] = {0.004F};
    check(PERCL_SCALE_STANDARD, 0, 1, corner, 5000, LIST(0.004F, 1, -1), LIST(10, 10, -10));
}

Test(encoder, robust_scaling_clips_smoothly_and_falls_back_to_the_range) {
    /* The quartiles are 2 and 4, and then both 0. A z of 4 becomes 2.4. */
    check(PERCL_SCALE_ROBUST, 0, 2, LIST(1, 0, 2, 0, 3, 0, 4, 0, 900, 8), LIST(11, -16, 3e38F, 0),
          LIST(2.4F, -2.4F, 3, 0));
}

Test(encoder, missing_numbers_get_the_median_and_an_indicator) {
    check(PERCL_SCALE_NONE, 0, 2, LIST(1, 1, NAN, 2, 2, 4, 9, 8), LIST(NAN, NAN, 5, 5),
          LIST(2, 1, 3, 5, 0, 5));
}

Test(encoder, bins_are_piecewise_linear_between_quantiles) {
    check(PERCL_SCALE_NONE, 2, 2, LIST(0, 0, 1, 1, 2, 0, 6, 1, 10, 1), LIST(1, 0, 4, 1, 99, 1),
          LIST(1, 0.5F, 0, 0, 4, 1, 0.25F, 1, 99, 1, 1, 1));
}

Test(encoder, only_the_given_rows_are_fitted) {
    percl_data *data = read_text("a,c,y\n900,x,900\n1,u,10.5\n3,v,14.5\n", "");
    const size_t list[] = {0, 2, 1};
    const percl_rows rows = {list, 1, 2};
    percl_encoder *encoder = NULL;
    percl_error error;
    cr_assert_eq(percl_encoder_fit(data, rows,
                                   (percl_encoding){PERCL_SCALE_STANDARD, true, .bins = 0},
                                   &encoder, &error),
                 PERCL_OK);
    expect_inputs(encoder, data, LIST(898, 0, 0, -1, 1, 0, 1, 0, 1));
    float targets[2];
    cr_assert_eq(percl_encode_targets(encoder, data, rows, targets, NULL, &error), PERCL_OK);
    expect_values(targets, 2, LIST(1, -1));
    cr_assert_float_eq(percl_decode_target(encoder->targets, 2), 16.5, 1e-9);
    percl_encoder_free(encoder);
    percl_data_free(data);
}

/* The lightest weight is 1, so that the quantiles are those of the copies too. */
Test(encoder, a_weight_counts_as_that_many_copies) {
    percl_data *weighted =
                   read_text("x,w,y\n1,1,0.5\n2,3,1.5\n4,1,9\n8,2,4\n,1,2\n", "weight-column=w"),
               *copies = read_text("x,y\n1,0.5\n2,1.5\n2,1.5\n2,1.5\n4,9\n8,4\n8,4\n,2\n", "");
    const percl_data *both[] = {weighted, copies};
    for (int scale = PERCL_SCALE_STANDARD; scale <= PERCL_SCALE_RANK; scale++) {
        const percl_encoding encoding = {(percl_scale)scale, true, .bins = 3,
                                         .target_scale =
                                             scale == PERCL_SCALE_RANK ? PERCL_TARGETS_ROBUST : 0};
        float found[2][8 * 5 + 8] = {{0}};
        for (size_t i = 0; i < 2; i++) {
            percl_encoder *encoder = NULL;
            const percl_rows all = {.count = 8};
            cr_assert(!percl_encoder_fit(both[i], (percl_rows){.count = both[i]->info.rows},
                                         encoding, &encoder, NULL) &&
                      !percl_encode_features(encoder, copies, all, found[i] + 8, NULL) &&
                      !percl_encode_targets(encoder, copies, all, found[i], NULL, NULL));
            percl_encoder_free(encoder);
        }
        for (size_t i = 0; i < sizeof *found / sizeof **found; i++) {
            cr_assert_float_eq(found[0][i], found[1][i], 1e-6, "scale %d, value %zu", scale, i);
        }
    }
    percl_data_free(weighted);
    percl_data_free(copies);
}

Test(encoder, rare_categories_share_an_input) {
    char text[8192], *end = stpcpy(text, "c,y\n");
    for (int i = 0; i < 320; i++) {
        end += sprintf(end, "c%03d,%d\n", i < 300 ? 20 + i % 100 : i - 300, i % 2);
    }
    percl_data *data = read_text(text, "");
    percl_encoder *encoder = fit(data, PERCL_SCALE_NONE, 0);
    percl_data *later = read_for(encoder, "c\nc020\nc003\nnew\n", "");
    const float expected[3 * 101] = {[0] = 1, [201] = 1, [302] = 1};
    expect_inputs(encoder, later, expected, sizeof expected / sizeof *expected);
    percl_data_free(later);
    percl_encoder_free(encoder);
    percl_data_free(data);
}

Test(encoder, json_and_copies_keep_every_bit) {
    enum { ROWS = 30, MOST = ROWS * 16 };
    for (uint32_t seed = 0; seed < 12; seed++) {
        char text[4096], *end = stpcpy(text, "id,\"é \"\"a\"\"\",c,y\n");
        for (uint32_t i = 0; i < ROWS; i++) {
            end += sprintf(end, "%u,%g,%c,%g\n", i, i % 7 ? percl_random_normal(seed, i) : NAN,
                           "uvw?"[i % 4], seed % 2 ? i % 3 : percl_random_normal(seed, ROWS + i));
        }
        percl_data *data = read_text(text, "missing=none");
        percl_encoder *all[3] = {fit(data, (percl_scale)(seed % 3), seed % 5)};
        char *json[3];
        float values[3][MOST] = {{0}};
        percl_error error;
        const percl_rows rows = {.count = ROWS};
        cr_assert_eq(percl_encoder_copy(all[0], &all[1], &error), PERCL_OK);
        for (size_t i = 0; i < 3; i++) {
            cr_assert(i < 2 || percl_encoder_from_json(json[0], &all[i], &error) == PERCL_OK);
            cr_assert_eq(percl_encoder_to_json(all[i], &json[i], &error), PERCL_OK);
            cr_assert_eq(percl_encode_targets(all[i], data, rows, values[i], NULL, &error),
                         PERCL_OK);
            cr_assert_eq(percl_encode_features(all[i], data, rows, values[i] + ROWS, &error),
                         PERCL_OK);
            cr_assert_str_eq(json[i], json[0]);
            cr_assert_arr_eq(values[i], values[0], sizeof values[0]);
        }
        for (size_t i = 0; i < 3; i++) {
            free(json[i]);
            percl_encoder_free(all[i]);
        }
        percl_data_free(data);
    }
}

Test(encoder, malformed_json_is_refused) {
#define START "{\"task\":\"none\",\"scale\":\"none\",\"columns\":["
    static const char *const cases[][2] = {
        {"{", "not JSON"},
        {"[]", "\"task\""},
        {START "]}", "\"columns\""},
        {START "{\"name\":\"a\",\"role\":\"colour\"}]}", "\"role\""},
        {START "{\"name\":\"a\",\"role\":\"number\",\"scale\":1e99}]}", "\"scale\""},
        {START "{\"name\":\"a\",\"role\":\"number\",\"edges\":[1,1]}]}", "\"edges\""},
        {START "{\"name\":\"a\",\"role\":\"category\",\"categories\":[\"x\",\"x\"]}]}",
         "\"categories\""},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        percl_encoder *encoder = NULL;
        percl_error error;
        cr_assert_eq(percl_encoder_from_json(cases[i][0], &encoder, &error), PERCL_ERROR_DATA);
        cr_expect(strstr(error.message, cases[i][1]), "%s", error.message);
    }
}

Test(encoder, retargeting_keeps_the_features) {
    percl_data *old = read_text("y,a\np,1\nq,3\n", "target=y");
    percl_data *new = read_text("a,u,v\n5,10,1\n7,30,3\n", "target=u,v");
    percl_encoder *first = fit(old, PERCL_SCALE_STANDARD, 0), *second = NULL;
    percl_error error;
    cr_assert_eq(percl_encoder_retarget(first, new, (percl_rows){.count = 2},
                                        (percl_encoding){.scale_targets = true}, &second, &error),
                 PERCL_OK);
    expect_inputs(second, new, LIST(3, 5));
    cr_assert_str_eq(percl_schema_target(&second->schema, 1), "v");
    cr_assert_float_eq(percl_decode_target(second->targets, 1), 30, 1e-9);
    percl_encoder_free(first);
    percl_encoder_free(second);
    percl_data_free(old);
    percl_data_free(new);
}

Test(encoder, arrays_are_checked_and_can_be_named) {
    percl_data *data = NULL;
    percl_error error;
    cr_assert_eq(percl_data_from_array((float[]){1, INFINITY}, 1, 2, &data, &error),
                 PERCL_ERROR_DATA);
    data = array_of(LIST(1, 2, 3, 4), 2);
    cr_assert_eq(percl_data_set_labels(data, (int32_t[]){0, 3}, 3, &error), PERCL_ERROR_DATA);
    cr_assert_eq(percl_data_set_targets(data, PERCL_TASK_MULTILABEL, (float[]){0, 2}, 1, &error),
                 PERCL_ERROR_DATA);
    cr_assert_eq(percl_data_set_weights(data, (float[]){1, -1}, &error), PERCL_ERROR_DATA);
    cr_assert_eq(percl_data_set_labels(data, (int32_t[]){0, 2}, 3, &error), PERCL_OK);
    cr_assert_eq(percl_data_set_names(data, (const char *[]){"u", "u"}, NULL, &error),
                 PERCL_ERROR_ARGUMENT);
    cr_assert_eq(percl_data_set_names(data, (const char *[]){"u", "v"},
                                      (const char *[]){"r", "s", "t"}, &error),
                 PERCL_OK);
    percl_encoder *encoder = fit(data, PERCL_SCALE_NONE, 0);
    percl_data *later = read_for(encoder, "v,u,target\n8,9,s\n", "");
    expect_inputs(encoder, later, LIST(9, 8));
    float label = 0;
    cr_assert_eq(
        percl_encode_targets(encoder, later, (percl_rows){.count = 1}, &label, NULL, &error),
        PERCL_OK);
    cr_assert_eq(label, 1);
    percl_data_free(later);
    percl_encoder_free(encoder);
    percl_data_free(data);
}
