/* Which flags there are, which command takes which, and the values that they were given. */
#include "base/os/path.h"
#include "command.h"

#include <stdlib.h>
#include <string.h>

#define FLAG(name, group, argument, help)                                                          \
    { sizeof(percl_option_info), name, group, argument, NULL, help, 0 }

static const percl_option_info own_flags[] = {
    FLAG("output", "command", "FILE", "The file to write; a sweep saves its best model"),
    FLAG("report", "command", "FILE.html", "Also write the results as one self-contained page"),
    FLAG("out-of-fold", "command", "FILE.csv",
         "Also write each held-out row's prediction, by networks that did not train on it"),
    FLAG("test", "command", "DATA", "Measure the result on these rows, which are never trained on"),
    FLAG("test-labels", "command", "FILE", "The test rows' targets, as an IDX or NPY file"),
    FLAG("init", "command", "FILE", "Start from the weights in this safetensors file"),
    FLAG("mpi", "command", NULL, "Share the work between the ranks that mpirun started"),
    FLAG("proba", "command", NULL, "Add a column of probabilities for each class"),
    FLAG("reasons", "command", "N",
         "Add the N columns that move each prediction most, and their effects"),
    {sizeof(percl_option_info), "repeats", "command", "N", "5", "Shuffles of each column", 0},
    {sizeof(percl_option_info), "sample", "command", "N", "10000", "The most rows to use", 0},
    FLAG("layer", "command", "N", "The hidden layer, counted from 1 (default: the last)"),
    FLAG("layers", "command", "784,256,10", "Check a network of these widths on random rows"),
    FLAG("to", "command", "onnx|c", "The format to write"),
    {sizeof(percl_option_info), "inputs", "command", "N", "784", "Features of the synthetic rows",
     0},
    {sizeof(percl_option_info), "classes", "command", "N", "10", "Classes of the synthetic rows",
     0},
    FLAG("tiles", "command", NULL, "Time the matmul with each candidate tile, instead of networks"),
    FLAG("show", "command", NULL, "Only show the tuning in use, and where it is stored"),
    FLAG("profile", "command", NULL, "Also give the time of each kernel"),
    FLAG("json", "general", NULL, "Print the result as one JSON object"),
    FLAG("quiet", "general", NULL, "Print no progress or notices"),
    FLAG("help", "general", NULL, "Show the options"),
    FLAG("version", "general", NULL, "Show the version"),
};

enum { OWN_FLAGS = sizeof own_flags / sizeof own_flags[0] };

const percl_option_info *percl_flag_at(size_t index) {
    size_t options = 0;
    while (percl_option_at(options)) {
        options++;
    }
    if (index < options) {
        return percl_option_at(index);
    }
    return index - options < OWN_FLAGS ? &own_flags[index - options] : NULL;
}

const percl_option_info *percl_flag_named(const char *text) {
    const size_t length = strcspn(text, "=");
    const percl_option_info *flag = NULL;
    for (size_t i = 0; (flag = percl_flag_at(i)); i++) {
        if (strncmp(flag->name, text, length) == 0 && flag->name[length] == '\0') {
            break;
        }
    }
    return flag;
}

static bool is_listed(const char *list, const char *word) {
    while (list && *list) {
        const size_t length = strcspn(list, " ");
        if (strncmp(list, word, length) == 0 && word[length] == '\0') {
            return true;
        }
        list += length + (list[length] == ' ');
    }
    return false;
}

bool percl_flag_is_own(const percl_option_info *flag) {
    return is_listed("command general", flag->group);
}

bool percl_flag_compares(const percl_option_info *flag) {
    return flag->repeatable && strcmp(flag->group, "data") != 0 &&
           strcmp(flag->name, "class-weights") != 0;
}

char percl_flag_letter(const percl_option_info *flag) {
    return (char)(is_listed("output quiet help", flag->name) ? flag->name[0] : 0);
}

bool percl_command_takes(const percl_command *command, const percl_option_info *flag) {
    return is_listed("general device", flag->group) || is_listed(command->takes, flag->group) ||
           is_listed(command->takes, flag->name);
}

const char *percl_given(const percl_invocation *call, const char *name) {
    for (size_t i = call->flag_count; i-- > 0;) {
        if (strcmp(call->flags[i].flag->name, name) == 0) {
            return call->flags[i].value;
        }
    }
    return NULL;
}

percl_status percl_given_count(percl_invocation *call, const char *name, size_t least,
                               size_t *count) {
    const char *text =
        percl_given(call, name) ? percl_given(call, name) : percl_flag_named(name)->default_value;
    if (!text) {
        return PERCL_OK;
    }
    char *end = NULL;
    const long long value = strtoll(text, &end, 10);
    if (*end || value < (long long)least || value > INT32_MAX) {
        return PERCL_USAGE(call, "--%s cannot be \"%s\"; give a whole number from %zu to %d", name,
                           text, least, INT32_MAX);
    }
    *count = (size_t)value;
    return PERCL_OK;
}

percl_status percl_check_outputs(percl_invocation *call) {
    enum { OUTPUTS = 4, FLAGS = 8 };
    const char *const flags[FLAGS] = {"output", "report", "out-of-fold", "checkpoint",
                                      "labels", "test",   "init",        "test-labels"};
    /* The out-of-fold file is checked once the names of the kept columns are known. */
    const char *const kinds[OUTPUTS] = {percl_given(call, "to") ? "export" : "model", "report",
                                        NULL, "checkpoint"};
    for (size_t i = 0; i < OUTPUTS; i++) {
        const char *path = percl_given(call, flags[i]);
        if (!path) {
            continue;
        }
        if (strcmp(path, "-") == 0) {
            return PERCL_USAGE(call, "--%s needs the name of a file, not -", flags[i]);
        }
        if (percl_same_file(path, call->operands[0])) {
            return PERCL_USAGE(call, "--%s %s would replace the input file; choose another name",
                               flags[i], path);
        }
        for (size_t j = i + 1; j < FLAGS; j++) {
            if (percl_same_file(path, percl_given(call, flags[j]))) {
                return PERCL_USAGE(call,
                                   "--%s %s would replace the file of --%s; choose another name",
                                   flags[i], path, flags[j]);
            }
        }
        PERCL_TRY(kinds[i] ? percl_file_check_output(path, kinds[i], &call->error)
                           : percl_file_check(path, &call->error));
    }
    return PERCL_OK;
}
