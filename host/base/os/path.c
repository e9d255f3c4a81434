#include "base/os/path.h"

#include "base/os/native.h"

#include <errno.h>
#include <string.h>

int percl_find_destination(const char *path, percl_destination *to) {
    *to = (percl_destination){.path = percl_join_path(path, "")};
    if (to->path.text[0] == '\0') {
        return path[0] ? ENAMETOOLONG : ENOENT;
    }
    const int cause = percl_native_facts(path, &to->facts);
    to->exists = cause == 0;
    if (cause != 0 && cause != ENOENT) {
        return cause;
    }
    if (to->facts.folder) {
        return EISDIR;
    }
    to->in_place = to->exists && !to->facts.regular;
    return to->in_place ? 0 : percl_native_follow_links(&to->path, &to->in_place);
}

bool percl_is_regular_file(const char *path) {
    percl_file_facts facts;
    return percl_native_facts(path, &facts) == 0 && facts.regular;
}

bool percl_is_stored(const char *path) {
    percl_destination to;
    /* A link to a missing file does not count, since removing the link would not undo a save. */
    return percl_find_destination(path, &to) == 0 && !to.in_place &&
           (to.exists || strcmp(to.path.text, path) == 0);
}

/* What identifies a file: its facts or, if it does not exist yet, its folder's and its name. */
typedef struct {
    percl_file_facts facts;
    percl_path name;
} place;

static bool find_standard_input(place *found) {
    percl_handle file = 0;
    if (percl_native_open(NULL, &file) != 0) {
        return false;
    }
    const int cause = percl_native_facts_of(file, &found->facts);
    percl_native_close(file);
    return cause == 0 && found->facts.regular;
}

/* False for a device or a pipe, since writing to one replaces nothing. */
static bool find_place(const char *path, place *found) {
    found->name = (percl_path){""};
    if (strcmp(path, "-") == 0) {
        return find_standard_input(found);
    }
    percl_destination to;
    if (percl_find_destination(path, &to) != 0) {
        return false;
    }
    if (to.exists) {
        found->facts = to.facts;
        return to.facts.regular;
    }
    const char *name = percl_file_name(to.path.text);
    found->name = percl_join_path(name, "");
    to.path.text[name - to.path.text] = '\0';
    return percl_native_facts(percl_join_path(to.path.text, ".").text, &found->facts) == 0;
}

bool percl_same_file(const char *first, const char *second) {
    place a;
    place b;
    return first && second && find_place(first, &a) && find_place(second, &b) &&
           a.facts.volume == b.facts.volume && a.facts.number == b.facts.number &&
           a.facts.number != 0 && percl_native_same_name(a.name.text, b.name.text);
}

int percl_read_start(const char *path, char *to, size_t room) {
    percl_handle file = 0;
    int cause = percl_native_open(path, &file);
    if (cause != 0) {
        return cause;
    }
    for (size_t done = 0, count = 1; cause == 0 && count > 0 && done < room; done += count) {
        cause = percl_native_read(file, to + done, room - done, &count);
    }
    percl_native_close(file);
    return cause;
}
