/* The weights that training starts from. They are random, and a preset may fit them to the rows; or
 * they come from an earlier model, which must then be checked and adapted to the new data. */
#include "backend/reference/reference.h"
#include "base/random.h"
#include "train/job.h"
#include "train/state.h"
#include "train/trend.h"

#include <math.h>
#include <string.h>

enum { SAMPLE = 64, MIXED = 5 };

static const double OUTPUT_SPREAD = 0.1;

/* Scales the weights of output j, and sets its bias. A hidden unit's kink goes to a random mixture
 * of a few of the sample's rows. `y` is the unit in the first row; the rows are `stride` units
 * apart. */
static void fit_unit(const percl_operation *layer, bool hidden, size_t j, uint32_t key,
                     percl_unit *y, size_t stride, float *parameters) {
    double sum = 0, squares = 0, mix = 0, shares = 0;
    for (size_t row = 0; row < SAMPLE; row++) {
        sum += y[row * stride].z;
        squares += y[row * stride].z * y[row * stride].z;
    }
    for (uint32_t i = 2 * MIXED * (uint32_t)j, end = i + 2 * MIXED; i < end; i += 2) {
        const double share = -log(1 - percl_random_uniform(key, i)) + 1e-9;
        mix += share * y[percl_random_bits(key, i + 1) % SAMPLE * stride].z;
        shares += share;
    }
    const double variance = (squares - sum * sum / SAMPLE) / SAMPLE;
    const double factor = (hidden ? 1 : OUTPUT_SPREAD) / (variance > 1e-6 ? sqrt(variance) : 1);
    const double bias = -factor * (hidden ? mix / shares : sum / SAMPLE);
    float *weights = parameters + layer->tensors[DENSE_WEIGHT].offset + j * layer->inputs;
    for (size_t i = 0; i < layer->inputs; i++) {
        weights[i] *= (float)factor;
    }
    parameters[layer->tensors[DENSE_BIAS].offset + j] = (float)bias;
    for (size_t row = 0; row < SAMPLE; row++) {
        y[row * stride].z = y[row * stride].z * factor + bias;
    }
}

static void fit_layers(const percl_recipe *recipe, const double *drawn, percl_unit *units,
                       size_t stride, float *parameters) {
    const percl_network *network = recipe->network;
    for (size_t o = 0; o < network->operation_count; o++) {
        const percl_operation *op = &network->operations[o];
        const uint32_t key = percl_random_key(recipe->seed, PERCL_STREAM_SYNTHETIC, o);
        percl_unit *y = units + percl_unit_offset(network, o + 1);
        for (size_t at = 0; at < SAMPLE * stride; at += stride) {
            percl_reference_operations[op->kind].forward(
                percl_operands_of(network, o, drawn, units + at));
        }
        for (size_t j = 0; j < op->outputs; j++) {
            if (op->product) {
                fit_unit(op, op->layer + 1 < network->architecture.layers, j, key, y + j, stride,
                         parameters);
            }
            for (size_t at = j; at < SAMPLE * stride; at += stride) {
                y[at].h = percl_activate(op->activation, y[at].z);
            }
        }
    }
}

/* Moves each class's output to the logarithm of its share of the rows, or of its odds. Regression
 * needs nothing, since its targets are centred. */
static void add_priors(const percl_matrix *data, const percl_recipe *recipe, double *shares,
                       float *parameters) {
    const percl_network *network = recipe->network;
    const percl_loss loss = network->architecture.loss;
    if (loss != PERCL_SOFTMAX && loss != PERCL_LOGISTIC) {
        return;
    }
    double total = 0;
    memset(shares, 0, network->outputs * sizeof *shares);
    for (size_t i = 0; i < recipe->train.count; i++) {
        const size_t row = percl_step_row(recipe, &(percl_step){0}, i);
        total += percl_matrix_weight(data, row);
        if (data->class_indices) {
            shares[(size_t)data->targets[row]] += percl_matrix_weight(data, row);
            continue;
        }
        for (size_t j = 0; j < network->outputs; j++) {
            shares[j] += percl_matrix_weight(data, row) * percl_matrix_target(data, row, j);
        }
    }
    const percl_operation *last = percl_dense_layer(network, network->architecture.layers - 1);
    for (size_t j = 0; j < network->outputs; j++) {
        const double others =
            loss == PERCL_SOFTMAX ? total / (double)network->outputs : total - shares[j];
        parameters[last->tensors[DENSE_BIAS].offset + j] +=
            (float)log((shares[j] + 0.5) / (others + 0.5));
    }
}

