/* One least-squares fit gives a slope for every number. A slope enters the trend only if it passes
 * a trial: a line through the rows with inner values of that number must predict the outer rows
 * better than holding its last value does. */
#include "train/trend.h"

#include "base/random.h"
#include "data/table/numbers.h"

#include <math.h>
#include <string.h>

/* The fit takes a sample of the rows, which costs at most this many multiply-adds. */
static const double MOST_WORK = 1e9;
enum { MOST_ROWS = 20000, MOST_VALUES = 1 << 23 };
/* The waves that stand for each cycle of a date. Three give every weekday a value of its own. */
enum { HARMONICS = 3 };
static const double LEAST_CYCLES = 1.25;
/* A term is left out if its squares add up to less than this, once the earlier terms have explained
 * what they can of it. Its slope would be mostly noise, which another slope would have to cancel.
 */
static const double LEAST_NEW_SQUARES = 10;
/* The targets are magnified no further than this, so that the model can later learn other ones. */
static const double LEAST_LEFT = 0.003;

/* The share of the outer rows' squared error that going on must remove. Later dates are sure to
 * come, so time has to show less. */
static const double NUMBER_GAIN = 0.5, TIME_GAIN = 0.1;
/* What it removes must also be this many standard errors. */
static const double LEAST_EVIDENCE = 4;
/* In deviations of what the networks learned. */
static const float FAR_MISS = 3;
/* In deviations. This keeps every prediction finite. */
static const float FARTHEST = 1e6F;

/* The terms of the fit are the LINEAR inputs, a constant, and then those that only keep other
 * causes out of the slopes: the OTHERS, and the waves of dates. */
typedef struct {
    percl_encoder *encoder;
    const percl_data *data;
    size_t numbers, terms, targets, rows;
    size_t *list;
    float *x;       /* [terms, rows] */
    float *y;       /* [rows, targets] */
    float *weights; /* [rows] */
    double *factor; /* [terms, terms]: the Cholesky factor of the normal equations */
    /* For one target at a time. */
    double *slopes;    /* [terms] */
    double *residuals; /* [rows] */
    float *sorted;     /* [2, rows], for one number at a time */
} fitting;

/* The period of a date's part, in its own units, if the training rows go through it more than once.
 * Otherwise its waves could not be told from a trend, and this is 0, as for any other feature. */
static double period_of(const percl_feature *feature) {
    static const struct {
        double steps, days;
    } cycles[PERCL_DATE_PARTS] = {[PERCL_DATE_HOUR] = {24, 1},
                                  [PERCL_DATE_WEEKDAY] = {7, 7},
                                  [PERCL_DATE_DAY_OF_YEAR] = {365.25, 365.25}};
    const double days = (feature->latest - feature->earliest) / 86400;
    return feature->is_date && days > LEAST_CYCLES * cycles[feature->part].days
               ? cycles[feature->part].steps
               : 0;
}

/* Such a part starts again, so it has no slope. */
static bool is_cyclic(const percl_feature *feature) {
    return feature->is_date && feature->part != PERCL_DATE_TIME;
}

static size_t count_terms(const percl_encoder *encoder) {
    size_t terms =
        encoder->sections[PERCL_SECTION_LINEAR] + 1 + encoder->sections[PERCL_SECTION_OTHERS];
    for (size_t f = 0; f < percl_feature_count(encoder); f++) {
        terms += period_of(&encoder->features[f]) > 0 ? 2 * HARMONICS : 0;
    }
    return terms;
}

/* Writes one row's terms, `stride` apart. */
static void write_terms(const percl_encoder *encoder, const float *inputs, float *terms,
                        size_t stride) {
    float *term = terms;
    const size_t numbers = encoder->sections[PERCL_SECTION_LINEAR];
    const size_t others = encoder->sections[PERCL_SECTION_OTHERS];
    const float *linear = inputs + encoder->inputs - numbers;
    for (size_t i = 0; i < numbers + 1 + others; i++, term += stride) {
        *term = i < numbers ? linear[i] : i == numbers ? 1 : (linear - others)[i - numbers - 1];
    }
    for (size_t f = 0; f < percl_feature_count(encoder); f++) {
        const percl_linear_input *input = &encoder->features[f].linear;
        const double period = period_of(&encoder->features[f]);
        if (input->place && is_cyclic(&encoder->features[f])) {
            terms[(input->place - (encoder->inputs - numbers)) * stride] = 0;
        }
        for (size_t k = 1; period > 0 && k <= HARMONICS; k++, term += 2 * stride) {
            const double value = input->scale > 0 ? inputs[input->place] / input->scale : 0;
            const double angle = 2 * acos(-1) * (double)k * value / period;
            term[0] = (float)cos(angle);
            term[stride] = (float)sin(angle);
        }
    }
}

