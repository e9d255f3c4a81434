/* Programs that are kept between processes. PoCL stands in for a driver without a cache. */
#include "backend/runtime/runtime.h"
#include "base/os/file.h"
#include "base/text.h"
#include "engines/problem.h"
#include "engines/spy.h"
#include "harness/scratch.h"

#include <string.h>

#define SOURCE "kernel void put(global uint *to, uint unused) { *to = VALUE; }"

/* The variables that name the cache folder on POSIX systems and on Windows. */
static void move_cache(const char *folder) {
    set_variable("XDG_CACHE_HOME", folder);
    set_variable("LOCALAPPDATA", folder);
}

static void begin(void) {
    enter_folder();
    set_variable("POCL_CACHE_DIR", percl_pocl_cache().path);
    move_cache(scratch_folder());
}

TestSuite(binaries, .init = begin);

/* Runs the program on a new device, and gives whether it was built from its source. */
static bool is_built(const char *source, cl_uint value, const char *driver) {
    percl_device *device = open_device("auto", "auto");
    device->keeps_programs = true;
    percl_format(device->info.driver, sizeof device->info.driver, "%s", driver);
    char defines[32];
    percl_format(defines, sizeof defines, "-DVALUE=%u", value);
    percl_program *program = NULL;
    percl_kernel kernel = {0};
    percl_buffer buffer = {0};
    cl_uint result = 0;
    spy.programs = 0;
    MUST(percl_program_get(device, source, defines, &program, &failure));
    MUST(percl_kernel_create(device, program, "put", &kernel, &failure));
    MUST(percl_buffer_create(device, sizeof result, "the result", &buffer, &failure));
    MUST(percl_enqueue(device, &kernel,
                       &(percl_launch){&buffer, 1, &result, sizeof result, 0, 1, 1}, &failure));
    MUST(percl_buffer_read(device, buffer, 0, sizeof result, &result, &failure));
    cr_expect_eq(result, value);
    percl_buffer_release(device, &buffer);
    percl_kernel_release(&kernel);
    percl_device_close(device);
    return spy.programs > 0;
}

Test(binaries, serve_only_the_same_source_options_and_driver) {
    cr_expect(is_built(SOURCE, 1, "1.0"));
    cr_expect(!is_built(SOURCE, 1, "1.0"));
    cr_expect(is_built(SOURCE, 2, "1.0"));
    cr_expect(is_built(SOURCE " ", 1, "1.0"));
    cr_expect(is_built(SOURCE, 1, "1.1"));
    cr_expect(!is_built(SOURCE, 1, "1.1"));
    cr_expect_eq(count_entries("percl/programs"), 3,
                 "the new driver's binary replaces the old one's");
}

Test(binaries, a_damaged_one_is_built_again_and_replaced) {
    cr_assert(is_built(SOURCE, 1, "1.0"));
    const percl_path entry = entry_in("percl/programs", 0);
    unsigned char *bytes = NULL;
    size_t size = 0;
    cr_assert_eq(count_entries("percl/programs"), 1);
    MUST(percl_file_read(entry.text, &bytes, &size, &failure));
    bytes[size / 2] ^= 1;
    const size_t lengths[] = {0, size / 2, size};
    for (size_t i = 0; i < COUNT(lengths); i++) {
        MUST(percl_file_write(entry.text, bytes, lengths[i], &failure));
        cr_expect(is_built(SOURCE, 1, "1.0"));
        cr_expect(!is_built(SOURCE, 1, "1.0"));
    }
    free(bytes);
}

Test(binaries, a_cache_that_cannot_be_written_does_no_harm) {
    MUST(percl_file_write("file", "", 0, &failure));
    move_cache(percl_join_path(scratch_folder(), "/file").text);
    cr_expect(is_built(SOURCE, 1, "1.0"));
    cr_expect(is_built(SOURCE, 1, "1.0"));
}

Test(binaries, are_left_to_a_driver_that_keeps_its_own) {
    cr_expect(!percl_lacks_cache("Portable Computing Language") &&
              !percl_lacks_cache("NVIDIA CUDA"));
    cr_expect(percl_lacks_cache("Intel(R) OpenCL"));
}
