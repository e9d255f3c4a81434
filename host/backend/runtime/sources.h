/* The programs of kernels/, embedded by cmake/Kernels.cmake. */
#ifndef PERCL_RUNTIME_SOURCES_H
#define PERCL_RUNTIME_SOURCES_H

extern const char percl_cpu_steps_source[];
extern const char percl_cpu_tiny_source[];
extern const char percl_gpu_sliced_source[];
extern const char percl_gpu_wide_source[];
extern const char percl_gpu_matmul_source[];
extern const char percl_gpu_fused_source[];
extern const char percl_perceptron_source[];
extern const char percl_predict_source[];
extern const char percl_input_gradient_source[];
extern const char percl_peak_source[];

#endif
