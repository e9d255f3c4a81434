#include "shell.h"

#include "harness/scratch.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;

static json_t *kept; /* owns what the test has been given */
static char last_line[4096];

void enter_shell(void) {
    enter_folder();
    kept = json_array();
    json_t *path = json_sprintf("%.*s:%s", (int)(strrchr(PERCL_COMMAND, '/') - PERCL_COMMAND),
                                PERCL_COMMAND, getenv("PATH"));
    setenv("PATH", json_string_value(path), 1);
    json_decref(path);
    setenv("MOONS", PERCL_SOURCE_DIR "/tests/moons", 1);
    write_file("moons.csv", contents(PERCL_SOURCE_DIR "/tests/moons/moons.csv"));
}

void leave_shell(void) {
    json_decref(kept);
}

const char *contents(const char *path) {
    struct stat status;
    FILE *file = stat(path, &status) == 0 ? fopen(path, "rb") : NULL;
    if (!file) {
        return NULL;
    }
    char *bytes = malloc((size_t)status.st_size + 1);
    const size_t size = bytes ? fread(bytes, 1, (size_t)status.st_size, file) : 0;
    json_t *text = json_stringn_nocheck(bytes, size);
    free(bytes);
    fclose(file);
    json_array_append_new(kept, text);
    return json_string_value(text);
}

void write_file(const char *path, const char *text) {
    FILE *file = fopen(path, "wb");
    cr_assert(file && text && fputs(text, file) >= 0 && fclose(file) == 0);
}

pid_t start(const char *line) {
    snprintf(last_line, sizeof last_line, "%s", line);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, 0, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, 1, ".out", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_addopen(&files, 2, ".err", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    pid_t process = 0;
    char *const arguments[] = {"sh", "-c", last_line, NULL};
    cr_assert_eq(posix_spawnp(&process, "sh", &files, NULL, arguments, environ), 0);
    posix_spawn_file_actions_destroy(&files);
    return process;
}

outcome finish(pid_t process, int status) {
    int state = 0;
    cr_assert_eq(waitpid(process, &state, 0), process);
    const outcome result = {WIFEXITED(state) ? WEXITSTATUS(state) : -WTERMSIG(state),
                            contents(".out"), contents(".err")};
    cr_assert_eq(result.status, status, "`%s` exited with %d, not %d:\n%s", last_line,
                 result.status, status, result.err);
    /* A sanitizer's own exit status is 1, which is also that of an expected failure. */
    cr_assert(!occurrences(result.err, "Sanitizer") && !occurrences(result.err, "runtime error"),
              "`%s`:\n%s", last_line, result.err);
    return result;
}

outcome run(int status, const char *format, ...) {
    char line[sizeof last_line];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    return finish(start(line), status);
}

json_t *parse(outcome result) {
    json_t *object = json_loads(result.out, JSON_REJECT_DUPLICATES, NULL);
    cr_assert(json_is_object(object), "`%s` did not print one object:\n%s", last_line, result.out);
    json_array_append_new(kept, object);
    return object;
}

double number(const json_t *object, const char *key) {
    cr_assert(json_is_number(json_object_get(object, key)), "`%s`: no number %s", last_line, key);
    return json_number_value(json_object_get(object, key));
}

const char *string(const json_t *object, const char *key) {
    cr_assert(json_is_string(json_object_get(object, key)), "`%s`: no string %s", last_line, key);
    return json_string_value(json_object_get(object, key));
}

size_t occurrences(const char *text, const char *part) {
    size_t count = 0;
    for (const size_t length = strlen(part); text && *text; text++) {
        count += *text == *part && strncmp(text, part, length) == 0;
    }
    return count;
}

void assert_has(const char *text, const char *part) {
    cr_assert(occurrences(text, part), "after `%s`, expected \"%s\" in:\n%.3000s", last_line, part,
              text ? text : "(no file)");
}
