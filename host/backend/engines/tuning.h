/* A tuning is the set of choices that depend on a device's speed, and not on the plan. `percl tune`
 * measures one, and stores it in the user's tuning file. Checkpoints hold one too. */
#ifndef PERCL_ENGINES_TUNING_H
#define PERCL_ENGINES_TUNING_H

#include "backend/engines/tiles.h"
#include "base/json.h"
#include "base/os/file.h"

typedef struct percl_tuning {
    float tile_speed[PERCL_TILES]; /* on a large product, in any unit; 0 rules the tile out */
    size_t slice_rows;             /* the fewest rows in a slice of the sliced variant */
    size_t sliced_width;           /* the widest dense layer that gets the sliced variant */
    /* The cost of a layered step's launches, as the multiply-adds that a compute unit does in that
     * time. */
    double step_overhead;
} percl_tuning;

/* `slice_rows` is a power of two within these limits. */
enum { PERCL_LEAST_SLICE_ROWS = 4, PERCL_MOST_TUNED_ROWS = 64 };

percl_tuning percl_default_tuning(const percl_device *device);

/* The stored tuning once percl_load_tuning has found one, and otherwise the default. */
percl_tuning percl_device_tuning(const percl_device *device);

/* The same tuning, with every other tile ruled out. */
percl_tuning percl_only_tile(percl_tuning tuning, size_t tile);

/* ---- As JSON; docs/devices.md gives the keys ---- */

/* It leaves out a tile whose speed is NaN. NULL if out of memory. */
json_t *percl_tuning_to_json(const percl_device *device, const percl_tuning *tuning);

/* Whether the object names this device, driver and kernel family. */
bool percl_tuning_is_for(const percl_device *device, const json_t *object);

/* False, with `tuning` untouched, if a value is missing or out of range. */
bool percl_tuning_from_json(const percl_device *device, const json_t *object, percl_tuning *tuning);

/* Prints JSON with Jansson's `flags`, and releases the value, which may be NULL. The caller frees
 * the text, which is NULL if memory ran out. */
char *percl_tuning_text(json_t *value, size_t flags);

/* ---- The tuning file, with an entry for each device, driver and kernel family ---- */

/* Empty if the environment names no place for it. */
percl_path percl_find_tuning_file(void);

/* Gives the device its stored tuning and pace, if it has them. Only the first call reads the file.
 * It fails only for lack of memory: a file that is of no use counts as none. */
percl_status percl_load_tuning(percl_device *device, percl_error *error);

/* Makes the file's folder, and tells whether the file can be written. */
percl_status percl_prepare_tuning_file(percl_error *error);

/* Replaces the device's entry, and its tuning from now on. A speed of NaN is not stored. It drops
 * all the paces, so that they are measured again. */
percl_status percl_store_tuning(percl_device *device, const percl_tuning *tuning,
                                percl_error *error);

/* Adds the device's pace to the file, if that can be written. Nobody has asked for this, so it
 * leaves alone a file that it cannot read. */
void percl_store_pace(const percl_device *device);

#endif
