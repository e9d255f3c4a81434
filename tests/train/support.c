#include "support.h"

#include "serve/model/model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *const engines[ENGINES] = {
    "engine=fused kernels=cpu",   "engine=layered kernels=cpu", "engine=fused kernels=gpu",
    "engine=layered kernels=gpu", "device=reference",
};

percl_options *options_of(const char *flags) {
    percl_options *options = NULL;
    MUST(percl_options_create(&options, &error));
    char *copy = strdup(flags);
    char *rest = NULL;
    const char *previous = "";
    for (char *name = strtok_r(copy, " ", &rest); name; name = strtok_r(NULL, " ", &rest)) {
        char *value = strchr(name, '=');
        *value++ = '\0';
        MUST((strcmp(name, previous) == 0 ? percl_options_add : percl_options_set)(options, name,
                                                                                   value, &error));
        previous = name;
    }
    free(copy);
    return options;
}

percl_device *open_device(const char *flags) {
    percl_options *options = options_of(flags);
    percl_device *device = NULL;
    MUST(percl_device_open(options, &device, &error));
    percl_options_free(options);
    return device;
}

percl_data *read_moons(void) {
    percl_data *data = NULL;
    MUST(percl_data_read(PERCL_SOURCE_DIR "/tests/moons/moons.csv", NULL, &data, &error));
    return data;
}

percl_data *moons_as_arrays(void) {
    percl_data *file = read_moons();
    percl_data *data = NULL;
    int32_t labels[200];
    for (size_t row = 0; row < COUNT(labels); row++) {
        labels[row] = (int32_t)percl_data_targets(file)[row];
    }
    MUST(percl_data_from_array(percl_data_features(file), COUNT(labels), 2, &data, &error));
    MUST(percl_data_set_labels(data, labels, 2, &error));
    percl_data_free(file);
    return data;
}

percl_job *make_job(percl_device *device, const percl_data *data, const char *flags) {
    percl_options *options = options_of(flags);
    percl_job *job = NULL;
    MUST(percl_job_create(device, data, options, &job, &error));
    percl_options_free(options);
    return job;
}

percl_job *run_job(percl_device *device, const percl_data *data, const char *flags) {
    percl_job *job = make_job(device, data, flags);
    MUST(percl_job_run(job, &error));
    return job;
}

percl_model *take_model(percl_job *job) {
    percl_model *model = NULL;
    MUST(percl_job_model(job, 0, &model, &error));
    percl_job_free(job);
    return model;
}

percl_model *train(percl_device *device, const percl_data *data, const char *flags) {
    return take_model(run_job(device, data, flags));
}

void expect_failure(percl_job *job, percl_status status, const char *words) {
    percl_error error = {""};
    cr_expect_eq(percl_job_run(job, &error), status, "%s: %s", words, error.message);
    cr_expect(strstr(error.message, words), "\"%s\" lacks \"%s\"", error.message, words);
    percl_job_free(job);
}

double distance(const percl_model *a, const percl_model *b) {
    cr_assert_eq(a->member_count, b->member_count);
    float largest = 0;
    for (size_t m = 0; m < a->member_count; m++) {
        const percl_member *one = &a->members[m], *other = &b->members[m];
        cr_assert_eq(one->network->parameters, other->network->parameters);
        for (size_t i = 0; i < one->network->parameters; i++) {
            largest = fmaxf(largest, fabsf(one->parameters[i] - other->parameters[i]));
        }
    }
    return largest;
}
