#ifndef EAAD_LEARNER_H
#define EAAD_LEARNER_H

#include "solver.h"

struct eaad_learner {
    const eeg_kernels *kernels;
    size_t n_talkers;
    lagged_sums sums;
    int64_t *segment_cross; /* [n_lags][n_talkers][width], longest lag first, awaiting a label */
    /* Samples wait here to be multiplied in a batch, each paired with the one before it, after
     * n_lags rows of the batch before. */
    int16_t *eeg_pairs, *envelope_pairs;
    size_t n_waiting;
    int16_t *derived_pairs; /* sums and differences of the waiting rows */
    solver solver;
};

eaad_status eaad_learner_check(const eaad_learner_config *config);
eaad_learner eaad_learner_lay_out(arena *a, const eaad_learner_config *config);
/* The next sample added will not follow on from the last. */
void eaad_learner_gap(eaad_learner *l);
/* `eaad_solver_continue` on `solver` does the rest. */
void eaad_learner_start_solving(eaad_learner *l, const uint8_t *health);
void eaad_learner_start_factoring(eaad_learner *l, const uint8_t *health);
/* Whether conditioned samples could add up to these `n` sums. */
bool eaad_sums_possible(const int64_t *sums, size_t n);
bool eaad_statistics_possible(const int64_t *statistics, size_t n_lags, size_t n_channels);

#endif
