#include "backend/reference/backprop.h"

#include <math.h>
#include <string.h>

size_t percl_unit_offset(const percl_network *network, size_t layer) {
    size_t offset = layer > 0 ? network->inputs : 0;
    for (size_t l = 1; l < layer; l++) {
        offset += network->layers[l - 1].outputs;
    }
    return offset;
}

typedef struct {
    double value, slope;
} activated;

static activated activate(percl_activation activation, double z) {
    switch (activation) {
    case PERCL_TANH: {
        const double h = tanh(z);
        return (activated){h, 1 - h * h};
    }
    case PERCL_RELU:
        return (activated){z < 0 ? 0 : z, z > 0};
    case PERCL_SIGMOID: {
        const double h = 1 / (1 + exp(-z));
        return (activated){h, h * (1 - h)};
    }
    case PERCL_GELU: {
        const double below = erfc(-z / sqrt(2)) / 2;
        return (activated){z * below, below + z * exp(-z * z / 2) / sqrt(2 * M_PI)};
    }
    case PERCL_SILU: {
        const double s = 1 / (1 + exp(-z));
        return (activated){z * s, s + z * s * (1 - s)};
    }
    case PERCL_MISH: {
        const double t = tanh(log1p(exp(z)));
        return (activated){z * t, t + z * (1 - t * t) / (1 + exp(-z))};
    }
    case PERCL_STEP:
        return (activated){z >= 0, 0};
    case PERCL_LINEAR:
    case PERCL_ACTIVATION_KINDS:
        break;
    }
    return (activated){z, 1};
}

double percl_activate(percl_activation activation, double z) {
    return activate(activation, z).value;
}

double percl_matrix_target(const percl_matrix *data, size_t row, size_t output) {
    if (data->class_indices) {
        return data->targets[row] == (float)output;
    }
    return data->targets[row * data->target_width + output];
}

double percl_matrix_weight(const percl_matrix *data, size_t row) {
    return data->weights ? data->weights[row] : 1;
}

void percl_reference_inputs(const percl_matrix *data, size_t row, percl_unit *units) {
    for (size_t i = 0; i < data->inputs; i++) {
        units[i].h = data->entries ? 0 : data->features[row * data->inputs + i];
    }
    const percl_span span = data->entries ? percl_span_at(data->features, row) : (percl_span){0};
    for (size_t e = span.first; e < span.first + span.count; e++) {
        units[data->entries[e].index].h = data->entries[e].value;
    }
}

void percl_reference_forward(const percl_recipe *recipe, const double *parameters,
                             const percl_matrix *data, size_t row, const percl_step *step,
                             size_t position, percl_unit *units) {
    const percl_network *network = recipe->network;
    percl_reference_inputs(data, row, units);
    for (size_t l = 0; l < network->layer_count; l++) {
        const percl_layer *layer = &network->layers[l];
        const bool drops = layer->hidden && step && recipe->dropout > 0;
        percl_unit *y = units + layer->inputs;
        percl_reference_layers[layer->kind].forward(layer, parameters, units, y);
        for (size_t j = 0; j < layer->outputs; j++) {
            y[j].scale = drops ? percl_step_keeps(recipe, step, l, position, j) /
                                     (1 - recipe->dropout * step->strength)
                               : 1;
            y[j].h = y[j].scale * percl_activate(layer->activation, y[j].z);
        }
        units = y;
    }
}

static double softmax_loss(const percl_matrix *data, size_t row, double smoothing, percl_unit *y,
                           size_t classes) {
    double largest = y[0].z;
    for (size_t j = 1; j < classes; j++) {
        largest = fmax(largest, y[j].z);
    }
    double sum = 0;
    for (size_t j = 0; j < classes; j++) {
        sum += exp(y[j].z - largest);
    }
    double loss = 0;
    for (size_t j = 0; j < classes; j++) {
        const double t =
            (1 - smoothing) * percl_matrix_target(data, row, j) + smoothing / (double)classes;
        const double log_p = y[j].z - largest - log(sum);
        loss -= t * log_p;
        y[j].delta = exp(log_p) - t;
    }
    return loss;
}

static double logistic_loss(const percl_matrix *data, size_t row, double smoothing, percl_unit *y,
                            size_t count) {
    double loss = 0;
    for (size_t j = 0; j < count; j++) {
        const double t = (1 - smoothing) * percl_matrix_target(data, row, j) + smoothing / 2;
        loss += fmax(y[j].z, 0) - t * y[j].z + log1p(exp(-fabs(y[j].z)));
        y[j].delta = percl_activate(PERCL_SIGMOID, y[j].z) - t;
    }
    return loss;
}

