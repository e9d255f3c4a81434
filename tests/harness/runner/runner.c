/* Runs a suite's tests one after another, each in a process of its own, as Criterion does.
 *
 * Usage: test_SUITE [PREFIX]...   Only the tests whose "suite/name" has such a prefix run. */
#include "criterion/criterion.h"

#include <stdarg.h>
#include <stdio.h>

enum { PASSED, FAILED, SKIPPED = 77 };

static test_entry *entries;
static const test_entry *running, *fixtures;
static int outcome = PASSED;

void add_test_entry(test_entry *entry) {
    entry->next = entries;
    entries = entry;
}

void note_failure(const char *file, int line, const char *check, const char *format, ...) {
    outcome = FAILED;
    printf("%s:%d: %.300s: ", file, line, check);
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
    fflush(stdout);
}

/* A check that fails in a fixture calls this again, so each fixture is taken off before it runs. */
void end_test(void) {
    const test_entry **const owners[] = {&running, &fixtures};
    for (size_t i = 0; i < 2; i++) {
        const test_entry *owner = *owners[i];
        *owners[i] = NULL;
        if (owner && owner->fini) {
            owner->fini();
        }
    }
    exit(outcome);
}

void cr_skip_test(const char *reason) {
    puts(reason);
    outcome = outcome == PASSED ? SKIPPED : outcome;
    end_test();
}

static _Noreturn void run_here(const test_entry *test) {
    running = test;
    for (const test_entry *entry = entries; entry; entry = entry->next) {
        fixtures = !entry->body && strcmp(entry->suite, test->suite) == 0 ? entry : fixtures;
    }
    if (fixtures && fixtures->init) {
        fixtures->init();
    }
    if (test->init) {
        test->init();
    }
    test->body();
    end_test();
}

/* Gives the exit status of a new process that runs the test. */
#ifdef _WIN32
#include <process.h>

/* Windows has no fork, so the program starts itself again. It applies no time limit. */
static int run_apart(const test_entry *test, const char *name) {
    (void)test;
    return (int)_spawnl(_P_WAIT, _pgmptr, "test", "--here", name, NULL);
}
#else
#include <sys/wait.h>
#include <unistd.h>

static int run_apart(const test_entry *test, const char *name) {
    (void)name;
    const pid_t child = fork();
    if (child == 0) {
        alarm(test->timeout);
        run_here(test);
    }
    int status = 0;
    return child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status)
               ? WEXITSTATUS(status)
               : FAILED;
}
#endif

int main(int argc, char **argv) {
    const bool here = argc == 3 && strcmp(argv[1], "--here") == 0;
    size_t passed = 0, failed = 0, skipped = 0;
    for (const test_entry *test = entries; test; test = test->next) {
        char name[256];
        snprintf(name, sizeof name, "%s/%s", test->suite, test->body ? test->name : "");
        if (here && strcmp(name, argv[2]) == 0) {
            run_here(test);
        }
        bool chosen = argc == 1;
        for (int i = 1; i < argc && !here; i++) {
            chosen |= strncmp(name, argv[i], strlen(argv[i])) == 0;
        }
        if (test->body && chosen) {
            const int status = run_apart(test, name);
            ++*(status == PASSED ? &passed : status == SKIPPED ? &skipped : &failed);
            printf("%s %s\n",
                   status == PASSED    ? "ok"
                   : status == SKIPPED ? "skipped"
                                       : "FAILED",
                   name);
            fflush(stdout);
        }
    }
    printf("%zu passed, %zu failed, %zu skipped\n", passed, failed, skipped);
    return failed > 0 || passed == 0;
}
