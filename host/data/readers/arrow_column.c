#include "data/readers/arrow_column.h"

#include "base/error.h"
#include "base/json.h"
#include "base/sizes.h"
#include "base/text.h"
#include "data/readers/binary.h"
#include "data/table/cell.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { VIEW_SIZE = 16, MOST_INLINE = 12 };

/* A time zone may follow a format that ends in a colon. The value is in UTC either way. */
static const struct {
    const char *format;
    percl_arrow_type type;
} types[] = {
    {"n", {PERCL_ARROW_NULL, 0, 1, PERCL_ARROW_NO_TIME}},
    {"b", {PERCL_ARROW_BOOLEAN, 0, 1, PERCL_ARROW_NO_TIME}},
    {"c", {PERCL_ARROW_SIGNED, 1, 1, PERCL_ARROW_NO_TIME}},
    {"C", {PERCL_ARROW_UNSIGNED, 1, 1, PERCL_ARROW_NO_TIME}},
    {"s", {PERCL_ARROW_SIGNED, 2, 1, PERCL_ARROW_NO_TIME}},
    {"S", {PERCL_ARROW_UNSIGNED, 2, 1, PERCL_ARROW_NO_TIME}},
    {"i", {PERCL_ARROW_SIGNED, 4, 1, PERCL_ARROW_NO_TIME}},
    {"I", {PERCL_ARROW_UNSIGNED, 4, 1, PERCL_ARROW_NO_TIME}},
    {"l", {PERCL_ARROW_SIGNED, 8, 1, PERCL_ARROW_NO_TIME}},
    {"L", {PERCL_ARROW_UNSIGNED, 8, 1, PERCL_ARROW_NO_TIME}},
    {"e", {PERCL_ARROW_FLOAT, 2, 1, PERCL_ARROW_NO_TIME}},
    {"f", {PERCL_ARROW_FLOAT, 4, 1, PERCL_ARROW_NO_TIME}},
    {"g", {PERCL_ARROW_FLOAT, 8, 1, PERCL_ARROW_NO_TIME}},
    {"u", {PERCL_ARROW_TEXT, 4, 1, PERCL_ARROW_NO_TIME}},
    {"U", {PERCL_ARROW_TEXT, 8, 1, PERCL_ARROW_NO_TIME}},
    {"vu", {PERCL_ARROW_TEXT_VIEW, 0, 1, PERCL_ARROW_NO_TIME}},
    {"tdD", {PERCL_ARROW_SIGNED, 4, 1.0 / 86400, PERCL_ARROW_LOCAL_TIME}},
    {"tdm", {PERCL_ARROW_SIGNED, 8, 1e3, PERCL_ARROW_LOCAL_TIME}},
    {"tss:", {PERCL_ARROW_SIGNED, 8, 1, PERCL_ARROW_LOCAL_TIME}},
    {"tsm:", {PERCL_ARROW_SIGNED, 8, 1e3, PERCL_ARROW_LOCAL_TIME}},
    {"tsu:", {PERCL_ARROW_SIGNED, 8, 1e6, PERCL_ARROW_LOCAL_TIME}},
    {"tsn:", {PERCL_ARROW_SIGNED, 8, 1e9, PERCL_ARROW_LOCAL_TIME}},
    {"tts", {PERCL_ARROW_SIGNED, 4, 1, PERCL_ARROW_SPAN}},
    {"ttm", {PERCL_ARROW_SIGNED, 4, 1e3, PERCL_ARROW_SPAN}},
    {"ttu", {PERCL_ARROW_SIGNED, 8, 1e6, PERCL_ARROW_SPAN}},
    {"ttn", {PERCL_ARROW_SIGNED, 8, 1e9, PERCL_ARROW_SPAN}},
    {"tin", {PERCL_ARROW_INTERVAL, 16, 1, PERCL_ARROW_SPAN}},
    {"tDs", {PERCL_ARROW_SIGNED, 8, 1, PERCL_ARROW_SPAN}},
    {"tDm", {PERCL_ARROW_SIGNED, 8, 1e3, PERCL_ARROW_SPAN}},
    {"tDu", {PERCL_ARROW_SIGNED, 8, 1e6, PERCL_ARROW_SPAN}},
    {"tDn", {PERCL_ARROW_SIGNED, 8, 1e9, PERCL_ARROW_SPAN}},
};

