/* One perceptron learns AND, and one learns OR: a line separates the classes of each. */
#include "example.h"

static int learns(percl_device *device, const char *name, const int32_t outputs[4]) {
    percl_data *data = truth_table(outputs);
    percl_model *model = train_perceptron(device, data);
    const float *w = percl_model_weights(model, 0, 0);
    const float *b = percl_model_biases(model, 0, 0);
    printf("%s is 1 where %g x %+g y %+g >= 0\n", name, w[0], w[1], b[0]);
    const double accuracy = report(name, device, model, data);
    percl_data_free(data);
    return accuracy == 1;
}

int main(void) {
    percl_device *device = NULL;
    check(percl_device_open(NULL, &device, &error));
    const int both = learns(device, "AND", (int32_t[]){0, 0, 0, 1}) &&
                     learns(device, "OR", (int32_t[]){0, 1, 1, 1});
    percl_device_close(device);
    return both ? 0 : 1;
}
