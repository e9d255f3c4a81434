/* The weights that training starts from: random ones, or an earlier model's. */
#include "base/error.h"
#include "base/sizes.h"
#include "options/options.h"
#include "train/job.h"

#include <string.h>

/* Whether a model of `old` already predicts all that `fresh` asks for. */
static bool covers_targets(const percl_encoder *old, const percl_encoder *fresh) {
    const percl_encoder_shape had = percl_encoder_about(old);
    const percl_encoder_shape needs = percl_encoder_about(fresh);
    bool covers = had.task == needs.task && had.targets == needs.targets;
    for (size_t t = 0; covers && needs.classes == 0 && t < needs.targets; t++) {
        covers = strcmp(percl_encoder_target(old, t), percl_encoder_target(fresh, t)) == 0;
    }
    /* Both lists are sorted, so each search usually ends where it starts. */
    for (size_t c = 0, at = 0; covers && c < needs.classes; c++) {
        covers = false;
        for (size_t tries = 0; !covers && tries < had.classes; tries++, at++) {
            covers =
                !strcmp(percl_encoder_class(old, at % had.classes), percl_encoder_class(fresh, c));
        }
    }
    return covers;
}

static percl_status check_kept_options(const percl_job *job, percl_error *error) {
    const percl_model *init = job->init;
    const percl_settings *settings = &job->settings;
    const percl_encoding encoding = percl_encoder_about(init->encoder).encoding;
    const struct {
        const char *name;
        bool differs;
    } kept[] = {
        {"scale", settings->encoding.scale != encoding.scale},
        {"bins", percl_max(settings->encoding.bins, 1) != percl_max(encoding.bins, 1)},
        {"activation",
         init->network->architecture.layers > 1 &&
             settings->architecture.activation != init->network->architecture.activation},
    };
    for (size_t k = 0; k < sizeof kept / sizeof *kept; k++) {
        if (kept[k].differs && percl_options_count(job->options, kept[k].name) > 0) {
            return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                              "--%s differs from that of the model to start from; leave it out",
                              kept[k].name);
        }
    }
    return PERCL_OK;
}

percl_status percl_job_adopt_init(percl_job *job, percl_encoder **encoder, percl_error *error) {
    const percl_model *init = job->init;
    *encoder = NULL;
    if (!init || init->info.bare) {
        return PERCL_OK;
    }
    PERCL_TRY(check_kept_options(job, error));
    const percl_encoder_shape had = percl_encoder_about(init->encoder);
    if (!job->incremental) {
        const percl_rows all = {.count = percl_data_about(job->data)->rows};
        const bool scale_targets = had.encoding.scale != PERCL_SCALE_NONE &&
                                   job->settings.architecture.output == PERCL_LINEAR;
        PERCL_TRY(
            percl_encoder_retarget(init->encoder, job->data, all, scale_targets, encoder, error));
        job->new_head = !covers_targets(init->encoder, *encoder);
    }
    if (job->new_head) {
        return PERCL_OK;
    }
    percl_encoder_free(*encoder);
    *encoder = NULL;
    /* The model may know classes that these rows lack. */
    if (had.classes > 2 || job->settings.architecture.loss == PERCL_SOFTMAX) {
        job->settings.outputs = had.classes > 0 ? had.classes : job->settings.outputs;
    }
    job->new_head =
        !job->incremental && job->settings.outputs != init->info.widths[init->info.layers];
    return percl_encoder_copy(init->encoder, encoder, error);
}

static percl_status check_shape(const percl_job *job, const percl_network *network,
                                percl_error *error) {
    const percl_architecture *had = &job->init->network->architecture;
    if (had->layers != network->architecture.layers ||
        memcmp(had->width + 1, network->architecture.width + 1,
               (had->layers - 1) * sizeof *had->width) != 0) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "the model to start from has other hidden layers than %s",
                          job->settings.algorithm == PERCL_BACKPROP
                              ? "--hidden gives; leave --hidden out"
                              : "a perceptron, which has none; use --algorithm backprop");
    }
    if (!job->new_head && had->width[had->layers] != network->architecture.width[had->layers]) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "the model to start from has %u outputs, but these targets and this "
                          "loss need %u; check --target and --loss",
                          had->width[had->layers], network->architecture.width[had->layers]);
    }
    return PERCL_OK;
}

percl_status percl_job_check_init(const percl_job *job, percl_error *error) {
    const percl_model *init = job->init;
    if (!init) {
        return PERCL_OK;
    }
    for (size_t p = 0; p < job->layout.part_count; p++) {
        const size_t inputs = percl_encoder_about(job->layout.parts[p].encoder).inputs;
        if (inputs != init->network->inputs) {
            return PERCL_FAIL(error, PERCL_ERROR_DATA,
                              "the model to start from takes %zu inputs, but the data gives %zu",
                              init->network->inputs, inputs);
        }
    }
    if (job->settings.members != init->members && (init->members > 1 || job->incremental)) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "the model to start from has %zu members; leave --ensemble out",
                          init->members);
    }
    for (size_t c = 0; c < job->settings.candidates; c++) {
        PERCL_TRY(check_shape(job, job->candidates[c].recipe.network, error));
    }
    return PERCL_OK;
}

percl_status percl_job_write_start(percl_job *job, size_t model, percl_error *error) {
    const percl_recipe *recipe = &job->recipes[model];
    const percl_network *network = recipe->network;
    const percl_model *init = job->init;
    const size_t count = network->parameters;
    percl_engine *engine = job->engine;
    if (job->settings.algorithm == PERCL_BACKPROP) {
        percl_initialise(network, recipe->seed, job->scratch);
    } else {
        memset(job->scratch, 0, count * sizeof(float));
    }
    const size_t member = init ? model % job->settings.members % init->members : 0;
    if (init) {
        memcpy(job->scratch, init->parameters + member * init->network->parameters,
               (job->new_head ? network->layers[network->layer_count - 1].tensors->offset : count) *
                   sizeof(float));
    }
    PERCL_TRY(
        engine->ops->write(engine, percl_one(model), PERCL_STATE_WEIGHTS, job->scratch, error));
    if (job->settings.algorithm == PERCL_POCKET) {
        return engine->ops->write(engine, percl_one(model), PERCL_STATE_BEST, job->scratch, error);
    }
    if (!init || !init->moments || recipe->prior_steps == 0 ||
        job->settings.algorithm != PERCL_BACKPROP) {
        return PERCL_OK;
    }
    const float *moments = init->moments + 2 * member * count;
    PERCL_TRY(engine->ops->write(engine, percl_one(model), PERCL_STATE_MOMENT1, moments, error));
    return engine->ops->write(engine, percl_one(model), PERCL_STATE_MOMENT2, moments + count,
                              error);
}
