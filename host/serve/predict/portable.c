/* The forward pass in the vectors that every processor of the target has, such as SSE2 or NEON. */
enum { WIDTH = 4, TALL = 3 };

#include "serve/predict/forward.h"

const percl_instructions percl_portable = INSTRUCTIONS("portable");
