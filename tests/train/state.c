/* Moving state in groups, against an engine that is only memory. */
#include "support.h"

#include "train/state.h"

#include <stdlib.h>
#include <string.h>

/* A thousand small models, then three that each pass the limit of a call, then a small one. */
enum { SMALL = 1000, MODELS = SMALL + 4, GROUPS = 5 };

static float *parts[PERCL_STATE_PARTS];
static size_t offsets[MODELS + 1], calls;

static percl_status read_memory(percl_engine *engine, percl_range models, percl_state_part part,
                                float *values, percl_error *error) {
    (void)engine, (void)error;
    const size_t first = offsets[models.first], end = offsets[models.first + models.count];
    memcpy(values, parts[part] + first, (end - first) * sizeof *values);
    calls++;
    return PERCL_OK;
}

static percl_status write_memory(percl_engine *engine, percl_range models, percl_state_part part,
                                 const float *values, percl_error *error) {
    (void)engine, (void)error;
    const size_t first = offsets[models.first], end = offsets[models.first + models.count];
    memcpy(parts[part] + first, values, (end - first) * sizeof *values);
    calls++;
    return PERCL_OK;
}

static percl_status fill(percl_engine *engine, percl_state_part part, float sign,
                         percl_error *error) {
    percl_state_visit visit = {engine, part, .writes = true};
    while (percl_visit_next(&visit, error)) {
        for (size_t i = 0; i < visit.network->parameters; i++) {
            visit.values[i] = sign * (float)(visit.model + 1);
        }
    }
    return visit.status;
}

Test(state, moves_many_models_in_few_calls) {
    const percl_network small = {.parameters = 7}, large = {.parameters = (1 << 22) + 1};
    static percl_recipe recipes[MODELS];
    static float lasts[MODELS];
    for (size_t m = 0; m < MODELS; m++) {
        recipes[m].network = m >= SMALL && m + 1 < MODELS ? &large : &small;
        offsets[m + 1] = offsets[m] + recipes[m].network->parameters;
    }
    parts[PERCL_STATE_WEIGHTS] = calloc(offsets[MODELS], sizeof(float));
    parts[PERCL_STATE_BEST] = calloc(offsets[MODELS], sizeof(float));
    const percl_engine_ops ops = {.read = read_memory, .write = write_memory};
    percl_engine engine = {.ops = &ops,
                           .plan = &(percl_plan){.models = recipes, .model_count = MODELS}};

    MUST(fill(&engine, PERCL_STATE_WEIGHTS, 1, &error));
    cr_expect_eq(calls, GROUPS);
    MUST(fill(&engine, PERCL_STATE_BEST, -1, &error));
    calls = 0;
    percl_state_visit visit = {&engine, PERCL_STATE_BEST, .writes = false};
    while (percl_visit_next(&visit, NULL)) {
        lasts[visit.model] = visit.values[visit.network->parameters - 1];
    }
    cr_expect_eq(visit.status, PERCL_OK);
    cr_expect_eq(calls, GROUPS);
    for (size_t m = 0; m < MODELS; m++) {
        cr_assert_eq(lasts[m], -(float)(m + 1), "model %zu", m);
    }
    free(parts[PERCL_STATE_WEIGHTS]);
    free(parts[PERCL_STATE_BEST]);
}
