/* Turning a sheet's rows into a data set, which takes over the memory of its cells. */
#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"
#include "data/sheet/columns.h"
#include "data/table/same_value.h"

#include <string.h>

/* Copies a column of text. Its cells in the sheet become 0, or NaN where they are missing. */
static bool take_texts(percl_sheet *sheet, size_t column, percl_text_cells *cells) {
    const percl_texts *texts = &sheet->fields[column].texts;
    const percl_names *words = &texts->words;
    size_t *starts = percl_allocate(words->count, sizeof *starts);
    cells->bytes = percl_allocate(1 + words->bytes + words->count + texts->overflow_size, 1);
    cells->starts = percl_allocate(sheet->rows, sizeof *cells->starts);
    const bool ok = starts && cells->bytes && cells->starts;
    size_t used = 1;
    const char *overflow = texts->overflow;
    for (size_t i = 0; ok && i < texts->count; i++) {
        const char *text = i < words->count ? words->items[i] : overflow;
        const size_t size = strlen(text) + 1;
        memcpy(cells->bytes + used, text, size);
        if (i < words->count) {
            starts[i] = used;
        } else {
            overflow += size;
            if (texts->uses[i].rows) {
                cells->starts[texts->uses[i].first_row] = used;
            }
        }
        used += size;
    }
    for (size_t row = 0; ok && row < sheet->rows; row++) {
        const size_t index = percl_sheet_text_at(sheet, row, column);
        cells->starts[row] = index < words->count ? starts[index] : cells->starts[row];
        *percl_sheet_cell(sheet, row, column) = cells->starts[row] ? 0 : NAN;
    }
    free(starts);
    return ok;
}

/* Moves one column's meaning into the data set, and gives its cells their final form. */
static bool take_column(percl_sheet *sheet, size_t index, percl_data *data) {
    percl_schema *schema = &data->schema;
    percl_field *field = &sheet->fields[index];
    const percl_role role = field->meaning.role;
    const bool one_hot = schema->numbered_classes && role == PERCL_ROLE_TARGET;
    if (!(one_hot ? percl_schema_name_target(schema, 0, 1)
                  : percl_names_add_fresh(&schema->names, sheet->schema.names.items[index]))) {
        return false;
    }
    if (role != PERCL_ROLE_CATEGORY) {
        percl_names_clear(&field->meaning.spellings);
    }
    const size_t place = schema->names.count - 1;
    percl_column *column = &schema->columns[place];
    *column = field->meaning;
    field->meaning.spellings = (percl_names){0};
    data->exact[place] = percl_sheet_take_doubles(sheet, index);
    column->wide = data->exact[place] && !column->parts;
    if (role == PERCL_ROLE_TEXT && !take_texts(sheet, index, &data->texts[place])) {
        return false;
    }
    if (field->text && (role == PERCL_ROLE_CATEGORY || role == PERCL_ROLE_TARGET)) {
        percl_sheet_take_categories(
            sheet, index, role == PERCL_ROLE_TARGET ? &schema->classes : &column->categories);
    }
    for (size_t i = 0; one_hot && i < sheet->outputs; i++) {
        percl_sheet_add_name(sheet, &schema->classes, percl_name_number((double)i).text);
    }
    percl_texts_clear(&field->texts);
    return !sheet->out_of_memory;
}

/* `width` is less than the sheet's if one-hot targets have become one column of classes. Sparse
 * features come first in the schema, as an array's do, unless they are `unlisted`. */
