/* The source of the functions that an exported C header may call. In it, @ stands for the header's
 * name. An operator of an activation's formula is the helper of that name in lower case. */
#ifndef PERCL_FORMATS_C_HELPERS_H
#define PERCL_FORMATS_C_HELPERS_H

#include <stdint.h>

typedef struct {
    const char *call; /* how a call of it starts: "@_tanh(" */
    const char *source;
} percl_c_helper;

/* A helper calls only earlier ones. There are at most 64, and the list ends with NULLs. */
extern const percl_c_helper percl_c_helpers[];

/* A bit for each helper that the code needs, directly or through another. */
uint64_t percl_c_helpers_needed(const char *code);

#endif
