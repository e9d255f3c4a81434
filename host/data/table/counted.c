#include "data/table/counted.h"

#include "base/error.h"
#include "base/sizes.h"

/* An array's classes are the caller's numbers, which must keep their meaning. */
static bool keep_classes(const percl_data *whole, percl_data *view) {
    const percl_names *all = &whole->schema.classes;
    size_t *places = percl_allocate(all->count, sizeof *places), used = 0;
    for (size_t row = 0; places && all->count && row < view->info.rows; row++) {
        if (!isnan(view->targets[row])) {
            used += places[(size_t)view->targets[row]]++ == 0;
        }
    }
    const bool keep_all = used < 2 || whole->schema.from_arrays || whole->schema.numbered_classes;
    bool ok = places != NULL;
    for (size_t c = 0; ok && c < all->count; c++) {
        if (keep_all || places[c]) {
            places[c] = percl_names_add(&view->schema.classes, all->items[c]);
            ok = places[c] != PERCL_NOWHERE;
        }
    }
    for (size_t row = 0; ok && all->count && row < view->info.rows; row++) {
        float *label = &view->targets[row];
        *label = isnan(*label) ? NAN : (float)places[(size_t)*label];
    }
    view->info.classes = view->schema.classes.count;
    free(places);
    return ok;
}

percl_status percl_count_rows(const percl_data **data, percl_counted *counted, percl_error *error) {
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
    *counted = (percl_counted){*whole};
    percl_data *view = &counted->view;
    view->schema.classes = (percl_names){0};
    view->targets = percl_allocate(percl_times(rows, width), sizeof *view->targets);
    for (size_t i = 0; view->targets && i < rows * width; i++) {
        view->targets[i] = whole->weights[i / width] > 0 ? whole->targets[i] : NAN;
    }
    if (!view->targets || !keep_classes(whole, view)) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    *data = view;
    return PERCL_OK;
}

void percl_counted_clear(percl_counted *counted) {
    free(counted->view.targets);
    percl_names_clear(&counted->view.schema.classes);
}