static bool take_columns(percl_sheet *sheet, size_t width, percl_data *data) {
    percl_schema *schema = &data->schema;
    schema->task = sheet->schema.task;
    schema->old_guesses = sheet->schema.old_guesses;
    schema->named = sheet->schema.named;
    schema->zero_based = sheet->schema.zero_based;
    schema->numbered_classes = width < sheet->width;
    const bool listed = !sheet->expected && sheet->sparse_features <= PERCL_MOST_LISTED_SPARSE;
    schema->unlisted = listed ? 0 : sheet->sparse_features;
    const size_t first = sheet->sparse_features - schema->unlisted;
    data->descriptions = percl_allocate(first + width, sizeof *data->descriptions);
    schema->columns = percl_allocate(first + width, sizeof *schema->columns);
    data->exact = (double **)percl_allocate(first + width, sizeof *data->exact);
    data->texts = percl_allocate(first + width, sizeof *data->texts);
    bool ok = data->descriptions && schema->columns && data->exact && data->texts &&
              percl_schema_copy_reading(&sheet->schema, schema);
    for (size_t i = 0; ok && i < first; i++) {
        ok = percl_schema_name_position(schema);
    }
    for (size_t i = 0; ok && i < width; i++) {
        ok = take_column(sheet, i, data);
    }
    percl_schema_count(schema);
    return ok;
}

/* `words` are the column's categories or classes. */
static void describe(const percl_column *column, const percl_names *words, double least,
                     double most, size_t missing, percl_description *description) {
    char *text = description->details;
    const size_t size = sizeof description->details;
    int used = 0;
    if (words->count > 0) {
        const bool one = words->count == 1;
        used = percl_format(text, size, "%zu %s", words->count,
                            column->role == PERCL_ROLE_TARGET ? (one ? "class" : "classes")
                                                              : (one ? "category" : "categories"));
    } else if (column->role == PERCL_ROLE_TEXT) {
        used = percl_format(text, size, "read word by word");
    } else if (least <= most && column->role == PERCL_ROLE_DATE) {
        used = percl_format(text, size, "%s to %s", percl_name_date(least).text,
                            percl_name_date(most).text);
    } else if (least <= most) {
        const int digits = column->wide ? 15 : 6;
        used = least == most
                   ? percl_format(text, size, "always %.*g", digits, least)
                   : percl_format(text, size, "%.*g to %.*g", digits, least, digits, most);
        if (column->unit[0]) {
            used += percl_format(text + used, size - (size_t)used, " %s", column->unit);
        }
    }
    if (missing) {
        percl_format(text + used, size - (size_t)used, "%s%zu missing", used ? ", " : "", missing);
    }
}

static bool describe_columns(const percl_sheet *sheet, size_t width, percl_data *data) {
    percl_schema *schema = &data->schema;
    const size_t first = schema->names.count - width;
    PERCL_SCRATCH(scratch);
    float *least = percl_arena_allocate(&scratch, width, sizeof *least);
    float *most = percl_arena_allocate(&scratch, width, sizeof *most);
    uint32_t *missing = percl_arena_allocate(&scratch, width, sizeof *missing);
    const bool ok = least && most && missing;
    for (size_t i = 0; ok && i < width; i++) {
        least[i] = INFINITY;
        most[i] = -INFINITY;
    }
    for (size_t row = 0; ok && row < sheet->rows; row++) {
        const float *cells = percl_sheet_cell(sheet, row, 0);
        for (size_t i = 0; i < width; i++) {
            const float x = cells[i];
            least[i] = x < least[i] ? x : least[i];
            most[i] = x > most[i] ? x : most[i];
            missing[i] += isnan(x) ? 1U : 0U;
        }
    }
    data->complete = percl_sparse_is_complete(&sheet->sparse);
    for (size_t i = 0; ok && i < width; i++) {
        percl_column *column = &schema->columns[first + i];
        column->binary = column->role == PERCL_ROLE_NUMBER && least[i] == 0 && most[i] == 1;
        data->complete &= missing[i] == 0 || !percl_is_feature(column);
        if (column->role == PERCL_ROLE_IGNORED) {
            percl_format(data->descriptions[first + i].details, sizeof data->descriptions->details,
                         "%s", sheet->fields[i].reason);
            continue;
        }
        const double *exact = data->exact[first + i];
        double from = exact ? INFINITY : least[i], to = exact ? -INFINITY : most[i];
        for (size_t row = 0; exact && row < sheet->rows; row++) {
            from = fmin(from, exact[row]);
            to = fmax(to, exact[row]);
        }
        describe(column, column->role == PERCL_ROLE_TARGET ? &schema->classes : &column->categories,
                 from, to, missing[i], &data->descriptions[first + i]);
    }
    return ok;
}

