/* Loads the input as a model, and uses all that it claims to hold. */
#include "serve/model/model.h"
#include "input.h"

#include <stdlib.h>
#include <string.h>

static void touch_weights(const percl_model *model) {
    const percl_model_info *info = percl_model_about(model);
    volatile float last = 0;
    for (size_t member = 0; member < info->members; member++) {
        for (size_t layer = 0; layer < info->layers; layer++) {
            const size_t inputs = info->widths[layer], outputs = info->widths[layer + 1];
            const float *weights = percl_model_weights(model, member, layer);
            if (!weights && member > 0 && info->kinds > 1) {
                continue;
            }
            if (!weights) {
                abort();
            }
            last = weights[inputs * outputs - 1];
            last = percl_model_biases(model, member, layer)[outputs - 1];
        }
    }
    (void)last;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static const char table[] = "x,kind,y\n1.5,a,p\n,b,q\n-3,,p\n";
    percl_model *model = NULL;
    percl_data *data = NULL;
    percl_error error;
    if (percl_model_load(file_of(bytes, size), &model, &error) != PERCL_OK) {
        return 0;
    }
    touch_weights(model);
    for (size_t m = 0; m < model->member_count; m++) {
        const percl_member *member = &model->members[m];
        require(percl_view_width(model->encoder, member->view) == member->network->inputs, NULL);
    }
    /* What was read can be saved and read again. */
    void *saved = NULL;
    percl_model *copy = NULL;
    require(percl_model_to_bytes(model, &saved, &size, &error) == PERCL_OK &&
                percl_model_from_bytes(saved, size, &copy, &error) == PERCL_OK,
            &error);
    percl_model_free(copy);
    free(saved);
    const char *path = file_of((const uint8_t *)table, strlen(table));
    if (percl_data_read_for(path, NULL, model, &data, &error) == PERCL_OK) {
        encode_all(model->encoder, data);
    }
    percl_data_free(data);
    percl_model_free(model);
    return 0;
}