/* From "d:precision,scale", with ",bits" after it unless they are 128. */
static percl_arrow_type decimal_type(const char *format) {
    const char *comma = strchr(format, ',');
    char *end = NULL;
    const long scale = comma ? strtol(comma + 1, &end, 10) : 0;
    const long bits = end && *end == ',' ? strtol(end + 1, NULL, 10) : 128;
    return (percl_arrow_type){comma && bits >= 32 && bits <= 256 ? PERCL_ARROW_DECIMAL
                                                                 : PERCL_ARROW_OTHER,
                              (size_t)bits / 8, pow(10, (double)scale), PERCL_ARROW_NO_TIME};
}

static percl_arrow_type type_of(const char *format) {
    for (size_t i = 0; format && i < sizeof types / sizeof *types; i++) {
        const size_t length = strlen(types[i].format);
        if (strncmp(format, types[i].format, length + (types[i].format[length - 1] != ':')) == 0) {
            percl_arrow_type type = types[i].type;
            type.time = format[length] ? PERCL_ARROW_ZONED_TIME : type.time;
            return type;
        }
    }
    return format && percl_starts_with(format, "d:") ? decimal_type(format) : (percl_arrow_type){0};
}

/* Metadata is a count, and then for each key and each value its length and its bytes. */
const char *percl_arrow_metadata(const struct ArrowSchema *schema, const char *key, size_t *size) {
    const char *at = schema->metadata;
    int32_t count = 0, length = 0;
    if (at) {
        memcpy(&count, at, sizeof count);
        at += sizeof count;
    }
    bool wanted = false;
    for (int64_t i = 0; i < 2 * (int64_t)count; i++, at += length) {
        memcpy(&length, at, sizeof length);
        at += sizeof length;
        *size = (size_t)length;
        if (wanted) {
            return at;
        }
        wanted = i % 2 == 0 && *size == strlen(key) && memcmp(at, key, *size) == 0;
    }
    return NULL;
}

static percl_arrow_column column_of_values(const struct ArrowSchema *schema) {
    size_t size = 0;
    const char *name = percl_arrow_metadata(schema, "ARROW:extension:name", &size);
    static const char interval[] = "pandas.interval";
    if (!name || size != strlen(interval) || memcmp(name, interval, size) != 0 ||
        schema->n_children != 2) {
        return (percl_arrow_column){.type = type_of(schema->format)};
    }
    const percl_arrow_type ends = type_of(schema->children[0]->format);
    const char *details = percl_arrow_metadata(schema, "ARROW:extension:metadata", &size);
    json_auto_t *root = NULL;
    percl_parse_json(details ? details : "", details ? size : 0, &root, NULL);
    const char *closed = json_string_value(json_object_get(root, "closed"));
    percl_arrow_column column = {0};
    if (closed && ends.layout >= PERCL_ARROW_SIGNED && ends.layout <= PERCL_ARROW_FLOAT &&
        !ends.time && strcmp(schema->children[0]->format, schema->children[1]->format) == 0) {
        const bool both = strcmp(closed, "both") == 0;
        column =
            (percl_arrow_column){.type.layout = PERCL_ARROW_BAND,
                                 .ends = ends,
                                 .brackets = {both || strcmp(closed, "left") == 0 ? '[' : '(',
                                              both || strcmp(closed, "right") == 0 ? ']' : ')'}};
    }
    return column;
}

percl_arrow_column percl_arrow_column_of(const struct ArrowSchema *schema) {
    if (!schema->dictionary) {
        return column_of_values(schema);
    }
    const percl_arrow_type index = type_of(schema->format);
    if ((index.layout != PERCL_ARROW_SIGNED && index.layout != PERCL_ARROW_UNSIGNED) ||
        schema->dictionary->dictionary) {
        return (percl_arrow_column){0};
    }
    percl_arrow_column column = column_of_values(schema->dictionary);
    column.index = index;
    return column;
}

