/* An ONNX graph's inputs, and their preprocessing. */
#ifndef PERCL_SERVE_ONNX_INPUTS_H
#define PERCL_SERVE_ONNX_INPUTS_H

#include "serve/export/export.h"
#include "serve/export/onnx/graph.h"

/* What a row's outputs depend on besides the network. Each is [rows, 1], or NULL for a model that
 * has no such column. */
typedef struct {
    const char *faults;   /* NaN in a row with a date that cannot be read, and else 0 */
    const char *exposure; /* NaN where it is negative */
} percl_row_terms;

/* Declares the graph's inputs, and gives the network's. */
const char *percl_onnx_inputs(percl_graph *graph, const percl_export *from, percl_row_terms *terms);

/* words.c: from [rows, 1] strings to [rows, 1 + scores], in which the scores follow one spare
 * column. One of the strings must have a word between spaces, and a word before a comma. */
const char *percl_onnx_text_scores(percl_graph *graph, const char *strings,
                                   const percl_lexicon *lexicon);

/* The rest is in dates.c, and all its values are [rows, 1]. */

/* Gives the strings' seconds since 1970, as doubles, and whether each is a date that the column
 * takes. docs/serving.md lists the spellings. */
const char *percl_onnx_seconds(percl_graph *graph, const char *strings, const percl_column *column,
                               const char **readable);

const char *percl_onnx_has_digit(percl_graph *graph, const char *strings);

/* As percl_date_part, in floats, except that the time is not held within the span of training. */
const char *percl_onnx_date_part(percl_graph *graph, const char *seconds,
                                 const percl_feature *feature);

#endif
