/* The forward pass in AVX-512, which has 32 registers. */
enum { WIDTH = 16, TALL = 6 };

#include "serve/predict/forward.h"

const percl_instructions percl_avx512 = INSTRUCTIONS("avx512");
