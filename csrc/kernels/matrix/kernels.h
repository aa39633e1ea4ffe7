/* Square float matrices, for the Riemannian decoder alone. A matrix of n rows lies in the corner
 * of one of `matrix_width(n)` rows and columns, and the rest never reaches it.
 *
 * Each lane of a vector holds a sum of its own, taken in the order of the source and never fused,
 * so the width of the vectors cannot change a result. */
#ifndef EAAD_MATRIX_KERNELS_H
#define EAAD_MATRIX_KERNELS_H

#include <stddef.h>

enum { MATRIX_STEP = 16 }; /* every instruction set's tile divides this */

static inline size_t matrix_width(size_t n) {
    return (n + MATRIX_STEP - 1) / MATRIX_STEP * MATRIX_STEP;
}

typedef struct {
    /* out = the transpose of a, times b. */
    void (*multiply)(float *out, const float *a, const float *b, size_t n);
    /* out = the base-2 logarithm of the symmetric matrix x, whose trace is within 2^+-50.
     * Eigenvalues below 2^-20 of the norm read too high, and negative ones give any float, or NaN.
     * Overwrites x and `scratch`. */
    void (*logarithm)(float *out, float *x, float *scratch, size_t n);
} matrix_kernels;

#endif
