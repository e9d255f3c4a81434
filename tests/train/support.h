/* Helpers that fail the test on any error. Flags are text: "lr=2 hidden=3 hidden=4". */
#ifndef PERCL_TESTS_TRAIN_SUPPORT_H
#define PERCL_TESTS_TRAIN_SUPPORT_H

#include <criterion/criterion.h>
#include <percl/percl.h>
#include <stdbool.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define MUST(call)                                                                                 \
    do {                                                                                           \
        percl_error error = {""};                                                                  \
        cr_assert_eq(call, PERCL_OK, "%s", error.message);                                         \
    } while (0)

/* Every engine and family; the reference is last. */
enum { ENGINES = 5, DEVICE_ENGINES = 4 };
extern const char *const engines[ENGINES];

percl_options *options_of(const char *flags);
percl_device *open_device(const char *flags);
percl_data *read_moons(void);
percl_data *moons_as_arrays(void); /* whose targets and names can be set */
percl_job *make_job(percl_device *device, const percl_data *data, const char *flags);
percl_job *run_job(percl_device *device, const percl_data *data, const char *flags);
percl_model *take_model(percl_job *job); /* frees the job */
percl_model *train(percl_device *device, const percl_data *data, const char *flags);

/* Runs a job that must fail with `words` in its message, and frees it. */
void expect_failure(percl_job *job, percl_status status, const char *words);

/* The largest difference between two models' parameters. */
double distance(const percl_model *a, const percl_model *b);

#endif
