/* The OpenCL objects that a renderer or a simulator would have already. */
#ifndef OWN_QUEUE_H
#define OWN_QUEUE_H

#define CL_TARGET_OPENCL_VERSION 120

#include "example.h"

#include <percl/opencl.h>

static inline void check_cl(cl_int code) {
    if (code != CL_SUCCESS) {
        fprintf(stderr, "OpenCL error %d\n", code);
        exit(1);
    }
}

/* A queue on the first device that there is. */
static inline cl_command_queue open_queue(cl_context *context) {
    cl_platform_id platforms[8];
    cl_device_id id = NULL;
    cl_uint count = 0;
    cl_int code = CL_SUCCESS;
    check_cl(clGetPlatformIDs(8, platforms, &count));
    for (cl_uint i = 0; i < count && i < 8 && !id; i++) {
        clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &id, NULL);
    }
    *context = clCreateContext(NULL, 1, &id, NULL, NULL, &code);
    check_cl(code);
    cl_command_queue queue = clCreateCommandQueue(*context, id, 0, &code);
    check_cl(code);
    return queue;
}

static inline cl_mem make_buffer(cl_context context, size_t rows, size_t columns, float *values) {
    cl_int code = CL_SUCCESS;
    cl_mem buffer = clCreateBuffer(context, values ? CL_MEM_COPY_HOST_PTR : 0,
                                   rows * columns * sizeof(float), values, &code);
    check_cl(code);
    return buffer;
}

#endif