static percl_status load_sample(percl_arena *arena, fitting *f, percl_rows rows,
                                percl_error *error) {
    const percl_encoder *encoder = f->encoder;
    const size_t chunk = percl_min(percl_divide_up(1 << 20, encoder->inputs), f->rows);
    float *inputs = NULL;
    PERCL_TRY_ALLOCATE(arena, inputs, chunk * encoder->inputs, error);
    PERCL_TRY_ALLOCATE(arena, f->list, f->rows, error);
    PERCL_TRY_ALLOCATE(arena, f->x, f->terms * f->rows, error);
    PERCL_TRY_ALLOCATE(arena, f->y, f->rows * f->targets, error);
    PERCL_TRY_ALLOCATE(arena, f->weights, f->rows, error);
    double total = 0;
    for (size_t i = 0; i < f->rows; i++) {
        f->list[i] = percl_row_at(rows, percl_sampled_row(i, f->rows, rows.count));
        total += f->weights[i] = f->data->weights ? f->data->weights[f->list[i]] : 1;
    }
    for (size_t i = 0; i < f->rows; i++) {
        f->weights[i] = (float)(f->weights[i] * (double)f->rows / total);
        if (i % chunk == 0) {
            const percl_rows some = {f->list, i, percl_min(chunk, f->rows - i)};
            PERCL_TRY(percl_encode_features(encoder, f->data, some, inputs, error));
        }
        write_terms(encoder, inputs + i % chunk * encoder->inputs, f->x + i, f->rows);
    }
    return percl_encode_targets(encoder, f->data, (percl_rows){f->list, 0, f->rows}, f->y, NULL,
                                error);
}

/* Four sums let the processor work on several rows at once. */
static double dot(const float *a, const double *b, size_t count) {
    double sums[4] = {0};
    for (size_t i = 0; i + 4 <= count; i += 4) {
        for (size_t lane = 0; lane < 4; lane++) {
            sums[lane] += a[i + lane] * b[i + lane];
        }
    }
    for (size_t i = count - count % 4; i < count; i++) {
        sums[0] += a[i] * b[i];
    }
    return sums[0] + sums[1] + sums[2] + sums[3];
}

/* A term that nearly repeats earlier ones, as the last one-hot input does the constant, gets an
 * infinite diagonal. That gives it the slope 0, and no part in the other slopes. */
static void factorise(const fitting *f) {
    for (size_t a = 0; a < f->terms; a++) {
        double *row = f->factor + a * f->terms;
        for (size_t i = 0; i < f->rows; i++) {
            f->residuals[i] = (double)f->weights[i] * f->x[a * f->rows + i];
        }
        for (size_t b = 0; b <= a; b++) {
            const double *earlier = f->factor + b * f->terms;
            double sum = dot(f->x + b * f->rows, f->residuals, f->rows);
            for (size_t k = 0; k < b; k++) {
                sum -= row[k] * earlier[k];
            }
            row[b] = b < a ? sum / earlier[b] : sum > LEAST_NEW_SQUARES ? sqrt(sum) : INFINITY;
        }
    }
}

