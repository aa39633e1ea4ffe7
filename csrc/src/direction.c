#include "direction.h"

#include "fixed.h"

enum { MAX_SCORE_Q16 = 1000 * ONE_Q16 };

void eaad_direction_report(const int32_t *likelihoods_q16, size_t n_directions,
                           const eaad_steering *steering, eaad_decision *d) {
    size_t best = 0;
    for (size_t i = 1; i < n_directions; i++)
        if (likelihoods_q16[i] > likelihoods_q16[best]) best = i;
    d->direction = (int32_t)best;

    int64_t shares_q30[EAAD_MAX_DIRECTIONS], total_q30 = 0, mean_q16 = 0;
    for (size_t i = 0; i < n_directions; i++) {
        shares_q30[i] = exp_q30((int64_t)likelihoods_q16[i] - likelihoods_q16[best]);
        total_q30 += shares_q30[i];
    }
    for (size_t i = 0; i < n_directions; i++)
        d->p_direction_q16[i] = (int32_t)eaad_ratio(shares_q30[i], total_q30, 16);

    for (size_t k = 0; k < steering->n_talkers; k++)
        mean_q16 += likelihoods_q16[steering->directions[k]];
    mean_q16 /= steering->n_talkers;
    for (size_t k = 0; k < steering->n_talkers; k++)
        d->scores_q16[k] =
            saturate(likelihoods_q16[steering->directions[k]] - mean_q16, MAX_SCORE_Q16);
}