/* The more rows there are for each column, the finer the detail that they can support. */
static void fit_detail(const percl_recipe *recipe, double detail, float *parameters) {
    const percl_network *network = recipe->network;
    for (size_t t = 0; t < network->tensor_count; t++) {
        const percl_tensor *tensor = &network->tensors[t];
        if (!tensor->detail) {
            continue;
        }
        const double rows = (double)recipe->train.count / (double)tensor->shape[0];
        const float factor = (float)(detail * fmin(fmax(cbrt(rows / 80), 0.5), 3));
        for (size_t i = 0; i < tensor->count; i++) {
            parameters[tensor->offset + i] *= factor;
        }
    }
}

/* Gives each hidden unit a spread of 1 over a sample of the rows, and a bias that puts its kink
 * among them. The outputs start near the best constant guess. */
static percl_status fit_first_weights(const percl_matrix *data, const percl_recipe *recipe,
                                      double detail, float *parameters, percl_error *error) {
    const percl_network *network = recipe->network;
    const size_t stride = percl_unit_count(network);
    const percl_step order = {.shuffled = true, .shuffle_key = percl_random_seed_key(recipe->seed)};
    PERCL_SCRATCH(scratch);
    percl_unit *units = NULL;
    double *drawn = NULL;
    PERCL_TRY_ALLOCATE(&scratch, units, percl_times(stride, SAMPLE), error);
    PERCL_TRY_ALLOCATE(&scratch, drawn, network->parameters, error);
    fit_detail(recipe, detail, parameters);
    for (size_t i = 0; i < network->parameters; i++) {
        drawn[i] = parameters[i];
    }
    for (size_t s = 0; s < SAMPLE; s++) {
        const size_t row = percl_step_row(recipe, &order, s % recipe->train.count);
        percl_reference_inputs(data, row, units + s * stride);
    }
    fit_layers(recipe, drawn, units, stride, parameters);
    add_priors(data, recipe, drawn, parameters);
    return PERCL_OK;
}

/* All the tensors but the last layer's. */
static size_t body_tensors(const percl_network *network) {
    return (size_t)(percl_dense_layer(network, network->architecture.layers - 1)->tensors -
                    network->tensors);
}

static percl_status write_weights(const percl_job *job, percl_state_part part, percl_error *error) {
    const percl_plan *plan = &job->round.plan;
    percl_state_visit visit = {job->engine, part, .writes = true};
    while (percl_visit_next(&visit, error)) {
        const percl_recipe *recipe = &plan->models[visit.model];
        const percl_network *network = visit.network;
        const percl_learner *learner = percl_learner_at(job, visit.model);
        const percl_member *origin = percl_origin_of(job, learner);
        if (plan->algorithm == PERCL_BACKPROP) {
            percl_initialise(network, recipe->seed, visit.values);
        }
        if (job->setup.settings.fitted_start) {
            visit.status =
                fit_first_weights(&plan->data, recipe, job->variations[learner->variation].detail,
                                  visit.values, error);
        }
        if (origin) {
            percl_copy_tensors(origin->network, origin->parameters, network,
                               job->new_head ? body_tensors(network) : network->tensor_count,
                               visit.values);
        }
    }
    return visit.status;
}

percl_status percl_write_first_state(const percl_job *job, percl_error *error) {
    const percl_plan *plan = &job->round.plan;
    PERCL_TRY(write_weights(job, PERCL_STATE_WEIGHTS, error));
    if (plan->algorithm == PERCL_POCKET) {
        return write_weights(job, PERCL_STATE_BEST, error);
    }
    if (plan->algorithm != PERCL_BACKPROP || plan->models[0].prior_steps == 0) {
        return PERCL_OK;
    }
    for (size_t moment = 0; moment < percl_optimizers[plan->models[0].optimizer].moments;
         moment++) {
        percl_state_visit visit = {job->engine, percl_moment_part(moment), .writes = true};
        while (percl_visit_next(&visit, error)) {
            const percl_member *origin = percl_origin_of(job, percl_learner_at(job, visit.model));
            if (origin->moments) {
                percl_copy_tensors(origin->network,
                                   origin->moments + moment * origin->network->parameters,
                                   visit.network, visit.network->tensor_count, visit.values);
            }
        }
        PERCL_TRY(visit.status);
    }
    return PERCL_OK;
}

