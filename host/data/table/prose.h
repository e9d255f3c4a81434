/* Telling a column of sentences from one of names, codes or other short labels. */
#ifndef PERCL_TABLE_PROSE_H
#define PERCL_TABLE_PROSE_H

#include "data/table/names.h"

typedef enum {
    PERCL_NO_PROSE,
    /* These two could also be addresses or categories, which the caller must rule out. */
    PERCL_PHRASES,
    PERCL_SENTENCES,
    PERCL_PARAGRAPHS
} percl_prose;

/* Goes by the column's name, and by its different texts. */
percl_prose percl_find_prose(const char *name, const percl_names *texts);

#endif
