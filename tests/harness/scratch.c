/* NOLINTNEXTLINE(bugprone-reserved-identifier): macOS declares mkdtemp only with this */
#define _DARWIN_C_SOURCE

#include "harness/scratch.h"

#include <criterion/criterion.h>
#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef _WIN32
#include <io.h>

#define NULL_DEVICE "NUL"
#define lstat stat

static bool make_folder(char *pattern) {
    return _mktemp(pattern) && mkdir(pattern) == 0;
}

void set_variable(const char *name, const char *value) {
    _putenv_s(name, value);
}

static const char *temporary_files(void) {
    return getenv("TEMP");
}
#else
#define NULL_DEVICE "/dev/null"

static bool make_folder(char *pattern) {
    return mkdtemp(pattern) != NULL;
}

void set_variable(const char *name, const char *value) {
    setenv(name, value, 1);
}

static const char *temporary_files(void) {
    return "/tmp";
}
#endif

/* A suite that is run by hand also leaves the user's tuning file alone. */
__attribute__((constructor)) static void hide_tuning_file(void) {
    set_variable("PERCL_TUNING_FILE", NULL_DEVICE);
}

/* Gives the count of entries, and the path of the one at `index` if there is one. */
static size_t list(const char *folder, size_t index, percl_path *path) {
    size_t count = 0;
    DIR *open = opendir(folder);
    for (const struct dirent *entry = NULL; open && (entry = readdir(open));) {
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
            count++ == index) {
            *path = percl_join_path(percl_join_path(folder, "/").text, entry->d_name);
        }
    }
    if (open) {
        closedir(open);
    }
    return count;
}

size_t count_entries(const char *folder) {
    return list(folder, SIZE_MAX, &(percl_path){""});
}

percl_path entry_in(const char *folder, size_t index) {
    percl_path path = {""};
    list(folder, index, &path);
    return path;
}

static void remove_tree(const char *path) {
    struct stat about;
    if (lstat(path, &about) != 0 || !S_ISDIR(about.st_mode)) {
        unlink(path);
        return;
    }
    for (size_t left = count_entries(path); left-- > 0;) {
        remove_tree(entry_in(path, left).text);
    }
    rmdir(path);
}

static percl_path folder;

/* Windows does not remove the current folder. */
static void leave_folder(void) {
    if (chdir(temporary_files()) == 0) {
        remove_tree(folder.text);
    }
}

void enter_folder(void) {
    if (!folder.text[0]) {
        folder = percl_join_path(temporary_files(), "/percl-test-XXXXXX");
        cr_assert(make_folder(folder.text) && chdir(folder.text) == 0 && atexit(leave_folder) == 0);
    }
}

const char *scratch_folder(void) {
    return folder.text;
}
