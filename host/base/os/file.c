#include "base/os/file.h"

#include "base/error.h"
#include "base/os/clock.h"
#include "base/os/native.h"
#include "base/os/process.h"
#include "base/sizes.h"
#include "base/text.h"

#include <errno.h>
#include <string.h>

/* The static functions here that return an int give 0 or a cause of failure. */

enum { MAX_NAME_TRIES = 100 };

static const char *advice_for(int cause) {
    const char *own = percl_native_advice(cause);
    return own                                 ? own
           : cause == ENOSPC || cause == EFBIG ? "free some space or choose another path"
           : cause == EISDIR                   ? "name a file"
           : cause == ENOENT                   ? "check the path"
                                               : "check the path and its permissions";
}

percl_status percl_file_status(int cause, const char *verb, const char *path, percl_error *error) {
    if (cause == 0) {
        return PERCL_OK;
    }
    if (cause == ENOMEM) {
        return PERCL_OUT_OF_MEMORY(error);
    }
    char reason[256] = "";
    const percl_locale locale = percl_locale_enter();
    percl_native_spell_cause(cause, reason, sizeof reason);
    percl_locale_leave(locale);
    return PERCL_FAIL(error, PERCL_ERROR_FILE, "cannot %s %s: %s; %s", verb, path, reason,
                      advice_for(cause));
}

bool percl_file_exists(const char *path) {
    percl_file_facts facts;
    const int cause = percl_native_facts(path, &facts);
    return cause == 0 ? facts.regular && facts.size > 0 : cause != ENOENT;
}

percl_path percl_cache_path(const char *name) {
    const percl_path folder = percl_native_cache_folder();
    percl_path path;
    const int length = percl_format(path.text, sizeof path.text, "%spercl/%s", folder.text, name);
    if (!folder.text[0] || length >= (int)sizeof path.text) {
        return (percl_path){""};
    }
    /* Messages show the path, so all its slashes lean as the system's do. */
    const size_t start = strlen(folder.text);
    for (char *at = path.text + start; (at = strchr(at, '/')); at++) {
        *at = folder.text[start - 1];
    }
    return path;
}

/* Cuts a path down to its folder. False if it names none. */
static bool go_up(percl_path *path) {
    const size_t length = (size_t)(percl_file_name(path->text) - path->text);
    path->text[length > 0 ? length - 1 : 0] = '\0';
    return path->text[0] != '\0';
}

/* It looks from the end for a folder that exists, since the start of a path need not be a folder:
 * on Windows it may be a server's name. */
percl_status percl_make_folders_for(const char *path, percl_error *error) {
    percl_path folder = percl_join_path(path, "");
    if (path[0] && !folder.text[0]) {
        return percl_file_status(ENAMETOOLONG, "write", path, error);
    }
    size_t missing = 0;
    for (percl_file_facts facts; go_up(&folder) && percl_native_facts(folder.text, &facts) != 0;) {
        missing++;
    }
    for (; missing > 0; missing--) {
        folder = percl_join_path(path, "");
        for (size_t level = 0; level < missing; level++) {
            go_up(&folder);
        }
        const int cause = percl_native_make_folder(folder.text);
        PERCL_TRY(
            percl_file_status(cause == EEXIST ? 0 : cause, "make the folder", folder.text, error));
    }
    return PERCL_OK;
}

/* A pipe has no size, so the buffer grows until the end shows. */
static int read_all(percl_handle file, unsigned char **bytes, size_t *size) {
    percl_file_facts facts;
    int cause = percl_native_facts_of(file, &facts);
    for (size_t capacity = 0, count = 0; cause == 0 || cause == EINTR; *size += count) {
        if (*size == capacity) {
            capacity = percl_max(percl_times(*size, 2), percl_plus((size_t)facts.size, 4096));
            unsigned char *grown = realloc(*bytes, capacity);
            if (!grown) {
                return ENOMEM;
            }
            *bytes = grown;
        }
        cause = percl_native_read(file, *bytes + *size, capacity - *size, &count);
        if (cause == 0 && count == 0) {
            (*bytes)[*size] = 0;
            return 0;
        }
    }
    return cause;
}

percl_status percl_file_read(const char *path, unsigned char **bytes, size_t *size,
                             percl_error *error) {
    *bytes = NULL;
    *size = 0;
    percl_handle file = 0;
    PERCL_TRY(percl_file_status(percl_native_open(path, &file), "read", path, error));
    const int cause = read_all(file, bytes, size);
    percl_native_close(file);
    if (cause != 0) {
        free(*bytes);
        *bytes = NULL;
    }
    return percl_file_status(cause, "read", path, error);
}

