/* What presets learn from looking at the rows: how closely they sample a function of a few numbers
 * and how much fine detail it has, or whether their many columns are pixels. */
#include "base/error.h"
#include "base/random.h"
#include "data/table/numbers.h"
#include "train/setup.h"

#include <math.h>
#include <string.h>

/* A small network follows about this many smooth pieces, but only so many along any one input. */
enum { PIECES = 256, PIECES_ALONG = 16 };
/* Variances are compared only among enough cells, which have this many rows on average. */
enum { LEAST_SIDE = 4, LEAST_CELLS = 16, ROWS_IN_CELL = 4 };

/* An input is *short* if it has too few values to be cut into cells and then halved, as a constant
 * or the number of a video's three frames has. Each of its values gets a cell of its own. */
typedef struct {
    const percl_data *data;
    size_t numbers;
    size_t *rows, count;                   /* those that have targets */
    float *positions;                      /* [numbers, count]: from 0 to 1 */
    size_t short_values[GRID_MOST_INPUTS]; /* 0 for a long input */
    size_t long_inputs;
    size_t slices; /* the combinations of the short inputs' values */
} points;

/* If the sorted values lie on a lattice, this counts its steps from the first to the last. Any
 * other values give a far greater number. */
static double lattice_steps(const float *sorted, size_t count) {
    double least = INFINITY, steps = 0;
    for (size_t i = 1; i < count; i++) {
        least = sorted[i] > sorted[i - 1] ? fmin(least, (double)sorted[i] - sorted[i - 1]) : least;
    }
    for (size_t i = 1; i < count; i++) {
        steps += round(((double)sorted[i] - sorted[i - 1]) / least);
    }
    return steps;
}

/* A missing value counts as the least. */
static void read_positions(const points *all, size_t column, float *positions) {
    double least = INFINITY, most = -INFINITY;
    for (size_t i = 0; i < all->count; i++) {
        least = fmin(least, percl_data_value(all->data, column, all->rows[i]));
        most = fmax(most, percl_data_value(all->data, column, all->rows[i]));
    }
    for (size_t i = 0; i < all->count; i++) {
        const double x = percl_data_value(all->data, column, all->rows[i]);
        positions[i] = (float)fmax((x - least) / (most - least), 0);
    }
}

static size_t cell_of(const points *all, size_t i, size_t side) {
    size_t cell = 0;
    for (size_t d = 0; d < all->numbers; d++) {
        const size_t cells = all->short_values[d] ? all->short_values[d] : side;
        const size_t along = (size_t)(all->positions[d * all->count + i] * (float)cells);
        cell = cell * cells + percl_min(along, cells - 1);
    }
    return cell;
}

/* A target's variance within the cells of a grid that has `side` along each long input. With a
 * side of 0, it is the variance of all the rows. */
static double variance_within(const points *all, size_t target, size_t side) {
    struct {
        double rows, mean;
    } cells[PIECES << GRID_MOST_INPUTS] = {{0}};
    double squares = 0, freedom = 0;
    for (size_t i = 0; i < all->count; i++) {
        const size_t c = side ? cell_of(all, i, side) : 0;
        const double y = all->data->targets[all->rows[i] * all->data->info.targets + target];
        const double deviation = y - cells[c].mean;
        freedom += cells[c].rows > 0;
        cells[c].mean += deviation / ++cells[c].rows;
        squares += deviation * (y - cells[c].mean);
    }
    return squares / freedom;
}

/* Where a function is smooth, halving the cells leaves a quarter of the variance within them. Edges
 * leave a half, and textures more. A smooth wave also leaves more if it is little longer than a
 * cell, so few rows must show more. What is left must also be enough to matter. */
static bool is_detailed(const points *all) {
    const double inputs = (double)all->long_inputs, slices = (double)all->slices;
    const double most = fmin(PIECES / slices, pow(PIECES_ALONG, inputs));
    const double filled = (double)(all->count / ROWS_IN_CELL >> all->long_inputs) / slices;
    const double cells = fmin(most, filled); /* in each slice */
    const size_t side = all->long_inputs ? (size_t)(pow(cells, 1 / inputs) + 1e-6) : 0;
    const size_t targets = all->data->info.targets;
    double coarse = 0, fine = 0;
    for (size_t t = 0; side >= LEAST_SIDE && cells * slices >= LEAST_CELLS && t < targets; t++) {
        const double whole = variance_within(all, t, 0) * (double)targets;
        if (whole > 0) {
            coarse += variance_within(all, t, side) / whole;
            fine += variance_within(all, t, 2 * side) / whole;
        }
    }
    return fine > coarse / (cells < most ? 2 : 3) && fine > 0.002;
}

