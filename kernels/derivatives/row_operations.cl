/* The operations that are not products, on dual numbers. Each lane of a vector holds one row. An
 * operation has up to three functions:
 *
 *   forward   writes z, for WIDTH rows
 *   backward  adds to the gradient of the inputs, for WIDTH rows
 *   gradient  sums that of one part of the parameters over all the rows
 *
 * The rows are padded to whole vectors with rows whose gradient is 0. */
#ifndef DERIVATIVES_ROW_OPERATIONS_CL
#define DERIVATIVES_ROW_OPERATIONS_CL

#include "derivatives/dual.cl"
#include "shared/embedding.cl"
#include "shared/grid.cl"

/* An embedding's last outputs are a copy of its inputs from `first` on. */

INLINE void copy_forward(const Stage *s, uint row, uint first) {
    for (uint i = first; i < s->op->inputs; i++) {
        write_dual(s, s->z, row, s->op->trained + i - first, read_dual(s, s->x, row, i));
    }
}

INLINE void copy_backward(const Stage *s, uint row, uint first) {
    for (uint i = first; i < s->op->inputs; i++) {
        add_dual(s, s->by_x, row, i, read_dual(s, s->by_y, row, s->op->trained + i - first));
    }
}

/* ---- Add ---- */

INLINE void add_forward(const Stage *s, uint row) {
    for (uint j = 0; j < s->op->outputs; j++) {
        const Dual x2 = j < s->op->second.width ? read_dual(s, s->x2, row, j) : constant_dual(0);
        write_dual(s, s->z, row, j, plus(read_dual(s, s->x, row, j), x2));
    }
}

INLINE void add_backward(const Stage *s, uint row) {
    for (uint j = 0; j < s->op->outputs; j++) {
        const Dual by_z = read_dual(s, s->by_y, row, j);
        add_dual(s, s->by_x, row, j, by_z);
        if (j < s->op->second.width) {
            add_dual(s, s->by_x2, row, j, by_z);
        }
    }
}

/* ---- Layer normalisation: z = weight n + bias, where n = (x - mean) scale ---- */

typedef struct {
    Dual mean, scale;
} Statistics;

INLINE Statistics statistics_of(const Stage *s, uint row) {
    const vec share = 1.0f / (float)s->op->outputs;
    Statistics found;
    Dual sum = constant_dual(0), squares = constant_dual(0);
    for (uint j = 0; j < s->op->outputs; j++) {
        sum = plus(sum, read_dual(s, s->x, row, j));
    }
    found.mean = times_constant(sum, share);
    for (uint j = 0; j < s->op->outputs; j++) {
        const Dual centred = minus(read_dual(s, s->x, row, j), found.mean);
        squares = plus(squares, times(centred, centred));
    }
    const Dual variance = times_constant(squares, share);
    const vec scale = 1.0f / sqrt(variance.value + NORM_EPSILON);
    found.scale = function_of(variance, scale, -0.5f * scale * scale * scale);
    return found;
}

INLINE Dual normalised(const Stage *s, const Statistics *of, uint row, uint j) {
    return times(minus(read_dual(s, s->x, row, j), of->mean), of->scale);
}

INLINE Dual norm_parameter(const Stage *s, uint tensor, uint j) {
    return parameter(s, s->op->tensors[tensor].first + j);
}

INLINE void layer_norm_forward(const Stage *s, uint row) {
    const Statistics of = statistics_of(s, row);
    for (uint j = 0; j < s->op->outputs; j++) {
        const Dual scaled = times(norm_parameter(s, NORM_WEIGHT, j), normalised(s, &of, row, j));
        write_dual(s, s->z, row, j, plus(scaled, norm_parameter(s, NORM_BIAS, j)));
    }
}

/* With g the gradient of n, that of x is (g - mean(g) - n mean(g n)) scale. Nothing needs z any
 * more, so this leaves n there for the parameters' gradient. */
INLINE void layer_norm_backward(const Stage *s, uint row) {
    const Statistics of = statistics_of(s, row);
    Dual sum_g = constant_dual(0), sum_gn = constant_dual(0);
    for (uint j = 0; j < s->op->outputs; j++) {
        const Dual g = times(norm_parameter(s, NORM_WEIGHT, j), read_dual(s, s->by_y, row, j));
        const Dual n = normalised(s, &of, row, j);
        write_dual(s, s->z, row, j, n);
        sum_g = plus(sum_g, g);
        sum_gn = plus(sum_gn, times(g, n));
    }
    for (uint j = 0; j < s->op->outputs; j++) {
        const Dual g = times(norm_parameter(s, NORM_WEIGHT, j), read_dual(s, s->by_y, row, j));
        const Dual sums = plus(sum_g, times(read_dual(s, s->z, row, j), sum_gn));
        const Dual means = times_constant(sums, (vec)(1.0f / (float)s->op->outputs));
        add_dual(s, s->by_x, row, j, times(minus(g, means), of.scale));
    }
}

