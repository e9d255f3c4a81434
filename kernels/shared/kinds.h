/* The kinds of operation, activation, loss, optimiser and schedule. The host and the kernels both
 * read this file, so they number them alike. No file format stores the numbers. */
#ifndef PERCL_KERNELS_KINDS_H
#define PERCL_KERNELS_KINDS_H

#define PERCL_CONSTANT_OF(constant, name, more) constant,

/* The operations that a network is made of. A row has a constant, and the prefix of the
 * functions that run it, as `dense` is for `dense_forward`. A back end can build its table of
 * functions from these rows. host/backend/graph/network.c decides which operations a network
 * has. */
#define PERCL_OPERATIONS(ROW)                                                                      \
    ROW(PERCL_DENSE, dense)                                                                        \
    ROW(PERCL_EMBEDDING, embedding)                                                                \
    ROW(PERCL_GRID, grid)                                                                          \
    ROW(PERCL_ADD, add)                                                                            \
    ROW(PERCL_LAYER_NORM, layer_norm)

#define PERCL_KIND_OF(constant, stem) constant,
typedef enum { PERCL_OPERATIONS(PERCL_KIND_OF) PERCL_OPERATION_KINDS } percl_operation_kind;

/* What --embedding can put before the first layer. Fourier features are a dense operation with the
 * activation PERCL_SINE, and each of the others has its own kind of operation. */
#define PERCL_EMBEDDINGS(ROW)                                                                      \
    ROW(PERCL_PERIODIC, "periodic", periodic)                                                      \
    ROW(PERCL_HASH_GRID, "grid", grid)                                                             \
    ROW(PERCL_FOURIER, "fourier", fourier)

typedef enum { PERCL_EMBEDDING_NONE, PERCL_EMBEDDINGS(PERCL_CONSTANT_OF) } percl_embedding;

/* The periodic embedding gives each number 3 values, each of which is a bias plus 16 cosines. */
enum { EMBEDDING_TERMS = 16, EMBEDDING_VALUES = 3 };

/* The indices of each operation's tensors. An embedding has the four periodic ones if it has
 * numeric inputs. If it looks up categories, its last tensor is the table. */
enum { DENSE_WEIGHT, DENSE_BIAS };
enum { NORM_WEIGHT, NORM_BIAS };
enum { PERIODIC_FREQUENCY, PERIODIC_PHASE, PERIODIC_WEIGHT, PERIODIC_BIAS };
enum { EMBEDDING_TENSORS = 4, PERCL_MAX_OPERATION_TENSORS = EMBEDDING_TENSORS + 1 };

/* The multiresolution hash grid of Müller and others (2022). Each level cuts the unit cube into
 * cells, and keeps GRID_VALUES values for each of their corners in its part of one table. A point
 * gets those of its cell's corners, interpolated. The table is the operation's only tensor. */
enum { GRID_VALUES = 2, GRID_MOST_INPUTS = 4, GRID_MOST_LEVELS = 32 };

/* The entry of the corner with the coordinates c is first + the sum of c[d] * stride[d]. In a level
 * that has more corners than entries, it is first + the exclusive or of those products in 32 bits,
 * modulo `entries`, which is then a power of two. */
typedef struct {
    unsigned cells; /* along each side */
    unsigned first, entries;
    unsigned hashed;
    unsigned stride[GRID_MOST_INPUTS];
} GridLevel;

/* Layer normalisation adds NORM_EPSILON to the variance, as PyTorch does. Its forward pass saves
 * two values for each row: the mean, and 1 over the standard deviation. A GPU computes its
 * parameter gradient in blocks of NORM_BLOCK columns. */
#define NORM_EPSILON 1e-5F
enum { NORM_MEAN, NORM_SCALE, NORM_SAVED, NORM_BLOCK = 16 };

/* What a row of a buffer holds: floats, or the span of a sparse row. A span is two 32-bit integers,
 * the position of the row's first stored value and the number of its stored values. */
typedef enum { PERCL_FLOATS, PERCL_SPANS } percl_element;

/* Each entry of the embedding's table has LOOKUP_VALUES values. On a GPU, LOOKUP_GROUPS work-groups
 * share the table's update. */
enum { LOOKUP_VALUES = 16, LOOKUP_GROUPS = 8 };

/* The activations that backpropagation can train: a constant, a name, and the formula that exports
 * follow. A formula is in postfix, over z, numbers and the names of ONNX's operators. */
#define PERCL_ACTIVATIONS(ROW)                                                                     \
    ROW(PERCL_TANH, "tanh", "z Tanh")                                                              \
    ROW(PERCL_RELU, "relu", "z Relu")                                                              \
    ROW(PERCL_SIGMOID, "sigmoid", "z Sigmoid")                                                     \
    ROW(PERCL_LINEAR, "linear", "z")                                                               \
    ROW(PERCL_GELU, "gelu", "z 0.70710678 Mul Erf 1 Add 0.5 Mul z Mul")                            \
    ROW(PERCL_SILU, "silu", "z z Sigmoid Mul")                                                     \
    ROW(PERCL_MISH, "mish", "z z Softplus Tanh Mul")                                               \
    ROW(PERCL_SINE, "sine", "z Sin")

typedef enum {
    PERCL_ACTIVATIONS(PERCL_CONSTANT_OF) PERCL_STEP, /* 1 where z >= 0, else 0; has no gradient */
    PERCL_ACTIVATION_KINDS
} percl_activation;

/* The activations up to PERCL_LINEAR have a slope (a derivative) that can be computed from their
 * output. The later ones need z for it, so their forward pass computes the slope and keeps it for
 * the backward pass. */
#define PERCL_KEEPS_SLOPE(activation) ((activation) > PERCL_LINEAR && (activation) < PERCL_STEP)

typedef enum {
    PERCL_SOFTMAX,
    PERCL_LOGISTIC,
    PERCL_SQUARED,
    PERCL_ABSOLUTE,
    PERCL_HUBER,
    PERCL_POISSON,
    PERCL_PINBALL,
    PERCL_TWEEDIE,
    PERCL_GAMMA,
    PERCL_LOSS_KINDS
} percl_loss;

/* Under the pinball loss, each output is one quantile of the one target. */
enum { PERCL_MAX_QUANTILES = 20 };

/* The precision to which a dense layer's products round their operands. Sums are always float32.
 * The constants are in the order of the option's words. */
typedef enum { PERCL_FLOAT32, PERCL_TF32, PERCL_BFLOAT16 } percl_precision;

/* How many of float32's 23 bits of fraction a precision keeps. */
#define PERCL_FRACTION_BITS(precision)                                                             \
    ((precision) == PERCL_BFLOAT16 ? 7 : (precision) == PERCL_TF32 ? 10 : 23)

typedef enum { PERCL_BACKPROP, PERCL_PERCEPTRON, PERCL_POCKET } percl_algorithm;
typedef enum { PERCL_SGD, PERCL_ADAM, PERCL_OPTIMIZER_KINDS } percl_optimizer;
typedef enum { PERCL_CONSTANT, PERCL_COSINE, PERCL_SCHEDULE_KINDS } percl_schedule;

#endif
