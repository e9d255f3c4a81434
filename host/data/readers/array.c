/* The rows of an IDX or NPY array, each with its labels from a second one. */
#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"
#include "data/readers/binary.h"
#include "data/readers/format.h"

#include <utf8proc.h>

/* What the header of an array says. IDX and NPY differ only in how they write it. */
typedef struct {
    size_t dimensions;
    size_t rows, columns; /* the first dimension, and the product of the rest */
    char kind;            /* 'u', 'i' or 'f'; for text 'S' in bytes, or 'U' in UTF-32 */
    size_t size;          /* of an element, in bytes */
    bool big_endian;
    bool by_column; /* Fortran's order */
    bool pixels;    /* IDX bytes: features are divided by 255, and labels are classes */
} percl_array;

static void add_dimension(percl_array *array, size_t size) {
    array->rows = array->dimensions == 0 ? size : array->rows;
    array->columns = array->dimensions++ == 0 ? 1 : percl_times(array->columns, size);
}

/* ---- IDX, the format of MNIST. Its header is two zero bytes, a type, a count of dimensions and
 * their sizes. Everything is big-endian. ---- */

static const struct {
    unsigned char code, size;
    char kind;
} types[] = {{0x08, 1, 'u'}, {0x09, 1, 'i'}, {0x0B, 2, 'i'},
             {0x0C, 4, 'i'}, {0x0D, 4, 'f'}, {0x0E, 8, 'f'}};

static size_t find_idx_type(const percl_source *source) {
    const unsigned char *bytes = (const unsigned char *)source->bytes + source->start;
    for (size_t i = 0; percl_source_ready(source) >= 4 && i < sizeof types / sizeof *types; i++) {
        if (bytes[0] == 0 && bytes[1] == 0 && bytes[2] == types[i].code && bytes[3] > 0) {
            return i;
        }
    }
    return PERCL_NOWHERE;
}

static percl_status read_idx_header(percl_source *source, percl_array *array) {
    const size_t type = find_idx_type(source);
    const unsigned char *bytes = (const unsigned char *)source->bytes + source->start;
    if (type == PERCL_NOWHERE || percl_source_ready(source) < 4 + 4 * (size_t)bytes[3]) {
        return PERCL_BAD_FILE(source,
                              "the file does not start with a whole IDX header; check its format");
    }
    *array = (percl_array){.kind = types[type].kind,
                           .size = types[type].size,
                           .big_endian = true,
                           .pixels = type == 0};
    for (size_t i = 0; i < bytes[3]; i++) {
        const unsigned char *at = bytes + 4 + 4 * i;
        add_dimension(array,
                      (size_t)at[0] << 24 | (size_t)at[1] << 16 | (size_t)at[2] << 8 | at[3]);
    }
    source->start += 4 + 4 * array->dimensions;
    return PERCL_OK;
}

/* ---- NumPy's NPY. Its header is a magic string, a version, a length, and a Python dictionary with
 * the keys descr, fortran_order and shape. ---- */

enum { MOST_HEADER = 1 << 16 };

static bool looks_like_npy(const percl_source *source) {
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
    const size_t size = strtoull(text + 3, NULL, 10);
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
    while (*text >= '0' && *text <= '9') {
        size_t size = 0;
        for (; *text >= '0' && *text <= '9'; text++) {
            size = percl_plus(percl_times(size, 10), (size_t)(*text - '0'));
        }
        add_dimension(array, size);
        text += strspn(text, "L, ");
    }
    return *text == ')' && array->dimensions > 0;
}

static const char *parse_header(const char *header, percl_array *array) {
    *array = (percl_array){0};
    if (!parse_type(value_of(header, "descr"), array)) {
        return "the elements are not plain numbers or text; save array.astype(float), or for "
               "labels array.astype(str), or a CSV file";
    }
    if (!parse_shape(value_of(header, "shape"), array)) {
        return "the header has no usable shape; save an array of rows with numpy.save";
    }
    array->by_column = percl_starts_with(value_of(header, "fortran_order"), "True");
    if (array->by_column && array->dimensions > 2) {
        return "the array is in Fortran order; save numpy.ascontiguousarray of it";
    }
    return NULL;
}

