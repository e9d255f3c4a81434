/* Parquet files. DuckDB gives the rows. It renames some columns, and passes over what pandas has
 * noted about them, so both are looked up here. A file then means what its data frame does. */
#include "base/text.h"
#include "data/readers/duckdb/query.h"
#include "data/readers/format.h"

#include <string.h>

/* The schema is a tree, whose nodes are listed from the root on, each before its children. */
static const char schema_query[] =
    "SELECT to_json(list({'name': name, 'children': num_children})) FROM parquet_schema($1)";
static const char pandas_query[] =
    "SELECT decode(value) FROM parquet_kv_metadata($1) WHERE key = 'pandas'";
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

/* Parquet stores a time span as a plain integer. Its unit is in pandas' name for the type, such as
 * timedelta64[ms] or duration[ms][pyarrow]. Any other type gives 0. */
static double ticks_in_second(const char *type) {
    if (!percl_starts_with(type, "timedelta64[") && !percl_starts_with(type, "duration[")) {
        return 0;
    }
    return strstr(type, "[ns]") ? 1e9 : strstr(type, "[us]") ? 1e6 : strstr(type, "[ms]") ? 1e3 : 1;
}

/* pandas' note on the column of this name, or NULL. It is usually at the column's own position. */
static const json_t *find_note(const json_t *notes, const char *name, size_t position) {
    const size_t count = json_array_size(notes);
    for (size_t i = 0; i < count; i++) {
        const json_t *note = json_array_get(notes, (position + i) % count);
        if (strcmp(text_in(note, "field_name"), name) == 0) {
            return note;
        }
    }
    return NULL;
}

static percl_status open_file(void *state, percl_source *source, percl_sheet *sheet) {
    const json_t *nodes = NULL, *pandas = NULL;
    percl_arrow_hint *hints = NULL;
    PERCL_TRY(percl_duckdb_open(state, "Parquet", source, sheet));
    PERCL_TRY(percl_duckdb_ask(state, schema_query, &nodes));
    PERCL_TRY(percl_duckdb_ask(state, pandas_query, &pandas));
    PERCL_TRY_ALLOCATE(&sheet->arena, hints, json_array_size(nodes), sheet->error);
    const size_t width = name_columns(nodes, hints);
    for (size_t i = 0; i < width; i++) {
        const json_t *note = find_note(json_object_get(pandas, "columns"), hints[i].name, i);
        const char *type = text_in(note, "numpy_type");
        hints[i].index = percl_is_pandas_index(pandas, hints[i].name);
        hints[i].categories = strcmp(text_in(note, "pandas_type"), "categorical") == 0;
        hints[i].ticks = ticks_in_second(type);
    }
    return percl_duckdb_begin(state, rows_query, hints, width);
}

const percl_data_format percl_parquet_format = {recognises, sizeof(percl_duckdb_reader), open_file,
                                                percl_duckdb_next, percl_duckdb_close};