/* Turns the trace of a whole row into that of a view. */
static void trace_view(const percl_encoder *old, const percl_encoder *extended, percl_view view,
                       const size_t *whole, size_t *viewed) {
    size_t left_out = 0; /* of the old inputs before this section */
    for (percl_section section = 0; section < PERCL_SECTIONS; section++) {
        const bool taken = percl_view_has(view, section);
        for (size_t i = 0; taken && i < extended->sections[section]; i++) {
            *viewed++ = whole[i] == PERCL_NOWHERE ? PERCL_NOWHERE : whole[i] - left_out;
        }
        whole += extended->sections[section];
        left_out += taken ? 0 : old->sections[section];
    }
}

/* `inputs` and `entries` are from percl_trace_extension. Only two sorts of tensor can have grown: a
 * table has a row for each entry, and a weight that takes the inputs ends each row with them. */
static void extend_tensor(const percl_model *init, const size_t *inputs, const size_t *entries,
                          size_t member, size_t index, percl_model *extended) {
    const percl_network *network = extended->members[member].network;
    const percl_tensor *tensor = &network->tensors[index],
                       *old = &init->members[member].network->tensors[index];
    const float *from = percl_model_values(init, member, old);
    float *to = percl_model_values(extended, member, tensor);
    const size_t width = tensor->shape[1];
    if (tensor->count == old->count) {
        memcpy(to, from, tensor->count * sizeof *to);
    } else if (width == old->shape[1]) {
        for (size_t row = 0; row < tensor->shape[0]; row++) {
            memcpy(to + row * width, from + entries[row] * width, width * sizeof *to);
        }
    } else {
        /* An embedding's own values come before the inputs that it passes on. A grid keeps its
         * numbers to itself. */
        const percl_architecture *architecture = &network->architecture;
        const size_t kept = architecture->embedding == PERCL_HASH_GRID ? architecture->numbers : 0;
        const size_t embedded = width + kept - network->inputs;
        for (size_t row = 0; row < tensor->shape[0]; row++, to += width, from += old->shape[1]) {
            memcpy(to, from, embedded * sizeof *to);
            for (size_t i = kept; i < network->inputs; i++) {
                to[embedded + i - kept] =
                    inputs[i] == PERCL_NOWHERE ? 0 : from[embedded + inputs[i] - kept];
            }
        }
    }
}

/* Makes a copy of the model that has inputs for what only the new rows have, such as new
 * categories. Until it is trained, it predicts the old rows as the model does. That cannot hold if
 * new inputs would make or break a residual connection, so then the model stays as it is. */
static percl_status extend_init(percl_job *job, percl_error *error) {
    const percl_model *init = job->init;
    PERCL_SCRATCH(scratch);
    percl_encoder *encoder = NULL;
    PERCL_TRY(percl_encoder_extend(init->encoder, job->data, job->setup.settings.blurred, &encoder,
                                   error));
    PERCL_TRY(percl_arena_keep(&scratch, encoder, percl_release_encoder, error));
    percl_member_design *designs = NULL;
    PERCL_TRY_ALLOCATE(&scratch, designs, init->member_count, error);
    for (size_t m = 0; m < init->member_count; m++) {
        const percl_member *member = &init->members[m];
        designs[m] = (percl_member_design){member->network->architecture, member->view,
                                           member->weight, member->trend};
        /* A view leaves out no section that was empty, but a trend must not gain inputs there. */
        for (percl_section section = 0; member->trend && section < PERCL_SECTIONS; section++) {
            const bool filled =
                encoder->sections[section] > 0 && init->encoder->sections[section] == 0;
            designs[m].view |= filled ? (percl_view)1 << section : 0;
        }
        percl_architecture *architecture = &designs[m].architecture;
        architecture->width[0] = (uint32_t)percl_view_width(encoder, designs[m].view);
        architecture->entries = architecture->lookups ? (uint32_t)encoder->entries : 0;
    }
    percl_model *extended = NULL;
    PERCL_TRY(percl_model_assemble(designs, init->member_count, encoder, &extended, error));
    PERCL_TRY(percl_arena_keep(&job->arena, extended, percl_release_model, error));
    size_t *whole = NULL, *viewed = NULL, *entries = NULL;
    PERCL_TRY_ALLOCATE(&scratch, whole, encoder->inputs, error);
    PERCL_TRY_ALLOCATE(&scratch, viewed, encoder->inputs, error);
    PERCL_TRY_ALLOCATE(&scratch, entries, encoder->entries, error);
    percl_trace_extension(init->encoder, encoder, whole, entries);
    for (size_t m = 0; m < init->member_count; m++) {
        trace_view(init->encoder, encoder, designs[m].view, whole, viewed);
        for (size_t t = 0; t < init->members[m].network->tensor_count; t++) {
            extend_tensor(init, viewed, entries, m, t, extended);
        }
    }
    const percl_network *old = init->members->network, *wider = extended->members->network;
    if (wider->inputs == old->inputs ||
        !(percl_is_residual(old, 0) || percl_is_residual(wider, 0))) {
        job->facts.init = extended;
    }
    return PERCL_OK;
}

