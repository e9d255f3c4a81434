/* A program written against version 0.1. Every later version must build and run it unchanged. */
#include <percl/percl.h>

#include <stdio.h>

/* Programs that are already compiled have these values and layouts built in. */
_Static_assert(PERCL_OK == 0 && PERCL_ERROR_ARGUMENT == 1 && PERCL_ERROR_INTERRUPTED == 7, "");
_Static_assert(PERCL_TASK_CLASSIFICATION == 1 && PERCL_TASK_MULTILABEL == 3, "");
_Static_assert(sizeof(percl_error) == 2048, "");
#if SIZE_MAX == UINT64_MAX
_Static_assert(offsetof(percl_metrics, r2) == 40, "");
_Static_assert(offsetof(percl_progress, seconds_left) == 56, "");
_Static_assert(offsetof(percl_model_info, loss) == 80, "");
_Static_assert(offsetof(percl_result, curve_validation_accuracy) == 192, "");
#endif

int main(void) {
    const float rows[4][2] = {{-1, -1}, {-1, 1}, {1, -1}, {1, 1}};
    const int32_t labels[4] = {0, 1, 1, 0};
    float predictions[4] = {0};
    percl_error error = {""};
    percl_options *options = NULL;
    percl_device *device = NULL;
    percl_data *data = NULL;
    percl_model *model = NULL, *copy = NULL;

    int failed = percl_options_create(&options, &error) ||
                 percl_options_set(options, "preset", "plain", &error) ||
                 percl_options_set(options, "hidden", "8", &error) ||
                 percl_options_set_number(options, "lr", 0.5, &error) ||
                 percl_options_set_number(options, "epochs", 500, &error) ||
                 percl_device_open(options, &device, &error) ||
                 percl_data_from_array(&rows[0][0], 4, 2, &data, &error) ||
                 percl_data_set_labels(data, labels, 2, &error) ||
                 percl_train(device, data, options, &model, &error) ||
                 percl_model_save(model, "client.safetensors", &error) ||
                 percl_model_load("client.safetensors", &copy, &error) ||
                 percl_predict(device, copy, data, predictions, NULL, &error);
    for (size_t row = 0; row < 4 && !failed; row++) {
        if (predictions[row] != (float)labels[row]) {
            snprintf(error.message, sizeof error.message, "row %zu is predicted wrongly", row);
            failed = 1;
        }
    }
    printf("percl %s: %s\n", percl_version(), failed ? error.message : "learned XOR");

    percl_model_free(copy);
    percl_model_free(model);
    percl_data_free(data);
    percl_device_close(device);
    percl_options_free(options);
    return failed;
}
