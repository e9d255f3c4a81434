/* The list of commands, the parser of the command line, and the help and the manual page, which are
 * made from the lists of commands and flags. */
#include "base/text.h"
#include "output.h"

#include <stdlib.h>
#include <string.h>

#define TRAINING_FLAGS "data network training output report out-of-fold test test-labels init mpi"
/* The data flags that still apply to a file that is read for a trained model. */
#define MODEL_INPUT_FLAGS                                                                          \
    "target labels ignore missing not-missing format separator decimal date-order header "         \
    "skip-rows keep-lines encoding"

static const percl_command commands[] = {
    {.name = "train",
     .operands = "DATA [-o MODEL]",
     .operand_count = 1,
     .summary = "Train a model on a table or an array",
     .example = "percl train titanic.csv --target Survived -o titanic.safetensors",
     .takes = TRAINING_FLAGS,
     .run = percl_train_command},
    {.name = "predict",
     .operands = "MODEL DATA [--proba] [--reasons N] [--keep COLUMNS]",
     .operand_count = 2,
     .summary = "Write a prediction for each row, as CSV",
     .example = "percl predict model.safetensors new.csv --proba --keep id > predictions.csv",
     .takes = "proba reasons keep " MODEL_INPUT_FLAGS,
     .run = percl_predict_command},
    {.name = "eval",
     .operands = "MODEL DATA",
     .operand_count = 2,
     .summary = "Measure a model on rows whose targets are known",
     .example = "percl eval model.safetensors test.csv",
     .takes = "positive " MODEL_INPUT_FLAGS,
     .run = percl_eval_command},
    {.name = "explain",
     .operands = "MODEL DATA",
     .operand_count = 2,
     .summary = "Rank the columns by how much the model's score falls when each is shuffled",
     .example = "percl explain model.safetensors test.csv --rank-by auc",
     .takes = "rank-by positive repeats sample " MODEL_INPUT_FLAGS,
     .run = percl_explain_command},
    {.name = "embed",
     .operands = "MODEL DATA [--layer N]",
     .operand_count = 2,
     .summary = "Write a hidden layer's outputs for each row, as CSV",
     .example = "percl embed model.safetensors data.csv --layer 1 > features.csv",
     .takes = "layer keep " MODEL_INPUT_FLAGS,
     .run = percl_embed_command},
    {.name = "sweep",
     .operands = "DATA [-o BEST]",
     .operand_count = 1,
     .summary = "Train every combination of the repeated options side by side, and rank them",
     .example = "percl sweep moons.csv --hidden 1..12 --lr 0.01 --lr 0.1 --report sweep.html",
     .takes = TRAINING_FLAGS,
     .compares = true,
     .run = percl_train_command},
    {.name = "export",
     .operands = "MODEL --to onnx|c -o FILE",
     .operand_count = 1,
     .summary = "Write a model as an ONNX file, or as a C header with no dependencies",
     .example = "percl export model.safetensors --to onnx -o model.onnx",
     .takes = "to output",
     .run = percl_export_command},
    {.name = "gradcheck",
     .operands = "[--layers WIDTHS | DATA]",
     .operand_count = 1,
     .operands_optional = true,
     .summary = "Prove every kernel of the device, or one network's gradients, against a float64 "
                "reference",
     .example = "percl gradcheck --layers 784,256,10 --batch 32",
     .takes = "layers data network preset batch seed l2 l1 weight-elimination weight-decay dropout "
              "label-smoothing class-weights",
     .run = percl_gradcheck_command},
    {.name = "bench",
     .operands = "[--hidden SIZES]",
     .summary = "Time training and inference at each hidden size, on synthetic rows",
     .example = "percl bench --hidden 16..4096x2 --batch 128",
     .takes =
         "inputs classes profile tiles report hidden activation embedding loss batch optimizer "
         "momentum nesterov l2 l1 weight-elimination weight-decay dropout label-smoothing "
         "no-shuffle layer-norm residual linear-path grid-levels grid-size grid-resolution "
         "fourier-features fourier-scale",
     .compares = true,
     .run = percl_bench_command},
    {.name = "tune",
     .operands = "[--device N]",
     .summary = "Time the candidate kernels on a device, and store the best",
     .example = "percl tune",
     .takes = "show",
     .run = percl_tune_command},
    {.name = "devices",
     .operands = "[--device N]",
     .summary = "List the OpenCL devices, or the one that --device names",
     .example = "percl devices",
     .run = percl_devices_command},
};

