/* Building an ONNX graph, a node at a time. A graph remembers a failed allocation and reports it
 * when it finishes, so the calls in between need no checks. Each returns the name of its value. */
#ifndef PERCL_FORMATS_ONNX_GRAPH_H
#define PERCL_FORMATS_ONNX_GRAPH_H

#include <percl/status.h>

typedef struct percl_graph percl_graph;

/* Its one input is `input`, floats [rows, columns]. NULL if there is no memory. */
percl_graph *percl_graph_create(size_t columns);

/* Constants. The first two borrow their values, and the others copy them. The rank is at most 3. */
const char *percl_graph_tensor(percl_graph *graph, const float *values, size_t rank,
                               const size_t *shape);
const char *percl_graph_floats(percl_graph *graph, const float *values, size_t count);
const char *percl_graph_number(percl_graph *graph, float number);
const char *percl_graph_indices(percl_graph *graph, const int64_t *values, size_t count);

/* The inputs end at the first NULL. */
const char *percl_graph_node(percl_graph *graph, const char *operation, const char *a,
                             const char *b, const char *c);

/* Gives the latest node its one attribute. "axes" is a list of the one value. */
void percl_graph_attribute(percl_graph *graph, const char *name, int64_t value);

/* Adds to the metadata, and borrows the text. NULL stands for a failed allocation. */
void percl_graph_note(percl_graph *graph, const char *key, const char *text);

/* Names the latest node's value as the output, floats [rows, columns]. Frees the graph, whatever
 * the result. The caller frees the bytes. */
percl_status percl_graph_finish(percl_graph *graph, const char *output, size_t columns,
                                void **bytes, size_t *size, percl_error *error);

#endif