/* Whether a model of `old` already predicts all that `fresh` asks for. */
static bool covers_targets(const percl_schema *old, const percl_schema *fresh) {
    bool covers = old->task == fresh->task && old->targets == fresh->targets;
    for (size_t t = 0; covers && fresh->classes.count == 0 && t < fresh->targets; t++) {
        covers = strcmp(percl_schema_target(old, t), percl_schema_target(fresh, t)) == 0;
    }
    for (size_t c = 0; covers && c < fresh->classes.count; c++) {
        covers = percl_names_find(&old->classes, fresh->classes.items[c]) != PERCL_NOWHERE;
    }
    return covers;
}

static percl_status check_kept_options(const percl_model *init, const percl_setting_flags *given,
                                       const percl_settings *settings, percl_error *error) {
    const percl_architecture *had = &init->members->network->architecture;
    const percl_encoding encoding = init->encoder->encoding;
    const bool bare = init->info.bare;
    const percl_setting_flags differs = {
        .scale = !bare && settings->scale != encoding.scale,
        .bins = !bare && percl_max(settings->bins, 1) != percl_max(encoding.bins, 1),
        .activation = !bare && had->layers > 1 && settings->activation != had->activation,
        .embedding = settings->embedding != had->embedding,
        .grid_levels = had->grid.levels && settings->grid_levels != had->grid.levels,
        .grid_size = had->grid.levels && settings->grid_size != had->grid.size,
        .grid_resolution = had->grid.levels && settings->grid_resolution != had->grid.resolution,
        .fourier_features =
            had->fourier.features && settings->fourier_features != had->fourier.features};
    for (size_t s = 0; s < PERCL_SETTING_COUNT; s++) {
        if (differs.at[s] && given->at[s]) {
            return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                              "--%s differs from that of the model to start from; leave it out",
                              percl_setting_name(s));
        }
    }
    return PERCL_OK;
}

percl_status percl_adopt_init(percl_job *job, percl_part *kept, percl_error *error) {
    const percl_facts *facts = &job->facts;
    const percl_settings *settings = &job->setup.settings;
    job->new_head = false;
    job->facts.init = job->init;
    if (!job->init) {
        return PERCL_OK;
    }
    PERCL_TRY(check_kept_options(job->init, &job->request.given, settings, error));
    if (job->init->info.bare) {
        return PERCL_OK;
    }
    PERCL_TRY(settings->extends_init ? extend_init(job, error) : PERCL_OK);
    const percl_model *init = facts->init;
    const bool other_link = percl_has_deviance(settings->loss) !=
                            percl_has_deviance(init->members->network->architecture.loss);
    if (!facts->incremental) {
        const percl_rows all = {.count = job->data->info.rows};
        percl_encoding targets = job->setup.encoding;
        targets.scale_targets = init->encoder->encoding.scale != PERCL_SCALE_NONE &&
                                percl_output_activation(settings) == PERCL_LINEAR;
        percl_encoder *fresh = NULL;
        PERCL_TRY(percl_encoder_retarget(init->encoder, job->data, all, targets, &fresh, error));
        PERCL_TRY(percl_arena_keep(&job->arena, fresh, percl_release_encoder, error));
        kept->encoder = fresh;
        job->new_head = !covers_targets(&init->encoder->schema, &fresh->schema) || other_link;
    } else if (other_link) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "a model cannot go on with --loss %s from the %s loss, whose outputs "
                          "mean something else; leave --loss out",
                          percl_loss_names[settings->loss], init->info.loss);
    }
    if (job->new_head) {
        return PERCL_OK;
    }
    kept->encoder = init->encoder;
    if (init->info.trend && percl_output_activation(settings) != PERCL_LINEAR) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "the model to start from has a linear trend, which no output activation "
                          "can follow; leave --output-activation out");
    }
    PERCL_TRY(percl_trend_of_model(&job->arena, init, &kept->trend, error));
    /* The model may know classes that these rows lack. */
    if (init->encoder->schema.classes.count >
        (percl_losses[settings->loss].output_for_each_class ? 0U : 2U)) {
        job->setup.outputs = init->encoder->schema.classes.count;
    }
    job->new_head = !facts->incremental && job->setup.outputs != init->members->network->outputs;
    return PERCL_OK;
}

