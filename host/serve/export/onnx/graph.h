/* Building an ONNX graph, a node at a time. A graph remembers a failed allocation and reports it
 * when it finishes, so the calls in between need no checks. Each returns the name of its value. */
#ifndef PERCL_SERVE_ONNX_GRAPH_H
#define PERCL_SERVE_ONNX_GRAPH_H

#include "base/arena.h"

typedef struct percl_graph percl_graph;

/* As ONNX numbers them. */
typedef enum {
    PERCL_ONNX_FLOAT = 1,
    PERCL_ONNX_INT64 = 7,
    PERCL_ONNX_STRING = 8,
    PERCL_ONNX_DOUBLE = 11
} percl_onnx_type;

/* NULL if there is no memory. The graph lies in the arena, and must be finished. */
percl_graph *percl_graph_create(percl_arena *memory);

/* Zeroed memory that lasts as long as the graph, or NULL. */
void *percl_graph_allocate(percl_graph *graph, size_t count, size_t size);

/* Both are [rows, columns]. A name that is taken gets a number, so the inputs come before all else.
 */
const char *percl_graph_input(percl_graph *graph, const char *name, percl_onnx_type type,
                              size_t columns);
void percl_graph_output(percl_graph *graph, const char *name, const char *value,
                        percl_onnx_type type, size_t columns);

/* Constants. A tensor's floats and a string's text are borrowed, and a vector is copied. */
const char *percl_graph_tensor(percl_graph *graph, const float *values, size_t rank,
                               const size_t *shape);
const char *percl_graph_vector(percl_graph *graph, percl_onnx_type type, const void *values,
                               size_t count);
const char *percl_graph_string(percl_graph *graph, const char *text);

/* The inputs end at the first NULL. The name of the operation is copied. */
const char *percl_graph_node(percl_graph *graph, const char *operation, const char *a,
                             const char *b, const char *c);
const char *percl_graph_node_of(percl_graph *graph, const char *operation,
                                const char *const *inputs, size_t count);

/* Turns each string into the value of its key, or `other`. It borrows the keys and values. */
const char *percl_graph_look_up(percl_graph *graph, const char *strings, char *const *keys,
                                const float *values, size_t count, float other);

/* These add to the latest node. The last gives it one more output, which may go unused. */
void percl_graph_attribute(percl_graph *graph, const char *name, int64_t value);
void percl_graph_text_attribute(percl_graph *graph, const char *name, const char *text);
const char *percl_graph_spare_output(percl_graph *graph);

/* Adds to the metadata, and copies the text. NULL stands for a failed allocation. */
void percl_graph_note(percl_graph *graph, const char *key, const char *text);

/* Writes the graph to a file. */
percl_status percl_graph_finish(percl_graph *graph, const char *path, percl_error *error);

/* Short ways to add common nodes, so that a formula reads as one. */

static inline const char *scalar(percl_graph *graph, float value) {
    return percl_graph_vector(graph, PERCL_ONNX_FLOAT, &value, 1);
}

static inline const char *wide_scalar(percl_graph *graph, double value) {
    return percl_graph_vector(graph, PERCL_ONNX_DOUBLE, &value, 1);
}

static inline const char *unary(percl_graph *graph, const char *operation, const char *x) {
    return percl_graph_node(graph, operation, x, NULL, NULL);
}

static inline const char *binary(percl_graph *graph, const char *operation, const char *a,
                                 const char *b) {
    return percl_graph_node(graph, operation, a, b, NULL);
}

static inline const char *choose(percl_graph *graph, const char *truths, const char *yes,
                                 const char *no) {
    return percl_graph_node(graph, "Where", truths, yes, no);
}

/* Combines every row of x with a constant vector. */
static inline const char *with(percl_graph *graph, const char *operation, const char *x,
                               const float *values, size_t count) {
    return binary(graph, operation, x, percl_graph_vector(graph, PERCL_ONNX_FLOAT, values, count));
}

static inline const char *with_number(percl_graph *graph, const char *operation, const char *x,
                                      float number) {
    return binary(graph, operation, x, scalar(graph, number));
}

static inline const char *with_double(percl_graph *graph, const char *operation, const char *x,
                                      double number) {
    return binary(graph, operation, x, wide_scalar(graph, number));
}

static inline const char *along_rows(percl_graph *graph, const char *operation, const char *a,
                                     const char *b) {
    const char *result = binary(graph, operation, a, b);
    percl_graph_attribute(graph, "axis", 1);
    return result;
}

static inline const char *cast(percl_graph *graph, const char *x, percl_onnx_type type) {
    const char *result = unary(graph, "Cast", x);
    percl_graph_attribute(graph, "to", type);
    return result;
}

static inline const char *integer(percl_graph *graph, int64_t value) {
    return percl_graph_vector(graph, PERCL_ONNX_INT64, &value, 1);
}

/* [rows, 1] */
static inline const char *column_of(percl_graph *graph, const char *x, size_t column) {
    return along_rows(graph, "Gather", x, integer(graph, (int64_t)column));
}

#endif
