/* JSON Lines, with one object a line, and files that are one array of objects.
 *
 * DuckDB reads the file twice: for the keys of all its objects, and then for their values. Its own
 * guesses of types are not used. The values reach the sheet as the cells of a CSV file do. */
#include "base/os/memory_stream.h"
#include "base/text.h"
#include "data/readers/duckdb/query.h"
#include "data/readers/format.h"

#include <string.h>

/* Each of these tables has a column `json`. A line that does not parse gives NULL there. */
static const char lines_table[] =
    "read_json_objects($1, format = 'newline_delimited', ignore_errors = true,"
    " compression = 'uncompressed', hive_partitioning = false)";
static const char array_table[] =
    "read_json_objects($1, format = 'array', compression = 'uncompressed',"
    " hive_partitioning = false)";

/* It gives the first row that is no object, and the keys in the order in which they first occur. A
 * shape is a list of keys with the types of their values, and most files have few. The table goes
 * between the query's two halves. */
static const char survey_start[] =
    "WITH shapes AS MATERIALIZED ("
    "  SELECT object IS NOT NULL AS fine, json_keys(object) AS keys,"
    "         json_type(object, '$.*') AS types, min(row) AS row"
    "  FROM (SELECT CASE WHEN starts_with(json, '{') AND json_valid(json) THEN json END AS object,"
    "               row_number() OVER () AS row FROM ";
static const char survey_end[] =
    "  ) GROUP BY ALL"
    "), uses AS ("
    "  SELECT unnest(keys) AS key, unnest(types) AS type, row, unnest(range(len(keys))) AS place"
    "  FROM shapes WHERE fine"
    "), columns AS ("
    "  SELECT key, min([row, place]) AS first, bool_or(type IN ('OBJECT', 'ARRAY')) AS nested,"
    "         bool_or(type = 'DOUBLE') AND NOT bool_or(type IN ('VARCHAR', 'BOOLEAN')) AS fractions"
    "  FROM uses GROUP BY key"
    ") SELECT to_json({"
    "  'bad_row': (SELECT min(row) FROM shapes WHERE NOT fine),"
    "  'keys': (SELECT list({'name': key, 'nested': nested, 'fractions': fractions} ORDER BY first)"
    "           FROM columns)})";

/* ---- Recognising the format ---- */

/* Each of these takes a place in the bytes up to `end`, and gives a later one, or `end`. */

static const char *skip(const char *at, const char *end, const char *characters) {
    while (at < end && *at && strchr(characters, *at)) {
        at++;
    }
    return at;
}

static const char *skip_space(const char *at, const char *end) {
    return skip(at, end, " \t\r\n");
}

/* `at` is the opening quote. */
static const char *skip_string(const char *at, const char *end) {
    for (at++; at < end && *at != '"'; at++) {
        at += *at == '\\' && at + 1 < end;
    }
    return at < end ? at + 1 : end;
}

/* `at` is an opening bracket. */
static const char *skip_brackets(const char *at, const char *end) {
    int depth = 0;
    do {
        depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
        at = *at == '"' ? skip_string(at, end) : at + 1;
    } while (at < end && depth > 0);
    return at;
}

static bool is_array(const percl_source *source) {
    const char *end = source->bytes + source->end;
    const char *first = skip_space(source->bytes + source->start, end);
    return first < end && *first == '[';
}

/* The file starts with {"key": or [{"key":, and no further cell follows the closing bracket on its
 * line, as one would in a table whose first cell holds JSON. */
static bool recognises(const percl_source *source) {
    const char *end = source->bytes + source->end;
    const char *first = skip_space(source->bytes + source->start, end);
    const char *brace = is_array(source) ? skip_space(first + 1, end) : first;
    const char *key = brace < end && *brace == '{' ? skip_space(brace + 1, end) : end;
    const char *colon = key < end && *key == '"' ? skip_space(skip_string(key, end), end) : end;
    if (colon == end || *colon != ':') {
        return false;
    }
    const char *next = skip(skip_brackets(first, end), end, " \t");
    return next == end || *next == '\r' || *next == '\n' || *next == '{';
}

/* ---- Reading ---- */

static bool is_set(const json_t *key, const char *flag) {
    return json_is_true(json_object_get(key, flag));
}

