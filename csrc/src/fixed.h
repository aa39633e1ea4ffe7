/* Named fixed-point operations. Right shifts of negative values are arithmetic on every target. */
#ifndef EAAD_FIXED_H
#define EAAD_FIXED_H

#include <stddef.h>
#include <stdint.h>

enum { ONE_Q15 = 1 << 15, ONE_Q16 = 1 << 16, ONE_Q30 = 1 << 30, LOG2_E_Q14 = 23637 };

static inline int64_t min64(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t max64(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t abs64(int64_t x) { return x < 0 ? -x : x; }
static inline int64_t clamp64(int64_t x, int64_t low, int64_t high) {
    return min64(max64(x, low), high);
}
static inline int32_t clamp32(int32_t x, int32_t limit) {
    x = x < limit ? x : limit;
    return x > -limit ? x : -limit;
}
static inline int32_t saturate(int64_t x, int32_t limit) {
    return (int32_t)clamp64(x, -limit, limit);
}

/* x / 2^bits to the nearest, for bits >= 1. */
static inline int64_t round_shift(int64_t x, int bits) {
    return (x + ((int64_t)1 << (bits - 1))) >> bits;
}

/* x * 2^bits for bits of either sign. The caller keeps the result in range. */
static inline int64_t scale_pow2(int64_t x, int bits) {
    return bits >= 0 ? x * ((int64_t)1 << bits) : round_shift(x, -bits);
}

static inline int64_t mul_q30(int64_t a, int64_t b) { return round_shift(a * b, 30); }

/* x * factor for any x and a factor of 0 to 1, without a 128-bit product. */
static inline int64_t scale_q30(int64_t x, int32_t factor_q30) {
    return (x >> 30) * factor_q30 + mul_q30(x & (ONE_Q30 - 1), factor_q30);
}

/* The number of bits up to the highest one set; 0 for 0. */
static inline int bit_length(uint64_t x) {
#ifdef __GNUC__
    return x ? 64 - __builtin_clzll(x) : 0;
#else
    int bits = 0;
    for (; x; x >>= 1) bits++;
    return bits;
#endif
}

static inline int64_t inner_product(const int32_t *a, const int32_t *b, size_t n) {
    int64_t sum = 0;
    for (size_t i = 0; i < n; i++) sum += (int64_t)a[i] * b[i];
    return sum;
}

/* The first, if several tie. */
static inline size_t index_of_largest(const int32_t *values, size_t n) {
    size_t best = 0;
    for (size_t i = 1; i < n; i++)
        if (values[i] > values[best]) best = i;
    return best;
}

/* The largest magnitude. */
static inline int64_t peak_of(const int32_t *values, size_t n) {
    int64_t peak = 0;
    for (size_t i = 0; i < n; i++) peak = max64(peak, abs64(values[i]));
    return peak;
}

/* `values` times the power of two that gives the largest of them `bits` bits. */
void eaad_narrow(int32_t *out, const int64_t *values, size_t n, int bits);
/* floor(sqrt(x)). */
uint32_t eaad_sqrt(uint64_t x);
/* numerator / denominator with `bits` fraction bits, good to 2^-30 of the result, which the caller
 * keeps in range. The denominator is positive. */
int64_t eaad_ratio(int64_t numerator, int64_t denominator, int bits);
/* log2(x) for x >= 1, to within 2^-16. */
int32_t eaad_log2_q16(uint64_t x);
/* 2^x and e^x for x <= 0, to within 2^-28. */
int32_t eaad_exp2_q30(int64_t x_q30);
static inline int32_t exp_q30(int64_t x_q16) { return eaad_exp2_q30(x_q16 * LOG2_E_Q14); }
/* Sine and cosine of an angle in turns, 2^32 to the circle, to within 2^-27. */
int32_t eaad_sin_q30(uint32_t turns_q32);
static inline int32_t eaad_cos_q30(uint32_t turns_q32) { return eaad_sin_q30(turns_q32 + ONE_Q30); }

#endif
