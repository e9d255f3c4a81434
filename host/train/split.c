/* Rows are split at random, with each class spread evenly, unless they have times. Groups stay
 * whole: one row leads each group, the split chooses among the leaders, and the other rows go
 * wherever their leader goes. Shares are then of the groups. */
#include "train/split.h"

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

/* A split while it is being made. */
typedef struct {
    const percl_data *data;
    percl_arena *scratch;
    double validation; /* the share to take of the rows that the fold leaves for training */
    size_t fold, folds;
    unsigned char *roles; /* for each row of the data */
    size_t *list, count;  /* the rows that are being split */
    size_t *leaders;      /* in a split at random: for each row of the data, its group's leader */
    size_t *starts,
        times; /* by time: where each different time begins in the list, and then `count` */
} splitter;

/* Lists the rows that have a role in `list`, from the end of the range `before` on. */
static percl_range list_role(const splitter *self, row_role wanted, size_t *list,
                             percl_range before) {
    percl_range listed = {before.first + before.count, 0};
    for (size_t row = 0; row < self->data->info.rows; row++) {
        if (self->roles[row] == wanted) {
            list[listed.first + listed.count++] = row;
        }
    }
    return listed;
}

/* Lists the training rows class by class, each class in a random order. Rows without a target do
 * not change that order. */
static percl_status order_by_class(const splitter *self, percl_error *error) {
    const percl_data *data = self->data;
    size_t *next = NULL;
    uint32_t *counted = NULL, count = 0;
    PERCL_TRY_ALLOCATE(self->scratch, next, data->info.classes + 2, error);
    PERCL_TRY_ALLOCATE(self->scratch, counted, data->info.rows, error);
    for (size_t row = 0; row < data->info.rows; row++) {
        counted[count] = (uint32_t)row;
        count += has_targets(data, row);
        if (self->roles[row] == TRAIN) {
            next[class_of(data, row) + 1]++;
        }
    }
    for (size_t c = 0; c < data->info.classes; c++) {
        next[c + 1] += next[c];
    }
    const uint32_t key = percl_random_key(0, PERCL_STREAM_SPLIT, 0);
    for (uint32_t i = 0; i < count; i++) {
        const size_t row = counted[percl_random_permute(key, i, count)];
        if (self->roles[row] == TRAIN) {
            self->list[next[class_of(data, row)]++] = row;
        }
    }
    return PERCL_OK;
}

/* Gives each listed row its group's leader. That is a row of the group's rarest class, so that the
 * groups with rare classes are spread evenly. Without groups every row leads itself. The other rows
 * are marked as followers. The list then holds only the leaders, in the order of order_by_class. */
static percl_status order_leaders(splitter *self, percl_error *error) {
    const percl_data *data = self->data;
    const size_t *list = self->list, listed = self->count;
    size_t *first_of_group = NULL, *class_rows = NULL;
    PERCL_TRY_ALLOCATE(self->scratch, self->leaders, data->info.rows, error);
    PERCL_TRY_ALLOCATE(self->scratch, first_of_group, listed, error);
    PERCL_TRY_ALLOCATE(self->scratch, class_rows, data->info.classes + 1, error);
    PERCL_TRY(percl_find_groups(data, list, listed, first_of_group, error));
    for (size_t i = 0; i < listed; i++) {
        class_rows[class_of(data, list[i])]++;
    }
    /* A group's first row holds the best leader so far. */
    for (size_t i = 0; i < listed; i++) {
        size_t *leader = &self->leaders[list[first_of_group[i]]];
        if (first_of_group[i] == i ||
            class_rows[class_of(data, list[i])] < class_rows[class_of(data, *leader)]) {
            *leader = list[i];
        }
    }
    for (size_t i = 0; i < listed; i++) {
        self->leaders[list[i]] = self->leaders[list[first_of_group[i]]];
        self->roles[list[i]] = self->leaders[list[i]] == list[i] ? TRAIN : FOLLOWER;
        self->count -= self->roles[list[i]] == FOLLOWER;
    }
    return order_by_class(self, error);
}

