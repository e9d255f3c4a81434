#include "reference/backprop.h"

#include <math.h>
#include <string.h>

size_t percl_unit_offset(const percl_network *network, size_t layer) {
    size_t offset = 0;
    for (size_t l = 0; l < layer; l++) {
        offset += network->width[l];
    }
    return offset;
}

double percl_activate(percl_activation activation, double z) {
    switch (activation) {
    case PERCL_TANH:
        return tanh(z);
    case PERCL_RELU:
        return z < 0 ? 0 : z;
    case PERCL_SIGMOID:
        return 1 / (1 + exp(-z));
    case PERCL_STEP:
        return z >= 0;
    case PERCL_LINEAR:
        break;
    }
    return z;
}

static double derivative(percl_activation activation, double z) {
    const double h = percl_activate(activation, z);
    switch (activation) {
    case PERCL_TANH:
        return 1 - h * h;
    case PERCL_RELU:
        return z > 0;
    case PERCL_SIGMOID:
        return h * (1 - h);
    case PERCL_STEP:
        return 0;
    case PERCL_LINEAR:
        break;
    }
    return 1;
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

void percl_reference_forward(const percl_recipe *recipe, const double *parameters,
                             const float *inputs, const percl_step *step, size_t position,
                             percl_unit *units) {
    const percl_network *network = &recipe->network;
    for (size_t i = 0; i < network->width[0]; i++) {
        units[i].h = inputs[i];
    }
    for (size_t l = 0; l < network->layers; l++) {
        const size_t in = network->width[l];
        const size_t out = network->width[l + 1];
        const bool hidden = l + 1 < network->layers;
        const double *w = parameters;
        const double *b = w + out * in;
        const percl_unit *x = units;
        percl_unit *y = units + in;
        for (size_t j = 0; j < out; j++) {
            double sum = 0;
            for (size_t i = 0; i < in; i++) {
                sum += x[i].h * w[j * in + i];
            }
            y[j].z = sum + b[j];
            y[j].scale = 1;
            if (hidden && step && recipe->dropout > 0) {
                y[j].scale = percl_step_keeps(recipe, step, l, position, j) / (1 - recipe->dropout);
            }
            y[j].h =
                y[j].scale * percl_activate(hidden ? network->activation : network->output, y[j].z);
        }
        parameters = b + out;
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

double percl_reference_loss(const percl_network *network, const percl_matrix *data, size_t row,
                            double smoothing, percl_unit *outputs) {
    const size_t count = network->width[network->layers];
    if (network->loss == PERCL_SOFTMAX) {
        return softmax_loss(data, row, smoothing, outputs, count);
    }
    double loss = 0;
    for (size_t j = 0; j < count; j++) {
        percl_unit *y = &outputs[j];
        double t = percl_matrix_target(data, row, j);
        if (network->loss == PERCL_LOGISTIC) {
            t = (1 - smoothing) * t + smoothing / 2;
            loss += fmax(y->z, 0) - t * y->z + log1p(exp(-fabs(y->z)));
            y->delta = percl_activate(PERCL_SIGMOID, y->z) - t;
        } else {
            loss += (y->h - t) * (y->h - t) / 2;
            y->delta = (y->h - t) * derivative(network->output, y->z);
        }
    }
    return loss;
}

/* Adds `factor` times the gradient of one row's loss. */
static void backward(const percl_network *network, const double *parameters, percl_unit *units,
                     double factor, double *gradient) {
    size_t offset = percl_parameter_count(network);
    percl_unit *y = units + percl_unit_offset(network, network->layers);
    for (size_t l = network->layers; l-- > 0;) {
        const size_t in = network->width[l];
        const size_t out = network->width[l + 1];
        offset -= out * in + out;
        const double *w = parameters + offset;
        double *weight_gradient = gradient + offset;
        double *bias_gradient = weight_gradient + out * in;
        percl_unit *x = y - in;
        for (size_t j = 0; j < out; j++) {
            const double delta = factor * y[j].delta;
            for (size_t i = 0; i < in; i++) {
                weight_gradient[j * in + i] += delta * x[i].h;
            }
            bias_gradient[j] += delta;
        }
        for (size_t i = 0; l > 0 && i < in; i++) {
            double sum = 0;
            for (size_t j = 0; j < out; j++) {
                sum += y[j].delta * w[j * in + i];
            }
            x[i].delta = sum * x[i].scale * derivative(network->activation, x[i].z);
        }
        y = x;
    }
}

double percl_reference_batch(const percl_matrix *data, const percl_recipe *recipe,
                             const percl_step *step, const double *parameters, percl_unit *units,
                             double *gradient) {
    const percl_network *network = &recipe->network;
    percl_unit *outputs = units + percl_unit_offset(network, network->layers);
    if (gradient) {
        memset(gradient, 0, percl_parameter_count(network) * sizeof *gradient);
    }
    double sum = 0;
    for (size_t i = 0; i < step->share.count; i++) {
        const size_t position = step->share.first + i;
        const size_t row = percl_step_row(recipe, step, position);
        const double weight = percl_matrix_weight(data, row);
        percl_reference_forward(recipe, parameters, data->features + row * data->inputs, step,
                                position, units);
        sum += weight * percl_reference_loss(network, data, row, recipe->label_smoothing, outputs);
        if (gradient) {
            backward(network, parameters, units, weight / (double)step->positions.count, gradient);
        }
    }
    return sum;
}

/* The slope of the L2 and weight-elimination penalties. */
static double smooth_slope(const percl_recipe *recipe, double w) {
    return recipe->l2 * w + recipe->weight_elimination * 2 * w / ((1 + w * w) * (1 + w * w));
}

double percl_reference_penalties(const percl_recipe *recipe, const double *parameters,
                                 double *gradient) {
    const percl_network *network = &recipe->network;
    double sum = 0;
    for (size_t l = 0; l < network->layers; l++) {
        const size_t biases = percl_bias_offset(network, l);
        for (size_t i = percl_weight_offset(network, l); i < biases; i++) {
            const double w = parameters[i];
            sum += percl_penalty(recipe, w);
            if (gradient) {
                gradient[i] += smooth_slope(recipe, w) + recipe->l1 * ((w > 0) - (w < 0));
            }
        }
    }
    return sum;
}

void percl_reference_update(const percl_recipe *recipe, const percl_step *step,
                            const double *gradient, double *parameters, double *moment1,
                            double *moment2) {
    const percl_network *network = &recipe->network;
    const double cosine = (1 + cos(M_PI * step->progress)) / 2;
    const double rate = recipe->lr * (recipe->schedule == PERCL_COSINE ? cosine : 1);
    const double beta1 = recipe->momentum;
    const double beta2 = recipe->beta2;
    const double correction1 = 1 - pow(beta1, (double)step->number + 1);
    const double correction2 = 1 - pow(beta2, (double)step->number + 1);
    for (size_t l = 0, i = 0; l < network->layers; l++) {
        const size_t biases = percl_bias_offset(network, l);
        for (; i < biases + network->width[l + 1]; i++) {
            const bool is_weight = i < biases;
            double w = parameters[i];
            double g = gradient[i];
            if (is_weight) {
                g += smooth_slope(recipe, w);
                w *= 1 - rate * recipe->weight_decay;
            }
            double shrink = rate * recipe->l1;
            if (recipe->optimizer == PERCL_SGD) {
                moment1[i] = recipe->momentum * moment1[i] + g;
                w -= rate * (recipe->nesterov ? g + recipe->momentum * moment1[i] : moment1[i]);
                shrink /= 1 - recipe->momentum;
            } else {
                moment1[i] = beta1 * moment1[i] + (1 - beta1) * g;
                moment2[i] = beta2 * moment2[i] + (1 - beta2) * g * g;
                const double d = sqrt(moment2[i] / correction2) + recipe->epsilon;
                w -= rate * moment1[i] / (correction1 * d);
                shrink /= d;
            }
            if (is_weight && recipe->l1 > 0) {
                w = fabs(w) <= shrink ? 0 : w - copysign(shrink, w);
            }
            parameters[i] = w;
        }
    }
}
