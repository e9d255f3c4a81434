/* The output that has a row for each row of data: percl predict, percl embed, and the file of
 * --out-of-fold. It is CSV or JSON, and users' text stays text in both. */
#include "base/os/console.h"
#include "base/os/memory_stream.h"
#include "base/os/path.h"
#include "base/sizes.h"
#include "base/text.h"
#include "output.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A row has the data's kept cells, then `values` predictions or outputs of a hidden layer, then
 * `scores` probabilities or quantiles, and then `reasons` columns and their effects for each
 * prediction. */
typedef struct {
    percl_invocation *call;
    const percl_model *model;
    FILE *out;
    bool json;
    json_t *columns; /* the names of those after the kept ones */
    size_t values, scores, reasons;
    bool is_class;        /* whether the one value is a class's index */
    json_t *labels;       /* each class as it is written */
    size_t rows, cells;   /* the finished rows, and the cells of the row that is being written */
    bool escaped_formula; /* the user has been told that kept cells were escaped */
    bool failed;          /* memory ran out */
} row_writer;

/* Adds a column for each target: "prediction", or "prediction_NAME" if there are several. */
static void name_targets(row_writer *writer) {
    const percl_model_info *info = percl_model_about(writer->model);
    writer->values = info->targets;
    writer->is_class = info->task == PERCL_TASK_CLASSIFICATION;
    for (size_t i = 0; i < info->targets; i++) {
        percl_json_append(&writer->columns,
                          info->targets == 1 ? json_string("prediction")
                                             : json_sprintf("prediction_%s",
                                                            percl_model_target(writer->model, i)));
    }
}

/* json_sprintf would not do for numbers: on Windows it uses a printf that lacks %zu, and that
 * writes three digits in an exponent. */
static percl_phrase numbered(const char *before, double number, const char *after) {
    percl_phrase phrase = {""};
    percl_append(&phrase, "%s%.15g%s", before, number, after);
    return phrase;
}

/* Programs find a column by its name, so a name that is already `taken` gets a number. */
static json_t *fresh_name(json_t *taken, const char *wanted) {
    json_t *name = json_string(wanted);
    for (size_t number = 2; name && json_object_get(taken, json_string_value(name)); number++) {
        json_decref(name);
        name = json_pack("s+", wanted, numbered(" (", (double)number, ")").text);
    }
    if (json_object_set_new(taken, json_string_value(name), json_true()) != 0) {
        json_decref(name);
        return NULL;
    }
    return name;
}

/* Adds a column for each probability or quantile. */
static void name_scores(row_writer *writer) {
    const percl_model *model = writer->model;
    json_t **columns = &writer->columns;
    const percl_model_info *info = percl_model_about(model);
    writer->scores = info->task == PERCL_TASK_REGRESSION ? info->quantiles
                     : info->classes                     ? info->classes
                                                         : info->targets;
    json_auto_t *taken = json_object();
    for (size_t i = 0; i < json_array_size(*columns); i++) {
        percl_json_set(&taken, json_string_value(json_array_get(*columns, i)), json_true());
    }
    for (size_t i = 0; i < writer->scores; i++) {
        percl_json_append(
            columns, info->quantiles ? json_string(numbered("", info->quantile_levels[i], "").text)
                     : info->classes ? fresh_name(taken, percl_model_class(model, i))
                                     : fresh_name(taken, percl_model_target(model, i)));
    }
}

/* Adds "reason_1", "effect_1" and so on, followed by the target's name if there are several. */
static void name_reasons(row_writer *writer) {
    for (size_t target = 0; target < writer->values; target++) {
        for (size_t i = 0; i < 2 * writer->reasons; i++) {
            const size_t number = i / 2 + 1;
            const bool several = writer->values > 1;
            const percl_phrase start =
                numbered(i % 2 ? "effect_" : "reason_", (double)number, several ? "_" : "");
            percl_json_append(&writer->columns,
                              json_pack("s+", start.text,
                                        several ? percl_model_target(writer->model, target) : ""));
        }
    }
}

