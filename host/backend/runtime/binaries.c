#include "backend/runtime/binaries.h"

#include "base/checksum.h"
#include "base/os/file.h"
#include "base/sizes.h"
#include "base/text.h"

#include <string.h>

bool percl_lacks_cache(const char *platform) {
    /* Oclgrind has no cache, but builds with options of its own that no key would show. */
    static const char *const exempt[] = {"Portable Computing Language", "NVIDIA", "Apple",
                                         "rusticl", "Oclgrind"};
    for (size_t i = 0; i < sizeof exempt / sizeof *exempt; i++) {
        if (strstr(platform, exempt[i])) {
            return false;
        }
    }
    return true;
}

/* An entry's file holds its key, then the binary, then a CRC-32 of both. */
typedef struct {
    percl_path path;
    char *key; /* all that the binary depends on; NULL if out of memory */
    size_t key_size;
} Entry;

/* The file's name leaves out the driver's version, so that an update replaces the old binaries. */
static Entry entry_for(const percl_device *device, const char *source, const char *options) {
    const percl_device_info *info = &device->info;
    const size_t room = sizeof *info + strlen(options) + strlen(source);
    Entry entry = {.key = percl_allocate(room, 1)};
    if (entry.key) {
        entry.key_size =
            1 + (size_t)percl_format(entry.key, room, "%s\n%s\n%s\n%s\n%s", info->driver,
                                     info->platform, info->name, options, source);
        const size_t version = strlen(info->driver);
        char name[32];
        percl_format(name, sizeof name, "programs/%08x",
                     percl_checksum(0, entry.key + version, entry.key_size - version));
        entry.path = percl_cache_path(name);
    }
    return entry;
}

static bool is_sound(const Entry *entry, const unsigned char *bytes, size_t size) {
    uint32_t sum = 0;
    if (size <= entry->key_size + sizeof sum) {
        return false;
    }
    memcpy(&sum, bytes + size - sizeof sum, sizeof sum);
    return memcmp(bytes, entry->key, entry->key_size) == 0 &&
           sum == percl_checksum(0, bytes, size - sizeof sum);
}

cl_program percl_binary_load(const percl_device *device, const char *source, const char *options) {
    const Entry entry = entry_for(device, source, options);
    unsigned char *bytes = NULL;
    size_t size = 0;
    cl_program program = NULL;
    if (entry.key && percl_file_exists(entry.path.text) &&
        percl_file_read(entry.path.text, &bytes, &size, NULL) == PERCL_OK &&
        is_sound(&entry, bytes, size)) {
        const unsigned char *binary = bytes + entry.key_size;
        size -= entry.key_size + sizeof(uint32_t);
        program =
            clCreateProgramWithBinary(device->context, 1, &device->id, &size, &binary, NULL, NULL);
    }
    if (program && clBuildProgram(program, 1, &device->id, options, NULL, NULL) != CL_SUCCESS) {
        clReleaseProgram(program);
        program = NULL;
    }
    free(bytes);
    free(entry.key);
    return program;
}

void percl_binary_store(const percl_device *device, const char *source, const char *options,
                        cl_program program) {
    size_t size = 0;
    /* This fails in a caller's context of several devices, which has a size for each. */
    if (clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL) || size == 0) {
        return;
    }
    const Entry entry = entry_for(device, source, options);
    const size_t end = entry.key_size + size;
    unsigned char *bytes = entry.key ? percl_allocate(end + sizeof(uint32_t), 1) : NULL;
    unsigned char *binary = bytes ? bytes + entry.key_size : NULL;
    if (binary && *entry.path.text && percl_make_folders_for(entry.path.text, NULL) == PERCL_OK &&
        clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL) ==
            CL_SUCCESS) {
        memcpy(bytes, entry.key, entry.key_size);
        const uint32_t sum = percl_checksum(0, bytes, end);
        memcpy(bytes + end, &sum, sizeof sum);
        percl_file_write(entry.path.text, bytes, end + sizeof sum, NULL);
    }
    free(bytes);
    free(entry.key);
}
