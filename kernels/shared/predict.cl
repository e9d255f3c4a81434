/* Between a caller's own buffers and a network: scaling the rows on their way in, and turning the
 * last operation's z into predictions. All the matrices here are row-major. */
#undef WIDTH
#define WIDTH 1

#include "shared/activation.cl"
#include "shared/scaling.cl"

/* A work-item owns one value. Inputs that no column goes into are left as they are. */
kernel GROUP_SIZE(GROUP) void scale_rows(global const Scale *scales, global const float *from,
                                         global float *to, Scaling s) {
    const size_t i = get_global_id(0), row = i / s.columns;
    if (row < s.rows) {
        const uint column = s.first_scale + (uint)sub_sat((ulong)i, (ulong)row * s.columns);
        if (scales[column].input < s.inputs) {
            to[row * s.inputs + scales[column].input] = scaled(scales, column, from[i]).value;
        }
        if (scales[column].indicator) {
            to[row * s.inputs + scales[column].indicator] = isnan(from[i]) ? 1.0f : 0.0f;
        }
    }
}

/* The index of the largest value, or of the first of several. */
INLINE uint largest(global const float *values, uint count) {
    uint top = 0;
    for (uint o = 1; o < count; o++) {
        top = values[o] > values[top] ? o : top;
    }
    return top;
}

/* One network goes by its z, since probabilities can round to the same value where those differ. */
INLINE uint class_of(const Prediction *p, global const float *z, global const float *mean) {
    const float second = mean[p->outputs - 1], first = p->outputs > 1 ? mean[0] : 1 - second;
    if (p->threshold > 0) {
        return p->positive ? second >= p->threshold : first < p->threshold;
    }
    return p->outputs > 1 ? largest(p->members > 1 ? mean : z, p->outputs) : second >= 0.5f;
}

/* Adds one member's share to the weighted mean of the outputs. After the last, it finds the class,
 * puts quantiles in order by an insertion sort, and turns the outputs into the targets' units. A
 * work-item owns one row. */
kernel GROUP_SIZE(GROUP) void predict(global const Scale *scales, global const float *work,
                                      global float *outputs, global float *classes, Prediction p) {
    const size_t row = get_global_id(0);
    if (row >= p.rows) {
        return;
    }
    global const float *z = work + p.results + row * p.outputs;
    global float *mean = outputs + (p.first_row + row) * p.outputs;
    const float top = p.softmax ? z[largest(z, p.outputs)] : 0;
    float sum = 0;
    for (uint o = 0; o < p.outputs && p.softmax; o++) {
        sum += exp_of_negative(z[o] - top);
    }
    for (uint o = 0; o < p.outputs; o++) {
        const float value = p.softmax       ? exp_of_negative(z[o] - top) / sum
                            : p.exponential ? exp(z[o])
                                            : activate(p.activation, z[o]);
        mean[o] = (p.member ? mean[o] : 0) + p.weight * value / (float)p.members;
    }
    if (p.member + 1 < p.members) {
        return;
    }
    if (p.writes_classes) {
        classes[p.first_row + row] = class_of(&p, z, mean);
    }
    for (uint o = 0; o < p.outputs; o++) {
        global const Scale *s = scales + p.first_scale + o;
        const float value = s->scale * (float)p.members * mean[o] + s->shift;
        uint place = o;
        for (; p.sorted && place > 0 && mean[place - 1] > value; place--) {
            mean[place] = mean[place - 1];
        }
        mean[place] = value;
    }
}
