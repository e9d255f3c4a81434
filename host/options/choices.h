/* The methods that options choose between. A row here gives an option its word, and model/kinds.h
 * its facts, which that header explains. Rows follow the order of their enum in shared/kinds.h. */
#ifndef PERCL_OPTIONS_CHOICES_H
#define PERCL_OPTIONS_CHOICES_H

#define PERCL_LOSSES(ROW)                                                                          \
    ROW(PERCL_SOFTMAX, "softmax", .classification = true, .output_for_each_class = true,           \
        .takes = {.label_smoothing = true})                                                        \
    ROW(PERCL_LOGISTIC, "logistic", .classification = true, .multilabel = true,                    \
        .takes = {.label_smoothing = true})                                                        \
    ROW(PERCL_SQUARED, "squared", .classification = true, .multilabel = true, .regression = true,  \
        .takes = {.output_activation = true})

#define PERCL_OPTIMIZERS(ROW)                                                                      \
    ROW(PERCL_SGD, "sgd", .moments = 1, .lr = 0.01, .takes = {.momentum = true},                   \
        .advice = "use --optimizer adam")                                                          \
    ROW(PERCL_ADAM, "adam", .moments = 2, .lr = 0.001,                                             \
        .takes = {.beta1 = true, .beta2 = true, .epsilon = true},                                  \
        .advice = "use --beta1, or --optimizer sgd")

#define PERCL_SCHEDULES(ROW)                                                                       \
    ROW(PERCL_CONSTANT, "constant", .takes = {{0}})                                                \
    ROW(PERCL_COSINE, "cosine", .takes = {{0}})

/* These follow the order of their option's words in training_table.c. */
typedef enum { PERCL_PRESET_AUTO, PERCL_PRESET_PLAIN } percl_preset_name;
typedef enum { PERCL_BACKPROP, PERCL_PERCEPTRON, PERCL_POCKET } percl_algorithm;
typedef enum { PERCL_SCALE_NONE, PERCL_SCALE_STANDARD, PERCL_SCALE_ROBUST } percl_scale;

#endif
