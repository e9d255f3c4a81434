#include "backend/graph/head.h"

percl_head percl_head_of(const percl_network *network, percl_task task) {
    const bool classifies = task == PERCL_TASK_CLASSIFICATION;
    percl_head head = {.outputs = network->outputs,
                       .loss = network->architecture.loss,
                       .link = network->architecture.output,
                       .second_class = classifies && network->outputs == 1,
                       .rescaled = task == PERCL_TASK_REGRESSION};
    switch (head.loss) {
    case PERCL_SOFTMAX:
        head.distribution = PERCL_SHARES_OF_EXP;
        break;
    case PERCL_LOGISTIC:
        head.link = PERCL_SIGMOID;
        head.distribution = PERCL_SHARES_OF_SIGMOID;
        break;
    case PERCL_SQUARED:
        head.distribution =
            head.link == PERCL_STEP ? PERCL_ALL_TO_LARGEST : PERCL_SHARES_OF_POSITIVE;
        break;
    case PERCL_POISSON:
    case PERCL_TWEEDIE:
    case PERCL_GAMMA:
        head.exponential = true;
        head.power = percl_power_of(&network->architecture);
        break;
    case PERCL_PINBALL:
        head.sorted = true;
        head.levels = network->architecture.quantiles.levels;
        while (head.median + 1 < head.outputs && head.levels[head.median] < 0.5) {
            head.median++;
        }
        break;
    case PERCL_ABSOLUTE:
    case PERCL_HUBER:
    case PERCL_LOSS_KINDS:
        break;
    }
    if (!classifies || head.second_class) {
        head.distribution = PERCL_NO_DISTRIBUTION;
        head.clipped = !head.rescaled;
    }
    return head;
}

bool percl_is_output_activation(percl_activation activation) {
    return activation == PERCL_LINEAR || activation == PERCL_SIGMOID || activation == PERCL_TANH ||
           activation == PERCL_STEP;
}
