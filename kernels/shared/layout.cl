/* The panel layout, which matrices in global memory use.
 *
 * The columns are padded to a multiple of PANEL, and cut into panels of that many columns. The
 * panels follow each other, and each one is row-major. So a matmul reads both of its operands in
 * sequence, at constant strides, and they never need to be repacked.
 *
 * Activations are [rows, units], with room for model.capacity rows. A dense layer's weights are
 * [inputs, outputs], and both dimensions are padded. Any other tensor is row-major: its last
 * dimension is padded to a multiple of ROW_PADDING, and its total size to a multiple of PANEL. The
 * padding of the parameters starts at zero, and stays there because its gradient is zero. */
#ifndef LAYOUT_CL
#define LAYOUT_CL

#include "shared/common.cl"

#define ROW_PADDING (PANEL < 16 ? PANEL : 16)

INLINE uint panels_of(uint columns) {
    return divide_up(columns, PANEL);
}

INLINE uint padded(uint columns) {
    return round_up(columns, PANEL);
}

/* Where an element lies in a matrix that has room for `height` rows. */
INLINE uint panel_index(uint height, uint row, uint column) {
    return (column / PANEL * height + row) * PANEL + column % PANEL;
}

#endif
