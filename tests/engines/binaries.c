/* Programs that are kept between processes. PoCL stands in for a driver without a cache. */
#include "backend/runtime/runtime.h"
#include "base/os/file.h"
#include "base/text.h"
#include "engines/problem.h"
#include "engines/spy.h"

#include <glob.h>
#include <string.h>
#include <unistd.h>

#define SOURCE "kernel void put(global uint *to, uint unused) { *to = VALUE; }"

static char folder[] = "/tmp/percl-binaries-XXXXXX";

static glob_t entries(void) {
    glob_t found = {0};
    glob(percl_cache_path("programs/*").text, 0, NULL, &found);
    return found;
}

static void begin(void) {
    cr_assert(setenv("POCL_CACHE_DIR", percl_pocl_cache().path, 1) == 0);
    cr_assert(mkdtemp(folder) && setenv("XDG_CACHE_HOME", folder, 1) == 0);
}

static void end(void) {
    glob_t found = entries();
    for (size_t i = 0; i < found.gl_pathc; i++) {
        unlink(found.gl_pathv[i]);
    }
    globfree(&found);
    rmdir(percl_cache_path("programs").text);
    rmdir(percl_cache_path("").text);
    rmdir(folder);
}

TestSuite(binaries, .init = begin, .fini = end);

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
    glob_t found = entries();
    cr_expect_eq(found.gl_pathc, 3, "the new driver's binary replaces the old one's");
    globfree(&found);
}

Test(binaries, a_damaged_one_is_built_again_and_replaced) {
    cr_assert(is_built(SOURCE, 1, "1.0"));
    glob_t found = entries();
    unsigned char *bytes = NULL;
    size_t size = 0;
    cr_assert_eq(found.gl_pathc, 1);
    MUST(percl_file_read(found.gl_pathv[0], &bytes, &size, &failure));
    bytes[size / 2] ^= 1;
    const size_t lengths[] = {0, size / 2, size};
    for (size_t i = 0; i < COUNT(lengths); i++) {
        MUST(percl_file_write(found.gl_pathv[0], bytes, lengths[i], &failure));
        cr_expect(is_built(SOURCE, 1, "1.0"));
        cr_expect(!is_built(SOURCE, 1, "1.0"));
    }
    free(bytes);
    globfree(&found);
}

Test(binaries, a_cache_that_cannot_be_written_does_no_harm) {
    setenv("XDG_CACHE_HOME", "/dev/null", 1);
    cr_expect(is_built(SOURCE, 1, "1.0"));
    cr_expect(is_built(SOURCE, 1, "1.0"));
    setenv("XDG_CACHE_HOME", folder, 1);
}

Test(binaries, are_left_to_a_driver_that_keeps_its_own) {
    cr_expect(!percl_lacks_cache("Portable Computing Language") &&
              !percl_lacks_cache("NVIDIA CUDA"));
    cr_expect(percl_lacks_cache("Intel(R) OpenCL"));
}
