/* The STATISTICS section: the target means and the count of each value of a looked-up column, and
 * of each pair of values of two columns.
 *
 * Let some rows share a value, with the total weight n and the weighted sum s of a target. Then
 *     mean  = (s - n * expected) / (n + prior), which is shrunk towards 0, and times a scale
 *     count = log(1 + n) / 4
 * For one column, `expected` is the overall mean. For a pair it also has what the two columns' own
 * means predict, so the table holds only what the pair adds. The weights have a mean of 1.
 *
 * The stored tables and the out-of-fold values for training come from the same code. They differ
 * only in whether a row is in a fold, whose sums it then does not see. */
#include "base/random.h"
#include "data/encode/statistics.h"

#include <math.h>

enum {
    FOLDS = 10,
    NO_FOLD = FOLDS,
    MOST_PAIRS = 36,
    /* A pair with more values keeps only the commoner ones, which bounds the model's size. A pair
     * that explains a hundredth of the targets' variance has the higher bound. */
    MOST_PAIR_KEYS = 1 << 14,
    MOST_STRONG_PAIR_KEYS = 200 * 200,
    /* The pairs that are tried, times the rows, stay below this, but some are always tried. */
    MOST_TRIED_CELLS = 1 << 24,
    LEAST_TRIED = 2 * MOST_PAIRS,
    MOST_TRIED = 2048,
    MOST_PRIOR = 100,
    LIMIT = 10 /* of a scaled mean */
};

typedef struct {
    double rows, weight, targets[PERCL_MOST_MEANS];
} sums;

/* The rows that statistics are made from. A "row" below is a place among them. */
typedef struct {
    const percl_encoder *encoder;
    size_t count, means;
    float *weights; /* 0 for a row that contributes nothing */
    float *targets; /* [count, means] */
    uint8_t *folds;
    uint16_t **codes; /* for each feature, NULL or its [count] codes */
    float **effects;  /* for each feature, NULL or its [count, means + 1] unscaled estimates */

    /* For the rows outside each fold: their means, and the factor from their counts to all rows'.
     */
    double centers[FOLDS + 1][PERCL_MOST_MEANS], growth[FOLDS + 1];
    double variances[PERCL_MOST_MEANS]; /* of all the rows that contribute */

    /* The rows that have a key for the table at hand, in the order of their keys. */
    uint32_t *sorted, *spare, *starts;
    size_t sorted_count;
    percl_arena memory;
} table_rows;

static void clear_rows(table_rows *from) {
    percl_arena_clear(&from->memory);
}

static bool is_pair(const percl_statistic *statistic) {
    return statistic->table.first != statistic->table.second;
}

/* ---- Reading the rows ---- */

/* `encoded` has the rows' targets as percl_encode_targets writes them. */
static void take_targets(table_rows *from, const float *encoded, const percl_data *data,
                         percl_rows rows) {
    const percl_schema *schema = &from->encoder->schema;
    const bool classes = schema->task == PERCL_TASK_CLASSIFICATION;
    for (size_t row = 0; row < rows.count; row++, encoded += schema->targets) {
        float *targets = from->targets + row * from->means;
        bool known = !classes || !isnan(*encoded);
        for (size_t k = 0; k < from->means; k++) {
            const size_t which = from->encoder->statistics.targets[k];
            const float value = classes                   ? (float)(*encoded == (float)which)
                                : which < schema->targets ? encoded[which]
                                                          : 0;
            known &= isfinite(value) != 0;
            targets[k] = isfinite(value) ? value : 0;
        }
        from->weights[row] = known ? (float)percl_evidence_of(data, percl_row_at(rows, row)) : 0;
    }
}

/* Reads the targets, and the codes of the features that the encoder's tables use, or of every
 * category if it has no tables yet. No row is in a fold. */
