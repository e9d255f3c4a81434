/* Sparse data sets, from arrays and from LIBSVM files. */
#include "data/encode/encoder.h"
#include "files.h"

static const size_t starts[] = {0, 2, 2, 3};
static const uint32_t indices[] = {0, 2, 1};
static const float values[] = {5, 7, -1};

Test(sparse, rows_stay_sparse_unless_the_encoder_changes_them) {
    percl_data *data = NULL;
    cr_assert_eq(percl_data_from_sparse(starts, indices, values, 3, 3, &data, NULL), PERCL_OK);
    cr_assert_eq(percl_data_set_labels(data, (int32_t[]){0, 1, 0}, 2, NULL), PERCL_OK);
    percl_encoder *plain = fit(data, PERCL_SCALE_NONE, 0);
    cr_expect(percl_stays_sparse(plain, data) && !data->sparse.dense);
    expect_inputs(plain, data, LIST(5, 0, 7, 0, 0, 0, 0, -1, 0));
    percl_encoder *scaling = fit(data, PERCL_SCALE_STANDARD, 0);
    const float high = sqrtf(2), low = -high / 2;
    cr_expect(!percl_stays_sparse(scaling, data));
    expect_inputs(scaling, data, LIST(high, -low, high, low, -low, low, low, -high, low));
    EXPECT_FEATURES(data, 5, 0, 7, 0, 0, 0, 0, -1, 0);
    percl_encoder_free(plain);
    percl_encoder_free(scaling);
    percl_data_free(data);
}

Test(sparse, bad_arrays_are_named) {
    percl_data *data = NULL;
    percl_error error;
    cr_expect(percl_data_from_sparse(starts, indices, values, 3, 2, &data, &error) &&
              strstr(error.message, "indices[1] is 2"));
    cr_expect(percl_data_from_sparse((size_t[]){0, 3}, indices, values, 1, 3, &data, &error) &&
              strstr(error.message, "must rise"));
    cr_expect(percl_data_from_sparse((size_t[]){0, 2, 1}, indices, values, 2, 3, &data, &error) &&
              strstr(error.message, "starts[2]"));
}

Test(sparse, wide_libsvm_files_stay_sparse) {
    const char *const texts[] = {"1 2:3 2000:4\n? 5:9\n-1 7:0.5\n",
                                 "1 2:3 5000000:4\n? 5:9\n-1 7:0.5\n"};
    for (size_t i = 0; i < 2; i++) {
        percl_data *data = read_text(texts[i], "");
        cr_expect_eq(data->info.features, i ? 5000000 : 2000);
        cr_expect_eq(data->info.columns, i ? 1 : 2001);
        EXPECT_TARGETS(data, 1, 0);
        const percl_span span = percl_span_at(data->sparse.spans, 1);
        const percl_entry entry = data->sparse.entries[span.first];
        cr_expect(span.count == 1 && entry.index == 6 && entry.value == 0.5F);

        percl_encoder *fitted = fit(data, PERCL_SCALE_NONE, 0), *encoder = NULL;
        char *json = NULL;
        cr_assert(!percl_encoder_to_json(fitted, &json, NULL) &&
                  !percl_encoder_from_json(json, &encoder, NULL));
        percl_data *later = read_for(encoder, "-1 1:2 6000000:1\n3:1\n", "");
        cr_expect(percl_stays_sparse(encoder, later) && later->sparse.entry_count == 2);
        EXPECT_TARGETS(later, 0, NAN);
        expect_notice(later, "which training never saw");
        free(json);
        percl_encoder_free(fitted);
        percl_encoder_free(encoder);
        percl_data_free(later);
        percl_data_free(data);
    }
}