static bool is_plain_number(const char *text) {
    char *end = NULL;
    strtod(text, &end);
    return *end == '\0' && text[strspn(text, "+-.0123456789eE")] == '\0';
}

/* Whether a spreadsheet would run the text as a formula. A lone + or - is not one. */
static bool starts_like_formula(const char *text) {
    const char *start = text + strspn(text, " \t\r\n");
    const bool signed_text =
        (*start == '+' || *start == '-') && start[1] && !is_plain_number(start);
    return *start == '=' || *start == '@' || signed_text || *text == '\t' || *text == '\r';
}

/* Gives a text as a CSV field for the caller to free, or NULL if memory ran out. Semicolons and
 * tabs are quoted too, as spreadsheets split at them. */
static char *csv_field(const char *text) {
    const size_t length = strlen(text);
    const bool quoted =
        length == 0 || strpbrk(text, ",;\t\"\r\n") || text[0] == ' ' || text[length - 1] == ' ';
    char *field = calloc(2 * length + 4, 1);
    char *end = field;
    if (!field) {
        return NULL;
    }
    if (quoted) {
        *end++ = '"';
    }
    if (starts_like_formula(text)) {
        *end++ = '\'';
    }
    for (; *text; text++) {
        if (*text == '"') {
            *end++ = '"';
        }
        *end++ = *text;
    }
    *end = quoted ? '"' : '\0';
    return field;
}

/* A text in the form that the output gives it, for the caller to free. */
static char *field_of(row_writer *writer, const char *text) {
    json_auto_t *string = writer->json ? json_string(text) : NULL;
    char *field = writer->json ? json_dumps(string, JSON_ENCODE_ANY) : csv_field(text);
    writer->failed |= !field;
    return field;
}

static void add_cell(row_writer *writer, const char *field) {
    if (writer->cells++ > 0) {
        fputc(',', writer->out);
    } else if (writer->json) {
        fputs(writer->rows ? ",[" : "[", writer->out);
    }
    fputs(field ? field : "", writer->out);
}

static void add_text(row_writer *writer, const char *text) {
    char *field = field_of(writer, text);
    add_cell(writer, field);
    free(field);
}

static void check_kept_name(const percl_invocation *call, const char *name, const json_t *columns) {
    for (size_t i = 0; i < json_array_size(columns); i++) {
        if (strcmp(json_string_value(json_array_get(columns, i)), name) == 0) {
            percl_notice(call,
                         "two columns of the output are called \"%s\"; the first is the kept one",
                         name);
        }
    }
}

/* The header has the kept columns of `data`, which may be NULL, and then the writer's columns. */
static void write_header(row_writer *writer, const percl_data *data) {
    const percl_model *model = writer->model;
    const json_t *columns = writer->columns;
    writer->labels = json_array();
    for (size_t i = 0; percl_model_class(model, i); i++) {
        char *field = field_of(writer, percl_model_class(model, i));
        percl_json_append(&writer->labels, json_string_nocheck(field));
        free(field);
    }
    writer->failed |= !writer->labels || !columns;
    fputs(writer->json ? "{\"columns\": " : "", writer->out);
    for (size_t i = 0; data && percl_data_kept_name(data, i); i++) {
        check_kept_name(writer->call, percl_data_kept_name(data, i), columns);
        add_text(writer, percl_data_kept_name(data, i));
    }
    for (size_t i = 0; i < json_array_size(columns); i++) {
        add_text(writer, json_string_value(json_array_get(columns, i)));
    }
    fputs(writer->json ? "], \"data\": [" : "\n", writer->out);
    writer->cells = 0;
}

static void add_kept(row_writer *writer, const percl_data *data, size_t row) {
    const char *text = NULL;
    for (size_t i = 0; (text = percl_data_kept_cell(data, row, i)); i++) {
        if (!writer->json && !writer->escaped_formula && starts_like_formula(text)) {
            writer->escaped_formula = true;
            percl_notice(writer->call,
                         "cells of \"%s\" that a spreadsheet would run as formulas get a leading '",
                         percl_data_kept_name(data, i));
        }
        if (*text || writer->json) {
            add_text(writer, text);
        } else {
            add_cell(writer, "");
        }
    }
}

