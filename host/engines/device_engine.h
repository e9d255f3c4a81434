/* The engine on an OpenCL device. All of a plan's models share its buffers, and each has a form:
 * the kernels that run it, and with them its layout. */
#ifndef PERCL_ENGINES_DEVICE_ENGINE_H
#define PERCL_ENGINES_DEVICE_ENGINE_H

#include "model/engine.h"
#include "ops/ops.h"

typedef enum {
    PERCL_FORM_LAYERED,
    PERCL_FORM_UNITS, /* fused, cpu family, vectors across units */
    PERCL_FORM_ROWS,  /* fused, cpu family, vectors across rows */
    PERCL_FORM_GROUP, /* fused, gpu family */
    PERCL_FORM_PERCEPTRON,
    PERCL_FORMS
} percl_form;

/* The most multiply-adds that a compute unit, or one lane of a GPU's, does in about 50 ms. A longer
 * launch delays Ctrl-C, and after some seconds a display's driver ends it. */
#define PERCL_CPU_LAUNCH_WORK 4e9
#define PERCL_GPU_LAUNCH_WORK 2e9
#define PERCL_LANE_LAUNCH_WORK 5e6

typedef struct percl_feed percl_feed;

typedef struct {
    percl_engine base;
    percl_device *device;
    percl_form *forms; /* [models] */
    bool streams;      /* the rows come in chunks, through `feed` */

    /* The layout: the host's copies of the kernels' tables, and sizes in floats. */
    Model *models;
    Layer *layers;
    size_t layer_count;
    size_t parameters, mirrors;
    size_t pass_rows; /* of the layered form */
    size_t work_size;
    size_t worker_size; /* a fused work-item's part of the workspace */
    size_t local_size;  /* of the group form */

    Job *jobs;
    size_t job_capacity;
    size_t *order;  /* the models, costliest first */
    float *staging; /* one model's parameters in the device's layout */

    percl_buffer buffers[BUFFER_COUNT], best;
    percl_feed *feed;
    const percl_family *family;
    percl_launcher launcher;
    percl_kernel_set fused[PERCL_FORMS];
} percl_device_engine;

/* device_engine.c. With `form` NULL the forms are chosen; otherwise every model gets that one. */
percl_status percl_device_engine_open(percl_device *device, const percl_plan *plan,
                                      const percl_form *form, percl_device_engine **engine,
                                      percl_error *error);
void percl_device_engine_close(percl_engine *engine);

/* device_ops.c */
extern const percl_engine_ops percl_device_engine_ops;
/* Leaves a layer's outputs for up to percl_result_rows rows in the workspace's results. */
percl_status percl_device_engine_results(percl_device_engine *engine, size_t model,
                                         percl_range rows, size_t layer, percl_error *error);

/* choice.c */
percl_status percl_choose_forms(percl_device_engine *engine, percl_error *error);
/* Multiply-adds in one of a model's steps. */
double percl_step_work(const percl_plan *plan, size_t model);

/* proof.c: runs the engine's programs on a small problem whose answer the reference gives. */
percl_status percl_prove(const percl_device_engine *engine, percl_error *error);

/* layout.c: fills in the tables and sizes from the forms. */
percl_status percl_lay_out(percl_device_engine *engine, percl_error *error);
/* The rows that a work-group can take through a network at once; 0 if it does not fit. */
size_t percl_group_rows(const percl_device *device, const percl_network *network, size_t batch);
/* The most rows of a model that one call for results takes. */
size_t percl_result_rows(const percl_device_engine *engine, size_t model);

/* state.c: parameters and moments, between the flat layout and the device's. */
percl_status percl_state_need(percl_device_engine *engine, percl_buffer *buffer,
                              percl_error *error);
percl_buffer *percl_state_buffer(percl_device_engine *engine, percl_state_part part);
percl_status percl_state_read(percl_device_engine *engine, size_t model, const percl_buffer *buffer,
                              float *values, percl_error *error);
percl_status percl_state_write(percl_device_engine *engine, size_t model, percl_buffer *buffer,
                               const float *values, percl_error *error);

/* What a call asks of the models. */
typedef struct {
    uint32_t flags;                    /* PASS_... */
    uint64_t first, count, tally_from; /* steps, in training */
    uint32_t layers;                   /* for results */
} percl_request;

/* layered.c and fused.c: carry out the request for the jobs, whose sums they continue. */
percl_status percl_layered_run(percl_device_engine *engine, percl_request request, Job *jobs,
                               size_t count, percl_error *error);
percl_status percl_layered_apply(percl_device_engine *engine, size_t model, uint64_t step,
                                 percl_error *error);
percl_status percl_fused_prepare(percl_device_engine *engine, size_t model, percl_error *error);
percl_status percl_fused_run(percl_device_engine *engine, percl_form form, percl_request request,
                             Job *jobs, size_t count, percl_error *error);

/* feed.c: streams the rows of passes to the device, and launches each pass once they are there. */
percl_status percl_feed_open(percl_device_engine *engine, percl_error *error);
percl_status percl_feed_pass(percl_device_engine *engine, Pass pass, percl_error *error);
percl_status percl_feed_flush(percl_device_engine *engine, percl_error *error);
void percl_feed_close(percl_device_engine *engine);

#endif
