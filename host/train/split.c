/* Rows are split at random, with each class spread evenly, unless they have times. Groups stay
 * whole: one row leads each group, the split chooses among the leaders, and the other rows go
 * wherever their leader goes. Shares are then of the groups. */
#include "train/split.h"

#include "base/arena.h"
#include "base/random.h"

#include <math.h>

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

/* A place in a list of rows, with that row's group or time. */
typedef struct {
    double key;
    size_t place;
} keyed_place;

static int by_key(const void *left, const void *right) {
    const keyed_place *a = left, *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key)
                            : (a->place > b->place) - (a->place < b->place);
}

/* Sorts the places of a list by `keys[row]`. Those with equal keys keep their order. */
static percl_status sort_places(percl_arena *arena, const double *keys, const size_t *list,
                                size_t count, keyed_place **sorted, percl_error *error) {
    PERCL_TRY_ALLOCATE(arena, *sorted, count, error);
    for (size_t i = 0; i < count; i++) {
        (*sorted)[i] = (keyed_place){keys[list[i]], i};
    }
    qsort(*sorted, count, sizeof **sorted, by_key);
    return PERCL_OK;
}

percl_status percl_find_groups(const percl_data *data, const size_t *list, size_t count,
                               size_t *first_of_group, percl_error *error) {
    PERCL_SCRATCH(scratch);
    keyed_place *sorted = NULL;
    PERCL_TRY(data->keys.groups
                  ? sort_places(&scratch, data->keys.groups, list, count, &sorted, error)
                  : PERCL_OK);
    for (size_t i = 0; i < count; i++) {
        const size_t place = sorted ? sorted[i].place : i;
        const bool follows = sorted && i > 0 && sorted[i].key == sorted[i - 1].key;
        first_of_group[place] = follows ? first_of_group[sorted[i - 1].place] : place;
    }
    return PERCL_OK;
}

percl_status percl_count_groups(const percl_data *data, size_t *groups, percl_error *error) {
    PERCL_SCRATCH(scratch);
    size_t *list = NULL, count = 0;
    PERCL_TRY_ALLOCATE(&scratch, list, data->info.rows, error);
    for (size_t row = 0; row < data->info.rows; row++) {
        list[count] = row;
        count += has_targets(data, row);
    }
    keyed_place *sorted = NULL;
    PERCL_TRY(sort_places(&scratch, data->keys.groups, list, count, &sorted, error));
    *groups = 0;
    for (size_t i = 0; i < count; i++) {
        *groups += i == 0 || sorted[i].key != sorted[i - 1].key;
    }
    return PERCL_OK;
}

/* Lists the training rows class by class, each class in a random order. Rows without a target do
 * not change that order. */
static percl_status order_by_class(const percl_data *data, const unsigned char *roles,
                                   size_t *order, percl_error *error) {
    const percl_data_info *info = percl_data_about(data);
    PERCL_SCRATCH(scratch);
    size_t *next = NULL;
    uint32_t *counted = NULL, count = 0;
    PERCL_TRY_ALLOCATE(&scratch, next, info->classes + 2, error);
    PERCL_TRY_ALLOCATE(&scratch, counted, info->rows, error);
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

/* Takes `*count` listed training rows, and gives each its group's leader in `leaders`, which has a
 * place for every row of the data. That is a row of the group's rarest class, so that the groups
 * with rare classes are spread evenly. Without groups every row leads itself. The other rows are
 * marked as followers. The list and the count then hold only the leaders, in the order of
 * order_by_class. */
static percl_status order_leaders(const percl_data *data, size_t *list, size_t *count,
                                  unsigned char *roles, size_t *leaders, percl_error *error) {
    const size_t listed = *count;
    PERCL_SCRATCH(scratch);
    size_t *first_of_group = NULL, *class_rows = NULL;
    PERCL_TRY_ALLOCATE(&scratch, first_of_group, listed, error);
    PERCL_TRY_ALLOCATE(&scratch, class_rows, data->info.classes + 1, error);
    PERCL_TRY(percl_find_groups(data, list, listed, first_of_group, error));
    for (size_t i = 0; i < listed; i++) {
        class_rows[class_of(data, list[i])]++;
    }
    /* A group's first row holds the best leader so far. */
    for (size_t i = 0; i < listed; i++) {
        size_t *leader = &leaders[list[first_of_group[i]]];
        if (first_of_group[i] == i ||
            class_rows[class_of(data, list[i])] < class_rows[class_of(data, *leader)]) {
            *leader = list[i];
        }
    }
    for (size_t i = 0; i < listed; i++) {
        leaders[list[i]] = leaders[list[first_of_group[i]]];
        roles[list[i]] = leaders[list[i]] == list[i] ? TRAIN : FOLLOWER;
        *count -= roles[list[i]] == FOLLOWER;
    }
    return order_by_class(data, roles, list, error);
}

static const char *units_of(const percl_data *data) {
    return data->keys.groups && !data->keys.times ? "groups" : "rows";
}

static percl_status split_at_random(const percl_data *data, percl_split_request request,
                                    size_t *list, size_t *count, unsigned char *roles,
                                    percl_error *error) {
    PERCL_SCRATCH(scratch);
    size_t *leaders = NULL;
    PERCL_TRY_ALLOCATE(&scratch, leaders, data->info.rows, error);
    PERCL_TRY(order_leaders(data, list, count, roles, leaders, error));
    if (*count < request.folds) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "%zu %s are too few for %zu folds; lower --folds", *count, units_of(data),
                          request.folds);
    }
    for (size_t i = request.fold - 1; request.fold > 0 && i < *count; i += request.folds) {
        roles[list[i]] = HELD_OUT;
    }
    choose_validation(data, list, *count, request.validation, roles);
    for (size_t row = 0; row < data->info.rows; row++) {
        roles[row] = roles[row] == FOLLOWER ? roles[leaders[row]] : roles[row];
    }
    return PERCL_OK;
}