static percl_status read_rows(table_rows *from, const percl_encoder *encoder,
                              const percl_data *data, percl_rows rows, percl_error *error) {
    const percl_statistics *statistics = &encoder->statistics;
    const size_t features = encoder->schema.features;
    *from = (table_rows){encoder, rows.count, .means = statistics->means};
    percl_arena *memory = &from->memory;
    float *encoded = NULL;
    bool *used = NULL;
    PERCL_TRY_ALLOCATE(memory, encoded, percl_times(rows.count, encoder->schema.targets), error);
    PERCL_TRY_ALLOCATE(memory, used, features, error);
    PERCL_TRY_ALLOCATE(memory, from->weights, rows.count, error);
    PERCL_TRY_ALLOCATE(memory, from->targets, percl_times(rows.count, from->means), error);
    PERCL_TRY_ALLOCATE(memory, from->folds, rows.count, error);
    PERCL_TRY_ALLOCATE(memory, from->codes, features, error);
    PERCL_TRY_ALLOCATE(memory, from->effects, features, error);
    PERCL_TRY_ALLOCATE(memory, from->sorted, rows.count, error);
    PERCL_TRY_ALLOCATE(memory, from->spare, rows.count, error);
    PERCL_TRY_ALLOCATE(memory, from->starts, PERCL_UNSEEN_CODE + 1, error);
    memset(from->folds, NO_FOLD, rows.count);
    for (size_t i = 0; i < statistics->count; i++) {
        used[statistics->items[i].table.first] = used[statistics->items[i].table.second] = true;
    }
    for (size_t f = 0; f < features; f++) {
        if (statistics->count ? used[f] : encoder->features[f].is_category) {
            PERCL_TRY_ALLOCATE(memory, from->codes[f], rows.count, error);
        }
    }
    PERCL_TRY(percl_encode_codes(encoder, data, rows, from->codes, error));
    PERCL_TRY(percl_encode_targets(encoder, data, rows, encoded, NULL, error));
    take_targets(from, encoded, data, rows);
    return PERCL_OK;
}

/* The rows that share a key, with the sums of all of them and of those in each fold. */
typedef struct {
    size_t first, end; /* among the sorted rows */
    uint32_t key;
    sums all, folds[FOLDS + 1];
} cell;

static inline void add_to(sums *to, const table_rows *from, size_t row) {
    const double weight = from->weights[row];
    to->rows += weight > 0;
    to->weight += weight;
    for (size_t k = 0; k < from->means; k++) {
        to->targets[k] += weight * from->targets[row * from->means + k];
    }
}

static inline void add_row(cell *to, const table_rows *from, size_t row) {
    add_to(&to->all, from, row);
    if (from->folds[row] != NO_FOLD) {
        add_to(&to->folds[from->folds[row]], from, row);
    }
}

/* Scales the weights, takes them from the hidden rows, and measures what the rest have in all. */
static void measure_rows(table_rows *from, size_t hidden_first, size_t hidden_count) {
    sums given = {0};
    for (size_t row = 0; row < from->count; row++) {
        add_to(&given, from, row);
    }
    cell whole = {0};
    for (size_t row = 0; row < from->count; row++) {
        const bool hidden = row >= hidden_first && row - hidden_first < hidden_count;
        from->folds[row] = hidden ? NO_FOLD : from->folds[row];
        from->weights[row] = hidden || given.weight <= 0
                                 ? 0
                                 : (float)(from->weights[row] * given.rows / given.weight);
        add_row(&whole, from, row);
    }
    for (size_t fold = 0; fold <= FOLDS; fold++) {
        const sums *own = &whole.folds[fold];
        const double weight = whole.all.weight - own->weight;
        from->growth[fold] = given.rows / fmax(whole.all.rows - own->rows, 1);
        for (size_t k = 0; weight > 0 && k < from->means; k++) {
            from->centers[fold][k] = (whole.all.targets[k] - own->targets[k]) / weight;
        }
    }
    for (size_t row = 0; whole.all.weight > 0 && row < from->count; row++) {
        for (size_t k = 0; k < from->means; k++) {
            const double offset = from->targets[row * from->means + k] - from->centers[NO_FOLD][k];
            from->variances[k] += from->weights[row] * offset * offset / whole.all.weight;
        }
    }
}

/* ---- Grouping the rows by their keys ---- */

/* A counting sort, which keeps the order of the rows that share a code. */
static void sort_by(table_rows *from, size_t feature) {
    const uint16_t *codes = from->codes[feature];
    const size_t bound =
        percl_min(from->encoder->features[feature].categories + 1, PERCL_UNSEEN_CODE);
    uint32_t *rows = from->sorted, *starts = from->starts;
    memset(starts, 0, (bound + 1) * sizeof *starts);
    for (size_t i = 0; i < from->sorted_count; i++) {
        starts[codes[rows[i]] + 1]++;
    }
    for (size_t code = 1; code < bound; code++) {
        starts[code] += starts[code - 1];
    }
    for (size_t i = 0; i < from->sorted_count; i++) {
        from->spare[starts[codes[rows[i]]]++] = rows[i];
    }
    from->sorted = from->spare;
    from->spare = rows;
}

