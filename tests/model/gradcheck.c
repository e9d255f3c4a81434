#include "backend/check/gradcheck.h"
#include "backend/reference/reference.h"
#include "support.h"

#include <stdio.h>

static void passes(percl_device *device, const char *layers, const char *words) {
    percl_options *options = options_of(words);
    percl_gradcheck *check = NULL;
    OK(percl_gradcheck_layers(device, layers, options, &check, &error));
    const percl_gradcheck_info *info = percl_gradcheck_about(check);
    cr_assert(info->passed && info->max_error > 0, "%s %s: %g", layers, words, info->max_error);
    percl_gradcheck_free(check);
    percl_options_free(options);
}

Test(gradcheck, the_reference_matches_differences_under_every_option) {
    static const char *const activations[] = {"tanh", "relu", "sigmoid", "linear"};
    static const char *const heads[] = {
        "loss softmax",           "loss softmax label-smoothing 0.2",
        "loss logistic",          "loss logistic label-smoothing 0.2",
        "loss squared",           "output-activation sigmoid",
        "output-activation tanh",
    };
    static const char *const extras[] = {
        "", "l2 0.1 l1 0.05 weight-elimination 0.2 dropout 0.3 class-weights balanced"};
    percl_device *device = open_device("device reference");
    for (size_t i = 0; i < (size_t)4 * 7 * 2; i++) {
        char words[256];
        snprintf(words, sizeof words, "preset plain activation %s %s %s", activations[i % 4],
                 heads[i % 7], extras[i / 28]);
        passes(device, "5,7,4,2", words);
    }
    passes(device, "5,7,2", "preset plain embedding periodic");
    passes(device, "3,2", "preset plain embedding periodic loss squared");
    passes(device, "5,7,4,2",
           "preset plain embedding periodic activation relu dropout 0.3 l2 0.1 l1 0.05");
    passes(device, "3,2,2,2,2,2,2,2,2,2,2,2,2,2,2,2,2,1", "preset plain activation sigmoid");
    percl_device_close(device);
}

/* A large batch puts some rows next to every kink. */
Test(gradcheck, the_losses_for_real_targets_match_differences) {
    static const char *const losses[] = {"loss absolute",
                                         "loss huber",
                                         "loss poisson",
                                         "quantiles 0.1,0.8",
                                         "loss tweedie",
                                         "loss gamma",
                                         "loss tweedie tweedie-power 1.1"};
    percl_device *device = open_device("engine layered");
    for (int i = 0; i < 56; i++) {
        char words[128];
        snprintf(words, sizeof words, "preset plain %s seed %d batch %d", losses[i % 7], i,
                 i < 28 ? 2000 : 32);
        passes(device, "5,7,3", words);
    }
    percl_device_close(device);
}

Test(gradcheck, normalised_and_residual_networks_match_differences) {
    static const char *const switches[] = {"layer-norm true", "residual true", "linear-path true",
                                           "layer-norm true residual true linear-path true"};
    static const char *const extras[] = {"activation tanh", "activation relu dropout 0.2 l2 0.1",
                                         "activation relu loss absolute batch 500",
                                         "activation gelu embedding periodic", "loss huber"};
    percl_device *device = open_device("engine layered");
    for (int i = 0; i < 60; i++) {
        char words[160];
        snprintf(words, sizeof words, "preset plain %s %s seed %d", switches[i % 4], extras[i % 5],
                 i);
        passes(device, i % 3 ? "5,5,20,20,3" : "5,20,20,3,3", words);
    }
    percl_device_close(device);
}

/* Single values cancel, and among many ReLU inputs some come within rounding of 0. */
Test(gradcheck, a_right_device_raises_no_false_alarm) {
    percl_device *device = open_device("engine layered");
    for (int seed = 0; seed < 200; seed++) {
        char words[128];
        snprintf(words, sizeof words, "preset plain activation relu seed %d batch %d", seed,
                 seed < 4 ? 2000 : 8);
        passes(device, seed < 4 ? "20,300,2" : "1,1,2", words);
    }
    percl_device_close(device);
}

Test(gradcheck, unscaled_data_raises_no_false_alarm) {
    enum { ROWS = 50 };
    float features[ROWS][2];
    float targets[ROWS];
    for (int i = 0; i < ROWS; i++) {
        features[i][0] = 1e6F + 1e4F * (float)i;
        features[i][1] = i % 7 ? sinf((float)i) : NAN;
        targets[i] = 2e5F * cosf((float)i);
    }
    percl_device *device = open_device("engine layered");
    percl_options *options = options_of("preset plain hidden 5 activation relu");
    percl_data *data = NULL;
    percl_gradcheck *check = NULL;
    OK(percl_data_from_array(features[0], ROWS, 2, &data, &error));
    OK(percl_data_set_targets(data, PERCL_TASK_REGRESSION, targets, 1, &error));
    OK(percl_gradcheck_data(device, data, options, &check, &error));
    const percl_gradcheck_info *info = percl_gradcheck_about(check);
    cr_assert(info->passed && info->rows == 32 && info->tensors == 4, "%g", info->max_error);
    percl_gradcheck_free(check);
    percl_data_free(data);
    percl_options_free(options);
    percl_device_close(device);
}