static double squared_loss(const percl_matrix *data, size_t row, percl_activation activation,
                           percl_unit *y, size_t count) {
    double loss = 0;
    for (size_t j = 0; j < count; j++) {
        const activated output = activate(activation, y[j].z);
        const double miss = output.value - percl_matrix_target(data, row, j);
        loss += miss * miss / 2;
        y[j].delta = miss * output.slope;
    }
    return loss;
}

static double absolute_loss(double target, percl_unit *y) {
    y->delta = (y->z > target) - (y->z < target);
    return fabs(y->z - target);
}

static double huber_loss(double target, percl_unit *y) {
    const double miss = y->z - target;
    y->delta = fabs(miss) <= 1 ? miss : copysign(1, miss);
    return fabs(miss) <= 1 ? miss * miss / 2 : fabs(miss) - 0.5;
}

static double poisson_loss(double target, percl_unit *y) {
    y->delta = exp(y->z) - target;
    return exp(y->z) - target * y->z + (target > 0 ? target * log(target) : 0) - target;
}

static double sum_over_outputs(double (*loss_of)(double, percl_unit *), const percl_matrix *data,
                               size_t row, percl_unit *y, size_t count) {
    double loss = 0;
    for (size_t j = 0; j < count; j++) {
        loss += loss_of(percl_matrix_target(data, row, j), &y[j]);
    }
    return loss;
}

static double pinball_loss(double target, const percl_quantiles *quantiles, percl_unit *y) {
    double loss = 0;
    for (size_t j = 0; j < quantiles->count; j++) {
        const double level = quantiles->levels[j];
        loss += fmax(level * (target - y[j].z), (1 - level) * (y[j].z - target));
        y[j].delta = (y[j].z > target) * (1 - level) - (y[j].z < target) * level;
    }
    return loss;
}

double percl_reference_loss(const percl_network *network, const percl_matrix *data, size_t row,
                            double smoothing, percl_unit *outputs) {
    switch (network->architecture.loss) {
    case PERCL_SOFTMAX:
        return softmax_loss(data, row, smoothing, outputs, network->outputs);
    case PERCL_LOGISTIC:
        return logistic_loss(data, row, smoothing, outputs, network->outputs);
    case PERCL_ABSOLUTE:
        return sum_over_outputs(absolute_loss, data, row, outputs, network->outputs);
    case PERCL_HUBER:
        return sum_over_outputs(huber_loss, data, row, outputs, network->outputs);
    case PERCL_POISSON:
        return sum_over_outputs(poisson_loss, data, row, outputs, network->outputs);
    case PERCL_PINBALL:
        return pinball_loss(percl_matrix_target(data, row, 0), &network->architecture.quantiles,
                            outputs);
    case PERCL_SQUARED:
    case PERCL_LOSS_KINDS:
        break;
    }
    return squared_loss(data, row, network->architecture.output, outputs, network->outputs);
}

/* Adds `factor` times the gradient of one row's loss. */
static void backward(const percl_network *network, const double *parameters, percl_unit *units,
                     double factor, double *gradient) {
    percl_unit *y = units + percl_unit_offset(network, network->layer_count);
    for (size_t l = network->layer_count; l-- > 0;) {
        const percl_layer *layer = &network->layers[l];
        const percl_reference_layer *kind = &percl_reference_layers[layer->kind];
        percl_unit *x = y - layer->inputs;
        kind->gradient(layer, parameters, x, y, factor, gradient);
        if (l > 0) {
            kind->backward(layer, parameters, x, y);
            for (size_t i = 0; i < layer->inputs; i++) {
                x[i].delta = x[i].delta * x[i].scale * activate(layer[-1].activation, x[i].z).slope;
            }
        }
        y = x;
    }
}

double percl_reference_batch(const percl_matrix *data, const percl_recipe *recipe,
                             const percl_step *step, const double *parameters, percl_unit *units,
                             double *gradient) {
    const percl_network *network = recipe->network;
    percl_unit *outputs = units + percl_unit_offset(network, network->layer_count);
    if (gradient) {
        memset(gradient, 0, network->parameters * sizeof *gradient);
    }
    double sum = 0;
    for (size_t i = 0; i < step->share.count; i++) {
        const size_t position = step->share.first + i;
        const size_t row = percl_step_row(recipe, step, position);
        const double weight = percl_matrix_weight(data, row);
        percl_reference_forward(recipe, parameters, data, row, step, position, units);
        sum += weight * percl_reference_loss(network, data, row, recipe->label_smoothing, outputs);
        if (gradient) {
            backward(network, parameters, units, weight / (double)step->positions.count, gradient);
        }
    }
    return sum;
}
