/* The subcommands, and the parsed command line that each is run with. */
#ifndef PERCL_CLI_COMMAND_H
#define PERCL_CLI_COMMAND_H

#include <jansson.h>
#include <percl/percl.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct percl_invocation percl_invocation;

typedef struct {
    const char *name;
    const char *operands; /* as help shows them */
    size_t least_operands, most_operands;
    const char *summary;
    const char *example;
    /* The groups and single flags that it takes besides "general" and "device", between spaces. */
    const char *takes;
    bool compares; /* whether it takes several networks or settings at once */
    percl_status (*run)(percl_invocation *call);
} percl_command;

/* The data flags that apply to a file whose columns a model has settled. */
#define PERCL_LATER_FILE_FLAGS                                                                     \
    "target labels ignore missing format separator decimal header skip-rows encoding"

struct percl_invocation {
    const percl_command *command; /* NULL if none was named */
    const char *operands[2];      /* NULL where absent */
    percl_options *options;       /* the library's share of the flags */
    json_t *flags;                /* [name, value] pairs, in the order given */
    json_t *words;                /* the arguments that are not flags */
    json_t *notices;              /* the set of those already shown */
    bool json;
    bool quiet;
    percl_error error;
};

extern const percl_command percl_devices_command, percl_train_command, percl_predict_command,
    percl_eval_command, percl_embed_command, percl_gradcheck_command, percl_sweep_command,
    percl_bench_command, percl_export_command;

/* Ends with NULL. */
extern const percl_command *const percl_commands[];

/* Lists the library's options, then the command's own flags; NULL past the last. */
const percl_option_info *percl_flag_at(size_t index);
bool percl_flag_is_own(const percl_option_info *flag);
/* Whether a further value is a further model, and not a further column or label. */
bool percl_flag_compares(const percl_option_info *flag);
/* The flag's one-letter form, or 0. */
char percl_flag_letter(const percl_option_info *flag);
bool percl_command_takes(const percl_command *command, const percl_option_info *flag);

/* Fills a zeroed `call`. Release it whether or not this succeeds. */
percl_status percl_invocation_parse(int argc, const char **argv, percl_invocation *call);
void percl_invocation_release(percl_invocation *call);

/* The last value that a flag was given, "true" for a switch, or NULL. */
const char *percl_given(const percl_invocation *call, const char *name);

/* Reads one of the command's own flags, or its default, as a whole number. Leaves `count` alone if
 * there is neither. */
percl_status percl_given_count(percl_invocation *call, const char *name, size_t least,
                               size_t *count);

/* Both print to standard output. Without a command, the help lists the commands. */
void percl_print_help(const percl_command *command);
void percl_print_manual(void);

#endif