/* Takes evenly spaced rows, but never a class's first, so that training sees every class. */
static void choose_validation(const splitter *self) {
    size_t seen = 0;
    size_t taken = 0;
    size_t last_class = SIZE_MAX;
    for (size_t i = 0; i < self->count; i++) {
        const size_t row = self->list[i], own = class_of(self->data, row);
        if (self->roles[row] != TRAIN) {
            continue;
        }
        seen++;
        if (own == last_class && (double)taken < round(self->validation * (double)seen)) {
            self->roles[row] = VALIDATION;
            taken++;
        }
        last_class = own;
    }
}

static const char *units_of(const percl_data *data) {
    return data->keys.groups && !data->keys.times ? "groups" : "rows";
}

static percl_status split_at_random(splitter *self, percl_error *error) {
    unsigned char *roles = self->roles;
    PERCL_TRY(order_leaders(self, error));
    if (self->count < self->folds) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "%zu %s are too few for %zu folds; lower --folds", self->count,
                          units_of(self->data), self->folds);
    }
    for (size_t i = self->fold - 1; self->fold > 0 && i < self->count; i += self->folds) {
        roles[self->list[i]] = HELD_OUT;
    }
    choose_validation(self);
    for (size_t row = 0; row < self->data->info.rows; row++) {
        roles[row] = roles[row] == FOLLOWER ? roles[self->leaders[row]] : roles[row];
    }
    return PERCL_OK;
}

/* In a split by time, rows are held out only from models that trained on earlier ones. The rows
 * fall into folds + 1 stretches of time. Fold k trains on the first k, and holds out the next.
 * Validation takes the latest of what a model would train on. Rows of one time stay together. */

static percl_status order_by_time(splitter *self, percl_error *error) {
    const size_t *unsorted = self->list;
    keyed_place *sorted = NULL;
    PERCL_TRY(
        sort_places(self->scratch, self->data->keys.times, unsorted, self->count, &sorted, error));
    PERCL_TRY_ALLOCATE(self->scratch, self->list, self->count, error);
    PERCL_TRY_ALLOCATE(self->scratch, self->starts, self->count + 1, error);
    for (size_t i = 0; i < self->count; i++) {
        self->list[i] = unsorted[sorted[i].place];
        if (i == 0 || sorted[i].key != sorted[i - 1].key) {
            self->starts[self->times++] = i;
        }
    }
    self->starts[self->times] = self->count;
    return PERCL_OK;
}

/* Among the times from `least` to `most`, the one that begins nearest to a place in the list. */
static size_t nearest_time(const splitter *self, double place, size_t least, size_t most) {
    size_t time = least;
    while (time < most && (double)(self->starts[time] + self->starts[time + 1]) / 2 < place) {
        time++;
    }
    return time;
}

/* The time at which a stretch, counted from 0, begins. Every stretch has at least one time. */
static size_t stretch_start(const splitter *self, size_t stretch) {
    const size_t stretches = self->folds + 1;
    size_t time = 0;
    for (size_t s = 1; s <= stretch; s++) {
        time = nearest_time(self, (double)self->count * (double)s / (double)stretches, time + 1,
                            self->times - (stretches - s));
    }
    return time;
}

/* Leaves out those rows from `first` to `end` whose group has an earlier row. */
static percl_status drop_known_groups(const splitter *self, size_t first, size_t end,
                                      percl_error *error) {
    size_t *first_of_group = NULL, left = 0;
    PERCL_TRY_ALLOCATE(self->scratch, first_of_group, end, error);
    PERCL_TRY(percl_find_groups(self->data, self->list, end, first_of_group, error));
    for (size_t i = first; i < end; i++) {
        if (first_of_group[i] < first) {
            self->roles[self->list[i]] = UNUSED;
        } else {
            left++;
        }
    }
    return left ? PERCL_OK
                : PERCL_FAIL(error, PERCL_ERROR_DATA,
                             "no group is new in the later rows, so none can be held out by both "
                             "--group and --time; give one of them, and --ignore the groups");
}

