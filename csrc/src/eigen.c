#include "eigen.h"

#include "fixed.h"

enum { ITERATIONS = 16, LIFTED_ITERATIONS = 64, VECTOR_BITS = 26 };

eigen eaad_eigen_lay_out(arena *a, const eeg_kernels *kernels, size_t n) {
    eigen e = {.kernels = kernels, .n = n};
    e.matrix = arena_take(a, n * n * sizeof *e.matrix);
    e.vector_q30 = arena_take(a, n * sizeof *e.vector_q30);
    e.product = arena_take(a, n * sizeof *e.product);
    return e;
}

static void multiply(eigen *e, int64_t lift) {
    e->kernels->matrix_times(e->product, e->matrix, e->vector_q30, e->n);
    for (size_t i = 0; i < e->n; i++) e->product[i] += lift * e->vector_q30[i];
}

int32_t eaad_eigen_take(eigen *e, bool indefinite) {
    size_t n = e->n;
    int32_t *v = e->vector_q30;
    /* No eigenvalue is further from 0 than the norm, so adding that puts the highest furthest. */
    int64_t lift = indefinite ? eaad_sqrt((uint64_t)inner_product(e->matrix, e->matrix, n * n)) : 0;
    for (size_t i = 0; i < n; i++) /* any start without a pattern will do */
        v[i] = eaad_sin_q30((uint32_t)((i + 1) * (i + 1)) * 2654435769u) >> (30 - VECTOR_BITS);
    for (int round = indefinite ? LIFTED_ITERATIONS : ITERATIONS; round > 0; round--) {
        multiply(e, lift);
        eaad_narrow(v, e->product, n, VECTOR_BITS);
    }
    int64_t length = (int64_t)eaad_sqrt((uint64_t)inner_product(v, v, n)) + 1;
    for (size_t i = 0; i < n; i++) v[i] = (int32_t)((int64_t)v[i] * ONE_Q30 / length);

    multiply(e, 0);
    int64_t value = 0;
    for (size_t i = 0; i < n; i++) value += mul_q30(e->product[i] >> 30, v[i]);
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < n; j++)
            e->matrix[i * n + j] -= (int32_t)mul_q30(mul_q30(v[i], v[j]), value);
    return (int32_t)max64(value, 0);
}
