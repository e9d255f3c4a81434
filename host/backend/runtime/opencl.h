/* OpenCL's functions. percl is not linked with an OpenCL loader, but finds one when it first needs
 * a device. So it also starts on a machine that has none, and can predict on the host there. */
#ifndef PERCL_RUNTIME_OPENCL_H
#define PERCL_RUNTIME_OPENCL_H

#if __has_include(<CL/cl.h>)
#include <CL/cl.h>
#else
#include <OpenCL/cl.h> /* the headers of Apple's framework */
#endif
#include <percl/status.h>

/* Every function that percl calls. All are in OpenCL 1.2. */
#define PERCL_OPENCL_FUNCTIONS(X)                                                                  \
    X(clBuildProgram)                                                                              \
    X(clCreateBuffer)                                                                              \
    X(clCreateCommandQueue)                                                                        \
    X(clCreateContext)                                                                             \
    X(clCreateKernel)                                                                              \
    X(clCreateProgramWithBinary)                                                                   \
    X(clCreateProgramWithSource)                                                                   \
    X(clEnqueueCopyBuffer)                                                                         \
    X(clEnqueueFillBuffer)                                                                         \
    X(clEnqueueMapBuffer)                                                                          \
    X(clEnqueueMarkerWithWaitList)                                                                 \
    X(clEnqueueMigrateMemObjects)                                                                  \
    X(clEnqueueNDRangeKernel)                                                                      \
    X(clEnqueueReadBuffer)                                                                         \
    X(clEnqueueUnmapMemObject)                                                                     \
    X(clEnqueueWriteBuffer)                                                                        \
    X(clFinish)                                                                                    \
    X(clFlush)                                                                                     \
    X(clGetCommandQueueInfo)                                                                       \
    X(clGetDeviceIDs)                                                                              \
    X(clGetDeviceInfo)                                                                             \
    X(clGetEventProfilingInfo)                                                                     \
    X(clGetKernelWorkGroupInfo)                                                                    \
    X(clGetMemObjectInfo)                                                                          \
    X(clGetPlatformIDs)                                                                            \
    X(clGetPlatformInfo)                                                                           \
    X(clGetProgramBuildInfo)                                                                       \
    X(clGetProgramInfo)                                                                            \
    X(clReleaseCommandQueue)                                                                       \
    X(clReleaseContext)                                                                            \
    X(clReleaseEvent)                                                                              \
    X(clReleaseKernel)                                                                             \
    X(clReleaseMemObject)                                                                          \
    X(clReleaseProgram)                                                                            \
    X(clRetainCommandQueue)                                                                        \
    X(clRetainContext)                                                                             \
    X(clSetKernelArg)                                                                              \
    X(clWaitForEvents)

#define PERCL_POINTER_TO(name) __typeof__(name) *name;

/* These can be called once percl_load_opencl has succeeded, as it has if there is a device. */
extern struct percl_opencl { PERCL_OPENCL_FUNCTIONS(PERCL_POINTER_TO) } percl_cl;

/* Fills percl_cl, unless an earlier call has. Any thread may call it. */
percl_status percl_load_opencl(percl_error *error);

#endif