static percl_status split_by_time(splitter *self, percl_error *error) {
    PERCL_TRY(order_by_time(self, error));
    if (self->times < percl_max(self->folds, self->validation > 0) + 1) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "--time finds %zu different time%s, which is too few to hold out later "
                          "rows%s",
                          self->times, self->times == 1 ? "" : "s",
                          self->times > 2 ? "; lower --folds"
                          : self->folds   ? " in folds; use --validation"
                                          : "; choose another column");
    }
    const size_t known = self->fold ? stretch_start(self, self->fold) : self->times;
    const size_t held_first = self->starts[known];
    const size_t held_end =
        self->fold ? self->starts[stretch_start(self, self->fold + 1)] : held_first;
    const double wanted = (1 - self->validation) * (double)held_first;
    size_t validation_first = held_first;
    if (self->validation > 0) {
        /* A fold's validation rows only choose its epoch, so they may share its one time. */
        validation_first = known > 1 ? self->starts[nearest_time(self, wanted, 1, known - 1)]
                                     : (size_t)floor(wanted);
    }
    for (size_t i = validation_first; i < self->count; i++) {
        self->roles[self->list[i]] = i < held_first ? VALIDATION : i < held_end ? HELD_OUT : UNUSED;
    }
    const size_t scored_first = self->fold ? held_first : validation_first;
    return self->data->keys.groups && scored_first < held_end
               ? drop_known_groups(self, scored_first, held_end, error)
               : PERCL_OK;
}

/* Sorts the listed training rows into `bags` bags, which each get `share` of them, and then the
 * rest. A class's only row is in no bag, so that every member trains on every class. */
static percl_status deal_bags(splitter *self, double share, size_t bags, percl_part *part,
                              percl_error *error) {
    const percl_data *data = self->data;
    size_t *list = self->list, *bag_of = NULL; /* each leader's bag, or `bags` for none */
    PERCL_TRY_ALLOCATE(self->scratch, bag_of, data->info.rows, error);
    PERCL_TRY(order_leaders(self, error));
    const size_t piles = percl_max((size_t)round(1 / share), bags);
    for (size_t i = 0, dealt = 0; i < self->count; i++) {
        const size_t own = class_of(data, list[i]);
        const bool alone = (i == 0 || class_of(data, list[i - 1]) != own) &&
                           (i + 1 == self->count || class_of(data, list[i + 1]) != own);
        bag_of[list[i]] = alone ? bags : percl_min(dealt++ % piles, bags);
    }
    for (size_t bag = 0, listed = 0; bag <= bags; bag++) {
        for (size_t row = 0; row < data->info.rows; row++) {
            const bool trains = self->roles[row] == TRAIN || self->roles[row] == FOLLOWER;
            if (trains && bag_of[self->leaders[row]] == bag) {
                list[listed++] = row;
            }
        }
        if (bag < bags) {
            part->bags[bag] = listed;
        }
    }
    part->validation = (percl_range){part->train.first, part->bags[bags - 1]};
    if (percl_validation_of(part, bags - 1).count == 0) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "too few rows share a class to hold some out for each network; add rows, "
                          "or use --validation 0");
    }
    return PERCL_OK;
}

percl_status percl_split_rows(percl_arena *arena, const percl_data *data,
                              const percl_settings *settings, size_t fold, size_t *list,
                              size_t first, percl_part *part, percl_error *error) {
    PERCL_SCRATCH(scratch);
    splitter self = {data,
                     &scratch,
                     .validation = settings->bagging ? 0 : settings->validation,
                     .fold = fold,
                     .folds = settings->folds,
                     .list = list + first};
    PERCL_TRY_ALLOCATE(&scratch, self.roles, data->info.rows, error);
    for (size_t row = 0; row < data->info.rows; row++) {
        self.roles[row] = has_targets(data, row) ? TRAIN : UNUSED;
    }
    const percl_range start = {first, 0};
    self.count = list_role(&self, TRAIN, list, start).count;
    if (self.folds > 0 || self.validation > 0) {
        PERCL_TRY(data->keys.times ? split_by_time(&self, error) : split_at_random(&self, error));
    }
    part->train = list_role(&self, TRAIN, list, start);
    part->validation = list_role(&self, VALIDATION, list, part->train);
    part->held_out = list_role(&self, HELD_OUT, list, part->validation);
    if (self.validation > 0 && (part->validation.count == 0 || part->train.count < 2)) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "%zu %s are too few to hold out %g of them for validation; add rows, "
                          "or use --validation 0",
                          data->keys.groups && !data->keys.times
                              ? self.count
                              : part->train.count + part->validation.count,
                          units_of(data), self.validation);
    }
    if (!settings->bagging) {
        return PERCL_OK;
    }
    self.list = list + first;
    self.count = part->train.count;
    PERCL_TRY_ALLOCATE(arena, part->bags, settings->ensemble, error);
    return deal_bags(&self, settings->validation, settings->ensemble, part, error);
}
