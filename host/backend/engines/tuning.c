#include "backend/engines/tuning.h"

#include "base/arena.h"
#include "base/os/process.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

percl_tuning percl_default_tuning(const percl_device *device) {
    percl_tuning tuning = {.slice_rows = PERCL_LEAST_SLICE_ROWS,
                           .sliced_width = 256,
                           .step_overhead = device->gpu_kernels ? 5e5 : 3.5e6};
    for (size_t t = 0; t < PERCL_TILES; t++) {
        tuning.tile_speed[t] = percl_tiles[t].speed[device->gpu.vendor];
    }
    return tuning;
}

percl_tuning percl_device_tuning(const percl_device *device) {
    return device->tuning ? *device->tuning : percl_default_tuning(device);
}

percl_tuning percl_only_tile(percl_tuning tuning, size_t tile) {
    for (size_t t = 0; t < PERCL_TILES; t++) {
        tuning.tile_speed[t] = t == tile ? 1.0F : 0.0F;
    }
    return tuning;
}

/* ---- As JSON ---- */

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

/* An object with the names that tell whose entry it is. NULL if out of memory. */
static json_t *new_entry(const percl_device *device) {
    return json_pack("{ss ss ss ss}", name_keys[0], name_of(device, 0).text, name_keys[1],
                     name_of(device, 1).text, name_keys[2], name_of(device, 2).text, name_keys[3],
                     name_of(device, 3).text);
}

json_t *percl_tuning_to_json(const percl_device *device, const percl_tuning *tuning) {
    json_auto_t *object = new_entry(device);
    json_t *tiles = json_object();
    int failed = 0;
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
    return failed ? NULL : json_incref(object);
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

/* Overwrites the default `speeds` with the stored ones. Those may be in another unit, so the speed
 * of a tile that is not listed is rescaled to keep its rank among them. */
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
    if (rows < PERCL_LEAST_SLICE_ROWS || ((size_t)rows & ((size_t)rows - 1)) || width < 0 ||
        read.step_overhead < 0 || !read_tiles(json_object_get(object, "tiles"), read.tile_speed)) {
        return false;
    }
    read.slice_rows = (size_t)rows;
    read.sliced_width = (size_t)width;
    *tuning = read;
    return true;
}

/* Nine digits give a float back exactly. */
char *percl_tuning_text(json_t *value, size_t flags) {
    char *text = percl_json_text(value, flags | JSON_REAL_PRECISION(9));
    json_decref(value);
    return text;
}

/* ---- The tuning file ---- */

/* Every driver update leaves an entry behind, so the oldest are dropped. */
enum { VERSION = 1, MOST_ENTRIES = 32 };

percl_path percl_find_tuning_file(void) {
    percl_path path;
    return percl_environment("PERCL_TUNING_FILE", &path) ? path : percl_cache_path("tuning.json");
}

/* The caller frees the object, which is NULL if there is no file of this version. */
static percl_status read_file(const char *path, json_t **root, percl_error *error) {
    unsigned char *bytes = NULL;
    size_t size = 0;
    json_auto_t *parsed = NULL;
    percl_status status =
        percl_file_exists(path) ? percl_file_read(path, &bytes, &size, NULL) : PERCL_ERROR_FILE;
    if (status == PERCL_OK) {
        status = percl_parse_json((const char *)bytes, size, &parsed, NULL);
    }
    const bool known = json_integer_value(json_object_get(parsed, "percl_tuning")) == VERSION;
    *root = known ? json_incref(parsed) : NULL;
    free(bytes);
    return status == PERCL_ERROR_MEMORY ? PERCL_OUT_OF_MEMORY(error) : PERCL_OK;
}

/* A pace also depends on the precision, and on how many cores the process may use. */
static bool is_pace_for(const percl_device *device, const json_t *entry) {
    const char *precision = json_string_value(json_object_get(entry, "precision"));
    return percl_tuning_is_for(device, entry) && precision &&
           strcmp(precision, device->info.precision) == 0 &&
           json_number_value(json_object_get(entry, "units")) == (double)device->cores.usable;
}

static void adopt_pace(percl_device *device, const json_t *entries) {
    for (size_t i = 0; i < json_array_size(entries); i++) {
        json_t *entry = json_array_get(entries, i);
        percl_pace pace;
        if (is_pace_for(device, entry) &&
            json_unpack(entry, "{sF sF sF}", "start_seconds", &pace.start_seconds, "step_seconds",
                        &pace.step_seconds, "speed", &pace.speed) == 0 &&
            pace.start_seconds >= 0 && pace.step_seconds >= 0) {
            device->pace = pace;
        }
    }
}

