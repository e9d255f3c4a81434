/* Prints the seconds that a predictor takes for one row of numbers. bench/serving.py runs it. */
#include <percl/percl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { CALLS = 20000, MOST_VALUES = 4096 };

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

int main(int argc, char **argv) {
    static double row[MOST_VALUES];
    static double predictions[MOST_VALUES];
    percl_error error = {"usage: percl_bench_one_row MODEL"};
    percl_model *model = NULL;
    percl_predictor *predictor = NULL;
    int failed = argc != 2 || percl_model_load(argv[1], &model, &error) ||
                 percl_model_about(model)->features > MOST_VALUES ||
                 percl_model_about(model)->targets > MOST_VALUES ||
                 percl_predictor_open(model, NULL, &predictor, &error);
    const double start = now();
    for (int i = 0; i < CALLS && !failed; i++) {
        row[0] = (double)i / CALLS;
        failed =
            percl_predictor_predict(predictor, row, NULL, 1, predictions, NULL, &error) != PERCL_OK;
    }
    if (failed) {
        fprintf(stderr, "%s\n", error.message);
    } else {
        printf("%g\n", (now() - start) / CALLS);
    }
    percl_predictor_close(predictor);
    percl_model_free(model);
    return failed;
}
