/* Rows are split at random, with each class spread evenly, unless they have times. Groups stay
 * whole: one row leads each group, the split chooses among the leaders, and the other rows go
 * wherever their leader goes. Shares are then of the groups. */
#include "train/split.h"

#include "base/error.h"
#include "base/random.h"
#include "base/sizes.h"

#include <math.h>
#include <string.h>

typedef enum {
    UNUSED,
    TRAIN,
    VALIDATION,
    HELD_OUT,
    FOLLOWER /* for the time being: it will take the role of its group's leader */
} row_role;

static size_t class_of(const percl_data *data, size_t row) {
    return data->info.classes > 0 ? (size_t)data->targets[row] : 0;
}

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
            if (sizes[class_of(data, sorted[end])] < sizes[class_of(data, leader)]) {
                leader = sorted[end];
            }
        }
        for (size_t i = first; i < end; i++) {
            leaders[sorted[i]] = leader;
        }
    }
}

/* Gives each of the listed rows its group's leader in `leaders`, which has a place for every row of
 * the data. That is a row of the group's rarest class, so that the groups with rare classes are
 * spread evenly. Without groups every row leads itself. False when out of memory. */
static bool find_leaders(const percl_data *data, const size_t *list, size_t count,
                         size_t *leaders) {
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
            sizes[class_of(data, list[i])]++;
        }
        lead_groups(data, sorted, count, sizes, leaders);
    }
    free(sorted);
    return ok;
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

/* Lists the training rows class by class, each class in a random order. Rows without a target do
 * not change that order. */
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
        if (roles[row] == TRAIN) {
            next[class_of(data, row) + 1]++;
        }
    }
    for (size_t c = 0; c < info->classes; c++) {
        next[c + 1] += next[c];
    }
    const uint32_t key = percl_random_key(0, PERCL_STREAM_SPLIT, 0);
    for (uint32_t i = 0; i < count; i++) {
        const size_t row = counted[percl_random_permute(key, i, count)];
        if (roles[row] == TRAIN) {
            order[next[class_of(data, row)]++] = row;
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
        if (roles[row] != TRAIN) {
            continue;
        }
        seen++;
        if (class_of(data, row) == last_class && (double)taken < round(fraction * (double)seen)) {
            roles[row] = VALIDATION;
            taken++;
        }
        last_class = class_of(data, row);
    }
}

static size_t list_role(const unsigned char *roles, size_t rows, row_role wanted, size_t *list) {
    size_t count = 0;
    for (size_t row = 0; row < rows; row++) {
        if (roles[row] == wanted) {
            list[count++] = row;
        }
    }
    return count;
}

/* Takes `*count` listed training rows, and marks as followers those that do not lead a group. The
 * list and the count then hold only the leaders, in the order of order_by_class. The caller frees
 * `*leaders`, also after a failure. */
static percl_status order_leaders(const percl_data *data, size_t *list, size_t *count,
                                  unsigned char *roles, size_t **leaders, percl_error *error) {
    const size_t rows = percl_data_about(data)->rows, listed = *count;
    *leaders = percl_allocate(rows, sizeof **leaders);
    if (!*leaders || !find_leaders(data, list, listed, *leaders)) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    for (size_t i = 0; i < listed; i++) {
        const bool leads = (*leaders)[list[i]] == list[i];
        roles[list[i]] = leads ? TRAIN : FOLLOWER;
        *count -= !leads;
    }
    return order_by_class(data, roles, list, error);
}

static const char *units_of(const percl_data *data) {
    return data->keys.groups && !data->keys.times ? "groups" : "rows";
}

static percl_status split_at_random(const percl_data *data, percl_split_request request,
                                    size_t *list, size_t *count, unsigned char *roles,
                                    percl_error *error) {
    size_t *leaders = NULL;
    percl_status status = order_leaders(data, list, count, roles, &leaders, error);
    if (status == PERCL_OK && *count < request.folds) {
        status =
            PERCL_FAIL(error, PERCL_ERROR_DATA, "%zu %s are too few for %zu folds; lower --folds",
                       *count, units_of(data), request.folds);
    }
    if (status == PERCL_OK) {
        for (size_t i = request.fold - 1; request.fold > 0 && i < *count; i += request.folds) {
            roles[list[i]] = HELD_OUT;
        }
        choose_validation(data, list, *count, request.validation, roles);
        for (size_t row = 0; row < percl_data_about(data)->rows; row++) {
            roles[row] = roles[row] == FOLLOWER ? roles[leaders[row]] : roles[row];
        }
    }
    free(leaders);
    return status;
}

/* In a split by time, rows are held out only from models that trained on earlier ones. The rows
 * fall into folds + 1 stretches of time. Fold k trains on the first k, and holds out the next.
 * Validation takes the latest of what a model would train on. Rows of one time stay together. */

/* Rows in the order of time. */
typedef struct {
    const size_t *list;
    size_t count;
    size_t *starts; /* [times + 1]: where each different time begins, and then `count` */
    size_t times;
} timeline;

/* Among the times from `least` to `most`, the one that begins nearest to a place in the list. */
static size_t nearest_time(const timeline *line, double place, size_t least, size_t most) {
    size_t time = least;
    while (time < most && (double)(line->starts[time] + line->starts[time + 1]) / 2 < place) {
        time++;
    }
    return time;
}

/* The time at which a stretch, counted from 0, begins. Every stretch has at least one time. */
static size_t stretch_start(const timeline *line, size_t stretch, size_t stretches) {
    size_t time = 0;
    for (size_t s = 1; s <= stretch; s++) {
        time = nearest_time(line, (double)line->count * (double)s / (double)stretches, time + 1,
                            line->times - (stretches - s));
    }
    return time;
}

