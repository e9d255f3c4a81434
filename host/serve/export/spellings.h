/* An export cannot match text as percl does, by case, accents or value. So it gets a table of the
 * spellings that training saw and of other likely ones, each with the meaning that percl gives it.
 */
#ifndef PERCL_FORMATS_SPELLINGS_H
#define PERCL_FORMATS_SPELLINGS_H

#include "data/table/schema.h"

typedef struct {
    percl_names texts; /* sorted by their bytes */
    float *values;     /* of each: NaN if it means a missing value, and else a category's index */
    float other;       /* of any other text */
} percl_spellings;

/* Fills zeroed spellings. False if there is no memory; clear them also then. */
bool percl_list_spellings(const percl_schema *schema, const percl_column *column,
                          percl_spellings *spellings);
void percl_spellings_clear(percl_spellings *spellings);

#endif
