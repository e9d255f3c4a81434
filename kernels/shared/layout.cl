/* The panel layout, in which matrices lie in global memory.
 *
 * Columns are padded to a multiple of PANEL and cut into panels of that many. A panel holds its
 * rows one after another, so a matmul reads both operands in sequence, at constant strides, and
 * nothing is packed between steps.
 *
 * Activations are [rows, units], with room for model.capacity rows. Weights are [inputs, outputs],
 * with the inputs padded like the outputs. Any other tensor is row-major, with its last dimension
 * padded to a multiple of ROW_PADDING, and its end to one of PANEL. Padding in the parameters is
 * zero, and stays so because its gradient is. */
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
