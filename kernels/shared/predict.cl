/* Turns the last operation's z, [rows, outputs], into a model's predictions and classes, in the
 * caller's own buffers. A work-item owns one row. Quantiles are put in order by an insertion
 * sort. */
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
    global float *own = outputs + (p.first_row + row) * p.outputs;
    float value = 0, first = 0;
    for (uint o = 0; o < p.outputs; o++) {
        value = p.softmax       ? exp_of_negative(z[o] - z[top]) / sum
                : p.exponential ? exp(z[o])
                                : activate(p.activation, z[o]);
        first = o == 0 ? value : first;
        uint place = o;
        for (; p.writes_outputs && p.sorted && place > 0 && own[place - 1] > value; place--) {
            own[place] = own[place - 1];
        }
        if (p.writes_outputs) {
            own[place] = value;
        }
    }
    /* With two classes, `value` now holds the probability of the second. */
    if (p.writes_classes && p.threshold > 0) {
        first = p.outputs > 1 ? first : 1 - value;
        classes[p.first_row + row] = p.positive ? value >= p.threshold : first < p.threshold;
    } else if (p.writes_classes) {
        classes[p.first_row + row] = p.outputs > 1 ? top : !p.softmax && value >= 0.5f;
    }
}
