#include "formats/c_helpers.h"

#include <string.h>

_Static_assert(PERIODIC_WAVES == 16 && PERIODIC_VALUES == 3, "@_periodic spells these out");

const char *const percl_c_layer_calls[PERCL_LAYER_KINDS] = {
    [PERCL_DENSE] = "@_dense(", [PERCL_PERIODIC] = "@_periodic("};

/* clang-format off */
const percl_c_helper percl_c_helpers[] = {
  {"@_exp(",
   "/* exp(x) - less, where less is 0 or 1 and x is at most 0. */\n"
   "static inline float @_exp(float x, float less) {\n"
   "    if (!(x > -87.0f)) return x < 0 ? -less : x;\n"
   "    const int halvings = (int)(0.5f - x * 1.44269504f);\n"
   "    const float r = x + (float)halvings * 0.693359375f - (float)halvings * 2.12194440e-4f;\n"
   "    float series = 0, power = 1, factor = 0.5f;\n"
   "    for (int n = 7; n > 0; n--) series = (1 + series) * r / (float)n;\n"
   "    for (int n = halvings; n > 0; n /= 2, factor *= factor) power *= n % 2 ? factor : 1;\n"
   "    return power * series + (power - less);\n"
   "}\n"},
  {"@_tanh(",
   "static inline float @_tanh(float z) {\n"
   "    const float e = @_exp(z < 0 ? 2 * z : -2 * z, 1);\n"
   "    return (z < 0 ? e : -e) / (e + 2);\n"
   "}\n"},
  {"@_sigmoid(",
   "static inline float @_sigmoid(float z) {\n"
   "    const float e = @_exp(z < 0 ? z : -z, 0);\n"
   "    return (z < 0 ? e : 1) / (1 + e);\n"
   "}\n"},
  {"@_relu(",
   "static inline float @_relu(float z) { return z < 0 ? 0 : z; }\n"},
  {"@_erf(",
   "/* Abramowitz and Stegun's formula 7.1.26. */\n"
   "static inline float @_erf(float x) {\n"
   "    const float t = 1 / (1 + 0.3275911f * (x < 0 ? -x : x));\n"
   "    const float high = 1.421413741f + t * (-1.453152027f + t * 1.061405429f);\n"
   "    const float tail = t * (0.254829592f + t * (-0.284496736f + t * high)) * @_exp(-x * x, 0);\n"
   "    return x < 0 ? tail - 1 : 1 - tail;\n"
   "}\n"},
  {"@_softplus(",
   "/* max(z, 0) + log(1 + e), where the logarithm is the series of 2 atanh(s). */\n"
   "static inline float @_softplus(float z) {\n"
   "    const float e = @_exp(z < 0 ? z : -z, 0), s = e / (2 + e);\n"
   "    float series = 0;\n"
   "    for (int n = 13; n > 0; n -= 2) series = 1 / (float)n + s * s * series;\n"
   "    return @_relu(z) + 2 * s * series;\n"
   "}\n"},
  {"@_fraction(",
   "/* What follows the point. From 2^23 on, every float is whole. */\n"
   "static inline float @_fraction(float x) {\n"
   "    return x - (x > -8388608.0f && x < 8388608.0f ? (float)(long)x : x);\n"
   "}\n"},
  {"@_cos(",
   "/* The cosine of an angle in turns, as the sine of one within a quarter turn of 0. */\n"
   "static inline float @_cos(float turns) {\n"
   "    const float t = @_fraction(turns < 0 ? -turns : turns);\n"
   "    const float angle = 6.28318531f * (t > 0.5f ? t - 0.75f : 0.25f - t);\n"
   "    float series = 1;\n"
   "    for (int n = 10; n > 0; n -= 2) series = 1 - series * angle * angle / (float)(n * (n + 1));\n"
   "    return angle * series;\n"
   "}\n"},
  {"@_clamp(",
   "static inline float @_clamp(float x, float low, float high) {\n"
   "    return x < low ? low : x > high ? high : x;\n"
   "}\n"},
  {"@_bend(",
   "/* z / sqrt(1 + (z * bend)^2), arranged so that the root is of a number from 1 to 2. */\n"
   "static inline float @_bend(float z, float bend) {\n"
   "    const float u = (z < 0 ? -z : z) * bend, square = 1 + (u > 1 ? 1 / u / u : u * u);\n"
   "    float root = 1;\n"
   "    for (int n = 0; n < 4; n++) root = (root + square / root) / 2;\n"
   "    return (u > 1 ? z / u : z) / root;\n"
   "}\n"},
  {"@_dense(",
   "/* weight is [out][in], and bias [out]. */\n"
   "static inline void @_dense(long in, long out, const float *x, float *y,\n"
   "        const float *weight, const float *bias) {\n"
   "    for (long j = 0; j < out; j++) {\n"
   "        float sum = 0;\n"
   "        for (long i = 0; i < in; i++) sum += x[i] * *weight++;\n"
   "        y[j] = sum + bias[j];\n"
   "    }\n"
   "}\n"},
  {"@_periodic(",
   "/* Each of the first inputs gives 3 mixes of 16 cosines. All the inputs follow unchanged. */\n"
   "static inline void @_periodic(long in, long out, const float *x, float *y,\n"
   "        const float *frequency, const float *phase, const float *weight, const float *bias) {\n"
   "    for (long n = 0; n < (out - in) / 3; n++) {\n"
   "        float waves[16];\n"
   "        for (long j = 0; j < 16; j++) {\n"
   "            waves[j] = @_cos(@_fraction(*frequency++ * x[n]) + *phase++ * 0.159154943f);\n"
   "        }\n"
   "        @_dense(16, 3, waves, y + 3 * n, weight + 3 * 16 * n, bias + 3 * n);\n"
   "    }\n"
   "    for (long i = 0; i < in; i++) y[out - in + i] = x[i];\n"
   "}\n"},
  {NULL, NULL},
};
/* clang-format on */

enum { HELPERS = sizeof percl_c_helpers / sizeof *percl_c_helpers - 1 };
_Static_assert(HELPERS <= 64, "a helper is a bit of a uint64_t");

static uint64_t called_in(const char *code) {
    uint64_t called = 0;
    for (size_t i = 0; i < HELPERS; i++) {
        called |= (uint64_t)(strstr(code, percl_c_helpers[i].call) != NULL) << i;
    }
    return called;
}

uint64_t percl_c_helpers_needed(const char *code) {
    uint64_t needed = called_in(code);
    for (size_t i = HELPERS; i-- > 0;) {
        needed |= needed >> i & 1 ? called_in(percl_c_helpers[i].source) : 0;
    }
    return needed;
}