static bool has_buffers(percl_arrow_type type, const struct ArrowArray *array) {
    return array && array->length >= 0 && array->offset >= 0 &&
           (type.layout <= PERCL_ARROW_BAND ||
            (array->n_buffers >= (type.layout >= PERCL_ARROW_TEXT ? 3 : 2) && array->buffers &&
             (array->buffers[1] || array->length == 0)));
}

bool percl_arrow_fits(const percl_arrow_column *column, const struct ArrowArray *array) {
    if (column->index.layout) {
        array = has_buffers(column->index, array) ? array->dictionary : NULL;
    }
    bool fits = has_buffers(column->type, array);
    for (size_t i = 0; fits && column->type.layout == PERCL_ARROW_BAND && i < 2; i++) {
        fits = array->n_children == 2 && has_buffers(column->ends, array->children[i]) &&
               array->children[i]->length >= array->offset + array->length;
    }
    return fits;
}

static bool bit_at(const void *bits, size_t at) {
    return ((const uint8_t *)bits)[at / 8] >> at % 8 & 1;
}

bool percl_arrow_is_null(const struct ArrowArray *array, size_t row) {
    return array->null_count != 0 && array->n_buffers > 0 && array->buffers[0] &&
           !bit_at(array->buffers[0], (size_t)array->offset + row);
}

percl_status percl_arrow_text(percl_arrow_column *column, const char *bytes, size_t length,
                              const char **text, percl_error *error) {
    if (length > INT32_MAX || (length && (!bytes || memchr(bytes, '\0', length)))) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "the text is broken, or holds a NUL character; remove that");
    }
    if (!PERCL_RESERVE(column->text, column->capacity, length + 1)) {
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
    const size_t length = percl_unsigned_at(view, 4, 0), buffer = 2 + percl_unsigned_at(view, 4, 2);
    if (length > MOST_INLINE) {
        bytes = buffer + 1 < (size_t)array->n_buffers
                    ? (const char *)array->buffers[buffer] + percl_unsigned_at(view, 4, 3)
                    : NULL;
    }
    return percl_arrow_text(column, bytes, length, text, error);
}

/* A whole number of up to 32 bytes, without its sign, and with the lowest byte first. */
typedef struct {
    uint8_t bytes[32];
    size_t size;
    bool negative;
} long_number;

/* From two's complement. */
static long_number long_number_at(const void *values, percl_arrow_type type, size_t at) {
    const uint8_t *bytes = (const uint8_t *)values + at * type.size;
    long_number number = {.size = type.size,
                          .negative =
                              type.layout != PERCL_ARROW_UNSIGNED && bytes[type.size - 1] & 0x80};
    for (unsigned i = 0, carry = number.negative; i < type.size; i++, carry >>= 8) {
        carry += bytes[i] ^ (number.negative ? 0xFFU : 0);
        number.bytes[i] = (uint8_t)carry;
    }
    return number;
}

/* Takes off the number's last decimal digit. */
static char take_digit(long_number *number) {
    unsigned rest = 0;
    for (size_t i = number->size; i-- > 0;) {
        rest = 256 * rest + number->bytes[i];
        number->bytes[i] = (uint8_t)(rest / 10);
        rest %= 10;
    }
    while (number->size > 0 && number->bytes[number->size - 1] == 0) {
        number->size--;
    }
    return (char)('0' + rest);
}

/* An integer or a decimal. A whole one with more digits than a double holds is given as text, since
 * as numbers two such codes could become one. */
static percl_status read_exactly(percl_arrow_column *column, long_number whole, const char **text,
                                 double *number, percl_error *error) {
    double size = 0;
    for (size_t i = whole.size; i-- > 0;) {
        size = 256 * size + whole.bytes[i];
    }
    *number = (whole.negative ? -size : size) / column->type.divisor;
    if (size < 0x1p53 || column->type.divisor < 1) {
        return PERCL_OK;
    }
    for (long places = lround(log10(column->type.divisor)); places > 0; places--) {
        if (take_digit(&whole) != '0') {
            return PERCL_OK;
        }
    }
    char digits[80], *first = digits + sizeof digits;
    while (whole.size > 0) {
        *--first = take_digit(&whole);
    }
    first[-1] = '-';
    first -= whole.negative;
    return percl_arrow_text(column, first, (size_t)(digits + sizeof digits - first), text, error);
}