/* The data set's array for a column of targets, weights or exposures, and otherwise NULL. */
static float **array_for(percl_data *data, percl_role role) {
    return role == PERCL_ROLE_TARGET     ? &data->targets
           : role == PERCL_ROLE_WEIGHT   ? &data->weights
           : role == PERCL_ROLE_EXPOSURE ? &data->exposures
                                         : NULL;
}

/* Copies those columns out, and packs the features in the sheet's own memory. */
static bool split_cells(percl_sheet *sheet, size_t width, percl_data *data) {
    const percl_schema *schema = &data->schema;
    const percl_column *columns = schema->columns + schema->names.count - width;
    size_t leading = 0; /* features at the start of a row, which one memmove can move */
    while (leading < width && percl_is_feature(&columns[leading])) {
        leading++;
    }
    for (size_t i = leading; i < width; i++) {
        float **array = array_for(data, columns[i].role);
        if (array && !*array) {
            const size_t count = columns[i].role == PERCL_ROLE_TARGET ? schema->targets : 1;
            *array = percl_allocate(sheet->rows * count, sizeof **array);
            if (!*array) {
                return false;
            }
        }
    }
    const size_t dense = sheet->sparse_features ? 0 : schema->features;
    for (size_t row = 0; row < sheet->rows; row++) {
        const float *cells = percl_sheet_cell(sheet, row, 0);
        float *features = sheet->cells + row * dense;
        memmove(features, cells, leading * sizeof *cells);
        for (size_t i = leading; i < width; i++) {
            if (percl_is_feature(&columns[i])) {
                features[columns[i].slot] = cells[i];
            } else if (columns[i].role == PERCL_ROLE_TARGET) {
                data->targets[row * schema->targets + columns[i].slot] = cells[i];
            } else if (array_for(data, columns[i].role)) {
                (*array_for(data, columns[i].role))[row] = cells[i];
            }
        }
    }
    if (sheet->sparse_features) {
        data->sparse = sheet->sparse;
        sheet->sparse = (percl_sparse_rows){0};
    } else {
        data->features = realloc(sheet->cells, percl_max(1, sheet->rows * dense) * sizeof(float));
        if (!data->features) {
            return false;
        }
        sheet->cells = NULL;
    }
    data->info.rows = sheet->rows;
    data->info.skipped_rows = sheet->skipped;
    sheet->rows = sheet->capacity = sheet->skipped = 0;
    return true;
}

/* NA may be North America or Namibia. In a feature, that is likely only among words like it. */
static void note_marker(percl_sheet *sheet, size_t column) {
    const percl_field *field = &sheet->fields[column];
    bool likely = field->meaning.role == PERCL_ROLE_TARGET && field->texts.word_cells > 0;
    for (size_t i = 0; field->meaning.role == PERCL_ROLE_CATEGORY && i < field->texts.words.count;
         i++) {
        const char *word = field->texts.words.items[i];
        likely |= strlen(word) == strlen(field->marker) && *word >= 'A' && *word <= 'Z';
    }
    if (likely) {
        percl_sheet_notice(sheet,
                           "in \"%s\", \"%s\" is read as missing (--not-missing %s keeps it)",
                           percl_sheet_name(sheet, column).text, field->marker, field->marker);
    }
}

