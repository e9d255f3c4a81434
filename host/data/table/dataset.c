#include "data/table/dataset.h"

#include "base/arena.h"

#include <math.h>

bool percl_sparse_reserve(percl_sparse_rows *rows, size_t row_count, size_t entry_count) {
    /* One more entry makes sure that there is an array, by which sparse data is recognised. */
    return entry_count <= UINT32_MAX &&
           PERCL_RESERVE(rows->spans, rows->span_room, 2 * row_count) &&
           PERCL_RESERVE(rows->entries, rows->entry_room, entry_count + 1);
}

bool percl_sparse_is_complete(const percl_sparse_rows *rows) {
    bool complete = true;
    for (size_t e = 0; e < rows->entry_count; e++) {
        complete &= !isnan(rows->entries[e].value);
    }
    return complete;
}

void percl_sparse_clear(percl_sparse_rows *rows) {
    free(rows->spans);
    free(rows->entries);
    free(rows->dense);
    *rows = (percl_sparse_rows){0};
}

static float sparse_value(const percl_sparse_rows *rows, size_t row, size_t feature) {
    const percl_span span = percl_span_at(rows->spans, row);
    for (size_t e = span.first; e < span.first + span.count; e++) {
        if (rows->entries[e].index == feature) {
            return rows->entries[e].value;
        }
    }
    return 0;
}

void percl_data_update_info(percl_data *data) {
    const percl_schema *schema = &data->schema;
    for (size_t i = 0; i < schema->names.count; i++) {
        data->descriptions[i].info = (percl_column_info){
            .size = sizeof(percl_column_info),
            .name = schema->names.items[i],
            .role = percl_role_names[schema->columns[i].role],
            .details = data->descriptions[i].details,
        };
    }
    data->info.size = sizeof data->info;
    data->info.columns = schema->names.count;
    data->info.features = schema->features + schema->unlisted;
    data->info.task = schema->task;
    data->info.classes = schema->classes.count;
    data->info.targets = schema->targets;
    data->info.notices = data->notices.count;
}

void percl_row_keys_clear(percl_row_keys *keys) {
    percl_names_clear(&keys->kept);
    free(keys->text);
    free(keys->starts);
    free(keys->groups);
    free(keys->times);
}

void percl_data_free(percl_data *data) {
    if (!data) {
        return;
    }
    for (size_t i = 0; data->exact && i < data->schema.names.count; i++) {
        free(data->exact[i]);
    }
    free(data->exact);
    for (size_t i = 0; data->texts && i < data->schema.names.count; i++) {
        free(data->texts[i].bytes);
        free(data->texts[i].starts);
    }
    free(data->texts);
    percl_row_keys_clear(&data->keys);
    percl_schema_clear(&data->schema);
    percl_names_clear(&data->notices);
    percl_names_clear(&data->report_notices);
    free(data->descriptions);
    free(data->features);
    percl_sparse_clear(&data->sparse);
    free(data->targets);
    free(data->weights);
    free(data->exposures);
    free(data);
}

const percl_data_info *percl_data_about(const percl_data *data) {
    return &data->info;
}

const percl_column_info *percl_data_column(const percl_data *data, size_t column) {
    return column < data->info.columns ? &data->descriptions[column].info : NULL;
}

const char *percl_data_notice(const percl_data *data, size_t index) {
    return index < data->notices.count ? data->notices.items[index] : NULL;
}

/* Sparse rows are made dense by the first call from any thread. */
const float *percl_data_features(const percl_data *data) {
    if (!data->sparse.entries) {
        return data->features;
    }
    const size_t count = data->info.rows, width = data->info.features;
    /* The copy is only a cache, so it may be added to const rows. */
    percl_sparse_rows *rows = (percl_sparse_rows *)&data->sparse;
    float *known = rows->dense;
    float *made = known ? NULL : percl_allocate(percl_times(count, width), sizeof *made);
    for (size_t row = 0; made && row < count; row++) {
        percl_scatter(rows->entries, percl_span_at(rows->spans, row), made + row * width);
    }
    if (made && !atomic_compare_exchange_strong(&rows->dense, &known, made)) {
        free(made);
    }
    return rows->dense;
}

