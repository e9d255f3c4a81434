/* Parquet files. DuckDB gives the rows. It renames some columns, and passes over what the writer
 * has noted about them, so both are looked up here. A file then means what its data frame does. */
#include "data/readers/duckdb/query.h"
#include "data/readers/format.h"

#include <string.h>

/* The schema is a tree, whose nodes are listed from the root on, each before its children. */
static const char schema_query[] =
    "SELECT to_json(list({'name': name, 'children': num_children})) FROM parquet_schema($1)";
static const char pandas_query[] =
    "SELECT decode(value) FROM parquet_kv_metadata($1) WHERE key = 'pandas'";
static const char arrow_query[] = "SELECT to_json(hex(from_base64(decode(value)))) "
                                  "FROM parquet_kv_metadata($1) WHERE key = 'ARROW:schema'";
/* A folder with a name such as year=2024 would otherwise add a column. */
static const char rows_query[] = "SELECT * FROM read_parquet($1, hive_partitioning = false)";

/* PAR1 could also begin a table's header. In Parquet a page follows it, or in a file without rows
 * the footer, and the first field of either starts with the byte 0x15. */
static bool recognises(const percl_source *source) {
    return percl_source_ready(source) >= 5 &&
           memcmp(source->bytes + source->start, "PAR1\x15", 5) == 0;
}

static const char *text_in(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

/* Names the root's children, which are the columns, and counts them. */
static size_t name_columns(const json_t *nodes, percl_arrow_hint *hints) {
    size_t width = 0;
    json_int_t nested = 0; /* nodes that are still to come within the last column */
    for (size_t i = 1; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        if (nested > 0) {
            nested--;
        } else {
            hints[width++].name = text_in(node, "name");
        }
        nested += json_integer_value(json_object_get(node, "children"));
    }
    return width;
}

/* Parquet has no type for categories or time spans, so writers of data frames add the frame's Arrow
 * schema as a note. That is a FlatBuffer, of which only those two facts are read. */

/* Its bytes, as two hexadecimal digits each. */
typedef struct {
    const char *digits;
    size_t size;
} flat_buffer;

/* A little-endian number, or 0 if that lies outside the buffer. */
static size_t number_at(flat_buffer from, size_t at, size_t bytes) {
    size_t number = 0;
    for (size_t i = bytes; at < from.size && bytes <= from.size - at && i-- > 0;) {
        const char digits[] = {from.digits[2 * (at + i)], from.digits[2 * (at + i) + 1], '\0'};
        number = number << 8 | strtoul(digits, NULL, 16);
    }
    return number;
}

/* The place that an offset points to. In this function and the next, the place 0 stands for none.
 */
static size_t follow(flat_buffer from, size_t at) {
    return at ? at + number_at(from, at, 4) : 0;
}

/* The place of a table's field. A table starts with the signed distance back to a list of those. */
static size_t field_of(flat_buffer from, size_t table, size_t field) {
    const size_t list = table - (size_t)(int32_t)number_at(from, table, 4), entry = 4 + 2 * field;
    const size_t offset = entry < number_at(from, list, 2) ? number_at(from, list + entry, 2) : 0;
    return table && offset ? table + offset : 0;
}

static void add_types(const json_t *note, percl_arrow_hint *hints, size_t width) {
    /* The numbers of the fields in Arrow's Message.fbs and Schema.fbs, and that of one type. */
    enum { HEADER = 2, FIELDS = 1, KIND_OF_TYPE = 2, TYPE = 3, DICTIONARY = 4, UNIT = 0 };
    enum { DURATION = 18 };
    static const double ticks_in_second[] = {1, 1e3, 1e6, 1e9};
    const flat_buffer from = {json_string_value(note), json_string_length(note) / 2};
    /* The message's length comes first, and in newer files a marker comes before that. */
    const size_t message = follow(from, number_at(from, 0, 4) == UINT32_MAX ? 8 : 4);
    const size_t schema = follow(from, field_of(from, message, HEADER));
    const size_t columns = follow(from, field_of(from, schema, FIELDS));
    for (size_t i = 0; columns && number_at(from, columns, 4) == width && i < width; i++) {
        const size_t column = follow(from, columns + 4 + 4 * i);
        const size_t kind = field_of(from, column, KIND_OF_TYPE);
        const size_t unit = field_of(from, follow(from, field_of(from, column, TYPE)), UNIT);
        hints[i].categories = field_of(from, column, DICTIONARY) != 0;
        if (kind && number_at(from, kind, 1) == DURATION) {
            hints[i].ticks = ticks_in_second[unit ? number_at(from, unit, 2) % 4 : 1];
        }
    }
}

static percl_status open_file(void *state, percl_source *source, percl_sheet *sheet) {
    const json_t *nodes = NULL, *pandas = NULL, *arrow = NULL;
    percl_arrow_hint *hints = NULL;
    PERCL_TRY(percl_duckdb_open(state, "Parquet", source, sheet));
    PERCL_TRY(percl_duckdb_ask(state, schema_query, &nodes));
    PERCL_TRY(percl_duckdb_ask(state, pandas_query, &pandas));
    PERCL_TRY(percl_duckdb_ask(state, arrow_query, &arrow));
    PERCL_TRY_ALLOCATE(&sheet->arena, hints, json_array_size(nodes), sheet->error);
    const size_t width = name_columns(nodes, hints);
    for (size_t i = 0; i < width; i++) {
        hints[i].index = percl_is_pandas_index(pandas, hints[i].name);
    }
    add_types(arrow, hints, width);
    return percl_duckdb_begin(state, rows_query, hints, width);
}

const percl_data_format percl_parquet_format = {recognises, sizeof(percl_duckdb_reader), open_file,
                                                percl_duckdb_next, percl_duckdb_close};
