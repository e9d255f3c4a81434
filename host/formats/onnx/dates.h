/* Reading dates inside an ONNX graph. All values here are [rows, 1]. */
#ifndef PERCL_FORMATS_ONNX_DATES_H
#define PERCL_FORMATS_ONNX_DATES_H

#include "encode/fitted.h"
#include "formats/onnx/graph.h"

/* Gives the strings' seconds since 1970, as doubles, and whether each could be read. `places` is
 * from percl_date_places. docs/serving.md lists the spellings. */
const char *percl_onnx_seconds(percl_graph *graph, const char *strings, const char *places,
                               const char **readable);

/* As percl_date_part, in floats. */
const char *percl_onnx_date_part(percl_graph *graph, const char *seconds,
                                 const percl_feature *feature);

#endif
