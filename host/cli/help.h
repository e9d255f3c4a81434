/* The help and the manual page, both from the tables of commands and flags. */
#ifndef PERCL_CLI_HELP_H
#define PERCL_CLI_HELP_H

#include "command.h"

/* Both print to standard output. Without a command, the help lists the commands. */
void percl_print_help(const percl_command *command);
void percl_print_manual(void);

#endif
