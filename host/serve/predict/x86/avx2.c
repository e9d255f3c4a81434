/* The layers in AVX2 with FMA, which has 16 registers. */
enum { WIDTH = 8, TALL = 3 };

#include "serve/predict/layers.h"

const percl_instructions percl_avx2 = {"avx2", WIDTH, forward, forward_sparse};
