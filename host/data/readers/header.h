/* Whether a line is a header, judged by the rows under it. */
#ifndef PERCL_READERS_HEADER_H
#define PERCL_READERS_HEADER_H

#include "data/readers/sample.h"
#include "data/sheet/sheet.h"

typedef struct {
    const percl_sample *sample;
    const percl_sheet *sheet;
    size_t width; /* of the table */
    size_t row;   /* in the sample */
} percl_top_line;

typedef enum {
    PERCL_NO_HEADER,
    PERCL_UNCLEAR_HEADER,
    PERCL_LIKELY_HEADER,
    PERCL_SURE_HEADER
} percl_header_verdict;

percl_header_verdict percl_judge_header(const percl_top_line *t);

/* R writes a header that is one name short if the first column holds row names, which all differ.
 */
bool percl_lacks_row_name(const percl_top_line *t);

#endif
