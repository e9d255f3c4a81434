#include "data/readers/idx.h"

#include "base/error.h"
#include "base/sizes.h"
#include "data/table/names.h"

static const struct {
    unsigned char code, size;
    char kind;
} types[] = {{0x08, 1, 'u'}, {0x09, 1, 'i'}, {0x0B, 2, 'i'},
             {0x0C, 4, 'i'}, {0x0D, 4, 'f'}, {0x0E, 8, 'f'}};

static size_t find_type(const percl_source *source) {
    const unsigned char *bytes = (const unsigned char *)source->bytes + source->start;
    for (size_t i = 0; percl_source_ready(source) >= 4 && i < sizeof types / sizeof *types; i++) {
        if (bytes[0] == 0 && bytes[1] == 0 && bytes[2] == types[i].code && bytes[3] > 0) {
            return i;
        }
    }
    return PERCL_NOWHERE;
}

bool percl_looks_like_idx(const percl_source *source) {
    return find_type(source) != PERCL_NOWHERE;
}

percl_status percl_read_idx_header(percl_source *source, percl_array *array, percl_error *error) {
    const size_t type = find_type(source);
    const unsigned char *bytes = (const unsigned char *)source->bytes + source->start;
    if (type == PERCL_NOWHERE || percl_source_ready(source) < 4 + 4 * (size_t)bytes[3]) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "%s: the file does not start with a whole IDX header; check its format",
                          source->path);
    }
    *array = (percl_array){.dimensions = bytes[3],
                           .columns = 1,
                           .kind = types[type].kind,
                           .size = types[type].size,
                           .big_endian = true,
                           .pixels = type == 0};
    for (size_t i = 0; i < array->dimensions; i++) {
        const unsigned char *at = bytes + 4 + 4 * i;
        const size_t size = (size_t)at[0] << 24 | (size_t)at[1] << 16 | (size_t)at[2] << 8 | at[3];
        if (i == 0) {
            array->rows = size;
        } else {
            array->columns = percl_times(array->columns, size);
        }
    }
    source->start += 4 + 4 * array->dimensions;
    return PERCL_OK;
}
