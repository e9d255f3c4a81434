/* The files that a command line names. */
#ifndef PERCL_CLI_FILES_H
#define PERCL_CLI_FILES_H

#include "command.h"

/* Fails if a file to be written cannot be, is also read, is named twice, or holds anything but an
 * earlier output of its kind. */
percl_status percl_check_outputs(percl_invocation *call);

/* Loads the first operand, and says what is assumed of a file that has only tensors. */
percl_status percl_load_model(percl_invocation *call, percl_model **model);

/* Both write to standard error: how the task and each column were understood, and what the reader
 * guessed or left out. */
percl_status percl_describe_data(percl_invocation *call, const char *path, const percl_data *data);
void percl_show_notices(const percl_invocation *call, const percl_data *data);

#endif