/* Nine digits read back as the same float, and seventeen as the same double. */
static void add_number(row_writer *writer, double value) {
    char text[32] = "null";
    if (isfinite(value) || !writer->json) {
        snprintf(text, sizeof text, "%.*g", value == (float)value && fabs(value) < 1e9 ? 9 : 17,
                 value);
    }
    add_cell(writer, text);
}

static void add_values(row_writer *writer, const double *values) {
    if (writer->is_class) {
        add_cell(writer, json_string_value(json_array_get(writer->labels, (size_t)*values)));
        return;
    }
    for (size_t i = 0; i < writer->values; i++) {
        add_number(writer, values[i]);
    }
}

/* How many values percl_predictor_contributions writes for a row; 0 if no reasons are asked for. */
static size_t contributions_of_row(const row_writer *writer) {
    const percl_model_info *info = percl_model_about(writer->model);
    const size_t outputs = info->classes > 2 ? info->classes : info->targets;
    return writer->reasons ? outputs * (info->columns + 1) : 0;
}

/* Adds the largest of one output's contributions, in either direction, and uses them up. An
 * exposure is no reason. */
static void add_largest(row_writer *writer, double *contributions) {
    const percl_model_info *info = percl_model_about(writer->model);
    for (size_t i = 0; i < writer->reasons; i++) {
        size_t best = 0;
        double largest = -1;
        for (size_t c = 0; c < info->columns; c++) {
            const bool exposure =
                info->exposure && percl_model_column(writer->model, c) == info->exposure;
            if (fabs(contributions[c]) > largest && !exposure) {
                largest = fabs(contributions[c]);
                best = c;
            }
        }
        const char *name = percl_model_column(writer->model, best);
        add_text(writer, name ? name : numbered("feature ", (double)best + 1, "").text);
        add_number(writer, fabs(contributions[best]) < 1e9 ? (float)contributions[best]
                                                           : contributions[best]);
        contributions[best] = NAN;
    }
}

/* Of more than two classes, the reasons are those for the predicted one. */
static void add_reasons(row_writer *writer, const double *values, double *contributions) {
    const percl_model_info *info = percl_model_about(writer->model);
    for (size_t target = 0; writer->reasons && target < writer->values; target++) {
        const size_t output = info->classes > 2 ? (size_t)*values : target;
        add_largest(writer, contributions + output * (info->columns + 1));
    }
}

static void end_row(row_writer *writer) {
    fputc(writer->json ? ']' : '\n', writer->out);
    writer->rows++;
    writer->cells = 0;
}

/* Releases the writer, after ending the output if `status` is PERCL_OK. */
static percl_status finish_rows(row_writer *writer, percl_status status) {
    json_decref(writer->labels);
    json_decref(writer->columns);
    if (status == PERCL_OK && writer->failed) {
        return percl_out_of_memory(writer->call);
    }
    if (status == PERCL_OK && writer->json) {
        fprintf(writer->out, "], \"rows\": %zu}\n", writer->rows);
    }
    return status;
}

/* Gives the outputs of a hidden layer, counted from 1, as doubles. */
static percl_status embed_chunk(percl_invocation *call, const percl_data *chunk, size_t layer,
                                double *values, size_t count) {
    float *outputs = percl_allocate(count, sizeof *outputs);
    const percl_status status =
        outputs ? percl_predictor_embed(call->predictor, chunk, layer, outputs, &call->error)
                : percl_out_of_memory(call);
    for (size_t i = 0; status == PERCL_OK && i < count; i++) {
        values[i] = outputs[i];
    }
    free(outputs);
    return status;
}

