#include "backend/engines/tuning_file.h"

#include "backend/engines/tuning_json.h"
#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"

#include <string.h>

/* Every driver update leaves an entry behind, so the oldest are dropped. */
enum { VERSION = 1, MOST_ENTRIES = 32 };

percl_path percl_find_tuning_file(void) {
    const char *named = getenv("PERCL_TUNING_FILE");
    if (!named || !*named) {
        return percl_cache_path("tuning.json");
    }
    percl_path path;
    const int length = percl_format(path.text, sizeof path.text, "%s", named);
    return length < (int)sizeof path.text ? path : (percl_path){""};
}

/* The caller frees the list, which is NULL if there is no file of this version. */
static percl_status read_entries(const char *path, json_t **entries, percl_error *error) {
    unsigned char *bytes = NULL;
    size_t size = 0;
    json_t *root = NULL;
    percl_status status =
        percl_file_exists(path) ? percl_file_read(path, &bytes, &size, NULL) : PERCL_ERROR_FILE;
    if (status == PERCL_OK) {
        status = percl_parse_json((const char *)bytes, size, &root, NULL);
    }
    const bool known = json_integer_value(json_object_get(root, "percl_tuning")) == VERSION;
    *entries = known ? json_incref(json_object_get(root, "devices")) : NULL;
    json_decref(root);
    free(bytes);
    return status == PERCL_ERROR_MEMORY ? PERCL_OUT_OF_MEMORY(error) : PERCL_OK;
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
    json_t *entries = NULL;
    PERCL_TRY(read_entries(percl_find_tuning_file().text, &entries, error));
    const percl_status status = adopt(device, entries, error);
    json_decref(entries);
    return status;
}

percl_status percl_prepare_tuning_file(percl_error *error) {
    const percl_path path = percl_find_tuning_file();
    if (!*path.text) {
        return PERCL_FAIL(error, PERCL_ERROR_FILE,
                          "there is no cache folder to store the tuning in; set HOME, "
                          "XDG_CACHE_HOME or PERCL_TUNING_FILE");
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

/* The newest comes first. NULL if out of memory. */
static json_t *with_entry(const percl_device *device, const percl_tuning *tuning,
                          const json_t *old) {
    json_t *entries = json_array();
    int failed = json_array_append_new(entries, percl_tuning_to_json(device, tuning));
    for (size_t i = 0; i < json_array_size(old) && json_array_size(entries) < MOST_ENTRIES; i++) {
        if (!percl_tuning_is_for(device, json_array_get(old, i))) {
            failed |= json_array_append(entries, json_array_get(old, i));
        }
    }
    if (failed) {
        json_decref(entries);
        return NULL;
    }
    return entries;
}

percl_status percl_store_tuning(percl_device *device, const percl_tuning *tuning,
                                percl_error *error) {
    const percl_path path = percl_find_tuning_file();
    json_t *old = NULL;
    PERCL_TRY(read_entries(path.text, &old, error));
    json_t *entries = with_entry(device, tuning, old);
    char *text = percl_tuning_text(
        json_pack("{si sO}", "percl_tuning", VERSION, "devices", entries), JSON_INDENT(2));
    percl_status status =
        text ? percl_file_write(path.text, text, strlen(text), error) : PERCL_OUT_OF_MEMORY(error);
    /* By way of the entry, so that this process and the next have the same tuning. */
    status = status == PERCL_OK ? adopt(device, entries, error) : status;
    free(text);
    json_decref(entries);
    json_decref(old);
    return status;
}
