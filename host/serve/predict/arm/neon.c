/* The forward pass in NEON, which every 64-bit Arm processor has. Of its 32 registers, 24 hold sums
 * and 4 hold weights. The rest hold inputs, since NEON can multiply a vector by one lane. */
enum { WIDTH = 4, TALL = 6 };

#include "serve/predict/forward.h"

const percl_instructions percl_neon = INSTRUCTIONS("neon");