const float *percl_data_targets(const percl_data *data) {
    return data->targets;
}

double percl_data_value(const percl_data *data, size_t column, size_t row) {
    const percl_schema *schema = &data->schema;
    const percl_column *kept = &schema->columns[column];
    if (data->exact && data->exact[column]) {
        return data->exact[column][row];
    }
    if (percl_is_feature(kept) && data->sparse.entries) {
        return sparse_value(&data->sparse, row, kept->slot);
    }
    return percl_is_feature(kept)              ? data->features[row * schema->features + kept->slot]
           : kept->role == PERCL_ROLE_TARGET   ? data->targets[row * schema->targets + kept->slot]
           : kept->role == PERCL_ROLE_WEIGHT   ? data->weights[row]
           : kept->role == PERCL_ROLE_EXPOSURE ? data->exposures[row]
                                               : NAN;
}

const char *percl_data_class(const percl_data *data, size_t index) {
    return index < data->schema.classes.count ? data->schema.classes.items[index] : NULL;
}

const char *percl_data_kept_name(const percl_data *data, size_t index) {
    return index < data->keys.kept.count ? data->keys.kept.items[index] : NULL;
}

const char *percl_data_kept_cell(const percl_data *data, size_t row, size_t index) {
    const percl_row_keys *keys = &data->keys;
    return row < data->info.rows && index < keys->kept.count
               ? keys->text + keys->starts[row * keys->kept.count + index]
               : NULL;
}

/* Gives the view the classes that its rows have. An array keeps all its classes, since those are
 * the caller's own numbers. */
static percl_status keep_classes(const percl_data *whole, percl_data *view, percl_error *error) {
    const percl_names *all = &whole->schema.classes;
    PERCL_SCRATCH(scratch);
    size_t *places = NULL, used = 0;
    PERCL_TRY_ALLOCATE(&scratch, places, all->count, error);
    for (size_t row = 0; all->count && row < view->info.rows; row++) {
        if (!isnan(view->targets[row])) {
            used += places[(size_t)view->targets[row]]++ == 0;
        }
    }
    const bool keep_all = used < 2 || whole->schema.from_arrays || whole->schema.numbered_classes;
    for (size_t c = 0; c < all->count; c++) {
        if (keep_all || places[c]) {
            places[c] = percl_names_add(&view->schema.classes, all->items[c]);
            PERCL_TRY(places[c] != PERCL_NOWHERE ? PERCL_OK : PERCL_OUT_OF_MEMORY(error));
        }
    }
    for (size_t row = 0; all->count && row < view->info.rows; row++) {
        float *label = &view->targets[row];
        *label = isnan(*label) ? NAN : (float)places[(size_t)*label];
    }
    view->info.classes = view->schema.classes.count;
    return PERCL_OK;
}

percl_status percl_data_hide_zero_weights(const percl_data **data, percl_data *view,
                                          percl_error *error) {
    const percl_data *whole = *data;
    const size_t rows = whole && whole->weights && whole->targets ? whole->info.rows : 0;
    size_t first = 0;
    while (first < rows && whole->weights[first] > 0) {
        first++;
    }
    if (first == rows) {
        return PERCL_OK;
    }
    const size_t width = whole->info.targets;
    *view = *whole;
    view->schema.classes = (percl_names){0};
    view->targets = percl_allocate(percl_times(rows, width), sizeof *view->targets);
    for (size_t i = 0; view->targets && i < rows * width; i++) {
        view->targets[i] = whole->weights[i / width] > 0 ? whole->targets[i] : NAN;
    }
    PERCL_TRY(view->targets ? keep_classes(whole, view, error) : PERCL_OUT_OF_MEMORY(error));
    *data = view;
    return PERCL_OK;
}

void percl_data_clear_view(percl_data *view) {
    free(view->targets);
    percl_names_clear(&view->schema.classes);
}