/* A part is one column's weight and bias. */
INLINE void layer_norm_gradient(const Stage *s, uint j) {
    Dual by_weight = constant_dual(0), by_bias = constant_dual(0);
    for (uint row = 0; row < s->k.pass.rows; row += WIDTH) {
        const Dual by_z = read_dual(s, s->by_y, row, j);
        by_weight = plus(by_weight, times(by_z, read_dual(s, s->z, row, j)));
        by_bias = plus(by_bias, by_z);
    }
    store_gradient(s, s->op->tensors[NORM_WEIGHT].first + j, by_weight);
    store_gradient(s, s->op->tensors[NORM_BIAS].first + j, by_bias);
}

/* ---- The periodic embedding; see shared/embedding.cl. A stepper's has no look-ups. ---- */

/* Where one of a term's parameters lies. `k` is TERM_FREQUENCY, TERM_PHASE, or a weight's. */
INLINE uint term_at(const Stage *s, uint number, uint term, uint k) {
    return k < TERM_WEIGHTS ? number_at(s->op, k, number) + term
                            : number_at(s->op, PERIODIC_WEIGHT, number) +
                                  (k - TERM_WEIGHTS) * EMBEDDING_TERMS + term;
}

/* A term's cosine, and that cosine's slope by its angle. */
typedef struct {
    Dual cosine, slope;
} Wave;

INLINE Wave wave_of(const Stage *s, uint number, uint term, Dual u) {
    const Dual frequency = parameter(s, term_at(s, number, term, TERM_FREQUENCY));
    const Dual phase = parameter(s, term_at(s, number, term, TERM_PHASE));
    const Dual angle = plus(times_constant(times(frequency, u), (vec)(2 * M_PI_F)), phase);
    const vec r = turns_of(frequency.value, phase.value, u.value);
    const vec cosine = cos_of_turns(r), sine = sin_of_turns(r);
    Wave wave;
    wave.cosine = function_of(angle, cosine, -sine);
    wave.slope = function_of(angle, -sine, -cosine);
    return wave;
}

INLINE void embedding_forward(const Stage *s, uint row) {
    for (uint number = 0; number < s->op->numbers; number++) {
        const Dual u = read_dual(s, s->x, row, number);
        Dual values[EMBEDDING_VALUES];
#pragma unroll
        for (uint m = 0; m < EMBEDDING_VALUES; m++) {
            values[m] = parameter(s, number_at(s->op, PERIODIC_BIAS, number) + m);
        }
#pragma unroll 1
        for (uint term = 0; term < EMBEDDING_TERMS; term++) {
            const Wave wave = wave_of(s, number, term, u);
#pragma unroll
            for (uint m = 0; m < EMBEDDING_VALUES; m++) {
                const Dual weight = parameter(s, term_at(s, number, term, TERM_WEIGHTS + m));
                values[m] = plus(values[m], times(weight, wave.cosine));
            }
        }
#pragma unroll
        for (uint m = 0; m < EMBEDDING_VALUES; m++) {
            write_dual(s, s->z, row, number * EMBEDDING_VALUES + m, values[m]);
        }
    }
    copy_forward(s, row, 0);
}

INLINE void read_by_values(const Stage *s, uint row, uint number, Dual *by_values) {
#pragma unroll
    for (uint m = 0; m < EMBEDDING_VALUES; m++) {
        by_values[m] = read_dual(s, s->by_y, row, number * EMBEDDING_VALUES + m);
    }
}

INLINE Dual by_angle_of(const Stage *s, uint number, uint term, Wave wave, const Dual *by_values) {
    Dual by_wave = constant_dual(0);
#pragma unroll
    for (uint m = 0; m < EMBEDDING_VALUES; m++) {
        by_wave = plus(
            by_wave, times(by_values[m], parameter(s, term_at(s, number, term, TERM_WEIGHTS + m))));
    }
    return times(by_wave, wave.slope);
}

INLINE void embedding_backward(const Stage *s, uint row) {
    for (uint number = 0; number < s->op->numbers; number++) {
        const Dual u = read_dual(s, s->x, row, number);
        Dual by_values[EMBEDDING_VALUES], sum = constant_dual(0);
        read_by_values(s, row, number, by_values);
#pragma unroll 1
        for (uint term = 0; term < EMBEDDING_TERMS; term++) {
            const Dual by_angle =
                by_angle_of(s, number, term, wave_of(s, number, term, u), by_values);
            sum =
                plus(sum, times(by_angle, parameter(s, term_at(s, number, term, TERM_FREQUENCY))));
        }
        add_dual(s, s->by_x, row, number, times_constant(sum, (vec)(2 * M_PI_F)));
    }
    copy_backward(s, row, 0);
}

