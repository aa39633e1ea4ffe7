/* The leading eigenvectors of a small symmetric matrix, one at a time, by power iteration. */
#ifndef EAAD_EIGEN_H
#define EAAD_EIGEN_H

#include "arena.h"
#include "eeg/kernels.h"

enum { EIGEN_ENTRY_BITS = 23 }; /* so that no norm of up to 128 x 128 entries passes 2^30 */

typedef struct {
    const eeg_kernels *kernels;
    size_t n;
    int32_t *matrix;     /* [n][n], for the caller to fill */
    int32_t *vector_q30; /* the last one found, of length 1 */
    int64_t *product;
} eigen;

/* For matrices up to `n` by `n`. */
eigen eaad_eigen_lay_out(arena *a, const eeg_kernels *kernels, size_t n);
/* Finds the eigenvector of the highest eigenvalue, takes it out of the matrix, and returns that
 * value, or 0 if it is negative. A matrix that may have negative ones must be called `indefinite`.
 * Close eigenvalues may be left mixed. */
int32_t eaad_eigen_take(eigen *e, bool indefinite);

#endif
