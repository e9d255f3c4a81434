#include "support.h"

#include "base/os/file.h"

#include <stdio.h>
#include <stdlib.h>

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

void holds(const char *path, const char *text) {
    unsigned char *bytes = NULL;
    size_t size = 0;
    OK(percl_file_read(path, &bytes, &size, &error));
    cr_assert_str_eq((char *)bytes, text);
    free(bytes);
}
