/* Rows of totals and statistics. They have the shape of data, so only their label and their
 * arithmetic tell them apart. */
#ifndef PERCL_READERS_TOTALS_H
#define PERCL_READERS_TOTALS_H

#include "data/readers/shape.h"

/* A repeated header or a row of totals ends one part of a table, and the next has its own sums. */
typedef struct {
    percl_sheet *sheet;
    const percl_shape *shape;
    size_t rows;          /* of data so far */
    double *earlier_sums; /* [width]: of the parts before this one */
} percl_totals;

void percl_totals_add(percl_totals *totals, const percl_record *row);
void percl_totals_end_part(percl_totals *totals);

/* Whether both the label and the numbers show totals, which is enough anywhere in a table. */
bool percl_is_total(const percl_totals *totals, const percl_record *row, bool under_header);
/* Whether one of the two shows totals or statistics, which is enough below the last row. */
bool percl_is_summary(const percl_totals *totals, const percl_record *row);

#endif
