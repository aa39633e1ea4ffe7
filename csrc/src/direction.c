#include "direction.h"

#include "belief.h"
#include "fixed.h"

enum { MAX_SCORE_Q16 = 1000 * ONE_Q16 };

void eaad_direction_report(const int32_t *likelihoods_q16, size_t n_directions,
                           const eaad_steering *steering, eaad_decision *d) {
    int32_t p_q30[EAAD_MAX_DIRECTIONS];
    eaad_softmax(p_q30, likelihoods_q16, n_directions);
    for (size_t i = 0; i < n_directions; i++)
        d->p_direction_q16[i] = (int32_t)round_shift(p_q30[i], 14);
    d->direction = (int32_t)index_of_largest(likelihoods_q16, n_directions);

    int64_t mean_q16 = 0;
    for (size_t k = 0; k < steering->n_talkers; k++)
        mean_q16 += likelihoods_q16[steering->directions[k]];
    mean_q16 /= steering->n_talkers;
    for (size_t k = 0; k < steering->n_talkers; k++)
        d->scores_q16[k] =
            saturate(likelihoods_q16[steering->directions[k]] - mean_q16, MAX_SCORE_Q16);
}
