#include "model/head.h"

#include "base/error.h"
#include "base/sizes.h"
#include "reference/backprop.h"

#include <math.h>

enum { MAX_VALUES = 1 << 22 };

percl_status percl_head_open(percl_head *head, const percl_network *network, percl_task task,
                             size_t members, size_t rows, percl_error *error) {
    const size_t outputs = network->outputs;
    const size_t values = percl_max(percl_times(members, outputs), 1);
    const size_t capacity = percl_max(percl_min(rows, MAX_VALUES / values), 1);
    *head = (percl_head){
        .network = network,
        .task = task,
        .outputs = outputs,
        .members = members,
        .capacity = capacity,
        .z = percl_allocate(percl_times(capacity, values), sizeof *head->z),
        .mean = percl_allocate(outputs, sizeof *head->mean),
        .scratch = percl_allocate(percl_max(members, outputs), sizeof *head->scratch),
    };
    return head->z && head->mean && head->scratch ? PERCL_OK : PERCL_OUT_OF_MEMORY(error);
}

void percl_head_close(percl_head *head) {
    free(head->z);
    free(head->mean);
    free(head->scratch);
}

static float *z_of(const percl_head *head, size_t member, size_t row) {
    return head->z + (member * head->rows + row) * head->outputs;
}

percl_status percl_head_load(percl_head *head, percl_engine *engine, size_t first_member,
                             percl_range rows, percl_error *error) {
    head->rows = rows.count;
    for (size_t m = 0; m < head->members; m++) {
        PERCL_TRY(engine->ops->outputs(
            engine,
            &(percl_query){first_member + m, rows, head->network->layer_count, z_of(head, m, 0)}, 1,
            error));
    }
    return PERCL_OK;
}

static size_t largest(const float *z, size_t count) {
    size_t best = 0;
    for (size_t j = 1; j < count; j++) {
        best = z[j] > z[best] ? j : best;
    }
    return best;
}

/* log(1 + exp(x)), which is -log(sigmoid(-x)). */
static double softplus(double x) {
    return (x > 0 ? x : 0) + log1p(exp(-fabs(x)));
}

static bool picks_one_output(const percl_head *head) {
    return head->task == PERCL_TASK_CLASSIFICATION && head->outputs > 1;
}

static double clip(double p) {
    return p < 0 ? 0 : p > 1 ? 1 : p;
}

/* How strongly an output speaks for its class, where z[top] is the largest. */
static double evidence(const percl_network *network, const float *z, size_t j, size_t top) {
    if (network->architecture.loss == PERCL_SOFTMAX) {
        return exp((double)z[j] - z[top]);
    }
    if (network->architecture.loss == PERCL_LOGISTIC) {
        return exp(softplus(-z[top]) - softplus(-z[j]));
    }
    if (network->architecture.output == PERCL_STEP ||
        percl_activate(network->architecture.output, z[top]) <= 0) {
        return j == top;
    }
    return fmax(percl_activate(network->architecture.output, z[j]), 0);
}

static void add_distribution(percl_head *head, const float *z) {
    const size_t top = largest(z, head->outputs);
    double sum = 0;
    for (size_t j = 0; j < head->outputs; j++) {
        head->scratch[j] = evidence(head->network, z, j, top);
        sum += head->scratch[j];
    }
    for (size_t j = 0; j < head->outputs; j++) {
        head->mean[j] += head->scratch[j] / (sum * (double)head->members);
    }
}

/* The members' mean of one output, after its activation. */
static double mean_output(const percl_head *head, size_t row, size_t output) {
    const percl_activation activation = head->network->architecture.loss == PERCL_LOGISTIC
                                            ? PERCL_SIGMOID
                                            : head->network->architecture.output;
    double sum = 0;
    for (size_t m = 0; m < head->members; m++) {
        sum += percl_activate(activation, z_of(head, m, row)[output]);
    }
    return sum / (double)head->members;
}

void percl_head_average(percl_head *head, size_t row) {
    const bool distribution = picks_one_output(head);
    for (size_t j = 0; j < head->outputs; j++) {
        const double value = distribution ? 0 : mean_output(head, row, j);
        head->mean[j] = head->task == PERCL_TASK_REGRESSION ? value : clip(value);
    }
    for (size_t m = 0; distribution && m < head->members; m++) {
        add_distribution(head, z_of(head, m, row));
    }
}

bool percl_head_says_yes(const percl_head *head, size_t output) {
    return head->mean[output] >= 0.5;
}

size_t percl_head_class(const percl_head *head, size_t row) {
    if (head->outputs == 1) {
        return percl_head_says_yes(head, 0);
    }
    /* Saturated outputs tie where their z do not. */
    if (head->members == 1) {
        return largest(z_of(head, 0, row), head->outputs);
    }
    size_t best = 0;
    for (size_t j = 1; j < head->outputs; j++) {
        best = head->mean[j] > head->mean[best] ? j : best;
    }
    return best;
}

/* -log of the members' mean probability, from each one's -log in `scratch`. Working on logarithms
 * keeps the loss of a confident mistake finite. */
static double pooled_loss(const percl_head *head) {
    if (head->members == 1) {
        return head->scratch[0];
    }
    double least = head->scratch[0];
    for (size_t m = 1; m < head->members; m++) {
        least = fmin(least, head->scratch[m]);
    }
    double sum = 0;
    for (size_t m = 0; m < head->members; m++) {
        sum += exp(least - head->scratch[m]);
    }
    return least - log(sum / (double)head->members);
}

static double softmax_loss(percl_head *head, size_t row, size_t label) {
    if (head->mean[label] > 1e-300) {
        return 0 - log(head->mean[label]);
    }
    for (size_t m = 0; m < head->members; m++) {
        const float *z = z_of(head, m, row);
        const size_t top = largest(z, head->outputs);
        double sum = 0;
        for (size_t j = 0; j < head->outputs; j++) {
            sum += evidence(head->network, z, j, top);
        }
        head->scratch[m] = log(sum) + z[top] - z[label];
    }
    return pooled_loss(head);
}

double percl_head_loss(percl_head *head, size_t row, const float *targets) {
    if (head->network->architecture.loss == PERCL_SOFTMAX) {
        return softmax_loss(head, row, (size_t)targets[0]);
    }
    double loss = 0;
    for (size_t j = 0; j < head->outputs; j++) {
        const double target = picks_one_output(head) ? targets[0] == (float)j : (double)targets[j];
        if (head->network->architecture.loss == PERCL_SQUARED) {
            const double miss = mean_output(head, row, j) - target;
            loss += miss * miss / 2;
            continue;
        }
        for (size_t m = 0; m < head->members; m++) {
            const double z = z_of(head, m, row)[j];
            head->scratch[m] = softplus(target > 0 ? -z : z);
        }
        loss += pooled_loss(head);
    }
    return loss;
}
