/* The layers in AVX-512, which has 32 registers. */
enum { WIDTH = 16, TALL = 6 };

#include "serve/predict/layers.h"

const percl_instructions percl_avx512 = {"avx512", WIDTH, forward, forward_sparse};