static void sort_rows(table_rows *from, const percl_statistic *statistic) {
    const percl_value_table *table = &statistic->table;
    const uint16_t *first = from->codes[table->first], *second = from->codes[table->second];
    from->sorted_count = 0;
    for (size_t row = 0; row < from->count; row++) {
        if (first[row] != PERCL_UNSEEN_CODE && second[row] != PERCL_UNSEEN_CODE) {
            from->sorted[from->sorted_count++] = (uint32_t)row;
        }
    }
    if (is_pair(statistic)) {
        sort_by(from, table->second);
    }
    sort_by(from, table->first);
}

static inline uint32_t key_at(const table_rows *from, const percl_value_table *table, size_t i) {
    const size_t row = from->sorted[i];
    return percl_key_of(table, from->codes[table->first][row], from->codes[table->second][row]);
}

/* Moves on from the cell `at`, which starts zeroed, to the next that is not too rare to be used. */
static bool next_cell(const table_rows *from, const percl_statistic *statistic, cell *at) {
    for (size_t first = at->end, end = first; first < from->sorted_count; first = end) {
        const uint32_t key = key_at(from, &statistic->table, first);
        while (end < from->sorted_count && key_at(from, &statistic->table, end) == key) {
            end++;
        }
        if (end - first >= PERCL_LEAST_SHARING_ROWS) {
            *at = (cell){first, end, .key = key};
            for (size_t i = first; i < end; i++) {
                add_row(at, from, from->sorted[i]);
            }
            return true;
        }
    }
    return false;
}

/* ---- From sums to inputs ---- */

static const float *effects_of(const table_rows *from, size_t feature, size_t row) {
    return from->effects[feature] + row * (from->means + 1);
}

static double expected(const table_rows *from, const percl_statistic *statistic, size_t row,
                       size_t k) {
    const double center = from->centers[from->folds[row]][k];
    if (!is_pair(statistic)) {
        return center;
    }
    return center + statistic->share * ((double)effects_of(from, statistic->table.first, row)[k] +
                                        effects_of(from, statistic->table.second, row)[k]);
}

/* Writes what a row of the cell sees of it: the unscaled means, and then the weight. It writes
 * zeros, and gives false, if the value is too rare outside the row's fold. */
static bool estimate(const table_rows *from, const percl_statistic *statistic, const cell *at,
                     size_t row, float *values) {
    const sums *own = &at->folds[from->folds[row]];
    const double growth = from->growth[from->folds[row]];
    const double weight = fmax(at->all.weight - own->weight, 0);
    /* A row in a fold counts itself, or training would not see the rarest of the stored values. */
    const double rows = (at->all.rows - own->rows) * growth + (from->folds[row] != NO_FOLD);
    const bool seen = rows + 0.5 >= (double)statistic->least_rows;
    for (size_t k = 0; k < from->means; k++) {
        const double excess =
            at->all.targets[k] - own->targets[k] - weight * expected(from, statistic, row, k);
        values[k] = seen ? percl_less_origin(excess / (weight + statistic->priors[k]), 0) : 0;
    }
    values[from->means] = seen ? (float)(weight * growth) : 0;
    return seen;
}

static void scale_estimate(const percl_statistic *statistic, size_t means, float *values) {
    for (size_t k = 0; k < means; k++) {
        values[k] = percl_in_steps((double)values[k] * statistic->scales[k], LIMIT);
    }
    values[means] = percl_in_steps(log1p((double)values[means]) / 4, LIMIT);
}

/* Writes the estimates of the sorted rows into zeroed memory, and makes inputs of them if `scaled`.
 * The rows of one cell and fold all get the same. */
static void write_rows(const table_rows *from, const percl_statistic *statistic, bool scaled,
                       float *to, size_t stride) {
    for (cell at = {0}; next_cell(from, statistic, &at);) {
        const float *of_fold[FOLDS + 1] = {NULL};
        for (size_t i = at.first; i < at.end; i++) {
            const size_t row = from->sorted[i], fold = from->folds[row];
            float *values = to + row * stride;
            if (of_fold[fold]) {
                memcpy(values, of_fold[fold], (from->means + 1) * sizeof *values);
            } else if (estimate(from, statistic, &at, row, values) && scaled) {
                scale_estimate(statistic, from->means, values);
            }
            of_fold[fold] = values;
        }
    }
}

