/* An embedding, for every form of the gpu family. It comes first, and treats each of its input
 * columns apart, with parameters of its own. */
#ifndef GPU_COLUMNS_CL
#define GPU_COLUMNS_CL

#include "gpu/rows.cl"
#include "shared/embedding.cl"
#include "shared/lookup.cl"

/* A matrix in either layout: the workspace's panels, or a slice's [units, pitch]. */
typedef struct {
    uint row_step, column_step, panel_step;
} Strides;

INLINE Strides panel_strides(uint height) {
    const Strides strides = {PANEL, 1, height * PANEL};
    return strides;
}

INLINE Strides slice_strides(uint pitch) {
    const Strides strides = {1, pitch, pitch * PANEL};
    return strides;
}

INLINE uint offset_of(Strides s, uint row, uint column) {
    return row * s.row_step + column % PANEL * s.column_step + column / PANEL * s.panel_step;
}

/* Writes the outputs of one row that come from input `column`. It is called for each column below
 * the padded outputs less `trained`, and fills the padding with zeros. */
INLINE void column_forward(global const Layer *layer, WEIGHT_SPACE const float *parameters,
                           uint first, HEAD_SPACE const float *source, HEAD_SPACE float *values,
                           Strides s, uint row, uint column) {
    const float u = column < layer->inputs ? source[offset_of(s, row, column)] : 0;
    const uint lookup = column - layer->blocks;
    const bool is_index = lookup < layer->lookups;
    values[offset_of(s, row, layer->trained + column)] = is_index ? 0 : u;
    for (uint v = 0; is_index && v < LOOKUP_VALUES; v++) {
        values[offset_of(s, row, lookup_output(layer, lookup) + v)] =
            parameters[entry_at(layer, entry_of(layer, u)) - first + v];
    }
    if (column < layer->blocks) {
        const Embedded e = embed(number_of(parameters, first, layer, column), u);
#pragma unroll
        for (int m = 0; m < EMBEDDING_VALUES; m++) {
            values[offset_of(s, row, column * EMBEDDING_VALUES + m)] = e.value[m];
        }
    }
}

/* A block's gradient is shared among COLUMN_LANES work-items, each of which has COLUMN_SUMS sums.
 * A block is a number and a lane is a term. The first lanes' last sum is of a bias. */
enum { COLUMN_LANES = EMBEDDING_TERMS, COLUMN_SUMS = MOST_TERM_FLOATS + 1 };

typedef struct {
    float value[COLUMN_SUMS];
} ColumnSums;

/* Sums over every `step`th row from `row` to `end`. */
INLINE ColumnSums column_gradient(global const Layer *layer, WEIGHT_SPACE const float *parameters,
                                  uint first, WEIGHT_SPACE const float *source,
                                  WEIGHT_SPACE const float *deltas, Strides s, uint block,
                                  uint lane, uint row, uint step, uint end) {
    const Number p = number_of(parameters, first, layer, block);
    TermSums term = {{0.0f}};
    float bias = 0;
    for (; row < end; row += step) {
        Embedded d;
#pragma unroll
        for (int m = 0; m < EMBEDDING_VALUES; m++) {
            d.value[m] = deltas[offset_of(s, row, block * EMBEDDING_VALUES + m)];
            bias += lane == m ? d.value[m] : 0;
        }
        add_term_gradient(p, lane, source[offset_of(s, row, block)], d, &term);
    }
    ColumnSums sums; /* Oclgrind 21.10 cannot run what a partial initialiser compiles to */
#pragma unroll
    for (int k = 0; k < MOST_TERM_FLOATS; k++) {
        sums.value[k] = term.of[k];
    }
    sums.value[MOST_TERM_FLOATS] = bias;
    return sums;
}

/* A parameter's tensor, and its offset among the parameters. */
typedef struct {
    bool exists;
    uint tensor, at;
} Place;

INLINE Place column_place(global const Layer *layer, uint block, uint lane, uint sum) {
    uint tensor = bias_tensor(layer->kind), within = lane, first = 0;
    bool exists = sum == MOST_TERM_FLOATS && lane < ROW_PADDING;
#pragma unroll
    for (uint t = 0; t < EMBEDDING_TENSORS; t++) {
        if (sum - first < term_floats(layer->kind, t)) {
            tensor = t;
            within = (sum - first) * EMBEDDING_TERMS + lane;
            exists = true;
        }
        first += term_floats(layer->kind, t);
    }
    const Place place = {exists, tensor, number_at(layer, tensor, block) + within};
    return place;
}

#endif
