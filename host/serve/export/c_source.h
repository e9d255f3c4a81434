/* The predictor's source as text, and how it becomes the code of an exported C header. */
#ifndef PERCL_SERVE_C_SOURCE_H
#define PERCL_SERVE_C_SOURCE_H

#include <stdbool.h>
#include <stdio.h>

/* cmake/Header.cmake embeds these. A model's tables go between them. */
extern const char percl_source_before_tables[], percl_source_after_tables[];

/* What the names of one header start with: in lower case or as given, and in capitals. */
typedef struct {
    char name[64], capitals[64];
} percl_c_prefix;

/* Writes those definitions of `source` that the `wanted` names need, with the prefix on all their
 * names. `wanted` ends with NULL. False if there is no memory. */
bool percl_write_needed_source(const char *source, const char *const *wanted,
                               const percl_c_prefix *prefix, FILE *out);

#endif
