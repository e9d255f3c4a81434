/* Reading rows by a schema. The public functions that take the schema from a model or look into a
 * checkpoint are in serve/model/read_rows.c and train/read_data.c. */
#ifndef PERCL_READERS_READER_H
#define PERCL_READERS_READER_H

#include "data/sheet/sheet.h"

#include <percl/arrow.h>

percl_status percl_read_file(const char *path, percl_reading how, percl_data **data,
                             percl_error *error);

/* Opens a file for percl_reader_next, which reads it in parts. */
percl_status percl_open_reader(const char *path, percl_reading how, percl_reader **reader,
                               percl_error *error);

percl_status percl_read_arrow(struct ArrowArrayStream *streams, size_t count, percl_reading how,
                              percl_data **data, percl_error *error);

#endif