static percl_status read_npy_header(percl_source *source, percl_array *array) {
    PERCL_TRY(percl_source_peek(source, MOST_HEADER + 13));
    const unsigned char *bytes = (const unsigned char *)source->bytes + source->start;
    const char *problem = "the file does not start with a whole NPY header; check its format";
    if (looks_like_npy(source) && percl_source_ready(source) >= 12) {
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
        return PERCL_BAD_FILE(source, "%s", problem);
    }
    return PERCL_OK;
}

/* ---- Rows ---- */

typedef struct {
    percl_array features, labels;
    percl_source label_source;
    char *label; /* the current one, if the labels are text */
    double pixels[256];
    size_t row;
} arrays;

static inline double element(const percl_array *array, const unsigned char *bytes, size_t size) {
    const uint64_t bits = percl_unsigned_at(bytes, size, 0);
    const bool swapped = array->big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    return percl_binary_value(swapped ? __builtin_bswap64(bits) >> (64 - 8 * size) % 64 : bits,
                              array->kind, size);
}

static bool is_text(const percl_array *array) {
    return array->kind == 'U' || array->kind == 'S';
}

/* `text` has room for the element's bytes and a terminator. A code that is no character
 * becomes a byte that is not UTF-8, so that the sheet refuses it. */
static void read_text(const percl_array *array, const unsigned char *bytes, char *text) {
    const percl_array character = {.kind = 'u', .big_endian = array->big_endian};
    for (size_t i = 0; i < array->size; i += array->kind == 'U' ? 4 : 1) {
        const double code = array->kind == 'U' ? element(&character, bytes + i, 4) : 0;
        if (array->kind == 'U' && code <= 0x10FFFF) {
            text += utf8proc_encode_char((utf8proc_int32_t)code, (utf8proc_uint8_t *)text);
        } else {
            *text++ = (char)(array->kind == 'U' ? 0xFF : bytes[i]);
        }
    }
    *text = '\0';
}

/* Whether float32 holds every element. */
static bool is_narrow(const percl_array *array) {
    return array->size < 4 || (array->size == 4 && array->kind == 'f');
}

static size_t total_bytes(const percl_array *array) {
    return percl_times(percl_times(array->rows, array->columns), array->size);
}

static percl_status cut_short(const percl_source *source, const percl_array *array) {
    return PERCL_BAD_FILE(
        source,
        "the header promises %zu rows of %zu values, but the file is shorter; copy it again",
        array->rows, array->columns);
}

/* Makes the next row's bytes ready. An array stored by column must be read whole for that. */
static percl_status fetch(percl_source *source, const percl_array *array) {
    const size_t size = array->by_column ? total_bytes(array) : array->columns * array->size;
    PERCL_TRY(percl_source_peek(source, size));
    return percl_source_ready(source) < size ? cut_short(source, array) : PERCL_OK;
}

static percl_status open_array(percl_source *source, bool npy, percl_array *array) {
    PERCL_TRY((npy ? read_npy_header : read_idx_header)(source, array));
    if (total_bytes(array) > source->most_bytes ||
        (source->ended && total_bytes(array) > percl_source_ready(source))) {
        return cut_short(source, array);
    }
    if (array->rows == 0 || array->rows > PERCL_MOST_ROWS || array->columns == 0 ||
        array->columns > PERCL_MOST_COLUMNS) {
        return PERCL_BAD_FILE(
            source,
            "the array has %zu rows of %zu values; it needs 1 to %d rows, of 1 to %d values",
            array->rows, array->columns, PERCL_MOST_ROWS, PERCL_MOST_COLUMNS);
    }
    return fetch(source, array);
}

static bool looks_like_array(const percl_source *source) {
    return looks_like_npy(source) || find_idx_type(source) != PERCL_NOWHERE;
}

static percl_status open_labels(arrays *a, const char *path, const percl_source *features) {
    percl_source *source = &a->label_source;
    source->error = features->error;
    PERCL_TRY(percl_source_open(source, path));
    if (!looks_like_array(source)) {
        return PERCL_BAD_FILE(source, "labels must be an IDX or NPY file");
    }
    PERCL_TRY(open_array(source, looks_like_npy(source), &a->labels));
    if (a->labels.rows != a->features.rows) {
        return PERCL_FAIL(features->error, PERCL_ERROR_DATA,
                          "%s has %zu rows, but %s has %zu; give the labels that belong to it",
                          features->path, a->features.rows, source->path, a->labels.rows);
    }
    if (a->labels.dimensions > 2) {
        return PERCL_BAD_FILE(source,
                              "labels have one or two dimensions, not %zu; are the files swapped?",
                              a->labels.dimensions);
    }
    if (is_text(&a->labels) && a->labels.columns > 1) {
        return PERCL_BAD_FILE(source,
                              "a row has %zu labels of text; save one a row, or columns of 0 and 1",
                              a->labels.columns);
    }
    a->label = is_text(&a->labels) ? percl_allocate(a->labels.size + 1, 1) : NULL;
    return is_text(&a->labels) && !a->label ? PERCL_OUT_OF_MEMORY(features->error) : PERCL_OK;
}

