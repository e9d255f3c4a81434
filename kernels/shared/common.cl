/* What every program starts with: the vector type and the kernels' buffers.
 *
 * There are two families of kernels. The host defines WIDTH as the number of floats in a `vec`: 4,
 * 8 or 16 in the cpu family, and 1 in the gpu family. So code that is written with `vec` works in
 * both. Each float of a vector is called a lane, and LANES is the vector 0, 1, 2 and so on. */
#ifndef COMMON_CL
#define COMMON_CL

#include "shared/abi.h"

#define PASTE_(a, b) a##b
#define PASTE(a, b) PASTE_(a, b)

/* Whether the compiler has one of Clang's built-in functions. Its version would not tell, because
 * vendors number their own releases. */
#ifdef __has_builtin
#define HAS_BUILTIN(name) __has_builtin(name)
#else
#define HAS_BUILTIN(name) 0
#endif

/* Without this attribute LLVM splits each float16 into two halves, and the matmul's accumulators no
 * longer fit in the registers. */
#if WIDTH == 16 && defined(__clang__)
#define WHOLE_VECTORS __attribute__((min_vector_width(512)))
#else
#define WHOLE_VECTORS
#endif

#define INLINE static inline __attribute__((always_inline)) WHOLE_VECTORS
/* OUTLINE and CONTROL are for the cpu family alone. Some GPUs' compilers cannot make a call. */
#define OUTLINE static __attribute__((noinline)) WHOLE_VECTORS
/* CONTROL is for functions that only decide what runs next. They have many branches and take little
 * of a step's time, so they are optimised for size, which shortens the build. */
#ifdef __clang__
#define CONTROL OUTLINE __attribute__((minsize))
#else
#define CONTROL OUTLINE
#endif
#ifdef __NV_CL_C_VERSION
/* If NVIDIA's compiler knows the size, it spills registers in order to run more groups at once. */
#define GROUP_SIZE(size)
#elif WIDTH == 1
#define GROUP_SIZE(size) __attribute__((reqd_work_group_size(size, 1, 1)))
#else
/* The hint stops Intel's CPU driver from vectorising across work-items. The code is already in
 * vectors, so that would only make the build slower. */
#define GROUP_SIZE(size)                                                                           \
    __attribute__((reqd_work_group_size(size, 1, 1))) __attribute__((vec_type_hint(vec)))
#endif

/* BUILT tells whether the host asked for an optional part of the kernels; see shared/abi.h. It is a
 * constant, so the compiler removes the code of the other parts. */
#ifdef PARTS
#define BUILT(part) ((PARTS & (part)) != 0)
#else
#define BUILT(part) true
#endif

/* An operation's kind, written so that the compiler can see which kinds this build cannot meet, and
 * leave their code out. `usual` is a kind that the caller's code always has. */
#define KIND_CASE(constant, stem) BUILT(PART_FOR(constant)) && kind == constant ? constant:
INLINE uint built_kind(uint kind, uint usual) {
    return PERCL_OPERATIONS(KIND_CASE) usual;
}

#if WIDTH == 1
typedef float vec;
typedef uint uvec;
typedef int ivec;
#define convert_vec convert_float
#define convert_ivec convert_int
#define as_vec as_float
#define as_uvec as_uint
#define load(address) (*(address))
#define store(value, address) (*(address) = (value))
#define any_lane(condition) (condition)
#define first_lane(vector) (vector)
#define LANES 0U
#define ITEM ((uint)get_local_id(0))
#else
typedef PASTE(float, WIDTH) vec;
typedef PASTE(uint, WIDTH) uvec;
typedef PASTE(int, WIDTH) ivec;
#define convert_vec PASTE(convert_float, WIDTH)
#define convert_ivec PASTE(convert_int, WIDTH)
#define as_vec PASTE(as_float, WIDTH)
#define as_uvec PASTE(as_uint, WIDTH)
#define load(address) PASTE(vload, WIDTH)(0, address)
#define store(value, address) PASTE(vstore, WIDTH)(value, 0, address)
#define any_lane any
#define first_lane(vector) ((vector).s0)
constant uint lane_numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
#define LANES load(lane_numbers)
#endif

#define BUFFERS                                                                                    \
    global const Model *models, global const Operation *operations,                                \
        global Assignment *assignments, global const float *features, global const float *targets, \
        global const float *row_weights, global float *weights, global float *moment1,             \
        global float *moment2, global float *best, global float *gradient, global float *work,     \
        global const Entry *entries, volatile global uint *sync_counters

/* A CPU works on a private copy of the model. A GPU reads each field from global memory when it
 * needs it, because a copy would overflow its registers. */
