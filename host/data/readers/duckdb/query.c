#include "data/readers/duckdb/query.h"

#include "base/text.h"
#include "data/readers/arrow_column.h"

#include <errno.h>
#include <string.h>

/* DuckDB is to read one file, and do nothing else. */
static const char *const settings[][2] = {
    {"autoinstall_known_extensions", "false"}, /* no downloads */
    {"autoload_known_extensions", "false"},    /* nor any that were made before */
    {"temp_directory", ""},                    /* no files of its own */
    {"enable_external_file_cache", "false"},   /* it would keep all that it has read in memory */
    {"threads", "1"},                          /* only the caller's */
};

/* ---- Failures ---- */

/* Keeps the first line of DuckDB's message, with the file's name in place of the path that DuckDB
 * was given. Returns an Arrow stream's code for a failure. */
static int note_failure(percl_duckdb_reader *reader, const char *words) {
    char line[512];
    words = words && *words ? words : "no cause was given";
    size_t length = strcspn(words, "\n");
    while (length > 1 && strchr(". ", words[length - 1])) {
        length--;
    }
    percl_format(line, sizeof line, "%.*s", (int)length, words);
    for (char *at = line; *at; at++) { /* it may quote damaged bytes */
        *at = (char)(percl_is_control(*at) ? '?' : *at);
    }
    const char *path = strstr(line, reader->file.path.text);
    if (path) {
        percl_set_message(&reader->failure, "%.*s%s%s", (int)(path - line), line,
                          reader->sheet->path, path + strlen(reader->file.path.text));
    } else {
        percl_set_message(&reader->failure, "%s", line);
    }
    return EIO;
}

/* The same for the result of a conversion to Arrow. Returns 0 if that is no failure. */
static int note_conversion(percl_duckdb_reader *reader, void *failure) {
    const int code = failure ? note_failure(reader, reader->duckdb.error_data_message(failure)) : 0;
    reader->duckdb.destroy_error_data(&failure);
    return code;
}

static percl_status refuse(const percl_duckdb_reader *reader) {
    return PERCL_BAD_FILE(reader->sheet,
                          "DuckDB cannot read this as %s (%s); if the file is cut short or "
                          "damaged, copy or save it again",
                          reader->format, reader->failure.message);
}

/* ---- A result as an Arrow stream ---- */

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema) {
    percl_duckdb_reader *reader = stream->private_data;
    const percl_duckdb_functions *duckdb = &reader->duckdb;
    const size_t width = duckdb->column_count(&reader->result);
    PERCL_SCRATCH(scratch);
    void **types = percl_arena_allocate(&scratch, width, sizeof *types);
    const char **names = percl_arena_allocate(&scratch, width, sizeof *names);
    if (!types || !names) {
        return note_failure(reader, "out of memory");
    }
    for (size_t i = 0; i < width; i++) {
        types[i] = duckdb->column_logical_type(&reader->result, i);
        names[i] = duckdb->column_name(&reader->result, i);
    }
    void *failure = duckdb->to_arrow_schema(reader->arrow_options, types, names, width, schema);
    for (size_t i = 0; i < width; i++) {
        duckdb->destroy_logical_type(&types[i]);
    }
    return note_conversion(reader, failure);
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *batch) {
    percl_duckdb_reader *reader = stream->private_data;
    const percl_duckdb_functions *duckdb = &reader->duckdb;
    *batch = (struct ArrowArray){0};
    void *chunk = duckdb->fetch_chunk(reader->result);
    if (!chunk) { /* the rows have ended, or the next ones are damaged */
        const char *words = duckdb->result_error(&reader->result);
        return words ? note_failure(reader, words) : 0;
    }
    void *failure = duckdb->data_chunk_to_arrow(reader->arrow_options, chunk, batch);
    duckdb->destroy_data_chunk(&chunk);
    return note_conversion(reader, failure);
}

static void end_query(struct ArrowArrayStream *stream) {
    percl_duckdb_reader *reader = stream->private_data;
    reader->duckdb.destroy_result(&reader->result);
    reader->duckdb.destroy_prepare(&reader->statement);
    stream->release = NULL;
}

/* It ends any earlier query. DuckDB computes the rows as they are fetched. */
static percl_status start_query(percl_duckdb_reader *reader, const char *sql) {
    const percl_duckdb_functions *duckdb = &reader->duckdb;
    if (reader->stream.release) {
        end_query(&reader->stream);
    }
    reader->stream = (struct ArrowArrayStream){get_schema, get_next, NULL, end_query, reader};
    if (duckdb->prepare(reader->connection, sql, &reader->statement) != 0 ||
        duckdb->bind_varchar(reader->statement, 1, reader->file.path.text) != 0) {
        note_failure(reader, duckdb->prepare_error(reader->statement));
        return refuse(reader);
    }
    if (duckdb->execute_prepared_streaming(reader->statement, &reader->result) != 0) {
        note_failure(reader, duckdb->result_error(&reader->result));
        return refuse(reader);
    }
    return PERCL_OK;
}