static void assign(const timeline *line, size_t first, size_t end, row_role role,
                   unsigned char *roles) {
    for (size_t i = first; i < end; i++) {
        roles[line->list[i]] = (unsigned char)role;
    }
}

/* Leaves out those rows from `first` to `end` whose group has an earlier row. */
static percl_status drop_known_groups(const percl_data *data, const timeline *line, size_t first,
                                      size_t end, unsigned char *roles, percl_error *error) {
    size_t *leaders = percl_allocate(data->info.rows, sizeof *leaders), left = 0;
    bool *known = percl_allocate(data->info.rows, sizeof *known);
    const bool ok = leaders && known && find_leaders(data, line->list, end, leaders);
    for (size_t i = 0; ok && i < end; i++) {
        const size_t row = line->list[i];
        if (i < first) {
            known[leaders[row]] = true;
        } else if (known[leaders[row]]) {
            roles[row] = UNUSED;
        } else {
            left++;
        }
    }
    free(leaders);
    free(known);
    return !ok    ? PERCL_OUT_OF_MEMORY(error)
           : left ? PERCL_OK
                  : PERCL_FAIL(error, PERCL_ERROR_DATA,
                               "no group is new in the later rows, so none can be held out by both "
                               "--group and --time; give one of them, and --ignore the groups");
}

static percl_status cut(const percl_data *data, const timeline *line, percl_split_request request,
                        unsigned char *roles, percl_error *error) {
    if (line->times < percl_max(request.folds, request.validation > 0) + 1) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "--time finds %zu different time%s, which is too few to hold out later "
                          "rows%s",
                          line->times, line->times == 1 ? "" : "s",
                          line->times > 2 ? "; lower --folds"
                          : request.folds ? " in folds; use --validation"
                                          : "; choose another column");
    }
    const size_t known =
        request.fold ? stretch_start(line, request.fold, request.folds + 1) : line->times;
    const size_t held_first = line->starts[known];
    const size_t held_end =
        request.fold ? line->starts[stretch_start(line, request.fold + 1, request.folds + 1)]
                     : held_first;
    const double wanted = (1 - request.validation) * (double)held_first;
    size_t validation_first = held_first;
    if (request.validation > 0) {
        /* A fold's validation rows only choose its epoch, so they may share its one time. */
        validation_first = known > 1 ? line->starts[nearest_time(line, wanted, 1, known - 1)]
                                     : (size_t)floor(wanted);
    }
    assign(line, validation_first, held_first, VALIDATION, roles);
    assign(line, held_first, held_end, HELD_OUT, roles);
    assign(line, held_end, line->count, UNUSED, roles);
    const size_t scored_first = request.fold ? held_first : validation_first;
    return data->keys.groups && scored_first < held_end
               ? drop_known_groups(data, line, scored_first, held_end, roles, error)
               : PERCL_OK;
}

static percl_status split_by_time(const percl_data *data, percl_split_request request, size_t *list,
                                  size_t count, unsigned char *roles, percl_error *error) {
    const double *times = data->keys.times;
    timeline line = {list, count, percl_allocate(count + 1, sizeof *line.starts), 0};
    if (!line.starts || !percl_sort_rows(times, list, count)) {
        free(line.starts);
        return PERCL_OUT_OF_MEMORY(error);
    }
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || times[list[i]] != times[list[i - 1]]) {
            line.starts[line.times++] = i;
        }
    }
    line.starts[line.times] = count;
    const percl_status status = cut(data, &line, request, roles, error);
    free(line.starts);
    return status;
}

percl_status percl_split_rows(const percl_data *data, percl_split_request request, size_t *list,
                              percl_split *split, percl_error *error) {
    const size_t rows = percl_data_about(data)->rows;
    unsigned char *roles = percl_allocate(rows, 1);
    if (!roles) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    for (size_t row = 0; row < rows; row++) {
        roles[row] = has_targets(data, row) ? TRAIN : UNUSED;
    }
    size_t count = list_role(roles, rows, TRAIN, list);
    percl_status status = PERCL_OK;
    if (request.folds > 0 || request.validation > 0) {
        status = data->keys.times ? split_by_time(data, request, list, count, roles, error)
                                  : split_at_random(data, request, list, &count, roles, error);
    }
    split->train = list_role(roles, rows, TRAIN, list);
    split->validation = list_role(roles, rows, VALIDATION, list + split->train);
    split->held_out = list_role(roles, rows, HELD_OUT, list + split->train + split->validation);
    free(roles);
    if (status == PERCL_OK && request.validation > 0 &&
        (split->validation == 0 || split->train < 2)) {
        status = PERCL_FAIL(
            error, PERCL_ERROR_DATA,
            "%zu %s are too few to hold out %g of them for validation; add rows, "
            "or use --validation 0",
            data->keys.groups && !data->keys.times ? count : split->train + split->validation,
            units_of(data), request.validation);
    }
    return status;
}

/* `order` is as order_by_class gives it. Gives each row of the data its bag, or `bags` for none. */
static void choose_bags(const percl_data *data, const size_t *order, size_t count, double share,
                        size_t bags, size_t *bag_of) {
    const size_t piles = percl_max((size_t)round(1 / share), bags);
    for (size_t i = 0, dealt = 0; i < count; i++) {
        const size_t own = class_of(data, order[i]);
        const bool alone = (i == 0 || class_of(data, order[i - 1]) != own) &&
                           (i + 1 == count || class_of(data, order[i + 1]) != own);
        bag_of[order[i]] = alone ? bags : percl_min(dealt++ % piles, bags);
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
            if (roles[row] != UNUSED && bag_of[leaders[row]] == bag) {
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