/* In a split by time, rows are held out only from models that trained on earlier ones. The rows
 * fall into folds + 1 stretches of time. Fold k trains on the first k, and holds out the next.
 * Validation takes the latest of what a model would train on. Rows of one time stay together. */

/* Rows in the order of time. */
typedef struct {
    size_t *list;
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
    PERCL_SCRATCH(scratch);
    size_t *first_of_group = NULL, left = 0;
    PERCL_TRY_ALLOCATE(&scratch, first_of_group, end, error);
    PERCL_TRY(percl_find_groups(data, line->list, end, first_of_group, error));
    for (size_t i = first; i < end; i++) {
        if (first_of_group[i] < first) {
            roles[line->list[i]] = UNUSED;
        } else {
            left++;
        }
    }
    return left ? PERCL_OK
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

static percl_status split_by_time(const percl_data *data, percl_split_request request,
                                  const size_t *list, size_t count, unsigned char *roles,
                                  percl_error *error) {
    PERCL_SCRATCH(scratch);
    timeline line = {.count = count};
    keyed_place *sorted = NULL;
    PERCL_TRY_ALLOCATE(&scratch, line.list, count, error);
    PERCL_TRY_ALLOCATE(&scratch, line.starts, count + 1, error);
    PERCL_TRY(sort_places(&scratch, data->keys.times, list, count, &sorted, error));
    for (size_t i = 0; i < count; i++) {
        line.list[i] = list[sorted[i].place];
        if (i == 0 || sorted[i].key != sorted[i - 1].key) {
            line.starts[line.times++] = i;
        }
    }
    line.starts[line.times] = count;
    return cut(data, &line, request, roles, error);
}

percl_status percl_split_rows(const percl_data *data, percl_split_request request, size_t *list,
                              percl_split *split, percl_error *error) {
    const size_t rows = percl_data_about(data)->rows;
    PERCL_SCRATCH(scratch);
    unsigned char *roles = NULL;
    PERCL_TRY_ALLOCATE(&scratch, roles, rows, error);
    for (size_t row = 0; row < rows; row++) {
        roles[row] = has_targets(data, row) ? TRAIN : UNUSED;
    }
    size_t count = list_role(roles, rows, TRAIN, list);
    if (request.folds > 0 || request.validation > 0) {
        PERCL_TRY(data->keys.times ? split_by_time(data, request, list, count, roles, error)
                                   : split_at_random(data, request, list, &count, roles, error));
    }
    split->train = list_role(roles, rows, TRAIN, list);
    split->validation = list_role(roles, rows, VALIDATION, list + split->train);
    split->held_out = list_role(roles, rows, HELD_OUT, list + split->train + split->validation);
    if (request.validation > 0 && (split->validation == 0 || split->train < 2)) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "%zu %s are too few to hold out %g of them for validation; add rows, "
                          "or use --validation 0",
                          data->keys.groups && !data->keys.times ? count
                                                                 : split->train + split->validation,
                          units_of(data), request.validation);
    }
    return PERCL_OK;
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
    PERCL_SCRATCH(scratch);
    unsigned char *roles = NULL;
    size_t *bag_of = NULL, *leaders = NULL;
    PERCL_TRY_ALLOCATE(&scratch, roles, rows, error);
    PERCL_TRY_ALLOCATE(&scratch, bag_of, rows, error);
    PERCL_TRY_ALLOCATE(&scratch, leaders, rows, error);
    PERCL_TRY(order_leaders(data, list, &count, roles, leaders, error));
    choose_bags(data, list, count, share, bags, bag_of);
    for (size_t bag = 0, listed = 0; bag <= bags; bag++) {
        for (size_t row = 0; row < rows; row++) {
            if (roles[row] != UNUSED && bag_of[leaders[row]] == bag) {
                list[listed++] = row;
            }
        }
        if (bag < bags) {
            ends[bag] = listed;
        }
    }
    return PERCL_OK;
}
