#ifndef EAAD_LEARNER_H
#define EAAD_LEARNER_H

#include "batch.h"

struct eaad_learner {
    const eeg_kernels *kernels;
    size_t n_talkers;
    lagged_sums sums;
    int64_t *segment_cross; /* [n_lags][n_talkers][width], longest lag first, awaiting a label */
    batch batch;
    solver solver;
};

eaad_status eaad_learner_check(const eaad_learner_config *config);
eaad_learner eaad_learner_lay_out(arena *a, const eaad_learner_config *config);
/* One row, for a learner that was laid out with no talkers, and so reads no envelope. */
static inline void learner_add_eeg(eaad_learner *l, const int16_t *eeg) {
    eaad_learner_add(l, eeg, eeg, 1);
}
/* The next sample added will not follow on from the last. */
void eaad_learner_gap(eaad_learner *l);
/* `eaad_solver_continue` on `solver` does the rest. */
void eaad_learner_start_solving(eaad_learner *l, const uint8_t *health);
void eaad_learner_start_factoring(eaad_learner *l, const uint8_t *health);
/* Whether conditioned samples could add up to these `n` sums. */
bool eaad_sums_possible(const int64_t *sums, size_t n);
bool eaad_statistics_possible(const int64_t *statistics, size_t n_lags, size_t n_channels);

#endif
