/* Models whose members differ and have weights. tests/engines/own_buffers.c runs them on a device,
 * and tests/export/ exports them. */
#include "harness/blend.h"
#include "base/os/file.h"
#include "support.h"
#include "train/measure/evaluation.h"

#include <stdio.h>
#include <stdlib.h>

TestSuite(blend, .init = enter_folder);

enum { ROWS = 400, CLASSES = 3 };

/* The target follows the pair of `shop` and `item`, so the row has every section. */
static percl_model *blend_of(bool classifies, percl_data **data) {
    static char text[ROWS * 40];
    size_t used = (size_t)snprintf(text, sizeof text, "x,shop,item,y\n");
    for (uint32_t row = 0; row < ROWS; row++) {
        const uint32_t shop = row % 20, item = row / 20 % 3;
        char x[16] = "";
        if (row % 9) {
            snprintf(x, sizeof x, "%u.5", row * 7 % 31);
        }
        used += (size_t)snprintf(text + used, sizeof text - used, "%s,s%u,i%u,%u%s\n", x, shop,
                                 item, (shop + item) % CLASSES,
                                 classifies ? "th"
                                 : row % 2  ? ".1"
                                            : ".3");
    }
    OK(percl_file_write("rows.csv", text, used, &error));
    percl_options *options = options_of(classifies ? "" : "task regression");
    OK(percl_data_read("rows.csv", options, data, &error));
    percl_options_free(options);
    const percl_encoding encoding = {PERCL_SCALE_ROBUST, .numbers_first = true, .lookups = true,
                                     .linear = true, .statistics = true};
    percl_encoder *encoder = NULL;
    percl_model *model = NULL;
    OK(percl_encoder_fit(*data, (percl_rows){.count = ROWS}, encoding, &encoder, &error));
    for (percl_section section = 0; section < PERCL_SECTIONS; section++) {
        cr_assert_gt(encoder->sections[section], 0);
    }
    OK(make_blend(encoder, classifies ? PERCL_SOFTMAX : PERCL_SQUARED, classifies ? CLASSES : 1,
                  &model, &error));
    percl_encoder_free(encoder);
    return model;
}

/* A classifier's probabilities, or a regression's values. */
static void predict(const char *where, const percl_model *model, const percl_data *data,
                    double *y) {
    percl_device *device = open_device(where);
    const bool classifies = model->info.classes > 0;
    OK(percl_predict_f64(device, model, data, classifies ? NULL : y, classifies ? y : NULL,
                         &error));
    percl_device_close(device);
}

/* Runs one member in the reference as a model of its own, and adds its weighted outputs to `sum`.
 */
static void add_member(const percl_model *blend, const percl_member *member, const percl_data *data,
                       double *sum) {
    const percl_encoder *encoder = blend->encoder;
    float *rows = calloc(ROWS * encoder->inputs, sizeof *rows);
    cr_assert(rows);
    OK(percl_encode_features(encoder, data, (percl_rows){.count = ROWS}, rows, &error));
    for (size_t row = 0, from = 0, to = 0; row < ROWS; row++) {
        for (percl_section section = 0; section < PERCL_SECTIONS; section++) {
            for (size_t i = 0; i < encoder->sections[section]; i++, from++) {
                rows[to] = rows[from];
                to += percl_view_has(member->view, section);
            }
        }
    }
    percl_data *viewed = NULL;
    percl_model *alone = NULL;
    OK(percl_data_from_array(rows, ROWS, member->network->inputs, &viewed, &error));
    OK(percl_model_assemble_alike(&member->network->architecture, NULL, 1, &alone, &error));
    memcpy(alone->members->parameters, member->parameters,
           member->network->parameters * sizeof(float));
    double y[ROWS * CLASSES];
    predict("device reference", alone, viewed, y);
    for (size_t i = 0; i < ROWS * member->network->outputs; i++) {
        sum[i] += member->weight * y[i];
    }
    percl_model_free(alone);
    percl_data_free(viewed);
    free(rows);
}

