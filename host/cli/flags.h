/* Which flags there are, and which subcommand takes which. */
#ifndef PERCL_CLI_FLAGS_H
#define PERCL_CLI_FLAGS_H

#include "command.h"

/* Lists the library's options, then the command's own flags; NULL past the last. */
const percl_option_info *percl_flag_at(size_t index);
/* The flag must exist. */
const percl_option_info *percl_flag_named(const char *name);
bool percl_flag_is_own(const percl_option_info *flag);
/* Whether repeating the flag asks for another model, and not for another column or label. */
bool percl_flag_compares(const percl_option_info *flag);
/* The flag's one-letter form, or 0. */
char percl_flag_letter(const percl_option_info *flag);
bool percl_command_takes(const percl_command *command, const percl_option_info *flag);

#endif
