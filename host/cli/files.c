#include "files.h"

#include "cli/present/columns.h"
#include "given.h"
#include "output.h"
#include "system.h"

#include <string.h>

enum { LISTED_COLUMNS = 30, LISTED_NOTICES = 12, MOST_NOTICES = 100000 };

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
        const percl_status status = kinds[i] ? percl_file_check_output(path, kinds[i], &call->error)
                                             : percl_file_check(path, &call->error);
        if (status != PERCL_OK) {
            return status;
        }
    }
    return PERCL_OK;
}

percl_status percl_load_model(percl_invocation *call, percl_model **model) {
    const percl_status status = percl_model_load(call->operands[0], model, &call->error);
    if (status == PERCL_OK && percl_model_about(*model)->bare) {
        percl_notice(call,
                     "%s has only weights, so %s hidden layers, the %s loss and no scaling are "
                     "assumed",
                     call->operands[0], percl_model_about(*model)->activation,
                     percl_model_about(*model)->loss);
    }
    return status;
}

void percl_show_notices(const percl_invocation *call, const percl_data *data) {
    const char *notice = NULL;
    size_t fresh = 0;
    for (size_t i = 0; (notice = percl_data_notice(data, i)); i++) {
        /* The chunks of a stream repeat their notices. */
        if (json_object_get(call->notices, notice) ||
            json_object_size(call->notices) >= MOST_NOTICES) {
            continue;
        }
        json_object_set_new_nocheck(call->notices, notice, json_true());
        if (fresh++ < LISTED_NOTICES) {
            percl_note(call, "Note: %s", notice);
        }
    }
    if (fresh > LISTED_NOTICES) {
        percl_note(call, "Note: and %zu more", fresh - LISTED_NOTICES);
    }
}

percl_status percl_describe_data(percl_invocation *call, const char *path, const percl_data *data) {
    if (call->quiet) {
        return PERCL_OK;
    }
    char task[512];
    percl_write_task(data, task, sizeof task);
    percl_note(call, "%s: %s", strcmp(path, "-") == 0 ? "standard input" : path, task);
    percl_table table = percl_columns_table(data, LISTED_COLUMNS);
    const percl_status status = percl_table_print(call, &table, stderr);
    percl_show_notices(call, data);
    return status;
}
