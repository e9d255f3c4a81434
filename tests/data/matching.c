/* Reading a later file for a model. */
#include "files.h"
#include "serve/model/model.h"

static percl_encoder *encoder_of(const char *text, const char *settings) {
    percl_data *data = read_text(text, settings);
    percl_encoder *encoder = fit(data, PERCL_SCALE_NONE, 0);
    percl_data_free(data);
    return encoder;
}

static const char training[] = "id,y,size,hue\n1,p,5%,red\n2,q,7%,blue\n3,p,9%,red\n";

Test(matching, columns_go_by_name_or_else_by_position) {
    static const char *const files[] = {
        "id,y,size,hue\n8,p,1%,red\n9,,2%,blue\n",
        "hue;extra;size\nred;x;1\nblue;7;2\n",
        "SIZE,Hue\n1,RED\n2,Blue\n",
        "8,p,1,red\n9,q,2,blue\n",
        "8,,1,red\n9,,2,blue\n",
        "8,1,red\n9,2,blue\n",
        "1,red\n\n2,blue\n,\n",
    };
    percl_encoder *encoder = encoder_of(training, "target=y");
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        percl_data *data = read_for(encoder, files[i], "");
        expect_inputs(encoder, data, LIST(1, 0, 1, 2, 1, 0));
        percl_data_free(data);
    }
    refuse_for(encoder, "size,colour\n1,red\n", "the model needs column \"hue\"");
    refuse_for(encoder, "size,hue\nbig,red\n", ":2: column \"size\": \"big\" is not a number");
    refuse_for(encoder, "size,hue\nno,red\n", "\"no\" is not a number");
    refuse_for(encoder, "1,2,3,4,5\n", "the file has 5 columns, but the model takes 2");
    percl_encoder_free(encoder);
}

Test(matching, every_row_is_kept_whatever_it_holds) {
    percl_encoder *encoder = encoder_of(training, "target=y");
    percl_data *data = read_for(encoder, "size,hue,y\n1,green,\n,,\n3,,p\n", "");
    expect_inputs(encoder, data, LIST(1, 0, 0, 7, 0, 0, 3, 0, 0));
    EXPECT_TARGETS(data, NAN, NAN, 0);
    expect_notice(data, "\"green\"");
    percl_data_free(data);
    percl_encoder_free(encoder);
}

Test(matching, a_single_row_without_a_header) {
    percl_encoder *encoder = encoder_of("a,1,2\nb,3,4\na,5,6\n", "target=1");
    percl_data *data = read_for(encoder, "7,8", "");
    expect_inputs(encoder, data, LIST(7, 8));
    percl_data_free(data);
    data = read_for(encoder, "b,7,", "");
    expect_inputs(encoder, data, LIST(7, 4));
    percl_data_free(data);
    percl_encoder_free(encoder);
}

static percl_status labels_for(const percl_encoder *encoder, const char *text, const char *settings,
                               float *labels, percl_error *error) {
    percl_data *data = read_for(encoder, text, settings);
    const percl_status status =
        percl_encode_targets(encoder, data, (percl_rows){.count = 2}, labels, NULL, error);
    percl_data_free(data);
    return status;
}

Test(matching, labels_map_to_the_models_classes_or_are_named) {
    percl_encoder *encoder = encoder_of(training, "target=y");
    float labels[2];
    percl_error error;
    cr_assert_eq(labels_for(encoder, "size,hue,z\n1,red,q\n2,red,q\n", "target=z", labels, &error),
                 PERCL_OK);
    expect_values(labels, 2, LIST(1, 1));
    cr_assert_eq(labels_for(encoder, "size,hue,y\n1,red,p.\n2,red,q.\n", "", labels, &error),
                 PERCL_ERROR_DATA);
    cr_assert(strstr(error.message, "never seen: \"p.\", \"q.\""), "%s", error.message);
    cr_assert_eq(labels_for(encoder, "size,hue\n1,red\n2,red\n", "", labels, &error),
                 PERCL_ERROR_DATA);
    cr_assert(strstr(error.message, "no target"), "%s", error.message);
    percl_encoder_free(encoder);
}

Test(matching, unnamed_inputs_go_by_position) {
    percl_encoder *encoder = NULL;
    percl_error error;
    cr_assert_eq(percl_encoder_plain(2, PERCL_TASK_CLASSIFICATION, 2, &encoder, &error), PERCL_OK);
    percl_data *data = read_for(encoder, "kind,u,v\nyes,1,2\nno,3,4\n", "target=kind");
    cr_assert_eq(percl_encode_in_place(encoder, data), percl_data_features(data));
    EXPECT_FEATURES(data, 1, 2, 3, 4);
    float labels[2];
    cr_assert_eq(labels_for(encoder, "u,v,kind\n1,2,yes\n3,4,no\n", "", labels, &error), PERCL_OK);
    expect_values(labels, 2, LIST(1, 0));
    percl_data_free(data);
    percl_encoder_free(encoder);
}