percl_status percl_survey_rows(const percl_facts *facts, percl_survey *survey, percl_error *error) {
    const percl_data *data = facts->data;
    const size_t numbers = percl_max(facts->numbers + facts->date_parts, 1);
    *survey = (percl_survey){.side = pow((double)facts->rows, 1 / (double)numbers)};
    if (!data || facts->numbers != numbers || numbers > GRID_MOST_INPUTS) {
        return PERCL_OK;
    }
    PERCL_SCRATCH(scratch);
    points all = {.data = data, .slices = 1};
    float *sorted = NULL;
    PERCL_TRY_ALLOCATE(&scratch, all.rows, data->info.rows, error);
    PERCL_TRY_ALLOCATE(&scratch, all.positions, numbers * data->info.rows, error);
    PERCL_TRY_ALLOCATE(&scratch, sorted, 2 * data->info.rows, error);
    for (size_t row = 0; row < data->info.rows; row++) {
        all.rows[all.count] = row;
        all.count += percl_all_finite(data->targets + row * data->info.targets, data->info.targets);
    }
    double longest = 0, corners = 1;
    for (size_t c = 0; c < data->schema.names.count; c++) {
        if (data->schema.columns[c].role == PERCL_ROLE_NUMBER) {
            float *positions = all.positions + all.numbers * all.count;
            read_positions(&all, c, positions);
            memcpy(sorted, positions, all.count * sizeof *sorted);
            percl_sort_floats(sorted, sorted + all.count, all.count);
            const double steps = lattice_steps(sorted, all.count);
            longest = fmax(longest, steps);
            corners *= steps + 1;
            const bool is_short = steps + 1 < 2 * LEAST_SIDE;
            all.short_values[all.numbers++] = is_short ? (size_t)steps + 1 : 0;
            all.slices *= is_short ? (size_t)steps + 1 : 1;
            all.long_inputs += !is_short;
        }
    }
    /* The rows of a lattice need not fill it, as when some pixels are kept back for a test. */
    const bool lattice = corners <= 2.5 * (double)all.count;
    const double in_slice = (double)facts->rows / (double)all.slices;
    survey->side =
        lattice || !all.long_inputs ? longest : pow(in_slice, 1 / (double)all.long_inputs);
    survey->detailed = is_detailed(&all);
    return PERCL_OK;
}

/* A pixel's neighbour is at most this many columns on, since colours may lie between them. */
enum { PIXEL_ROWS = 256, PIXEL_COLUMNS = 256, NEIGHBOURS = 4 };

typedef struct {
    double range;
    double resemblance; /* its highest correlation with one of the next columns */
} column_survey;

static column_survey survey_column(const percl_data *data, size_t column) {
    const size_t rows = percl_min(data->info.rows, PIXEL_ROWS);
    double sums[NEIGHBOURS + 1] = {0}, squares[NEIGHBOURS + 1] = {0};
    double products[NEIGHBOURS + 1] = {0}, least = INFINITY, most = -INFINITY;
    for (size_t i = 0; i < rows; i++) {
        const size_t row = percl_sampled_row(i, rows, data->info.rows);
        const float *x = data->features + row * data->info.features + column;
        least = fmin(least, x[0]);
        most = fmax(most, x[0]);
        for (size_t n = 0; n <= NEIGHBOURS; n++) {
            sums[n] += x[n];
            squares[n] += (double)x[n] * x[n];
            products[n] += (double)x[0] * x[n];
        }
    }
    column_survey found = {.range = most - least};
    for (size_t n = 0; n <= NEIGHBOURS; n++) {
        squares[n] -= sums[n] * sums[n] / (double)rows;
        const double covariance = products[n] - sums[0] * sums[n] / (double)rows;
        /* A column that is constant or has gaps gives NaN, which fmax passes over. */
        found.resemblance =
            n ? fmax(found.resemblance, covariance / sqrt(squares[0] * squares[n])) : 0;
    }
    return found;
}

bool percl_has_pixels(const percl_facts *facts) {
    const percl_data *data = facts->data;
    if (!data || !data->features || facts->numbers < facts->features ||
        facts->features <= NEIGHBOURS) {
        return false;
    }
    const size_t columns = facts->features - NEIGHBOURS,
                 sampled = percl_min(columns, PIXEL_COLUMNS);
    double ranges[PIXEL_COLUMNS];
    size_t varying = 0, resembling = 0, alike = 0;
    for (size_t i = 0; i < sampled; i++) {
        const column_survey found = survey_column(data, percl_sampled_row(i, sampled, columns));
        if (found.range > 0) {
            ranges[varying++] = found.range;
            resembling += found.resemblance > 0.5;
        }
    }
    percl_sort_doubles(ranges, varying);
    for (size_t i = 0; i < varying; i++) {
        alike += fabs(log(ranges[i] / ranges[varying / 2])) < log(1.5);
    }
    return 3 * percl_min(resembling, alike) > 2 * varying;
}
