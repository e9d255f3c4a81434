/* The forward pass in AVX2 with FMA, which has 16 registers. */
enum { WIDTH = 8, TALL = 3 };

#include "serve/predict/forward.h"

const percl_instructions percl_avx2 = INSTRUCTIONS("avx2");
