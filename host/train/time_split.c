#include "train/time_split.h"

#include "base/error.h"
#include "base/sizes.h"
#include "train/groups.h"

#include <math.h>

/* Rows in the order of time. */
typedef struct {
    const size_t *list;
    size_t count;
    size_t *starts; /* [times + 1]: where each different time begins, and then `count` */
    size_t times;
} timeline;

/* The time, from `least` to `most`, that begins nearest to a place in the list. */
static size_t nearest_time(const timeline *line, double place, size_t least, size_t most) {
    size_t time = least;
    while (time < most && (double)(line->starts[time] + line->starts[time + 1]) / 2 < place) {
        time++;
    }
    return time;
}

/* The time at which a stretch, counted from 0, begins. Each has at least one. */
static size_t stretch_start(const timeline *line, size_t stretch, size_t stretches) {
    size_t time = 0;
    for (size_t s = 1; s <= stretch; s++) {
        time = nearest_time(line, (double)line->count * (double)s / (double)stretches, time + 1,
                            line->times - (stretches - s));
    }
    return time;
}

static void assign(const timeline *line, size_t first, size_t end, percl_row_role role,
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
    const bool ok = leaders && known && percl_find_leaders(data, line->list, end, leaders);
    for (size_t i = 0; ok && i < end; i++) {
        const size_t row = line->list[i];
        if (i < first) {
            known[leaders[row]] = true;
        } else if (known[leaders[row]]) {
            roles[row] = PERCL_UNUSED;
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

static percl_status cut(const percl_data *data, const timeline *line, percl_split_wish wish,
                        unsigned char *roles, percl_error *error) {
    if (line->times < percl_max(wish.folds, wish.validation > 0) + 1) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "--time finds %zu different time%s, which is too few to hold out later "
                          "rows%s",
                          line->times, line->times == 1 ? "" : "s",
                          line->times > 2 ? "; lower --folds"
                          : wish.folds    ? " in folds; use --validation"
                                          : "; choose another column");
    }
    const size_t known = wish.fold ? stretch_start(line, wish.fold, wish.folds + 1) : line->times;
    const size_t held_first = line->starts[known];
    const size_t held_end =
        wish.fold ? line->starts[stretch_start(line, wish.fold + 1, wish.folds + 1)] : held_first;
    const double wanted = (1 - wish.validation) * (double)held_first;
    size_t validation_first = held_first;
    if (wish.validation > 0) {
        /* A fold's validation rows only choose its epoch, so they may share its one time. */
        validation_first = known > 1 ? line->starts[nearest_time(line, wanted, 1, known - 1)]
                                     : (size_t)floor(wanted);
    }
    assign(line, validation_first, held_first, PERCL_VALIDATION, roles);
    assign(line, held_first, held_end, PERCL_HELD_OUT, roles);
    assign(line, held_end, line->count, PERCL_UNUSED, roles);
    const size_t scored_first = wish.fold ? held_first : validation_first;
    return data->keys.groups && scored_first < held_end
               ? drop_known_groups(data, line, scored_first, held_end, roles, error)
               : PERCL_OK;
}

percl_status percl_split_by_time(const percl_data *data, percl_split_wish wish, size_t *list,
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
    const percl_status status = cut(data, &line, wish, roles, error);
    free(line.starts);
    return status;
}
