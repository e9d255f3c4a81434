/* Deciding what each column of training data is, and what the task is. */
#ifndef PERCL_TABLE_GUESS_H
#define PERCL_TABLE_GUESS_H

#include "data/table/sheet.h"

/* Decides what training data's columns and task are, once all its rows are in. */
percl_status percl_sheet_guess_columns(percl_sheet *sheet, percl_error *error);

/* Replaces one-hot targets with each row's class, stored in the first of their columns. */
percl_status percl_sheet_one_hot_to_classes(percl_sheet *sheet, percl_error *error);

#endif
