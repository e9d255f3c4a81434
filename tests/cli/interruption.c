#include "shell.h"

#include <signal.h>
#include <time.h>

SHELL_SUITE(interruption);

#define ENDLESSLY "exec percl train moons.csv" QUICKLY " --epochs 1000000000 -o model"

/* Sends the signal once the command has written `awaited` to standard error. */
static outcome interrupt(const char *line, const char *awaited, int number) {
    const pid_t process = start(line);
    for (int tries = 0; tries < 30000 && !occurrences(contents(".err"), awaited); tries++) {
        nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
    }
    kill(process, number);
    return finish(process, 130);
}

Test(interruption, keeps_the_checkpoint_and_the_model_so_far) {
    const outcome result = interrupt(ENDLESSLY " --checkpoint state --json", "loss", SIGINT);
    cr_assert_str_empty(result.out);
    assert_has(result.err, "--resume");
    cr_assert_not_null(contents("state"));
    cr_assert_eq(number(parse(run(0, "percl eval model moons.csv --json" ON_HOST)), "rows"), 200);
}

Test(interruption, never_replaces_a_model) {
    write_file("model", "finished");
    write_file("model.interrupted-1", "unfinished");
    assert_has(interrupt(ENDLESSLY, "loss", SIGTERM).err, "model.interrupted-2");
    cr_assert_str_eq(contents("model"), "finished");
    cr_assert_str_eq(contents("model.interrupted-1"), "unfinished");
    run(0, "percl eval model.interrupted-2 moons.csv" ON_HOST);
}

Test(interruption, stops_while_waiting_for_input) {
    run(0, "mkfifo pipe");
    assert_has(interrupt(ENDLESSLY " --test pipe", "target", SIGINT).err, "interrupted");
    cr_assert_null(contents("model"));
}
