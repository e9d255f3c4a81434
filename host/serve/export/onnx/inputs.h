/* An ONNX graph's inputs, and the preprocessing that serve/export/export.h describes. */
#ifndef PERCL_FORMATS_ONNX_INPUTS_H
#define PERCL_FORMATS_ONNX_INPUTS_H

#include "serve/export/export.h"
#include "serve/export/onnx/graph.h"

/* Gives the network's inputs. A model with dates also sets `faults`: [rows, 1], which is NaN in a
 * row with a date that cannot be read, and else 0. */
const char *percl_onnx_inputs(percl_graph *graph, const percl_export *from, const char **faults);

#endif
