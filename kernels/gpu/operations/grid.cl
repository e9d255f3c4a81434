/* The hash grid's forward pass in the gpu family; shared/grid.cl has its arithmetic. A work-item
 * owns some of a row's levels. The table's update is in gpu/grid_update.cl. */
#ifndef GPU_GRID_CL
#define GPU_GRID_CL

#include "gpu/operands.cl"
#include "shared/grid.cl"

INLINE void grid_forward(const Operands *on, HEAD_SPACE float *memory, Lane own) {
    global const Operation *op = on->op;
    const uint row = own.row, inputs = op->numbers;
    float point[GRID_MOST_INPUTS];
#pragma unroll
    for (uint d = 0; d < GRID_MOST_INPUTS; d++) {
        point[d] = memory[offset_of(on, on->m.source, row, d)]; /* rows are padded to at least 4 */
    }
    for (uint nth = own.lane; nth < op->levels; nth += own.lanes) {
        const GridLevel level = levels_of(op)[nth].grid;
        const GridCell cell = cell_of(&level, inputs, point);
        float2 sum = 0.0f;
        for (uint corner = 0; corner < 1U << inputs; corner++) {
            const uint entry = level.first + corner_entry(&level, inputs, &cell, corner);
            sum += corner_weight(inputs, &cell, corner) * vload2(entry, tensor_of(on, 0));
        }
        memory[offset_of(on, on->m.values, row, GRID_VALUES * nth)] = sum.x;
        memory[offset_of(on, on->m.values, row, GRID_VALUES * nth + 1)] = sum.y;
    }
    /* The other inputs follow, and then the zeros of the padding. */
    for (uint column = op->trained + own.lane; column < round_up(op->outputs, on->padding);
         column += own.lanes) {
        memory[offset_of(on, on->m.values, row, column)] =
            column < op->outputs
                ? memory[offset_of(on, on->m.source, row, inputs + column - op->trained)]
                : 0;
    }
}

#endif
