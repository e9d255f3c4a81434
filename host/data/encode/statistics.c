#include "data/encode/statistics.h"

#include "base/random.h"
#include "base/sizes.h"
#include "data/table/numbers.h"

#include <math.h>
#include <string.h>

void percl_measure_columns(const float *values, size_t width, percl_weighted_rows from,
                           percl_moments *moments) {
    for (size_t i = 0; i < from.rows.count; i++) {
        const size_t row = percl_row_at(from.rows, i);
        const double weight = percl_weight_of(from.weights, row);
        for (size_t j = 0; j < width; j++) {
            percl_moments *m = &moments[j];
            const float x = values[row * width + j];
            if (isnan(x)) {
                continue;
            }
            if (m->count++ == 0) {
                m->first = m->least = m->most = x;
            }
            m->weight += weight;
            m->sum += weight * (x - m->first);
            m->squares += weight * (x - m->first) * (x - m->first);
            m->least = x < m->least ? x : m->least;
            m->most = x > m->most ? x : m->most;
        }
    }
}

double percl_mean(const percl_moments *m) {
    return m->weight > 0 ? m->first + m->sum / m->weight : 0;
}

double percl_deviation(const percl_moments *m) {
    const double weight = m->weight > 0 ? m->weight : 1, offset = m->sum / weight;
    return sqrt(fmax(0, m->squares / weight - offset * offset));
}

bool percl_column_sample_start(percl_column_sample *s, percl_weighted_rows from,
                               percl_arena *arena) {
    const size_t count = from.rows.count;
    s->from = from;
    s->rows = percl_arena_allocate(arena, count, sizeof *s->rows);
    s->values = percl_arena_allocate(arena, 2 * count + 2, sizeof *s->values);
    s->ends = from.weights ? percl_arena_allocate(arena, count + 1, sizeof *s->ends) : NULL;
    return s->rows && s->values && (s->ends || !from.weights);
}

void percl_sample_rows(percl_column_sample *s, size_t most) {
    const size_t all = s->from.rows.count, count = s->row_count = percl_min(all, most);
    for (size_t i = 0; i < count; i++) {
        /* A random row from each equal part, since evenly spaced ones could follow a cycle in the
         * data. */
        const uint64_t first = (uint64_t)i * all / count, end = (uint64_t)(i + 1) * all / count;
        s->rows[i] =
            percl_row_at(s->from.rows, first + percl_random_bits(0, (uint32_t)i) % (end - first));
    }
}

/* Fills `ends`. Of several equal values, the first gets the weight of all. */
static void weigh_values(percl_column_sample *s, const float *column, size_t stride) {
    memset(s->ends, 0, s->count * sizeof *s->ends);
    double lightest = INFINITY;
    for (size_t i = 0; i < s->row_count; i++) {
        const float x = column[s->rows[i] * stride], weight = s->from.weights[s->rows[i]];
        size_t first = 0;
        for (size_t left = s->count; left > 1; left -= left / 2) {
            first += s->values[first + left / 2 - 1] < x ? left / 2 : 0;
        }
        if (!isnan(x) && weight > 0) {
            s->ends[first] += weight;
            lightest = fmin(lightest, weight);
        }
    }
    s->places = 0;
    for (size_t i = 0; i < s->count; i++) {
        s->ends[i] = s->places += isinf(lightest) ? 1 : s->ends[i] / lightest;
    }
}

float percl_blur_size(float value) {
    int exponent = 0;
    const float leading = truncf(16 * frexpf(value, &exponent));
    return ldexpf(leading / 16, exponent);
}

static size_t end_of_run(const percl_column_sample *s, size_t first) {
    size_t end = first;
    while (end < s->count && s->values[end] == s->values[first]) {
        end++;
    }
    return end;
}

static void replace_by_mean(float *values, size_t first, size_t end) {
    double sum = 0;
    for (size_t i = first; i < end; i++) {
        sum += values[i];
    }
    for (size_t i = first; i < end; i++) {
        values[i] = (float)(sum / (double)(end - first));
    }
}

/* Makes every value one that several rows share, so that no quantile is a single row's. A value
 * that is that common stays. The others become the mean of a group of neighbours, and those too few
 * for a group take the value next to them. */
static void blur_values(percl_column_sample *s) {
    enum { LEAST_ROWS = 6 };
    float *values = s->values;
    size_t group = 0; /* where the rows start that still have their own values */
    for (size_t run = 0, end = 0; run < s->count; run = end) {
        end = end_of_run(s, run);
        if (end - run >= LEAST_ROWS) {
            for (const float next = values[group ? group - 1 : run]; group < run; group++) {
                values[group] = next;
            }
            group = end;
        } else if (end - group >= LEAST_ROWS) {
            replace_by_mean(values, group, end);
            group = end;
        }
    }
    if (group == 0) {
        replace_by_mean(values, 0, s->count);
        for (size_t i = 0; i < s->count; i++) {
            values[i] = percl_blur_size(values[i]);
        }
    }
    for (; group > 0 && group < s->count; group++) {
        values[group] = values[group - 1];
    }
}

void percl_sample_column(percl_column_sample *s, const float *column, size_t stride,
                         float otherwise) {
    s->count = 0;
    for (size_t i = 0; i < s->row_count; i++) {
        const float x = column[s->rows[i] * stride];
        s->values[s->count] = x;
        s->count += isnan(x) ? 0U : 1U;
    }
    if (s->count == 0) {
        s->values[s->count++] = otherwise;
    }
    percl_sort_floats(s->values, s->values + s->count, s->count);
    s->places = (double)s->count;
    if (s->ends) {
        weigh_values(s, column, stride);
    }
    if (s->from.blurred) {
        blur_values(s);
    }
}

float percl_value_at(const percl_column_sample *s, double place) {
    size_t index = s->ends ? 0 : percl_min((size_t)place, s->count - 1);
    for (size_t left = s->count; s->ends && left > 1; left -= left / 2) {
        index += s->ends[index + left / 2 - 1] <= place ? left / 2 : 0;
    }
    return s->values[index];
}

double percl_quantile(const percl_column_sample *s, double share) {
    const double position = share * (s->places - 1), below = floor(position);
    const double low = percl_value_at(s, below);
    return low + (position - below) * (percl_value_at(s, below + 1) - low);
}

void percl_blur_span(double *first, double *last) {
    const double step = exp2(floor(log2(*last - *first)) - 5);
    if (step > 0) {
        *first = step * floor(*first / step);
        *last = step * ceil(*last / step);
    }
}
