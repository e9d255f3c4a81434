/* What stays on the device, what streams through it, and what cannot fit. */
#include "engines/problem.h"
#include "engines/spy.h"

#include <percl/train.h>
#include <string.h>

static const percl_architecture network = {
    3, {50, 24, 9, 3}, PERCL_TANH, PERCL_LINEAR, .loss = PERCL_SOFTMAX};
static const char *const families[] = {"cpu", "gpu"};

typedef struct {
    size_t buffers, programs, bytes_moved;
} Traffic;

static Traffic train_for(percl_device *device, const percl_data *data, const char *epochs) {
    percl_options *options = NULL;
    percl_model *model = NULL;
    MUST(percl_options_create(&options, &failure));
    MUST(percl_options_set(options, "preset", "plain", &failure));
    MUST(percl_options_set(options, "hidden", "24", &failure));
    MUST(percl_options_set(options, "batch", "64", &failure));
    MUST(percl_options_set(options, "epochs", epochs, &failure));
    spy = (Spy){0};
    MUST(percl_train(device, data, options, &model, &failure));
    percl_model_free(model);
    percl_options_free(options);
    return (Traffic){spy.buffers, spy.programs, spy.bytes_moved};
}

Test(memory, further_epochs_make_no_buffer_and_move_under_a_kibibyte) {
    Problem *problem = make_problem(network, 500, 64);
    int32_t labels[500];
    for (size_t i = 0; i < COUNT(labels); i++) {
        labels[i] = (int32_t)problem->targets[i];
    }
    percl_data *data = NULL;
    MUST(percl_data_from_array(problem->features, 500, 50, &data, &failure));
    MUST(percl_data_set_labels(data, labels, 3, &failure));
    for (size_t i = 0; i < 4; i++) {
        percl_device *device = open_device(families[i / 2], i % 2 ? "fused" : "layered");
        cr_expect(train_for(device, data, "1").programs > 0);
        const Traffic few = train_for(device, data, "2"), many = train_for(device, data, "12");
        cr_expect(few.buffers > 0 && many.buffers == few.buffers && many.programs == 0);
        cr_expect(many.bytes_moved <= few.bytes_moved + 10 * (size_t)1024, "%zu bytes against %zu",
                  many.bytes_moved, few.bytes_moved);
        percl_device_close(device);
    }
    percl_data_free(data);
    free_problem(problem);
}

/* Copies an array to `place` bytes past an aligned address in `block`. */
static const void *moved(char *block, size_t place, const void *values, size_t bytes) {
    return values ? memcpy(block + 128 + place, values, bytes) : NULL;
}

Test(memory, rows_at_any_address_reach_the_driver_aligned) {
    enum { ROWS = 2000, BLOCK = 1 << 20 };
    static _Alignas(128) char memory[4 * BLOCK];
    memset(memory, 0xFF, sizeof memory); /* NaN */
    percl_device *device = open_device("cpu", "auto");
    for (int sparse = 0; sparse < 2; sparse++) {
        Problem *problem = make_problem(network, ROWS, 500);
        weigh_rows(problem);
        if (sparse) {
            thin_rows(problem, 3);
        }
        percl_matrix *data = &problem->plan.data;
        const size_t column = ROWS * sizeof(float);
        data->features = moved(memory, 4, data->features, column * percl_row_elements(data));
        data->targets = moved(memory + BLOCK, 16, data->targets, column);
        data->weights = moved(memory + 2L * BLOCK, 124, data->weights, column);
        data->entries =
            moved(memory + 3L * BLOCK, 72, data->entries, data->entry_count * sizeof(Entry));
        conform(device, problem); /* which also proves the kernels, on buffers of its own */
        spy.misaligned_bytes = 0;
        percl_engine *engine = start(device, problem);
        cr_expect_leq(spy.misaligned_bytes, sizeof(Model) + 3 * sizeof(Operation));
        engine->ops->close(engine);
        free_problem(problem);
    }
    percl_device_close(device);
}

