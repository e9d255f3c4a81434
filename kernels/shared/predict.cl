/* From the last layer's z to a model's outputs and classes, in the caller's buffers. A work-item
 * owns a row. */
#undef WIDTH
#define WIDTH 1

#include "shared/activation.cl"

kernel GROUP_SIZE(GROUP) void predict(global const float *work, global float *outputs,
                                      global float *classes, Prediction p) {
    const size_t row = get_global_id(0);
    if (row >= p.rows) {
        return;
    }
    global const float *z = work + p.results + row * p.outputs;
    uint top = 0;
    for (uint o = 1; o < p.outputs; o++) {
        top = z[o] > z[top] ? o : top;
    }
    float sum = 0;
    for (uint o = 0; o < p.outputs && p.softmax; o++) {
        sum += exp_of_negative(z[o] - z[top]);
    }
    for (uint o = 0; o < p.outputs && p.writes_outputs; o++) {
        outputs[(p.first_row + row) * p.outputs + o] =
            p.softmax ? exp_of_negative(z[o] - z[top]) / sum : activate(p.activation, z[o]);
    }
    if (p.writes_classes) {
        const bool second = !p.softmax && activate(p.activation, z[0]) >= 0.5f;
        classes[p.first_row + row] = p.outputs > 1 ? top : second;
    }
}