static const char *name_of(const json_t *key) {
    return json_string_value(json_object_get(key, "name"));
}

static percl_status check_survey(const percl_sheet *sheet, const json_t *survey) {
    if (!survey) {
        return PERCL_BAD_FILE(sheet, "a key holds a NUL character; remove that");
    }
    const json_int_t bad_row = json_integer_value(json_object_get(survey, "bad_row"));
    if (bad_row) {
        return PERCL_BAD_FILE(sheet,
                              "row %zu is not a whole JSON object in UTF-8; correct it, and write "
                              "each object on one line, as \"jq -c .\" does",
                              (size_t)bad_row);
    }
    const json_t *keys = json_object_get(survey, "keys");
    for (size_t i = 0; i < json_array_size(keys); i++) {
        if (!is_set(json_array_get(keys, i), "nested")) {
            return PERCL_OK;
        }
    }
    return PERCL_BAD_FILE(sheet, "no key holds numbers or texts; write one object for each row, as "
                                 "pandas' to_json(orient=\"records\", lines=True) does");
}

/* As a JSON Pointer within a string of SQL. */
static void write_pointer(FILE *out, const char *name) {
    fputs("'/", out);
    for (; *name; name++) {
        if (*name == '~' || *name == '/') {
            fputs(*name == '~' ? "~0" : "~1", out);
        } else if (*name == '\'') {
            fputs("''", out);
        } else {
            fputc(*name, out);
        }
    }
    fputc('\'', out);
}

/* A cell is a text, with two exceptions. A column of numbers with fractions stays one of numbers,
 * so that no other decimal mark can apply to it. A nested column becomes one of lists, which the
 * Arrow reader leaves out. The caller frees the query, which is NULL if there is no memory. */
static char *rows_query(const json_t *keys, const char *table) {
    percl_memory_stream sql;
    if (!percl_memory_open(&sql)) {
        return NULL;
    }
    for (size_t i = 0; i < json_array_size(keys); i++) {
        const json_t *key = json_array_get(keys, i);
        fputs(i == 0 ? "SELECT " : ", ", sql.out);
        if (is_set(key, "nested")) {
            fputs("NULL::INTEGER[]", sql.out);
        } else {
            fprintf(sql.out, "cells[%zu]%s", i + 1, is_set(key, "fractions") ? "::DOUBLE" : "");
        }
    }
    fputs(" FROM (SELECT json_extract_string(json, [", sql.out);
    for (size_t i = 0; i < json_array_size(keys); i++) {
        fputs(i == 0 ? "" : ", ", sql.out);
        write_pointer(sql.out, name_of(json_array_get(keys, i)));
    }
    fprintf(sql.out, "]) AS cells FROM %s)", table);
    return percl_memory_close(&sql);
}

static percl_status open_file(void *state, percl_source *source, percl_sheet *sheet) {
    const bool array = is_array(source);
    const char *table = array ? array_table : lines_table;
    PERCL_TRY(percl_duckdb_open(state, array ? "JSON" : "JSON Lines", source, sheet));

    char survey_query[sizeof survey_start + sizeof lines_table + sizeof survey_end];
    percl_format(survey_query, sizeof survey_query, "%s%s%s", survey_start, table, survey_end);
    const json_t *survey = NULL;
    PERCL_TRY(percl_duckdb_ask(state, survey_query, &survey));
    PERCL_TRY(check_survey(sheet, survey));

    const json_t *keys = json_object_get(survey, "keys");
    const size_t width = json_array_size(keys);
    percl_arrow_hint *hints = NULL;
    PERCL_TRY_ALLOCATE(&sheet->arena, hints, width, sheet->error);
    for (size_t i = 0; i < width; i++) {
        hints[i] = (percl_arrow_hint){.name = name_of(json_array_get(keys, i)), .untyped = true};
    }
    char *query = rows_query(keys, table);
    const percl_status status =
        query ? percl_duckdb_begin(state, query, hints, width) : PERCL_OUT_OF_MEMORY(sheet->error);
    free(query);
    return status;
}

const percl_data_format percl_json_lines_format = {
    recognises, sizeof(percl_duckdb_reader), open_file, percl_duckdb_next, percl_duckdb_close};
