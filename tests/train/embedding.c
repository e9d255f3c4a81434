/* --embedding, with the rest of training. The engines' suite covers its arithmetic. */
#include "support.h"

#include "harness/scratch.h"
#include "serve/model/model.h"

#include <stdio.h>
#include <stdlib.h>

static const char path[] = "table.csv";
static percl_device *device;

/* One row has a category of its own, so the folds encode to different widths. */
static void set_up(void) {
    enter_folder();
    FILE *file = fopen(path, "w");
    cr_assert(file && fputs("colour,x,size,band,other\n", file) >= 0);
    for (int row = 0; row < 120; row++) {
        const char *colour = row == 7 ? "pink" : row % 3 ? "red" : "blue";
        cr_assert_gt(fprintf(file, "%s,%d.5,%d.25,%s,%s\n", colour, row * 7 % 40, row % 11,
                             row * 7 % 40 / 10 % 2 ? "odd" : "even", row % 3 ? "yes" : "no"),
                     0);
    }
    cr_assert_eq(fclose(file), 0);
    device = open_device("device=reference");
}

static void tear_down(void) {
    percl_device_close(device);
}

TestSuite(embedding, .init = set_up, .fini = tear_down);

static percl_data *read_table(const char *flags) {
    percl_options *options = options_of(flags);
    percl_data *data = NULL;
    MUST(percl_data_read(path, options, &data, &error));
    percl_options_free(options);
    return data;
}

#define RUN "embedding=periodic hidden=6 optimizer=adam lr=0.05 preset=plain scale=standard "

Test(embedding, folds_leave_the_model_alone) {
    percl_data *data = read_table("target=band ignore=other");
    percl_model *with = train(device, data, RUN "epochs=3 ensemble=2 validation=0.2 folds=4");
    percl_model *without = train(device, data, RUN "epochs=3 ensemble=2 validation=0.2");
    cr_expect_eq(with->members->network->architecture.numbers, 2);
    cr_expect_eq(distance(with, without), 0);
    percl_model_free(with);
    percl_model_free(without);
    percl_data_free(data);
}

Test(embedding, goes_on_with_its_optimiser) {
    percl_data *data = read_table("target=band ignore=other");
    percl_model *halves = train(device, data, RUN "epochs=2");
    percl_options *options = options_of("preset=plain lr=0.05 epochs=2");
    MUST(percl_train_more(device, data, options, halves, &error));
    percl_model *whole = train(device, data, RUN "epochs=4");
    cr_expect_lt(distance(halves, whole), 1e-4);
    percl_options_free(options);
    percl_model_free(halves);
    percl_model_free(whole);
    percl_data_free(data);
}

Test(embedding, outlasts_a_new_last_layer_and_cannot_be_changed) {
    percl_data *bands = read_table("target=band ignore=other");
    percl_data *others = read_table("target=other ignore=band");
    percl_model *init = train(device, bands, RUN "epochs=2");
    percl_job *job = make_job(device, others, "epochs=0");
    percl_job_set_init(job, init);
    MUST(percl_job_run(job, &error));
    percl_model *model = take_model(job);
    const size_t body = percl_dense_layer(init->members->network, 1)->tensors->offset;
    cr_assert_eq(model->members->network->parameters, init->members->network->parameters);
    cr_expect_arr_eq(model->members->parameters, init->members->parameters, body * sizeof(float));
    cr_expect_neq(model->members->parameters[body], init->members->parameters[body]);

    percl_model *linear = train(device, bands, "embedding=periodic hidden=none epochs=1");
    const char *const refused[][2] = {{"embedding=none", "--embedding differs"},
                                      {"algorithm=perceptron", "than a perceptron"}};
    for (size_t r = 0; r < COUNT(refused); r++) {
        job = make_job(device, bands, refused[r][0]);
        percl_job_set_init(job, linear);
        expect_failure(job, PERCL_ERROR_ARGUMENT, refused[r][1]);
    }
    percl_model_free(init);
    percl_model_free(model);
    percl_model_free(linear);
    percl_data_free(bands);
    percl_data_free(others);
}

Test(embedding, is_left_out_without_numbers) {
    percl_data *data = read_table("target=other ignore=x ignore=size");
    percl_model *asked = train(device, data, RUN "epochs=2");
    percl_model *plain = train(device, data, RUN "epochs=2 embedding=none");
    cr_expect_eq(asked->members->network->architecture.embedding, PERCL_EMBEDDING_NONE);
    cr_expect_eq(distance(asked, plain), 0);
    percl_model_free(asked);
    percl_model_free(plain);
    percl_data_free(data);
}
