/* The options that choose a device. */
#include "options/options.h"

#define INFO(name, argument, default_value, help)                                                  \
    { sizeof(percl_option_info), name, "device", argument, default_value, help, 0 }

const percl_option percl_device_options[] = {
    {.info = INFO("device", "N|cpu|gpu|reference", NULL,
                  "the device's number, or its kind (default: the best GPU, else a CPU device)"),
     .kind = PERCL_OPTION_INTEGER,
     .words = "cpu|gpu|reference",
     .most = 1 << 20},
    {.info = INFO("kernels", "auto|cpu|gpu", "auto", "the kernel family"),
     .kind = PERCL_OPTION_CHOICE,
     .words = "auto|cpu|gpu"},
    {.info = INFO("engine", "auto|layered|fused", "auto",
                  "a few launches a step, or many steps a launch"),
     .kind = PERCL_OPTION_CHOICE,
     .words = "auto|layered|fused"},
    {.info = INFO("precision", "float32|tf32", "float32",
                  "of wide layers' products; tf32 needs NVIDIA's tensor cores"),
     .kind = PERCL_OPTION_CHOICE,
     .words = "float32|tf32"},
    {.info = INFO("device-memory", "MB", NULL,
                  "use at most this many megabytes of the device's memory, and stream the rest"),
     .kind = PERCL_OPTION_NUMBER,
     .above_least = true,
     .most = 1e9},
    {.info = {0}},
};
