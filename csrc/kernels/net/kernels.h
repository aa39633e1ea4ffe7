/* A neural network's inner loops. Activations are 16 bits in Q10 and saturate at +/- 32. A matrix
 * has a row for each feature and a column for each time step, so a vector spans time. */
#ifndef EAAD_NET_KERNELS_H
#define EAAD_NET_KERNELS_H

#include <stddef.h>
#include <stdint.h>

enum {
    ACTIVATION_BITS = 10,
    NET_LANES = 16, /* of the widest vector; every width and length is a multiple */
    SOFTMAX_BITS = 5,
    SOFTMAX_ROWS = 1 << SOFTMAX_BITS
};

/* An output is its weighted sum / 2^shift, rounded and saturated, plus its bias. The sum must stay
 * 2^14 short of 2^31, as it does if the weights' magnitudes add up to less than 2^16. */
typedef struct {
    const int16_t *weights; /* [n_outputs][n_taps][n_inputs] */
    const int16_t *biases;
    size_t n_outputs, n_taps;
    size_t n_inputs; /* even: products are taken in pairs */
    int shift;       /* 1 to 17 */
} net_layer;

typedef struct {
    /* out[o][t] from in[i][t + tap], for `width` steps. The rows of `in` are `stride` apart. */
    void (*convolve)(const net_layer *layer, const int16_t *in, size_t stride, int16_t *out,
                     size_t width);
    /* The largest output of a layer that has one input, value by value. `out` may be `in`. */
    void (*max_of_lines)(const net_layer *layer, const int16_t *in, int16_t *out, size_t n);
    void (*multiply)(const int16_t *a, const int16_t *b, int16_t *out, size_t n);
    /* In place, and good to a count. */
    void (*elu)(int16_t *x, size_t n);
    void (*tanh)(int16_t *x, size_t n);
    /* Makes each column of x[SOFTMAX_ROWS][width] its softmax, in Q15. */
    void (*softmax)(int16_t *x, size_t width);
} net_kernels;

extern const net_kernels eaad_net_portable, eaad_net_neon, eaad_net_avx2;

#endif