Test(blend, predicts_the_weighted_sum_of_its_members_and_measures_that) {
    for (int classifies = 0; classifies < 2; classifies++) {
        percl_data *data = NULL;
        percl_model *model = blend_of(classifies, &data);
        const size_t outputs = model->members->network->outputs;
        double expected[ROWS * CLASSES] = {0}, found[ROWS * CLASSES], loss = 0;
        for (size_t m = 0; m < model->member_count; m++) {
            add_member(model, &model->members[m], data, expected);
        }
        for (int on_host = 0; on_host < 2; on_host++) {
            predict(on_host ? "" : "device reference", model, data, found);
            for (size_t i = 0; i < ROWS * outputs; i++) {
                NEAR(found[i], expected[i], 1e-5);
            }
        }
        percl_predictor *predictor = NULL;
        OK(percl_predictor_open(model, NULL, &predictor, &error));
        OK(percl_predictor_predict(predictor, NULL, (const char *const[]){"", "s9", "i0"}, 1,
                                   classifies ? NULL : found, classifies ? found : NULL, &error));
        NEAR(found[0], expected[9 * outputs], 1e-5);
        for (size_t row = 0; row < ROWS; row++) {
            const double target = data->targets[row];
            loss += classifies ? -log(expected[row * CLASSES + (size_t)target])
                               : pow(expected[row] - target, 2) / 2;
        }
        percl_metrics metrics = {.size = sizeof metrics};
        OK(percl_predictor_evaluate(predictor, data, &metrics, &error));
        NEAR(metrics.loss, loss / ROWS, 1e-5);
        percl_predictor_close(predictor);
        percl_model_free(model);
        percl_data_free(data);
    }
}

/* The raw rows go to a saved copy of the model. Some have a missing or an unseen value. */
Test(blend, raw_rows_and_data_sets_are_encoded_alike) {
    enum { TRIED = 6, COLUMNS = 3, MOST_INPUTS = 32 };
    static const char *const cells[TRIED][COLUMNS] = {{"3.5", "s4", "i1"},  {"", "s19", "i2"},
                                                      {"1e6", "new", "i0"}, {"-9", "s0", "new"},
                                                      {"7", "", "i1"},      {"8", "s7", ""}};
    char text[256] = "x,shop,item\n";
    size_t used = strlen(text), size = 0;
    for (size_t row = 0; row < TRIED; row++) {
        used += (size_t)snprintf(text + used, sizeof text - used, "%s,%s,%s\n", cells[row][0],
                                 cells[row][1], cells[row][2]);
    }
    OK(percl_file_write("later.csv", text, used, &error));
    percl_data *data = NULL, *later = NULL;
    percl_model *model = blend_of(true, &data), *copy = NULL;
    void *bytes = NULL;
    OK(percl_model_to_bytes(model, &bytes, &size, &error));
    OK(percl_model_from_bytes(bytes, size, &copy, &error));
    OK(percl_data_read_for("later.csv", NULL, model, &later, &error));
    cr_assert_leq(model->encoder->inputs, MOST_INPUTS);
    float expected[TRIED * MOST_INPUTS] = {0}, found[TRIED * MOST_INPUTS] = {0};
    OK(percl_encode_features(model->encoder, later, (percl_rows){.count = TRIED}, expected,
                             &error));
    const percl_raw_rows raw = percl_raw_rows_of(copy, NULL, (const char *const *)cells, TRIED);
    OK(percl_encode_raw_rows(&raw, (percl_range){0, TRIED}, found, &error));
    cr_assert_arr_eq(found, expected, sizeof found);
    const percl_value_table *pair = &copy->encoder->statistics.items[1].table;
    const float *count = found + pair->place + pair->width - 1;
    for (size_t row = 0; row < TRIED; row++) {
        cr_expect_eq(count[row * copy->encoder->inputs] > 0, row < 2, "row %zu", row);
    }
    free(bytes);
    percl_model_free(copy);
    percl_model_free(model);
    percl_data_free(later);
    percl_data_free(data);
}

static percl_status note_loss(void *piece, size_t row, percl_prediction *prediction,
                              percl_error *unused) {
    (void)row, (void)unused;
    *(double *)((percl_piece *)piece)->receiver = percl_prediction_loss(prediction, &(float){1});
    return PERCL_OK;
}

Test(blend, given_outputs_have_their_own_members_and_weights) {
    percl_model *model = NULL;
    OK(percl_model_create((uint32_t[]){1, 1}, 1, "tanh", "logistic", &model, &error));
    double loss = 0;
    percl_piece piece = {.rows = {0, 1},
                         .predictor = {.model = model},
                         .z = (float[]){0, -1000, 1000},
                         .z_members = 3,
                         .z_weights = (double[]){0.25, 0.75, 0},
                         .receiver = &loss};
    OK(percl_predict_pieces(NULL, &piece, 1, note_loss, &error));
    NEAR(loss, -log(0.25 * 0.5), 1e-12);
    percl_model_free(model);
}