static percl_statistic unfitted(size_t first, size_t second, size_t means) {
    return (percl_statistic){{first, second, .width = means + 1},
                             .least_rows = PERCL_LEAST_SHARING_ROWS,
                             .priors = {1, 1, 1, 1}};
}

/* Works out a column's own means for each row, once. A column without a table has few values, each
 * with many rows, so its prior hardly matters. */
static percl_status find_effects(table_rows *from, size_t feature, percl_error *error) {
    if (from->effects[feature]) {
        return PERCL_OK;
    }
    const percl_statistics *all = &from->encoder->statistics;
    percl_statistic own = unfitted(feature, feature, from->means);
    for (size_t i = 0; i < all->count; i++) {
        if (all->items[i].table.first == feature && !is_pair(&all->items[i])) {
            own = all->items[i];
        }
    }
    PERCL_TRY_ALLOCATE(&from->memory, from->effects[feature],
                       percl_times(from->count, from->means + 1), error);
    sort_rows(from, &own);
    write_rows(from, &own, false, from->effects[feature], from->means + 1);
    return PERCL_OK;
}

/* Makes a table the one at hand. */
static percl_status turn_to(table_rows *from, const percl_statistic *statistic,
                            percl_error *error) {
    if (is_pair(statistic)) {
        PERCL_TRY(find_effects(from, statistic->table.first, error));
        PERCL_TRY(find_effects(from, statistic->table.second, error));
    }
    sort_rows(from, statistic);
    return PERCL_OK;
}

static uint8_t fold_of(const percl_data *data, size_t row, uint32_t key) {
    uint64_t bits = row;
    if (data->keys.groups) {
        const double group = data->keys.groups[row] + 0.0; /* -0 is the group 0 */
        memcpy(&bits, &group, sizeof bits);
    }
    key = percl_random_bits(key, (uint32_t)(bits >> 32));
    return (uint8_t)(percl_random_bits(key, (uint32_t)bits) % FOLDS);
}

percl_status percl_encode_out_of_fold(const percl_encoder *encoder, const percl_data *data,
                                      percl_rows rows, size_t hidden_first, size_t hidden_count,
                                      float *statistics, size_t stride, percl_error *error) {
    const percl_statistics *all = &encoder->statistics;
    if (all->count == 0) {
        return PERCL_OK;
    }
    PERCL_CLEARED_BY(clear_rows) table_rows from = {0};
    PERCL_TRY(read_rows(&from, encoder, data, rows, error));
    /* Members that hide different rows get different folds, so the folds' noise averages out. */
    const uint32_t key = percl_random_key(0, PERCL_STREAM_SPLIT, hidden_first);
    const size_t width = encoder->sections[PERCL_SECTION_STATISTICS];
    for (size_t row = 0; row < rows.count; row++) {
        from.folds[row] = fold_of(data, percl_row_at(rows, row), key);
        memset(statistics + row * stride, 0, width * sizeof *statistics);
    }
    measure_rows(&from, hidden_first, hidden_count);
    for (size_t i = 0; i < all->count; i++) {
        PERCL_TRY(turn_to(&from, &all->items[i], error));
        write_rows(&from, &all->items[i], true, statistics + i * (all->means + 1), stride);
    }
    return PERCL_OK;
}

/* ---- Fitting the table at hand ---- */

/* Two columns that go together both predict the same part of the target, and the sum of their means
 * counts it twice. This is the least-squares factor on that sum: 1 for independent columns, and 1/2
 * for identical ones. */
static float fit_share(const table_rows *from, const percl_value_table *pair) {
    double apart = 0, together = 0;
    for (size_t row = 0; row < from->count; row++) {
        const float *a = effects_of(from, pair->first, row),
                    *b = effects_of(from, pair->second, row);
        for (size_t k = 0; k < from->means; k++) {
            const double weight = from->weights[row] / fmax(from->variances[k], FLT_MIN);
            const double x = a[k], y = b[k];
            apart += weight * (x * x + y * y);
            together += weight * (x + y) * (x + y);
        }
    }
    return together > apart ? (float)(apart / together) : 1;
}

