#include "data/readers/array.h"

#include "base/error.h"
#include "base/half.h"
#include "base/sizes.h"
#include "data/readers/idx.h"
#include "data/readers/npy.h"

#include <math.h>
#include <utf8proc.h>

typedef struct {
    percl_array features, labels;
    percl_source label_source;
    double *numbers;
    char *label; /* the current one, if the labels are text */
    double pixels[256];
    size_t row;
} arrays;

static inline double element(const percl_array *array, const unsigned char *bytes, size_t size) {
    uint64_t bits = 0;
    if (array->big_endian) {
        for (size_t i = 0; i < size; i++) {
            bits = bits << 8 | bytes[i];
        }
    } else {
        for (size_t i = 0; i < size; i++) {
            bits |= (uint64_t)bytes[i] << 8 * i;
        }
    }
    if (array->kind != 'f') {
        const uint64_t sign = (uint64_t)1 << (8 * size - 1) % 64;
        return array->kind == 'i' && bits & sign ? -(double)(~bits & (sign - 1)) - 1 : (double)bits;
    }
    const union {
        uint32_t bits;
        float value;
    } narrow = {(uint32_t)bits};
    const union {
        uint64_t bits;
        double value;
    } wide = {bits};
    return size == 8 ? wide.value : size == 4 ? narrow.value : percl_from_half((uint16_t)bits);
}

static bool is_text(const percl_array *array) {
    return array->kind == 'U' || array->kind == 'S';
}

/* `text` has room for the element's bytes and a terminator. What is no character is left as a byte
 * that is not UTF-8 either, for the sheet to refuse. */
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

static percl_status cut_short(const percl_source *source, const percl_array *array,
                              percl_error *error) {
    return PERCL_FAIL(error, PERCL_ERROR_DATA,
                      "%s: the header promises %zu rows of %zu values, but the file is shorter; "
                      "copy it again",
                      source->path, array->rows, array->columns);
}

/* Makes the next row's bytes ready. An array stored by column must be read whole for that. */
static percl_status fetch(percl_source *source, const percl_array *array, percl_error *error) {
    const size_t size = array->by_column ? total_bytes(array) : array->columns * array->size;
    PERCL_TRY(percl_source_peek(source, size, error));
    return percl_source_ready(source) < size ? cut_short(source, array, error) : PERCL_OK;
}

static percl_status open_array(percl_source *source, bool npy, percl_array *array,
                               percl_error *error) {
    PERCL_TRY((npy ? percl_read_npy_header : percl_read_idx_header)(source, array, error));
    if (total_bytes(array) > source->most_bytes ||
        (source->ended && total_bytes(array) > percl_source_ready(source))) {
        return cut_short(source, array, error);
    }
    if (array->rows == 0 || array->rows > PERCL_MOST_ROWS || array->columns == 0 ||
        array->columns > PERCL_MOST_COLUMNS) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "%s: the array has %zu rows of %zu values; it needs 1 to %d rows, of 1 "
                          "to %d values",
                          source->path, array->rows, array->columns, PERCL_MOST_ROWS,
                          PERCL_MOST_COLUMNS);
    }
    return fetch(source, array, error);
}

static percl_status open_labels(arrays *a, const char *path, const percl_source *features,
                                percl_error *error) {
    percl_source *source = &a->label_source;
    PERCL_TRY(percl_source_open(source, path, error));
    if (!percl_looks_like_npy(source) && !percl_looks_like_idx(source)) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA, "%s: labels must be an IDX or NPY file",
                          source->path);
    }
    PERCL_TRY(open_array(source, percl_looks_like_npy(source), &a->labels, error));
    if (a->labels.rows != a->features.rows) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "%s has %zu rows, but %s has %zu; give the labels that belong to it",
                          features->path, a->features.rows, source->path, a->labels.rows);
    }
    if (a->labels.dimensions > 2) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "%s: labels have one or two dimensions, not %zu; are the files swapped?",
                          source->path, a->labels.dimensions);
    }
    if (is_text(&a->labels) && a->labels.columns > 1) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "%s: a row has %zu labels of text; save one a row, or columns of 0 and 1",
                          source->path, a->labels.columns);
    }
    a->label = is_text(&a->labels) ? percl_allocate(a->labels.size + 1, 1) : NULL;
    return is_text(&a->labels) && !a->label ? PERCL_OUT_OF_MEMORY(error) : PERCL_OK;
}

static percl_status open_arrays(void *state, percl_source *source, percl_sheet *sheet,
                                percl_error *error) {
    arrays *a = state;
    const percl_data_settings *settings = &sheet->settings;
    const bool npy = settings->format == PERCL_FORMAT_AUTO ? percl_looks_like_npy(source)
                                                           : settings->format == PERCL_FORMAT_NPY;
    PERCL_TRY(open_array(source, npy, &a->features, error));
    if (is_text(&a->features)) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "%s: the array holds text, which only --labels may; save the features as "
                          "numbers, or as CSV",
                          source->path);
    }
    sheet->narrow = is_narrow(&a->features);
    if (settings->labels) {
        PERCL_TRY(open_labels(a, settings->labels, source, error));
    } else if (!sheet->expected && settings->target.count == 0) {
        if (!npy || a->features.dimensions != 2) {
            return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                              "%s: the array has no targets; give their file with --labels",
                              source->path);
        }
        PERCL_TRY(percl_sheet_notice(sheet, error, "no --labels: the last column is the target"));
    }
    for (size_t i = 0; i < 256; i++) {
        a->pixels[i] = (double)i / 255;
    }
    const percl_file_columns columns = {.width = a->features.columns + a->labels.columns,
                                        .outputs = a->labels.columns,
                                        .classes = a->label ||
                                                   (a->labels.pixels && a->labels.columns == 1)};
    sheet->line_is_row = true;
    PERCL_TRY(percl_sheet_begin(sheet, columns, error));
    a->numbers = percl_allocate(columns.width, sizeof *a->numbers);
    if (!a->numbers) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    return PERCL_OK;
}

/* `table` gives the value of each byte, if it is not NULL. An array of text fills `text`. */
static percl_status read_row(percl_source *source, const percl_array *array, size_t row,
                             const double *table, double *numbers, char *text, percl_error *error) {
    PERCL_TRY(fetch(source, array, error));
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
        PERCL_TRY(percl_source_peek(source, 1, error));
        if (percl_source_ready(source) > 0) {
            return PERCL_FAIL(error, PERCL_ERROR_DATA,
                              "%s: more data follows the %zu rows that the header promises; save "
                              "one array a file",
                              source->path, array->rows);
        }
    }
    return PERCL_OK;
}

static percl_status next_row(void *state, percl_source *source, percl_sheet *sheet, bool *ended,
                             percl_error *error) {
    arrays *a = state;
    *ended = a->row == a->features.rows;
    if (*ended) {
        return PERCL_OK;
    }
    PERCL_TRY(read_row(source, &a->features, a->row, a->features.pixels ? a->pixels : NULL,
                       a->numbers, NULL, error));
    if (a->labels.columns > 0) {
        PERCL_TRY(read_row(&a->label_source, &a->labels, a->row, NULL,
                           a->numbers + a->features.columns, a->label, error));
    }
    sheet->line = ++a->row;
    return percl_sheet_add_numbers(sheet, a->numbers, a->label, error);
}

static void close_arrays(void *state) {
    arrays *a = state;
    percl_source_close(&a->label_source);
    free(a->numbers);
    free(a->label);
}

const percl_data_format percl_array_format = {sizeof(arrays), open_arrays, next_row, close_arrays};
