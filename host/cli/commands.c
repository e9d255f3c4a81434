#include "commands.h"

const percl_command *const percl_commands[] = {
    &percl_train_command, &percl_predict_command, &percl_eval_command,    &percl_explain_command,
    &percl_embed_command, &percl_sweep_command,   &percl_export_command,  &percl_gradcheck_command,
    &percl_bench_command, &percl_tune_command,    &percl_devices_command, NULL};