/* A part is one term of one number. The first terms also sum one bias each. */
INLINE void embedding_gradient(const Stage *s, uint part) {
    const uint number = part / EMBEDDING_TERMS, term = part % EMBEDDING_TERMS;
    Dual sums[TERM_FLOATS], by_bias = constant_dual(0);
#pragma unroll
    for (uint k = 0; k < TERM_FLOATS; k++) {
        sums[k] = constant_dual(0);
    }
    for (uint row = 0; row < s->k.pass.rows; row += WIDTH) {
        const Dual u = read_dual(s, s->x, row, number);
        const Wave wave = wave_of(s, number, term, u);
        Dual by_values[EMBEDDING_VALUES];
        read_by_values(s, row, number, by_values);
        const Dual by_angle = by_angle_of(s, number, term, wave, by_values);
        sums[TERM_PHASE] = plus(sums[TERM_PHASE], by_angle);
        sums[TERM_FREQUENCY] =
            plus(sums[TERM_FREQUENCY], times_constant(times(by_angle, u), (vec)(2 * M_PI_F)));
#pragma unroll
        for (uint m = 0; m < EMBEDDING_VALUES; m++) {
            sums[TERM_WEIGHTS + m] = plus(sums[TERM_WEIGHTS + m], times(by_values[m], wave.cosine));
            by_bias = plus(by_bias, times_constant(by_values[m], (vec)(term == m ? 1.0f : 0.0f)));
        }
    }
#pragma unroll
    for (uint k = 0; k < TERM_FLOATS; k++) {
        store_gradient(s, term_at(s, number, term, k), sums[k]);
    }
    if (term < EMBEDDING_VALUES) {
        store_gradient(s, number_at(s->op, PERIODIC_BIAS, number) + term, by_bias);
    }
}

/* ---- The hash grid; see shared/grid.cl ---- */

/* The points of WIDTH rows. Outside the unit cube a point does not move with its input. */
typedef struct {
    vec at[GRID_MOST_INPUTS], tangent[GRID_MOST_INPUTS], moves[GRID_MOST_INPUTS];
} Points;

INLINE Points points_of(const Stage *s, uint row) {
    Points points;
#pragma unroll
    for (uint d = 0; d < GRID_MOST_INPUTS; d++) {
        const Dual x = d < s->op->numbers ? read_dual(s, s->x, row, d) : constant_dual(0);
        points.at[d] = x.value;
        points.moves[d] = x.value >= 0.0f && x.value <= 1.0f ? (vec)1.0f : (vec)0.0f;
        points.tangent[d] = x.tangent * points.moves[d];
    }
    return points;
}

/* A corner's weight, or with `by` below the number of inputs, the weight's slope by that input. */
INLINE Dual dual_weight(const Stage *s, const GridLevel *level, const Points *points,
                        const GridCell *cell, uint corner, uint by) {
    Dual weight = constant_dual(1);
#pragma unroll
    for (uint d = 0; d < GRID_MOST_INPUTS; d++) {
        const float slope = corner >> d & 1 ? (float)level->cells : -(float)level->cells;
        if (d == by) {
            weight = times_constant(weight, slope * points->moves[d]);
        } else if (d < s->op->numbers) {
            weight =
                times(weight, dual(corner_factor(cell, corner, d), slope * points->tangent[d]));
        }
    }
    return weight;
}

INLINE void read_corner(const Stage *s, const GridLevel *level, const GridCell *cell, uint corner,
                        Dual *values) {
    Indices entries;
    entries.vector = level->first + corner_entry(level, s->op->numbers, cell, corner);
#pragma unroll
    for (uint k = 0; k < GRID_VALUES; k++) {
        Floats own, directions;
#pragma unroll
        for (uint i = 0; i < WIDTH; i++) {
            const uint at = s->op->tensors[0].first + GRID_VALUES * entries.lane[i] + k;
            own.lane[i] = s->weights[at];
            directions.lane[i] = s->k.has_directions ? s->directions[at] : 0;
        }
        values[k] = dual(own.vector, directions.vector);
    }
}

