#include "train/checkpoint/arrays.h"

#include "train/checkpoint/checkpoint.h"

#include <string.h>

/* Copies between an array and its 8-byte values in the file, which may be unaligned. Whole numbers
 * are little-endian, so a narrow one is just the first bytes of a wide one. */
static void copy_array(percl_array values, unsigned char *stored, bool saving) {
    const bool is_float = values.dtype == PERCL_F64 && values.size == sizeof(float);
    for (size_t i = 0; i < values.rows * values.width; i++, stored += sizeof(uint64_t)) {
        void *own = (char *)values.first + i / values.width * values.stride +
                    i % values.width * values.size;
        double real = 0;
        if (saving && is_float) {
            real = *(float *)own;
            memcpy(stored, &real, sizeof real);
        } else if (saving) {
            memcpy(stored, own, values.size);
        } else if (is_float) {
            memcpy(&real, stored, sizeof real);
            *(float *)own = (float)real;
        } else if (values.size == sizeof(bool)) {
            *(bool *)own = *stored != 0;
        } else {
            memcpy(own, stored, values.size);
        }
    }
}

void percl_add_array(percl_safetensors *file, percl_array values) {
    const percl_stored_tensor tensor = {values.name, values.dtype, values.width == 1 ? 1 : 2,
                                        .shape = {values.rows, values.width}};
    unsigned char *stored = percl_safetensors_add(file, tensor);
    if (stored) {
        copy_array(values, stored, true);
    }
}

percl_status percl_read_array(const percl_safetensors *file, percl_array values,
                              percl_error *error) {
    const percl_stored_tensor *tensor = percl_safetensors_find(file, values.name);
    if (!tensor) {
        return PERCL_OK;
    }
    if (tensor->dtype != values.dtype || percl_stored_count(tensor) != values.rows * values.width) {
        return PERCL_MISSHAPEN(error, values.name);
    }
    copy_array(values, (unsigned char *)tensor->data, false);
    return PERCL_OK;
}
