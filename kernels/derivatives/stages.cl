/* A stepper's input gradients and second derivatives, for both families.
 *
 * This is an ordinary forward and backward pass, made on dual numbers; see derivatives/dual.cl. The
 * values alone give the gradients of the inputs and of the parameters. Now let a loss depend on
 * those gradients, and move the inputs and the parameters in the direction of that loss's
 * derivative by them. Second derivatives are symmetric, so the gradients' tangents are then that
 * loss's own gradients, and the outputs' tangents are its derivative by the outputs' gradient.
 *
 * The host launches one stage of one operation at a time; see host/backend/engines/derivatives.c.
 * A stage's work is a table, whose cells are independent. The
 * arithmetic is float32 in every precision. */
#include "derivatives/dense.cl"
#include "derivatives/epilogue.cl"
#include "derivatives/row_operations.cl"
#include "shared/scaling.cl"
#if WIDTH == 1
#include "gpu/grid_update.cl"
#endif

/* `given` and `tangent` are the caller's inputs and their direction, or in STAGE_SEED `given` is
 * the outputs' gradient. Those and `result` are row-major. */
#define DERIVATIVE_BUFFERS                                                                         \
    global const Model *models, global const Operation *operations, global const float *weights,   \
        global const float *directions, global float *gradient, global float *work,                \
        global const Scale *scales, global const float *given, global const float *tangent,        \
        global float *result

/* The workspace has three planes, with z, the values and the gradient of every buffer. */
INLINE Stage stage_of(DERIVATIVE_BUFFERS, const DerivativeConstants *k) {
    global float *values = work + k->plane, *by_values = values + k->plane;
    Stage s;
    s.k = *k;
    s.op = operations + models[k->pass.model].first_operation + k->operation;
    s.weights = weights;
    s.directions = k->has_directions ? directions : weights;
    s.gradient = gradient;
    s.x = values + k->source;
    s.x2 = values + k->second;
    s.z = work + k->output;
    s.y = values + k->output;
    s.by_x = by_values + k->source;
    s.by_x2 = by_values + k->second;
    s.by_y = by_values + k->output;
    return s;
}

#define STAGE_OF(k)                                                                                \
    stage_of(models, operations, weights, directions, gradient, work, scales, given, tangent,      \
             result, &k)

/* ---- Between the caller's rows and the workspace. Each function takes one row. ---- */

INLINE void write_element(const Stage *s, global float *matrix, uint row, uint column, float value,
                          float tangent) {
    *element(s, matrix, row + s->k.tangents, column) = tangent;
    *element(s, matrix, row, column) = value; /* without tangents, this overwrites the other */
}

INLINE size_t callers_index(const Stage *s, uint row, uint columns, uint column) {
    return (size_t)(s->k.pass.position + row) * columns + column;
}

/* The members of an ensemble add up their results. */
INLINE void write_result(const Stage *s, global float *result, size_t at, float value) {
    if (s->k.writes_result) {
        result[at] = s->k.pass.model ? result[at] + value : value;
    }
}

/* Writes the scaled inputs, with zeros in all else. */
INLINE void enter(const Stage *s, global const Scale *scales, global const float *given,
                  global const float *tangent, uint row) {
    for (uint column = 0; column < padded(s->op->inputs); column += WIDTH) {
        write_across(s, s->x, row, column, constant_dual(0));
        write_across(s, s->by_x, row, column, constant_dual(0));
    }
    for (uint column = 0; row < s->k.pass.rows && column < s->k.columns; column++) {
        const size_t at = callers_index(s, row, s->k.columns, column);
        const Curve x = scaled(scales, column, given[at]);
        write_element(s, s->x, row, scales[column].input, x.value,
                      s->k.has_tangent ? x.slope * tangent[at] : 0);
        if (scales[column].indicator) {
            write_element(s, s->x, row, scales[column].indicator, isnan(given[at]) ? 1.0f : 0.0f,
                          0);
        }
    }
}

/* Starts the backward pass, and gives the caller the outputs' tangents. */
INLINE void seed(const Stage *s, global const Scale *scales, global const float *given,
                 global float *result, uint row) {
    for (uint o = 0; row < s->k.pass.rows && o < s->op->outputs; o++) {
        const size_t at = callers_index(s, row, s->op->outputs, o);
        const float share = scales[s->k.columns + o].scale;
        write_element(s, s->by_y, row, o, share * given[at], 0);
        write_result(s, result, at, share * *element(s, s->y, row + s->k.tangents, o));
    }
}

/* Takes the inputs' gradient back through their scaling. */
INLINE void leave(const Stage *s, global const Scale *scales, global const float *given,
                  global const float *tangent, global float *result, uint row) {
    for (uint column = 0; row < s->k.pass.rows && column < s->k.columns; column++) {
        const size_t at = callers_index(s, row, s->k.columns, column);
        const Curve x = scaled(scales, column, given[at]);
        global const float *by_x = element(s, s->by_x, row, scales[column].input);
        const float bend = s->k.has_tangent ? by_x[0] * x.curvature * tangent[at] : 0;
        write_result(s, result, at, by_x[s->k.tangents * PANEL] * x.slope + bend);
    }
}