static percl_status write_chunk(row_writer *writer, const percl_data *chunk, size_t layer) {
    percl_invocation *call = writer->call;
    const size_t rows = percl_data_about(chunk)->rows;
    const size_t each = contributions_of_row(writer);
    double *values =
        percl_allocate(rows * (writer->values + writer->scores + each), sizeof *values);
    if (!values) {
        return percl_out_of_memory(call);
    }
    double *scores = values + rows * writer->values,
           *contributions = scores + rows * writer->scores;
    percl_status status =
        layer ? embed_chunk(call, chunk, layer, values, rows * writer->values)
              : percl_predictor_predict_data(call->predictor, chunk, values,
                                             writer->scores ? scores : NULL, &call->error);
    if (status == PERCL_OK && writer->reasons) {
        status = percl_predictor_contributions(call->predictor, chunk, contributions, &call->error);
    }
    /* The header waits for the first rows, so that an unusable file leaves no output. */
    if (status == PERCL_OK && writer->rows == 0) {
        write_header(writer, chunk);
    }
    for (size_t row = 0; status == PERCL_OK && row < rows; row++) {
        add_kept(writer, chunk, row);
        add_values(writer, values + row * writer->values);
        for (size_t i = 0; i < writer->scores; i++) {
            add_number(writer, scores[row * writer->scores + i]);
        }
        add_reasons(writer, values + row * writer->values, contributions + row * each);
        end_row(writer);
    }
    free(values);
    return status == PERCL_OK ? percl_flush_results(call) : status;
}

static size_t chunk_rows(const row_writer *writer) {
    enum { CHUNK_VALUES = 1 << 21, LEAST_ROWS = 64, MOST_ROWS = 1 << 16 };
    const size_t width = percl_model_about(writer->model)->widths[0] + writer->values +
                         writer->scores + contributions_of_row(writer);
    /* Reasons take long, so they come out a few rows at a time. */
    return percl_min(CHUNK_VALUES / width + LEAST_ROWS,
                     writer->reasons ? MOST_ROWS / 16 : MOST_ROWS);
}

/* Reads the second operand a chunk at a time, and writes each row's predictions, or the outputs of
 * `layer` if that is not 0. */
static percl_status write_rows(row_writer *writer, size_t layer) {
    percl_invocation *call = writer->call;
    percl_reader *reader = NULL;
    percl_status status =
        percl_reader_open(call->operands[1], call->options, call->model, &reader, &call->error);
    if (status == PERCL_OK) {
        status = percl_predictor_open(call->model, call->options, &call->predictor, &call->error);
    }
    for (bool more = true; more && status == PERCL_OK;) {
        percl_data *chunk = NULL;
        status = percl_reader_next(reader, chunk_rows(writer), &chunk, &call->error);
        more = chunk != NULL;
        if (more) {
            percl_show_notices(call, chunk);
            status = write_chunk(writer, chunk, layer);
        }
        percl_data_free(chunk);
    }
    percl_reader_close(reader);
    if (status == PERCL_OK && writer->rows == 0) {
        write_header(writer, NULL);
    }
    if (status != PERCL_OK && writer->rows > 0 && !ferror(stdout)) {
        percl_warn("the output is incomplete: it stops after %zu rows", writer->rows);
    }
    return finish_rows(writer, status);
}

percl_status percl_predict_command(percl_invocation *call) {
    PERCL_TRY(percl_load_model(call));
    const percl_model_info *info = percl_model_about(call->model);
    if (percl_given(call, "proba") && info->task == PERCL_TASK_REGRESSION) {
        return PERCL_USAGE(
            call, "%s is a regression model, so it has no probabilities; leave out --proba",
            call->operands[0]);
    }
    size_t reasons = 0;
    PERCL_TRY(percl_given_count(call, "reasons", 1, &reasons));
    const size_t columns = info->columns ? info->columns - (info->exposure != NULL) : 1;
    if (reasons > columns) {
        percl_notice(call, "the model has only %zu column%s to give as reasons", columns,
                     percl_plural(columns));
    }
    if (reasons && info->classes == 2) {
        percl_note(call, "Effects are on the %s of \"%s\"",
                   strcmp(info->loss, "squared") == 0 ? "score" : "log odds",
                   percl_model_class(call->model, info->positive));
    }
    row_writer writer = {call,       call->model,  stdout,
                         call->json, json_array(), .reasons = percl_min(reasons, columns)};
    name_targets(&writer);
    if (percl_given(call, "proba") || info->quantiles) {
        name_scores(&writer);
    }
    name_reasons(&writer);
    return write_rows(&writer, 0);
}

