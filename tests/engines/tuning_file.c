/* What a device takes from the tuning file, and what it leaves there. */
#include "backend/engines/tuning.h"
#include "base/os/file.h"
#include "base/text.h"
#include "engines/problem.h"
#include "harness/decimal_comma.h"
#include "harness/scratch.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

static const char path[] = "tuning.json";
static percl_device *device;

static void set_up(void) {
    enter_folder();
    MUST(percl_file_write(path, "", 0, &failure));
    set_variable("PERCL_TUNING_FILE", path);
    device = open_device("gpu", "auto");
}

static void tear_down(void) {
    percl_device_close(device);
}

TestSuite(tuning_file, .init = set_up, .fini = tear_down);

/* As a device that has just been opened. */
static bool finds_tuning(void) {
    free(device->tuning);
    device->tuning = NULL;
    device->tuning_read = false;
    MUST(percl_load_tuning(device, &failure));
    return device->tuning != NULL;
}

static void store(size_t sliced_width) {
    percl_tuning tuning = {{1.25F, 0, NAN, 1e-3F / 3}, 32, sliced_width, 1234567};
    MUST(percl_store_tuning(device, &tuning, &failure));
}

/* Stores a tuning, then replaces a piece of the file's text. */
static void store_altered(const char *piece, const char *replacement) {
    unsigned char *bytes = NULL;
    size_t size = 0;
    char text[4096];
    unlink(path);
    store(64);
    MUST(percl_file_read(path, &bytes, &size, &failure));
    const char *whole = (char *)bytes, *at = strstr(whole, piece);
    cr_assert(at, "no %s in %s", piece, whole);
    percl_format(text, sizeof text, "%.*s%s%s", (int)(at - whole), whole, replacement,
                 at + strlen(piece));
    MUST(percl_file_write(path, text, strlen(text), &failure));
    free(bytes);
}

Test(tuning_file, gives_back_the_same_numbers_under_a_decimal_comma) {
    use_decimal_comma();
    store(64);
    cr_assert(finds_tuning());
    const percl_tuning *t = device->tuning;
    cr_expect(t->tile_speed[0] == 1.25F && t->tile_speed[1] == 0 && t->tile_speed[3] == 1e-3F / 3);
    cr_expect(t->slice_rows == 32 && t->sliced_width == 64 && t->step_overhead == 1234567);
}

Test(tuning_file, keeps_devices_drivers_and_families_apart) {
    char *const names[] = {device->info.name, device->info.driver, device->info.kernels};
    store(1);
    store(100);
    for (size_t n = 0; n < COUNT(names); n++) {
        const char first = *names[n];
        *names[n] = '\xFF';
        cr_expect(!finds_tuning());
        store(n);
        cr_expect(finds_tuning() && device->tuning->sliced_width == n);
        *names[n] = first;
        cr_expect(finds_tuning() && device->tuning->sliced_width == 100);
    }
}

Test(tuning_file, one_that_is_damaged_or_out_of_range_gives_the_defaults) {
    const char *const faults[][2] = {{"{", ""},
                                     {"\"percl_tuning\": 1", "\"percl_tuning\": 2"},
                                     {"\"devices\": [", "\"devices\": 1, \"other\": ["},
                                     {"\"tiles\": {", "\"tiles\": 1, \"other\": {"},
                                     {": 1.25", ": -1.25"},
                                     {": 1.25", ": 1e300"},
                                     {": 1.25", ": \"fast\""},
                                     {"rows\": 32", "rows\": 0"},
                                     {"rows\": 32", "rows\": 18"},
                                     {"rows\": 32", "rows\": 4096"},
                                     {"width\": 64", "width\": -1"},
                                     {"sliced_width", "other"},
                                     {": 1234567", ": -5"},
                                     {": 1234567", ": null"}};
    for (size_t f = 0; f < COUNT(faults); f++) {
        store_altered(faults[f][0], faults[f][1]);
        cr_expect(!finds_tuning(), "%s", faults[f][1]);
        store(64);
        cr_expect(finds_tuning(), "a new tuning mends %s", faults[f][1]);
    }
    unlink(path);
    cr_expect(!finds_tuning());
}

Test(tuning_file, a_tile_that_it_lacks_keeps_its_place_among_the_others) {
    store_altered(percl_name_tile(3).text, "a tile of another release");
    cr_assert(finds_tuning());
    const percl_tuning usual = percl_default_tuning(device);
    for (size_t t = 2; t <= 3; t++) {
        cr_expect_float_eq(device->tuning->tile_speed[t],
                           1.25 * usual.tile_speed[t] / usual.tile_speed[0], 1e-6);
    }
}

Test(tuning_file, is_read_once_for_an_open_device) {
    store(64);
    cr_assert(finds_tuning());
    percl_device *other = open_device("gpu", "auto");
    const percl_tuning usual = percl_default_tuning(other);
    MUST(percl_store_tuning(other, &usual, &failure));
    percl_device_close(other);
    MUST(percl_load_tuning(device, &failure));
    cr_expect_eq(percl_device_tuning(device).sliced_width, 64);
}
