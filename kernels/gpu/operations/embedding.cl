/* The embedding in the gpu family; shared/embedding.cl has its arithmetic. Each output depends on
 * just one input column. So a work-item owns input columns, and writes all the outputs that come
 * from them. */
#ifndef GPU_EMBEDDING_CL
#define GPU_EMBEDDING_CL

#include "gpu/operands.cl"
#include "shared/lookup.cl"

/* The outputs end with a copy of the inputs. The loop runs past the last input, so that it also
 * writes the zeros of the outputs' padding. */
INLINE void embedding_forward(const Operands *on, HEAD_SPACE float *memory, Lane own) {
    global const Operation *op = on->op;
    const uint row = own.row, columns = round_up(op->outputs, on->padding) - op->trained;
    for (uint column = own.lane; column < columns; column += own.lanes) {
        const float u = column < op->inputs ? memory[offset_of(on, on->m.source, row, column)] : 0;
        const uint lookup = column - op->numbers;
        const bool is_index = lookup < op->lookups;
        memory[offset_of(on, on->m.values, row, op->trained + column)] = is_index ? 0 : u;
        for (uint v = 0; is_index && v < LOOKUP_VALUES; v++) {
            memory[offset_of(on, on->m.values, row, lookup_output(op, lookup) + v)] =
                on->parameters[entry_at(op, entry_of(op, u)) - on->first + v];
        }
        if (column < op->numbers) {
            const Embedded e = embed(number_of(on->parameters, on->first, op, column), u);
#pragma unroll
            for (int m = 0; m < EMBEDDING_VALUES; m++) {
                memory[offset_of(on, on->m.values, row, column * EMBEDDING_VALUES + m)] =
                    e.value[m];
            }
        }
    }
}

/* A block is one numeric input, and each lane owns one of its terms. A lane's first sums are for
 * that term's frequency, phase and weights. In lane m, the last sum is for the bias of value m, and
 * it is 0 if there is no such value. */
INLINE LaneSums embedding_sums(const Operands *on, WEIGHT_SPACE const float *memory, uint block,
                               uint lane, Rows rows) {
    const Number p = number_of(on->parameters, on->first, on->op, block);
    TermSums term = {{0.0f}};
    float bias = 0;
    for (uint row = rows.first; row < rows.end; row += rows.step) {
        Embedded d;
#pragma unroll
        for (int m = 0; m < EMBEDDING_VALUES; m++) {
            d.value[m] = memory[offset_of(on, on->m.deltas, row, block * EMBEDDING_VALUES + m)];
            bias += lane == m ? d.value[m] : 0;
        }
        add_term_gradient(p, lane, memory[offset_of(on, on->m.source, row, block)], d, &term);
    }
    /* It has no initialiser, because Oclgrind 21.10 cannot run the code for a partial one. */
    LaneSums sums;
#pragma unroll
    for (int k = 0; k < TERM_FLOATS; k++) {
        sums.value[k] = term.of[k];
    }
    sums.value[TERM_FLOATS] = bias;
    return sums;
}

INLINE Place embedding_place(global const Operation *op, uint block, uint lane, uint sum) {
    const uint tensor = sum == TERM_FLOATS ? PERIODIC_BIAS : min(sum, (uint)PERIODIC_WEIGHT);
    const uint value = tensor == PERIODIC_WEIGHT ? sum - TERM_WEIGHTS : 0;
    const Place place = {tensor != PERIODIC_BIAS || lane < ROW_PADDING, tensor,
                         number_at(op, tensor, block) + value * EMBEDDING_TERMS + lane};
    return place;
}

#endif