percl_status percl_embed_command(percl_invocation *call) {
    PERCL_TRY(percl_load_model(call));
    const percl_model_info *info = percl_model_about(call->model);
    const size_t hidden = info->layers - 1;
    if (hidden == 0) {
        return PERCL_USAGE(call, "%s has no hidden layer; train it with --hidden to embed",
                           call->operands[0]);
    }
    size_t layer = hidden;
    PERCL_TRY(percl_given_count(call, "layer", 1, &layer));
    if (layer > hidden) {
        return PERCL_USAGE(call, "there is no --layer %zu: %s has %zu hidden layer%s", layer,
                           call->operands[0], hidden, percl_plural(hidden));
    }
    row_writer writer = {call,       call->model,  stdout,
                         call->json, json_array(), .values = info->widths[layer]};
    for (size_t i = 0; i < writer.values; i++) {
        percl_json_append(&writer.columns, json_string(numbered("unit_", (double)i + 1, "").text));
    }
    return write_rows(&writer, layer);
}

/* The file of --out-of-fold is made in parts of about this many numbers. */
enum { PART_VALUES = 1 << 20 };

typedef struct {
    row_writer writer;
    const percl_evaluation *evaluation;
    const percl_evaluation_info *held_out;
    size_t *places; /* of the held-out rows in the evaluation, in the order of the data */
    bool numbered;  /* there is no kept column to identify a row */
    size_t part_rows;
    float *probabilities;     /* of one part; NULL unless the evaluation had too many to keep */
    percl_memory_stream part; /* the writer's stream */
} fold_file;

static void write_held_out_row(fold_file *file, size_t place, const float *probabilities) {
    const percl_evaluation_info *held_out = file->held_out;
    row_writer *writer = &file->writer;
    add_kept(writer, writer->call->data, held_out->row_indices[place]);
    if (file->numbered) {
        add_cell(writer, "");
        fprintf(writer->out, "%zu", held_out->row_indices[place] + 1);
    }
    add_values(writer, held_out->predictions + place * writer->values);
    for (size_t i = 0, at = place * writer->scores; i < writer->scores; i++, at++) {
        add_number(writer, probabilities         ? probabilities[i]
                           : held_out->quantiles ? held_out->quantiles[at]
                                                 : held_out->probabilities[at]);
    }
    end_row(writer);
}

/* The header is in the stream already when the first part begins. */
static percl_status next_part(void *context, const void **bytes, size_t *size) {
    fold_file *file = context;
    percl_invocation *call = file->writer.call;
    const size_t *places = file->places + file->writer.rows;
    const size_t left = file->held_out->rows - file->writer.rows;
    const size_t count = percl_min(left, file->part_rows);
    if (file->writer.rows > 0) {
        rewind(file->writer.out);
        if (left > 0 && percl_was_signalled()) {
            return PERCL_REFUSE(call, PERCL_ERROR_INTERRUPTED,
                                "interrupted, so the file of --out-of-fold was not written");
        }
    }
    if (file->probabilities) {
        PERCL_TRY(percl_evaluation_probabilities(file->evaluation, places, count,
                                                 file->probabilities, &call->error));
    }
    for (size_t i = 0; i < count; i++) {
        write_held_out_row(file, places[i],
                           file->probabilities ? file->probabilities + i * file->writer.scores
                                               : NULL);
    }
    if (!percl_memory_flush(&file->part) || file->writer.failed) {
        return percl_out_of_memory(call);
    }
    *bytes = file->part.text;
    *size = file->part.size;
    return PERCL_OK;
}