INLINE void grid_forward(const Stage *s, uint row) {
    const Points points = points_of(s, row);
    for (uint nth = 0; nth < s->op->levels; nth++) {
        const GridLevel level = levels_of(s->op)[nth].grid;
        const GridCell cell = cell_of(&level, s->op->numbers, points.at);
        Dual first = constant_dual(0), second = constant_dual(0);
        for (uint corner = 0; corner < 1U << s->op->numbers; corner++) {
            const Dual weight = dual_weight(s, &level, &points, &cell, corner, GRID_MOST_INPUTS);
            Dual values[GRID_VALUES];
            read_corner(s, &level, &cell, corner, values);
            first = plus(first, times(weight, values[0]));
            second = plus(second, times(weight, values[1]));
        }
        write_dual(s, s->z, row, GRID_VALUES * nth, first);
        write_dual(s, s->z, row, GRID_VALUES * nth + 1, second);
    }
    copy_forward(s, row, s->op->numbers);
}

INLINE void grid_backward(const Stage *s, uint row) {
    const Points points = points_of(s, row);
    Dual sums[GRID_MOST_INPUTS];
#pragma unroll
    for (uint d = 0; d < GRID_MOST_INPUTS; d++) {
        sums[d] = constant_dual(0);
    }
    for (uint nth = 0; nth < s->op->levels; nth++) {
        const GridLevel level = levels_of(s->op)[nth].grid;
        const GridCell cell = cell_of(&level, s->op->numbers, points.at);
        const Dual by_first = read_dual(s, s->by_y, row, GRID_VALUES * nth);
        const Dual by_second = read_dual(s, s->by_y, row, GRID_VALUES * nth + 1);
        for (uint corner = 0; corner < 1U << s->op->numbers; corner++) {
            Dual values[GRID_VALUES];
            read_corner(s, &level, &cell, corner, values);
            const Dual by_weight = plus(times(by_first, values[0]), times(by_second, values[1]));
#pragma unroll
            for (uint d = 0; d < GRID_MOST_INPUTS; d++) {
                if (d < s->op->numbers) {
                    sums[d] =
                        plus(sums[d],
                             times(by_weight, dual_weight(s, &level, &points, &cell, corner, d)));
                }
            }
        }
    }
#pragma unroll
    for (uint d = 0; d < GRID_MOST_INPUTS; d++) {
        if (d < s->op->numbers) {
            add_dual(s, s->by_x, row, d, sums[d]);
        }
    }
    copy_backward(s, row, s->op->numbers);
}

/* Adds the part of WIDTH rows to the gradient of an owner's entries in the level `nth`. */
INLINE void add_dual_rows(const Stage *s, const GridOwner *owner, uint nth, uint row) {
    const GridLevel *level = &owner->level.grid;
    const Points points = points_of(s, row);
    const GridCell cell = cell_of(level, s->op->numbers, points.at);
    const Dual by_first = read_dual(s, s->by_y, row, GRID_VALUES * nth);
    const Dual by_second = read_dual(s, s->by_y, row, GRID_VALUES * nth + 1);
    for (uint corner = 0; corner < 1U << s->op->numbers; corner++) {
        const Dual weight = dual_weight(s, level, &points, &cell, corner, GRID_MOST_INPUTS);
        Indices entries;
        Floats first, second;
        entries.vector = corner_entry(level, s->op->numbers, &cell, corner);
        first.vector = wanted_part(s, times(weight, by_first));
        second.vector = wanted_part(s, times(weight, by_second));
        for (uint i = 0; i < WIDTH; i++) {
            add_to_entry(owner, entries.lane[i], JOINED((float2)(first.lane[i], second.lane[i])));
        }
    }
}

/* ---- The table of operations ---- */

INLINE void operation_forward(const Stage *s, uint row) {
    switch (s->op->kind) {
    case PERCL_EMBEDDING:
        embedding_forward(s, row);
        break;
    case PERCL_GRID:
        grid_forward(s, row);
        break;
    case PERCL_ADD:
        add_forward(s, row);
        break;
    case PERCL_LAYER_NORM:
        layer_norm_forward(s, row);
        break;
    }
}

INLINE void operation_backward(const Stage *s, uint row) {
    switch (s->op->kind) {
    case PERCL_EMBEDDING:
        embedding_backward(s, row);
        break;
    case PERCL_GRID:
        grid_backward(s, row);
        break;
    case PERCL_ADD:
        add_backward(s, row);
        break;
    case PERCL_LAYER_NORM:
        layer_norm_backward(s, row);
        break;
    }
}

/* An operation has DUAL_PARTS parts for each of its `blocks`, and the last may be spare. A grid's
 * gradient has a kernel of its own. */
INLINE void operation_gradient(const Stage *s, uint part) {
    if (s->op->kind == PERCL_EMBEDDING) {
        embedding_gradient(s, part);
    } else if (s->op->kind == PERCL_LAYER_NORM && part < s->op->outputs) {
        layer_norm_gradient(s, part);
    }
}

#endif
