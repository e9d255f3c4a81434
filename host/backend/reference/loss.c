/* The losses of the reference, and their derivatives with respect to the last z. */
#include "backend/reference/reference.h"

#include <math.h>

double percl_matrix_target(const percl_matrix *data, size_t row, size_t output) {
    if (data->class_indices) {
        return data->targets[row] == (float)output;
    }
    return data->targets[row * data->target_width + output];
}

double percl_matrix_weight(const percl_matrix *data, size_t row) {
    return data->weights ? data->weights[row] : 1;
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
        const double miss = percl_activate(activation, y[j].z) - percl_matrix_target(data, row, j);
        loss += miss * miss / 2;
        y[j].delta = miss * percl_activation_slope(activation, y[j].z);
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

static double gamma_loss(double target, percl_unit *y) {
    y->delta = 1 - target * exp(-y->z);
    return y->z - log(target) + target * exp(-y->z) - 1;
}

static double tweedie_loss(const percl_matrix *data, size_t row, double p, percl_unit *y,
                           size_t count) {
    double loss = 0;
    for (size_t j = 0; j < count; j++) {
        const double t = percl_matrix_target(data, row, j), mean = exp(y[j].z);
        loss += pow(t, 2 - p) / ((1 - p) * (2 - p)) - t * pow(mean, 1 - p) / (1 - p) +
                pow(mean, 2 - p) / (2 - p);
        y[j].delta = (mean - t) * pow(mean, 1 - p);
    }
    return loss;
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
    case PERCL_GAMMA:
        return sum_over_outputs(gamma_loss, data, row, outputs, network->outputs);
    case PERCL_TWEEDIE:
        return tweedie_loss(data, row, network->architecture.tweedie_power, outputs,
                            network->outputs);
    case PERCL_PINBALL:
        return pinball_loss(percl_matrix_target(data, row, 0), &network->architecture.quantiles,
                            outputs);
    case PERCL_SQUARED:
    case PERCL_LOSS_KINDS:
        break;
    }
    return squared_loss(data, row, network->architecture.output, outputs, network->outputs);
}
