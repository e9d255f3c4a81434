/* The lines between a table's header and its first row: units, and more of the header. */
#ifndef PERCL_READERS_UNITS_ROW_H
#define PERCL_READERS_UNITS_ROW_H

#include "data/readers/shape.h"

/* `line` is under the header, and is the last that its source has read. */
bool percl_is_units_row(const percl_shape *shape, const percl_record *line, percl_match m);

#endif
