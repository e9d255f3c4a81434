#include "readers/arrow_column.h"

#include "base/error.h"
#include "base/half.h"
#include "base/text.h"
#include "table/cell.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { VIEW_SIZE = 16, MOST_INLINE = 12 };

/* A format that ends in a colon is followed by a time zone, which does not change the instant. */
static const struct {
    const char *format;
    percl_arrow_type type;
} types[] = {
    {"n", {PERCL_ARROW_NULL, 0, 1, false}},
    {"b", {PERCL_ARROW_BOOLEAN, 0, 1, false}},
    {"c", {PERCL_ARROW_SIGNED, 1, 1, false}},
    {"C", {PERCL_ARROW_UNSIGNED, 1, 1, false}},
    {"s", {PERCL_ARROW_SIGNED, 2, 1, false}},
    {"S", {PERCL_ARROW_UNSIGNED, 2, 1, false}},
    {"i", {PERCL_ARROW_SIGNED, 4, 1, false}},
    {"I", {PERCL_ARROW_UNSIGNED, 4, 1, false}},
    {"l", {PERCL_ARROW_SIGNED, 8, 1, false}},
    {"L", {PERCL_ARROW_UNSIGNED, 8, 1, false}},
    {"e", {PERCL_ARROW_FLOAT, 2, 1, false}},
    {"f", {PERCL_ARROW_FLOAT, 4, 1, false}},
    {"g", {PERCL_ARROW_FLOAT, 8, 1, false}},
    {"u", {PERCL_ARROW_TEXT, 4, 1, false}},
    {"U", {PERCL_ARROW_TEXT, 8, 1, false}},
    {"vu", {PERCL_ARROW_TEXT_VIEW, 0, 1, false}},
    {"tdD", {PERCL_ARROW_SIGNED, 4, 1.0 / 86400, true}},
    {"tdm", {PERCL_ARROW_SIGNED, 8, 1e3, true}},
    {"tss:", {PERCL_ARROW_SIGNED, 8, 1, true}},
    {"tsm:", {PERCL_ARROW_SIGNED, 8, 1e3, true}},
    {"tsu:", {PERCL_ARROW_SIGNED, 8, 1e6, true}},
    {"tsn:", {PERCL_ARROW_SIGNED, 8, 1e9, true}},
    {"tts", {PERCL_ARROW_SIGNED, 4, 1, false}},
    {"ttm", {PERCL_ARROW_SIGNED, 4, 1e3, false}},
    {"ttu", {PERCL_ARROW_SIGNED, 8, 1e6, false}},
    {"ttn", {PERCL_ARROW_SIGNED, 8, 1e9, false}},
    {"tDs", {PERCL_ARROW_SIGNED, 8, 1, false}},
    {"tDm", {PERCL_ARROW_SIGNED, 8, 1e3, false}},
    {"tDu", {PERCL_ARROW_SIGNED, 8, 1e6, false}},
    {"tDn", {PERCL_ARROW_SIGNED, 8, 1e9, false}},
};

/* From "d:precision,scale", with ",bits" after it unless they are 128. */
static percl_arrow_type decimal_type(const char *format) {
    const char *comma = strchr(format, ',');
    char *end = NULL;
    const long scale = comma ? strtol(comma + 1, &end, 10) : 0;
    const long bits = end && *end == ',' ? strtol(end + 1, NULL, 10) : 128;
    return (percl_arrow_type){comma && bits >= 32 && bits <= 256 ? PERCL_ARROW_DECIMAL
                                                                 : PERCL_ARROW_OTHER,
                              (size_t)bits / 8, pow(10, (double)scale), false};
}

static percl_arrow_type type_of(const char *format) {
    for (size_t i = 0; format && i < sizeof types / sizeof *types; i++) {
        const size_t length = strlen(types[i].format);
        if (strncmp(format, types[i].format, length + (types[i].format[length - 1] != ':')) == 0) {
            return types[i].type;
        }
    }
    return format && strncmp(format, "d:", 2) == 0 ? decimal_type(format) : (percl_arrow_type){0};
}

percl_arrow_column percl_arrow_column_of(const struct ArrowSchema *schema) {
    const percl_arrow_type type = type_of(schema->format);
    if (!schema->dictionary) {
        return (percl_arrow_column){.type = type};
    }
    const bool indices = type.layout == PERCL_ARROW_SIGNED || type.layout == PERCL_ARROW_UNSIGNED;
    return indices && !schema->dictionary->dictionary
               ? (percl_arrow_column){.type = type_of(schema->dictionary->format), .index = type}
               : (percl_arrow_column){0};
}

static bool has_buffers(percl_arrow_type type, const struct ArrowArray *array) {
    return array && array->length >= 0 && array->offset >= 0 &&
           (type.layout <= PERCL_ARROW_NULL ||
            (array->n_buffers >= (type.layout >= PERCL_ARROW_TEXT ? 3 : 2) && array->buffers &&
             (array->buffers[1] || array->length == 0)));
}

bool percl_arrow_fits(const percl_arrow_column *column, const struct ArrowArray *array) {
    return column->index.layout
               ? has_buffers(column->index, array) && has_buffers(column->type, array->dictionary)
               : has_buffers(column->type, array);
}

static bool bit_at(const void *bits, size_t at) {
    return ((const uint8_t *)bits)[at / 8] >> at % 8 & 1;
}

bool percl_arrow_is_null(const struct ArrowArray *array, size_t row) {
    return array->null_count != 0 && array->n_buffers > 0 && array->buffers[0] &&
           !bit_at(array->buffers[0], (size_t)array->offset + row);
}