static void note_new_values(percl_sheet *sheet, size_t column) {
    const percl_field *field = &sheet->fields[column];
    const percl_names *trained = &field->trained->categories;
    const percl_excerpt name = percl_sheet_name(sheet, column);
    double value = 0;
    /* Among words, numbers are codes, and 250.10 need not be 250.1. Words sort after numbers. */
    const bool codes =
        trained->count && !percl_parse_double(trained->items[trained->count - 1], &value);
    size_t unseen = 0, respelt = 0;
    percl_example first_unseen = {0}, first_respelt = {0};
    for (size_t i = 0; i < field->texts.words.count; i++) {
        const char *word = field->texts.words.items[i];
        const size_t found = percl_match_value(trained, word);
        if (found == PERCL_NOWHERE) {
            first_unseen.text = unseen++ ? first_unseen.text : word;
        } else if (codes && strcmp(word, trained->items[found]) != 0 &&
                   percl_parse_double(word, &value) && percl_truth(word) < 0 && !respelt++) {
            first_respelt = (percl_example){word, trained->items[found]};
        }
    }
    if (unseen) {
        percl_sheet_notice_with(sheet, first_unseen, "\"%s\" has %zu %s rare or absent in training",
                                name.text, unseen,
                                unseen == 1 ? "value that was" : "values that were");
    }
    if (respelt) {
        percl_sheet_notice_with(sheet, first_respelt,
                                "in \"%s\", %zu %s matched by value and not by spelling", name.text,
                                respelt, respelt == 1 ? "code is" : "codes are");
    }
}

static percl_status check_weights(percl_sheet *sheet, size_t column) {
    size_t count = 0;
    for (size_t row = 0; row < sheet->rows; row++) {
        count += *percl_sheet_cell(sheet, row, column) == 0;
    }
    if (count) {
        percl_sheet_notice(sheet, "%zu %s the weight 0, and %s nowhere", count,
                           count == 1 ? "row has" : "rows have", count == 1 ? "counts" : "count");
    }
    return count < sheet->rows || sheet->keep_unlabelled
               ? PERCL_OK
               : PERCL_BAD_CELL(sheet, 0, column, "every row weight is zero; raise at least one");
}

/* Settles what every column is, and tells the user what may surprise them. */
static percl_status finish_columns(percl_sheet *sheet) {
    if (sheet->rows == 0) {
        return PERCL_BAD_FILE(sheet, "%s",
                              sheet->skipped
                                  ? "no row has a target; choose its column with --target"
                                  : "the file has no rows of data");
    }
    PERCL_TRY(percl_sheet_guess_columns(sheet));
    if (sheet->skipped) {
        percl_sheet_notice(sheet, "skipped %zu %s without a target", sheet->skipped,
                           sheet->skipped == 1 ? "row" : "rows");
    }
    for (size_t column = 0; column < sheet->width; column++) {
        const percl_field *field = &sheet->fields[column];
        if (field->meaning.role == PERCL_ROLE_WEIGHT) {
            PERCL_TRY(check_weights(sheet, column));
        } else if (field->marker[0] && !sheet->expected) {
            note_marker(sheet, column);
        } else if (field->trained && field->meaning.role == PERCL_ROLE_CATEGORY) {
            note_new_values(sheet, column);
        }
    }
    return PERCL_OK;
}

percl_status percl_sheet_to_dataset(percl_sheet *sheet, percl_data **data) {
    percl_data *made = percl_allocate(1, sizeof *made);
    percl_status status = made ? finish_columns(sheet) : PERCL_OUT_OF_MEMORY(sheet->error);
    status = status == PERCL_OK ? percl_sheet_take_keys(sheet, &made->keys) : status;
    const bool one_hot = sheet->schema.task == PERCL_TASK_CLASSIFICATION && sheet->outputs > 1;
    const size_t width = sheet->width - (one_hot ? sheet->outputs - 1 : 0);
    if (sheet->out_of_memory || (status == PERCL_OK && (!take_columns(sheet, width, made) ||
                                                        !describe_columns(sheet, width, made) ||
                                                        !split_cells(sheet, width, made)))) {
        status = PERCL_OUT_OF_MEMORY(sheet->error);
    }
    if (status != PERCL_OK) {
        percl_data_free(made);
        return status;
    }
    made->notices = sheet->notices;
    made->report_notices = sheet->report_notices;
    sheet->notices = sheet->report_notices = (percl_names){0};
    percl_data_update_info(made);
    *data = made;
    return PERCL_OK;
}
