#include "backend/reference/layers.h"

#include <math.h>

static void dense_forward(const percl_layer *layer, const double *parameters, const percl_unit *x,
                          percl_unit *y) {
    const double *w = parameters + layer->tensors[DENSE_WEIGHT].offset;
    const double *b = parameters + layer->tensors[DENSE_BIAS].offset;
    for (size_t j = 0; j < layer->outputs; j++) {
        double sum = 0;
        for (size_t i = 0; i < layer->inputs; i++) {
            sum += x[i].h * w[j * layer->inputs + i];
        }
        y[j].z = sum + b[j];
    }
}

static void dense_gradient(const percl_layer *layer, const double *parameters, const percl_unit *x,
                           const percl_unit *y, double factor, double *gradient) {
    (void)parameters;
    double *w = gradient + layer->tensors[DENSE_WEIGHT].offset;
    double *b = gradient + layer->tensors[DENSE_BIAS].offset;
    for (size_t j = 0; j < layer->outputs; j++) {
        const double delta = factor * y[j].delta;
        for (size_t i = 0; i < layer->inputs; i++) {
            w[j * layer->inputs + i] += delta * x[i].h;
        }
        b[j] += delta;
    }
}

static void dense_backward(const percl_layer *layer, const double *parameters, percl_unit *x,
                           const percl_unit *y) {
    const double *w = parameters + layer->tensors[DENSE_WEIGHT].offset;
    for (size_t i = 0; i < layer->inputs; i++) {
        double sum = 0;
        for (size_t j = 0; j < layer->outputs; j++) {
            sum += y[j].delta * w[j * layer->inputs + i];
        }
        x[i].delta = sum;
    }
}

/* Where an embedding's tensor starts for one number. */
static size_t for_number(const percl_layer *layer, size_t tensor, size_t number) {
    const percl_tensor *row = &layer->tensors[tensor];
    return row->offset + number * (row->count / row->shape[0]);
}

static double angle(const percl_layer *layer, const double *parameters, size_t number, size_t wave,
                    double u) {
    return 2 * M_PI * parameters[for_number(layer, PERIODIC_FREQUENCY, number) + wave] * u +
           parameters[for_number(layer, PERIODIC_PHASE, number) + wave];
}

/* Each kind of embedding has a _forward and a _gradient, for number n: its input u and values y. */
static void periodic_forward(const percl_layer *layer, const double *parameters, size_t n, double u,
                             percl_unit *y) {
    const double *v = parameters + for_number(layer, PERIODIC_WEIGHT, n);
    for (size_t m = 0; m < EMBEDDING_VALUES; m++) {
        y[m].z = parameters[for_number(layer, PERIODIC_BIAS, n) + m];
    }
    for (size_t j = 0; j < EMBEDDING_TERMS; j++) {
        const double wave = cos(angle(layer, parameters, n, j, u));
        for (size_t m = 0; m < EMBEDDING_VALUES; m++) {
            y[m].z += v[m * EMBEDDING_TERMS + j] * wave;
        }
    }
}

static void periodic_gradient(const percl_layer *layer, const double *parameters, size_t n,
                              double u, const percl_unit *y, double factor, double *gradient) {
    const size_t v = for_number(layer, PERIODIC_WEIGHT, n);
    for (size_t m = 0; m < EMBEDDING_VALUES; m++) {
        gradient[for_number(layer, PERIODIC_BIAS, n) + m] += factor * y[m].delta;
    }
    for (size_t j = 0; j < EMBEDDING_TERMS; j++) {
        const double a = angle(layer, parameters, n, j, u);
        double by_wave = 0;
        for (size_t m = 0; m < EMBEDDING_VALUES; m++) {
            gradient[v + m * EMBEDDING_TERMS + j] += factor * y[m].delta * cos(a);
            by_wave += factor * y[m].delta * parameters[v + m * EMBEDDING_TERMS + j];
        }
        const double by_angle = -by_wave * sin(a);
        gradient[for_number(layer, PERIODIC_PHASE, n) + j] += by_angle;
        gradient[for_number(layer, PERIODIC_FREQUENCY, n) + j] += by_angle * 2 * M_PI * u;
    }
}

#define FUNCTIONS_OF(constant, name, stem) [constant] = {stem##_forward, stem##_gradient},
static const struct {
    void (*forward)(const percl_layer *, const double *, size_t, double, percl_unit *);
    void (*gradient)(const percl_layer *, const double *, size_t, double, const percl_unit *,
                     double, double *);
} embeddings[] = {PERCL_EMBEDDINGS(FUNCTIONS_OF)};

/* Where the table's entry for one of a row's indices starts. */
static size_t for_lookup(const percl_layer *layer, const percl_unit *x, size_t lookup) {
    const double index = fmin(fmax(x[layer->blocks + lookup].h, 0), (double)layer->entries - 1);
    return layer->tensors[layer->tensor_count - 1].offset + (size_t)index * LOOKUP_VALUES;
}

static void embedding_forward(const percl_layer *layer, const double *parameters,
                              const percl_unit *x, percl_unit *y) {
    for (size_t n = 0; n < layer->blocks; n++, y += EMBEDDING_VALUES) {
        embeddings[layer->kind].forward(layer, parameters, n, x[n].h, y);
    }
    for (size_t k = 0; k < layer->lookups; k++, y += LOOKUP_VALUES) {
        for (size_t m = 0; m < LOOKUP_VALUES; m++) {
            y[m].z = parameters[for_lookup(layer, x, k) + m];
        }
    }
    for (size_t i = 0; i < layer->inputs; i++) {
        y[i].z = i >= layer->blocks && i < layer->blocks + layer->lookups ? 0 : x[i].h;
    }
}

static void embedding_gradient(const percl_layer *layer, const double *parameters,
                               const percl_unit *x, const percl_unit *y, double factor,
                               double *gradient) {
    for (size_t n = 0; n < layer->blocks; n++, y += EMBEDDING_VALUES) {
        embeddings[layer->kind].gradient(layer, parameters, n, x[n].h, y, factor, gradient);
    }
    for (size_t k = 0; k < layer->lookups; k++, y += LOOKUP_VALUES) {
        for (size_t m = 0; m < LOOKUP_VALUES; m++) {
            gradient[for_lookup(layer, x, k) + m] += factor * y[m].delta;
        }
    }
}

#define LAYER_OF(constant, ...) [constant] = {embedding_forward, embedding_gradient, NULL},
const percl_reference_layer percl_reference_layers[PERCL_LAYER_KINDS] = {
    [PERCL_DENSE] = {dense_forward, dense_gradient, dense_backward}, PERCL_EMBEDDINGS(LAYER_OF)};
