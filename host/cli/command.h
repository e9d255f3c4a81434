/* A parsed command line, and the commands that run it. */
#ifndef PERCL_CLI_COMMAND_H
#define PERCL_CLI_COMMAND_H

#include "base/error.h"

#include <jansson.h>
#include <percl/percl.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct percl_invocation percl_invocation;

typedef struct {
    const char *name;
    const char *operands; /* as help shows them */
    size_t operand_count;
    bool operands_optional;
    const char *summary;
    const char *example;
    /* The groups and single flags that it takes besides "general" and "device", between spaces. */
    const char *takes;
    bool compares; /* whether it takes several networks or settings at once */
    percl_status (*run)(percl_invocation *call);
} percl_command;

typedef struct {
    const percl_option_info *flag;
    const char *value; /* "true" for a flag that takes none */
} percl_given_flag;

struct percl_invocation {
    const percl_command *command; /* NULL if none was named */
    const char *operands[2];      /* NULL where absent */
    percl_given_flag *flags;      /* in the order given */
    size_t flag_count;
    percl_options *options; /* the flags that are options of the library */
    bool json;
    bool quiet;

    /* What the command has opened. main releases these, so a command can return at any point. */
    percl_device *device;
    percl_model *model;
    percl_predictor *predictor;
    percl_data *data;
    percl_evaluation *evaluation;

    json_t *notices;  /* the notices already shown, as keys */
    bool lost_output; /* memory ran out while a table was made */
    percl_error error;
};

/* Leaves a message for main to print, and yields the status. */
#define PERCL_REFUSE(call, status, ...)                                                            \
    (snprintf((call)->error.message, sizeof((call)->error.message), __VA_ARGS__), (status))
#define PERCL_USAGE(call, ...) PERCL_REFUSE(call, PERCL_ERROR_ARGUMENT, __VA_ARGS__)

static inline percl_status percl_out_of_memory(percl_invocation *call) {
    return PERCL_REFUSE(call, PERCL_ERROR_MEMORY, "out of memory");
}

/* flags.c */

/* Lists the library's options, then the command's own flags. Gives NULL past the last. */
const percl_option_info *percl_flag_at(size_t index);
/* The flag that a text such as "lr" or "lr=1" names, or NULL. */
const percl_option_info *percl_flag_named(const char *text);
/* Whether the command handles the flag itself, since the library does not know it. */
bool percl_flag_is_own(const percl_option_info *flag);
/* Whether repeating the flag asks for another model, and not for another column or label. */
bool percl_flag_compares(const percl_option_info *flag);
/* The flag's one-letter form, or 0. */
char percl_flag_letter(const percl_option_info *flag);
bool percl_command_takes(const percl_command *command, const percl_option_info *flag);

/* The last value that a flag was given, or NULL. */
const char *percl_given(const percl_invocation *call, const char *name);
/* Reads one of the command's own flags, or its default, as a whole number. Leaves `count` alone if
 * there is neither. */
percl_status percl_given_count(percl_invocation *call, const char *name, size_t least,
                               size_t *count);
/* Fails if a file to be written cannot be, is also read, is named twice, or holds anything but an
 * earlier output of its kind. */
percl_status percl_check_outputs(percl_invocation *call);

/* arguments.c */

/* Fills a zeroed `call` from the arguments, which end with NULL. */
percl_status percl_parse_arguments(const char **arguments, percl_invocation *call);
/* Both print to standard output. Without a command, the help lists the commands. */
void percl_print_help(const percl_command *command);
void percl_print_manual(void);

/* The commands. Each is in the file of its name, unless noted. */

percl_status percl_train_command(percl_invocation *call); /* also sweep */
percl_status percl_predict_command(percl_invocation *call);
percl_status percl_embed_command(percl_invocation *call); /* predict.c */
percl_status percl_eval_command(percl_invocation *call);
percl_status percl_explain_command(percl_invocation *call); /* eval.c */
percl_status percl_export_command(percl_invocation *call);
percl_status percl_gradcheck_command(percl_invocation *call);
percl_status percl_bench_command(percl_invocation *call);
percl_status percl_tune_command(percl_invocation *call); /* bench.c */
percl_status percl_devices_command(percl_invocation *call);

/* predict.c also makes the file of --out-of-fold, for a job on the invocation's data. */

/* Refuses to replace any file but an earlier one, whose kept columns this data has too. */
percl_status percl_check_out_of_fold(percl_invocation *call, const char *path);
/* Writes the best model's predictions of the held-out rows, in the order of the data. */
percl_status percl_write_out_of_fold(percl_invocation *call, const percl_job *job,
                                     const percl_model *best, const char *path);

#endif