/* The caller frees the list. NULL if there is no memory. */
static size_t *list_places(const percl_evaluation_info *held_out, size_t rows) {
    /* At first a row of the data has 1 plus its place, or 0 if it was not held out. */
    size_t *places = calloc(rows, sizeof *places);
    for (size_t i = 0; places && i < held_out->rows; i++) {
        places[held_out->row_indices[i]] = i + 1;
    }
    for (size_t row = 0, count = 0; places && row < rows; row++) {
        if (places[row] > 0) {
            places[count++] = places[row] - 1;
        }
    }
    return places;
}

percl_status percl_write_out_of_fold(percl_invocation *call, const percl_job *job,
                                     const percl_model *best, const char *path) {
    percl_evaluation *evaluation = NULL;
    PERCL_TRY(
        percl_job_evaluation(job, 0, percl_job_about(job)->ranked_on, &evaluation, &call->error));
    const percl_data_info *data = percl_data_about(call->data);
    const percl_evaluation_info *held_out = percl_evaluation_about(evaluation);
    fold_file file = {{.call = call, .model = best},
                      evaluation,
                      held_out,
                      list_places(held_out, data->rows),
                      .numbered = !percl_data_kept_name(call->data, 0)};
    if (file.numbered && data->skipped_rows) {
        percl_notice(call, "the column \"row\" counts only the rows that have a target; "
                           "--keep names a column that identifies them");
    }
    row_writer *writer = &file.writer;
    writer->out = percl_memory_open(&file.part) ? file.part.out : NULL;
    writer->columns = file.numbered ? json_pack("[s]", "row") : json_array();
    name_targets(writer);
    name_scores(writer);
    file.part_rows = PART_VALUES / (writer->values + writer->scores + 1) + 1;
    const bool predicts_again = data->classes && !held_out->probabilities;
    file.probabilities =
        predicts_again ? calloc(file.part_rows, writer->scores * sizeof(float)) : NULL;
    percl_status status = PERCL_OK;
    if (file.places && writer->out && (file.probabilities || !predicts_again)) {
        write_header(writer, call->data);
        percl_defer_signals();
        status = percl_file_write_parts(path, next_part, &file, &call->error);
    } else {
        status = percl_out_of_memory(call);
    }
    status = finish_rows(writer, status);
    if (status == PERCL_OK) {
        percl_note(call, "Wrote held-out predictions of %zu of the %zu rows to %s", held_out->rows,
                   data->rows, path);
    }
    if (writer->out) {
        free(percl_memory_close(&file.part));
    }
    free(file.probabilities);
    free(file.places);
    percl_evaluation_free(evaluation);
    return status;
}

static bool is_prediction(const char *cell) {
    return percl_starts_with(cell + (*cell == '"'), "prediction");
}

/* Gives the rest of a header after its first cell, or NULL if that cell names no column of the
 * data. */
static const char *skip_column(const char *header, const percl_data *data) {
    const char *rest = NULL;
    for (size_t i = 0; !rest && percl_data_column(data, i); i++) {
        char *field = csv_field(percl_data_column(data, i)->name);
        const size_t length = field ? strlen(field) : 0;
        rest = field && strncmp(header, field, length) == 0 && header[length] == ','
                   ? header + length + 1
                   : NULL;
        free(field);
    }
    return rest;
}

/* Whether the file's header has some of the data's columns and then a prediction, as an earlier
 * out-of-fold file does. A prediction that is itself a column of the data does not count. */
static bool holds_kept_columns(const percl_data *data, const char *path) {
    char header[1 << 16] = "";
    if (!percl_is_regular_file(path) || percl_read_start(path, header, sizeof header - 1) != 0) {
        return false;
    }
    const char *rest = header;
    do {
        rest = rest ? skip_column(rest, data) : NULL;
    } while (rest && !is_prediction(rest));
    for (size_t i = 0; rest && percl_data_column(data, i); i++) {
        const char *name = percl_data_column(data, i)->name;
        rest = is_prediction(name) && percl_starts_with(rest, name) ? NULL : rest;
    }
    return rest != NULL;
}

percl_status percl_check_out_of_fold(percl_invocation *call, const char *path) {
    return holds_kept_columns(call->data, path)
               ? PERCL_OK
               : percl_file_check_output(path, "predictions", &call->error);
}
