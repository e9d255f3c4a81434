/* A blend with random parameters, for the tests of every route that serves one. */
#ifndef PERCL_TESTS_BLEND_H
#define PERCL_TESTS_BLEND_H

#include "base/error.h"
#include "base/random.h"
#include "serve/model/model.h"

/* Has four networks of three kinds, and in a regression a trend. Those with one view are not next
 * to each other. The encoder must have its numbers first. */
static inline percl_status make_blend(const percl_encoder *encoder, percl_loss loss,
                                      uint32_t outputs, percl_model **model, percl_error *error) {
    const percl_view linear = PERCL_WITHOUT(NUMBERS) | PERCL_WITHOUT(LOOKUPS);
    const percl_view embedded = PERCL_WITHOUT(LINEAR) | PERCL_WITHOUT(STATISTICS);
    const uint32_t numbers = (uint32_t)encoder->numbers;
    const percl_architecture deep = {3,
                                     {0, 9, 6},
                                     PERCL_TANH,
                                     .embedding = PERCL_PERIODIC,
                                     .numbers = numbers,
                                     .lookups = (uint32_t)encoder->lookups,
                                     .entries = (uint32_t)encoder->entries};
    const percl_architecture wide = {
        2,
        {0, 20},
        PERCL_RELU,
        .embedding = PERCL_PERIODIC,
        .numbers = numbers + (uint32_t)encoder->sections[PERCL_SECTION_STATISTICS]};
    percl_member_design designs[] = {{deep, embedded, .weight = 0.4},
                                     {{.layers = 1}, linear, .weight = 0.3},
                                     {wide, PERCL_WITHOUT(LOOKUPS), .weight = 0.1},
                                     {deep, embedded, .weight = 0.2},
                                     {{.layers = 1}, linear, 1, .trend = true}};
    const size_t count = encoder->schema.task == PERCL_TASK_REGRESSION ? 5 : 4;
    for (size_t m = 0; m < count; m++) {
        percl_architecture *own = &designs[m].architecture;
        own->width[0] = (uint32_t)percl_view_width(encoder, designs[m].view);
        own->width[own->layers] = outputs;
        own->output = PERCL_LINEAR;
        own->loss = loss;
    }
    PERCL_TRY(percl_model_assemble(designs, count, encoder, model, error));
    for (uint32_t m = 0; m < count; m++) {
        const percl_member *member = &(*model)->members[m];
        for (uint32_t i = 0; i < member->network->parameters; i++) {
            member->parameters[i] = (float)(0.2 * percl_random_normal(m + 1, i));
        }
    }
    return PERCL_OK;
}

#endif
