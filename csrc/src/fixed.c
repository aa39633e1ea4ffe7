#include "fixed.h"

enum { LN2_Q30 = 744261118, HALF_PI_Q30 = 1686629713 };

void eaad_narrow(int32_t *out, const int64_t *values, size_t n, int bits) {
    uint64_t all_bits = 0;
    for (size_t i = 0; i < n; i++) all_bits |= (uint64_t)abs64(values[i]);
    int shift = bits - bit_length(all_bits);
    for (size_t i = 0; i < n; i++) out[i] = (int32_t)scale_pow2(values[i], shift);
}

uint32_t eaad_sqrt(uint64_t x) {
    if (x == 0) return 0;
    /* Newton's steps fall monotonically from any start above the root, and a tangent is above. */
    int half_bits = bit_length(x) / 2;
    uint64_t root = (((uint64_t)1 << half_bits) + (x >> half_bits)) / 2;
    for (uint64_t next; (next = (root + x / root) / 2) < root;) root = next;
    return (uint32_t)root;
}

int64_t eaad_ratio(int64_t numerator, int64_t denominator, int bits) {
    int up = 62 - bit_length((uint64_t)abs64(numerator));
    int down = bit_length((uint64_t)denominator) - 31;
    int64_t quotient = scale_pow2(numerator, up) / scale_pow2(denominator, -down);
    return scale_pow2(quotient, (int)max64(bits - up - down, -62));
}

int32_t eaad_log2_q16(uint64_t x) {
    int exponent = bit_length(x) - 1;
    uint64_t mantissa_q31 = exponent > 31 ? x >> (exponent - 31) : x << (31 - exponent);
    int32_t result = exponent;
    for (int bit = 0; bit < 16; bit++) { /* squaring doubles the logarithm, baring its next bit */
        mantissa_q31 = mantissa_q31 * mantissa_q31 >> 31;
        int carry = (int)(mantissa_q31 >> 32);
        mantissa_q31 >>= carry;
        result = 2 * result + carry;
    }
    return result;
}

int32_t eaad_exp2_q30(int64_t x_q30) {
    int64_t whole = -x_q30 >> 30;
    if (whole > 30) return 0;
    int64_t rest_q30 = mul_q30(x_q30 + whole * ONE_Q30, LN2_Q30);
    int64_t series_q30 = ONE_Q30;
    for (int n = 11; n >= 1; n--) series_q30 = ONE_Q30 + mul_q30(series_q30, rest_q30) / n;
    return (int32_t)scale_pow2(series_q30, -(int)whole);
}

int32_t eaad_sin_q30(uint32_t turns_q32) {
    int64_t half_turn = (int64_t)1 << 31;
    int64_t in_half = turns_q32 % half_turn;
    int64_t x_q30 = mul_q30(min64(in_half, half_turn - in_half), HALF_PI_Q30);
    int64_t square_q30 = mul_q30(x_q30, x_q30);
    int64_t series_q30 = ONE_Q30;
    for (int n = 14; n >= 2; n -= 2)
        series_q30 = ONE_Q30 - mul_q30(series_q30, square_q30) / (n * (n + 1));
    int32_t sine = saturate(mul_q30(series_q30, x_q30), ONE_Q30);
    return turns_q32 < half_turn ? sine : -sine;
}
