/* The lines that --skip-rows passes over, in training and in later files. */
#ifndef PERCL_READERS_SKIP_H
#define PERCL_READERS_SKIP_H

#include "data/readers/source.h"
#include "data/sheet/sheet.h"

/* Skips as many lines as the option says. Without it, skips as many as training did, if the file
 * begins as the training file did. */
percl_status percl_skip_lines(percl_source *source, percl_sheet *sheet, percl_error *error);

#endif
