/* NOLINTNEXTLINE(bugprone-reserved-identifier): affinity is not in POSIX */
#define _GNU_SOURCE
/* NOLINTNEXTLINE(bugprone-reserved-identifier): nor is strsep */
#define _DARWIN_C_SOURCE

#include "base/os/cores.h"

#include "base/os/path.h"
#include "base/sizes.h"
#include "base/text.h"

#include <dirent.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>

static FILE *open_in(const char *folder, const char *name) {
    percl_path path;
    percl_format(path.text, sizeof path.text, "%s/%s", folder, name);
    return fopen(path.text, "re");
}

/* The number in that place of a file's words, or 0 if there is none. */
static double number_in(const char *folder, const char *name, size_t place) {
    char line[64] = "", *next = line;
    FILE *file = open_in(folder, name);
    if (file) {
        line[fread(line, 1, sizeof line - 1, file)] = '\0';
        fclose(file);
    }
    while (place-- > 0) {
        next += strcspn(next, " ");
        next += *next == ' ';
    }
    return (double)strtoll(next, NULL, 10);
}

/* A quota is microseconds of CPU time in each period. Without one, it reads "max" or -1. */
static double quota_of(const char *folder, bool version2) {
    const double quota = number_in(folder, version2 ? "cpu.max" : "cpu.cfs_quota_us", 0);
    const double period = number_in(folder, version2 ? "cpu.max" : "cpu.cfs_period_us", version2);
    return quota > 0 && period > 0 ? quota / period : INFINITY;
}

/* Whether a list with commas names the controller of CPU time. */
static bool lists_cpu(const char *list) {
    for (const char *at = list; (at = strstr(at, "cpu")); at++) {
        if ((at == list || at[-1] == ',') && (at[3] == ',' || at[3] == '\0')) {
            return true;
        }
    }
    return false;
}

/* The process's group, or an empty path. The file has a line "number:controllers:path" for each
 * hierarchy, and that of version 2 lists no controllers. */
static percl_path group_of(const char *process, bool version2) {
    percl_path group = {""}, line;
    FILE *file = open_in(process, "cgroup");
    while (file && fgets(line.text, sizeof line.text, file)) {
        char *rest = line.text;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":"), *path = strsep(&rest, "\n");
        if (path && (version2 ? !*controllers : lists_cpu(controllers))) {
            percl_format(group.text, sizeof group.text, "%s", path);
        }
    }
    if (file) {
        fclose(file);
    }
    return group;
}

/* Cuts off the next field of a mount's line. In it, \040 stands for a space, and so on. */
static const char *next_field(char **rest) {
    char *field = strsep(rest, " \n"), *to = field;
    if (!field) {
        return "";
    }
    for (const char *from = field; *from; from++) {
        if (*from == '\\' && strspn(from + 1, "01234567") >= 3) {
            *to++ = (char)((from[1] - '0') * 64 + (from[2] - '0') * 8 + (from[3] - '0'));
            from += 3;
        } else {
            *to++ = *from;
        }
    }
    *to = '\0';
    return field;
}

/* The smallest quota that one line of mountinfo leads to. Its fields are "id parent device root
 * mount-point options ... - type source options". The mount point shows the group `root`, which in
 * a container may be the container's own. */
static double quota_under(const char *process, char *line) {
    for (int skipped = 0; skipped < 3; skipped++) {
        next_field(&line);
    }
    const char *root = next_field(&line), *point = next_field(&line);
    while (line && strcmp(next_field(&line), "-") != 0) {
    }
    const char *type = next_field(&line);
    next_field(&line);
    const bool version2 = strcmp(type, "cgroup2") == 0;
    if (!version2 && (strcmp(type, "cgroup") != 0 || !lists_cpu(next_field(&line)))) {
        return INFINITY;
    }
    percl_path group = group_of(process, version2), folder;
    const size_t hidden = strcmp(root, "/") == 0 ? 0 : strlen(root);
    char *below = group.text + hidden;
    /* A group outside the mounted part of the hierarchy cannot be reached from here. */
    if (!percl_starts_with(group.text, root) || (*below && *below != '/') ||
        percl_starts_with(below, "/..")) {
        return INFINITY;
    }
    double least = quota_of(point, version2);
    for (char *slash = NULL; (slash = strrchr(below, '/')); *slash = '\0') {
        percl_format(folder.text, sizeof folder.text, "%s%s", point, below);
        least = fmin(least, quota_of(folder.text, version2));
    }
    return least;
}

double percl_cpu_quota(const char *process) {
    double least = INFINITY;
    FILE *file = open_in(process, "mountinfo");
    for (percl_path line; file && fgets(line.text, sizeof line.text, file);) {
        least = fmin(least, quota_under(process, line.text));
    }
    if (file) {
        fclose(file);
    }
    return least;
}

/* Counts the cores that any thread may run on. The calling thread's would not do, since OpenMP and
 * some drivers bind each thread to one core. */
static size_t allowed_cores(void) {
    size_t count = 0;
#ifdef __linux__
    enum { SETS = 8 }; /* of 1,024 cores each */
    cpu_set_t all[SETS] = {0}, own[SETS];
    DIR *threads = opendir("/proc/self/task");
    const struct dirent *entry = NULL;
    /* Thread 0 is the calling one, which is all that is known if /proc is missing. */
    do {
        const pid_t thread = entry ? (pid_t)strtol(entry->d_name, NULL, 10) : 0;
        if (sched_getaffinity(thread, sizeof own, own) == 0) {
            CPU_OR_S(sizeof all, all, all, own);
        }
    } while (threads && (entry = readdir(threads)));
    if (threads) {
        closedir(threads);
    }
    count = (size_t)CPU_COUNT_S(sizeof all, all);
#endif
    return count ? count : SIZE_MAX;
}

size_t percl_usable_cores(void) {
    const size_t allowed = allowed_cores();
    const double quota = fmax(round(percl_cpu_quota("/proc/self")), 1);
    return quota < (double)allowed ? (size_t)quota : allowed;
}