/* Only one section has any weight, so a column matters only if its inputs there are shuffled. */
Test(blend, a_column_is_shuffled_in_every_section) {
    for (int linear = 0; linear < 2; linear++) {
        percl_data *data = NULL;
        percl_model *model = blend_of(false, &data);
        for (size_t m = 0; m < model->member_count; m++) {
            memset(model->members[m].parameters, 0,
                   model->members[m].network->parameters * sizeof(float));
        }
        const percl_member *trend = &model->members[model->member_count - 1];
        const size_t statistics = model->encoder->sections[PERCL_SECTION_STATISTICS];
        for (size_t i = 0; i < trend->network->inputs; i++) {
            trend->parameters[i] =
                (linear ? i + 1 == trend->network->inputs : i < statistics) ? 1.0F : 0.0F;
        }
        percl_predictor *predictor = NULL;
        percl_evaluation *evaluation = NULL;
        OK(percl_predictor_open(model, NULL, &predictor, &error));
        OK(percl_evaluation_create(predictor, data, &evaluation, &error));
        OK(percl_evaluation_explain(evaluation, NULL, 1, ROWS, &error));
        for (size_t rank = 0; rank < 3; rank++) {
            const percl_importance *found = percl_evaluation_importance(evaluation, rank);
            cr_expect_eq(found->mean != 0, (strcmp(found->column, "x") == 0) == linear, "%s",
                         found->column);
        }
        percl_evaluation_free(evaluation);
        percl_predictor_close(predictor);
        percl_model_free(model);
        percl_data_free(data);
    }
}

Test(blend, its_bytes_hold_all_of_it) {
    percl_data *data = NULL;
    percl_model *model = blend_of(false, &data), *copy = NULL;
    const size_t moments = 2 * model->members[2].network->parameters;
    cr_assert((model->members[2].moments = calloc(moments, sizeof(float))));
    model->members[2].moments[moments - 1] = 7;
    void *bytes = NULL;
    size_t size = 0;
    OK(percl_model_to_bytes(model, &bytes, &size, &error));
    OK(percl_model_from_bytes(bytes, size, &copy, &error));
    double y[2][ROWS];
    predict("", model, data, y[0]);
    predict("", copy, data, y[1]);
    cr_assert_arr_eq(y[0], y[1], sizeof y[0]);
    cr_assert(!copy->members[0].moments && copy->members[2].moments[moments - 1] == 7);
    cr_assert(copy->info.members == 4 && copy->info.kinds == 3 && copy->info.trend);

    /* A caller sizes its arrays by the first member's widths. */
    for (size_t m = 0; m < 5; m++) {
        cr_assert_eq(percl_model_weights(copy, m, 0) != NULL, m == 0 || m == 3);
        cr_assert_eq(percl_model_biases(copy, m, 2) != NULL, m == 0 || m == 3);
    }
    FAILS(percl_model_set_layer(copy, 2, 1, (float[54]){0}, (float[6]){0}, &error),
          PERCL_ERROR_ARGUMENT, "member 2 of this blend");
    free(bytes);
    percl_model_free(copy);
    percl_model_free(model);
    percl_data_free(data);
}

Test(blend, an_inconsistent_file_is_refused_with_its_cause) {
    static const char *const cases[][3] = {
        {"blend\":\"5", "blend\":\"0", "should count the file's members"},
        {"blend\":\"5", "blend\":\"6", "a trend should be the last member"},
        {"blend\":\"5", "blend\":\"4", "belongs to no layer"},
        {"1.weight\":\"0.2", "1.weight\":\"0.1", "add up to 0.9"},
        {"1.weight\":\"0.2", "1.weight\":\"-.2", "member 1 of the blend: the metadata \"weight\""},
        {"members.1.weight", "members.1.weighT", "member 1 of the blend: the metadata \"weight\""},
        {"members.1.layers.0.weight", "members.1.layers.0.weighT",
         "\"layers.0.weight\" is missing"},
        {"2.without\":\"lookups", "2.without\":\"lookupS", "the section \"lookupS\" is unknown"},
        {"2.without\":\"lookups", "2.without\":\"numbers", "member 2 of the blend: the embedding"},
        {"members.1.without", "members.1.withouT", "member 1 of the blend: the columns"},
        {"members.3.lookups", "members.3.lookupS", "member 3 of the blend: tensor"},
        {"\"squared", "\"poisson", "a trend goes only with"},
        {"2.activation\":\"relu", "2.activation\":\"gelu", "its checksum is wrong"},
    };
    percl_data *data = NULL;
    percl_model *model = blend_of(false, &data), *copy = NULL;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        void *bytes = NULL;
        size_t size = 0;
        OK(percl_model_to_bytes(model, &bytes, &size, &error));
        char *at = strstr((char *)bytes + 8, cases[i][0]);
        cr_assert(at, "%s", cases[i][0]);
        memcpy(at, cases[i][1],
               strlen(cases[i][1])); /* NOLINT(bugprone-not-null-terminated-result) */
        FAILS(percl_model_from_bytes(bytes, size, &copy, &error), PERCL_ERROR_DATA, cases[i][2]);
        free(bytes);
    }
    percl_model_free(model);
    percl_data_free(data);
}