/* ---- Reading ---- */

/* The database is empty, and only in memory. */
static bool open_database(percl_duckdb_reader *reader) {
    const percl_duckdb_functions *duckdb = &reader->duckdb;
    void *config = NULL;
    bool fine = duckdb->create_config(&config) == 0;
    for (size_t i = 0; fine && i < sizeof settings / sizeof *settings; i++) {
        fine = duckdb->set_config(config, settings[i][0], settings[i][1]) == 0;
    }
    fine = fine && duckdb->open_ext(NULL, &reader->database, config, NULL) == 0 &&
           duckdb->connect(reader->database, &reader->connection) == 0;
    duckdb->destroy_config(&config);
    if (fine) {
        duckdb->connection_get_arrow_options(reader->connection, &reader->arrow_options);
    }
    return reader->arrow_options != NULL;
}

percl_status percl_duckdb_open(percl_duckdb_reader *reader, const char *format,
                               percl_source *source, percl_sheet *sheet) {
    reader->format = format;
    reader->sheet = sheet;
    percl_error cause;
    const percl_status status = percl_load_duckdb(&reader->duckdb, &cause);
    if (status != PERCL_OK) {
        return PERCL_FAIL(sheet->error, status, "%s: this is %s, and %s", sheet->path, format,
                          cause.message);
    }
    if (!open_database(reader)) {
        return PERCL_FAIL(sheet->error, PERCL_ERROR_FILE,
                          "%s: this is %s, and DuckDB, which reads it, did not start; free some "
                          "memory, or set PERCL_DUCKDB to another release of its library",
                          sheet->path, format);
    }
    return percl_source_share(source, &reader->file);
}

static void release_json(void *value) {
    json_decref(value);
}

/* Parses the batch's first cell. DuckDB gives texts with offsets of 32 bits. */
static percl_status parse_answer(percl_sheet *sheet, const struct ArrowArray *batch,
                                 const json_t **answer) {
    percl_arrow_column column = percl_arrow_column_of(&(struct ArrowSchema){.format = "u"});
    const char *text = NULL;
    double number = 0;
    json_t *value = NULL;
    percl_status status = percl_arrow_cell(&column, batch->children[0], 0, &text, &number, NULL);
    if (status == PERCL_OK && text) {
        status = percl_parse_json(text, strlen(text), &value, NULL);
    }
    free(column.text);
    if (status == PERCL_ERROR_MEMORY) {
        return PERCL_OUT_OF_MEMORY(sheet->error);
    }
    *answer = value;
    return value ? percl_arena_keep(&sheet->arena, value, release_json, sheet->error) : PERCL_OK;
}

percl_status percl_duckdb_ask(percl_duckdb_reader *reader, const char *sql, const json_t **answer) {
    *answer = NULL;
    PERCL_TRY(start_query(reader, sql));
    struct ArrowArray batch;
    if (get_next(&reader->stream, &batch) != 0) {
        return refuse(reader);
    }
    if (!batch.release) {
        return PERCL_OK;
    }
    const percl_status status = parse_answer(reader->sheet, &batch, answer);
    batch.release(&batch);
    return status;
}

percl_status percl_duckdb_begin(percl_duckdb_reader *reader, const char *sql,
                                const percl_arrow_hint *hints, size_t width) {
    PERCL_TRY(start_query(reader, sql));
    if (reader->duckdb.column_count(&reader->result) != width) {
        note_failure(reader, "it finds other columns than the file lists");
        return refuse(reader);
    }
    reader->table = (percl_arrow_table){.sheet = reader->sheet, .hints = hints};
    const percl_status status = percl_arrow_open(&reader->table, &reader->stream, 1);
    return reader->failure.message[0] ? refuse(reader) : status;
}

percl_status percl_duckdb_next(void *state, percl_source *source, percl_sheet *sheet, bool *ended) {
    (void)source;
    (void)sheet;
    percl_duckdb_reader *reader = state;
    const percl_status status = percl_arrow_next(&reader->table, ended);
    return reader->failure.message[0] ? refuse(reader) : status;
}

void percl_duckdb_close(void *state) {
    percl_duckdb_reader *reader = state;
    percl_arrow_close(&reader->table);
    if (reader->stream.release) {
        end_query(&reader->stream);
    }
    if (reader->database) {
        reader->duckdb.destroy_arrow_options(&reader->arrow_options);
        reader->duckdb.disconnect(&reader->connection);
        reader->duckdb.close(&reader->database);
    }
    percl_shared_file_close(&reader->file);
}
