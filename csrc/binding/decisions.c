#include "decisions.h"

#include <math.h>

static double fraction(int32_t value_q16) { return (double)llrint(value_q16 * 1e5 / 65536) / 1e5; }

static bool all_good(const uint8_t *health, size_t n_channels) {
    uint8_t faults = 0;
    for (size_t c = 0; c < n_channels; c++) faults |= health[c];
    return faults == EAAD_CHANNEL_GOOD;
}

void eaad_unpack_decisions(const eaad_decision *decisions, size_t n, size_t n_channels,
                           size_t n_talkers, size_t n_directions, int64_t *verdicts,
                           double *by_talker, double *p_direction) {
    for (size_t i = 0; i < n; i++, by_talker += 3 * n_talkers) {
        const eaad_decision *d = decisions + i;
        int64_t n_scored = 0;
        for (size_t k = 0; k < n_talkers; k++) {
            bool scored = d->scores_q16[k] != EAAD_NO_SCORE;
            n_scored += scored;
            by_talker[k] = scored ? fraction(d->scores_q16[k]) : NAN;
            by_talker[n_talkers + k] = fraction(d->p_q16[k]);
            by_talker[2 * n_talkers + k] = d->gains_mb[k] / 100.0;
        }
        for (size_t k = 0; k < n_directions; k++) *p_direction++ = fraction(d->p_direction_q16[k]);
        *verdicts++ = (int64_t)d->t_ms;
        *verdicts++ = d->state;
        *verdicts++ = d->talker;
        *verdicts++ = d->direction;
        *verdicts++ = n_scored;
        *verdicts++ = all_good(d->health, n_channels);
    }
}