enum { COMMANDS = sizeof commands / sizeof *commands };

/* The arguments that are not flags. The first four are enough: the command, its operands, and one
 * too many. */
enum { KEPT_WORDS = 4 };
typedef struct {
    const char *at[KEPT_WORDS];
    size_t count;
} word_list;

static const percl_option_info *flag_by_letter(char letter) {
    size_t index = 0;
    while (percl_flag_at(index) && percl_flag_letter(percl_flag_at(index)) != letter) {
        index++;
    }
    return percl_flag_at(index);
}

/* This finds any command's flag, so that a misplaced flag can be told from a misspelt one. */
static const percl_option_info *long_flag(const char *argument) {
    return strncmp(argument, "--", 2) == 0 ? percl_flag_named(argument + 2) : NULL;
}

static percl_status refuse_flag(percl_invocation *call, const char *argument) {
    char name[128];
    argument += strspn(argument, "-");
    snprintf(name, sizeof name, "%.*s", (int)strcspn(argument, "="), argument);
    if (percl_flag_named(name)) {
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
    call->flags[call->flag_count++] = (percl_given_flag){flag, value ? value : "true"};
    return PERCL_OK;
}

/* Letters may be joined, and the last may have its value attached: -qo FILE, -oFILE, -o=FILE. */
static percl_status add_letters(percl_invocation *call, const char *argument, const char ***rest) {
    for (const char *letter = argument + 1; *letter; letter++) {
        const percl_option_info *flag = flag_by_letter(*letter);
        if (!flag) {
            return refuse_flag(call, argument);
        }
        if (flag->argument && letter[1]) {
            return add_flag(call, flag, letter + 1 + (letter[1] == '='), rest);
        }
        PERCL_TRY(add_flag(call, flag, NULL, rest));
    }
    return PERCL_OK;
}

/* Flags and other words may come in any order, and all that follows "--" is a word. */
static percl_status read_arguments(percl_invocation *call, const char **rest, word_list *words) {
    bool only_words = false;
    while (*rest) {
        const char *argument = *rest++;
        const percl_option_info *flag = long_flag(argument);
        if (only_words || argument[0] != '-' || argument[1] == '\0') {
            if (words->count < KEPT_WORDS) {
                words->at[words->count++] = argument;
            }
        } else if (strcmp(argument, "--") == 0) {
            only_words = true;
        } else if (flag) {
            const char *equals = strchr(argument, '=');
            PERCL_TRY(add_flag(call, flag, equals ? equals + 1 : NULL, &rest));
        } else if (percl_flag_named(argument + 1)) { /* -output is not -o utput */
            return refuse_flag(call, argument);
        } else {
            PERCL_TRY(add_letters(call, argument, &rest));
        }
    }
    return PERCL_OK;
}

static percl_status choose_command(percl_invocation *call, const word_list *words) {
    const char *name = words->at[0];
    if (name && strcmp(name, "help") == 0) {
        call->flags[call->flag_count++] = (percl_given_flag){percl_flag_named("help"), "true"};
        name = words->at[1];
    }
    for (size_t i = 0; name && i < COMMANDS; i++) {
        if (strcmp(commands[i].name, name) == 0) {
            call->command = &commands[i];
        }
    }
    return name && !call->command ? PERCL_USAGE(call, "unknown command \"%s\"", name) : PERCL_OK;
}

static percl_status set_operands(percl_invocation *call, const word_list *words) {
    const percl_command *command = call->command;
    const size_t count = words->count - 1;
    if (count < command->operand_count && !command->operands_optional) {
        return PERCL_USAGE(call, "an argument is missing: percl %s %s", command->name,
                           command->operands);
    }
    if (count > command->operand_count) {
        return PERCL_USAGE(call, "unexpected argument \"%s\": percl %s %s",
                           words->at[command->operand_count + 1], command->name, command->operands);
    }
    for (size_t i = 0; i < count; i++) {
        call->operands[i] = words->at[i + 1];
    }
    return PERCL_OK;
}

/* Checks that the command takes a flag, and passes it to the library if it is one of its options.
 */
static percl_status apply_flag(percl_invocation *call, size_t index) {
    const percl_option_info *flag = call->flags[index].flag;
    const char *value = call->flags[index].value, *earlier = NULL;
    for (size_t i = 0; i < index; i++) {
        earlier = call->flags[i].flag == flag ? call->flags[i].value : earlier;
    }
    if (!percl_command_takes(call->command, flag)) {
        return PERCL_USAGE(call, "--%s does not apply to %s", flag->name, call->command->name);
    }
    if (percl_flag_is_own(flag)) {
        return PERCL_OK;
    }
    if (!flag->repeatable) {
        if (call->command->compares && earlier && strcmp(earlier, value) != 0) {
            return PERCL_USAGE(call, "%s cannot compare values of --%s; run it once for each",
                               call->command->name, flag->name);
        }
        return percl_options_set(call->options, flag->name, value, &call->error);
    }
    const bool several = earlier || strstr(value, "..");
    if (several && !call->command->compares && percl_flag_compares(flag)) {
        return PERCL_USAGE(call, "%s takes one --%s; to compare several, use percl sweep",
                           call->command->name, flag->name);
    }
    return percl_options_add(call->options, flag->name, value, &call->error);
}

percl_status percl_parse_arguments(const char **arguments, percl_invocation *call) {
    size_t most_flags = 1; /* each takes a character at least, as in -qh */
    for (size_t i = 0; arguments[i]; i++) {
        most_flags += strlen(arguments[i]);
    }
    call->flags = calloc(most_flags, sizeof *call->flags);
    call->notices = json_object();
    if (!call->flags) {
        return percl_out_of_memory(call);
    }
    word_list words = {0};
    PERCL_TRY(percl_options_create(&call->options, &call->error));
    PERCL_TRY(read_arguments(call, arguments, &words));
    PERCL_TRY(choose_command(call, &words));
    call->json = percl_given(call, "json") != NULL;
    call->quiet = percl_given(call, "quiet") != NULL;
    if (percl_given(call, "help") || percl_given(call, "version")) {
        return PERCL_OK;
    }
    if (!call->command) {
        return PERCL_USAGE(call, "name a command, such as: %s", commands[0].example);
    }
    for (size_t i = 0; i < call->flag_count; i++) {
        PERCL_TRY(apply_flag(call, i));
    }
    return set_operands(call, &words);
}

enum { HELP_INDENT = 29, GROUPS = 6 };

static const struct {
    const char *name, *title;
} groups[GROUPS] = {
    {"command", "Options"},
    {"data", "Data"},
    {"network", "Network (plain: the default of --preset plain; auto may choose another)"},
    {"training", "Training"},
    {"device", "Device"},
    {"general", "General"}};

static const char purpose[] = "train and run perceptrons and multilayer perceptrons on OpenCL";

static percl_phrase synopsis_of(const percl_option_info *flag) {
    percl_phrase text = {""};
    const char letter[] = {'-', percl_flag_letter(flag), ',', ' ', '\0'};
    percl_append(&text, "%s--%s%s%s", letter[1] ? letter : "", flag->name,
                 flag->argument ? " " : "", flag->argument ? flag->argument : "");
    return text;
}

/* `command` is NULL for the manual page, which covers them all. */
static percl_phrase meaning_of(const percl_command *command, const percl_option_info *flag) {
    const bool by_preset =
        (strcmp(flag->group, "network") == 0 || strcmp(flag->group, "training") == 0) &&
        strcmp(flag->name, "preset") != 0;
    const bool is_bench = command && command->run == percl_bench_command;
    const bool repeatable =
        flag->repeatable && (!command || command->compares || !percl_flag_compares(flag));
    percl_phrase text = {""};
    percl_append(&text, "%c%s%s", percl_upper(flag->help[0]), flag->help + 1,
                 repeatable ? "; repeatable" : "");
    /* bench has no presets, and its own defaults. */
    if (flag->default_value && flag->argument && !(by_preset && is_bench)) {
        percl_append(&text, " (%s: %s)", by_preset ? "plain" : "default", flag->default_value);
    }
    return text;
}

static void print_flag(const percl_command *command, const percl_option_info *flag) {
    const int column = printf("  %s", synopsis_of(flag).text);
    const bool fits = column < HELP_INDENT - 1;
    fputs(fits ? "" : "\n", stdout);
    percl_print_paragraph(meaning_of(command, flag).text, fits ? column : 0, HELP_INDENT);
}

/* Prints the flags that a command takes, or all of them for the manual page, in their groups. */
static void print_groups(const percl_command *command,
                         void (*print)(const percl_command *, const percl_option_info *)) {
    for (size_t group = 0; group < GROUPS; group++) {
        bool titled = !command && group == 0; /* the manual page has its own first title */
        const percl_option_info *flag = NULL;
        for (size_t i = 0; (flag = percl_flag_at(i)); i++) {
            if (strcmp(flag->group, groups[group].name) != 0 ||
                (command && !percl_command_takes(command, flag))) {
                continue;
            }
            if (!titled) {
                printf(command ? "\n%s:\n" : ".SS %s\n", groups[group].title);
                titled = true;
            }
            print(command, flag);
        }
    }
}

static void print_commands(void) {
    printf("percl: %s\n\nUsage: percl COMMAND [OPTIONS]\n\n", purpose);
    for (size_t i = 0; i < COMMANDS; i++) {
        printf("  %-10s %s\n", commands[i].name, commands[i].summary);
    }
    printf("\nExample: %s\nFor a command's options: percl COMMAND --help\n", commands[0].example);
}

void percl_print_help(const percl_command *command) {
    if (!command) {
        print_commands();
        return;
    }
    printf("Usage: percl %s %s\n%s\nExample: %s\n", command->name, command->operands,
           command->summary, command->example);
    print_groups(command, print_flag);
}

/* Prints the roff markup `lead`, and then a line of text, escaped for roff. */
static void print_roff(const char *lead, const char *text) {
    printf("%s\\&", lead);
    for (; *text; text++) {
        if (*text == '-' || *text == '\\') {
            putchar('\\');
        }
        putchar(*text == '\\' ? 'e' : *text);
    }
    putchar('\n');
}

static void print_manual_flag(const percl_command *command, const percl_option_info *flag) {
    print_roff(".TP\n.B ", synopsis_of(flag).text);
    print_roff("", meaning_of(command, flag).text);
    const percl_command takes_the_least = {0};
    if (percl_command_takes(&takes_the_least, flag)) {
        return;
    }
    const char *separator = ".br\nFor ";
    for (size_t i = 0; i < COMMANDS; i++) {
        if (percl_command_takes(&commands[i], flag)) {
            printf("%s%s", separator, commands[i].name);
            separator = ", ";
        }
    }
    puts(".");
}

void percl_print_manual(void) {
    printf(".\\\" -*- coding: utf-8 -*-\n.TH PERCL 1 \"\" \"percl %s\"\n.nh\n.ad l\n"
           ".SH NAME\npercl \\- %s\n"
           ".SH SYNOPSIS\n.B percl\n.I COMMAND\n.RI [ OPTIONS ]\n"
           ".SH DESCRIPTION\nResults go to standard output; progress and warnings go to standard "
           "error.\nDATA is a table or an array file, or \\- for standard input.\n"
           "MODEL is a safetensors file.\n.SH COMMANDS\n",
           percl_version(), purpose);
    for (size_t i = 0; i < COMMANDS; i++) {
        printf(".TP\n\\fBpercl %s\\fR ", commands[i].name);
        print_roff("", commands[i].operands);
        print_roff("", commands[i].summary);
    }
    puts(".SH OPTIONS");
    print_groups(NULL, print_manual_flag);
    puts(".SH EXIT STATUS\n.TP\n0\nsuccess\n.TP\n1\nfailure\n.TP\n2\nwrong usage\n"
         ".TP\n130\ninterrupted by SIGINT or SIGTERM\n.SH EXAMPLES");
    for (size_t i = 0; i < COMMANDS; i++) {
        print_roff(".PP\n", commands[i].example);
    }
}
