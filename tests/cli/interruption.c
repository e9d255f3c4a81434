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
    run(0, "cp state before");
    assert_has(run(2, ENDLESSLY " --checkpoint state").err, "unfinished run, which --resume");
    assert_has(run(2, ENDLESSLY " -o state").err, "would replace the checkpoint state");
    run(0, "cmp state before");
}

Test(interruption, never_replaces_a_model) {
    write_file("model", EARLIER_MODEL);
    write_file("model.interrupted-1", "unfinished");
    assert_has(interrupt(ENDLESSLY, "loss", SIGTERM).err, "model.interrupted-2");
    cr_assert_str_eq(contents("model"), EARLIER_MODEL);
    cr_assert_str_eq(contents("model.interrupted-1"), "unfinished");
    run(0, "percl eval model.interrupted-2 moons.csv" ON_HOST);
}

Test(interruption, stops_while_waiting_for_input) {
    run(0, "mkfifo pipe");
    assert_has(interrupt(ENDLESSLY " --test pipe", "target", SIGINT).err, "interrupted");
    cr_assert_null(contents("model"));
}

Test(interruption, a_dropped_terminal_keeps_the_model_so_far) {
    signal(SIGHUP, SIG_DFL);
    assert_has(interrupt(ENDLESSLY, "loss", SIGHUP).err, "the model so far is in model");
}

Test(interruption, a_dead_pipe_costs_no_model) {
    signal(SIGPIPE, SIG_DFL);
    run(0, "mkfifo pipe");
    /* Ctrl-C ends tee(1) too, so the pipe is closed before percl says anything about it. */
    interrupt("(grep -q loss < pipe; echo closed >&2) & " ENDLESSLY " 2> pipe", "closed", SIGINT);
    run(0, "percl eval model moons.csv" ON_HOST);
    run(0, "exec 3<> pipe 2> pipe 3<&-; percl train moons.csv -o piped --report page" QUICKLY);
    run(0, "percl train moons.csv -o closed" QUICKLY " 2>&- <&-");
    run(0, "percl train moons.csv -o usual" QUICKLY " && cmp usual piped && cmp usual closed");
    assert_has(contents("page"), "</html>");
}