static double number_at(const void *values, percl_arrow_type type, size_t at) {
    const char kind = (char)(type.layout == PERCL_ARROW_FLOAT    ? 'f'
                             : type.layout == PERCL_ARROW_SIGNED ? 'i'
                                                                 : 'u');
    const double whole =
        percl_binary_value(percl_unsigned_at(values, type.size, at), kind, type.size);
    return type.divisor < 1 ? whole * round(1 / type.divisor) : whole / type.divisor;
}

/* As pandas prints it: "(0, 20]" between integers, and "(0.0, 2.5]" between floats. */
static percl_status read_band(percl_arrow_column *column, const struct ArrowArray *array, size_t at,
                              const char **text, percl_error *error) {
    char ends[2][32], band[72];
    for (size_t i = 0; i < 2; i++) {
        const struct ArrowArray *child = array->children[i];
        const double end = number_at(child->buffers[1], column->ends, (size_t)child->offset + at);
        const bool point =
            column->ends.layout == PERCL_ARROW_FLOAT && isfinite(end) && end == floor(end);
        percl_format(ends[i], sizeof ends[i], point ? "%s.0" : "%s", percl_name_number(end).text);
    }
    const int length = percl_format(band, sizeof band, "%c%s, %s%c", column->brackets[0], ends[0],
                                    ends[1], column->brackets[1]);
    return percl_arrow_text(column, band, (size_t)length, text, error);
}

static percl_status read_interval(const void *values, size_t at, double *seconds,
                                  percl_error *error) {
    const int32_t months = (int32_t)percl_unsigned_at(values, 4, 4 * at);
    const int32_t days = (int32_t)percl_unsigned_at(values, 4, 4 * at + 1);
    *seconds = 86400.0 * days + (double)(int64_t)percl_unsigned_at(values, 8, 2 * at + 1) / 1e9;
    return months == 0 ? PERCL_OK
                       : PERCL_FAIL(error, PERCL_ERROR_DATA,
                                    "a span of months has no fixed length; convert it to days");
}

static percl_status read_integer(percl_arrow_column *column, const void *values, size_t at,
                                 const char **text, double *number, percl_error *error) {
    *number = number_at(values, column->type, at);
    if (fabs(*number) >= 0x1p53 && !column->type.time) {
        return read_exactly(column, long_number_at(values, column->type, at), text, number, error);
    }
    if (!column->date_as_text) {
        return PERCL_OK;
    }
    const percl_date_name name = percl_name_date(*number);
    return percl_arrow_text(column, name.text, strlen(name.text), text, error);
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
        row = percl_unsigned_at(array->buffers[1], column->index.size, (size_t)array->offset + row);
        array = array->dictionary;
        if (row >= (size_t)array->length) {
            return PERCL_FAIL(error, PERCL_ERROR_DATA, "the index is not in its dictionary");
        }
        if (percl_arrow_is_null(array, row)) {
            return PERCL_OK;
        }
    }
    const size_t at = (size_t)array->offset + row;
    if (type->layout == PERCL_ARROW_BAND) {
        return read_band(column, array, at, text, error);
    }
    const void *values = array->buffers[1];
    switch (type->layout) {
    case PERCL_ARROW_FLOAT:
        *number = percl_binary_value(percl_unsigned_at(values, type->size, at), 'f', type->size);
        return PERCL_OK;
    case PERCL_ARROW_DECIMAL:
        return read_exactly(column, long_number_at(values, *type, at), text, number, error);
    case PERCL_ARROW_INTERVAL:
        return read_interval(values, at, number, error);
    case PERCL_ARROW_BOOLEAN:
        *number = bit_at(values, at);
        *text = column->truth_as_number ? NULL : *number != 0 ? "True" : "False";
        return PERCL_OK;
    case PERCL_ARROW_TEXT: {
        const size_t start = percl_unsigned_at(values, type->size, at);
        return percl_arrow_text(column,
                                array->buffers[2] ? (const char *)array->buffers[2] + start : NULL,
                                percl_unsigned_at(values, type->size, at + 1) - start, text, error);
    }
    case PERCL_ARROW_TEXT_VIEW:
        return read_view(column, array, at, text, error);
    default:
        return read_integer(column, values, at, text, number, error);
    }
}
