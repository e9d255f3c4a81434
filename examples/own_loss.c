/* Training with a loss that percl lacks, computed by this program's own kernel. The network learns
 * both the mean of y and its spread, by the Gaussian likelihood. No step touches the host. */
#include "own_queue.h"

#include <math.h>

enum { ROWS = 1024, STEPS = 1500 };

/* The outputs are a mean and the logarithm of a spread. The loss is the rows' mean of
 * log(spread) + ((mean - y) / spread)² / 2. */
static const char *source =
    "kernel void gaussian(global const float2 *z, global const float *y, global float2 *gradient) "
    "{\n"
    "    const size_t row = get_global_id(0);\n"
    "    const float precision = exp(-z[row].y), miss = (z[row].x - y[row]) * precision;\n"
    "    gradient[row] = (float2)(miss * precision, 1 - miss * miss) / get_global_size(0);\n"
    "}\n";

static float true_spread(float x) {
    return 0.3F + 0.2F * x;
}

static cl_kernel build_kernel(cl_context context) {
    cl_int code = CL_SUCCESS;
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &code);
    check_cl(code);
    check_cl(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "gaussian", &code);
    check_cl(code);
    clReleaseProgram(program);
    return kernel;
}

static percl_stepper *create_stepper(percl_device *device) {
    percl_options *options = NULL;
    percl_stepper *stepper = NULL;
    check(percl_options_create(&options, &error));
    check(percl_options_set(options, "hidden", "16", &error));
    check(percl_options_set(options, "optimizer", "adam", &error));
    check(percl_options_set(options, "lr", "0.03", &error));
    check(percl_options_set(options, "batch", "1024", &error));
    check(percl_stepper_create(device, 1, 2, options, &stepper, &error));
    percl_options_free(options);
    return stepper;
}

static percl_model *train(float *xs, float *ys) {
    cl_context context = NULL;
    cl_command_queue queue = open_queue(&context);
    cl_kernel gaussian = build_kernel(context);
    cl_mem x = make_buffer(context, ROWS, 1, xs), y = make_buffer(context, ROWS, 1, ys);
    cl_mem z = make_buffer(context, ROWS, 2, NULL), gradient = make_buffer(context, ROWS, 2, NULL);
    check_cl(clSetKernelArg(gaussian, 0, sizeof(cl_mem), (const void *)&z));
    check_cl(clSetKernelArg(gaussian, 1, sizeof(cl_mem), (const void *)&y));
    check_cl(clSetKernelArg(gaussian, 2, sizeof(cl_mem), (const void *)&gradient));

    percl_device *device = NULL;
    percl_model *model = NULL;
    check(percl_device_open_queue(queue, NULL, &device, &error));
    percl_stepper *stepper = create_stepper(device);
    for (int step = 0; step < STEPS; step++) {
        check(percl_stepper_forward_buffers(stepper, x, ROWS, z, &error));
        check_cl(
            clEnqueueNDRangeKernel(queue, gaussian, 1, NULL, &(size_t){ROWS}, NULL, 0, NULL, NULL));
        check(percl_stepper_backward_buffers(stepper, x, ROWS, gradient, NULL, &error));
        check(percl_stepper_update(stepper, 1 - (double)step / STEPS, &error));
    }
    check(percl_stepper_model(stepper, &model, &error));

    percl_stepper_close(stepper);
    percl_device_close(device);
    clReleaseMemObject(x);
    clReleaseMemObject(y);
    clReleaseMemObject(z);
    clReleaseMemObject(gradient);
    clReleaseKernel(gaussian);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return model;
}

int main(void) {
    static float xs[ROWS], ys[ROWS];
    for (int i = 0; i < ROWS; i++) {
        const float noise = sqrtf(2) * sinf(2.4F * (float)i); /* with a spread of 1 */
        xs[i] = 2 * (float)i / ROWS - 1;
        ys[i] = sinf(2 * xs[i]) + true_spread(xs[i]) * noise;
    }
    percl_model *model = train(xs, ys);
    percl_predictor *predictor = NULL;
    check(percl_predictor_open(model, NULL, &predictor, &error));
    int wrong = 0;
    for (int i = -1; i <= 1; i++) {
        const float x = 0.8F * (float)i;
        double z[2];
        check(percl_predictor_predict(predictor, &(double){x}, NULL, 1, z, NULL, &error));
        printf("at %4.1f: %5.2f with a spread of %.2f; in truth %5.2f and %.2f\n", x, z[0],
               exp(z[1]), sinf(2 * x), true_spread(x));
        wrong |= fabs(z[0] - sinf(2 * x)) > 0.05 || fabs(exp(z[1]) - true_spread(x)) > 0.03;
    }
    percl_predictor_close(predictor);
    percl_model_free(model);
    return wrong;
}
