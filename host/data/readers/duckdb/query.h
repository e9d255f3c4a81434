/* Reading a data file with DuckDB. A format first asks what columns the file has, and then gives
 * the query for its rows, which reach the sheet as an Arrow stream. In a query, $1 is the file. */
#ifndef PERCL_READERS_DUCKDB_QUERY_H
#define PERCL_READERS_DUCKDB_QUERY_H

#include "data/readers/arrow.h"
#include "data/readers/duckdb/functions.h"
#include "data/readers/source.h"

/* The `state` of such a format. */
typedef struct {
    const char *format; /* its name in messages */
    percl_sheet *sheet;
    percl_shared_file file;
    percl_duckdb_functions duckdb;
    void *database, *connection, *arrow_options;
    void *statement; /* of the query that is running, if one is */
    percl_duckdb_result result;
    struct ArrowArrayStream stream; /* of that result */
    percl_error failure;            /* DuckDB's words, once it has failed */
    percl_arrow_table table;
} percl_duckdb_reader;

percl_status percl_duckdb_open(percl_duckdb_reader *reader, const char *format,
                               percl_source *source, percl_sheet *sheet);

/* Runs a query that gives one text of JSON, and parses that. The sheet owns the value. It is NULL
 * if the query gives no text, or one that is not JSON. */
percl_status percl_duckdb_ask(percl_duckdb_reader *reader, const char *sql, const json_t **answer);

/* Starts the query for the rows, and begins the sheet. Each column has a hint. */
percl_status percl_duckdb_begin(percl_duckdb_reader *reader, const char *sql,
                                const percl_arrow_hint *hints, size_t width);

/* A format's `next` and `close`. */
percl_status percl_duckdb_next(void *state, percl_source *source, percl_sheet *sheet, bool *ended);
void percl_duckdb_close(void *state);

#endif
