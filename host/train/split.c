#include "train/split.h"

#include "base/error.h"
#include "base/random.h"
#include "base/sizes.h"

#include <math.h>
#include <stdbool.h>

typedef enum { UNUSED, TRAIN, VALIDATION, HELD_OUT } role;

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

static size_t stratum(const percl_data *data, size_t row) {
    return percl_data_about(data)->classes > 0 ? (size_t)percl_data_targets(data)[row] : 0;
}

/* Lists the training rows class by class, each class in a random order. */
static percl_status order_by_class(const percl_data *data, const unsigned char *roles,
                                   size_t *order, percl_error *error) {
    const percl_data_info *info = percl_data_about(data);
    size_t *next = percl_allocate(info->classes + 2, sizeof *next);
    if (!next) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    for (size_t row = 0; row < info->rows; row++) {
        if (roles[row] == TRAIN) {
            next[stratum(data, row) + 1]++;
        }
    }
    for (size_t c = 0; c < info->classes; c++) {
        next[c + 1] += next[c];
    }
    const uint32_t key = percl_random_key(0, PERCL_STREAM_SPLIT, 0);
    for (size_t i = 0; i < info->rows; i++) {
        const size_t row = percl_random_permute(key, (uint32_t)i, (uint32_t)info->rows);
        if (roles[row] == TRAIN) {
            order[next[stratum(data, row)]++] = row;
        }
    }
    free(next);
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
        if (roles[row] != TRAIN) {
            continue;
        }
        seen++;
        if (stratum(data, row) == last_class && (double)taken < round(fraction * (double)seen)) {
            roles[row] = VALIDATION;
            taken++;
        }
        last_class = stratum(data, row);
    }
}

static size_t list_role(const unsigned char *roles, size_t rows, role wanted, size_t *list) {
    size_t count = 0;
    for (size_t row = 0; row < rows; row++) {
        if (roles[row] == wanted) {
            list[count++] = row;
        }
    }
    return count;
}

percl_status percl_split_rows(const percl_data *data, double validation, size_t fold, size_t folds,
                              size_t *list, percl_split *split, percl_error *error) {
    const size_t rows = percl_data_about(data)->rows;
    const size_t count = percl_rows_with_targets(data);
    if (count < folds) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "%zu rows are too few for %zu folds; lower --folds", count, folds);
    }
    unsigned char *roles = percl_allocate(rows, 1);
    if (!roles) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    for (size_t row = 0; row < rows; row++) {
        roles[row] = has_targets(data, row) ? TRAIN : UNUSED;
    }
    percl_status status = PERCL_OK;
    if (fold > 0 || validation > 0) {
        status = order_by_class(data, roles, list, error);
    }
    for (size_t i = fold - 1; status == PERCL_OK && fold > 0 && i < count; i += folds) {
        roles[list[i]] = HELD_OUT;
    }
    if (status == PERCL_OK && validation > 0) {
        choose_validation(data, list, count, validation, roles);
    }
    split->train = list_role(roles, rows, TRAIN, list);
    split->validation = list_role(roles, rows, VALIDATION, list + split->train);
    split->held_out = list_role(roles, rows, HELD_OUT, list + split->train + split->validation);
    free(roles);
    if (status == PERCL_OK && validation > 0 && (split->validation == 0 || split->train < 2)) {
        status = PERCL_FAIL(error, PERCL_ERROR_DATA,
                            "%zu rows are too few to hold out %g of them for validation; add rows, "
                            "or use --validation 0",
                            split->train + split->validation, validation);
    }
    return status;
}

/* `order` is as order_by_class gives it. Gives each row of the data its bag, or `bags` for none. */
static void choose_bags(const percl_data *data, const size_t *order, size_t count, double share,
                        size_t bags, size_t *bag_of) {
    const size_t hands = percl_max((size_t)round(1 / share), bags);
    for (size_t i = 0, dealt = 0; i < count; i++) {
        const size_t own = stratum(data, order[i]);
        const bool alone = (i == 0 || stratum(data, order[i - 1]) != own) &&
                           (i + 1 == count || stratum(data, order[i + 1]) != own);
        bag_of[order[i]] = alone ? bags : percl_min(dealt++ % hands, bags);
    }
}

percl_status percl_deal_bags(const percl_data *data, double share, size_t bags, size_t *list,
                             size_t count, size_t *ends, percl_error *error) {
    const size_t rows = percl_data_about(data)->rows;
    unsigned char *roles = percl_allocate(rows, 1);
    size_t *bag_of = percl_allocate(rows, sizeof *bag_of);
    percl_status status = roles && bag_of ? PERCL_OK : PERCL_OUT_OF_MEMORY(error);
    for (size_t i = 0; status == PERCL_OK && i < count; i++) {
        roles[list[i]] = TRAIN;
    }
    if (status == PERCL_OK) {
        status = order_by_class(data, roles, list, error);
    }
    if (status == PERCL_OK) {
        choose_bags(data, list, count, share, bags, bag_of);
    }
    for (size_t bag = 0, listed = 0; status == PERCL_OK && bag <= bags; bag++) {
        for (size_t row = 0; row < rows; row++) {
            if (roles[row] == TRAIN && bag_of[row] == bag) {
                list[listed++] = row;
            }
        }
        if (bag < bags) {
            ends[bag] = listed;
        }
    }
    free(roles);
    free(bag_of);
    return status;
}
