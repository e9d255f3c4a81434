/* Arrow streams that are built by hand. Python's tests bring those of real libraries. */
#include "files.h"

#include <percl/arrow.h>

/* One column, given whole in each of `batches` batches. */
typedef struct {
    struct ArrowSchema schema;
    struct ArrowArray array;
    int batches;
    bool fails; /* in place of ending */
} source;

static int held; /* structs that were handed out, and are not yet released */

static void release_schema(struct ArrowSchema *schema) {
    schema->release = NULL;
    held--;
}

static void release_array(struct ArrowArray *array) {
    array->release = NULL;
    held--;
}

static void release_stream(struct ArrowArrayStream *stream) {
    stream->release = NULL;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema) {
    *schema = ((source *)stream->private_data)->schema;
    schema->release = release_schema;
    held++;
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *array) {
    source *from = stream->private_data;
    const bool more = from->batches-- > 0;
    *array = from->array;
    array->release = more ? release_array : NULL;
    held += more;
    return !more && from->fails;
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    (void)stream;
    return "the disk is gone";
}

static percl_status read_sources(source *sources, size_t count, percl_data **data,
                                 percl_error *error) {
    struct ArrowArrayStream streams[8];
    for (size_t i = 0; i < count; i++) {
        streams[i] = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream,
                                               &sources[i]};
    }
    const percl_status status = percl_data_from_arrow(streams, count, NULL, data, error);
    cr_assert_eq(held, 0);
    return status;
}

#define COLUMN(type, title, rows, ...)                                                             \
    {                                                                                              \
        .schema = {.format = (type), .name = (title)},                                             \
        .array = {.length = (rows),                                                                \
                  .null_count = -1,                                                                \
                  .n_buffers = sizeof((const void *[]){__VA_ARGS__}) / sizeof(void *),             \
                  .buffers = (const void *[]){__VA_ARGS__}},                                       \
        .batches = 1                                                                               \
    }

static const double halves[] = {0.5, 1.5, 2.5, 3.5};

Test(arrow, offsets_gaps_and_batches_of_any_length_line_up) {
    static const int16_t small[] = {99, -2, 99, 7, -32768};
    static const int64_t cents[] = {-150, -1, 25, 0};
    static const uint16_t half[] = {0x3C00, 0xC100};
    static const uint8_t present = 0x1B, codes[] = {1, 0};
    static const int32_t ends[] = {0, 3, 5};
    source words = COLUMN("u", "", 2, NULL, ends, " b a ");
    source sources[] = {COLUMN("s", " small ", 4, &present, small),
                        COLUMN("d:9,2", "price", 2, NULL, cents),
                        COLUMN("e", "half", 2, NULL, half), COLUMN("C", "kind", 2, NULL, codes),
                        COLUMN("g", "y", 4, NULL, halves)};
    sources[0].array.offset = 1;
    sources[1].batches = sources[2].batches = sources[3].batches = 2;
    sources[3].schema.dictionary = &words.schema;
    sources[3].array.dictionary = &words.array;
    percl_data *data = NULL;
    percl_error error;
    cr_assert_eq(read_sources(sources, 5, &data, &error), PERCL_OK, "%s", error.message);
    EXPECT_FEATURES(data, -2, -1.5F, 1, 0, NAN, 0.25F, -2.5F, 1, 7, -1.5F, 1, 0, -32768, 0.25F,
                    -2.5F, 1);
    EXPECT_TARGETS(data, 0.5F, 1.5F, 2.5F, 3.5F);
    cr_expect_str_eq(percl_data_column(data, 0)->name, "small");
    cr_expect_str_eq(percl_data_column(data, 3)->role, "category");
    percl_data_free(data);
}

Test(arrow, whole_numbers_that_are_named_like_an_id_are_categories) {
    static const int64_t ids[] = {900000001, 7, 900000002, 7};
    static const double floats[] = {3, NAN, 4, 5, 3, 4, 5, 3};
    source sources[] = {COLUMN("l", "StoreID", 4, NULL, ids), COLUMN("l", "width", 4, NULL, ids),
                        COLUMN("g", "zip code", 8, NULL, floats),
                        COLUMN("g", "y", 4, NULL, halves)};
    sources[0].batches = sources[1].batches = sources[3].batches = 2;
    percl_data *data = NULL;
    percl_error error;
    cr_assert_eq(read_sources(sources, 4, &data, &error), PERCL_OK, "%s", error.message);
    cr_expect_eq(data->schema.columns[0].categories.count, 3);
    cr_expect_eq(data->schema.columns[1].role, PERCL_ROLE_NUMBER);
    cr_expect_eq(data->schema.columns[2].categories.count, 3);
    percl_data_free(data);
}

static void refuse(source first, const char *cause) {
    source sources[] = {first, COLUMN("g", "y", 4, NULL, halves)};
    percl_data *data = NULL;
    percl_error error;
    cr_assert_eq(read_sources(sources, 2, &data, &error), PERCL_ERROR_DATA);
    cr_expect(strstr(error.message, cause), "%s", error.message);
}

Test(arrow, a_bad_stream_is_named_and_all_is_released) {
    source bad = COLUMN("g", "x", 3, NULL, halves);
    refuse(bad, "some columns end after 3 rows");
    bad.fails = true;
    refuse(bad, "the disk is gone");
    bad.schema.format = "u";
    refuse(bad, "does not fit its Arrow schema");

    static const int8_t codes[] = {0, 1, 3, 0};
    source entries = COLUMN("g", "", 3, NULL, halves), indices = COLUMN("c", "x", 4, NULL, codes);
    indices.schema.dictionary = &entries.schema;
    indices.array.dictionary = &entries.array;
    refuse(indices, "row 3: column \"x\": the index is not in its dictionary");
}