Test(matching, a_test_file_follows_the_training_file) {
    percl_data *train = read_text("a,c,y\n1,7,1.5\n2,8,2.5\n", "categorical=c"), *test = NULL;
    percl_error error;
    cr_assert_eq(percl_data_read_like(text_file("y,c,a\n1,8,3\n,7,4\n2,8.0,5\n"), NULL, train,
                                      &test, &error),
                 PERCL_OK);
    cr_assert_eq(percl_data_about(test)->task, PERCL_TASK_REGRESSION);
    percl_encoder *encoder = fit(train, PERCL_SCALE_NONE, 0);
    expect_inputs(encoder, test, LIST(3, 0, 1, 5, 0, 1));
    percl_data_free(test);
    cr_assert_eq(percl_data_read_like(text_file("c,a\n8,3\n"), NULL, train, &test, &error),
                 PERCL_ERROR_DATA);
    percl_encoder_free(encoder);
    percl_data_free(train);
}

Test(matching, parts_cover_the_file_and_keep_its_line_numbers) {
    const percl_model model = {.encoder = encoder_of(training, "target=y")};
    const char *path = text_file("size,hue\n1,red\n2,red\n3,blue\n4,red\nfive,red\n");
    percl_reader *reader = NULL;
    percl_data *part = NULL;
    percl_error error;
    cr_assert_eq(percl_reader_open(path, NULL, &model, &reader, &error), PERCL_OK);
    cr_assert_eq(percl_reader_next(reader, 2, &part, &error), PERCL_OK);
    expect_inputs(model.encoder, part, LIST(1, 0, 1, 2, 0, 1));
    percl_data_free(part);
    cr_assert_eq(percl_reader_next(reader, 2, &part, &error), PERCL_OK);
    expect_inputs(model.encoder, part, LIST(3, 1, 0, 4, 0, 1));
    percl_data_free(part);
    cr_assert_eq(percl_reader_next(reader, 2, &part, &error), PERCL_ERROR_DATA);
    cr_assert(strstr(error.message, ":6: column \"size\""), "%s", error.message);
    percl_reader_close(reader);
    percl_encoder_free(model.encoder);
}

Test(matching, sparse_and_fann_files_keep_the_training_layout) {
    percl_encoder *encoder = encoder_of("1 0:1 2:3\n-1 1:2\n", "");
    percl_data *data = read_for(encoder, "1 1:5\n2:6 9:1\n", "");
    expect_inputs(encoder, data, LIST(0, 5, 0, 0, 0, 6));
    expect_notice(data, "indices above 2");
    percl_data_free(data);
    percl_encoder_free(encoder);
    encoder = encoder_of("2 1 2\n5\n1 0\n6\n0 1\n", "");
    float labels[2];
    percl_error error;
    cr_assert_eq(labels_for(encoder, "2 1 2\n5\n0 1\n6\n0 1\n", "", labels, &error), PERCL_OK);
    expect_values(labels, 2, LIST(1, 1));
    percl_encoder_free(encoder);
}

Test(matching, numeric_labels_keep_their_spelling_and_match_by_value) {
    percl_encoder *encoder = encoder_of("x,y\n1,+1\n2,0.0\n3,1.0\n4,0\n", "");
    cr_assert_str_eq(encoder->schema.classes.items[0], "0.0");
    cr_assert_str_eq(encoder->schema.classes.items[1], "+1");
    float labels[2];
    percl_error error;
    cr_assert_eq(labels_for(encoder, "x,y\n1,1\n2,0\n", "", labels, &error), PERCL_OK);
    expect_values(labels, 2, LIST(1, 0));
    percl_encoder_free(encoder);
}

Test(matching, what_could_misalign_the_output_gets_a_notice) {
    static const char *const cases[][3] = {
        {"1,2,p\n3,4,q\n5,6,p\n", "id,a,b\n7,1,2\n", "its first feature is \"id\""},
        {"a,y\n1,p\n2,q\n", "a\n1\n\n3\n", "blank lines are not rows"},
        {"a,b,y\n1,2,p\n2,3,q\n", "a,b\n1,2\n,\n", "empty rows at the end"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        percl_encoder *encoder = encoder_of(cases[i][0], "");
        percl_data *data = read_for(encoder, cases[i][1], "");
        expect_notice(data, cases[i][2]);
        percl_data_free(data);
        percl_encoder_free(encoder);
    }
}
