/* The checkpoint file: named notes, named arrays of numbers, and the state of a plan's models by
 * tensor name. docs/long-runs.md gives the format. Files of format 1 read under the same names. */
#ifndef PERCL_FORMATS_CHECKPOINT_FILE_H
#define PERCL_FORMATS_CHECKPOINT_FILE_H

#include "train/checkpoint/checkpoint_values.h"

typedef enum {
    PERCL_NOTE_GIVEN,   /* an option as the user gave it */
    PERCL_NOTE_SETTING, /* a setting that the run came to; format 1 has only the preset's choices */
    PERCL_NOTE_RUN,     /* how the run is carried out; format 1 has none */
    PERCL_NOTE_GROUPS
} percl_note_group;

typedef struct percl_checkpoint_writer percl_checkpoint_writer;

/* A writer remembers its first failure and reports it when it finishes, so these calls need no
 * checks. It copies what it is given. */
percl_checkpoint_writer *percl_checkpoint_writer_create(void);
void percl_checkpoint_add_note(percl_checkpoint_writer *writer, percl_note_group group,
                               const char *name, const char *text);
void percl_checkpoint_add_array(percl_checkpoint_writer *writer,
                                const percl_checkpoint_array *array);

/* The caller puts every model's values into the result, which is NULL after a failure. */
percl_stored_state *percl_checkpoint_add_state(percl_checkpoint_writer *writer,
                                               const percl_plan *plan, percl_state_part part);

/* Replaces the file atomically if `status` is PERCL_OK, and otherwise returns that. Frees the
 * writer. */
percl_status percl_checkpoint_finish(percl_checkpoint_writer *writer, percl_status status,
                                     const char *path, percl_error *error);

typedef struct percl_checkpoint_file percl_checkpoint_file;

/* Checks the version and the checksum. Close the file also after a failure. */
percl_status percl_checkpoint_open(const char *path, percl_checkpoint_file **file,
                                   percl_error *error);
void percl_checkpoint_close(percl_checkpoint_file *file);

/* A run's note of this name says that its data was not read with `old_guesses`
 * (data/table/schema.h). */
#define PERCL_NEW_GUESSES "new-guesses"

/* False also if `path` is NULL, or is no checkpoint. */
bool percl_checkpoint_has_old_guesses(const char *path);

int percl_checkpoint_format(const percl_checkpoint_file *file);
size_t percl_checkpoint_models(const percl_checkpoint_file *file);

/* The text belongs to the file, and is NULL if it has none. */
const char *percl_checkpoint_note(const percl_checkpoint_file *file, percl_note_group group,
                                  const char *name);

/* These two leave alone what the file lacks, so later releases may add arrays. The second reads one
 * value of an array of doubles. */
percl_status percl_checkpoint_read_array(const percl_checkpoint_file *file,
                                         const percl_checkpoint_array *array, percl_error *error);
void percl_checkpoint_read_value(const percl_checkpoint_file *file, const char *name, size_t index,
                                 double *value);

/* The caller gets every model's values from the state, and frees it also after a failure. */
percl_status percl_checkpoint_find_state(const percl_checkpoint_file *file, const percl_plan *plan,
                                         percl_state_part part, percl_stored_state **state,
                                         percl_error *error);

#endif