/* Sets the slopes and the residuals. */
static void solve(const fitting *f, size_t target) {
    const size_t terms = f->terms;
    for (size_t i = 0; i < f->rows; i++) {
        f->residuals[i] = (double)f->weights[i] * f->y[i * f->targets + target];
    }
    for (size_t a = 0; a < terms; a++) {
        double sum = dot(f->x + a * f->rows, f->residuals, f->rows);
        for (size_t k = 0; k < a; k++) {
            sum -= f->factor[a * terms + k] * f->slopes[k];
        }
        f->slopes[a] = sum / f->factor[a * terms + a];
    }
    for (size_t a = terms; a-- > 0;) {
        for (size_t k = a + 1; k < terms; k++) {
            f->slopes[a] -= f->factor[k * terms + a] * f->slopes[k];
        }
        f->slopes[a] /= f->factor[a * terms + a];
    }
    for (size_t i = 0; i < f->rows; i++) {
        f->residuals[i] = f->y[i * f->targets + target];
    }
    for (size_t a = 0; a < terms; a++) {
        for (size_t i = 0; i < f->rows; i++) {
            f->residuals[i] -= f->slopes[a] * f->x[a * f->rows + i];
        }
    }
}

/* Whether a number is a date's time, or rises with the column that --time names. */
static bool is_time(const fitting *f, const percl_feature *feature, const float *x) {
    const double *times = f->data->keys.times;
    bool follows = times && !feature->is_date;
    for (size_t i = 1; follows && i < f->rows; i++) {
        const double step = times[f->list[i]] - times[f->list[i - 1]];
        follows = (step > 0) == (x[i] > x[i - 1]) && (step < 0) == (x[i] < x[i - 1]);
    }
    return follows || (feature->is_date && feature->part == PERCL_DATE_TIME);
}

/* The inner values of a number, and the line through their rows. */
typedef struct {
    double low, high;
    double slope, constant;
} line;

/* The line is fitted to what all the other terms leave of the target. */
static line fit_inner_line(const fitting *f, size_t number, double low, double high) {
    const float *x = f->x + number * f->rows;
    double weight = 0, sum_x = 0, sum_y = 0, squares = 0, products = 0;
    for (size_t i = 0; i < f->rows; i++) {
        const double w = low <= x[i] && x[i] <= high ? f->weights[i] : 0;
        const double y = f->residuals[i] + f->slopes[number] * x[i];
        weight += w;
        sum_x += w * x[i];
        sum_y += w * y;
        squares += w * x[i] * x[i];
        products += w * x[i] * y;
    }
    const double spread = squares - sum_x * sum_x / weight;
    const double slope = spread > 1e-9 * weight ? (products - sum_x * sum_y / weight) / spread : 0;
    return (line){low, high, slope, (sum_y - slope * sum_x) / weight};
}

/* The squared errors of the rows beyond one end of a line. */
typedef struct {
    double weight;
    double held, continued; /* if it keeps its last value, and if it goes on */
} outer_errors;

static outer_errors measure_end(const fitting *f, size_t number, line inner, bool above) {
    const float *x = f->x + number * f->rows;
    const double end = above ? inner.high : inner.low;
    outer_errors errors = {0};
    for (size_t i = 0; i < f->rows; i++) {
        if (above ? x[i] > end : x[i] < end) {
            const double y = f->residuals[i] + f->slopes[number] * x[i];
            const double miss = y - inner.constant - inner.slope * end;
            const double further = miss - inner.slope * (x[i] - end);
            errors.weight += f->weights[i];
            errors.held += f->weights[i] * miss * miss;
            errors.continued += f->weights[i] * further * further;
        }
    }
    return errors;
}

/* Time holds out its latest quarter. Any other number holds out a fifth at each end, and going on
 * must not do harm at either. */
static bool goes_on(const fitting *f, const percl_feature *feature, size_t number) {
    const float *x = f->x + number * f->rows;
    const bool time = is_time(f, feature, x);
    memcpy(f->sorted, x, f->rows * sizeof *x);
    percl_sort_floats(f->sorted, f->sorted + f->rows, f->rows);
    const line inner = time ? fit_inner_line(f, number, -INFINITY, f->sorted[f->rows * 3 / 4])
                            : fit_inner_line(f, number, f->sorted[f->rows / 5],
                                             f->sorted[f->rows - 1 - f->rows / 5]);
    const outer_errors low = measure_end(f, number, inner, false);
    const outer_errors high = measure_end(f, number, inner, true);
    const double left = low.continued + high.continued, held = low.held + high.held;
    const double noise = left / (low.weight + high.weight);
    return held - left > (time ? TIME_GAIN : NUMBER_GAIN) * held &&
           held - left > LEAST_EVIDENCE * LEAST_EVIDENCE * noise &&
           low.continued <= 1.1 * low.held && high.continued <= 1.1 * high.held;
}

