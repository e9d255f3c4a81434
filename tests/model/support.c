#include "support.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

percl_error error;

percl_options *options_of(const char *words) {
    percl_options *options = NULL;
    OK(percl_options_create(&options, &error));
    char name[64];
    char value[64];
    for (int used = 0; sscanf(words, "%63s %63s%n", name, value, &used) == 2; words += used) {
        OK(percl_options_set(options, name, value, &error));
    }
    return options;
}

percl_device *open_device(const char *words) {
    percl_options *options = options_of(words);
    percl_device *device = NULL;
    OK(percl_device_open(options, &device, &error));
    percl_options_free(options);
    return device;
}

static char folder[] = "/tmp/percl-test-XXXXXX";

void enter_folder(void) {
    cr_assert(mkdtemp(folder) && chdir(folder) == 0);
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *walk) {
    (void)about;
    (void)kind;
    (void)walk;
    return remove(path);
}

void leave_folder(void) {
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}