/* An analysis of variance, which compares the spread between cells with that within them. */
typedef struct {
    double weight;
    double noise, freedom; /* the degrees of freedom between the cells, and within them */
    double between[PERCL_MOST_MEANS], within[PERCL_MOST_MEANS];
} spreads;

static void add_spreads(spreads *to, const table_rows *from, const percl_statistic *statistic,
                        const cell *at) {
    const double weight = at->all.weight;
    double noise = 0;
    for (size_t i = at->first; i < at->end; i++) {
        const size_t row = from->sorted[i];
        const double own = from->weights[row];
        noise += own * own;
        for (size_t k = 0; k < from->means; k++) {
            const double offset =
                from->targets[row * from->means + k] - at->all.targets[k] / weight;
            to->within[k] += own * offset * offset;
        }
    }
    for (size_t k = 0; k < from->means; k++) {
        const double offset =
            at->all.targets[k] / weight - expected(from, statistic, from->sorted[at->first], k);
        to->between[k] += weight * offset * offset;
    }
    to->weight += weight;
    to->noise += noise / weight;
    to->freedom += weight - noise / weight;
}

/* Sets `least_rows`, and the priors by empirical Bayes: each is the variance within the cells
 * divided by that of the cells' true means. Returns the share of the targets' variance that those
 * true means explain, which may be below 0 by chance. */
static double fit_priors(const table_rows *from, percl_statistic *statistic) {
    spreads found = {0};
    size_t cells_from[32] = {0}; /* the cells that have the least rows, twice those, and so on */
    for (cell at = {0}; next_cell(from, statistic, &at);) {
        const size_t multiple = (size_t)at.all.rows / PERCL_LEAST_SHARING_ROWS;
        for (size_t doublings = 0; multiple >> doublings; doublings++) {
            cells_from[doublings]++;
        }
        if (multiple > 0) {
            add_spreads(&found, from, statistic, &at);
        }
    }
    double signal = 0;
    for (size_t k = 0; k < from->means; k++) {
        const double noise = found.freedom > 0 ? found.within[k] / found.freedom : 0;
        const double excess = found.between[k] - found.noise * noise;
        const double prior = excess > 0 ? noise * found.weight / excess : MOST_PRIOR;
        statistic->priors[k] = percl_blur_size((float)fmax(0.01, fmin(prior, MOST_PRIOR)));
        signal += excess / fmax(from->variances[k], FLT_MIN) / (double)from->count;
    }
    const size_t most_keys = signal >= 0.01 ? MOST_STRONG_PAIR_KEYS : MOST_PAIR_KEYS;
    statistic->least_rows = PERCL_LEAST_SHARING_ROWS;
    for (size_t d = 0; is_pair(statistic) && cells_from[d] > most_keys; d++) {
        statistic->least_rows *= 2;
    }
    return signal;
}

/* Scales each mean to a deviation of 1 over the rows. One that hardly varies stays smaller, since
 * it is mostly noise. Returns the share of the rows whose stored pair is no mere copy of one of its
 * columns' values. */
static double fit_scales(const table_rows *from, percl_statistic *statistic) {
    const size_t means = from->means;
    double squares[PERCL_MOST_MEANS] = {0}, covered = 0;
    for (cell at = {0}; next_cell(from, statistic, &at);) {
        const size_t row = from->sorted[at.first];
        float values[PERCL_MOST_MEANS + 1] = {0};
        if (!estimate(from, statistic, &at, row, values)) {
            continue;
        }
        for (size_t k = 0; k < means; k++) {
            squares[k] += at.all.weight * values[k] * values[k] / (double)from->count;
        }
        if (is_pair(statistic) &&
            at.all.weight < 0.9 * fminf(effects_of(from, statistic->table.first, row)[means],
                                        effects_of(from, statistic->table.second, row)[means])) {
            covered += at.all.weight / (double)from->count;
        }
    }
    for (size_t k = 0; k < means; k++) {
        const double spread = sqrt(fmax(squares[k], from->variances[k] / 100));
        statistic->scales[k] = spread > FLT_MIN ? percl_blur_size((float)(1 / spread)) : 0;
    }
    return covered;
}

