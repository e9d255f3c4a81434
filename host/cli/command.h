/* What a subcommand is, and the parsed command line that it is run with. */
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

/* The data flags that still apply to a file that is read for a trained model. */
#define PERCL_LATER_FILE_FLAGS                                                                     \
    "target labels ignore missing not-missing format separator decimal date-order header "         \
    "skip-rows keep-lines encoding"

struct percl_invocation {
    const percl_command *command; /* NULL if none was named */
    const char *operands[2];      /* NULL where absent */
    percl_options *options;       /* the flags that are options of the library */
    json_t *flags;                /* [name, value] pairs, in the order given */
    json_t *words;                /* the arguments that are not flags */
    json_t *notices;              /* the notices already shown, as keys */
    bool json;
    bool quiet;
    percl_error error;
};

#endif
