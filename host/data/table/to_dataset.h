/* Turning a sheet's rows into a data set. */
#ifndef PERCL_TABLE_TO_DATASET_H
#define PERCL_TABLE_TO_DATASET_H

#include "data/table/sheet.h"

/* Moves the rows so far into a data set. If the sheet has an expected schema, more rows may then be
 * added. */
percl_status percl_sheet_to_dataset(percl_sheet *sheet, percl_data **data, percl_error *error);

#endif