/* A bare file shows the parts that have tensors. The user says whether it has any others. */
static percl_status check_switches(const percl_model *init, const percl_network *network,
                                   percl_error *error) {
    const percl_network *had = init->members->network;
    const char *differs = NULL;
#define NAME_IF_DIFFERENT(type, field, name)                                                       \
    differs = had->architecture.field != network->architecture.field ? (name) : differs;
    PERCL_NETWORK_SWITCHES(NAME_IF_DIFFERENT)
    if (!differs || (init->info.bare && had->tensor_count == network->tensor_count)) {
        return PERCL_OK;
    }
    return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                      "--%s differs from that of the model to start from; leave it out", differs);
}

static percl_status check_tensors(const percl_network *had, const percl_network *network,
                                  bool new_head, percl_algorithm algorithm, percl_error *error) {
    bool same = had->tensor_count == network->tensor_count;
    for (size_t t = 0; same && t < body_tensors(network); t++) {
        const percl_tensor *found = percl_matching_tensor(had, &network->tensors[t]);
        same = found && memcmp(found->shape, network->tensors[t].shape, sizeof found->shape) == 0;
    }
    if (!same) {
        return PERCL_FAIL(
            error, PERCL_ERROR_ARGUMENT, "the model to start from has other hidden layers than %s",
            algorithm == PERCL_BACKPROP ? "--hidden gives; leave --hidden out"
                                        : "a perceptron, which has none; use --algorithm backprop");
    }
    if (!new_head && had->outputs != network->outputs) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "the model to start from has %zu outputs, but these targets and this "
                          "loss need %zu; check --target and --loss",
                          had->outputs, network->outputs);
    }
    return PERCL_OK;
}

percl_status percl_check_init(const percl_job *job, percl_error *error) {
    const percl_model *init = job->facts.init;
    const percl_training_setup *setup = &job->setup;
    if (!init) {
        return PERCL_OK;
    }
    for (size_t p = 0; p < job->rows.part_count; p++) {
        const size_t inputs = percl_main_width(job->rows.parts[p].encoder);
        if (inputs != init->members->network->inputs) {
            return PERCL_FAIL(error, PERCL_ERROR_DATA,
                              "the model to start from takes %zu inputs, but the data gives %zu",
                              init->members->network->inputs, inputs);
        }
    }
    const size_t numbers = init->members->network->architecture.numbers;
    if (setup->settings.algorithm == PERCL_BACKPROP && setup->numbers != numbers) {
        return PERCL_FAIL(error, PERCL_ERROR_DATA,
                          "the model to start from embeds %zu numbers, but the data gives %zu",
                          numbers, setup->numbers);
    }
    if (setup->settings.ensemble != init->info.members &&
        (init->info.members > 1 || job->facts.incremental)) {
        return PERCL_FAIL(error, PERCL_ERROR_ARGUMENT,
                          "the model to start from has %zu members; leave --ensemble out",
                          init->info.members);
    }
    for (size_t c = 0; c < job->candidates.count; c += job->candidates.per_network) {
        PERCL_TRY(check_switches(init, job->candidates.recipes[c].network, error));
        PERCL_TRY(check_tensors(init->members->network, job->candidates.recipes[c].network,
                                job->new_head, setup->settings.algorithm, error));
    }
    return PERCL_OK;
}
