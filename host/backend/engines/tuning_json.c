#include "backend/engines/tuning_json.h"

#include "base/sizes.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

enum { NAMES = 4 };
static const char *const name_keys[NAMES] = {"device", "platform", "driver", "kernels"};
static const double MOST_SPEED = 1e9, MOST_OVERHEAD = 1e12;

typedef struct {
    char text[256];
} Name;

/* In ASCII, since a driver's text need not be the UTF-8 that JSON demands. */
static Name name_of(const percl_device *device, size_t index) {
    const percl_device_info *info = &device->info;
    const char *const names[NAMES] = {info->name, info->platform, info->driver, info->kernels};
    Name name;
    percl_format(name.text, sizeof name.text, "%s", names[index]);
    for (char *c = name.text; *c; c++) {
        if ((unsigned char)*c > 127) {
            *c = '?';
        }
    }
    return name;
}

json_t *percl_tuning_to_json(const percl_device *device, const percl_tuning *tuning) {
    json_t *object = json_object(), *tiles = json_object();
    int failed = 0;
    for (size_t n = 0; n < NAMES; n++) {
        failed |= json_object_set_new(object, name_keys[n], json_string(name_of(device, n).text));
    }
    for (size_t t = 0; t < PERCL_TILES && device->gpu_kernels; t++) {
        const double speed = tuning->tile_speed[t];
        if (!isnan(speed)) {
            failed |= json_object_set_new(tiles, percl_name_tile(t).text, json_real(speed));
        }
    }
    failed |= json_object_set_new(object, "tiles", tiles);
    failed |=
        json_object_set_new(object, "slice_rows", json_integer((json_int_t)tuning->slice_rows));
    failed |=
        json_object_set_new(object, "sliced_width", json_integer((json_int_t)tuning->sliced_width));
    failed |= json_object_set_new(object, "step_overhead",
                                  json_integer((json_int_t)tuning->step_overhead));
    if (failed) {
        json_decref(object);
        return NULL;
    }
    return object;
}

bool percl_tuning_is_for(const percl_device *device, const json_t *object) {
    for (size_t n = 0; n < NAMES; n++) {
        const char *text = json_string_value(json_object_get(object, name_keys[n]));
        if (!text || strcmp(text, name_of(device, n).text) != 0) {
            return false;
        }
    }
    return true;
}

/* `speeds` holds the defaults. A tile that is not listed keeps its place among the listed ones,
 * whose unit may be another. */
static bool read_tiles(const json_t *tiles, float *speeds) {
    bool listed[PERCL_TILES];
    double stored = 0, guessed = 0;
    for (size_t t = 0; t < PERCL_TILES; t++) {
        const json_t *value = json_object_get(tiles, percl_name_tile(t).text);
        const double speed = json_number_value(value);
        listed[t] = value != NULL;
        if (value && (!json_is_number(value) || speed < 0 || speed > MOST_SPEED)) {
            return false;
        }
        if (speed > 0 && speeds[t] > 0) {
            stored += speed;
            guessed += speeds[t];
        }
        speeds[t] = value ? (float)speed : speeds[t];
    }
    for (size_t t = 0; t < PERCL_TILES && guessed > 0; t++) {
        speeds[t] = listed[t] ? speeds[t] : (float)fmin(speeds[t] * stored / guessed, MOST_SPEED);
    }
    return json_is_object(tiles);
}

/* Negative unless it is a whole number from 0 to `most`. */
static double whole_at(const json_t *object, const char *key, double most) {
    const json_t *value = json_object_get(object, key);
    return json_is_integer(value) && json_number_value(value) <= most ? json_number_value(value)
                                                                      : -1;
}

bool percl_tuning_from_json(const percl_device *device, const json_t *object,
                            percl_tuning *tuning) {
    percl_tuning read = percl_default_tuning(device);
    const double rows = whole_at(object, "slice_rows", PERCL_MOST_TUNED_ROWS);
    const double width = whole_at(object, "sliced_width", UINT32_MAX);
    read.step_overhead = whole_at(object, "step_overhead", MOST_OVERHEAD);
    if (rows < PERCL_LEAST_TUNED_ROWS || ((size_t)rows & ((size_t)rows - 1)) || width < 0 ||
        read.step_overhead < 0 || !read_tiles(json_object_get(object, "tiles"), read.tile_speed)) {
        return false;
    }
    read.slice_rows = (size_t)rows;
    read.sliced_width = (size_t)width;
    *tuning = read;
    return true;
}

/* Nine digits give a float back exactly. json_dumps would not notice every failed allocation. */
char *percl_tuning_text(json_t *value, size_t flags) {
    flags |= JSON_REAL_PRECISION(9);
    const locale_t previous = percl_locale_enter();
    const size_t size = value ? json_dumpb(value, NULL, 0, flags) : 0;
    char *text = size ? percl_allocate(size + 1, 1) : NULL;
    if (text && json_dumpb(value, text, size, flags) != size) {
        free(text);
        text = NULL;
    }
    percl_locale_leave(previous);
    json_decref(value);
    return text;
}
