/* The forward pass in vectors of four floats and 16 registers, which suits any processor. */
enum { WIDTH = 4, TALL = 3 };

#include "serve/predict/forward.h"

const percl_instructions percl_portable = INSTRUCTIONS("portable");
