/* Each failure names its cause, prints no result and leaves an existing model as it was. */
#include "shell.h"

SHELL_SUITE(failures);

static void assert_fails(int status, const char *line, const char *cause) {
    write_file("model", EARLIER_MODEL);
    const outcome result = run(status, "%s", line);
    assert_has(result.err, cause);
    cr_assert_str_empty(result.out, "`%s` printed %s", line, result.out);
    cr_assert_str_eq(contents("model"), EARLIER_MODEL);
}

Test(failures, wrong_usage) {
    const char *const cases[][2] = {
        {"percl", "name a command"},
        {"percl trian moons.csv", "unknown command \"trian\""},
        {"percl train", "DATA"},
        {"percl train moons.csv extra.csv", "unexpected argument \"extra.csv\""},
        {"percl train moons.csv --epoch 3", "did you mean \"epochs\"?"},
        {"percl train moons.csv -lr 3", "two dashes"},
        {"percl predict model moons.csv --probabilities", "did you mean \"proba\"?"},
        {"percl train moons.csv -o model --lr", "--lr"},
        {"percl train moons.csv -o --json", "--output needs a value"},
        {"percl train moons.csv -o model --lr fast", "\"fast\"; give a number that is above 0"},
        {"percl train moons.csv -o model --lr nan", "\"nan\""},
        {"percl train moons.csv -o model --epochs 2.5", "a whole number"},
        {"percl train moons.csv -o model --batch 0", "or \"full\""},
        {"percl train moons.csv -o model --optimizer lbfgs", "\"sgd\" or \"adam\""},
        {"percl train moons.csv -o model --hidden 4,0", "4,0"},
        {"percl train moons.csv -o model --hidden 1..4", "percl sweep"},
        {"percl train moons.csv -o model --lr 1 --lr 2", "percl sweep"},
        {"percl train moons.csv -o model --test-labels moons.csv", "needs --test"},
        {"percl predict model moons.csv --lr 1", "--lr does not apply to predict"},
        {"percl bench --classes 1", "--classes cannot be"},
        {"percl gradcheck --hidden 4", "--layers"},
        {"percl gradcheck moons.csv --layers 2,2", "either"},
        {"percl gradcheck --device reference", "has no kernels"},
        {"percl export model -o out", "--to onnx"},
        {"percl export model --to c", "-o FILE"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        assert_fails(2, cases[i][0], cases[i][1]);
    }
}

/* Training fits in this address space, and the probabilities of so many test rows do not. */
Test(failures, the_model_is_kept_if_scoring_runs_out_of_memory) {
#ifdef __SANITIZE_ADDRESS__
    cr_skip_test("the sanitizer needs more address space");
#endif
    run(0,
        "awk 'BEGIN { for (i = 0; i < 400000; i++) print i %% 7 \".5,c\" i %% 250 }' > test.csv");
    run(0, "head -n 1000 test.csv > t.csv");
    const char *train = "percl train t.csv --header no --test test.csv -o model" QUICKLY;
    assert_has(run(1, "ulimit -v 300000; %s", train).err, "the trained model is in model\n");
    run(0, "percl predict model t.csv --header no");
    write_file("model", EARLIER_MODEL);
    assert_has(run(1, "ulimit -v 300000; %s", train).err, "is in model.unscored-1\n");
    cr_assert_str_eq(contents("model"), EARLIER_MODEL);
    run(0, "percl train moons.csv -o model" QUICKLY);
    cr_assert_str_eq(run(0, "ls model*").out, "model\nmodel.unscored-1\n");
}

Test(failures, no_opencl_platform) {
    run(0, "mkdir none");
    assert_fails(1, "OCL_ICD_VENDORS=$PWD/none percl train moons.csv -o model", "pocl-opencl-icd");
    assert_fails(1, "OCL_ICD_VENDORS=$PWD/none percl devices", "OpenCL");
    run(0, "OCL_ICD_VENDORS=$PWD/none percl train moons.csv" QUICKLY);
}

Test(failures, a_failed_kernel_build) {
    if (!occurrences(run(0, "percl devices | grep 'default$'").out,
                     "Portable Computing Language")) {
        cr_skip_test("only PoCL takes extra build flags");
    }
    assert_fails(1, "POCL_EXTRA_BUILD_FLAGS=-Dget_global_id=] percl train moons.csv -o model",
                 "build");
    assert_fails(1, "POCL_CACHE_DIR=/dev/null/cache percl train moons.csv -o model",
                 "/dev/null/cache");
}

Test(failures, a_damaged_driver_cache_is_named) {
    if (!occurrences(run(0, "percl devices | grep 'default$'").out,
                     "Portable Computing Language")) {
        cr_skip_test("this damages PoCL's cache");
    }
    setenv("POCL_CACHE_DIR", "own-cache", 1);
    const char *const line =
        "percl train moons.csv --hidden none --algorithm perceptron --epochs 1";
    run(0, "%s && find own-cache -name program.bc -exec truncate -s 0 {} +", line);
    /* PoCL 3.1 gives an error, which percl explains. Other versions build the program again, or
     * abort the process, which the shell reports as 134. */
    run(0, "%s 2> log || test $? = 134 || grep own-cache log", line);
}

Test(failures, missing_and_malformed_files) {
    write_file("ragged.csv", "a,b,c\n1,2,0\n3,4,1\n5,6,0,7,8\n7,8,1\n");
    write_file("empty.csv", "");
    assert_fails(1, "percl train absent.csv -o model" QUICKLY, "absent.csv");
    assert_fails(1, "percl train ragged.csv -o model" QUICKLY, "ragged.csv:4");
    assert_fails(1, "percl train empty.csv -o model" QUICKLY, "empty.csv");
    assert_fails(1, "percl train moons.csv --test absent.csv -o model" QUICKLY, "absent.csv");
    assert_fails(1, "percl train moons.csv --init ragged.csv -o model" QUICKLY, "ragged.csv");
    assert_fails(1, "percl predict ragged.csv moons.csv" ON_HOST, "ragged.csv");
    assert_fails(1, "percl eval absent moons.csv" ON_HOST, "absent");
}

Test(failures, a_network_too_large_for_the_device) {
    assert_fails(
        1, "percl train moons.csv --preset plain --hidden 30000,30000 --device-memory 64 -o model",
        "smaller");
}

Test(failures, diverged_training) {
    assert_fails(1, "percl train moons.csv --target x2 --lr 1e30 -o model" QUICKLY, "diverged");
}

Test(failures, an_output_that_cannot_be_written_is_found_before_training) {
    const char *const flags[] = {"-o", "--report", "--checkpoint"};
    for (size_t i = 0; i < sizeof flags / sizeof flags[0]; i++) {
        const outcome result = run(1, "percl train moons.csv %s absent/file" QUICKLY, flags[i]);
        assert_has(result.err, "absent/file");
        cr_assert_eq(occurrences(result.err, "Training"), 0);
    }
}

Test(failures, an_output_never_replaces_an_input_or_another_output) {
    run(0, "ln -s moons.csv link && cp moons.csv test.csv");
    assert_fails(2, "percl train moons.csv -o ./moons.csv" QUICKLY, "would replace");
    assert_fails(2, "percl train moons.csv --report link" QUICKLY, "would replace");
    assert_fails(2, "percl train - --checkpoint moons.csv < moons.csv" QUICKLY, "would replace");
    assert_fails(2, "percl train moons.csv --test test.csv -o test.csv" QUICKLY, "--test");
    assert_fails(2, "percl train moons.csv -o new --report ./new" QUICKLY, "--report");
    run(0, "mkdir sub && ln -s ../hop sub/page && ln -s new hop");
    assert_fails(2, "percl train moons.csv -o new --report sub/page" QUICKLY, "would replace");
    assert_fails(2, "percl train moons.csv -o hop --checkpoint new" QUICKLY, "would replace");
    assert_fails(2, "percl export model --to c -o model", "would replace");
    run(0, "cmp moons.csv \"$MOONS/moons.csv\" && cmp moons.csv test.csv");
}

Test(failures, a_full_disk) {
    assert_fails(1, "ulimit -f 4; percl train moons.csv -o model --hidden 999 --epochs 1" ON_HOST,
                 "model");
}

Test(failures, a_side_output_never_costs_the_model) {
    run(0, "percl train moons.csv -o expected" QUICKLY);
    const char *const flags[] = {"--checkpoint", "--report"};
    for (size_t i = 0; i < sizeof flags / sizeof flags[0]; i++) {
        const outcome result =
            run(1, "percl train moons.csv -o saved %s /dev/full" QUICKLY, flags[i]);
        assert_has(result.err, "cannot write /dev/full: No space");
        assert_has(result.out, "accuracy");
        run(0, "cmp saved expected && rm saved");
    }
}

Test(failures, a_header_cannot_take_much_more_memory_than_its_size) {
    /* 0x300009 bytes of header: {"a":[{},{},...{}]} */
    run(0, "(printf '\\011\\0\\060\\0\\0\\0\\0\\0{\"a\":['; yes '{},' | head -n 1048575 | "
           "tr -d '\\n'; printf '{}]}  ') > hollow");
    assert_fails(1, "percl predict hollow moons.csv" ON_HOST, "MiB of memory");
}

Test(failures, a_failed_write_to_standard_output) {
    run(0, "percl train moons.csv -o good" QUICKLY);
    const char *const lines[] = {"predict good moons.csv", "embed good moons.csv --json",
                                 "eval good moons.csv", "train moons.csv --epochs 1", "--help"};
    for (size_t i = 0; i < sizeof lines / sizeof lines[0]; i++) {
        assert_has(run(1, "percl %s" ON_HOST " > /dev/full", lines[i]).err,
                   "cannot write to standard output: No space");
    }
}

Test(failures, models_and_checkpoints_are_not_mistaken_for_each_other) {
    run(0, "percl train moons.csv -o model --checkpoint state" QUICKLY);
    assert_has(run(2, "percl train moons.csv --checkpoint model" QUICKLY).err, "replace the model");
    assert_has(run(1, "percl predict state moons.csv" ON_HOST).err, "is a checkpoint");
    run(0, "percl predict model moons.csv" ON_HOST);
}

Test(failures, a_sweep_drops_no_value) {
    assert_has(run(2, "percl sweep moons.csv --activation relu --activation tanh").err,
               "cannot compare values of --activation");
}