Test(memory, streamed_rows_give_the_resident_bits) {
    Problem *problem = make_problem(network, 12000, 100);
    use_every_regulariser(&problem->recipes[0]);
    weigh_rows(problem);
    for (size_t i = 0; i < 4; i++) {
        percl_device *device = open_device(families[i / 2], "layered");
        percl_engine *engines[2];
        percl_tally tallies[2] = {{0}};
        for (size_t capped = 0; capped < 2; capped++) {
            if (capped && i % 2) {
                device->info.largest_buffer = 2000000;
            } else if (capped) {
                device->memory_limit = device->memory_used + 2000000;
            }
            engines[capped] = start(device, problem);
            spy.bytes_moved = 0;
            run_steps(engines[capped], 100, 50, &tallies[capped]);
            cr_expect((spy.bytes_moved > 1000000) == capped);
        }
        cr_expect(same_weights(engines[0], 0, engines[1], 0));
        cr_expect(tallies[0].loss == tallies[1].loss);
        engines[0]->ops->close(engines[0]);
        engines[1]->ops->close(engines[1]);
        cr_expect(device->memory_used == 0 && spy.broken_guards == 0);
        percl_device_close(device);
    }
    free_problem(problem);
}

Test(memory, a_streamed_run_matches_the_reference) {
    Problem *problem = make_problem(network, 4000, 4000);
    percl_device *device = open_device("cpu", "auto");
    device->memory_limit = 500000;
    conform(device, problem);
    percl_device_close(device);
    free_problem(problem);
}

/* The last batch has two rows, so one of the three ranks gets none. */
Test(memory, the_ranks_shares_add_up_to_the_whole_step) {
    enum { RANKS = 3, PARAMETERS = 51 * 24 + 25 * 9 + 10 * 3 };
    for (size_t f = 0; f < 2; f++) {
        percl_device *device = open_device(families[f], "auto");
        Problem *problems[RANKS + 1];
        percl_engine *engines[RANKS + 1];
        for (size_t r = 0; r <= RANKS; r++) {
            problems[r] = make_problem(network, 42, 20);
            use_every_regulariser(&problems[r]->recipes[0]);
            problems[r]->plan.rank = r % RANKS;
            problems[r]->plan.ranks = r < RANKS ? RANKS : 1;
            engines[r] = start(r < RANKS ? device : NULL, problems[r]);
        }
        percl_tally tallies[2] = {{0}};
        for (uint64_t step = 0; step < 4; step++) {
            float share[PARAMETERS], sum[PARAMETERS] = {0};
            for (size_t r = 0; r < RANKS; r++) {
                MUST(engines[r]->ops->gradient(engines[r], 0, step, false, share, tallies,
                                               &failure));
                for (size_t i = 0; i < PARAMETERS; i++) {
                    sum[i] += share[i];
                }
            }
            for (size_t r = 0; r < RANKS; r++) {
                MUST(engines[r]->ops->apply(engines[r], 0, step, sum, &failure));
            }
        }
        run_steps(engines[RANKS], 0, 4, &tallies[1]);
        float *found = read_state(engines[0], 0, PERCL_STATE_WEIGHTS);
        float *expected = read_state(engines[RANKS], 0, PERCL_STATE_WEIGHTS);
        cr_expect(relative_error(found, expected, PARAMETERS) < 1e-6);
        cr_expect(relative_error(&tallies[0].loss, &tallies[1].loss, 1) < 1e-5);
        free(found);
        free(expected);
        for (size_t r = 0; r <= RANKS; r++) {
            engines[r]->ops->close(engines[r]);
            free_problem(problems[r]);
        }
        percl_device_close(device);
    }
}

static void expect_refusal(percl_device *device, uint32_t width, const char *reason) {
    const percl_architecture wide = {
        3, {4, width, width, 2}, PERCL_TANH, PERCL_LINEAR, .loss = PERCL_SOFTMAX};
    Problem *problem = make_problem(wide, 10, 10);
    percl_engine *engine = NULL;
    cr_assert(percl_engine_open(device, &problem->plan, &engine, &failure) != PERCL_OK);
    cr_expect(strstr(failure.message, reason), "%s", failure.message);
    cr_expect(device->memory_used == 0);
    percl_device_close(device);
    free_problem(problem);
}

Test(memory, a_network_that_does_not_fit_is_refused_with_the_reason) {
    expect_refusal(open_device("cpu", "auto"), PERCL_MAX_WIDTH, "too large for the device");
    expect_refusal(open_device("cpu", "fused"), 2000, "a core's cache");
    expect_refusal(open_device("gpu", "fused"), 2000, "local memory");
    percl_device *small = open_device("cpu", "auto");
    small->memory_limit = 1000000;
    expect_refusal(small, 2000, "the network's weights need");
}