/* Sets the constant so that the trend leaves a mean of 0. Returns the deviation of what it leaves,
 * as a share of the target's. */
static double centre(const fitting *f, size_t target, float *trend) {
    double sums[2] = {0}, squares[2] = {0};
    for (size_t i = 0; i < f->rows; i++) {
        double values[2] = {f->y[i * f->targets + target], f->y[i * f->targets + target]};
        for (size_t n = 0; n < f->numbers; n++) {
            values[1] -= (double)trend[n] * f->x[n * f->rows + i];
        }
        for (size_t v = 0; v < 2; v++) {
            sums[v] += f->weights[i] * values[v];
            squares[v] += f->weights[i] * values[v] * values[v];
        }
    }
    const double rows = (double)f->rows;
    trend[f->numbers] = (float)(sums[1] / rows);
    return sqrt(fmax(squares[1] - sums[1] * sums[1] / rows, 0) /
                (squares[0] - sums[0] * sums[0] / rows));
}

/* Returns whether the target has a trend. If not, it leaves that as zeros. */
static bool fit_target(const fitting *f, size_t target, float *trend) {
    percl_encoder *encoder = f->encoder;
    const size_t first = encoder->inputs - f->numbers;
    solve(f, target);
    bool any = false;
    for (size_t i = 0; i < percl_feature_count(encoder); i++) {
        const percl_feature *feature = &encoder->features[i];
        const size_t number = feature->linear.place - first;
        if (feature->linear.place && f->slopes[number] != 0 && goes_on(f, feature, number)) {
            trend[number] = (float)f->slopes[number];
            any = true;
        }
    }
    /* A slope whose effect other numbers cancel would leave the networks more to do, not less. */
    const double left = any ? centre(f, target, trend) : 1;
    if (!(left < 1)) {
        memset(trend, 0, (f->numbers + 1) * sizeof *trend);
        return false;
    }
    const float factor = (float)fmax(left, LEAST_LEFT);
    encoder->targets[target].spread *= factor;
    for (size_t n = 0; n <= f->numbers; n++) {
        trend[n] /= factor;
    }
    for (size_t i = 0; i < percl_feature_count(encoder); i++) {
        percl_linear_input *input = &encoder->features[i].linear;
        if (input->place && trend[input->place - first] != 0) {
            input->least = fminf(input->least, -FARTHEST);
            input->most = fmaxf(input->most, FARTHEST);
        }
    }
    return true;
}

percl_status percl_fit_trend(percl_arena *arena, const percl_data *data, percl_rows rows,
                             percl_encoder *encoder, float **trend, percl_error *error) {
    fitting f = {encoder, data, encoder->sections[PERCL_SECTION_LINEAR], count_terms(encoder),
                 .targets = encoder->schema.targets};
    const double terms = (double)f.terms, each = terms * (terms / 2 + 8 * (double)f.targets);
    f.rows =
        percl_min(rows.count, (size_t)fmin(fmin(MOST_WORK / each, MOST_VALUES / terms), MOST_ROWS));
    *trend = NULL;
    /* With fewer rows the fit would take in much of the noise, and the trial would be too easy. */
    if (f.numbers == 0 || !encoder->encoding.scale_targets || f.rows < 3 * f.terms + 20) {
        return PERCL_OK;
    }
    PERCL_SCRATCH(scratch);
    float *fitted = NULL;
    PERCL_TRY(load_sample(&scratch, &f, rows, error));
    PERCL_TRY_ALLOCATE(&scratch, f.factor, f.terms * f.terms, error);
    PERCL_TRY_ALLOCATE(&scratch, f.slopes, f.terms, error);
    PERCL_TRY_ALLOCATE(&scratch, f.residuals, f.rows, error);
    PERCL_TRY_ALLOCATE(&scratch, f.sorted, 2 * f.rows, error);
    PERCL_TRY_ALLOCATE(arena, fitted, f.targets * (f.numbers + 1), error);
    factorise(&f);
    for (size_t t = 0; t < f.targets; t++) {
        *trend = fit_target(&f, t, fitted + t * (f.numbers + 1)) ? fitted : *trend;
    }
    return PERCL_OK;
}