/* Also refuses a file that its owner has made read-only, which a rename would replace. */
static int find_writable(const char *path, percl_destination *to) {
    const int cause = percl_find_destination(path, to);
    return cause == 0 && to->exists ? percl_native_check_writable(path) : cause;
}

bool percl_write_would_replace(const char *path) {
    percl_destination to;
    return find_writable(path, &to) == 0 && !to.in_place && to.facts.size > 0;
}

/* Creates a file beside the destination, with the permissions of any file that is there. */
static int create_temporary(const percl_destination *to, percl_path *name, percl_handle *file) {
    const char *path = to->path.text;
    int cause = EEXIST;
    for (int tries = 0; cause == EEXIST && tries < MAX_NAME_TRIES; tries++) {
        const int length = percl_format(name->text, sizeof name->text, "%.*s.percl-%ld-%.0f.tmp",
                                        (int)(percl_file_name(path) - path), path,
                                        percl_process_id(), percl_now() * 1e9 + tries);
        cause = length < (int)sizeof name->text
                    ? percl_native_create(name->text, to->exists ? path : NULL, file)
                    : ENAMETOOLONG;
    }
    return cause;
}

/* What a file is to hold: `bytes`, and then the parts that `next` gives, if there is one. */
typedef struct {
    const void *bytes;
    size_t size;
    percl_status (*next)(void *context, const void **bytes, size_t *size);
    void *context;
    percl_status status; /* of `next` */
} contents;

static int write_contents(percl_handle file, contents *from) {
    int cause = percl_write_all(file, from->bytes, from->size);
    for (bool more = from->next != NULL; more && cause == 0; more = from->size > 0) {
        from->status = from->next(from->context, &from->bytes, &from->size);
        cause =
            from->status == PERCL_OK ? percl_write_all(file, from->bytes, from->size) : ECANCELED;
    }
    return cause;
}

/* Unless it is written in place, the file gets its name only once all of it is on the disk. */
static percl_status write_file(const char *path, contents from, percl_error *error) {
    percl_destination to;
    percl_path temporary;
    percl_handle file = 0;
    PERCL_TRY(percl_file_status(find_writable(path, &to), "write", path, error));
    int cause = to.in_place ? percl_native_open_in_place(to.path.text, to.facts.regular, &file)
                            : create_temporary(&to, &temporary, &file);
    PERCL_TRY(percl_file_status(cause, "write", path, error));
    cause = write_contents(file, &from);
    if (cause == 0 && !to.in_place) {
        cause = percl_native_sync(file);
    }
    const int closing = percl_native_close(file);
    cause = cause != 0 ? cause : closing;
    if (cause == 0 && !to.in_place) {
        cause = percl_native_rename(temporary.text, to.path.text);
    }
    if (cause != 0 && !to.in_place) {
        percl_remove_file(temporary.text);
    }
    return from.status != PERCL_OK ? from.status : percl_file_status(cause, "write", path, error);
}

percl_status percl_file_check(const char *path, percl_error *error) {
    if (!path) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "percl_file_check needs a path");
    }
    percl_destination to;
    PERCL_TRY(percl_file_status(find_writable(path, &to), "write", path, error));
    if (to.in_place) {
        return percl_file_status(to.exists ? 0 : ENOENT, "write", path, error);
    }
    percl_path name;
    percl_handle file = 0;
    const int cause = create_temporary(&to, &name, &file);
    if (cause == 0) {
        percl_native_close(file);
        percl_remove_file(name.text);
    }
    return percl_file_status(cause, "write", path, error);
}

percl_status percl_file_write(const char *path, const void *bytes, size_t size,
                              percl_error *error) {
    if (!path || (!bytes && size > 0)) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "percl_file_write needs a path and bytes");
    }
    return write_file(path, (contents){.bytes = bytes, .size = size}, error);
}

percl_status percl_file_write_parts(const char *path,
                                    percl_status (*next)(void *context, const void **bytes,
                                                         size_t *size),
                                    void *context, percl_error *error) {
    if (!path || !next) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT, "percl_file_write_parts was given NULL");
    }
    return write_file(path, (contents){.next = next, .context = context}, error);
}
