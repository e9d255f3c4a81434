/* No line separates XOR, so one perceptron fails. Two layers solve it, set by hand or trained. */
#include "example.h"

/* XOR is OR and not AND. */
static percl_model *set_by_hand(void) {
    percl_model *model = NULL;
    check(percl_model_create((uint32_t[]){2, 2, 1}, 2, "step", "step", &model, &error));
    check(
        percl_model_set_layer(model, 0, 0, (float[]){1, 1, 1, 1}, (float[]){-0.5F, -1.5F}, &error));
    check(percl_model_set_layer(model, 0, 1, (float[]){1, -1}, (float[]){-0.5F}, &error));
    return model;
}

static percl_model *backpropagate(percl_device *device, const percl_data *data) {
    percl_options *options = NULL;
    percl_model *model = NULL;
    check(percl_options_create(&options, &error));
    check(percl_options_set(options, "preset", "plain", &error));
    check(percl_options_set(options, "hidden", "8", &error));
    check(percl_options_set_number(options, "lr", 0.5, &error));
    check(percl_options_set_number(options, "epochs", 1000, &error));
    check(percl_train(device, data, options, &model, &error));
    percl_options_free(options);
    return model;
}

int main(void) {
    percl_device *device = NULL;
    check(percl_device_open(NULL, &device, &error));
    percl_data *data = truth_table((int32_t[]){0, 1, 1, 0});
    const double one = report("one perceptron", device, train_perceptron(device, data), data);
    const double set = report("two layers of perceptrons", device, set_by_hand(), data);
    const double trained = report("two trained layers", device, backpropagate(device, data), data);
    percl_data_free(data);
    percl_device_close(device);
    return one < 1 && set == 1 && trained == 1 ? 0 : 1;
}