static const percl_engine_ops *honest;
static size_t planted_at;
static float planted_error;

static percl_status planted_gradient(percl_engine *engine, size_t model, uint64_t step,
                                     bool penalties, float *gradient, percl_tally *tally,
                                     percl_error *cause) {
    const percl_status status =
        honest->gradient(engine, model, step, penalties, gradient, tally, cause);
    gradient[planted_at] += planted_error;
    return status;
}

/* Plants errors in every value in turn. `names` are the tensors', and `ends` where each ends. */
static void plant_errors(percl_embedding embedding, size_t count, const char *const *names,
                         const size_t *ends) {
    const float features[] = {0.5F, -1, 1, 0.25F, -0.75F, 0.5F};
    const percl_architecture architecture = {2,
                                             {2, 3, 2},
                                             PERCL_TANH,
                                             PERCL_LINEAR,
                                             PERCL_SOFTMAX,
                                             embedding,
                                             .numbers = embedding ? 2 : 0};
    percl_network *network = NULL;
    OK(percl_network_create(&architecture, &network, &error));
    const percl_recipe recipe = {.network = network, .train = {0, 3}};
    const percl_plan plan = {
        .data = {3, 2, 1, true, .features = features, .targets = (float[]){0, 1, 1}},
        .models = &recipe,
        .model_count = 1,
        .batch = 3,
        .epochs = 1};
    percl_engine *engine = NULL;
    OK(percl_reference_open(&plan, PERCL_FLOAT32, &engine, &error));
    honest = engine->ops;
    percl_engine_ops ops = *honest;
    ops.gradient = planted_gradient;
    engine->ops = &ops;
    const float errors[] = {0, 2e-5F, -1, NAN};
    for (size_t i = 0, wrong = 0; i < 4 * ends[count - 1]; i++) {
        planted_at = i / 4;
        planted_error = errors[i % 4];
        wrong += planted_at == ends[wrong];
        percl_gradcheck *check = NULL;
        OK(percl_gradcheck_engine(engine, &check, &error));
        cr_assert_eq(percl_gradcheck_about(check)->passed, planted_error == 0, "case %zu", i);
        for (size_t t = 0; t < count; t++) {
            const percl_tensor_check *tensor = percl_gradcheck_tensor(check, t);
            cr_assert_eq(tensor->passed, planted_error == 0 || t != wrong);
            cr_assert_str_eq(tensor->name, names[t]);
        }
        cr_assert_null(percl_gradcheck_tensor(check, count));
        percl_gradcheck_free(check);
    }
    ops.close(engine);
    free(network);
}

Test(gradcheck, one_wrong_value_fails_its_own_tensor_and_no_other) {
    static const char *const names[] = {
        "embedding.frequency", "embedding.phase", "embedding.weight", "embedding.bias",
        "layers.0.weight",     "layers.0.bias",   "layers.1.weight",  "layers.1.bias"};
    plant_errors(PERCL_EMBEDDING_NONE, 4, names + 4, (size_t[]){6, 9, 15, 17});
    plant_errors(PERCL_PERIODIC, 8, names, (size_t[]){32, 64, 160, 166, 190, 193, 199, 201});
}

Test(gradcheck, what_cannot_be_checked_is_refused) {
    static const char *const cases[][3] = {
        {"5", "", "784,256,10"},
        {"5,0,2", "", "784,256,10"},
        {"5,3,", "", "784,256,10"},
        {"5,x", "", "784,256,10"},
        {"5,2", "hidden 3", "leave out --hidden"},
        {"5,1", "loss softmax", "2 or more"},
        {"5,3,2", "activation step", "step units"},
        {"5,2", "quantiles 0.1,0.9", "3 outputs"},
        {"5,2", "algorithm pocket", "no gradient"},
    };
    percl_device *device = open_device("device reference");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        percl_options *options = options_of(cases[i][1]);
        percl_gradcheck *check = NULL;
        FAILS(percl_gradcheck_layers(device, cases[i][0], options, &check, &error),
              PERCL_ERROR_ARGUMENT, cases[i][2]);
        percl_options_free(options);
    }
    percl_device_close(device);
}
