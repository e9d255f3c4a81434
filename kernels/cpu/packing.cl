/* The bfloat16 copies of a dense layer's operands, on a CPU.
 *
 * A word holds two terms of the dimension that a product sums over; see shared/precision.cl. The
 * words form a matrix in the panel layout, which is half as deep as the original. So cpu/matmul.cl
 * multiplies them just as it does floats, in half as many steps.
 *
 * The forward and backward products sum over a matrix's columns, and the weight gradient sums over
 * its rows. So values and deltas each have two copies, one after the other:
 *
 *   row pairs     [rows / 2, units]  pairs each even row with the next
 *   column pairs  [rows, units / 2]  pairs the lanes of a panel's two vectors, with no shuffle
 *
 * A core makes them as soon as it has written the floats, which are then still in its cache. */
#ifndef CPU_PACKING_CL
#define CPU_PACKING_CL

#include "cpu/workspace.cl"

/* An operand of cpu/matmul.cl in the workspace, with room for `height` rows. */
typedef struct {
    global float *words;
    uint height;
} Operand;

INLINE global float *word_at(Operand operand, uint row, uint column) {
    return operand.words + panel_index(operand.height, row, column);
}

/* These two give the operand for a sum over a matrix's rows, or over its columns. In float32 both
 * are the matrix itself. */
INLINE Operand over_rows(const Context *c, uint matrix, uint packed) {
    const Operand operand = {c->work + (TERMS == 1 ? matrix : packed), c->model->capacity / TERMS};
    return operand;
}

INLINE Operand over_columns(const Context *c, uint matrix, uint packed, uint units) {
    const uint after_row_pairs = packed + c->model->capacity / 2 * padded(units);
    const Operand operand = {c->work + (TERMS == 1 ? matrix : after_row_pairs), c->model->capacity};
    return operand;
}

/* How many words a sum over that many columns has. */
INLINE uint words_in(uint units) {
    return TERMS == 1 ? units : units / PANEL * WIDTH + min(units % PANEL, (uint)WIDTH);
}

INLINE vec packed_pair(vec first, vec second) {
    return as_vec(pair_of(as_uvec(first), as_uvec(second)));
}

/* Makes both copies of some rows and panels of a matrix. The padding becomes 0. */
OUTLINE void pack_matrix(const Context *c, uint matrix, uint packed, uint units, Range rows,
                         Range panels) {
    for (uint panel = panels.first; panel < panels.end; panel++) {
        const uint column = panel * PANEL;
        global const vec *from = (global const vec *)in_work(c, matrix, rows.first, column);
        global vec *row_pairs =
            (global vec *)word_at(over_rows(c, matrix, packed), rows.first / 2, column);
        global vec *column_pairs =
            (global vec *)word_at(over_columns(c, matrix, packed, units), rows.first, column / 2);
        for (long left = rows.end - rows.first; left > 0; left -= 2) {
            vec even[VECTORS], odd[VECTORS];
#pragma unroll
            for (int v = 0; v < VECTORS; v++) {
                const uint start = column + v * WIDTH;
                even[v] = within(rounded(from[v]), start, units);
                odd[v] = left > 1 ? within(rounded(from[VECTORS + v]), start, units) : (vec)0.0f;
                row_pairs[v] = packed_pair(even[v], odd[v]);
            }
            column_pairs[0] = packed_pair(even[0], even[1]);
            column_pairs[VECTORS] = packed_pair(odd[0], odd[1]);
            from += 2 * VECTORS;
            row_pairs += VECTORS;
            column_pairs += 2 * VECTORS;
        }
    }
}

/* Packs a matrix if a product reads it in bfloat16. Otherwise `packed` is 0. */
INLINE void pack(const Context *c, uint matrix, uint packed, uint units, Range rows, Range panels) {
    if (TERMS == 2 && packed) {
        pack_matrix(c, matrix, packed, units, rows, panels);
    }
}

/* Packs a PANEL x PANEL block of weights for the forward product, which sums over its rows. As in
 * the column pairs that they multiply, input k is paired with input k + WIDTH. */
INLINE void pack_weights(global const vec *block, global vec *packed) {
    for (long i = 0; i < WIDTH * VECTORS; i++) {
        packed[i] = packed_pair(rounded(block[i]), rounded(block[WIDTH * VECTORS + i]));
    }
}

/* Turns that packed block into the one for the backward product, which is transposed and pairs the
 * outputs. Transposing each half's words leaves pairs of inputs. Then exchanging terms between the
 * halves pairs output o with output o + WIDTH. */
INLINE void transpose_packed(global const vec *packed, global vec *transposed) {
    for (int v = 0; v < VECTORS; v++) {
        transpose(packed + v, VECTORS, transposed + v, VECTORS);
    }
    for (long o = 0; o < WIDTH; o++, transposed += VECTORS) {
        const uvec first = as_uvec(transposed[0]), second = as_uvec(transposed[1]);
        transposed[0] = as_vec(pair_of(first << 16, second << 16));
        transposed[1] = as_vec(pair_of(first, second));
    }
}

#endif
