/* A model file's checksum. It covers what the file says and not how it is laid out, so it survives
 * a program that saves the same tensors and metadata again, or that adds keys of its own. */
#include "base/checksum.h"
#include "serve/model/model_file.h"

#include <inttypes.h>
#include <string.h>

/* Every key that bears on the model. A key that is added here needs a new format, since older
 * readers would leave it out of the sum. */
static const char *const covered_keys[] = {"activation",        "embedding",    "label_type",
                                           "lookups",           "loss",         "optimizer",
                                           "output_activation", "percl_format", "positive_class",
                                           "preprocessing",     "quantiles",    "steps",
                                           "threshold"};

static uint32_t add_text(uint32_t sum, const char *text) {
    return percl_checksum(sum, text, strlen(text) + 1);
}

percl_model_checksum percl_checksum_model_file(const percl_safetensors *file) {
    uint32_t sum = 0;
    for (size_t k = 0; k < sizeof covered_keys / sizeof *covered_keys; k++) {
        const char *value = percl_safetensors_note(file, covered_keys[k]);
        sum = value ? add_text(add_text(sum, covered_keys[k]), value) : sum;
    }
    /* In a file of an earlier format, this key can only be another program's. */
    const char *format = percl_safetensors_note(file, "percl_format");
    const char *structure = percl_safetensors_note(file, "structure");
    if (format && structure && *format >= '0' + PERCL_FORMAT_STRUCTURE) {
        sum = add_text(add_text(sum, "structure"), structure);
    }
    const percl_stored_tensor *tensor = NULL;
    for (size_t t = 0; (tensor = percl_safetensors_at(file, t)); t++) {
        sum = add_text(sum, tensor->name);
        for (size_t axis = 0; axis < tensor->rank; axis++) {
            sum = percl_checksum(sum, &(uint64_t){tensor->shape[axis]}, sizeof(uint64_t));
        }
        sum = percl_checksum(sum, tensor->data, percl_stored_bytes(tensor));
    }
    percl_model_checksum spelled;
    percl_format(spelled.text, sizeof spelled.text, "%08" PRIx32, sum);
    return spelled;
}
