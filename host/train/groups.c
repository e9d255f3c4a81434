#include "train/groups.h"

#include "base/sizes.h"

#include <string.h>

typedef struct {
    double key;
    size_t row;
} keyed_row;

static int by_key(const void *left, const void *right) {
    const keyed_row *a = left, *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key)
                            : (a->row > b->row) - (a->row < b->row);
}

bool percl_sort_rows(const double *keys, size_t *list, size_t count) {
    keyed_row *keyed = percl_allocate(count, sizeof *keyed);
    if (!keyed) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        keyed[i] = (keyed_row){keys[list[i]], list[i]};
    }
    qsort(keyed, count, sizeof *keyed, by_key);
    for (size_t i = 0; i < count; i++) {
        list[i] = keyed[i].row;
    }
    free(keyed);
    return true;
}

/* `sorted` has each group's rows together, and `sizes` counts each class's rows. */
static void lead_groups(const percl_data *data, const size_t *sorted, size_t count,
                        const size_t *sizes, size_t *leaders) {
    const double *groups = data->keys.groups;
    for (size_t first = 0, end = 0; first < count; first = end) {
        size_t leader = sorted[first];
        for (; end < count && groups[sorted[end]] == groups[leader]; end++) {
            if (sizes[percl_stratum(data, sorted[end])] < sizes[percl_stratum(data, leader)]) {
                leader = sorted[end];
            }
        }
        for (size_t i = first; i < end; i++) {
            leaders[sorted[i]] = leader;
        }
    }
}

bool percl_find_leaders(const percl_data *data, const size_t *list, size_t count, size_t *leaders) {
    if (!data->keys.groups) {
        for (size_t i = 0; i < count; i++) {
            leaders[list[i]] = list[i];
        }
        return true;
    }
    size_t *sorted = percl_allocate(count + data->info.classes + 1, sizeof *sorted);
    const bool ok = sorted && percl_sort_rows(data->keys.groups,
                                              memcpy(sorted, list, count * sizeof *list), count);
    if (ok) {
        size_t *sizes = sorted + count;
        for (size_t i = 0; i < count; i++) {
            sizes[percl_stratum(data, list[i])]++;
        }
        lead_groups(data, sorted, count, sizes, leaders);
    }
    free(sorted);
    return ok;
}
