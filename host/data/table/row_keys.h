/* What tells a row apart besides its features: the cells that are kept as written, its group and
 * its time. They are noted beside a sheet's cells, whatever the roles of their columns. */
#ifndef PERCL_TABLE_ROW_KEYS_H
#define PERCL_TABLE_ROW_KEYS_H

#include "data/table/dataset.h"
#include "data/table/sheet.h"

/* Notes the keys of the row that is being added. A cell is its text, or where there is none its
 * number. */
percl_status percl_sheet_note_keys(percl_sheet *sheet, const char *const *texts,
                                   const double *numbers, percl_error *error);

/* Moves the keys of the rows so far into `keys`, which is zeroed. */
percl_status percl_sheet_take_keys(percl_sheet *sheet, percl_row_keys *keys, percl_error *error);

#endif