#if WIDTH == 1
#define MODEL_SPACE global
#else
#define MODEL_SPACE private
#endif

/* One model and the buffers, bundled so that functions can take them as one argument. It must stay
 * in private memory, because some compilers cannot keep a pointer in any other. */
typedef struct {
#if WIDTH == 1
    global const Model *model;
#else
    Model model[1]; /* an array, so that it is used like the pointer */
#endif
    global const Operation *operations; /* the model's own */
    global const float *features, *targets, *row_weights;
    global const Entry *entries;
    /* The model's quantiles in global memory. Indexing a CPU's copy in `model` with a variable
     * would force that whole struct out of registers. */
    global const float *quantiles;
    global float *weights, *moment1, *moment2, *gradient;
    global float *work;    /* this assignment's own part of the workspace */
    global float *results; /* the start of the whole workspace, which Pass.results counts from */
} Context;

/* SET_MODEL sets a Context's `model`. ROWS_IN gives where the rows start in one of the buffers that
 * Leads lists. */
#if WIDTH == 1
#define SET_MODEL(model, address) model = address
#define ROWS_IN(model, type, buffer) buffer
#else
#define SET_MODEL(model, address) *model = *(address)
#define ROWS_IN(model, type, buffer)                                                               \
    ((global const type *)((global const char *)buffer + model->leads.buffer))
#endif

/* Declares a Context for the model of that index, from a kernel's BUFFERS. */
#define CONTEXT(name, index)                                                                       \
    Context name;                                                                                  \
    SET_MODEL(name.model, models + (index));                                                       \
    name.operations = operations + name.model->first_operation;                                    \
    name.features = ROWS_IN(name.model, float, features);                                          \
    name.entries = ROWS_IN(name.model, Entry, entries);                                            \
    name.targets = ROWS_IN(name.model, float, targets);                                            \
    name.row_weights = ROWS_IN(name.model, float, row_weights);                                    \
    name.quantiles = models[index].quantiles;                                                      \
    name.weights = weights;                                                                        \
    name.moment1 = moment1;                                                                        \
    name.moment2 = moment2;                                                                        \
    name.gradient = gradient;                                                                      \
    name.work = name.results = work

INLINE uint divide_up(uint a, uint b) {
    return (a + b - 1) / b;
}

/* Returns a % b, given the quotient a / b. A compiler that sees both a division and its remainder
 * emits LLVM's `freeze` instruction, which the simulator Oclgrind 21.10 cannot run. sub_sat keeps
 * it from seeing that this is a remainder. */
INLINE uint left_over(uint a, uint b, uint quotient) {
    return sub_sat(a, quotient * b);
}

/* Wrap this around a vector that is built from scalars and then stored. Without the addition,
 * Oclgrind 21.10 splits the store, and wrongly reports the values as undefined. */
#define JOINED(vector) ((vector) + 0.0f)

INLINE uint round_up(uint a, uint multiple) {
    return divide_up(a, multiple) * multiple;
}

/* How much of dropout and weight decay has faded away by this pass. If the model fades, this rises
 * smoothly from 0 to 1 over the second half of training. Otherwise it is 0. */
INLINE float faded(MODEL_SPACE const Model *model, const Pass *pass) {
    const float late = model->fading * max(2 * pass->progress - 1, 0.0f);
    return late * late * (3 - 2 * late);
}

/* Adds to an assignment's sums. The loss uses Kahan summation, because an epoch may add millions of
 * terms. */
INLINE void add_scores(Assignment *assignment, float loss, float correct) {
    const float term = loss - assignment->carry;
    const float sum = assignment->loss + term;
    assignment->carry = (sum - assignment->loss) - term;
    assignment->loss = sum;
    assignment->correct += correct;
}

/* Copies the weights of each assignment's model to `best`, with `tasks` work-groups for each. */
kernel WHOLE_VECTORS void keep_best(BUFFERS, uint tasks) {
    const uint assignment = get_group_id(0) / tasks, items = tasks * get_local_size(0);
    global const Model *model = models + assignments[assignment].model;
    for (uint i = get_global_id(0) - assignment * items; i < model->parameters / WIDTH;
         i += items) {
        const uint at = model->first_parameter / WIDTH + i;
        ((global vec *)best)[at] = ((global const vec *)weights)[at];
    }
}

/* A test of the driver, because some end long loops early without an error. The host runs the same
 * loop, and compares the results. */
kernel GROUP_SIZE(1) void long_loop(global uint *result, uint iterations) {
    uint x = 1;
    for (uint i = 0; i < iterations; i++) {
        x = (x ^ (x >> 7)) * 69069U + i;
    }
    *result = x;
}

#endif
