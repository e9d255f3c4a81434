/* Deciding what each column of training data is, and what the task is. */
#ifndef PERCL_TABLE_GUESS_H
#define PERCL_TABLE_GUESS_H

#include "table/sheet.h"

/* Decides what training data's columns and task are, once all its rows are in. */
percl_status percl_sheet_understand(percl_sheet *sheet, percl_error *error);

/* Turns one output a class into one column of classes. */
percl_status percl_sheet_fold_outputs(percl_sheet *sheet, percl_error *error);

#endif
