/* The backward pass of the reference. */
#include "backend/reference/reference.h"

#include <string.h>

/* Every reader of a buffer comes later in the list than the buffer's own operation, so its deltas
 * are complete when that one's turn comes. */
void percl_reference_backward(percl_reference_model model, const percl_matrix *data, bool to_inputs,
                              percl_unit *units, double *gradient) {
    for (size_t o = model.recipe->network->operation_count; o-- > 0;) {
        const percl_operands on = percl_model_operands(model, data, o, units);
        const percl_reference_operation *functions = &percl_reference_operations[on.op->kind];
        for (size_t j = 0; j < on.op->outputs; j++) {
            on.y[j].delta *= on.y[j].scale * percl_activation_slope(on.op->activation, on.y[j].z);
        }
        if (functions->parameter_gradient) {
            functions->parameter_gradient(on, gradient);
        }
        /* Training has no use for the gradient of the encoded row, which is buffer 0. */
        if (to_inputs || on.op->input[0] > 0) {
            functions->input_gradient(on);
        }
    }
}

double percl_reference_batch(percl_reference_model model, const percl_matrix *data,
                             const percl_step *step, percl_unit *units, double *gradient) {
    const percl_recipe *recipe = model.recipe;
    const percl_network *network = recipe->network;
    percl_unit *outputs = units + percl_unit_offset(network, network->operation_count);
    if (gradient) {
        memset(gradient, 0, network->parameters * sizeof *gradient);
    }
    double sum = 0;
    for (size_t i = 0; i < step->share.count; i++) {
        const size_t position = step->share.first + i;
        const size_t row = percl_step_row(recipe, step, position);
        const double weight = percl_matrix_weight(data, row);
        percl_reference_forward(model, data, row, step, position, units);
        sum += weight * percl_reference_loss(network, data, row, recipe->label_smoothing, outputs);
        if (gradient) {
            for (size_t j = 0; j < network->outputs; j++) {
                outputs[j].delta *= weight / (double)step->positions.count;
            }
            percl_reference_backward(model, data, false, units, gradient);
        }
    }
    return sum;
}
