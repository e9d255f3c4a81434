#include "serve/predict/packed.h"

#include "backend/graph/buffers.h"

#include <string.h>

/* A block of rows is small enough for its values to stay in the cache from one operation to the
 * next. BLOCK_ROWS is a multiple of every instruction set's TALL. */
enum { BLOCK_ROWS = 48, BLOCK_VALUES = 1 << 17 };

const percl_instructions *percl_instructions_at(size_t index) {
#if defined __x86_64__
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    if (avx2 && __builtin_cpu_supports("avx512f") && index-- == 0) {
        return &percl_avx512;
    }
    if (avx2 && index-- == 0) {
        return &percl_avx2;
    }
#elif defined __aarch64__
    if (index-- == 0) {
        return &percl_neon;
    }
#endif
    return index == 0 ? &percl_portable : NULL;
}

unsigned percl_flush_denormals(void) {
#ifdef __x86_64__
    enum { FLUSH_TO_ZERO = 0x8000, DENORMALS_ARE_ZERO = 0x40 };
    const unsigned mode = __builtin_ia32_stmxcsr();
    __builtin_ia32_ldmxcsr(mode | FLUSH_TO_ZERO | DENORMALS_ARE_ZERO);
    return mode;
#else
    return 0;
#endif
}

void percl_restore_denormals(unsigned mode) {
#ifdef __x86_64__
    __builtin_ia32_ldmxcsr(mode);
#else
    (void)mode;
#endif
}

float *percl_allocate_lines(percl_arena *arena, size_t count) {
    const size_t padded = percl_round_up(percl_max(count, 1), PERCL_CACHE_LINE);
    /* Windows has no aligned_alloc, so a spare line leaves room to move the start. */
    const size_t line = PERCL_CACHE_LINE * sizeof(float);
    const size_t bytes = percl_plus(percl_times(padded, sizeof(float)), line);
    char *block = bytes > PTRDIFF_MAX ? NULL : malloc(bytes);
    return block && percl_arena_keep(arena, block, free, NULL) == PERCL_OK
               ? (float *)(block + line - (uintptr_t)block % line)
               : NULL;
}

static size_t packed_count(const percl_tensor *tensor, const percl_instructions *instructions) {
    return percl_times(tensor->count / tensor->shape[0],
                       percl_round_up(tensor->shape[0], instructions->line));
}

static void pack_tensor(const percl_tensor *tensor, const percl_instructions *instructions,
                        const float *from, float *to) {
    memset(to, 0, packed_count(tensor, instructions) * sizeof *to);
    if (tensor->lazy) {
        memcpy(to, from, tensor->count * sizeof *to);
        return;
    }
    const size_t columns = tensor->shape[0], height = tensor->count / columns;
    const size_t padded = percl_round_up(columns, instructions->line);
    const size_t panel = tensor->matrix ? PERCL_PANEL_VECTORS * instructions->width : padded;
    for (size_t first = 0; first < columns; first += panel) {
        const size_t width = percl_min(panel, padded - first);
        for (size_t i = 0; i < height; i++) {
            for (size_t j = first; j < percl_min(first + width, columns); j++) {
                to[first * height + i * width + j - first] = from[j * height + i];
            }
        }
    }
}

/* `places` is room for the planner's answer. */
static void place_operations(percl_packed *packed, percl_buffer_place *places) {
    const percl_network *network = packed->network;
    const percl_instructions *instructions = packed->instructions;
    packed->columns = percl_plan_buffers(
        network, (percl_buffer_needs){.alignment = instructions->line, .reuse = true}, places);
    size_t widest = 1;
    for (size_t o = 0; o < network->operation_count; o++) {
        const percl_operation *op = &network->operations[o];
        const bool reads_rows = op->input[0] == 0 || op->input[op->input_count - 1] == 0;
        packed->operations[o] = (percl_packed_operation){
            .forward = instructions->forward[op->kind],
            .sparse_forward =
                (reads_rows ? instructions->sparse_forward : instructions->forward)[op->kind],
            .activation = op->activation,
            .input = {op->input[0], op->input[1]},
            .inputs = op->inputs,
            .second_inputs = op->second_inputs,
            .outputs = op->outputs,
            .numbers = op->numbers,
            .lookups = op->lookups,
            .entries = op->entries,
            .levels = op->levels,
            .level_count = op->level_count,
            .column = places[o + 1].values};
        for (size_t t = 0; t < op->tensor_count; t++) {
            packed->operations[o].tensors[t] = packed->parameter_count;
            packed->parameter_count =
                percl_plus(packed->parameter_count, packed_count(&op->tensors[t], instructions));
        }
        widest = percl_max(widest, op->outputs);
    }
    packed->block_rows = percl_min(percl_divide_up(BLOCK_VALUES, widest), BLOCK_ROWS);
    packed->scratch_size = packed->block_rows * packed->columns;
}

percl_status percl_pack(const percl_network *network, const float *parameters,
                        const percl_instructions *instructions, percl_arena *arena,
                        percl_packed *packed, percl_error *error) {
    *packed = (percl_packed){.network = network, .instructions = instructions};
    percl_buffer_place *places = NULL;
    PERCL_TRY_ALLOCATE(arena, packed->operations, network->operation_count, error);
    PERCL_TRY_ALLOCATE(arena, places, network->operation_count + 1, error);
    place_operations(packed, places);
    packed->parameters = percl_allocate_lines(arena, packed->parameter_count);
    if (!packed->parameters) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    float *next = packed->parameters;
    for (size_t t = 0; t < network->tensor_count; t++) {
        const percl_tensor *tensor = &network->tensors[t];
        pack_tensor(tensor, instructions, parameters + tensor->offset, next);
        next += packed_count(tensor, instructions);
    }
    return PERCL_OK;
}

void percl_packed_forward(const percl_packed *packed, size_t operations, const float *inputs,
                          const percl_entry *entries, size_t rows, float *outputs, float *scratch) {
    percl_host_pass pass = {.operations = packed->operations,
                            .count = operations,
                            .parameters = packed->parameters,
                            .input_pitch = entries ? 2 : packed->network->inputs,
                            .sparse_entries = entries};
    pass.scratch = scratch;
    const unsigned mode = percl_flush_denormals();
    for (size_t first = 0; first < rows; first += pass.rows) {
        pass.rows = percl_min(rows - first, packed->block_rows);
        pass.inputs = inputs + first * pass.input_pitch;
        pass.outputs = outputs + first * packed->operations[operations - 1].outputs;
        packed->instructions->run(&pass);
    }
    percl_restore_denormals(mode);
}
