/* Reading dates inside an ONNX graph. All values here are [rows, 1]. */
#ifndef PERCL_FORMATS_ONNX_DATES_H
#define PERCL_FORMATS_ONNX_DATES_H

#include "data/encode/fitted.h"
#include "serve/export/onnx/graph.h"

/* Gives the strings' seconds since 1970, as doubles, and whether each is a date that the column
 * takes. docs/serving.md lists the spellings. */
const char *percl_onnx_seconds(percl_graph *graph, const char *strings, const percl_column *column,
                               const char **readable);

const char *percl_onnx_has_digit(percl_graph *graph, const char *strings);

/* As percl_date_part, in floats. */
const char *percl_onnx_date_part(percl_graph *graph, const char *seconds,
                                 const percl_feature *feature);

#endif
