#include "parse.h"

#include "commands.h"
#include "flags.h"
#include "given.h"
#include "output.h"

#include <popt.h>
#include <stdlib.h>
#include <string.h>

static const char *text_at(const json_t *list, size_t index) {
    return json_string_value(json_array_get(list, index));
}

/* Every flag of every subcommand, so that a misplaced one is told apart from a misspelt one. */
static struct poptOption *make_table(void) {
    size_t count = 0;
    while (percl_flag_at(count)) {
        count++;
    }
    struct poptOption *table = calloc(count + 1, sizeof *table);
    for (size_t i = 0; table && i < count; i++) {
        const percl_option_info *flag = percl_flag_at(i);
        table[i].longName = flag->name;
        table[i].shortName = percl_flag_letter(flag);
        table[i].argInfo = flag->argument ? POPT_ARG_STRING : POPT_ARG_NONE;
        table[i].val = (int)i + 1;
    }
    return table;
}

static percl_status refuse_flag(percl_invocation *call, const char *argument) {
    char name[128];
    argument += strspn(argument, "-");
    snprintf(name, sizeof name, "%.*s", (int)strcspn(argument, "="), argument);
    const percl_option_info *flag = NULL;
    for (size_t i = 0; (flag = percl_flag_at(i)); i++) {
        if (strcmp(flag->name, name) == 0) {
            return PERCL_USAGE(call, "write --%s, with two dashes", name);
        }
    }
    /* The library suggests the nearest of its options. It does not know the command's flags. */
    percl_options_set(call->options, name, NULL, &call->error);
    for (size_t i = 0; !strchr(call->error.message, '?') && (flag = percl_flag_at(i)); i++) {
        if (percl_flag_is_own(flag) && strncmp(flag->name, name, 3) == 0) {
            return PERCL_USAGE(call, "unknown option \"%s\"; did you mean \"%s\"?", name,
                               flag->name);
        }
    }
    return PERCL_ERROR_ARGUMENT;
}

static percl_status read_arguments(poptContext context, percl_invocation *call) {
    int found = 0;
    while ((found = poptGetNextOpt(context)) > 0) {
        const percl_option_info *flag = percl_flag_at((size_t)found - 1);
        char *value = poptGetOptArg(context);
        const bool lacks_value = flag->argument && (!value || strncmp(value, "--", 2) == 0);
        json_t *text = json_string_nocheck(flag->argument && value ? value : "true");
        percl_json_append(&call->flags, json_pack("[so]", flag->name, text));
        free(value);
        if (lacks_value) {
            return PERCL_USAGE(call, "--%s needs a value: %s", flag->name, flag->argument);
        }
    }
    if (found == POPT_ERROR_BADOPT) {
        return refuse_flag(call, poptBadOption(context, 0));
    }
    if (found != -1) {
        return PERCL_USAGE(call, "%s: %s", poptBadOption(context, 0), poptStrerror(found));
    }
    for (const char *word = NULL; (word = poptGetArg(context));) {
        percl_json_append(&call->words, json_string_nocheck(word));
    }
    return call->flags && call->words ? PERCL_OK : percl_out_of_memory(call);
}

static percl_status choose_command(percl_invocation *call) {
    const char *name = text_at(call->words, 0);
    if (name && strcmp(name, "help") == 0) {
        percl_json_append(&call->flags, json_pack("[ss]", "help", "true"));
        name = text_at(call->words, 1);
    }
    for (size_t i = 0; name && percl_commands[i]; i++) {
        if (strcmp(percl_commands[i]->name, name) == 0) {
            call->command = percl_commands[i];
        }
    }
    return name && !call->command ? PERCL_USAGE(call, "unknown command \"%s\"", name) : PERCL_OK;
}

static percl_status set_operands(percl_invocation *call) {
    const percl_command *command = call->command;
    const size_t count = json_array_size(call->words) - 1;
    if (count < command->least_operands) {
        return PERCL_USAGE(call, "an argument is missing: percl %s %s", command->name,
                           command->operands);
    }
    if (count > command->most_operands) {
        return PERCL_USAGE(call, "unexpected argument \"%s\": percl %s %s",
                           text_at(call->words, command->most_operands + 1), command->name,
                           command->operands);
    }
    for (size_t i = 0; i < count; i++) {
        call->operands[i] = text_at(call->words, i + 1);
    }
    return PERCL_OK;
}

static percl_status apply_flag(percl_invocation *call, size_t index) {
    const json_t *pair = json_array_get(call->flags, index);
    const percl_option_info *flag = percl_flag_named(text_at(pair, 0));
    const char *value = text_at(pair, 1);
    if (!percl_command_takes(call->command, flag)) {
        return PERCL_USAGE(call, "--%s does not apply to %s", flag->name, call->command->name);
    }
    if (percl_flag_is_own(flag)) {
        return PERCL_OK;
    }
    if (!flag->repeatable) {
        const char *earlier = percl_given_before(call, flag->name, index);
        if (call->command->compares && earlier && strcmp(earlier, value) != 0) {
            return PERCL_USAGE(call, "%s cannot compare values of --%s; run it once for each",
                               call->command->name, flag->name);
        }
        return percl_options_set(call->options, flag->name, value, &call->error);
    }
    const bool several = percl_given_before(call, flag->name, index) || strstr(value, "..");
    if (several && !call->command->compares && percl_flag_compares(flag)) {
        return PERCL_USAGE(call, "%s takes one --%s; to compare several, use percl sweep",
                           call->command->name, flag->name);
    }
    return percl_options_add(call->options, flag->name, value, &call->error);
}

static percl_status interpret(percl_invocation *call) {
    percl_status status = choose_command(call);
    call->json = percl_given(call, "json") != NULL;
    call->quiet = percl_given(call, "quiet") != NULL;
    if (status != PERCL_OK || percl_given(call, "help") || percl_given(call, "version")) {
        return status;
    }
    if (!call->command) {
        return PERCL_USAGE(call, "name a command, such as: %s", percl_train_command.example);
    }
    for (size_t i = 0; status == PERCL_OK && i < json_array_size(call->flags); i++) {
        status = apply_flag(call, i);
    }
    return status == PERCL_OK ? set_operands(call) : status;
}

percl_status percl_invocation_parse(int argc, const char **argv, percl_invocation *call) {
    call->flags = json_array();
    call->words = json_array();
    call->notices = json_object();
    struct poptOption *table = make_table();
    poptContext context = table ? poptGetContext("percl", argc, argv, table, 0) : NULL;
    percl_status status =
        context ? percl_options_create(&call->options, &call->error) : percl_out_of_memory(call);
    if (status == PERCL_OK) {
        status = read_arguments(context, call);
    }
    if (status == PERCL_OK) {
        status = interpret(call);
    }
    poptFreeContext(context);
    free(table);
    return status;
}

void percl_invocation_release(percl_invocation *call) {
    percl_options_free(call->options);
    json_decref(call->flags);
    json_decref(call->words);
    json_decref(call->notices);
}
