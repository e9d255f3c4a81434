/* The options whose values have a syntax of their own. Each has a check for its row in table.c. */
#ifndef PERCL_OPTIONS_SYNTAX_H
#define PERCL_OPTIONS_SYNTAX_H

#include "backend/graph/architecture.h"

#include <percl/status.h>

/* Hidden layers. A value of the option "hidden" is `none`, or widths separated by commas. A width
 * may be a range, 1..12, or a range with a factor, 16..4096x2, so one value may list many networks.
 */
typedef struct {
    size_t count;
    uint32_t widths[PERCL_MAX_LAYERS - 1];
} percl_hidden;

percl_status percl_hidden_check(const char *value, percl_error *error);

/* How many networks a checked value lists, or SIZE_MAX if too many to count; and one of them. */
size_t percl_hidden_count(const char *value);
void percl_hidden_at(const char *value, size_t index, percl_hidden *hidden);

void percl_hidden_spell(const percl_hidden *hidden, char *text, size_t size);

/* To and from an architecture's widths. */
void percl_set_widths(percl_architecture *architecture, size_t inputs, const percl_hidden *hidden,
                      size_t outputs);
percl_hidden percl_hidden_of(const percl_architecture *architecture);

/* The option "quantiles" has levels between 0 and 1, separated by commas. Model files spell them
 * alike. Parsing sorts the levels, drops repeats and adds the median, and returns false for any
 * other text. */
bool percl_quantiles_parse(const char *text, percl_quantiles *quantiles);
percl_status percl_quantiles_check(const char *text, percl_error *error);

enum { PERCL_QUANTILES_TEXT = PERCL_MAX_QUANTILES * 32 };
void percl_quantiles_spell(const percl_quantiles *quantiles, char text[PERCL_QUANTILES_TEXT]);

/* A value of the option "class-weights". */
typedef struct {
    const char *label; /* NULL for "balanced"; it does not end with a zero */
    size_t length;
    double weight;
} percl_class_weight;

percl_class_weight percl_class_weight_of(const char *value);
percl_status percl_class_weight_check(const char *value, percl_error *error);

#endif