static percl_status adopt(percl_device *device, const json_t *entries, percl_error *error) {
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        percl_tuning tuning;
        if (percl_tuning_is_for(device, entry) && percl_tuning_from_json(device, entry, &tuning)) {
            device->tuning = device->tuning ? device->tuning : percl_allocate(1, sizeof tuning);
            if (!device->tuning) {
                return PERCL_OUT_OF_MEMORY(error);
            }
            *device->tuning = tuning;
            break;
        }
    }
    device->tuning_read = true;
    return PERCL_OK;
}

percl_status percl_load_tuning(percl_device *device, percl_error *error) {
    if (device->tuning_read || !device->id) {
        return PERCL_OK;
    }
    json_auto_t *root = NULL;
    PERCL_TRY(read_file(percl_find_tuning_file().text, &root, error));
    adopt_pace(device, json_object_get(root, "paces"));
    return adopt(device, json_object_get(root, "devices"), error);
}

percl_status percl_prepare_tuning_file(percl_error *error) {
    const percl_path path = percl_find_tuning_file();
    if (!*path.text) {
        return PERCL_FAIL(error, PERCL_ERROR_FILE,
                          "there is no cache folder to store the tuning in; set PERCL_TUNING_FILE");
    }
    percl_error cause;
    percl_status status = percl_make_folders_for(path.text, &cause);
    status = status == PERCL_OK ? percl_file_check_output(path.text, "tuning", &cause) : status;
    return status == PERCL_OK
               ? PERCL_OK
               : PERCL_FAIL(error, status,
                            "%s, or store the tuning elsewhere with PERCL_TUNING_FILE",
                            cause.message);
}

/* Puts `entry` first in one of the root's lists, in place of any older one that `is_for` the
 * device, and writes the file. It takes over the entry, which may be NULL if memory ran out. */
static percl_status store_entry(const percl_device *device, json_t *root, const char *list,
                                json_t *entry, bool (*is_for)(const percl_device *, const json_t *),
                                percl_error *error) {
    const json_t *old = json_object_get(root, list);
    json_t *entries = json_array();
    int failed = json_array_append_new(entries, entry);
    for (size_t i = 0; i < json_array_size(old) && json_array_size(entries) < MOST_ENTRIES; i++) {
        if (!is_for(device, json_array_get(old, i))) {
            failed |= json_array_append(entries, json_array_get(old, i));
        }
    }
    failed |= json_object_set_new(root, list, entries);
    char *text = failed ? NULL : percl_tuning_text(json_incref(root), JSON_INDENT(2));
    PERCL_SCRATCH(scratch);
    PERCL_TRY(text ? percl_arena_keep(&scratch, text, free, error) : PERCL_OUT_OF_MEMORY(error));
    return percl_file_write(percl_find_tuning_file().text, text, strlen(text), error);
}

percl_status percl_store_tuning(percl_device *device, const percl_tuning *tuning,
                                percl_error *error) {
    json_auto_t *root = NULL;
    PERCL_TRY(read_file(percl_find_tuning_file().text, &root, error));
    root = root ? root : json_pack("{si}", "percl_tuning", VERSION);
    json_object_del(root, "paces");
    device->pace = (percl_pace){0};
    PERCL_TRY(store_entry(device, root, "devices", percl_tuning_to_json(device, tuning),
                          percl_tuning_is_for, error));
    /* The tuning is read back from its JSON, so that this process has exactly what the next will
     * load. */
    return adopt(device, json_object_get(root, "devices"), error);
}

void percl_store_pace(const percl_device *device) {
    const percl_path path = percl_find_tuning_file();
    json_auto_t *root = NULL;
    if (read_file(path.text, &root, NULL) != PERCL_OK || (!root && percl_file_exists(path.text)) ||
        percl_prepare_tuning_file(NULL) != PERCL_OK) {
        return;
    }
    root = root ? root : json_pack("{si}", "percl_tuning", VERSION);
    json_auto_t *entry = new_entry(device);
    json_t *values =
        json_pack("{ss sI sf sf sf}", "precision", device->info.precision, "units",
                  (json_int_t)device->cores.usable, "start_seconds", device->pace.start_seconds,
                  "step_seconds", device->pace.step_seconds, "speed", device->pace.speed);
    if (json_object_update_new(entry, values) == 0) {
        (void)store_entry(device, root, "paces", json_incref(entry), is_pace_for, NULL);
    }
}
