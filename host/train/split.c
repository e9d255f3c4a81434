#include "train/split.h"

#include "base/error.h"
#include "base/random.h"
#include "base/sizes.h"
#include "train/groups.h"
#include "train/time_split.h"

#include <math.h>
#include <stdbool.h>

static bool has_targets(const percl_data *data, size_t row) {
    const size_t targets = percl_data_about(data)->targets;
    const float *values = percl_data_targets(data);
    for (size_t t = 0; t < targets; t++) {
        if (isnan(values[row * targets + t])) {
            return false;
        }
    }
    return targets > 0;
}

size_t percl_rows_with_targets(const percl_data *data) {
    size_t count = 0;
    for (size_t row = 0; row < percl_data_about(data)->rows; row++) {
        count += has_targets(data, row);
    }
    return count;
}

/* Lists the training rows class by class, each class in a random order, on which rows without a
 * target have no bearing. */
static percl_status order_by_class(const percl_data *data, const unsigned char *roles,
                                   size_t *order, percl_error *error) {
    const percl_data_info *info = percl_data_about(data);
    size_t *next = percl_allocate(info->classes + 2, sizeof *next);
    uint32_t *counted = percl_allocate(info->rows, sizeof *counted), count = 0;
    if (!next || !counted) {
        free(next);
        free(counted);
        return PERCL_OUT_OF_MEMORY(error);
    }
    for (size_t row = 0; row < info->rows; row++) {
        counted[count] = (uint32_t)row;
        count += has_targets(data, row);
        if (roles[row] == PERCL_TRAIN) {
            next[percl_stratum(data, row) + 1]++;
        }
    }
    for (size_t c = 0; c < info->classes; c++) {
        next[c + 1] += next[c];
    }
    const uint32_t key = percl_random_key(0, PERCL_STREAM_SPLIT, 0);
    for (uint32_t i = 0; i < count; i++) {
        const size_t row = counted[percl_random_permute(key, i, count)];
        if (roles[row] == PERCL_TRAIN) {
            order[next[percl_stratum(data, row)]++] = row;
        }
    }
    free(next);
    free(counted);
    return PERCL_OK;
}

/* Takes evenly spaced rows, but never a class's first, so that training sees every class. */
static void choose_validation(const percl_data *data, const size_t *order, size_t count,
                              double fraction, unsigned char *roles) {
    size_t seen = 0;
    size_t taken = 0;
    size_t last_class = SIZE_MAX;
    for (size_t i = 0; i < count; i++) {
        const size_t row = order[i];
        if (roles[row] != PERCL_TRAIN) {
            continue;
        }
        seen++;
        if (percl_stratum(data, row) == last_class &&
            (double)taken < round(fraction * (double)seen)) {
            roles[row] = PERCL_VALIDATION;
            taken++;
        }
        last_class = percl_stratum(data, row);
    }
}

static size_t list_role(const unsigned char *roles, size_t rows, percl_row_role wanted,
                        size_t *list) {
    size_t count = 0;
    for (size_t row = 0; row < rows; row++) {
        if (roles[row] == wanted) {
            list[count++] = row;
        }
    }
    return count;
}

/* Of the `*count` listed rows, which are all to train, leaves that role only to the groups'
 * leaders, and lists those as order_by_class does. The caller frees `*leaders`, also after a
 * failure. */
static percl_status order_leaders(const percl_data *data, size_t *list, size_t *count,
                                  unsigned char *roles, size_t **leaders, percl_error *error) {
    const size_t rows = percl_data_about(data)->rows, listed = *count;
    *leaders = percl_allocate(rows, sizeof **leaders);
    if (!*leaders || !percl_find_leaders(data, list, listed, *leaders)) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    for (size_t i = 0; i < listed; i++) {
        const bool leads = (*leaders)[list[i]] == list[i];
        roles[list[i]] = leads ? PERCL_TRAIN : PERCL_FOLLOWER;
        *count -= !leads;
    }
    return order_by_class(data, roles, list, error);
}

static const char *units_of(const percl_data *data) {
    return data->keys.groups && !data->keys.times ? "groups" : "rows";
}

