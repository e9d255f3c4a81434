/* The lines of a table that are plainly not data: a repeated header, a row of units, totals, and
 * notes. They are left out with a notice. */
#ifndef PERCL_READERS_ASIDES_H
#define PERCL_READERS_ASIDES_H

#include "readers/records.h"
#include "table/sheet.h"

/* Set the first two fields, and leave the rest zero. */
typedef struct {
    percl_sheet *sheet;
    const bool *numeric;                /* as in percl_dialect, */
    bool amounts;                       /* as is this */
    percl_names header;                 /* its cells, each once */
    size_t *header_cells, header_count; /* among those, in order */
    bool numeral_in_header;             /* one of them starts as a number does */
    size_t rows;                        /* of data so far */
    bool at_start;                      /* none has followed the last header */
    double *part_sums; /* [width]: the columns' sums up to the last header or totals */
    /* Looking ahead has shown whether the lines before this one end a table. */
    size_t known_until;
    bool ending;
    unsigned char left_out[8]; /* by each rule, as far as notices name them */
} percl_asides;

/* Call it once the sheet has begun. `header` is NULL without one. False when out of memory. */
bool percl_asides_begin(percl_asides *asides, const percl_records *header);
void percl_asides_clear(percl_asides *asides);

/* Judges the current record, which is not blank. It may read ahead, but does not move on. */
percl_status percl_asides_judge(percl_asides *asides, const percl_records *records, bool *left_out,
                                percl_error *error);

#endif
