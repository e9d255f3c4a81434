/* The start of an exported C header's code. A header includes nothing and needs no library, so this
 * file defines what the predictor's source takes from the standard library and from GNU C. In the
 * header each of these names gets the model's prefix, so none collides with the real one. */

typedef unsigned long size_t;

typedef unsigned char bool;
#define true 1
#define false 0

#ifdef __UINT32_TYPE__
typedef __UINT32_TYPE__ uint32_t;
#else
typedef unsigned uint32_t;
#endif

#define NULL 0

#define restrict

#define FLT_MAX 3.40282347e38F

/* In plain C, the forward pass has vectors of one float and works on one row. */
enum { WIDTH = 1, LINE = 1, TALL = 1 };
typedef float lanes;
typedef float vec;
typedef uint32_t uint;
#define INLINE static inline
#define UNROLL(times)
#define UNROLL_BLOCK
#define M_LOG2E_F 1.44269504F

/* `volatile` keeps -ffast-math from seeing through these, and undoing a rounding that is meant. */
typedef volatile union {
    float value;
    uint32_t bits;
} percl_float_bits;

static inline uint32_t as_uvec(float value) {
    percl_float_bits both;
    both.value = value;
    return both.bits;
}

static inline float as_vec(uint32_t bits) {
    percl_float_bits both;
    both.bits = bits;
    return both.value;
}

#define NAN as_vec(0x7FC00000U)

#define isnan(x) ((x) != (x))

static inline void memcpy(void *to, const void *from, size_t size) {
    for (size_t i = 0; i < size; i++) {
        ((unsigned char *)to)[i] = ((const unsigned char *)from)[i];
    }
}

static inline int strncmp(const char *a, const char *b, size_t most) {
    for (; most > 0 && *a && *a == *b; most--) {
        a++;
        b++;
    }
    return most > 0 ? (unsigned char)*a - (unsigned char)*b : 0;
}

static inline size_t strspn(const char *text, const char *allowed) {
    for (size_t length = 0;; length++) {
        const char *c = allowed;
        while (*c && *c != text[length]) {
            c++;
        }
        if (!*c) {
            return length;
        }
    }
}

static inline double fabs(double x) {
    return x < 0 ? -x : x;
}

static inline double fmax(double a, double b) {
    return a > b ? a : b;
}

static inline double floor(double x) {
    const double whole = fabs(x) < 1e15 ? (double)(long long)x : x;
    return whole > x ? whole - 1 : whole;
}

/* From 2^23 on, every float is whole. */
static inline float rintf(float x) {
    return x > -8388608.0F && x < 8388608.0F ? (float)(long)(x < 0 ? x - 0.5F : x + 0.5F) : x;
}

/* For x > 0. Halving the exponent gives a first guess within 7%, which Newton's method refines. */
static inline float sqrtf(float x) {
    float root = as_vec(as_uvec(x) / 2 + 0x1FC00000U);
    for (int n = 0; n < 3; n++) {
        root = (root + x / root) / 2;
    }
    return root;
}

/* x is n log(2) + r, so the result is 2^n times the Taylor series of exp(r). */
static inline double exp(double x) {
    if (isnan(x)) {
        return x;
    }
    x = x < -800 ? -800 : x > 800 ? 800 : x;
    const int n = (int)(x * 1.4426950408889634);
    const double r = x - n * 0.6931471805599453;
    double result = 1, factor = n < 0 ? 0.5 : 2;
    for (int term = 11; term > 0; term--) {
        result = 1 + result * r / term;
    }
    for (int bits = n < 0 ? -n : n; bits > 0; bits /= 2, factor *= factor) {
        result *= bits % 2 ? factor : 1;
    }
    return result;
}

/* For x from 0 to 1, as the series of 2 atanh(x / (2 + x)). */
static inline double log1p(double x) {
    const double s = x / (2 + x);
    double series = 0;
    for (int n = 19; n > 0; n -= 2) {
        series = 1.0 / n + s * s * series;
    }
    return 2 * s * series;
}

static inline double tanh(double x) {
    const double e = exp(-2 * fabs(x));
    return (x < 0 ? e - 1 : 1 - e) / (1 + e);
}
