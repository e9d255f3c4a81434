/* How a network's last z becomes what a model predicts. It is decided here once, and the host's
 * predictions, both exports and the prediction kernel each carry out this description:
 *   1. each member's z goes through the link, or becomes a distribution over the classes;
 *   2. the members' mean is taken;
 *   3. the mean is clipped, sorted, given its first class or rescaled, where the flags say so. */
#ifndef PERCL_GRAPH_HEAD_H
#define PERCL_GRAPH_HEAD_H

#include "backend/graph/network.h"

#include <percl/data.h>

/* How one output a class becomes probabilities with a sum of 1. */
typedef enum {
    PERCL_NO_DISTRIBUTION, /* each output stands alone, as link(z) */
    PERCL_SHARES_OF_EXP,   /* the softmax */
    PERCL_SHARES_OF_SIGMOID,
    PERCL_SHARES_OF_POSITIVE, /* of max(link(z), 0); if all are 0, as the next */
    PERCL_ALL_TO_LARGEST      /* 1 for the largest z */
} percl_distribution;

typedef struct {
    size_t outputs; /* of the network */
    percl_loss loss;
    percl_activation link; /* one for which percl_is_output_activation holds */
    percl_distribution distribution;
    bool clipped;         /* to [0, 1], which the link or rounding may leave */
    bool second_class;    /* the one output p is the second class's, and the first has 1 - p */
    bool rescaled;        /* into each target's own units */
    bool exponential;     /* the link is exp(z) instead */
    bool sorted;          /* rising: the outputs are quantiles of one target, and must not cross */
    size_t median;        /* the quantile that is the prediction */
    const double *levels; /* of the quantiles */
    float threshold;      /* unless 0, the positive class is predicted from this probability on */
    size_t positive;      /* which of two classes that is */
    double power;         /* as percl_power_of gives it */
} percl_head;

/* It borrows the network, and has no threshold. */
percl_head percl_head_of(const percl_network *network, percl_task task);

/* How many probabilities or quantiles a row has beside its predictions. */
static inline size_t percl_head_scores(const percl_head *head) {
    return head->rescaled && !head->sorted ? 0 : head->outputs + head->second_class;
}

bool percl_is_output_activation(percl_activation activation);

#endif
