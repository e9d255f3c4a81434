/* Hidden layers, and a value of the option "hidden": `none`, or widths separated by commas. A width
 * may be a range, 1..12, or a range with a factor, 16..4096x2, so one value may list many networks.
 */
#ifndef PERCL_OPTIONS_HIDDEN_H
#define PERCL_OPTIONS_HIDDEN_H

#include "backend/graph/architecture.h"

#include <percl/status.h>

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

#endif
