/* The list of subcommands. Each is defined in the file of its name. */
#ifndef PERCL_CLI_COMMANDS_H
#define PERCL_CLI_COMMANDS_H

#include "command.h"

extern const percl_command percl_devices_command, percl_train_command, percl_predict_command,
    percl_eval_command, percl_explain_command, percl_embed_command, percl_gradcheck_command,
    percl_sweep_command, percl_bench_command, percl_tune_command, percl_export_command;

/* Ends with NULL. */
extern const percl_command *const percl_commands[];

#endif
