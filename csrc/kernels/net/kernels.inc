/* The loops of kernels.h. The including file supplies, for vectors of LANES 16-bit integers:
 *   vec_load, vec_store, vec_splat, vec_min, vec_max
 *   vec_add, vec_sub        saturating
 *   vec_mul                 a * b / 2^15, halves rounded up; never given -32768 twice
 *   pair_of                 two vectors, arranged for acc_mac
 *   acc_zero, acc_product   0 and a * b, in 32 bits a lane
 *   acc_mac                 adds weights[0] times a pair's first and weights[1] times its second
 *   acc_narrow              / 2^bits, halves rounded up, saturated to 16 bits */

#include "unroll.h"

enum { TILE = 5 }; /* outputs that share each load, with all their sums in registers */

static inline vec_t finish(const net_layer *layer, size_t output, acc_t sum) {
    return vec_add(acc_narrow(sum, layer->shift), vec_splat(layer->biases[output]));
}

static inline void convolve_tile(const net_layer *layer, size_t first, size_t n_outputs,
                                 const int16_t *in, size_t stride, int16_t *out, size_t width) {
    size_t length = layer->n_taps * layer->n_inputs;
    const int16_t *weights = layer->weights + first * length;
    acc_t sums[TILE];
    UNROLL(5)
    for (size_t o = 0; o < TILE; o++) sums[o] = acc_zero();
    for (size_t tap = 0; tap < layer->n_taps; tap++)
        for (size_t i = 0; i < layer->n_inputs; i += 2, weights += 2) {
            const int16_t *row = in + i * stride + tap;
            pair_t rows = pair_of(vec_load(row), vec_load(row + stride));
            UNROLL(5)
            for (size_t o = 0; o < n_outputs; o++)
                sums[o] = acc_mac(sums[o], rows, weights + o * length);
        }
    UNROLL(5)
    for (size_t o = 0; o < n_outputs; o++)
        vec_store(out + (first + o) * width, finish(layer, first + o, sums[o]));
}

static void convolve(const net_layer *layer, const int16_t *in, size_t stride, int16_t *out,
                     size_t width) {
    const net_layer l = *layer;
    for (size_t t = 0; t < width; t += LANES) {
        size_t o = 0;
        for (; o + TILE <= l.n_outputs; o += TILE)
            convolve_tile(&l, o, TILE, in + t, stride, out + t, width);
        for (; o < l.n_outputs; o++) convolve_tile(&l, o, 1, in + t, stride, out + t, width);
    }
}

static void max_of_lines(const net_layer *layer, const int16_t *in, int16_t *out, size_t n) {
    const net_layer l = *layer;
    for (size_t t = 0; t < n; t += LANES) {
        pair_t x = pair_of(vec_load(in + t), vec_splat(0));
        vec_t most = vec_splat(INT16_MIN);
        for (size_t o = 0; o < l.n_outputs; o++)
            most = vec_max(most, finish(&l, o, acc_mac(acc_zero(), x, l.weights + 2 * o)));
        vec_store(out + t, most);
    }
}

static void multiply(const int16_t *a, const int16_t *b, int16_t *out, size_t n) {
    for (size_t t = 0; t < n; t += LANES)
        vec_store(out + t,
                  acc_narrow(acc_product(vec_load(a + t), vec_load(b + t)), ACTIVATION_BITS));
}

static inline vec_t activation_of(vec_t x_q15) {
    return vec_mul(x_q15, vec_splat(1 << ACTIVATION_BITS));
}

/* e^min(x, 0) - 1 in Q15, to 2^-11, without a table: a cubic in x / 16, squared four times. */
static inline vec_t expm1_q15(vec_t x) {
    vec_t y = vec_max(vec_min(vec_add(x, x), vec_splat(0)), vec_splat(-INT16_MAX));
    vec_t tail = vec_add(vec_mul(y, vec_splat((1 << 15) / 6)), vec_splat((1 << 15) / 2));
    vec_t m = vec_add(y, vec_mul(vec_mul(y, y), tail));
    UNROLL(5)
    for (int i = 0; i < 4; i++) m = vec_add(m, vec_add(m, vec_mul(m, m)));
    return m;
}

static void elu(int16_t *x, size_t n) {
    for (size_t t = 0; t < n; t += LANES) {
        vec_t v = vec_load(x + t);
        vec_store(x + t, vec_add(vec_max(v, vec_splat(0)), activation_of(expm1_q15(v))));
    }
}

/* -tanh(min(x, 0)) in Q15. With h = (1 - e^2x) / 2 it is h / (1 - h) = h (1 + h) (1 + h^2) ... */
static inline vec_t tanh_below_zero_q15(vec_t x) {
    vec_t power = vec_mul(expm1_q15(vec_add(x, x)), vec_splat(-(1 << 14))), product = power;
    for (int i = 0; i < 4; i++) {
        product = vec_add(product, vec_mul(product, power));
        power = vec_mul(power, power);
    }
    return product;
}

static void hyperbolic_tangent(int16_t *x, size_t n) {
    for (size_t t = 0; t < n; t += LANES) {
        vec_t v = vec_load(x + t), above = tanh_below_zero_q15(vec_sub(vec_splat(0), v));
        vec_store(x + t, activation_of(vec_sub(above, tanh_below_zero_q15(v))));
    }
}

/* 1 / the sum of each lane of SOFTMAX_ROWS vectors in Q15, the largest of which is 1. */
static inline vec_t inverse_sum_q15(const vec_t *rows_q15) {
    static const int16_t ones[] = {1, 1};
    acc_t sum = acc_zero();
    for (size_t i = 0; i < SOFTMAX_ROWS; i += 2)
        sum = acc_mac(sum, pair_of(rows_q15[i], rows_q15[i + 1]), ones);
    int16_t lanes[LANES];
    vec_store(lanes, vec_max(acc_narrow(sum, SOFTMAX_BITS), vec_splat(1 << (15 - SOFTMAX_BITS))));
    for (size_t i = 0; i < LANES; i++)
        lanes[i] = (int16_t)(((1 << (30 - SOFTMAX_BITS)) - 1) / lanes[i]);
    return vec_load(lanes);
}

static void softmax(int16_t *x, size_t width) {
    for (int16_t *column = x; column < x + width; column += LANES) {
        vec_t most = vec_splat(INT16_MIN), powers_q15[SOFTMAX_ROWS];
        for (size_t i = 0; i < SOFTMAX_ROWS; i++)
            most = vec_max(most, vec_load(column + i * width));
        for (size_t i = 0; i < SOFTMAX_ROWS; i++) {
            vec_t below = vec_sub(vec_load(column + i * width), most);
            powers_q15[i] = vec_add(expm1_q15(below), vec_splat(INT16_MAX));
        }
        vec_t inverse_q15 = inverse_sum_q15(powers_q15);
        for (size_t i = 0; i < SOFTMAX_ROWS; i++)
            vec_store(column + i * width, vec_mul(powers_q15[i], inverse_q15));
    }
}

const net_kernels NET_KERNELS = {convolve, max_of_lines,       multiply,
                                 elu,      hyperbolic_tangent, softmax};
