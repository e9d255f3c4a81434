/* The part of DuckDB's C API that percl calls. The library is loaded when a file needs it, so no
 * build needs DuckDB or its header. */
#ifndef PERCL_READERS_DUCKDB_FUNCTIONS_H
#define PERCL_READERS_DUCKDB_FUNCTIONS_H

#include <percl/arrow.h>

/* DuckDB's duckdb_result, which only its own functions look into. */
typedef struct {
    uint64_t counts[3];
    void *pointers[3];
} percl_duckdb_result;

/* Each function's result, its name after "duckdb_", and its parameters. A pointer to void is one of
 * DuckDB's handles. An int is 0 after a success. The two conversions to Arrow give a failure, or
 * NULL. They came with DuckDB 1.4. */
/* clang-format off */
#define PERCL_DUCKDB_FUNCTIONS(X)                                                                  \
    X(int, create_config, (void **config))                                                         \
    X(int, set_config, (void *config, const char *name, const char *value))                        \
    X(void, destroy_config, (void **config))                                                       \
    X(int, open_ext, (const char *path, void **database, void *config, char **cause))              \
    X(void, close, (void **database))                                                              \
    X(int, connect, (void *database, void **connection))                                           \
    X(void, disconnect, (void **connection))                                                       \
    X(int, prepare, (void *connection, const char *sql, void **statement))                         \
    X(const char *, prepare_error, (void *statement))                                              \
    X(int, bind_varchar, (void *statement, uint64_t parameter, const char *text))                  \
    X(int, execute_prepared_streaming, (void *statement, percl_duckdb_result *result))             \
    X(void, destroy_prepare, (void **statement))                                                   \
    X(const char *, result_error, (percl_duckdb_result *result))                                   \
    X(void, destroy_result, (percl_duckdb_result *result))                                         \
    X(uint64_t, column_count, (percl_duckdb_result *result))                                       \
    X(const char *, column_name, (percl_duckdb_result *result, uint64_t column))                   \
    X(void *, column_logical_type, (percl_duckdb_result *result, uint64_t column))                 \
    X(void, destroy_logical_type, (void **type))                                                   \
    X(void *, fetch_chunk, (percl_duckdb_result result))                                           \
    X(void, destroy_data_chunk, (void **chunk))                                                    \
    X(void, connection_get_arrow_options, (void *connection, void **options))                      \
    X(void, destroy_arrow_options, (void **options))                                               \
    X(void *, to_arrow_schema, (void *options, void **types, const char **names, uint64_t count,   \
                                struct ArrowSchema *schema))                                       \
    X(void *, data_chunk_to_arrow, (void *options, void *chunk, struct ArrowArray *batch))         \
    X(const char *, error_data_message, (void *failure))                                           \
    X(void, destroy_error_data, (void **failure))
/* clang-format on */

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are parts of a declaration */
#define PERCL_DUCKDB_FIELD(result, name, parameters) result(*name) parameters;

typedef struct {
    PERCL_DUCKDB_FUNCTIONS(PERCL_DUCKDB_FIELD)
} percl_duckdb_functions;

/* Loads the library that PERCL_DUCKDB names. Without that variable, it takes the one in the active
 * conda environment, or else the system's. After a failure, `cause` says why and what to do. */
percl_status percl_load_duckdb(percl_duckdb_functions *functions, percl_error *cause);

#endif
