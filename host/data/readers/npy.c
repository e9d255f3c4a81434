#include "data/readers/npy.h"

#include "base/error.h"
#include "base/sizes.h"

#include <string.h>

enum { MOST_HEADER = 1 << 16 };

bool percl_looks_like_npy(const percl_source *source) {
    return percl_source_ready(source) >= 6 &&
           memcmp(source->bytes + source->start, "\x93NUMPY", 6) == 0;
}

static const char *value_of(const char *header, const char *key) {
    const char *at = strstr(header, key);
    at = at ? strchr(at, ':') : NULL;
    return at ? at + 1 + strspn(at + 1, " ") : "";
}

static bool parse_type(const char *text, percl_array *array) {
    if (strlen(text) < 5 || !strchr("'\"", text[0]) || !strchr("<>|", text[1])) {
        return false;
    }
    const size_t digits = strspn(text + 3, "0123456789");
    if (digits == 0 || digits > 5 || text[3 + digits] != text[0]) {
        return false;
    }
    array->big_endian = text[1] == '>';
    array->kind = (char)(text[2] == 'b' ? 'u' : text[2]);
    const size_t size = strtoul(text + 3, NULL, 10);
    array->size = array->kind == 'U' ? 4 * size : size;
    if (array->kind == 'U' || array->kind == 'S') {
        return size > 0;
    }
    return digits == 1 && strchr("1248", text[3]) &&
           (array->kind == 'u' || array->kind == 'i' || (array->kind == 'f' && size > 1));
}

static bool parse_shape(const char *text, percl_array *array) {
    if (*text++ != '(') {
        return false;
    }
    array->columns = 1;
    while (*text >= '0' && *text <= '9') {
        size_t size = 0;
        for (; *text >= '0' && *text <= '9'; text++) {
            size = percl_plus(percl_times(size, 10), (size_t)(*text - '0'));
        }
        if (array->dimensions++ == 0) {
            array->rows = size;
        } else {
            array->columns = percl_times(array->columns, size);
        }
        text += strspn(text, "L, ");
    }
    return *text == ')' && array->dimensions > 0;
}

static const char *parse_header(const char *header, percl_array *array) {
    *array = (percl_array){0};
    if (!parse_type(value_of(header, "descr"), array)) {
        return "the elements are not plain numbers or text; save array.astype(float), or for "
               "labels "
               "array.astype(str), or a CSV file";
    }
    if (!parse_shape(value_of(header, "shape"), array)) {
        return "the header has no usable shape; save an array of rows with numpy.save";
    }
    array->by_column = strncmp(value_of(header, "fortran_order"), "True", 4) == 0;
    if (array->by_column && array->dimensions > 2) {
        return "the array is in Fortran order; save numpy.ascontiguousarray of it";
    }
    return NULL;
}

percl_status percl_read_npy_header(percl_source *source, percl_array *array, percl_error *error) {
    PERCL_TRY(percl_source_peek(source, MOST_HEADER + 13, error));
    const unsigned char *bytes = (const unsigned char *)source->bytes + source->start;
    const char *problem = "the file does not start with a whole NPY header; check its format";
    if (percl_looks_like_npy(source) && percl_source_ready(source) >= 12) {
        const size_t start = bytes[6] == 1 ? 10 : 12;
        size_t length = 0;
        for (size_t i = start; i > 8; i--) {
            length = length << 8 | bytes[i - 1];
        }
        if (bytes[6] < 1 || bytes[6] > 3) {
            problem = "the NPY version is not 1, 2 or 3; save it with numpy.save";
        } else if (length > MOST_HEADER) {
            problem = "the header is longer than the limit of 64 KiB; save a plain array";
        } else if (length > 0 && start + length <= percl_source_ready(source)) {
            char *header = source->bytes + source->start + start;
            header[length - 1] = '\0'; /* its closing line feed */
            problem = parse_header(header, array);
            source->start += start + length;
        }
    }
    if (problem) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA, "%s: %s", source->path, problem);
    }
    return PERCL_OK;
}