/* Buffers need not be aligned. */
static uint64_t unsigned_at(const void *values, size_t size, size_t at) {
    const uint8_t *bytes = (const uint8_t *)values + at * size;
    uint16_t two = 0;
    uint32_t four = 0;
    uint64_t eight = 0;
    switch (size) {
    case 1:
        return *bytes;
    case 2:
        memcpy(&two, bytes, sizeof two);
        return two;
    case 4:
        memcpy(&four, bytes, sizeof four);
        return four;
    default:
        memcpy(&eight, bytes, sizeof eight);
        return eight;
    }
}

static double float_at(const void *values, size_t size, size_t at) {
    const uint64_t bits = unsigned_at(values, size, at);
    const uint32_t low = (uint32_t)bits;
    double wide = 0;
    float narrow = 0;
    memcpy(&wide, &bits, sizeof wide);
    memcpy(&narrow, &low, sizeof narrow);
    return size == 8 ? wide : size == 4 ? narrow : percl_from_half((uint16_t)bits);
}

/* Two's complement, with the lowest byte first. */
static double decimal_at(const void *values, size_t size, size_t at) {
    const uint8_t *bytes = (const uint8_t *)values + at * size;
    const uint8_t flip = bytes[size - 1] & 0x80 ? 0xFF : 0;
    double value = 0;
    for (size_t i = size; i-- > 0;) {
        value = 256 * value + (bytes[i] ^ flip);
    }
    return flip ? -value - 1 : value;
}

percl_status percl_arrow_text(percl_arrow_column *column, const char *bytes, size_t length,
                              const char **text, percl_error *error) {
    if (length > INT32_MAX || (length && (!bytes || memchr(bytes, '\0', length)))) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "the text is broken, or holds a NUL character; remove that");
    }
    if (column->capacity <= length) {
        free(column->text);
        column->text = malloc(2 * length + 1);
        column->capacity = column->text ? 2 * length + 1 : 0;
    }
    if (!column->text) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    *text = length ? percl_cell_trim(memcpy(column->text, bytes, length), length) : "";
    return PERCL_OK;
}

/* A view has four 32-bit words: the length, and then the text if that is short, or else its start,
 * its buffer and its offset there. */
static percl_status read_view(percl_arrow_column *column, const struct ArrowArray *array, size_t at,
                              const char **text, percl_error *error) {
    const char *view = (const char *)array->buffers[1] + at * VIEW_SIZE, *bytes = view + 4;
    const size_t length = unsigned_at(view, 4, 0), buffer = 2 + unsigned_at(view, 4, 2);
    if (length > MOST_INLINE) {
        bytes = buffer + 1 < (size_t)array->n_buffers
                    ? (const char *)array->buffers[buffer] + unsigned_at(view, 4, 3)
                    : NULL;
    }
    return percl_arrow_text(column, bytes, length, text, error);
}

static percl_status read_integer(percl_arrow_column *column, uint64_t bits, const char **text,
                                 double *number, percl_error *error) {
    const percl_arrow_type *type = &column->type;
    const uint64_t sign = (uint64_t)(type->layout == PERCL_ARROW_SIGNED) << (8 * type->size - 1);
    const bool negative = bits & sign;
    const uint64_t size = negative ? 2 * sign - bits : bits;
    *number = negative ? -(double)size : (double)size;
    if (type->divisor != 1) {
        *number = type->divisor < 1 ? *number * round(1 / type->divisor) : *number / type->divisor;
    } else if (size >> 53 && !type->dates) { /* a double would make two such codes one */
        char digits[24];
        const int length = percl_format(digits, sizeof digits, "%s%llu", negative ? "-" : "",
                                        (unsigned long long)size);
        return percl_arrow_text(column, digits, (size_t)length, text, error);
    }
    return PERCL_OK;
}

percl_status percl_arrow_cell(percl_arrow_column *column, const struct ArrowArray *array,
                              size_t row, const char **text, double *number, percl_error *error) {
    const percl_arrow_type *type = &column->type;
    *text = NULL;
    *number = NAN;
    if (type->layout <= PERCL_ARROW_NULL || percl_arrow_is_null(array, row)) {
        return PERCL_OK;
    }
    if (column->index.layout) {
        row = unsigned_at(array->buffers[1], column->index.size, (size_t)array->offset + row);
        array = array->dictionary;
        if (row >= (size_t)array->length) {
            return PERCL_FAIL(error, PERCL_ERROR_DATA, "the index is not in its dictionary");
        }
        if (percl_arrow_is_null(array, row)) {
            return PERCL_OK;
        }
    }
    const size_t at = (size_t)array->offset + row;
    const void *values = array->buffers[1];
    switch (type->layout) {
    case PERCL_ARROW_FLOAT:
        *number = float_at(values, type->size, at);
        return PERCL_OK;
    case PERCL_ARROW_DECIMAL:
        *number = decimal_at(values, type->size, at) / type->divisor;
        return PERCL_OK;
    case PERCL_ARROW_BOOLEAN:
        *number = bit_at(values, at);
        *text = column->truth_as_number ? NULL : *number != 0 ? "True" : "False";
        return PERCL_OK;
    case PERCL_ARROW_TEXT: {
        const size_t start = unsigned_at(values, type->size, at);
        return percl_arrow_text(column,
                                array->buffers[2] ? (const char *)array->buffers[2] + start : NULL,
                                unsigned_at(values, type->size, at + 1) - start, text, error);
    }
    case PERCL_ARROW_TEXT_VIEW:
        return read_view(column, array, at, text, error);
    default:
        return read_integer(column, unsigned_at(values, type->size, at), text, number, error);
    }
}