percl_status percl_recentre_trend(percl_arena *arena, const percl_data *data, percl_rows rows,
                                  percl_encoder *encoder, float **trend, percl_error *error) {
    fitting f = {encoder, data, encoder->sections[PERCL_SECTION_LINEAR], count_terms(encoder),
                 .targets = encoder->schema.targets};
    f.rows = percl_min(rows.count, percl_min(percl_divide_up(MOST_VALUES, f.terms), MOST_ROWS));
    const size_t each = f.numbers + 1;
    PERCL_SCRATCH(scratch);
    float *moved = NULL;
    PERCL_TRY(load_sample(&scratch, &f, rows, error));
    PERCL_TRY_ALLOCATE(arena, moved, f.targets * each, error);
    memcpy(moved, *trend, f.targets * each * sizeof *moved);
    for (size_t t = 0; t < f.targets; t++) {
        float *constant = moved + t * each + f.numbers;
        const float before = *constant;
        centre(&f, t, moved + t * each);
        *constant = fabsf(*constant - before) > FAR_MISS ? *constant : before;
    }
    *trend = moved;
    return PERCL_OK;
}

void percl_subtract_trend(const percl_encoder *encoder, const float *trend, const float *inputs,
                          size_t count, float *targets) {
    const size_t numbers = encoder->sections[PERCL_SECTION_LINEAR];
    for (size_t row = 0; row < count; row++) {
        const float *x = inputs + (row + 1) * encoder->inputs - numbers;
        for (size_t t = 0; t < encoder->schema.targets; t++, targets++) {
            const float *own = trend + t * (numbers + 1);
            double sum = own[numbers];
            for (size_t n = 0; n < numbers; n++) {
                sum += (double)own[n] * x[n];
            }
            *targets = (float)(*targets - sum);
        }
    }
}

percl_member_design percl_trend_design(const percl_encoder *encoder,
                                       const percl_architecture *network) {
    const percl_architecture linear = {.layers = 1,
                                       .width = {(uint32_t)encoder->sections[PERCL_SECTION_LINEAR],
                                                 network->width[network->layers]},
                                       .activation = network->activation,
                                       .output = network->output,
                                       .loss = network->loss,
                                       .quantiles = network->quantiles};
    const percl_view others = PERCL_WITHOUT(NUMBERS) | PERCL_WITHOUT(LOOKUPS) |
                              PERCL_WITHOUT(STATISTICS) | PERCL_WITHOUT(OTHERS);
    return (percl_member_design){linear, others, .weight = 1, .trend = true};
}

void percl_write_trend(const percl_encoder *encoder, const float *trend, percl_member *member) {
    const percl_operation *dense = member->network->operations;
    const size_t numbers = dense->inputs;
    for (size_t j = 0; j < dense->outputs; j++) {
        /* Quantiles have one target between them. */
        const float *own = trend + j % encoder->schema.targets * (numbers + 1);
        memcpy(member->parameters + dense->tensors[DENSE_WEIGHT].offset + j * numbers, own,
               numbers * sizeof *own);
        member->parameters[dense->tensors[DENSE_BIAS].offset + j] = own[numbers];
    }
}

percl_status percl_trend_of_model(percl_arena *arena, const percl_model *model, float **trend,
                                  percl_error *error) {
    *trend = NULL;
    if (!model->info.trend) {
        return PERCL_OK;
    }
    const percl_member *member = &model->members[model->member_count - 1];
    const percl_operation *dense = member->network->operations;
    const size_t numbers = model->encoder->sections[PERCL_SECTION_LINEAR];
    if (dense->inputs != numbers || !percl_view_has(member->view, PERCL_SECTION_LINEAR)) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "the trend of the model to start from takes other inputs than the plain "
                          "numbers, so it cannot be trained further");
    }
    PERCL_TRY_ALLOCATE(arena, *trend, model->info.targets * (numbers + 1), error);
    for (size_t t = 0; t < model->info.targets; t++) {
        float *own = *trend + t * (numbers + 1);
        memcpy(own, member->parameters + dense->tensors[DENSE_WEIGHT].offset + t * numbers,
               numbers * sizeof *own);
        own[numbers] = member->parameters[dense->tensors[DENSE_BIAS].offset + t];
    }
    return PERCL_OK;
}