/* A table that may be chosen. */
typedef struct {
    percl_statistic statistic;
    double signal, covered;
} candidate;

/* Fits all but the table's entries. */
static percl_status fit_rule(table_rows *from, candidate *fitted, percl_error *error) {
    percl_statistic *statistic = &fitted->statistic;
    PERCL_TRY(turn_to(from, statistic, error));
    statistic->share = is_pair(statistic) ? fit_share(from, &statistic->table) : 0;
    fitted->signal = fit_priors(from, statistic);
    fitted->covered = fit_scales(from, statistic);
    return PERCL_OK;
}

static void append_entry(percl_value_table *to, uint32_t key, const float *values) {
    memcpy(to->values + to->count * to->width, values, to->width * sizeof *values);
    to->keys[to->count++] = key;
}

/* Merges the rows' entries with those that the table has. Of two with one key, the one with the
 * higher count stays. */
static percl_status store_entries(table_rows *from, percl_statistic *statistic, percl_arena *memory,
                                  percl_error *error) {
    PERCL_TRY(turn_to(from, statistic, error));
    const percl_value_table old = statistic->table;
    percl_value_table *table = &statistic->table;
    size_t room = old.count, next = 0;
    for (cell at = {0}; next_cell(from, statistic, &at);) {
        room += at.all.rows >= (double)statistic->least_rows;
    }
    PERCL_TRY_ALLOCATE(memory, table->keys, room, error);
    PERCL_TRY_ALLOCATE(memory, table->values, room * table->width, error);
    table->count = 0;
    for (cell at = {0}; next_cell(from, statistic, &at);) {
        float values[PERCL_MOST_MEANS + 1] = {0};
        if (!estimate(from, statistic, &at, from->sorted[at.first], values)) {
            continue;
        }
        scale_estimate(statistic, from->means, values);
        for (; next < old.count && old.keys[next] < at.key; next++) {
            append_entry(table, old.keys[next], old.values + next * old.width);
        }
        const bool known = next < old.count && old.keys[next] == at.key;
        if (!known || values[from->means] > old.values[next * old.width + from->means]) {
            append_entry(table, at.key, values);
            next += known;
        }
    }
    for (; next < old.count; next++) {
        append_entry(table, old.keys[next], old.values + next * old.width);
    }
    return PERCL_OK;
}

/* ---- Choosing the means and the tables ---- */

/* Two classes need only the second one's mean. Of more, the commonest come first. An encoder that
 * has means already keeps their number. */
static percl_status choose_means(percl_encoder *encoder, const percl_data *data, percl_rows rows,
                                 percl_error *error) {
    percl_statistics *statistics = &encoder->statistics;
    const size_t classes = encoder->schema.classes.count;
    const size_t choices = classes ? classes : encoder->schema.targets;
    const size_t useful = classes == 2 ? 1 : percl_min(choices, PERCL_MOST_MEANS);
    statistics->means = statistics->means ? statistics->means : useful;
    PERCL_SCRATCH(scratch);
    double *weights = NULL;
    PERCL_TRY_ALLOCATE(&scratch, weights, choices, error);
    for (size_t i = 0; classes > 2 && i < rows.count; i++) {
        const size_t row = percl_row_at(rows, i);
        if (!isnan(data->targets[row])) {
            weights[(size_t)data->targets[row]] += percl_weight_of(data->weights, row);
        }
    }
    for (size_t k = 0; k < statistics->means; k++) {
        size_t best = classes == 2;
        for (size_t c = 0; c < choices; c++) {
            best = weights[c] > weights[best] ? c : best;
        }
        weights[best] = -1;
        statistics->targets[k] = k < useful ? best : choices;
    }
    return PERCL_OK;
}

static int by_columns(const void *a, const void *b) {
    const percl_value_table *x = &((const candidate *)a)->statistic.table;
    const percl_value_table *y = &((const candidate *)b)->statistic.table;
    return x->first != y->first ? (x->first > y->first) - (x->first < y->first)
                                : (x->second > y->second) - (x->second < y->second);
}

static int strongest_first(const void *a, const void *b) {
    const candidate *x = a, *y = b;
    return x->signal == y->signal ? by_columns(a, b)
                                  : (x->signal < y->signal) - (x->signal > y->signal);
}

/* Adds the pairs' tables. `columns` has every column of categories, the strongest first. Where
 * there are too many pairs to try, those of the stronger columns are tried. */
