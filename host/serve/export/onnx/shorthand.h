/* Short ways to add common nodes, so that a formula reads as one. */
#ifndef PERCL_FORMATS_ONNX_SHORTHAND_H
#define PERCL_FORMATS_ONNX_SHORTHAND_H

#include "serve/export/onnx/graph.h"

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
    return binary(graph, operation, x, percl_graph_floats(graph, values, count));
}

static inline const char *with_number(percl_graph *graph, const char *operation, const char *x,
                                      float number) {
    return binary(graph, operation, x, percl_graph_number(graph, number));
}

static inline const char *with_double(percl_graph *graph, const char *operation, const char *x,
                                      double number) {
    return binary(graph, operation, x, percl_graph_double(graph, number));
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
    return percl_graph_indices(graph, &value, 1);
}

/* [rows, 1] */
static inline const char *column_of(percl_graph *graph, const char *x, size_t column) {
    return along_rows(graph, "Gather", x, integer(graph, (int64_t)column));
}

#endif