/* ---- The kernels ---- */

/* Runs the statement after it on each of this work-item's cells of the stage's table. A GPU's has
 * one cell, and a CPU's a band of whole rows. */
#if WIDTH == 1
#define FOR_OWN_CELLS(k, down, nth)                                                                \
    const uint down = (uint)get_global_id(0) / k.wide,                                             \
               nth = left_over((uint)get_global_id(0), k.wide, down);                              \
    if (down < k.down)
#else
#define FOR_OWN_CELLS(k, down, nth)                                                                \
    const uint first = (uint)get_global_id(0) * k.band;                                            \
    for (uint down = first; down < min(first + k.band, k.down); down++)                            \
        for (uint nth = 0; nth < k.wide; nth++)
#endif

/* The stages are spread over several kernels, because one would need more registers than a GPU
 * has. */
kernel GROUP_SIZE(GROUP) void run_element_stage(DERIVATIVE_BUFFERS, DerivativeConstants constants) {
    const DerivativeConstants k = constants;
    const Stage s = STAGE_OF(k);
    Context c;
    SET_MODEL(c.model, models + k.pass.model);
    c.operations = s.op - k.operation;
    const Epilogue epilogue = epilogue_of(&c, &k.pass, k.operation);
    FOR_OWN_CELLS(k, down, nth) {
        if (k.stage == STAGE_ENTER) {
            enter(&s, scales, given, tangent, down);
        } else if (k.stage == STAGE_SEED) {
            seed(&s, scales, given, result, down);
        } else if (k.stage == STAGE_LEAVE) {
            leave(&s, scales, given, tangent, result, down);
        } else {
            run_epilogue(&s, epilogue, k.stage == STAGE_EPILOGUE, down, nth * WIDTH);
        }
    }
}

kernel GROUP_SIZE(GROUP) void run_product_stage(DERIVATIVE_BUFFERS, DerivativeConstants constants) {
    const DerivativeConstants k = constants;
    const Stage s = STAGE_OF(k);
    FOR_OWN_CELLS(k, down, nth) {
        if (k.stage == STAGE_PRODUCT) {
            dense_forward(&s, down * DUAL_BLOCK, nth * WIDTH);
        } else if (k.stage == STAGE_TRANSPOSE) {
            transpose_weight(&s, work + 3 * k.plane, down, nth);
        } else if (k.stage == STAGE_PRODUCT_BACKWARD) {
            dense_backward(&s, work + 3 * k.plane, down * DUAL_BLOCK, nth * WIDTH);
        } else {
            dense_gradient(&s, down * DUAL_BLOCK, nth * WIDTH);
        }
    }
}

kernel GROUP_SIZE(GROUP) void run_row_stage(DERIVATIVE_BUFFERS, DerivativeConstants constants) {
    const DerivativeConstants k = constants;
    const Stage s = STAGE_OF(k);
    FOR_OWN_CELLS(k, down, nth) {
        if (k.stage == STAGE_ROWS) {
            operation_forward(&s, down * WIDTH);
        } else if (k.stage == STAGE_ROWS_BACKWARD) {
            operation_backward(&s, down * WIDTH);
        } else {
            operation_gradient(&s, down);
        }
    }
}

/* Adds to a grid's gradient, with the same owners as in training. A CPU's work-group owns a level,
 * and a GPU's a part of one; see gpu/grid_update.cl. */
kernel GROUP_SIZE(GROUP) void grid_gradient(DERIVATIVE_BUFFERS, DerivativeConstants constants) {
    const DerivativeConstants k = constants;
    const Stage s = STAGE_OF(k);
    const uint group = (uint)get_group_id(0);
#if WIDTH == 1
    local uint masks[GRID_MASKS];
    for (uint first = 0; first < k.pass.rows; first += GRID_CHUNK) {
        mark_rows(s.op, group, s.x + first * PANEL, min(k.pass.rows - first, (uint)GRID_CHUNK),
                  masks);
        for (uint nth = ITEM; nth < GROUP_OWNERS; nth += GROUP) {
            const GridOwner owner = owner_in_group(s.op, gradient, group, nth);
            for (uint row = next_marked(masks, nth, 0); row < GRID_CHUNK;
                 row = next_marked(masks, nth, row + 1)) {
                add_dual_rows(&s, &owner, group / GRID_GROUPS, first + row);
            }
        }
    }
#else
    const GridOwner owner = grid_owner(s.op, gradient, group, 0);
    for (uint row = 0; row < k.pass.rows; row += WIDTH) {
        add_dual_rows(&s, &owner, group, row);
    }
#endif
}
