#include "parse.h"

#include "commands.h"
#include "flags.h"
#include "given.h"
#include "output.h"

#include <string.h>

static const char *text_at(const json_t *list, size_t index) {
    return json_string_value(json_array_get(list, index));
}

/* The flag that a text such as "lr" or "lr=1" names, or NULL. It may be any subcommand's, so that a
 * misplaced flag is told apart from a misspelt one. */
static const percl_option_info *flag_by_name(const char *text) {
    const size_t length = strcspn(text, "=");
    const percl_option_info *flag = NULL;
    for (size_t i = 0; (flag = percl_flag_at(i)); i++) {
        if (strncmp(flag->name, text, length) == 0 && flag->name[length] == '\0') {
            break;
        }
    }
    return flag;
}

static const percl_option_info *flag_by_letter(char letter) {
    size_t index = 0;
    while (percl_flag_at(index) && percl_flag_letter(percl_flag_at(index)) != letter) {
        index++;
    }
    return percl_flag_at(index);
}

static const percl_option_info *long_flag(const char *argument) {
    return strncmp(argument, "--", 2) == 0 ? flag_by_name(argument + 2) : NULL;
}

static percl_status refuse_flag(percl_invocation *call, const char *argument) {
    char name[128];
    argument += strspn(argument, "-");
    snprintf(name, sizeof name, "%.*s", (int)strcspn(argument, "="), argument);
    if (flag_by_name(name)) {
        return PERCL_USAGE(call, "write --%s, with two dashes", name);
    }
    /* The library suggests the nearest of its options. It does not know the command's flags. */
    percl_options_set(call->options, name, NULL, &call->error);
    const percl_option_info *flag = NULL;
    for (size_t i = 0; !strchr(call->error.message, '?') && (flag = percl_flag_at(i)); i++) {
        if (percl_flag_is_own(flag) && strncmp(flag->name, name, 3) == 0) {
            return PERCL_USAGE(call, "unknown option \"%s\"; did you mean \"%s\"?", name,
                               flag->name);
        }
    }
    return PERCL_ERROR_ARGUMENT;
}

/* `value` was in the flag's own argument, or is NULL. Otherwise the next argument is the value,
 * whatever it starts with, unless it is itself a flag: then the value was probably forgotten. */
static percl_status add_flag(percl_invocation *call, const percl_option_info *flag,
                             const char *value, const char ***rest) {
    if (value && !flag->argument) {
        return PERCL_USAGE(call, "--%s takes no value; give it alone, or leave it out", flag->name);
    }
    if (!value && flag->argument) {
        value = **rest;
        if (!value) {
            return PERCL_USAGE(call, "--%s needs a value: %s", flag->name, flag->argument);
        }
        if (long_flag(value) ||
            (value[0] == '-' && value[1] && !value[2] && flag_by_letter(value[1]))) {
            return PERCL_USAGE(call, "--%s needs a value: %s; if %s is the value, write --%s=%s",
                               flag->name, flag->argument, value, flag->name, value);
        }
        ++*rest;
    }
    json_t *text = json_string_nocheck(value ? value : "true");
    percl_json_append(&call->flags, json_pack("[so]", flag->name, text));
    return PERCL_OK;
}

/* Letters may be joined, and the last may have its value attached: -qo FILE, -oFILE, -o=FILE. */
static percl_status add_letters(percl_invocation *call, const char *argument, const char ***rest) {
    percl_status status = PERCL_OK;
    for (const char *letter = argument + 1; status == PERCL_OK && *letter; letter++) {
        const percl_option_info *flag = flag_by_letter(*letter);
        if (!flag) {
            return refuse_flag(call, argument);
        }
        if (flag->argument && letter[1]) {
            return add_flag(call, flag, letter + 1 + (letter[1] == '='), rest);
        }
        status = add_flag(call, flag, NULL, rest);
    }
    return status;
}

/* Flags and other words may come in any order, and all that follows "--" is a word. `rest` ends
 * with NULL. */
static percl_status read_arguments(percl_invocation *call, const char **rest) {
    percl_status status = PERCL_OK;
    bool only_words = false;
    while (status == PERCL_OK && *rest) {
        const char *argument = *rest++;
        const percl_option_info *flag = long_flag(argument);
        if (only_words || argument[0] != '-' || argument[1] == '\0') {
            percl_json_append(&call->words, json_string_nocheck(argument));
        } else if (strcmp(argument, "--") == 0) {
            only_words = true;
        } else if (flag) {
            const char *equals = strchr(argument, '=');
            status = add_flag(call, flag, equals ? equals + 1 : NULL, &rest);
        } else if (flag_by_name(argument + 1)) { /* -output is not -o utput */
            status = refuse_flag(call, argument);
        } else {
            status = add_letters(call, argument, &rest);
        }
    }
    return status != PERCL_OK || (call->flags && call->words) ? status : percl_out_of_memory(call);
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
    percl_status status = percl_options_create(&call->options, &call->error);
    if (status == PERCL_OK) {
        status = read_arguments(call, argv + (argc > 0));
    }
    return status == PERCL_OK ? interpret(call) : status;
}

void percl_invocation_release(percl_invocation *call) {
    percl_options_free(call->options);
    json_decref(call->flags);
    json_decref(call->words);
    json_decref(call->notices);
}
