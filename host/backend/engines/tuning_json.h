/* A device's tuning as a JSON object, which the tuning file and checkpoints hold. docs/tuning.md
 * gives its keys. */
#ifndef PERCL_ENGINES_TUNING_JSON_H
#define PERCL_ENGINES_TUNING_JSON_H

#include "backend/engines/tuning.h"
#include "base/json.h"

/* It leaves out a tile whose speed is NaN. NULL if out of memory. */
json_t *percl_tuning_to_json(const percl_device *device, const percl_tuning *tuning);

/* Whether the object names this device, driver and kernel family. */
bool percl_tuning_is_for(const percl_device *device, const json_t *object);

/* False, with `tuning` untouched, if a value is missing or out of range. */
bool percl_tuning_from_json(const percl_device *device, const json_t *object, percl_tuning *tuning);

/* Takes over the value, which may be NULL. The caller frees the text, which is NULL if out of
 * memory. `flags` are Jansson's. */
char *percl_tuning_text(json_t *value, size_t flags);

#endif
