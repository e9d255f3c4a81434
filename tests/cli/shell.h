/* Runs command lines as a user would type them, in a fresh folder that holds moons.csv. */
#ifndef PERCL_TESTS_CLI_SHELL_H
#define PERCL_TESTS_CLI_SHELL_H

#include <criterion/criterion.h>
#include <jansson.h>
#include <string.h>
#include <sys/types.h>

/* Most tests are about the command and not the kernels, so they spare the time of building them. */
#define ON_HOST " --device reference"
#define QUICKLY ON_HOST " --preset plain --hidden 3 --epochs 5"

/* A text that begins enough like a model for -o to accept it as an earlier one. */
#define EARLIER_MODEL "12345678{\"percl_format\""

#define SHELL_SUITE(name) TestSuite(name, .init = enter_shell, .fini = leave_shell)
void enter_shell(void);
void leave_shell(void);

/* All that these return lives until the test ends. */
typedef struct {
    int status;
    const char *out, *err;
} outcome;

/* Fails the test unless the line exits with `status`. */
outcome run(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The two halves of run, for a test that acts in between. Output goes to the files .out and .err.
 */
pid_t start(const char *line);
outcome finish(pid_t process, int status);

/* Fails the test unless standard output is exactly one JSON object. */
json_t *parse(outcome result);
/* Fails the test unless the key holds a number. */
double number(const json_t *object, const char *key);
const char *string(const json_t *object, const char *key);

/* NULL if there is no such file. */
const char *contents(const char *path);
void write_file(const char *path, const char *text);
size_t occurrences(const char *text, const char *part);

void assert_has(const char *text, const char *part);

#endif
