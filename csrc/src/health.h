/* Which electrodes to believe. Each is judged four times a second, against its own past and its
 * peers, and only a lasting fault counts: a blink is for the decoder to cancel. */
#ifndef EAAD_HEALTH_H
#define EAAD_HEALTH_H

#include "arena.h"

typedef struct {
    size_t n_channels, n_good;
    int32_t good_share_q24; /* 1 / n_good */
    uint32_t rows_per_check, n_rows;
    int32_t noisy_ratio;
    int32_t n_checks, check_share_q30; /* in the usual levels */
    /* For the caller to gather, per channel, between checks. */
    int32_t *changes;    /* not 0 if the input has changed */
    int64_t *magnitudes; /* the sum of the filtered signal's */

    int32_t *levels, *usual_levels;
    uint8_t *strikes;
    uint8_t *states; /* eaad_health */
    int32_t *keep;   /* all ones for a good channel, or 0 */
} health;

/* A channel is noisy at `noisy_ratio` times the level expected of it. */
health eaad_health_lay_out(arena *a, size_t n_channels, uint32_t rate_hz, int32_t noisy_ratio);
/* Call after each row. The newest input is `swings` from `offsets`. */
void eaad_health_step(health *h, const int32_t *swings, const int32_t *offsets);

#endif
