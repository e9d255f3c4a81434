/* What a checkpoint holds of a job with several rounds: its variations, its learners, and the
 * results of those that trained in earlier rounds. The rest of the file is about the current round.
 */
#include "train/checkpoint/arrays.h"
#include "train/checkpoint/checkpoint.h"

#include <string.h>

static const char RESULTS[] = "learners.results";

/* The name is NULL past the last. */
static percl_array array_at(percl_variation *variations, size_t variation_count,
                            percl_learner *learners, size_t learner_count, size_t index) {
#define VARIATION(type, field) PERCL_FIELD_ARRAY("variations.", variations, field, variation_count),
#define LEARNER(field) PERCL_FIELD_ARRAY("learners.", learners, field, learner_count)
    const percl_array arrays[] = {PERCL_VARIATION_FIELDS(VARIATION) LEARNER(part),
                                  LEARNER(variation),
                                  LEARNER(member),
                                  LEARNER(round),
                                  LEARNER(lost),
                                  LEARNER(record.epochs),
                                  LEARNER(record.best_epoch),
                                  LEARNER(record.diverged_epoch),
                                  LEARNER(record.loss),
                                  {0}};
    return arrays[index];
}

static bool has_results(const percl_job *job, const percl_learner *learner) {
    return !learner->lost && learner->round > 0 && learner->round < job->round.number;
}

/* A learner's weights, moments and outputs follow each other in the file, as they do in memory. */
static size_t count_results(const percl_job *job) {
    size_t count = 0;
    for (const percl_learner *at = job->learners; at < job->learners + job->learner_count; at++) {
        count += has_results(job, at) ? percl_result_count(job, at) : 0;
    }
    return count;
}

static void copy_results(const percl_job *job, unsigned char *stored, bool saving) {
    for (const percl_learner *at = job->learners; at < job->learners + job->learner_count; at++) {
        if (has_results(job, at)) {
            const size_t bytes = percl_result_count(job, at) * sizeof(float);
            memcpy(saving ? (void *)stored : at->weights, saving ? (void *)at->weights : stored,
                   bytes);
            stored += bytes;
        }
    }
}

void percl_add_learners(percl_safetensors *to, const percl_job *job) {
    if (job->learner_count == job->round.plan.model_count) {
        return;
    }
    percl_array array;
    for (size_t a = 0; (array = array_at(job->variations, job->variation_count, job->learners,
                                         job->learner_count, a))
                           .name;
         a++) {
        percl_add_array(to, array);
    }
    unsigned char *stored = percl_safetensors_add(
        to, (percl_stored_tensor){RESULTS, PERCL_F32, 1, .shape = {count_results(job)}});
    if (stored) {
        copy_results(job, stored, true);
    }
}

static size_t count_of(const percl_safetensors *file, const char *name) {
    const percl_stored_tensor *tensor = percl_safetensors_find(file, name);
    return tensor ? percl_stored_count(tensor) : 0;
}

/* The job has its first learners already, and gets the others. */
static percl_status adopt_learner(percl_job *job, size_t place, const percl_learner *saved,
                                  percl_error *error) {
    if (saved->part >= job->rows.part_count || saved->variation >= job->variation_count ||
        saved->member >= job->members) {
        return PERCL_MISSHAPEN(error, "learners.member");
    }
    PERCL_TRY(place < job->learner_count ? PERCL_OK : percl_add_learner(job, *saved, error));
    percl_learner *own = &job->learners[place];
    own->round = saved->round;
    own->lost = saved->lost;
    own->record = saved->record;
    job->round.number = percl_max(job->round.number, own->round);
    return PERCL_OK;
}

percl_status percl_read_learners(const percl_safetensors *file, percl_job *job,
                                 percl_error *error) {
    const percl_stored_tensor *results = percl_safetensors_find(file, RESULTS);
    if (!results) {
        return PERCL_OK;
    }
    const size_t variation_count = count_of(file, "variations.lr");
    const size_t learner_count = count_of(file, "learners.round");
    PERCL_SCRATCH(scratch);
    percl_variation *variations = NULL;
    percl_learner *learners = NULL;
    PERCL_TRY_ALLOCATE(&scratch, variations, variation_count, error);
    PERCL_TRY_ALLOCATE(&scratch, learners, learner_count, error);
    percl_array array;
    for (size_t a = 0;
         (array = array_at(variations, variation_count, learners, learner_count, a)).name; a++) {
        PERCL_TRY(percl_read_array(file, array, error));
    }
    for (size_t v = 1; v < variation_count; v++) {
        if (!percl_variation_is_valid(&variations[v])) {
            return PERCL_MISSHAPEN(error, "variations.layers");
        }
        PERCL_TRY(percl_add_variation(job, variations[v], error));
    }
    for (size_t l = 0; l < learner_count; l++) {
        PERCL_TRY(adopt_learner(job, l, &learners[l], error));
    }
    if (results->dtype != PERCL_F32 || percl_stored_count(results) != count_results(job)) {
        return PERCL_MISSHAPEN(error, RESULTS);
    }
    for (percl_learner *at = job->learners; at < job->learners + job->learner_count; at++) {
        PERCL_TRY(has_results(job, at) ? percl_allocate_results(job, at, error) : PERCL_OK);
    }
    copy_results(job, (unsigned char *)results->data, false);
    return PERCL_OK;
}
