/* The forward pass of the reference. */
#include "backend/reference/reference.h"

#include <math.h>

size_t percl_unit_offset(const percl_network *network, size_t buffer) {
    size_t offset = 0;
    for (size_t before = 0; before < buffer; before++) {
        offset += percl_buffer_width(network, before);
    }
    return offset;
}

size_t percl_unit_count(const percl_network *network) {
    return percl_unit_offset(network, network->operation_count + 1);
}

percl_operands percl_operands_of(const percl_network *network, size_t operation,
                                 const double *parameters, percl_unit *units) {
    const percl_operation *op = &network->operations[operation];
    return (percl_operands){op,
                            parameters,
                            units + percl_unit_offset(network, op->input[0]),
                            units + percl_unit_offset(network, op->input[1]),
                            units + percl_unit_offset(network, operation + 1),
                            PERCL_FLOAT32};
}

/* A product of sparse rows is no matrix product, and rounds nothing. */
percl_operands percl_model_operands(percl_reference_model model, const percl_matrix *data,
                                    size_t operation, percl_unit *units) {
    percl_operands on =
        percl_operands_of(model.recipe->network, operation, model.parameters, units);
    on.precision = data->entries && on.op->input[0] == 0 ? PERCL_FLOAT32 : model.precision;
    return on;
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
    case PERCL_SINE:
        return (activated){sin(z), cos(z)};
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

double percl_activation_slope(percl_activation activation, double z) {
    return activate(activation, z).slope;
}

void percl_reference_inputs(const percl_matrix *data, size_t row, percl_unit *units) {
    for (size_t i = 0; i < data->inputs; i++) {
        units[i] = (percl_unit){.h = data->entries ? 0 : data->features[row * data->inputs + i]};
    }
    const percl_span span = data->entries ? percl_span_at(data->features, row) : (percl_span){0};
    for (size_t e = span.first; e < span.first + span.count; e++) {
        units[data->entries[e].index].h = data->entries[e].value;
    }
}

void percl_reference_forward(percl_reference_model model, const percl_matrix *data, size_t row,
                             const percl_step *step, size_t position, percl_unit *units) {
    const percl_recipe *recipe = model.recipe;
    const percl_network *network = recipe->network;
    percl_reference_inputs(data, row, units);
    for (size_t o = 0; o < network->operation_count; o++) {
        const percl_operands on = percl_model_operands(model, data, o, units);
        const bool drops = on.op->dropout && step && recipe->dropout > 0;
        percl_reference_operations[on.op->kind].forward(on);
        for (size_t j = 0; j < on.op->outputs; j++) {
            percl_unit *y = &on.y[j];
            y->scale = drops ? percl_step_keeps(recipe, step, o, position, j) /
                                   (1 - recipe->dropout * step->strength)
                             : 1;
            y->h = y->scale * percl_activate(on.op->activation, y->z);
            y->delta = 0;
        }
    }
}
