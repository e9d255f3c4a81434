#include "help.h"

#include "commands.h"
#include "flags.h"

#include <ctype.h>
#include <string.h>

enum { HELP_COLUMN = 28, LINE_WIDTH = 100, GROUPS = 6 };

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

static void write_synopsis(const percl_option_info *flag, char *text, size_t size) {
    const char letter[] = {'-', percl_flag_letter(flag), ',', ' ', '\0'};
    snprintf(text, size, "%s--%s%s%s", letter[1] ? letter : "", flag->name,
             flag->argument ? " " : "", flag->argument ? flag->argument : "");
}

/* `command` is NULL for the manual page, which covers them all. */
static void write_meaning(const percl_command *command, const percl_option_info *flag, char *text,
                          size_t size) {
    const bool by_preset =
        (strcmp(flag->group, "network") == 0 || strcmp(flag->group, "training") == 0) &&
        strcmp(flag->name, "preset") != 0;
    /* bench has no presets, and its own defaults. */
    const bool has_default =
        flag->default_value && flag->argument && !(by_preset && command == &percl_bench_command);
    const bool repeatable =
        flag->repeatable && (!command || command->compares || !percl_flag_compares(flag));
    snprintf(text, size, "%s%s%s%s%s", flag->help, repeatable ? "; repeatable" : "",
             has_default ? (by_preset ? " (plain: " : " (default: ") : "",
             has_default ? flag->default_value : "", has_default ? ")" : "");
    text[0] = (char)toupper((unsigned char)text[0]);
}

static void print_flag(const percl_command *command, const percl_option_info *flag) {
    char text[1024];
    write_synopsis(flag, text, sizeof text);
    int column = printf("  %s", text);
    write_meaning(command, flag, text, sizeof text);
    for (const char *word = text; *word; word += strspn(word, " ")) {
        const int length = (int)strcspn(word, " ");
        if (column + length >= LINE_WIDTH || (word == text && column >= HELP_COLUMN)) {
            putchar('\n');
            column = 0;
        }
        column +=
            printf("%*s %.*s", column < HELP_COLUMN ? HELP_COLUMN - column : 0, "", length, word);
        word += length;
    }
    putchar('\n');
}

static void print_commands(void) {
    printf("percl: %s\n\nUsage: percl COMMAND [OPTIONS]\n\n", purpose);
    for (size_t i = 0; percl_commands[i]; i++) {
        printf("  %-10s %s\n", percl_commands[i]->name, percl_commands[i]->summary);
    }
    printf("\nExample: %s\nFor a command's options: percl COMMAND --help\n",
           percl_train_command.example);
}

void percl_print_help(const percl_command *command) {
    if (!command) {
        print_commands();
        return;
    }
    printf("Usage: percl %s %s\n%s\nExample: %s\n", command->name, command->operands,
           command->summary, command->example);
    for (size_t group = 0; group < GROUPS; group++) {
        bool titled = false;
        const percl_option_info *flag = NULL;
        for (size_t i = 0; (flag = percl_flag_at(i)); i++) {
            if (strcmp(flag->group, groups[group].name) != 0 ||
                !percl_command_takes(command, flag)) {
                continue;
            }
            if (!titled) {
                printf("\n%s:\n", groups[group].title);
                titled = true;
            }
            print_flag(command, flag);
        }
    }
}

/* One line of text, after the roff that leads it. */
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

static void print_manual_flag(const percl_option_info *flag) {
    char text[1024];
    write_synopsis(flag, text, sizeof text);
    print_roff(".TP\n.B ", text);
    write_meaning(NULL, flag, text, sizeof text);
    print_roff("", text);
    const percl_command takes_the_least = {0};
    if (percl_command_takes(&takes_the_least, flag)) {
        return;
    }
    const char *separator = ".br\nFor ";
    for (size_t i = 0; percl_commands[i]; i++) {
        if (percl_command_takes(percl_commands[i], flag)) {
            printf("%s%s", separator, percl_commands[i]->name);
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
    for (size_t i = 0; percl_commands[i]; i++) {
        printf(".TP\n\\fBpercl %s\\fR ", percl_commands[i]->name);
        print_roff("", percl_commands[i]->operands);
        print_roff("", percl_commands[i]->summary);
    }
    puts(".SH OPTIONS");
    for (size_t group = 0; group < GROUPS; group++) {
        if (group > 0) {
            printf(".SS %s\n", groups[group].title);
        }
        const percl_option_info *flag = NULL;
        for (size_t i = 0; (flag = percl_flag_at(i)); i++) {
            if (strcmp(flag->group, groups[group].name) == 0) {
                print_manual_flag(flag);
            }
        }
    }
    puts(".SH EXIT STATUS\n.TP\n0\nsuccess\n.TP\n1\nfailure\n.TP\n2\nwrong usage\n"
         ".TP\n130\ninterrupted by SIGINT or SIGTERM\n.SH EXAMPLES");
    for (size_t i = 0; percl_commands[i]; i++) {
        print_roff(".PP\n", percl_commands[i]->example);
    }
}
