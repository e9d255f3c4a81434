/* A column of text in an ONNX graph: the scores of data/encode/words.h. ONNX has no loop over
 * characters, so the graph keeps a list of the pieces of all the rows' texts, and splits those at
 * one separator after another. */
#include "base/text.h"
#include "serve/export/onnx/inputs.h"

/* Two vectors: each piece of text, and the row that it came from. */
typedef struct {
    const char *texts, *rows;
} pieces;

static const char *flatten(percl_graph *graph, const char *x) {
    return binary(graph, "Reshape", x, integer(graph, -1));
}

static const char *end_to_end(percl_graph *graph, const char *a, const char *b) {
    const char *both = binary(graph, "Concat", a, b);
    percl_graph_attribute(graph, "axis", 0);
    return both;
}

static const char *size_along(percl_graph *graph, const char *x, int64_t axis) {
    return binary(graph, "Gather", unary(graph, "Shape", x), integer(graph, axis));
}

/* StringSplit gives a row for each piece, filled up with empty strings, which are dropped here. */
static pieces split(percl_graph *graph, pieces from, const char *separator, size_t size) {
    char delimiter[4] = "";
    memcpy(delimiter, separator, size);
    const char *table = unary(graph, "StringSplit", from.texts);
    percl_graph_text_attribute(graph, "delimiter", delimiter);
    percl_graph_spare_output(graph);
    const char *texts = flatten(graph, table);
    const char *empty = binary(graph, "Equal", texts, percl_graph_string(graph, ""));
    const char *places = flatten(graph, unary(graph, "NonZero", unary(graph, "Not", empty)));
    const char *sources = binary(graph, "Div", places, size_along(graph, table, 1));
    return (pieces){binary(graph, "Gather", texts, places),
                    binary(graph, "Gather", from.rows, sources)};
}

static pieces keep(percl_graph *graph, pieces from, const char *truths) {
    return (pieces){binary(graph, "Compress", from.texts, truths),
                    binary(graph, "Compress", from.rows, truths)};
}

/* Most pieces between spaces are words already. Only the others go through all the splits. */
static pieces find_words(percl_graph *graph, pieces texts) {
    const pieces runs = split(graph, texts, " ", 1);
    const char *whole = unary(graph, "RegexFullMatch", runs.texts);
    percl_graph_text_attribute(graph, "pattern", "[\\pL\\pN]+");
    const pieces words = keep(graph, runs, whole);
    pieces others = keep(graph, runs, unary(graph, "Not", whole));
    for (const char *at = &(PERCL_ASCII_SEPARATORS PERCL_OTHER_SEPARATORS)[1]; *at;
         at += percl_separator_size(at)) {
        others = split(graph, others, at, percl_separator_size(at));
    }
    return (pieces){end_to_end(graph, words.texts, others.texts),
                    end_to_end(graph, words.rows, others.rows)};
}

/* Gives words.h's sums in each of `count` rows. A word of a row has the key row * `words` + word.
 */
static const char *sum_by_row(percl_graph *graph, const percl_lexicon *lexicon, const char *values,
                              const char *keys, const char *count) {
    const size_t width = 1 + lexicon->scores, shape[] = {PERCL_MOST_REPEATS + 1, width};
    float *factors = percl_graph_allocate(graph, shape[0] * width, sizeof *factors);
    for (size_t i = 0; factors && i < shape[0] * width; i++) {
        const float use = percl_word_uses[i / width];
        factors[i] = i % width == 0 ? use * use : use;
    }
    keys = unary(graph, "Unique", keys);
    percl_graph_spare_output(graph);
    percl_graph_spare_output(graph);
    const char *repeats = percl_graph_spare_output(graph);
    repeats = binary(graph, "Min", repeats, integer(graph, PERCL_MOST_REPEATS));
    const char *words = size_along(graph, values, 0);
    const char *uses =
        binary(graph, "Gather", percl_graph_tensor(graph, factors, 2, shape), repeats);
    const char *terms = binary(graph, "Gather", values, binary(graph, "Mod", keys, words));
    terms = binary(graph, "Mul", cast(graph, terms, PERCL_ONNX_DOUBLE),
                   cast(graph, uses, PERCL_ONNX_DOUBLE));
    const char *rows =
        binary(graph, "Unsqueeze", binary(graph, "Div", keys, words), integer(graph, 1));
    const char *zeros = binary(graph, "Expand", wide_scalar(graph, 0),
                               end_to_end(graph, count, integer(graph, (int64_t)width)));
    const char *sums =
        percl_graph_node(graph, "ScatterElements", zeros,
                         binary(graph, "Expand", rows, unary(graph, "Shape", terms)), terms);
    percl_graph_text_attribute(graph, "reduction", "add");
    return sums;
}

const char *percl_onnx_text_scores(percl_graph *graph, const char *strings,
                                   const percl_lexicon *lexicon) {
    /* An unknown word becomes one more word, whose values are 0. */
    const size_t width = 1 + lexicon->scores, shape[] = {lexicon->words + 1, width};
    float *table = percl_graph_allocate(graph, shape[0] * width, sizeof *table);
    float *indices = percl_graph_allocate(graph, lexicon->spelling_count, sizeof *indices);
    if (!table || !indices) {
        return NULL;
    }
    memcpy(table, lexicon->values, lexicon->words * width * sizeof *table);
    for (size_t i = 0; i < lexicon->spelling_count; i++) {
        indices[i] = (float)lexicon->word_of[i];
    }
    const char *count = size_along(graph, strings, 0);
    const char *every_row = binary(graph, "Expand", integer(graph, 1), count);
    const char *rows = flatten(graph, unary(graph, "NonZero", every_row));
    const pieces found = find_words(graph, (pieces){flatten(graph, strings), rows});
    const char *word = percl_graph_look_up(graph, found.texts, (char *const *)lexicon->spellings,
                                           indices, lexicon->spelling_count, (float)lexicon->words);
    const char *words = integer(graph, (int64_t)shape[0]);
    const char *keys = binary(graph, "Add", binary(graph, "Mul", found.rows, words),
                              cast(graph, word, PERCL_ONNX_INT64));
    const char *values = percl_graph_tensor(graph, table, 2, shape);
    const char *sums = sum_by_row(graph, lexicon, values, keys, count);
    /* A text without a known word gives 0 / 0, which is NaN. */
    const char *scores =
        binary(graph, "Div", sums, unary(graph, "Sqrt", column_of(graph, sums, 0)));
    return cast(graph, scores, PERCL_ONNX_FLOAT);
}