static percl_status split_at_random(const percl_data *data, percl_split_wish wish, size_t *list,
                                    size_t *count, unsigned char *roles, percl_error *error) {
    size_t *leaders = NULL;
    percl_status status = order_leaders(data, list, count, roles, &leaders, error);
    if (status == PERCL_OK && *count < wish.folds) {
        status =
            PERCL_FAIL(error, PERCL_ERROR_DATA, "%zu %s are too few for %zu folds; lower --folds",
                       *count, units_of(data), wish.folds);
    }
    if (status == PERCL_OK) {
        for (size_t i = wish.fold - 1; wish.fold > 0 && i < *count; i += wish.folds) {
            roles[list[i]] = PERCL_HELD_OUT;
        }
        choose_validation(data, list, *count, wish.validation, roles);
        for (size_t row = 0; row < percl_data_about(data)->rows; row++) {
            roles[row] = roles[row] == PERCL_FOLLOWER ? roles[leaders[row]] : roles[row];
        }
    }
    free(leaders);
    return status;
}

percl_status percl_split_rows(const percl_data *data, percl_split_wish wish, size_t *list,
                              percl_split *split, percl_error *error) {
    const size_t rows = percl_data_about(data)->rows;
    unsigned char *roles = percl_allocate(rows, 1);
    if (!roles) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    for (size_t row = 0; row < rows; row++) {
        roles[row] = has_targets(data, row) ? PERCL_TRAIN : PERCL_UNUSED;
    }
    size_t count = list_role(roles, rows, PERCL_TRAIN, list);
    percl_status status = PERCL_OK;
    if (wish.folds > 0 || wish.validation > 0) {
        status = data->keys.times ? percl_split_by_time(data, wish, list, count, roles, error)
                                  : split_at_random(data, wish, list, &count, roles, error);
    }
    split->train = list_role(roles, rows, PERCL_TRAIN, list);
    split->validation = list_role(roles, rows, PERCL_VALIDATION, list + split->train);
    split->held_out =
        list_role(roles, rows, PERCL_HELD_OUT, list + split->train + split->validation);
    free(roles);
    if (status == PERCL_OK && wish.validation > 0 && (split->validation == 0 || split->train < 2)) {
        status = PERCL_FAIL(
            error, PERCL_ERROR_DATA,
            "%zu %s are too few to hold out %g of them for validation; add rows, "
            "or use --validation 0",
            data->keys.groups && !data->keys.times ? count : split->train + split->validation,
            units_of(data), wish.validation);
    }
    return status;
}

/* `order` is as order_by_class gives it. Gives each row of the data its bag, or `bags` for none. */
static void choose_bags(const percl_data *data, const size_t *order, size_t count, double share,
                        size_t bags, size_t *bag_of) {
    const size_t hands = percl_max((size_t)round(1 / share), bags);
    for (size_t i = 0, dealt = 0; i < count; i++) {
        const size_t own = percl_stratum(data, order[i]);
        const bool alone = (i == 0 || percl_stratum(data, order[i - 1]) != own) &&
                           (i + 1 == count || percl_stratum(data, order[i + 1]) != own);
        bag_of[order[i]] = alone ? bags : percl_min(dealt++ % hands, bags);
    }
}

percl_status percl_deal_bags(const percl_data *data, double share, size_t bags, size_t *list,
                             size_t count, size_t *ends, percl_error *error) {
    const size_t rows = percl_data_about(data)->rows;
    unsigned char *roles = percl_allocate(rows, 1);
    size_t *bag_of = percl_allocate(rows, sizeof *bag_of);
    percl_status status = roles && bag_of ? PERCL_OK : PERCL_OUT_OF_MEMORY(error);
    size_t *leaders = NULL;
    if (status == PERCL_OK) {
        status = order_leaders(data, list, &count, roles, &leaders, error);
    }
    if (status == PERCL_OK) {
        choose_bags(data, list, count, share, bags, bag_of);
    }
    for (size_t bag = 0, listed = 0; status == PERCL_OK && bag <= bags; bag++) {
        for (size_t row = 0; row < rows; row++) {
            if (roles[row] != PERCL_UNUSED && bag_of[leaders[row]] == bag) {
                list[listed++] = row;
            }
        }
        if (bag < bags) {
            ends[bag] = listed;
        }
    }
    free(roles);
    free(bag_of);
    free(leaders);
    return status;
}

percl_status percl_count_groups(const percl_data *data, size_t *groups, percl_error *error) {
    const size_t rows = percl_data_about(data)->rows;
    size_t *list = percl_allocate(rows, sizeof *list), count = 0;
    for (size_t row = 0; list && row < rows; row++) {
        list[count] = row;
        count += has_targets(data, row);
    }
    const double *keys = data->keys.groups;
    const bool ok = list && percl_sort_rows(keys, list, count);
    *groups = 0;
    for (size_t i = 0; ok && i < count; i++) {
        *groups += i == 0 || keys[list[i]] != keys[list[i - 1]];
    }
    free(list);
    return ok ? PERCL_OK : PERCL_OUT_OF_MEMORY(error);
}
