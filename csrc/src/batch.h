/* Samples wait here until there are enough to multiply at speed, into a learner's sums. */
#ifndef EAAD_BATCH_H
#define EAAD_BATCH_H

#include "solver.h"

typedef struct {
    const eeg_kernels *kernels;
    size_t n_channels, n_talkers, n_lags, width;
    int64_t *covariance, *cross; /* the learner's `sums.covariance` and `segment_cross` */
    /* Each sample is paired with the one before it. They follow n_lags rows of the last batch. */
    int16_t *eeg_pairs, *envelope_pairs;
    size_t n_waiting;
    int16_t *derived_pairs; /* sums and differences of the waiting rows */
} batch;

batch eaad_batch_lay_out(arena *a, const eeg_kernels *kernels, size_t n_talkers, lagged_sums sums,
                         int64_t *cross);
void eaad_batch_add(batch *b, const int16_t *eeg, const int16_t *envelopes, size_t n_samples);
/* Multiplies what waits. The next sample will not follow on from the last. */
void eaad_batch_end(batch *b);
/* Call before reading the covariance: of its first block, only the lower half is kept up. */
void eaad_batch_mirror(const batch *b);

#endif