static percl_status open_arrays(void *state, percl_source *source, percl_sheet *sheet) {
    arrays *a = state;
    const percl_data_settings *settings = &sheet->settings;
    const bool npy = settings->format == PERCL_FORMAT_AUTO ? looks_like_npy(source)
                                                           : settings->format == PERCL_FORMAT_NPY;
    PERCL_TRY(open_array(source, npy, &a->features));
    if (is_text(&a->features)) {
        return PERCL_BAD_FILE(source, "the array holds text, which only --labels may; save the "
                                      "features as numbers, or as CSV");
    }
    sheet->narrow = is_narrow(&a->features);
    if (settings->labels) {
        PERCL_TRY(open_labels(a, settings->labels, source));
    } else if (!sheet->expected && settings->target.count == 0) {
        if (!npy || a->features.dimensions != 2) {
            return PERCL_BAD_OPTION(source,
                                    "the array has no targets; give their file with --labels");
        }
        percl_sheet_notice(sheet, "no --labels: the last column is the target");
    }
    for (size_t i = 0; i < 256; i++) {
        a->pixels[i] = (double)i / 255;
    }
    const percl_file_columns columns = {.width = a->features.columns + a->labels.columns,
                                        .outputs = a->labels.columns,
                                        .classes = a->label ||
                                                   (a->labels.pixels && a->labels.columns == 1)};
    sheet->line_is_row = true;
    PERCL_TRY(percl_sheet_begin(sheet, columns));
    sheet->row_texts[columns.width - 1] = a->label;
    return PERCL_OK;
}

/* `table` gives the value of each byte, if it is not NULL. An array of text fills `text`. */
static percl_status read_row(percl_source *source, const percl_array *array, size_t row,
                             const double *table, double *numbers, char *text) {
    PERCL_TRY(fetch(source, array));
    const unsigned char *bytes = (const unsigned char *)source->bytes + source->start;
    const size_t size = array->size, step = array->by_column ? array->rows * size : size;
    bytes += array->by_column ? row * size : 0;
    if (text) {
        read_text(array, bytes, text);
    }
    for (size_t i = 0; !text && i < array->columns; i++, bytes += i < array->columns ? step : 0) {
        /* A constant size lets the compiler turn the common cases into plain loads. */
        numbers[i] = table       ? table[*bytes]
                     : size == 4 ? element(array, bytes, 4)
                     : size == 8 ? element(array, bytes, 8)
                                 : element(array, bytes, size);
    }
    if (!array->by_column) {
        source->start += array->columns * size;
    } else if (row + 1 == array->rows) {
        source->start += total_bytes(array);
    }
    if (row + 1 == array->rows) { /* reading to the end also checks gzip's sum */
        PERCL_TRY(percl_source_peek(source, 1));
        if (percl_source_ready(source) > 0) {
            return PERCL_BAD_FILE(
                source,
                "more data follows the %zu rows that the header promises; save one array a file",
                array->rows);
        }
    }
    return PERCL_OK;
}

static percl_status next_row(void *state, percl_source *source, percl_sheet *sheet, bool *ended) {
    arrays *a = state;
    *ended = a->row == a->features.rows;
    if (*ended) {
        return PERCL_OK;
    }
    PERCL_TRY(read_row(source, &a->features, a->row, a->features.pixels ? a->pixels : NULL,
                       sheet->row_numbers, NULL));
    if (a->labels.columns > 0) {
        PERCL_TRY(read_row(&a->label_source, &a->labels, a->row, NULL,
                           sheet->row_numbers + a->features.columns, a->label));
    }
    sheet->line = ++a->row;
    return percl_sheet_add_numbers(sheet);
}

static void close_arrays(void *state) {
    arrays *a = state;
    percl_source_close(&a->label_source);
    free(a->label);
}

const percl_data_format percl_array_format = {looks_like_array, sizeof(arrays), open_arrays,
                                              next_row, close_arrays};
