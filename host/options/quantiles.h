/* The option "quantiles": levels between 0 and 1, separated by commas. Model files spell them
 * alike. */
#ifndef PERCL_OPTIONS_QUANTILES_H
#define PERCL_OPTIONS_QUANTILES_H

#include "backend/graph/architecture.h"

#include <percl/status.h>
#include <stdbool.h>

/* Sorts the levels, drops repeats and adds the median. Returns false for any other text. */
bool percl_quantiles_parse(const char *text, percl_quantiles *quantiles);
percl_status percl_quantiles_check(const char *text, percl_error *error);

enum { PERCL_QUANTILES_TEXT = PERCL_MAX_QUANTILES * 32 };
void percl_quantiles_spell(const percl_quantiles *quantiles, char text[PERCL_QUANTILES_TEXT]);

#endif