static percl_status choose_pairs(table_rows *from, const candidate *columns, size_t count,
                                 percl_statistics *to, percl_error *error) {
    const percl_feature *features = from->encoder->features;
    size_t tries = percl_min(percl_max(MOST_TRIED_CELLS / from->count, LEAST_TRIED), MOST_TRIED);
    candidate *pairs = NULL;
    PERCL_TRY_ALLOCATE(&from->memory, pairs, tries, error);
    size_t kept = 0;
    for (size_t j = 1; tries > 0 && j < count; j++) {
        for (size_t i = 0; tries > 0 && i < j; i++) {
            const size_t a = columns[i].statistic.table.first, b = columns[j].statistic.table.first;
            if (features[a].looked_up || features[b].looked_up) {
                pairs[kept].statistic = unfitted(percl_min(a, b), percl_max(a, b), from->means);
                PERCL_TRY(fit_rule(from, &pairs[kept], error));
                kept += pairs[kept].covered >= 0.05;
                tries--;
            }
        }
    }
    qsort(pairs, kept, sizeof *pairs, strongest_first);
    kept = percl_min(kept, MOST_PAIRS);
    qsort(pairs, kept, sizeof *pairs, by_columns);
    for (size_t i = 0; i < kept; i++) {
        to->items[to->count++] = pairs[i].statistic;
    }
    return PERCL_OK;
}

static percl_status choose_tables(table_rows *from, percl_encoder *encoder, percl_error *error) {
    percl_statistics *to = &encoder->statistics;
    candidate *columns = NULL;
    PERCL_TRY_ALLOCATE(&from->memory, columns, encoder->schema.features, error);
    PERCL_TRY_ALLOCATE(&encoder->memory, to->items, encoder->lookups + MOST_PAIRS, error);
    size_t count = 0;
    for (size_t f = 0; f < encoder->schema.features; f++) {
        if (encoder->features[f].is_category) {
            columns[count].statistic = unfitted(f, f, from->means);
            PERCL_TRY(fit_rule(from, &columns[count++], error));
        }
        if (encoder->features[f].looked_up) {
            to->items[to->count++] = columns[count - 1].statistic;
        }
    }
    qsort(columns, count, sizeof *columns, strongest_first);
    return choose_pairs(from, columns, count, to, error);
}

/* Fits the same tables afresh. The single columns come first, so the pairs find their priors. */
static percl_status refit_tables(table_rows *from, percl_statistics *all, percl_error *error) {
    for (size_t i = 0; i < all->count; i++) {
        const percl_value_table *old = &all->items[i].table;
        candidate fresh = {.statistic = unfitted(old->first, old->second, all->means)};
        PERCL_TRY(fit_rule(from, &fresh, error));
        all->items[i] = fresh.statistic;
    }
    return PERCL_OK;
}

percl_status percl_fit_statistics(percl_encoder *encoder, const percl_data *data, percl_rows rows,
                                  percl_table_work work, percl_error *error) {
    encoder->encoding.statistics &= encoder->lookups > 0;
    if (!encoder->encoding.statistics || !data->schema.targets || rows.count == 0) {
        encoder->encoding.statistics = encoder->statistics.count > 0;
        return PERCL_OK;
    }
    const bool extends = work == PERCL_EXTEND_TABLES;
    PERCL_TRY(extends ? PERCL_OK : choose_means(encoder, data, rows, error));
    PERCL_CLEARED_BY(clear_rows) table_rows from = {0};
    const percl_status status = read_rows(&from, encoder, data, rows, error);
    /* Rows with other targets, or without some column, leave the tables as they are. Those get new
     * tables with the new targets, or encoding reports them. */
    if (status != PERCL_OK) {
        return extends && status == PERCL_ERROR_DATA ? PERCL_OK : status;
    }
    measure_rows(&from, 0, 0);
    percl_statistics *all = &encoder->statistics;
    if (!extends) {
        PERCL_TRY(work == PERCL_CHOOSE_TABLES ? choose_tables(&from, encoder, error)
                                              : refit_tables(&from, all, error));
    }
    for (size_t i = 0; i < all->count; i++) {
        PERCL_TRY(store_entries(&from, &all->items[i], &encoder->memory, error));
    }
    percl_encoder_place(encoder);
    return PERCL_OK;
}
