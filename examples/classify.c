/* Trains a classifier from arrays: which of three rings does a point lie on? */
#include <math.h>
#include <percl/percl.h>
#include <stdio.h>

enum { ROWS = 600, CLASSES = 3 };

int main(void) {
    float features[ROWS][2];
    int32_t labels[ROWS];
    for (int i = 0; i < ROWS; i++) {
        labels[i] = i % CLASSES;
        features[i][0] = (float)(1 + labels[i]) * cosf((float)i);
        features[i][1] = (float)(1 + labels[i]) * sinf((float)i);
    }

    percl_error error;
    percl_device *device = NULL;
    percl_data *data = NULL;
    percl_model *model = NULL;
    percl_metrics metrics = {.size = sizeof metrics};
    if (percl_device_open(NULL, &device, &error) ||
        percl_data_from_array(&features[0][0], ROWS, 2, &data, &error) ||
        percl_data_set_labels(data, labels, CLASSES, &error) ||
        percl_train(device, data, NULL, &model, &error) ||
        percl_evaluate(device, model, data, &metrics, &error)) {
        fprintf(stderr, "%s\n", error.message);
    } else {
        printf("accuracy %.3f on %s\n", metrics.accuracy, percl_device_about(device)->name);
    }
    percl_model_free(model);
    percl_data_free(data);
    percl_device_close(device);
    return metrics.accuracy > 0.95 ? 0 : 1;
}
